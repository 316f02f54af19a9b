/// The Hessian at one point as a linear operator, which is formed only if it must be.
#pragma once

#include <random>

#include "popgrad/landscape/hessian.hpp"
#include "popgrad/solve/shared/pulse.hpp"
#include "popgrad/solve/shared/scaled.hpp"

namespace popgrad::detail {

/// Whether the Hessian exists at a point.
template <class Model, class Scalar = typename Model::Scalar>
bool is_smooth_at(const Model& model, const Matrix<Scalar>& point) {
  return (model.kink_distances(point).array() > Scalar(0)).all();
}

/// Hᵢⱼ / (Dᵢ Dⱼ), which has no unit. An entry that the output does not depend on has a zero row and column.
template <class Scalar>
Matrix<Scalar> scaled_hessian(Matrix<Scalar> hessian, const Matrix<Scalar>& slopes) {
  if ((slopes.array() == Scalar(1)).all()) return hessian;
  const Matrix<Scalar> factors = over_slopes<Scalar>(Matrix<Scalar>::Ones(slopes.rows(), slopes.cols()), slopes);
  for (Index j = 0; j < hessian.cols(); ++j)
    hessian.col(j) = hessian.col(j).cwiseProduct(stacked(factors)) * factors(j);
  return hessian;
}

/// Entries that are uniform in [−1, 1), and the same on every standard library.
template <class Scalar>
Matrix<Scalar> random_entries(Index rows, Index columns, std::mt19937_64& engine) {
  Matrix<Scalar> entries(rows, columns);
  for (Index n = 0; n < entries.size(); ++n) entries(n) = Scalar(static_cast<double>(engine() >> 11U) * 0x1p-52 - 1);
  return entries;
}

/// The scaled Hessian, acting on directions D δθ that are shaped like the point.
template <class Scalar>
class ScaledHessian {
 public:
  /// Each product calls `pulse`.
  ScaledHessian(const char* function, const Problem<Scalar>& problem, Matrix<Scalar> point, Matrix<Scalar> slopes,
                Pulse pulse = {})
      : function_(function),
        problem_(problem),
        point_(std::move(point)),
        slopes_(std::move(slopes)),
        pulse_(std::move(pulse)) {
    if (problem.normal_directions(point_.cols()) == 0) return;
    const Index weights = problem.layout(point_).weights;
    tangents_ = SphereTangents<Scalar>(point_.cwiseProduct(slopes_).topRows(weights));
  }

  const char* function() const { return function_; }
  Index rows() const { return point_.rows(); }
  Index columns() const { return point_.cols(); }
  Index size() const { return point_.size(); }

  /// From now on, these orthonormal null vectors count as directions that leave the sphere do.
  void set_aside(Matrix<Scalar> directions) { aside_ = std::move(directions); }
  Index aside() const { return aside_.cols(); }

  /// The number of directions along the sphere, if there is one.
  Index dimension() const { return size() - tangents_.normals().cols() - aside(); }

  /// Removes the parts that leave the sphere, which the Hessian maps to zero.
  void project(Matrix<Scalar>& direction) const {
    tangents_.project(direction);
    if (aside() == 0) return;
    const Vector<Scalar> along = aside_.transpose() * stacked(direction);
    stacked(direction).noalias() -= aside_ * along;
  }

  Matrix<Scalar> times(const Matrix<Scalar>& direction) {
    pulse_();
    if (matrix_.size() == 0) {
      try {
        Matrix<Scalar> image = over_slopes(problem_.hessian_times(point_, over_slopes(direction, slopes_)), slopes_);
        if (aside() > 0) project(image);
        return image;
      } catch (const NoProducts&) {
        // The matrix must serve.
      }
    }
    Matrix<Scalar> image(rows(), columns());
    stacked(image).noalias() = matrix() * stacked(direction);
    return image;
  }

  const Matrix<Scalar>& matrix() {
    if (matrix_.size() > 0) return matrix_;
    check_hessian_size(function_, rows(), columns());
    matrix_ = scaled_hessian(problem_.hessian(point_), slopes_);
    if (!is_finite(matrix_.squaredNorm())) check_finite(function_, "hessian", matrix_);
    return matrix_;
  }

  /// The matrix, with the directions that leave the sphere given an eigenvalue above all others.
  Matrix<Scalar> matrix_with_normals_last() {
    Matrix<Scalar> result = matrix();
    const Matrix<Scalar>& normals = tangents_.normals();
    const Scalar norm = result.norm();
    const Scalar above = norm > Scalar(0) ? Scalar(2 * norm) : Scalar(1);
    for (Index i = 0; i < normals.cols(); ++i) {
      const Vector<Scalar> normal = normals.col(i);
      result.block(i * rows(), i * rows(), normal.size(), normal.size()).noalias() +=
          normal * above * normal.transpose();
    }
    if (aside() > 0) result.noalias() += aside_ * Matrix<Scalar>(aside_.transpose() * above);
    return result;
  }

 private:
  const char* function_;
  const Problem<Scalar>& problem_;
  Matrix<Scalar> point_;
  Matrix<Scalar> slopes_;
  Pulse pulse_;
  SphereTangents<Scalar> tangents_;
  Matrix<Scalar> aside_;
  Matrix<Scalar> matrix_;
};

}  // namespace popgrad::detail
