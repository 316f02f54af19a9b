/// The layout of a point: which of its rows are weights, top weights and biases.
#pragma once

#include "popgrad/landscape/network.hpp"

namespace popgrad::detail {

/// A point has a column for each neuron, and so many rows of each layer, in this order.
struct Layout {
  Index weights = 0;
  Index heads = 0;  ///< rows of top weights
  Index biases = 0;

  /// For inputs of this dimension.
  static Layout of(Trained trained, Index dimension) {
    return {trained.weights ? dimension : 0, trained.top ? 1 : 0, trained.biases ? 1 : 0};
  }

  /// For a point with so many rows.
  static Layout of_rows(Trained trained, Index rows) {
    return of(trained, std::max<Index>(0, rows - of(trained, 0).rows()));
  }

  Index top_row() const { return weights; }
  Index bias_row() const { return weights + heads; }
  Index rows() const { return weights + heads + biases; }
  Trained trained() const { return {weights > 0, heads > 0, biases > 0}; }

  /// Whether the pre-activations move. If not, the loss is quadratic.
  bool moves_first_layer() const { return weights + biases > 0; }

  /// For each row, its layer's entry in a LayerDecay, LayerRates or the like.
  template <class Scalar, class PerLayer>
  Vector<Scalar> by_row(const PerLayer& values) const {
    Vector<Scalar> result(rows());
    for (Index r = 0; r < rows(); ++r) result(r) = Scalar(of_row(values, r));
    return result;
  }

  template <class PerLayer>
  auto of_row(const PerLayer& values, Index row) const {
    return row < top_row() ? values.weights : row < bias_row() ? values.top : values.biases;
  }

  /// The trained parts of a network. Empty top weights stand for `top`.
  template <class Scalar>
  Matrix<Scalar> pack(const Network<Scalar>& network, int top = 1) const {
    const Index count = network.weights.cols();
    Matrix<Scalar> point(rows(), count);
    if (weights > 0) point.topRows(weights) = network.weights;
    if (heads > 0) point.row(top_row()) = or_constant(network.top, count, top).transpose();
    if (biases > 0) point.row(bias_row()) = or_constant(network.biases, count, 0).transpose();
    return point;
  }

  /// `fixed`, with its trained parts replaced.
  template <class Scalar>
  Network<Scalar> unpack(const MatrixView<Scalar>& point, Network<Scalar> fixed = {}) const {
    if (weights > 0) fixed.weights = point.topRows(weights);
    if (heads > 0) fixed.top = point.row(top_row()).transpose();
    if (biases > 0) fixed.biases = point.row(bias_row()).transpose();
    return fixed;
  }
};

}  // namespace popgrad::detail
