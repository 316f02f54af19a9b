/// What an activation's values show of its form. For a user's own that is sampled, at 128 points of size 0.006 to 20.
#pragma once

#include "popgrad/kernel/activation.hpp"

namespace popgrad::detail {

/// Entries 2n and 2n + 1 are z and −z, of falling size.
template <class Scalar>
Points<Scalar> probe_points() {
  Points<Scalar> z(128);
  for (Index n = 0; n < z.size(); ++n) z(n) = n == 0 ? Scalar(20) : Scalar(z(n - 1) * Scalar(n % 2 == 1 ? -1 : -0.88));
  return z;
}

/// Whether the values at the probes are `expected(n)`. Near a root of σ they may have the rounding error of σ(±1).
template <class Scalar, class Expected>
bool are_as_expected(const Points<Scalar>& values, const Expected& expected) {
  using std::abs;
  constexpr Index near_one = 46;
  const Scalar unit = abs(values(near_one)) + abs(values(near_one + 1));
  for (Index n = 0; n < values.size(); ++n) {
    const Scalar allowed = 64 * epsilon<Scalar>() * (abs(values(n)) + unit);
    if (!is_finite(allowed) || !(abs(values(n) - Scalar(expected(n))) <= allowed)) return false;
  }
  return true;
}

/// The parity of σ − `constant`.
template <class Scalar>
Parity measured_parity(const AnyActivation<Scalar>& sigma, const Scalar& constant = Scalar(0)) {
  if (sigma.overflows) return Parity::none;
  const Points<Scalar> values = sigma.at(0, probe_points<Scalar>());
  if (are_as_expected(values, [&](Index n) { return values(n ^ 1); })) return Parity::even;
  return are_as_expected(values, [&](Index n) { return Scalar(2 * constant - values(n ^ 1)); }) ? Parity::odd
                                                                                                : Parity::none;
}

/// The degree of a polynomial of degree at most 2, and otherwise 3. A constant has the degree 1.
template <class Scalar>
int low_degree(const AnyActivation<Scalar>& sigma) {
  if (sigma.is_polynomial()) {
    Index degree = sigma.polynomial.terms() - 1;
    while (degree > 1 && sigma.polynomial.coefficients[degree] == 0) --degree;
    return degree > 2 ? 3 : degree == 2 ? 2 : 1;
  }
  if (!sigma.is_own() || sigma.overflows) return 3;
  const Points<Scalar> z = probe_points<Scalar>();
  const Points<Scalar> values = sigma.at(0, z);
  const Scalar constant = sigma.value(Scalar(0));
  const Scalar slope = sigma.derivative(Scalar(0));
  const auto has_bend = [&](const Scalar& bend) {
    return are_as_expected(values, [&](Index n) { return Scalar(constant + z(n) * (slope + z(n) * bend)); });
  };
  return has_bend(Scalar(0)) ? 1 : has_bend(Scalar((sigma.derivative(Scalar(1)) - slope) / 2)) ? 2 : 3;
}

}  // namespace popgrad::detail
