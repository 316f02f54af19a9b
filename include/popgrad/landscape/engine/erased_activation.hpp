/// An activation with the fast paths that it has. Only these are compiled for each type of activation.
#pragma once

#include "popgrad/kernel/activation.hpp"
#include "popgrad/landscape/engine/network_tiles.hpp"
#include "popgrad/landscape/series/expansion.hpp"

namespace popgrad::detail {

template <class Scalar>
struct ErasedActivation : AnyActivation<Scalar> {
  /// Of a standardised teacher without biases. Empty if the activation has no tiles.
  std::function<std::shared_ptr<const NetworkTiles<Scalar>>(const char* function, const Network<Scalar>&)> make_tiles;
  /// Only for floats and doubles.
  Expansion<Lanes<double>> expansion{};
  /// For floats, the same in doubles. A user's activation may have only the digits of a float, and has none.
  std::shared_ptr<const ErasedActivation<double>> in_doubles;
  /// See ResidualKernel.
  typename ResidualKernel<Scalar>::Mixed mixed = nullptr;

  template <class Activation>
  ErasedActivation(const Activation& activation) : AnyActivation<Scalar>(activation) {
    using Own = Kernel<Activation>;
    if constexpr (is_vectorised<Scalar>) {
      expansion = expansion_of<Scalar, Lanes<double>>(activation);
      if constexpr (Own::homogeneous) {
        make_tiles = [leak = Scalar(Own::leak(activation))](const char* function, const Network<Scalar>& teacher) {
          return std::make_shared<RampTiles<Scalar>>(function, teacher, leak);
        };
      } else if constexpr (std::is_same_v<Activation, Erf>) {
        make_tiles = [](const char* /*function*/, const Network<Scalar>& teacher) {
          return std::make_shared<ErfTiles<Scalar>>(teacher);
        };
      }
    }
    if constexpr (std::is_same_v<Scalar, float> && !Own::integrated) {
      in_doubles = std::make_shared<ErasedActivation<double>>(activation);
    }
  }

  /// A copy that can be paired with another activation.
  static std::shared_ptr<const ErasedActivation> for_teacher(ErasedActivation activation) {
    activation.mixed = &integrate_moments<Scalar>;
    if constexpr (std::is_same_v<Scalar, float>) {
      if (activation.in_doubles) activation.in_doubles = ErasedActivation<double>::for_teacher(*activation.in_doubles);
    }
    return std::make_shared<ErasedActivation>(std::move(activation));
  }
};

}  // namespace popgrad::detail
