/// Merges the neurons that compute multiples of one function, and gives a network's canonical form from those.
#pragma once

#include <algorithm>
#include <vector>

#include "popgrad/landscape/structure/units.hpp"

namespace popgrad::detail {

/// Neurons whose outputs are multiples of one function σ(shape · (x, 1)), and the sum of those multiples.
template <class Scalar>
struct Feature {
  Vector<Scalar> shape;
  Scalar weight;
  std::vector<Index> neurons;
  std::vector<Scalar> multiples;  ///< of each neuron, before its top weight
};

/// Groups the neurons of a standardised network that agree to the relative `tolerance`. Under a homogeneous activation
/// a feature's shape has length 1, and a zero neuron is left out.
template <class Scalar>
std::vector<Feature<Scalar>> features(const ActivationForm& activation, const Network<Scalar>& standard,
                                      const Scalar& tolerance) {
  const bool homogeneous = activation.is_homogeneous();
  const Parity parity = activation.parity;
  Matrix<Scalar> shapes = with_biases(standard);
  const Polar<Scalar> u = polar(shapes);
  if (homogeneous) shapes = u.directions;
  // A smooth activation is nearly linear below 1, where neurons differ only if they do beside the longest.
  const Scalar least_unit = homogeneous ? Scalar(1) : std::min<Scalar>(Scalar(1), largest_entry(u.norms));
  std::vector<Feature<Scalar>> found;
  for (Index p = 0; p < shapes.cols(); ++p) {
    if (homogeneous && u.norms(p) == 0) continue;
    const Scalar reach = tolerance * (homogeneous ? least_unit : std::max(least_unit, u.norms(p)));
    int side = 1;
    auto match = std::find_if(found.begin(), found.end(), [&](const Feature<Scalar>& feature) {
      side = parity != Parity::none && feature.shape.dot(shapes.col(p)) < 0 ? -1 : 1;
      return (feature.shape - shapes.col(p) * Scalar(side)).norm() <= reach;
    });
    if (match == found.end()) {
      found.push_back({shapes.col(p), Scalar(0), {}, {}});
      match = found.end() - 1;
      side = 1;
    }
    match->multiples.push_back((homogeneous ? u.norms(p) : Scalar(1)) * Scalar(parity == Parity::odd ? side : 1));
    match->weight += standard.top(p) * match->multiples.back();
    match->neurons.push_back(p);
  }
  return found;
}

/// The network with one neuron for each feature.
template <class Scalar>
Network<Scalar> merged(const AnyActivation<Scalar>& activation, const Network<Scalar>& standard,
                       const Scalar& tolerance) {
  const std::vector<Feature<Scalar>> found = features(activation, standard, tolerance);
  const Index d = standard.weights.rows();
  const auto count = static_cast<Index>(found.size());
  Network<Scalar> result{Matrix<Scalar>(d, count), Vector<Scalar>(count), Vector<Scalar>(count), standard.output_bias};
  for (Index p = 0; p < count; ++p) {
    result.weights.col(p) = found[p].shape.head(d);
    result.biases(p) = found[p].shape(d);
    result.top(p) = found[p].weight;
  }
  return result;
}

/// A neuron for each feature that adds to the output, labelled with its bias and its weight, in multiples of the
/// teacher's heaviest. A sign that the activation's parity leaves open is settled by listing both.
template <class Scalar>
CanonicalForm<Scalar> canonical_form(const AnyActivation<Scalar>& own_activation, const Network<Scalar>& student,
                                     const AnyActivation<Scalar>& teacher_activation,
                                     const Network<Scalar>& merged_teacher, const Scalar& tolerance) {
  using std::abs;
  const Index d = student.weights.rows();
  const Network<Scalar> own = merged(own_activation, student, tolerance);
  const Scalar heaviest = largest_entry(largest_entry(merged_teacher.top) > 0 ? merged_teacher.top : own.top);
  const auto terms_of = [&](const AnyActivation<Scalar>& activation, const Network<Scalar>& network) -> Vector<Scalar> {
    return neuron_sizes(activation, network).values.cwiseProduct(network.top);
  };
  const Vector<Scalar> terms[] = {terms_of(own_activation, own), terms_of(teacher_activation, merged_teacher)};
  const Scalar negligible = tolerance * largest_entry(terms[terms[1].size() > 0 ? 1 : 0]);

  Matrix<Scalar> columns(d + 2, 2 * (own.top.size() + merged_teacher.top.size()));
  Index count = 0;
  Index students = 0;
  for (const int part : {0, 1}) {
    const Network<Scalar>& network = part == 0 ? own : merged_teacher;
    const AnyActivation<Scalar>& activation = part == 0 ? own_activation : teacher_activation;
    students = count;
    for (Index p = 0; p < network.top.size(); ++p) {
      if (abs(terms[part](p)) <= negligible) continue;
      const Scalar weight = network.top(p) / heaviest;
      const bool is_flipped = activation.parity == Parity::odd && weight < 0;
      const Scalar length =
          Scalar(is_flipped ? -1 : 1) * (activation.is_homogeneous() ? Scalar(abs(weight)) : Scalar(1));
      for (int side = 1; side >= (activation.parity == Parity::even ? -1 : 1); side -= 2) {
        columns.col(count).head(d) = network.weights.col(p) * Scalar(side * length);
        columns(d, count) = network.biases(p) * Scalar(side * length);
        columns(d + 1, count++) = is_flipped ? Scalar(-weight) : weight;
      }
    }
  }
  return {columns.block(0, 0, d, count), columns.block(d, 0, 2, count), students};
}

}  // namespace popgrad::detail
