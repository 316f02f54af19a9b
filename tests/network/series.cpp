#include <atomic>
#include <memory>

#include "popgrad/kernel/polynomial.hpp"
#include "popgrad/landscape/network_landscape.hpp"
#include "support/catch.hpp"
#include "support/grid.hpp"

namespace {

using Narrow = popgrad::detail::AnyActivation<double>;
using Wide = popgrad::detail::AnyActivation<long double>;

/// Students at a distance of about `gap` from their teachers, or from the opposite of every third.
std::pair<support::Network, support::Network> near_teachers(Eigen::Index d, Eigen::Index count, double norm,
                                                            double gap) {
  support::Network teacher = support::random_network(d, count, 5);
  support::Network student = support::random_network(d, count, 6);
  student.weights = teacher.weights + gap * student.weights;
  for (Eigen::Index i = 2; i < count; i += 3) student.weights.col(i) *= -1;
  for (support::Network* network : {&student, &teacher}) network->weights *= norm;
  student.output_bias = 0.25;
  return {student, teacher};
}

/// S = Σ |a| rms σ(z), over both networks.
double size_of(const support::Network& student, const support::Network& teacher, const Wide& activation) {
  long double size = std::abs(student.output_bias);
  for (const support::Network* network : {&student, &teacher}) {
    for (Eigen::Index p = 0; p < network->top.size(); ++p) {
      const support::Network one{network->weights.col(p), network->top.segment(p, 1), network->biases.segment(p, 1)};
      size += std::sqrt(2 * popgrad::loss(support::converted<long double>(one),
                                          {popgrad::Matrix<long double>(one.weights.rows(), 0)}, activation));
    }
  }
  return static_cast<double>(size);
}

/// Long doubles take each pair by its own formula, and never by a series.
void check_against_pairs(const support::Network& student, const support::Network& teacher, const Narrow& activation,
                         const Wide& exact, popgrad::OutputBias output_bias = popgrad::OutputBias::fixed) {
  const auto own = support::converted<long double>(student);
  const auto other = support::converted<long double>(teacher);
  const popgrad::NetworkOptions<double> options{{}, output_bias};
  const popgrad::NetworkOptions<long double> wide{{}, output_bias};
  const auto error = [](const Eigen::MatrixXd& found, const popgrad::Matrix<long double>& wanted) {
    return support::distance(found, wanted.cast<double>()) / static_cast<double>(wanted.cwiseAbs().maxCoeff());
  };
  const double size = size_of(student, teacher, exact);
  CHECK_THAT(
      popgrad::loss(student, teacher, activation, options),
      support::WithinAbs(static_cast<double>(popgrad::loss(own, other, exact, wide)), 4 * support::eps * size * size));
  CHECK(error(support::stacked(popgrad::gradient(student, teacher, activation, options)),
              support::stacked(popgrad::gradient(own, other, exact, wide))) < 1e-13);
  const popgrad::Matrix<long double> hessian = popgrad::hessian(own, other, exact, wide);
  CHECK(error(popgrad::hessian(student, teacher, activation, options), hessian) < 1e-12);
  const support::Network direction = support::random_network(student.weights.rows(), student.top.size(), 7);
  CHECK(error(support::stacked(popgrad::hessian_times(student, teacher, direction, activation, options)).reshaped(),
              hessian * support::stacked(direction).reshaped().cast<long double>()) < 1e-12);
}

/// A sine that counts its calls.
struct CountedSine {
  std::shared_ptr<std::atomic<long>> calls = std::make_shared<std::atomic<long>>(0);

  double value(double z) const { return ++*calls, std::sin(z); }
  double derivative(double z) const { return ++*calls, std::cos(z); }
  double second_derivative(double z) const { return -value(z); }
};

}  // namespace

TEST_CASE("The series agrees with each pair's own formula at every norm and angle") {
  const support::Activation sigma = GENERATE(from_range(support::activations()));
  CAPTURE(sigma.any.name);
  for (const double norm : {0.02, 1.0, 2.5, 8.0, 30.0}) {
    for (const double gap : {1e-6, 0.3}) {
      CAPTURE(norm, gap);
      const auto [student, teacher] = near_teachers(3, 3, norm, gap);
      check_against_pairs(student, teacher, sigma.any, sigma.wide,
                          gap < 0.1 ? popgrad::OutputBias::fixed : popgrad::OutputBias::optimal);
    }
  }
}

TEST_CASE("The series agrees with the pairs at widths that fill no vector, one strip and many") {
  const support::Activation sigma = GENERATE(from_range(support::activations_of(popgrad::Relu{}, popgrad::Gelu{})));
  CAPTURE(sigma.any.name);
  for (const auto& [d, count] : {std::pair{1, 2}, {2, 13}, {29, 26}, {300, 1}, {3, 150}}) {
    CAPTURE(d, count);
    const auto [student, teacher] = near_teachers(d, count, 1, 0.1);
    check_against_pairs(student, teacher, sigma.any, sigma.wide);
  }
}

TEST_CASE("Neurons without weights are constants in the series, among ordinary ones") {
  auto [student, teacher] = near_teachers(4, 6, 1, 0.5);
  student.weights.col(1).setZero();
  student.weights.col(5).setZero();
  teacher.weights.col(2).setZero();
  student.top(3) = 0;
  check_against_pairs(student, teacher, popgrad::LeakyRelu{0.2}, popgrad::LeakyRelu{0.2});
  check_against_pairs(student, teacher, popgrad::Erf{}, popgrad::Erf{});
  const popgrad::Hermite cubic{1, 0, -1, 0.5};
  check_against_pairs(student, teacher, cubic, cubic);
}

TEST_CASE("Small students keep their relative accuracy, in each block of the gradient and Hessian") {
  const support::Activation sigma = GENERATE(from_range(support::smooth_activations()));
  CAPTURE(sigma.any.name);
  const Narrow activation = GENERATE(false, true) ? Narrow(sigma.plain) : sigma.any;
  for (const double size : {1e-3, 1e-9, 1e-20, 1e-40}) {
    CAPTURE(size);
    support::Network student = support::unstacked<double>(size * support::stacked(support::random_network(2, 2, 1)));
    support::Network teacher = support::random_network(2, 2, 2);
    teacher.weights.colwise().normalize();
    const support::Derivatives expected = support::on_grid(student, sigma.plain, teacher, sigma.plain);
    const Eigen::MatrixXd gradient = support::stacked(popgrad::gradient(student, teacher, activation));
    for (int row = 0; row < 4; ++row) {
      CHECK(support::distance(gradient.row(row), expected.gradient.row(row)) <
            1e-12 * expected.gradient.row(row).norm());
    }
    // Between two students the Hessian is of second order in their size.
    const Eigen::MatrixXd between = popgrad::hessian(student, teacher, activation).topRightCorner(4, 4);
    for (const int n : {0, 2, 3}) CHECK_THAT(between(n, n), support::WithinRel(expected.hessian(n, 4 + n), 1e-11));

    teacher = support::unstacked<double>(size * support::stacked(teacher));
    CHECK(support::relative_error(support::on_grid(student, sigma.plain, teacher, sigma.plain), student, teacher,
                                  activation) < 1e-12);
  }
}

TEST_CASE("Equal students have equal gradients to the last bit, whatever their lanes") {
  const support::Activation sigma = GENERATE(from_range(support::smooth_activations()));
  CAPTURE(sigma.any.name);
  Eigen::MatrixXd point = support::stacked(support::random_network(7, 15, 1));
  for (const int copy : {5, 14}) point.col(copy) = point.col(0);
  const Eigen::MatrixXd gradient =
      support::stacked(popgrad::gradient(support::unstacked(point), support::random_network(7, 3, 2), sigma.any));
  for (const int copy : {5, 14}) CHECK(gradient.col(copy) == gradient.col(0));
}

TEST_CASE("A tiny Erf student without biases keeps the digits of its top weight's gradient") {
  const popgrad::NetworkLandscape landscape(support::Network{Eigen::Vector2d(1, 0)}, popgrad::Erf{},
                                            {true, true, false});
  for (const double size : {1e-9, 1e-20, 1e-200}) {
    CHECK_THAT(landscape.gradient(Eigen::Vector3d(size, 0, size))(2) / size,
               support::WithinRel(-std::sqrt(2.0) / support::pi, 1e-14));
  }
}

TEST_CASE("Far below the kink the loss has the error that it would have without biases") {
  const support::Activation sigma = GENERATE(
      from_range(support::activations_of(popgrad::Relu{}, popgrad::Gelu{}, popgrad::Softplus{}, popgrad::Silu{})));
  CAPTURE(sigma.any.name);
  for (const double depth : {1.0, 3.0, 9.0, 30.0}) {
    for (const double gap : {1e-3, 1.0}) {
      CAPTURE(depth, gap);
      auto [student, teacher] = near_teachers(3, 2, 1, gap);
      student.output_bias = 0;
      for (support::Network* network : {&student, &teacher}) network->biases.setZero();
      const double unbiased_size = size_of(student, teacher, sigma.wide);
      for (support::Network* network : {&student, &teacher}) {
        network->biases = -depth * network->weights.colwise().norm();
      }
      const long double loss =
          popgrad::loss(support::converted<long double>(student), support::converted<long double>(teacher), sigma.wide);
      const auto error = static_cast<double>(std::abs(popgrad::loss(student, teacher, sigma.any) - loss));
      CHECK(error <= 4 * support::eps * unbiased_size * unbiased_size);
      if (sigma.any.name == "Relu") {
        CHECK(error <= (4 + std::pow(depth, 6)) * support::eps * std::pow(size_of(student, teacher, sigma.wide), 2));
      }
    }
  }
}

TEST_CASE("A user's activation is called for each neuron, not for each pair") {
  const auto calls_at = [](Eigen::Index count) {
    const support::Network student{support::gaussian(12, count, 1) / 3.5};
    const support::Network teacher{support::gaussian(12, count, 2) / 3.5};
    Eigen::MatrixXd both(12, 2 * count);
    both << student.weights, teacher.weights;
    Eigen::VectorXd signed_decay = (-both.colwise().squaredNorm().array() / 2).exp();
    signed_decay.tail(count) *= -1;
    const CountedSine sine;
    CHECK_THAT(popgrad::loss(student, teacher, sine),
               support::WithinRel(
                   signed_decay.dot((both.transpose() * both).array().sinh().matrix() * signed_decay) / 2, 1e-13));
    popgrad::hessian_times(student, teacher, student, sine);
    return sine.calls->load();
  };
  const long few = calls_at(5);
  CHECK(calls_at(40) < 12 * few);
}

TEST_CASE("A user's smooth activation has the derivatives of the built-in one, in doubles and floats") {
  const auto [student, teacher] = near_teachers(2, 3, 0.6, 0.2);
  const support::Pointwise sigma = support::pointwise(popgrad::Softplus{});
  const support::Derivatives expected = support::on_grid(student, sigma, teacher, sigma);
  CHECK(support::relative_error(expected, student, teacher, sigma) < 1e-13);
  CHECK(support::relative_error<float>(expected, student, teacher, sigma) < 2e-5);
  CHECK(support::relative_error<float>(expected, student, teacher, popgrad::Softplus{}) < 2e-6);
}

TEST_CASE("A built-in activation has the members of a user's") {
  const support::Activation sigma = GENERATE(from_range(support::activations()));
  CAPTURE(sigma.any.name);
  const support::Pointwise expected = sigma.plain;
  for (const double z : {-30.0, -1.3, 0.0, 1e-9, 0.4, 30.0}) {
    CHECK_THAT(sigma.any.value(z), support::WithinRel(expected.value(z), 1e-13));
    CHECK_THAT(sigma.any.derivative(z), support::WithinRel(expected.derivative(z), 1e-13));
    CHECK_THAT(sigma.any.at(2, Eigen::ArrayXd::Constant(1, z))(0),
               support::WithinRel(expected.second_derivative(z), 1e-13));
  }
}
