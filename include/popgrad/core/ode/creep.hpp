/// Tells a very slow motion from rest.
///
/// A field states a bound on its rounding error, and the true error is often far less. A velocity within that bound may
/// still have several digits, and lead out of a plateau in the end. So the error is measured.
#pragma once

#include <cmath>

#include "popgrad/core/ode/vector_field.hpp"

namespace popgrad::detail {

/// For each entry, the error of `velocity`, which is f(y). Over a relative move of ε^⅔, the second difference of f is
/// rounding alone, and the first gives what the last bit of y does.
template <class Scalar>
Matrix<Scalar> measured_noise(VectorField<Scalar>& field, const Matrix<Scalar>& y, const Matrix<Scalar>& velocity) {
  using std::abs, std::pow;
  const Scalar share = pow(epsilon<Scalar>(), Scalar(2) / 3);
  Matrix<Scalar> noise = Matrix<Scalar>::Zero(y.rows(), y.cols());
  Matrix<Scalar> move = y;
  Matrix<Scalar> ahead = y;
  Matrix<Scalar> behind = y;
  for (Index probe = 0; probe < 4; ++probe) {
    for (Index n = 0; n < y.size(); ++n)
      move(n) = y(n) * share * Scalar(std::sin(static_cast<double>((4 * n + probe + 1) * (4 * n + probe + 1))));
    field.velocity(y + move, ahead);
    field.velocity(y - move, behind);
    for (Index n = 0; n < y.size(); ++n) {
      const Scalar error =
          abs(ahead(n) + behind(n) - 2 * velocity(n)) + abs(ahead(n) - behind(n)) * epsilon<Scalar>() / share;
      noise(n) = (std::max)(noise(n), Scalar(error / 2));
    }
  }
  return noise;
}

/// Follows the entries whose velocity is within the field's bound, and yet beyond its measured error.
template <class Scalar>
class Creep {
 public:
  bool is_moving() const { return speed_ > Scalar(0); }

  /// Whether the speed has fallen to half of the most that it has had.
  bool is_slowing() const { return 2 * speed_ <= fastest_; }

  /// The rounding errors of f: the measured ones while the point is moving, and otherwise their `bounds`.
  const Matrix<Scalar>& noise(const Matrix<Scalar>& bounds) const { return is_moving() ? noise_ : bounds; }

  void reset() { speed_ = fastest_ = Scalar(0); }

  /// `velocity` is f(y), and `mean` the velocity over the last step. Each can mislead: the first by the errors of stiff
  /// directions, and the second by rounding that an implicit step has spread. So a motion starts only if they agree.
  /// One below ε^¼ of the `bounds` could not be followed far enough to matter.
  void watch(VectorField<Scalar>& field, const Matrix<Scalar>& y, const Matrix<Scalar>& velocity,
             const Matrix<Scalar>& mean, const Matrix<Scalar>& bounds) {
    using std::abs, std::pow;
    const Matrix<Scalar> fresh = measured_noise(field, y, velocity);
    const bool was_moving = is_moving();
    if (!was_moving) noise_ = fresh;
    const Scalar least = pow(epsilon<Scalar>(), Scalar(0.25));
    speed_ = Scalar(0);
    for (Index n = 0; n < y.size(); ++n) {
      noise_(n) = std::min<Scalar>(std::max<Scalar>(fresh(n), noise_(n) / 2), bounds(n));
      const Scalar error = std::max<Scalar>(8 * fresh(n), least * bounds(n));
      const bool agree = abs(velocity(n)) > error && (velocity(n) > Scalar(0)) == (mean(n) > Scalar(0));
      if (bounds(n) > Scalar(0) && abs(mean(n)) > error && (was_moving || agree))
        speed_ = std::max<Scalar>(speed_, abs(mean(n)) / bounds(n));
    }
    fastest_ = is_moving() ? (std::max)(fastest_, speed_) : Scalar(0);
  }

 private:
  Matrix<Scalar> noise_;
  Scalar speed_{0};  ///< over the bound
  Scalar fastest_{0};
};

}  // namespace popgrad::detail
