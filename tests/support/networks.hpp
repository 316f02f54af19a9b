/// The activations as plain functions, and a network evaluated on one input. None of it uses the library's formulas.
#pragma once

#include <cmath>
#include <vector>

#include "popgrad/kernel/abs.hpp"
#include "popgrad/kernel/erf.hpp"
#include "popgrad/kernel/gelu.hpp"
#include "popgrad/kernel/leaky_relu.hpp"
#include "popgrad/kernel/sigmoid.hpp"
#include "popgrad/kernel/silu.hpp"
#include "popgrad/kernel/softplus.hpp"
#include "popgrad/kernel/tanh.hpp"
#include "popgrad/landscape/network_loss.hpp"
#include "support/matrices.hpp"

namespace support {

using Network = popgrad::Network<double>;

/// It has the members of a user's activation, so the library integrates it by quadrature.
struct Pointwise {
  double (*value)(double);
  double (*derivative)(double);
  double (*second_derivative)(double);
};

inline double bell(double z) { return std::exp(-z * z / 2) / std::sqrt(2 * pi); }
inline double probit(double z) { return std::erfc(-z / std::sqrt(2.0)) / 2; }
inline double sigmoid(double z) { return 1 / (1 + std::exp(-z)); }
inline double zero(double /*z*/) { return 0; }

inline Pointwise pointwise(popgrad::Relu /*activation*/) {
  return {[](double z) { return z > 0 ? z : 0; }, [](double z) { return z > 0 ? 1.0 : 0.0; }, zero};
}

/// With the default slope.
inline Pointwise pointwise(popgrad::LeakyRelu /*activation*/) {
  return {[](double z) { return z > 0 ? z : 0.01 * z; }, [](double z) { return z > 0 ? 1 : 0.01; }, zero};
}

inline Pointwise pointwise(popgrad::Abs /*activation*/) {
  return {[](double z) { return std::abs(z); }, [](double z) { return z == 0 ? 0 : std::copysign(1.0, z); }, zero};
}

inline Pointwise pointwise(popgrad::Erf /*activation*/) {
  return {[](double z) { return std::erf(z / std::sqrt(2.0)); }, [](double z) { return 2 * bell(z); },
          [](double z) { return -2 * z * bell(z); }};
}

inline Pointwise pointwise(popgrad::Gelu /*activation*/) {
  return {[](double z) { return z * probit(z); }, [](double z) { return probit(z) + z * bell(z); },
          [](double z) { return (2 - z * z) * bell(z); }};
}

inline Pointwise pointwise(popgrad::Tanh /*activation*/) {
  return {[](double z) { return std::tanh(z); }, [](double z) { return 4 * sigmoid(2 * z) * sigmoid(-2 * z); },
          [](double z) { return -8 * std::tanh(z) * sigmoid(2 * z) * sigmoid(-2 * z); }};
}

inline Pointwise pointwise(popgrad::Softplus /*activation*/) {
  return {[](double z) { return std::max(z, 0.0) + std::log1p(std::exp(-std::abs(z))); }, sigmoid,
          [](double z) { return sigmoid(z) * sigmoid(-z); }};
}

inline Pointwise pointwise(popgrad::Sigmoid /*activation*/) {
  return {sigmoid, [](double z) { return sigmoid(z) * sigmoid(-z); },
          [](double z) { return sigmoid(z) * sigmoid(-z) * -std::tanh(z / 2); }};
}

inline Pointwise pointwise(popgrad::Silu /*activation*/) {
  return {[](double z) { return z * sigmoid(z); }, [](double z) { return sigmoid(z) * (1 + z * sigmoid(-z)); },
          [](double z) { return sigmoid(z) * sigmoid(-z) * (2 + z * (sigmoid(-z) - sigmoid(z))); }};
}

/// An activation behind one type, so that a test of many is compiled once.
struct Activation {
  popgrad::detail::AnyActivation<double> any;
  popgrad::detail::AnyActivation<long double> wide;
  Pointwise plain;
};

template <class... Types>
std::vector<Activation> activations_of(const Types&... each) {
  return {Activation{each, each, pointwise(each)}...};
}

inline std::vector<Activation> kinked_activations() {
  return activations_of(popgrad::Relu{}, popgrad::LeakyRelu{}, popgrad::Abs{});
}

inline std::vector<Activation> smooth_activations() {
  return activations_of(popgrad::Erf{}, popgrad::Gelu{}, popgrad::Tanh{}, popgrad::Softplus{}, popgrad::Sigmoid{},
                        popgrad::Silu{});
}

inline std::vector<Activation> activations() {
  std::vector<Activation> all = kinked_activations();
  for (const Activation& each : smooth_activations()) all.push_back(each);
  return all;
}

/// Weights of norm near 1, and top weights and biases of both signs.
inline Network random_network(Eigen::Index dimension, Eigen::Index neurons, unsigned seed) {
  return {gaussian(dimension, neurons, seed) / std::sqrt(dimension), gaussian(neurons, 1, seed + 1000),
          0.7 * gaussian(neurons, 1, seed + 2000)};
}

/// A column for each neuron: weights, top weight, bias.
template <class Scalar>
popgrad::Matrix<Scalar> stacked(const popgrad::Network<Scalar>& network) {
  popgrad::Matrix<Scalar> columns(network.weights.rows() + 2, network.weights.cols());
  columns << network.weights, network.top.transpose(), network.biases.transpose();
  return columns;
}

template <class Scalar>
popgrad::Network<Scalar> unstacked(const popgrad::Matrix<Scalar>& columns, double output_bias = 0) {
  const Eigen::Index d = columns.rows() - 2;
  return {columns.topRows(d), columns.row(d).transpose(), columns.row(d + 1).transpose(), Scalar(output_bias)};
}

template <class Scalar>
popgrad::Network<Scalar> converted(const Network& network) {
  return unstacked<Scalar>(stacked(network).cast<Scalar>(), network.output_bias);
}

inline double output(const Network& network, const Pointwise& activation, const Eigen::VectorXd& x) {
  double sum = network.output_bias;
  for (Eigen::Index i = 0; i < network.top.size(); ++i) {
    sum += network.top(i) * activation.value(network.weights.col(i).dot(x) + network.biases(i));
  }
  return sum;
}

/// The loss on one input, then its backpropagated gradient in the output bias and in the stacked parameters.
inline Eigen::VectorXd backpropagate(const Network& student, const Network& teacher, const Pointwise& activation,
                                     const Eigen::VectorXd& x) {
  const Eigen::Index d = x.size();
  const double error = output(student, activation, x) - output(teacher, activation, x);
  Eigen::VectorXd result(2 + (d + 2) * student.top.size());
  result.head(2) << error * error / 2, error;
  for (Eigen::Index i = 0; i < student.top.size(); ++i) {
    const double z = student.weights.col(i).dot(x) + student.biases(i);
    const double signal = error * student.top(i) * activation.derivative(z);
    result.segment(2 + (d + 2) * i, d + 2) << signal * x, error * activation.value(z), signal;
  }
  return result;
}

/// The library's loss and gradient, laid out as by `backpropagate`.
template <class Scalar, class Activation>
Eigen::VectorXd loss_and_gradient(const popgrad::Network<Scalar>& student, const popgrad::Network<Scalar>& teacher,
                                  const Activation& activation, const popgrad::NetworkOptions<Scalar>& options = {}) {
  const popgrad::Network<Scalar> gradient = popgrad::gradient(student, teacher, activation, options);
  const popgrad::Matrix<Scalar> columns = stacked(gradient);
  popgrad::Vector<Scalar> result(2 + columns.size());
  result << popgrad::loss(student, teacher, activation, options), gradient.output_bias, columns.reshaped();
  return result.template cast<double>();
}

}  // namespace support

#define SUPPORT_KINKED_ACTIVATIONS popgrad::Relu, popgrad::LeakyRelu, popgrad::Abs
