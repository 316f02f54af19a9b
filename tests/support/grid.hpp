/// A network's loss and its derivatives in two dimensions, by backpropagation at the nodes of the trapezoidal rule.
#pragma once

#include "support/networks.hpp"

namespace support {

/// In the stacked parameters.
struct Derivatives {
  double loss = 0;
  Eigen::MatrixXd gradient;
  Eigen::MatrixXd hessian;
};

/// Good to rounding for smooth activations and norms up to 1. An activation is anything with the three members.
template <class Activation, class TeacherActivation>
Derivatives on_grid(const Network& student, const Activation& sigma, const Network& teacher,
                    const TeacherActivation& teacher_sigma) {
  using Wide = long double;
  constexpr double spacing = 0.2;
  constexpr int reach = 60;
  const Eigen::Index size = 4 * student.top.size();
  Wide loss = 0;
  std::vector<Wide> gradient(size);
  std::vector<Wide> hessian(size * size);
  std::vector<double> slopes(size);
  for (int row = -reach; row <= reach; ++row) {
    for (int column = -reach; column <= reach; ++column) {
      const double x[4] = {row * spacing, column * spacing, 0, 1};  // what each parameter adds to z
      const double share = spacing * spacing * bell(x[0]) * bell(x[1]);
      const auto input = [&](const Network& network, Eigen::Index p) {
        return network.weights(0, p) * x[0] + network.weights(1, p) * x[1] + network.biases(p);
      };
      double error = student.output_bias - teacher.output_bias;
      for (Eigen::Index p = 0; p < teacher.top.size(); ++p)
        error -= teacher.top(p) * teacher_sigma.value(input(teacher, p));
      for (Eigen::Index i = 0; i < student.top.size(); ++i) error += student.top(i) * sigma.value(input(student, i));
      loss += share * error * error / 2;
      for (Eigen::Index i = 0; i < student.top.size(); ++i) {
        const double z = input(student, i);
        const double slope = sigma.derivative(z);
        const double bend = student.top(i) * sigma.second_derivative(z);
        for (int a = 0; a < 4; ++a) {
          slopes[4 * i + a] = a == 2 ? sigma.value(z) : student.top(i) * slope * x[a];
          for (int b = 0; b < 4; ++b) {
            const double second = a == 2 || b == 2 ? slope * (x[a] + x[b]) : bend * x[a] * x[b];
            hessian[(4 * i + a) * size + 4 * i + b] += share * error * second;
          }
        }
      }
      for (Eigen::Index a = 0; a < size; ++a) {
        gradient[a] += share * error * slopes[a];
        for (Eigen::Index b = 0; b < size; ++b) hessian[a * size + b] += share * slopes[a] * slopes[b];
      }
    }
  }
  using Map = Eigen::Map<const popgrad::Matrix<Wide>>;
  return {static_cast<double>(loss), Map(gradient.data(), 4, size / 4).cast<double>(),
          Map(hessian.data(), size, size).cast<double>()};
}

/// The largest error of the library's loss, gradient, Hessian and Hessian product, each relative to its largest entry.
template <class Scalar = double, class Activation>
double relative_error(const Derivatives& expected, const Network& student, const Network& teacher,
                      const Activation& activation, const popgrad::NetworkOptions<Scalar>& options = {}) {
  const auto own = converted<Scalar>(student);
  const auto other = converted<Scalar>(teacher);
  const auto error = [](const popgrad::Matrix<Scalar>& found, const Eigen::MatrixXd& wanted) {
    return distance(found.template cast<double>(), wanted) / wanted.cwiseAbs().maxCoeff();
  };
  const Network direction = random_network(student.weights.rows(), student.top.size(), 77);
  const Eigen::VectorXd product = expected.hessian * stacked(direction).reshaped();
  return std::max(
      {error(popgrad::Matrix<Scalar>::Constant(1, 1, popgrad::loss(own, other, activation, options)),
             Eigen::MatrixXd::Constant(1, 1, expected.loss)),
       error(stacked(popgrad::gradient(own, other, activation, options)), expected.gradient),
       error(popgrad::hessian(own, other, activation, options), expected.hessian),
       error(stacked(popgrad::hessian_times(own, other, converted<Scalar>(direction), activation, options)).reshaped(),
             product)});
}

}  // namespace support
