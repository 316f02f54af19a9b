#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/solve/newton.hpp>

#include "support/catch.hpp"
#include "support/networks.hpp"
#include "support/quadratic.hpp"

using Eigen::Index;
using Eigen::MatrixXd;
using popgrad::Status;
using support::distance;
using support::gaussian;

TEST_CASE("Newton's method goes to the nearest critical point, of any index") {
  // Each coordinate has a maximum at 0, and minima at ±1, ±2 and ±3.
  const support::Quadratic wells{Eigen::Vector3d(-1, -4, -9), 1};
  for (const Eigen::Vector3d& point : {Eigen::Vector3d(1, -2, 3), Eigen::Vector3d(0, 2, 3), Eigen::Vector3d(1, 0, 0)}) {
    const auto found = popgrad::newton(wells, point + Eigen::Vector3d(0.2, -0.3, 0.3));
    CHECK(found.status == Status::converged);
    CHECK(distance(found.point, point) < 1e-13);
    CHECK(found.index == (point.array() == 0).count());
  }
}

TEST_CASE("Newton's method finds the plateau of Saad and Solla, and counts its index in the whole space") {
  const Index d = GENERATE(3, 20);
  const popgrad::NetworkLandscape<double> landscape({MatrixXd::Identity(d, 3)}, popgrad::Erf{});
  MatrixXd plateau = MatrixXd::Zero(d, 3);
  plateau.topRows(3).setConstant(1 / std::sqrt(15.0));
  const auto found = popgrad::newton(landscape, plateau + 1e-3 * gaussian(d, 1, 1).replicate(1, 3));
  CHECK(found.status == Status::converged);
  // The plateau has zero eigenvalues, so the gradient places it only to about √ε.
  CHECK(distance(found.point, plateau) < 16 * std::sqrt(support::eps));
  const Eigen::VectorXd eigenvalues = popgrad::detail::symmetric_eigenvalues(landscape.hessian(plateau), "test");
  CHECK(found.index == (eigenvalues.array() < -1e-6).count());
  CHECK(found.index > 0);
}

TEST_CASE("Newton's method keeps within its radius, and says when it found nothing") {
  const popgrad::Landscape<double> landscape(MatrixXd::Identity(6, 6));
  const MatrixXd start = support::safran_shamir_point() + 0.02 * gaussian(6, 6, 1);
  CHECK(distance(popgrad::newton(landscape, start).point, support::safran_shamir_point()) < 1e-6);
  const auto lost = popgrad::newton(landscape, start, {0.01});
  CHECK(lost.status == Status::lost);
  CHECK(lost.index == -1);
  CHECK((lost.point - start).norm() <= 0.01 * start.norm() * (1 + 1e-12));
  CHECK(popgrad::newton(landscape, 0 * start).status == Status::zero_neuron);
  CHECK_REFUSED(popgrad::newton(landscape, start, {-1}), std::invalid_argument, "newton: radius is -1");
}

TEST_CASE("A Newton step solves its system where conjugate residuals break down or are slow") {
  // With the curvatures ±1 and a gradient of ones, rᵀ H r is 0 at once. The others span 12 decades, in both signs.
  const Index n = GENERATE(2, 200);
  Eigen::VectorXd curvatures(n);
  for (Index k = 0; k < n; ++k)
    curvatures(k) = (k % 2 == 0 ? 1 : -1) * (n == 2 ? 1 : std::pow(1e-12, static_cast<double>(k) / 200));
  const support::Quadratic bowl{curvatures, 0};
  const MatrixXd ones = MatrixXd::Ones(n, 1);
  const auto problem = popgrad::detail::problem_of(bowl);
  const MatrixXd move = popgrad::detail::newton_move(problem, ones, ones, ones, 0.0);
  CHECK(distance(move.cwiseProduct(curvatures), ones) <= 16 * support::eps);
}
