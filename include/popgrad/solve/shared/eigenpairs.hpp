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

  Matrix<Scalar> direction(Index n, Index rows) const {
    Matrix<Scalar> result = columns_of(vectors, n, 1);
    result.resize(rows, vectors.rows() / rows);
    return result;
  }
};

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
    found.typical = inner_product(basis_.col(0), images_.col(0));
    found.residuals.resize(block_);
    Matrix<Scalar> residual(curvature_.rows(), curvature_.columns());
    for (Index step = 0;; ++step) {
      found.values = rayleigh_ritz();
      found.largest = std::max<Scalar>(found.largest, largest_entry(found.values));
      const Scalar allowed = tolerance_or_default<Scalar>(options.tolerance) * found.largest;
      for (Index j = 0; j < block_; ++j) {
        std::copy_n(&images_(0, j), residual.size(), residual.data());
        add_multiple(residual, -found.values(j), basis_.col(j));
        found.residuals(j) = norm_of(residual);
        if (found.residuals(j) > allowed) extend(residual);
        if (j + 1 == count_ && largest_entry(found.residuals.data(), count_) <= allowed)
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
    if (!orthonormalise(basis_, used_, direction)) return;
    const Matrix<Scalar> image = curvature_.times(direction);
    check_finite(curvature_.function(), "hessian_times", image);
    std::copy_n(direction.data(), direction.size(), &basis_(0, used_));
    std::copy_n(image.data(), image.size(), &images_(0, used_++));
  }

  /// Leaves the best modes in the first columns, and after them what else their moves span. Returns the Ritz values.
  Vector<Scalar> rayleigh_ritz() {
    Matrix<Scalar> reduced = Matrix<Scalar>::Zero(used_, used_);
    for (Index j = 0; j < used_; ++j) {
      for (Index i = j; i < used_; ++i) reduced(i, j) = inner_product(basis_.col(i), images_.col(j));
    }
    Eigensystem<Scalar> small = symmetric_eigensystem(reduced, curvature_.function());
    Index kept = block_;
    for (Index j = 0; j < block_ && kept < used_; ++j) {
      Matrix<Scalar> move = columns_of(small.vectors, j, 1);
      std::fill_n(move.data(), block_, Scalar(0));
      if (orthonormalise(small.vectors, kept, move)) paste(move, small.vectors, 0, kept++);
    }
    const Matrix<Scalar> weights = columns_of(small.vectors, 0, kept);
    paste(combinations_of(basis_, weights), basis_, 0);
    paste(combinations_of(images_, weights), images_, 0);
    used_ = kept;
    return small.values;
  }

  Eigenpairs<Scalar> finished(Eigenpairs<Scalar> found, Status status) const {
    found.values = rows_of(found.values, 0, count_);
    found.residuals = rows_of(found.residuals, 0, count_);
    found.vectors = columns_of(basis_, 0, count_);
    found.status = status;
    return found;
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
  const Vector<Scalar> values = rows_of(all.values, 0, curvature.dimension());
  Eigenpairs<Scalar> found{
      rows_of(values, 0, count), columns_of(all.vectors, 0, count), {}, values.mean(), largest_entry(values)};
  Matrix<Scalar> residuals = combinations_of(curvature.matrix(), found.vectors);
  for (Index j = 0; j < count; ++j) add_multiple(residuals.col(j), -values(j), found.vectors.col(j));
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
