/// Gaussian inputs of any mean and covariance.
#pragma once

#include "popgrad/core/digest.hpp"
#include "popgrad/landscape/engine/covariance.hpp"

namespace popgrad {
template <class Scalar>
class GaussianInputs;

namespace detail {

/// What is kept of the arguments of GaussianInputs, besides μ and L.
struct InputsOrigin {
  Digest digest{};
  bool has_variances = false;  ///< whether `variances` were given. SGD then draws from a generator in lanes
};

/// The inputs μ + Lξ, unchecked.
template <class Scalar>
GaussianInputs<Scalar> inputs_with_root(Vector<Scalar> mean, CovarianceRoot<Scalar> root, InputsOrigin origin) {
  GaussianInputs<Scalar> inputs;
  inputs.mean_ = std::move(mean);
  inputs.root_ = std::move(root);
  inputs.origin_ = origin;
  return inputs;
}

}  // namespace detail

/// The inputs x ~ N(μ, Σ), kept as x = μ + Lξ for standard ξ. A neuron (w, b) then acts on ξ as (Lᵀw, b + μ·w).
template <class Scalar = double>
class GaussianInputs {
 public:
  /// N(0, I), in any dimension.
  GaussianInputs() = default;

  /// An empty mean is 0. Σ is `covariance`, or the diagonal matrix of `variances`, or I if both are empty. It may be
  /// singular. Throws std::domain_error unless it is symmetric and positive semidefinite, to the rounding of floats.
  GaussianInputs(Vector<Scalar> mean, const Matrix<Scalar>& covariance, const Vector<Scalar>& variances = {})
      : mean_(std::move(mean)) {
    const char* function = "GaussianInputs";
    detail::check_finite(function, "mean", mean_);
    origin_.digest.add_entries(mean_);
    const Index d = mean_.size() > 0 ? mean_.size() : (std::max)(covariance.rows(), variances.size());
    if (covariance.size() > 0) {
      if (variances.size() > 0) detail::throw_invalid_argument(function, "covariance and variances are both given");
      detail::check_shape(function, "covariance", covariance, d, d);
      detail::check_finite(function, "covariance", covariance);
      root_ = detail::CovarianceFactoring<Scalar>(function, mean_, covariance).root();
      root_.is_diagonal() ? origin_.digest.add_entries(covariance.diagonal()) : origin_.digest.add_entries(covariance);
    } else if (variances.size() > 0) {
      detail::check_shape(function, "variances", variances, d, 1);
      root_ = detail::root_of_variances(function, mean_, variances);
      origin_.digest.add_entries(variances);
      origin_.has_variances = true;
    }
  }

  /// μ; empty for 0.
  const Vector<Scalar>& mean() const { return mean_; }

  /// L, with L Lᵀ = Σ and as many columns as Σ has rank, but at least one; empty for I. Nothing else writes out that of
  /// a diagonal Σ.
  const Matrix<Scalar>& factor() const { return root_.matrix(); }

  /// The diagonal of Σ; empty for I.
  Vector<Scalar> variances() const { return root_.deviations().cwiseAbs2(); }

  const detail::CovarianceRoot<Scalar>& root() const { return root_; }
  const detail::InputsOrigin& origin() const { return origin_; }

 private:
  friend GaussianInputs detail::inputs_with_root<>(Vector<Scalar>, detail::CovarianceRoot<Scalar>,
                                                   detail::InputsOrigin);

  Vector<Scalar> mean_;
  detail::CovarianceRoot<Scalar> root_;
  detail::InputsOrigin origin_;
};

}  // namespace popgrad
