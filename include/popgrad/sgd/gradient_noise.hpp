/// The second moments of a stochastic gradient.
#pragma once

#include "popgrad/sgd/averages/task_errors.hpp"

namespace popgrad {
namespace detail {

template <class Real>
Matrix<Real> mixed_noise(const char* function, const SampledModel<Real>& model, const Matrix<Real>& point,
                         Real label_noise) {
  const Index students = point.cols();
  TaskErrors<Real> errors(function, model, students, {});
  for (auto& part : errors.parts) {
    const Network<Real> own = part.task().standard(part.student(), model.layout().of_head(point, part.of.head));
    part.law.neurons = in_few_rows(side_by_side(own.weights, part.task().standard_teacher.weights));
    part.law.covariance = gram_of(part.law.neurons);
    part.law.means.head(students) = own.biases;
    part.law.top.head(students) = own.top;
  }
  errors.centre();
  Matrix<Real> noise = Matrix<Real>::Zero(students, students);
  for (const auto& part : errors.parts) {
    if (part.of.weight == 0) continue;
    noise += errors.total_weight * part.of.weight * noise_matrix(part.law, part.averages(), label_noise);
  }
  return noise;
}

template <class Scalar>
Matrix<double> gradient_noise(const Problem<Scalar>& problem, Matrix<Scalar> point, double label_noise) {
  const char* function = "gradient_noise";
  check_sgd_start(function, problem, point);
  check_nonnegative_option(function, "label_noise", label_noise);
  const SampledModel<double> model(problem.model());
  check_noise_size(function, model, point.cols());
  check_own_activation(problem, point);
  Matrix<double> noise = mixed_noise<double>(function, model, point.template cast<double>(), label_noise);
  if (!noise.allFinite())
    throw_domain_error(function, "the noise overflows at this point; it must be of a smaller scale");
  noise.diagonal() = noise.diagonal().cwiseMax(0);
  return noise;
}

}  // namespace detail

/// The K × K matrix E[δᵢ δₖ], where δᵢ x is the gradient of one sample's loss in the weights of student i, and the
/// label has Gaussian noise of standard deviation `label_noise`. Weight decay adds nothing to it. On a mixture the mean
/// is also over the task from which the sample comes.
template <class Model, class Derived>
Matrix<double> gradient_noise(const Model& landscape, const Eigen::MatrixBase<Derived>& point, double label_noise = 0) {
  return detail::gradient_noise(detail::problem_of(landscape), detail::to_matrix(point), label_noise);
}

}  // namespace popgrad
