#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/landscape/on_sphere.hpp>
#include <popgrad/solve/classify.hpp>
#include <popgrad/solve/modes.hpp>
#include <popgrad/symmetry/reduced.hpp>
#include <popgrad/symmetry/spectrum.hpp>

#include "support/block_points.hpp"
#include "support/catch.hpp"
#include "support/networks.hpp"
#include "support/quadratic.hpp"

using Eigen::Index;
using Eigen::MatrixXd;
using popgrad::Kind;
using popgrad::Status;
using support::distance;
using support::gaussian;

namespace {

template <class Model>
void check_modes(const Model& landscape, const MatrixXd& point, const Eigen::VectorXd& expected) {
  const auto modes = popgrad::lowest_modes(landscape, point, expected.size());
  REQUIRE(modes.status == Status::converged);
  CHECK(distance(modes.eigenvalues, expected) < 1e-9);
  for (Index n = 0; n < expected.size(); ++n) {
    const MatrixXd& mode = modes.directions.at(n);
    CHECK((landscape.hessian_times(point, mode) - modes.eigenvalues(n) * mode).norm() < modes.residuals(n) + 1e-12);
    CHECK(modes.residuals(n) < 1e-8);
    for (Index m = 0; m <= n; ++m)
      CHECK_THAT(mode.cwiseProduct(modes.directions[m]).sum(), support::WithinAbs(m == n ? 1 : 0, 1e-12));
  }
}

}  // namespace

TEST_CASE("The lowest modes are those of the dense Hessian, also outside the span of the neurons") {
  const auto [d, k] =
      GENERATE(std::pair<Index, Index>{4, 3}, std::pair<Index, Index>{18, 16}, std::pair<Index, Index>{60, 2});
  const popgrad::NetworkLandscape landscape(support::random_network(d, k, 1), popgrad::Erf{}, {true, true, true});
  const MatrixXd point = support::stacked(support::random_network(d, k, 2));
  check_modes(landscape, point, popgrad::detail::symmetric_eigenvalues(landscape.hessian(point), "test").head(6));
}

TEST_CASE("A repeated eigenvalue is found as often as it occurs") {
  // At the teacher, each antisymmetric matrix whose rows sum to zero has the eigenvalue 1/4 − 1/2π.
  const MatrixXd identity = MatrixXd::Identity(50, 50);
  check_modes(popgrad::Landscape<double>(identity), identity, Eigen::VectorXd::Constant(5, 0.25 - 0.5 / support::pi));

  const support::BlockPoint blocks = support::random_block_point({17, 3}, 1);
  std::vector<double> all;
  for (const auto& each : popgrad::spectrum(blocks)) all.insert(all.end(), each.multiplicity, each.value);
  check_modes(popgrad::Landscape<double>(MatrixXd::Identity(20, 20)), popgrad::to_dense(blocks),
              Eigen::Map<Eigen::VectorXd>(all.data(), 8));
}

TEST_CASE("On the sphere the modes lie along it") {
  const Index k = GENERATE(4, 20);
  const MatrixXd identity = MatrixXd::Identity(k, k);
  check_modes(popgrad::on_sphere(popgrad::Landscape<double>(identity)), identity,
              Eigen::VectorXd::Constant(2, 0.25 - 0.5 / support::pi));
}

TEST_CASE("lowest_modes takes a landscape without products, stops when told, and refuses bad sizes") {
  const support::Quadratic bowl{Eigen::VectorXd::LinSpaced(300, -1, 298)};
  CHECK(distance(popgrad::lowest_modes(bowl, Eigen::VectorXd::Zero(300), 2).eigenvalues, Eigen::Vector2d(-1, 0)) <
        1e-9);
  popgrad::ModeOptions options;
  options.progress = [](const popgrad::Progress& /*progress*/) { return false; };
  const auto stopped = popgrad::lowest_modes(bowl, Eigen::VectorXd::Zero(300), 1, options);
  CHECK(stopped.status == Status::stopped);
  CHECK(stopped.eigenvalues(0) > -1);

  const popgrad::Landscape<double> landscape(MatrixXd::Identity(2, 2));
  CHECK_REFUSED(popgrad::lowest_modes(landscape, gaussian(2, 2, 1), 5), std::invalid_argument, "count is 5");
  CHECK_REFUSED(popgrad::lowest_modes(landscape, MatrixXd::Zero(2, 2), 1), std::domain_error, "a neuron is zero");
  CHECK_REFUSED(popgrad::lowest_modes(landscape, MatrixXd::Ones(2, 1 << 20), 17), std::invalid_argument,
                "at most 2^25");
}

TEST_CASE("Beyond 16384 parameters classify gives a kind, and says that its eigenvalues are partial") {
  const Index k = 129;
  const popgrad::Landscape<double> landscape(MatrixXd::Identity(k, k));
  const support::BlockPoint minimum = popgrad::newton(support::asymptotic_minimum(k)).point;
  const auto found = popgrad::classify(landscape, popgrad::to_dense(minimum) + 1e-7 * gaussian(k, k, 1));
  CHECK(found.kind == Kind::spurious_minimum);
  CHECK(found.is_partial);
  CHECK(distance(found.point, popgrad::to_dense(minimum)) < 1e-10);
  CHECK_THAT(found.eigenvalues(0), support::WithinAbs(popgrad::spectrum(minimum).front().value, 1e-9));

  const support::BlockPoint saddle = popgrad::newton(support::one_group(k, 0.03, 0.03)).point;
  CHECK(popgrad::classify(landscape, popgrad::to_dense(saddle)).kind == Kind::saddle);
}
