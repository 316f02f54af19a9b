/// Products, bases, ranks and least squares.
#pragma once

#include <Eigen/QR>

#include "popgrad/core/angles.hpp"
#include "popgrad/core/checks.hpp"
#include "popgrad/core/eigensystem.hpp"
#include "popgrad/core/submatrices.hpp"

namespace popgrad::detail {

/// A product through this function is compiled once, and not for each pair of expression types.
template <class Scalar>
Matrix<Scalar> matrix_product(const Matrix<Scalar>& left, const Matrix<Scalar>& right) {
  return left * right;
}

/// The product of the first columns of `columns` with `weights`, column by column. It spares a program the compiling of
/// Eigen's blocked product, which only pays where all three sizes are large.
template <class Scalar>
Matrix<Scalar> combinations_of(const Matrix<Scalar>& columns, const Matrix<Scalar>& weights) {
  Matrix<Scalar> result = Matrix<Scalar>::Zero(columns.rows(), weights.cols());
  for (Index j = 0; j < weights.cols(); ++j) {
    for (Index k = 0; k < weights.rows(); ++k) add_multiple(result.col(j), weights(k, j), columns.col(k));
  }
  return result;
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

/// Makes `vector` a unit vector orthogonal to the first `count` columns of `basis`, which are orthonormal. Returns
/// false if it lies in their span to rounding: if a second pass still shortens it (Kahan's test).
template <class Scalar>
bool orthonormalise(const Matrix<Scalar>& basis, Index count, Matrix<Scalar>& vector) {
  Scalar norm = norm_of(vector);
  for (int pass = 0; pass < 2 && norm > Scalar(0); ++pass) {
    vector /= norm;
    for (Index j = 0; j < count; ++j) add_multiple(vector, -inner_product(basis.col(j), vector), basis.col(j));
    norm = norm_of(vector);
    // A remainder this short is far below rounding, and its squares could underflow.
    if (norm < epsilon<Scalar>() * epsilon<Scalar>()) return false;
    if (norm < Scalar(0.7)) continue;
    vector /= norm;
    return true;
  }
  return false;
}

/// As many orthonormal columns as there are neurons, whose span contains them. There are no more neurons than rows.
/// Coordinate vectors fill up what zero or dependent neurons leave, at the end.
template <class Scalar>
Matrix<Scalar> orthonormal_basis(const Matrix<Scalar>& neurons) {
  const Matrix<Scalar> directions = polar(neurons).directions;
  Matrix<Scalar> basis = Matrix<Scalar>::Zero(neurons.rows(), neurons.cols());
  for (Index next = 0, count = 0; count < basis.cols() && next < basis.cols() + basis.rows(); ++next) {
    Matrix<Scalar> vector = Matrix<Scalar>::Zero(basis.rows(), 1);
    if (next < basis.cols()) paste(directions.col(next), vector, 0);
    if (next >= basis.cols()) vector(next - basis.cols()) = Scalar(1);
    if (orthonormalise(basis, count, vector)) paste(vector, basis, 0, count++);
  }
  return basis;
}

/// The dimension of the span of the neurons' directions, so that a short neuron counts as much as a long one. The
/// farthest from the span so far joins it, until all are within `tolerance`.
template <class Scalar>
Index rank_of(const Matrix<Scalar>& neurons, const Scalar& tolerance) {
  Matrix<Scalar> rests = polar(neurons).directions;
  Index rank = 0;
  for (; rank < (std::min)(rests.rows(), rests.cols()); ++rank) {
    const Vector<Scalar> distances = column_norms(rests);
    const Index farthest = index_of_largest(distances);
    if (!(distances(farthest) > tolerance)) break;
    Matrix<Scalar> direction = columns_of(rests, farthest, 1);
    direction /= distances(farthest);
    for (Index p = 0; p < rests.cols(); ++p)
      add_multiple(rests.col(p), -inner_product(direction, rests.col(p)), direction);
  }
  return rank;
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
  const Index fixed = rank_of(teachers, tolerance);
  const Index c = students.rows() - fixed;
  const Index s = std::max<Index>(0, rank_of(side_by_side(teachers, students), tolerance) - fixed);
  return s * c - s * (s + 1) / 2;
}

}  // namespace popgrad::detail
