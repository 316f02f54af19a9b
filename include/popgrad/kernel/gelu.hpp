/// GELU, in closed form: it is R − R″ for R(z) = E max(z + ξ, 0) = zΦ(z) + φ(z), with a standard normal ξ.
#pragma once

#include "popgrad/kernel/pair/blurred_ramp.hpp"

namespace popgrad {

/// The activation zΦ(z).
struct Gelu {
  template <class Scalar>
  Scalar value(const Scalar& z) const {
    return z * detail::normal_cdf(z);
  }

  template <class Scalar>
  Scalar derivative(const Scalar& z) const {
    return detail::normal_cdf(z) + z * detail::normal_density(z);
  }

  template <class Scalar>
  Scalar second_derivative(const Scalar& z) const {
    const Scalar density = detail::normal_density(z);
    return 2 * density - z * (z * density);
  }
};

namespace detail {

template <>
struct Kernel<Gelu> : KernelDefaults {
  static constexpr const char* name = "Gelu";
  static RampMixture mixture() { return {RampMixture::Form::gelu, 0, {{1, 1}}}; }

  template <class Scalar>
  static PairMoments<Scalar> moments(Gelu /*activation*/, const NeuronPair<Scalar>& pair, Need need) {
    const DerivativeTable<Scalar> table = blurred_ramp_table(pair, Scalar(0), derivatives_for(need) + 2);
    return smooth_moments(pair, need, [&](int i, int j) -> Scalar {
      return table(i, j) - table(i + 2, j) - table(i, j + 2) + table(i + 2, j + 2);
    });
  }
};

}  // namespace detail
}  // namespace popgrad
