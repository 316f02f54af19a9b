/// Two hardware vectors as one, with the operations of the arccosine's kernel.
#pragma once

#include "popgrad/simd/lanes.hpp"

namespace popgrad::detail {

/// The operations on the two halves alternate in the code. So in a long chain of dependent ones, each half runs while
/// the other waits.
template <class Vec>
struct LanePair {
  using Scalar = typename Vec::Scalar;

  Vec first;
  Vec second;

  static POPGRAD_INLINE LanePair all(Scalar value) { return {Vec::all(value), Vec::all(value)}; }

  friend POPGRAD_INLINE LanePair operator+(LanePair a, LanePair b) { return {a.first + b.first, a.second + b.second}; }
  friend POPGRAD_INLINE LanePair operator-(LanePair a, LanePair b) { return {a.first - b.first, a.second - b.second}; }
  friend POPGRAD_INLINE LanePair operator*(LanePair a, LanePair b) { return {a.first * b.first, a.second * b.second}; }
  friend POPGRAD_INLINE LanePair abs(LanePair a) { return {abs(a.first), abs(a.second)}; }
  friend POPGRAD_INLINE LanePair sqrt(LanePair a) { return {sqrt(a.first), sqrt(a.second)}; }

  friend POPGRAD_INLINE LanePair larger(LanePair a, LanePair b) {
    return {larger(a.first, b.first), larger(a.second, b.second)};
  }

  friend POPGRAD_INLINE LanePair times_sign(LanePair a, LanePair b) {
    return {times_sign(a.first, b.first), times_sign(a.second, b.second)};
  }

  friend POPGRAD_INLINE LanePair multiply_add(LanePair a, LanePair b, LanePair c) {
    return {multiply_add(a.first, b.first, c.first), multiply_add(a.second, b.second, c.second)};
  }
};

}  // namespace popgrad::detail
