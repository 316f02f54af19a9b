#include "popgrad/landscape/network_landscape.hpp"
#include "support/catch.hpp"
#include "support/networks.hpp"

namespace {

support::Network unbiased_network(Eigen::Index dimension, Eigen::Index neurons, unsigned seed) {
  support::Network network = support::random_network(dimension, neurons, seed);
  network.biases.setZero();
  return network;
}

/// The loss and gradient by the sums over pairs, which is the path of long doubles.
Eigen::VectorXd untiled(const support::Network& student, const support::Network& teacher,
                        const popgrad::detail::AnyActivation<long double>& activation) {
  return support::loss_and_gradient(support::converted<long double>(student), support::converted<long double>(teacher),
                                    activation);
}

}  // namespace

TEST_CASE("For each choice of trained parts, a landscape's derivatives are those rows of the full ones") {
  support::Network student = support::random_network(3, 2, 1);
  student.output_bias = 0.2;
  const support::Network teacher = support::random_network(3, 3, 2);
  const Eigen::MatrixXd mixing = support::gaussian(3, 2, 3);
  const popgrad::NetworkOptions<double> options{{support::gaussian(3, 1, 4), mixing * mixing.transpose()},
                                                GENERATE(popgrad::OutputBias::fixed, popgrad::OutputBias::optimal)};
  const popgrad::Gelu gelu;
  const Eigen::VectorXd gradient = support::stacked(popgrad::gradient(student, teacher, gelu, options)).reshaped();
  const Eigen::MatrixXd hessian = popgrad::hessian(student, teacher, gelu, options);

  for (int choice = 1; choice < 8; ++choice) {
    const popgrad::Trained trained{(choice & 1) != 0, (choice & 2) != 0, (choice & 4) != 0};
    std::vector<int> kept;
    for (int k = 0; k < 10; ++k) {
      if (k % 5 < 3 ? trained.weights : (k % 5 == 3 ? trained.top : trained.biases)) kept.push_back(k);
    }
    const popgrad::NetworkLandscape landscape(teacher, gelu, trained, student, options);
    const Eigen::MatrixXd point = landscape.parameters(student);
    const Eigen::MatrixXd direction = support::gaussian(point.rows(), 2, 5);
    const Eigen::MatrixXd block = hessian(kept, kept);
    CHECK(support::stacked(landscape.network(point)) == support::stacked(student));
    CHECK_THAT(landscape.loss(point),
               support::WithinRel(popgrad::loss(landscape.network(point), teacher, gelu, {options.inputs}), 1e-13));
    CHECK(support::distance(landscape.gradient(point).reshaped(), gradient(kept)) < 1e-13);
    CHECK(support::distance(landscape.hessian(point), block) < 1e-13);
    CHECK(support::distance(landscape.hessian_times(point, direction).reshaped(), block * direction.reshaped()) <
          1e-12);
  }
}

TEST_CASE("Without biases, the vectorised path gives what the sums over pairs give") {
  const support::Activation sigma = GENERATE(
      from_range(support::activations_of(popgrad::Relu{}, popgrad::LeakyRelu{}, popgrad::Abs{}, popgrad::Erf{})));
  CAPTURE(sigma.any.name);
  for (const auto& [d, k] : {std::pair{1, 4}, {5, 7}, {13, 150}}) {
    support::Network student = unbiased_network(d, k, 6);
    const support::Network teacher = unbiased_network(d, k + 1, 7);
    student.weights.col(0).setZero();
    student.weights.col(1) = -30 * teacher.weights.col(0).normalized();
    student.weights.col(2) = student.weights.col(1) + 1e-7 * teacher.weights.col(1);
    if (GENERATE(false, true)) student.top(3) = 0;
    const Eigen::VectorXd expected = untiled(student, teacher, sigma.wide);
    const double allowed = 1e-13 * (1 + expected.cwiseAbs().maxCoeff());
    CHECK(support::distance(support::loss_and_gradient(student, teacher, sigma.any), expected) < allowed);

    const Eigen::MatrixXd columns = expected.tail((d + 2) * k).reshaped(d + 2, k);
    for (const bool with_top : {false, true}) {
      const popgrad::NetworkLandscape landscape(teacher, sigma.any, {true, with_top, false}, student);
      Eigen::MatrixXd point = landscape.parameters(student);
      CHECK(support::distance(landscape.gradient(point), columns.topRows(point.rows())) < allowed);
      landscape.gradient(point, point);
      CHECK(support::distance(point, columns.topRows(point.rows())) < allowed);
    }
  }
}

TEST_CASE("Erf neurons too long for the vectorised path keep their accuracy") {
  support::Network student = unbiased_network(3, 2, 8);
  const support::Network teacher = unbiased_network(3, 2, 9);
  for (const double norm : {1e3, 1e5, 1e9}) {
    student.weights.col(0) = norm * teacher.weights.col(0).normalized();
    CHECK(support::distance(support::loss_and_gradient(student, teacher, popgrad::Erf{}),
                            untiled(student, teacher, popgrad::Erf{})) < 1e-12);
  }
}

TEST_CASE("Without biases, a ramp network's loss keeps its digits near zero") {
  const support::Network teacher{Eigen::Matrix2d::Identity(), Eigen::Vector2d(1, -2)};
  support::Network student = teacher;
  student.top(0) += 0x1p-40;
  CHECK_THAT(popgrad::loss(student, teacher), support::WithinRel(0x1p-80 / 4, 1e-9));
  student.weights *= -1;
  CHECK_THAT(popgrad::loss(student, teacher, popgrad::Abs{}), support::WithinRel(0x1p-80 / 2, 1e-9));
}

TEST_CASE("A copy of a landscape outlives the original") {
  const support::Network teacher = unbiased_network(3, 2, 10);
  const support::Network student{support::gaussian(3, 4, 11)};
  auto original = std::make_unique<popgrad::NetworkLandscape<double>>(teacher);
  const popgrad::NetworkLandscape<double> copy = *original;
  original.reset();
  CHECK(support::distance(copy.gradient(student.weights), popgrad::gradient(student, teacher).weights) < 1e-15);
}

TEST_CASE("A landscape refuses parameters that do not fit what it holds fixed") {
  const support::Network teacher = unbiased_network(3, 2, 12);
  const popgrad::Relu relu;
  const popgrad::NetworkLandscape fixed_top(teacher, relu, {}, {{}, Eigen::Vector2d(1, -1)});
  CHECK_REFUSED(fixed_top.gradient(Eigen::MatrixXd::Ones(3, 4)), std::invalid_argument,
                "gradient: parameters is 3 x 4; it must be 3 x 2");
  CHECK_REFUSED(popgrad::NetworkLandscape(teacher, relu, {false, false, false}), std::invalid_argument,
                "trained is all false");
  CHECK_REFUSED(popgrad::NetworkLandscape(teacher, relu, {false, true, false}), std::invalid_argument,
                "student.weights.rows() is 0");

  const popgrad::Trained both{true, true, false};
  for (const auto& landscape :
       {popgrad::NetworkLandscape(teacher, relu, both), popgrad::NetworkLandscape(teacher, popgrad::Erf{}, both)}) {
    CHECK_REFUSED(landscape.loss(Eigen::MatrixXd::Ones(3, 2)), std::invalid_argument, "it must be 4 x 2");
    for (const int row : {0, 3}) {
      Eigen::MatrixXd point = Eigen::MatrixXd::Ones(4, 2);
      point(row, 1) = NAN;
      Eigen::MatrixXd result = Eigen::MatrixXd::Zero(4, 2);
      CHECK_REFUSED(landscape.gradient(point, result), std::domain_error, "(" + std::to_string(row) + ", 1) is nan");
      CHECK(result.isZero(0));
    }
  }
}
