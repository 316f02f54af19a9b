// How long does online SGD stay on the plateau, and how close is a finite dimension to the limit?
// Two erf students learn two orthonormal teachers (Saad and Solla, 1995). Every simulation starts from the same
// overlaps, so the runs close in on the limit as the dimension grows.
// usage: sgd_plateau [FILE.csv]
#include <cstdio>
#include <fstream>
#include <popgrad/kernel/erf.hpp>
#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/sgd/sgd.hpp>
#include <popgrad/sgd/sgd_limit.hpp>

int main(int count, char** arguments) {
  const auto start = popgrad::weights_from_overlaps(popgrad::random_overlaps(2, Eigen::MatrixXd::Identity(2, 2), 100));
  const popgrad::NetworkLandscape<double> landscape({start.teachers}, popgrad::Erf{});
  const std::vector<double> times{0, 10, 25, 50, 75, 100, 125, 150, 200};

  popgrad::SgdLimitOptions in_the_limit;
  in_the_limit.rate = 1;
  std::vector<std::vector<double>> curves{popgrad::sgd_limit(landscape, start.students, times, in_the_limit).loss};

  for (const Eigen::Index dimension : {100, 1000, 10'000}) {
    std::vector<Eigen::Index> steps;
    for (const double time : times) steps.push_back(static_cast<Eigen::Index>(time) * dimension);
    popgrad::SgdOptions options;
    options.step = in_the_limit.rate / static_cast<double>(dimension);
    options.dimension = dimension;
    curves.push_back(popgrad::sgd(landscape, start.students, steps, options).loss[0]);
  }

  std::ofstream csv;
  if (count > 1) csv.open(arguments[1]);
  csv << "time,limit,d100,d1000,d10000\n";
  std::printf("steps/d      limit    d = 100   d = 1000  d = 10000\n");
  for (std::size_t n = 0; n < times.size(); ++n) {
    std::printf("%7.0f  %9.2e  %9.2e  %9.2e  %9.2e\n", times[n], curves[0][n], curves[1][n], curves[2][n],
                curves[3][n]);
    csv << times[n] << ',' << curves[0][n] << ',' << curves[1][n] << ',' << curves[2][n] << ',' << curves[3][n] << '\n';
  }
  return count > 1 && !csv.flush() ? (std::perror(arguments[1]), 1) : 0;
}
