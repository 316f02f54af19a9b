#include "popgrad/landscape/landscape.hpp"
#include "popgrad/sgd/sgd.hpp"
#include "popgrad/sgd/sgd_limit.hpp"
#include "support/catch.hpp"
#include "support/monte_carlo.hpp"
#include "support/quadratic.hpp"
#include "support/sgd.hpp"

namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

popgrad::NetworkLandscape<double> erf_teachers(const MatrixXd& teachers) {
  return popgrad::NetworkLandscape<double>({teachers}, popgrad::Erf{});
}

/// The numbers of NumPy's RandomState(0).randn: Marsaglia's polar method on 53 bits of MT19937.
MatrixXd legacy_normals(Index rows, Index columns) {
  std::mt19937 engine(0);
  const auto uniform = [&] {
    const auto high = static_cast<double>(engine() >> 5U);
    return (high * 0x1p26 + static_cast<double>(engine() >> 6U)) * 0x1p-52 - 1;
  };
  MatrixXd normals(rows, columns);
  for (Index n = 0; n < normals.size();) {
    const double x = uniform();
    const double y = uniform();
    const double square = x * x + y * y;
    if (square >= 1) continue;
    for (const double each : {y, x}) normals(n++) = each * std::sqrt(-2 * std::log(square) / square);
  }
  return normals;
}

VectorXd all_of(double loss, const MatrixXd& q, const MatrixXd& r, const VectorXd& top, const VectorXd& biases) {
  VectorXd entries(1 + q.size() + r.size() + 2 * top.size());
  entries << loss, q.reshaped(), r.reshaped(), top, biases;
  return entries;
}

/// The mean of 32 runs at d = 10⁴ has a standard error of order 1/√(32 d), far above its bias of order 1/d. It must
/// agree with the limit, and not with the limit at half the rate for twice the time, which has half the noise term.
template <class Model>
void check_against_simulation(const Model& landscape, const MatrixXd& start) {
  const Index d = 10'000;
  popgrad::SgdOptions options;
  options.step = 0.5 / d;
  options.dimension = d;
  options.label_noise = 0.5;
  options.runs = 32;
  const popgrad::SgdRuns runs = popgrad::sgd(landscape, start, {d}, options);
  std::size_t next = 0;
  const auto sampled = support::gaussian_mean(0, options.runs, 0, [&](const VectorXd& /*unused*/) {
    const std::size_t n = next++;
    return all_of(runs.loss[n][0], runs.q[n][0], runs.r[n][0], runs.top[n][0], runs.biases[n][0]);
  });
  const auto limit = [&](double rate) {
    const popgrad::SgdLimit path = popgrad::sgd_limit(landscape, start, {0.5 / rate}, {rate, 0.5});
    return all_of(path.loss[0], path.q[0], path.r[0], path.top[0], path.biases[0]);
  };
  CHECK_AGREES(sampled, limit(0.5));
  CHECK_DISAGREES(sampled, limit(0.25));
}

}  // namespace

TEST_CASE("Saad and Solla 1995: at a small rate the plateau has Q = 1/(2K - 1), and is left in the end") {
  const Index width = GENERATE(2, 3, 5);
  const auto k = static_cast<double>(width);
  const double rate = 1e-4;
  const MatrixXd teachers = MatrixXd::Identity(2 * width, width);
  MatrixXd start = 1e-9 * support::gaussian(2 * width, width, 1);
  start.row(width).array() += 0.5;
  const popgrad::SgdLimit path = popgrad::sgd_limit(erf_teachers(teachers), start, {150 / rate, 1e5 / rate}, {rate});
  REQUIRE(path.status == popgrad::Status::completed);
  CHECK(support::distance(path.q[0], MatrixXd::Constant(width, width, 1 / (2 * k - 1))) < rate);
  CHECK_THAT(path.loss[0], support::WithinAbs(k / support::pi * (support::pi / 6 - k * std::asin(0.5 / k)), rate));
  CHECK(support::distance(path.q[1], MatrixXd::Identity(width, width)) < 1e-9);
}

TEST_CASE("Biehl and Schwarze 1995: one student converges below the rate pi sqrt(5/3)") {
  const double factor = GENERATE(0.999, 1.001);
  const popgrad::SgdLimit path = popgrad::sgd_limit(erf_teachers(MatrixXd::Identity(2, 1)), Eigen::Vector2d(1, 0.01),
                                                    {10, 60}, {factor * support::pi * std::sqrt(5.0 / 3)});
  CHECK((path.loss[1] < path.loss[0]) == (factor < 1));
}

TEST_CASE(
    "Goldt and others 2019: label noise leaves the loss noise^2 rate (L + M/sqrt(3))/(2 pi), for L spare students") {
  const Index spare = GENERATE(0, 1, 3);
  const double rate = 1e-3;
  const double noise = 1e-3;
  const MatrixXd start = MatrixXd::Identity(2, 2 + spare);
  const popgrad::SgdLimit path =
      popgrad::sgd_limit(erf_teachers(MatrixXd::Identity(2, 2)), start, {300 / rate}, {rate, noise});
  const double expected = noise * noise * rate * (static_cast<double>(spare) + 2 / std::sqrt(3.0)) / (2 * support::pi);
  CHECK_THAT(path.loss[0], support::WithinRel(expected, 10 * rate));
}

TEST_CASE("Veiga and others 2022: the six risks that their code prints") {
  // Their Euler steps of 1/2000 leave an error near 1e-4 of each value.
  const MatrixXd normals = legacy_normals(2000, 12);
  const support::Network student = support::committee(normals.leftCols(8).colwise().normalized(), 1.0 / 8);
  const support::Network teacher = support::committee(normals.rightCols(4) / std::sqrt(2000), 1.0 / 4);
  const popgrad::SgdLimit path =
      popgrad::sgd_limit(popgrad::NetworkLandscape<double>(teacher, popgrad::Erf{}, {}, student), student.weights,
                         {1, 10, 100, 700, 1000, 10000}, {8, std::sqrt(1e-3)});
  const double printed[] = {0.0374764319, 0.0036082684, 0.0028542618, 0.0009585492, 0.0002507297, 0.0001146791};
  for (std::size_t n = 0; n < 6; ++n) CHECK_THAT(path.loss[n], support::WithinRel(printed[n], 3e-4));
}

TEST_CASE("the limit for a linear student decays as its closed form says") {
  // With u = w - v, |u|² has the slope -rate (2 - rate) |u|² + rate² noise².
  const popgrad::NetworkLandscape<double> landscape({MatrixXd::Identity(2, 1)}, popgrad::LeakyRelu{1});
  const double rate = 0.7;
  const double noise = GENERATE(0.0, 0.3);
  const std::vector<double> times{0, 1, 10, 30, 1e6};
  const popgrad::SgdLimit path = popgrad::sgd_limit(landscape, Eigen::Vector2d(0, 1), times, {rate, noise});
  const double floor = rate * noise * noise / (2 - rate);
  for (std::size_t n = 0; n < times.size(); ++n) {
    // An error of 1e-8 in the weights moves the loss by about so much times its root.
    const double expected = (floor + (2 - floor) * std::exp(-rate * (2 - rate) * times[n])) / 2;
    CHECK_THAT(path.loss[n], support::WithinAbs(expected, 1e-8 * std::sqrt(expected) + 16 * support::eps));
  }
}

TEMPLATE_TEST_CASE("the limit of ramps agrees with a simulation", "", SUPPORT_KINKED_ACTIVATIONS) {
  const support::Network teacher = support::without_biases(support::random_network(6, 2, 2));
  const popgrad::NetworkLandscape<double> landscape(teacher, TestType{}, {true, true, false});
  check_against_simulation(landscape, support::stacked(support::random_network(6, 3, 3)).topRows(7) / 2);
}

TEST_CASE("the limit of erf agrees with a simulation, with biases, weight decay and inputs that are not standard") {
  support::Network teacher = support::random_network(4, 3, 4);
  teacher.weights.col(2) = teacher.weights.col(0);
  teacher.output_bias = 0.3;
  const popgrad::GaussianInputs<double> inputs(support::gaussian(4, 1, 5) / 2, 1.5 * MatrixXd::Identity(4, 4));
  const popgrad::NetworkLandscape<double> landscape(teacher, popgrad::Erf{}, {true, true, true}, {}, {inputs});
  check_against_simulation(popgrad::with_weight_decay(landscape, {0.1, 0.2, 0.3}),
                           support::stacked(support::random_network(4, 2, 6)));
}

TEST_CASE("the limit of ramps with biases, and of GELU on such a teacher, agrees with a simulation") {
  popgrad::NetworkOptions<double> options{{support::gaussian(4, 1, 5) / 2, {}}};
  options.teacher_activation = popgrad::Relu{};
  const auto check = [&](const auto& activation) {
    check_against_simulation(popgrad::NetworkLandscape<double>(support::random_network(4, 1, 14), activation,
                                                               {true, true, true}, {}, options),
                             support::stacked(support::random_network(4, 2, 15)) / 2);
  };
  check(popgrad::Relu{});
  check(popgrad::Gelu{});
}

TEST_CASE("the limit agrees with a simulation on the sphere, and with a learning rate for each layer") {
  const popgrad::NetworkLandscape<double> plain(support::random_network(4, 3, 4), popgrad::Erf{}, {true, true, true});
  const auto landscape = popgrad::with_learning_rates(plain, {2, 0.5, 1.5});
  const MatrixXd start = support::stacked(support::random_network(4, 2, 6));
  check_against_simulation(landscape, start);
  check_against_simulation(popgrad::on_sphere(landscape), start);
}

TEST_CASE("the limit of polynomials agrees with a simulation, under a teacher of another degree") {
  popgrad::NetworkOptions<double> options;
  options.teacher_activation = popgrad::Polynomial{0, 0.5, 0.2};
  const popgrad::NetworkLandscape<double> landscape(
      support::random_network(4, 2, 11), popgrad::Hermite{0.1, 0.5, -0.1, 0.02}, {true, true, true}, {}, options);
  const MatrixXd start = support::stacked(support::random_network(4, 2, 12)) / 2;
  check_against_simulation(landscape, start);
  CHECK_THAT(popgrad::sgd_limit(landscape, start, {0}, {1}).loss[0], support::WithinRel(landscape.loss(start), 1e-12));
}

TEST_CASE("neurons that weight decay removes do not hold the limit up") {
  const auto check = [](const auto& activation) {
    const popgrad::NetworkLandscape<double> landscape({MatrixXd::Identity(4, 1)}, activation, {true, true, false});
    MatrixXd start = support::gaussian(5, 4, 13) / 2;
    start.row(4) << 1, 1, -1, -0.5;
    for (const double decay : {0.02, 2.0}) {
      const auto path =
          popgrad::sgd_limit(popgrad::with_weight_decay(landscape, decay), start, {1e6}, {0.3, 0.1, 1e-9, 20'000});
      CAPTURE(decay, path.last_time);
      CHECK(path.status == popgrad::Status::completed);
      if (decay > 1) CHECK(path.q[0].isZero(0));
    }
  };
  check(popgrad::Relu{});
  check(popgrad::Erf{});
}

TEST_CASE("at a vanishing rate, or with the first layer fixed, the limit is the gradient flow") {
  const support::Network teacher = support::random_network(5, 2, 7);
  const support::Network student = support::random_network(5, 3, 8);
  const auto check = [&](const auto& activation, popgrad::Trained trained, popgrad::OutputBias bias, double rate) {
    const popgrad::NetworkLandscape<double> plain(teacher, activation, trained, student, {{}, bias});
    const auto landscape = popgrad::with_weight_decay(plain, 0.01);
    const MatrixXd end = popgrad::flow(landscape, plain.parameters(student), {5}).points[0];
    const support::Network expected = plain.network(end);
    const auto [q, r, t] = popgrad::overlaps(expected.weights, teacher.weights);
    const popgrad::SgdLimit path = popgrad::sgd_limit(landscape, plain.parameters(student), {5 / rate}, {rate});
    CHECK(support::distance(all_of(path.loss[0], path.q[0], path.r[0], path.top[0], path.biases[0]),
                            all_of(landscape.loss(end), q, r, expected.top, expected.biases)) < 1e-8);
  };
  check(popgrad::Erf{}, {true, true, true}, popgrad::OutputBias::optimal, 1e-12);
  check(popgrad::Gelu{}, {false, true, true}, popgrad::OutputBias::fixed, 3);
}

TEST_CASE("the limit of ReLU reaches t = 1e6 in few steps, from a start in the teachers' span") {
  const popgrad::Landscape<double> landscape(MatrixXd::Identity(2, 2));
  const popgrad::SgdLimit path =
      popgrad::sgd_limit(landscape, MatrixXd{{0.5, 0.1}, {0.2, 0.4}}, {1e6}, {0.5, 0, 1e-9, 3000});
  CHECK(path.status == popgrad::Status::completed);
  CHECK(support::distance(path.r[0], MatrixXd::Identity(2, 2)) < 1e-9);
  CHECK(path.loss[0] < 1e-14);
}

TEST_CASE("sgd_limit says why it ended early, and leaves NaN for the rest") {
  const popgrad::Landscape<double> landscape(MatrixXd::Identity(3, 2));
  const MatrixXd start = support::gaussian(3, 2, 9);
  const popgrad::SgdLimit diverged = popgrad::sgd_limit(landscape, start, {0.1, 1e6}, {10});
  CHECK(diverged.status == popgrad::Status::diverged);
  CHECK(diverged.loss[0] > landscape.loss(start));
  CHECK(diverged.q[1].hasNaN());
  CHECK(diverged.last_time < 10);
  CHECK(popgrad::sgd_limit(landscape, 1e200 * start, {1}, {1}).status == popgrad::Status::diverged);
  CHECK(popgrad::sgd_limit(landscape, start, {100}, {0.1, 0, 1e-9, 5}).status == popgrad::Status::step_limit);

  popgrad::SgdLimitOptions options{0.1};
  options.progress = [](const popgrad::Progress& progress) { return progress.done < progress.total / 2; };
  const popgrad::SgdLimit stopped = popgrad::sgd_limit(landscape, start, {100}, options);
  CHECK(stopped.status == popgrad::Status::stopped);
  CHECK_THAT(stopped.last_time, support::WithinAbs(60, 10));
}

TEST_CASE("sgd_limit refuses by name what it cannot follow") {
  using Refusal = std::invalid_argument;
  const MatrixXd start = support::gaussian(3, 2, 10);
  const popgrad::Landscape<double> landscape(start);
  CHECK_REFUSED(popgrad::sgd_limit(landscape, start, {1}, {}), Refusal, "sgd_limit: rate is 0");
  CHECK_REFUSED(popgrad::sgd_limit(landscape, start, {1}, {1, -1}), Refusal, "label_noise is -1");
  CHECK_REFUSED(popgrad::sgd_limit(landscape, start, {2, 1}, {1}), Refusal, "times[1] is 1");
  CHECK_REFUSED(popgrad::sgd_limit(landscape, start, {1}, {1, 0, 1e-9, 9, {}, [](double t) { return 0.5 - t; }}),
                Refusal, "schedule(0.5");
  CHECK_REFUSED(popgrad::sgd_limit(support::Quadratic{VectorXd::Ones(3)}, start.col(0), {1}, {1}), Refusal,
                "no network");
}
