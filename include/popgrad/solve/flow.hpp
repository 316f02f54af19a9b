/// The gradient flow W′ = −∇J, with error control.
#pragma once

#include <algorithm>
#include <vector>

#include "popgrad/core/fields.hpp"
#include "popgrad/solve/flow_steppers.hpp"
#include "popgrad/solve/frame.hpp"
#include "popgrad/solve/status.hpp"

namespace popgrad {

struct FlowOptions {
  /// The error allowed in one step, relative to each neuron's norm. By default 3e-13 in doubles, and in keeping with
  /// the precision otherwise.
  std::optional<double> tolerance;
  /// Rejected steps count too.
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

  POPGRAD_FIELDS(points, last_point, last_time, steps, neuron, status);
};

namespace detail {

inline void check_flow(const std::vector<double>& times, const FlowOptions& options) {
  for (std::size_t i = 0; i < times.size(); ++i) {
    const double earliest = i > 0 ? times[i - 1] : 0;
    if (!(times[i] >= earliest && is_finite(times[i]))) {
      throw_invalid_argument("flow", "times[", i, "] is ", times[i], "; it must be finite and at least ", earliest,
                             ", since times ascend from 0");
    }
  }
  check_positive_option("flow", "tolerance", options.tolerance.value_or(1));
  check_option(options.max_steps >= 0, "flow", "max_steps", options.max_steps, "at least 0");
}

/// Chooses the stepper and the length of each step.
///
/// A stiff step costs as much as some number of explicit ones. Now and then the integrator tries one that is long
/// enough to repay that, and keeps to stiff steps for as long as they do. So it needs no test for stiffness, and wastes
/// a fifth of its work at most.
template <class Model, class Scalar = typename Model::Scalar>
class FlowIntegrator {
 public:
  FlowIntegrator(const Model& model, const Matrix<Scalar>& start, const Scalar& tolerance)
      : model_(model),
        explicit_(model),
        stiff_(model),
        tolerance_(tolerance),
        state_{start, start},
        next_(state_),
        farthest_(Structure<Model>::kink_distances(model, start)) {
    model.gradient(state_.point, state_.gradient);
    const auto size = static_cast<double>(start.size());
    const double gradient_cost = 8 * size * static_cast<double>(start.cols()) + 2000;
    stiff_cost_ = start.size() > largest_stiff_size
                      ? std::numeric_limits<double>::infinity()
                      : 16 + 3 * static_cast<double>(start.rows()) + size * size * size / (2 * gradient_cost);
  }

  const Matrix<Scalar>& point() const { return state_.point; }

  /// A neuron that has come within rounding of a kink, or -1. The steps shrink with its norm, so it never arrives.
  Index vanished_neuron() {
    const Vector<Scalar> distances = Structure<Model>::kink_distances(model_, state_.point);
    for (Index i = 0; i < distances.size(); ++i) {
      if (distances(i) <= Scalar(4096) * epsilon<Scalar>() * farthest_(i) && is_finite(distances(i))) return i;
      farthest_(i) = std::max(farthest_(i), distances(i));
    }
    return -1;
  }

  /// Tries one step of at most `remaining`. Returns its length, or 0 if it was rejected.
  Scalar advance(const Scalar& remaining) {
    const Scalar break_even = explicit_length_ * Scalar(std::min(stiff_cost_, 1e9));
    if (explicit_steps_ > 4 * stiff_cost_) {
      explicit_steps_ = 0;
      stiff_length_ = Scalar(2) * break_even;
    }
    if (std::min(stiff_length_, remaining) > break_even) {
      const Scalar length = std::min(stiff_length_, remaining);
      if (!stiff_.step(state_, length, next_, error_)) {
        stiff_length_ = length / Scalar(4);
        return Scalar(0);
      }
      return judge(length, stiff_.error_order, stiff_length_);
    }
    ++explicit_steps_;
    const Scalar length = std::min(explicit_length_, remaining);
    explicit_.step(state_, length, next_, error_);
    return judge(length, explicit_.error_order, explicit_length_);
  }

 private:
  /// Beyond this many parameters the Hessian and its factor would take over 256 MiB.
  static constexpr Index largest_stiff_size = 4096;

  /// The largest error of a neuron, as a share of what it is allowed. A neuron's direction matters however short it is,
  /// but no step can do better than the rounding error of the gradient allows.
  Scalar error_ratio(const Scalar& length) const {
    if (!error_.allFinite()) return Scalar(1e9);
    const Scalar noise = epsilon<Scalar>() * Structure<Model>::scale(model_, state_.point) * length;
    Scalar worst(0);
    for (Index i = 0; i < error_.cols(); ++i) {
      const Scalar error = error_.col(i).cwiseAbs().maxCoeff();
      const Scalar size = state_.point.col(i).cwiseAbs().maxCoeff();
      if (error > Scalar(0)) worst = std::max<Scalar>(worst, error / (tolerance_ * size + noise));
    }
    return worst;
  }

  /// Accepts or rejects the step just tried, and updates `proposal`, the length for the next one.
  Scalar judge(const Scalar& length, int order, Scalar& proposal) {
    using std::pow;
    const Scalar ratio = std::max<Scalar>(error_ratio(length), Scalar(1e-9));
    const Scalar growth = Scalar(0.85) * pow(ratio, Scalar(Scalar(-1) / Scalar(order)));
    const Scalar suggested = length * std::clamp(growth, Scalar(0.1), Scalar(5));
    const bool is_accepted = ratio <= Scalar(1);
    // A step cut short by a time that was asked for is no reason to shorten the next.
    proposal = is_accepted && length < proposal ? std::max(proposal, suggested) : suggested;
    if (!is_accepted) return Scalar(0);
    state_.point.swap(next_.point);
    state_.gradient.swap(next_.gradient);
    return length;
  }

  const Model& model_;
  ExplicitStepper<Model> explicit_;
  StiffStepper<Model> stiff_;
  Scalar tolerance_;
  FlowState<Scalar> state_;
  FlowState<Scalar> next_;
  Matrix<Scalar> error_;
  Vector<Scalar> farthest_;
  double stiff_cost_ = 0;
  double explicit_steps_ = 0;
  Scalar explicit_length_{1e-3};
  Scalar stiff_length_{0};
};

template <class Model, class Scalar = typename Model::Scalar>
Flow<Scalar> flow(const Model& landscape, const Matrix<Scalar>& start, const std::vector<double>& times,
                  const FlowOptions& options) {
  const Frame<Model> frame(landscape, start);
  FlowIntegrator<Model> integrator(frame.model(), frame.start(), tolerance_or_default<Scalar>(options.tolerance, 0.8));
  Flow<Scalar> result;
  // Wide enough that a float flow's short steps still count late on.
  using Time = std::conditional_t<std::is_same_v<Scalar, float>, double, Scalar>;
  Time now(0);
  result.status = [&] {
    for (const double time : times) {
      while (now < Time(time)) {
        result.neuron = integrator.vanished_neuron();
        if (result.neuron >= 0) return Status::zero_neuron;
        if (result.steps == options.max_steps) return Status::step_limit;
        ++result.steps;
        const auto remaining = static_cast<Scalar>(Time(time) - now);
        const Scalar length = integrator.advance(remaining);
        now = length == remaining ? Time(time) : Time(now + length);
        if (!may_go_on(options.progress, static_cast<double>(now), times.back())) return Status::stopped;
      }
      result.points.push_back(frame.lift(integrator.point()));
    }
    return Status::completed;
  }();
  result.last_point = frame.lift(integrator.point());
  result.last_time = static_cast<double>(now);
  return result;
}

}  // namespace detail

/// Follows W′ = −∇J from `students` at time 0, and returns the points at `times`, which ascend.
template <class Model, class Derived>
Flow<typename Model::Scalar> flow(const Model& landscape, const Eigen::MatrixBase<Derived>& students,
                                  const std::vector<double>& times, const FlowOptions& options = {}) {
  detail::check_flow(times, options);
  const Matrix<typename Model::Scalar> start = detail::to_matrix(students);
  detail::Structure<Model>::check("flow", landscape, start);
  return detail::flow(landscape, start, times, options);
}

}  // namespace popgrad
