/// A two-layer network with top weights and biases, and the options of its loss.
#pragma once

#include <optional>
#include <string>

#include "popgrad/core/fields.hpp"
#include "popgrad/kernel/activation.hpp"
#include "popgrad/landscape/inputs.hpp"

namespace popgrad {

/// The function Σ top(i) σ(weights.col(i)·x + biases(i)) + output_bias.
template <class Scalar = double>
struct Network {
  Matrix<Scalar> weights{};  ///< d × K; a column is a neuron
  Vector<Scalar> top{};      ///< K entries of either sign; empty for all ones
  Vector<Scalar> biases{};   ///< K entries; empty for none
  Scalar output_bias = Scalar(0);

  POPGRAD_FIELDS(weights, top, biases, output_bias);
};

/// Which output bias the student has.
enum class OutputBias {
  fixed,   ///< its own `output_bias`
  optimal  ///< at every point the one of least loss, which makes the mean error zero
};

template <class Scalar = double>
struct NetworkOptions {
  GaussianInputs<Scalar> inputs{};
  OutputBias output_bias = OutputBias::fixed;
  /// Assign any activation to it. By default the teacher has the student's.
  std::optional<detail::AnyActivation<Scalar>> teacher_activation{};
};

/// Which of the student's parameters move. In this order they are the rows of a parameter matrix.
struct Trained {
  bool weights = true;
  bool top = false;
  bool biases = false;

  POPGRAD_FIELDS(weights, top, biases);
};

/// A weight decay for each layer. That of a layer which is not trained has no effect.
struct LayerDecay {
  double weights = 0;
  double top = 0;
  double biases = 0;

  POPGRAD_FIELDS(weights, top, biases);
};

/// A factor on the learning rate for each layer.
struct LayerRates {
  double weights = 1;
  double top = 1;
  double biases = 1;

  bool is_unit() const { return weights == 1 && top == 1 && biases == 1; }

  POPGRAD_FIELDS(weights, top, biases);
};

namespace detail {

/// Checks the top weights or the biases of `neurons` neurons.
template <class Scalar>
void check_part(const char* function, const char* network, const char* part, const Vector<Scalar>& values,
                Index neurons) {
  if (values.size() != 0 && values.size() != neurons) {
    throw_invalid_argument(function, network, part, ".size() is ", values.size(), "; it must be 0 or the number of ",
                           "neurons, which is ", neurons);
  }
  if (!values.allFinite()) check_finite(function, concatenate(network, part).c_str(), values);
}

template <class Scalar>
void check_network(const char* function, const char* name, const Network<Scalar>& network) {
  if (!is_finite(network.weights.sum())) check_finite(function, concatenate(name, ".weights").c_str(), network.weights);
  check_part(function, name, ".top", network.top, network.weights.cols());
  check_part(function, name, ".biases", network.biases, network.weights.cols());
  if (!is_finite(network.output_bias)) {
    throw_domain_error(function, name, ".output_bias is ", network.output_bias, "; it must be finite");
  }
}

template <class Scalar>
void check_inputs(const char* function, const GaussianInputs<Scalar>& inputs, Index dimension) {
  const Index own = (std::max)(inputs.mean().size(), inputs.root().rows());
  if (own != 0 && own != dimension) {
    throw_invalid_argument(function, "options.inputs has dimension ", own,
                           "; it must equal teacher.weights.rows(), which is ", dimension);
  }
}

/// `values`, or what an empty vector stands for.
template <class Scalar>
Vector<Scalar> or_constant(const Vector<Scalar>& values, Index size, int constant) {
  if (values.size() > 0) return values;
  return Vector<Scalar>::Constant(size, Scalar(constant));
}

}  // namespace detail
}  // namespace popgrad
