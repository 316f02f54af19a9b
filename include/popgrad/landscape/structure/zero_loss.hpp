/// Whether a student can copy its teacher, and so has a point of zero loss.
#pragma once

#include "popgrad/landscape/structure/features.hpp"

namespace popgrad::detail {

/// Whether training can make each of the teacher's features with a student of its own, and silence the other students.
/// That is enough for zero loss, and not necessary. Only the parts of `own` that are not trained are read.
template <class Scalar>
bool can_copy(const Student<Scalar>& student, const Network<Scalar>& own, const Network<Scalar>& target) {
  const AnyActivation<Scalar>& activation = student.activation;
  const Trained trained = student.layout.trained();
  // A step is odd up to a constant, for which an optimal output bias makes up.
  const bool is_centred_step =
      activation.ramp.shape == BlurredRamp::Shape::step && student.output_bias == OutputBias::optimal;
  const Parity parity = is_centred_step ? Parity::odd : activation.parity;

  // Student i takes the pre-activation of teacher j times `factor`, and then needs the top weight `top`.
  const auto copies_with = [&](Index i, Index j, const Scalar& factor, const Scalar& top) {
    if (!trained.weights && own.weights.col(i) != target.weights.col(j) * factor) return false;
    return (trained.biases || own.biases(i) == target.biases(j) * factor) && (trained.top || own.top(i) == top);
  };
  const auto copies = [&](Index i, Index j) {
    const Scalar& top = target.top(j);
    if (copies_with(i, j, Scalar(1), top)) return true;
    if (parity != Parity::none) {
      if (copies_with(i, j, Scalar(-1), parity == Parity::odd ? Scalar(-top) : top)) return true;
    }
    const Scalar ratio = own.top(i) == 0 ? Scalar(0) : Scalar(top / own.top(i));
    return activation.is_homogeneous() && ratio > 0 && copies_with(i, j, ratio, own.top(i));
  };
  std::vector<Index> spare;
  for (Index i = 0; i < own.top.size(); ++i) spare.push_back(i);
  for (Index j = 0; j < target.top.size(); ++j) {
    if (target.top(j) == 0) continue;
    const auto match = std::find_if(spare.begin(), spare.end(), [&](Index i) { return copies(i, j); });
    if (match == spare.end()) return false;
    spare.erase(match);
  }
  return std::all_of(spare.begin(), spare.end(), [&](Index i) {
    if (trained.top || own.top(i) == 0) return true;
    const Scalar at_rest = activation.value(trained.biases ? Scalar(0) : own.biases(i));
    return trained.weights && (student.output_bias == OutputBias::optimal || at_rest == 0);
  });
}

template <class Scalar>
bool reaches_zero_loss(const Student<Scalar>& student, const Task<Scalar>& task, Index width) {
  if (task.own_activation) return false;
  if (student.output_bias == OutputBias::fixed && student.fixed.output_bias != task.teacher.output_bias) return false;
  const Network<Scalar> own = standardised(student.at(Matrix<Scalar>::Zero(student.layout.rows(), width)), {});
  const Network<Scalar> teacher = standardised(task.teacher, {});
  return can_copy(student, own, teacher) ||
         can_copy(student, own, merged(student.activation, teacher, Scalar(16 * epsilon<Scalar>())));
}

}  // namespace popgrad::detail
