/// Gradients, steps and distances in the units of a point, where D are its slopes.
#pragma once

#include "popgrad/landscape/model/problem.hpp"

namespace popgrad::detail {

/// Whether the loss is known to be a mean square. Of a user's own landscape only the traits can tell.
template <class Scalar>
bool is_never_negative(const Problem<Scalar>& problem) {
  const LandscapeTraits<Scalar>& own = problem.model().objective_traits;
  return own.reaches_zero_loss || own.function_distance;
}

/// G / D, entry by entry, and 0 for an entry that the output does not depend on.
template <class Scalar>
Matrix<Scalar> over_slopes(Matrix<Scalar> entries, const Matrix<Scalar>& slopes) {
  for (Index n = 0; n < entries.size(); ++n)
    entries(n) = slopes(n) > Scalar(0) ? Scalar(entries(n) / slopes(n)) : Scalar(0);
  return entries;
}

template <class Scalar>
Matrix<Scalar> scaled_gradient(const Problem<Scalar>& problem, const Matrix<Scalar>& point,
                               const Matrix<Scalar>& slopes) {
  Matrix<Scalar> gradient = point;
  problem.gradient(point, gradient);
  return over_slopes(std::move(gradient), slopes);
}

/// The point after a step of D θ, on its constraint.
template <class Scalar>
Matrix<Scalar> moved(const Problem<Scalar>& problem, const Matrix<Scalar>& point, Matrix<Scalar> step,
                     const Matrix<Scalar>& slopes) {
  Matrix<Scalar> result = point + over_slopes(std::move(step), slopes);
  problem.retract(result);
  return result;
}

/// ‖D (θ − θ′)‖.
template <class Scalar>
Scalar scaled_distance(const Matrix<Scalar>& point, const Matrix<Scalar>& other, const Matrix<Scalar>& slopes) {
  return (point - other).cwiseProduct(slopes).norm();
}

/// ‖G / D‖, a gradient's norm in the unit of the output. An entry that the output does not depend on counts as zero.
template <class Scalar>
Scalar scaled_norm(const Matrix<Scalar>& gradient, const Matrix<Scalar>& slopes) {
  using std::sqrt;
  Scalar sum(0);
  for (Index n = 0; n < gradient.size(); ++n) {
    const Scalar entry = slopes(n) > Scalar(0) ? Scalar(gradient(n) / slopes(n)) : Scalar(0);
    sum += entry * entry;
  }
  return sqrt(sum);
}

}  // namespace popgrad::detail
