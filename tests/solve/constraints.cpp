#include <popgrad/kernel/polynomial.hpp>
#include <popgrad/landscape/learning_rates.hpp>
#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/landscape/on_sphere.hpp>
#include <popgrad/landscape/tied.hpp>
#include <popgrad/landscape/weight_decay.hpp>
#include <popgrad/solve/census.hpp>
#include <popgrad/solve/flow.hpp>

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

/// The first and the second derivative at 0, by differences of the fourth order.
template <class Function>
Eigen::Vector2d two_derivatives(const Function& f) {
  const double h = 0x1p-8;
  return {(8 * (f(h) - f(-h)) - f(2 * h) + f(-2 * h)) / (12 * h),
          (16 * (f(h) + f(-h)) - f(2 * h) - f(-2 * h) - 30 * f(0)) / (12 * h * h)};
}

template <class Model>
Eigen::Vector2d derivatives_along(const Model& landscape, const MatrixXd& point, const MatrixXd& along) {
  const MatrixXd product = landscape.hessian_times(point, along);
  CHECK(distance(landscape.hessian(point) * along.reshaped(), product.reshaped()) < 1e-13);
  return {landscape.gradient(point).cwiseProduct(along).sum(), product.cwiseProduct(along).sum()};
}

}  // namespace

TEST_CASE("On the sphere, the gradient and the Hessian are the loss's derivatives along great circles") {
  const popgrad::NetworkLandscape free(support::random_network(4, 2, 1), popgrad::Tanh{}, {true, true, true});
  const auto landscape = popgrad::on_sphere(free);
  const MatrixXd given = gaussian(6, 3, 2);
  const MatrixXd along = gaussian(6, 3, 3);
  const auto loss_after = [&](double t) {
    MatrixXd point = given + t * along;
    for (Index i = 0; i < 3; ++i) {
      const Eigen::Vector4d w = given.col(i).head(4).normalized();
      const Eigen::Vector4d v = along.col(i).head(4) - w * w.dot(along.col(i).head(4));
      point.col(i).head(4) = w * std::cos(t * v.norm()) + v.normalized() * std::sin(t * v.norm());
    }
    return free.loss(point);
  };
  CHECK_THAT(landscape.loss(given), support::WithinRel(loss_after(0), 1e-13));
  CHECK(distance(derivatives_along(landscape, given, along), two_derivatives(loss_after)) < 1e-7);
  CHECK_REFUSED(landscape.loss(0 * given), std::domain_error, "on_sphere cannot scale it to the norm 1");
}

TEST_CASE("On the sphere the overlap of He2 obeys m' = 4m(1 - m^2), in any dimension") {
  const Index d = GENERATE(3, 10'000);
  const auto landscape =
      popgrad::on_sphere(popgrad::NetworkLandscape<double>({MatrixXd::Identity(d, 1)}, popgrad::Hermite{0, 0, 1}));
  const MatrixXd start = gaussian(d, 1, 1);
  const std::vector<double> times{0.1, 1, 3};
  const auto path = popgrad::flow(landscape, start, times);
  REQUIRE(path.status == Status::completed);
  for (std::size_t n = 0; n < times.size(); ++n) {
    const double odds = (start.squaredNorm() / std::pow(start(0), 2) - 1) * std::exp(-8 * times[n]);
    CHECK_THAT(std::abs(path.points[n](0)), support::WithinRel(1 / std::sqrt(1 + odds), 1e-10));
    CHECK_THAT(path.points[n].norm(), support::WithinRel(1, 1e-14));
  }

  // The loss is 2 (1 − m²), so the equator has one eigenvalue of −4, and the pole d − 1 of 4.
  const auto equator = popgrad::classify(landscape, Eigen::VectorXd::Unit(d, 1));
  CHECK(equator.kind == Kind::saddle);
  CHECK_THAT(equator.eigenvalues(0), support::WithinRel(-4, 1e-12));
  const auto pole = popgrad::classify(landscape, path.last_point);
  CHECK(pole.kind == Kind::global_minimum);
  CHECK(distance(pole.eigenvalues, Eigen::VectorXd::Constant(d - 1, 4)) < 1e-9);
}

TEST_CASE("A census on the sphere keeps the classes, and knows when zero loss is out of reach") {
  const double norm = GENERATE(1.0, 2.0);
  popgrad::CensusOptions options;
  options.runs = 20;
  const auto found =
      popgrad::census(popgrad::on_sphere(popgrad::Landscape<double>(norm * MatrixXd::Identity(3, 1))), options);
  REQUIRE(found.classes.size() == 1);
  CHECK(found.unfinished == 0);
  CHECK(found.classes[0].kind == (norm == 1 ? Kind::global_minimum : Kind::local_minimum));
  CHECK_THAT(found.classes[0].loss, support::WithinAbs(std::pow(norm - 1, 2) / 4, 1e-14));
}

TEST_CASE("Tied weights have the derivatives of the loss in the free parameters") {
  const popgrad::NetworkLandscape free(support::random_network(3, 2, 1), popgrad::Erf{}, {true, true, false});
  const MatrixXd basis = gaussian(8, 3, 2) / 2;
  const auto landscape = popgrad::tied(free, basis);
  const MatrixXd theta = gaussian(3, 1, 3);
  const MatrixXd along = gaussian(3, 1, 4) / 2;
  const auto loss_after = [&](double t) { return free.loss(MatrixXd(basis * (theta + t * along)).reshaped(4, 2)); };
  CHECK_THAT(landscape.loss(theta), support::WithinRel(loss_after(0), 1e-13));
  CHECK(distance(derivatives_along(landscape, theta, along), two_derivatives(loss_after)) < 1e-8);

  const auto without_products = popgrad::tied(support::Quadratic{Eigen::Vector2d(1, 2)}, Eigen::Vector2d(3, 1), 2);
  CHECK(without_products.hessian(MatrixXd::Ones(1, 1))(0) == 11);
  CHECK_REFUSED(popgrad::tied(free, gaussian(7, 3, 1)), std::invalid_argument, "tied: basis.rows() is 7");
  CHECK_REFUSED(popgrad::tied(popgrad::on_sphere(free), basis), std::invalid_argument, "has a constraint");
  CHECK_REFUSED(landscape.loss(gaussian(2, 1, 1)), std::invalid_argument, "loss: parameters is 2 x 1");
}

TEST_CASE("A shared filter puts its weights on each patch") {
  const MatrixXd weights = (popgrad::shared_filter(3, 2, 1) * Eigen::Vector3d(1, 2, 3)).reshaped(4, 2);
  CHECK(weights == MatrixXd{{1, 0}, {2, 1}, {3, 2}, {0, 3}});
  CHECK_REFUSED(popgrad::shared_filter(3, 2, 0), std::invalid_argument, "shared_filter: stride is 0");
  CHECK_REFUSED(popgrad::shared_filter(1000, 1000, 1000), std::invalid_argument, "at most 2^28");
}

TEST_CASE(
    "Brutzkus and Globerson 2017: without overlap a filter has one other critical point, and reaches the teacher") {
  const Index k = GENERATE(2, 5);
  const Eigen::Vector3d teacher(0.6, 0.8, 0);
  const MatrixXd basis = popgrad::shared_filter(3, k, 3);
  const auto landscape = popgrad::tied(popgrad::Landscape<double>((basis * teacher).reshaped(3 * k, k)), basis);
  const auto others = static_cast<double>(k - 1);
  CHECK(landscape.gradient(-others / (others + support::pi) * teacher).norm() < 1e-14);

  popgrad::CensusOptions options;
  options.runs = 10;
  const auto found = popgrad::census(landscape, options);
  REQUIRE(found.global == 10);
  CHECK(distance(found.classes[0].representative, teacher) < 1e-10);
}

TEST_CASE("A learning rate multiplies its layer's step, in descent and in a census") {
  const popgrad::NetworkLandscape plain(support::random_network(10, 2, 1), popgrad::Erf{}, {true, true, true});
  const auto landscape = popgrad::with_learning_rates(popgrad::with_learning_rates(plain, {1, 2, 3}), {0.5, 1, 1});
  Eigen::VectorXd rates = Eigen::VectorXd::Constant(12, 0.5);
  rates.tail(2) << 2, 3;
  const MatrixXd start = support::stacked(support::random_network(10, 2, 2));
  MatrixXd expected = start;
  for (int n = 0; n < 20; ++n) expected -= 0.1 * rates.asDiagonal() * plain.gradient(expected);
  popgrad::DescentOptions options;
  options.max_steps = 20;
  CHECK(distance(popgrad::descend(landscape, start, options).point, expected) < 1e-13);
  CHECK_REFUSED(popgrad::with_learning_rates(plain, {1, 0, 1}), std::invalid_argument, "rates.top is 0");

  // Where the top weight of a ReLU neuron ends depends on the rates.
  const popgrad::NetworkLandscape<double> both({MatrixXd::Identity(2, 1)}, popgrad::Relu{}, {true, true, false});
  const auto slow_top = popgrad::with_learning_rates(both, {1, 0.01, 1});
  popgrad::CensusOptions one;
  one.runs = 1;
  one.start = [](Index /*run*/, std::mt19937_64& /*engine*/) { return MatrixXd{{0.3}, {0.1}, {0.5}}; };
  const MatrixXd end = popgrad::descend(slow_top, popgrad::census_start(slow_top, one, 0)).point;
  CHECK(distance(popgrad::census(slow_top, one).classes.at(0).representative, end) < 1e-2);
  CHECK(end(2) < 0.6);
}

TEST_CASE("The flow of a ReLU neuron keeps |w|^2 / rate - a^2 / rate") {
  const popgrad::NetworkLandscape<double> plain({gaussian(3, 2, 1)}, popgrad::Relu{}, {true, true, false});
  const auto balance = [](const MatrixXd& point) -> MatrixXd {
    return point.topRows(3).colwise().squaredNorm() / 0.5 - point.row(3).cwiseAbs2() / 100;
  };
  const MatrixXd start = gaussian(4, 2, 2);
  const auto path = popgrad::flow(popgrad::with_learning_rates(plain, {0.5, 100, 1}), start, {1, 1000});
  REQUIRE(path.status == Status::completed);
  CHECK(distance(path.points[0], start) > 0.1);
  for (const MatrixXd& point : path.points) CHECK(distance(balance(point), balance(start)) < 1e-9);
}
