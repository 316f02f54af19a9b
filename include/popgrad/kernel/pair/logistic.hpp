/// Logistic noise as a mixture of normal ones.
///
/// A logistic variable is a normal one whose standard deviation τ is twice a Kolmogorov variable (Andrews and Mallows,
/// Scale mixtures of normal distributions, 1974). So the quadrature runs over τ, and the inputs are integrated in
/// closed form. It approximates the activation itself, uniformly in z: its error does not depend on norms, angles or
/// biases.
#pragma once

#include <algorithm>
#include <vector>

#include "popgrad/core/scalar.hpp"
#include "popgrad/kernel/pair/ramp_mixture.hpp"

namespace popgrad::detail {

template <class Scalar>
Scalar logistic_cdf(const Scalar& z) {
  using std::abs, std::exp;
  const Scalar tail = exp(-abs(z));
  return (z > 0 ? Scalar(1) : tail) / (1 + tail);
}

template <class Scalar>
Scalar logistic_density(const Scalar& z) {
  using std::abs, std::exp;
  const Scalar tail = exp(-abs(z));
  return tail / ((1 + tail) * (1 + tail));
}

/// The density of log K for a Kolmogorov variable K, from whichever of its two theta series converges faster.
template <class Scalar>
Scalar kolmogorov_log_density(const Scalar& x) {
  using std::abs, std::exp, std::sqrt;
  Scalar sum(0);
  for (int n = 1;; ++n) {
    const Scalar power = x < 1 ? Scalar((2 * n - 1) * pi<Scalar>() / (2 * x)) : Scalar(2 * n * x);
    const Scalar square = power * power;
    const Scalar factor =
        x < 1 ? Scalar(sqrt(2 * pi<Scalar>()) * (square - 1) / x) : Scalar((n % 2 == 1 ? 2 : -2) * square);
    const Scalar term = factor * exp(-square / 2);
    sum += term;
    if (abs(term) <= epsilon<Scalar>() * abs(sum)) return sum;
  }
}

/// The trapezoidal rule in log τ. The integrand is analytic within π/4 of the real axis and decays doubly
/// exponentially, so the error falls like exp(−π²/2h) with the step h.
template <class Scalar>
const std::vector<MixtureNode<Scalar>>& logistic_mixture() {
  static const std::vector<MixtureNode<Scalar>> nodes = [] {
    using std::exp, std::log;
    const Scalar step = pi<Scalar>() * pi<Scalar>() / (2 * (4 - log(epsilon<Scalar>())));
    std::vector<MixtureNode<Scalar>> rule;
    for (const int direction : {-1, 1}) {
      std::reverse(rule.begin(), rule.end());
      for (int n = direction > 0 ? 0 : -1;; n += direction) {
        const Scalar x = exp(n * step);
        const Scalar weight = step * kolmogorov_log_density(x);
        if (weight < epsilon<Scalar>()) break;
        rule.push_back({2 * x, weight});
      }
    }
    // Weights that sum to 1 keep the activation's asymptotes.
    Scalar total(0);
    for (const auto& node : rule) total += node.weight;
    for (auto& node : rule) node.weight /= total;
    return rule;
  }();
  return nodes;
}

}  // namespace popgrad::detail
