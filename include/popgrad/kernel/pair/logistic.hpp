/// Pairs of ramps blurred by logistic noise.
///
/// A logistic variable is a normal one whose standard deviation τ is twice a Kolmogorov variable (Andrews and Mallows,
/// Scale mixtures of normal distributions, 1974). So the quadrature runs over τ, and the inputs are integrated in
/// closed form. It approximates the activation itself, uniformly in z: its error does not depend on norms, angles or
/// biases.
#pragma once

#include <algorithm>
#include <vector>

#include "popgrad/kernel/pair/blurred_ramp.hpp"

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

/// A ramp under either noise as a mixture of ramps under normal noise.
inline RampMixture mixture_of(const BlurredRamp& ramp) {
  RampMixture mixture{ramp.shape, ramp.leak, {{1, 1}}};
  if (ramp.noise == BlurredRamp::Noise::logistic) mixture.nodes = logistic_mixture<double>();
  for (MixtureNode<double>& node : mixture.nodes) node.blur *= ramp.scale;
  return mixture;
}

/// The table of two ramps blurred by `scale` times a standard logistic variable. See `blurred_ramp_table`.
template <class Scalar>
DerivativeTable<Scalar> logistic_ramp_table(const NeuronPair<Scalar>& pair, const Scalar& leak, const Scalar& scale,
                                            int last, bool is_gelu) {
  const auto& nodes = logistic_mixture<Scalar>();
  std::vector<Blurred<Scalar>> others;
  others.reserve(nodes.size());
  for (const auto& node : nodes) others.push_back(blurred<Scalar>(pair.other_norm, scale * node.blur));

  DerivativeTable<Scalar> table = DerivativeTable<Scalar>::Zero();
  for (const auto& node : nodes) {
    const Blurred<Scalar> z = blurred<Scalar>(pair.norm, scale * node.blur);
    DerivativeTable<Scalar> row = DerivativeTable<Scalar>::Zero();
    for (std::size_t n = 0; n < nodes.size(); ++n) {
      if (node.weight * nodes[n].weight < epsilon<Scalar>() / 16) continue;
      DerivativeTable<Scalar> part = blurred_ramp_table(pair, z, others[n], leak, last);
      if (is_gelu) part = gelu_table<Scalar>(part, scale * node.blur, scale * nodes[n].blur);
      row += nodes[n].weight * part;
    }
    table += node.weight * row;
  }
  return table;
}

}  // namespace popgrad::detail
