// Certificates for points that symmetries move, for top weights, and for erf.
#include <popgrad/certify/dense.hpp>
#include <popgrad/kernel/erf.hpp>
#include <popgrad/kernel/tanh.hpp>
#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/landscape/tied.hpp>

#include "support/block_points.hpp"
#include "support/certificates.hpp"
#include "support/precise_network.hpp"

namespace {

using Eigen::MatrixXd;
using popgrad::Verdict;
using Networks = popgrad::NetworkLandscape<double>;

constexpr double six_loss = 0.025080581002463;

Networks networks(const popgrad::Network<double>& teacher, bool is_erf, bool trains_top,
                  const popgrad::Network<double>& student = {}) {
  if (is_erf) return Networks(teacher, popgrad::Erf(), {true, trains_top}, student);
  return Networks(teacher, popgrad::Relu(), {true, trains_top}, student);
}

MatrixXd noisy(const MatrixXd& point) { return point + 1e-7 * support::gaussian(point.rows(), point.cols(), 11); }

/// Orthonormal columns in general position.
MatrixXd some_frame(Eigen::Index rows, Eigen::Index columns) {
  return support::gaussian(rows, columns, 12).householderQr().householderQ() * MatrixXd::Identity(rows, columns);
}

/// Compares a certificate with the landscape's own Hessian at its center, of which `flat` eigenvalues must be 0.
template <class Model>
void check_against_hessian(const Model& landscape, const MatrixXd& point, Verdict verdict, Eigen::Index flat) {
  const auto proof = popgrad::certify(landscape, noisy(point));
  const Eigen::VectorXd eigenvalues =
      Eigen::SelfAdjointEigenSolver<MatrixXd>(landscape.hessian(proof.center)).eigenvalues();
  support::check_certificate(proof, verdict, landscape.loss(proof.center),
                             eigenvalues(verdict == Verdict::saddle ? 0 : flat), 1e-11);
  CHECK((eigenvalues.array().abs() < 1e-9).count() == flat);
  CHECK(landscape.gradient(proof.center).norm() < 1e-11);
}

}  // namespace

TEST_CASE("A minimum stays strict among any number of spare dimensions, in any position", "[proof]") {
  for (const MatrixXd& teachers : {MatrixXd(MatrixXd::Identity(500, 6)), some_frame(8, 6), some_frame(3000, 6)}) {
    const auto proof = certify(popgrad::Landscape<double>(teachers), noisy(teachers * support::safran_shamir_point()));
    support::check_certificate(proof, Verdict::strict_minimum, six_loss, 0.0047003547036, 1e-13);
    CHECK(proof.radius < 1e-9);
  }
  const MatrixXd teachers = support::gaussian(900, 3, 1);
  const auto proof = certify(popgrad::Landscape<double>(teachers), noisy(teachers));
  CHECK((proof.verdict == Verdict::strict_minimum && proof.loss == 0 && proof.center == teachers));
}

TEST_CASE("A saddle that rotations move is proved, however many dimensions they have", "[proof]") {
  const MatrixXd mirrored{
      {0.52457922254, 0.52457922254}, {0.52457922254, 0.52457922254}, {0.40913247508, -0.40913247508}};
  for (const Eigen::Index d : {4, 5, 40}) {
    const MatrixXd frame = some_frame(d, 3);
    check_against_hessian(popgrad::Landscape<double>(frame.leftCols(2)), frame * mirrored, Verdict::saddle, d - 3);
  }
}

TEST_CASE("Rotations of a plane outside the teachers' span are counted, and taken out", "[proof]") {
  const double along = 0.34563845205;
  const double across = 0.33680615733;
  const double half_side = across * std::sqrt(0.75);
  const MatrixXd triangle{
      {along, along, along}, {along, along, along}, {across, -across / 2, -across / 2}, {0, half_side, -half_side}};
  for (const Eigen::Index d : {4, 5, 8}) {
    const MatrixXd frame = some_frame(d, 4);
    const MatrixXd students = frame * triangle;
    check_against_hessian(popgrad::Landscape<double>(frame.leftCols(2)), students, Verdict::saddle, 2 * (d - 2) - 3);
    const auto basis = popgrad::detail::SpanBasis<double>::of_span(
        popgrad::detail::plain_residual<double>(students, frame.leftCols(2)), 0);
    CHECK(basis.value().orbit_dimension() == 2 * (basis.value().rows() - 2) - 3);
  }
}

TEST_CASE("Dependent teachers are proved strict among spare dimensions if their rank is known") {
  const auto verdict = [](const MatrixXd& direction) {
    return certify(popgrad::Landscape<double>(direction * MatrixXd{{0.5, 0.5}}), direction).verdict;
  };
  CHECK(verdict(MatrixXd::Identity(3000, 1)) == Verdict::strict_minimum);
  CHECK(verdict(some_frame(30, 1)) == Verdict::strict_minimum);
  CHECK(verdict(some_frame(3000, 1)) == Verdict::global_minimum);
}

TEST_CASE("Parallel students of positive loss are a manifold of minima if splitting them does not pay", "[proof]") {
  const MatrixXd frame = some_frame(5, 2);
  const popgrad::Network<double> teacher{frame * MatrixXd{{0, 2}, {-1, 3}}, Eigen::Vector2d(-2, 2)};
  const MatrixXd students = frame * MatrixXd{{2.1703, 1.6479}, {3.4511, 2.6203}};
  check_against_hessian(networks(teacher, false, false), students, Verdict::minimum_manifold, 1);
  const Networks trained = networks(teacher, false, true);
  check_against_hessian(trained, trained.parameters({students}), Verdict::minimum_manifold, 3);
}

TEST_CASE("A minimum of plain ReLU becomes a manifold if the top weights are trained", "[proof]") {
  const Eigen::VectorXd top{{0.5, 2, 1.25, 0.75, 1, 1.5}};
  const MatrixXd frame = some_frame(9, 6);
  const popgrad::Network<double> student{frame * support::safran_shamir_point() * top.cwiseInverse().asDiagonal(), top};
  const Networks fixed = networks({frame}, false, false, student);
  const Networks trained = networks({frame}, false, true);
  check_against_hessian(fixed, student.weights, Verdict::strict_minimum, 0);
  check_against_hessian(trained, trained.parameters(student), Verdict::minimum_manifold, 6);
  CHECK(support::reaches(certify(trained, trained.parameters(student)).loss, six_loss, 1e-13));
}

TEST_CASE("Students that share a teacher are a manifold only if their top weights have its sign", "[proof]") {
  const Networks landscape = networks({MatrixXd::Identity(2, 2), Eigen::Vector2d(2, -1)}, false, true);
  const MatrixXd same{{1, 0, 0}, {0, 1, 0.25}, {2, -0.5, -2}};
  support::check_certificate(certify(landscape, noisy(same)), Verdict::minimum_manifold, 0, 0, 0);
  // The last two students can cancel each other and leave together, which is no symmetry.
  const MatrixXd mixed{{1, 0, 0, 0}, {0, 1, 1, 1}, {2, -1, -1, 1}};
  CHECK(certify(landscape, mixed).verdict == Verdict::global_minimum);
}

TEST_CASE("One erf student averages its teachers, and Saad and Solla's plateau is a saddle", "[proof]") {
  for (const int k : {2, 7}) {
    const double width = k;
    const double entry = 1 / std::sqrt(width * (2 * width - 1));
    const double loss = (width * std::asin(0.5) - width * width * std::asin(0.5 / width)) / support::pi;
    const MatrixXd frame = some_frame(k + 3, k);
    const Networks trained = networks({frame}, true, true);
    const MatrixXd one =
        trained.parameters({frame * MatrixXd::Constant(k, 1, entry), Eigen::VectorXd::Constant(1, width)});
    check_against_hessian(trained, one, Verdict::strict_minimum, 0);
    CHECK(support::reaches(certify(trained, one).loss, loss, 1e-13));

    const auto plateau = certify(networks({MatrixXd::Identity(k, k)}, true, false), MatrixXd::Constant(k, k, entry));
    CHECK(plateau.verdict == Verdict::saddle);
    CHECK(support::reaches(plateau.loss, loss, 1e-13));
  }
}

TEST_CASE("Opposite erf students can pass top weight to each other", "[proof]") {
  const Networks landscape = networks({MatrixXd{{0.5, 4}}, Eigen::Vector2d(-4, 2)}, true, true);
  const auto one = certify(landscape, descend(landscape, MatrixXd{{0.2}, {-2}}).point);
  REQUIRE(one.verdict == Verdict::strict_minimum);
  // By quadrature, the minimum is at w = −15.2853, a = −0.530645, where a E[e σ″(w x) x²] = 1.45e-5 is positive. So
  // moving two parts apart raises the loss if both have the sign of a, and lowers it if one has not.
  CHECK(support::distance(one.center, Eigen::Vector2d(-15.2853, -0.530645)) < 1e-4);
  const auto parts = [&](double share) {
    return MatrixXd{{one.center(0), -one.center(0)}, {share * one.center(1), (share - 1) * one.center(1)}};
  };
  check_against_hessian(landscape, parts(0.75), Verdict::minimum_manifold, 1);
  check_against_hessian(landscape, parts(1.25), Verdict::saddle, 1);
}

TEST_CASE("A saturated erf student is undecided, and spare ones at zero loss are a global minimum") {
  const popgrad::Network<double> teacher{MatrixXd::Ones(1, 1)};
  CHECK(certify(networks(teacher, true, false), MatrixXd::Constant(1, 1, 1e6)).verdict == Verdict::undecided);
  CHECK(certify(networks(teacher, true, true), MatrixXd{{1, 1}, {0.25, 0.75}}).verdict == Verdict::global_minimum);
}

TEST_CASE("certify names what keeps a landscape from having certificates") {
  struct Derived : Networks {
    using Networks::Networks;
  };
  struct Own : popgrad::Tanh {};
  const MatrixXd one = MatrixXd::Ones(1, 1);
  CHECK_REFUSED(certify(Networks({one}, Own()), one), std::invalid_argument, "an activation of your own");
  CHECK_REFUSED(certify(Networks({one}, popgrad::Relu(), {}, {}, {{}, popgrad::OutputBias::fixed, Own()}), one),
                std::invalid_argument, "an activation of your own");
  CHECK_REFUSED(certify(Derived({one}), one), std::invalid_argument, "a landscape of your own");
  CHECK_REFUSED(certify(Networks({one}), MatrixXd::Ones(2, 1)), std::invalid_argument, "certify: parameters");
  CHECK_REFUSED(certify(tied(Networks({one}), MatrixXd::Ones(2501, 1)), one), std::invalid_argument, "ties 2501");
}
