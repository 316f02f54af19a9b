#include "popgrad/landscape/landscape.hpp"
#include "popgrad/sgd/sgd.hpp"
#include "support/catch.hpp"
#include "support/monte_carlo.hpp"
#include "support/sgd.hpp"

namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

popgrad::SgdOptions with_step(double step, Index dimension = 0, Index runs = 1) {
  popgrad::SgdOptions options;
  options.step = step;
  options.dimension = dimension;
  options.runs = runs;
  return options;
}

/// Bounded functions of a run's end, which tell its spread and its correlations as well as its mean.
VectorXd statistics(const MatrixXd& q, const MatrixXd& r, const VectorXd& top, const VectorXd& biases) {
  VectorXd entries(q.size() + r.size() + 2 * top.size() + 1);
  entries << q.reshaped(), r.reshaped(), top, biases, q.determinant();
  VectorXd result(2 * entries.size());
  result << (3 * entries).array().sin(), (3 * entries).array().cos();
  return result;
}

/// SGD on x = mean + factor ξ, beside the same with every coordinate drawn.
struct Experiment {
  support::Lesson lesson;
  popgrad::SgdOptions options;
  popgrad::Trained trained{true, true, true};
  popgrad::LayerDecay decay{};
  popgrad::LayerRates rates{};
  bool is_on_sphere = false;
  VectorXd mean = VectorXd::Zero(options.dimension);
  MatrixXd factor = MatrixXd::Identity(options.dimension, options.dimension);
  static constexpr Index steps = 4;

  VectorXd plain_run(const VectorXd& normals) const {
    support::Lesson now = lesson;
    for (auto* network : {&now.student, &now.teacher}) {
      network->weights.conservativeResizeLike(MatrixXd::Zero(options.dimension, network->weights.cols()));
    }
    if (is_on_sphere) now.student.weights.colwise().normalize();
    const double* next = normals.data();
    for (Index n = 0; n < steps; ++n) {
      support::Network slope{decay.weights * now.student.weights, decay.top * now.student.top,
                             decay.biases * now.student.biases};
      for (Index sample = 0; sample < options.batch; ++sample, next += factor.cols() + 1) {
        const VectorXd x = mean + factor * Eigen::Map<const VectorXd>(next + 1, factor.cols());
        const double error = (now.error(x) - options.label_noise * *next) / static_cast<double>(options.batch);
        const VectorXd delta = error * now.slopes(x);
        slope.weights += x * delta.transpose();
        slope.biases += delta;
        slope.top += error * (now.student.weights.transpose() * x + now.student.biases).unaryExpr(now.activation.value);
      }
      const double step = options.step * (options.schedule ? options.schedule(n) : 1);
      MatrixXd& w = now.student.weights;
      if (is_on_sphere) slope.weights -= w * w.cwiseProduct(slope.weights).colwise().sum().eval().asDiagonal();
      if (trained.weights) w -= step * rates.weights * slope.weights;
      if (trained.top) now.student.top -= step * rates.top * slope.top;
      if (trained.biases) now.student.biases -= step * rates.biases * slope.biases;
      if (is_on_sphere) w.colwise().normalize();
    }
    const MatrixXd& weights = now.student.weights;
    return statistics(weights.transpose() * weights, weights.transpose() * now.teacher.weights, now.student.top,
                      now.student.biases);
  }

  /// The largest distance of two means, in standard errors.
  template <class Activation>
  double disagreement(const Activation& activation, const popgrad::GaussianInputs<double>& inputs = {}) const {
    const popgrad::NetworkLandscape<double> landscape(lesson.teacher, activation, trained, lesson.student, {inputs});
    const auto wrapped = popgrad::with_learning_rates(popgrad::with_weight_decay(landscape, decay), rates);
    const MatrixXd start = landscape.parameters(lesson.student);
    const popgrad::SgdRuns runs = is_on_sphere ? popgrad::sgd(popgrad::on_sphere(wrapped), start, {steps}, options)
                                               : popgrad::sgd(wrapped, start, {steps}, options);
    std::size_t run = 0;
    support::Estimate found = support::gaussian_mean(0, options.runs, 0, [&](const VectorXd& /*unused*/) {
      ++run;
      return statistics(runs.q[run - 1][0], runs.r[run - 1][0], runs.top[run - 1][0], runs.biases[run - 1][0]);
    });
    const support::Estimate plain = support::gaussian_mean(steps * options.batch * (factor.cols() + 1), options.runs, 1,
                                                           [&](const VectorXd& normals) { return plain_run(normals); });
    found.standard_error = (found.standard_error.cwiseAbs2() + plain.standard_error.cwiseAbs2()).cwiseSqrt();
    return found.standard_errors_from(plain.mean);
  }
};

template <class Activation>
Experiment experiment(const Activation& activation, Index dimension, Index batch = 1, Index runs = 4000) {
  popgrad::SgdOptions options = with_step(0.1 * std::sqrt(batch), dimension, runs);
  options.batch = batch;
  options.label_noise = 0.5;
  return {{support::random_network(4, 3, 1), support::random_network(4, 2, 2), support::pointwise(activation)},
          options};
}

}  // namespace

TEST_CASE("sgd has the law of a simulation that draws every coordinate, at every dimension and batch") {
  const Index dimension = GENERATE(4, 5, 6, 7, 16);
  const Index batch = GENERATE(1, 2, 5);
  CAPTURE(dimension, batch);
  CHECK(experiment(popgrad::Erf{}, dimension, batch).disagreement(popgrad::Erf{}) < support::allowed_standard_errors);
}

TEST_CASE("the test of the law tells one dimension from the next") {
  Experiment wrong = experiment(popgrad::Erf{}, 7);
  wrong.factor(6, 6) = 0;
  CHECK(wrong.disagreement(popgrad::Erf{}) > support::allowed_standard_errors);
}

TEMPLATE_TEST_CASE("sgd has the right law for each kind of activation", "", SUPPORT_KINKED_ACTIVATIONS, popgrad::Gelu) {
  Experiment each = experiment(TestType{}, 9);
  each.lesson.student.weights.col(1).setZero();
  each.lesson.student.biases(1) = 0;
  each.lesson.student.output_bias = 0.3;
  CHECK(each.disagreement(TestType{}) < support::allowed_standard_errors);
}

TEST_CASE("sgd has the right law under each of its options") {
  Experiment each = experiment(popgrad::Erf{}, 9, GENERATE(1, 3));
  popgrad::GaussianInputs<double> inputs;
  SECTION("weight decay") { each.decay = {1, 2, 3}; }
  SECTION("a learning rate for each layer") { each.rates = {2, 0.5, 3}; }
  SECTION("the sphere") {
    each.is_on_sphere = true;
    each.rates.weights = 4;
    each.decay = {1, 1, 0};
    each.options.keep_weights = GENERATE(false, true);
  }
  SECTION("a schedule") {
    each.options.schedule = [](Index n) { return n == 1 ? 3 : 0.2; };
  }
  SECTION("the first layer alone") { each.trained = {true, false, false}; }
  SECTION("the second layer alone") { each.trained = {false, true, false}; }
  SECTION("the weights are kept") { each.options.keep_weights = true; }
  SECTION("a mean, and a covariance that is a multiple of I") {
    each.mean.head(4) = support::gaussian(4, 1, 3);
    each.factor *= 1.5;
    inputs = {each.mean.head(4), 2.25 * MatrixXd::Identity(4, 4)};
  }
  SECTION("a singular covariance") {
    const MatrixXd own = support::gaussian(4, 4, 4) * VectorXd{{1, 0.5, 0.2, 0}}.asDiagonal();
    each.factor.topLeftCorner(4, 4) = own;
    inputs = {{}, own * own.transpose()};
  }
  CHECK(each.disagreement(popgrad::Erf{}, inputs) < support::allowed_standard_errors);
}

TEST_CASE("sgd reports the loss and the overlaps of the weights that it keeps") {
  const MatrixXd factor = support::gaussian(5, 5, 5) / 2;
  const support::Network teacher = support::random_network(5, 2, 6);
  const MatrixXd covariance =
      GENERATE(false, true) ? MatrixXd(factor * factor.transpose()) : 2 * MatrixXd::Identity(5, 5);
  const popgrad::NetworkLandscape<double> plain(teacher, popgrad::Erf{}, {true, true, true}, {},
                                                {{factor.col(0), covariance}});
  const auto landscape = popgrad::with_weight_decay(popgrad::with_weight_decay(plain, 0.1), {0.2, 0.3, 0.4});
  const MatrixXd start = support::stacked(support::random_network(5, 3, 7));
  popgrad::SgdOptions options = with_step(0.05);
  CHECK_THAT(popgrad::sgd(landscape, start, {0}, options).loss[0][0], support::WithinRel(landscape.loss(start), 1e-13));

  options.keep_weights = true;
  const popgrad::SgdRuns runs = popgrad::sgd(landscape, start, {0, 20}, options);
  CHECK(runs.weights[0][0] == start.topRows(5));
  const MatrixXd& end = runs.weights[0][1];
  const MatrixXd point = support::stacked<double>({end, runs.top[0][1], runs.biases[0][1]});
  CHECK_THAT(runs.loss[0][1], support::WithinRel(landscape.loss(point), 1e-13));
  CHECK(support::distance(runs.q[0][1], end.transpose() * end) < 1e-14);
  CHECK(support::distance(runs.r[0][1], end.transpose() * teacher.weights) < 1e-14);
}

TEST_CASE("a run depends only on the seed and its number") {
  const popgrad::NetworkLandscape<double> landscape({MatrixXd::Identity(5, 2)}, popgrad::Erf{});
  const MatrixXd start = support::gaussian(5, 3, 8);
  popgrad::SgdOptions options = with_step(0.01, 100, 21);
  options.batch = GENERATE(1, 2);
  options.threads = 3;
  const popgrad::SgdRuns all = popgrad::sgd(landscape, start, {7, 50}, options);
  options.threads = 1;
  options.first_run = 13;
  options.runs = 2;
  const popgrad::SgdRuns shard = popgrad::sgd(landscape, start, {50}, options);
  CHECK(shard.q[0][0] == all.q[13][1]);
  CHECK(shard.r[1][0] == all.r[14][1]);
  CHECK(shard.q[0][0] != shard.q[1][0]);
  options.seed = std::uint64_t{1} << 40U;
  CHECK(popgrad::sgd(landscape, start, {50}, options).q[0][0] != shard.q[0][0]);
}

TEST_CASE("a zero ReLU student stays zero") {
  MatrixXd start = support::gaussian(6, 3, 9);
  start.col(1).setZero();
  const popgrad::SgdRuns runs =
      popgrad::sgd(popgrad::Landscape(MatrixXd::Identity(6, 2)), start, {1000}, with_step(0.01, 50));
  CHECK(runs.q[0][0](1, 1) == 0);
  CHECK(runs.q[0][0](2, 2) > 0);
}

TEST_CASE("sgd says when it diverged or was stopped, and leaves NaN for the rest") {
  const popgrad::Landscape<double> landscape(MatrixXd::Identity(3, 2));
  const MatrixXd start = support::gaussian(3, 2, 10);
  const Index forever = 1'000'000'000'000;
  const popgrad::SgdRuns diverged = popgrad::sgd(landscape, start, {1, forever}, with_step(1, 1000, 3));
  CHECK(diverged.status == popgrad::Status::diverged);
  CHECK(diverged.loss[2][0] > 0);
  CHECK(std::isnan(diverged.loss[2][1]));

  popgrad::SgdOptions options = with_step(1e-4, 1000, 40);
  options.threads = 2;
  options.batch = GENERATE_COPY(Index{1}, forever);
  int calls = 0;
  options.progress = [&](const popgrad::Progress& progress) { return progress.total == 40.0 * forever && ++calls < 2; };
  const popgrad::SgdRuns stopped = popgrad::sgd(landscape, start, {0, forever}, options);
  CHECK(stopped.status == popgrad::Status::stopped);
  CHECK(calls == 2);
  CHECK(stopped.q[0][1].hasNaN());
}

TEST_CASE("sgd refuses bad options by name") {
  const popgrad::Landscape<double> landscape(MatrixXd::Identity(3, 2));
  const MatrixXd start = support::gaussian(3, 2, 11);
  const auto run = [&](const auto& change, const std::vector<Index>& steps = {5}) {
    popgrad::SgdOptions options = with_step(0.1);
    change(options);
    return popgrad::sgd(landscape, start, steps, options);
  };
  using Options = popgrad::SgdOptions;
  using Refusal = std::invalid_argument;
  CHECK_REFUSED(run([](Options& o) { o.step = 0; }), Refusal, "sgd: step is 0");
  CHECK_REFUSED(run([](Options& o) { o.batch = 0; }), Refusal, "batch is 0");
  CHECK_REFUSED(run([](Options& o) { o.dimension = 2; }), Refusal, "dimension is 2");
  CHECK_REFUSED(run([](Options& o) { o.label_noise = NAN; }), Refusal, "label_noise is");
  CHECK_REFUSED(run([](Options& o) { o.runs = -1; }), Refusal, "runs is -1");
  CHECK_REFUSED(run([](Options& o) { o.runs = 1'000'000'000'000; }), Refusal, "shard by first_run");
  CHECK_REFUSED(run([](Options& o) { o.schedule = [](Index n) { return 2.5 - static_cast<double>(n); }; }), Refusal,
                "schedule(3) is -0.5");
  CHECK_REFUSED(run([](Options& /*unchanged*/) {}, {5, 4}), Refusal, "steps[1] is 4");
  Options huge = with_step(0.1, 1'000'000'000);
  huge.keep_weights = true;
  CHECK_REFUSED(popgrad::sgd(landscape, start, {1}, huge), Refusal, "keep_weights at the dimension 1000000000");
  const popgrad::NetworkLandscape<double> centred({start}, popgrad::Erf{}, {}, {}, {{}, popgrad::OutputBias::optimal});
  CHECK_REFUSED(popgrad::sgd(centred, start, {1}, with_step(0.1)), Refusal, "output_bias is optimal");
}
