/// Eigenvalues, bases, ranks and least squares.
#pragma once

#include <Eigen/QR>

#include "popgrad/core/angles.hpp"
#include "popgrad/core/checks.hpp"
#include "popgrad/core/eigensystem.hpp"

namespace popgrad::detail {

template <class Scalar>
Matrix<Scalar> side_by_side(const Matrix<Scalar>& left, const Matrix<Scalar>& right) {
  Matrix<Scalar> both(left.rows(), left.cols() + right.cols());
  both << left, right;
  return both;
}

/// Ascending. Throws, in the name of `function`, if an entry is not finite or the eigensolver fails.
template <class Scalar>
Eigensystem<Scalar> symmetric_eigensystem(const Matrix<Scalar>& hessian, const char* function,
                                          Eigen::DecompositionOptions wanted = Eigen::ComputeEigenvectors) {
  if (hessian.size() == 0) return {};
  check_finite(function, "hessian", hessian);
  Eigensystem<Scalar> found = eigensystem(hessian, wanted);
  if (!found.converged) {
    throw std::runtime_error(concatenate(function, ": the eigensolver did not converge on the Hessian"));
  }
  return found;
}

template <class Scalar>
Vector<Scalar> symmetric_eigenvalues(const Matrix<Scalar>& hessian, const char* function = "spectrum") {
  return symmetric_eigensystem(hessian, function, Eigen::EigenvaluesOnly).values;
}

/// As many orthonormal columns as there are neurons, whose span contains them. There are no more neurons than rows.
/// The first k columns span the first k neurons, and each faces its own, as after Gram–Schmidt.
template <class Scalar>
Matrix<Scalar> orthonormal_basis(const Matrix<Scalar>& neurons) {
  const Eigen::HouseholderQR<Matrix<Scalar>> factor(polar(neurons).directions);
  Matrix<Scalar> basis = Matrix<Scalar>::Zero(neurons.rows(), neurons.cols());
  for (Index k = 0; k < basis.cols(); ++k) basis(k, k) = Scalar(factor.matrixQR()(k, k) < Scalar(0) ? -1 : 1);
  basis.applyOnTheLeft(factor.householderQ());
  return basis;
}

/// The dimension of the span of the neurons' directions, so that a short neuron counts as much as a long one. The
/// farthest from the span so far joins it, until all are within `tolerance`.
template <class Scalar>
Index rank_of(const Matrix<Scalar>& neurons, const Scalar& tolerance) {
  if (neurons.size() == 0) return 0;
  return Eigen::ColPivHouseholderQR<Matrix<Scalar>>(polar(neurons).directions).setThreshold(tolerance).rank();
}

/// The x of least ‖matrix · x − target‖, for a matrix with independent columns or none but zeros.
template <class Scalar>
Vector<Scalar> least_squares(const Matrix<Scalar>& matrix, const Vector<Scalar>& target) {
  if (largest_entry(matrix) == Scalar(0)) return Vector<Scalar>::Zero(matrix.cols());
  return Eigen::ColPivHouseholderQR<Matrix<Scalar>>(matrix).solve(target);
}

/// The dimension of the students' orbit under the rotations that fix the teachers (Theorem 2): that of the orthonormal
/// s-frames in c dimensions, where the students span s of the c dimensions that the teachers leave.
template <class Scalar>
Index orbit_dimension(const Matrix<Scalar>& students, const Matrix<Scalar>& teachers, const Scalar& tolerance) {
  const Index fixed = rank_of(teachers, tolerance);
  const Index c = students.rows() - fixed;
  const Index s = std::max<Index>(0, rank_of(side_by_side(teachers, students), tolerance) - fixed);
  return s * c - s * (s + 1) / 2;
}

}  // namespace popgrad::detail
