// Section 5.2 of the paper rules out two cones for two ReLU students and two teachers. This lists every critical point.
// docs/two_neurons.md gives the argument, and two_neurons/ carries out its searches.
#include <cmath>
#include <iomanip>
#include <iostream>
#include <sstream>

#include "two_neurons/theorem.hpp"

/// To six decimals, and never −0.
double rounded(double x) { return std::round(1e6 * x) / 1e6 + 0.0; }

int main() {
  const two_neurons::Bounds gamma = two_neurons::half_angle(90);
  if (!two_neurons::search_minima(two_neurons::teachers_plane, gamma).is_proof()) {
    std::cout << "A spurious minimum was not ruled out.\n";
    return 1;
  }
  std::ostringstream list;
  list << std::fixed;
  for (const two_neurons::CriticalClass& found : two_neurons::critical_points(gamma)) {
    list << found.name << ": loss in " << std::setprecision(10) << found.loss << "\n  students near"
         << std::setprecision(6);
    for (const auto& [along, across, height] : found.students) {
      const double x = along.midpoint() / std::sqrt(2);
      const double y = across.midpoint() / std::sqrt(2);
      list << " (" << rounded(x + y) << ", " << rounded(x - y) << ", " << height.midpoint() << ")";
    }
    list << "\n  index for d = " << found.least_dimension << ", " << found.least_dimension + 1 << ", ...:";
    for (int d = found.least_dimension; d < found.least_dimension + 4; ++d) list << ' ' << found.index.at(d) << ',';
    list << " ...\n";
  }
  std::cout << "Theorem. For the teachers (1, 0, 0, ...) and (0, 1, 0, ...) and two students, in every dimension d,\n"
               "every local minimum has zero loss. These are all the critical points, up to the order of the students\n"
               "and rotations that fix the teachers. Parallel students may share their sum in any positive ratio.\n"
            << list.str();
}
