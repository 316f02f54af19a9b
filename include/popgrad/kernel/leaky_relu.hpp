/// The leaky ReLU, in closed form.
#pragma once

#include "popgrad/core/checks.hpp"
#include "popgrad/core/fields.hpp"
#include "popgrad/kernel/pair/ramp.hpp"

namespace popgrad {

/// The activation that is z above 0 and slope · z below. Its derivative at 0 is taken to be `slope`.
struct LeakyRelu {
  double slope = 0.01;

  template <class Scalar>
  Scalar value(const Scalar& z) const {
    return z > 0 ? z : Scalar(Scalar(slope) * z);
  }

  template <class Scalar>
  Scalar derivative(const Scalar& z) const {
    return Scalar(z > 0 ? 1 : slope);
  }

  template <class Scalar>
  Scalar second_derivative(const Scalar& /*z*/) const {
    return Scalar(0);
  }

  POPGRAD_FIELDS(slope);
};

namespace detail {

template <>
struct Kernel<LeakyRelu> : KernelDefaults {
  static constexpr const char* name = "LeakyRelu";
  static constexpr bool homogeneous = true;
  static double leak(LeakyRelu activation) { return activation.slope; }

  static void check(const char* function, const char* name, LeakyRelu activation) {
    if (!is_finite(activation.slope))
      throw_domain_error(function, name, ".slope is ", activation.slope, "; it must be finite");
  }

  template <class Scalar>
  static PairMoments<Scalar> moments(LeakyRelu activation, const NeuronPair<Scalar>& pair, Need need) {
    return ramp_moments(pair, Scalar(leak(activation)), need);
  }
};

}  // namespace detail
}  // namespace popgrad
