/// The scalar for sums that cancel beyond the digits of the user's own.
#pragma once

#include <algorithm>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <limits>
#include <ostream>
#include <type_traits>

#include "popgrad/core/types.hpp"

namespace popgrad::detail {

/// Boost's binary float of `Bits` digits, whose +, −, ×, / and square root round to nearest.
///
/// As an entry of Eigen's matrices Boost's own type is slow to compile: every expression is tried against its many
/// templates of operators and constructors, and its arithmetic is inlined at every use. This type has one overload of
/// each operation, compiled once.
template <unsigned Bits>
class WideFloat {
  template <class Other>
  static constexpr bool is_multiprecision = boost::multiprecision::is_number<Other>::value;

 public:
  using Number =
      boost::multiprecision::number<boost::multiprecision::cpp_bin_float<Bits, boost::multiprecision::digit_base_2>,
                                    boost::multiprecision::et_off>;

  BOOST_NOINLINE WideFloat() : value_() {}
  BOOST_NOINLINE WideFloat(const WideFloat&) = default;
  BOOST_NOINLINE WideFloat& operator=(const WideFloat&) = default;

  template <class Other, std::enable_if_t<std::is_arithmetic_v<Other>, int> = 0>
  BOOST_NOINLINE WideFloat(Other value) : value_(value) {}

  template <class Other, std::enable_if_t<is_multiprecision<Other>, int> = 0>
  explicit WideFloat(const Other& value) : value_(value) {}

  template <class Other, std::enable_if_t<std::is_arithmetic_v<Other> || is_multiprecision<Other>, int> = 0>
  BOOST_NOINLINE explicit operator Other() const {
    return static_cast<Other>(value_);
  }

  bool is_zero() const { return value_.is_zero(); }
  int sign() const { return value_.sign(); }

  BOOST_NOINLINE friend WideFloat operator-(const WideFloat& a) { return WideFloat(-a.value_); }
  BOOST_NOINLINE friend WideFloat operator+(const WideFloat& a, const WideFloat& b) {
    return WideFloat(a.value_ + b.value_);
  }
  BOOST_NOINLINE friend WideFloat operator-(const WideFloat& a, const WideFloat& b) {
    return WideFloat(a.value_ - b.value_);
  }
  BOOST_NOINLINE friend WideFloat operator*(const WideFloat& a, const WideFloat& b) {
    return WideFloat(a.value_ * b.value_);
  }
  BOOST_NOINLINE friend WideFloat operator/(const WideFloat& a, const WideFloat& b) {
    return WideFloat(a.value_ / b.value_);
  }

  BOOST_NOINLINE WideFloat& operator+=(const WideFloat& other) { return *this = *this + other; }
  BOOST_NOINLINE WideFloat& operator-=(const WideFloat& other) { return *this = *this - other; }
  BOOST_NOINLINE WideFloat& operator*=(const WideFloat& other) { return *this = *this * other; }
  BOOST_NOINLINE WideFloat& operator/=(const WideFloat& other) { return *this = *this / other; }

  BOOST_NOINLINE friend bool operator==(const WideFloat& a, const WideFloat& b) { return a.value_ == b.value_; }
  BOOST_NOINLINE friend bool operator<(const WideFloat& a, const WideFloat& b) { return a.value_ < b.value_; }
  BOOST_NOINLINE friend bool operator<=(const WideFloat& a, const WideFloat& b) { return a.value_ <= b.value_; }
  friend bool operator!=(const WideFloat& a, const WideFloat& b) { return !(a == b); }
  friend bool operator>(const WideFloat& a, const WideFloat& b) { return b < a; }
  friend bool operator>=(const WideFloat& a, const WideFloat& b) { return b <= a; }

  friend bool(isnan)(const WideFloat& x) { return (boost::multiprecision::isnan)(x.value_); }
  friend bool(isinf)(const WideFloat& x) { return (boost::multiprecision::isinf)(x.value_); }
  friend bool(isfinite)(const WideFloat& x) { return (boost::multiprecision::isfinite)(x.value_); }

  BOOST_NOINLINE friend WideFloat abs(const WideFloat& x) { return WideFloat(abs(x.value_)); }
  BOOST_NOINLINE friend WideFloat sqrt(const WideFloat& x) { return WideFloat(sqrt(x.value_)); }
  BOOST_NOINLINE friend WideFloat ldexp(const WideFloat& x, int exponent) {
    return WideFloat(ldexp(x.value_, exponent));
  }
  friend WideFloat frexp(const WideFloat& x, int* exponent) { return WideFloat(frexp(x.value_, exponent)); }
  friend WideFloat atan(const WideFloat& x) { return atan2(x, WideFloat(1)); }
  BOOST_NOINLINE friend WideFloat atan2(const WideFloat& y, const WideFloat& x) {
    return WideFloat(atan2(y.value_, x.value_));
  }

  /// The leading digits, for messages.
  friend std::ostream& operator<<(std::ostream& stream, const WideFloat& x) { return stream << static_cast<double>(x); }

 private:
  Number value_;
};

/// 171 bits more than `Scalar`, and than a double. A block point's loss of 1/k is what is left of terms of size k², so
/// at the largest k, 120 of them cancel. The plain sum of a dense loss has an error of about 1e-67 S².
template <class Scalar>
using Wide = WideFloat<(std::max)(53, std::numeric_limits<Scalar>::digits10 * 10 / 3 + 3) + 171>;

}  // namespace popgrad::detail

namespace std {

template <unsigned Bits>
class numeric_limits<popgrad::detail::WideFloat<Bits>>
    : public numeric_limits<typename popgrad::detail::WideFloat<Bits>::Number> {
  using Wide = popgrad::detail::WideFloat<Bits>;
  using Limits = numeric_limits<typename Wide::Number>;

 public:
  BOOST_NOINLINE static Wide(min)() { return Wide((Limits::min)()); }
  BOOST_NOINLINE static Wide(max)() { return Wide((Limits::max)()); }
  static Wide lowest() { return -(max)(); }
  BOOST_NOINLINE static Wide epsilon() { return Wide(Limits::epsilon()); }
  BOOST_NOINLINE static Wide infinity() { return Wide(Limits::infinity()); }
  BOOST_NOINLINE static Wide quiet_NaN() { return Wide(Limits::quiet_NaN()); }
};

}  // namespace std

namespace Eigen {

template <unsigned Bits>
struct NumTraits<popgrad::detail::WideFloat<Bits>> : GenericNumTraits<popgrad::detail::WideFloat<Bits>> {
  enum { ReadCost = 6, AddCost = 50, MulCost = 100 };
};

}  // namespace Eigen
