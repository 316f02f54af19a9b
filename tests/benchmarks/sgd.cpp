// Prints the time of one step of SGD, and of whole curves of its limit. The students start from N(0, 1/1000) weights,
// against orthonormal teachers, at the rate 0.5 with label noise 0.03.
#include <cstdio>
#include <popgrad/kernel/erf.hpp>
#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/sgd/sgd.hpp>
#include <popgrad/sgd/sgd_limit.hpp>

#include "benchmarks/timing.hpp"

namespace {

template <class Body>
double best_microseconds(const Body& body) {
  return std::min({benchmarks::mean_microseconds(1, body), benchmarks::mean_microseconds(1, body),
                   benchmarks::mean_microseconds(1, body)});
}

template <class Activation>
void time(const char* name, Activation activation, int students, int teachers) {
  const auto weights = popgrad::weights_from_overlaps(
      popgrad::random_overlaps(students, Eigen::MatrixXd::Identity(teachers, teachers), 1000));
  const popgrad::NetworkLandscape<double> landscape({weights.teachers}, activation);
  std::printf("%s, K = %d, M = %d\n", name, students, teachers);
  popgrad::SgdOptions options;
  options.label_noise = 0.03;
  options.runs = 16;
  options.threads = 1;
  for (const Eigen::Index dimension : {1000, 1'000'000'000}) {
    options.dimension = dimension;
    options.step = 0.5 / static_cast<double>(dimension);
    const double total = best_microseconds([&] { popgrad::sgd(landscape, weights.students, {10'000}, options); });
    std::printf("  a step of one run at d = %.0e: %.3f µs\n", static_cast<double>(dimension), total / 160'000);
  }
  for (const double end : {2e3, 1e6}) {
    std::vector<double> times;
    for (int n = 100; n >= 0; --n) times.push_back(end * std::pow(0.9, n));
    popgrad::SgdLimit path;
    const double total = best_microseconds([&] {
      path = popgrad::sgd_limit(landscape, weights.students, times, {0.5, 0.03});
    });
    std::printf("  the limit at 101 times up to %.0e: %.3f s, %s in %ld steps\n", end, total / 1e6,
                popgrad::to_string(path.status), static_cast<long>(path.steps));
  }
}

}  // namespace

int main() {
  time("Erf", popgrad::Erf{}, 8, 4);
  time("Relu", popgrad::Relu{}, 4, 4);
}
