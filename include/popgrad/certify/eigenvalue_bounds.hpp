/// Encloses every eigenvalue of every symmetric matrix in a matrix of intervals.
#pragma once

#include <optional>
#include <vector>

#include "popgrad/certify/interval_functions.hpp"
#include "popgrad/core/eigensystem.hpp"

namespace popgrad::detail {

/// [−x, x] for the largest member x of `size`.
template <class Scalar>
Interval<Scalar> plus_or_minus(const Interval<Scalar>& size) {
  return {Scalar(-size.upper()), size.upper()};
}

/// Encloses Σ aₜ wₜ bₜ, for |bₜ| ≤ 1, by one sum in floating point and a bound on its error, which is many times faster
/// than intervals. With n terms, each passes through at most n + 1 roundings of relative error u = 4ε, in whatever
/// order they are added, fused or not. While (n + 1) u ≤ ¼ the error is at most 2 (n + 1) u times the computed sum of
/// their sizes, plus what underflow loses.
template <class Scalar>
class RoundedSum {
 public:
  explicit RoundedSum(const Vector<Scalar>& weights)
      : weights_(weights),
        relative_(Interval<Scalar>(8 * (weights.size() + 1)) * epsilon<Scalar>()),
        absolute_(Interval<Scalar>(8 * (weights.size() + 1)) * (std::numeric_limits<Scalar>::min)()) {}

  /// a and b are the columns i and j.
  Interval<Scalar> operator()(const Matrix<Scalar>& columns, Index i, Index j) const {
    const auto terms = columns.col(i).cwiseProduct(weights_).cwiseProduct(columns.col(j));
    return Interval<Scalar>(terms.sum()) + plus_or_minus(relative_ * terms.cwiseAbs().sum() + absolute_);
  }

 private:
  Vector<Scalar> weights_;
  Interval<Scalar> relative_;
  Interval<Scalar> absolute_;
};

template <class Scalar>
struct EigenvalueBounds {
  std::vector<Interval<Scalar>> ascending;  ///< empty if there are no bounds
  Scalar gap{0};                            ///< no eigenvalue is smaller than this in size

  /// The floating-point decomposition behind the bounds; empty if there are none.
  Vector<Scalar> values;
  Matrix<Scalar> vectors_by_row;

  /// The smallest eigenvalue after `skipped` others.
  Interval<Scalar> smallest(Index skipped = 0) const {
    return skipped < static_cast<Index>(ascending.size()) ? ascending[skipped] : Interval<Scalar>::whole();
  }
};

template <class Scalar>
Interval<Scalar> lesser(const Interval<Scalar>& a, const Interval<Scalar>& b) {
  return {(std::min)(a.lower(), b.lower()), (std::min)(a.upper(), b.upper())};
}

template <class Scalar>
Interval<Scalar> greater(const Interval<Scalar>& a, const Interval<Scalar>& b) {
  return -lesser(-a, -b);
}

/// Floating point gives H ≈ Q Λ Qᵀ. If ‖Q Qᵀ − I‖ ≤ η < 1, the eigenvalues of Q Λ Qᵀ are those of Λ, each times a
/// factor within η of 1 (Ostrowski), and those of H are within ‖H − Q Λ Qᵀ‖ of them (Weyl). Both norms are bounded by
/// Frobenius's. Only the lower triangle is read.
template <class Scalar>
EigenvalueBounds<Scalar> enclose_eigenvalues(const Matrix<Interval<Scalar>>& matrix) {
  using std::sqrt;
  using Real = Interval<Scalar>;
  const Index n = matrix.rows();
  if (n == 0) return {};
  // Beyond this a sum could overflow.
  const Scalar ceiling = sqrt((std::numeric_limits<Scalar>::max)());
  Matrix<Scalar> midpoints(n, n);
  for (Index p = 0; p < matrix.size(); ++p) {
    if (!(abs(matrix(p)).upper() < ceiling)) return {};
    midpoints(p) = matrix(p).midpoint();
  }
  const Eigensystem<Scalar> rounded = eigensystem(std::move(midpoints), Eigen::ComputeEigenvectors);
  if (!rounded.converged) return {};
  EigenvalueBounds<Scalar> bounds;
  bounds.values = rounded.values;
  bounds.vectors_by_row = rounded.vectors.transpose().cwiseMax(Scalar(-1)).cwiseMin(Scalar(1));

  const RoundedSum<Scalar> plain(Vector<Scalar>::Constant(n, Scalar(1)));
  const RoundedSum<Scalar> weighted(bounds.values);
  Real skew;
  Real residual;
  for (Index j = 0; j < n; ++j) {
    for (Index i = j; i < n; ++i) {
      const Real places(i == j ? 1 : 2);
      skew += places * square(plain(bounds.vectors_by_row, i, j) - Real(i == j ? 1 : 0));
      residual += places * square(weighted(bounds.vectors_by_row, i, j) - matrix(i, j));
    }
  }
  if (!(skew < 1)) return {};

  const Real factor = 1 + plus_or_minus(sqrt(skew));
  const Real shift = plus_or_minus(sqrt(residual));
  for (Index p = 0; p < n; ++p) {
    if (p > 0 && !(bounds.values(p - 1) <= bounds.values(p))) return {};
    const Real& eigenvalue = bounds.ascending.emplace_back(bounds.values(p) * factor + shift);
    bounds.gap = p == 0 ? abs(eigenvalue).lower() : (std::min)(bounds.gap, abs(eigenvalue).lower());
  }
  return bounds;
}

/// −H⁻¹ ∇J, from the floating-point decomposition of H. With a wide gradient it gains ten digits or so.
template <class Scalar, class Real>
std::optional<std::vector<Real>> newton_step(const EigenvalueBounds<Scalar>& hessian,
                                             const Vector<Interval<Real>>& gradient) {
  const Real length = gradient.norm().upper();
  if (!(length > 0 && is_finite(length))) return std::nullopt;
  Vector<Scalar> direction(gradient.size());
  for (Index p = 0; p < direction.size(); ++p) direction(p) = static_cast<Scalar>(gradient(p).midpoint() / length);
  const Vector<Scalar> modes = (hessian.vectors_by_row * direction).cwiseQuotient(hessian.values);
  const Vector<Scalar> move = hessian.vectors_by_row.transpose() * modes;
  if (!move.allFinite()) return std::nullopt;
  std::vector<Real> step(move.size());
  for (Index p = 0; p < move.size(); ++p) step[p] = -length * move(p);
  return step;
}

}  // namespace popgrad::detail
