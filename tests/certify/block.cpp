#include "popgrad/certify/block.hpp"

#include "support/block_points.hpp"
#include "support/certificates.hpp"

TEST_CASE("The block point of Safran and Shamir is a spurious minimum", "[proof]") {
  const auto proof = certify(support::safran_shamir_blocks());
  support::check_certificate(proof, popgrad::Verdict::strict_minimum, 0.025080581002463, 0.0047003547036, 1e-13);
  CHECK(proof.loss > 0);
  CHECK(proof.radius < 1e-15);
}

TEST_CASE("There is a spurious minimum at a million neurons", "[proof]") {
  const auto proof = certify(support::asymptotic_minimum(1'000'000));
  support::check_certificate(proof, popgrad::Verdict::strict_minimum, support::million_loss,
                             support::million_eigenvalue, 2e-17);
  CHECK(support::reaches(proof.loss, support::million_loss, 1e-22));
  CHECK(support::distance(proof.center.blocks, support::million_minimum().blocks) <= proof.radius);
}

TEST_CASE("There is a spurious minimum at the largest width, with the loss of its limit", "[proof]") {
  const auto proof = certify(support::asymptotic_minimum(popgrad::max_block_width));
  CHECK(proof.verdict == popgrad::Verdict::strict_minimum);
  // kJ is 0.29255 at a thousand and 0.297247 at a million. It tends to this like 1/√k.
  CHECK(support::reaches(proof.loss * popgrad::max_block_width, 0.5 - 2 / (support::pi * support::pi), 1e-6));
}

TEST_CASE("W = V is a strict minimum at any width", "[proof]") {
  for (const std::vector<Eigen::Index>& sizes : {std::vector<Eigen::Index>{2}, {1, 2, 3}, {4, 1'000'000'000}}) {
    support::check_certificate(certify(support::identity_blocks(sizes)), popgrad::Verdict::strict_minimum, 0,
                               0.25 - 0.5 / support::pi, 1e-16);
  }
}

TEST_CASE("A point that is a minimum only among the symmetric ones is a saddle", "[proof]") {
  const support::BlockPoint point{
      {4, 1}, Eigen::MatrixXd{{0.9616, 0.2875}, {0.3761, -0.5598}}, Eigen::Vector2d(-0.0823, 0)};
  const auto found = newton(point);
  const Eigen::MatrixXd students = to_dense(found.point);
  const auto residual = popgrad::detail::plain_residual<double>(students, Eigen::MatrixXd::Identity(5, 5));
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> dense(summed_hessian(residual));
  support::check_certificate(certify(found.point), popgrad::Verdict::saddle, summed_loss(residual),
                             dense.eigenvalues()(0), 1e-13);

  const auto wide = popgrad::detail::cast_point<popgrad::detail::Wide<double>>(found.point);
  const popgrad::detail::BlockBasis<popgrad::detail::Wide<double>> basis(wide.sizes);
  const Eigen::MatrixXd symmetric = block_hessian(basis, wide).symmetric_sector().cast<double>();
  CHECK(Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(symmetric).eigenvalues()(0) > 0.01);
}

TEST_CASE("Theorem 7: the symmetric point is a saddle at any width, though it is not isolated", "[proof]") {
  for (const Eigen::Index k : {2, 3, 50, 1'000'000}) {
    const double entry = support::saddle_entry(static_cast<double>(k));
    const auto proof = certify(support::one_group(k, entry, entry));
    CAPTURE(k, proof.reason);
    CHECK(proof.verdict == popgrad::Verdict::saddle);
    CHECK_THAT(proof.center.within(0), support::WithinRel(entry, 1e-14));
  }
}

TEST_CASE("A block point that is not near a smooth critical point is undecided") {
  support::check_undecided(certify(support::one_group(5, 3, 1)), "no critical point within polish_radius, 0.01");
  support::check_undecided(certify(support::one_group(5, 0, 0)), "the neurons of group 0 are zero");
  support::check_undecided(certify(support::one_group(5, 1e-200, 0)), "no critical point");
  support::check_undecided(certify(support::one_group(5, 1e200, 1)), "no critical point");
  support::check_undecided(certify(support::one_group(5, 3, 1), {0.0}), "the gradient is too large");
  support::check_undecided(certify(support::safran_shamir_blocks(), {0.0}), "of the loss it is only known");
  CHECK(certify(newton(support::safran_shamir_blocks()).point, {0.0}).verdict == popgrad::Verdict::strict_minimum);
}

TEST_CASE("A block point past the limits of a certificate is refused") {
  CHECK_REFUSED(certify(support::identity_blocks({popgrad::max_block_width, 1})), std::invalid_argument,
                "certify: point.sizes[1] is 1; the sizes must add up to at most 1000000000000");
  CHECK_REFUSED(certify(support::identity_blocks(std::vector<Eigen::Index>(17, 1))), std::invalid_argument,
                "point.sizes.size() is 17");
  CHECK_REFUSED(certify(support::safran_shamir_blocks(), {-1.0}), std::invalid_argument, "polish_radius is -1");
}
