/// Trajectories of Eq 69, in a few thousand steps for any K and any length of time.
#pragma once

#include <vector>

#include "popgrad/core/fields.hpp"
#include "popgrad/core/integrator.hpp"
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
class SymmetricField final : public VectorField<Scalar> {
 public:
  explicit SymmetricField(Index width) : width_(width) {}

  Matrix<Scalar> state(const SymmetricPoint<Scalar>& p) const {
    return column(p.epsilon, p.x + Scalar(width_ - 1) * p.y);
  }

  SymmetricPoint<Scalar> point(const Matrix<Scalar>& state) const {
    const Scalar y = (state(1) - state(0)) / Scalar(width_);
    return {y + state(0), y, state(0)};
  }

  void velocity(const Matrix<Scalar>& state, Matrix<Scalar>& rate) override {
    const SymmetricDrift<Scalar> drift = symmetric_drift(point(state), width_);
    const Scalar turn = 2 * pi<Scalar>();
    rate(0) = drift.epsilon / (turn * Scalar(width_));
    rate(1) = rate(0) + drift.y / turn;
  }

  void measure(const Matrix<Scalar>& state, Matrix<Scalar>& sizes, Matrix<Scalar>& noise) override {
    using std::abs;
    sizes = column(abs(state(0)), abs(state(0)) + abs(state(1)));
    noise = column(abs(state(0)), 1 + abs(state(1))) * epsilon<Scalar>();
  }

  /// Beside a saddle the field is not zero to rounding, however small ε is, since ε grows at rate 1.
  std::optional<Scalar> escape_time(const Matrix<Scalar>& /*state*/) override { return Scalar(0); }

 private:
  static Matrix<Scalar> column(const Scalar& first, const Scalar& second) {
    return to_matrix(Vector2<Scalar>(first, second));
  }

  Index width_;
};

template <class Scalar>
SymmetricTrajectory<Scalar> symmetric_flow(const SymmetricPoint<Scalar>& start, Index width,
                                           const std::vector<double>& times, const SymmetricFlowOptions& options) {
  using std::abs;
  using Time = typename Integrator<Scalar>::Time;
  check_option(options.tolerance > 0 && options.tolerance < 1, "symmetric_flow", "options.tolerance", options.tolerance,
               "in (0, 1)");
  check_option(options.max_steps >= 0, "symmetric_flow", "options.max_steps", options.max_steps, "at least 0");
  check_times("symmetric_flow", times);

  SymmetricField<Scalar> field(width);
  const Scalar size =
      std::clamp<Scalar>(abs(start.x) + abs(start.y), (std::numeric_limits<Scalar>::min)() / epsilon<Scalar>(), 1);
  Integrator<Scalar> integrator(field, field.state(start),
                                std::max<Scalar>(Scalar(options.tolerance), 16 * epsilon<Scalar>()), size / 100);
  SymmetricTrajectory<Scalar> result;
  result.points.reserve(times.size());
  for (const double time : times) {
    const Time goal = Time(time) * Time(width);
    while (!integrator.has_reached(goal)) {
      result.finished = result.steps < options.max_steps;
      if (!result.finished) return result;
      integrator.step_towards(goal);
      // The step that ends at a time is not counted, so that any number of times may be asked for.
      if (integrator.time() < goal) ++result.steps;
    }
    const SymmetricPoint<Scalar> p = integrator.time() == 0 ? start : field.point(integrator.point());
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
