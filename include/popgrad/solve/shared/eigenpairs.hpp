/// The lowest eigenvalues of a Hessian, with their directions, from the matrix or from its products.
#pragma once

#include "popgrad/core/linear_algebra.hpp"
#include "popgrad/solve/shared/scaled_hessian.hpp"
#include "popgrad/solve/status.hpp"

namespace popgrad {

struct ModeOptions {
  /// A mode has converged when ‖H u − λ u‖ is below this times ‖H‖. By default 1.1e-11 in doubles, and in keeping with
  /// the precision otherwise.
  std::optional<double> tolerance;
  /// Each step takes about one product for each mode.
  Index max_steps = 10'000;
  /// Called after every step.
  ProgressCallback progress;
};

namespace detail {

template <class Scalar>
struct Eigenpairs {
  Vector<Scalar> values;     ///< ascending; never below the true ones, but for rounding
  Matrix<Scalar> vectors;    ///< stacked, a column for each
  Vector<Scalar> residuals;  ///< ‖H u − λ u‖
  Scalar typical{};          ///< about the mean of all eigenvalues
  Scalar largest{};          ///< about ‖H‖
  Status status = Status::converged;

  Matrix<Scalar> direction(Index n, Index rows) const { return vectors.col(n).reshaped(rows, vectors.rows() / rows); }
};

/// Makes `direction`, stacked, a unit vector orthogonal to the columns of `basis`, which are orthonormal. Returns false
/// if it lies in their span to rounding: if a second pass still shortens it (Kahan's test).
template <class Basis, class Scalar>
bool orthonormalise(const Basis& basis, Matrix<Scalar>& direction) {
  Scalar norm = direction.norm();
  for (int pass = 0; pass < 2 && norm > Scalar(0); ++pass) {
    direction /= norm;
    const Vector<Scalar> along = basis.transpose() * stacked(direction);
    stacked(direction).noalias() -= basis * along;
    norm = direction.norm();
    // A remainder this short is far below rounding, and its squares could underflow.
    if (norm < epsilon<Scalar>() * epsilon<Scalar>()) return false;
    if (norm < Scalar(0.7)) continue;
    direction /= norm;
    return true;
  }
  return false;
}

/// The locally optimal block conjugate gradient method (Knyazev, 2001), with an orthonormal basis (Hetmaniuk and
/// Lehoucq, 2006). Each step minimises the Rayleigh quotients over the modes, their last moves and their residuals. A
/// method with a single vector, such as Lanczos's, would see a repeated eigenvalue only once.
template <class Scalar>
class BlockEigensolver {
 public:
  /// Two modes more than are wanted speed up the last of them.
  BlockEigensolver(ScaledHessian<Scalar>& curvature, Index count)
      : curvature_(curvature),
        count_(count),
        block_((std::min)(count + 2, curvature.dimension())),
        basis_(curvature.size(), 3 * block_),
        images_(curvature.size(), 3 * block_) {}

  Eigenpairs<Scalar> solve(const ModeOptions& options) {
    std::mt19937_64 engine(1);
    while (used_ < block_) extend(random_entries<Scalar>(curvature_.rows(), curvature_.columns(), engine));
    Eigenpairs<Scalar> found;
    found.typical = basis_.col(0).dot(images_.col(0));
    found.residuals.resize(block_);
    Matrix<Scalar> residual(curvature_.rows(), curvature_.columns());
    for (Index step = 0;; ++step) {
      found.values = rayleigh_ritz();
      found.largest = std::max<Scalar>(found.largest, largest_entry(found.values));
      const Scalar allowed = tolerance_or_default<Scalar>(options.tolerance) * found.largest;
      for (Index j = 0; j < block_; ++j) {
        stacked(residual) = images_.col(j) - basis_.col(j) * found.values(j);
        found.residuals(j) = residual.norm();
        if (found.residuals(j) > allowed) extend(residual);
        if (j + 1 == count_ && found.residuals.head(count_).maxCoeff() <= allowed)
          return finished(found, Status::converged);
      }
      if (step == options.max_steps) return finished(found, Status::step_limit);
      if (!may_go_on(options.progress, static_cast<double>(step + 1), static_cast<double>(options.max_steps)))
        return finished(found, Status::stopped);
    }
  }

 private:
  void extend(Matrix<Scalar> direction) {
    curvature_.project(direction);
    if (!orthonormalise(basis_.leftCols(used_), direction)) return;
    const Matrix<Scalar> image = curvature_.times(direction);
    check_finite(curvature_.function(), "hessian_times", image);
    basis_.col(used_) = stacked(direction);
    images_.col(used_++) = stacked(image);
  }

  /// Leaves the best modes in the first columns, and after them what else their moves span. Returns the Ritz values.
  Vector<Scalar> rayleigh_ritz() {
    const Matrix<Scalar> reduced = basis_.leftCols(used_).transpose() * images_.leftCols(used_);
    Eigensystem<Scalar> small = symmetric_eigensystem(reduced, curvature_.function());
    Index kept = block_;
    for (Index j = 0; j < block_ && kept < used_; ++j) {
      Matrix<Scalar> move = small.vectors.col(j);
      move.topRows(block_).setZero();
      if (orthonormalise(small.vectors.leftCols(kept), move)) small.vectors.col(kept++) = stacked(move);
    }
    basis_.leftCols(kept) = basis_.leftCols(used_) * small.vectors.leftCols(kept);
    images_.leftCols(kept) = images_.leftCols(used_) * small.vectors.leftCols(kept);
    used_ = kept;
    return small.values;
  }

  Eigenpairs<Scalar> finished(const Eigenpairs<Scalar>& found, Status status) const {
    return {found.values.head(count_),
            basis_.leftCols(count_),
            found.residuals.head(count_),
            found.typical,
            found.largest,
            status};
  }

  ScaledHessian<Scalar>& curvature_;
  Index count_;
  Index block_;
  Index used_ = 0;
  Matrix<Scalar> basis_;
  Matrix<Scalar> images_;
};

template <class Scalar>
Eigenpairs<Scalar> eigenpairs_of_matrix(ScaledHessian<Scalar>& curvature, Index count) {
  const Eigensystem<Scalar> all = symmetric_eigensystem(curvature.matrix_with_normals_last(), curvature.function());
  const Vector<Scalar> values = all.values.head(curvature.dimension());
  Eigenpairs<Scalar> found{values.head(count), all.vectors.leftCols(count), {}, values.mean(), largest_entry(values)};
  Matrix<Scalar> residuals = curvature.matrix() * found.vectors;
  residuals -= found.vectors * found.values.asDiagonal();
  found.residuals = column_norms(residuals);
  return found;
}

/// The most numbers that the modes may have together. The block method holds about ten times as many.
inline constexpr Index most_mode_entries = Index{1} << 25U;

/// `count` is at least 1, and at most the curvature's dimension. The matrix is quicker if it is small or many modes are
/// wanted, and it also separates eigenvalues that are too close for the block method.
template <class Scalar>
Eigenpairs<Scalar> lowest_eigenpairs(ScaledHessian<Scalar>& curvature, Index count, const ModeOptions& options = {}) {
  const Index size = curvature.size();
  if (size <= (std::max)(Index{256}, 16 * count) && size <= max_hessian_size)
    return eigenpairs_of_matrix(curvature, count);
  Eigenpairs<Scalar> found = BlockEigensolver<Scalar>(curvature, count).solve(options);
  return found.status == Status::step_limit && size <= 2048 ? eigenpairs_of_matrix(curvature, count) : found;
}

}  // namespace detail
}  // namespace popgrad
