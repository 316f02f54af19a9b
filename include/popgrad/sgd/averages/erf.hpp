/// The averages for σ(z) = erf(z/√2).
///
/// σ′(z) = √(2/π) exp(−z²/2) is a Gaussian, so a factor σ′(zᵢ) in an average only changes the law of z, as an
/// observation 0 of zᵢ with noise of variance 1 would. What remains is a mean of σ or of σσ under the new law.
#pragma once

#include "popgrad/kernel/pair/orthant.hpp"
#include "popgrad/sgd/averages/erf_squares.hpp"

namespace popgrad::detail {

/// The measure `mass` · N(means, covariance).
template <class Real>
struct TiltedLaw {
  Matrix<Real> covariance;
  Vector<Real> means;
  Real mass = 1;

  /// Becomes σ′(zᵢ) times `law`.
  void set(const TiltedLaw& law, Index i) {
    const Real inverse = 1 / (1 + law.covariance(i, i));
    const auto column = law.covariance.col(i);
    covariance.resizeLike(law.covariance);
    for (Index p = 0; p < column.size(); ++p) {
      for (Index q = 0; q <= p; ++q) {
        covariance(p, q) = covariance(q, p) = law.covariance(p, q) - inverse * column(p) * column(q);
      }
    }
    means = law.means - inverse * law.means(i) * column;
    mass = law.mass * law.mean_slope(i);
  }

  Real spread(Index p) const { return std::sqrt(1 + covariance(p, p)); }

  /// E σ(z_p) and E σ′(z_p), without the mass.
  Real mean_value(Index p) const { return means(p) == 0 ? 0 : std::erf(means(p) / spread(p) / std::sqrt(Real(2))); }
  Real mean_slope(Index p) const { return 2 * normal_density(means(p) == 0 ? 0 : means(p) / spread(p)) / spread(p); }

  /// E[σ(z_p) σ(z_q)]: σ(z) is the mean sign of z plus standard noise, so this is a sum of four orthants.
  Real mean_product(Index p, Index q) const {
    const Real cosine = std::clamp<Real>(covariance(p, q) / (spread(p) * spread(q)), -1, 1);
    if (means(p) == 0 && means(q) == 0) return 2 / pi<Real>() * std::asin(cosine);
    const Orthant<Real> region =
        orthant<Real>(means(p) / spread(p), means(q) / spread(q), cosine, std::sqrt((1 - cosine) * (1 + cosine)));
    return 4 * region.probability - 2 * (region.share + region.other_share) + 1;
  }

  Real mean_error(const Vector<Real>& top, Real constant) const {
    for (Index p = 0; p < top.size(); ++p) constant += top(p) * mean_value(p);
    return constant;
  }

  Real mean_squared_error(const Vector<Real>& top, Real constant) const {
    Real sum = constant * (2 * mean_error(top, 0) + constant);
    for (Index p = 0; p < top.size(); ++p) {
      for (Index q = 0; q <= p; ++q) sum += (q < p ? 2 : 1) * top(p) * top(q) * mean_product(p, q);
    }
    return sum;
  }
};

/// `value` is left at zero unless it is needed.
template <class Real>
ErrorAverages<Real> erf_averages(const ErrorLaw<Real>& law, bool needs_value) {
  ErrorAverages<Real> averages(law);
  const TiltedLaw<Real> plain{law.covariance, law.means};
  const Real constant = law.is_centred ? -plain.mean_error(law.top, 0) : law.constant;
  const bool has_means = !law.means.isZero(0);
  if (!has_means) {
    erf_slopes_in_lanes(law, averages.slopes);
    erf_squares_in_lanes(law, averages.squares);
  }
  TiltedLaw<Real> once;
  TiltedLaw<Real> twice;
  for (Index i = 0; i < law.students; ++i) {
    if (has_means) once.set(plain, i);
    averages.slope(i) = has_means ? once.mass * once.mean_error(law.top, constant) : plain.mean_slope(i) * constant;
    // σ″(z) = −z σ′(z), and Stein's lemma takes the factor zᵢ away.
    Real moment = law.means(i) * averages.slope(i);
    for (Index p = 0; p < law.top.size(); ++p) {
      if (has_means) averages.slopes(i, p) = once.mass * once.mean_slope(p);
      moment += law.covariance(p, i) * law.top(p) * averages.slopes(i, p);
      if (needs_value) averages.value(i) += law.top(p) * plain.mean_product(i, p);
    }
    if (needs_value) averages.value(i) += constant * plain.mean_value(i);
    averages.curvature(i) = -moment / (1 + law.covariance(i, i));
    for (Index k = 0; k <= i; ++k) {
      if (has_means) {
        allow_interrupt();
        twice.set(once, k);
      }
      Real& square = averages.squares(i, k);
      square = averages.slopes(i, k) *
               (has_means ? twice.mean_squared_error(law.top, constant) : square + constant * constant);
    }
  }
  return averages;
}

}  // namespace popgrad::detail
