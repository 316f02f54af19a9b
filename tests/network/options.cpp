#include "support/catch.hpp"
#include "support/monte_carlo.hpp"
#include "support/networks.hpp"

namespace {

popgrad::NetworkOptions<double> with_inputs(const Eigen::VectorXd& mean, const Eigen::MatrixXd& covariance) {
  return {popgrad::GaussianInputs<double>(mean, covariance)};
}

}  // namespace

TEST_CASE("On correlated inputs of any rank, loss and gradient are the means of samples") {
  const support::Activation sigma = GENERATE(from_range(support::activations_of(popgrad::Relu{}, popgrad::Gelu{})));
  CAPTURE(sigma.any.name);
  const support::Network student = support::random_network(4, 3, 1);
  const support::Network teacher = support::random_network(4, 2, 2);
  const Eigen::VectorXd mean = support::gaussian(4, 1, 3);
  for (const int rank : {0, 1, 2, 4}) {
    const Eigen::MatrixXd mixing = support::gaussian(4, rank, 4);
    const support::Estimate sampled = support::gaussian_mean(rank, 200'000, 5, [&](const Eigen::VectorXd& noise) {
      return support::backpropagate(student, teacher, sigma.plain, mean + mixing * noise);
    });
    const auto options = with_inputs(mean, mixing * mixing.transpose());
    CHECK(options.inputs.factor().cols() == std::max(rank, 1));
    CHECK_AGREES(sampled, support::loss_and_gradient(student, teacher, sigma.any, options));
    CHECK_DISAGREES(sampled, support::loss_and_gradient(student, teacher, sigma.any));
  }
}

TEST_CASE("Under every option the Hessian and its product are the gradient's derivative") {
  const support::Activation sigma = GENERATE(from_range(support::activations_of(popgrad::Relu{}, popgrad::Erf{})));
  CAPTURE(sigma.any.name);
  const support::Network student = support::random_network(4, 3, 6);
  const support::Network teacher = support::random_network(4, 2, 7);
  const Eigen::MatrixXd mixing = support::gaussian(4, 3, 8) / 2;
  const Eigen::MatrixXd direction = support::gaussian(6, 3, 9);
  auto options = with_inputs(support::gaussian(4, 1, 10), mixing * mixing.transpose());
  options.output_bias = GENERATE(popgrad::OutputBias::fixed, popgrad::OutputBias::optimal);

  const auto gradient_at = [&](double t) {
    const auto moved = support::unstacked<double>(support::stacked(student) + t * direction);
    return support::stacked(popgrad::gradient(moved, teacher, sigma.any, options));
  };
  const Eigen::MatrixXd change = (gradient_at(1e-6) - gradient_at(-1e-6)) / 2e-6;
  const Eigen::VectorXd dense = popgrad::hessian(student, teacher, sigma.any, options) * direction.reshaped();
  const auto product = popgrad::hessian_times(student, teacher, support::unstacked(direction), sigma.any, options);
  CHECK(support::distance(dense, change.reshaped()) < 1e-7);
  CHECK(support::distance(dense, support::stacked(product).reshaped()) < 1e-12);
}

TEST_CASE("The optimal output bias is the sampled mean of the error, and the loss there is the least") {
  support::Network student = support::random_network(3, 3, 11);
  support::Network teacher = support::random_network(3, 2, 12);
  teacher.output_bias = 2;
  const popgrad::Softplus softplus;
  const support::Pointwise sigma = support::pointwise(softplus);
  const support::Estimate gap = support::gaussian_mean(3, 100'000, 13, [&](const Eigen::VectorXd& x) {
    return support::output(teacher, sigma, x) - support::output(student, sigma, x);
  });
  student.output_bias = 100;
  const double best = popgrad::optimal_output_bias(student, teacher, softplus);
  CHECK_AGREES(gap, best);

  const Eigen::VectorXd held =
      support::loss_and_gradient(student, teacher, softplus, {{}, popgrad::OutputBias::optimal});
  student.output_bias = best;
  CHECK(support::distance(held, support::loss_and_gradient(student, teacher, softplus)) < 1e-13);
  student.output_bias = best + 0.5;
  CHECK_THAT(popgrad::loss(student, teacher, softplus), support::WithinAbs(held(0) + 0.125, 1e-13));
}

TEST_CASE("Coordinates in very different units are not taken for a singular covariance") {
  const support::Network student = support::random_network(2, 2, 14);
  const support::Network teacher = support::random_network(2, 2, 15);
  const Eigen::Vector2d units(1e8, 1e-8);
  const auto rescaled = [&](support::Network network) {
    network.weights = units.cwiseInverse().asDiagonal() * network.weights;
    return network;
  };
  const auto options = with_inputs({}, units.cwiseAbs2().asDiagonal());
  CHECK_THAT(popgrad::loss(rescaled(student), rescaled(teacher), popgrad::Relu{}, options),
             support::WithinRel(popgrad::loss(student, teacher), 1e-13));
}

TEST_CASE("A ReLU neuron that a singular covariance hides is a zero neuron") {
  const Eigen::Vector3d hidden = Eigen::Vector3d(1, 2, 3).normalized();
  const auto options = with_inputs({}, Eigen::Matrix3d::Identity() - hidden * hidden.transpose());
  const support::Network student{hidden};
  const support::Network teacher = support::random_network(3, 2, 16);
  CHECK(support::stacked(popgrad::gradient(student, teacher, popgrad::Relu{}, options)).isZero(0));
  CHECK_REFUSED(popgrad::hessian(student, teacher, popgrad::Relu{}, options), std::domain_error, "student neuron 0");
}

TEST_CASE("A covariance that is not symmetric and positive semidefinite is refused by name") {
  const auto inputs = [](double a, double b, double c, double d) {
    return popgrad::GaussianInputs<double>({}, (Eigen::Matrix2d() << a, b, c, d).finished());
  };
  CHECK_REFUSED(inputs(1, 0.5, 0.25, 1), std::domain_error, "covariance(1, 0) is 0.25 and covariance(0, 1) is 0.5");
  CHECK_REFUSED(inputs(1, 2, 2, 1), std::domain_error, "covariance has the eigenvalue -1; it must be positive semi");
  CHECK_REFUSED(inputs(1, 0, 0, -1e-9), std::domain_error, "eigenvalue -1e-09");
  CHECK_REFUSED(inputs(1e-40, 0, 0, -1e-40), std::domain_error, "eigenvalue -1e-40");
  CHECK_REFUSED(inputs(0, 1e-20, 1e-20, 0), std::domain_error, "eigenvalue -1e-20");
  CHECK_REFUSED(inputs(1, 0, 0, NAN), std::domain_error, "covariance(1, 1) is nan");
  CHECK(inputs(1, 0, 0, -1e-17).factor().cols() == 1);
  CHECK_REFUSED(with_inputs(Eigen::VectorXd::Zero(3), Eigen::MatrixXd::Identity(2, 2)), std::invalid_argument,
                "covariance is 2 x 2; it must be 3 x 3");
  CHECK_REFUSED(with_inputs({}, Eigen::MatrixXd::Ones(2, 3)), std::invalid_argument, "covariance is 2 x 3");
}

TEST_CASE("Networks that do not fit or are not finite are refused by name") {
  const support::Network good = support::random_network(3, 2, 17);
  support::Network bad = good;
  bad.top = Eigen::VectorXd::Ones(3);
  CHECK_REFUSED(popgrad::loss(bad, good), std::invalid_argument, "loss: student.top.size() is 3");
  CHECK_REFUSED(popgrad::hessian_times(good, good, bad), std::invalid_argument, "direction.top.size() is 3");
  bad = good;
  bad.biases(1) = INFINITY;
  CHECK_REFUSED(popgrad::gradient(good, bad), std::domain_error, "gradient: teacher.biases(1, 0) is inf");
  bad = good;
  bad.output_bias = NAN;
  CHECK_REFUSED(popgrad::loss(bad, good), std::domain_error, "student.output_bias is nan");
  CHECK_REFUSED(popgrad::loss(support::random_network(4, 2, 18), good), std::invalid_argument,
                "student.weights.rows() is 4");
  CHECK_REFUSED(popgrad::loss(good, good, popgrad::LeakyRelu{NAN}), std::domain_error, "activation.slope is nan");
  CHECK_REFUSED(popgrad::loss(good, good, popgrad::Relu{}, with_inputs(Eigen::VectorXd::Zero(2), {})),
                std::invalid_argument, "options.inputs has dimension 2");
  CHECK_REFUSED(popgrad::hessian(support::Network{Eigen::MatrixXd::Ones(3, 4000)}, good), std::invalid_argument,
                "Use hessian_times");
}

TEST_CASE("A zero ReLU student has a zero gradient and no Hessian, and a zero teacher adds nothing") {
  const support::Network teacher = support::random_network(3, 2, 19);
  support::Network student = support::random_network(3, 2, 20);
  student.weights.col(1).setZero();
  student.biases(1) = 0;
  CHECK(support::stacked(popgrad::gradient(student, teacher)).col(1).isZero(0));
  CHECK_REFUSED(popgrad::hessian(student, teacher), std::domain_error, "hessian: student neuron 1");
  CHECK_REFUSED(popgrad::hessian_times(student, teacher, student), std::domain_error, "student neuron 1");
  const support::Network first{student.weights.leftCols(1), student.top.head(1), student.biases.head(1)};
  CHECK(support::distance(popgrad::hessian(teacher, student), popgrad::hessian(teacher, first)) < 1e-15);
}
