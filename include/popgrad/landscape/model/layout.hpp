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
  static Layout of(Trained trained, Index dimension, Index heads = 1) {
    return {trained.weights ? dimension : 0, trained.top ? heads : 0, trained.biases ? 1 : 0};
  }

  /// For a point with so many rows.
  static Layout of_rows(Trained trained, Index rows, Index heads = 1) {
    return of(trained, std::max<Index>(0, rows - of(trained, 0, heads).rows()), heads);
  }

  Index top_row() const { return weights; }
  Index bias_row() const { return weights + heads; }
  Index rows() const { return weights + heads + biases; }
  Trained trained() const { return {weights > 0, heads > 0, biases > 0}; }

  /// Whether the pre-activations move. If not, the loss is quadratic.
  bool moves_first_layer() const { return weights + biases > 0; }

  /// A task reads one head. This is where a row of the task's own point lies.
  Index row_of(Index own_row, Index head) const {
    if (own_row < weights || heads == 0) return own_row;
    return own_row == weights ? weights + head : own_row + heads - 1;
  }

  /// The point of a task that reads this head.
  template <class Scalar>
  Matrix<Scalar> of_head(const Matrix<Scalar>& point, Index head) const {
    if (heads <= 1) return point;
    Matrix<Scalar> own(weights + 1 + biases, point.cols());
    own << point.topRows(weights), point.row(top_row() + head), point.bottomRows(biases);
    return own;
  }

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

  /// The trained parts of a network. Empty top weights stand for `top`. Every head gets the same.
  template <class Scalar>
  Matrix<Scalar> pack(const Network<Scalar>& network, int top = 1) const {
    const Index count = network.weights.cols();
    Matrix<Scalar> point(rows(), count);
    if (weights > 0) point.topRows(weights) = network.weights;
    for (Index r = top_row(); r < bias_row(); ++r) point.row(r) = or_constant(network.top, count, top).transpose();
    if (biases > 0) point.row(bias_row()) = or_constant(network.biases, count, 0).transpose();
    return point;
  }

  /// `fixed`, with its trained parts replaced. The top weights are those of the first head.
  template <class Scalar>
  Network<Scalar> unpack(const MatrixView<Scalar>& point, Network<Scalar> fixed = {}) const {
    if (weights > 0) fixed.weights = point.topRows(weights);
    if (heads > 0) fixed.top = point.row(top_row()).transpose();
    if (biases > 0) fixed.biases = point.row(bias_row()).transpose();
    return fixed;
  }
};

}  // namespace popgrad::detail
