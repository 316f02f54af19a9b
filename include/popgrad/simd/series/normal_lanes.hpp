/// The normal distribution on vectors of doubles.
#pragma once

#include "popgrad/simd/lanes.hpp"
#include "popgrad/simd/series/mills_coefficients.hpp"

namespace popgrad::detail {

template <class Vec>
struct NormalLanes {
  /// Beyond this the density is taken to be zero, and `height` is cut off.
  static constexpr double horizon = 37;

  Vec height;   ///< h
  Vec density;  ///< φ(h)

  static POPGRAD_INLINE NormalLanes at(const Vec& h) {
    const Vec x = if_less(abs(h), Vec::all(horizon), abs(h), Vec::all(horizon));
    const Vec bell = Vec::all(0.3989422804014327) * exponential(Vec::all(-0.5) * x * x);
    return {times_sign(x, h), if_less(x, Vec::all(horizon), bell, Vec::all(0))};
  }

  /// Φ(−|h|), with the relative error of the density.
  POPGRAD_INLINE Vec tail() const {
    const Vec inverse = Vec::all(1) / (abs(height) + Vec::all(4));
    return density * inverse * polynomial<mills_coefficients>((abs(height) - Vec::all(4)) * inverse);
  }

  /// Φ(h).
  POPGRAD_INLINE Vec cdf() const {
    const Vec beyond = tail();
    return if_less(height, Vec::all(0), beyond, Vec::all(1) - beyond);
  }

  /// Φ(h) − ½. Near zero it is φ(h) Σ h^(2n+1)/(2n + 1)!!, which does not cancel.
  POPGRAD_INLINE Vec centred_cdf() const {
    return if_less(abs(height), Vec::all(0.5), density * height * polynomial<odd_factorials>(height * height),
                   times_sign(Vec::all(0.5) - tail(), height));
  }

 private:
  static constexpr std::array<double, 12> odd_factorials = [] {
    std::array<double, 12> inverses{1};
    for (std::size_t n = 1; n < inverses.size(); ++n) inverses[n] = inverses[n - 1] / static_cast<double>(2 * n + 1);
    return inverses;
  }();
};

}  // namespace popgrad::detail
