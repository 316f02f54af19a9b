/// The Hermite series of a mixture of blurred ramps, by recurrence, at any norm and bias.
///
/// Noise of deviation τ gives a pre-activation the spread S = √(|u|² + τ²) and the height h = b/S. With r = ℓ/S, the
/// blurred ReLU's second derivative has the coefficients G_n = (−r)ⁿ h_n(h) φ(h)/S, for the orthonormal Hermite
/// polynomials h_n. Each activation is one or two integrals of Σ weight · G, and has the tail Σ weight · rⁿ: blurring
/// multiplies the n-th coefficient of the sharp function by rⁿ, and by Parseval those sum to its size.
#pragma once

#include "popgrad/kernel/pair/ramp_mixture.hpp"
#include "popgrad/simd/series/hermite_series.hpp"
#include "popgrad/simd/series/normal_lanes.hpp"

namespace popgrad::detail {

/// Within a chunk from m on, y_n = G_n √(n!/m!) has the recurrence y_{n+1} = −r h y_n − n r² y_{n−1}, with no root.
struct HermiteRecurrence {
  std::vector<double> scale;         ///< √(m!/n!)
  std::vector<double> carry;         ///< for each chunk, the same at n = m + chunk_terms
  std::vector<double> inverse_root;  ///< 1/√(n + 1)

  static const HermiteRecurrence& get() {
    static const HermiteRecurrence tables = [] {
      HermiteRecurrence made;
      long double scale = 1;
      for (Index n = 0; n < stored_terms(most_chunks); ++n) {
        const long double root = std::sqrt(static_cast<long double>(n + 1));
        made.scale.push_back(static_cast<double>(scale));
        made.inverse_root.push_back(static_cast<double>(1 / root));
        scale /= root;
        if ((n + 1) % chunk_terms == 0) made.carry.push_back(static_cast<double>(std::exchange(scale, 1)));
      }
      return made;
    }();
    return tables;
  }
};

template <class Vec>
class RampExpansion {
 public:
  explicit RampExpansion(RampMixture mixture) : mixture_(std::move(mixture)) {}

  /// A sharp ramp's neurons of norm zero are left to the caller.
  void operator()(const NeuronLaws& neurons, const SeriesGoal& goal, HermiteSeries<Vec>& series) const {
    thread_local std::vector<double> partner_tails;
    find_partner_tails(neurons, goal, partner_tails);
    series.reshape(neurons.count, static_cast<Index>(partner_tails.size()) - 1);
    for (Index first = 0; first < neurons.count; first += Vec::size) {
      if (mixture_.shape == Shape::gelu) {
        expand<true>(neurons, first, goal.tolerance, partner_tails, series);
      } else {
        expand<false>(neurons, first, goal.tolerance, partner_tails, series);
      }
    }
  }

 private:
  using Shape = RampMixture::Shape;

  /// One blur's part in G.
  struct Component {
    Vec drift;        ///< −r h
    Vec square;       ///< r²
    Vec last;         ///< weight · y_n
    Vec before;       ///< the same at n − 1, times −n r²
    Vec tail;         ///< weight · rⁿ
    double variance;  ///< τ²
  };

  /// By Cramér's inequality the n-th coefficient of a ramp's slope is below 0.44/√n, which shortens its tail.
  double amplitude() const { return mixture_.shape == Shape::ramp ? 0.125 : 1; }

  /// The largest tail of any partner, after each chunk that is needed. The longest neuron has the largest here.
  void find_partner_tails(const NeuronLaws& neurons, const SeriesGoal& goal, std::vector<double>& largest) const {
    const double* const end = neurons.lengths + neurons.count;
    const double longest = neurons.count > 0 ? *std::max_element(neurons.lengths, end) : 1;
    if (ends(longest, goal, largest) || neurons.count == 0 || goal.chunks_if_long >= goal.most_chunks) return;
    std::vector<double> scratch(neurons.lengths, end);
    std::nth_element(scratch.begin(), scratch.begin() + neurons.count / 2, scratch.end());
    if (!ends(scratch[neurons.count / 2], goal, scratch)) largest.resize(goal.chunks_if_long + 1);
  }

  /// Whether the series of a neuron of this length reaches the goal. Writes the tails of its partners.
  bool ends(double length, const SeriesGoal& goal, std::vector<double>& largest) const {
    double tails[RampMixture::most_nodes];
    double decays[RampMixture::most_nodes];
    const std::size_t count = mixture_.nodes.size();
    for (std::size_t j = 0; j < count; ++j) {
      const double blur = mixture_.nodes[j].blur;
      tails[j] = amplitude() * mixture_.nodes[j].weight;
      decays[j] = decay_per_chunk(length * length / (length * length + blur * blur));
    }
    largest.assign(1, 1);
    for (Index chunk = 1; chunk <= goal.most_chunks; ++chunk) {
      double tail = 0;
      for (std::size_t j = 0; j < count; ++j) {
        tails[j] = tails[j] < 0x1p-200 ? 0 : tails[j] * decays[j];
        tail += tails[j];
      }
      largest.push_back(std::max(tail, goal.partner_tail(chunk)));
      if (tail * largest.back() < goal.tolerance / 2) return true;
    }
    return false;
  }

  /// Starts each component, and writes the coefficients that G does not give.
  void start(const NeuronLaws& neurons, Index first, Component* components, double* out) const {
    const Vec length = Vec::load(neurons.lengths + first);
    const Vec squared_norm = Vec::load(neurons.squared_norms + first);
    const Vec bias = Vec::load(neurons.biases + first);
    const MixtureNode<double>* const nodes = mixture_.nodes.data();
    const std::size_t count = mixture_.nodes.size();
    // Short loops let the processor overlap the long chains of several components.
    Vec variances[RampMixture::most_nodes];
    Vec inverses[RampMixture::most_nodes];
    NormalLanes<Vec> normals[RampMixture::most_nodes];
    for (std::size_t j = 0; j < count; ++j) {
      variances[j] = squared_norm + Vec::all(nodes[j].blur * nodes[j].blur);
      inverses[j] = Vec::all(1) / sqrt(if_less(Vec::all(0), variances[j], variances[j], Vec::all(1)));
    }
    for (std::size_t j = 0; j < count; ++j) normals[j] = NormalLanes<Vec>::at(bias * inverses[j]);
    const bool is_odd = mixture_.shape == Shape::step && mixture_.leak == -1;
    Vec share = Vec::all(0);
    for (std::size_t j = 0; j < count; ++j) {
      const Vec part = is_odd ? normals[j].centred_cdf() : normals[j].cdf();
      share = multiply_add(Vec::all(nodes[j].weight), part, share);
    }
    Vec mean = Vec::all(0);
    for (std::size_t j = 0; j < count; ++j) {
      const Vec weight = Vec::all(nodes[j].weight);
      const Vec ratio = length * inverses[j];
      const Vec peak = weight * normals[j].density * inverses[j];
      components[j] = {Vec::all(0) - ratio * normals[j].height,
                       ratio * ratio,
                       peak,
                       Vec::all(0),
                       weight,
                       nodes[j].blur * nodes[j].blur};
      // E R = bΦ + Sφ, from which a gelu takes τ²φ/S.
      mean = multiply_add(peak, mixture_.shape == Shape::gelu ? squared_norm : variances[j], mean);
    }
    const Vec jump = Vec::all(1 - mixture_.leak);
    const Vec slope = multiply_add(jump, share, Vec::all(is_odd ? 0 : mixture_.leak));
    if (mixture_.shape == Shape::step) return slope.store(out);
    multiply_add(bias, slope, jump * mean).store(out);
    (length * slope).store(out + Vec::size);
  }

  /// Adds a component's chunk from n on to `sums`, and for a gelu τ² times it to `gates`.
  template <bool is_gelu>
  static POPGRAD_INLINE void advance(Component& component, const Vec& negligible, const Vec& n, const Vec& carry,
                                     Vec (&sums)[chunk_terms], Vec (&gates)[chunk_terms]) {
    const Vec drift = component.drift;
    const Vec square = component.square;
    Vec last = if_less(negligible, component.tail, component.last, Vec::all(0));
    Vec before = if_less(negligible, component.tail, component.before, Vec::all(0));
    Vec factor = (Vec::all(0) - n) * square;
    POPGRAD_UNROLL
    for (int k = 0; k < chunk_terms; ++k) {
      sums[k] = sums[k] + last;
      if constexpr (is_gelu) gates[k] = multiply_add(Vec::all(component.variance), last, gates[k]);
      factor = factor - square;
      last = multiply_add(drift, last, std::exchange(before, factor * last));
    }
    component.last = carry * last;
    component.before = carry * before;
    component.tail = component.tail * decay_per_chunk(square);
  }

  template <bool is_gelu>
  void expand(const NeuronLaws& neurons, Index first, double tolerance, const std::vector<double>& partner_tails,
              HermiteSeries<Vec>& series) const {
    const HermiteRecurrence& tables = HermiteRecurrence::get();
    double* const out = series.data() + series.place(first);
    Component storage[RampMixture::most_nodes];
    start(neurons, first, storage, out);
    Component* begin = storage;
    Component* end = storage + mixture_.nodes.size();
    const Shape shape = mixture_.shape;
    const Vec length = Vec::load(neurons.lengths + first);
    const Vec factor = Vec::all(1 - mixture_.leak) * (shape == Shape::step ? length : length * length);

    for (Index chunk = 0; chunk <= series.chunks(); ++chunk) {
      const Index n = chunk * chunk_terms;
      // Narrow blurs have little weight, and wide ones die out quickly. Each lane drops its own, so that a neuron's
      // series does not depend on its neighbours.
      const double least = tolerance / (16 * partner_tails[std::max<Index>(chunk - 1, 0)]);
      const Vec negligible = Vec::all(mixture_.nodes.size() > 1 ? least : -1);
      while (begin != end && !any_less(negligible, (end - 1)->tail)) --end;
      while (begin != end && !any_less(negligible, begin->tail)) ++begin;

      Vec sums[chunk_terms];
      Vec gates[chunk_terms];
      POPGRAD_UNROLL
      for (int k = 0; k < chunk_terms; ++k) sums[k] = gates[k] = Vec::all(0);
      Vec tail = Vec::all(0);
      for (Component* component = begin; component != end; ++component) {
        tail = tail + if_less(negligible, component->tail, component->tail, Vec::all(0));
        advance<is_gelu>(*component, negligible, Vec::all(static_cast<double>(n)), Vec::all(tables.carry[chunk]), sums,
                         gates);
      }
      (Vec::all(amplitude()) * tail).store(series.tails(chunk) + first);

      const double* const scales = &tables.scale[n];
      const double* const inverse_roots = &tables.inverse_root[n];
      POPGRAD_UNROLL
      for (int k = 0; k < chunk_terms; ++k) {
        double* const place = out + (n + k) * Vec::size;
        const Vec integral = sums[k] * Vec::all(scales[k]) * factor * Vec::all(inverse_roots[k]);
        if (shape == Shape::step) {
          integral.store(place + Vec::size);
        } else {
          (integral * Vec::all(inverse_roots[k + 1])).store(place + 2 * Vec::size);
          if (is_gelu && n + k > 0) (Vec::load(place) - gates[k] * Vec::all(scales[k])).store(place);
        }
      }
    }
  }

  RampMixture mixture_;
};

}  // namespace popgrad::detail
