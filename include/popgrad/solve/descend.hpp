/// Descent to a critical point: by fixed steps along the gradient, or by another method.
#pragma once

#include <vector>

#include "popgrad/core/fields.hpp"
#include "popgrad/core/parallel.hpp"
#include "popgrad/landscape/landscape.hpp"
#include "popgrad/solve/methods/gradient_descent.hpp"
#include "popgrad/solve/shared/channel.hpp"
#include "popgrad/solve/shared/stopping.hpp"

namespace popgrad {

struct DescentOptions {
  /// For plain ReLU the largest curvature is near K/4 at a minimum and K/2 where students align, so keep it below 4/K.
  double step = 0.1;
  /// Stop as soon as the loss is below this.
  double loss_target = 0;
  /// Converged when the gradient's norm is below this, in its Units. For plain ReLU the unit is S, the sum of all
  /// neurons' norms. By default 1.1e-11 in doubles, and in keeping with the precision otherwise.
  std::optional<double> gradient_tolerance;
  Index max_steps = 1'000'000;
  /// Called after every step, and ten times a second within a long one.
  ProgressCallback progress;
  /// The loss and the point are recorded after each of these numbers of steps, which ascend from 0.
  std::vector<Index> record_steps{};
};

template <class Scalar>
struct Descent {
  Matrix<Scalar> point;  ///< where it stopped; if it diverged, the start
  Scalar loss{};
  Scalar gradient_norm{};
  Index steps = 0;
  Status status = Status::step_limit;
  std::string reason{};                  ///< why it did not converge, if that is known
  std::vector<Scalar> losses{};          ///< one for each of `record_steps`; fewer if it ended before the last
  std::vector<Matrix<Scalar>> points{};  ///< the same
  std::vector<Index> record_steps{};     ///< those that it reached

  POPGRAD_FIELDS(point, loss, gradient_norm, steps, status, reason, losses, points, record_steps);
};

namespace detail {

inline void check_options(const char* function, const DescentOptions& options) {
  check_positive_option(function, "step", options.step);
  check_nonnegative_option(function, "loss_target", options.loss_target);
  check_nonnegative_option(function, "gradient_tolerance", options.gradient_tolerance.value_or(0));
  check_option(options.max_steps >= 0, function, "max_steps", options.max_steps, "at least 0");
}

inline void check_records(const std::vector<Index>& steps, Index entries) {
  check_ascending_steps("descend", "record_steps", steps);
  const double numbers = static_cast<double>(steps.size()) * static_cast<double>(entries);
  check_option(numbers <= 0x1p29, "descend", "record_steps.size()", steps.size(),
               "so small that the recorded points have at most 2^29 entries");
}

template <class Scalar>
StoppingLimits<Scalar> stopping_limits(const DescentOptions& options, const Scalar& loss_target,
                                       bool stops_at_zero_loss) {
  return {loss_target, tolerance_or_default<Scalar>(options.gradient_tolerance), options.max_steps, stops_at_zero_loss};
}

/// The descent loop, for any method.
template <class Scalar>
Descent<Scalar> descend(const Problem<Scalar>& landscape, const Matrix<Scalar>& start, const AnyMethod<Scalar>& method,
                        const DescentOptions& options, bool stops_at_zero_loss = false) {
  const Frame<Scalar> frame(landscape, start, method.commutes_with_rotations);
  const Problem<Scalar>& problem = frame.problem();
  const std::unique_ptr<Stepper<Scalar>> stepper = method.start(frame, options.step);
  Matrix<Scalar> point = frame.start();
  Matrix<Scalar> gradient(point.rows(), point.cols());
  const auto the_point = [&]() -> const Matrix<Scalar>& { return point; };
  const auto the_gradient = [&]() -> const Matrix<Scalar>& { return gradient; };
  StoppingRule<Scalar> rule(
      problem, stopping_limits(options, frame.working_loss(options.loss_target), stops_at_zero_loss), point);
  Descent<Scalar> result;
  auto next_record = options.record_steps.begin();
  const auto is_wanted = [&] {
    return may_go_on(options.progress, static_cast<double>(rule.steps()), static_cast<double>(options.max_steps));
  };
  if (options.progress) stepper->pulse = Pulse(is_wanted);
  result.status = unless_stopped([&] {
    while (true) {
      for (; next_record != options.record_steps.end() && *next_record == rule.steps(); ++next_record) {
        allow_interrupt();
        result.losses.push_back(frame.user_loss(problem.loss(point)));
        result.points.push_back(frame.lift(point));
        result.record_steps.push_back(*next_record);
      }
      stepper->gradient(problem, point, gradient);
      const Scalar norm = gradient.norm();
      const std::optional<Status> end = rule.status(norm, the_point, the_gradient);
      if (end && (*end != Status::converged || rule.steps() == options.max_steps)) return *end;
      if (!end && rule.steps() > 0 && !is_wanted()) return Status::stopped;
      if (!end) stepper->pulse.reset();
      const Move<Scalar> move = end ? stepper->leave(point) : stepper->step(point, gradient, norm);
      if (move.end) return *move.end;
      if (!is_finite(move.distance)) return Status::diverged;
      problem.retract(point);
      // The first-order decrease says nothing of a step that leaves a saddle.
      const Scalar decrease = end ? std::numeric_limits<Scalar>::infinity() : Scalar(move.distance * norm);
      if (!rule.count(1, move.distance, decrease, the_point)) return Status::diverged;
    }
  });

  if (result.status == Status::diverged) {
    point = frame.start();
    problem.gradient(point, gradient);
  }
  result.point = frame.lift(point);
  result.loss = frame.user_loss(problem.loss(point));
  result.gradient_norm = frame.user_gradient_norm(gradient);
  result.steps = rule.steps();
  result.reason = stepper->diagnosis(result.status, point, rule.steps());
  if (result.status == Status::reached_target && options.loss_target > 0 && result.loss < Scalar(options.loss_target))
    return result;
  result.status = unless_stopped([&] {
    check_for_channel(problem, point, result.steps, result.status, result.reason, stepper->pulse);
    return result.status;
  });
  return result;
}

}  // namespace detail

/// Takes steps of a method from `students`; see methods.hpp. Not converging is a status, and never gives NaN.
template <class Model, class Derived, class Method, class = std::enable_if_t<detail::is_method<Method>>>
Descent<typename Model::Scalar> descend(const Model& landscape, const Eigen::MatrixBase<Derived>& students,
                                        const Method& method, const DescentOptions& options = {}) {
  using Scalar = typename Model::Scalar;
  detail::check_options("descend", options);
  detail::check_records(options.record_steps, students.size());
  const auto problem = detail::problem_of(landscape);
  const Matrix<Scalar> start = detail::to_matrix(students);
  problem.check("descend", start);
  return detail::descend<Scalar>(problem, start, detail::any_method<Scalar>("descend", method), options);
}

/// Repeats W ← W − step · ∇J.
template <class Model, class Derived>
Descent<typename Model::Scalar> descend(const Model& landscape, const Eigen::MatrixBase<Derived>& students,
                                        const DescentOptions& options = {}) {
  return descend(landscape, students, GradientDescent{}, options);
}

}  // namespace popgrad
