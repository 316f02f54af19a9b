/// What online SGD needs of a landscape, whatever its type and scalar.
#pragma once

#include <functional>
#include <string>

#include "popgrad/landscape/structure/symmetries.hpp"
#include "popgrad/sgd/averages/polynomial.hpp"
#include "popgrad/sgd/averages/ramp.hpp"

namespace popgrad::detail {

/// SGD works in doubles. The type depends on a template's parameter, so that only those who call it compile it.
template <class Model>
using SgdReal = std::conditional_t<true, double, Model>;

enum class ActivationFamily { erf, ramp, polynomial, other };

template <class Real>
struct SgdActivation {
  std::string name;
  std::function<Real(Real)> value;
  std::function<Real(Real)> derivative;
  ActivationFamily family = ActivationFamily::other;
  RampSlopes<Real> ramp{};
  std::vector<double> coefficients;  ///< of a polynomial
  int basis_variance;

  AppellSum polynomial() const { return {coefficients, basis_variance}; }

  template <class Scalar>
  explicit SgdActivation(const ActivationShape<Scalar>& shape)
      : name(shape.name),
        value([f = shape.value](Real z) { return static_cast<Real>(f(Scalar(z))); }),
        derivative([f = shape.derivative](Real z) { return static_cast<Real>(f(Scalar(z))); }),
        coefficients(shape.coefficients),
        basis_variance(shape.basis_variance) {
    if (!coefficients.empty()) family = ActivationFamily::polynomial;
    if (name == "Erf") family = ActivationFamily::erf;
    if (shape.homogeneous) {
      family = ActivationFamily::ramp;
      ramp = {derivative(-1), derivative(0)};
    }
  }
};

template <class Real>
struct SgdProblem {
  Network<Real> student;  ///< at the start; the top weights and biases of both networks are written out
  Network<Real> teacher;
  Trained trained;
  LayerDecay decay;
  OutputBias output_bias;
  Vector<Real> mean;    ///< of the inputs; empty for 0
  Matrix<Real> factor;  ///< of their covariance; empty for a multiple of I
  Real deviation;       ///< of each coordinate that `factor` does not cover
  SgdActivation<Real> activation;
  SgdActivation<Real> teacher_activation;
  /// Of a student against a teacher on standard inputs, without the weight decay.
  std::function<Real(const Network<Real>&, const Network<Real>&)> loss_between;
  LayerRates rates{};
  bool is_on_sphere = false;

  /// On the sphere, the penalty on the weights is a constant.
  double weight_decay() const { return is_on_sphere ? 0 : decay.weights; }
};

template <class Real, class Scalar>
SgdProblem<Real> network_problem(const NetworkSpec<Scalar>& spec, const LayerDecay& decay,
                                 const Matrix<Scalar>& point) {
  const auto written_out = [](const Network<Scalar>& network) { return cast<Real>(standardised(network, {})); };
  const GaussianInputs<Scalar>& inputs = spec.coordinates.inputs();
  const auto deviation = static_cast<Real>(isotropic_deviation(inputs));
  return {written_out(spec.student(point)),
          written_out(spec.teacher),
          spec.coordinates.trained(),
          decay,
          spec.output_bias,
          inputs.mean().template cast<Real>(),
          deviation > 0 ? Matrix<Real>() : Matrix<Real>(inputs.factor().template cast<Real>()),
          deviation > 0 ? deviation : 1,
          SgdActivation<Real>(spec.activation),
          SgdActivation<Real>(spec.teacher_activation()),
          [loss = spec.own_teacher_activation ? spec.loss_against_teacher : spec.loss_between](
              const Network<Real>& student, const Network<Real>& teacher) {
            return static_cast<Real>(loss(cast<Scalar>(student), cast<Scalar>(teacher)));
          }};
}

/// Checks the landscape and the point, in the name of `function`.
template <class Model>
SgdProblem<SgdReal<Model>> sgd_problem(const char* function, const Model& landscape,
                                       Matrix<typename Model::Scalar> point) {
  const auto [spec, decay] = Capabilities<Model>::sampled(landscape);
  if (!spec) {
    throw_invalid_argument(
        function, "the landscape has no network to draw samples for; it must be a Landscape or a ",
        "NetworkLandscape, with no wrapper but with_weight_decay, with_learning_rates and on_sphere");
  }
  check_shape(function, "point", point, spec->coordinates.rows(), spec->width() > 0 ? spec->width() : point.cols());
  check_finite(function, "point", point);
  const auto traits = traits_of(landscape);
  if (traits.retract) {
    traits.check(function, point);
    traits.retract(point);
  }
  auto problem = network_problem<SgdReal<Model>>(*spec, decay, point);
  problem.rates = traits.rates;
  problem.is_on_sphere = traits.sphere_radius > 0;
  return problem;
}

}  // namespace popgrad::detail
