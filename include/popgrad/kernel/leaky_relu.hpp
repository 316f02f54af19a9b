/// The leaky ReLU, in closed form.
#pragma once

#include "popgrad/core/fields.hpp"
#include "popgrad/kernel/activation.hpp"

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

template <>
inline detail::ActivationForm detail::form_of(const LeakyRelu& activation) {
  return ramp_form("LeakyRelu", {activation.slope});
}

}  // namespace popgrad
