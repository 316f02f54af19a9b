/// The networks of the benchmarks, which Python draws so that popgrad and JAX get the same ones.
#pragma once

#include <iostream>
#include <popgrad/kernel/erf.hpp>
#include <popgrad/kernel/gelu.hpp>
#include <popgrad/kernel/polynomial.hpp>
#include <popgrad/kernel/softplus.hpp>
#include <popgrad/kernel/tanh.hpp>
#include <popgrad/landscape/network_landscape.hpp>
#include <string>

namespace benchmarks {

inline Eigen::MatrixXd read_matrix(Eigen::Index rows, Eigen::Index columns) {
  Eigen::MatrixXd matrix(rows, columns);
  for (double& entry : matrix.reshaped()) std::cin >> entry;
  return matrix;
}

/// Tanh as a user would write it.
struct OwnTanh : popgrad::Tanh {};

/// A column of `teacher` and `student` is a neuron's weights, top weight and bias. The first `rows` of those are
/// trained.
inline popgrad::NetworkLandscape<double> landscape_of(const std::string& name, const Eigen::MatrixXd& teacher,
                                                      const Eigen::MatrixXd& student, Eigen::Index rows) {
  const Eigen::Index d = teacher.rows() - 2;
  const auto network = [d](const Eigen::MatrixXd& columns) {
    return popgrad::Network<double>{columns.topRows(d), columns.row(d).transpose(), columns.row(d + 1).transpose()};
  };
  const auto with = [&](const auto& activation) {
    return popgrad::NetworkLandscape<double>(network(teacher), activation, {true, rows > d, rows > d + 1},
                                             network(student));
  };
  if (name == "Relu") return with(popgrad::Relu{});
  if (name == "Erf") return with(popgrad::Erf{});
  if (name == "Gelu") return with(popgrad::Gelu{});
  if (name == "Tanh") return with(popgrad::Tanh{});
  if (name == "Softplus") return with(popgrad::Softplus{});
  if (name == "Hermite") return with(popgrad::Hermite{0, 0, 0, 0, 1});
  if (name == "own") return with(OwnTanh{});
  throw std::invalid_argument("no activation is called " + name);
}

}  // namespace benchmarks
