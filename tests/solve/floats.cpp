// Methods, wrappers and the exploring calls in floats, against published figures and the same calls in doubles.
#include <popgrad/popgrad.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using Eigen::MatrixXd;
using Eigen::MatrixXf;
using popgrad::Status;

/// Safran and Shamir (2018), Example 1.
constexpr double spurious_loss = 0.025080581;

const popgrad::Landscape<float> six(MatrixXf::Identity(6, 6));
const popgrad::Landscape<double> exact_six(MatrixXd::Identity(6, 6));

MatrixXf near_spurious() { return (support::safran_shamir_point() + 0.002 * support::gaussian(6, 6, 1)).cast<float>(); }

TEMPLATE_TEST_CASE("Each method reaches the spurious minimum in floats", "", popgrad::GradientDescent,
                   popgrad::Momentum, popgrad::Adam, popgrad::GradientFlow, popgrad::TrustRegion) {
  popgrad::DescentOptions options;
  if (std::is_same_v<TestType, popgrad::Adam>) options.step = 1e-3;
  const auto run = popgrad::descend(six, near_spurious(), TestType(), options);
  CHECK(run.status == Status::converged);
  CHECK_THAT(run.loss, support::WithinAbs(spurious_loss, 1e-6));
  CHECK(popgrad::classify(six, run.point).kind == popgrad::Kind::spurious_minimum);
}

TEST_CASE("Each wrapper keeps its word in floats, and descends to where it does in doubles") {
  const auto compare = [](const auto& wrap, const MatrixXd& start) {
    const auto single = wrap(six);
    const auto run = popgrad::descend(single, start.cast<float>());
    CHECK(run.status == Status::converged);
    CHECK_THAT(run.loss, support::WithinAbs(popgrad::descend(wrap(exact_six), start).loss, 2e-6));
    for (const MatrixXf& point : {MatrixXf(start.cast<float>()), MatrixXf(run.point)}) {
      const popgrad::LandscapeCheck check = popgrad::check_landscape(single, point);
      CAPTURE(check);
      for (const popgrad::Claim& claim : check.claims) CHECK(claim.finding == popgrad::Finding::holds);
    }
  };
  const MatrixXd start = near_spurious().cast<double>();
  compare([](const auto& inner) { return popgrad::with_weight_decay(inner, 1e-3); }, start);
  compare([](const auto& inner) { return popgrad::with_learning_rates(inner, {0.5}); }, start);
  compare([](const auto& inner) { return popgrad::on_sphere(inner); }, exact_six.teachers() + start / 4);
  const MatrixXd basis = support::gaussian(36, 3, 2) / 3;
  compare(
      [&](const auto& inner) {
        return popgrad::tied(inner, basis.cast<typename std::decay_t<decltype(inner)>::Scalar>());
      },
      Eigen::Vector3d(1, 0.5, -0.5));
}

TEST_CASE("Newton's method, the lowest modes and the flow agree in floats and doubles") {
  const auto found = popgrad::newton(six, near_spurious());
  CHECK(found.status == Status::converged);
  CHECK(found.index == 0);
  CHECK(support::distance(found.point.cast<double>(), support::safran_shamir_point()) < 1e-3);

  const auto modes = popgrad::lowest_modes(six, found.point, 3);
  const Eigen::SelfAdjointEigenSolver<MatrixXd> dense(exact_six.hessian(found.point.cast<double>()));
  CHECK(modes.status == Status::converged);
  CHECK(support::distance(modes.eigenvalues.cast<double>(), dense.eigenvalues().head(3)) < 1e-5);

  const MatrixXf start = support::gaussian(6, 6, 3).cast<float>();
  CHECK(support::distance(popgrad::flow(six, start, {1}).last_point.cast<double>(),
                          popgrad::flow(exact_six, start.cast<double>(), {1}).last_point) < 1e-3);
}

TEST_CASE("A split and a barrier agree in floats and doubles") {
  const MatrixXd spurious = popgrad::newton(exact_six, support::safran_shamir_point()).point;
  const auto halves = popgrad::split(six, spurious.cast<float>());
  const auto exact_halves = popgrad::split(exact_six, spurious);
  // The first five neurons are alike, so rounding chooses among them.
  for (const Eigen::Index neuron : {halves.neuron, exact_halves.neuron}) CHECK((neuron >= 0 && neuron < 5));
  CHECK_THAT(halves.eigenvalue, support::WithinAbs(exact_halves.eigenvalue, 1e-5));
  CHECK_THAT(halves.loss, support::WithinAbs(exact_halves.loss, 1e-5));

  const popgrad::BarrierOptions options{21, 2};
  const auto pass = popgrad::barrier(six, spurious.cast<float>(), six.teachers(), options);
  CHECK(pass.status == Status::converged);
  CHECK_THAT(pass.height,
             support::WithinAbs(popgrad::barrier(exact_six, spurious, exact_six.teachers(), options).height, 1e-6));
}

TEST_CASE("follow gives the ridge solution of one neuron in floats") {
  const popgrad::Landscape<float> one(MatrixXf::Identity(3, 1));
  const auto decayed = [&](double decay) { return popgrad::with_weight_decay(one, decay); };
  const auto branch = popgrad::follow(decayed, one.teachers(), 0, 2);
  CHECK(branch.status == Status::completed);
  CHECK_THAT(branch.points.back()(0), support::WithinAbs(0.2, 1e-5));
}
