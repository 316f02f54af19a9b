#include <numeric>
#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/solve/barrier.hpp>
#include <popgrad/solve/descend.hpp>

#include "support/catch.hpp"
#include "support/networks.hpp"
#include "support/quadratic.hpp"

using Eigen::Index;
using Eigen::MatrixXd;
using popgrad::Status;
using support::distance;
using support::gaussian;

namespace {

/// The potential of Müller and Brown (1979), whose lowest path is bent and passes a third minimum.
struct MuellerBrown {
  using Scalar = double;

  struct Terms {
    double value = 0;
    Eigen::Vector2d gradient = Eigen::Vector2d::Zero();
    Eigen::Matrix2d hessian = Eigen::Matrix2d::Zero();
  };

  static Terms at(const Eigen::Vector2d& point) {
    constexpr double table[4][6] = {{-200, -1, 0, -10, 1, 0},
                                    {-100, -1, 0, -10, 0, 0.5},
                                    {-170, -6.5, 11, -6.5, -0.5, 1.5},
                                    {15, 0.7, 0.6, 0.7, -1, 1}};
    Terms sum;
    for (const auto& [height, a, b, c, x, y] : table) {
      const Eigen::Matrix2d form{{2 * a, b}, {b, 2 * c}};
      const Eigen::Vector2d offset = point - Eigen::Vector2d(x, y);
      const Eigen::Vector2d slope = form * offset;
      const double term = height * std::exp(offset.dot(slope) / 2);
      sum.value += term;
      sum.gradient += term * slope;
      sum.hessian += term * (form + slope * slope.transpose());
    }
    return sum;
  }

  static double loss(const MatrixXd& point) { return at(point).value; }
  static void gradient(const MatrixXd& point, MatrixXd& result) { result = at(point).gradient; }
  static MatrixXd hessian(const MatrixXd& point) { return at(point).hessian; }
};

MatrixXd stuck_point(const popgrad::Landscape<double>& landscape) {
  MatrixXd start = landscape.teachers();
  start.col(0) *= -1;
  return popgrad::descend(landscape, start).point;
}

}  // namespace

TEST_CASE("Mueller and Brown 1979: barrier finds both saddles on a bent path") {
  const auto found = popgrad::barrier(MuellerBrown{}, Eigen::Vector2d(-0.558, 1.442), Eigen::Vector2d(0.623, 0.028));
  CAPTURE(found.reason);
  REQUIRE(found.status == Status::converged);
  REQUIRE(found.saddles.size() == 2);
  CHECK(distance(found.saddles[0], Eigen::Vector2d(-0.822, 0.624)) < 1e-3);
  CHECK(distance(found.saddles[1], Eigen::Vector2d(0.212, 0.293)) < 1e-3);
  CHECK(found.saddle == found.saddles[0]);
  CHECK_THAT(found.height, support::WithinAbs(146.70 - 40.66, 0.01));
}

TEST_CASE("A barrier goes round a maximum on the straight line, over saddles of index 1") {
  // Each coordinate in turn crosses a hump of the height curvature²/4.
  const support::Quadratic wells{Eigen::Vector2d(-1, -4), 1};
  const auto found = popgrad::barrier(wells, Eigen::Vector2d(1, 2), Eigen::Vector2d(1, -2));
  CHECK(found.status == Status::converged);
  CHECK_THAT(found.height, support::WithinRel(4, 1e-12));
  const auto both = popgrad::barrier(wells, Eigen::Vector2d(1, 2), Eigen::Vector2d(-1, -2));
  CHECK(both.saddles.size() == 2);
  CHECK_THAT(both.height, support::WithinRel(4, 1e-12));
}

TEST_CASE("From Safran and Shamir's minimum a path leads to the teacher over a saddle of index 1") {
  const Index k = GENERATE(7, 10, 12);
  const popgrad::Landscape<double> landscape(MatrixXd::Identity(k, k));
  const MatrixXd start = stuck_point(landscape);
  const auto found = popgrad::barrier(landscape, start, landscape.teachers().rowwise().reverse());
  CAPTURE(k, found.reason);
  REQUIRE(found.status == Status::converged);
  CHECK(landscape.gradient(found.saddle).norm() < 1e-12);
  CHECK((popgrad::detail::symmetric_eigenvalues(landscape.hessian(found.saddle), "test").array() < 0).count() == 1);
  CHECK(distance(found.path.front(), start) < 1e-15);
  CHECK(landscape.loss(found.path.back()) < 1e-20);
  for (std::size_t n = 1; n < found.path.size(); ++n) {
    CHECK_THAT(found.losses[n], support::WithinAbs(landscape.loss(found.path[n]), 1e-14));
    CHECK(landscape.loss((found.path[n - 1] + found.path[n]) / 2) - found.losses[0] < 1.01 * found.height);
  }
  // The way through a zero neuron is far higher than that on which two neurons pass their roles on.
  const double through_zero = popgrad::descend(landscape, MatrixXd::Identity(k, k - 1)).loss - landscape.loss(start);
  CHECK(found.height < through_zero / 5);
}

TEST_CASE("A barrier does not depend on the units, or on dimensions that no neuron uses") {
  const popgrad::Landscape<double> landscape(MatrixXd::Identity(8, 8));
  const MatrixXd start = stuck_point(landscape);
  const double height = popgrad::barrier(landscape, start, landscape.teachers()).height;
  const MatrixXd map = 0x1p-60 * MatrixXd::Identity(1000, 8);
  const auto found = popgrad::barrier(popgrad::Landscape<double>(map), map * start, map);
  CHECK(found.status == Status::converged);
  CHECK_THAT(found.height * 0x1p120, support::WithinRel(height, 1e-9));
}

TEST_CASE("barrier matches the order and the signs of neurons, and says when there is nothing to cross") {
  const support::Network teacher = support::random_network(4, 3, 1);
  const popgrad::NetworkLandscape landscape(teacher, popgrad::Erf{}, {true, true, true});
  const MatrixXd start = support::stacked(teacher);
  const auto found =
      popgrad::barrier(landscape, start, (start * Eigen::Vector3d(-1, 1, -1).asDiagonal()).rowwise().reverse());
  CHECK(found.status == Status::no_saddle);
  CHECK(found.path.back() == start);
  CHECK(found.height < 1e-15);
}

TEST_CASE("Without matching, barrier finds the saddle at which two neurons trade places") {
  const popgrad::Landscape<double> landscape(MatrixXd::Identity(2, 2));
  popgrad::BarrierOptions options;
  options.match_neurons = false;
  const auto found = popgrad::barrier(landscape, landscape.teachers(), MatrixXd{{0, 1}, {1, 0}}, options);
  CHECK(found.status == Status::converged);
  // There both are parallel, and add up to the best single neuron.
  CHECK_THAT(found.height, support::WithinRel(popgrad::descend(landscape, Eigen::Vector2d(1, 1)).loss, 1e-9));
}

TEST_CASE("barrier says when its path crosses a zero neuron, stops when told, and refuses bad input") {
  // In one dimension a neuron cannot turn. The loss is (w − 1)²/4 + 1/4 on the right, and the mirror image on the left.
  const popgrad::Landscape<double> landscape(MatrixXd{{1, -1}});
  const MatrixXd right = MatrixXd::Ones(1, 1);
  const auto found = popgrad::barrier(landscape, right, -right);
  CHECK(found.status == Status::zero_neuron);
  CHECK_THAT(found.height, support::WithinRel(0.25, 0.06));

  popgrad::BarrierOptions options;
  options.progress = [](const popgrad::Progress& /*progress*/) { return false; };
  CHECK(popgrad::barrier(landscape, right, -right, options).status == Status::stopped);
  CHECK_REFUSED(popgrad::barrier(landscape, right, landscape.teachers()), std::invalid_argument,
                "barrier: end is 1 x 2");
  CHECK_REFUSED(popgrad::barrier(landscape, right, -right, {2}), std::invalid_argument, "barrier: points is 2");
}

TEST_CASE("The Hungarian method finds the cheapest of all assignments") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    const MatrixXd costs = (3 * gaussian(6, 6, seed)).array().round();
    const auto total = [&](const std::vector<Index>& rows) {
      double sum = 0;
      for (Index j = 0; j < 6; ++j) sum += costs(rows[j], j);
      return sum;
    };
    const std::vector<Index> found = popgrad::detail::cheapest_assignment(costs);
    std::vector<Index> rows(6);
    std::iota(rows.begin(), rows.end(), 0);
    CHECK(std::is_permutation(rows.begin(), rows.end(), found.begin()));
    double least = total(rows);
    while (std::next_permutation(rows.begin(), rows.end())) least = std::min(least, total(rows));
    CHECK(total(found) == least);
  }
}
