#include "popgrad/kernel/polynomial.hpp"
#include "popgrad/landscape/network_landscape.hpp"
#include "support/catch.hpp"
#include "support/grid.hpp"
#include "support/monte_carlo.hpp"

namespace {

/// 0.3 − He₁ + 0.5 He₂ + 0.1 He₄ + 0.02 He₅, written out.
const support::Pointwise quintic{
    [](double z) { return 0.1 + z * (-0.7 + z * (-0.1 + z * (-0.2 + z * (0.1 + 0.02 * z)))); },
    [](double z) { return -0.7 + z * (-0.2 + z * (-0.6 + z * (0.4 + 0.1 * z))); },
    [](double z) { return -0.2 + z * (-1.2 + z * (1.2 + 0.4 * z)); }};
const popgrad::Hermite hermite_quintic{0.3, -1, 0.5, 0, 0.1, 0.02};
const popgrad::Polynomial power_quintic{0.1, -0.7, -0.1, -0.2, 0.1, 0.02};

support::Network planar(unsigned seed, double norm) {
  support::Network network = support::random_network(2, 3, seed);
  network.weights = norm * network.weights.colwise().normalized();
  network.output_bias = 0.1 * seed;
  return network;
}

template <class Scalar = double, class Activation>
popgrad::NetworkOptions<Scalar> taught_by(const Activation& activation) {
  popgrad::NetworkOptions<Scalar> options;
  options.teacher_activation = activation;
  return options;
}

}  // namespace

TEST_CASE("Hermite and Polynomial are the polynomials that they name") {
  for (const double z : {-3.0, 0.0, 0.7}) {
    const auto check = [&](const auto& activation) {
      CHECK_THAT(activation.value(z), support::WithinRel(quintic.value(z), 1e-14));
      CHECK_THAT(activation.derivative(z), support::WithinRel(quintic.derivative(z), 1e-14));
      CHECK_THAT(activation.second_derivative(z), support::WithinRel(quintic.second_derivative(z), 1e-14));
    };
    check(hermite_quintic);
    check(power_quintic);
  }
}

TEST_CASE("A polynomial network is exact at any norm") {
  for (const double norm : {0.0, 1e-12, 1.0, 30.0, 1e6}) {
    CAPTURE(norm);
    const support::Network student = planar(1, norm);
    const support::Network teacher = planar(2, norm);
    const support::Derivatives expected = support::on_grid(student, quintic, teacher, quintic);
    CHECK(support::relative_error(expected, student, teacher, hermite_quintic) < 1e-13);
    CHECK(support::relative_error(expected, student, teacher, power_quintic) < 1e-13);
    CHECK(support::relative_error<long double>(expected, student, teacher, hermite_quintic) < 1e-13);
  }
}

TEST_CASE("On unit neurons He_n has the overlap n! cosⁿ θ, however small that is") {
  for (const int degree : {4, 9, 20}) {
    std::vector<double> coefficients(degree + 1);
    coefficients.back() = 1;
    for (const double cosine : {0.6, 0x1p-30}) {
      const support::Network student{Eigen::Vector2d(1, 0)};
      const support::Network teacher{Eigen::Vector2d(cosine, std::sqrt(1 - cosine * cosine))};
      if (teacher.weights.squaredNorm() != 1) continue;
      CHECK_THAT(popgrad::gradient(student, teacher, popgrad::Hermite(coefficients)).weights(1),
                 support::WithinRel(
                     -degree * std::tgamma(degree + 1) * std::pow(cosine, degree - 1) * teacher.weights(1), 1e-11));
    }
  }
}

TEST_CASE("A polynomial without coefficients, with too many, or with one that is not finite is refused") {
  const support::Network network = planar(1, 1);
  CHECK_REFUSED(popgrad::loss(network, network, popgrad::Hermite()), std::invalid_argument,
                "activation.coefficients.size() is 0");
  CHECK_REFUSED(popgrad::loss(network, network, popgrad::Polynomial(std::vector<double>(66, 1))), std::invalid_argument,
                "from 1 to 65");
  CHECK_REFUSED(popgrad::loss(network, network, popgrad::Erf{}, taught_by(popgrad::Hermite{1, std::nan("")})),
                std::domain_error, "teacher_activation.coefficients[1] is nan");
}

TEST_CASE("A teacher may have a smooth activation of its own") {
  const support::Network student = planar(1, 0.9);
  support::Network teacher = planar(2, 0.8);
  teacher.weights.col(0) = student.weights.col(0);
  const support::Pointwise tanh = support::pointwise(popgrad::Tanh{});
  const support::Pointwise gelu = support::pointwise(popgrad::Gelu{});
  const support::Derivatives of_polynomial = support::on_grid(student, tanh, teacher, quintic);
  CHECK(support::relative_error(of_polynomial, student, teacher, popgrad::Tanh{}, taught_by(hermite_quintic)) < 1e-13);
  CHECK(support::relative_error(of_polynomial, student, teacher, popgrad::Tanh{}, taught_by(quintic)) < 1e-12);
  const support::Derivatives of_gelu = support::on_grid(student, quintic, teacher, gelu);
  CHECK(support::relative_error(of_gelu, student, teacher, power_quintic, taught_by(popgrad::Gelu{})) < 1e-13);
  CHECK(support::relative_error<long double>(of_gelu, student, teacher, power_quintic,
                                             taught_by<long double>(popgrad::Gelu{})) < 1e-13);
}

TEST_CASE("Students with a kink, beside teachers with another, have the landscape of the ReLU pairs that make those") {
  // |z| = relu(z) + relu(−z).
  const support::Network student = planar(1, 1);
  support::Network teacher = planar(2, 1);
  teacher.weights.col(0) = student.weights.col(0) + Eigen::Vector2d(0.01, 0);
  teacher.weights.col(1) = -2 * student.weights.col(1);
  Eigen::MatrixXd columns = support::stacked(teacher).replicate(1, 2);
  for (const int row : {0, 1, 3}) columns.row(row).tail(3) *= -1;
  const support::Network doubled = support::unstacked(columns, teacher.output_bias);
  const support::Derivatives expected{popgrad::loss(student, doubled),
                                      support::stacked(popgrad::gradient(student, doubled)),
                                      popgrad::hessian(student, doubled)};
  CHECK(support::relative_error(expected, student, teacher, popgrad::Relu{}, taught_by(popgrad::Abs{})) < 1e-12);
}

TEST_CASE("A teacher's own activation holds without biases, under a covariance, and for the optimal output bias") {
  support::Network student{support::gaussian(3, 2, 1), Eigen::Vector2d(1, -0.5), Eigen::Vector2d::Zero()};
  const support::Network teacher{support::gaussian(3, 2, 2), Eigen::Vector2d(1, 2), Eigen::Vector2d::Zero()};
  const Eigen::Vector3d deviations(1, 0.5, 2);
  popgrad::NetworkOptions<double> options = taught_by(popgrad::Softplus{});
  options.inputs =
      popgrad::GaussianInputs<double>(Eigen::Vector3d::Zero(), Eigen::MatrixXd(deviations.cwiseAbs2().asDiagonal()));
  const popgrad::NetworkLandscape landscape(teacher, popgrad::Relu{}, {}, student, options);
  const support::Estimate sampled = support::gaussian_mean(3, 200'000, 3, [&](const Eigen::VectorXd& standard) {
    const Eigen::VectorXd x = standard.cwiseProduct(deviations);
    const double error = support::output(student, support::pointwise(popgrad::Relu{}), x) -
                         support::output(teacher, support::pointwise(popgrad::Softplus{}), x);
    return Eigen::Vector3d(error * error / 2, -error, student.weights.col(0).dot(x) > 0 ? error * x(0) : 0);
  });
  const Eigen::Vector3d exact(landscape.loss(student.weights),
                              popgrad::optimal_output_bias(student, teacher, popgrad::Relu{}, options),
                              landscape.gradient(student.weights)(0, 0));
  CHECK_AGREES(sampled, exact);
}
