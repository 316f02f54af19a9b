/// How an activation's neurons are expanded in Hermite polynomials: by recurrence, exactly, or by quadrature.
/// Series are kept in doubles, also for a network of floats.
#pragma once

#include <functional>

#include "popgrad/core/parallel.hpp"
#include "popgrad/kernel/pair/mixture_table.hpp"
#include "popgrad/kernel/pair/pointwise.hpp"
#include "popgrad/simd/series/ramp_expansion.hpp"

namespace popgrad::detail {

template <class Vec>
struct Expansion {
  /// Calls σ's derivatives only as far as `need`. Throws QuadratureFailure if a user's activation cannot be expanded.
  std::function<void(const NeuronLaws&, Need need, const SeriesGoal&, HermiteSeries<Vec>&)> expand;
  /// The least length ℓ. It is 0 where ℓ has to be the norm.
  double least_length;
  /// Beyond this many chunks a pair is quicker by its own formula.
  Index most_chunks;
  bool is_finite_series;
};

/// Any length keeps a tiny neuron's digits. Under this one, ℓ⁴ stays far from underflow.
inline constexpr double least_smooth_length = 0x1p-30;

template <class Vec, class Scalar>
Expansion<Vec> sharp_ramp_expansion(const AnyActivation<Scalar>& activation) {
  const RampExpansion<Vec> ramps(mixture_of(activation.ramp));
  const auto expand = [=](const NeuronLaws& neurons, Need, const SeriesGoal& goal, HermiteSeries<Vec>& series) {
    ramps(neurons, goal, series);
    for (Index p = 0; p < neurons.count; ++p) {
      if (neurons.squared_norms[p] > 0) continue;
      const auto bias = static_cast<Scalar>(neurons.biases[p]);
      series.set_constant(p, neurons.lengths[p], activation.value(bias), activation.derivative(bias), 0);
    }
  };
  return {expand, 0, 24, false};
}

template <class Vec>
Expansion<Vec> blurred_ramp_expansion(const RampMixture& mixture) {
  const auto expand = [ramps = RampExpansion<Vec>(mixture)](const NeuronLaws& neurons, Need, const SeriesGoal& goal,
                                                            HermiteSeries<Vec>& series) {
    ramps(neurons, goal, series);
  };
  return {expand, least_smooth_length, mixture.nodes.size() > 1 ? 192 : 32, false};
}

template <class Vec>
Expansion<Vec> polynomial_expansion(const AppellSum& sigma) {
  const auto expand = [sigma](const NeuronLaws& neurons, Need, const SeriesGoal&, HermiteSeries<Vec>& series) {
    series.reshape(neurons.count, std::max<Index>(1, (sigma.terms() + chunk_terms - 2) / chunk_terms));
    series.set_zero();
    for (Index chunk = 0; chunk < series.chunks(); ++chunk) std::fill_n(series.tails(chunk), neurons.count, 1);
    const double* const roots = square_roots();
    std::vector<double> means(sigma.terms());
    for (Index p = 0; p < neurons.count; ++p) {
      sigma.basis_means(neurons.squared_norms[p], neurons.biases[p], means.data());
      double factor = 1;
      for (Index n = 0; n < sigma.terms(); factor *= neurons.lengths[p] * roots[++n]) {
        series(p, n) = factor * sigma.taylor_mean(means.data(), n);
      }
    }
  };
  return {expand, least_smooth_length, most_chunks, true};
}

/// A user's activation. The highest derivative that is needed is expanded and then integrated term by term, so that no
/// rounding error is divided by a small norm. The tails are the energy that the terms leave of its mean square.
/// Across a jump of σ′ that derivative is at most the first, whose coefficients hold the jump's part in σ″ too.
template <class Scalar, class Vec>
class IntegratedExpansion {
 public:
  static constexpr Index chunks = 32;

  explicit IntegratedExpansion(AnyActivation<Scalar> sigma) : sigma_(std::move(sigma)) {}

  void operator()(const NeuronLaws& neurons, Need need, const SeriesGoal& /*goal*/, HermiteSeries<Vec>& series) const {
    series.reshape(neurons.count, chunks);
    series.set_zero();
    parallel_for(neurons.count, worth_threads(neurons.count * 1'000'000),
                 [&](Index p) { expand(neurons, p, static_cast<int>(need), series); });
  }

 private:
  void expand(const NeuronLaws& neurons, Index p, int order, HermiteSeries<Vec>& series) const {
    const auto bias = static_cast<Scalar>(neurons.biases[p]);
    const double length = neurons.lengths[p];
    const auto norm = static_cast<Scalar>(neurons.squared_norms[p] == 0 ? 0 : length);
    HermiteTable<Scalar> table = HermiteTable<Scalar>::Zero();
    if (order > 0 || norm == 0) table = checked_line_moments(sigma_, bias, norm, order);
    if (norm == 0) return series.set_constant(p, length, table(0, 0), table(0, 1), table(0, 2));
    series(p, 0) = table(0, 0);
    series(p, 1) = length * table(0, 1);
    for_each_jump(sigma_, bias, norm, [&](const Scalar&, const Scalar&) { order = std::min(order, 1); });
    Points<double> means = hermite_means(sigma_, bias, norm, order, 64).template cast<double>();
    if (!has_ended(means))
      means = hermite_means(sigma_, bias, norm, order, chunks * chunk_terms).template cast<double>();
    // A narrow bump in a derivative can fall between all nodes, unless the function before it is sampled too.
    const double allowed = 16 * quadrature_tolerance<Scalar>() * (sigma_.size + std::sqrt(means(means.size() - 1)));
    if (order > 0 && std::abs(means(0) - table(0, order)) > allowed) throw QuadratureFailure("a bump was missed");

    const Index terms = means.size() - 1;
    const double* const roots = square_roots();
    for (Index n = 0; n < terms; ++n) {
      double coefficient = means(n);
      for (int k = 1; k <= order; ++k) coefficient *= length / roots[n + k];
      series(p, n + order) = coefficient;
    }
    // What lies beyond the last term need only meet the tolerance of the quadrature.
    const double energy = means(terms);
    double rest = std::max(missing_energy(means), 8 * rounding * energy) * rounding / quadrature_tolerance<Scalar>();
    for (Index chunk = chunks, n = terms - 1; chunk >= 0 && energy > 0; --chunk) {
      for (; n >= 0 && n + order > chunk * chunk_terms; --n) rest += means(n) * means(n);
      series.tails(chunk)[p] = std::sqrt(rest / energy);
    }
  }

  static double missing_energy(const Points<double>& means) {
    return means(means.size() - 1) - means.head(means.size() - 1).square().sum();
  }

  /// Whether the last terms, and the energy beyond them, are only rounding error.
  static bool has_ended(const Points<double>& means) {
    const double energy = means(means.size() - 1);
    const double last = means.segment(means.size() - 1 - chunk_terms, chunk_terms).abs().maxCoeff();
    return last <= 64 * rounding * std::sqrt(energy) && missing_energy(means) <= 16 * rounding * energy;
  }

  static constexpr double rounding = std::numeric_limits<Scalar>::epsilon();

  AnyActivation<Scalar> sigma_;
};

template <class Vec, class Scalar>
Expansion<Vec> expansion_of(const AnyActivation<Scalar>& activation) {
  using Integrated = IntegratedExpansion<Scalar, Vec>;
  if (activation.is_own()) return {Integrated(activation), 0, Integrated::chunks, false};
  if (activation.is_polynomial()) return polynomial_expansion<Vec>(activation.polynomial);
  if (activation.is_homogeneous()) return sharp_ramp_expansion<Vec>(activation);
  return blurred_ramp_expansion<Vec>(mixture_of(activation.ramp));
}

}  // namespace popgrad::detail
