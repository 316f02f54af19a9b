/// Any landscape behind one type, so that each solver is compiled once for each scalar.
#pragma once

#include "popgrad/landscape/structure/spec.hpp"
#include "popgrad/landscape/traits.hpp"

namespace popgrad::detail {

/// A landscape with its traits, and with the defaults of those that it leaves empty.
template <class ScalarType>
class Problem {
 public:
  using Scalar = ScalarType;
  using Point = Matrix<Scalar>;

  explicit Problem(LandscapeTraits<Scalar> traits) : traits_(std::move(traits)) {}
  virtual ~Problem() = default;

  virtual Scalar loss(const Point& point) const = 0;
  virtual void gradient(const Point& point, Point& result) const = 0;
  virtual Matrix<Scalar> hessian(const Point& point) const = 0;

  /// Throws NoProducts if the landscape has no such method.
  virtual Point hessian_times(const Point& point, const Point& direction) const = 0;

  /// Only if the traits have a span.
  virtual std::unique_ptr<const Problem> in_span(const Matrix<Scalar>& basis) const = 0;

  /// See Capabilities.
  virtual std::optional<Rescaled<std::unique_ptr<const Problem>>> rescaled(const Point& point) const = 0;
  virtual std::shared_ptr<const NetworkSpec<Scalar>> network() const = 0;
  virtual SampledNetwork<Scalar> sampled() const = 0;

  const LandscapeTraits<Scalar>& traits() const { return traits_; }

  void check(const char* function, const Point& point) const {
    traits_.check ? traits_.check(function, point) : check_finite(function, "students", point);
  }

  /// No field of the result is empty.
  Units<Scalar> units(const Point& point) const {
    return completed(traits_.units ? traits_.units(point) : measured_units(point), point.rows(), point.cols());
  }

  Vector<Scalar> kink_distances(const Point& point) const {
    return traits_.kink_distances ? traits_.kink_distances(point) : Vector<Scalar>();
  }

  /// How many directions leave the sphere, at a point with so many columns.
  Index normal_directions(Index columns) const { return traits_.sphere_radius > 0 ? columns : 0; }

  /// Returns false if there is no constraint.
  bool retract(Point& point) const {
    if (traits_.retract) traits_.retract(point);
    return static_cast<bool>(traits_.retract);
  }

 private:
  /// With the length ℓ = 1 + Σ |column|, D² is the largest of |J| / ℓ², |∇J| / ℓ and the change of ∇J over a short
  /// move.
  Units<Scalar> measured_units(const Point& point) const {
    using std::abs, std::pow, std::sqrt;
    const Scalar length = Scalar(1) + column_norms(point).sum();
    const Scalar reach = length * pow(epsilon<Scalar>(), Scalar(0.25));
    Point moved = point;
    for (Index n = 0; n < moved.size(); ++n)
      moved(n) += reach * Scalar(std::sin(static_cast<double>((n + 1) * (n + 1))));
    retract(moved);
    Point here = point;
    Point there = point;
    gradient(point, here);
    gradient(moved, there);
    Scalar curvature(0);
    for (const Scalar& each : {Scalar(distance_between(there, here) / distance_between(moved, point)),
                               Scalar(norm_of(here) / length), Scalar(abs(loss(point)) / length / length)}) {
      if (each > curvature && is_finite(each)) curvature = each;
    }
    const Scalar slope = curvature > Scalar(0) ? Scalar(sqrt(curvature)) : Scalar(1);
    Units<Scalar> units{slope * length, Point::Constant(point.rows(), point.cols(), slope)};
    units.length = length;
    return units;
  }

  LandscapeTraits<Scalar> traits_;
};

template <class Model, class Scalar = typename Model::Scalar>
class ProblemOf final : public Problem<Scalar> {
 public:
  using Point = Matrix<Scalar>;

  /// The landscape must outlive it.
  explicit ProblemOf(const Model& model) : Problem<Scalar>(traits_of(model)), model_(model) {}

  explicit ProblemOf(std::shared_ptr<const Model> model) : ProblemOf(*model) { owner_ = std::move(model); }

  Scalar loss(const Point& point) const override { return model_.loss(point); }
  void gradient(const Point& point, Point& result) const override { model_.gradient(point, result); }

  Matrix<Scalar> hessian([[maybe_unused]] const Point& point) const override {
    if constexpr (has_hessian<Model>) {
      return model_.hessian(point);
    } else {
      throw_domain_error("hessian", "the landscape has no such method");
    }
  }

  Point hessian_times([[maybe_unused]] const Point& point, [[maybe_unused]] const Point& direction) const override {
    if constexpr (has_hessian_times<Model>) {
      return model_.hessian_times(point, direction);
    } else {
      throw NoProducts();
    }
  }

  std::unique_ptr<const Problem<Scalar>> in_span([[maybe_unused]] const Matrix<Scalar>& basis) const override {
    if constexpr (has_in_span<Model>) {
      return owning(model_.in_span(basis));
    } else {
      return nullptr;
    }
  }

  std::optional<Rescaled<std::unique_ptr<const Problem<Scalar>>>> rescaled(
      [[maybe_unused]] const Point& point) const override {
    if constexpr (std::is_move_constructible_v<Model>) {
      if (auto found = Capabilities<Model>::rescaled(model_, point)) {
        return {{owning(std::move(found->landscape)), std::move(found->rescaling)}};
      }
    }
    return std::nullopt;
  }

  std::shared_ptr<const NetworkSpec<Scalar>> network() const override { return Capabilities<Model>::network(model_); }
  SampledNetwork<Scalar> sampled() const override { return Capabilities<Model>::sampled(model_); }

 private:
  static std::unique_ptr<const Problem<Scalar>> owning(Model&& model) {
    return std::make_unique<ProblemOf>(std::shared_ptr<const Model>(std::make_shared<Model>(std::move(model))));
  }

  const Model& model_;
  std::shared_ptr<const Model> owner_;
};

/// G / D, entry by entry, and 0 for an entry that the output does not depend on.
template <class Scalar>
Matrix<Scalar> over_slopes(Matrix<Scalar> entries, const Matrix<Scalar>& slopes) {
  for (Index n = 0; n < entries.size(); ++n)
    entries(n) = slopes(n) > Scalar(0) ? Scalar(entries(n) / slopes(n)) : Scalar(0);
  return entries;
}

template <class Scalar>
Matrix<Scalar> scaled_gradient(const Problem<Scalar>& problem, const Matrix<Scalar>& point,
                               const Matrix<Scalar>& slopes) {
  Matrix<Scalar> gradient = point;
  problem.gradient(point, gradient);
  return over_slopes(std::move(gradient), slopes);
}

/// The point after a step of D θ, on its constraint.
template <class Scalar>
Matrix<Scalar> moved(const Problem<Scalar>& problem, const Matrix<Scalar>& point, Matrix<Scalar> step,
                     const Matrix<Scalar>& slopes) {
  Matrix<Scalar> result = point + over_slopes(std::move(step), slopes);
  problem.retract(result);
  return result;
}

/// ‖D (θ − θ′)‖.
template <class Scalar>
Scalar scaled_distance(Matrix<Scalar> point, const Matrix<Scalar>& other, const Matrix<Scalar>& slopes) {
  return norm_of(entrywise_product(plus_multiple(std::move(point), -1, other), slopes));
}

/// ‖G / D‖, a gradient's norm in the unit of the output. An entry that the output does not depend on counts as zero.
template <class Scalar>
Scalar scaled_norm(const Matrix<Scalar>& gradient, const Matrix<Scalar>& slopes) {
  using std::sqrt;
  Scalar sum(0);
  for (Index n = 0; n < gradient.size(); ++n) {
    const Scalar entry = slopes(n) > Scalar(0) ? Scalar(gradient(n) / slopes(n)) : Scalar(0);
    sum += entry * entry;
  }
  return sqrt(sum);
}

}  // namespace popgrad::detail
