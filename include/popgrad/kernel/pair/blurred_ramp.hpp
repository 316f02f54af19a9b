/// Pairs of ramps blurred by Gaussian noise: R(z) = E ρ(z + τξ) for a standard normal ξ.
///
/// Erf and Gelu are derivatives of such a ramp, and the activations under logistic noise are mixtures of them. The
/// noise only widens each pre-activation, so every E[R⁽ⁱ⁾(z) R⁽ʲ⁾(z′)] is a moment of two sharp ramps that are never
/// quite parallel.
#pragma once

#include <algorithm>

#include "popgrad/kernel/pair/ramp.hpp"

namespace popgrad::detail {

/// Entry (i, j) is the mean of the i-th derivative at z times the j-th at z′.
template <class Scalar>
using DerivativeTable = Eigen::Matrix<Scalar, 7, 7>;

/// How many derivatives of the activation `smooth_moments` reads.
constexpr int derivatives_for(Need need) { return 2 * static_cast<int>(need); }

/// A pre-activation with its noise.
template <class Scalar>
struct Blurred {
  Scalar spread;  ///< its standard deviation, √(|u|² + τ²)
  Scalar signal;  ///< |u| / spread
  Scalar noise;   ///< τ / spread
};

template <class Scalar>
Blurred<Scalar> blurred(const Scalar& norm, const Scalar& blur) {
  using std::hypot;
  const Scalar spread = hypot(norm, blur);
  return {spread, norm / spread, blur / spread};
}

/// Since y ρ⁽ⁱ⁾(y) = (2 − i) ρ⁽ⁱ⁻¹⁾(y), integration by parts ties each entry to its neighbours. This runs those
/// recurrences down the columns 2 to `last_column`, where they are the ones of the bivariate Hermite polynomials.
template <class Scalar, class Table>
void extend_inner_columns(const RampPair<Scalar>& ramps, int last_row, int last_column, Table&& table) {
  const Scalar own = 1 / (ramps.pair.norm * ramps.pair.sine);
  const Scalar other = ramps.pair.cosine / ramps.pair.across();
  for (int j = 2; j <= last_column; ++j) {
    for (int i = 2; i < last_row; ++i) {
      table(i + 1, j) = own * ((j - 2) * other * table(i, j - 1) - (i - 2) * own * table(i - 1, j) -
                               ramps.region.other_offset * table(i, j));
    }
  }
}

/// Fills the columns 1 and 0 from column 2.
template <class Scalar, class Table>
void fill_outer_columns(const RampPair<Scalar>& ramps, int last_row, Table&& table) {
  const Scalar inverse = 1 / ramps.pair.norm;
  table(2, 0) = ramps.kink() * inverse;
  table(2, 1) = ramps.edge * inverse;
  for (int j = 1; j >= 0; --j) {
    for (int i = 2; i < last_row; ++i) {
      table(i + 1, j) = -inverse * ((i - 2) * inverse * table(i - 1, j) + ramps.region.height * table(i, j) +
                                    ramps.pair.along() * table(i, j + 1));
    }
  }
}

/// The table of two blurred ramps with these slopes below zero, up to the derivative `last` of each.
template <class Scalar>
DerivativeTable<Scalar> blurred_ramp_table(const NeuronPair<Scalar>& pair, const Blurred<Scalar>& z,
                                           const Blurred<Scalar>& other, const Scalar& leak, const Scalar& other_leak,
                                           int last) {
  using std::sqrt;
  const Scalar aside = other.signal * pair.sine;
  const Scalar sine = sqrt(z.noise * z.noise + z.signal * z.signal * (other.noise * other.noise + aside * aside));
  const RampPair<Scalar> ramps = ramp_pair<Scalar>(
      {z.spread, pair.bias, other.spread, pair.other_bias, z.signal * other.signal * pair.cosine, sine}, leak,
      other_leak);

  DerivativeTable<Scalar> table = DerivativeTable<Scalar>::Zero();
  table(0, 0) = ramps.value();
  table(1, 1) = ramps.slopes;
  const RampPair<Scalar> swapped = ramps.swapped();
  table(1, 0) = ramps.slope();
  table(0, 1) = swapped.slope();
  if (last < 2) return table;
  table(2, 2) = ramps.corner / (z.spread * sine * other.spread);
  extend_inner_columns(swapped, last, 2, table.transpose());
  extend_inner_columns(ramps, last, last, table);
  fill_outer_columns(ramps, last, table);
  fill_outer_columns(swapped, last, table.transpose());
  return table;
}

/// The moments of a smooth activation from entry(i, j) = E[σ⁽ⁱ⁾(z) σ⁽ʲ⁾(z′)], by Stein's lemma: E[g s] = E[∂g/∂s].
template <class Scalar, class Entry>
PairMoments<Scalar> smooth_moments(const NeuronPair<Scalar>& pair, Need need, const Entry& entry) {
  const Scalar along = pair.along();
  const Scalar across = pair.across();
  const auto by_s = [&](int i, int j) -> Scalar { return pair.norm * entry(i + 1, j) + along * entry(i, j + 1); };
  const auto first_order = [&](int i, int j) -> HermiteMoments<Scalar> {
    return {entry(i, j), by_s(i, j), across * entry(i, j + 1)};
  };
  const auto second_order = [&](int i, int j) {
    HermiteMoments<Scalar> moments = first_order(i, j);
    moments.ss = pair.norm * by_s(i + 1, j) + along * by_s(i, j + 1);
    moments.st = across * by_s(i, j + 1);
    moments.tt = across * across * entry(i, j + 2);
    return moments;
  };
  if (need == Need::loss) return {entry(0, 0)};
  if (need == Need::gradient) return {entry(0, 0), first_order(1, 0)};
  return {entry(0, 0), first_order(1, 0), first_order(0, 1), second_order(1, 1), second_order(2, 0)};
}

}  // namespace popgrad::detail
