/// What one pair of ReLU neurons without biases contributes, for x ~ N(0, I).
///
/// With u = |u| e and v = |v| f at an angle θ, their overlap is k(u, v) = E[σ(u·x) σ(v·x)] = |u| |v| h(θ) / 2π.
/// Every function here leaves out the factor 1/2π. None divides by sin θ.
#pragma once

#include "popgrad/core/angles.hpp"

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

/// h(θ) = (π − θ) cos θ + sin θ: Eq 27.
template <class Scalar>
Scalar relu_overlap(const Angle<Scalar>& angle) {
  return (pi<Scalar>() - angle.theta) * angle.cosine + angle.sine;
}

/// The gradient of the overlap in u is |v| (other · f + self · e).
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

/// The second derivatives of the overlap are a multiple of I plus two terms of rank one. They are handed to a `sink`
/// with the members `identity(a)`, which adds a I, and `outer(a, x)`, which adds a x xᵀ. So one formula serves the
/// dense Hessian and its product with a direction.
///
/// Adds weight · ∂²k/∂u∂v = weight · [(π − θ) I + sin θ (m mᵀ − t tᵀ)].
template <class Scalar, class Sink>
void add_relu_mixed_curvature(const PairPlane<Scalar>& plane, const Scalar& weight, Sink& sink) {
  const Scalar bend = weight * plane.angle.sine;
  sink.identity(Scalar(weight * (pi<Scalar>() - plane.angle.theta)));
  sink.outer(bend, plane.bisector);
  sink.outer(Scalar(-bend), plane.chord);
}

/// Adds weight · (|u|/|v|) ∂²k/∂u² = weight · sin θ (I − e eᵀ + n nᵀ).
template <class Scalar, class Sink>
void add_relu_own_curvature(const PairPlane<Scalar>& plane, const Vector<Scalar>& e, const Scalar& weight, Sink& sink) {
  const Scalar bend = weight * plane.angle.sine;
  sink.identity(bend);
  sink.outer(Scalar(-bend), e);
  sink.outer(bend, plane.normal);
}

}  // namespace detail
}  // namespace popgrad
