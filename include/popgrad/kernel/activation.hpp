/// Any activation behind one type, so that the sums over pairs and the solvers are compiled once for each scalar.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "popgrad/kernel/pair/biased_relu.hpp"
#include "popgrad/kernel/pair/custom.hpp"

namespace popgrad::detail {

template <class Scalar>
struct AnyActivation {
  using Moments = std::function<PairMoments<Scalar>(const NeuronPair<Scalar>&, Need)>;

  std::function<Scalar(const Scalar&)> value;
  std::function<Scalar(const Scalar&)> derivative;
  Pointwise<Scalar> pointwise;
  /// Throws for parameters that are out of range. `argument` is what the message calls the activation.
  std::function<void(const char* function, const char* argument)> check;
  Moments moments;
  /// Of a pair from `against_bias`: the moments against the constant 1, from which an output bias is built.
  Moments constant_moments;
  std::string name;
  bool homogeneous;
  bool integrated;
  bool polynomial;
  Parity parity;
  Index cost;
  std::vector<double> coefficients;  ///< of a polynomial, as an AppellSum
  int basis_variance = 0;

  template <class Activation, class Own = Kernel<Activation>>
  explicit AnyActivation(const Activation& activation)
      : value([activation](const Scalar& z) { return Scalar(activation.value(z)); }),
        derivative([activation](const Scalar& z) { return Scalar(activation.derivative(z)); }),
        pointwise(Pointwise<Scalar>::of(activation)),
        check([activation](const char* function, const char* argument) { Own::check(function, argument, activation); }),
        name(Own::name),
        homogeneous(Own::homogeneous),
        integrated(Own::integrated),
        polynomial(Own::polynomial),
        parity(Own::parity),
        cost(Own::cost) {
    static_assert(is_activation<Activation, Scalar>,
                  "popgrad: an activation needs the const members value(z), derivative(z) and second_derivative(z)");
    using Pair = NeuronPair<Scalar>;
    if constexpr (Own::homogeneous) pointwise.kink = 1 - Scalar(Own::leak(activation));
    if constexpr (Own::integrated) {
      const auto against = [sigma = pointwise](const Pointwise<Scalar>& other) {
        return [sigma, other](const Pair& pair, Need need) { return integrate_moments(sigma, other, pair, need); };
      };
      moments = against(pointwise);
      constant_moments = against(Pointwise<Scalar>::one());
    } else {
      moments = [activation](const Pair& pair, Need need) { return Own::moments(activation, pair, need); };
      constant_moments = [activation](const Pair& pair, Need need) {
        if constexpr (Own::polynomial) {
          return Own::constant_moments(activation, pair, need);
        } else {
          // The neuron that is only the bias 1 is a constant, and every other built-in activation is positive there.
          return Own::moments(activation, pair, need).times(1 / activation.value(Scalar(1)));
        }
      };
    }
    if constexpr (Own::polynomial) {
      name = Own::name_of(activation);
      coefficients = activation.coefficients;
      basis_variance = Own::sum(activation).variance;
      parity = Own::parity_of(activation);
    }
  }

  /// Two of a user's are never known to be the same.
  bool is_same_as(const AnyActivation& other) const {
    return !integrated && name == other.name && (!homogeneous || value(Scalar(-1)) == other.value(Scalar(-1)));
  }
};

/// Gives the moments of any pair of a residual's neurons, whose students and teachers may differ in their activation.
template <class Scalar>
struct ResidualKernel {
  using Mixed = PairMoments<Scalar> (*)(const Pointwise<Scalar>&, const Pointwise<Scalar>&, const NeuronPair<Scalar>&,
                                        Need);
  /// Stands for the constant 1 as a partner.
  static constexpr Index constant = -1;

  const AnyActivation<Scalar>* student;
  const AnyActivation<Scalar>* teacher;
  /// `integrate_moments` if the two differ, and otherwise null, so that it is compiled only where it may be needed.
  Mixed mixed;
  Index cost;
  /// If set, it is asked first for each pair of neurons p and q.
  std::function<std::optional<PairMoments<Scalar>>(Index p, Index q, const NeuronPair<Scalar>&)> shortcut{};

  /// The first `students` neurons are students.
  PairMoments<Scalar> moments(Index students, Index p, Index q, const NeuronPair<Scalar>& pair, Need need) const {
    if (shortcut) {
      if (const auto found = shortcut(p, q, pair)) return *found;
    }
    const AnyActivation<Scalar>* own = p < students ? student : teacher;
    const AnyActivation<Scalar>* other = q < students ? student : teacher;
    if (q == constant) return own->constant_moments(pair, need);
    return own == other ? own->moments(pair, need) : mixed(own->pointwise, other->pointwise, pair, need);
  }
};

}  // namespace popgrad::detail
