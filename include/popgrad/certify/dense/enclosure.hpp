/// The loss, gradient and Hessian of plain ReLU at a dense point, enclosed in as few digits as will do.
#pragma once

#include "popgrad/certify/verdict.hpp"
#include "popgrad/core/wide.hpp"
#include "popgrad/landscape/engine/dense_hessian.hpp"

namespace popgrad::detail {

/// An interval's square is narrower than its product with itself.
template <class Number>
Number column_product(const Matrix<Number>& columns, Index p, Index q) {
  return p == q ? columns.col(p).squaredNorm() : columns.col(p).dot(columns.col(q));
}

/// The numbers as intervals of the wide scalar, exactly.
template <class Scalar, int Columns>
Eigen::Matrix<Interval<Wide<Scalar>>, Eigen::Dynamic, Columns> as_wide_bounds(
    const Eigen::Matrix<Scalar, Eigen::Dynamic, Columns>& array) {
  return array.template cast<Wide<Scalar>>().template cast<Interval<Wide<Scalar>>>();
}

/// Its results hold for every network within the intervals of `anchor`. It works in the scalar where that suffices, and
/// in the wide one where not.
template <class Scalar>
class DenseEnclosure {
 public:
  using Real = Wide<Scalar>;
  using Bounds = Interval<Real>;

  explicit DenseEnclosure(Residual<Bounds> anchor) : wide_(std::move(anchor)) {
    // Doubles work on a copy of size about 1. That scaling is exact in the wide scalar.
    Real largest(0);
    for (Index p = 0; p < wide_.neurons.size(); ++p) largest = (std::max)(largest, abs(wide_.neurons(p)).upper());
    const int exponent = binary_exponent(largest);
    unit_ = ldexp(Real(1), exponent);
    narrow_.neurons = wide_.neurons.unaryExpr([&](const Bounds& x) {
      return Interval<Scalar>(Bounds(ldexp(x.lower(), -exponent), ldexp(x.upper(), -exponent)));
    });
    narrow_.top = wide_.top.template cast<Interval<Scalar>>();
    narrow_.students = wide_.students;
  }

  Vector<Bounds> gradient(bool wide) const {
    if (wide) return stacked_gradient(wide_);
    return stacked_gradient(narrow_).template cast<Bounds>() * unit_;
  }

  Bounds loss() const {
    const Bounds rough = Bounds(summed_loss(narrow_)) * square(unit_);
    const bool suffices = rough.width() <= loss_width / 2 && rough.width() <= rough.lower() / 1e6;
    return suffices ? rough : summed_loss(wide_);
  }

  /// The lower triangle. The terms of a short student's block cancel by the ratio of the other norms to its own.
  Matrix<Interval<Scalar>> hessian() const {
    Matrix<Interval<Scalar>> hessian = summed_hessian(narrow_);
    Scalar widest(0);
    for (Index p = 0; p < hessian.size(); ++p) widest = (std::max)(widest, hessian(p).width());
    if (widest * static_cast<Scalar>(hessian.rows()) <= eigenvalue_width / 10) return hessian;
    return wide_hessian().template cast<Interval<Scalar>>();
  }

  Matrix<Bounds> wide_hessian() const { return summed_hessian(wide_); }

  Drift<Real> drift() const {
    Drift<Real> drift{wide_.students, 0, 0, 0};
    for (Index p = 0; p < wide_.top.size(); ++p) {
      const Bounds norm = sqrt(column_product(wide_.neurons, p, p));
      drift.total += abs(wide_.top(p)) * norm;
      if (p >= wide_.students) continue;
      drift.shortest = p == 0 ? norm : lesser(drift.shortest, norm);
      drift.top = greater(drift.top, abs(wide_.top(p)));
    }
    return drift;
  }

 private:
  template <class Number>
  static Vector<Number> stacked_gradient(const Residual<Number>& residual) {
    return stacked(summed_gradient(residual));
  }

  Residual<Bounds> wide_;
  Residual<Interval<Scalar>> narrow_;
  Bounds unit_;
};

}  // namespace popgrad::detail
