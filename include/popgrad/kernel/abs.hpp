/// The absolute value, in closed form.
#pragma once

#include "popgrad/kernel/activation.hpp"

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

template <>
inline detail::ActivationForm detail::form_of(const Abs& /*activation*/) {
  return ramp_form("Abs", {-1, BlurredRamp::Shape::ramp, BlurredRamp::Noise::normal, 0, 0}, Parity::even);
}

}  // namespace popgrad
