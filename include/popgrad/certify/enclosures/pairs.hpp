/// Encloses what a pair of neurons contributes to the loss and its derivatives, under any built-in activations.
#pragma once

#include <optional>

#include "popgrad/certify/enclosures/waves.hpp"
#include "popgrad/core/angles.hpp"
#include "popgrad/kernel/pair/moments.hpp"

namespace popgrad::detail {

/// How far the means of an evaluation go.
struct Depth {
  int order;  ///< of the derivatives of a pair, added up: 2 for the gradient and 4 for the Hessian
  int last;   ///< of those of one neuron; `order` plus 2, or plus the degree of a polynomial
  int bits;   ///< to which sums of waves are carried
};

/// A neuron on standard inputs, with its own means.
template <class Real>
struct EnclosedNeuron : NeuronLaw<Real> {
  using Bounds = Interval<Real>;

  Vector<Bounds> weights;
  Bounds top;
  std::vector<Bounds> means;  ///< E σ⁽ⁿ⁾(z)
  std::optional<Waves<Real>> waves;
  std::vector<Bounds> wave_means;

  EnclosedNeuron(const ActivationForm& activation, Vector<Bounds> its_weights, const Bounds& bias,
                 const Bounds& its_top, Depth depth)
      : NeuronLaw<Real>{&activation, bias, its_weights.squaredNorm()}, weights(std::move(its_weights)), top(its_top) {
    if (!this->is_logistic()) {
      means = closed_means<Real>(*this, depth.last);
      return;
    }
    waves.emplace(*this, depth.order, depth.last, depth.bits);
    means.assign(depth.last + 1, Bounds::whole());
    if (!waves->is_known()) return;
    wave_means = waves->wave_means();
    for (std::size_t n = 0; n < means.size(); ++n) {
      means[n] = wave_means[n] + plus_or_minus(waves->alias);
      if (n < waves->quadratic.size()) means[n] += waves->quadratic[n];
    }
  }
};

/// The second neuron has logistic noise. With q for a quadratic part and w for the waves,
/// E[σ τ] = E[σ q′] + E[q w′] + E[w w′] + E[(σ − σ̃) w′] + E[σ (τ − τ̃)], and the last two are bounded.
template <class Real>
PairTable<Real> wave_table(const EnclosedNeuron<Real>& z, const EnclosedNeuron<Real>& other,
                           const Interval<Real>& covariance, int order, int bits) {
  using Bounds = Interval<Real>;
  const Waves<Real>& theirs = *other.waves;
  const int rows = z.is_sharp() ? (std::min)(order, 1) : order;
  std::optional<Waves<Real>> made;
  if (!z.waves && theirs.is_known()) {
    const Bounds highest = abs(covariance) / z.variance * theirs.spacing * theirs.count() +
                           sqrt(WaveProducts<Real>::cutoff(bits) / z.variance);
    made.emplace(z, rows, rows, bits, z.is_sharp() ? static_cast<double>(highest.upper()) : 0);
  }
  const std::optional<Waves<Real>>& own = z.waves ? z.waves : made;
  PairTable<Real> table{};
  Bounds error = Bounds::whole();
  if (theirs.is_known() && own->is_known()) {
    const auto terms = [](const Waves<Real>& waves) { return static_cast<int>(waves.quadratic.size()); };
    add_finite_series(theirs.quadratic, terms(theirs), z.means, covariance, order, table);
    table = transposed(table);
    add_finite_series(own->quadratic, terms(*own), other.wave_means, covariance, order, table);
    error = plus_or_minus(WaveProducts<Real>(z, *own, other, theirs, covariance).add_to(table, rows, order, bits) +
                          own->alias * theirs.tails[0] + own->norm * theirs.alias);
  }
  for (int i = 0; i <= rows; ++i) {
    for (int j = 0; i + j <= order; ++j) table[i][j] += error;
  }
  if (z.is_sharp()) extend_rows<Real>(z, covariance, 1, order, table);
  return table;
}

/// The neurons must not both be sharp ramps.
template <class Real>
PairTable<Real> pair_table(const EnclosedNeuron<Real>& z, const EnclosedNeuron<Real>& other,
                           const Interval<Real>& covariance, int order, int bits) {
  if (z.form->is_polynomial()) {
    PairTable<Real> table{};
    add_finite_series(z.means, static_cast<int>(z.form->polynomial.terms()), other.means, covariance, order, table);
    return table;
  }
  if (other.form->is_polynomial() || (z.is_logistic() && !other.is_logistic()))
    return transposed(pair_table(other, z, covariance, order, bits));
  if (other.is_logistic()) return wave_table(z, other, covariance, order, bits);
  return normal_table<Real>(z, other, covariance, order);
}

/// The PairMoments, but for `other_slope`, with two vectors that take the place of e and n in their meaning.
template <class Real>
struct FramedMoments {
  PairMoments<Interval<Real>> of;
  Vector<Interval<Real>> e;
  Vector<Interval<Real>> n;
};

/// By Stein's lemma E[g(z, z′) x] = E[∂g/∂z] u + E[∂g/∂z′] v, so the two vectors are the neurons' weights.
template <class Real>
FramedMoments<Real> table_moments(const PairTable<Real>& t, const EnclosedNeuron<Real>& z,
                                  const EnclosedNeuron<Real>& other) {
  const auto at = [&](int i, int j) -> HermiteMoments<Interval<Real>> {
    return {t[i][j], t[i + 1][j], t[i][j + 1], t[i + 2][j], t[i + 1][j + 1], t[i][j + 2]};
  };
  return {{t[0][0], at(1, 0), {}, at(1, 1), at(2, 0)}, z.weights, other.weights};
}

/// x/sin θ, which where θ may be 0 still has the sign of x.
template <class Real>
Interval<Real> over_sine(const Interval<Real>& x, const Interval<Real>& sine) {
  if (sine > 0 || x.contains(0)) return x / sine;
  if (x < 0) return -over_sine(-x, sine);
  return {(x / (std::max)(sine.upper(), half_to_the<Real>(2 * series_bits<Real>).upper())).lower(), infinity<Real>()};
}

/// Two sharp ramps, by the formulas of kernel/pair/ramp.hpp. Where the kinks may coincide, the mean sign of one
/// pre-activation on the other's kink is unknown. Only the sum of those two signs matters then, and it is near 0.
template <class Real>
FramedMoments<Real> sharp_moments(const EnclosedNeuron<Real>& z, const EnclosedNeuron<Real>& other) {
  using Bounds = Interval<Real>;
  const Bounds norm = sqrt(z.variance);
  // A constant neuron has an infinite height, and the product of that with a norm of 0 is not 0.
  const Bounds other_norm = other.variance == 0 && other.mean != 0 ? Bounds::whole() : sqrt(other.variance);
  FramedMoments<Real> m{{}, z.weights / norm, {}};
  const Vector<Bounds> f = other.weights / other_norm;
  const Angle<Bounds> angle = &z == &other ? Angle<Bounds>{0, 0, 1} : angle_between<false>(m.e, f);
  set_normal(m.e, f, angle, m.n);
  const Bounds& cosine = angle.cosine;
  const Bounds& sine = angle.sine;
  const Bounds h = z.mean / norm;
  const Bounds k = other.mean / other_norm;

  const Bounds offset = over_sine(k - cosine * h, sine);
  const Bounds other_offset = over_sine(h - cosine * k, sine);
  const Bounds sign = mean_sign(offset);
  const Bounds other_sign = mean_sign(other_offset);
  const int side = sign_of(cosine.midpoint()) < 0 ? -1 : 1;
  const Bounds gap = (k + side * h) * sine / (1 + side * cosine);  // offset + side · other_offset
  const Bounds signs = intersection(sign + side * other_sign, 2 * gap * bell(hull(offset, -side * other_offset)));
  const Bounds crossing = 2 * z.bend() * bell(h);
  const Bounds other_crossing = 2 * other.bend() * bell(k);
  // x E[ρ″(y) ρ′(y′)] + x′ E[ρ′(y) ρ″(y′)].
  const auto edges = [&](const Bounds& x, const Bounds& other_x) {
    const Bounds own = x * crossing * other.bend();
    return x * crossing * other.tilt() + other_x * other_crossing * z.tilt() + own * signs +
           (other_x * other_crossing * z.bend() - side * own) * other_sign;
  };
  const Bounds edge = crossing * (other.tilt() + other.bend() * sign);
  const Bounds other_edge = other_crossing * (z.tilt() + z.bend() * other_sign);
  const Bounds corner = 2 * crossing * other.bend() * bell(offset);
  const Bounds slopes = mean_slope_product<Real>(z, other, h, k, cosine, sine);

  const Bounds kink = (k - cosine * h) * edge + sine * corner;
  const HermiteMoments<Bounds> slope{k * slopes + edges(cosine, 1), kink + cosine * slopes, sine * slopes};
  m.of.slope = slope.times(other_norm);
  m.of.value = z.mean * m.of.slope.mean + norm * m.of.slope.s;
  m.of.slopes = {slopes,
                 edges(1, cosine),
                 sine * other_edge,
                 cosine * sine * corner - edges(h, square(cosine) * k),
                 sine * (sine * corner - cosine * k * other_edge),
                 -sine * (sine * k * other_edge + cosine * corner)};
  const HermiteMoments<Bounds> curvature{kink,         -h * kink, sine * edge, (square(h) - 1) * kink, -h * sine * edge,
                                         sine * corner};
  m.of.curvature = curvature.times(other_norm / norm);
  return m;
}

}  // namespace popgrad::detail
