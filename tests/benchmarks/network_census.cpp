// usage: network_census ACTIVATION K ROWS RUNS STEP MAX_STEPS < NUMBERS
// Reads a teacher and then RUNS starts, each (K + 2) × K by columns: weights, top weight, bias. The first ROWS rows are
// trained, until the loss is below 1e-3. Prints the microseconds of a run on one thread, classification included, and
// how many runs got there.
#include <popgrad/solve/census.hpp>

#include "benchmarks/networks.hpp"
#include "benchmarks/timing.hpp"

int main(int count, char** arguments) {
  if (count != 7) return 2;
  const int k = std::stoi(arguments[2]);
  const int rows = std::stoi(arguments[3]);
  popgrad::CensusOptions options;
  options.runs = std::stoi(arguments[4]);
  options.threads = 1;
  options.descent.step = std::stod(arguments[5]);
  options.descent.max_steps = std::stoi(arguments[6]);
  options.descent.loss_target = 1e-3;
  const Eigen::MatrixXd teacher = benchmarks::read_matrix(k + 2, k);
  const Eigen::MatrixXd starts = benchmarks::read_matrix(k + 2, k * options.runs);
  options.start = [&](Eigen::Index run, auto& /*engine*/) -> Eigen::MatrixXd {
    return starts.block(0, run * k, rows, k);
  };

  const auto landscape = benchmarks::landscape_of(arguments[1], teacher, teacher, rows);
  popgrad::Census<double> found;
  const double whole = benchmarks::mean_microseconds(1, [&] { found = popgrad::census(landscape, options); });
  const bool is_reached = !found.classes.empty() && found.classes.front().loss < options.descent.loss_target;
  std::cout << whole / static_cast<double>(options.runs) << ' ' << (is_reached ? found.classes.front().count : 0)
            << '\n';
}
