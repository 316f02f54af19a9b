/// The absolute value, in closed form.
#pragma once

#include "popgrad/kernel/pair/ramp.hpp"

namespace popgrad {

/// The activation |z|. Its derivative at 0 is taken to be 0.
struct Abs {
  template <class Scalar>
  Scalar value(const Scalar& z) const {
    return z < 0 ? Scalar(-z) : z;
  }

  template <class Scalar>
  Scalar derivative(const Scalar& z) const {
    return Scalar(z > 0 ? 1 : (z < 0 ? -1 : 0));
  }

  template <class Scalar>
  Scalar second_derivative(const Scalar& /*z*/) const {
    return Scalar(0);
  }
};

namespace detail {

template <>
struct Kernel<Abs> : KernelDefaults {
  static constexpr const char* name = "Abs";
  static constexpr bool homogeneous = true;
  static double leak(Abs /*activation*/) { return -1; }
  static constexpr Parity parity = Parity::even;

  template <class Scalar>
  static PairMoments<Scalar> moments(Abs activation, const NeuronPair<Scalar>& pair, Need need) {
    if (pair.norm == 0 && pair.bias == 0) return {};
    return ramp_moments(pair, Scalar(leak(activation)), need);
  }
};

}  // namespace detail
}  // namespace popgrad
