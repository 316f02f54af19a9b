/// The normal distribution in one and two dimensions.
#pragma once

#include <algorithm>
#include <boost/math/special_functions/owens_t.hpp>
#include <cmath>
#include <limits>

#include "popgrad/core/scalar.hpp"

namespace popgrad::detail {

/// So many standard deviations out, the density is below the 25th power of ε, and counts as zero.
template <class Scalar>
Scalar normal_horizon() {
  return Scalar(6 * std::sqrt(std::numeric_limits<Scalar>::digits));
}

/// φ(h).
template <class Scalar>
Scalar normal_density(const Scalar& h) {
  using std::abs, std::exp, std::sqrt;
  if (abs(h) >= normal_horizon<Scalar>()) return Scalar(0);
  const Scalar peak = 1 / sqrt(2 * pi<Scalar>());
  return h == 0 ? peak : Scalar(peak * exp(-h * h / 2));
}

/// Φ(h).
template <class Scalar>
Scalar normal_cdf(const Scalar& h) {
  using std::erfc, std::sqrt;
  return h == 0 ? Scalar(0.5) : Scalar(erfc(-h / sqrt(Scalar(2))) / 2);
}

/// The region where y = s + h and y′ = s cos θ + t sin θ + h′ are both positive, for independent standard s and t.
template <class Scalar>
struct Orthant {
  Scalar height;        ///< h
  Scalar other_height;  ///< h′
  Scalar offset;        ///< k = (h′ − h cos θ) / sin θ, so that P(y′ > 0 | y = 0) = Φ(k)
  Scalar other_offset;  ///< k′ = (h − h′ cos θ) / sin θ
  Scalar share;         ///< P(y > 0)
  Scalar other_share;   ///< P(y′ > 0)
  Scalar probability;   ///< P(y > 0, y′ > 0)
};

/// One side's part in Owen's formula for the bivariate normal: ½Φ(h) − T(h, k/h), less ½ if h ≥ 0.
/// (D. B. Owen, Tables for computing bivariate normal probabilities, 1956.)
template <class Scalar>
Scalar owen_term(const Scalar& height, const Scalar& offset) {
  using std::abs;
  using Unpromoted = boost::math::policies::policy<boost::math::policies::promote_float<true>,
                                                   boost::math::policies::promote_double<false>>;
  if (height == 0) return Scalar(offset > 0 ? -0.5 : 0);
  if (abs(height) >= normal_horizon<Scalar>()) return Scalar(0);
  const Scalar half_tail = normal_cdf(Scalar(-abs(height))) / 2;
  const Scalar t = boost::math::owens_t(height, Scalar(offset / height), Unpromoted());
  return (height < 0 ? half_tail : Scalar(-half_tail)) - t;
}

/// Heights may be infinite. The absolute error is a few ε at any angle, 0 and π included.
template <class Scalar>
Orthant<Scalar> orthant(const Scalar& height, const Scalar& other_height, const Scalar& cosine, const Scalar& sine) {
  using std::abs, std::atan2;
  const Scalar eps = epsilon<Scalar>();
  const Scalar horizon = normal_horizon<Scalar>();
  // Written so that NaN, which only overflow can bring here, never reaches Boost.
  const auto bounded = [&](const Scalar& h) {
    if (abs(h) < horizon) return abs(h) < eps * eps ? Scalar(0) : h;
    return h > 0 ? horizon : Scalar(-horizon);
  };
  const Scalar h = bounded(height);
  const Scalar g = bounded(other_height);
  if (h == 0 && g == 0) {
    return {h, g, h, g, Scalar(0.5), Scalar(0.5), Scalar(atan2(sine, Scalar(-cosine)) / (2 * pi<Scalar>()))};
  }
  // Near θ = 0 or π rounding moves k a long way. Taking k′ from k makes that a rounding of h′, which is harmless.
  const Scalar gap = g - cosine * h;
  const Scalar huge = 1 / eps;
  Scalar k(0);
  if (gap != 0) k = abs(gap) < huge * sine ? Scalar(gap / sine) : (gap > 0 ? huge : Scalar(-huge));
  const Scalar other_k = sine * h - cosine * k;

  const Scalar share = normal_cdf(h);
  const Scalar other_share = normal_cdf(g);
  const Scalar sum = Scalar(h >= 0 && g >= 0 ? 1 : 0) + owen_term(h, k) + owen_term(g, other_k);
  return {h, g, k, other_k, share, other_share, std::clamp(sum, Scalar(0), (std::min)(share, other_share))};
}

}  // namespace popgrad::detail
