/// Eigenvalues and eigenvectors of a symmetric matrix, for any scalar.
#pragma once

#include <Eigen/Eigenvalues>

#include "popgrad/core/entries.hpp"

namespace popgrad::detail {

/// Applies Householder's reflection I − τ v vᵀ to the rows of `matrix` from `first` on. As Eigen stores it, the first
/// entry of v is 1, whatever `stored` has there.
template <class Scalar>
void reflect(const Scalar* stored, const Scalar& tau, Index first, Matrix<Scalar>& matrix) {
  const Index size = matrix.rows() - first - 1;
  for (Index j = 0; j < matrix.cols(); ++j) {
    Scalar* const column = &matrix(first, j);
    const Scalar along = tau * (*column + sum_of_products(stored + 1, column + 1, size));
    *column -= along;
    add_multiple<Scalar>(column + 1, -along, stored + 1, size);
  }
}

template <class Scalar>
struct Eigensystem {
  Vector<Scalar> values;   ///< ascending
  Matrix<Scalar> vectors;  ///< a column for each value, if they were asked for
  bool converged = false;
};

/// Reads the lower triangle of a matrix that is not empty. These are the two stages of Eigen's SelfAdjointEigenSolver,
/// A = Q T Qᵀ and T = Z Λ Zᵀ. It would form Q by blocked products, which take longer to compile than all the rest; here
/// the reflections of Q are applied to Z.
template <class Scalar>
Eigensystem<Scalar> eigensystem(Matrix<Scalar> matrix, Eigen::DecompositionOptions wanted) {
  using std::abs;
  const Index n = matrix.rows();
  Scalar unit = (std::numeric_limits<Scalar>::min)();
  for (Index j = 0; j < n; ++j) {
    for (Index i = j; i < n; ++i) unit = std::max<Scalar>(unit, abs(matrix(i, j)));
  }
  matrix /= unit;
  const Eigen::Tridiagonalization<Matrix<Scalar>> reduced(matrix);
  const Matrix<Scalar>& packed = reduced.packedMatrix();
  Vector<Scalar> diagonal(n);
  Vector<Scalar> beside(n - 1);
  for (Index k = 0; k < n; ++k) diagonal(k) = packed(k, k);
  for (Index k = 0; k + 1 < n; ++k) beside(k) = packed(k + 1, k);
  // Eigen 3.4 takes an entry beside the diagonal for 0 below ε √|diagonal|. Where the diagonal exceeds 1, that is less
  // than its rounding, and a repeated eigenvalue may never converge. No eigenvalue exceeds n.
  Scalar bound(1);
  for (Index k = 0; k < n; ++k) {
    const Scalar size = abs(diagonal(k)) + (k + 1 < n ? Scalar(abs(beside(k))) : Scalar(0));
    while (bound < size && bound < Scalar(n)) bound *= 2;
  }
  for (Index k = 0; k < n; ++k) diagonal(k) /= bound;
  for (Index k = 0; k + 1 < n; ++k) beside(k) /= bound;
  Eigen::SelfAdjointEigenSolver<Matrix<Scalar>> solver;
  solver.computeFromTridiagonal(diagonal, beside, wanted);
  Eigensystem<Scalar> result{solver.eigenvalues(), {}, solver.info() == Eigen::Success};
  for (Index k = 0; k < n; ++k) result.values(k) = result.values(k) * bound * unit;
  if (wanted != Eigen::ComputeEigenvectors) return result;

  result.vectors = solver.eigenvectors();
  const Vector<Scalar> tau = reduced.householderCoefficients();
  for (Index k = n - 2; k >= 0; --k) {
    reflect(&packed(k + 1, k), tau(k), k + 1, result.vectors);
  }
  return result;
}

}  // namespace popgrad::detail
