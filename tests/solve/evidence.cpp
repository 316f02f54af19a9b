// A result says no more than its evidence allows.
#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/landscape/weight_decay.hpp>
#include <popgrad/solve/census.hpp>
#include <popgrad/solve/flow.hpp>
#include <popgrad/symmetry/reduced.hpp>
#include <popgrad/theory/symmetric_field.hpp>

#include "support/block_points.hpp"
#include "support/catch.hpp"
#include "support/networks.hpp"
#include "support/quadratic.hpp"

using Eigen::MatrixXd;
using popgrad::Kind;
using popgrad::Status;
using support::distance;
using support::gaussian;

namespace {

popgrad::Landscape<double> axes(int k) { return popgrad::Landscape<double>(MatrixXd::Identity(k, k)); }

popgrad::CensusOptions so_many_runs(Eigen::Index runs) {
  popgrad::CensusOptions options;
  options.runs = runs;
  return options;
}

/// J = 1 + 1/x, whose flow is x³ = x₀³ + 3t.
struct Hyperbola {
  using Scalar = double;
  static double loss(const MatrixXd& x) { return 1 + 1 / x(0); }
  static void gradient(const MatrixXd& x, MatrixXd& result) { result = -x.array().pow(-2); }
  static MatrixXd hessian(const MatrixXd& x) { return 2 * x.array().pow(-3); }
};

}  // namespace

TEST_CASE("Rounding does not decide the kind of a saturated neuron") {
  // At w = 1e6, J′ is 4.5e-13 and J″ is −9e-19.
  const popgrad::NetworkLandscape<double> landscape({MatrixXd::Ones(1, 1)}, popgrad::Erf{});
  for (const double w : {3e5, 5e5, 1e6, 1e7, 6e7}) {
    const Kind kind = popgrad::classify(landscape, MatrixXd{{w}}).kind;
    CAPTURE(w, kind);
    CHECK((kind == Kind::degenerate || kind == Kind::not_critical));
  }
}

TEST_CASE("A loose gradient tolerance invents no minimum, and still accepts a true one") {
  // All these runs go on to zero loss.
  auto options = so_many_runs(20);
  options.students = 5;
  for (const double tolerance : {1e-3, 1e-4, 1e-6}) {
    options.descent.gradient_tolerance = tolerance;
    const auto found = popgrad::census(axes(4), options);
    CAPTURE(tolerance);
    CHECK(found.spurious == 0);
    CHECK(found.global + found.unfinished == 20);
    if (found.unfinished > 0) CHECK_THAT(found.reason, support::contains("gradient_tolerance"));
  }
  const auto typed = popgrad::classify(axes(6), support::safran_shamir_point(), {0, 1e-5, std::nullopt});
  CHECK(typed.kind == Kind::spurious_minimum);
  CHECK(typed.point == support::safran_shamir_point());
}

TEST_CASE("Runs below a loss target are no global minimum if a spurious one lies below it too") {
  // At k = 10 there is one at 0.0187.
  auto options = so_many_runs(60);
  options.descent.loss_target = 0.02;
  for (const std::uint64_t seed : {0, 1, 2}) {
    options.seed = seed;
    CHECK(popgrad::census(axes(10), options).classes.at(0).kind == Kind::below_target);
  }
}

TEST_CASE("In floats a network's wide spurious minimum is not global") {
  const Eigen::MatrixXf point = to_dense(newton(support::asymptotic_minimum(34)).point).cast<float>();
  const popgrad::NetworkLandscape<float> landscape({Eigen::MatrixXf::Identity(34, 34)});
  CHECK(popgrad::classify(landscape, point).kind == Kind::spurious_minimum);
}

TEST_CASE("A Hessian that is not finite is announced") {
  struct Broken : support::Quadratic {
    static MatrixXd hessian(const MatrixXd& /*x*/) { return MatrixXd::Constant(2, 2, NAN); }
  };
  CHECK_REFUSED(popgrad::classify(Broken{{Eigen::Vector2d(1, 1)}}, Eigen::Vector2d::Zero()), std::domain_error,
                "classify: hessian(0, 0) is nan");
}

TEST_CASE("A share leaves room for the unfinished runs, and has no estimate if none has finished") {
  auto options = so_many_runs(50);
  options.descent.max_steps = 3;
  popgrad::Census<double> found = popgrad::census(axes(4), options);
  CHECK(std::isnan(found.share(found.spurious).estimate));
  CHECK(found.share(found.spurious).upper == 1);
  CHECK(found.share(found.unfinished).estimate == 1);
  found.unfinished = 25;
  CHECK(found.share(0).upper > 0.5);
}

TEST_CASE("A run that does not converge says if its step is too long, or if its weights leave for infinity") {
  // One ReLU student beside its teacher has the curvature ½.
  auto options = so_many_runs(3);
  for (const double step : {4.5, 1e3}) {
    options.descent.step = step;
    options.descent.max_steps = 2000;
    CHECK_THAT(popgrad::census(axes(6), options).reason, support::contains("2 over the curvature"));
  }
  options.descent.step = 4.5;
  CHECK(popgrad::descend(axes(1), MatrixXd{{1.01}}, options.descent).reason ==
        "the step, 4.5, is not below 2 over the curvature, which reaches 0.5");
  options.descent.step = 1;
  CHECK_THAT(popgrad::descend(Hyperbola{}, MatrixXd{{1.0}}, options.descent).reason,
             support::contains("leaving for infinity"));
  // With no decay on the top weight, a ReLU neuron passes its length to that without end.
  const popgrad::NetworkLandscape<double> both({MatrixXd::Ones(1, 1)}, popgrad::Relu{}, {true, true, false});
  options.descent.step = 0.05;
  options.descent.max_steps = 10000;
  CHECK_THAT(
      popgrad::descend(popgrad::with_weight_decay(both, {0.1, 0, 0}), Eigen::Vector2d(1, 1), options.descent).reason,
      support::contains("leaving for infinity"));
  options.descent.step = 1e-4;
  CHECK(popgrad::descend(axes(3), gaussian(3, 3, 1), options.descent).reason.empty());
}

TEST_CASE("Ends that are one function are one class, also where the neurons are linearly dependent") {
  // Only top weights are trained, so the problem is convex.
  const support::Network features{MatrixXd{{1, -1, 0, 0, 1, -1}, {0, 0, 1, -1, 1, -1}}};
  const popgrad::NetworkLandscape<double> landscape({MatrixXd{{1}, {-2}}}, popgrad::Relu{}, {false, true, false},
                                                    features);
  const auto found = popgrad::census(landscape, so_many_runs(20));
  REQUIRE(found.classes.size() == 1);
  CHECK(found.classes[0].kind == Kind::local_minimum);
}

TEST_CASE("A teacher that is orthonormal to ten digits has the classes of the identity") {
  const popgrad::Landscape<double> rounded(MatrixXd::Identity(10, 10) + 1e-10 * gaussian(10, 10, 1));
  CHECK(popgrad::census(rounded, so_many_runs(60)).classes.size() ==
        popgrad::census(axes(10), so_many_runs(60)).classes.size());
}

TEST_CASE("A census records its teacher and plan, and shards of different experiments do not merge") {
  auto options = so_many_runs(5);
  const auto first = popgrad::census(axes(4), options);
  CHECK(first.teacher.weights == MatrixXd::Identity(4, 4));
  CHECK(first.plan.students == 4);
  CHECK(first.plan.landscape == "Relu, training weights");
  options.first_run = 5;
  const popgrad::Landscape<double> doubled(2 * MatrixXd::Identity(4, 4));
  CHECK_REFUSED(popgrad::merge(axes(4), first, popgrad::census(doubled, options)), std::invalid_argument,
                "second.teacher differs");
  CHECK_REFUSED(popgrad::merge(axes(4), first, popgrad::census(popgrad::with_weight_decay(axes(4), 0.1), options)),
                std::invalid_argument, "second.plan.landscape is Relu, training weights, weight decay 0.1");

  // A census from before plans were recorded merges, unless its classes belong to another landscape.
  const auto without_plan = [](popgrad::Census<double> census) {
    census.plan = {};
    census.teacher = {};
    return census;
  };
  CHECK(popgrad::merge(axes(4), without_plan(first), popgrad::census(axes(4), options)).plan.students == 4);
  CHECK_REFUSED(popgrad::merge(axes(4), first, without_plan(popgrad::census(doubled, options))), std::invalid_argument,
                "it must come from the landscape given");
  options.descent.step = 0.01;
  CHECK_REFUSED(popgrad::merge(axes(4), first, popgrad::census(axes(4), options)), std::invalid_argument,
                "merge: second.plan.step is 0.01; it must be 0.1");
}

TEST_CASE("A settled point stays where it is until t = 1e300, although it has flat directions") {
  const MatrixXd teachers = MatrixXd::Identity(4, 3);
  const MatrixXd nearby = teachers + gaussian(4, 3, 1) / 10;
  MatrixXd shared(4, 4);
  shared << nearby.leftCols(2), nearby.col(2) / 2, nearby.col(2).array() / 2 + 0.01;
  MatrixXd with_tops(5, 3);
  with_tops << nearby, Eigen::RowVector3d::Ones();
  const std::vector<double> times{1e10, 1e17, 1e300};
  const popgrad::Trained both{true, true, false};
  for (const auto& path :
       {popgrad::flow(popgrad::Landscape<double>(teachers), shared, times),
        popgrad::flow(popgrad::NetworkLandscape<double>({teachers}, popgrad::Relu{}, both), with_tops, times),
        popgrad::flow(popgrad::NetworkLandscape<double>({teachers}, popgrad::Erf{}, both), with_tops, times)}) {
    REQUIRE(path.status == Status::completed);
    CHECK(path.steps < 5000);
    CHECK(path.last_time == 1e300);
    CHECK(distance(path.points[2], path.points[0]) < 1e-6);
  }
}

TEST_CASE("Spare erf students come to rest") {
  const popgrad::NetworkLandscape<double> landscape({MatrixXd::Identity(4, 2)}, popgrad::Erf{}, {true, true, false});
  for (unsigned seed = 0; seed < 8; ++seed) {
    const auto path = popgrad::flow(landscape, gaussian(5, 3, seed) / 2, {1e11, 1e300});
    CAPTURE(seed, path.last_time);
    REQUIRE(path.status == Status::completed);
    // Two that share a teacher merge like t^−½, and the gradient falls like the cube of their distance.
    CHECK(distance(path.points[1], path.points[0]) < 100 * std::cbrt(support::eps));
  }
}

TEST_CASE("Equal students stay at their saddle for ever, and an offset of 1e-200 leaves it") {
  const auto path = popgrad::flow(axes(3), MatrixXd::Constant(3, 3, 0.2), {1e300});
  CHECK(path.status == Status::completed);
  CHECK(distance(path.last_point, MatrixXd::Constant(3, 3, popgrad::symmetric_saddle(3))) < 1e-13);
  // J = 1 + x²/2 − y²/2 + (x⁴ + y⁴)/4 has a saddle at 0 and a minimum at y = 1.
  const auto away = popgrad::flow(support::Quadratic{Eigen::Vector2d(1, -1), 1}, Eigen::Vector2d(1, 1e-200), {1e300});
  CHECK(distance(away.last_point, Eigen::Vector2d(0, 1)) < 1e-12);
}

TEST_CASE("A flow without a Hessian takes explicit steps, and comes to rest too") {
  const support::Pointwise leaky{[](double z) { return std::max(z, 0.2 * z); },
                                 [](double z) { return z > 0 ? 1 : 0.2; }, support::zero};
  const auto path =
      popgrad::flow(popgrad::NetworkLandscape<double>({MatrixXd::Ones(1, 1)}, leaky), MatrixXd{{0.5}}, {1e300});
  CHECK(path.status == Status::completed);
  CHECK_THAT(path.last_point(0), support::WithinAbs(1, 1e-10));
}

TEST_CASE("A flow that leaves for infinity is never said to have settled") {
  const auto path = popgrad::flow(Hyperbola{}, MatrixXd{{1.0}}, {9, 1e300});
  CHECK(path.status == Status::unbounded);
  REQUIRE(path.points.size() == 1);
  CHECK_THAT(path.points[0](0), support::WithinRel(std::cbrt(28.0), 1e-10));
  CHECK_THAT(path.last_point(0), support::WithinRel(std::cbrt(3 * path.last_time), 1e-2));
}

TEST_CASE("Ten erf students on fifty teachers come to rest at the default tolerance") {
  const popgrad::NetworkLandscape<double> landscape({MatrixXd::Identity(50, 50)}, popgrad::Erf{});
  popgrad::FlowOptions options;
  options.max_steps = 15000;
  const auto path = popgrad::flow(landscape, gaussian(50, 10, 1) / 7, {1e300}, options);
  CAPTURE(path.last_time);
  CHECK(path.status == Status::completed);
}
