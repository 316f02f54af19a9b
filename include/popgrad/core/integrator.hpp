/// The adaptive integrator of y′ = f(y), for stiff fields too, and for any length of time.
#pragma once

#include <algorithm>
#include <cmath>

#include "popgrad/core/ode/creep.hpp"
#include "popgrad/core/ode/steppers.hpp"

namespace popgrad::detail {

/// An implicit step costs as much as some number of explicit ones. Now and then the integrator tries one that is long
/// enough to repay that, and keeps to implicit steps for as long as they do. So it needs no test for stiffness, and
/// wastes a fifth of its work at most.
///
/// Rounding errors of f would move a stationary point along its flat directions without end. So a point at which f
/// stays within its rounding error, for as long as an instability would take to show, is at rest from then on,
/// unless it creeps.
template <class Scalar>
class Integrator {
 public:
  /// Wide enough that a float's short steps still count late on.
  using Time = std::conditional_t<std::is_same_v<Scalar, float>, double, Scalar>;

  /// `tolerance` is the relative error allowed in one step.
  Integrator(VectorField<Scalar>& field, const Matrix<Scalar>& start, const Scalar& tolerance, const Scalar& first_step)
      : field_(field),
        tolerance_(tolerance),
        state_{start, start},
        next_(state_),
        error_(start),
        largest_sizes_(Vector<Scalar>::Zero(start.rows())),
        explicit_length_(first_step) {
    field_.velocity(state_.point, state_.velocity);
    examine(Scalar(0), state_.velocity);
  }

  const Matrix<Scalar>& point() const { return state_.point; }
  const Time& time() const { return time_; }

  /// Whether `point()` is the solution at `goal`, which is not before `time()`.
  bool has_reached(const Time& goal) const {
    return (is_at_rest_ && !(horizon_ && *horizon_ < goal)) || !(time_ < goal);
  }

  /// Whether the rounding errors of f, summed over the time so far, could have moved the point by a visible share of
  /// its size. A point that is not at rest by then moves too slowly to be followed. So does one that starts on a
  /// plateau, where rounding hides its velocity.
  bool is_unresolved() const { return horizon_ || has_drifted(0.125); }

  /// Tries one step, which ends at `goal` at the latest.
  void step_towards(const Time& goal) {
    const auto remaining = static_cast<Scalar>(std::min<Time>(goal - time_, (std::numeric_limits<Scalar>::max)()));
    const Scalar length = advance(remaining);
    if (length == Scalar(0)) {
      if (remaining == Scalar(0)) time_ = goal;
      return;
    }
    time_ = length == static_cast<Scalar>(goal - time_) ? goal : Time(time_ + length);
    // After a long implicit step, the stiff directions' small errors would hide how slowly the point moves.
    examine(length, was_implicit_ ? Matrix<Scalar>((state_.point - next_.point) / length) : state_.velocity);
  }

 private:
  bool has_drifted(double power) const {
    using std::pow;
    return drift_ > pow(epsilon<Scalar>(), Scalar(power));
  }

  /// Returns the length of the step, or 0 if it was rejected.
  Scalar advance(const Scalar& remaining) {
    const double cost = field_.implicit_cost();
    const Scalar break_even = explicit_length_ * Scalar((std::min)(cost, 1e9));
    if (explicit_steps_ > 4 * cost) {
      explicit_steps_ = 0;
      implicit_length_ = Scalar(2) * break_even;
    }
    was_implicit_ = (std::min)(implicit_length_, remaining) > break_even;
    if (was_implicit_) {
      const Scalar length = (std::min)(implicit_length_, remaining);
      if (field_.linearise(state_.point) && implicit_step(field_, state_, length, next_, error_)) {
        Matrix<Scalar> sizes = sizes_;
        field_.shrink(state_.point, next_.point, sizes);
        return judge(length, implicit_error_order, sizes, implicit_noise_gain, implicit_length_);
      }
      implicit_length_ = length / Scalar(4);
      return Scalar(0);
    }
    ++explicit_steps_;
    if (fastest_rate_ > Scalar(0)) explicit_length_ = std::min<Scalar>(explicit_length_, Scalar(2) / fastest_rate_);
    const Scalar length = (std::min)(explicit_length_, remaining);
    stepper_.step(field_, state_, length, next_, error_);
    watch_oscillation(length);
    return judge(length, stepper_.error_order, sizes_, 1, explicit_length_);
  }

  /// Beside a stable point, error control alone settles on the step at which an oscillation of the size of the
  /// tolerance neither grows nor decays. The secant then gives its rate, and steps of 2 / rate damp it.
  void watch_oscillation(const Scalar& length) {
    if (!is_within(state_.velocity, Scalar(1e4) * tolerance_ / length, sizes_)) {
      fastest_rate_ = Scalar(0);
    } else if (!is_within(state_.velocity, Scalar(16), noise_)) {
      const Scalar rate = (next_.velocity - state_.velocity).norm() / (next_.point - state_.point).norm();
      // A secant across a jump of f is no rate, and the next secants are far less.
      if (field_.has_jumps() && 1024 * rate < fastest_rate_) fastest_rate_ = Scalar(0);
      if (is_finite(rate) && rate * length < Scalar(8)) fastest_rate_ = (std::max)(fastest_rate_, rate);
    }
  }

  static bool is_within(const Matrix<Scalar>& values, const Scalar& factor, const Matrix<Scalar>& bounds) {
    return (values.array().abs() <= bounds.array() * factor).all();
  }

  /// Accepts or rejects the step just tried, and updates `proposal`, the length for the next one. No step can do better
  /// than the rounding error of f, which it magnifies `noise_gain` times, allows.
  Scalar judge(const Scalar& length, int order, const Matrix<Scalar>& sizes, int noise_gain, Scalar& proposal) {
    using std::abs, std::pow;
    Scalar ratio(error_.allFinite() ? 1e-9 : 1e9);
    const Matrix<Scalar>& noise = creep_.noise(noise_);
    for (Index n = 0; n < error_.size(); ++n) {
      const Scalar allowed =
          tolerance_ * sizes(n) + noise(n) * length * noise_gain + (std::numeric_limits<Scalar>::min)();
      if (abs(error_(n)) > ratio * allowed) ratio = abs(error_(n)) / allowed;
    }
    const Scalar growth = Scalar(0.85) * pow(ratio, Scalar(Scalar(-1) / Scalar(order)));
    const Scalar suggested = length * std::clamp(growth, Scalar(0.1), Scalar(5));
    const bool is_accepted = ratio <= Scalar(1);
    // A step cut short by a time that was asked for is no reason to shorten the next.
    proposal = is_accepted && length < proposal ? (std::max)(proposal, suggested) : suggested;
    if (!is_accepted) return Scalar(0);
    state_.point.swap(next_.point);
    state_.velocity.swap(next_.velocity);
    if (field_.retract(state_.point)) field_.velocity(state_.point, state_.velocity);
    return length;
  }

  /// The largest of the rates, as a share of the largest size that its row has had.
  Scalar relative_speed(const Matrix<Scalar>& rates) const {
    using std::abs;
    Scalar fastest(0);
    for (Index n = 0; n < rates.size(); ++n) {
      const Scalar& size = largest_sizes_(n % rates.rows());
      if (size > Scalar(0)) fastest = std::max<Scalar>(fastest, abs(rates(n)) / size);
    }
    return fastest;
  }

  /// Measures the point that a step of this length has reached, and decides whether it is at rest.
  void examine(const Scalar& length, const Matrix<Scalar>& velocity) {
    using std::pow, std::sqrt;
    field_.measure(state_.point, sizes_, noise_);
    if (sizes_.cols() > 0) largest_sizes_ = largest_sizes_.cwiseMax(sizes_.rowwise().maxCoeff());
    if (length > Scalar(0)) drift_ += relative_speed(creep_.noise(noise_)) * length;

    // Far above the bound on the rounding error, it no longer matters how much less the true one is.
    if (creep_.is_moving() && !is_within(velocity, Scalar(1e6), noise_)) creep_.reset();
    const bool was_creeping = creep_.is_moving();
    if (was_creeping) creep_.watch(field_, state_.point, state_.velocity, velocity, noise_);

    if (!is_within(velocity, Scalar((quiet_ ? 32 : 4) * implicit_noise_gain), noise_)) return quiet_.reset();
    if (!quiet_) quiet_ = Quiet{time_, state_.point};
    // As much time again lets the slow directions settle. Where stability is unknown, a thousand steps test it.
    if (!quiet_->is_tested && time_ >= 2 * quiet_->since) {
      quiet_->is_tested = true;
      quiet_->escape_time = field_.escape_time(state_.point);
    }
    const bool has_stayed =
        quiet_->escape_time ? time_ - quiet_->since >= *quiet_->escape_time : ++quiet_->steps > 1000;
    // A point that leaves for infinity slows down too, but its speed times t stays near its size.
    const bool has_slowed = relative_speed(velocity) * time_ <= pow(epsilon<Scalar>(), Scalar(0.25));
    const bool is_still = (state_.velocity.array() == Scalar(0)).all();
    is_at_rest_ = !has_drifted(0.125) && ((has_stayed && has_slowed) || is_still);
    if (!is_at_rest_) return;

    if (!is_still && !is_stuck()) {
      if (!was_creeping) creep_.watch(field_, state_.point, state_.velocity, velocity, noise_);
      // The approach to a degenerate minimum never ends, and is given up before rounding moves the point visibly.
      is_at_rest_ = !creep_.is_moving() || (creep_.is_slowing() && has_drifted(0.25));
    }
    // A hidden velocity could take the point to a visible one once it has moved it by √ε.
    if (is_at_rest_ && quiet_->since == Time(0) && field_.is_on_plateau(state_.point))
      horizon_ = time_ + Time(sqrt(epsilon<Scalar>()) / relative_speed(noise_));
  }

  /// Explicit steps may be too short to move the last bit of an entry, or only move it to and fro. The point has then
  /// gone far less than its velocity says.
  bool is_stuck() const {
    using std::pow;
    const auto elapsed = static_cast<Scalar>(time_ - quiet_->since);
    if (is_finite(field_.implicit_cost()) || !(elapsed > Scalar(0))) return false;
    const Scalar least = pow(epsilon<Scalar>(), Scalar(0.25));
    return is_within(state_.point - quiet_->point, elapsed, (state_.velocity.cwiseAbs() / 16).cwiseMax(least * noise_));
  }

  /// A stretch of time in which f is within its rounding error.
  struct Quiet {
    Time since;
    Matrix<Scalar> point;  ///< at that time
    Index steps = 0;
    bool is_tested = false;
    std::optional<Scalar> escape_time{};
  };

  VectorField<Scalar>& field_;
  ExplicitStepper<Scalar> stepper_;
  Scalar tolerance_;
  Time time_{0};
  OdeState<Scalar> state_;
  OdeState<Scalar> next_;  ///< after an accepted step, the state before it
  Matrix<Scalar> error_;
  Matrix<Scalar> sizes_;
  Matrix<Scalar> noise_;
  Vector<Scalar> largest_sizes_;
  Scalar drift_{0};
  std::optional<Quiet> quiet_;
  Creep<Scalar> creep_;
  bool is_at_rest_ = false;
  std::optional<Time> horizon_;  ///< when the rest can no longer be trusted
  bool was_implicit_ = false;
  double explicit_steps_ = 0;
  Scalar explicit_length_;
  Scalar implicit_length_{0};
  Scalar fastest_rate_{0};
};

}  // namespace popgrad::detail
