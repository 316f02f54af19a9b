/// The Hessian at one point as a linear operator, which is formed only if it must be.
#pragma once

#include <random>

#include "popgrad/landscape/hessian.hpp"
#include "popgrad/landscape/structure/sphere.hpp"
#include "popgrad/solve/shared/problem.hpp"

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

/// The sum of the products of two matrices' entries.
template <class Scalar>
Scalar inner_product(const Matrix<Scalar>& left, const Matrix<Scalar>& right) {
  return stacked(left).dot(stacked(right));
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
  ScaledHessian(const char* function, const Problem<Scalar>& problem, Matrix<Scalar> point, Matrix<Scalar> slopes)
      : function_(function), problem_(problem), point_(std::move(point)), slopes_(std::move(slopes)) {
    if (problem.normal_directions(point_.cols()) == 0) return;
    normals_ = point_.cwiseProduct(slopes_).topRows(weight_rows(problem.traits().layers, point_.rows()));
    normals_ = polar(normals_).directions;
  }

  const char* function() const { return function_; }
  Index rows() const { return point_.rows(); }
  Index columns() const { return point_.cols(); }
  Index size() const { return point_.size(); }

  /// The number of directions along the sphere, if there is one.
  Index dimension() const { return size() - normals_.cols(); }

  /// Removes the parts that leave the sphere, which the Hessian maps to zero.
  void project(Matrix<Scalar>& direction) const { remove_normal_parts(normals_, direction); }

  Matrix<Scalar> times(const Matrix<Scalar>& direction) {
    if (matrix_.size() == 0) {
      try {
        return over_slopes(problem_.hessian_times(point_, over_slopes(direction, slopes_)), slopes_);
      } catch (const NoProducts&) {
        // The matrix must serve.
      }
    }
    const Matrix<Scalar>& hessian = matrix();
    Matrix<Scalar> result(rows(), columns());
    for (Index n = 0; n < size(); ++n) result(n) = hessian.col(n).dot(stacked(direction));
    return result;
  }

  const Matrix<Scalar>& matrix() {
    if (matrix_.size() > 0) return matrix_;
    check_hessian_size(function_, rows(), columns());
    matrix_ = scaled_hessian(problem_.hessian(point_), slopes_);
    if (!is_finite(matrix_.sum())) check_finite(function_, "hessian", matrix_);
    return matrix_;
  }

  /// The matrix, with the directions that leave the sphere given an eigenvalue above all others.
  Matrix<Scalar> matrix_with_normals_last() {
    Matrix<Scalar> result = matrix();
    const Scalar above = result.norm() > Scalar(0) ? Scalar(2 * result.norm()) : Scalar(1);
    for (Index i = 0; i < normals_.cols(); ++i) {
      for (Index r = 0; r < normals_.rows(); ++r)
        result.col(i * rows() + r).segment(i * rows(), normals_.rows()) +=
            normals_.col(i) * Scalar(above * normals_(r, i));
    }
    return result;
  }

 private:
  const char* function_;
  const Problem<Scalar>& problem_;
  Matrix<Scalar> point_;
  Matrix<Scalar> slopes_;
  Matrix<Scalar> normals_;
  Matrix<Scalar> matrix_;
};

/// Solves (H + shift I) x = target by conjugate residuals, for which H may be indefinite, until the residual has fallen
/// by `share` or after 1000 products.
template <class Scalar>
Matrix<Scalar> solve_by_products(ScaledHessian<Scalar>& curvature, const Scalar& shift, const Matrix<Scalar>& target,
                                 const Scalar& share) {
  Matrix<Scalar> x = Matrix<Scalar>::Zero(target.rows(), target.cols());
  Matrix<Scalar> residual = target;
  Matrix<Scalar> direction = x;
  Matrix<Scalar> image = x;
  Scalar last(1);
  for (int n = 0; n < 1000 && residual.norm() > share * target.norm(); ++n) {
    const Matrix<Scalar> product = curvature.times(residual) + residual * shift;
    const Scalar form = inner_product(residual, product);
    direction = residual + direction * Scalar(form / last);
    image = product + image * Scalar(form / last);
    const Scalar length = form / image.squaredNorm();
    if (form == Scalar(0) || !is_finite(length)) break;
    x += direction * length;
    residual -= image * length;
    last = form;
  }
  return x;
}

}  // namespace popgrad::detail
