/// An activation as a mixture of blurred ramps, from which simd/series/ramp_expansion.hpp finds its Hermite series.
#pragma once

#include <vector>

#include "popgrad/kernel/activation.hpp"

namespace popgrad::detail {

template <class Scalar>
struct MixtureNode {
  Scalar blur;
  Scalar weight;
};

/// R(z) = Σ weight · E ρ(z + blur · ξ) for a standard normal ξ, where ρ(z) is z above 0 and leak · z below.
/// The shape applies to each term R_τ of the sum: a step is Σ weight · R_τ′, and a gelu is Σ weight · (R_τ − τ² R_τ″).
struct RampMixture {
  using Shape = BlurredRamp::Shape;

  static constexpr std::size_t most_nodes = 32;

  Shape shape;
  double leak;
  std::vector<MixtureNode<double>> nodes;  ///< by increasing blur
};

}  // namespace popgrad::detail
