/// Square root and trigonometry of intervals. No library promises the error of its sine or arctangent, so these are
/// series in interval arithmetic, nested from an enclosure of the tail: the result contains the exact value for any
/// number of terms, which decides only its width.
#pragma once

#include <array>

#include "popgrad/certify/interval_arithmetic.hpp"

namespace popgrad {
namespace detail {

/// The e with |x| < 2ᵉ ≤ 2|x|, and a very negative one for 0.
template <class Scalar>
int binary_exponent(const Scalar& x) {
  using std::frexp;
  int exponent = std::numeric_limits<int>::min() / 2;
  if (!is_zero(x)) static_cast<void>(Scalar(frexp(x, &exponent)));
  return exponent;
}

/// Euler's series, for |x| ≤ 1: atan x = x/(1 + x²) · S₁, where Sₙ = 1 + 2n/(2n + 1) · y · Sₙ₊₁ and y = x²/(1 + x²).
/// As 0 ≤ y ≤ ½, every Sₙ lies in [1, 2].
template <class Scalar>
Interval<Scalar> arctangent_series(const Interval<Scalar>& x) {
  using Real = Interval<Scalar>;
  const Real ratio = x / (1 + square(x));
  const Real y = x * ratio;
  const int bits_a_term = (std::max)(1, -binary_exponent(abs(y).upper()));
  Real tail(Scalar(1), Scalar(2));
  for (int n = std::numeric_limits<Scalar>::digits / bits_a_term + 1; n > 0; --n) {
    tail = 1 + Real(2 * n) / Real(2 * n + 1) * y * tail;
  }
  return ratio * tail;
}

template <class Scalar>
const Interval<Scalar>& half_pi() {
  static const Interval<Scalar> value = [] {
    using Real = Interval<Scalar>;
    if constexpr (std::is_floating_point_v<Scalar>) {
      const Scalar nearest = pi<Scalar>() / 2;
      return Real(step_down(nearest), step_up(nearest));
    } else {
      return 8 * arctangent_series(Real(1) / 5) - 2 * arctangent_series(Real(1) / 239);  // Machin's formula
    }
  }();
  return value;
}

/// For a narrow x in [0, 1]: atan x = atan c + atan((x − c)/(1 + xc)), with c the nearest multiple of 1/16.
template <class Scalar>
Interval<Scalar> reduced_arctangent(const Interval<Scalar>& x) {
  using Real = Interval<Scalar>;
  static constexpr int steps = 16;
  static const std::array<Real, steps + 1> table = [] {
    std::array<Real, steps + 1> values;
    for (int j = 1; j < steps; ++j) values[j] = arctangent_series(Real(Scalar(Scalar(j) / steps)));
    values[steps] = Real(Scalar(half_pi<Scalar>().lower() / 2), Scalar(half_pi<Scalar>().upper() / 2));
    return values;
  }();
  const auto j = static_cast<int>(std::lround(static_cast<double>(x.lower()) * steps));
  const Real c(Scalar(Scalar(j) / steps));
  return table[j] + arctangent_series(j == 0 ? x : (x - c) / (1 + x * c));
}

/// atan2 at a corner of a box, for y ≥ 0. Either coordinate may be infinite.
template <class Scalar>
Interval<Scalar> corner_angle(const Scalar& y, const Scalar& x) {
  using Real = Interval<Scalar>;
  const Real& right = half_pi<Scalar>();
  if (sign_of(x) < 0) return 2 * right - corner_angle<Scalar>(y, -x);
  if (!is_finite(y)) return is_finite(x) ? right : hull(Real(), right);
  if (is_zero(y) || !is_finite(x)) return Real();
  if (x == y) return reduced_arctangent(Real(1));
  const Real slope = intersection(y < x ? Real(y) / Real(x) : Real(x) / Real(y), Real(Scalar(0), Scalar(1)));
  return y < x ? reduced_arctangent(slope) : right - reduced_arctangent(slope);
}

/// For |x| ≤ 1: cos x = T₁ and sin x = x T₂, where Tₙ = 1 − x²/(n (n + 1)) · Tₙ₊₂. Every Tₙ lies in [0, 1].
template <class Scalar>
Interval<Scalar> taylor_tail(const Interval<Scalar>& x, int first) {
  const Interval<Scalar> y = square(x);
  const double gain = -static_cast<double>(binary_exponent(y.upper()));
  int n = first;
  for (double bits = 0; bits < std::numeric_limits<Scalar>::digits; n += 2) bits += gain + std::ilogb(n * (n + 1.0));
  Interval<Scalar> tail(Scalar(0), Scalar(1));
  for (n -= 2; n >= first; n -= 2) tail = 1 - y / (n * (n + 1)) * tail;
  return tail;
}

/// sin(x + quarters · π/2) at a number of moderate size.
template <class Scalar>
Interval<Scalar> shifted_sine_at(const Scalar& x, int quarters) {
  using Real = Interval<Scalar>;
  const long long turns = std::llround(static_cast<double>(x) / (pi<double>() / 2));
  const Real rest = Real(x) - Real(turns) * half_pi<Scalar>();
  if (!(abs(rest) <= 1)) return {Scalar(-1), Scalar(1)};
  const long long quadrant = ((turns + quarters) % 4 + 4) % 4;
  const Real value = quadrant % 2 == 0 ? rest * taylor_tail(rest, 2) : taylor_tail(rest, 1);
  return quadrant < 2 ? value : -value;
}

/// sin(x + quarters · π/2): the hull of its values at the ends and of each maximum or minimum that may lie between.
/// `Double` is a parameter only so that a program without intervals compiles none.
template <class Scalar, class Double = double>
Interval<Scalar> shifted_sine(const Interval<Scalar>& x, int quarters) {
  using Real = Interval<Scalar>;
  const Real range(Scalar(-1), Scalar(1));
  const Interval<Double> turns(x / half_pi<Scalar>());
  if (!(abs(turns) < 0x1p50 && turns.width() < 5)) return range;
  Real result = shifted_sine_at(x.lower(), quarters);
  if (x.lower() < x.upper()) result = hull(result, shifted_sine_at(x.upper(), quarters));
  for (auto n = static_cast<long long>(std::ceil(turns.lower())); static_cast<double>(n) <= turns.upper(); ++n) {
    const long long quadrant = ((n + quarters) % 4 + 4) % 4;
    if (quadrant % 2 == 1 && x.lower() < x.upper()) result = hull(result, Real(quadrant == 1 ? 1 : -1));
  }
  return intersection(result, range);
}

}  // namespace detail

/// The roots of the members that are not negative. Throws std::domain_error if there are none.
template <class Scalar>
Interval<Scalar> sqrt(const Interval<Scalar>& x) {
  using std::sqrt;
  detail::check_domain(detail::sign_of(x.upper()) >= 0, "sqrt", "x.upper()", x.upper(), "at least 0");
  return {detail::sign_of(x.lower()) > 0 ? detail::step_down<Scalar>(sqrt(x.lower())) : Scalar(0),
          detail::sign_of(x.upper()) > 0 ? detail::step_up<Scalar>(sqrt(x.upper())) : Scalar(0)};
}

/// The angles, in (−π, π], of the points of a box. That of the origin is 0.
template <class Scalar>
Interval<Scalar> atan2(const Interval<Scalar>& y, const Interval<Scalar>& x) {
  using detail::corner_angle, detail::sign_of;
  if (sign_of(y.upper()) < 0) return -atan2(-y, x);
  if (sign_of(y.lower()) < 0) {
    if (sign_of(x.lower()) < 0) return 2 * hull(-detail::half_pi<Scalar>(), detail::half_pi<Scalar>());
    return hull(-corner_angle<Scalar>(-y.lower(), x.lower()), corner_angle(y.upper(), x.lower()));
  }
  const Interval<Scalar> most = corner_angle(sign_of(x.lower()) < 0 ? y.lower() : y.upper(), x.lower());
  if (sign_of(y.lower()) == 0 && sign_of(x.upper()) >= 0) return hull(Interval<Scalar>(), most);
  return hull(corner_angle(sign_of(x.upper()) > 0 ? y.lower() : y.upper(), x.upper()), most);
}

template <class Scalar>
Interval<Scalar> atan(const Interval<Scalar>& x) {
  return atan2(x, Interval<Scalar>(1));
}

/// The arc cosines of the members in [−1, 1]. Throws std::domain_error if there are none.
template <class Scalar>
Interval<Scalar> acos(const Interval<Scalar>& x) {
  detail::check_domain(x.lower() <= 1, "acos", "x.lower()", x.lower(), "at most 1");
  detail::check_domain(x.upper() >= -1, "acos", "x.upper()", x.upper(), "at least -1");
  return 2 * atan2(sqrt(1 - x), sqrt(1 + x));
}

template <class Scalar>
Interval<Scalar> sin(const Interval<Scalar>& x) {
  return detail::shifted_sine(x, 0);
}

template <class Scalar>
Interval<Scalar> cos(const Interval<Scalar>& x) {
  return detail::shifted_sine(x, 1);
}

}  // namespace popgrad
