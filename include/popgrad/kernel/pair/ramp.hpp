/// Pairs of ramps: ρ(z) = z above 0 and ℓz below. ReLU has ℓ = 0 and the absolute value ℓ = −1.
///
/// Gaussian integration by parts reduces every moment to four numbers: the mean of the two slopes' product, one
/// integral along each kink, and the density where the kinks cross. None of the formulas divides by sin θ.
#pragma once

#include "popgrad/kernel/pair/moments.hpp"
#include "popgrad/kernel/pair/orthant.hpp"
#include "popgrad/kernel/pair/ramp_mixture.hpp"

namespace popgrad::detail {

/// Below, y = z/|u| and y′ = z′/|v| have variance 1.
template <class Scalar>
struct RampPair {
  NeuronPair<Scalar> pair;
  Orthant<Scalar> region;
  Scalar slopes;      ///< E[ρ′(y) ρ′(y′)]
  Scalar edge;        ///< E[ρ″(y) ρ′(y′)]
  Scalar other_edge;  ///< E[ρ′(y) ρ″(y′)]
  Scalar corner;      ///< E[ρ″(y) ρ″(y′)] sin θ

  /// E[ρ″(y) ρ(z′)].
  Scalar kink() const { return (pair.other_bias - pair.along() * region.height) * edge + pair.across() * corner; }

  /// E[ρ′(z) ρ(z′)].
  Scalar slope() const { return pair.other_bias * slopes + pair.along() * edge + pair.other_norm * other_edge; }

  /// E[ρ(z) ρ(z′)].
  Scalar value() const { return pair.bias * slope() + pair.norm * (kink() + pair.along() * slopes); }

  /// The same with the two neurons exchanged.
  RampPair swapped() const {
    return {{pair.other_norm, pair.other_bias, pair.norm, pair.bias, pair.cosine, pair.sine},
            {region.other_height, region.height, region.other_offset, region.offset, region.other_share, region.share,
             region.probability},
            slopes,
            other_edge,
            edge,
            corner};
  }
};

/// A neuron whose weights and bias are all zero counts as lying below the kink.
template <class Scalar>
RampPair<Scalar> ramp_pair(const NeuronPair<Scalar>& pair, const Scalar& leak, const Scalar& other_leak) {
  const auto height = [](const Scalar& bias, const Scalar& norm) {
    if (norm > 0) return Scalar(bias / norm);
    return bias > 0 ? normal_horizon<Scalar>() : Scalar(-normal_horizon<Scalar>());
  };
  const Orthant<Scalar> region =
      orthant(height(pair.bias, pair.norm), height(pair.other_bias, pair.other_norm), pair.cosine, pair.sine);
  const Scalar jump = 1 - leak;
  const Scalar other_jump = 1 - other_leak;
  const Scalar crossing = jump * normal_density(region.height);
  const Scalar other_crossing = other_jump * normal_density(region.other_height);
  return {pair,
          region,
          leak * (other_leak + other_jump * region.other_share) + other_leak * jump * region.share +
              jump * other_jump * region.probability,
          crossing * (other_leak + other_jump * normal_cdf(region.offset)),
          other_crossing * (leak + jump * normal_cdf(region.other_offset)),
          crossing * other_jump * normal_density(region.offset)};
}

template <class Scalar>
RampPair<Scalar> ramp_pair(const NeuronPair<Scalar>& pair, const Scalar& leak) {
  return ramp_pair(pair, leak, leak);
}

template <class Scalar>
PairMoments<Scalar> ramp_moments(const NeuronPair<Scalar>& pair, const Scalar& leak, const Scalar& other_leak,
                                 Need need) {
  const RampPair<Scalar> ramps = ramp_pair(pair, leak, other_leak);
  const Scalar kink = ramps.kink();
  PairMoments<Scalar> moments;
  moments.value = ramps.value();
  moments.slope = {ramps.slope(), kink + pair.along() * ramps.slopes, pair.across() * ramps.slopes};
  if (need != Need::hessian) return moments;

  const Scalar& cosine = pair.cosine;
  const Scalar& sine = pair.sine;
  const Scalar& h = ramps.region.height;
  const RampPair<Scalar> swapped = ramps.swapped();
  moments.other_slope = {swapped.slope(), pair.norm * ramps.slopes + cosine * swapped.kink(), sine * swapped.kink()};

  const Scalar tilt = ramps.region.other_height * ramps.other_edge;
  const Scalar twist = sine * ramps.corner - cosine * tilt;
  moments.slopes = {ramps.slopes,
                    ramps.edge + cosine * ramps.other_edge,
                    sine * ramps.other_edge,
                    cosine * twist - h * ramps.edge,
                    sine * twist,
                    -sine * (sine * tilt + cosine * ramps.corner)};

  // ρ″(z) = ρ″(y)/|u| is a delta function at s = −h, and zero for a neuron that is only a bias.
  if (pair.norm > 0) {
    const Scalar mean = kink / pair.norm;
    const Scalar t = pair.across() * ramps.edge / pair.norm;
    moments.curvature = {mean, -h * mean, t, (h * h - 1) * mean, -h * t, pair.across() * ramps.corner / pair.norm};
  }
  return moments;
}

}  // namespace popgrad::detail
