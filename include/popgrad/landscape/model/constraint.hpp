/// The constraint: a retraction onto it, and the projection onto its tangent space.
#pragma once

#include <functional>

#include "popgrad/core/angles.hpp"
#include "popgrad/landscape/model/layout.hpp"

namespace popgrad::detail {

/// The tangent space of the points whose columns each have their weights on a sphere.
template <class Scalar>
class SphereTangents {
 public:
  /// The whole space.
  SphereTangents() = default;

  /// `weights` are the first rows of a point.
  explicit SphereTangents(const Matrix<Scalar>& weights) : normals_(polar(weights).directions) {}

  /// The directions of the weights, which leave the sphere.
  const Matrix<Scalar>& normals() const { return normals_; }

  /// nᵢ·xᵢ for each column.
  Vector<Scalar> normal_parts(const Matrix<Scalar>& x) const {
    Vector<Scalar> parts(normals_.cols());
    for (Index i = 0; i < parts.size(); ++i) parts(i) = normals_.col(i).dot(x.col(i).head(normals_.rows()));
    return parts;
  }

  /// Applies P = I − n nᵀ to each column.
  void project(Matrix<Scalar>& x) const {
    if (normals_.size() > 0) x.topRows(normals_.rows()) -= normals_ * normal_parts(x).asDiagonal();
  }

  /// P H P, for a point with so many rows.
  void project_hessian(Matrix<Scalar>& hessian, Index rows) const {
    Matrix<Scalar> column(rows, normals_.cols());
    for (int side = 0; side < 2; ++side) {
      for (Index n = 0; n < hessian.cols(); ++n) {
        stacked(column) = hessian.col(n);
        project(column);
        hessian.col(n) = stacked(column);
      }
      hessian.transposeInPlace();
    }
  }

 private:
  Matrix<Scalar> normals_;
};

template <class Scalar>
struct Constraint {
  using Point = Matrix<Scalar>;

  /// If positive, the weights of each neuron have this norm.
  Scalar radius{0};
  /// The retraction of a user's landscape, whose own derivatives are then the Riemannian ones.
  std::function<void(Point&)> own{};

  bool is_sphere() const { return radius > 0; }
  bool exists() const { return is_sphere() || own; }

  /// Whether the objective's derivatives are still to be projected.
  bool needs_projection() const { return is_sphere() && !own; }

  /// Scales the weights to the radius, and returns the tangent space there.
  SphereTangents<Scalar> place(const char* function, const Layout& layout, Point& point) const {
    const Point weights = point.topRows(layout.weights);
    check_finite(function, "parameters", weights);
    check_no_zero_column(function, "weights", weights, "on_sphere cannot scale it to the norm 1");
    SphereTangents<Scalar> tangents(weights);
    point.topRows(layout.weights) = tangents.normals() * radius;
    return tangents;
  }

  void retract(const Layout& layout, Point& point) const {
    if (own) own(point);
    if (needs_projection()) place("on_sphere", layout, point);
  }
};

}  // namespace popgrad::detail
