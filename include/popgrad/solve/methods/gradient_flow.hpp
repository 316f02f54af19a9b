/// The gradient flow as a method of descent.
#pragma once

#include <iomanip>

#include "popgrad/core/fields.hpp"
#include "popgrad/solve/methods/method.hpp"
#include "popgrad/solve/shared/diagnosis.hpp"
#include "popgrad/solve/shared/gradient_field.hpp"
#include "popgrad/solve/shared/polish.hpp"

namespace popgrad {

/// θ′ = −∇J, followed to its end: the limit of gradient descent for a small step. A step is one of the integrator.
struct GradientFlow {
  /// As in FlowOptions. Only the end matters here, so by default it is 1.5e-8 in doubles.
  std::optional<double> tolerance{};

  POPGRAD_FIELDS(tolerance);
};

namespace detail {

template <>
inline constexpr bool is_method<GradientFlow> = true;

template <class Scalar>
class Steps<GradientFlow, Scalar> final : public Stepper<Scalar> {
 public:
  static constexpr bool commutes_with_rotations = true;
  static constexpr bool takes_step = false;

  static std::string described(const char* function, const GradientFlow& method) {
    check_positive_option(function, "method.tolerance", method.tolerance.value_or(1));
    return method.tolerance ? concatenate(std::setprecision(15), "GradientFlow(", *method.tolerance, ")")
                            : "GradientFlow";
  }

  Steps(const GradientFlow& method, const Frame<Scalar>& frame, double /*step*/)
      : frame_(frame), run_(frame, tolerance_or_default<Scalar>(method.tolerance, 0.5)) {}

  void gradient(const Problem<Scalar>& /*problem*/, const Matrix<Scalar>& point, Matrix<Scalar>& result) override {
    run_.field().gradient(point, result);
  }

  Move<Scalar> step(Matrix<Scalar>& point, const Matrix<Scalar>& /*gradient*/, const Scalar& /*norm*/) override {
    Integrator<Scalar>& integrator = run_.integrator();
    const auto forever = (std::numeric_limits<typename Integrator<Scalar>::Time>::max)();
    neuron_ = run_.vanished_neuron();
    if (neuron_ >= 0) return {Scalar(0), Status::zero_neuron};
    if (integrator.has_reached(forever)) return settle(point);
    if (integrator.is_unresolved()) return {Scalar(0), Status::unresolved};
    integrator.step_towards(forever);
    const Scalar distance = (integrator.point() - point).norm();
    point = integrator.point();
    return {distance};
  }

  std::string diagnosis(Status status, const Matrix<Scalar>& end, Index /*count*/) const override {
    return why_ended(frame_, status, end, neuron_);
  }

 private:
  /// The integrator rests at some times the rounding error of the gradient, which in floats is above the tolerance.
  /// Newton's method goes the rest of the way, once.
  Move<Scalar> settle(Matrix<Scalar>& point) {
    using std::pow;
    if (std::exchange(has_settled_, true) || !run_.has_hessian()) return {Scalar(0), Status::unresolved};
    const Problem<Scalar>& problem = frame_.problem();
    const Scalar radius = pow(epsilon<Scalar>(), Scalar(0.25)) * scaled_length(problem, point);
    const Matrix<Scalar> before = std::exchange(point, polish(problem, point, radius).point);
    return {(point - before).norm()};
  }

  const Frame<Scalar>& frame_;
  FlowRun<Scalar> run_;
  Index neuron_ = -1;
  bool has_settled_ = false;
};

}  // namespace detail
}  // namespace popgrad
