/// The default method.
#pragma once

#include "popgrad/solve/methods/method.hpp"
#include "popgrad/solve/shared/diagnosis.hpp"

namespace popgrad {

/// θ ← θ − step · ∇J.
struct GradientDescent {};

namespace detail {

template <>
inline constexpr bool is_method<GradientDescent> = true;

template <class Scalar>
class Steps<GradientDescent, Scalar> final : public Stepper<Scalar> {
 public:
  static constexpr bool commutes_with_rotations = true;
  static constexpr bool takes_step = true;
  static std::string described(const char* /*function*/, GradientDescent /*method*/) { return "GradientDescent"; }

  Steps(GradientDescent /*method*/, const Frame<Scalar>& frame, double step)
      : frame_(frame),
        step_(step),
        steps_(row_steps(frame, step)),
        longest_(largest_entry(steps_)),
        is_uniform_((steps_.array() == longest_).all()) {}

  Move<Scalar> step(Matrix<Scalar>& point, const Matrix<Scalar>& gradient, const Scalar& norm) override {
    if (is_uniform_) {
      point -= gradient * longest_;
    } else {
      point -= steps_.asDiagonal() * gradient;
    }
    return {longest_ * norm};
  }

  std::string diagnosis(Status status, const Matrix<Scalar>& end, Index count) const override {
    return why_unfinished(frame_, status, end, count, step_, steps_);
  }

 private:
  const Frame<Scalar>& frame_;
  double step_;
  Vector<Scalar> steps_;
  Scalar longest_;
  bool is_uniform_;
};

}  // namespace detail
}  // namespace popgrad
