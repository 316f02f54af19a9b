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
    return {ErfSlopeLanes::pull(c).other, ReluTileKernel<Scalar>::pull(c).other - Vec::all(pi<Scalar>() / 2)};
  }
};

}  // namespace popgrad::detail
