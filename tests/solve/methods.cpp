#include <chrono>
#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/landscape/on_sphere.hpp>
#include <popgrad/solve/census.hpp>
#include <popgrad/solve/flow.hpp>
#include <popgrad/solve/methods.hpp>
#include <thread>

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

popgrad::DescentOptions so_many_steps(Index steps, double step) {
  popgrad::DescentOptions options;
  options.max_steps = steps;
  options.step = step;
  return options;
}

}  // namespace

TEST_CASE("Momentum steps as torch.optim.SGD is documented to") {
  const bool nesterov = GENERATE(false, true);
  const popgrad::Landscape<double> landscape(gaussian(12, 2, 1));
  const MatrixXd start = gaussian(12, 3, 2);
  MatrixXd point = start;
  MatrixXd buffer = 0 * start;
  for (int n = 0; n < 40; ++n) {
    const MatrixXd slope = landscape.gradient(point);
    buffer = 0.8 * buffer + slope;
    point -= 0.01 * (nesterov ? MatrixXd(slope + 0.8 * buffer) : buffer);
  }
  const auto run = popgrad::descend(landscape, start, popgrad::Momentum{0.8, nesterov}, so_many_steps(40, 0.01));
  CHECK(distance(run.point, point) < 1e-13);
}

TEST_CASE("Adam steps as torch.optim.Adam is documented to, also in units that the solver changes") {
  const double unit = GENERATE(1.0, 0x1p-300);
  const popgrad::Landscape<double> landscape(gaussian(12, 2, 1));
  const MatrixXd start = gaussian(12, 3, 2);
  Eigen::ArrayXXd point = start;
  Eigen::ArrayXXd mean = 0 * point;
  Eigen::ArrayXXd square = mean;
  for (int n = 1; n <= 40; ++n) {
    const Eigen::ArrayXXd slope = landscape.gradient(point.matrix());
    mean = 0.8 * mean + 0.2 * slope;
    square = 0.99 * square + 0.01 * slope.square();
    point -= 0.01 * mean / (1 - std::pow(0.8, n)) / ((square / (1 - std::pow(0.99, n))).sqrt() + 0.1);
  }
  const auto run = popgrad::descend(popgrad::Landscape<double>(unit * landscape.teachers()), unit * start,
                                    popgrad::Adam{0.8, 0.99, 0.1 * unit}, so_many_steps(40, 0.01 * unit));
  CHECK(distance(run.point / unit, point) < 1e-13);
}

TEST_CASE("Descent records the loss and the point at chosen steps") {
  const support::Quadratic bowl{Eigen::Vector2d(1, 2)};
  popgrad::DescentOptions options = so_many_steps(10, 0.25);
  options.record_steps = {0, 3, 3, 10, 11};
  const auto run = popgrad::descend(bowl, Eigen::Vector2d(1, 1), options);
  REQUIRE(run.points.size() == 4);
  for (std::size_t n = 0; n < 4; ++n) {
    const Eigen::Vector2d expected(std::pow(0.75, options.record_steps[n]), std::pow(0.5, options.record_steps[n]));
    CHECK(run.points[n] == expected);
    CHECK(run.losses.at(n) == bowl.loss(expected));
  }
  options.record_steps = {2, 1};
  CHECK_REFUSED(popgrad::descend(bowl, Eigen::Vector2d(1, 1), options), std::invalid_argument, "record_steps[1] is 1");
}

TEST_CASE("GradientFlow ends where a long flow does, on a manifold of minima") {
  const popgrad::NetworkLandscape<double> landscape({MatrixXd::Identity(3, 2)}, popgrad::Relu{}, {true, true, false});
  const MatrixXd start{{0.9, 0.2}, {0.1, 0.5}, {0.3, -0.2}, {0.2, 2}};
  const auto run = popgrad::descend(landscape, start, popgrad::GradientFlow{});
  CHECK(run.status == Status::converged);
  CHECK(distance(run.point, popgrad::flow(landscape, start, {1e4}).last_point) < 1e-6);
}

TEMPLATE_TEST_CASE("Simsek and others 2023: one erf student averages eight teachers, by a method with no step", "",
                   popgrad::GradientFlow, popgrad::TrustRegion) {
  const double k = 8;
  const popgrad::NetworkLandscape<double> landscape({MatrixXd::Identity(9, 8)}, popgrad::Erf{}, {true, true, false});
  popgrad::CensusOptions options;
  options.students = 1;
  options.runs = 20;
  const auto found = popgrad::census(landscape, TestType{}, options);
  CHECK(found.unfinished == 0);
  CHECK(found.plan.step == 0);
  CHECK_THAT(found.classes.at(0).loss,
             support::WithinRel((k * std::asin(0.5) - k * k * std::asin(0.5 / k)) / support::pi, 1e-12));
}

TEST_CASE("TrustRegion leaves a saddle whose gradient is zero, and stays at a spurious minimum") {
  const popgrad::NetworkLandscape<double> erf({MatrixXd::Identity(3, 3)}, popgrad::Erf{});
  const MatrixXd plateau = MatrixXd::Constant(3, 3, 1 / std::sqrt(15.0));
  CHECK(popgrad::descend(erf, plateau).steps == 0);
  const auto escape = popgrad::descend(erf, plateau, popgrad::TrustRegion{});
  CHECK(escape.status == Status::converged);
  CHECK(escape.loss < 1e-14);
  CHECK(escape.steps < 50);

  const popgrad::Landscape<double> relu(MatrixXd::Identity(6, 6));
  const auto stuck = popgrad::descend(relu, support::safran_shamir_point(), popgrad::TrustRegion{});
  CHECK(stuck.status == Status::converged);
  CHECK(distance(stuck.point, support::safran_shamir_point()) < 1e-6);
}

TEST_CASE("TrustRegion lowers the loss in every step, with the matrix and with products, in any units") {
  const Index k = GENERATE(4, 12);
  const MatrixXd start = gaussian(k, k, 3) / std::sqrt(k);
  popgrad::DescentOptions options;
  options.record_steps = {0, 1, 2, 3, 4, 5, 6, 7, 8};
  const auto end_in = [&](double unit) {
    return popgrad::descend(popgrad::Landscape<double>(unit * MatrixXd::Identity(k, k)), unit * start,
                            popgrad::TrustRegion{}, options);
  };
  const auto run = end_in(1);
  CHECK(run.status == Status::converged);
  CHECK(run.steps < 100);
  CHECK(std::is_sorted(run.losses.rbegin(), run.losses.rend()));
  for (const double unit : {0x1p-60, 0x1p60}) CHECK(distance(end_in(unit).point / unit, run.point) < 1e-9);
}

TEST_CASE("TrustRegion finds the one way down among 600 directions, and can be stopped while it looks") {
  struct Slow : support::Quadratic {
    std::chrono::milliseconds delay;
    MatrixXd hessian_times(const MatrixXd& x, const MatrixXd& direction) const {
      std::this_thread::sleep_for(delay);
      return (curvatures.array() + 3 * quartic * x.array().square()) * direction.array();
    }
  };
  Slow wells{{Eigen::VectorXd::LinSpaced(600, 0.01, 4), 1}, {}};
  wells.curvatures(7) = -0.01;
  const Eigen::VectorXd saddle = Eigen::VectorXd::Zero(600);
  CHECK_THAT(std::abs(popgrad::descend(wells, saddle, popgrad::TrustRegion{}).point(7)), support::WithinAbs(0.1, 1e-7));

  wells.delay = std::chrono::milliseconds(60);
  popgrad::DescentOptions options;
  options.progress = [](const popgrad::Progress& /*progress*/) { return false; };
  const auto stopped = popgrad::descend(wells, saddle, popgrad::TrustRegion{}, options);
  CHECK(stopped.status == Status::stopped);
  CHECK(stopped.steps == 0);
}

TEST_CASE("TrustRegion takes a sphere, and a landscape without products") {
  const auto sphere = popgrad::on_sphere(popgrad::Landscape<double>(MatrixXd::Identity(5, 2)));
  const auto run = popgrad::descend(sphere, gaussian(5, 2, 1), popgrad::TrustRegion{});
  CHECK(popgrad::classify(sphere, run.point).kind == Kind::global_minimum);

  // Each coordinate has its minima at ±√−curvature.
  const support::Quadratic wells{-Eigen::VectorXd::LinSpaced(80, 1, 4), 1};
  const auto end = popgrad::descend(wells, Eigen::VectorXd::Zero(80), popgrad::TrustRegion{});
  CHECK(distance(end.point.cwiseAbs2(), -wells.curvatures) < 1e-8);
}

TEMPLATE_TEST_CASE("A method with no step ends soon where the least loss is at infinity, and says so", "",
                   popgrad::GradientFlow, popgrad::TrustRegion) {
  // A GELU neuron comes ever nearer to a ReLU one as its weight grows and its top weight shrinks.
  popgrad::NetworkOptions<double> relu_teacher;
  relu_teacher.teacher_activation = popgrad::Relu{};
  const popgrad::NetworkLandscape<double> landscape({MatrixXd::Identity(2, 2)}, popgrad::Gelu{}, {true, true, false},
                                                    {}, relu_teacher);
  const auto run = popgrad::descend(landscape, Eigen::Vector3d(1, 0.5, 1), TestType{}, so_many_steps(20'000, 1));
  CAPTURE(run.point, run.steps);
  CHECK(run.status == Status::unbounded);
  CHECK_THAT(run.reason, support::contains("leaving for infinity"));
}

TEST_CASE("A census records its method, takes its steps, and merges with no other") {
  const popgrad::Landscape<double> landscape(MatrixXd::Identity(3, 3));
  popgrad::CensusOptions options;
  options.runs = 4;
  options.descent.max_steps = 300;
  const auto plain = popgrad::census(landscape, options);
  options.first_run = 4;
  const auto exact = popgrad::census(landscape, popgrad::TrustRegion{}, options);
  CHECK(plain.plan.method == "GradientDescent");
  CHECK(plain.unfinished == 4);
  CHECK(exact.plan.method == "TrustRegion");
  CHECK(exact.global == 4);
  const auto heavy = popgrad::census(landscape, popgrad::Momentum{0.5}, options);
  CHECK(heavy.plan.method == "Momentum(0.5)");
  CHECK_REFUSED(popgrad::merge(landscape, plain, heavy), std::invalid_argument, "method");
}

TEST_CASE("A method refuses fields that make no sense, and says why it diverged") {
  const support::Quadratic bowl{Eigen::Vector2d(1, 10)};
  const Eigen::Vector2d start(1, 1);
  CHECK_REFUSED(popgrad::descend(bowl, start, popgrad::Momentum{1}), std::invalid_argument, "method.momentum is 1");
  CHECK_REFUSED(popgrad::descend(bowl, start, popgrad::Adam{0.9, -1}), std::invalid_argument, "method.beta2 is -1");
  CHECK_REFUSED(popgrad::descend(bowl, start, popgrad::GradientFlow{0}), std::invalid_argument,
                "method.tolerance is 0");

  // The heavy ball is stable while step · curvature < 2 (1 + momentum).
  CHECK(popgrad::descend(bowl, start, popgrad::Momentum{0.5}, so_many_steps(10'000, 0.29)).status == Status::converged);
  const auto unstable = popgrad::descend(bowl, start, popgrad::Momentum{0.5}, so_many_steps(10'000, 0.31));
  CHECK(unstable.status == Status::diverged);
  CHECK_THAT(unstable.reason, support::contains("curvature"));
}
