/// Gaussian inputs of any mean and covariance.
#pragma once

#include "popgrad/core/linear_algebra.hpp"
#include "popgrad/landscape/engine/covariance.hpp"

namespace popgrad {
template <class Scalar>
class GaussianInputs;

namespace detail {

/// The inputs μ + Lξ, unchecked.
template <class Scalar>
GaussianInputs<Scalar> inputs_with_factor(Vector<Scalar> mean, Matrix<Scalar> factor) {
  GaussianInputs<Scalar> inputs;
  inputs.mean_ = std::move(mean);
  inputs.factor_ = std::move(factor);
  return inputs;
}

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
  }

  /// μ; empty for 0.
  const Vector<Scalar>& mean() const { return mean_; }

  /// L, with L Lᵀ = Σ and as many columns as Σ has rank, but at least one; empty for I.
  const Matrix<Scalar>& factor() const { return factor_; }

 private:
  friend GaussianInputs detail::inputs_with_factor<>(Vector<Scalar>, Matrix<Scalar>);

  Vector<Scalar> mean_;
  Matrix<Scalar> factor_;
};

}  // namespace popgrad
