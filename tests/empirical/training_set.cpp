// What Python cannot reach: Eigen's expressions, and the multipliers. examples/python/tests has the behaviour.
#include <popgrad/empirical/sampled.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using Eigen::MatrixXd;
using Eigen::VectorXd;

TEST_CASE("A training set takes floats, integers, rows and expressions") {
  const Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> x =
      support::gaussian(7, 2, 1).cast<float>();
  const Eigen::RowVectorXi y = Eigen::RowVectorXi::LinSpaced(7, 0, 6);
  const popgrad::EmpiricalLandscape<double> set(2 * x, y);
  CHECK(set.x() == 2 * x.cast<double>());
  CHECK(set.y() == y.transpose().cast<double>());

  MatrixXd point = support::gaussian(2, 3, 2);
  const VectorXd errors = (set.x() * point).cwiseMax(0).rowwise().sum() - set.y();
  CHECK_THAT(set.loss(point), support::WithinRel(errors.squaredNorm() / 14, 1e-14));
  const MatrixXd gradient = set.gradient(point);
  set.gradient(point, point);
  CHECK(point == gradient);
  CHECK_REFUSED(popgrad::EmpiricalLandscape<double>(x.transpose(), y), std::invalid_argument,
                "EmpiricalLandscape: x has 2");
}

TEST_CASE("The multipliers of kinks meet the conditions of optimality, also if their normals are dependent") {
  for (int seed = 0; seed < 50; ++seed) {
    MatrixXd a = support::gaussian(4, 12, seed);
    a.col(1) = -a.col(0);
    a.col(4) = a.col(2) + a.col(3);
    const VectorXd b = 3 * support::gaussian(4, 1, 100 + seed);
    const VectorXd z = (seed % 2) * support::gaussian(12, 1, 200 + seed);
    const VectorXd bound = support::gaussian(12, 1, 300 + seed).cwiseAbs();
    const VectorXd t = popgrad::detail::BoxDual<double>(a, b, z, -bound, bound).multipliers();
    const VectorXd gaps = z - a.transpose() * (b + a * t);
    // A point is the minimum in a box exactly if a projected step of descent leaves it where it is.
    CHECK(((t + gaps).cwiseMin(bound).cwiseMax(-bound) - t).norm() < 1e-12);
  }
}
