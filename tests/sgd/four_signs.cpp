#include "popgrad/sgd/averages/four_signs.hpp"

#include <Eigen/Cholesky>
#include <boost/math/quadrature/gauss.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

namespace {

using Eigen::Matrix4d;

/// Plackett's integral of ∂E/∂ρ along the line from I to the cosines, in long doubles, on panels that halve towards the
/// singular end.
double four_signs_by_plackett(const Matrix4d& vectors) {
  using Real = long double;
  const Eigen::Matrix<Real, 4, 4> unit = vectors.cast<Real>().colwise().normalized();
  const Eigen::Matrix<Real, 4, 4> cosines = unit.transpose() * unit;
  const auto slope = [&](Real t) {
    Real sum = 0;
    for (const auto& [r, s, a, b] : popgrad::detail::splits_of_four) {
      const auto given_r = [&, r = r](int p, int q) {
        return (p == q ? 1 : t * cosines(p, q)) - t * t * cosines(p, r) * cosines(q, r);
      };
      const auto given = [&, s = s](int p, int q) {
        return given_r(p, q) - given_r(p, s) * given_r(q, s) / given_r(s, s);
      };
      sum += cosines(r, s) / std::sqrt(given_r(s, s)) * std::asin(given(a, b) / std::sqrt(given(a, a) * given(b, b)));
    }
    return sum;
  };
  Real sum = 0;
  for (int n = 0; n < 56; ++n) {
    sum +=
        boost::math::quadrature::gauss<Real, 10>::integrate(slope, 1 - std::ldexp(1.0L, -n), 1 - std::ldexp(0.5L, -n));
  }
  return static_cast<double>(sum) * 4 / (support::pi * support::pi);
}

}  // namespace

TEST_CASE("four signs give the volumes of the Coxeter simplices") {
  // The mirrors of [p, 3 or 4, 3] cut the sphere into as many equal cells as the group has elements.
  const auto [first, second, order] =
      GENERATE(table<int, int, double>({{3, 3, 120}, {4, 3, 384}, {3, 4, 1152}, {5, 3, 14400}}));
  Matrix4d cosines = Matrix4d::Identity();
  const int periods[] = {first, second, 3};
  double pairs = 0;
  for (int r = 0; r < 3; ++r) {
    cosines(r + 1, r) = -std::cos(support::pi / periods[r]);
    pairs += 2.0 / periods[r] - 1;
  }
  const double signs = popgrad::detail::mean_of_four_signs<double>(cosines.llt().matrixU());
  CHECK_THAT(1 + pairs + signs, support::WithinAbs(16 / order, 1e-14));
}

TEST_CASE("four signs agree with Plackett's integral, however close the vectors are to a subspace") {
  for (unsigned seed = 0; seed < 48; ++seed) {
    const Eigen::Index rank = 2 + seed % 2;
    Matrix4d vectors = support::gaussian(4, rank, seed) * support::gaussian(rank, 4, seed + 100);
    vectors +=
        std::pow(10.0, -static_cast<int>(seed / 4) * (rank == 2 ? 0.3 : 1.4)) * support::gaussian(4, 4, seed + 200);
    vectors.colwise().normalize();
    CAPTURE(seed);
    CHECK_THAT(popgrad::detail::mean_of_four_signs(vectors),
               support::WithinAbs(four_signs_by_plackett(vectors), 1e-12));
  }
}
