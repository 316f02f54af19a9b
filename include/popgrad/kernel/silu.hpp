/// SiLU, or swish: it is z R′(z) for R(z) = E max(z + ξ, 0), with a standard logistic ξ.
#pragma once

#include "popgrad/kernel/activation.hpp"
#include "popgrad/kernel/pair/logistic.hpp"

namespace popgrad {

/// The activation z/(1 + e⁻ᶻ).
struct Silu {
  template <class Scalar>
  Scalar value(const Scalar& z) const {
    return z * detail::logistic_cdf(z);
  }

  template <class Scalar>
  Scalar derivative(const Scalar& z) const {
    return detail::logistic_cdf(z) + z * detail::logistic_density(z);
  }

  template <class Scalar>
  Scalar second_derivative(const Scalar& z) const {
    using std::tanh;
    return (2 - z * tanh(z / 2)) * detail::logistic_density(z);
  }
};

template <>
inline detail::ActivationForm detail::form_of(const Silu& /*activation*/) {
  return {"Silu",
          ActivationForm::Family::blurred_ramp,
          Parity::none,
          {0, BlurredRamp::Shape::gelu, BlurredRamp::Noise::logistic, 1}};
}

}  // namespace popgrad
