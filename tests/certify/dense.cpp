#include "popgrad/certify/dense.hpp"

#include <cfenv>
#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include "popgrad/certify/block.hpp"
#include "support/block_points.hpp"
#include "support/certificates.hpp"
#include "support/precise_relu.hpp"

namespace {

popgrad::Certificate<Eigen::MatrixXd> certify_for(const Eigen::MatrixXd& students, const Eigen::MatrixXd& teachers,
                                                  double polish_radius = 0.01) {
  return certify(popgrad::Landscape<double>(teachers), students, {polish_radius});
}

Eigen::MatrixXd identity(Eigen::Index k) { return Eigen::MatrixXd::Identity(k, k); }

/// Checks a certificate against the reference in 100 digits at its center.
void check_against_reference(const Eigen::MatrixXd& students, const Eigen::MatrixXd& teachers,
                             popgrad::Verdict verdict) {
  const auto proof = certify_for(students, teachers);
  const support::PreciseRelu precise(proof.center, teachers);
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(precise.hessian(), Eigen::EigenvaluesOnly);
  support::check_certificate(proof, verdict, static_cast<double>(precise.loss()), solver.eigenvalues()(0), 1e-13);
  CHECK(precise.gradient().norm() < 1e-12);
}

/// Two students of a teacher of two neurons, which they mirror each other across: a saddle.
Eigen::MatrixXd mirrored_students() {
  return Eigen::MatrixXd{
      {0.52457922254, 0.52457922254}, {0.52457922254, 0.52457922254}, {0.40913247508, -0.40913247508}};
}

}  // namespace

TEST_CASE("The six digits of Safran and Shamir lie beside a spurious minimum", "[proof]") {
  const auto proof = certify_for(support::safran_shamir_point(), identity(6));
  support::check_certificate(proof, popgrad::Verdict::strict_minimum, 0.025080581002463, 0.0047003547036, 1e-13);
  CHECK(proof.loss > 0);
}

TEST_CASE("Dense and block certificates agree, up to twenty neurons", "[proof]") {
  for (const Eigen::Index k : {10, 20}) {
    const support::BlockPoint point = newton(support::asymptotic_minimum(k)).point;
    const auto block = certify(point);
    const auto dense = certify_for(to_dense(point) + 1e-4 * support::gaussian(k, k, 1), identity(k));
    CHECK(block.verdict == popgrad::Verdict::strict_minimum);
    support::check_certificate(dense, block.verdict, block.loss.midpoint(), block.smallest_eigenvalue.midpoint(),
                               1e-16);
    CHECK((dense.center - to_dense(block.center)).colwise().norm().maxCoeff() <= (dense.radius + block.radius) / 2);
  }
}

TEST_CASE("The teachers are a strict minimum of loss exactly zero, in any order and from nearby", "[proof]") {
  const Eigen::MatrixXd reversed = identity(5).rowwise().reverse();
  const auto proof = certify_for(reversed + 1e-4 * support::gaussian(5, 5, 2), identity(5));
  support::check_certificate(proof, popgrad::Verdict::strict_minimum, 0, 0.25 - 0.5 / support::pi, 1e-16);
  CHECK(proof.loss == 0);
  CHECK(proof.center == reversed);
  CHECK(proof.radius > 0);
  const Eigen::MatrixXd teachers = support::gaussian(7, 3, 3);
  check_against_reference(teachers * 1.001, teachers, popgrad::Verdict::strict_minimum);
}

TEST_CASE("A student that matches the sum of two parallel teachers is a strict minimum", "[proof]") {
  const auto proof = certify_for(Eigen::MatrixXd{{1}, {0}}, Eigen::MatrixXd{{0.25, 0.75}, {0, 0}});
  support::check_certificate(proof, popgrad::Verdict::strict_minimum, 0, 0.5, 0);
}

TEST_CASE("Points beside a saddle are proved to be beside a saddle", "[proof]") {
  const Eigen::MatrixXd teachers = Eigen::MatrixXd::Identity(3, 2);
  for (unsigned seed = 0; seed < 5; ++seed) {
    check_against_reference(mirrored_students() + 1e-3 * support::gaussian(3, 2, seed), teachers,
                            popgrad::Verdict::saddle);
  }
  CHECK(support::reaches(certify_for(mirrored_students(), teachers).loss, 0.0736129325, 1e-10));
}

TEST_CASE("Parallel students are proved to be a saddle where they are one", "[proof]") {
  for (const Eigen::Index k : {2, 3, 8}) {
    const Eigen::MatrixXd students = Eigen::MatrixXd::Constant(k, k, support::saddle_entry(static_cast<double>(k)));
    check_against_reference(students, identity(k), popgrad::Verdict::saddle);
  }
  // Splitting a neuron of a spurious minimum opens a way down.
  Eigen::MatrixXd split(6, 7);
  split << support::safran_shamir_point(), 0.3 * support::safran_shamir_point().col(5);
  split.col(5) *= 0.7;
  check_against_reference(split, identity(6), popgrad::Verdict::saddle);
}

TEST_CASE("Students that share a teacher are a manifold of global minima, and never a strict one", "[proof]") {
  for (const double share : {0.5, 0.3, 1e-5, 1e-12, 1e-200}) {
    for (const double noise : {0.0, 1e-12, 1e-7, 1e-3}) {
      Eigen::MatrixXd split(3, 4);
      split << identity(3).leftCols(2), share * identity(3).col(2), (1 - share) * identity(3).col(2);
      CAPTURE(share, noise);
      const auto proof = certify_for(split + noise * support::gaussian(3, 4, 4), identity(3));
      // A student that is shorter than the noise points anywhere. It may be silenced, but only if it is faint.
      const bool is_turned = noise > 1e-2 * share;
      if (is_turned && proof.verdict == popgrad::Verdict::undecided && noise > 1e-4) continue;
      if (!is_turned) support::check_certificate(proof, popgrad::Verdict::minimum_manifold, 0, 0, 0);
      CHECK(proof.verdict != popgrad::Verdict::strict_minimum);
      CHECK(proof.loss == 0);
      CHECK(popgrad::loss(proof.center, identity(3)) < 1e-30);
    }
  }
  // Teachers on one line are outside that argument.
  const Eigen::MatrixXd twins{{0.5, 0.5}, {0, 0}};
  CHECK(certify_for(twins, twins).verdict == popgrad::Verdict::global_minimum);
  CHECK(certify_for(Eigen::MatrixXd{{0.5, 0.5, -1}, {0, 0, 0}}, Eigen::MatrixXd{{1, -1}, {0, 0}}).verdict ==
        popgrad::Verdict::global_minimum);
}

TEST_CASE("Nearly parallel teachers are a strict minimum, with an eigenvalue far below the rounding of doubles",
          "[proof]") {
  for (const double angle : {1e-2, 1e-4, 1e-6, 1e-9, 1e-15}) {
    const Eigen::MatrixXd teachers{{1, std::cos(angle)}, {0, std::sin(angle)}};
    // The Hessian has I/2 and the mixed block, whose largest eigenvalue is (π − θ + sin θ)/2π.
    const double eigenvalue = (std::pow(angle, 3) / 6 - std::pow(angle, 5) / 120) / (2 * support::pi);
    support::check_certificate(certify_for(teachers, teachers), popgrad::Verdict::strict_minimum, 0, eigenvalue,
                               1e-10 * eigenvalue);
  }
}

TEST_CASE("A global minimum that cannot be proved strict is not mistaken for the saddle beside it") {
  for (const double angle : {1e-7, 1e-30}) {
    Eigen::MatrixXd teachers = identity(9);
    teachers.col(1).head(2) << 1, angle;
    CHECK(certify_for(teachers, teachers).verdict == popgrad::Verdict::global_minimum);
  }
}

TEST_CASE("A common scale changes only the units of a certificate", "[proof]") {
  for (const int exponent : {-1000, -200, 20, 200}) {
    const double scale = std::ldexp(1.0, exponent);
    const auto proof = certify_for(scale * support::safran_shamir_point(), scale * identity(6));
    CAPTURE(exponent, proof.reason);
    CHECK(proof.verdict == popgrad::Verdict::strict_minimum);
    CHECK(support::reaches(proof.loss / scale / scale, 0.025080581002463, 1e-15));
    CHECK(support::reaches(proof.smallest_eigenvalue, 0.0047003547036, 1e-13));
    CHECK(proof.loss.width() <= std::max(1e-9, 1e-15 * proof.loss.upper()));
    CHECK(proof.radius < 1e-9 * scale);
  }
}

TEST_CASE("Badly scaled teachers raise the precision, and past its reach are only a global minimum", "[proof]") {
  // At W = V the Hessian depends on directions alone, but its terms cancel by the ratio of the norms.
  Eigen::MatrixXd teachers = identity(3);
  for (const double tiny : {1e-4, 1e-12, 1e-40}) {
    teachers(2, 2) = tiny;
    support::check_certificate(certify_for(teachers, teachers), popgrad::Verdict::strict_minimum, 0,
                               0.25 - 0.5 / support::pi, 1e-16);
  }
  teachers(2, 2) = 1e-300;
  CHECK(certify_for(teachers, teachers).verdict == popgrad::Verdict::global_minimum);
}

TEST_CASE("A short student at a saddle is certified by refining the anchor", "[proof]") {
  const Eigen::MatrixXd teachers{{1, 1, -1e-4}, {1e-2, -1e-2, 0}};
  const Eigen::MatrixXd students{{2, -1e-4}, {0, 0}};
  const auto proof = certify_for(students, teachers);
  check_against_reference(students, teachers, popgrad::Verdict::saddle);
  CHECK(proof.radius < 1e-15);
  CHECK(proof.loss > 0);
}

TEST_CASE("A point on a slope, or with a zero student, is undecided") {
  const Eigen::MatrixXd slope = 3 * identity(3) + Eigen::MatrixXd::Ones(3, 3);
  support::check_undecided(certify_for(slope, identity(3)), "no critical point within polish_radius, 0.01");
  support::check_undecided(certify_for(1.02 * identity(3), identity(3)), "no critical point");
  CHECK(certify_for(1.02 * identity(3), identity(3), 0.05).verdict == popgrad::Verdict::strict_minimum);
  support::check_undecided(certify_for(support::safran_shamir_point(), identity(6), 0), "no critical point");
  support::check_undecided(certify_for(identity(2), Eigen::MatrixXd(2, 0)), "no critical point");
  support::check_undecided(certify_for(Eigen::MatrixXd::Identity(2, 3), 2 * identity(2)), "student 2 is zero");
}

TEST_CASE("A certificate prints its center with the digits that its radius needs") {
  const auto proof = certify_for(0.1 * identity(1), 0.1 * identity(1));
  REQUIRE(proof.radius < 2e-17);
  // The double nearest to 0.1 is 0.1000000000000000055511...
  CHECK_THAT(popgrad::detail::concatenate(proof), support::contains("center:\n  0.100000000000000006"));
  CHECK_THAT(popgrad::detail::concatenate(certify(support::safran_shamir_blocks())),
             support::contains("sizes 5 1\nblocks:\n  0.98670"));
  CHECK(popgrad::detail::concatenate(certify_for(0 * identity(1), identity(1))) ==
        "undecided: student 0 is zero, where the loss has no derivative");
}

TEST_CASE("Certificates hold in every rounding mode") {
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    std::fesetround(mode);
    const auto proof = certify_for(support::safran_shamir_point(), identity(6));
    std::fesetround(FE_TONEAREST);
    support::check_certificate(proof, popgrad::Verdict::strict_minimum, 0.025080581002463, 0.0047003547036, 1e-13);
  }
}

#ifdef __SSE2__
TEST_CASE("A processor that flushes tiny numbers to zero is refused") {
  const unsigned usual = _mm_getcsr();
  for (const unsigned flag : {0x8000U, 0x0040U}) {  // flush results, and read operands as zero
    _mm_setcsr(usual | flag);
    CHECK_REFUSED(certify_for(identity(2), identity(2)), std::runtime_error, "flushes subnormal numbers");
    _mm_setcsr(usual);
  }
}
#endif

TEST_CASE("certify refuses bad input, large problems and other landscapes by name") {
  CHECK_REFUSED(certify_for(identity(51), identity(51)), std::invalid_argument, "certify: students is 51 x 51");
  CHECK_REFUSED(certify_for(identity(2), identity(3)), std::invalid_argument, "certify: students.rows() is 2");
  CHECK_REFUSED(certify_for(Eigen::MatrixXd(2, 0), identity(2)), std::invalid_argument, "students.cols() is 0");
  CHECK_REFUSED(certify_for(identity(2) * HUGE_VAL, identity(2)), std::domain_error, "students(0, 0) is inf");
  CHECK_REFUSED(certify_for(identity(2), identity(2), -1), std::invalid_argument, "polish_radius is -1");
  const Eigen::MatrixXf floats = Eigen::MatrixXf::Identity(2, 2);
  CHECK_REFUSED(certify(popgrad::Landscape<float>(floats), floats), std::invalid_argument,
                "another scalar than double");
}
