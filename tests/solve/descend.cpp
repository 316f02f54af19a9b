#include <popgrad/solve/descend.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using Eigen::MatrixXd;
using popgrad::Status;
using support::distance;
using support::gaussian;

namespace {

MatrixXd after_plain_steps(const popgrad::Landscape<double>& landscape, MatrixXd point, Eigen::Index steps) {
  for (Eigen::Index n = 0; n < steps; ++n) point -= 0.1 * landscape.gradient(point);
  return point;
}

}  // namespace

TEST_CASE("Descent from Safran and Shamir's point converges to their loss") {
  const popgrad::Landscape<double> landscape(MatrixXd::Identity(6, 6));
  const auto run = popgrad::descend(landscape, support::safran_shamir_point());
  CHECK(run.status == Status::converged);
  CHECK_THAT(run.loss, support::WithinAbs(0.025080581002463, 1e-14));
  CHECK(landscape.gradient(run.point).norm() < 1.2e-11 * 12);
}

TEST_CASE("Descent in the span of the neurons takes the steps that it would take in the whole space") {
  popgrad::DescentOptions options;
  options.max_steps = 40;
  for (const int d : {4, 6, 7, 300}) {
    const popgrad::Landscape<double> landscape(gaussian(d, 2, 1));
    MatrixXd start = gaussian(d, 3, 2);
    if (d == 7) start.col(1).setZero();
    const auto run = popgrad::descend(landscape, start, options);
    CHECK(run.status == Status::step_limit);
    CHECK(run.steps == 40);
    CHECK(distance(run.point, after_plain_steps(landscape, start, 40)) < 1e-13);
    CHECK_THAT(run.loss, support::WithinRel(landscape.loss(run.point), 1e-12));
  }
}

TEST_CASE("A student that shrinks by twenty orders in a tall space keeps its digits") {
  const MatrixXd teacher = gaussian(9, 1, 1);
  const auto run = popgrad::descend(popgrad::Landscape<double>(1e-20 * teacher), teacher + gaussian(9, 1, 2) / 2);
  CHECK(distance(1e20 * run.point, teacher) < 1e-8);
  const MatrixXd none(4, 0);
  CHECK(popgrad::descend(popgrad::Landscape<double>(none), none).point.rows() == 4);
}

TEST_CASE("Descent stops at the first step below the loss target") {
  popgrad::DescentOptions options;
  const popgrad::Landscape<double> landscape(MatrixXd::Identity(4, 4));
  for (const double target : {1e-1, 1e-3, 1e-12}) {
    options.loss_target = target;
    const MatrixXd start = gaussian(4, 4, 3) / 2;
    const auto run = popgrad::descend(landscape, start, options);
    CHECK(run.status == Status::reached_target);
    CHECK(run.loss < target);
    CHECK(landscape.loss(after_plain_steps(landscape, start, run.steps - 1)) >= target);
  }
}

TEST_CASE("Descent is the same at any scale") {
  const MatrixXd teachers = MatrixXd::Identity(6, 6);
  const auto wanted = popgrad::descend(popgrad::Landscape<double>(teachers), support::safran_shamir_point());
  for (const double scale : {1e-200, 1e-20, 1e200}) {
    const auto run =
        popgrad::descend(popgrad::Landscape<double>(scale * teachers), scale * support::safran_shamir_point());
    CHECK(run.status == Status::converged);
    CHECK(distance(run.point / scale, wanted.point) < 1e-9);
  }
}

TEST_CASE("A step that is too large ends in a status, with finite results") {
  const popgrad::Landscape<double> landscape(MatrixXd::Identity(5, 5));
  popgrad::DescentOptions options;
  for (const double step : {10.0, 1e10, 1e308}) {
    options.step = step;
    const auto run = popgrad::descend(landscape, gaussian(5, 5, 1), options);
    CHECK(run.status == Status::diverged);
    CHECK(distance(run.point, gaussian(5, 5, 1)) == 0);
    CHECK(std::isfinite(run.loss + run.gradient_norm));
  }
}

TEST_CASE("The callback sees each step of a descent, and can stop it") {
  popgrad::DescentOptions options;
  std::vector<double> seen;
  options.progress = [&](const popgrad::Progress& progress) {
    seen.push_back(progress.done);
    return progress.done < 3;
  };
  const auto run = popgrad::descend(popgrad::Landscape<double>(gaussian(3, 2, 1)), gaussian(3, 2, 2), options);
  CHECK(run.status == Status::stopped);
  CHECK(run.steps == 3);
  CHECK(seen == std::vector<double>{1, 2, 3});
}

TEST_CASE("Descent converges in floats") {
  const popgrad::Landscape<float> landscape(Eigen::MatrixXf::Identity(6, 6));
  const auto run = popgrad::descend(landscape, (1.01 * support::safran_shamir_point()).cast<float>());
  CHECK(run.status == Status::converged);
  CHECK_THAT(run.loss, support::WithinAbs(0.025080581, 1e-7));
}

TEST_CASE("In floats a wide spurious minimum is not taken for zero loss") {
  // Its loss is about 0.3/k, and S is about 2k.
  const Eigen::MatrixXf wide = Eigen::MatrixXf::Identity(100, 100);
  CHECK(*popgrad::Landscape<float>(wide).traits().units(wide).zero_loss < 0.1F / 100);
  const popgrad::Landscape<float> landscape(Eigen::MatrixXf::Identity(6, 6));
  const auto run = popgrad::descend(landscape, 0.9F * landscape.teachers());
  CHECK(run.loss <= *landscape.traits().units(run.point).zero_loss);
}

TEST_CASE("Descent refuses options and starts that make no sense, by name") {
  const popgrad::Landscape<double> landscape(MatrixXd::Identity(2, 2));
  const MatrixXd start = gaussian(2, 2, 1);
  const auto with = [](auto popgrad::DescentOptions::*field, auto value) {
    popgrad::DescentOptions options;
    options.*field = value;
    return options;
  };
  using Options = popgrad::DescentOptions;
  CHECK_REFUSED(popgrad::descend(landscape, start, with(&Options::step, 0.0)), std::invalid_argument,
                "descend: step is 0");
  CHECK_REFUSED(popgrad::descend(landscape, start, with(&Options::step, std::nan(""))), std::invalid_argument,
                "step is nan");
  CHECK_REFUSED(popgrad::descend(landscape, start, with(&Options::loss_target, -1.0)), std::invalid_argument,
                "loss_target is -1");
  CHECK_REFUSED(popgrad::descend(landscape, start, with(&Options::gradient_tolerance, -1.0)), std::invalid_argument,
                "gradient_tolerance is -1");
  CHECK_REFUSED(popgrad::descend(landscape, start, with(&Options::max_steps, -1)), std::invalid_argument,
                "max_steps is -1");
  CHECK_REFUSED(popgrad::descend(landscape, gaussian(3, 2, 1)), std::invalid_argument, "descend: students.rows() is 3");
  CHECK_REFUSED(popgrad::descend(landscape, start / 0.0), std::domain_error, "descend: students(0, 0) is");
}
