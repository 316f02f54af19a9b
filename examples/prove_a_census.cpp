// Are the ends that descent finds really minima? This runs a census, certifies each class, and prints a theorem.
// usage: prove_a_census [FILE.csv]   The file gets the centers that the theorem speaks of.
#include <fstream>
#include <iomanip>
#include <iostream>
#include <popgrad/certify/dense.hpp>
#include <popgrad/solve/census.hpp>

int main(int count, char** arguments) {
  const int k = 10;
  const popgrad::Landscape<double> landscape(Eigen::MatrixXd::Identity(k, k));
  popgrad::CensusOptions options;
  options.runs = 1000;
  options.descent.loss_target = 1e-8;
  const auto census = popgrad::census(landscape, options);

  std::ofstream csv;
  if (count > 1) csv.open(arguments[1]);
  csv << std::setprecision(30) << "center,student,coordinate,value\n";

  std::cout << "Theorem. For " << k
            << " ReLU students, the identity teacher of that size and Gaussian inputs, there are\n"
            << "centers C1, C2, ... for which the following holds, with distances taken student by student.\n";
  int number = 0;
  for (const auto& end : census.classes) {
    const auto proof = popgrad::certify(landscape, end.representative);
    std::cout << "\n(" << ++number << ") ";
    if (proof.verdict == popgrad::Verdict::undecided) {
      std::cout << "Nothing is claimed: " << proof.reason << ".\n";
      continue;
    }
    const bool is_strict = proof.verdict == popgrad::Verdict::strict_minimum;
    const bool is_minimum = proof.verdict != popgrad::Verdict::saddle;
    std::cout << (is_strict ? "Exactly one" : "A") << " critical point lies within " << std::setprecision(2)
              << proof.radius << " of C" << number << ". It is a " << (is_minimum && proof.loss > 0 ? "spurious " : "")
              << proof.verdict << ".\n"
              << std::setprecision(10) << "    Its loss lies in " << proof.loss << ".\n"
              << std::setprecision(6) << "    The smallest eigenvalue of its Hessian lies in "
              << proof.smallest_eigenvalue << ".\n"
              << "    Sampled, not proved: " << end.count << " of " << census.runs << " descents ended in its class.\n";
    for (int i = 0; i < k * k; ++i) csv << number << ',' << i / k << ',' << i % k << ',' << proof.center(i) << '\n';
  }
  if (count > 1 && !csv.flush()) {
    std::cerr << "cannot write " << arguments[1] << '\n';
    return 1;
  }
}
