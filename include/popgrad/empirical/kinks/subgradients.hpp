/// The subgradients at a point that may lie on kinks, and the least of them.
///
/// They are g + Σ t · normal, where g has the mean slope on each of those kinks and |t| ≤ |weight|. No direction lowers
/// the loss to first order if 0 is one of them. A concave kink allows only t = ±weight, and the test must hold for
/// both.
#pragma once

#include "popgrad/empirical/kinks/box_dual.hpp"
#include "popgrad/empirical/kinks/kink_planes.hpp"

namespace popgrad::detail {

/// Vectors are stacked, and in the scaled coordinates D θ. The problem must outlive it.
template <class Scalar>
class Subgradients {
 public:
  using Point = Matrix<Scalar>;
  using Plane = KinkPlane<Scalar>;

  /// The point counts as on the kinks within `band`. With `with_nearest`, those of `dual` go beyond that.
  Subgradients(const Problem<Scalar>& problem, Point point, Point slopes, const Scalar& band = rounding_angle<Scalar>(),
               bool with_nearest = false)
      : problem_(problem), point_(std::move(point)), slopes_(std::move(slopes)) {
    KinkPlanes<Scalar> found(problem, point_, slopes_, band, with_nearest);
    is_complete_ = found.is_complete;
    for (Plane& plane : found.planes) {
      const bool is_met = plane.angle() <= band;
      if (is_met && plane.weight > 0) ++met_;
      if (is_met || plane.weight > 0) (plane.weight > 0 ? convex_ : concave_).push_back(std::move(plane));
    }
    multipliers_.setZero(met_);
    Point gradient = point_;
    is_on_kink() ? chosen_model().gradient(point_, gradient) : problem.gradient(point_, gradient);
    base_ = over_slopes(gradient, slopes_).reshaped();
    std::vector<Vector<Scalar>> either_side;
    for (const Plane& plane : concave_) {
      if (plane.angle() > rounding_angle<Scalar>()) {
        base_ += plane.normal * Scalar(plane.weight * plane.side());
      } else if (plane.weight < 0) {
        either_side.emplace_back(plane.normal * plane.weight);
      }
    }
    minimise();
    if (!either_side.empty()) take_steepest(either_side);
  }

  const Point& point() const { return point_; }
  const Point& slopes() const { return slopes_; }
  Point shaped(const Vector<Scalar>& entries) const { return entries.reshaped(point_.rows(), point_.cols()); }

  bool is_on_kink() const { return met_ > 0 || !concave_.empty(); }

  /// The columns of `normals` whose kinks hold the point, in that the least subgradient runs along them.
  const std::vector<Index>& held() const { return held_; }
  Scalar angle(Index kink) const { return convex_[kink].angle(); }

  const Vector<Scalar>& least() const { return least_; }

  /// The same in the landscape's own units.
  Point least_gradient() const { return shaped(least_).cwiseProduct(slopes_); }

  /// Whether no direction lowers the loss by a slope much above `tolerance`, if the least subgradient is below that.
  bool is_decisive(const Scalar& tolerance) const {
    const auto is_slight = [&](const Plane& plane) { return plane.weight >= -tolerance; };
    return is_complete_ && (has_tried_all_sides_ || std::all_of(concave_.begin(), concave_.end(), is_slight));
  }

  /// Whether the loss rises on both sides of each kink, by a slope above `tolerance`.
  bool is_strict(const Scalar& tolerance) const {
    using std::abs;
    for (Index k = 0; k < met_; ++k) {
      if (abs(multipliers_(k)) >= convex_[k].weight - tolerance) return false;
    }
    return concave_.empty();
  }

  /// That of the Lagrangian, whose slopes on the kinks are those of the least subgradient. It is not scaled.
  Matrix<Scalar> hessian() const { return is_on_kink() ? chosen_model().hessian(point_) : problem_.hessian(point_); }

  /// Those of the convex kinks that the point is on, and with `all` those of the nearest too.
  Matrix<Scalar> normals(bool all = false) const {
    Matrix<Scalar> columns(point_.size(), all ? static_cast<Index>(convex_.size()) : met_);
    for (Index k = 0; k < columns.cols(); ++k) columns.col(k) = convex_[k].normal;
    return columns;
  }

  /// An orthonormal basis of their span. Those within ε^¾ of the span of the others add nothing.
  Matrix<Scalar> independent_normals() const {
    using std::pow;
    Matrix<Scalar> basis = normals();
    Index rank = 0;
    for (Index k = 0; k < met_ && rank < basis.rows(); ++k) {
      Vector<Scalar> rest = basis.col(k);
      orthogonalise<Scalar>(basis.leftCols(rank), rest);
      if (rest.norm() > pow(epsilon<Scalar>(), Scalar(0.75))) basis.col(rank++) = rest.normalized();
    }
    return basis.leftCols(rank);
  }

  /// The model of the loss to first order is base·p, and a term for each convex kink.
  const Vector<Scalar>& base() const { return base_; }

  /// The dual of that model with the curvature L Lᵀ, from L⁻¹ normals(true) and L⁻¹ base.
  BoxDual<Scalar> dual(Matrix<Scalar> normals, Vector<Scalar> base) const {
    const Index count = normals.cols();
    Vector<Scalar> offsets(count);
    Vector<Scalar> lower(count);
    Vector<Scalar> upper(count);
    for (Index k = 0; k < count; ++k) {
      offsets(k) = k < met_ ? Scalar(0) : convex_[k].offset;
      lower(k) = convex_[k].weight * (-1 - side(k));
      upper(k) = convex_[k].weight * (1 - side(k));
    }
    return {std::move(normals), std::move(base), std::move(offsets), std::move(lower), std::move(upper)};
  }

  /// What the model adds to the loss for a step.
  Scalar first_order_change(const Vector<Scalar>& step) const {
    using std::abs;
    Scalar change = base_.dot(step);
    for (Index k = 0; k < static_cast<Index>(convex_.size()); ++k) {
      const Scalar after = (k < met_ ? Scalar(0) : convex_[k].offset) + convex_[k].normal.dot(step);
      change += convex_[k].weight * (abs(after) - side(k) * after);
    }
    return change;
  }

  /// The point after a step that ends on the kinks in these columns of `normals`. A step misses them by its rounding
  /// errors, and by a second order on the sphere, so the shortest moves that close the gaps follow.
  Point moved_onto(const Vector<Scalar>& step, const std::vector<Index>& kinks) const {
    using std::abs;
    const EmpiricalObjective<Scalar>& objective = objective_of(problem_);
    const auto count = static_cast<Index>(kinks.size());
    Matrix<Scalar> columns(point_.size(), count);
    for (Index k = 0; k < count; ++k) columns.col(k) = convex_[kinks[k]].normal;
    Point result = moved(problem_, point_, shaped(step), slopes_);
    for (int pass = 0; pass < 16 && count > 0 && result.allFinite(); ++pass) {
      const Network<Scalar> at = standardised(objective.student().at(problem_.model().inner_point("tied", result)), {});
      Vector<Scalar> gaps(count);
      bool is_on_all = true;
      for (Index k = 0; k < count; ++k) {
        const SampleKink<Scalar>& kink = convex_[kinks[k]].first();
        Scalar offset = at.biases(kink.neuron) - kink.place;
        for (Index j = 0; j < at.weights.rows(); ++j)
          offset += at.weights(j, kink.neuron) * objective.set().entry(kink.sample, j);
        is_on_all = is_on_all && abs(offset) <= epsilon<Scalar>() * kink.size;
        gaps(k) = offset / convex_[kinks[k]].stretch;
      }
      if (is_on_all) break;
      // The bounds stop a move along nearly dependent normals from growing beyond the step.
      const Vector<Scalar> bounds = Vector<Scalar>::Constant(count, step.norm() + 1024 * gaps.norm());
      const BoxDual<Scalar> shortest(columns, Vector<Scalar>::Zero(point_.size()), gaps, -bounds, bounds);
      result = moved<Scalar>(problem_, result, -shaped(shortest.residual()), slopes_);
    }
    return result;
  }

 private:
  /// Adds each term to `base` with the sign that makes the least subgradient longest. Any signs show a way down unless
  /// the normals are dependent, so of many terms each just takes the sign that lengthens the sum so far.
  void take_steepest(const std::vector<Vector<Scalar>>& terms) {
    has_tried_all_sides_ = terms.size() <= 6;
    const Vector<Scalar> middle = base_;
    for (const Vector<Scalar>& term : terms) base_ += term * Scalar(term.dot(least_ + base_ - middle) < 0 ? -1 : 1);
    minimise();
    for (unsigned signs = 0; has_tried_all_sides_ && signs < 1U << terms.size(); ++signs) {
      Vector<Scalar> other = middle;
      for (std::size_t k = 0; k < terms.size(); ++k) other += terms[k] * Scalar(((signs >> k) & 1U) != 0 ? -1 : 1);
      if (!(dual(normals(), other).residual().norm() > least_.norm())) continue;
      base_ = other;
      minimise();
    }
  }

  /// Which side of a convex kink `base` has, or 0 for the mean of both.
  Scalar side(Index k) const { return k < met_ ? Scalar(0) : convex_[k].side(); }

  void minimise() {
    const BoxDual<Scalar> found = dual(normals(), base_);
    least_ = found.residual();
    multipliers_ = found.multipliers();
    held_ = found.held();
  }

  /// The model whose slopes on the kinks are those of the multipliers, and the mean ones on concave kinks.
  Model<Scalar> chosen_model() const {
    std::vector<ChosenSlope<Scalar>> slopes;
    const auto choose = [&](const Plane& plane, const Scalar& share) {
      for (const auto& [kink, sign] : plane.members)
        slopes.push_back({kink.sample, kink.neuron, Scalar(kink.middle + kink.half * share * sign)});
    };
    for (Index k = 0; k < met_; ++k) choose(convex_[k], multipliers_(k) / convex_[k].weight);
    for (const Plane& plane : concave_) choose(plane, Scalar(0));
    Model<Scalar> model = problem_.model();
    model.objective = objective_of(problem_).with_slopes(std::move(slopes));
    return model;
  }

  const Problem<Scalar>& problem_;
  Point point_;
  Point slopes_;
  std::vector<Plane> convex_;   ///< by ascending angle
  std::vector<Plane> concave_;  ///< only those that the point is on
  Index met_ = 0;               ///< how many convex ones it is on
  std::vector<Index> held_;
  bool is_complete_ = true;
  bool has_tried_all_sides_ = true;
  Vector<Scalar> base_;
  Vector<Scalar> least_;
  Vector<Scalar> multipliers_;
};

}  // namespace popgrad::detail
