/// The error function, in closed form: it is the derivative of E|z + ξ| for a standard normal ξ.
#pragma once

#include "popgrad/kernel/pair/blurred_ramp.hpp"

namespace popgrad {

/// The activation erf(z/√2) = 2Φ(z) − 1.
struct Erf {
  template <class Scalar>
  Scalar value(const Scalar& z) const {
    using std::erf, std::sqrt;
    return erf(z / sqrt(Scalar(2)));
  }

  template <class Scalar>
  Scalar derivative(const Scalar& z) const {
    return 2 * detail::normal_density(z);
  }

  template <class Scalar>
  Scalar second_derivative(const Scalar& z) const {
    return -z * derivative(z);
  }
};

namespace detail {

template <>
struct Kernel<Erf> : KernelDefaults {
  static constexpr const char* name = "Erf";
  static constexpr Parity parity = Parity::odd;

  static RampMixture mixture() { return {RampMixture::Form::step, -1, {{1, 1}}}; }

  template <class Scalar>
  static PairMoments<Scalar> moments(Erf /*activation*/, const NeuronPair<Scalar>& pair, Need need) {
    const DerivativeTable<Scalar> table = blurred_ramp_table(pair, Scalar(-1), derivatives_for(need) + 1);
    return smooth_moments(pair, need, [&](int i, int j) { return table(i + 1, j + 1); });
  }
};

}  // namespace detail
}  // namespace popgrad
