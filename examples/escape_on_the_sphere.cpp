// How long does a neuron on the sphere take to find its teacher?
// A random start in d dimensions has an overlap near 1/√d. Under the activation Heₖ, the flow needs a time that grows
// like log d for k = 2, and like d^(k/2 − 1) beyond (Ben Arous, Gheissari and Jagannath, 2021).
#include <cstdio>
#include <popgrad/kernel/polynomial.hpp>
#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/landscape/on_sphere.hpp>
#include <popgrad/solve/flow.hpp>

// The first time, on a grid with steps of 1%, at which the overlap is ½.
double escape_time(int k, double d) {
  std::vector<double> coefficients(k + 1);
  coefficients[k] = 1 / std::sqrt(std::tgamma(k + 1));  // for a mean square of 1
  const auto landscape = popgrad::on_sphere(
      popgrad::NetworkLandscape<double>({Eigen::MatrixXd::Identity(2, 1)}, popgrad::Hermite(coefficients)));

  // The flow stays in the plane of the teacher and the start, so two coordinates serve for every d.
  const Eigen::Vector2d start(1, std::sqrt(d - 1));
  std::vector<double> times{0.1};
  while (times.back() < d) times.push_back(1.01 * times.back());
  const auto path = popgrad::flow(landscape, start, times);
  for (std::size_t n = 0; n < path.points.size(); ++n) {
    if (path.points[n](0) >= 0.5) return times[n];
  }
  return NAN;
}

int main() {
  std::printf("      d        He2        He3        He4\n");
  for (const double d : {1e2, 1e3, 1e4, 1e5, 1e6}) {
    std::printf("%7.0f  %9.3g  %9.3g  %9.3g\n", d, escape_time(2, d), escape_time(3, d), escape_time(4, d));
  }
}
