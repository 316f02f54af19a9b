/// ReLU with biases, in closed form by the bivariate normal distribution.
#pragma once

#include "popgrad/kernel/pair/ramp.hpp"
#include "popgrad/kernel/relu.hpp"

namespace popgrad::detail {

template <>
struct Kernel<Relu> : KernelDefaults {
  static constexpr const char* name = "Relu";
  static constexpr bool homogeneous = true;
  static double leak(Relu /*activation*/) { return 0; }

  template <class Scalar>
  static PairMoments<Scalar> moments(Relu activation, const NeuronPair<Scalar>& pair, Need need) {
    return ramp_moments(pair, Scalar(leak(activation)), need);
  }
};

}  // namespace popgrad::detail
