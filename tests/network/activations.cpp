#include <vector>

#include "popgrad/landscape/landscape.hpp"
#include "support/catch.hpp"
#include "support/monte_carlo.hpp"
#include "support/networks.hpp"

namespace {

struct HardCase {
  std::string name;
  support::Network student;
  support::Network teacher;
};

/// One student and one teacher in a plane that no axis lies in.
HardCase hard_pair(const std::string& name, double norm, double bias, double other_norm, double other_bias,
                   double angle) {
  const Eigen::Vector3d e = Eigen::Vector3d(1, 2, 2) / 3;
  const Eigen::Vector3d n = Eigen::Vector3d(2, 1, -2) / 3;
  const Eigen::Vector3d f = angle == support::pi ? Eigen::Vector3d(-e) : std::cos(angle) * e + std::sin(angle) * n;
  const auto number = [](double value) { return Eigen::VectorXd::Constant(1, value); };
  return {name + " at the angle " + std::to_string(angle),
          {norm * e, number(0.8), number(bias)},
          {other_norm * f, number(1.1), number(other_bias)}};
}

std::vector<HardCase> hard_cases() {
  std::vector<HardCase> cases;
  for (const double angle : support::edge_angles) {
    const double side = angle < support::pi / 2 ? 1 : -1;
    cases.push_back(hard_pair("kinks that coincide", 1, 0.4, 2, side * 0.8, angle));
    cases.push_back(hard_pair("norms of 30", 30, 0, 30, 0, angle));
    cases.push_back(hard_pair("norms and biases of 30", 30, -30, 30, 30, angle));
  }
  for (const double bias : {-30.0, -0.5, 0.0, 30.0}) {
    cases.push_back(hard_pair("a student that is only a bias", 0, bias, 1, 0.3, 0.7));
    cases.push_back(hard_pair("a teacher that is only a bias", 1, 0.3, 0, bias, 0.7));
    cases.push_back(hard_pair("two biases", 0, bias, 0, 2, 0.7));
    cases.push_back(hard_pair("one large bias", 1, bias, 0.5, 0, 2.4));
    cases.push_back(hard_pair("a tiny norm", 1e-9, bias, 30, -bias, 0.7));
  }
  return cases;
}

/// Five-point differences of f in each stacked parameter, in long doubles: a column for each. Their error is near
/// 1e-14.
template <class Function>
Eigen::MatrixXd long_differences(const support::Network& network, const Function& f) {
  using Wide = popgrad::Matrix<long double>;
  const long double step = 1e-4L;
  const Wide point = support::stacked(network).cast<long double>();
  Eigen::MatrixXd result;
  for (Eigen::Index k = 0; k < point.size(); ++k) {
    const auto at = [&](int steps) -> Wide {
      Wide moved = point;
      moved(k) += steps * step;
      return f(support::unstacked(moved, network.output_bias)).reshaped();
    };
    const Wide slope = (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step);
    result.conservativeResize(slope.size(), k + 1);
    result.col(k) = slope.cast<double>();
  }
  return result;
}

}  // namespace

TEST_CASE("A network's loss and gradient are the means of backpropagation on samples") {
  const support::Activation sigma = GENERATE(from_range(support::activations()));
  CAPTURE(sigma.any.name);
  for (const int d : {1, 4}) {
    support::Network student = support::random_network(d, 3, 10 + d);
    student.output_bias = 0.3;
    const support::Network teacher = support::random_network(d, 2, 20 + d);
    const support::Estimate sampled = support::gaussian_mean(d, 400'000, 7, [&](const Eigen::VectorXd& x) {
      return support::backpropagate(student, teacher, sigma.plain, x);
    });
    const Eigen::VectorXd exact = support::loss_and_gradient(student, teacher, sigma.any);
    CHECK_AGREES(sampled, exact);
    CHECK_DISAGREES(sampled, 1.02 * exact);
  }
}

TEST_CASE("Loss and gradient match direct quadrature for parallel, opposite, huge and bias-only neurons") {
  const support::Activation sigma = GENERATE(from_range(support::activations()));
  CAPTURE(sigma.any.name);
  for (const auto& [name, student, teacher] : hard_cases()) {
    INFO(name);
    const Eigen::VectorXd integrated = support::loss_and_gradient(student, teacher, sigma.plain);
    CHECK(support::distance(support::loss_and_gradient(student, teacher, sigma.any), integrated) < 1e-11);
  }
}

TEST_CASE("A smooth activation's Hessian matches direct quadrature in the same hard cases") {
  const support::Activation sigma = GENERATE(from_range(support::smooth_activations()));
  CAPTURE(sigma.any.name);
  for (const auto& [name, student, teacher] : hard_cases()) {
    INFO(name);
    const Eigen::MatrixXd integrated = popgrad::hessian(student, teacher, sigma.plain);
    CHECK(support::distance(popgrad::hessian(student, teacher, sigma.any), integrated) < 1e-11);
  }
}

TEST_CASE("Gradient and Hessian are the derivatives of the loss, by differences in long doubles") {
  const support::Activation sigma = GENERATE(from_range(support::activations()));
  CAPTURE(sigma.any.name);
  support::Network student = support::random_network(2, 2, 31);
  student.output_bias = -0.4;
  const support::Network teacher = support::random_network(2, 1, 32);
  const auto wide_teacher = support::converted<long double>(teacher);
  const Eigen::MatrixXd slope = long_differences(student, [&](const auto& moved) {
    return popgrad::Matrix<long double>::Constant(1, 1, popgrad::loss(moved, wide_teacher, sigma.wide)).eval();
  });
  const Eigen::MatrixXd gradient = support::stacked(popgrad::gradient(student, teacher, sigma.any));
  CHECK(support::distance(gradient.reshaped(), slope.transpose()) < 1e-12);

  const Eigen::MatrixXd curvature = long_differences(
      student, [&](const auto& moved) { return support::stacked(popgrad::gradient(moved, wide_teacher, sigma.wide)); });
  const Eigen::MatrixXd hessian = popgrad::hessian(student, teacher, sigma.any);
  CHECK(support::distance(hessian, curvature) < 1e-11);
  CHECK(hessian == hessian.transpose());

  const support::Network direction = support::random_network(2, 2, 33);
  const Eigen::MatrixXd product = support::stacked(popgrad::hessian_times(student, teacher, direction, sigma.any));
  CHECK(support::distance(product.reshaped(), curvature * support::stacked(direction).reshaped()) < 1e-11);
}

TEST_CASE("With a kink, the Hessian matches differences for parallel, huge and bias-only neurons") {
  const support::Activation sigma = GENERATE(from_range(support::kinked_activations()));
  CAPTURE(sigma.any.name);
  std::vector<HardCase> cases{hard_pair("only a bias", 0, 30, 1, 0.3, 0.7), hard_pair("dead", 1, -30, 1, 0.3, 0.7),
                              hard_pair("against a bias", 1, 0.3, 0, 30, 0.7)};
  for (const double angle : support::edge_angles) cases.push_back(hard_pair("norms of 30", 30, 30, 30, -9, angle));
  for (const HardCase& c : cases) {
    INFO(c.name);
    const auto teacher = support::converted<long double>(c.teacher);
    const Eigen::MatrixXd curvature = long_differences(
        c.student, [&](const auto& moved) { return support::stacked(popgrad::gradient(moved, teacher, sigma.wide)); });
    CHECK(support::distance(popgrad::hessian(c.student, c.teacher, sigma.any), curvature) < 1e-11);
  }
}

TEST_CASE("Long neurons beside a teacher of any other activation match direct quadrature") {
  for (const support::Activation& sigma : support::activations()) {
    for (const support::Activation& tau : support::activations()) {
      // Each angle has its own rule for the blurs.
      for (const double angle : {0.0, 0.07, 0.3}) {
        CAPTURE(sigma.any.name, tau.any.name, angle);
        const HardCase c = hard_pair("", 12, 1.5, 9, -2, angle);
        popgrad::NetworkOptions<double> options;
        options.teacher_activation = tau.any;
        const Eigen::VectorXd found = support::loss_and_gradient(c.student, c.teacher, sigma.any, options);
        const Eigen::MatrixXd hessian = popgrad::hessian(c.student, c.teacher, sigma.any, options);
        options.teacher_activation = tau.plain;
        // The quadrature's own error is relative to the size of its integrands.
        const double allowed = 1e-12 * std::max(1.0, found.cwiseAbs().maxCoeff());
        CHECK(support::distance(found, support::loss_and_gradient(c.student, c.teacher, sigma.plain, options)) <
              allowed);
        CHECK(support::distance(hessian, popgrad::hessian(c.student, c.teacher, sigma.plain, options)) < 1e-12);
      }
    }
  }
}

TEST_CASE("Where biased ReLU kinks coincide, the Hessian moves no faster than the angle") {
  const HardCase parallel = hard_pair("", 1, 0.4, 2, 0.8, 0);
  const Eigen::MatrixXd limit = popgrad::hessian(parallel.student, parallel.teacher);
  for (const double angle : {1e-15, 1e-13, 1e-11, 1e-9, 1e-6}) {
    const HardCase near = hard_pair("", 1, 0.4, 2, 0.8, angle);
    CHECK(support::distance(popgrad::hessian(near.student, near.teacher), limit) < 2 * angle + 1e-15);
  }
}

TEST_CASE("Without top weights and biases, a ReLU network has the plain landscape at every angle") {
  for (const double angle : support::edge_angles) {
    const HardCase c = hard_pair("", 0.7, 0, 1.3, 0, angle);
    const support::Network student{c.student.weights};
    const support::Network teacher{c.teacher.weights};
    CHECK_THAT(popgrad::loss(student, teacher),
               support::WithinAbs(popgrad::loss(student.weights, teacher.weights), 1e-15));
    CHECK(support::distance(popgrad::gradient(student, teacher).weights,
                            popgrad::gradient(student.weights, teacher.weights)) < 1e-15);
    CHECK(support::distance(popgrad::hessian(student, teacher).topLeftCorner(3, 3),
                            popgrad::hessian(student.weights, teacher.weights)) < 1e-15);
  }
}

TEST_CASE("A leaky ReLU of slope 1 is linear regression, and one of slope 0 is ReLU") {
  const support::Network student = support::random_network(3, 4, 41);
  const support::Network teacher = support::random_network(3, 2, 42);
  const double bias = student.top.dot(student.biases) - teacher.top.dot(teacher.biases);
  const double linear =
      ((student.weights * student.top - teacher.weights * teacher.top).squaredNorm() + bias * bias) / 2;
  CHECK_THAT(popgrad::loss(student, teacher, popgrad::LeakyRelu{1}), support::WithinRel(linear, 1e-14));
  CHECK_THAT(popgrad::loss(student, teacher, popgrad::LeakyRelu{0}),
             support::WithinRel(popgrad::loss(student, teacher), 1e-14));
}

TEST_CASE("The mixture of blurs reproduces each smooth activation to rounding at every pre-activation") {
  const support::Activation sigma = GENERATE(from_range(support::smooth_activations()));
  CAPTURE(sigma.any.name);
  const support::Network silent{Eigen::MatrixXd(1, 0)};
  for (double z = -40; z <= 40; z += 0.37) {
    const support::Network constant{Eigen::MatrixXd::Zero(1, 1), {}, Eigen::VectorXd::Constant(1, z)};
    const bool is_bounded = sigma.plain.value(100) < 2;
    CHECK_THAT(popgrad::gradient(constant, silent, sigma.any).output_bias,
               support::WithinAbs(sigma.plain.value(z), 4e-15 * (is_bounded ? 1 : 1 + std::abs(z))));
  }
}

TEST_CASE("A student equal to its teacher has zero loss to rounding, and never less") {
  const support::Activation sigma = GENERATE(from_range(support::activations()));
  CAPTURE(sigma.any.name);
  for (unsigned seed = 0; seed < 5; ++seed) {
    const support::Network network = support::random_network(3, 3, seed);
    const double loss = popgrad::loss(network, network, sigma.any);
    CHECK(loss >= 0);
    CHECK(loss < 1e-14);
  }
}

TEST_CASE("In floats a network's loss and gradient are those of doubles, to their precision") {
  const support::Network student = support::random_network(3, 3, 51);
  const support::Network teacher = support::random_network(3, 2, 52);
  const Eigen::VectorXd single = support::loss_and_gradient(support::converted<float>(student),
                                                            support::converted<float>(teacher), popgrad::Tanh{});
  CHECK(support::distance(single, support::loss_and_gradient(student, teacher, popgrad::Tanh{})) < 1e-5);
}

TEST_CASE("A huge network of smooth ramps has ReLU's Hessian, until rounding has it refused") {
  const support::Activation sigma =
      GENERATE(from_range(support::activations_of(popgrad::Gelu{}, popgrad::Softplus{}, popgrad::Silu{})));
  CAPTURE(sigma.any.name);
  const auto scaled = [](unsigned seed, double factor) {
    support::Network network = support::random_network(3, 2, seed);
    network.weights *= factor;
    network.biases *= factor;
    return network;
  };
  const Eigen::MatrixXd smooth = popgrad::hessian(scaled(1, 1e6), scaled(2, 1e6), sigma.any);
  const Eigen::MatrixXd sharp = popgrad::hessian(scaled(1, 1), scaled(2, 1));
  CHECK(support::distance(smooth.topLeftCorner(3, 3), sharp.topLeftCorner(3, 3)) < 1e-5);
  CHECK_REFUSED(popgrad::hessian(scaled(1, 1e30), scaled(2, 1), sigma.any), std::domain_error,
                "student neuron 0 has the standard deviation");
}
