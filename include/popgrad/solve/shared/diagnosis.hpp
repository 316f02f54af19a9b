/// Why a descent did not converge, where that can be told.
#pragma once

#include <string>

#include "popgrad/solve/shared/kink_rules.hpp"
#include "popgrad/solve/shared/shifted_factor.hpp"
#include "popgrad/solve/status.hpp"

namespace popgrad::detail {

/// The largest step · curvature that a few more steps from `point` meet, by secants. Rounding noise does not count.
template <class Scalar>
Scalar largest_step_curvature(const Problem<Scalar>& problem, Matrix<Scalar> point, const Vector<Scalar>& steps) {
  const Units<Scalar> units = problem.units(point);
  Matrix<Scalar> gradient = point;
  Matrix<Scalar> next = point;
  problem.gradient(point, gradient);
  Scalar largest(0);
  for (int n = 0; n < 64 && largest < Scalar(2); ++n) {
    if (scaled_norm(gradient, units.slopes) <= Scalar(64) * epsilon<Scalar>() * units.output) break;
    const Matrix<Scalar> move = steps.asDiagonal() * gradient;
    point -= move;
    if (!is_finite(point.norm())) return std::numeric_limits<Scalar>::infinity();
    problem.retract(point);
    problem.gradient(point, next);
    const Scalar product = (gradient - next).cwiseProduct(move).sum() / gradient.cwiseProduct(move).sum();
    if (!(product <= largest)) largest = product;
    gradient.swap(next);
  }
  return largest;
}

/// The longest neuron or top weight of the start and the teacher.
template <class Scalar>
Scalar ordinary_norm(const Problem<Scalar>& problem, const Matrix<Scalar>& start) {
  const Network<Scalar>& teacher = problem.traits().teacher;
  return (std::max)({largest_entry(column_norms(start)), largest_entry(column_norms(teacher.weights)),
                     problem.traits().layers.top ? largest_entry(teacher.top) : Scalar(0)});
}

/// The longest neuron, if it has 16 times the ordinary norm, or -1.
template <class Scalar>
Index outgrown_neuron(const Frame<Scalar>& frame, const Matrix<Scalar>& point) {
  if (point.size() == 0) return -1;
  Index longest = 0;
  const Scalar norm = column_norms(point).maxCoeff(&longest);
  return norm > 16 * ordinary_norm(frame.problem(), frame.start()) ? longest : -1;
}

template <class Scalar>
std::string escape_of(const Frame<Scalar>& frame, const Matrix<Scalar>& end, Index neuron) {
  return concatenate("the weights seem to be leaving for infinity: the norm of neuron ", neuron, " has grown to ",
                     column_norms(frame.lift(end))(neuron));
}

/// The diagnosis of a method that chooses its own steps, and so always lowers the loss.
template <class Scalar>
std::string why_ended(const Frame<Scalar>& frame, Status status, const Matrix<Scalar>& end, Index zero_neuron) {
  if (status == Status::diverged) return "the weights are leaving for infinity";
  if (status == Status::zero_neuron)
    return concatenate("neuron ", zero_neuron, " reached zero, where the loss has a kink");
  if (status != Status::unresolved) return {};
  if (const Index neuron = outgrown_neuron(frame, end); neuron >= 0) return escape_of(frame, end, neuron);
  if (frame.problem().kinks() && end.size() > largest_factored_size)
    return concatenate("it has met a kink; TrustRegion follows those only for up to ", largest_factored_size,
                       " parameters");
  return "rounding hides any further descent, but the gradient is above its tolerance";
}

/// A neuron that is twice as long as the start and the teacher and still grows, or -1. On the way to infinity the speed
/// falls like t^−p with p near 1 or below, where a run that converges has a p that grows with t.
template <class Scalar>
Index escaping_neuron(const Problem<Scalar>& problem, const Matrix<Scalar>& start, const Matrix<Scalar>& end,
                      const Vector<Scalar>& steps, Index count) {
  const Scalar ordinary = ordinary_norm(problem, start);
  Matrix<Scalar> gradient = end;
  Matrix<Scalar> next = end;
  problem.gradient(end, gradient);
  const Matrix<Scalar> move = steps.asDiagonal() * gradient;
  problem.gradient(end - move, next);
  const Scalar decay = Scalar(count) * (1 - next.norm() / gradient.norm());
  if (!(decay > Scalar(0.3) && decay < Scalar(1.3))) return -1;
  for (Index i = 0; i < end.cols(); ++i) {
    const Scalar norm = end.col(i).norm();
    const Scalar growth = -Scalar(count) * end.col(i).dot(move.col(i)) / (norm * norm);
    if (norm > 2 * ordinary && growth > Scalar(0.02)) return i;
  }
  return -1;
}

/// For a run from the frame's start that took `count` steps of length `step` to the working point `end`. `steps` holds
/// that length for each row, in working units. The method is stable for step · curvature < `limit`, and its steady
/// steps are `gain` times those of gradient descent. Empty if nothing is known.
template <class Scalar>
std::string why_unfinished(const Frame<Scalar>& frame, Status status, const Matrix<Scalar>& end, Index count,
                           double step, const Vector<Scalar>& steps, double limit = 2, double gain = 1) {
  const bool has_diverged = status == Status::diverged;
  if (!has_diverged && (status != Status::step_limit || count < 100)) return {};
  if (const KinkRules<Scalar>* kinks = frame.problem().kinks(); kinks && !has_diverged) {
    if (auto reason = kinks->why_unfinished(frame.problem(), end, steps * Scalar(2 / limit), gain * limit / 2))
      return *reason;
  }
  // An oscillation of period 2 has a product of 2 exactly, but for rounding.
  const auto product = static_cast<double>(largest_step_curvature(frame.problem(), has_diverged ? frame.start() : end,
                                                                  Vector<Scalar>(steps * Scalar(2 / limit))));
  if (!(product < 1.99)) {
    return concatenate("the step, ", step, ", is not below ", limit, " over the curvature",
                       is_finite(product) ? concatenate(", which reaches ", product * limit / 2 / step) : "");
  }
  if (has_diverged) return "the weights are leaving for infinity";
  const Index neuron =
      escaping_neuron(frame.problem(), frame.start(), end, Vector<Scalar>(steps * Scalar(gain)), count);
  return neuron < 0 ? "" : escape_of(frame, end, neuron);
}

}  // namespace popgrad::detail
