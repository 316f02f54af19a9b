/// The orthogonal maps that fix every teacher, and so carry critical points to critical points: Lemma 1, Theorem 2.
#pragma once

#include "popgrad/core/linear_algebra.hpp"
#include "popgrad/theory/arguments.hpp"

namespace popgrad {
namespace detail {

/// The largest angle between a direction and a span in d dimensions that rounding explains.
template <class Scalar>
Scalar span_tolerance(Index d) {
  return Scalar(16 * Scalar(d) * epsilon<Scalar>());
}

template <class Scalar>
Matrix<Scalar> teacher_complement(const char* function, const MatrixView<Scalar>& teachers) {
  const Index d = teachers.rows();
  check_option(d >= 1, function, "teachers.rows()", d, "at least 1");
  check_result_size(function, "teachers.rows()", d, d, d);
  check_finite(function, "teachers", teachers);
  if (teachers.cols() == 0) return Matrix<Scalar>::Identity(d, d);
  Eigen::ColPivHouseholderQR<Matrix<Scalar>> factor(polar(teachers).directions);
  factor.setThreshold(span_tolerance<Scalar>(d));
  const Matrix<Scalar> basis = factor.householderQ();
  return basis.rightCols(d - factor.rank());
}

/// Checks that a square matrix is orthogonal to half the digits.
template <class Scalar>
void check_orthogonal(const char* function, const std::string& name, const Matrix<Scalar>& map) {
  using std::sqrt;
  check_finite(function, name.c_str(), map);
  const Scalar defect = (map.transpose() * map - Matrix<Scalar>::Identity(map.cols(), map.cols())).norm();
  if (!(defect <= sqrt(epsilon<Scalar>()))) {
    throw_domain_error(function, name, " has |Q^T Q - I| = ", defect, "; it must be orthogonal");
  }
}

template <class Scalar>
Matrix<Scalar> teacher_fixing_map(const MatrixView<Scalar>& teachers, const Matrix<Scalar>& rotation) {
  const Matrix<Scalar> basis = teacher_complement("teacher_fixing_map", teachers);
  check_shape("teacher_fixing_map", "rotation", rotation, basis.cols(), basis.cols());
  check_orthogonal("teacher_fixing_map", "rotation", rotation);
  const Matrix<Scalar> moved = basis * rotation - basis;
  return Matrix<Scalar>::Identity(basis.rows(), basis.rows()) + moved * basis.transpose();
}

template <class Scalar>
Index orbit_dimension(const MatrixView<Scalar>& students, const MatrixView<Scalar>& teachers) {
  check_neurons("orbit_dimension", students, teachers);
  return orbit_dimension<Scalar>(students, teachers, span_tolerance<Scalar>(teachers.rows()));
}

}  // namespace detail

/// An orthonormal basis N, d × (d − rank), of all that is orthogonal to the teachers.
template <class Derived>
Matrix<typename Derived::Scalar> teacher_complement(const Eigen::MatrixBase<Derived>& teachers) {
  return detail::teacher_complement<typename Derived::Scalar>("teacher_complement", detail::view(teachers));
}

/// The d × d map R of Lemma 1 that fixes every teacher and acts as the orthogonal matrix `rotation` in the basis
/// `teacher_complement(teachers)`. Every such R arises so. If W is critical then so is R W, with the same loss.
template <class DerivedV, class DerivedQ>
Matrix<typename DerivedV::Scalar> teacher_fixing_map(const Eigen::MatrixBase<DerivedV>& teachers,
                                                     const Eigen::MatrixBase<DerivedQ>& rotation) {
  using Scalar = typename detail::SharedScalar<DerivedV, DerivedQ>::Type;
  return detail::teacher_fixing_map<Scalar>(detail::view(teachers), detail::to_matrix(rotation));
}

/// The dimension of the manifold {R W} over all those maps: Theorem 2. It is 0 for students in the teachers'
/// span. A student counts as outside once its direction is off by more than about 16 d ε.
template <class DerivedW, class DerivedV>
Index orbit_dimension(const Eigen::MatrixBase<DerivedW>& students, const Eigen::MatrixBase<DerivedV>& teachers) {
  using Scalar = typename detail::SharedScalar<DerivedW, DerivedV>::Type;
  return detail::orbit_dimension<Scalar>(detail::view(students), detail::view(teachers));
}

}  // namespace popgrad
