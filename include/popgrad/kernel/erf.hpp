/// The error function, in closed form: it is the derivative of E|z + ξ| for a standard normal ξ.
#pragma once

#include "popgrad/kernel/activation.hpp"
#include "popgrad/kernel/pair/orthant.hpp"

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

template <>
inline detail::ActivationForm detail::form_of(const Erf& /*activation*/) {
  return {"Erf",
          ActivationForm::Family::blurred_ramp,
          Parity::odd,
          {-1, BlurredRamp::Shape::step, BlurredRamp::Noise::normal, 1}};
}

}  // namespace popgrad
