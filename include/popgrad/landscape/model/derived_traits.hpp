/// The traits of a model. They are derived from all its choices at once, so none outlives the choice that made it true.
#pragma once

#include "popgrad/core/linear_algebra.hpp"
#include "popgrad/landscape/model/model.hpp"

namespace popgrad::detail {

/// A symmetry of the objective need not keep the span of a basis, so a tied model has none.
template <class Scalar>
std::vector<Symmetry<Scalar>> symmetries_of(const Model<Scalar>& model, const Matrix<Scalar>& point,
                                            const Scalar& tolerance, const LayerDecay& decay) {
  if (model.basis) return {};
  const Freedom freedom{{decay.weights == 0, decay.top == 0, decay.biases == 0}, !model.constraint.needs_projection()};
  return model.objective->symmetries(point, tolerance, freedom);
}

/// Whether the point that copies the teacher, as far as the basis and the sphere allow, has zero loss.
template <class Scalar>
bool holds_teacher(const Model<Scalar>& model) {
  const LandscapeTraits<Scalar>& own = model.objective_traits;
  const Network<Scalar>& teacher = own.teacher;
  Matrix<Scalar> point = model.objective->teachers_copy();
  const Index width = point.size() > 0 ? point.cols() : teacher.weights.cols();
  if (!own.units || !own.reaches_zero_loss || !own.reaches_zero_loss(width)) return false;
  if (point.size() == 0) point = Layout::of(own.layers, teacher.weights.rows(), own.heads).pack(teacher);
  if (model.basis) {
    if (point.rows() != model.inner_rows || point.size() != model.basis->rows()) return false;
    point = least_squares<Scalar>(*model.basis, stacked(point));
  }
  const Layout layout = model.layout(point.rows());
  if (point.size() == 0 || (model.constraint.is_sphere() && first_zero_column(point.topRows(layout.weights)) >= 0))
    return false;
  model.constraint.retract(layout, point);
  const Matrix<Scalar> inner = model.inner_point("tied", point);
  return is_zero_loss(model.objective->loss(inner), completed(own.units(inner), inner.rows(), inner.cols()));
}

template <class Scalar>
bool reaches_zero_loss(const Model<Scalar>& model, Index students) {
  const LandscapeTraits<Scalar>& own = model.objective_traits;
  if (model.basis) return holds_teacher(model);
  if (!own.reaches_zero_loss(students)) return false;
  if (!model.constraint.needs_projection()) return true;
  // On the sphere, a spare student needs a top weight of 0.
  const Index copied = model.objective->teachers_copy().cols();
  return (own.layers.top || students == (copied > 0 ? copied : own.teacher.weights.cols())) && holds_teacher(model);
}

template <class Scalar>
Units<Scalar> units_of(const Model<Scalar>& model, const Matrix<Scalar>& point) {
  if (!model.basis && model.penalty.is_constant()) return model.objective_traits.units(point);
  const Matrix<Scalar> inner = model.inner_point("units", point);
  Units<Scalar> units = completed(model.objective_traits.units(inner), inner.rows(), inner.cols());
  for (Matrix<Scalar>* slopes : {&units.slopes, &units.typical_slopes}) {
    if (model.basis) *slopes = column_norms<Scalar>(stacked(*slopes).asDiagonal() * *model.basis);
  }
  model.penalty.add_to(units, model.layout(point.rows()), point);
  return units;
}

/// What is said of the objective's points, said of θ. Two θ are one class only if they are equal.
template <class Scalar>
LandscapeTraits<Scalar> tied_traits(const std::shared_ptr<const Model<Scalar>>& model) {
  using Point = Matrix<Scalar>;
  const LandscapeTraits<Scalar>& own = model->objective_traits;
  LandscapeTraits<Scalar> traits;
  traits.check = [model](const char* function, const Point& point) { model->inner_point(function, point); };
  if (own.units) {
    traits.canonical_form = [model](const Point& point, const Scalar& /*tolerance*/) {
      const Units<Scalar> at = units_of(*model, point);
      const Scalar unit = at.output > 0 ? at.output : Scalar(1);
      return CanonicalForm<Scalar>{Point::Zero(1, 1), point.cwiseProduct(at.typical_slopes) / unit, 1};
    };
  }
  if (own.kink_distances) {
    traits.kink_distances = [model](const Point& point) {
      return model->objective_traits.kink_distances(model->inner_point("tied", point));
    };
  }
  if (own.function_distance) {
    traits.function_distance = [model](const Point& first, const Point& second) {
      return model->objective_traits.function_distance(model->inner_point("tied", first),
                                                       model->inner_point("tied", second));
    };
  }
  traits.rows = model->basis->cols();
  traits.students = 1;
  traits.teacher = own.teacher;
  return traits;
}

/// They keep the model alive.
template <class Scalar>
LandscapeTraits<Scalar> derived_traits(const std::shared_ptr<const Model<Scalar>>& model) {
  using Point = Matrix<Scalar>;
  const LandscapeTraits<Scalar>& own = model->objective_traits;
  LandscapeTraits<Scalar> traits = model->basis ? tied_traits(model) : own;
  if (own.units) traits.units = [model](const Point& point) { return units_of(*model, point); };
  traits.flat_directions = [model](const Point& point, const Scalar& tolerance) {
    const auto count = [&](const LayerDecay& decay) {
      Index sum = 0;
      for (const Symmetry<Scalar>& each : symmetries_of(*model, point, tolerance, decay)) sum += each.dimension;
      return sum;
    };
    const Index isometric = count({1, 1, 1});
    return FlatDirections{isometric, count(model->penalty.decay) - isometric};
  };
  traits.reaches_zero_loss = nullptr;
  if (own.reaches_zero_loss && model->penalty.is_zero()) {
    traits.reaches_zero_loss = [model](Index students) { return reaches_zero_loss(*model, students); };
  }
  if (model->constraint.needs_projection()) {
    traits.check = [model, check = traits.check](const char* function, Point point) {
      check ? check(function, point) : check_finite(function, "parameters", point);
      model->constraint.place(function, model->layout(point.rows()), point);
    };
    traits.retract = [model](Point& point) { model->constraint.retract(model->layout(point.rows()), point); };
    traits.split_scale = Scalar(traits.split_scale > 0 && traits.layers.top ? 1 : 0);
  }
  traits.sphere_radius = model->constraint.radius;
  traits.rates = model->rates;
  traits.description = own.description + model->wrappers;
  return traits;
}

}  // namespace popgrad::detail
