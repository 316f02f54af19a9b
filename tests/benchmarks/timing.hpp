/// The clock of the benchmarks.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <chrono>

namespace benchmarks {

template <class Body>
double mean_microseconds(long calls, const Body& body) {
  const auto start = std::chrono::steady_clock::now();
  for (long i = 0; i < calls; ++i) body();
  const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
  return elapsed.count() / static_cast<double>(calls);
}

/// The best of five rounds of about 0.05 s, or of two calls that take a second.
template <class Body>
double best_microseconds(const Body& body) {
  double best = mean_microseconds(1, body);
  for (int round = 0; round < (best > 1e6 ? 1 : 5); ++round) {
    best = std::min(best, mean_microseconds(1 + static_cast<long>(5e4 / best), body));
  }
  return best;
}

/// Each gradient moves the point, so that no call can overlap the next.
template <class Model>
double gradient_microseconds(const Model& landscape, Eigen::MatrixXd point) {
  Eigen::MatrixXd gradient(point.rows(), point.cols());
  return best_microseconds([&] {
    landscape.gradient(point, gradient);
    point(0, 0) -= 1e-15 * gradient(0, 0);
  });
}

}  // namespace benchmarks
