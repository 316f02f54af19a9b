/// Gaussian inputs of any mean and covariance.
#pragma once

#include "popgrad/core/linear_algebra.hpp"
#include "popgrad/landscape/engine/covariance.hpp"

namespace popgrad {
namespace detail {

/// Lᵀ W. A neuron in the covariance's null space comes out as zero, and not as rounding noise with a direction.
template <class Scalar>
Matrix<Scalar> standard_weights(const Matrix<Scalar>& factor, const Matrix<Scalar>& weights) {
  using std::abs;
  Matrix<Scalar> standard = matrix_product(transposed(factor), weights);
  Vector<Scalar> peaks = Vector<Scalar>::Zero(factor.rows());
  for (Index j = 0; j < factor.cols(); ++j) {
    for (Index k = 0; k < factor.rows(); ++k) peaks(k) = std::max<Scalar>(peaks(k), abs(factor(k, j)));
  }
  for (Index p = 0; p < weights.cols(); ++p) {
    Scalar terms(0);
    for (Index k = 0; k < factor.rows(); ++k) terms += peaks(k) * abs(weights(k, p));
    if (largest_entry(standard.col(p)) <= 4 * epsilon<Scalar>() * terms) standard.col(p).setZero();
  }
  return standard;
}

/// The products with L. Only the constructor that takes a covariance names them, so other programs compile none.
template <class Scalar>
struct FactorAlgebra {
  Matrix<Scalar> (*standard_weights)(const Matrix<Scalar>& factor, const Matrix<Scalar>& weights) = nullptr;
  Vector<Scalar> (*least_squares)(const Matrix<Scalar>& factor, const Vector<Scalar>& target) = nullptr;

  /// Null unless the inputs have a factor.
  template <class Inputs>
  static const FactorAlgebra& of(const Inputs& inputs) {
    return inputs.algebra_;
  }
};

}  // namespace detail

/// The inputs x ~ N(μ, Σ), kept as x = μ + Lξ for standard ξ. A neuron (w, b) then acts on ξ as (Lᵀw, b + μ·w).
template <class Scalar = double>
class GaussianInputs {
 public:
  /// N(0, I), in any dimension.
  GaussianInputs() = default;

  /// An empty mean is 0, and an empty covariance is I. The covariance may be singular.
  /// Throws std::domain_error unless it is symmetric and positive semidefinite, to the rounding of floats.
  GaussianInputs(Vector<Scalar> mean, const Matrix<Scalar>& covariance) : mean_(std::move(mean)) {
    const char* function = "GaussianInputs";
    detail::check_finite(function, "mean", mean_);
    if (covariance.size() == 0) return;
    const Index d = mean_.size() > 0 ? mean_.size() : covariance.rows();
    detail::check_shape(function, "covariance", covariance, d, d);
    detail::check_finite(function, "covariance", covariance);
    factor_ = detail::CovarianceFactoring<Scalar>(function, mean_, covariance).factor();
    algebra_ = {detail::standard_weights<Scalar>, detail::least_squares<Scalar>};
  }

  /// μ; empty for 0.
  const Vector<Scalar>& mean() const { return mean_; }

  /// L, with L Lᵀ = Σ and as many columns as Σ has rank, but at least one; empty for I.
  const Matrix<Scalar>& factor() const { return factor_; }

 private:
  friend struct detail::FactorAlgebra<Scalar>;

  Vector<Scalar> mean_;
  Matrix<Scalar> factor_;
  detail::FactorAlgebra<Scalar> algebra_;
};

}  // namespace popgrad
