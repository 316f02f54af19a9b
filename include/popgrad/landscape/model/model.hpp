/// A study's choices, each said once, and the loss that follows from them.
#pragma once

#include "popgrad/landscape/hessian.hpp"
#include "popgrad/landscape/model/constraint.hpp"
#include "popgrad/landscape/model/penalty.hpp"

namespace popgrad::detail {

/// The point with so many rows whose stacked columns are `basis` · θ.
template <class Scalar>
Matrix<Scalar> untied(const char* function, const char* name, const Matrix<Scalar>& basis, Index rows,
                      const Matrix<Scalar>& theta) {
  check_shape(function, name, theta, basis.cols(), 1);
  check_finite(function, name, theta);
  Matrix<Scalar> point = basis * theta;
  point.resize(rows, basis.rows() / rows);
  return point;
}

/// J(θ) = objective(B θ) + penalty(θ), for θ on the constraint. Without a basis, B θ is θ.
///
/// On a sphere, with P = I − w wᵀ for each neuron, the gradient is P g and the Hessian P (H − (w·g) I) P.
/// However wrappers are nested, they give one such model.
template <class Scalar>
struct Model {
  using Point = Matrix<Scalar>;

  /// The layout, the activation and the data.
  std::shared_ptr<const Objective<Scalar>> objective;
  LandscapeTraits<Scalar> objective_traits = objective->traits();
  /// B. If there is one, θ is one column of weights, and B θ the stacked columns of a point with `inner_rows`.
  std::shared_ptr<const Matrix<Scalar>> basis{};
  Index inner_rows = 0;
  Penalty<Scalar> penalty{};
  Constraint<Scalar> constraint{objective_traits.sphere_radius, objective_traits.retract};
  LayerRates rates = objective_traits.rates;
  std::string wrappers{};  ///< their part of the description

  Trained layers() const { return basis ? Trained{} : objective_traits.layers; }
  Layout layout(Index rows) const { return Layout::of_rows(layers(), rows, objective_traits.heads); }

  /// B θ.
  Point inner_point(const char* function, const Point& point, const char* name = "parameters") const {
    return basis ? untied(function, name, *basis, inner_rows, point) : point;
  }

  Scalar loss(const Point& point) const {
    if (!constraint.needs_projection()) return free_loss(point);
    Point placed = point;
    constraint.place("loss", layout(point.rows()), placed);
    return free_loss(placed);
  }

  void gradient(const Point& point, Point& result) const {
    if (!constraint.needs_projection()) return free_gradient(point, result);
    Point placed = point;
    const SphereTangents<Scalar> tangents = constraint.place("gradient", layout(point.rows()), placed);
    free_gradient(placed, result);
    tangents.project(result);
  }

  Point hessian_times(const Point& point, const Point& direction) const {
    if (!constraint.needs_projection()) return free_hessian_times(point, direction);
    Point placed = point;
    Point along = direction;
    const Layout rows = layout(point.rows());
    const SphereTangents<Scalar> tangents = constraint.place("hessian_times", rows, placed);
    tangents.project(along);
    Point result = free_hessian_times(placed, along);
    result.topRows(rows.weights) -= along.topRows(rows.weights) * multipliers(tangents, placed).asDiagonal();
    tangents.project(result);
    return result;
  }

  /// It is exactly symmetric if the objective's is.
  Matrix<Scalar> hessian(const Point& point) const {
    Point placed = point;
    const Layout rows = layout(point.rows());
    SphereTangents<Scalar> tangents;
    if (constraint.needs_projection()) tangents = constraint.place("hessian", rows, placed);
    Matrix<Scalar> result = basis ? tied_hessian(placed) : objective->hessian(placed);
    if (!penalty.is_constant()) penalty.add_hessian(rows, result);
    if (constraint.needs_projection()) {
      const Vector<Scalar> along = multipliers(tangents, placed);
      for (Index n = 0; n < result.rows(); ++n) {
        if (n % point.rows() < rows.weights) result(n, n) -= along(n / point.rows());
      }
      tangents.project_hessian(result, point.rows());
    }
    for (Index j = 0; (basis || constraint.needs_projection()) && j < result.cols(); ++j) {
      for (Index i = 0; i < j; ++i) result(i, j) = result(j, i);
    }
    return result;
  }

 private:
  /// Bᵀ times the stacked columns.
  Point pulled_back(Point inner) const {
    inner.resize(inner.size(), 1);
    return basis->transpose() * inner;
  }

  Scalar free_loss(const Point& point) const {
    const Scalar fit = basis ? objective->loss(inner_point("loss", point)) : objective->loss(point);
    return penalty.is_zero() ? fit : Scalar(fit + penalty.value(layout(point.rows()), point));
  }

  void free_gradient(const Point& point, Point& result) const {
    if (basis) {
      const Point inner = inner_point("gradient", point);
      Point slope = inner;
      objective->gradient(inner, slope);
      result = pulled_back(std::move(slope));
    } else {
      objective->gradient(point, result);
    }
    if (!penalty.is_constant()) penalty.add_times(layout(point.rows()), point, result);
  }

  Point free_hessian_times(const Point& point, const Point& direction) const {
    const char* function = "hessian_times";
    Point result = basis ? pulled_back(objective->hessian_times(inner_point(function, point),
                                                                inner_point(function, direction, "direction")))
                         : objective->hessian_times(point, direction);
    penalty.add_times(layout(point.rows()), direction, result);
    return result;
  }

  /// w·g / |w|² for each neuron: the Lagrange multipliers.
  Vector<Scalar> multipliers(const SphereTangents<Scalar>& tangents, const Point& placed) const {
    Point slope = placed;
    free_gradient(placed, slope);
    return tangents.normal_parts(slope) / constraint.radius;
  }

  /// BᵀH B, by products if there are any, since H may be far too large to hold.
  Matrix<Scalar> tied_hessian(const Point& point) const {
    check_hessian_size("hessian", point.rows(), 1);
    const Point inner = inner_point("hessian", point);
    Matrix<Scalar> images = *basis;
    try {
      Point direction = inner;
      for (Index j = 0; j < images.cols(); ++j) {
        stacked(direction) = images.col(j);
        const Point image = objective->hessian_times(inner, direction);
        images.col(j) = stacked(image);
      }
    } catch (const NoProducts&) {
      images = objective->hessian(inner) * *basis;
    }
    return basis->transpose() * images;
  }
};

}  // namespace popgrad::detail
