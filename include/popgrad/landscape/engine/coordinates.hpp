/// From the user's parameters to those of the same network on standard inputs, and back for derivatives.
#pragma once

#include "popgrad/core/linear_algebra.hpp"
#include "popgrad/landscape/engine/pair_sums.hpp"
#include "popgrad/landscape/network.hpp"

namespace popgrad::detail {

inline constexpr Trained all_trained{true, true, true};

/// The network that does on N(0, I) what the given one does on `inputs`, with its top weights and biases written out.
template <class Scalar>
Network<Scalar> standardised(Network<Scalar> standard, const GaussianInputs<Scalar>& inputs) {
  const Index count = standard.weights.cols();
  if (standard.top.size() == 0) standard.top = or_constant(standard.top, count, 1);
  if (standard.biases.size() == 0) standard.biases = or_constant(standard.biases, count, 0);
  for (Index p = 0; p < count && inputs.mean().size() > 0; ++p)
    standard.biases(p) += inner_product(standard.weights.col(p), inputs.mean());
  if (inputs.factor().size() > 0)
    standard.weights = FactorAlgebra<Scalar>::of(inputs).standard_weights(inputs.factor(), standard.weights);
  return standard;
}

/// A standardised network's weights, with its biases as one more row.
template <class Scalar>
Matrix<Scalar> with_biases(const Network<Scalar>& standard) {
  Matrix<Scalar> neurons(standard.weights.rows() + 1, standard.weights.cols());
  paste(standard.weights, neurons, 0);
  for (Index p = 0; p < neurons.cols(); ++p) neurons(standard.weights.rows(), p) = standard.biases(p);
  return neurons;
}

/// The residual of two standardised networks.
template <class Scalar>
Residual<Scalar> residual_of(const Network<Scalar>& student, const Network<Scalar>& teacher) {
  Residual<Scalar> residual = plain_residual<Scalar>(student.weights, teacher.weights);
  const Index students = student.top.size();
  residual.top.head(students) = student.top;
  residual.top.tail(teacher.top.size()) = -teacher.top;
  residual.biases.resize(residual.top.size());
  residual.biases.head(students) = student.biases;
  residual.biases.tail(teacher.top.size()) = teacher.biases;
  residual.constant = student.output_bias - teacher.output_bias;
  return residual;
}

template <class To, class From>
Network<To> cast(const Network<From>& network) {
  return {network.weights.template cast<To>(), network.top.template cast<To>(), network.biases.template cast<To>(),
          To(network.output_bias)};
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
    if (trained_.weights) fixed.weights = rows_of(parameters, 0, dimension_);
    if (trained_.top) fixed.top = row_of(parameters, top_row());
    if (trained_.biases) fixed.biases = row_of(parameters, bias_row());
    return fixed;
  }

  /// Takes moves of parameter columns to moves of standard columns.
  Matrix<Scalar> push_forward(const MatrixView<Scalar>& moves) const {
    if (is_standard()) return moves;
    const Index count = moves.cols();
    const Network<Scalar> still{Matrix<Scalar>::Zero(dimension_, count), Vector<Scalar>::Zero(count)};
    return NetworkCoordinates(standard_dimension(), all_trained, {}).pack(standardised(unpack(moves, still), inputs_));
  }

  /// The transpose of `push_forward`: takes derivatives in standard columns to derivatives in parameter columns.
  Matrix<Scalar> pull_back(Matrix<Scalar> slopes) const {
    if (is_standard()) return slopes;
    const Index r = standard_dimension();
    Matrix<Scalar> result(rows(), slopes.cols());
    if (trained_.weights) {
      auto weights = result.topRows(dimension_);
      if (is_white()) {
        weights = slopes.topRows(r);
      } else {
        weights.noalias() = inputs_.factor() * slopes.topRows(r);
      }
      if (has_mean()) weights += inputs_.mean().lazyProduct(slopes.row(r + 1));
    }
    if (trained_.top) result.row(top_row()) = slopes.row(r);
    if (trained_.biases) result.row(bias_row()) = slopes.row(r + 1);
    return result;
  }

  /// Writes `pull_back` of a standard column that has only weights.
  void pull_back_weights(const Scalar* weights, Scalar* column) const {
    if (trained_.weights && is_white()) std::copy_n(weights, dimension_, column);
    if (trained_.weights && !is_white()) {
      Eigen::Map<Vector<Scalar>>(column, dimension_).noalias() =
          inputs_.factor() * Entries<Scalar>(weights, standard_dimension());
    }
    if (trained_.top) column[top_row()] = Scalar(0);
    if (trained_.biases) column[bias_row()] = Scalar(0);
  }

  /// The same for the standard columns of a unit top weight and of a unit bias.
  void pull_back_top_and_bias(Scalar* top, Scalar* bias) const {
    for (Scalar* column : {top, bias}) std::fill_n(column, rows(), Scalar(0));
    if (trained_.weights) std::copy_n(inputs_.mean().data(), inputs_.mean().size(), bias);
    if (trained_.top) top[top_row()] = Scalar(1);
    if (trained_.biases) bias[bias_row()] = Scalar(1);
  }

  /// Adds to a Hessian's block what `factor` times the identity in the standard weights becomes, which is factor · Σ.
  void add_identity(const Scalar& factor, Scalar* block, Index stride) const {
    for (Index k = 0; k < weight_rows(); ++k, block += stride) {
      if (is_white()) block[k] += factor;
      if (!is_white()) Eigen::Map<Vector<Scalar>>(block, dimension_) += covariance_.col(k) * factor;
    }
  }

  /// A copy that can `add_identity`, at the cost of forming Σ.
  NetworkCoordinates for_hessian() const {
    NetworkCoordinates copy = *this;
    if (trained_.weights) copy.covariance_ = inputs_.factor() * inputs_.factor().transpose();
    return copy;
  }

  bool is_white() const { return inputs_.factor().size() == 0; }
  bool has_mean() const { return inputs_.mean().size() > 0; }

 private:
  bool is_standard() const { return is_white() && !has_mean() && rows() == dimension_ + 2; }

  Index dimension_;
  Trained trained_;
  GaussianInputs<Scalar> inputs_;
  Matrix<Scalar> covariance_;
};

}  // namespace popgrad::detail
