/// Intervals that carry their first derivatives, for mean value forms.
#pragma once

#include <array>
#include <popgrad/certify/interval.hpp>

namespace two_neurons {

using Bounds = popgrad::Interval<double>;

/// Contains a function of three variables, and its partial derivatives, at every point of a box.
struct Sloped {
  Bounds value{};
  std::array<Bounds, 3> slope{};
};

inline Sloped variable(const Bounds& range, std::size_t axis) {
  Sloped x{range};
  x.slope.at(axis) = 1;
  return x;
}

/// f(x), from enclosures of f and f′ on the range of x.
inline Sloped chain(const Sloped& x, const Bounds& value, const Bounds& derivative) {
  return {value, {derivative * x.slope[0], derivative * x.slope[1], derivative * x.slope[2]}};
}

inline Sloped operator+(const Sloped& a, const Sloped& b) {
  return {a.value + b.value, {a.slope[0] + b.slope[0], a.slope[1] + b.slope[1], a.slope[2] + b.slope[2]}};
}

inline Sloped operator-(const Sloped& a, const Sloped& b) {
  return a + Sloped{-b.value, {-b.slope[0], -b.slope[1], -b.slope[2]}};
}

inline Sloped operator*(const Sloped& a, const Sloped& b) {
  return chain(a, a.value * b.value, b.value) + chain(b, 0, a.value);
}

}  // namespace two_neurons
