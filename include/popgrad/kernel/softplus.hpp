/// Softplus: it is E max(z + ξ, 0) for a standard logistic ξ.
#pragma once

#include "popgrad/kernel/pair/logistic.hpp"

namespace popgrad {

/// The activation log(1 + eᶻ).
struct Softplus {
  template <class Scalar>
  Scalar value(const Scalar& z) const {
    using std::abs, std::exp, std::log1p;
    return (z > 0 ? z : Scalar(0)) + log1p(exp(-abs(z)));
  }

  template <class Scalar>
  Scalar derivative(const Scalar& z) const {
    using std::abs, std::exp;
    const Scalar tail = exp(-abs(z));
    return (z > 0 ? Scalar(1) : tail) / (1 + tail);
  }

  template <class Scalar>
  Scalar second_derivative(const Scalar& z) const {
    return detail::logistic_density(z);
  }
};

namespace detail {

template <>
struct Kernel<Softplus> : KernelDefaults {
  static constexpr const char* name = "Softplus";
  static constexpr Index cost = 500'000;

  static RampMixture mixture() { return {RampMixture::Form::ramp, 0, logistic_nodes(1)}; }

  template <class Scalar>
  static PairMoments<Scalar> moments(Softplus /*activation*/, const NeuronPair<Scalar>& pair, Need need) {
    return smooth_moments(pair, need, logistic_ramp_table(pair, Scalar(0), Scalar(1), derivatives_for(need)));
  }
};

}  // namespace detail
}  // namespace popgrad
