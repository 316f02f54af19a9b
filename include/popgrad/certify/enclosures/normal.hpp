/// The exponential, and the normal distribution in one and two dimensions, on intervals. Each is a series with an
/// enclosed tail, so the number of terms decides only the width.
#pragma once

#include "popgrad/certify/eigenvalue_bounds.hpp"

namespace popgrad::detail {

/// The digits to which series are summed.
template <class Real>
inline constexpr int series_bits = (std::min)(std::numeric_limits<Real>::digits, 112);

template <class Real>
Interval<Real> half_to_the(int bits) {
  return std::ldexp(1.0, -bits);
}

/// log 2 = S₁, where Sₖ = (1/k + Sₖ₊₁)/2 lies in [0, 1].
template <class Real>
const Interval<Real>& log_two() {
  static const Interval<Real> value = [] {
    Interval<Real> tail(0, 1);
    for (int k = series_bits<Real> + 16; k > 0; --k) tail = (Interval<Real>(1) / k + tail) / 2;
    return tail;
  }();
  return value;
}

/// eˣ = 2ⁿ E₁ for r = x − n log 2, where Eₖ = 1 + r Eₖ₊₁/k. As |r| ≤ ½, every Eₖ lies in [0, 2].
template <class Real>
Interval<Real> exponential(const Interval<Real>& x) {
  using std::ldexp;
  using Bounds = Interval<Real>;
  constexpr int range = 600;  // within it, 2ⁿ E₁ is a normal double
  if (!(x.width() < 0.25 && abs(x) <= range)) {
    const auto at = [](const Real& end) { return exponential(Bounds(std::clamp(end, Real(-range), Real(range)))); };
    return {x.lower() < -range ? Real(0) : at(x.lower()).lower(),
            x.upper() > range ? infinity<Real>() : at(x.upper()).upper()};
  }
  const auto n = static_cast<int>(std::lround(static_cast<double>(x.midpoint()) / std::log(2.0)));
  const Bounds r = x - n * log_two<Real>();
  int k = 1;
  for (int bits = 0; bits < series_bits<Real>; ++k) bits += 1 + std::ilogb(k);
  Bounds tail(0, 2);
  for (; k > 0; --k) tail = 1 + r * tail / k;
  return {Real(ldexp(tail.lower(), n)), Real(ldexp(tail.upper(), n))};
}

/// φ(x).
template <class Real>
Interval<Real> bell(const Interval<Real>& x) {
  return exponential(-square(x) / 2) / sqrt(4 * half_pi<Real>());
}

/// S(x) = 2 φ(x) x N₁, where Nₖ = 1 + x² Nₖ₊₁/(2k + 1) lies in [1, 2] once 2k ≥ 2x². And 1 − S(x) ≤ exp(−x²/2).
template <class Real>
Interval<Real> mean_sign_at(const Real& x) {
  using Bounds = Interval<Real>;
  if (sign_of(x) <= 0) return is_zero(x) ? Bounds() : -mean_sign_at<Real>(-x);
  const auto rough = static_cast<double>(x * x);
  if (!(rough < 1.4 * series_bits<Real>)) return hull(1 - half_to_the<Real>(series_bits<Real>), Bounds(1));
  int k = 1;
  for (double term = std::exp2(series_bits<Real> - rough / 2); k < rough + 1 || term > 1; ++k)
    term *= rough / (2 * k + 1);
  const Bounds y = square(Bounds(x));
  Bounds tail(1, 2);
  for (; k > 0; --k) tail = 1 + y * tail / (2 * k + 1);
  return 2 * bell(Bounds(x)) * x * tail;
}

/// S(x) = E sign(x + ξ) = erf(x/√2).
template <class Real>
Interval<Real> mean_sign(const Interval<Real>& x) {
  const Interval<Real> least = mean_sign_at(x.lower());
  return x.lower() < x.upper() ? hull(least, mean_sign_at(x.upper())) : least;
}

/// V(h, q), the standard normal measure of the triangle (0, 0), (h, 0), (h, q), with the sign of hq. With R = h² + q²,
///
///   2π V = hq/R · Σₖ (2k)!!/(2k + 1)!! (q²/R)ᵏ Pₖ,
///
/// where Pₖ is the chance that a Poisson variable of mean R/2 exceeds k. Each term is at most q²/R times the last.
template <class Real>
Interval<Real> right_triangle(const Interval<Real>& h, const Interval<Real>& q) {
  using Bounds = Interval<Real>;
  const Bounds tiny = half_to_the<Real>(series_bits<Real>);
  const Bounds flat = h * q / (4 * half_pi<Real>());
  if (abs(flat) <= tiny) return hull(Bounds(), flat);
  if (abs(q).midpoint() > abs(h).midpoint()) return mean_sign(h) * mean_sign(q) / 4 - right_triangle(q, h);
  const Bounds squares = square(h) + square(q);
  const Bounds ratio = square(q) / squares;
  if (!(ratio < 1)) return hull(Bounds(), flat);
  Bounds poisson = exponential(-squares / 2);
  Bounds excess = 1 - poisson;
  Bounds weight = 1;
  Bounds sum;
  for (int k = 1; k <= series_bits<Real> && !(weight * excess <= tiny); ++k) {
    sum += weight * excess;
    weight *= ratio * (2 * k) / (2 * k + 1);
    poisson *= squares / (2 * k);
    excess -= poisson;
  }
  return flat / squares * (sum + hull(Bounds(), weight * excess / (1 - ratio)));
}

/// E[sign(h + s) sign(k + s′)] for standard normal s and s′ at the angle θ. It is
///
///   1 − 2θ/π + 4 V(h, (k − h cos θ)/sin θ) + 4 V(k, (h − k cos θ)/sin θ).
///
/// The two V jump at θ = 0, while their sum does not. So it is evaluated at one point, and widened by its Lipschitz
/// constants: 1 in h and in k, and 2 in tan(θ/2).
template <class Real>
Interval<Real> mean_sign_product(const Interval<Real>& h, const Interval<Real>& k, const Interval<Real>& cosine,
                                 const Interval<Real>& sine) {
  using Bounds = Interval<Real>;
  if (sign_of(cosine.midpoint()) < 0) return -mean_sign_product(h, -k, -cosine, sine);
  const Bounds tiny = half_to_the<Real>(series_bits<Real>);
  const Bounds tangent = sine / (1 + cosine);
  const Bounds t = (std::max)(tangent.midpoint(), tiny.upper());
  Bounds error = 2 * abs(tangent - t) + tiny;
  // Beyond 20, a sign is all but certain.
  const auto middle = [&](const Bounds& height) {
    const Bounds clamped = greater(lesser(height, Bounds(20)), Bounds(-20));
    error += abs(clamped - clamped.midpoint());
    return Bounds(clamped.midpoint());
  };
  const Bounds x = middle(h);
  const Bounds y = middle(k);
  if (!(error < 1)) return {-1, 1};
  const Bounds common = (x + y) * t / 2;
  const Bounds apart = (y - x) / (2 * t);
  return 1 - 2 * atan(t) / half_pi<Real>() +
         4 * (right_triangle(x, common + apart) + right_triangle(y, common - apart)) + plus_or_minus(error);
}

}  // namespace popgrad::detail
