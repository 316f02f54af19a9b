/// The symmetries of a network's loss: which directions are flat, and which networks are the same function.
#pragma once

#include <vector>

#include "popgrad/landscape/engine/objective.hpp"
#include "popgrad/landscape/structure.hpp"

namespace popgrad::detail {

/// The size of a standardised network's output if no neurons cancel, to which rounding errors are relative.
template <class Scalar>
Scalar output_scale(const AnyActivation<Scalar>& activation, const Network<Scalar>& standard) {
  using std::abs, std::sqrt;
  const Vector<Scalar> norms = polar(standard.weights).norms;
  Scalar scale = abs(standard.output_bias);
  for (Index p = 0; p < norms.size(); ++p) {
    const Scalar& bias = standard.biases(p);
    Scalar size = norms(p) + abs(bias);
    if (!activation.homogeneous) {
      const NeuronPair<Scalar> itself{norms(p), bias, norms(p), bias, Scalar(1), Scalar(0)};
      try {
        size = 1 + sqrt(abs(activation.moments(itself, Need::loss).value));
      } catch (const QuadratureFailure&) {
        // The loss or gradient at this point reports it, with the neuron's name.
      }
    }
    scale += abs(standard.top(p)) * size;
  }
  return scale;
}

/// Neurons whose outputs are multiples of one function σ(shape · (x, 1)), and the sum of those multiples.
template <class Scalar>
struct Feature {
  Vector<Scalar> shape;
  Scalar weight;
  std::vector<Index> neurons;
};

/// Groups the neurons of a standardised network. Under a homogeneous activation a shape has length 1, and a zero neuron
/// is left out.
template <class Scalar>
std::vector<Feature<Scalar>> features(const AnyActivation<Scalar>& activation, const Network<Scalar>& standard,
                                      const Scalar& tolerance) {
  const Parity parity = activation.parity;
  Matrix<Scalar> shapes = with_biases(standard);
  Vector<Scalar> weights = standard.top;
  if (activation.homogeneous) {
    const Polar<Scalar> u = polar(shapes);
    shapes = u.directions;
    weights.array() *= u.norms.array();
  }
  std::vector<Feature<Scalar>> found;
  for (Index p = 0; p < shapes.cols(); ++p) {
    const Vector<Scalar> shape = shapes.col(p);
    if (activation.homogeneous && first_zero_column(shape) == 0) continue;
    const Scalar reach = tolerance * (std::max)(Scalar(1), Scalar(shape.norm()));
    const auto is_equal = [&](const Feature<Scalar>& f) { return (f.shape - shape).norm() <= reach; };
    auto match = std::find_if(found.begin(), found.end(), [&](const Feature<Scalar>& f) {
      return is_equal(f) || (parity != Parity::none && (f.shape + shape).norm() <= reach);
    });
    if (match == found.end()) match = found.insert(match, {shape, Scalar(0), {}});
    match->weight += parity == Parity::odd && !is_equal(*match) ? Scalar(-weights(p)) : weights(p);
    match->neurons.push_back(p);
  }
  return found;
}

/// A neuron for each feature that has weight, labelled with its bias and its weight. A sign that the activation's
/// parity leaves open is settled by listing both.
template <class Scalar>
Outline<Scalar> network_outline(const AnyActivation<Scalar>& activation, const Network<Scalar>& student,
                                const Network<Scalar>& teacher, const Scalar& tolerance) {
  using std::abs;
  const Parity parity = activation.parity;
  const Index d = student.weights.rows();
  const std::vector<Feature<Scalar>> both[] = {features(activation, student, tolerance),
                                               features(activation, teacher, Scalar(16 * epsilon<Scalar>()))};
  Scalar heaviest(0);
  for (const auto& list : both) {
    for (const auto& feature : list) heaviest = (std::max)(heaviest, Scalar(abs(feature.weight)));
  }
  Matrix<Scalar> columns(d + 2, 2 * static_cast<Index>(both[0].size() + both[1].size()));
  Index count = 0;
  Index students = 0;
  for (const auto& list : both) {
    students = count;
    for (const auto& feature : list) {
      if (abs(feature.weight) <= tolerance * heaviest) continue;
      const bool is_flipped = parity == Parity::odd && feature.weight < 0;
      Scalar length(is_flipped ? -1 : 1);
      if (activation.homogeneous) length *= abs(feature.weight);
      for (int side = 1; side >= (parity == Parity::even ? -1 : 1); side -= 2) {
        columns.col(count).head(d + 1) = feature.shape * Scalar(side * length);
        columns(d + 1, count++) = is_flipped ? Scalar(-feature.weight) : feature.weight;
      }
    }
  }
  return {columns.topLeftCorner(d, count), columns.bottomLeftCorner(2, count), students};
}

/// The dimension of the set of parameters that give the student's loss by symmetry: moves that no input can see,
/// rotations that fix the teacher, and weight passed between the lengths and top weights of one feature's neurons.
template <class Scalar>
Index symmetry_dimension(const NetworkObjective<Scalar>& objective, const Network<Scalar>& student,
                         const Scalar& tolerance) {
  const AnyActivation<Scalar>& activation = objective.activation();
  const NetworkCoordinates<Scalar>& coordinates = objective.coordinates();
  const GaussianInputs<Scalar>& inputs = coordinates.inputs();
  const Trained trained = coordinates.trained();
  const Network<Scalar> standard = standardised(student, inputs);
  Index flat = 0;
  bool is_bias_free = trained.biases;
  if (trained.weights) {
    // Fixed biases tie the rotations to the mean too, unless a weight that meets only the mean can act as a bias.
    Matrix<Scalar> anchors = objective.standard_teacher().weights;
    if (!trained.biases && inputs.mean().size() > 0) {
      Vector<Scalar> mean = inputs.mean();
      if (inputs.factor().size() > 0) {
        mean = Eigen::ColPivHouseholderQR<Matrix<Scalar>>(inputs.factor()).solve(inputs.mean());
        is_bias_free = !((inputs.factor() * mean - inputs.mean()).norm() <= tolerance * inputs.mean().norm());
      }
      if (!is_bias_free) anchors = side_by_side<Scalar>(anchors, mean);
    }
    const bool is_constant = inputs.factor().size() > 0 && first_zero_column(inputs.factor()) == 0;
    const Index seen = (is_constant ? 0 : coordinates.standard_dimension()) + (is_bias_free ? 1 : 0);
    flat += student.weights.cols() * (coordinates.dimension() + (trained.biases ? 1 : 0) - seen);
    flat += orbit_dimension(standard.weights, anchors, tolerance);
  }

  for (const auto& feature : features(activation, standard, tolerance)) {
    Index handles = 0;
    for (const Index i : feature.neurons) {
      const bool weights_scale = trained.weights || first_zero_column(standard.weights.col(i)) == 0;
      const bool bias_scales =
          is_bias_free || (trained.weights && (student.biases.size() == 0 || student.biases(i) == 0));
      handles += (trained.top ? 1 : 0) + (activation.homogeneous && weights_scale && bias_scales ? 1 : 0);
    }
    flat += (std::max)(handles - 1, Index(0));
  }
  return flat;
}

/// Whether training can make each teacher neuron's output with a student of its own, and silence the other students.
/// That is enough for zero loss, and not necessary. Only the parts of `student` that are not trained are read.
template <class Scalar>
bool can_copy(const NetworkObjective<Scalar>& objective, const Network<Scalar>& student,
              const Network<Scalar>& teacher) {
  using std::abs;
  const AnyActivation<Scalar>& activation = objective.activation();
  const Trained trained = objective.coordinates().trained();
  if (!objective.is_output_bias_optimal() && student.output_bias != teacher.output_bias) return false;
  const Network<Scalar> own = standardised(student, {});
  const Network<Scalar> target = standardised(teacher, {});

  // Student i takes the pre-activation of teacher j times `factor`, and then needs the top weight `top`.
  const auto copies_with = [&](Index i, Index j, const Scalar& factor, const Scalar& top) {
    return (trained.weights || own.weights.col(i) == target.weights.col(j) * factor) &&
           (trained.biases || own.biases(i) == target.biases(j) * factor) && (trained.top || own.top(i) == top);
  };
  const auto copies = [&](Index i, Index j) {
    const Scalar& top = target.top(j);
    if (copies_with(i, j, Scalar(1), top)) return true;
    if (activation.parity != Parity::none) {
      if (copies_with(i, j, Scalar(-1), activation.parity == Parity::odd ? Scalar(-top) : top)) return true;
    }
    return activation.homogeneous && own.top(i) * top > 0 && copies_with(i, j, Scalar(top / own.top(i)), own.top(i));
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
    const Scalar bias = trained.biases ? Scalar(0) : own.biases(i);
    const Scalar at_rest = activation.constant_moments(against_bias(Scalar(0), bias), Need::loss).value;
    return trained.weights && (objective.is_output_bias_optimal() || abs(at_rest) <= 16 * epsilon<Scalar>());
  });
}

}  // namespace popgrad::detail
