#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/solve/descend.hpp>
#include <popgrad/solve/methods.hpp>
#include <popgrad/solve/split.hpp>

#include "support/catch.hpp"
#include "support/networks.hpp"

using Eigen::Index;
using Eigen::MatrixXd;
using support::distance;
using support::gaussian;

TEST_CASE("For plain ReLU a split follows the lowest eigenvalue of a diagonal block of H - I/2") {
  const popgrad::Landscape<double> landscape(MatrixXd::Identity(6, 6));
  const MatrixXd stuck = popgrad::descend(landscape, support::safran_shamir_point()).point;
  const MatrixXd hessian = landscape.hessian(stuck);
  Eigen::VectorXd lowest(6);
  for (Index i = 0; i < 6; ++i)
    lowest(i) = popgrad::detail::symmetric_eigenvalues<double>(hessian.block(6 * i, 6 * i, 6, 6), "test")(0) - 0.5;

  const auto wider = popgrad::split(landscape, stuck);
  REQUIRE(wider.neuron >= 0);
  CHECK_THAT(lowest(wider.neuron), support::WithinRel(lowest.minCoeff(), 1e-8));
  CHECK_THAT(wider.eigenvalue, support::WithinRel(lowest.minCoeff(), 1e-8));
  CHECK(wider.point.cols() == 7);
  CHECK_THAT(wider.loss, support::WithinRel(landscape.loss(wider.point), 1e-12));
  CHECK(wider.loss < landscape.loss(stuck) - 1e-4);
}

TEST_CASE("The eigenvalue of a split is the loss's second derivative, with top weights and biases") {
  const popgrad::NetworkLandscape landscape(support::random_network(8, 3, 1), popgrad::Erf{}, {true, true, true});
  const MatrixXd point = support::stacked(support::random_network(8, 2, 2));
  const auto wider = popgrad::split(landscape, point);
  REQUIRE(wider.neuron >= 0);
  const auto second_derivative = [&](Index neuron, const Eigen::VectorXd& direction) {
    const double t = 1e-3;
    MatrixXd halves(10, 3);
    halves << point, point.col(neuron);
    halves(8, neuron) = halves(8, 2) = point(8, neuron) / 2;
    halves.col(neuron) += t * direction;
    halves.col(2) -= t * direction;
    return 2 * (landscape.loss(halves) - landscape.loss(point)) / (t * t);
  };
  CHECK_THAT(second_derivative(wider.neuron, wider.direction), support::WithinRel(wider.eigenvalue, 1e-5));
  for (unsigned seed = 0; seed < 20; ++seed) {
    Eigen::VectorXd other = wider.direction + gaussian(10, 1, seed) / 10;
    other(8) = 0;
    CHECK(second_derivative(seed % 2, other.normalized()) > wider.eigenvalue);
  }
}

TEST_CASE("split says when no split lowers the loss, and refuses neurons that have no halves") {
  const popgrad::Landscape<double> landscape(gaussian(4, 3, 1));
  const auto none = popgrad::split(landscape, landscape.teachers());
  CHECK(none.neuron == -1);
  CHECK(none.point == landscape.teachers());

  const popgrad::NetworkLandscape<double> committee({landscape.teachers()}, popgrad::Erf{});
  CHECK_REFUSED(popgrad::split(committee, gaussian(4, 2, 2)), std::invalid_argument, "also their top weights");
  CHECK_REFUSED(popgrad::split(landscape, MatrixXd::Zero(4, 2)), std::domain_error, "a neuron is zero");
}
