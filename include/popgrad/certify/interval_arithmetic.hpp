/// The interval scalar, its arithmetic, and what Eigen and the formulas need to accept it.
#pragma once

#include <algorithm>
#include <utility>

#include "popgrad/certify/rounding.hpp"
#include "popgrad/core/checks.hpp"

namespace popgrad {

/// Throws std::runtime_error, in the name of `function`, if this thread flushes subnormal numbers to zero. Intervals
/// then prove nothing, and no macro can tell.
inline void check_subnormals(const char* function) {
  volatile double tiny = (std::numeric_limits<double>::min)();
  tiny = tiny / 2;
  if (tiny * 2 == (std::numeric_limits<double>::min)()) return;
  throw std::runtime_error(detail::concatenate(
      function, ": the processor flushes subnormal numbers to zero, which makes intervals unsound; ",
      "is the program, or a library that it loads, linked with -ffast-math?"));
}

/// The real numbers from `lower()` to `upper()`. The result of every operation contains the exact result for every
/// choice of numbers from its operands. An end is infinite where no bound is known, and never NaN.
///
/// `Scalar` is float, double, long double, or a binary Boost.Multiprecision type of fixed precision.
template <class Scalar = double>
class Interval {
  static_assert(detail::compiler_keeps_ieee_rules<Scalar>,
                "popgrad: intervals and certificates prove nothing under -ffast-math, -Ofast or their parts "
                "(-ffinite-math-only, -fassociative-math, -freciprocal-math); compile this file without them");
  static_assert(std::numeric_limits<Scalar>::radix == 2 && std::numeric_limits<Scalar>::has_infinity &&
                    std::numeric_limits<Scalar>::round_style == std::round_to_nearest,
                "popgrad: Interval needs a correctly rounded binary scalar, such as double or cpp_bin_float_50");

 public:
  /// Zero.
  Interval() = default;

  /// One number. Note that the literal 0.1 is not one tenth, while Interval(1) / 10 contains it.
  /// Throws std::domain_error unless it is finite.
  Interval(const Scalar& value) : lower_(value), upper_(value) { check_point(value); }

  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  Interval(Number value) : lower_(detail::convert_down<Scalar>(value)), upper_(detail::convert_up<Scalar>(value)) {
    if constexpr (std::is_floating_point_v<Number>) check_point(value);
  }

  /// Throws std::domain_error unless a real number lies between the two.
  Interval(const Scalar& lower, const Scalar& upper) : lower_(lower), upper_(upper) {
    if (!(lower <= upper && lower < detail::infinity<Scalar>() && upper > -detail::infinity<Scalar>())) {
      detail::throw_domain_error("Interval", "lower is ", lower, " and upper is ", upper,
                                 "; a real number must lie between them");
    }
  }

  template <class Lower, class Upper,
            std::enable_if_t<std::is_arithmetic_v<Lower> && std::is_arithmetic_v<Upper> &&
                                 !(std::is_same_v<Lower, Scalar> && std::is_same_v<Upper, Scalar>),
                             int> = 0>
  Interval(Lower lower, Upper upper)
      : Interval(detail::convert_down<Scalar>(lower), detail::convert_up<Scalar>(upper)) {}

  /// Changes the precision, rounding outward.
  template <class Other>
  explicit Interval(const Interval<Other>& other)
      : lower_(detail::convert_down<Scalar>(other.lower())), upper_(detail::convert_up<Scalar>(other.upper())) {}

  /// All real numbers.
  static Interval whole() { return between(-detail::infinity<Scalar>(), detail::infinity<Scalar>()); }

  const Scalar& lower() const { return lower_; }
  const Scalar& upper() const { return upper_; }

  /// upper − lower, rounded up.
  Scalar width() const { return detail::sum_up<Scalar>(upper_, -lower_); }

  /// A finite member, near the middle if there is one.
  Scalar midpoint() const {
    const Scalar largest = (std::numeric_limits<Scalar>::max)();
    const Scalar middle = (std::max)(lower_, Scalar(-largest)) / 2 + (std::min)(upper_, largest) / 2;
    return std::clamp(middle, lower_, upper_);
  }

  bool contains(const Interval& other) const { return lower_ <= other.lower_ && other.upper_ <= upper_; }

  friend Interval operator+(const Interval& a) { return a; }
  friend Interval operator-(const Interval& a) { return between(-a.upper_, -a.lower_); }

  friend Interval operator+(const Interval& a, const Interval& b) {
    return between(detail::sum_down(a.lower_, b.lower_), detail::sum_up(a.upper_, b.upper_));
  }

  friend Interval operator-(const Interval& a, const Interval& b) { return a + -b; }

  friend Interval operator*(const Interval& a, const Interval& b) {
    using detail::product_down, detail::product_up, detail::sign_of;
    if (sign_of(b.lower_) >= 0) return a.times_nonnegative(b);
    if (sign_of(b.upper_) <= 0) return -a.times_nonnegative(-b);
    return between((std::min)(product_down(a.lower_, b.upper_), product_down(a.upper_, b.lower_)),
                   (std::max)(product_up(a.lower_, b.lower_), product_up(a.upper_, b.upper_)));
  }

  /// All real numbers if b contains 0.
  friend Interval operator/(const Interval& a, const Interval& b) {
    if (detail::sign_of(b.lower_) > 0) return a.over_positive(b);
    if (detail::sign_of(b.upper_) < 0) return -a.over_positive(-b);
    return whole();
  }

  Interval& operator+=(const Interval& other) { return *this = *this + other; }
  Interval& operator-=(const Interval& other) { return *this = *this - other; }
  Interval& operator*=(const Interval& other) { return *this = *this * other; }
  Interval& operator/=(const Interval& other) { return *this = *this / other; }

  /// A comparison is true if it holds for all members, so `a < b` and `a >= b` may both be false.
  friend bool operator<(const Interval& a, const Interval& b) { return a.upper_ < b.lower_; }
  friend bool operator<=(const Interval& a, const Interval& b) { return a.upper_ <= b.lower_; }
  friend bool operator>(const Interval& a, const Interval& b) { return b < a; }
  friend bool operator>=(const Interval& a, const Interval& b) { return b <= a; }
  friend bool operator==(const Interval& a, const Interval& b) { return a <= b && b <= a; }

  /// The exception: "not known to be equal", because generic code skips a term unless it is `!= 0`.
  friend bool operator!=(const Interval& a, const Interval& b) { return !(a == b); }

 private:
  static Interval between(Scalar lower, Scalar upper) {
    Interval result;
    result.lower_ = std::move(lower);
    result.upper_ = std::move(upper);
    return result;
  }

  template <class Number>
  static void check_point(const Number& value) {
    detail::check_domain(detail::is_finite(value), "Interval", "value", value, "finite");
  }

  Interval times_nonnegative(const Interval& b) const {
    return between(detail::product_down(lower_, detail::sign_of(lower_) < 0 ? b.upper_ : b.lower_),
                   detail::product_up(upper_, detail::sign_of(upper_) < 0 ? b.lower_ : b.upper_));
  }

  Interval over_positive(const Interval& b) const {
    return between(detail::quotient_down(lower_, detail::sign_of(lower_) < 0 ? b.lower_ : b.upper_),
                   detail::quotient_up(upper_, detail::sign_of(upper_) < 0 ? b.upper_ : b.lower_));
  }

  Scalar lower_{0};
  Scalar upper_{0};
};

/// The smallest interval that contains both.
template <class Scalar>
Interval<Scalar> hull(const Interval<Scalar>& a, const Interval<Scalar>& b) {
  return {(std::min)(a.lower(), b.lower()), (std::max)(a.upper(), b.upper())};
}

/// The common part, which sharpens two enclosures of one quantity. Throws std::domain_error if there is none.
template <class Scalar>
Interval<Scalar> intersection(const Interval<Scalar>& a, const Interval<Scalar>& b) {
  if (a < b || b < a) {
    detail::throw_domain_error("intersection", "a is [", a.lower(), ", ", a.upper(), "] and b is [", b.lower(), ", ",
                               b.upper(), "]; they must overlap");
  }
  return {(std::max)(a.lower(), b.lower()), (std::min)(a.upper(), b.upper())};
}

template <class Scalar>
Interval<Scalar> abs(const Interval<Scalar>& x) {
  if (detail::sign_of(x.lower()) >= 0) return x;
  if (detail::sign_of(x.upper()) <= 0) return -x;
  return {Scalar(0), (std::max)(Scalar(-x.lower()), x.upper())};
}

/// x², which unlike x * x is never negative.
template <class Scalar>
Interval<Scalar> square(const Interval<Scalar>& x) {
  const Interval<Scalar> size = abs(x);
  return size * size;
}

namespace detail {

/// Where the vector may be zero, its direction may be any, and all that is known of an entry is its sign.
template <class Scalar>
struct UnitEntry<Interval<Scalar>> {
  static Interval<Scalar> of(const Interval<Scalar>& entry, const Interval<Scalar>& norm) {
    const Interval<Scalar> any(Scalar(sign_of(entry.lower()) < 0 ? -1 : 0), Scalar(sign_of(entry.upper()) > 0 ? 1 : 0));
    return intersection(entry / norm, any);
  }
};

}  // namespace detail
}  // namespace popgrad

namespace std {

/// Those of the scalar. There is no interval for infinity or NaN.
template <class Scalar>
class numeric_limits<popgrad::Interval<Scalar>> : public numeric_limits<Scalar> {
 public:
  static constexpr bool is_iec559 = false;
  static constexpr bool has_infinity = false;
  static constexpr bool has_quiet_NaN = false;
  static constexpr bool has_signaling_NaN = false;

  /// Zero, as for any type that has no NaN. EIGEN_INITIALIZE_MATRICES_BY_NAN asks for it.
  static popgrad::Interval<Scalar> quiet_NaN() { return {}; }
};

}  // namespace std

namespace Eigen {

template <class Scalar>
struct NumTraits<popgrad::Interval<Scalar>> : GenericNumTraits<popgrad::Interval<Scalar>> {
  enum { RequireInitialization = 1, ReadCost = 2, AddCost = 10, MulCost = 20 };
  static int digits10() { return std::numeric_limits<Scalar>::digits10; }
  static popgrad::Interval<Scalar> dummy_precision() { return Scalar(1024 * std::numeric_limits<Scalar>::epsilon()); }
};

namespace internal {

/// Keeps the norm of a vector away from 0 when only some of its entries may be 0.
template <class Scalar>
struct abs2_impl<popgrad::Interval<Scalar>> {
  static popgrad::Interval<Scalar> run(const popgrad::Interval<Scalar>& x) { return popgrad::square(x); }
};

}  // namespace internal
}  // namespace Eigen
