/// What the descent loop asks of a method.
#pragma once

#include <memory>
#include <string>

#include "popgrad/solve/shared/frame.hpp"
#include "popgrad/solve/shared/pulse.hpp"
#include "popgrad/solve/status.hpp"

namespace popgrad::detail {

/// What one step did.
template <class Scalar>
struct Move {
  Scalar distance{};            ///< at most
  std::optional<Status> end{};  ///< why there can be no step
};

/// One run of a method, in a frame's working coordinates.
template <class Scalar>
class Stepper {
 public:
  virtual ~Stepper() = default;

  /// What the loop tests and steps from. A method that ends on kinks gives the least subgradient.
  virtual void gradient(const Problem<Scalar>& problem, const Matrix<Scalar>& point, Matrix<Scalar>& result) {
    problem.gradient(point, result);
  }

  /// Moves the point, whose gradient has the given norm. The caller retracts it.
  virtual Move<Scalar> step(Matrix<Scalar>& point, const Matrix<Scalar>& gradient, const Scalar& norm) = 0;

  /// The same where the gradient is below its tolerance.
  virtual Move<Scalar> leave(Matrix<Scalar>& /*point*/) { return {Scalar(0), Status::converged}; }

  /// Why a run that ended after `count` steps has not converged, if that is known.
  virtual std::string diagnosis(Status status, const Matrix<Scalar>& end, Index count) const = 0;

  /// The loop sets it, for a method whose steps can take long.
  Pulse pulse;
};

/// Each method specialises this as a Stepper with the constructor (method, frame, step), and with
///
///   commutes_with_rotations      only then may it run in the span of the neurons
///   takes_step                   whether it reads `step`
///   described(function, method)  which checks its fields, and returns its name with them
template <class Method, class Scalar>
class Steps;

template <class Type>
inline constexpr bool is_method = false;

/// A method behind one type, so that the loop is compiled once, and a method only by those who use it.
template <class Scalar>
struct AnyMethod {
  std::string description;
  bool commutes_with_rotations;
  bool takes_step;
  std::function<std::unique_ptr<Stepper<Scalar>>(const Frame<Scalar>&, double step)> start;
};

/// A method may overload this.
template <class Method, class Scalar>
std::unique_ptr<Stepper<Scalar>> stepper_of(const Method& method, const Frame<Scalar>& frame, double step) {
  return std::make_unique<Steps<Method, Scalar>>(method, frame, step);
}

template <class Scalar, class Method>
AnyMethod<Scalar> any_method(const char* function, const Method& method) {
  using Own = Steps<Method, Scalar>;
  return {Own::described(function, method), Own::commutes_with_rotations, Own::takes_step,
          [method](const Frame<Scalar>& frame, double step) { return stepper_of(method, frame, step); }};
}

/// The step of each row, in working units.
template <class Scalar>
Vector<Scalar> row_steps(const Frame<Scalar>& frame, double step) {
  return frame.rates() * Scalar(std::ldexp(step, frame.rate_exponent()));
}

inline void check_decay_factor(const char* function, const char* name, double factor) {
  check_option(factor >= 0 && factor < 1, function, name, factor, "at least 0 and below 1");
}

}  // namespace popgrad::detail
