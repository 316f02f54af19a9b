/// One neuron under each blur of a mixture, in the lanes of a few vectors.
#pragma once

#include "popgrad/kernel/pair/mixture_table.hpp"
#include "popgrad/simd/series/logistic_rules.hpp"
#include "popgrad/simd/series/orthant_lanes.hpp"

namespace popgrad::detail {

/// Which of the `logistic_rules` serves a pre-activation that has this variance when its partner's is given. One past
/// the last stands for the whole mixture.
inline std::size_t rule_for(const BlurredRamp& ramp, double variance) {
  if (ramp.noise == BlurredRamp::Noise::normal) return least_variances.size();
  std::size_t rule = 0;
  while (rule < least_variances.size() && variance < least_variances[rule] * ramp.scale * ramp.scale) ++rule;
  return rule;
}

/// The heaviest blurs come first, so that the light ones share their vectors.
template <class Vec>
class BlurredLanes {
 public:
  struct Part {
    Vec weight;
    Vec variance;  ///< τ²
    Vec spread;
    Vec inverse;  ///< 1/spread
    Vec signal;
    Vec noise;
    Distance<Vec> height;
  };

  BlurredLanes(const BlurredRamp& ramp, std::size_t rule, double norm, double bias) {
    const MixtureNode<double>* nodes = logistic_rules.data() + 2 * rule * (rule + 1);
    count_ = static_cast<Index>(4 * (rule + 1));
    if (rule == least_variances.size()) {
      nodes = by_weight(ramp).data();
      count_ = static_cast<Index>(by_weight(ramp).size());
    }
    const Vec least = Vec::all(0x1p-100);
    const Vec horizon = Vec::all(NormalLanes<Vec>::horizon);
    for (Index first = 0; first < count(); first += Vec::size) {
      double blurs[Vec::size];
      for (Index n = first; n < first + Vec::size; ++n) {
        blurs[n - first] = ramp.scale * nodes[std::min(n, count() - 1)].blur;
        fields_[0][n] = n < count() ? nodes[n].weight : 0;
      }
      const Vec blur = Vec::load(blurs);
      const Vec spread = sqrt(multiply_add(blur, blur, Vec::all(norm * norm)));
      const Vec inverse = Vec::all(1) / spread;
      const Vec size = larger(Vec::all(std::abs(bias)) * inverse, least);
      const auto h = Distance<Vec>::at(times_sign(if_less(size, horizon, size, horizon), Vec::all(bias)));
      int field = 0;
      for (const Vec& each :
           {blur * blur, spread, inverse, Vec::all(norm) * inverse, blur * inverse, h.value, h.density, h.tail}) {
        each.store(&fields_[++field][first]);
      }
    }
  }

  Index count() const { return count_; }
  double weight(Index n) const { return fields_[0][n]; }
  double noise(Index n) const { return fields_[5][n]; }

  /// The blur n in all lanes, or those from n on.
  template <bool is_repeated>
  POPGRAD_INLINE Part part(Index n) const {
    const auto at = [&](int field) {
      return is_repeated ? Vec::all(fields_[field][n]) : Vec::load(&fields_[field][n]);
    };
    return {at(0), at(1), at(2), at(3), at(4), at(5), {at(6), at(7), at(8)}};
  }

 private:
  static const std::vector<MixtureNode<double>>& by_weight(const BlurredRamp& ramp) {
    static const auto logistic = [] {
      std::vector<MixtureNode<double>> nodes = logistic_mixture<double>();
      std::sort(nodes.begin(), nodes.end(), [](const auto& a, const auto& b) { return a.weight > b.weight; });
      return nodes;
    }();
    return ramp.noise == BlurredRamp::Noise::logistic ? logistic : noise_mixture<double>(ramp);
  }

  Index count_;
  double fields_[9][RampMixture::most_nodes];
};

}  // namespace popgrad::detail
