/// Polynomial activations, in powers or in Hermite polynomials. Their series end, so they are exact at any norm.
#pragma once

#include <sstream>
#include <utility>
#include <vector>

#include "popgrad/core/checks.hpp"
#include "popgrad/core/fields.hpp"
#include "popgrad/kernel/pair/blurred_ramp.hpp"

namespace popgrad {

namespace detail {

inline constexpr Index max_polynomial_degree = 64;

/// Σ coefficients[k] P_k, where P_{k+1}(z) = z P_k − k variance P_{k−1}: powers for the variance 0 and He_k for 1.
/// P_k′ = k P_{k−1}, and Gaussian noise only lowers the variance.
struct AppellSum {
  const std::vector<double>& coefficients;
  int variance;

  Index terms() const { return static_cast<Index>(coefficients.size()); }

  /// Writes E P_k(z) for z ~ N(bias, squared_norm), for k below `terms()`.
  template <class Scalar>
  void basis_means(const Scalar& squared_norm, const Scalar& bias, Scalar* means) const {
    const Scalar excess = squared_norm - variance;
    for (Index k = 0; k < terms(); ++k) {
      means[k] = k == 0 ? Scalar(1) : Scalar(bias * means[k - 1]);
      if (k > 1) means[k] += static_cast<int>(k - 1) * excess * means[k - 2];
    }
  }

  /// E σ⁽ⁿ⁾(z)/n!, from the `basis_means`.
  template <class Scalar>
  Scalar taylor_mean(const Scalar* means, Index n) const {
    Scalar sum(0);
    Scalar binomial(1);
    for (Index k = n; k < terms(); ++k) {
      if (coefficients[k] != 0) sum += Scalar(coefficients[k]) * binomial * means[k - n];
      binomial = binomial * static_cast<int>(k + 1) / static_cast<int>(k + 1 - n);
    }
    return sum;
  }

  /// E σ⁽ⁿ⁾(z) for n below `terms()`.
  template <class Scalar>
  std::vector<Scalar> derivative_means(const Scalar& norm, const Scalar& bias) const {
    std::vector<Scalar> means(coefficients.size());
    std::vector<Scalar> derivatives(coefficients.size());
    basis_means(Scalar(norm * norm), bias, means.data());
    Scalar factorial(1);
    for (Index n = 0; n < terms(); factorial *= static_cast<int>(++n)) {
      derivatives[n] = factorial * taylor_mean(means.data(), n);
    }
    return derivatives;
  }

  /// σ⁽ᵒʳᵈᵉʳ⁾(z), by Clenshaw's recurrence.
  template <class Scalar>
  Scalar at(const Scalar& z, int order) const {
    Scalar sum(0);
    Scalar later(0);
    for (int k = static_cast<int>(terms()) - 1; k >= order; --k) {
      Scalar term(coefficients[k]);
      for (int n = 0; n < order; ++n) term *= k - n;
      later = std::exchange(sum, Scalar(term + z * sum - (k - order + 1) * variance * later));
    }
    return sum;
  }
};

/// What the two public types share.
template <class Derived>
struct PolynomialMembers {
  template <class Scalar>
  Scalar value(const Scalar& z) const {
    return sum().at(z, 0);
  }

  template <class Scalar>
  Scalar derivative(const Scalar& z) const {
    return sum().at(z, 1);
  }

  template <class Scalar>
  Scalar second_derivative(const Scalar& z) const {
    return sum().at(z, 2);
  }

 private:
  AppellSum sum() const { return Kernel<Derived>::sum(static_cast<const Derived&>(*this)); }
};

}  // namespace detail

/// The activation Σ coefficients[n] zⁿ.
struct Polynomial : detail::PolynomialMembers<Polynomial> {
  std::vector<double> coefficients;

  explicit Polynomial(std::vector<double> constant_first = {}) : coefficients(std::move(constant_first)) {}
  Polynomial(std::initializer_list<double> constant_first) : coefficients(constant_first) {}

  POPGRAD_FIELDS(coefficients);
};

/// The activation Σ coefficients[n] Heₙ(z), in the probabilists' polynomials 1, z, z² − 1, z³ − 3z, ...
struct Hermite : detail::PolynomialMembers<Hermite> {
  std::vector<double> coefficients;

  explicit Hermite(std::vector<double> constant_first = {}) : coefficients(std::move(constant_first)) {}
  Hermite(std::initializer_list<double> constant_first) : coefficients(constant_first) {}

  POPGRAD_FIELDS(coefficients);
};

namespace detail {

/// E[σ⁽ⁱ⁾(z) τ⁽ʲ⁾(z′)] = Σ_n E σ⁽ⁿ⁺ⁱ⁾ E τ⁽ⁿ⁺ʲ⁾ (u·v)ⁿ/n!.
template <class Scalar>
PairMoments<Scalar> polynomial_moments(const AppellSum& sigma, const AppellSum& tau, const NeuronPair<Scalar>& pair,
                                       Need need) {
  const std::vector<Scalar> own = sigma.derivative_means(pair.norm, pair.bias);
  const std::vector<Scalar> other = tau.derivative_means(pair.other_norm, pair.other_bias);
  const Scalar overlap = pair.norm * pair.along();
  return smooth_moments(pair, need, [&](int i, int j) {
    Scalar sum(0);
    for (auto n = static_cast<int>(std::min(sigma.terms() - i, tau.terms() - j)) - 1; n >= 0; --n) {
      sum = sum * overlap / (n + 1) + own[n + i] * other[n + j];
    }
    return sum;
  });
}

template <class Activation, int variance>
struct PolynomialKernel : KernelDefaults {
  static constexpr bool polynomial = true;

  static AppellSum sum(const Activation& activation) { return {activation.coefficients, variance}; }

  /// P_k has the parity of k.
  static Parity parity_of(const Activation& activation) {
    bool has_part[2] = {false, false};
    for (std::size_t k = 0; k < activation.coefficients.size(); ++k) has_part[k % 2] |= activation.coefficients[k] != 0;
    return !has_part[1] ? Parity::even : (!has_part[0] ? Parity::odd : Parity::none);
  }

  /// With all the digits of its coefficients.
  static std::string name_of(const Activation& activation) {
    std::ostringstream text;
    text.precision(std::numeric_limits<double>::max_digits10);
    const char* separator = variance == 0 ? "Polynomial(" : "Hermite(";
    for (const double coefficient : activation.coefficients) text << std::exchange(separator, ", ") << coefficient;
    return text.str() + ")";
  }

  static void check(const char* function, const char* name, const Activation& activation) {
    const AppellSum sigma = sum(activation);
    if (sigma.terms() < 1 || sigma.terms() > max_polynomial_degree + 1) {
      throw_invalid_argument(function, name, ".coefficients.size() is ", sigma.terms(), "; it must be from 1 to ",
                             max_polynomial_degree + 1);
    }
    for (Index n = 0; n < sigma.terms(); ++n) {
      if (is_finite(sigma.coefficients[n])) continue;
      throw_domain_error(function, name, ".coefficients[", n, "] is ", sigma.coefficients[n], "; it must be finite");
    }
  }

  template <class Scalar>
  static PairMoments<Scalar> moments(const Activation& activation, const NeuronPair<Scalar>& pair, Need need) {
    return polynomial_moments(sum(activation), sum(activation), pair, need);
  }

  /// Against σ = 1.
  template <class Scalar>
  static PairMoments<Scalar> constant_moments(const Activation& activation, const NeuronPair<Scalar>& pair, Need need) {
    const std::vector<double> one{1};
    return polynomial_moments(sum(activation), {one, 0}, pair, need);
  }
};

template <>
struct Kernel<Polynomial> : PolynomialKernel<Polynomial, 0> {};

template <>
struct Kernel<Hermite> : PolynomialKernel<Hermite, 1> {};

}  // namespace detail
}  // namespace popgrad
