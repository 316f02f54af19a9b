/// One sample's δ, and SGD with every coordinate drawn. Neither uses the library's formulas.
#pragma once

#include <functional>

#include "popgrad/landscape/learning_rates.hpp"
#include "popgrad/landscape/network_landscape.hpp"
#include "popgrad/landscape/on_sphere.hpp"
#include "popgrad/landscape/weight_decay.hpp"
#include "support/networks.hpp"

namespace support {

/// A student and its teacher, with their activations as plain functions.
struct Lesson {
  Network student;
  Network teacher;
  Pointwise activation;
  Pointwise teacher_activation = activation;

  double error(const Eigen::VectorXd& x) const {
    return output(student, activation, x) - output(teacher, teacher_activation, x);
  }

  /// aᵢ σ′(zᵢ), which is δᵢ over the error.
  Eigen::VectorXd slopes(const Eigen::VectorXd& x) const {
    Eigen::VectorXd result = student.top;
    for (Eigen::Index i = 0; i < result.size(); ++i) {
      result(i) *= activation.derivative(student.weights.col(i).dot(x) + student.biases(i));
    }
    return result;
  }

  /// δ δᵀ, averaged over the label's noise.
  Eigen::MatrixXd noise(const Eigen::VectorXd& x, double label_noise) const {
    const Eigen::VectorXd each = slopes(x);
    return each.lazyProduct(each.transpose()) * (std::pow(error(x), 2) + label_noise * label_noise);
  }
};

/// Hermite({0.1, 0.5, -0.3, 0.2}), and Polynomial({0, 0, 1}).
inline const Pointwise cubic{[](double z) { return 0.1 + 0.5 * z - 0.3 * (z * z - 1) + 0.2 * z * (z * z - 3); },
                             [](double z) { return 0.5 - 0.6 * z + 0.6 * (z * z - 1); }, nullptr};
inline const Pointwise square{[](double z) { return z * z; }, [](double z) { return 2 * z; }, nullptr};

inline Network without_biases(Network network) {
  network.biases.setZero();
  return network;
}

/// Students whose top weights are all `top`.
inline Network committee(const Eigen::MatrixXd& weights, double top = 1) {
  return {weights, Eigen::VectorXd::Constant(weights.cols(), top), Eigen::VectorXd::Zero(weights.cols())};
}

}  // namespace support
