/// A polynomial in powers or in Hermite polynomials, and its Gaussian means.
#pragma once

#include <vector>

#include "popgrad/core/checks.hpp"

namespace popgrad::detail {

inline constexpr Index max_polynomial_degree = 64;

/// Σ coefficients[k] P_k, where P_{k+1}(z) = z P_k − k variance P_{k−1}: powers for the variance 0 and He_k for 1.
/// P_k′ = k P_{k−1}, and Gaussian noise only lowers the variance.
struct AppellSum {
  std::vector<double> coefficients;
  int variance = 0;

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

  /// P_k has the parity of k.
  bool has_terms_of_parity(Index parity) const {
    for (Index k = parity; k < terms(); k += 2) {
      if (coefficients[k] != 0) return true;
    }
    return false;
  }

  /// `argument` is what the message calls the polynomial.
  void check(const char* function, const char* argument) const {
    if (terms() < 1 || terms() > max_polynomial_degree + 1) {
      throw_invalid_argument(function, argument, ".coefficients.size() is ", terms(), "; it must be from 1 to ",
                             max_polynomial_degree + 1);
    }
    for (Index n = 0; n < terms(); ++n) {
      if (is_finite(coefficients[n])) continue;
      throw_domain_error(function, argument, ".coefficients[", n, "] is ", coefficients[n], "; it must be finite");
    }
  }
};

}  // namespace popgrad::detail
