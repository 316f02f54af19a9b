/// Intervals that carry their power of a small parameter h, so that a formula can be enclosed down to h = 0.
#pragma once

#include <algorithm>
#include <cmath>
#include <popgrad/certify/interval.hpp>
#include <stdexcept>

namespace every_width {

using Bounds = popgrad::Interval<double>;

template <class Number>
using Five = Eigen::Matrix<Number, 5, 1>;

/// A function of five unknowns on a box, with its gradient there.
struct Dual {
  Bounds value;
  Five<Bounds> gradient;

  Dual(const Bounds& constant = Bounds(), const Five<Bounds>& slopes = Five<Bounds>::Zero())
      : value(constant), gradient(slopes) {}

  friend Dual operator-(const Dual& a) { return {-a.value, -a.gradient}; }
  friend Dual operator+(const Dual& a, const Dual& b) { return {a.value + b.value, a.gradient + b.gradient}; }
  friend Dual operator*(const Dual& a, const Bounds& b) { return {a.value * b, a.gradient * b}; }
  friend Dual operator*(const Dual& a, const Dual& b) {
    return {a.value * b.value, a.gradient * b.value + b.gradient * a.value};
  }
  friend Dual operator/(const Dual& a, const Dual& b) {
    const Bounds quotient = a.value / b.value;
    return {quotient, (a.gradient - b.gradient * quotient) / b.value};
  }
  friend Dual sqrt(const Dual& a) {
    const Bounds root = sqrt(a.value);
    return {root, a.gradient / (2 * root)};
  }
};

/// U(y) = Σ uⱼ yʲ with uⱼ = 2 C(2j, j) / (4ʲ (2j + 3)), for which asin s − s √(1 − s²) = s³ U(s²). `y` is a square.
/// As 0 < uⱼ < 1, each tail Σ u_{n+j} yʲ lies in [0, 1/(1 − y)], and its derivative in [0, 1/(1 − y)²].
inline Dual segment_series(const Dual& y) {
  if (!(y.value < 0.9)) return {Bounds::whole(), Five<Bounds>::Constant(Bounds::whole())};
  const Bounds x = intersection(y.value, Bounds(0, 1));
  const int terms = 2 + static_cast<int>(-50 / std::log2(std::max(x.upper(), 1e-20)));
  Bounds sum = hull(Bounds(), 1 / (1 - x));
  Bounds slope = square(sum);
  // Nested as u₀ (1 + (u₁/u₀) y (1 + …)). The ratios are below 1, so the same bounds hold for each tail over its uₙ.
  for (int j = terms; j > 0; --j) {
    const Bounds ratio = Bounds((2 * j - 1) * (2 * j + 1)) / (2 * j * (2 * j + 3));
    slope = ratio * (sum + x * slope);
    sum = 1 + ratio * x * sum;
  }
  return {2 * sum / 3, y.gradient * (2 * slope / 3)};
}

inline Bounds segment_series(const Bounds& y) { return segment_series(Dual(y)).value; }

/// hᵖ m, for each h > 0 in a range within [0, 1], where m is enclosed by a Bounds or a Dual. A sum takes the lesser
/// power, so nothing is ever assumed to cancel.
template <class Number>
class Graded {
 public:
  Graded(int constant = 0) : Graded(Number(Bounds(constant)), constant == 0 ? no_power : 0) {}
  explicit Graded(const Number& mantissa, int power = 0, const Bounds& h = Bounds(0, 1))
      : mantissa_(mantissa), power_(power), h_(h) {}

  /// This number over hᵖ. Throws std::logic_error if that is not seen to be bounded.
  Number over_power(int power) const {
    if (power_ < power) throw std::logic_error("Graded: a negative power of h is left");
    if (power_ == power || is_zero()) return mantissa_;
    Bounds factor = h_;
    for (int p = power + 1; p < power_; ++p) factor *= h_;
    return mantissa_ * factor;
  }

  friend Graded operator-(const Graded& a) { return Graded(-a.mantissa_, a.power_, a.h_); }
  friend Graded operator+(Graded a, Graded b) {
    const int power = std::min(a.power_, b.power_);
    a.h_ = b.h_ = intersection(a.h_, b.h_);
    return Graded(a.over_power(power) + b.over_power(power), power, a.h_);
  }
  friend Graded operator-(const Graded& a, const Graded& b) { return a + -b; }
  friend Graded operator*(const Graded& a, const Graded& b) {
    if (a.is_zero() || b.is_zero()) return {};
    return Graded(a.mantissa_ * b.mantissa_, a.power_ + b.power_, intersection(a.h_, b.h_));
  }
  friend Graded operator/(const Graded& a, const Graded& b) {
    if (a.is_zero()) return {};
    return Graded(a.mantissa_ / b.mantissa_, a.power_ - b.power_, intersection(a.h_, b.h_));
  }
  friend Graded sqrt(const Graded& a) {
    if (a.power_ % 2 != 0) throw std::logic_error("Graded: the root of an odd power of h");
    return Graded(sqrt(a.mantissa_), a.power_ / 2, a.h_);
  }

  /// asin s − s √(1 − s²), the area of a segment of the unit disc whose chord is 2s.
  friend Graded segment(const Graded& s) { return s * s * s * Graded(segment_series((s * s).over_power(0)), 0, s.h_); }

 private:
  static constexpr int no_power = 1 << 20;  ///< marks an exact 0
  bool is_zero() const { return power_ == no_power; }

  Number mantissa_;
  int power_;
  Bounds h_;
};

}  // namespace every_width
