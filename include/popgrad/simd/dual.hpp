/// Dual numbers on vectors: a formula for the gradient, evaluated on them, gives the Hessian times a direction.
#pragma once

#include "popgrad/simd/lanes.hpp"

namespace popgrad::detail {

/// A value and its derivative along one direction. A Dual of pointers addresses an array of each.
template <class Part>
struct Dual {
  Part value;
  Part change;
};

template <class Vec>
POPGRAD_INLINE Dual<Vec> operator+(const Dual<Vec>& a, const Dual<Vec>& b) {
  return {a.value + b.value, a.change + b.change};
}

template <class Vec>
POPGRAD_INLINE Dual<Vec> operator*(const Vec& a, const Dual<Vec>& b) {
  return {a * b.value, a * b.change};
}

template <class Vec>
POPGRAD_INLINE Dual<Vec> operator*(const Dual<Vec>& a, const Dual<Vec>& b) {
  return {a.value * b.value, multiply_add(a.value, b.change, a.change * b.value)};
}

template <class Vec>
POPGRAD_INLINE Dual<Vec> multiply_add(const Vec& a, const Dual<Vec>& b, const Dual<Vec>& c) {
  return {multiply_add(a, b.value, c.value), multiply_add(a, b.change, c.change)};
}

template <class Vec>
POPGRAD_INLINE Dual<Vec> multiply_add(const Dual<Vec>& a, const Dual<Vec>& b, const Dual<Vec>& c) {
  return {multiply_add(a.value, b.value, c.value),
          multiply_add(a.value, b.change, multiply_add(a.change, b.value, c.change))};
}

template <class Vec>
POPGRAD_INLINE Dual<Vec> if_less(const Vec& a, const Vec& b, const Dual<Vec>& then, const Dual<Vec>& otherwise) {
  return {if_less(a, b, then.value, otherwise.value), if_less(a, b, then.change, otherwise.change)};
}

// What follows lets one routine serve both vectors and their duals.

template <class Scalar>
POPGRAD_INLINE Lanes<Scalar> value_of(const Lanes<Scalar>& a) {
  return a;
}

template <class Vec>
POPGRAD_INLINE Vec value_of(const Dual<Vec>& a) {
  return a.value;
}

/// A Number that does not move.
template <class Number, class Vec>
POPGRAD_INLINE Number constant_as(const Vec& value) {
  if constexpr (std::is_same_v<Number, Vec>) {
    return value;
  } else {
    return {value, Vec::all(0)};
  }
}

template <class Vec>
POPGRAD_INLINE Vec load_at(const typename Vec::Scalar* from, Index place) {
  return Vec::load(from + place);
}

template <class Vec, class Pointer>
POPGRAD_INLINE Dual<Vec> load_at(const Dual<Pointer>& from, Index place) {
  return {Vec::load(from.value + place), Vec::load(from.change + place)};
}

template <class Vec>
POPGRAD_INLINE Vec broadcast_at(const typename Vec::Scalar* from, Index place) {
  return Vec::all(from[place]);
}

template <class Vec, class Pointer>
POPGRAD_INLINE Dual<Vec> broadcast_at(const Dual<Pointer>& from, Index place) {
  return {Vec::all(from.value[place]), Vec::all(from.change[place])};
}

template <class Vec>
POPGRAD_INLINE void store_at(typename Vec::Scalar* to, Index place, const Vec& a) {
  a.store(to + place);
}

template <class Vec>
POPGRAD_INLINE void store_at(const Dual<typename Vec::Scalar*>& to, Index place, const Dual<Vec>& a) {
  a.value.store(to.value + place);
  a.change.store(to.change + place);
}

}  // namespace popgrad::detail
