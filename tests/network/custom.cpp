#include "support/catch.hpp"
#include "support/monte_carlo.hpp"
#include "support/networks.hpp"

namespace {

double exponential(double z) { return std::exp(z); }

support::Network one_neuron(double weight, double bias) {
  return {Eigen::MatrixXd::Constant(1, 1, weight), {}, Eigen::VectorXd::Constant(1, bias)};
}

/// min(max(z, 0), 50).
struct Capped {
  static double value(double z) { return std::clamp(z, 0.0, 50.0); }
  static double derivative(double z) { return z > 0 && z < 50 ? 1 : 0; }
  static double second_derivative(double /*z*/) { return 0; }

  std::vector<double> kinks;
};

}  // namespace

TEST_CASE("A user's quadratic activation gives the loss of matrix sensing") {
  const support::Pointwise square{[](double z) { return z * z; }, [](double z) { return 2 * z; },
                                  [](double) { return 2.0; }};
  const support::Network student{support::gaussian(4, 3, 1)};
  const support::Network teacher{support::gaussian(4, 2, 2)};
  const Eigen::MatrixXd gap =
      student.weights * student.weights.transpose() - teacher.weights * teacher.weights.transpose();
  CHECK_THAT(popgrad::loss(student, teacher, square),
             support::WithinRel(gap.squaredNorm() + gap.trace() * gap.trace() / 2, 1e-13));
  const Eigen::MatrixXd gradient = 4 * gap * student.weights + 2 * gap.trace() * student.weights;
  CHECK(support::distance(popgrad::gradient(student, teacher, square).weights, gradient) < 1e-11);
}

TEST_CASE("The quadrature follows an exponential activation to where its mass is") {
  const support::Pointwise activation{exponential, exponential, exponential};
  for (const double weight : {0.5, 3.0, 8.0}) {
    CHECK_THAT(popgrad::loss(one_neuron(weight, 0.25), {Eigen::MatrixXd(1, 0)}, activation),
               support::WithinRel(std::exp(2 * weight * weight + 0.5) / 2, 1e-12));
  }
}

TEST_CASE("A user's ELU, whose second derivative jumps at zero, agrees with sampling") {
  const support::Pointwise elu{[](double z) { return z > 0 ? z : std::expm1(z); },
                               [](double z) { return z > 0 ? 1 : std::exp(z); },
                               [](double z) { return z > 0 ? 0 : std::exp(z); }};
  support::Network student = support::random_network(3, 2, 3);
  student.output_bias = 0.5;
  const support::Network teacher = support::random_network(3, 2, 4);
  const support::Estimate sampled = support::gaussian_mean(
      3, 200'000, 5, [&](const Eigen::VectorXd& x) { return support::backpropagate(student, teacher, elu, x); });
  CHECK_AGREES(sampled, support::loss_and_gradient(student, teacher, elu));

  const Eigen::MatrixXd direction = support::gaussian(5, 2, 6);
  const auto gradient_at = [&](double t) {
    const auto moved = support::unstacked<double>(support::stacked(student) + t * direction, student.output_bias);
    return support::stacked(popgrad::gradient(moved, teacher, elu));
  };
  const auto product = popgrad::hessian_times(student, teacher, support::unstacked(direction), elu);
  CHECK(support::distance(support::stacked(product), (gradient_at(1e-5) - gradient_at(-1e-5)) / 2e-5) < 1e-8);
}

TEST_CASE("A user's activation that cannot be integrated to the tolerance is refused, and the neurons are named") {
  const support::Network teacher = one_neuron(1, 0);
  const support::Pointwise sine{[](double z) { return std::sin(z); }, [](double z) { return std::cos(z); },
                                [](double z) { return -std::sin(z); }};
  CHECK_THAT(popgrad::loss(one_neuron(30, 0), teacher, sine), support::WithinAbs(0.5 - std::exp(-2.0) / 4, 1e-12));
  CHECK_REFUSED(popgrad::loss(one_neuron(1e5, 0), teacher, sine), std::domain_error,
                "student neuron 0, the quadrature cannot reach its tolerance");

  const support::Pointwise logarithm{[](double z) { return std::log(z); }, support::zero, support::zero};
  CHECK_REFUSED(popgrad::loss(teacher, teacher, logarithm), std::domain_error, "is not finite");

  const support::Pointwise steep{[](double z) { return std::exp(z * z / 4); }, support::zero, support::zero};
  CHECK_REFUSED(popgrad::loss(teacher, teacher, steep), std::domain_error, "grows too quickly");
}

TEST_CASE("A mistyped derivative is refused") {
  const support::Network student = one_neuron(1.5, 0.2);
  const support::Network teacher = one_neuron(1, 0);
  support::Pointwise mistyped = support::pointwise(popgrad::Tanh{});
  mistyped.derivative = [](double z) { return 1 - std::tanh(z); };
  CHECK_REFUSED(popgrad::gradient(student, teacher, mistyped), std::domain_error,
                "activation.derivative does not integrate to activation.value");
  mistyped = support::pointwise(popgrad::Tanh{});
  mistyped.second_derivative = support::zero;
  CHECK_REFUSED(popgrad::hessian(student, teacher, mistyped), std::domain_error,
                "activation.second_derivative does not integrate to activation.derivative");
}

TEST_CASE("The form of a user's activation has the kinks that it lists and those that its values show") {
  const popgrad::detail::ActivationForm capped = popgrad::detail::form_of(Capped{{50}});
  CHECK(capped.kinks == std::vector<double>{0, 50});
  CHECK(capped.jumps == std::vector<double>{1, -1});
  for (const support::Activation& sigma : support::activations()) {
    CAPTURE(sigma.any.name);
    const popgrad::detail::ActivationForm found = popgrad::detail::form_of(sigma.plain);
    CHECK(found.kinks == sigma.any.kinks);
    CHECK(found.jumps == sigma.any.jumps);
  }
}

TEST_CASE("A kink's part in the Hessian is that of a ReLU neuron, and one that is not known is asked for") {
  const support::Network student = one_neuron(20, 3);
  const support::Network teacher = one_neuron(-15, 10);
  const auto as_relus = [](const support::Network& one) {
    return support::Network{one.weights.replicate(1, 2), Eigen::Vector2d(1, -1),
                            Eigen::Vector2d(0, -50).array() + one.biases(0)};
  };
  Eigen::MatrixXd copies = Eigen::Matrix3d::Identity().replicate(2, 1);
  copies(4, 1) = -1;
  const Eigen::MatrixXd expected = copies.transpose() * popgrad::hessian(as_relus(student), as_relus(teacher)) * copies;
  CHECK(support::distance(popgrad::hessian(student, teacher, Capped{{50}}), expected) < 1e-12);
  CHECK_REFUSED(popgrad::hessian(student, teacher, Capped{}), std::domain_error, "list the place in activation.kinks");
}

TEST_CASE("The quadrature sees a jump that lies beyond the outermost Kronrod node") {
  const auto above = [](const Eigen::ArrayXd& x, const Eigen::ArrayXd& density) -> Eigen::MatrixXd {
    return (x > 1e-4).select(density, 0);
  };
  CHECK_THAT(popgrad::detail::gaussian_integral<double>(above, {0}, 1)(0),
             support::WithinAbs(support::probit(-1e-4), 1e-12));
}
