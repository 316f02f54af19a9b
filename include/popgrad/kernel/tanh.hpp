/// The hyperbolic tangent: it is the derivative of E|z + ξ/2| for a standard logistic ξ.
#pragma once

#include "popgrad/kernel/pair/logistic.hpp"

namespace popgrad {

/// The activation tanh z.
struct Tanh {
  template <class Scalar>
  Scalar value(const Scalar& z) const {
    using std::tanh;
    return tanh(z);
  }

  template <class Scalar>
  Scalar derivative(const Scalar& z) const {
    return 4 * detail::logistic_density(Scalar(2 * z));
  }

  template <class Scalar>
  Scalar second_derivative(const Scalar& z) const {
    return -2 * value(z) * derivative(z);
  }
};

namespace detail {

template <>
struct Kernel<Tanh> : KernelDefaults {
  static constexpr const char* name = "Tanh";
  static constexpr Parity parity = Parity::odd;
  static constexpr Index cost = 500'000;

  static RampMixture mixture() { return {RampMixture::Form::step, -1, logistic_nodes(0.5)}; }

  template <class Scalar>
  static PairMoments<Scalar> moments(Tanh /*activation*/, const NeuronPair<Scalar>& pair, Need need) {
    const DerivativeTable<Scalar> table = logistic_ramp_table(pair, Scalar(-1), Scalar(0.5), derivatives_for(need) + 1);
    return smooth_moments(pair, need, [&](int i, int j) { return table(i + 1, j + 1); });
  }
};

}  // namespace detail
}  // namespace popgrad
