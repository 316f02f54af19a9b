/// Eigenvalues and eigenvectors of a symmetric matrix, for any scalar.
#pragma once

#include <Eigen/Eigenvalues>

#include "popgrad/core/reductions.hpp"

namespace popgrad::detail {

template <class Scalar>
struct Eigensystem {
  Vector<Scalar> values;   ///< ascending
  Matrix<Scalar> vectors;  ///< a column for each value, if they were asked for
  bool converged = false;
};

/// Reads the lower triangle of a matrix that is not empty. These are the two stages of Eigen's SelfAdjointEigenSolver,
/// A = Q T Qᵀ and T = Z Λ Zᵀ, with T scaled to entries of at most 1 between them. Eigen 3.4 takes an entry beside the
/// diagonal for 0 below ε √|diagonal|. Where the diagonal exceeds 1, that is less than its rounding, and a repeated
/// eigenvalue may never converge.
template <class Scalar>
Eigensystem<Scalar> eigensystem(Matrix<Scalar> matrix, Eigen::DecompositionOptions wanted) {
  for (Index j = 1; j < matrix.cols(); ++j) matrix.col(j).head(j).setZero();
  const Scalar unit = (std::max)(largest_entry(matrix), (std::numeric_limits<Scalar>::min)());
  matrix /= unit;
  const Eigen::Tridiagonalization<Matrix<Scalar>> reduced(matrix);
  Vector<Scalar> diagonal = reduced.diagonal();
  Vector<Scalar> beside = reduced.subDiagonal();
  // A power of two, so that dividing by it is exact. No eigenvalue exceeds the number of rows.
  const Scalar largest = std::min<Scalar>(largest_entry(diagonal) + largest_entry(beside), Scalar(matrix.rows()));
  Scalar bound(1);
  while (bound < largest) bound *= 2;
  diagonal /= bound;
  beside /= bound;
  Eigen::SelfAdjointEigenSolver<Matrix<Scalar>> solver;
  solver.computeFromTridiagonal(diagonal, beside, wanted);
  Eigensystem<Scalar> result{solver.eigenvalues() * bound * unit, {}, solver.info() == Eigen::Success};
  if (wanted == Eigen::ComputeEigenvectors) {
    result.vectors = solver.eigenvectors();
    // One reflection at a time. Eigen's product with Q works in blocks, which doubles the time to compile this.
    const Vector<Scalar> coefficients = reduced.householderCoefficients();
    Vector<Scalar> room(matrix.cols());
    for (Index k = matrix.rows() - 2; k >= 0; --k) {
      const Vector<Scalar> essential = reduced.packedMatrix().col(k).tail(matrix.rows() - k - 2);
      result.vectors.bottomRows(essential.size() + 1)
          .applyHouseholderOnTheLeft(essential, coefficients(k), room.data());
    }
  }
  return result;
}

}  // namespace popgrad::detail
