#include "popgrad/certify/dense/enclosure.hpp"
#include "popgrad/landscape/network_landscape.hpp"
#include "support/catch.hpp"
#include "support/matrices.hpp"

namespace {

using WideNumber = popgrad::detail::Wide<double>;
using WideBounds = popgrad::Interval<WideNumber>;

/// One student of norm 1 and one teacher, at an anchor that is all but critical.
struct Hypotheses {
  popgrad::detail::Drift<WideNumber> drift{1, 1, 1, 2};
  popgrad::detail::Evidence<WideNumber> evidence{1, 1e-20, 0.25, drift};
  popgrad::detail::Curvature<WideNumber> curvature{0.25, 0, 0.25, drift, 1e-16};
};

template <class Change>
popgrad::Verdict verdict_after(const Change& change) {
  Hypotheses at;
  change(at);
  return judge(Eigen::MatrixXd(Eigen::MatrixXd::Ones(1, 1)), prove_existence(at.evidence), at.curvature).verdict;
}

popgrad::detail::DenseEnclosure<double> enclosure_of(const popgrad::Network<double>& student,
                                                     const popgrad::Network<double>& teacher) {
  auto residual = popgrad::detail::plain_residual<double>(student.weights, teacher.weights);
  residual.top << student.top, -teacher.top;
  using popgrad::detail::as_wide_bounds;
  return popgrad::detail::DenseEnclosure<double>(
      {as_wide_bounds(residual.neurons), as_wide_bounds(residual.top), residual.students});
}

}  // namespace

TEST_CASE("The Hessian drifts by less than its bound on sampled moves, through parallel and opposite neurons too") {
  double worst = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    const Eigen::Index d = 2 + seed % 2;
    const Eigen::Index count = 1 + seed % 3;
    const double r = seed % 5 < 3 ? 1e-5 : 1e-2;
    const double top_size = seed % 13 < 9 ? 1 : seed % 13 < 11 ? 0.03 : 30;
    popgrad::Network<double> teacher{support::gaussian(d, 2, seed + 5000), support::gaussian(2, 1, seed + 7000)};
    popgrad::Network<double> student{support::gaussian(d, count, seed),
                                     top_size * support::gaussian(count, 1, seed + 3000)};
    if (seed % 7 < 4) teacher.weights.col(0) = student.weights.col(0) * (seed % 7 < 2 ? 20 : -20);
    if (seed % 11 < 4 && count > 1) student.weights.col(1) = student.weights.col(0) * (seed % 11 < 2 ? 1 : -1);

    const popgrad::NetworkLandscape<double> landscape(teacher, popgrad::Relu(), {}, student);
    const Eigen::MatrixXd moved = student.weights + r * support::gaussian(d, count, seed + 9000).colwise().normalized();
    const Eigen::MatrixXd change = landscape.hessian(moved) - landscape.hessian(student.weights);
    const auto bound = static_cast<double>(enclosure_of(student, teacher).drift()(r).upper());
    worst = std::max(
        worst, Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(change).eigenvalues().cwiseAbs().maxCoeff() / bound);
  }
  CHECK(worst < 1);
  CHECK(worst > 0.05);  // The samples come near enough to notice a bound of the wrong order.
}

TEST_CASE("An enclosure holds for both ends of an interval in its anchor") {
  // One student w on the teacher 1, in one dimension, has the gradient (w − 1)/2.
  popgrad::detail::Residual<WideBounds> anchor{popgrad::Matrix<WideBounds>(1, 2), popgrad::Vector<WideBounds>(2), 1};
  anchor.neurons << WideBounds(3, 3.0625), 1;
  anchor.top << 1, -1;
  const popgrad::detail::DenseEnclosure<double> enclosure(anchor);
  for (const bool wide : {false, true}) CHECK(enclosure.gradient(wide)(0).contains(WideBounds(1, 1.03125)));
}

TEST_CASE("Each hypothesis of the argument is needed for a verdict, and none holds by default") {
  using popgrad::Verdict;
  const WideBounds either_sign(-1e-9, 1e-9);
  CHECK(verdict_after([](Hypotheses&) {}) == Verdict::strict_minimum);
  CHECK(verdict_after([](Hypotheses& at) { at.curvature.smallest = -0.25; }) == Verdict::saddle);
  CHECK(verdict_after([&](Hypotheses& at) {
          at.curvature = {either_sign, 1, 0.25, at.drift, 0};
        }) == Verdict::minimum_manifold);
  const std::vector<std::function<void(Hypotheses&)>> spoilers{
      [](Hypotheses& at) { at.evidence.gap = 0; },
      [](Hypotheses& at) { at.evidence.gap = 1e-10; },
      [](Hypotheses& at) { at.evidence.gradient_norm = 1e-7; },
      [](Hypotheses& at) { at.evidence.drift.shortest = 1e-10; },
      [](Hypotheses& at) { at.curvature.offset = 0.01; },
      [&](Hypotheses& at) { at.curvature.smallest = at.curvature.across = either_sign; },
      [&](Hypotheses& at) {
        at.curvature = {either_sign, 1, either_sign, at.drift, 0};
      },
      [&](Hypotheses& at) { at.evidence.loss = 1 + either_sign; },
      [](Hypotheses& at) { at.evidence.loss = decltype(at.evidence)().loss; },
      [](Hypotheses& at) { at.evidence.gradient_norm = decltype(at.evidence)().gradient_norm; },
      [](Hypotheses& at) { at.evidence.drift = {}; },
      [](Hypotheses& at) { at.curvature.drift = {}; },
      [](Hypotheses& at) { at.curvature.offset = decltype(at.curvature)().offset; },
  };
  for (std::size_t n = 0; n < spoilers.size(); ++n) {
    CAPTURE(n);
    CHECK(verdict_after(spoilers[n]) == Verdict::undecided);
  }
}
