/// GELU, in closed form: it is R − R″ for R(z) = E max(z + ξ, 0) = zΦ(z) + φ(z), with a standard normal ξ.
#pragma once

#include "popgrad/kernel/activation.hpp"
#include "popgrad/kernel/pair/orthant.hpp"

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

template <>
inline detail::ActivationForm detail::form_of(const Gelu& /*activation*/) {
  return {"Gelu",
          ActivationForm::Family::blurred_ramp,
          Parity::none,
          {0, BlurredRamp::Shape::gelu, BlurredRamp::Noise::normal, 1}};
}

}  // namespace popgrad
