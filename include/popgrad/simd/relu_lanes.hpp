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
    using Scalar = typename Vec::Scalar;
    const Vec t = larger(Vec::all(1) - abs(cosine), Vec::all(0));
    const Vec sine = sqrt(t * (Vec::all(2) - t));
    const Vec right_angle = Vec::all(pi<Scalar>() / 2);
    return {right_angle + times_sign(right_angle - sine * polynomial(t), cosine), sine};
  }

 private:
  /// Horner's rule in t⁴ on four interleaved parts, so that no operation waits long for the one before.
  template <class Vec>
  static POPGRAD_INLINE Vec polynomial(const Vec& t) {
    constexpr int count = static_cast<int>(Coefficients.size());
    static_assert(count % 4 == 0);
    const Vec square = t * t;
    const Vec fourth = square * square;
    Vec parts[4];
    POPGRAD_UNROLL
    for (int n = count - 1; n >= 0; --n) {
      const Vec coefficient = Vec::all(static_cast<typename Vec::Scalar>(Coefficients[n]));
      parts[n % 4] = n >= count - 4 ? coefficient : multiply_add(parts[n % 4], fourth, coefficient);
    }
    return multiply_add(multiply_add(parts[3], t, parts[2]), square, multiply_add(parts[1], t, parts[0]));
  }
};

/// The kernel that is good to the scalar's rounding.
template <class Scalar>
using ReluTileKernel =
    std::conditional_t<std::is_same_v<Scalar, float>, ReluLanes<arccos_degree_11>, ReluLanes<arccos_degree_19>>;

}  // namespace popgrad::detail
