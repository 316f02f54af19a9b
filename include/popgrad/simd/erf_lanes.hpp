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

/// For trained top weights: `self` is asin c itself, which ReLU's kernel has as π/2 − θ.
struct ErfValueLanes {
  template <class Vec>
  static POPGRAD_INLINE Pull<Vec> pull(Vec c) {
    using Scalar = typename Vec::Scalar;
    const Vec by_angle = ReluTileKernel<Scalar>::pull(c).other - Vec::all(pi<Scalar>() / 2);
    return {ErfSlopeLanes::pull(c).other, if_less(abs(c), Vec::all(0.125), c * polynomial<taylor>(c * c), by_angle)};
  }

 private:
  /// asin(c)/c in powers of c². It keeps the relative accuracy of a small arcsine, which π/2 − θ does not.
  static constexpr std::array<double, 8> taylor{1.0,         1.0 / 6,     3.0 / 40,      5.0 / 112,
                                                35.0 / 1152, 63.0 / 2816, 231.0 / 13312, 143.0 / 10240};
};

}  // namespace popgrad::detail
