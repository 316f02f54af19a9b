/// Proposition 2: the gradient of a ReLU network of any depth, on given inputs.
///
/// A network is a list of layers, from the inputs up. A layer has a row for each node below it and a column for each
/// of its own nodes, all of them ReLU. The output is the sum of the last layer's nodes.
#pragma once

#include <vector>

#include "popgrad/core/fields.hpp"
#include "popgrad/theory/arguments.hpp"

namespace popgrad {

/// Each list has one matrix for each layer. All but `gradients` have a row for each node and a column for each sample.
template <class Scalar>
struct MultilayerGradient {
  Scalar loss{};                          ///< half the mean squared difference of the two outputs
  std::vector<Matrix<Scalar>> gradients;  ///< of `loss`, in the shapes of the student's layers: Eq 99 over N
  std::vector<Matrix<Scalar>> inflows;    ///< row j is g_j: Eq 98
  std::vector<Matrix<Scalar>> q;          ///< row j is the diagonal of Q_j
  std::vector<Matrix<Scalar>> q_star;     ///< the same for the teacher, from its own weights and gates

  POPGRAD_FIELDS(loss, gradients, inflows, q, q_star);
};

namespace detail {

template <class Scalar>
void check_layers(const char* name, const std::vector<Matrix<Scalar>>& layers, Index dimension) {
  Index below = dimension;
  for (std::size_t c = 0; c < layers.size(); ++c) {
    const std::string layer = concatenate(name, "[", c, "]");
    check_shape("multilayer_gradient", layer.c_str(), layers[c], below, std::max<Index>(layers[c].cols(), 1));
    check_finite("multilayer_gradient", layer.c_str(), layers[c]);
    below = layers[c].cols();
  }
}

/// One network's u and Q at every node and sample.
template <class Scalar>
struct LayerPass {
  std::vector<Matrix<Scalar>> u;
  std::vector<Matrix<Scalar>> q;

  LayerPass(const std::vector<Matrix<Scalar>>& layers, const Matrix<Scalar>& inputs)
      : u(layers.size()), q(layers.size()) {
    for (std::size_t c = 0; c < layers.size(); ++c) {
      u[c] = (layers[c].transpose() * (c == 0 ? inputs : u[c - 1])).cwiseMax(Scalar(0));
    }
    q.back().setOnes(u.back().rows(), inputs.cols());
    for (std::size_t c = layers.size() - 1; c > 0; --c) q[c - 1] = layers[c] * gated(c, q[c]);
  }

  /// D_j times each row. The entry of D_j is 0 where the node's input is exactly 0.
  Matrix<Scalar> gated(std::size_t c, const Matrix<Scalar>& rows) const {
    return (u[c].array() > Scalar(0)).select(rows, Scalar(0));
  }

  /// Σ_j Q_j u_j over one layer, which is the network's output.
  Vector<Scalar> output(std::size_t c) const { return q[c].cwiseProduct(u[c]).colwise().sum().transpose(); }
};

template <class Scalar>
MultilayerGradient<Scalar> multilayer_gradient(const std::vector<Matrix<Scalar>>& student,
                                               const std::vector<Matrix<Scalar>>& teacher,
                                               const Matrix<Scalar>& inputs) {
  const char* function = "multilayer_gradient";
  check_option(!student.empty(), function, "student.size()", student.size(), "at least 1");
  check_option(teacher.size() == student.size(), function, "teacher.size()", teacher.size(), "student.size()");
  check_option(inputs.rows() >= 1, function, "inputs.rows()", inputs.rows(), "at least 1");
  check_option(inputs.cols() >= 1, function, "inputs.cols()", inputs.cols(), "at least 1 (a column is a sample)");
  check_layers("student", student, inputs.rows());
  check_layers("teacher", teacher, inputs.rows());
  check_finite(function, "inputs", inputs);

  LayerPass<Scalar> own(student, inputs);
  LayerPass<Scalar> star(teacher, inputs);
  const Scalar samples(inputs.cols());
  MultilayerGradient<Scalar> result;
  for (std::size_t c = 0; c < student.size(); ++c) {
    const Vector<Scalar> error = own.output(c) - star.output(c);
    result.inflows.emplace_back(own.q[c] * error.asDiagonal());
    result.gradients.emplace_back((c == 0 ? inputs : own.u[c - 1]) * own.gated(c, result.inflows[c]).transpose() /
                                  samples);
    if (c + 1 == student.size()) result.loss = error.squaredNorm() / (2 * samples);
  }
  result.q = std::move(own.q);
  result.q_star = std::move(star.q);
  return result;
}

}  // namespace detail

/// The gradient of the sampled loss by Eq 98–99. `inputs` is d × N, a column a sample, from any distribution.
/// The two networks have the same depth; their widths may differ. One layer is the network of `gradient`.
template <class Derived>
MultilayerGradient<typename Derived::Scalar> multilayer_gradient(
    const std::vector<Matrix<typename Derived::Scalar>>& student,
    const std::vector<Matrix<typename Derived::Scalar>>& teacher, const Eigen::MatrixBase<Derived>& inputs) {
  return detail::multilayer_gradient<typename Derived::Scalar>(student, teacher, detail::to_matrix(inputs));
}

}  // namespace popgrad
