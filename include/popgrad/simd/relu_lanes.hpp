/// Theorem 1 on vectors of cosines: the one second copy of a formula of relu.hpp, and tested against it.
#pragma once

#include "popgrad/core/scalar.hpp"
#include "popgrad/kernel/relu.hpp"
#include "popgrad/simd/arccos_coefficients.hpp"
#include "popgrad/simd/lanes.hpp"

namespace popgrad::detail {

template <const auto& Coefficients>
struct ReluLanes {
  /// π − θ and sin θ. Near θ = 0 and π a rounded cosine gives each only to √ε, but both come from the same cosine, and
  /// in the gradient their errors cancel.
  template <class Vec>
  static POPGRAD_INLINE Pull<Vec> pull(const Vec& cosine) {
    return pull(cosine, larger(Vec::all(1) - abs(cosine), Vec::all(0)));
  }

  /// The same from t = 1 − |cos θ|. Of the cosine it reads only the sign.
  template <class Vec>
  static POPGRAD_INLINE Pull<Vec> pull(const Vec& cosine, const Vec& t) {
    using Scalar = typename Vec::Scalar;
    const Vec sine = sqrt(t * (Vec::all(2) - t));
    const Vec right_angle = Vec::all(pi<Scalar>() / 2);
    return {right_angle + times_sign(right_angle - sine * polynomial<Coefficients>(t), cosine), sine};
  }
};

/// The kernel that is good to the scalar's rounding.
template <class Scalar>
using ReluTileKernel =
    std::conditional_t<std::is_same_v<Scalar, float>, ReluLanes<arccos_degree_11>, ReluLanes<arccos_degree_19>>;

}  // namespace popgrad::detail
