/// An activation as a mixture of blurred ramps, from which simd/series/ramp_expansion.hpp finds its Hermite series.
#pragma once

#include <vector>

namespace popgrad::detail {

template <class Scalar>
struct MixtureNode {
  Scalar blur;
  Scalar weight;
};

/// R(z) = Σ weight · E ρ(z + blur · ξ) for a standard normal ξ, where ρ(z) is z above 0 and leak · z below.
struct RampMixture {
  enum class Form {
    ramp,  ///< σ = R
    step,  ///< σ = R′, with a leak of −1
    gelu   ///< σ = R − R″, with one blur of 1 and no leak
  };
  static constexpr std::size_t most_nodes = 32;

  Form form;
  double leak;
  std::vector<MixtureNode<double>> nodes;  ///< by increasing blur
};

}  // namespace popgrad::detail
