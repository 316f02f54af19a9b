/// The bivariate normal distribution on vectors of doubles, for the quantities of kernel/pair/orthant.hpp.
///
/// Owen's T(h, k/h) is Euler's series for the arctangent with Poisson weights. For |k| ≤ |h| and r² = h² + k²,
///
///   2π T = hk/r² Σ (2n)!!/(2n + 1)!! · Q_n · (k²/r²)ⁿ,    Q_n = exp(−r²/2) Σ_{m ≤ n} (r²/2)ᵐ/m!.
///
/// Its terms are positive and at least halve. Otherwise T(h, k/h) + T(k, h/k) is a closed form. The two sides of an
/// orthant have the same r, the distance of its corner, and so share the Q_n.
#pragma once

#include <limits>

#include "popgrad/simd/series/normal_lanes.hpp"

namespace popgrad::detail {

/// A signed distance from an edge of the orthant.
template <class Vec>
struct Distance {
  Vec value;
  Vec density;  ///< φ(value)
  Vec tail;     ///< Φ(−|value|)

  static POPGRAD_INLINE Distance at(const Vec& value) {
    const auto normal = NormalLanes<Vec>::at(value);
    return {value, normal.density, normal.tail()};
  }

  POPGRAD_INLINE Vec cdf() const { return if_less(value, Vec::all(0), tail, Vec::all(1) - tail); }
};

/// 1/(n + 1) and (2n)!!/(2n + 1)!!.
inline constexpr std::array<std::array<double, 2>, 64> euler_coefficients = [] {
  std::array<std::array<double, 2>, 64> table{};
  double ratio = 1;
  for (std::size_t n = 0; n < table.size(); ++n) {
    const auto next = static_cast<double>(n + 1);
    table[n] = {1 / next, ratio};
    ratio *= 2 * next / (2 * next + 1);
  }
  return table;
}();

/// weight · P(y > 0, y′ > 0), to a small part of ε, from the heights h and g and their offsets k and l. No height is 0.
template <class Vec>
POPGRAD_INLINE Vec weighted_orthant(const Vec& weight, const Distance<Vec>& h, const Distance<Vec>& k,
                                    const Distance<Vec>& g, const Distance<Vec>& l) {
  constexpr double two_pi = 6.283185307179586;
  const Vec zero = Vec::all(0);
  const Vec half = Vec::all(0.5);
  const Vec square = multiply_add(h.value, h.value, k.value * k.value);
  const Vec inverse = Vec::all(1) / square;
  Vec closed = if_less(zero, h.value, if_less(zero, g.value, Vec::all(1), zero), zero);
  Vec powers[2];
  Vec ratios[2];
  POPGRAD_UNROLL
  for (int side = 0; side < 2; ++side) {
    const Distance<Vec>& height = side == 0 ? h : g;
    const Distance<Vec>& offset = side == 0 ? k : l;
    const auto if_swapped = [&](const Vec& then, const Vec& otherwise) {
      return if_less(abs(height.value), abs(offset.value), then, otherwise);
    };
    const Vec product = height.value * offset.value;
    const Vec both = half * (height.tail + offset.tail) - height.tail * offset.tail;
    closed = closed - times_sign(half * height.tail, height.value) - if_swapped(times_sign(both, product), zero);
    const Vec lesser = if_swapped(height.value, offset.value);
    ratios[side] = lesser * lesser * inverse;
    powers[side] = product * inverse * if_swapped(weight, zero - weight);
  }
  const Vec mean = half * square;
  const Vec negligible = Vec::all(std::numeric_limits<double>::epsilon() / 32);
  Vec poisson = Vec::all(two_pi) * h.density * k.density;
  Vec cumulative = zero;
  Vec sum = zero;
  for (std::size_t n = 0; n < euler_coefficients.size() && any_less(negligible, abs(powers[0]) + abs(powers[1]));) {
    POPGRAD_UNROLL
    for (int repeat = 0; repeat < 4; ++repeat, ++n) {
      cumulative = cumulative + poisson;
      sum = multiply_add(Vec::all(euler_coefficients[n][1]) * cumulative, powers[0] + powers[1], sum);
      poisson = poisson * (mean * Vec::all(euler_coefficients[n][0]));
      powers[0] = powers[0] * ratios[0];
      powers[1] = powers[1] * ratios[1];
    }
  }
  return multiply_add(sum, Vec::all(1 / two_pi), weight * closed);
}

}  // namespace popgrad::detail
