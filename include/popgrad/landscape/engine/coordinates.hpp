/// From the user's parameters to those of the same network on standard inputs, and back for derivatives.
#pragma once

#include "popgrad/landscape/network.hpp"

namespace popgrad::detail {

inline constexpr Trained all_trained{true, true, true};

/// The network that does on N(0, I) what `network` does on `inputs`, with its top weights and biases written out.
template <class Scalar>
Network<Scalar> standardised(const Network<Scalar>& network, const GaussianInputs<Scalar>& inputs) {
  const Index count = network.weights.cols();
  Network<Scalar> standard{network.weights, or_constant(network.top, count, 1), or_constant(network.biases, count, 0),
                           network.output_bias};
  if (inputs.mean().size() > 0) standard.biases += network.weights.transpose().lazyProduct(inputs.mean());
  const Matrix<Scalar>& factor = inputs.factor();
  if (factor.size() == 0) return standard;
  standard.weights = factor.transpose() * network.weights;
  // A neuron in the covariance's null space must come out as zero, not as rounding noise with a direction.
  const Vector<Scalar> noise = factor.cwiseAbs().rowwise().maxCoeff() * Scalar(4 * epsilon<Scalar>());
  for (Index p = 0; p < count; ++p) {
    auto column = standard.weights.col(p);
    if (column.cwiseAbs().maxCoeff() <= noise.dot(network.weights.col(p).cwiseAbs())) column.setZero();
  }
  return standard;
}

/// A standardised network's weights, with its biases as one more row.
template <class Scalar>
Matrix<Scalar> with_biases(const Network<Scalar>& standard) {
  Matrix<Scalar> neurons(standard.weights.rows() + 1, standard.weights.cols());
  neurons.topRows(standard.weights.rows()) = standard.weights;
  neurons.row(standard.weights.rows()) = standard.biases.transpose();
  return neurons;
}

/// The layout of a parameter matrix: a column for each neuron, holding whichever of its weights, top weight and bias
/// are trained. A standard column holds all three, for standard inputs, and is an affine function of the former.
template <class Scalar>
class NetworkCoordinates {
 public:
  NetworkCoordinates(Index dimension, Trained trained, GaussianInputs<Scalar> inputs)
      : dimension_(dimension), trained_(trained), inputs_(std::move(inputs)) {}

  Index dimension() const { return dimension_; }
  Trained trained() const { return trained_; }
  const GaussianInputs<Scalar>& inputs() const { return inputs_; }

  Index weight_rows() const { return trained_.weights ? dimension_ : 0; }
  Index top_row() const { return weight_rows(); }
  Index bias_row() const { return top_row() + (trained_.top ? 1 : 0); }
  Index rows() const { return bias_row() + (trained_.biases ? 1 : 0); }
  Index standard_dimension() const { return is_white() ? dimension_ : inputs_.factor().cols(); }

  /// Whether the pre-activations move. If not, the loss is quadratic.
  bool moves_first_layer() const { return trained_.weights || trained_.biases; }

  /// The trained parts of a network. Empty top weights stand for `top`.
  Matrix<Scalar> pack(const Network<Scalar>& network, int top = 1) const {
    const Index count = network.weights.cols();
    Matrix<Scalar> parameters(rows(), count);
    if (trained_.weights) parameters.topRows(dimension_) = network.weights;
    if (trained_.top) parameters.row(top_row()) = or_constant(network.top, count, top).transpose();
    if (trained_.biases) parameters.row(bias_row()) = or_constant(network.biases, count, 0).transpose();
    return parameters;
  }

  /// `fixed`, with its trained parts replaced.
  Network<Scalar> unpack(const MatrixView<Scalar>& parameters, Network<Scalar> fixed = {}) const {
    if (trained_.weights) fixed.weights = parameters.topRows(dimension_);
    if (trained_.top) fixed.top = parameters.row(top_row()).transpose();
    if (trained_.biases) fixed.biases = parameters.row(bias_row()).transpose();
    return fixed;
  }

  /// Takes moves of parameter columns to moves of standard columns.
  Matrix<Scalar> push_forward(const MatrixView<Scalar>& moves) const {
    const Index count = moves.cols();
    const Network<Scalar> still{Matrix<Scalar>::Zero(dimension_, count), Vector<Scalar>::Zero(count)};
    return NetworkCoordinates(standard_dimension(), all_trained, {}).pack(standardised(unpack(moves, still), inputs_));
  }

  /// The transpose of `push_forward`: takes derivatives in standard columns to derivatives in parameter columns.
  Matrix<Scalar> pull_back(const Matrix<Scalar>& slopes) const {
    const Index r = standard_dimension();
    Matrix<Scalar> result(rows(), slopes.cols());
    if (trained_.weights) {
      auto weights = result.topRows(dimension_);
      if (is_white()) {
        weights = slopes.topRows(r);
      } else {
        weights.noalias() = inputs_.factor() * slopes.topRows(r);
      }
      if (inputs_.mean().size() > 0) weights += inputs_.mean().lazyProduct(slopes.row(r + 1));
    }
    if (trained_.top) result.row(top_row()) = slopes.row(r);
    if (trained_.biases) result.row(bias_row()) = slopes.row(r + 1);
    return result;
  }

  /// What the identity in the standard weights becomes in the trained weights: Σ.
  Matrix<Scalar> metric() const {
    if (is_white() || !trained_.weights) return Matrix<Scalar>::Identity(weight_rows(), weight_rows());
    return inputs_.factor() * inputs_.factor().transpose();
  }

 private:
  bool is_white() const { return inputs_.factor().size() == 0; }

  Index dimension_;
  Trained trained_;
  GaussianInputs<Scalar> inputs_;
};

}  // namespace popgrad::detail
