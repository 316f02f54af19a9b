// How much of one task does a student forget while it learns a second? Two erf students, with a head for each task,
// learn one teacher and then another. Forgetting is worst where the teachers are neither orthogonal nor the same
// (Lee, Goldt and Saxe, 2021).
// usage: sgd_forgetting [FILE.csv]
#include <cstdio>
#include <fstream>
#include <popgrad/landscape/mixture.hpp>
#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/sgd/sgd_limit.hpp>

int main(int count, char** arguments) {
  std::ofstream csv;
  if (count > 1) csv.open(arguments[1]);
  csv << "similarity,first_before,first_after,second_after\n";

  // Four rows of weights, at right angles to both teachers, and then the two heads.
  const Eigen::MatrixXd start{{0, 0}, {0, 0}, {0.1, 0}, {0, 0.1}, {0.01, -0.01}, {0.01, 0.01}};
  popgrad::SgdLimitOptions options;
  options.rate = 1;
  options.shares = [](double t) { return t < 200 ? std::vector{1.0, 0.0} : std::vector{0.0, 1.0}; };
  const auto task = [](double similarity) {
    const Eigen::MatrixXd teacher = Eigen::Vector4d(similarity, std::sqrt(1 - similarity * similarity), 0, 0);
    return popgrad::NetworkLandscape<double>({teacher}, popgrad::Erf{}, {true, true, false});
  };

  std::printf("similarity  first task at the switch  at the end  second task at the end\n");
  for (int fifths = 0; fifths <= 5; ++fifths) {
    const double similarity = fifths / 5.0;
    const auto both = popgrad::mixture({task(1), task(similarity)}, {{}, {0, 1}});
    const auto losses = popgrad::sgd_limit(both, start, {200, 400}, options).task_losses;
    std::printf("%10.1f  %24.1e  %10.4f  %22.1e\n", similarity, losses[0](0), losses[1](0), losses[1](1));
    csv << similarity << ',' << losses[0](0) << ',' << losses[1](0) << ',' << losses[1](1) << '\n';
  }
  return count > 1 && !csv.flush() ? (std::perror(arguments[1]), 1) : 0;
}
