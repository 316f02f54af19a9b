/// Second moments on the region where up to four Gaussian variables y_r = u_r·x + h_r are all positive.
///
/// Let P(h) be its probability. By Stein's lemma a linear form f acts on P as D_f = E f + Σ Cov(f, y_r) ∂/∂h_r, and the
/// moment of f g is (Cov(f, g) + D_f D_g) P. With the correlations scaled by t, P is a product at t = 0, and Plackett's
/// identity (1954) gives
///
///     ∂P/∂t = Σ_{r<s} cos θ_rs · (the density of y_r = y_s = 0) · P(the others are positive | y_r = y_s = 0).
///
/// The operators are applied under the integral, so nothing is evaluated at t = 1, where the y may be dependent. With
/// t = 1 − v² the integrand is bounded, and no conditional deviation is below v.
#pragma once

#include <array>

#include "popgrad/core/angles.hpp"
#include "popgrad/kernel/pair/orthant.hpp"
#include "popgrad/sgd/averages/adaptive_rule.hpp"

namespace popgrad::detail {

template <class Real>
struct OrthantMoments {
  /// A number for each form. There is one more form than there are variables.
  using Forms = std::array<Real, 5>;
  /// For each two forms g ≤ f, at `place(f, g)`.
  using Products = std::array<Real, 15>;

  int size = 0;
  std::array<Real, 4> heights{};
  std::array<std::array<Angle<Real>, 4>, 4> angles{};
  Forms means{};
  std::array<Forms, 4> overlaps{};  ///< Cov(y_r, f)
  Products covariances{};

  static int place(int f, int g) { return f * (f + 1) / 2 + g; }

  /// The integrand turns at v of the order of `closest`, the least distance between two kinks, or nowhere if it is 1.
  Products moments(Real closest) const {
    Products result = independent_moments();
    if (size < 2) return result;
    Vector<Real> allowed(place(size + 1, 0));
    const auto scale = [&](int f) { return std::sqrt(covariances[place(f, f)] + means[f] * means[f]); };
    for_each_product([&](int f, int g, int n) { allowed(n) = Real(1e-10) * scale(f) * scale(g); });
    std::vector<Real> cuts;
    for (Real v = closest; v < Real(0.2); v *= 8) cuts.push_back(v);
    settle_cuts<Real>(0, 1, cuts);

    Products change{};
    const auto integrand = [&](Real v, Real* values) {
      std::fill_n(values, allowed.size(), Real(0));
      for (int r = 1; r < size; ++r) {
        for (int s = 0; s < r; ++s) add_pair(v, r, s, values);
      }
    };
    AdaptiveRule<Real>(allowed, 0).integrate(integrand, cuts, change.data());
    for_each_product([&](int /*f*/, int /*g*/, int n) { result[n] += change[n]; });
    return result;
  }

 private:
  template <class Visit>
  void for_each_product(const Visit& visit) const {
    for (int f = 0, n = 0; f <= size; ++f) {
      for (int g = 0; g <= f; ++g) visit(f, g, n++);
    }
  }

  /// At t = 0, by the product rule.
  Products independent_moments() const {
    Real mass = 1;
    Forms first = means;
    Products second{};
    for_each_product([&](int f, int g, int n) { second[n] = covariances[n] + means[f] * means[g]; });
    for (int r = 0; r < size; ++r) {
      const Real share = normal_cdf(heights[r]);
      const Real density = normal_density(heights[r]);
      const Forms& c = overlaps[r];
      for_each_product([&](int f, int g, int n) {
        second[n] = share * second[n] + density * (first[f] * c[g] + first[g] * c[f] - mass * heights[r] * c[f] * c[g]);
      });
      for (int f = 0; f <= size; ++f) first[f] = share * first[f] + density * mass * c[f];
      mass *= share;
    }
    return second;
  }

  /// A variable given y_r = y_s = 0.
  struct Rest {
    int index = 0;
    Real first = 0;   ///< its coordinate along y_r
    Real second = 0;  ///< and along what y_s adds to that
    Real deviation = 1;
    Real height = 0;
    Forms overlaps{};
  };

  /// Adds the term of r and s, times |dt/dv|.
  void add_pair(Real v, int r, int s, Real* values) const {
    const Real t = 1 - v * v;
    const auto sine_at = [&](const Angle<Real>& angle) {
      return std::sqrt(angle.sine * angle.sine + angle.cosine * angle.cosine * v * v * (1 + t));
    };
    const Real cosine = t * angles[r][s].cosine;
    const Real sine = sine_at(angles[r][s]);
    const Real offset = (heights[s] - cosine * heights[r]) / sine;
    const Real exponent = (heights[r] * heights[r] + offset * offset) / 2;
    if (cosine == 0 || exponent > 60) return;
    const Real weight = v * angles[r][s].cosine * std::exp(-exponent) / (pi<Real>() * sine);

    const Forms& first = overlaps[r];
    Forms second{};
    Forms given{};
    for (int f = 0; f <= size; ++f) {
      second[f] = (overlaps[s][f] - cosine * first[f]) / sine;
      given[f] = means[f] - heights[r] * first[f] - offset * second[f];
    }
    std::array<Rest, 2> rest{};
    for (int a = 0, n = 0; a < size; ++a) {
      if (a == r || a == s) continue;
      Rest& own = rest[n++];
      const Real left = sine_at(angles[r][a]);
      own.index = a;
      own.first = t * angles[r][a].cosine;
      own.second = std::clamp((t * angles[s][a].cosine - cosine * own.first) / sine, -left, left);
      own.deviation = std::max(std::sqrt((left - own.second) * (left + own.second)), v);
      own.height = (heights[a] - own.first * heights[r] - own.second * offset) / own.deviation;
      for (int f = 0; f <= size; ++f) {
        own.overlaps[f] = (overlaps[a][f] - own.first * first[f] - own.second * second[f]) / own.deviation;
      }
    }

    const auto& [a, b] = rest;
    const Chance chance = chance_of(a, b, v);
    const Forms& along_a = a.overlaps;
    const Forms& along_b = b.overlaps;
    for_each_product([&](int f, int g, int n) {
      const Real plain = covariances[n] - first[f] * first[g] - second[f] * second[g] + given[f] * given[g];
      values[n] += weight * (chance.value * plain + chance.a * (given[f] * along_a[g] + given[g] * along_a[f]) +
                             chance.b * (given[f] * along_b[g] + given[g] * along_b[f]) +
                             along_a[f] * (chance.aa * along_a[g] + chance.ab * along_b[g]) +
                             along_b[f] * (chance.ab * along_a[g] + chance.bb * along_b[g]));
    });
  }

  /// The probability that the other variables are positive, and its derivatives in their heights.
  struct Chance {
    Real value = 1;
    Real a = 0, b = 0, aa = 0, ab = 0, bb = 0;
  };

  Chance chance_of(const Rest& a, const Rest& b, Real v) const {
    if (size == 2) return {};
    const Real density = normal_density(a.height);
    if (size == 3) return {normal_cdf(a.height), density, 0, -a.height * density};
    const Real covariance = (1 - v * v) * angles[a.index][b.index].cosine - a.first * b.first - a.second * b.second;
    const Real cosine = std::clamp<Real>(covariance / (a.deviation * b.deviation), -1, 1);
    const Real sine = std::max(std::sqrt((1 - cosine) * (1 + cosine)), v / std::min(a.deviation, b.deviation));
    const Orthant<Real> region = orthant(a.height, b.height, cosine, sine);
    const Real by_a = density * normal_cdf(region.offset);
    const Real by_b = normal_density(b.height) * normal_cdf(region.other_offset);
    const Real corner = density * normal_density(region.offset) / sine;
    return {
        region.probability, by_a, by_b, -a.height * by_a - cosine * corner, corner, -b.height * by_b - cosine * corner};
  }
};

}  // namespace popgrad::detail
