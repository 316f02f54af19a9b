#include <Eigen/Dense>
#include <popgrad/landscape/inputs.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

namespace {

/// Checks the rank of the factor of `given`, and that its square is `exact` to a share of each pair of deviations.
template <class Scalar = double>
void check_factor(const Eigen::MatrixXd& given, const Eigen::MatrixXd& exact, Eigen::Index rank, double tolerance,
                  const Eigen::VectorXd& mean = {}) {
  const popgrad::GaussianInputs<Scalar> inputs(mean.cast<Scalar>(), given.cast<Scalar>());
  const Eigen::MatrixXd factor = inputs.factor().template cast<double>();
  const Eigen::ArrayXXd sizes = (exact.diagonal() * exact.diagonal().transpose()).cwiseSqrt();
  CHECK(factor.cols() == rank);
  CHECK(((factor * factor.transpose() - exact).array().abs() / sizes).maxCoeff() <= tolerance);
}

/// A covariance whose eigenvalues rise from 1 to `condition` along random axes.
Eigen::MatrixXd with_condition(double condition, unsigned seed) {
  const Eigen::MatrixXd axes = support::gaussian(20, 20, seed).householderQr().householderQ();
  const Eigen::VectorXd values = Eigen::ArrayXd::LinSpaced(20, 0, std::log(condition)).exp();
  return axes * values.asDiagonal() * axes.transpose();
}

}  // namespace

TEST_CASE("A singular covariance that was computed in floats keeps its rank, in any units") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const Eigen::Index d = seed < 18 ? 20 : 150;
    const Eigen::Index samples = seed % 2 == 0 ? d / 2 : d - 5;
    const Eigen::VectorXd units = (3.0 * (seed % 3) * support::gaussian(d, 1, seed + 50)).array().exp();
    const Eigen::MatrixXd x = units.asDiagonal() * support::gaussian(d, samples, seed);
    const Eigen::MatrixXf floats = x.cast<float>();
    const Eigen::MatrixXd product = Eigen::MatrixXf(floats * floats.transpose()).cast<double>();
    CAPTURE(seed);
    check_factor(product, x * x.transpose(), samples, 1e-5);
    // Once divided in doubles, the entries no longer show that they were floats.
    check_factor(product / 7, x * x.transpose() / 7, samples, 1e-5);
    if (d == 20) check_factor<float>(product, x * x.transpose(), samples, 1e-4);
  }
}

TEST_CASE("A covariance may be the rounded inverse of a precision matrix") {
  for (unsigned seed = 0; seed < 10; ++seed) {
    const auto inverse = [](const Eigen::MatrixXd& matrix) -> Eigen::MatrixXd {
      return matrix.cast<long double>().inverse().cast<double>();
    };
    const Eigen::MatrixXd hard = with_condition(1e9, seed);
    check_factor(hard.inverse(), inverse(hard), 20, 1e-6);
    const Eigen::MatrixXd easy = with_condition(1e3, seed);
    check_factor(easy.cast<float>().inverse().cast<double>(), inverse(easy), 20, 1e-3);
  }
}

TEST_CASE("A covariance may come from raw moments, far from the origin and with a constant coordinate") {
  for (const double distance : {1e1, 1e3, 1e5}) {
    Eigen::MatrixXd x = support::gaussian(12, 6, 1).array() + distance;
    const auto from_moments = [&]() -> Eigen::MatrixXd {
      const Eigen::VectorXd mean = x.rowwise().mean();
      return x * x.transpose() / 6 - mean * mean.transpose();
    };
    const Eigen::MatrixXd centered = x.colwise() - x.rowwise().mean();
    const double error = 100 * support::eps * distance * distance;
    check_factor(from_moments(), centered * centered.transpose() / 6, 5, error, x.rowwise().mean());
    x.row(3).setConstant(distance / 3);
    CHECK(popgrad::GaussianInputs<double>(x.rowwise().mean(), from_moments()).factor().row(3).squaredNorm() <= error);
  }
  const Eigen::MatrixXd x = support::gaussian(12, 6, 2);
  const Eigen::MatrixXf shifted = (x.array() + 10).cast<float>();
  const Eigen::VectorXf mean = shifted.rowwise().mean();
  const Eigen::MatrixXf in_floats = shifted * shifted.transpose() / 6 - mean * mean.transpose();
  const Eigen::MatrixXd centered = x.colwise() - x.rowwise().mean();
  check_factor(in_floats.cast<double>(), centered * centered.transpose() / 6, 5, 1e-3);
}

TEST_CASE("A covariance that is wrong by more than rounding is refused, with the digits that show it") {
  const auto inputs = [](const Eigen::MatrixXd& covariance) { return popgrad::GaussianInputs<double>({}, covariance); };
  CHECK_REFUSED(inputs(Eigen::MatrixXd{{1, 0.500001}, {0.5000034, 1}}), std::domain_error,
                "covariance(1, 0) is 0.5000034 and covariance(0, 1) is 0.500001");
  CHECK_REFUSED(inputs(Eigen::MatrixXd{{1, 1.00001}, {1.00001, 1}}), std::domain_error, "eigenvalue -1e-05");
  // Whole numbers are floats, but carry no rounding.
  CHECK_REFUSED(inputs(Eigen::MatrixXd{{10000, 10001}, {10001, 10000}}), std::domain_error, "eigenvalue -1;");
  CHECK_REFUSED(inputs(Eigen::MatrixXf{{1, 1.01F}, {1.01F, 1}}.cast<double>()), std::domain_error,
                "eigenvalue -0.00999");
  // A large variance elsewhere excuses nothing.
  CHECK_REFUSED(inputs(Eigen::MatrixXd{{1e10, 0, 0}, {0, 1, 2}, {0, 2, 1}}), std::domain_error, "eigenvalue -1;");
  CHECK_REFUSED(inputs(Eigen::MatrixXd{{1e10, 0, 0}, {0, 1, 0.5}, {0, 0.4, 1}}), std::domain_error, "symmetric");
  CHECK_REFUSED(popgrad::GaussianInputs<double>(Eigen::Vector2d(1e9, 1e9), Eigen::MatrixXd{{1, 2}, {2, 1}}),
                std::domain_error, "eigenvalue -1;");
}

TEST_CASE("A covariance of zeros, or at the ends of the range, has a finite factor") {
  CHECK(popgrad::GaussianInputs<double>({}, Eigen::MatrixXd::Zero(3, 3)).factor() == Eigen::MatrixXd::Zero(3, 1));
  for (const double size : {1e-300, 1e308}) {
    const Eigen::MatrixXd factor = popgrad::GaussianInputs<double>({}, Eigen::MatrixXd::Constant(2, 2, size)).factor();
    CHECK(support::distance(factor.cwiseAbs() / std::sqrt(size), Eigen::MatrixXd::Ones(2, 1)) <= 8 * support::eps);
  }
}
