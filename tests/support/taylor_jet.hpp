/// Taylor coefficients in two variables, as intervals: automatic differentiation to any order, with enclosures.
#pragma once

#include <array>

#include "popgrad/certify/interval.hpp"

namespace support {

using Bounds = popgrad::Interval<double>;

/// Entry (i, j), for i + j ≤ Degree, contains ∂ᵤⁱ ∂ᵥʲ f / (i! j!) at every point of the box that the variables span.
///
/// Quotients and functions solve for one coefficient after another, in order of degree. Those not yet found are
/// still exactly 0, so a full convolution with the unfinished result is the sum over the known terms.
///
/// If a denominator may be 0, a radicand may not be positive, or an angle may meet its cut, then the result and all
/// that is computed from it are not `analytic()`, and their entries say nothing.
template <int Degree>
class Jet {
 public:
  explicit Jet(const Bounds& constant) {
    entries_.fill(Bounds(0.0));
    entries_[0] = constant;
  }
  explicit Jet(double constant = 0) : Jet(Bounds(constant)) {}

  const Bounds& operator()(int i, int j) const { return entries_[index(i, j)]; }
  Bounds& operator()(int i, int j) { return entries_[index(i, j)]; }

  bool analytic() const { return analytic_; }

  friend Jet operator-(Jet a) {
    for (Bounds& entry : a.entries_) entry = -entry;
    return a;
  }

  friend Jet operator+(Jet a, const Jet& b) {
    if (!a.analytic_ || !b.analytic_) return unknown();
    for (std::size_t k = 0; k < size; ++k) a.entries_[k] = sum(a.entries_[k], b.entries_[k]);
    return a;
  }

  friend Jet operator-(const Jet& a, const Jet& b) { return a + -b; }

  friend Jet operator*(const Jet& a, const Jet& b) {
    if (!a.analytic_ || !b.analytic_) return unknown();
    return solve(a(0, 0) * b(0, 0), [&](const Jet&, int i, int j) { return convolve(a, b, i, j); });
  }

  friend Jet operator/(const Jet& a, const Jet& b) {
    if (!a.analytic_ || !b.analytic_ || b(0, 0).contains(0.0)) return unknown();
    return solve(a(0, 0) / b(0, 0),
                 [&](const Jet& q, int i, int j) { return over(sum(a(i, j), -convolve(q, b, i, j)), b(0, 0)); });
  }

  friend Jet sqrt(const Jet& a) {
    if (!a.analytic_ || !(a(0, 0) > 0.0)) return unknown();
    return solve(sqrt(a(0, 0)),
                 [&](const Jet& r, int i, int j) { return over(sum(a(i, j), -convolve(r, r, i, j)), 2.0 * r(0, 0)); });
  }

  friend Jet sin(const Jet& a) { return sine_and_cosine(a)[0]; }
  friend Jet cos(const Jet& a) { return sine_and_cosine(a)[1]; }

  friend Jet atan2(const Jet& y, const Jet& x) {
    if (!y.analytic_ || !x.analytic_ || (y(0, 0).contains(0.0) && !(x(0, 0) > 0.0))) return unknown();
    const Jet rate = (x * radial(y) - y * radial(x)) / (x * x + y * y);
    if (!rate.analytic_) return unknown();
    return solve(atan2(y(0, 0), x(0, 0)), [&](const Jet&, int i, int j) { return over(rate(i, j), degree(i, j)); });
  }

  friend Jet atan(const Jet& a) { return atan2(a, Jet(1)); }

 private:
  static constexpr std::size_t size = (Degree + 1) * (Degree + 2) / 2;
  static std::size_t index(int i, int j) {
    const int position = (i + j) * (i + j + 1) / 2 + j;
    return static_cast<std::size_t>(position);
  }
  static Bounds degree(int i, int j) { return Bounds(static_cast<double>(i + j)); }

  static Jet unknown() {
    Jet result;
    result.entries_.fill(Bounds::whole());
    result.analytic_ = false;
    return result;
  }

  // Most coefficients are exactly 0, and keeping them so saves most of the work.
  static bool is_zero(const Bounds& a) { return a.lower() == 0 && a.upper() == 0; }
  static Bounds sum(const Bounds& a, const Bounds& b) { return is_zero(a) ? b : is_zero(b) ? a : a + b; }
  static Bounds over(const Bounds& a, const Bounds& b) { return is_zero(a) && !b.contains(0.0) ? a : a / b; }

  static Bounds convolve(const Jet& a, const Jet& b, int i, int j) {
    Bounds total(0.0);
    for (int k = 0; k <= i; ++k) {
      for (int l = 0; l <= j; ++l) {
        if (!is_zero(a(k, l)) && !is_zero(b(i - k, j - l))) total = sum(total, a(k, l) * b(i - k, j - l));
      }
    }
    return total;
  }

  template <class Next>
  static Jet solve(const Bounds& value, const Next& next) {
    Jet result(value);
    for (int n = 1; n <= Degree; ++n) {
      for (int j = 0; j <= n; ++j) result(n - j, j) = next(result, n - j, j);
    }
    return result;
  }

  /// u ∂ᵤ + v ∂ᵥ, which multiplies each coefficient by its degree and obeys the chain rule.
  static Jet radial(const Jet& a) {
    return solve(Bounds(0.0), [&](const Jet&, int i, int j) { return a(i, j) * degree(i, j); });
  }

  static std::array<Jet, 2> sine_and_cosine(const Jet& a) {
    if (!a.analytic_) return {unknown(), unknown()};
    const Jet rate = radial(a);
    Jet cosine(cos(a(0, 0)));
    const Jet sine = solve(sin(a(0, 0)), [&](const Jet& known, int i, int j) {
      cosine(i, j) = over(-convolve(rate, known, i, j), degree(i, j));
      return over(convolve(rate, cosine, i, j), degree(i, j));
    });
    return {sine, cosine};
  }

  std::array<Bounds, size> entries_;
  bool analytic_ = true;
};

}  // namespace support
