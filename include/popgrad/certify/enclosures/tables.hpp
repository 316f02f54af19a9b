/// The means E[σ⁽ⁱ⁾(z) τ⁽ʲ⁾(z′)] that have a closed form: for a polynomial, and for ramps under normal noise.
#pragma once

#include <array>
#include <vector>

#include "popgrad/certify/enclosures/normal.hpp"
#include "popgrad/kernel/activation.hpp"

namespace popgrad::detail {

/// Entry (i, j) is E[σ⁽ⁱ⁾(z) τ⁽ʲ⁾(z′)]. Only those with i + j up to some order are set.
template <class Real>
using PairTable = std::array<std::array<Interval<Real>, 9>, 9>;

template <class Real>
PairTable<Real> transposed(PairTable<Real> table) {
  for (std::size_t i = 0; i < table.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) std::swap(table[i][j], table[j][i]);
  }
  return table;
}

/// An activation, and its normal argument z.
template <class Real>
struct NeuronLaw {
  using Bounds = Interval<Real>;

  const ActivationForm* form;
  Bounds mean;
  Bounds variance;

  /// The ramp is ρ(z) = tilt · z + bend · |z|.
  Bounds tilt() const { return (1 + Bounds(form->ramp.leak)) / 2; }
  Bounds bend() const { return (1 - Bounds(form->ramp.leak)) / 2; }

  bool is_sharp() const { return form->is_homogeneous(); }
  bool is_logistic() const {
    return form->family == ActivationForm::Family::blurred_ramp && form->ramp.noise == BlurredRamp::Noise::logistic;
  }

  /// Under normal noise, R(z) is the mean of ρ at a variable of this law.
  NeuronLaw blurred() const { return {form, mean, variance + square(Bounds(form->ramp.scale))}; }

  /// Under normal noise, σ⁽ⁿ⁾ needs the derivatives of R up to n plus this.
  int extra_order() const {
    return form->ramp.shape == BlurredRamp::Shape::ramp ? 0 : form->ramp.shape == BlurredRamp::Shape::step ? 1 : 2;
  }

  /// Under normal noise, a mean with σ⁽ⁿ⁾ from those with the derivatives of R.
  template <class Entry>
  Bounds shaped(int n, const Entry& entry) const {
    return extra_order() < 2 ? entry(n + extra_order()) : entry(n) - square(Bounds(form->ramp.scale)) * entry(n + 2);
  }
};

/// E ρ⁽ⁿ⁾(z) for n up to `last` at least. Stein's lemma turns z ρ⁽ⁿ⁾ = (2 − n) ρ⁽ⁿ⁻¹⁾ into a recurrence.
template <class Real>
std::vector<Interval<Real>> ramp_means(const NeuronLaw<Real>& z, int last) {
  using Bounds = Interval<Real>;
  const Bounds spread = sqrt(z.variance);
  const Bounds slope = z.tilt() + z.bend() * mean_sign(z.mean / spread);
  const Bounds crossing = 2 * z.bend() * bell(z.mean / spread);
  std::vector<Bounds> means{z.mean * slope + spread * crossing, slope, crossing / spread};
  for (int n = 2; n < last; ++n) means.push_back(-(z.mean * means[n] + (n - 2) * means[n - 1]) / z.variance);
  return means;
}

/// E σ⁽ⁿ⁾(z) for n up to `last`, for a polynomial or a ramp without logistic noise.
template <class Real>
std::vector<Interval<Real>> closed_means(const NeuronLaw<Real>& z, int last) {
  using Bounds = Interval<Real>;
  std::vector<Bounds> means(last + 1);
  if (z.form->is_polynomial()) {
    const AppellSum& sum = z.form->polynomial;
    std::vector<Bounds> basis(sum.terms());
    sum.basis_means(z.variance, z.mean, basis.data());
    Bounds factorial = 1;
    for (int n = 0; n <= last; factorial *= ++n) means[n] = factorial * sum.taylor_mean(basis.data(), n);
    return means;
  }
  const std::vector<Bounds> ramp = ramp_means(z.blurred(), last + z.extra_order());
  for (int n = 0; n <= last; ++n) means[n] = z.shaped(n, [&](int m) { return ramp[m]; });
  return means;
}

/// Adds Mehler's series Σₙ E σ⁽ⁿ⁺ⁱ⁾ E τ⁽ⁿ⁺ʲ⁾ covarianceⁿ/n!, which ends because σ is a polynomial with so many terms.
template <class Real>
void add_finite_series(const std::vector<Interval<Real>>& own, int terms, const std::vector<Interval<Real>>& other,
                       const Interval<Real>& covariance, int order, PairTable<Real>& table) {
  for (int i = 0; i <= order; ++i) {
    for (int j = 0; i + j <= order; ++j) {
      Interval<Real> sum;
      for (int n = terms - i - 1; n >= 0; --n) sum = sum * covariance / (n + 1) + own.at(n + i) * other.at(n + j);
      table[i][j] += sum;
    }
  }
}

/// Where σ is the sharp ramp of `z`, the recurrence of `ramp_means` gives the rows after `row` ≥ 1.
template <class Real>
void extend_rows(const NeuronLaw<Real>& z, const Interval<Real>& covariance, int row, int order,
                 PairTable<Real>& table) {
  for (int i = row; i < order; ++i) {
    for (int j = 0; i + j < order; ++j)
      table[i + 1][j] = -(z.mean * table[i][j] + covariance * table[i][j + 1] + (i - 2) * table[i - 1][j]) / z.variance;
  }
}

/// For two sharp ramps that are not parallel, the rows from 2 on. ρ″ is a delta function, so row 2 is conditional on
/// z = 0.
template <class Real>
void set_kink_rows(const NeuronLaw<Real>& z, const NeuronLaw<Real>& other, const Interval<Real>& covariance, int order,
                   PairTable<Real>& table) {
  const Interval<Real> density = ramp_means(z, 2)[2];
  const NeuronLaw<Real> on_kink{other.form, other.mean - covariance * z.mean / z.variance,
                                other.variance - square(covariance) / z.variance};
  const std::vector<Interval<Real>> means = ramp_means(on_kink, order - 2);
  for (int j = 0; j + 2 <= order; ++j) table[2][j] = density * means[j];
  extend_rows(z, covariance, 2, order, table);
}

/// E[ρ′(z) ρ′(z′)], where z and z′ have the means h and k in units of their spread.
template <class Real>
Interval<Real> mean_slope_product(const NeuronLaw<Real>& z, const NeuronLaw<Real>& other, const Interval<Real>& h,
                                  const Interval<Real>& k, const Interval<Real>& cosine, const Interval<Real>& sine) {
  return z.tilt() * (other.tilt() + other.bend() * mean_sign(k)) +
         z.bend() * (other.tilt() * mean_sign(h) + other.bend() * mean_sign_product(h, k, cosine, sine));
}

/// For two ramps under normal noise, of which one may be sharp. With their noise they are never parallel.
template <class Real>
PairTable<Real> normal_table(const NeuronLaw<Real>& first, const NeuronLaw<Real>& second,
                             const Interval<Real>& covariance, int order) {
  using Bounds = Interval<Real>;
  const NeuronLaw<Real> z = first.blurred();
  const NeuronLaw<Real> other = second.blurred();
  const int last = (std::max)(3, order + z.extra_order() + other.extra_order());
  PairTable<Real> ramps{};
  set_kink_rows(other, z, covariance, last, ramps);
  ramps = transposed(ramps);
  set_kink_rows(z, other, covariance, last, ramps);
  const Bounds cosine = covariance / sqrt(z.variance * other.variance);
  ramps[1][1] = mean_slope_product(z, other, z.mean / sqrt(z.variance), other.mean / sqrt(other.variance), cosine,
                                   sqrt(1 - square(cosine)));
  ramps[0][1] = z.mean * ramps[1][1] + z.variance * ramps[2][1] + covariance * ramps[1][2];
  ramps[1][0] = other.mean * ramps[1][1] + other.variance * ramps[1][2] + covariance * ramps[2][1];
  ramps[0][0] = z.mean * ramps[1][0] + z.variance * ramps[2][0] + covariance * ramps[1][1];

  PairTable<Real> table{};
  for (int i = 0; i <= order; ++i) {
    for (int j = 0; i + j <= order; ++j)
      table[i][j] = z.shaped(i, [&](int m) { return other.shaped(j, [&](int n) { return ramps[m][n]; }); });
  }
  return table;
}

}  // namespace popgrad::detail
