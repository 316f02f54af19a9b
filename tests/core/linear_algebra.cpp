#include <popgrad/core/linear_algebra.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

TEST_CASE("Least squares leaves a residual at right angles to every column") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const Eigen::MatrixXd matrix = support::gaussian(7, 1 + seed % 7, seed);
    const Eigen::VectorXd target = support::gaussian(7, 1, seed + 50);
    const Eigen::VectorXd x = popgrad::detail::least_squares(matrix, target);
    const Eigen::VectorXd residual = matrix.lazyProduct(x) - target;
    CHECK(matrix.transpose().lazyProduct(residual).norm() <= 200 * support::eps * (1 + x.norm()));
  }
  CHECK(popgrad::detail::least_squares<double>(Eigen::MatrixXd::Zero(3, 1), Eigen::Vector3d(1, 2, 3)).isZero(0));
}

TEST_CASE("An eigensystem has orthonormal vectors that the matrix only scales, at any size of its entries") {
  for (const Eigen::Index n : {1, 2, 3, 40}) {
    for (const double size : {0.0, 1e-300, 1.0, 1e300}) {
      const Eigen::MatrixXd half = support::gaussian(n, n, 1);
      const Eigen::MatrixXd matrix = size * (half + half.transpose());
      const auto found = popgrad::detail::eigensystem(matrix, Eigen::ComputeEigenvectors);
      const Eigen::MatrixXd& q = found.vectors;
      const double rounding = 16 * static_cast<double>(n) * support::eps;
      CHECK(found.converged);
      CHECK(support::distance(q.transpose().lazyProduct(q), Eigen::MatrixXd::Identity(n, n)) <= rounding);
      CHECK(support::distance(matrix.lazyProduct(q), q * found.values.asDiagonal()) <= rounding * size);
    }
  }
}
