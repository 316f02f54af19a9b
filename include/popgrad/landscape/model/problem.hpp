/// Any landscape as a model with its traits. It is what every call reads, so each is compiled once for each scalar.
#pragma once

#include "popgrad/landscape/model/derived_traits.hpp"

namespace popgrad::detail {

/// It supplies the defaults of the traits that are empty. A copy shares the model.
template <class ScalarType>
class Problem {
 public:
  using Scalar = ScalarType;
  using Point = Matrix<Scalar>;

  explicit Problem(Model<Scalar> model);

  const Model<Scalar>& model() const { return *model_; }
  const LandscapeTraits<Scalar>& traits() const { return traits_; }
  Layout layout(const Point& point) const { return model_->layout(point.rows()); }

  Scalar loss(const Point& point) const;
  void gradient(const Point& point, Point& result) const;
  Matrix<Scalar> hessian(const Point& point) const;
  /// Throws NoProducts if the landscape has no such method.
  Point hessian_times(const Point& point, const Point& direction) const;

  /// The part of the loss that weight decay adds.
  Scalar penalty(const Point& point) const { return model_->penalty.value(layout(point), point); }

  /// The Gaussian task whose loss this is, with nothing added or taken away, or null.
  const TaskObjective<Scalar>* plain_task() const {
    const bool is_plain = !model_->basis && model_->penalty.is_zero() && !model_->constraint.exists();
    return is_plain ? model_->objective->as_task() : nullptr;
  }

  const KinkRules<Scalar>* kinks() const { return model_->objective->kinks(); }

  void check(const char* function, const Point& point) const {
    traits_.check ? traits_.check(function, point) : check_finite(function, "students", point);
  }

  /// No field of the result is empty.
  Units<Scalar> units(const Point& point) const;

  Vector<Scalar> kink_distances(const Point& point) const {
    return traits_.kink_distances ? traits_.kink_distances(point) : Vector<Scalar>();
  }

  /// A stacked column for each of the `flat_directions`, if they are known.
  std::optional<Matrix<Scalar>> flat_tangents(const Point& point, const Scalar& tolerance) const;

  /// How many directions leave the sphere, at a point with so many columns.
  Index normal_directions(Index columns) const { return model_->constraint.is_sphere() ? columns : 0; }

  /// Returns false if there is no constraint.
  bool retract(Point& point) const {
    if (traits_.retract) traits_.retract(point);
    return static_cast<bool>(traits_.retract);
  }

  /// Only if the traits have a span.
  Problem in_span(const Matrix<Scalar>& basis) const;

  /// The same in units in which nothing overflows or underflows near `point`, if its own will not do.
  std::optional<Rescaled<Problem>> rescaled(const Point& point) const;

 private:
  Model<Scalar> model_with(std::shared_ptr<const Objective<Scalar>> objective) const;
  Units<Scalar> measured_units(const Point& point) const;

  std::shared_ptr<const Model<Scalar>> model_;
  LandscapeTraits<Scalar> traits_;
};

// The members below are not inline, so that a program which links popgrad::compiled compiles none of the model.

template <class Scalar>
Problem<Scalar>::Problem(Model<Scalar> model)
    : model_(std::make_shared<Model<Scalar>>(std::move(model))), traits_(derived_traits(model_)) {}

template <class Scalar>
Scalar Problem<Scalar>::loss(const Point& point) const {
  return model_->loss(point);
}

template <class Scalar>
void Problem<Scalar>::gradient(const Point& point, Point& result) const {
  model_->gradient(point, result);
}

template <class Scalar>
Matrix<Scalar> Problem<Scalar>::hessian(const Point& point) const {
  return model_->hessian(point);
}

template <class Scalar>
Matrix<Scalar> Problem<Scalar>::hessian_times(const Point& point, const Point& direction) const {
  return model_->hessian_times(point, direction);
}

template <class Scalar>
Units<Scalar> Problem<Scalar>::units(const Point& point) const {
  return completed(traits_.units ? traits_.units(point) : measured_units(point), point.rows(), point.cols());
}

template <class Scalar>
std::optional<Matrix<Scalar>> Problem<Scalar>::flat_tangents(const Point& point, const Scalar& tolerance) const {
  Matrix<Scalar> all(point.size(), 0);
  for (const Symmetry<Scalar>& each : symmetries_of(*model_, point, tolerance, model_->penalty.decay)) {
    if (each.dimension == 0) continue;
    if (!each.tangents) return std::nullopt;
    all.conservativeResize(Eigen::NoChange, all.cols() + each.dimension);
    all.rightCols(each.dimension) = each.tangents();
  }
  return all;
}

template <class Scalar>
Problem<Scalar> Problem<Scalar>::in_span(const Matrix<Scalar>& basis) const {
  return Problem(model_with(model_->objective->in_span(basis)));
}

template <class Scalar>
std::optional<Rescaled<Problem<Scalar>>> Problem<Scalar>::rescaled(const Point& point) const {
  using std::ldexp;
  auto found = model_->objective->rescaled(model_->inner_point("tied", point));
  if (!found) return std::nullopt;
  Model<Scalar> model = model_with(std::move(found->landscape));
  Rescaling& by = found->rescaling;
  if (model.basis) {
    // θ takes the unit of the objective's first row.
    Matrix<Scalar> basis = *model.basis;
    for (Index n = 0; n < basis.size(); ++n) basis(n) = ldexp(basis(n), by.rows[0] - by.rows[n % model.inner_rows]);
    model.basis = std::make_shared<Matrix<Scalar>>(std::move(basis));
    by.rows = std::vector<int>(point.rows(), by.rows[0]);
  }
  model.constraint.radius = ldexp(model.constraint.radius, -by.rows[0]);
  if (!model.penalty.rescale(layout(point), by)) return std::nullopt;
  return {{Problem(std::move(model)), std::move(by)}};
}

template <class Scalar>
Model<Scalar> Problem<Scalar>::model_with(std::shared_ptr<const Objective<Scalar>> objective) const {
  Model<Scalar> model = *model_;
  model.objective_traits = objective->traits();
  model.objective = std::move(objective);
  if (model.constraint.own) model.constraint.own = model.objective_traits.retract;
  return model;
}

/// With the length ℓ = 1 + Σ |column|, D² is the largest of |J| / ℓ², |∇J| / ℓ and the change of ∇J over a short move.
template <class Scalar>
Units<Scalar> Problem<Scalar>::measured_units(const Point& point) const {
  using std::abs, std::pow, std::sqrt;
  const Scalar length = Scalar(1) + column_norms(point).sum();
  const Scalar reach = length * pow(epsilon<Scalar>(), Scalar(0.25));
  Point moved = point;
  for (Index n = 0; n < moved.size(); ++n) moved(n) += reach * Scalar(std::sin(static_cast<double>((n + 1) * (n + 1))));
  retract(moved);
  Point here = point;
  Point there = point;
  gradient(point, here);
  gradient(moved, there);
  Scalar curvature(0);
  for (const Scalar& each : {Scalar((there - here).norm() / (moved - point).norm()), Scalar(here.norm() / length),
                             Scalar(abs(loss(point)) / length / length)}) {
    if (each > curvature && is_finite(each)) curvature = each;
  }
  const Scalar slope = curvature > Scalar(0) ? Scalar(sqrt(curvature)) : Scalar(1);
  Units<Scalar> units{slope * length, Point::Constant(point.rows(), point.cols(), slope)};
  units.length = length;
  return units;
}

template <class Type, class = void>
inline constexpr bool has_problem = false;

template <class Type>
inline constexpr bool has_problem<Type, std::void_t<decltype(std::declval<const Type&>().problem(Exactly<Type>()))>> =
    true;

template <class Type, class Scalar = typename Type::Scalar>
Problem<Scalar> problem_sharing(const std::shared_ptr<const Type>& landscape) {
  if constexpr (has_problem<Type>) {
    return landscape->problem(Exactly<Type>());
  } else {
    return Problem<Scalar>({std::make_shared<OwnObjective<Type>>(landscape)});
  }
}

/// A user's own landscape must outlive its problem.
template <class Type>
Problem<typename Type::Scalar> problem_of(const Type& landscape) {
  return problem_sharing(std::shared_ptr<const Type>(std::shared_ptr<void>(), &landscape));
}

}  // namespace popgrad::detail
