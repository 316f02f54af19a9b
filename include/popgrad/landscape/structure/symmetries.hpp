/// Which directions of a network's landscape are flat, and whether it has a point of zero loss.
#pragma once

#include "popgrad/core/linear_algebra.hpp"
#include "popgrad/landscape/structure/features.hpp"

namespace popgrad::detail {

/// σ if the covariance is σ² I with σ > 0, and otherwise 0.
template <class Scalar>
Scalar isotropic_deviation(const GaussianInputs<Scalar>& inputs) {
  using std::abs;
  const Matrix<Scalar>& factor = inputs.factor();
  if (factor.size() == 0) return Scalar(1);
  if (factor.rows() != factor.cols()) return Scalar(0);
  // The factor is V Λ^½ with orthonormal V, but for a scaling of its rows to variance 1.
  const Vector<Scalar> norms = column_norms(side_by_side(factor, transposed(factor)));
  const Scalar rounding = 4 * Scalar(factor.rows()) * epsilon<Scalar>() * norms(0);
  const auto differs = [&](const Scalar& norm) { return !(abs(norm - norms(0)) <= rounding); };
  return count_entries(norms, differs) == 0 ? norms(0) : Scalar(0);
}

/// The moves that keep the loss by symmetry: those that no input can see, rotations that fix the teacher, and weight
/// passed between the lengths and top weights of one feature's neurons.
template <class Scalar>
FlatDirections flat_directions(const NetworkSpec<Scalar>& spec, const Matrix<Scalar>& point, const Scalar& tolerance) {
  const NetworkCoordinates<Scalar>& coordinates = spec.coordinates;
  // The loss is then quadratic, so every direction of zero curvature is flat.
  if (!coordinates.moves_first_layer()) return {0, point.cols()};

  const GaussianInputs<Scalar>& inputs = coordinates.inputs();
  const Trained trained = coordinates.trained();
  const Network<Scalar> student = spec.student(point);
  const Network<Scalar> standard = standardised(student, inputs);
  FlatDirections flat;
  bool is_bias_free = trained.biases;
  if (trained.weights) {
    // With fixed biases, rotations must fix μ too. But if μ is not in the range of Σ, w·μ is a free bias.
    Matrix<Scalar> fixed = spec.standard_teacher.weights;
    if (!trained.biases && coordinates.has_mean()) {
      Matrix<Scalar> mean = as_column(inputs.mean());
      if (!coordinates.is_white()) {
        mean = as_column(FactorAlgebra<Scalar>::of(inputs).least_squares(inputs.factor(), inputs.mean()));
        const Scalar missed = distance_between(combinations_of(inputs.factor(), mean), inputs.mean());
        is_bias_free = !(missed <= tolerance * norm_of(inputs.mean()));
      }
      if (!is_bias_free) fixed = side_by_side<Scalar>(fixed, mean);
    }
    const bool is_constant = !coordinates.is_white() && first_zero_column(inputs.factor()) == 0;
    const Index seen = (is_constant ? 0 : coordinates.standard_dimension()) + (is_bias_free ? 1 : 0);
    flat.other += point.cols() * (coordinates.dimension() + (trained.biases ? 1 : 0) - seen);
    (isotropic_deviation(inputs) > 0 ? flat.isometric : flat.other) +=
        orbit_dimension(standard.weights, fixed, tolerance);
  }

  for (const Feature<Scalar>& feature : features(spec.activation, standard, tolerance)) {
    Index scalable = 0;
    for (const Index i : feature.neurons) {
      const bool weights_scale = trained.weights || largest_entry(standard.weights.col(i)) == 0;
      const bool bias_scales =
          is_bias_free || (trained.weights && (student.biases.size() == 0 || student.biases(i) == 0));
      scalable += spec.activation.homogeneous && weights_scale && bias_scales ? 1 : 0;
    }
    const Index tops = trained.top ? static_cast<Index>(feature.neurons.size()) : 0;
    // Where |w| and |a| are in one ratio for all, Σ |a| |w| is a multiple of each layer's squared norm.
    const Index exchanges = trained.top ? std::max<Index>(scalable - 1, 0) : 0;
    flat.isometric += exchanges;
    flat.other += std::max<Index>(tops + scalable - 1, 0) - exchanges;
  }
  return flat;
}

/// Whether training can make each of the teacher's features with a student of its own, and silence the other students.
/// That is enough for zero loss, and not necessary. Only the parts of `own` that are not trained are read.
template <class Scalar>
bool can_copy(const NetworkSpec<Scalar>& spec, const Network<Scalar>& own, const Network<Scalar>& target) {
  using std::abs;
  const ActivationShape<Scalar>& activation = spec.activation;
  const Trained trained = spec.coordinates.trained();

  // Student i takes the pre-activation of teacher j times `factor`, and then needs the top weight `top`.
  const auto copies_with = [&](Index i, Index j, const Scalar& factor, const Scalar& top) {
    for (Index k = 0; !trained.weights && k < own.weights.rows(); ++k) {
      if (own.weights(k, i) != target.weights(k, j) * factor) return false;
    }
    return (trained.biases || own.biases(i) == target.biases(j) * factor) && (trained.top || own.top(i) == top);
  };
  const auto copies = [&](Index i, Index j) {
    const Scalar& top = target.top(j);
    if (copies_with(i, j, Scalar(1), top)) return true;
    if (activation.parity != Parity::none) {
      if (copies_with(i, j, Scalar(-1), activation.parity == Parity::odd ? Scalar(-top) : top)) return true;
    }
    const Scalar ratio = own.top(i) == 0 ? Scalar(0) : Scalar(top / own.top(i));
    return activation.homogeneous && ratio > 0 && copies_with(i, j, ratio, own.top(i));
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
    return trained.weights && (spec.output_bias == OutputBias::optimal || at_rest == 0);
  });
}

template <class Scalar>
bool reaches_zero_loss(const NetworkSpec<Scalar>& spec, Index students) {
  if (spec.own_teacher_activation) return false;
  if (spec.output_bias == OutputBias::fixed && spec.fixed.output_bias != spec.teacher.output_bias) return false;
  const Network<Scalar> own = standardised(spec.student(Matrix<Scalar>::Zero(spec.coordinates.rows(), students)), {});
  const Network<Scalar> teacher = standardised(spec.teacher, {});
  return can_copy(spec, own, teacher) ||
         can_copy(spec, own, merged(spec.activation, teacher, Scalar(16 * epsilon<Scalar>())));
}

}  // namespace popgrad::detail
