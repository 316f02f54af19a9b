/// Gradient descent with momentum.
#pragma once

#include <iomanip>

#include "popgrad/core/fields.hpp"
#include "popgrad/solve/methods/method.hpp"
#include "popgrad/solve/shared/diagnosis.hpp"

namespace popgrad {

/// v ← momentum · v + ∇J and θ ← θ − step · v, from v = 0, as in PyTorch's SGD.
struct Momentum {
  double momentum = 0.9;
  /// Steps along ∇J + momentum · v instead.
  bool nesterov = false;

  POPGRAD_FIELDS(momentum, nesterov);
};

namespace detail {

template <>
inline constexpr bool is_method<Momentum> = true;

template <class Scalar>
class Steps<Momentum, Scalar> final : public Stepper<Scalar> {
 public:
  static constexpr bool commutes_with_rotations = true;
  static constexpr bool takes_step = true;

  static std::string described(const char* function, const Momentum& method) {
    check_decay_factor(function, "method.momentum", method.momentum);
    return concatenate(std::setprecision(15), "Momentum(", method.momentum, method.nesterov ? ", nesterov)" : ")");
  }

  Steps(const Momentum& method, const Frame<Scalar>& frame, double step)
      : method_(method),
        frame_(frame),
        step_(step),
        steps_(row_steps(frame, step)),
        velocity_(Matrix<Scalar>::Zero(frame.start().rows(), frame.start().cols())) {}

  Move<Scalar> step(Matrix<Scalar>& point, const Matrix<Scalar>& gradient, const Scalar& /*norm*/) override {
    const Scalar momentum(method_.momentum);
    velocity_ = velocity_ * momentum + gradient;
    move_ = velocity_;
    if (method_.nesterov) move_ = velocity_ * momentum + gradient;
    move_ = steps_.asDiagonal() * move_;
    point -= move_;
    return {move_.norm()};
  }

  /// With the momentum μ, a curvature h is stable if step · h < 2 (1 + μ), and under Nesterov's rule if it is below
  /// that over 1 + 2μ.
  std::string diagnosis(Status status, const Matrix<Scalar>& end, Index count) const override {
    const double limit = 2 * (1 + method_.momentum) / (method_.nesterov ? 1 + 2 * method_.momentum : 1);
    return why_unfinished(frame_, status, end, count, step_, steps_, limit, 1 / (1 - method_.momentum));
  }

 private:
  Momentum method_;
  const Frame<Scalar>& frame_;
  double step_;
  Vector<Scalar> steps_;
  Matrix<Scalar> velocity_;
  Matrix<Scalar> move_;
};

}  // namespace detail
}  // namespace popgrad
