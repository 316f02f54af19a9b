#include "popgrad/certify/eigenvalue_bounds.hpp"

#include "popgrad/certify/interval.hpp"
#include "support/catch.hpp"
#include "support/matrices.hpp"

namespace {

/// The second differences on n points, less a shift. The eigenvalues are 2 − shift − 2 cos(jπ/(n + 1)).
popgrad::Matrix<popgrad::Interval<double>> second_differences(Eigen::Index n, const popgrad::Interval<double>& shift) {
  popgrad::Matrix<popgrad::Interval<double>> matrix(n, n);
  for (Eigen::Index i = 0; i < n; ++i) {
    matrix(i, i) = 2 - shift;
    if (i > 0) matrix(i, i - 1) = matrix(i - 1, i) = -1;
  }
  return matrix;
}

}  // namespace

TEST_CASE("The bounds hold the known eigenvalues of the second differences") {
  for (const int n : {1, 2, 7, 120}) {
    for (const double shift : {0.0, 0.75, 5.0}) {
      const auto bounds = popgrad::detail::enclose_eigenvalues(second_differences(n, shift));
      const auto eigenvalue = [&](int j) { return 2 - shift - 2 * std::cos(j * std::acos(-1.0L) / (n + 1)); };
      long double gap = HUGE_VALL;
      for (int j = 1; j <= n; ++j) gap = std::min(gap, std::abs(eigenvalue(j)));
      CAPTURE(n, shift, bounds.smallest());
      CHECK((bounds.smallest().lower() < eigenvalue(1) && eigenvalue(1) < bounds.smallest().upper()));
      CHECK(bounds.smallest().width() < 1e-9);
      CHECK((bounds.smallest(n - 1).lower() < eigenvalue(n) && eigenvalue(n) < bounds.smallest(n - 1).upper()));
      CHECK((bounds.gap < gap && gap < bounds.gap + 1e-9));
    }
  }
}

TEST_CASE("The bounds hold for every matrix in the intervals") {
  const auto bounds = popgrad::detail::enclose_eigenvalues(second_differences(2, {-0.25, 0.5}));
  CHECK(bounds.smallest().contains({0.5, 1.25}));
  CHECK(bounds.gap <= 0.5);
  CHECK(popgrad::detail::enclose_eigenvalues(second_differences(2, popgrad::Interval<double>::whole())).gap == 0);
}

TEST_CASE("A singular matrix never gets a gap, whichever way its zero eigenvalue is rounded") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    // Whole entries, so that the product is exact and its rank is 5.
    const Eigen::MatrixXd factor = (1000 * support::gaussian(6, 5, seed)).array().round();
    const Eigen::MatrixXd singular = factor * factor.transpose();
    const auto bounds = popgrad::detail::enclose_eigenvalues<double>(singular.cast<popgrad::Interval<double>>());
    CHECK(bounds.gap == 0);
    CHECK(bounds.smallest().contains(0));
  }
}
