/// Trajectories of Eq 69, in a few thousand steps for any K and any length of time.
#pragma once

#include <array>
#include <boost/numeric/odeint/stepper/controlled_runge_kutta.hpp>
#include <boost/numeric/odeint/stepper/dense_output_runge_kutta.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta_dopri5.hpp>
#include <vector>

#include "popgrad/core/fields.hpp"
#include "popgrad/theory/symmetric_field.hpp"

namespace popgrad {

struct SymmetricFlowOptions {
  double tolerance = 1e-12;  ///< the relative error of one step; raised to 16 ε if the scalar needs it
  Index max_steps = 1'000'000;
};

template <class Scalar>
struct SymmetricTrajectory {
  std::vector<Vector2<Scalar>> points;  ///< (x, y) at each of the times that was reached
  bool finished = true;                 ///< false if `max_steps` ran out before the last time
  Index steps = 0;

  POPGRAD_FIELDS(points, finished, steps);
};

namespace detail {

/// The flow in the time τ = Kt, in which its rates are of order 1 for every K. The state is (ε, s) with
/// s = x + (K − 1) y, so that a relative tolerance resolves both a tiny ε and a y of order 1/K.
template <class Scalar>
struct SymmetricSystem {
  using State = std::array<Scalar, 2>;
  Index width;

  State state(const SymmetricPoint<Scalar>& p) const { return {p.epsilon, p.x + Scalar(width - 1) * p.y}; }

  SymmetricPoint<Scalar> point(const State& state) const {
    const Scalar y = (state[1] - state[0]) / Scalar(width);
    return {y + state[0], y, state[0]};
  }

  void operator()(const State& state, State& rate, const Scalar& /*time*/) const {
    const SymmetricDrift<Scalar> drift = symmetric_drift(point(state), width);
    const Scalar turn = 2 * pi<Scalar>();
    rate[0] = drift.epsilon / (turn * Scalar(width));
    rate[1] = rate[0] + drift.y / turn;
  }

  /// Whether the field is zero to rounding. Beside a saddle it is not, however small ε is, since ε grows at rate 1.
  bool at_rest(const State& state) const {
    using std::abs;
    State rate;
    (*this)(state, rate, Scalar(0));
    const Scalar rounding = 4 * epsilon<Scalar>();
    return abs(rate[0]) <= rounding * abs(state[0]) && abs(rate[1]) <= rounding * (1 + abs(state[1]));
  }
};

/// Odeint's measure of a step's error, in tolerances: that of ε relative to ε, and that of s relative to the point.
template <class Scalar>
struct SymmetricError {
  Scalar tolerance;

  template <class Algebra, class State>
  Scalar error(Algebra& /*algebra*/, const State& state, const State& /*rate*/, const State& estimate,
               const Scalar& /*step*/) const {
    using std::abs;
    const Scalar tiny = (std::numeric_limits<Scalar>::min)();
    return std::max<Scalar>(abs(estimate[0]) / (tiny + tolerance * abs(state[0])),
                            abs(estimate[1]) / (tiny + tolerance * (abs(state[0]) + abs(state[1]))));
  }
};

template <class Scalar>
SymmetricTrajectory<Scalar> symmetric_flow(const SymmetricPoint<Scalar>& start, Index width,
                                           const std::vector<double>& times, const SymmetricFlowOptions& options) {
  namespace odeint = boost::numeric::odeint;
  using std::abs;
  using State = typename SymmetricSystem<Scalar>::State;
  using Controlled =
      odeint::controlled_runge_kutta<odeint::runge_kutta_dopri5<State, Scalar, State, Scalar>, SymmetricError<Scalar>>;

  check_option(options.tolerance > 0 && options.tolerance < 1, "symmetric_flow", "options.tolerance", options.tolerance,
               "in (0, 1)");
  check_option(options.max_steps >= 0, "symmetric_flow", "options.max_steps", options.max_steps, "at least 0");
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (is_finite(times[i]) && times[i] >= (i == 0 ? 0 : times[i - 1])) continue;
    throw_invalid_argument("symmetric_flow", "times[", i, "] is ", times[i],
                           "; the times must be finite, not negative and ascending");
  }

  // At a stable point the rates are below 1, so steps of at most 2 contract towards it and do not hover round it.
  // That is what lets the integration end there, however long the time.
  const Scalar longest_step(2);
  const Scalar tolerance = std::max<Scalar>(Scalar(options.tolerance), 16 * epsilon<Scalar>());
  const Scalar tiny = (std::numeric_limits<Scalar>::min)();
  odeint::dense_output_runge_kutta<Controlled> stepper(
      Controlled(SymmetricError<Scalar>{tolerance}, typename Controlled::step_adjuster_type(longest_step)));
  const SymmetricSystem<Scalar> system{width};
  const Scalar size = std::max<Scalar>(abs(start.x) + abs(start.y), tiny / epsilon<Scalar>());
  stepper.initialize(system.state(start), Scalar(0), std::min(size, Scalar(1)) / 100);

  SymmetricTrajectory<Scalar> result;
  result.points.reserve(times.size());
  for (const double time : times) {
    const Scalar goal = Scalar(time) * Scalar(width);
    for (; stepper.current_time() < goal && !system.at_rest(stepper.current_state()); ++result.steps) {
      result.finished = result.steps < options.max_steps;
      if (!result.finished) return result;
      stepper.do_step(system);
    }
    State state = stepper.current_state();
    if (goal < stepper.current_time()) stepper.calc_state(goal, state);
    const SymmetricPoint<Scalar> p = result.steps == 0 ? start : system.point(state);
    result.points.emplace_back(p.x, p.y);
  }
  return result;
}

}  // namespace detail

/// The flow (x, y)′ = −symmetric_gradient from (x, y) at time 0, at each of the ascending `times`.
/// Its natural unit of time is 1/K. Throws std::domain_error at the origin.
template <class X, class Y>
SymmetricTrajectory<detail::RealOf<X, Y>> symmetric_flow(const X& x, const Y& y, Index width,
                                                         const std::vector<double>& times,
                                                         const SymmetricFlowOptions& options = {}) {
  return detail::symmetric_flow(detail::checked_symmetric_point("symmetric_flow", x, y, width), width, times, options);
}

}  // namespace popgrad
