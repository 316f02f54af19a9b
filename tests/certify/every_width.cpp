// The proof of examples/every_width, and its formulas against the library's, which share no code with them.
#include <popgrad/certify/block.hpp>
#include <popgrad/landscape/landscape.hpp>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include "every_width/theorem.hpp"
#include "support/catch.hpp"

namespace {

using FamilyMember = every_width::Member<every_width::Bounds>;

constexpr double infinite_width = std::numeric_limits<double>::infinity();

popgrad::BlockPoint<double> as_block_point(const FamilyMember& member, double k) {
  const auto value = [](const FamilyMember::Real& x) { return x.over_power(0).midpoint(); };
  return {{static_cast<popgrad::Index>(k) - 1, 1},
          Eigen::MatrixXd{{value(member.a), value(member.d)}, {value(member.c), value(member.e)}},
          Eigen::VectorXd{{value(member.b), 0}}};
}

Eigen::MatrixXd middles(const popgrad::Matrix<every_width::Bounds>& matrix) {
  return matrix.unaryExpr([](const every_width::Bounds& x) { return x.midpoint(); });
}

every_width::Box off_the_family() {
  every_width::Box unknowns;
  unknowns << 0.7, -1.9, 0.4, 0.9, 1.5;
  return unknowns;
}

}  // namespace

TEST_CASE("A spurious minimum for every k", "[proof]") {
  const every_width::Branch branch;
  const every_width::Enclosure all = every_width::enclose(branch, 6, infinite_width);
  CHECK(all.is_spurious_minimum());
  CHECK(every_width::Bounds(0.15, 0.3).contains(all.scaled_loss));
  CHECK(every_width::Bounds(0.0047, 0.092).contains(all.smallest_eigenvalue));

  // The six digits of Safran and Shamir's Example 1.
  const auto six = as_block_point({every_width::h_of(6), branch.unknowns(every_width::h_of(6))}, 6);
  CHECK((six.blocks - Eigen::Matrix2d{{0.986704, 0.224516}, {0.308011, -0.601512}}).cwiseAbs().maxCoeff() < 2e-6);
  CHECK_THAT(six.within(0), support::WithinAbs(-0.050413, 2e-6));

  // The limits at infinite width.
  const double pi = popgrad::detail::pi<double>();
  const every_width::Enclosure tail = every_width::enclose(branch, 1e15, infinite_width);
  CHECK(tail.scaled_loss.contains(0.5 - 2 / (pi * pi)));
  CHECK(tail.smallest_eigenvalue.contains(0.25 - 0.5 / pi));
  CHECK(std::max(tail.scaled_loss.width(), tail.smallest_eigenvalue.width()) < 1e-5);
}

TEST_CASE("The proof of a spurious minimum fails at k = 5, where the family is a saddle", "[proof]") {
  const every_width::Branch branch(5);
  CHECK(every_width::enclose(branch, 5, 5).smallest_eigenvalue < 0);
  CHECK_FALSE(every_width::enclose(branch, 5, 8).is_spurious_minimum());
}

#ifdef __SSE2__
TEST_CASE("The proof for every k refuses a processor that flushes tiny numbers to zero") {
  const every_width::Branch branch(5);
  const unsigned usual = _mm_getcsr();
  _mm_setcsr(usual | 0x8000U);
  CHECK_REFUSED(every_width::enclose(branch, 6, 6), std::runtime_error, "flushes subnormal numbers");
  _mm_setcsr(usual);
}
#endif

TEST_CASE("The bounds for every k hold those of certify at single widths") {
  const every_width::Branch branch;
  for (const double k : {6.0, 7.0, 20.0, 1e3, 1e6, 1e12}) {
    CAPTURE(k);
    const every_width::Bounds h = every_width::h_of(k);
    const auto proof = popgrad::certify(as_block_point({h, branch.unknowns(h)}, k));
    REQUIRE(proof.verdict == popgrad::Verdict::strict_minimum);
    const every_width::Enclosure single = every_width::enclose(branch, k, k);
    CHECK(std::max(single.scaled_loss.width(), single.smallest_eigenvalue.width()) < 1e-9);
    for (const every_width::Enclosure& found : {single, every_width::enclose(branch, k, k + std::floor(k / 8))}) {
      CHECK(found.scaled_loss.contains(k * proof.loss.midpoint()));
      CHECK(found.smallest_eigenvalue.contains(proof.smallest_eigenvalue.midpoint()));
    }
  }
}

TEST_CASE("The formulas for every k give the dense loss, gradient and eigenvalues at a point that is not critical") {
  for (const int k : {6, 7, 12}) {
    CAPTURE(k);
    const FamilyMember member(every_width::h_of(k), off_the_family());
    const Eigen::MatrixXd students = popgrad::to_dense(as_block_point(member, k));
    const popgrad::Landscape<double> landscape(Eigen::MatrixXd::Identity(k, k));
    CHECK_THAT(member.scaled_loss().midpoint(), support::WithinRel(k * landscape.loss(students), 1e-11));

    const Eigen::MatrixXd g = landscape.gradient(students) * (2 * popgrad::detail::pi<double>() * (k - 1));
    const every_width::Five<double> entries{g(0, 0), g(1, 0), g(k - 1, 0), g(0, k - 1), g(k - 1, k - 1)};
    CHECK((middles(member.equations()) - entries).norm() < 1e-11);

    const every_width::ScaledHessian small(member);
    const Eigen::VectorXd unscale = middles(small.metric()).cwiseSqrt().cwiseInverse();
    const auto eigenvalues = [](const Eigen::MatrixXd& matrix) -> Eigen::ArrayXd {
      return Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(matrix).eigenvalues();
    };
    const Eigen::ArrayXd few = eigenvalues(unscale.asDiagonal() * middles(small.matrix()) * unscale.asDiagonal());
    const Eigen::ArrayXd all = eigenvalues(landscape.hessian(students));
    for (const double value : all) CHECK((few - value).abs().minCoeff() < 1e-11);
    for (const double value : few) CHECK((all - value).abs().minCoeff() < 1e-11);
  }
}

TEST_CASE("The Jacobian of the five equations holds their difference quotients, down to infinite width") {
  using every_width::Bounds;
  for (const Bounds& h : {Bounds(0.4), Bounds(0.01), Bounds(0)}) {
    for (int p = 0; p < 5; ++p) {
      const every_width::Box start = off_the_family();
      every_width::Box end = start;
      end(p) = start(p).lower() + 1e-6;
      every_width::Five<every_width::Dual> between;
      for (int q = 0; q < 5; ++q) between(q) = {hull(start(q), end(q)), every_width::Box::Unit(q)};
      const auto equations = every_width::Member<every_width::Dual>(h, between).equations();
      const every_width::Box rise = FamilyMember(h, end).equations() - FamilyMember(h, start).equations();
      for (int q = 0; q < 5; ++q) {
        const Bounds miss = equations(q).gradient(p) - rise(q) / (end(p) - start(p));
        CHECK(miss.contains(0));
        CHECK(miss.width() < 1e-3);
      }
    }
  }
}
