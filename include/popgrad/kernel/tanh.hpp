/// The hyperbolic tangent: it is the derivative of E|z + ξ/2| for a standard logistic ξ.
#pragma once

#include "popgrad/kernel/activation.hpp"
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

template <>
inline detail::ActivationForm detail::form_of(const Tanh& /*activation*/) {
  return {"Tanh",
          ActivationForm::Family::blurred_ramp,
          Parity::odd,
          {-1, BlurredRamp::Shape::step, BlurredRamp::Noise::logistic, 0.5}};
}

}  // namespace popgrad
