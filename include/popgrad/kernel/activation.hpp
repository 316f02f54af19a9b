/// Any activation behind one type, so that the sums over pairs and the solvers are compiled once for each scalar.
#pragma once

#include <functional>

#include "popgrad/kernel/pair/biased_relu.hpp"
#include "popgrad/kernel/pair/custom.hpp"

namespace popgrad::detail {

template <class Scalar>
struct AnyActivation {
  using Moments = std::function<PairMoments<Scalar>(const NeuronPair<Scalar>&, Need)>;

  std::function<Scalar(const Scalar&)> value;
  std::function<Scalar(const Scalar&)> derivative;
  Moments moments;
  /// Of a pair from `against_bias`: the moments against the constant `level`, from which an output bias is built.
  Moments constant_moments;
  Scalar level{1};
  bool homogeneous;
  Parity parity;
  Index cost;

  template <class Activation>
  AnyActivation(const char* function, const Activation& activation)
      : value([activation](const Scalar& z) { return Scalar(activation.value(z)); }),
        derivative([activation](const Scalar& z) { return Scalar(activation.derivative(z)); }),
        moments([activation](const NeuronPair<Scalar>& pair, Need need) {
          return Kernel<Activation>::moments(activation, pair, need);
        }),
        homogeneous(Kernel<Activation>::homogeneous),
        parity(Kernel<Activation>::parity),
        cost(Kernel<Activation>::cost) {
    using std::sqrt;
    static_assert(is_activation<Activation, Scalar>,
                  "popgrad: an activation needs the const members value(z), derivative(z) and second_derivative(z)");
    Kernel<Activation>::check(function, activation);
    if constexpr (Kernel<Activation>::integrated) {
      constant_moments = [activation](const NeuronPair<Scalar>& pair, Need need) {
        HermiteTable<Scalar> one = HermiteTable<Scalar>::Zero();
        one(0, 0) = 1;
        return integrate_moments(activation, pair, need, &one);
      };
    } else {
      // The bias neuron is a constant already: every activation with a kernel of its own is positive at 1.
      constant_moments = moments;
      level = sqrt(moments(against_bias(Scalar(0), Scalar(1)), Need::loss).value);
    }
  }
};

}  // namespace popgrad::detail
