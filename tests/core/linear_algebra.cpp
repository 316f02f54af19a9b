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

TEST_CASE("An orthonormal basis holds every neuron, however short, and completes those that are zero or dependent") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    Eigen::MatrixXd neurons = support::gaussian(7 + seed % 3, 7, seed);
    if (seed % 2 == 0) neurons.setIdentity();
    neurons.col(1) *= 1e-200;
    neurons.col(2) = 1e200 * neurons.col(0);
    neurons.col(4) = neurons.col(0) + std::pow(10.0, -static_cast<double>(seed)) * neurons.col(4);
    neurons.col(6).setZero();
    const Eigen::MatrixXd basis = popgrad::detail::orthonormal_basis(neurons);
    const Eigen::MatrixXd directions = popgrad::detail::polar(neurons).directions;
    const Eigen::MatrixXd coordinates = basis.transpose().lazyProduct(directions);
    CHECK(support::distance(basis.transpose().lazyProduct(basis), Eigen::MatrixXd::Identity(7, 7)) <=
          16 * support::eps);
    CHECK(support::distance(basis.lazyProduct(coordinates), directions) <= 16 * support::eps);
    CHECK(coordinates.row(6).norm() <= 16 * support::eps);
  }
}

TEST_CASE("The rank is that of the neurons' directions, also where two of them are only just apart") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const Eigen::Index rank = 2 + seed % 4;
    Eigen::MatrixXd weights = support::gaussian(rank, 8, seed + 50);
    weights.col(1) = weights.col(0) + 1e-9 * weights.col(1);
    Eigen::MatrixXd neurons = support::gaussian(6, rank, seed).lazyProduct(weights);
    neurons.col(3) *= 1e-200;
    CHECK(popgrad::detail::rank_of(neurons, 1e-11) == rank);
    CHECK(popgrad::detail::rank_of<double>(neurons.leftCols(2), 1e-7) == 1);
  }
  CHECK(popgrad::detail::rank_of<double>(Eigen::MatrixXd::Zero(3, 2), 0) == 0);
  CHECK(popgrad::detail::rank_of(Eigen::MatrixXd(3, 0), 0.0) == 0);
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
