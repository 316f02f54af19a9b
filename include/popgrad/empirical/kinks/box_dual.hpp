/// The multipliers of kinks: a least-squares problem with bounds.
///
/// A convex kink adds max over lower ≤ t ≤ upper of t (z + a·p) to a model b·p + ½ ‖p‖². Exchanging the minimum and the
/// maximum gives p = −(b + A t), where t minimises ½ ‖b + A t‖² − z·t. After the step a kink has the gap z + a·p, which
/// is 0 unless its multiplier is at a bound. With z = 0, b + A t is the least subgradient.
#pragma once

#include <Eigen/Jacobi>
#include <algorithm>
#include <vector>

#include "popgrad/core/angles.hpp"

namespace popgrad::detail {

/// Takes out of `rest` its parts along orthonormal columns, and returns them. A second pass mends the first's rounding.
template <class Scalar>
Vector<Scalar> orthogonalise(const MatrixView<Scalar>& basis, Vector<Scalar>& rest) {
  Vector<Scalar> along = Vector<Scalar>::Zero(basis.cols());
  for (int pass = 0; pass < 2; ++pass) {
    const Vector<Scalar> part = basis.transpose() * rest;
    rest.noalias() -= basis * part;
    along += part;
  }
  return along;
}

/// An active-set method after Goldfarb and Idnani (1983). The columns of A may be dependent, and more than its rows.
/// Those of the kinks that are held at a gap of 0 are not, and their QR factors are kept up to date.
template <class Scalar>
class BoxDual {
 public:
  /// The bounds enclose 0.
  BoxDual(Matrix<Scalar> a, Vector<Scalar> b, Vector<Scalar> z, Vector<Scalar> lower, Vector<Scalar> upper)
      : a_(std::move(a)),
        z_(std::move(z)),
        lower_(std::move(lower)),
        upper_(std::move(upper)),
        norms_(column_norms(a_)),
        t_(Vector<Scalar>::Zero(a_.cols())),
        residual_(std::move(b)),
        size_(residual_.norm()),
        q_(a_.rows(), (std::min)(a_.rows(), a_.cols())),
        r_(q_.cols(), q_.cols()) {
    // Every change lowers the objective, so the limit only guards against rounding.
    for (int sweeps = 0; sweeps < 256 && sweep(); ++sweeps) continue;
  }

  const Vector<Scalar>& multipliers() const { return t_; }
  const Vector<Scalar>& residual() const { return residual_; }  ///< b + A t
  const std::vector<Index>& held() const { return held_; }

 private:
  Scalar gap(Index k) const { return z_(k) - a_.col(k).dot(residual_); }

  bool is_violated(Index k) const {
    using std::abs;
    const Scalar now = gap(k);
    return abs(now) > 4 * epsilon<Scalar>() * (norms_(k) * size_ + abs(z_(k))) &&
           (now > 0 ? t_(k) < upper_(k) : t_(k) > lower_(k)) && std::find(held_.begin(), held_.end(), k) == held_.end();
  }

  /// Returns false if no multiplier had to change.
  bool sweep() {
    bool has_changed = false;
    for (Index k = 0; k < a_.cols(); ++k) {
      if (!is_violated(k)) continue;
      has_changed = true;
      while (!close_gap(k)) continue;
    }
    return has_changed;
  }

  /// Moves multiplier k, and the held ones so that their gaps stay 0, until its gap closes or it meets a bound. Returns
  /// false if a held one met its bound first, and was let go.
  bool close_gap(Index k) {
    using std::abs, std::pow;
    const auto count = static_cast<Index>(held_.size());
    Vector<Scalar> rest = a_.col(k);
    const Vector<Scalar> along = orthogonalise<Scalar>(q_.leftCols(count), rest);
    Vector<Scalar> shares = along;
    r_.topLeftCorner(count, count).template triangularView<Eigen::Upper>().solveInPlace(shares);

    const Scalar sign(gap(k) > 0 ? 1 : -1);
    const auto bound = [&](Index j, const Scalar& rate) { return rate > 0 ? upper_(j) : lower_(j); };
    Scalar length = abs(bound(k, sign) - t_(k));
    const bool is_independent = count < q_.cols() && rest.norm() > pow(epsilon<Scalar>(), Scalar(0.75)) * norms_(k);
    const bool closes = is_independent && abs(gap(k)) < length * rest.squaredNorm();
    if (closes) length = abs(gap(k)) / rest.squaredNorm();
    Index blocker = -1;
    for (Index j = 0; j < count; ++j) {
      const Scalar rate = -sign * shares(j);
      const Scalar room = abs(bound(held_[j], rate) - t_(held_[j]));
      if (!(room < length * abs(rate))) continue;
      length = room / abs(rate);
      blocker = j;
    }

    t_(k) = closes || blocker >= 0 ? Scalar(t_(k) + sign * length) : bound(k, sign);
    for (Index j = 0; j < count; ++j) t_(held_[j]) -= sign * length * shares(j);
    residual_ += rest * Scalar(sign * length);
    size_ = std::max<Scalar>(size_, length * norms_(k));
    if (blocker >= 0) {
      t_(held_[blocker]) = bound(held_[blocker], Scalar(-sign * shares(blocker)));
      let_go(blocker);
    } else if (closes) {
      r_.col(count).head(count) = along;
      r_(count, count) = rest.norm();
      q_.col(count) = rest / r_(count, count);
      held_.push_back(k);
    }
    return blocker < 0;
  }

  /// Rotations make R a triangle again without that column.
  void let_go(Index position) {
    held_.erase(held_.begin() + position);
    const auto count = static_cast<Index>(held_.size());
    for (Index j = position; j < count; ++j) r_.col(j).head(j + 2) = r_.col(j + 1).head(j + 2);
    for (Index j = position; j < count; ++j) {
      Eigen::JacobiRotation<Scalar> turn;
      turn.makeGivens(r_(j, j), r_(j + 1, j));
      r_.middleCols(j, count - j).applyOnTheLeft(j, j + 1, turn.adjoint());
      q_.applyOnTheRight(j, j + 1, turn);
    }
  }

  Matrix<Scalar> a_;
  Vector<Scalar> z_;
  Vector<Scalar> lower_;
  Vector<Scalar> upper_;
  Vector<Scalar> norms_;
  Vector<Scalar> t_;
  Vector<Scalar> residual_;
  Scalar size_;  ///< of the largest term that the residual has had
  Matrix<Scalar> q_;
  Matrix<Scalar> r_;
  std::vector<Index> held_;
};

}  // namespace popgrad::detail
