/// The gradient flow W′ = −∇J, with error control.
#pragma once

#include <vector>

#include "popgrad/core/fields.hpp"
#include "popgrad/landscape/landscape.hpp"
#include "popgrad/solve/shared/channel.hpp"
#include "popgrad/solve/shared/gradient_field.hpp"
#include "popgrad/solve/status.hpp"

namespace popgrad {

struct FlowOptions {
  /// The error allowed in one step, relative to each neuron's norm. By default 3e-13 in doubles, and in keeping with
  /// the precision otherwise.
  std::optional<double> tolerance;
  /// From one of the times to the next. Rejected steps count too.
  Index max_steps = 1'000'000;
  /// Called after every step, with the time reached and the last time asked for.
  ProgressCallback progress;
};

template <class Scalar>
struct Flow {
  std::vector<Matrix<Scalar>> points;  ///< one for each of the times; fewer if the flow ended early
  Matrix<Scalar> last_point;           ///< where it ended
  double last_time = 0;
  Index steps = 0;
  Index neuron = -1;  ///< under Status::zero_neuron, the column that reached zero
  Status status = Status::completed;
  std::vector<double> times{};   ///< that of each of the points
  std::vector<Scalar> losses{};  ///< the same
  std::string reason{};          ///< under Status::unbounded, which neurons leave and how

  POPGRAD_FIELDS(points, last_point, last_time, steps, neuron, status, times, losses, reason);
};

namespace detail {

template <class Scalar>
Flow<Scalar> flow(const Problem<Scalar>& landscape, const Matrix<Scalar>& given, const std::vector<double>& times,
                  const FlowOptions& options) {
  using Time = typename Integrator<Scalar>::Time;
  const Frame<Scalar> frame(landscape, given);
  FlowRun<Scalar> run(frame, tolerance_or_default<Scalar>(options.tolerance, 0.8));
  Integrator<Scalar>& integrator = run.integrator();

  Flow<Scalar> result;
  result.status = [&] {
    for (const double time : times) {
      const Time goal(std::ldexp(time, frame.rate_exponent()));
      const Index earlier = result.steps;
      while (integrator.time() < goal) {
        result.neuron = run.vanished_neuron();
        if (result.neuron >= 0) return Status::zero_neuron;
        if (integrator.has_reached(goal)) break;
        if (integrator.is_unresolved()) return Status::unresolved;
        if (result.steps - earlier == options.max_steps) return Status::step_limit;
        ++result.steps;
        integrator.step_towards(goal);
        result.last_time = std::ldexp(static_cast<double>(integrator.time()), -frame.rate_exponent());
        if (!may_go_on(options.progress, result.last_time, times.back())) return Status::stopped;
      }
      result.last_time = time;
      result.points.push_back(frame.lift(integrator.point()));
      result.times.push_back(time);
      const bool has_moved = result.losses.empty() || result.steps > earlier;
      result.losses.push_back(has_moved ? frame.user_loss(frame.problem().loss(integrator.point()))
                                        : result.losses.back());
    }
    return Status::completed;
  }();
  check_for_channel(frame.problem(), integrator.point(), result.steps, result.status, result.reason);
  result.last_point = frame.lift(integrator.point());
  return result;
}

}  // namespace detail

/// Follows W′ = −∇J from `students` at time 0, and returns the points at `times`, which ascend.
template <class Model, class Derived>
Flow<typename Model::Scalar> flow(const Model& landscape, const Eigen::MatrixBase<Derived>& students,
                                  const std::vector<double>& times, const FlowOptions& options = {}) {
  detail::check_times("flow", times);
  detail::check_positive_option("flow", "tolerance", options.tolerance.value_or(1));
  detail::check_option(options.max_steps >= 0, "flow", "max_steps", options.max_steps, "at least 0");
  const auto problem = detail::problem_of(landscape);
  const Matrix<typename Model::Scalar> start = detail::to_matrix(students);
  problem.check("flow", start);
  return detail::flow(problem, start, times, options);
}

}  // namespace popgrad
