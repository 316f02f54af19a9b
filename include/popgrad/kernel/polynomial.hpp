/// Polynomial activations, in powers or in Hermite polynomials. Their series end, so they are exact at any norm.
#pragma once

#include <iomanip>
#include <utility>

#include "popgrad/core/fields.hpp"
#include "popgrad/kernel/activation.hpp"

namespace popgrad {
namespace detail {

/// What the two public types share: they are an AppellSum of this variance.
template <int variance>
struct PolynomialActivation {
  std::vector<double> coefficients;

  template <class Scalar>
  Scalar value(const Scalar& z) const {
    return at(z, 0);
  }

  template <class Scalar>
  Scalar derivative(const Scalar& z) const {
    return at(z, 1);
  }

  template <class Scalar>
  Scalar second_derivative(const Scalar& z) const {
    return at(z, 2);
  }

 private:
  /// σ⁽ᵒʳᵈᵉʳ⁾(z), by Clenshaw's recurrence.
  template <class Scalar>
  Scalar at(const Scalar& z, int order) const {
    Scalar sum(0);
    Scalar later(0);
    for (int k = static_cast<int>(coefficients.size()) - 1; k >= order; --k) {
      Scalar term(coefficients[k]);
      for (int n = 0; n < order; ++n) term *= k - n;
      later = std::exchange(sum, Scalar(term + z * sum - (k - order + 1) * variance * later));
    }
    return sum;
  }
};

/// The name has all the digits of the coefficients.
inline ActivationForm polynomial_form(std::string name, const AppellSum& sum) {
  const char* separator = "(";
  for (const double each : sum.coefficients)
    name += concatenate(std::exchange(separator, ", "), std::setprecision(17), each);
  const Parity parity = !sum.has_terms_of_parity(1)   ? Parity::even
                        : !sum.has_terms_of_parity(0) ? Parity::odd
                                                      : Parity::none;
  return {name + ")", ActivationForm::Family::polynomial, parity, {}, sum};
}

}  // namespace detail

/// The activation Σ coefficients[n] zⁿ.
struct Polynomial : detail::PolynomialActivation<0> {
  explicit Polynomial(std::vector<double> constant_first = {}) : PolynomialActivation{std::move(constant_first)} {}
  Polynomial(std::initializer_list<double> constant_first) : PolynomialActivation{constant_first} {}

  POPGRAD_FIELDS(coefficients);
};

/// The activation Σ coefficients[n] Heₙ(z), in the probabilists' polynomials 1, z, z² − 1, z³ − 3z, ...
struct Hermite : detail::PolynomialActivation<1> {
  explicit Hermite(std::vector<double> constant_first = {}) : PolynomialActivation{std::move(constant_first)} {}
  Hermite(std::initializer_list<double> constant_first) : PolynomialActivation{constant_first} {}

  POPGRAD_FIELDS(coefficients);
};

template <>
inline detail::ActivationForm detail::form_of(const Polynomial& activation) {
  return polynomial_form("Polynomial", {activation.coefficients, 0});
}

template <>
inline detail::ActivationForm detail::form_of(const Hermite& activation) {
  return polynomial_form("Hermite", {activation.coefficients, 1});
}

}  // namespace popgrad
