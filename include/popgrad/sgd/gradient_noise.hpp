/// The second moments of a stochastic gradient.
#pragma once

#include "popgrad/sgd/averages/erf.hpp"
#include "popgrad/sgd/averages/polynomial.hpp"
#include "popgrad/sgd/averages/ramp.hpp"
#include "popgrad/sgd/frame.hpp"

namespace popgrad {
namespace detail {

/// The most students and teachers together whose noise matrix is computed. Its cost grows like their fourth power.
inline constexpr Index most_noise_neurons = 256;

/// Of two networks on standard inputs.
template <class Real>
ErrorLaw<Real> error_law(const Network<Real>& student, const Network<Real>& teacher, OutputBias output_bias) {
  const Index students = student.top.size();
  ErrorLaw<Real> law;
  law.neurons = side_by_side(student.weights, teacher.weights);
  law.covariance = gram_of(law.neurons);
  law.means.resize(law.neurons.cols());
  law.top.resize(law.neurons.cols());
  law.means.head(students) = student.biases;
  law.means.tail(teacher.top.size()) = teacher.biases;
  law.top.head(students) = student.top;
  law.top.tail(teacher.top.size()) = -teacher.top;
  law.students = students;
  law.constant = student.output_bias - teacher.output_bias;
  law.is_centred = output_bias == OutputBias::optimal;
  return law;
}

template <class Real>
void check_noise_size(const char* function, const Model<Real>& model, Index students) {
  const Index neurons = students + model.objective_traits.teacher.weights.cols();
  check_option(neurons <= most_noise_neurons, function, "the number of students and teachers", neurons,
               "at most 256; sgd simulates more");
}

/// Refuses what has no formula. `will_have_biases` says that biases which are zero now may not stay so.
template <class Real>
void check_has_noise_formula(const char* function, const SgdFrame<Real>& frame, const ErrorLaw<Real>& law,
                             bool will_have_biases) {
  const auto refuse = [&](const auto&... what) {
    throw_invalid_argument(function, "the gradient noise has no formula for ", what...,
                           "; it has one for Erf and polynomials, and for Relu, LeakyRelu and Abs without biases. ",
                           "sgd simulates every activation");
  };
  const ActivationForm& own = frame.student.activation;
  const ActivationForm& other = frame.teacher_activation();
  if (!own.is_erf() && !own.is_homogeneous() && !own.is_polynomial()) refuse(own.name);
  if (own.family != other.family || own.is_erf() != other.is_erf())
    refuse(own.name, " students of ", other.name, " teachers");
  if (!own.is_homogeneous()) return;
  if (law.constant != 0 || law.is_centred) refuse(own.name, " with an output bias");
  if (will_have_biases || !law.means.isZero(0)) {
    refuse(own.name, frame.mean.isZero(0) ? " with biases" : " on inputs with a mean, which acts as a bias");
  }
}

template <class Real>
ErrorAverages<Real> error_averages(const SgdFrame<Real>& frame, const ErrorLaw<Real>& law) {
  const AnyActivation<Real>& own = frame.student.activation;
  const AnyActivation<Real>& other = frame.teacher_activation();
  if (own.is_erf()) return erf_averages(law, frame.student.layout.heads > 0);
  if (own.is_polynomial()) return PolynomialAverages<Real>(law, own.polynomial, other.polynomial)();
  return RampAverages<Real>(law, own.ramp, other.ramp)();
}

template <class Scalar>
Matrix<double> gradient_noise(const Problem<Scalar>& problem, Matrix<Scalar> point, double label_noise) {
  const char* function = "gradient_noise";
  const auto model = sgd_model(function, problem, point);
  check_nonnegative_option(function, "label_noise", label_noise);
  check_noise_size(function, model, point.cols());
  const SgdFrame frame(model, point.template cast<double>().eval(), model.objective_traits.dimension);
  const auto student = frame.standard_student(frame.start);
  const auto law = error_law(student, frame.standard_teacher(student.weights.rows()), frame.student.output_bias);
  check_has_noise_formula(function, frame, law, false);
  auto noise = noise_matrix(law, error_averages(frame, law), label_noise);
  if (!noise.allFinite())
    throw_domain_error(function, "the noise overflows at this point; it must be of a smaller scale");
  noise.diagonal() = noise.diagonal().cwiseMax(0);
  return noise;
}

}  // namespace detail

/// The K × K matrix E[δᵢ δₖ], where δᵢ x is the gradient of one sample's loss in the weights of student i, and the
/// label has Gaussian noise of standard deviation `label_noise`. Weight decay adds nothing to it.
/// Throws std::invalid_argument unless the activation is Erf or a polynomial, or a ramp with no biases.
template <class Model, class Derived>
Matrix<double> gradient_noise(const Model& landscape, const Eigen::MatrixBase<Derived>& point, double label_noise = 0) {
  return detail::gradient_noise(detail::problem_of(landscape), detail::to_matrix(point), label_noise);
}

}  // namespace popgrad
