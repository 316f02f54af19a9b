/// From the user's parameters to those of the same network on standard inputs, and back for derivatives.
#pragma once

#include "popgrad/core/linear_algebra.hpp"
#include "popgrad/landscape/engine/pair_sums.hpp"
#include "popgrad/landscape/model/layout.hpp"

namespace popgrad::detail {

inline constexpr Trained all_trained{true, true, true};

template <class Scalar>
bool is_standard(const GaussianInputs<Scalar>& inputs) {
  return inputs.mean().size() == 0 && inputs.root().is_identity();
}

/// The same inputs, without a covariance that is I, and then without a mean that is 0.
template <class Scalar>
GaussianInputs<Scalar> simplified(const GaussianInputs<Scalar>& inputs) {
  if (!inputs.root().is_diagonal() || !inputs.root().deviations().isOnes(0)) return inputs;
  return inputs.mean().isZero(0) ? GaussianInputs<Scalar>() : inputs_with_root(inputs.mean(), {}, inputs.origin());
}

/// σ if the covariance is σ² I with σ > 0, and otherwise 0.
template <class Scalar>
Scalar isotropic_deviation(const GaussianInputs<Scalar>& inputs) {
  return inputs.root().isotropic_deviation();
}

/// The network that does on N(0, I) what the given one does on `inputs`, with its top weights and biases written out.
template <class Scalar>
Network<Scalar> standardised(Network<Scalar> standard, const GaussianInputs<Scalar>& inputs) {
  const Index count = standard.weights.cols();
  if (standard.top.size() == 0) standard.top.setOnes(count);
  if (standard.biases.size() == 0) standard.biases.setZero(count);
  for (Index p = 0; p < count && inputs.mean().size() > 0; ++p)
    standard.biases(p) += standard.weights.col(p).dot(inputs.mean());
  if (!inputs.root().is_identity()) standard.weights = inputs.root().transpose_times(standard.weights);
  return standard;
}

/// A standardised network's weights, with its biases as one more row.
template <class Scalar>
Matrix<Scalar> with_biases(const Network<Scalar>& standard) {
  return Layout{standard.weights.rows(), 0, 1}.pack(standard);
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

/// A standard column holds a neuron's weights, top weight and bias, for standard inputs. It is an affine function of
/// the neuron's column in a point.
template <class Scalar>
class NetworkCoordinates {
 public:
  NetworkCoordinates(Index dimension, Layout layout, GaussianInputs<Scalar> inputs)
      : dimension_(dimension), layout_(layout), inputs_(std::move(inputs)) {}

  const GaussianInputs<Scalar>& inputs() const { return inputs_; }
  Index rows() const { return layout_.rows(); }
  Index standard_dimension() const { return is_white() ? dimension_ : inputs_.root().cols(); }

  /// Takes moves of parameter columns to moves of standard columns.
  Matrix<Scalar> push_forward(const MatrixView<Scalar>& moves) const {
    if (is_standard()) return moves;
    const Index count = moves.cols();
    const Network<Scalar> still{Matrix<Scalar>::Zero(dimension_, count), Vector<Scalar>::Zero(count)};
    return Layout::of(all_trained, standard_dimension()).pack(standardised(layout_.unpack(moves, still), inputs_));
  }

  /// The transpose of `push_forward`: takes derivatives in standard columns to derivatives in parameter columns.
  Matrix<Scalar> pull_back(Matrix<Scalar> slopes) const {
    if (is_standard()) return slopes;
    const Index r = standard_dimension();
    Matrix<Scalar> result(rows(), slopes.cols());
    if (layout_.weights > 0) {
      auto weights = result.topRows(dimension_);
      inputs_.root().times(slopes.topRows(r), weights);
      if (has_mean()) weights += inputs_.mean().lazyProduct(slopes.row(r + 1));
    }
    if (layout_.heads > 0) result.row(layout_.top_row()) = slopes.row(r);
    if (layout_.biases > 0) result.row(layout_.bias_row()) = slopes.row(r + 1);
    return result;
  }

  /// Writes `pull_back` of a standard column that has only weights.
  void pull_back_weights(const Scalar* weights, Scalar* column) const {
    if (layout_.weights > 0 && is_white()) std::copy_n(weights, dimension_, column);
    if (layout_.weights > 0 && !is_white()) {
      inputs_.root().times(Eigen::Map<const Matrix<Scalar>>(weights, standard_dimension(), 1),
                           Eigen::Map<Matrix<Scalar>>(column, dimension_, 1));
    }
    if (layout_.heads > 0) column[layout_.top_row()] = Scalar(0);
    if (layout_.biases > 0) column[layout_.bias_row()] = Scalar(0);
  }

  /// The same for the standard columns of a unit top weight and of a unit bias.
  void pull_back_top_and_bias(Scalar* top, Scalar* bias) const {
    for (Scalar* column : {top, bias}) std::fill_n(column, rows(), Scalar(0));
    if (layout_.weights > 0) std::copy_n(inputs_.mean().data(), inputs_.mean().size(), bias);
    if (layout_.heads > 0) top[layout_.top_row()] = Scalar(1);
    if (layout_.biases > 0) bias[layout_.bias_row()] = Scalar(1);
  }

  /// Adds to a Hessian's block what `factor` times the identity in the standard weights becomes, which is factor · Σ.
  void add_identity(const Scalar& factor, Scalar* block, Index stride) const {
    const CovarianceRoot<Scalar>& root = inputs_.root();
    for (Index k = 0; k < layout_.weights; ++k, block += stride) {
      if (is_white()) {
        block[k] += factor;
      } else if (root.is_diagonal()) {
        block[k] += root.deviations()(k) * root.deviations()(k) * factor;
      } else {
        Eigen::Map<Vector<Scalar>>(block, dimension_) += covariance_.col(k) * factor;
      }
    }
  }

  /// A copy that can `add_identity`, at the cost of forming a dense Σ.
  NetworkCoordinates for_hessian() const {
    NetworkCoordinates copy = *this;
    if (layout_.weights > 0 && !inputs_.root().is_diagonal())
      copy.covariance_ = inputs_.factor() * inputs_.factor().transpose();
    return copy;
  }

  bool is_white() const { return inputs_.root().is_identity(); }
  bool has_mean() const { return inputs_.mean().size() > 0; }

 private:
  bool is_standard() const { return is_white() && !has_mean() && rows() == dimension_ + 2; }

  Index dimension_;
  Layout layout_;
  GaussianInputs<Scalar> inputs_;
  Matrix<Scalar> covariance_;
};

}  // namespace popgrad::detail
