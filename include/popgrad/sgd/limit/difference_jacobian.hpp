/// The Jacobian of a vector field by forward differences, with what implicit steps need of it.
#pragma once

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <vector>

#include "popgrad/core/ode/vector_field.hpp"

namespace popgrad::detail {

/// An entry of the state that moves, and its copy in a symmetric block, or else itself again.
struct FreeEntry {
  Index place;
  Index mirror;
};

/// Extrapolated linearly implicit steps keep their order with any matrix, so half the digits are enough.
template <class Real>
class DifferenceJacobian {
 public:
  /// The largest real part of an eigenvalue, and the largest entry, which is the unit of its error.
  Real growth_rate() const { return growth_rate_; }
  Real fastest_rate() const { return matrix_.cwiseAbs().maxCoeff(); }

  /// Works in multiples of `units`, which must be positive. Returns false if the field is not finite.
  bool compute(VectorField<Real>& field, Matrix<Real> y, const Matrix<Real>& units, std::vector<FreeEntry> entries) {
    entries_ = std::move(entries);
    if (entries_.empty()) return false;
    const Real move = std::sqrt(epsilon<Real>());
    units_ = gather(units);
    matrix_.resize(size(), size());
    Matrix<Real> velocity;
    field.velocity(y, velocity);
    const Vector<Real> here = gather(velocity);
    for (Index n = 0; n < size(); ++n) {
      const auto [place, mirror] = entries_[n];
      const Real before = y(place);
      y(place) = y(mirror) = before + move * units_(n);
      field.velocity(y, velocity);
      y(place) = y(mirror) = before;
      matrix_.col(n) = (gather(velocity) - here).cwiseQuotient(units_) / move;
    }
    if (!matrix_.allFinite()) return false;
    const Eigen::RealSchur<Matrix<Real>> schur(matrix_, false);
    const Matrix<Real>& blocks = schur.matrixT();
    growth_rate_ = -std::numeric_limits<Real>::infinity();
    for (Index n = 0; n < size(); ++n) {
      const Index first = n;
      if (n + 1 < size() && blocks(n + 1, n) != 0) ++n;
      growth_rate_ = (std::max)(growth_rate_, (blocks(first, first) + blocks(n, n)) / 2);
    }
    return schur.info() == Eigen::Success;
  }

  /// Of shift · I − A.
  void factorise(Real shift) { factor_.compute(shift * Matrix<Real>::Identity(size(), size()) - matrix_); }

  void solve(Matrix<Real>& v) const {
    const Vector<Real> scaled = gather(v).cwiseQuotient(units_);
    const Vector<Real> solution = factor_.solve(scaled);
    for (Index n = 0; n < size(); ++n) v(entries_[n].place) = v(entries_[n].mirror) = solution(n) * units_(n);
  }

 private:
  Index size() const { return static_cast<Index>(entries_.size()); }

  Vector<Real> gather(const Matrix<Real>& y) const {
    Vector<Real> result(size());
    for (Index n = 0; n < size(); ++n) result(n) = y(entries_[n].place);
    return result;
  }

  std::vector<FreeEntry> entries_;
  Vector<Real> units_;
  Matrix<Real> matrix_;
  Real growth_rate_ = 0;
  Eigen::PartialPivLU<Matrix<Real>> factor_;
};

}  // namespace popgrad::detail
