#include "popgrad/landscape/network_landscape.hpp"
#include "popgrad/solve/census.hpp"
#include "support/catch.hpp"
#include "support/networks.hpp"

namespace {

using NetworkModel = popgrad::NetworkLandscape<double>;

/// Four teachers of both signs, along the axes or not, and five students.
NetworkModel unbiased_landscape(const popgrad::detail::AnyActivation<double>& activation, bool along_axes,
                                bool trains_top) {
  const Eigen::MatrixXd weights = along_axes ? Eigen::MatrixXd(1.5 * Eigen::MatrixXd::Identity(6, 4))
                                             : Eigen::MatrixXd(0.6 * support::gaussian(6, 4, 1));
  Eigen::VectorXd top(5);
  top << 1, -0.8, 1.2, -1, 0.7;
  return NetworkModel(support::Network{weights, top.head(4)}, activation, {true, trains_top, false}, {{}, top});
}

}  // namespace

TEST_CASE("Each lane takes the steps of gradient descent, with fixed and with trained top weights") {
  const support::Activation sigma = GENERATE(from_range(support::activations_of(popgrad::Relu{}, popgrad::Erf{})));
  CAPTURE(sigma.any.name);
  using Vec = popgrad::detail::Lanes<double>;
  const bool along_axes = GENERATE(false, true);
  const bool trains_top = GENERATE(false, true);
  const NetworkModel landscape = unbiased_landscape(sigma.any, along_axes, trains_top);
  const auto problem = popgrad::detail::problem_of(landscape);
  REQUIRE(popgrad::detail::suits_lanes<double>(problem, 5, {}));
  popgrad::detail::LaneSteps<Vec> steps(problem.plain_task()->student, problem.plain_task()->task, 5, 0.1);
  for (int lane = 0; lane < Vec::size; ++lane) {
    steps.set_point(lane, support::gaussian(landscape.rows(), 5, lane) / 2);
    steps.set_momentum(lane, 0.25 * (lane % 2));
  }
  double squared_pushes[Vec::size];
  steps.advance(30, squared_pushes);
  for (int lane = 0; lane < Vec::size; ++lane) {
    Eigen::MatrixXd point = support::gaussian(landscape.rows(), 5, lane) / 2;
    Eigen::MatrixXd move = 0 * point;
    Eigen::MatrixXd push;
    for (int step = 0; step < 30; ++step) {
      push = 0.1 * landscape.gradient(point);
      move = 0.25 * (lane % 2) * move - push;
      point += move;
    }
    Eigen::MatrixXd found;
    steps.get_point(lane, found);
    CHECK(support::distance(found, point) < 1e-13);
    CHECK_THAT(squared_pushes[lane], support::WithinRel(push.squaredNorm(), 1e-10));
  }
}

TEST_CASE("A census of a network counts the same runs with lanes and momentum as without") {
  const support::Activation sigma = GENERATE(from_range(support::activations_of(popgrad::Relu{}, popgrad::Erf{})));
  CAPTURE(sigma.any.name);
  const bool trains_top = GENERATE(false, true);
  const NetworkModel landscape = unbiased_landscape(sigma.any, true, trains_top);
  popgrad::CensusOptions options;
  options.runs = 60;
  options.descent.step = 0.3;
  options.descent.loss_target = 1e-3;
  const auto fast = popgrad::census(landscape, options);
  options.shortcuts = false;
  const auto plain = popgrad::census(landscape, options);
  // Momentum may finish a run that plain steps leave at their limit.
  CHECK(plain.unfinished <= 3);
  CHECK(fast.unfinished <= plain.unfinished);
  REQUIRE(fast.classes.size() == plain.classes.size());
  for (std::size_t n = 0; n < plain.classes.size(); ++n) CHECK(fast.classes[n].count >= plain.classes[n].count);
}

TEST_CASE("Lanes leave alone the networks whose formulas they lack") {
  const support::Network teacher{Eigen::MatrixXd::Identity(3, 3)};
  const auto suits = [](const NetworkModel& landscape) {
    return popgrad::detail::suits_lanes<double>(popgrad::detail::problem_of(landscape), 3, {});
  };
  popgrad::NetworkOptions<double> options;
  options.teacher_activation = popgrad::Erf{};
  CHECK(suits(NetworkModel(teacher, popgrad::Erf{}, {}, {}, options)));
  CHECK_FALSE(suits(NetworkModel(teacher, popgrad::Relu{}, {}, {}, options)));
  CHECK_FALSE(suits(NetworkModel(teacher, popgrad::Tanh{})));
  CHECK_FALSE(suits(NetworkModel(teacher, popgrad::LeakyRelu{})));
  CHECK_FALSE(suits(NetworkModel(teacher, popgrad::Relu{}, {true, false, true})));
}
