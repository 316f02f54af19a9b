// The enclosures on which the certificates of every landscape but plain ReLU rest.
#include <popgrad/popgrad.hpp>

#include "support/certificates.hpp"
#include "support/studies.hpp"

namespace {

using Eigen::MatrixXd;
using popgrad::detail::Extended;
using popgrad::detail::Need;
using Problem = popgrad::detail::Problem<double>;
using Activation = popgrad::detail::AnyActivation<double>;

/// On the box of this radius about a point, in the user's coordinates.
template <class Real = Extended>
popgrad::detail::Enclosures<Real> enclose(const Problem& problem, const MatrixXd& point, double radius, Need need,
                                          int bits = 56) {
  const popgrad::detail::Request<double> request(problem, problem.model().objective->tasks(), point, {});
  const popgrad::detail::Reduction<double> reduction(problem.layout(point).weights);
  popgrad::Matrix<popgrad::Interval<Real>> box(point.rows(), point.cols());
  for (Eigen::Index n = 0; n < box.size(); ++n) box(n) = point(n) + popgrad::Interval<Real>(-radius, radius);
  return popgrad::detail::ModelEnclosure<Real>(request, reduction, 0.0).on(box, need, bits);
}

/// The landscape's own values at `inside` must lie in the enclosures, which may be at most `width` wide.
void check_box(const Problem& problem, const MatrixXd& point, double radius, const MatrixXd& inside, double width) {
  const auto check = [&](const auto& bounds, const MatrixXd& values) {
    const double slack = 1e-12 * (1 + values.cwiseAbs().maxCoeff());
    int misses = 0;
    double widest = 0;
    for (Eigen::Index n = 0; n < values.size(); ++n) {
      misses += support::reaches(popgrad::Interval<double>(bounds(n)), values(n), slack) ? 0 : 1;
      widest = std::max(widest, static_cast<double>(bounds(n).width()));
    }
    CHECK(misses == 0);
    CHECK(widest <= width);
  };
  const auto first = enclose(problem, point, radius, Need::gradient, 44);
  check([&](Eigen::Index /*n*/) { return first.loss; }, MatrixXd::Constant(1, 1, problem.loss(inside)));
  MatrixXd gradient = inside;
  problem.gradient(inside, gradient);
  check(first.gradient, gradient);
  // Off a critical point, the Hessian of J(w/|w|) is not the Riemannian one.
  if (!problem.model().constraint.exists())
    check(enclose(problem, point, radius, Need::hessian, 44).hessian, problem.hessian(inside));
}

Problem pair_of(const Activation& student, const Activation& teacher, const popgrad::Network<double>& network) {
  popgrad::NetworkOptions<double> options;
  options.teacher_activation = teacher;
  return popgrad::detail::problem_of(
      popgrad::NetworkLandscape<double>(network, student, {true, true, true}, {}, options));
}

}  // namespace

TEST_CASE("Enclosures hold the loss, gradient and Hessian of a seeded share of all landscapes") {
  std::mt19937_64 engine(3);
  const auto pick = [&](const auto& choices) { return choices[engine() % choices.size()]; };
  for (int round = 0; round < 4; ++round) {
    for (const studies::Activation& activation : studies::activations()) {
      studies::Recipe recipe;
      const studies::Edit edits[] = {pick(studies::inputs()), pick(studies::networks())};
      for (const studies::Edit& edit : edits) edit.apply(recipe);
      studies::AnyLandscape landscape = activation.apply(recipe);
      const auto tasks = landscape.model().objective->tasks();
      if (tasks.empty() || tasks[0].objective->student.activation.is_own()) continue;
      const studies::Wrapper wrapper = pick(studies::wrappers(2));
      if (round % 2 == 1 && recipe.trained.weights) landscape = wrapper.apply(landscape);
      CAPTURE(round, activation.name, edits[0].name, edits[1].name, wrapper.name);
      MatrixXd point = 0.4 * support::gaussian(landscape.traits().rows, studies::columns_of(landscape, 2), 7);
      landscape.retract(point);
      const MatrixXd corner = point + 0.999e-8 * support::gaussian(point.rows(), point.cols(), 8).cwiseSign();
      check_box(landscape, point, 1e-8, corner, 1e-4);
    }
  }
}

TEST_CASE("The Hessian that is enclosed on the sphere is the derivative of the gradient") {
  const Problem sphere = popgrad::detail::problem_of(
      on_sphere(popgrad::NetworkLandscape<double>({support::gaussian(3, 2, 1)}, popgrad::Gelu(), {true, true})));
  const MatrixXd point = support::gaussian(4, 2, 2);
  const auto hessian = enclose(sphere, point, 0, Need::hessian).hessian;
  for (Eigen::Index j = 0; j < point.size(); ++j) {
    MatrixXd step = MatrixXd::Zero(4, 2);
    step(j) = 1e-5;
    const auto after = enclose(sphere, point + step, 0, Need::gradient).gradient;
    const auto before = enclose(sphere, point - step, 0, Need::gradient).gradient;
    for (Eigen::Index i = 0; i < point.size(); ++i) CHECK(abs((after(i) - before(i)) / 2e-5 - hessian(i, j)) < 1e-8);
  }
}

TEST_CASE("Enclosures of ramps stay narrow where their kinks are parallel or coincide") {
  for (const double angle : support::edge_angles) {
    for (const double apart : {0.0, 1e-13, 1e-9, 0.3}) {
      CAPTURE(angle, apart);
      const popgrad::Network<double> teacher{MatrixXd{{2}, {0}}, {}, Eigen::VectorXd::Constant(1, 1)};
      const MatrixXd point{{std::cos(angle)}, {std::sin(angle)}, {0.7}, {0.5 * std::cos(angle) + apart}};
      const Problem problem = pair_of(popgrad::LeakyRelu{0.25}, popgrad::LeakyRelu{0.25}, teacher);
      check_box(problem, point, 1e-10, point + 0.999e-10 * MatrixXd{{1}, {-1}, {1}, {1}}, 1e-7);
    }
  }
}

TEST_CASE("Enclosures of the loss hold its value in 28 digits, however early their series end") {
  // By nested quadrature with mpmath, as a double and the rest.
  struct Case {
    Activation student, teacher;
    double loss, rest;
  };
  const std::vector<Case> cases{
      {popgrad::Tanh(), popgrad::Tanh(), 0.17970235069005464, -9.118791931126e-19},
      {popgrad::Softplus(), popgrad::Relu(), 0.27973661408801653, -2.408326172126e-17},
      {popgrad::Silu(), popgrad::Sigmoid(), 0.09001800031086682, 6.642812158110e-18},
      {popgrad::Gelu(), popgrad::Tanh(), 0.2978210071113931, -2.150211154589e-17},
      {popgrad::Erf(), popgrad::Abs(), 1.1037698540507292, -8.355355398135e-17},
      {popgrad::Relu(), popgrad::Abs(), 0.7461602863047904, -3.835084555026e-17},
      {popgrad::Hermite{0, 0, 0, 1}, popgrad::Softplus(), 2.4779052243615496, -4.337162034702e-17}};
  using Wide = popgrad::detail::Wide<double>;
  const MatrixXd point{{0.75}, {0.5}, {1}, {0.25}};
  for (const Case& each : cases) {
    CAPTURE(each.student.name, each.teacher.name);
    const Problem problem =
        pair_of(each.student, each.teacher, {MatrixXd{{1.25}, {0}}, {}, Eigen::VectorXd::Constant(1, -0.5)});
    const auto miss = [&](const auto& bounds) { return abs(popgrad::Interval<Wide>(bounds) - each.loss - each.rest); };
    for (const int bits : {0, 10, 30, 60})
      CHECK(miss(enclose(problem, point, 0, Need::gradient, bits).loss).lower() == 0);
    if (each.student.ramp.noise == popgrad::detail::BlurredRamp::Noise::logistic && each.student.name != "Tanh")
      continue;
    CHECK(miss(enclose<Wide>(problem, point, 0, Need::gradient, 72).loss) < 1e-20);
  }
}

TEST_CASE("A bound on the remainder of a short sum of waves is needed, and holds") {
  // With no digits asked for, the sums are off by far more than their rounding.
  const MatrixXd point{{0.75, -3}, {0.5, 0.1}, {1, 0.5}, {0.25, 1}};
  for (const Activation& student :
       std::vector<Activation>{popgrad::Tanh(), popgrad::Silu(), popgrad::Gelu(), popgrad::Abs()}) {
    CAPTURE(student.name);
    const Problem problem = pair_of(student, popgrad::Sigmoid(), {MatrixXd{{1.5}, {1}}});
    const auto rough = enclose(problem, point, 0, Need::hessian, 0).hessian;
    const auto fine = enclose(problem, point, 0, Need::hessian).hessian;
    double largest = 0;
    for (Eigen::Index n = 0; n < rough.size(); ++n) {
      CHECK(rough(n).contains(fine(n).midpoint()));
      largest = std::max(largest, static_cast<double>(std::abs(rough(n).midpoint() - fine(n).midpoint())));
    }
    CHECK(largest > 1e-13);
    check_box(problem, point, 0, point, 1e-8);
  }
}
