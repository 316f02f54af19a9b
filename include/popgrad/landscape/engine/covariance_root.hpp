/// A factor L of a covariance Σ = L Lᵀ, which costs O(d) where Σ is diagonal.
#pragma once

#include <vector>

#include "popgrad/core/lazy.hpp"
#include "popgrad/core/linear_algebra.hpp"

namespace popgrad::detail {

/// L has a column for each unit of Σ's rank, but at least one. The identity has no size of its own.
template <class Scalar>
class CovarianceRoot {
 public:
  CovarianceRoot() = default;

  explicit CovarianceRoot(Matrix<Scalar> dense) : dense_(std::move(dense)) {
    deviations_ = column_norms<Scalar>(dense_.transpose());
  }

  /// Column k has one entry, in the row `axes[k]`. Those are the rows whose deviation is positive, in any order.
  CovarianceRoot(Vector<Scalar> deviations, std::vector<Index> axes)
      : deviations_(std::move(deviations)), axes_(std::move(axes)), written_(std::make_shared<Lazy<Matrix<Scalar>>>()) {
    if (axes_.empty()) axes_.push_back(0);
  }

  static CovarianceRoot diagonal(Vector<Scalar> deviations) {
    std::vector<Index> axes;
    for (Index j = 0; j < deviations.size(); ++j) {
      if (deviations(j) > 0) axes.push_back(j);
    }
    return {std::move(deviations), std::move(axes)};
  }

  bool is_identity() const { return deviations_.size() == 0; }
  bool is_diagonal() const { return dense_.size() == 0; }
  Index rows() const { return deviations_.size(); }
  Index cols() const { return is_diagonal() ? static_cast<Index>(axes_.size()) : dense_.cols(); }
  Index rank() const { return largest_entry(deviations_) > 0 ? cols() : 0; }

  /// √Σⱼⱼ; empty for the identity.
  const Vector<Scalar>& deviations() const { return deviations_; }

  /// Empty unless Σ is diagonal.
  const std::vector<Index>& axes() const { return axes_; }

  /// L itself; empty for the identity. That of a diagonal Σ is written out at the first call.
  const Matrix<Scalar>& matrix() const {
    if (!written_) return dense_;
    return written_->get([&] {
      auto written = std::make_unique<Matrix<Scalar>>(Matrix<Scalar>::Zero(rows(), cols()));
      for (Index k = 0; k < cols(); ++k) (*written)(axes_[k], k) = deviations_(axes_[k]);
      return written;
    });
  }

  /// σ if Σ is σ² I with σ > 0, and otherwise 0.
  Scalar isotropic_deviation() const {
    if (is_identity()) return Scalar(1);
    const Scalar& first = deviations_(0);
    const Scalar rounding = 4 * Scalar(is_diagonal() ? 1 : rows()) * epsilon<Scalar>() * first;
    const auto is_level = [&](const Vector<Scalar>& norms) {
      return ((norms.array() - first).abs() <= rounding).all();
    };
    // A dense L is V Λ^½ with orthonormal V, but for a scaling of its rows to variance 1.
    const bool is_isotropic = rows() == cols() && is_level(deviations_) && is_level(column_norms(dense_));
    return is_isotropic ? first : Scalar(0);
  }

  /// Lᵀ W. A neuron in the null space of Σ comes out as zero, and not as rounding noise with a direction.
  Matrix<Scalar> transpose_times(const Matrix<Scalar>& weights) const {
    if (is_identity()) return weights;
    Matrix<Scalar> standard(cols(), weights.cols());
    if (is_diagonal()) {
      for (Index p = 0; p < weights.cols(); ++p) {
        for (Index k = 0; k < cols(); ++k) standard(k, p) = deviations_(axes_[k]) * weights(axes_[k], p);
      }
      return standard;
    }
    standard = dense_.transpose() * weights;
    const Vector<Scalar> peaks = dense_.cwiseAbs().rowwise().maxCoeff();
    for (Index p = 0; p < weights.cols(); ++p) {
      const Scalar terms = peaks.dot(weights.col(p).cwiseAbs());
      if (largest_entry(standard.col(p)) <= 4 * epsilon<Scalar>() * terms) standard.col(p).setZero();
    }
    return standard;
  }

  /// Writes L X.
  void times(const MatrixView<Scalar>& standard, Eigen::Ref<Matrix<Scalar>> result) const {
    if (is_identity()) {
      result = standard;
    } else if (is_diagonal()) {
      result.setZero();
      for (Index p = 0; p < standard.cols(); ++p) {
        for (Index k = 0; k < cols(); ++k) result(axes_[k], p) = deviations_(axes_[k]) * standard(k, p);
      }
    } else {
      result.noalias() = dense_ * standard;
    }
  }

  /// The ξ of least ‖L ξ − x‖.
  Vector<Scalar> solve(const Vector<Scalar>& x) const {
    if (is_identity()) return x;
    if (!is_diagonal()) return least_squares(dense_, x);
    Vector<Scalar> solution = Vector<Scalar>::Zero(cols());
    for (Index k = 0, end = rank(); k < end; ++k) solution(k) = x(axes_[k]) / deviations_(axes_[k]);
    return solution;
  }

  /// The same with other entries. `map` takes the matrix of those that are kept, and must be linear.
  template <class To, class Map>
  CovarianceRoot<To> mapped(const Map& map) const {
    if (is_identity()) return {};
    if (is_diagonal()) return {map(Matrix<Scalar>(deviations_)), axes_};
    return CovarianceRoot<To>(map(dense_));
  }

  bool is_same_as(const CovarianceRoot& other) const {
    if (rows() != other.rows() || dense_.cols() != other.dense_.cols()) return false;
    return deviations_ == other.deviations_ && dense_ == other.dense_;
  }

 private:
  Matrix<Scalar> dense_;
  Vector<Scalar> deviations_;
  std::vector<Index> axes_;
  std::shared_ptr<const Lazy<Matrix<Scalar>>> written_;
};

/// Σ = axes · diag(variances) · axesᵀ.
template <class Scalar>
struct PrincipalAxes {
  Vector<Scalar> variances;  ///< one for each dimension
  Matrix<Scalar> axes;       ///< orthonormal columns; empty where they are the coordinates
};

template <class Scalar>
PrincipalAxes<Scalar> principal_axes(const CovarianceRoot<Scalar>& root, Index dimension) {
  if (root.is_identity()) return {Vector<Scalar>::Ones(dimension), {}};
  if (root.is_diagonal()) return {root.deviations().cwiseAbs2(), {}};
  Eigensystem<Scalar> system = symmetric_eigensystem<Scalar>(root.matrix() * root.matrix().transpose(), "inputs");
  system.values.head(dimension - root.rank()).setZero();
  return {system.values.cwiseMax(Scalar(0)), std::move(system.vectors)};
}

}  // namespace popgrad::detail
