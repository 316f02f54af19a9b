/// Bounds from below on single operations, without touching the rounding mode. Bounds from above follow by negation.
///
/// Each operation is done once in the scalar, which gives one of the two neighbours of the true result, and is then
/// stepped down. For float and double the step is taken on the bits, so a compiler has no product that it could fuse
/// with a sum. An infinite operand stands for "no bound", so 0 · ∞ is 0.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

namespace popgrad::detail {

/// Whether the compiler promises IEEE arithmetic. A template, so that only programs that use intervals are refused.
template <class Scalar>
constexpr bool compiler_keeps_ieee_rules =
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || defined(_M_FP_FAST) || \
    (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
    false;
#else
    true;
#endif

template <class Scalar>
Scalar infinity() {
  return std::numeric_limits<Scalar>::infinity();
}

/// A number below x by at least one unit in the last place. The step from +∞ is to the largest finite number.
template <class Scalar>
Scalar step_down(const Scalar& x) {
  using Limits = std::numeric_limits<Scalar>;
  if constexpr (std::is_same_v<Scalar, double> || std::is_same_v<Scalar, float>) {
    if (x == 0) return -Limits::denorm_min();
    if (x == -infinity<Scalar>()) return x;
    std::conditional_t<std::is_same_v<Scalar, double>, std::uint64_t, std::uint32_t> bits;
    std::memcpy(&bits, &x, sizeof bits);
    bits = x > 0 ? bits - 1 : bits + 1;
    Scalar below;
    std::memcpy(&below, &bits, sizeof bits);
    return below;
  } else if constexpr (std::is_floating_point_v<Scalar>) {
    // |x| ε is exact, and one to two units. That is several times quicker than the C library's step.
    const Scalar size = std::abs(x);
    const bool is_ordinary = size > (Limits::min)() / Limits::epsilon() && size < (Limits::max)() / 2;
    return is_ordinary ? x - size * Limits::epsilon() : std::nextafter(x, -infinity<Scalar>());
  } else {
    // Two to four units, which leaves software arithmetic a margin. These types have no subnormal numbers.
    static const Scalar largest = (Limits::max)();
    static const Scalar smallest = (Limits::min)();
    if (x > largest) return largest;
    const Scalar step = ldexp(abs(x), 2 - Limits::digits);
    return x - (step > smallest ? step : smallest);
  }
}

template <class Scalar>
bool is_zero(const Scalar& x) {
  if constexpr (std::is_floating_point_v<Scalar>) {
    return x == 0;
  } else {
    return x.is_zero();
  }
}

/// −1, 0 or 1. Multiprecision types know it without a comparison.
template <class Scalar>
int sign_of(const Scalar& x) {
  if constexpr (std::is_floating_point_v<Scalar>) {
    return static_cast<int>(x > 0) - static_cast<int>(x < 0);
  } else {
    return x.is_zero() ? 0 : x.sign();
  }
}

template <class Scalar>
Scalar sum_down(const Scalar& a, const Scalar& b) {
  if (is_zero(a)) return b;
  if (is_zero(b)) return a;
  const Scalar sum = a + b;
  return is_zero(sum) && a == -b ? Scalar(0) : step_down(sum);
}

/// A positive product or quotient that underflows keeps 0 as its bound.
template <class Scalar>
Scalar product_down(const Scalar& a, const Scalar& b) {
  if (is_zero(a) || is_zero(b)) return Scalar(0);
  const Scalar product = a * b;
  return is_zero(product) && sign_of(a) == sign_of(b) ? Scalar(0) : step_down(product);
}

/// b is not zero, and a and b are not both infinite.
template <class Scalar>
Scalar quotient_down(const Scalar& a, const Scalar& b) {
  if (is_zero(a)) return Scalar(0);
  const Scalar quotient = a / b;
  return is_zero(quotient) && sign_of(a) == sign_of(b) ? Scalar(0) : step_down(quotient);
}

template <class Scalar>
Scalar step_up(const Scalar& x) {
  return -step_down<Scalar>(-x);
}

template <class Scalar>
Scalar sum_up(const Scalar& a, const Scalar& b) {
  return -sum_down<Scalar>(-a, -b);
}

template <class Scalar>
Scalar product_up(const Scalar& a, const Scalar& b) {
  return -product_down<Scalar>(-a, b);
}

template <class Scalar>
Scalar quotient_up(const Scalar& a, const Scalar& b) {
  return -quotient_down<Scalar>(-a, b);
}

/// A number of type `To` that is at most `value`, and equal to it if `To` can hold it.
template <class To, class From>
To convert_down(const From& value) {
  using Source = std::numeric_limits<From>;
  using Target = std::numeric_limits<To>;
  To result = static_cast<To>(value);
  if constexpr (Source::is_integer) {
    if constexpr (Source::digits > Target::digits) {
      constexpr auto exact_below = static_cast<long long>(1) << (Target::digits < 62 ? Target::digits : 62);
      if (!(result < To(exact_below) && result > To(-exact_below))) result = step_down(result);
    }
  } else if constexpr (Source::digits > Target::digits || Source::max_exponent > Target::max_exponent) {
    while (static_cast<From>(result) > value) result = step_down(result);
  }
  return result;
}

template <class To, class From>
To convert_up(const From& value) {
  if constexpr (std::numeric_limits<From>::is_integer) {
    const To nearest = static_cast<To>(value);
    return convert_down<To>(value) == nearest ? nearest : step_up(nearest);
  } else {
    return -convert_down<To, From>(-value);
  }
}

}  // namespace popgrad::detail
