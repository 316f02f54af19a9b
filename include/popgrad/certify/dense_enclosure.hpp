/// The loss, gradient and Hessian of a dense point, enclosed in as few digits as will do.
#pragma once

#include "popgrad/certify/certificate.hpp"
#include "popgrad/landscape/engine/pair_sums.hpp"
#include "popgrad/symmetry/reduced.hpp"

namespace popgrad::detail {

/// Encloses a dense problem at an anchor, in the scalar where that suffices and in the wide one where not.
template <class Scalar>
class DenseEnclosure {
 public:
  using Real = Wide<Scalar>;
  using Bounds = Interval<Real>;

  DenseEnclosure(const Matrix<Real>& anchor, const Matrix<Scalar>& teachers)
      : wide_(plain_residual<Bounds>(anchor.template cast<Bounds>(), teachers.template cast<Bounds>())) {
    // Doubles work on a copy of size about 1. Scaling by a power of two is exact in the wide scalar.
    Real largest(0);
    for (Index p = 0; p < wide_.neurons.size(); ++p) largest = (std::max)(largest, abs(wide_.neurons(p)).upper());
    const int exponent = binary_exponent(largest);
    unit_ = Real(ldexp(Real(1), exponent));
    narrow_ = {wide_.neurons.unaryExpr(
                   [&](const Bounds& x) { return Interval<Scalar>(Bounds(Real(ldexp(x.lower(), -exponent)))); }),
               wide_.top.template cast<Interval<Scalar>>(), wide_.students};
  }

  Matrix<Bounds> gradient(bool wide) const {
    if (wide) return summed_gradient(wide_);
    return summed_gradient(narrow_).template cast<Bounds>() * unit_;
  }

  Bounds loss() const {
    const Bounds rough = Bounds(summed_loss(narrow_)) * square(unit_);
    const bool suffices = rough.width() <= loss_width / 2 && rough.width() <= rough.lower() / 1e6;
    return suffices ? rough : summed_loss(wide_);
  }

  /// The terms of a short student's block cancel by the ratio of the other norms to its own.
  EigenvalueBounds<Scalar> eigenvalues() const {
    Matrix<Interval<Scalar>> hessian = summed_hessian(narrow_);
    Scalar widest(0);
    for (Index p = 0; p < hessian.size(); ++p) widest = (std::max)(widest, hessian(p).width());
    if (widest * static_cast<Scalar>(hessian.rows()) > eigenvalue_width / 10) {
      hessian = summed_hessian(wide_).template cast<Interval<Scalar>>();
    }
    return enclose_eigenvalues(hessian);
  }

  /// The same wholly in the wide scalar, which is a thousand times slower.
  EigenvalueBounds<Real> wide_eigenvalues() const { return enclose_eigenvalues(summed_hessian(wide_)); }

  /// All but the loss and the gradient, which are left at zero.
  template <class Number = Scalar>
  Evidence<Real> evidence(const Matrix<Scalar>& center, const EigenvalueBounds<Number>& hessian) const {
    Evidence<Real> evidence;
    evidence.smallest_eigenvalue = Bounds(hessian.smallest);
    evidence.gap = hessian.gap;
    evidence.students = wide_.students;
    for (Index p = 0; p < wide_.neurons.cols(); ++p) {
      const Bounds norm = wide_.neurons.col(p).norm();
      evidence.total += norm;
      if (p >= wide_.students) continue;
      evidence.shortest = p == 0 ? norm : lesser(evidence.shortest, norm);
      evidence.offset = hull(evidence.offset, (wide_.neurons.col(p) - center.col(p).template cast<Bounds>()).norm());
    }
    return evidence;
  }

 private:
  Residual<Bounds> wide_;
  Residual<Interval<Scalar>> narrow_;
  Bounds unit_;
};

}  // namespace popgrad::detail
