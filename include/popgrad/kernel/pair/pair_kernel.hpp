/// Chooses the formula for a pair of neurons from the forms of their activations.
#pragma once

#include <optional>

#include "popgrad/kernel/pair/custom.hpp"
#include "popgrad/kernel/pair/mixture_table.hpp"
#include "popgrad/kernel/polynomial.hpp"

namespace popgrad::detail {

/// E[σ⁽ⁱ⁾(z) τ⁽ʲ⁾(z′)] = Σ_n E σ⁽ⁿ⁺ⁱ⁾ E τ⁽ⁿ⁺ʲ⁾ (u·v)ⁿ/n!.
template <class Scalar>
PairMoments<Scalar> polynomial_moments(const AppellSum& sigma, const AppellSum& tau, const NeuronPair<Scalar>& pair,
                                       Need need) {
  const std::vector<Scalar> own = sigma.derivative_means(pair.norm, pair.bias);
  const std::vector<Scalar> other = tau.derivative_means(pair.other_norm, pair.other_bias);
  const Scalar overlap = pair.norm * pair.along();
  return smooth_moments(pair, need, [&](int i, int j) {
    Scalar sum(0);
    for (auto n = static_cast<int>(std::min(sigma.terms() - i, tau.terms() - j)) - 1; n >= 0; --n) {
      sum = sum * overlap / (n + 1) + own[n + i] * other[n + j];
    }
    return sum;
  });
}

/// `mixture_table`, or a quicker copy of it.
template <class Scalar>
using MixtureTable = DerivativeTable<Scalar> (*)(const BlurredRamp&, const BlurredRamp&, const NeuronPair<Scalar>&,
                                                 int);

/// Whether pairs of these two need no quadrature.
inline bool has_formula(const ActivationForm& sigma, const ActivationForm& tau) {
  return !sigma.is_own() && !tau.is_own() && sigma.is_polynomial() == tau.is_polynomial();
}

/// The first neuron has the activation σ, and the second τ.
template <class Scalar>
PairMoments<Scalar> pair_moments(const AnyActivation<Scalar>& sigma, const AnyActivation<Scalar>& tau,
                                 const NeuronPair<Scalar>& pair, Need need,
                                 MixtureTable<Scalar> table_of = mixture_table<Scalar>) {
  if (!has_formula(sigma, tau)) return integrate_moments(sigma, tau, pair, need);
  if (sigma.is_polynomial()) return polynomial_moments(sigma.polynomial, tau.polynomial, pair, need);
  if (sigma.is_homogeneous() && tau.is_homogeneous()) {
    if (pair.norm == 0 && pair.bias == 0 && sigma.ramp.slope_at_zero == 0) return {};
    return ramp_moments(pair, Scalar(sigma.ramp.leak), Scalar(tau.ramp.leak), need);
  }
  // The table of a sharp ramp divides by powers of its norm.
  if ((sigma.is_homogeneous() && pair.norm < epsilon<Scalar>()) ||
      (tau.is_homogeneous() && pair.other_norm < epsilon<Scalar>())) {
    return integrate_moments(sigma, tau, pair, need);
  }
  const DerivativeTable<Scalar> table = table_of(sigma.ramp, tau.ramp, pair, derivatives_for(need));
  return smooth_moments(pair, need, [&](int i, int j) -> Scalar { return table(i, j); });
}

/// Of a pair from `against_bias`: the moments against the constant 1, from which an output bias is built.
template <class Scalar>
PairMoments<Scalar> constant_moments(const AnyActivation<Scalar>& sigma, const NeuronPair<Scalar>& pair, Need need) {
  static const AnyActivation<Scalar> one(Polynomial{1});
  if (sigma.is_own() || sigma.is_polynomial()) return pair_moments(sigma, one, pair, need);
  // The neuron that is only the bias 1 is a constant, and every ramp, sharp or blurred, is positive there.
  return pair_moments(sigma, sigma, pair, need).times(1 / sigma.value(Scalar(1)));
}

/// Gives the moments of any pair of a residual's neurons, whose students and teachers may differ in their activation.
template <class Scalar>
struct ResidualKernel {
  /// Stands for the constant 1 as a partner.
  static constexpr Index constant = -1;

  const AnyActivation<Scalar>* student;
  const AnyActivation<Scalar>* teacher;
  /// The time of one pair in multiplications, roughly. It decides when threads start.
  Index cost = !has_formula(*student, *teacher)                      ? 5'000'000
               : student->ramp.noise == BlurredRamp::Noise::logistic ? 500'000
                                                                     : 2'000;
  MixtureTable<Scalar> table_of = mixture_table<Scalar>;
  /// If set, it is asked first for each pair of neurons p and q.
  std::function<std::optional<PairMoments<Scalar>>(Index p, Index q, const NeuronPair<Scalar>&)> shortcut{};

  /// The first `students` neurons are students.
  PairMoments<Scalar> moments(Index students, Index p, Index q, const NeuronPair<Scalar>& pair, Need need) const {
    if (shortcut) {
      if (const auto found = shortcut(p, q, pair)) return *found;
    }
    const AnyActivation<Scalar>& own = p < students ? *student : *teacher;
    if (q == constant) return constant_moments(own, pair, need);
    return pair_moments(own, q < students ? *student : *teacher, pair, need, table_of);
  }
};

}  // namespace popgrad::detail
