/// Adam (Kingma and Ba, 2015).
#pragma once

#include <iomanip>

#include "popgrad/core/fields.hpp"
#include "popgrad/solve/methods/method.hpp"

namespace popgrad {

/// θ ← θ − step · m / (√v + epsilon), entry by entry, as in PyTorch. m and v are the running means of ∇J and of its
/// square, which decay by `beta1` and `beta2` and are corrected for their start at 0.
struct Adam {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;

  POPGRAD_FIELDS(beta1, beta2, epsilon);
};

namespace detail {

template <>
inline constexpr bool is_method<Adam> = true;

template <class Scalar>
class Steps<Adam, Scalar> final : public Stepper<Scalar> {
 public:
  static constexpr bool commutes_with_rotations = false;
  static constexpr bool takes_step = true;

  static std::string described(const char* function, const Adam& method) {
    check_decay_factor(function, "method.beta1", method.beta1);
    check_decay_factor(function, "method.beta2", method.beta2);
    check_nonnegative_option(function, "method.epsilon", method.epsilon);
    return concatenate(std::setprecision(15), "Adam(", method.beta1, ", ", method.beta2, ", ", method.epsilon, ")");
  }

  /// The step has the unit of a parameter, and epsilon that of a gradient.
  Steps(const Adam& method, const Frame<Scalar>& frame, double step)
      : beta1_(method.beta1),
        beta2_(method.beta2),
        steps_(frame.start().rows()),
        epsilons_(frame.start().rows()),
        mean_(Matrix<Scalar>::Zero(frame.start().rows(), frame.start().cols())),
        square_(mean_) {
    const Rescaling& units = frame.rescaling();
    for (Index r = 0; r < steps_.size(); ++r) {
      steps_(r) = Scalar(std::ldexp(step, -units.rows[r])) * frame.learning_rate(r);
      epsilons_(r) = Scalar(std::ldexp(method.epsilon, units.rows[r] - 2 * units.output));
    }
  }

  Move<Scalar> step(Matrix<Scalar>& point, const Matrix<Scalar>& gradient, const Scalar& /*norm*/) override {
    using std::sqrt;
    mean_ = mean_ * beta1_ + gradient * Scalar(1 - beta1_);
    square_ = square_ * beta2_ + gradient.cwiseAbs2() * Scalar(1 - beta2_);
    mean_weight_ = mean_weight_ * beta1_ + (1 - beta1_);
    square_weight_ = square_weight_ * beta2_ + (1 - beta2_);
    move_ = (square_ / square_weight_).cwiseSqrt().colwise() + epsilons_;
    move_ = steps_.asDiagonal() * over_slopes<Scalar>(mean_ / mean_weight_, move_);
    point -= move_;
    return {move_.norm()};
  }

  std::string diagnosis(Status status, const Matrix<Scalar>& /*end*/, Index count) const override {
    if (status != Status::step_limit || Scalar(count) * (1 - beta2_) < Scalar(20)) return {};
    return "Adam's steps do not shrink with the gradient, so it need not settle; set a loss_target, or finish with "
           "another method";
  }

 private:
  Scalar beta1_;
  Scalar beta2_;
  Vector<Scalar> steps_;
  Vector<Scalar> epsilons_;
  Matrix<Scalar> mean_;
  Matrix<Scalar> square_;
  Matrix<Scalar> move_;
  Scalar mean_weight_{0};  ///< 1 − beta1ⁿ
  Scalar square_weight_{0};
};

}  // namespace detail
}  // namespace popgrad
