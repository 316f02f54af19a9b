/// What Taylor's polynomials leave of g(cos θ) = (π/2 − θ) cos θ + sin θ, the even part of ReLU's overlap, to a small
/// relative error. In the cosine c, g′ = asin c and g″ = 1/√(1 − c²).
#pragma once

#include <utility>

#include "popgrad/core/angles.hpp"

namespace popgrad::detail {

/// R = g(cos θ) − g(cos θ₀) − g′(cos θ₀)(cos θ − cos θ₀) = sin θ (1 − cos τ) − cos θ (τ − sin τ), where τ = θ − θ₀.
template <class Scalar>
Scalar first_order_remainder(const Angle<Scalar>& angle, Scalar tau) {
  Scalar tau_less_sine = 0;
  if (std::abs(tau) > 1) {
    tau_less_sine = tau - std::sin(tau);
  } else {
    Scalar term = tau * tau * tau / 6;
    for (int n = 4; tau_less_sine + term != tau_less_sine; n += 2) {
      tau_less_sine += term;
      term *= -tau * tau / Scalar(n * (n + 1));
    }
  }
  const Scalar half_sine = std::sin(tau / 2);
  return 2 * angle.sine * half_sine * half_sine - angle.cosine * tau_less_sine;
}

/// R − g″(c) Δ²/2 at the cosine c + Δ, where c is that of `base` and |Δ| ≤ sin² θ₀/32. With g″(c + Δ) = Σ aₙ Δⁿ it is
/// Σ aₙ Δⁿ⁺²/((n + 1)(n + 2)) over n ≥ 1, and the aₙ obey Legendre's recurrence
/// (n + 1)(1 − c²) aₙ₊₁ = (2n + 1) c aₙ + n aₙ₋₁. So |aₙ Δⁿ| ≤ a₀ (2|Δ|/sin² θ₀)ⁿ.
template <class Scalar>
Scalar second_order_remainder(const Angle<Scalar>& base, Scalar change) {
  const Scalar ratio = change / (base.sine * base.sine);
  Scalar before = 0;
  Scalar term = 1;  // aₙ Δⁿ/a₀
  Scalar sum = 0;
  Scalar n = 0;
  for (Scalar bound = 1; bound > epsilon<Scalar>(); bound *= 2 * std::abs(ratio), ++n) {
    before = std::exchange(term, ratio * ((2 * n + 1) * base.cosine * term + n * change * before) / (n + 1));
    sum += term / ((n + 2) * (n + 3));
  }
  return sum * change * change / base.sine;
}

}  // namespace popgrad::detail
