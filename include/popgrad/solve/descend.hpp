/// Gradient descent with a fixed step.
#pragma once

#include "popgrad/core/fields.hpp"
#include "popgrad/landscape/landscape.hpp"
#include "popgrad/solve/shared/diagnosis.hpp"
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
  /// Called after every step.
  ProgressCallback progress;
};

template <class Scalar>
struct Descent {
  Matrix<Scalar> point;  ///< where it stopped; if it diverged, the start
  Scalar loss{};
  Scalar gradient_norm{};
  Index steps = 0;
  Status status = Status::step_limit;
  std::string reason{};  ///< why it diverged or ran out of steps, if that is known

  POPGRAD_FIELDS(point, loss, gradient_norm, steps, status, reason);
};

namespace detail {

inline void check_options(const char* function, const DescentOptions& options) {
  check_positive_option(function, "step", options.step);
  check_nonnegative_option(function, "loss_target", options.loss_target);
  check_nonnegative_option(function, "gradient_tolerance", options.gradient_tolerance.value_or(0));
  check_option(options.max_steps >= 0, function, "max_steps", options.max_steps, "at least 0");
}

/// The method W ← W − step · ∇J.
template <class Scalar>
class GradientStep {
 public:
  /// Only such a method may run in the span of the neurons.
  static constexpr bool commutes_with_rotations = true;

  GradientStep(const Frame<Scalar>& frame, const DescentOptions& options)
      : step_(options.step), longest_(std::ldexp(step_, frame.rate_exponent())), steps_(frame.rates() * longest_) {}

  /// Takes one step. Returns a bound on its length over the gradient's norm.
  Scalar operator()(Matrix<Scalar>& point, const Matrix<Scalar>& gradient) const {
    if ((steps_.array() == longest_).all()) {
      point -= gradient * longest_;
    } else {
      point -= steps_.asDiagonal() * gradient;
    }
    return longest_;
  }

  std::string diagnosis(const Frame<Scalar>& frame, Status status, const Matrix<Scalar>& end, Index count) const {
    return why_unfinished(frame, status, end, count, step_, steps_);
  }

 private:
  double step_;
  Scalar longest_;
  Vector<Scalar> steps_;  ///< for each row, in working units
};

template <class Scalar>
StoppingLimits<Scalar> stopping_limits(const DescentOptions& options, const Scalar& loss_target,
                                       bool stops_at_zero_loss) {
  return {loss_target, tolerance_or_default<Scalar>(options.gradient_tolerance), options.max_steps, stops_at_zero_loss};
}

/// The descent loop, for any method.
template <class Method, class Scalar>
Descent<Scalar> descend_by(const Problem<Scalar>& landscape, const Matrix<Scalar>& start, const DescentOptions& options,
                           bool stops_at_zero_loss) {
  const Frame<Scalar> frame(landscape, start, Method::commutes_with_rotations);
  const Problem<Scalar>& problem = frame.problem();
  Method method(frame, options);
  Matrix<Scalar> point = frame.start();
  Matrix<Scalar> gradient(point.rows(), point.cols());
  const auto the_point = [&]() -> const Matrix<Scalar>& { return point; };
  const auto the_gradient = [&]() -> const Matrix<Scalar>& { return gradient; };
  problem.retract(point);
  StoppingRule<Scalar> rule(
      problem, stopping_limits(options, frame.working_loss(options.loss_target), stops_at_zero_loss), point);
  const Status status = [&] {
    while (true) {
      problem.gradient(point, gradient);
      const Scalar norm = gradient.norm();
      if (const std::optional<Status> end = rule.status(norm, the_point, the_gradient)) return *end;
      if (rule.steps() > 0 &&
          !may_go_on(options.progress, static_cast<double>(rule.steps()), static_cast<double>(options.max_steps))) {
        return Status::stopped;
      }
      const Scalar distance = method(point, gradient) * norm;
      problem.retract(point);
      if (!rule.count(1, distance, distance * norm, the_point)) return Status::diverged;
    }
  }();

  if (status == Status::diverged) {
    point = frame.start();
    problem.gradient(point, gradient);
  }
  return {frame.lift(point),
          frame.user_loss(problem.loss(point)),
          frame.user_gradient_norm(gradient),
          rule.steps(),
          status,
          method.diagnosis(frame, status, point, rule.steps())};
}

template <class Scalar>
Descent<Scalar> descend(const Problem<Scalar>& landscape, const Matrix<Scalar>& start, const DescentOptions& options,
                        bool stops_at_zero_loss = false) {
  return descend_by<GradientStep<Scalar>>(landscape, start, options, stops_at_zero_loss);
}

}  // namespace detail

/// Repeats W ← W − step · ∇J from `students`. Not converging is a status, and never gives NaN.
template <class Model, class Derived>
Descent<typename Model::Scalar> descend(const Model& landscape, const Eigen::MatrixBase<Derived>& students,
                                        const DescentOptions& options = {}) {
  detail::check_options("descend", options);
  const detail::ProblemOf<Model> problem(landscape);
  const Matrix<typename Model::Scalar> start = detail::to_matrix(students);
  problem.check("descend", start);
  return detail::descend(problem, start, options);
}

}  // namespace popgrad
