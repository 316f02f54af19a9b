/// The loss, gradient and Hessian of a dense point, enclosed in as few digits as will do.
#pragma once

#include "popgrad/certify/certificate.hpp"
#include "popgrad/core/wide.hpp"
#include "popgrad/landscape/engine/dense_hessian.hpp"

namespace popgrad::detail {

/// The matrix of f(entry). Unlike Eigen's casts and products with a scalar, it instantiates no expression templates.
template <class To, class From, class Function>
Matrix<To> map_entries(const Matrix<From>& matrix, const Function& f) {
  Matrix<To> result(matrix.rows(), matrix.cols());
  for (Index p = 0; p < matrix.size(); ++p) result(p) = To(f(matrix(p)));
  return result;
}

template <class To, class From>
Matrix<To> convert_entries(const Matrix<From>& matrix) {
  return map_entries<To>(matrix, [](const From& x) { return x; });
}

/// Encloses a dense problem at an anchor, in the scalar where that suffices and in the wide one where not.
template <class Scalar>
class DenseEnclosure {
 public:
  using Real = Wide<Scalar>;
  using Bounds = Interval<Real>;

  DenseEnclosure(const Matrix<Real>& anchor, const Matrix<Scalar>& teachers) {
    const Index count = anchor.cols() + teachers.cols();
    wide_.neurons.resize(anchor.rows(), count);
    Real largest(0);
    for (Index p = 0; p < wide_.neurons.size(); ++p) {
      const Real entry = p < anchor.size() ? anchor(p) : Real(teachers(p - anchor.size()));
      wide_.neurons(p) = entry;
      largest = (std::max)(largest, abs(entry));
    }
    // Doubles work on a copy of size about 1. Scaling by a power of two is exact in the wide scalar.
    const int exponent = binary_exponent(largest);
    unit_ = ldexp(Real(1), exponent);
    narrow_.neurons = map_entries<Interval<Scalar>>(
        wide_.neurons, [&](const Bounds& x) { return Bounds(ldexp(x.lower(), -exponent)); });
    wide_.students = narrow_.students = anchor.cols();
    wide_.top.resize(count);
    narrow_.top.resize(count);
    for (Index p = 0; p < count; ++p) {
      const int top = p < anchor.cols() ? 1 : -1;
      wide_.top(p) = top;
      narrow_.top(p) = top;
    }
  }

  Matrix<Bounds> gradient(bool wide) const {
    if (wide) return summed_gradient(wide_);
    return map_entries<Bounds>(summed_gradient(narrow_), [&](const Interval<Scalar>& x) { return Bounds(x) * unit_; });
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
      hessian = convert_entries<Interval<Scalar>>(summed_hessian(wide_));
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
    const Index d = center.rows();
    for (Index p = 0; p < wide_.neurons.cols(); ++p) {
      const auto norm = norm_by_entries<Bounds>(d, [&](Index k) { return wide_.neurons(k, p); });
      evidence.total += norm;
      if (p >= wide_.students) continue;
      evidence.shortest = p == 0 ? norm : lesser(evidence.shortest, norm);
      evidence.offset = hull(evidence.offset,
                             norm_by_entries<Bounds>(d, [&](Index k) { return wide_.neurons(k, p) - center(k, p); }));
    }
    return evidence;
  }

 private:
  Residual<Bounds> wide_;
  Residual<Interval<Scalar>> narrow_;
  Bounds unit_;
};

}  // namespace popgrad::detail
