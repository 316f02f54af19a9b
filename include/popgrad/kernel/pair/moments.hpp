/// What one pair of neurons contributes under any activation σ: the language between kernel/ and landscape/.
///
/// Let e be the direction of the first neuron, n the unit vector at right angles to it towards the second, and
/// s = e·x, t = n·x. The two pre-activations are then z = |u| s + b and z′ = |v| (s cos θ + t sin θ) + b′.
/// Moments in this frame stay finite for parallel and for zero neurons, and need only two derivatives of σ.
#pragma once

#include <stdexcept>

#include "popgrad/core/types.hpp"

namespace popgrad::detail {

/// The joint law of z and z′. If either norm is zero, θ is π/2.
template <class Scalar>
struct NeuronPair {
  Scalar norm;
  Scalar bias;
  Scalar other_norm;
  Scalar other_bias;
  Scalar cosine;
  Scalar sine;

  Scalar along() const { return other_norm * cosine; }
  Scalar across() const { return other_norm * sine; }
};

/// A neuron and one that is only the bias 1.
template <class Scalar>
NeuronPair<Scalar> against_bias(const Scalar& norm, const Scalar& bias) {
  return {norm, bias, Scalar(0), Scalar(1), Scalar(0), Scalar(1)};
}

/// The means of a function g(s, t) times the first Hermite polynomials. They give E[g x] = s e + t n and
/// E[g x xᵀ] = mean I + ss e eᵀ + st (e nᵀ + n eᵀ) + tt n nᵀ.
template <class Scalar>
struct HermiteMoments {
  Scalar mean = Scalar(0);  ///< E[g]
  Scalar s = Scalar(0);     ///< E[g s]
  Scalar t = Scalar(0);     ///< E[g t]
  Scalar ss = Scalar(0);    ///< E[g (s² − 1)]
  Scalar st = Scalar(0);    ///< E[g s t]
  Scalar tt = Scalar(0);    ///< E[g (t² − 1)]

  /// Those of factor · g.
  HermiteMoments times(const Scalar& factor) const {
    return {factor * mean, factor * s, factor * t, factor * ss, factor * st, factor * tt};
  }
};

/// Which derivative of the loss the moments are for. A kernel may leave out what a higher one needs.
enum class Need { loss, gradient, hessian };

template <class Scalar>
struct PairMoments {
  Scalar value = Scalar(0);              ///< E[σ(z) σ(z′)]
  HermiteMoments<Scalar> slope{};        ///< of σ′(z) σ(z′), to first order; for the gradient
  HermiteMoments<Scalar> other_slope{};  ///< of σ(z) σ′(z′), to first order; this and the rest for the Hessian
  HermiteMoments<Scalar> slopes{};       ///< of σ′(z) σ′(z′)
  HermiteMoments<Scalar> curvature{};    ///< of σ″(z) σ(z′)

  PairMoments times(const Scalar& factor) const {
    return {factor * value, slope.times(factor), other_slope.times(factor), slopes.times(factor),
            curvature.times(factor)};
  }
};

/// A moment could not be computed to its tolerance. The sums over pairs add the names of the call and the neurons.
struct QuadratureFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace popgrad::detail
