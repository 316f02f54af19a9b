/// What one pair of ReLU neurons without biases contributes, for x ~ N(0, I).
///
/// With u = |u| e and v = |v| f at an angle θ, their overlap is k(u, v) = E[σ(u·x) σ(v·x)] = |u| |v| h(θ) / 2π.
/// No formula here divides by sin θ.
#pragma once

#include "popgrad/core/angles.hpp"
#include "popgrad/kernel/activation.hpp"
#include "popgrad/kernel/pair/moments.hpp"

namespace popgrad {

/// The activation max(z, 0).
struct Relu {
  template <class Scalar>
  Scalar value(const Scalar& z) const {
    return z < 0 ? Scalar(0) : z;
  }

  template <class Scalar>
  Scalar derivative(const Scalar& z) const {
    return Scalar(z > 0 ? 1 : 0);
  }

  template <class Scalar>
  Scalar second_derivative(const Scalar& /*z*/) const {
    return Scalar(0);
  }
};

namespace detail {

template <>
inline ActivationForm form_of(const Relu& /*activation*/) {
  return ramp_form("Relu", {});
}

/// h(θ) = (π − θ) cos θ + sin θ: Eq 27.
template <class Scalar>
Scalar relu_overlap(const Angle<Scalar>& angle) {
  return (pi<Scalar>() - angle.theta) * angle.cosine + angle.sine;
}

/// The gradient of the overlap in u is |v| (other · f + self · e) / 2π.
template <class Scalar>
struct Pull {
  Scalar other;
  Scalar self;
};

/// Theorem 1.
template <class Scalar>
Pull<Scalar> relu_pull(const Angle<Scalar>& angle) {
  return {Scalar(pi<Scalar>() - angle.theta), angle.sine};
}

/// The moments of a pair that its derivatives in the weights need. They are exact on intervals too.
struct UnbiasedRelu {
  static constexpr Index cost = 100;

  /// A zero first neuron has no slope, and no second derivative.
  template <class Scalar>
  static PairMoments<Scalar> moments(const Scalar& norm, const Scalar& other_norm, const Angle<Scalar>& angle,
                                     Need need) {
    PairMoments<Scalar> m;
    if (norm == Scalar(0)) return m;
    const Scalar factor = Scalar(1) / (Scalar(2) * pi<Scalar>());
    if (need == Need::loss) {
      m.value = norm * other_norm * relu_overlap(angle) * factor;
      return m;
    }
    const Scalar both_active = relu_pull(angle).other * factor;
    const Scalar sine = angle.sine * factor;
    if (need == Need::gradient) {
      m.slope.s = other_norm * (relu_overlap(angle) * factor);
      m.slope.t = other_norm * (angle.sine * both_active);
      return m;
    }
    // 2π ∂²k/∂u∂v = (π − θ) I + sin θ [cos θ (e eᵀ − n nᵀ) + sin θ (e nᵀ + n eᵀ)].
    m.slopes.mean = both_active;
    m.slopes.ss = sine * angle.cosine;
    m.slopes.st = sine * angle.sine;
    m.slopes.tt = -m.slopes.ss;
    // 2π ∂²k/∂u² = (|v|/|u|) sin θ (I − e eᵀ + n nᵀ). The ratio alone could overflow where the sine is 0.
    m.curvature.mean = m.curvature.tt = other_norm * sine / norm;
    m.curvature.ss = -m.curvature.mean;
    return m;
  }
};

}  // namespace detail
}  // namespace popgrad
