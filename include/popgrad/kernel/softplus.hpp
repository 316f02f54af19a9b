/// Softplus: it is E max(z + ξ, 0) for a standard logistic ξ.
#pragma once

#include "popgrad/kernel/activation.hpp"
#include "popgrad/kernel/pair/logistic.hpp"

namespace popgrad {

/// The activation log(1 + eᶻ).
struct Softplus {
  template <class Scalar>
  Scalar value(const Scalar& z) const {
    using std::abs, std::exp, std::log1p;
    return (z > 0 ? z : Scalar(0)) + log1p(exp(-abs(z)));
  }

  template <class Scalar>
  Scalar derivative(const Scalar& z) const {
    return detail::logistic_cdf(z);
  }

  template <class Scalar>
  Scalar second_derivative(const Scalar& z) const {
    return detail::logistic_density(z);
  }
};

template <>
inline detail::ActivationForm detail::form_of(const Softplus& /*activation*/) {
  return {"Softplus",
          ActivationForm::Family::blurred_ramp,
          Parity::none,
          {0, BlurredRamp::Shape::ramp, BlurredRamp::Noise::logistic, 1}};
}

}  // namespace popgrad
