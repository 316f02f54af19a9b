/// A pair of neurons under any two ramps, of which at least one is blurred: the sum over both mixtures.
#pragma once

#include "popgrad/kernel/pair/blurred_ramp.hpp"
#include "popgrad/kernel/pair/logistic.hpp"

namespace popgrad::detail {

/// The noise of a ramp as a mixture of normal ones, before its scale.
template <class Scalar>
const std::vector<MixtureNode<Scalar>>& noise_mixture(const BlurredRamp& ramp) {
  static const std::vector<MixtureNode<Scalar>> normal{{Scalar(1), Scalar(1)}};
  return ramp.noise == BlurredRamp::Noise::logistic ? logistic_mixture<Scalar>() : normal;
}

inline RampMixture mixture_of(const BlurredRamp& ramp) {
  RampMixture mixture{ramp.shape, ramp.leak, noise_mixture<double>(ramp)};
  for (MixtureNode<double>& node : mixture.nodes) node.blur *= ramp.scale;
  return mixture;
}

/// The highest derivative of R in the shape.
constexpr int depth_of(BlurredRamp::Shape shape) {
  return shape == BlurredRamp::Shape::ramp ? 0 : shape == BlurredRamp::Shape::step ? 1 : 2;
}

/// Turns the rows of R's derivatives into those of σ, which is R, R′ or R − τ²R″.
template <class Scalar, class Table>
void shape_rows(BlurredRamp::Shape shape, const Scalar& blur, int order, Table&& table) {
  for (int i = 0; i <= order; ++i) {
    if (shape == BlurredRamp::Shape::step) table.row(i) = table.row(i + 1);
    if (shape == BlurredRamp::Shape::gelu) table.row(i) -= Scalar(blur * blur) * table.row(i + 2);
  }
}

/// Entry (i, j) is E[σ⁽ⁱ⁾(z) τ⁽ʲ⁾(z′)], for i + j ≤ order ≤ 4. A sharp ramp's neuron must have a norm.
template <class Scalar>
DerivativeTable<Scalar> mixture_table(const BlurredRamp& sigma, const BlurredRamp& tau, const NeuronPair<Scalar>& pair,
                                      int order) {
  const int last = order + (std::max)(depth_of(sigma.shape), depth_of(tau.shape));
  const auto& other_nodes = noise_mixture<Scalar>(tau);
  std::vector<Blurred<Scalar>> others;
  others.reserve(other_nodes.size());
  for (const auto& node : other_nodes)
    others.push_back(blurred<Scalar>(pair.other_norm, Scalar(tau.scale) * node.blur));

  DerivativeTable<Scalar> table = DerivativeTable<Scalar>::Zero();
  for (const auto& node : noise_mixture<Scalar>(sigma)) {
    const Blurred<Scalar> z = blurred<Scalar>(pair.norm, Scalar(sigma.scale) * node.blur);
    DerivativeTable<Scalar> row = DerivativeTable<Scalar>::Zero();
    for (std::size_t n = 0; n < others.size(); ++n) {
      if (node.weight * other_nodes[n].weight < epsilon<Scalar>() / 16) continue;
      DerivativeTable<Scalar> part = blurred_ramp_table(pair, z, others[n], Scalar(sigma.leak), Scalar(tau.leak), last);
      shape_rows(tau.shape, Scalar(Scalar(tau.scale) * other_nodes[n].blur), order, part.transpose());
      row += other_nodes[n].weight * part;
    }
    shape_rows(sigma.shape, Scalar(Scalar(sigma.scale) * node.blur), order, row);
    table += node.weight * row;
  }
  return table;
}

}  // namespace popgrad::detail
