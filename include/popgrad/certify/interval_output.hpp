/// Prints intervals with their ends rounded outward, so that the printed interval contains the stored one.
#pragma once

#include <boost/multiprecision/cpp_int.hpp>
#include <cstdlib>
#include <ostream>
#include <string>

#include "popgrad/certify/interval_functions.hpp"

namespace popgrad {
namespace detail {

/// The digits of x / 10^place for a finite x > 0, rounded up or down to an integer. The arithmetic is exact.
template <class Scalar, class Integer = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                                                      boost::multiprecision::et_off>>
std::string decimal_digits(const Scalar& x, int place, bool up) {
  using std::frexp;
  int exponent = 0;
  Integer numerator = 0;
  for (Scalar rest = frexp(x, &exponent); !is_zero(rest); --exponent) {
    rest *= 2;
    numerator *= 2;
    if (rest >= 1) {
      rest -= 1;
      numerator += 1;
    }
  }
  Integer denominator = 1;
  (exponent > 0 ? numerator : denominator) <<= std::abs(exponent);
  for (int i = 0; i < std::abs(place); ++i) (place < 0 ? numerator : denominator) *= 10;
  if (up) numerator += denominator - 1;
  return Integer(numerator / denominator).str();
}

/// Puts the decimal point before the last `decimals` digits.
inline std::string with_point(std::string digits, int decimals, bool trim_zeros) {
  const auto count = static_cast<std::size_t>(decimals);
  if (digits.size() <= count) digits.insert(0, count + 1 - digits.size(), '0');
  digits.insert(digits.size() - count, ".");
  if (trim_zeros) digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.back() == '.') digits.pop_back();
  return digits;
}

/// x as the stream would write it, but rounded up or down.
template <class Scalar>
std::string directed_text(const Scalar& x, bool up, const std::ios_base& format) {
  if (sign_of(x) < 0) {
    const std::string text = directed_text<Scalar>(-x, !up, format);
    return text == "0" ? text : "-" + text;
  }
  if (is_zero(x)) return "0";
  if (!is_finite(x)) return "inf";
  // Beyond the range of long double the exact digits would take long, so a rough bound has to do.
  if (binary_exponent(x) > 20000) return up ? "inf" : "1e+6000";
  if (binary_exponent(x) < -20000) return up ? "1e-6000" : "0";

  const auto notation = format.flags() & std::ios_base::floatfield;
  const int precision = (std::max)(0, static_cast<int>(format.precision()));
  if (notation == std::ios_base::fixed) return with_point(decimal_digits(x, -precision, up), precision, false);

  const bool general = notation != std::ios_base::scientific;
  const int count = general ? (std::max)(1, precision) : precision + 1;
  int leading = static_cast<int>(std::floor((binary_exponent(x) - 1) * std::log10(2.0))) - 1;
  std::string digits;
  while (static_cast<int>((digits = decimal_digits(x, leading + 1 - count, up)).size()) > count) ++leading;
  if (general && leading >= -4 && leading < count) return with_point(digits, count - 1 - leading, true);
  return concatenate(with_point(digits, count - 1, general), leading < 0 ? "e-" : "e+",
                     std::abs(leading) < 10 ? "0" : "", std::abs(leading));
}

}  // namespace detail

/// Writes "[lower, upper]", rounded outward to the stream's precision, in its general, fixed or scientific notation.
template <class Scalar>
std::ostream& operator<<(std::ostream& stream, const Interval<Scalar>& x) {
  return stream << "[" + detail::directed_text(x.lower(), false, stream) + ", " +
                       detail::directed_text(x.upper(), true, stream) + "]";
}

}  // namespace popgrad
