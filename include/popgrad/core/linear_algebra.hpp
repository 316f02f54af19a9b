/// The few decompositions that the library asks of Eigen.
#pragma once

#include <Eigen/QR>

#include "popgrad/core/angles.hpp"
#include "popgrad/core/checks.hpp"
#include "popgrad/core/eigensystem.hpp"

namespace popgrad::detail {

template <class Scalar>
Matrix<Scalar> side_by_side(const Matrix<Scalar>& left, const Matrix<Scalar>& right) {
  Matrix<Scalar> both(left.rows(), left.cols() + right.cols());
  both.leftCols(left.cols()) = left;
  both.rightCols(right.cols()) = right;
  return both;
}

/// A product through this function is compiled once, and not for each pair of expression types.
template <class Scalar>
Matrix<Scalar> matrix_product(const Matrix<Scalar>& left, const Matrix<Scalar>& right) {
  return left * right;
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

/// The rank-revealing QR of the neurons' directions, so that a short neuron counts as much as a long one.
template <class Scalar>
Eigen::ColPivHouseholderQR<Matrix<Scalar>> span_of(const Matrix<Scalar>& neurons, const Scalar& tolerance) {
  // Eigen's QR needs a column, and a zero one changes no span.
  Matrix<Scalar> directions = Matrix<Scalar>::Zero(neurons.rows(), neurons.cols() + 1);
  directions.leftCols(neurons.cols()) = polar(neurons).directions;
  Eigen::ColPivHouseholderQR<Matrix<Scalar>> factor(directions);
  factor.setThreshold(tolerance);
  return factor;
}

/// As many orthonormal columns as there are neurons, whose span contains them. There are no more neurons than rows.
template <class Scalar>
Matrix<Scalar> orthonormal_basis(const Matrix<Scalar>& neurons) {
  Matrix<Scalar> basis = Matrix<Scalar>::Identity(neurons.rows(), neurons.cols());
  const auto factor = span_of(neurons, Scalar(0));
  for (Index k = basis.cols() - 1; k >= 0; --k) reflect(&factor.matrixQR()(k, k), factor.hCoeffs()(k), k, basis);
  return basis;
}

/// The x of least ‖matrix · x − target‖, for a matrix with independent columns or none but zeros. The factorisation's
/// own `solve` would compile blocked products that one vector has no use for.
template <class Scalar>
Vector<Scalar> least_squares(const Matrix<Scalar>& matrix, const Vector<Scalar>& target) {
  const Eigen::ColPivHouseholderQR<Matrix<Scalar>> factor(matrix);
  const Matrix<Scalar>& r = factor.matrixQR();
  const Index rank = r(0, 0) == Scalar(0) ? 0 : factor.nonzeroPivots();
  Matrix<Scalar> y = target;
  for (Index k = 0; k < rank; ++k) reflect(&r(k, k), factor.hCoeffs()(k), k, y);
  Vector<Scalar> x = Vector<Scalar>::Zero(matrix.cols());
  for (Index k = rank - 1; k >= 0; --k) {
    const Scalar entry = x(factor.colsPermutation().indices()(k)) = y(k) / r(k, k);
    for (Index i = 0; i < k; ++i) y(i) -= r(i, k) * entry;
  }
  return x;
}

/// The dimension of the students' orbit under the rotations that fix the teachers (Theorem 2): that of the orthonormal
/// s-frames in c dimensions, where the students span s of the c dimensions that the teachers leave.
template <class Scalar>
Index orbit_dimension(const Matrix<Scalar>& students, const Matrix<Scalar>& teachers, const Scalar& tolerance) {
  const Index fixed = span_of(teachers, tolerance).rank();
  const Index c = students.rows() - fixed;
  const Index s = std::max<Index>(0, span_of(side_by_side(teachers, students), tolerance).rank() - fixed);
  return s * c - s * (s + 1) / 2;
}

}  // namespace popgrad::detail
