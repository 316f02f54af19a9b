/// The overlap of two Erf neurons without biases on vectors: a second copy of erf.hpp's formula, and tested against it.
///
/// With f = u / √(1 + |u|²) the overlap is (2/π) asin(f·f′) (Williams, Computing with infinite networks, 1996).
#pragma once

#include "popgrad/simd/relu_lanes.hpp"

namespace popgrad::detail {

/// The gradient of asin c in u is (f′ − c f) / √((1 − c²)(1 + |u|²)), where c = f·f′.
struct ErfSlopeLanes {
  template <class Vec>
  static POPGRAD_INLINE Pull<Vec> pull(Vec c) {
    const Vec slope = inverse_sqrt((Vec::all(1) - c) * (Vec::all(1) + c));
    return {slope, Vec::all(0) - c * slope};
  }
};

/// asin c, to a few ε of itself. Most cosines of features are small, and need no square root. For the others ReLU's
/// kernel has it as π/2 − θ.
template <class Vec>
POPGRAD_INLINE Vec arcsine(const Vec& c) {
  using Scalar = typename Vec::Scalar;
  const Vec by_series = c * polynomial<arcsin_degree_15>(c * c);
  const Vec limit = Vec::all(static_cast<Scalar>(largest_small_sine));
  if (!any_less(limit, abs(c))) return by_series;
  return if_less(limit, abs(c), ReluTileKernel<Scalar>::pull(c).other - Vec::all(pi<Scalar>() / 2), by_series);
}

/// For trained top weights: `self` is asin c itself.
struct ErfValueLanes {
  template <class Vec>
  static POPGRAD_INLINE Pull<Vec> pull(Vec c) {
    return {ErfSlopeLanes::pull(c).other, arcsine(c)};
  }
};

}  // namespace popgrad::detail
