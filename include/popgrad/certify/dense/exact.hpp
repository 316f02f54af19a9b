/// Interval arithmetic that gives a single number where it can tell that the result is exact. An equation between such
/// results can then be proved, which outward rounding never allows.
#pragma once

#include "popgrad/certify/interval_functions.hpp"
#include "popgrad/core/wide.hpp"

namespace popgrad::detail {

template <class Real>
bool is_double(const Interval<Real>& x) {
  return x.lower() == x.upper() && Real(static_cast<double>(x.lower())) == x.lower();
}

/// Of a sum that is rounded to nearest, the difference from the larger term is exact (Dekker, 1971).
template <class Real>
Interval<Real> exact_sum(const Interval<Real>& a, const Interval<Real>& b) {
  const Real sum = a.lower() + b.lower();
  const bool is_exact =
      a.lower() == a.upper() && b.lower() == b.upper() && sum - a.lower() == b.lower() && sum - b.lower() == a.lower();
  return is_exact ? Interval<Real>(sum) : a + b;
}

/// The wide scalar holds the product of two doubles.
template <class Real>
Interval<Real> exact_product(const Interval<Real>& a, const Interval<Real>& b) {
  static_assert(std::numeric_limits<Real>::digits >= 2 * std::numeric_limits<double>::digits);
  if (abs(b) == 1) return b > 0 ? a : -a;
  return is_double(a) && is_double(b) ? Interval<Real>(a.lower() * b.lower()) : a * b;
}

template <class Real>
Interval<Real> exact_quotient(const Interval<Real>& a, const Interval<Real>& b) {
  if (abs(b) == 1) return b > 0 ? a : -a;
  const Interval<Real> quotient = a / b;
  const auto rounded = static_cast<double>(quotient.midpoint());
  if (!is_finite(rounded) || b.contains(0)) return quotient;
  return exact_product(Interval<Real>(rounded), b) == a ? Interval<Real>(rounded) : quotient;
}

}  // namespace popgrad::detail
