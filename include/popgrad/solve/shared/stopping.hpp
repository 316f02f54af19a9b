/// When a descent ends: one set of rules for `descend`, for a census and for its lanes.
#pragma once

#include "popgrad/solve/shared/scaled.hpp"
#include "popgrad/solve/status.hpp"

namespace popgrad::detail {

/// In working units.
template <class Scalar>
struct StoppingLimits {
  Scalar loss_target;
  Scalar gradient_tolerance;
  Index max_steps;
  bool stops_at_zero_loss;  ///< whether the run ends once |J| ≤ `Units::zero_loss`, whatever its gradient
};

/// Follows one run. Its caller gives it norms at every step. It asks for the point and the gradient themselves, through
/// functions, only now and then.
template <class Scalar>
class StoppingRule {
 public:
  StoppingRule(const Problem<Scalar>& problem, const StoppingLimits<Scalar>& limits, const Matrix<Scalar>& start)
      : problem_(&problem), limits_(limits), steepest_(Matrix<Scalar>::Zero(start.rows(), start.cols())) {
    measure(start);
    first_output_ = units_.output;
  }

  Index steps() const { return steps_; }

  /// The loss where the run has ended, if there is a target or it stops at zero loss.
  const Scalar& last_loss() const { return loss_; }

  /// Why the run ends at the present point, if it does. The caller would take `stride` more steps before asking again.
  template <class PointOf, class GradientOf>
  std::optional<Status> status(const Scalar& gradient_norm, const PointOf& point, const GradientOf& gradient,
                               Index stride = 1) {
    if (is_loss_due() && has_low_loss(point())) return Status::reached_target;
    const auto is_flat = [&] {
      const Scalar allowed = limits_.gradient_tolerance * units_.output;
      return gradient_norm <= allowed * largest_slope_ && scaled_norm<Scalar>(gradient(), slopes_) <= allowed;
    };
    if (is_flat()) {
      measure(point());
      if (is_flat()) return has_low_loss(point()) ? Status::reached_target : Status::converged;
    }
    if (steps_ <= limits_.max_steps - stride) return std::nullopt;
    return has_low_loss(point()) ? Status::reached_target : Status::step_limit;
  }

  /// Counts steps that have gone at most `distance`, and to first order have lowered the loss by at most `decrease`.
  /// Returns false if the run has diverged: if it has moved by a million times the first S.
  template <class PointOf>
  bool count(Index steps, const Scalar& distance, const Scalar& decrease, const PointOf& point) {
    steps_ += steps;
    gap_ -= Scalar(2) * decrease;
    distance_ += distance;
    // The units only set tolerances, so they are measured just often enough to follow the point.
    if (distance_ < measured_norm_ / Scalar(8) && steps_ - measured_step_ < 500) return true;
    const Matrix<Scalar>& now = point();
    if (!(scaled_distance(now, measured_point_, slopes_) <= Scalar(1e6) * first_output_)) return false;
    measure(now);
    return true;
  }

 private:
  /// The gradient in a neuron's weights shrinks with its top weight. It is judged against the largest slope that the
  /// run has had, so that a neuron which dies converges, and one which starts tiny does not.
  void measure(const Matrix<Scalar>& point) {
    units_ = problem_->units(point);
    steepest_ = steepest_.cwiseMax(units_.slopes);
    slopes_ = steepest_.cwiseMin(units_.typical_slopes);
    largest_slope_ = largest_entry(slopes_);
    measured_point_ = point;
    measured_norm_ = point.norm();
    measured_step_ = steps_;
    distance_ = Scalar(0);
  }

  bool has_target() const { return limits_.loss_target > Scalar(0) || limits_.stops_at_zero_loss; }

  /// The loss cannot be below the target until twice the first-order decrease has used up the gap. Strongly negative
  /// curvature breaks that rule, hence the limit on the steps between two looks.
  bool is_loss_due() const { return has_target() && !(gap_ > Scalar(0) && steps_ - loss_step_ < 1000); }

  bool has_low_loss(const Matrix<Scalar>& point) {
    using std::abs;
    if (!has_target()) return false;
    const Scalar& loss = loss_ = problem_->loss(point);
    gap_ = abs(loss) - (std::max)(limits_.loss_target, limits_.stops_at_zero_loss ? *units_.zero_loss : Scalar(0));
    loss_step_ = steps_;
    if (limits_.loss_target > Scalar(0) && loss < limits_.loss_target) return true;
    if (!limits_.stops_at_zero_loss || !is_zero_loss(loss, units_)) return false;
    measure(point);
    return is_zero_loss(loss, units_);
  }

  const Problem<Scalar>* problem_;
  StoppingLimits<Scalar> limits_;
  Units<Scalar> units_;
  Matrix<Scalar> steepest_;
  Matrix<Scalar> slopes_;
  Matrix<Scalar> measured_point_;
  Scalar largest_slope_{0};
  Scalar measured_norm_{0};
  Scalar first_output_{0};
  Scalar distance_{0};
  Scalar loss_{0};
  Scalar gap_{0};
  Index steps_ = 0;
  Index measured_step_ = 0;
  Index loss_step_ = 0;
};

}  // namespace popgrad::detail
