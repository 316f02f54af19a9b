#include "popgrad/sgd/overlaps.hpp"

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/monte_carlo.hpp"

namespace {

using Eigen::MatrixXd;

double round_trip_error(const popgrad::Overlaps<double>& given) {
  const auto [students, teachers] = popgrad::weights_from_overlaps(given);
  return std::max({support::distance(students.transpose() * students, given.q),
                   support::distance(students.transpose() * teachers, given.r),
                   support::distance(teachers.transpose() * teachers, given.t)});
}

}  // namespace

TEST_CASE("weights come back from their overlaps, at every rank") {
  const Eigen::Index dimension = GENERATE(1, 2, 4, 7, 30);
  MatrixXd students = support::gaussian(dimension, 4, 1) / std::sqrt(dimension);
  MatrixXd teachers = support::gaussian(dimension, 3, 2) / std::sqrt(dimension);
  teachers.col(1) = -teachers.col(0);
  students.col(1) = teachers.col(2);
  students.col(2).setZero();
  const auto given = popgrad::overlaps(students, teachers);
  CHECK(support::distance(given.r, students.transpose() * teachers) < 1e-15);
  CHECK(round_trip_error(given) < 1e-13);

  const auto as_stored = [](const MatrixXd& matrix) -> MatrixXd { return matrix.cast<float>().cast<double>(); };
  CHECK(round_trip_error({as_stored(given.q), as_stored(given.r), as_stored(given.t)}) < 1e-6);
}

TEST_CASE("orthonormal teachers come back as the first axes, and a short student keeps its digits") {
  MatrixXd students = support::gaussian(9, 2, 3);
  students.col(1) *= 1e-40;
  const auto found = popgrad::weights_from_overlaps(popgrad::overlaps(students, MatrixXd::Identity(9, 3)));
  CHECK(support::distance(found.teachers, MatrixXd::Identity(5, 3)) < 1e-14);
  CHECK(support::distance(1e40 * found.students.col(1).head(3), 1e40 * students.col(1).head(3)) < 1e-13);
}

TEST_CASE("random overlaps have the mean and the variance of N(0, 1/d) weights") {
  const Eigen::Index dimension = GENERATE(2, 3, 12, 1'000'000'000);
  const auto d = static_cast<double>(dimension);
  const MatrixXd teachers = support::gaussian(2, 3, 4);
  const MatrixXd t = teachers.transpose() * teachers;
  std::uint64_t seed = 0;
  const auto sampled = support::gaussian_mean(0, 3000, 0, [&](const Eigen::VectorXd& /*unused*/) {
    const auto drawn = popgrad::random_overlaps(3, t, dimension, seed++);
    const MatrixXd spread = drawn.q - MatrixXd::Identity(3, 3);
    MatrixXd moments(3, 9);
    moments << std::sqrt(d) * spread, d * spread.cwiseAbs2(), d * drawn.r.transpose() * drawn.r / 3;
    return moments;
  });
  MatrixXd expected(3, 9);
  expected << MatrixXd::Zero(3, 3), MatrixXd::Ones(3, 3) + MatrixXd::Identity(3, 3), t;
  CHECK_AGREES(sampled, expected);
  CHECK(round_trip_error(popgrad::random_overlaps(3, t, dimension)) < 1e-13);
}

TEST_CASE("the squared norm of a random student has the quantiles of the chi-squared law") {
  const Eigen::Index dimension = GENERATE(1, 2, 3, 40, 1'000'000'000);
  popgrad::detail::RandomStream<double> random(popgrad::detail::RandomStream<double>::Purpose::start, 0, 0);
  const auto d = static_cast<double>(dimension);
  const Eigen::Array3d marks = d * (Eigen::Array3d(-1.5, 0, 1.5) * std::sqrt(2 / d)).exp();
  const auto sampled = support::gaussian_mean(0, 200'000, 0, [&](const Eigen::VectorXd& /*unused*/) {
    return MatrixXd((marks > random.chi_squared(dimension)).cast<double>());
  });
  // The series of the incomplete gamma function.
  const auto share_below = [&](double mark) {
    double term = std::exp(d / 2 * std::log(mark / 2) - mark / 2 - std::lgamma(d / 2 + 1));
    double sum = 0;
    for (double n = 1; term > 1e-12 * sum; ++n) sum += std::exchange(term, term * mark / (d + 2 * n));
    return sum;
  };
  CHECK_AGREES(sampled, MatrixXd(marks.unaryExpr(share_below)));
}

TEST_CASE("overlaps that no weights have are refused, with the cause") {
  const MatrixXd one = MatrixXd::Ones(1, 1);
  const auto weights = [](const MatrixXd& q, const MatrixXd& r, const MatrixXd& t, double tolerance = 1e-6) {
    return popgrad::weights_from_overlaps(popgrad::Overlaps<double>{q, r, t}, tolerance);
  };
  CHECK_REFUSED(weights(one, 1.001 * one, one), std::domain_error, "the eigenvalue -0.001");
  CHECK_THAT(weights(one, 1.001 * one, one, 1e-3).students(0), support::WithinAbs(1, 1e-3));
  CHECK_REFUSED(weights(-one, one, one), std::domain_error, "q(0, 0) is -1");
  CHECK_REFUSED(weights(0 * one, one, one), std::domain_error, "norm 0");
  CHECK_REFUSED(weights(one, NAN * one, one), std::domain_error, "r(0, 0) is");
  CHECK_REFUSED(weights(one, MatrixXd::Zero(2, 1), MatrixXd::Identity(2, 2)), std::invalid_argument, "r is 2 x 1");
  CHECK_REFUSED(weights(one, MatrixXd::Zero(1, 2), MatrixXd{{1, 0.5}, {0, 1}}), std::domain_error,
                "t must be symmetric");
  CHECK_REFUSED(popgrad::random_overlaps(1, MatrixXd::Identity(3, 3), 2), std::invalid_argument, "dimension is 2");
  CHECK_REFUSED(popgrad::random_overlaps(1'000'000, one, 2), std::invalid_argument, "students is 1000000");
  CHECK_REFUSED(popgrad::overlaps(one, MatrixXd::Ones(2, 1)), std::invalid_argument, "students.rows() is 1");
}
