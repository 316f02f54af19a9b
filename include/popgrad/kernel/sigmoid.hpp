/// The logistic function: it is the derivative of E max(z + ξ, 0) for a standard logistic ξ.
#pragma once

#include "popgrad/kernel/activation.hpp"
#include "popgrad/kernel/pair/logistic.hpp"

namespace popgrad {

/// The activation 1/(1 + e⁻ᶻ).
struct Sigmoid {
  template <class Scalar>
  Scalar value(const Scalar& z) const {
    return detail::logistic_cdf(z);
  }

  template <class Scalar>
  Scalar derivative(const Scalar& z) const {
    return detail::logistic_density(z);
  }

  template <class Scalar>
  Scalar second_derivative(const Scalar& z) const {
    using std::tanh;
    return -tanh(z / 2) * derivative(z);
  }
};

template <>
inline detail::ActivationForm detail::form_of(const Sigmoid& /*activation*/) {
  return {"Sigmoid",
          ActivationForm::Family::blurred_ramp,
          Parity::none,
          {0, BlurredRamp::Shape::step, BlurredRamp::Noise::logistic, 1}};
}

}  // namespace popgrad
