/// A rule for the Gaussian mean of a product of tabulated functions, which their tables determine in advance.
#pragma once

#include <boost/math/quadrature/gauss.hpp>

#include "popgrad/sgd/averages/piecewise.hpp"

namespace popgrad::detail {

/// A table of a function f(z), with the frequency beyond which f has no spectrum to rounding, or infinity.
template <class Real>
struct SmoothTable {
  Piecewise<Real> pieces;
  Real bandwidth;
};

/// Nodes and weights for E g(ξ), where ξ is standard and g is a product of tabulated functions of centre + slope · ξ.
/// It is the trapezoidal rule or Gauss's on each piece, whichever needs fewer nodes.
template <class Real>
class NormalRule {
 public:
  struct Factor {
    const SmoothTable<Real>& table;
    Real centre;
    Real slope;
  };

  /// For an error of rounding, even with a Hermite polynomial as a further factor.
  static constexpr Real full_depth = 36;

  /// Whole vectors of each, which may end in weights of 0.
  std::vector<Real> nodes;
  std::vector<Real> weights;

  /// Within ±`reach`, to an error of exp(−depth).
  void set(Real reach, Real depth, std::initializer_list<Factor> factors) {
    Real frequency = 14;
    cuts_.clear();
    for (const auto& [table, centre, slope] : factors) {
      const std::vector<Real>& all = table.pieces.cuts();
      const auto first = std::upper_bound(all.begin(), all.end(), centre - reach * std::abs(slope));
      const auto last = std::lower_bound(first, all.end(), centre + reach * std::abs(slope));
      for (auto cut = first; cut != last; ++cut) cuts_.push_back((*cut - centre) / slope);
      if (first != last) frequency += std::abs(slope) * table.bandwidth;
    }
    nodes.clear();
    weights.clear();
    const Real step = 2 * pi<Real>() / frequency * (full_depth + 10) / (depth + 10);
    const Half& gauss = depth < 16 ? half_rule<10>() : half_rule<20>();
    if (reach < step * static_cast<Real>(gauss.size()) * (reach / 2 + static_cast<Real>(cuts_.size()))) {
      const auto last = static_cast<int>(reach / step) + 1;
      for (int n = -last; n <= last; ++n) add(n * step, step);
    } else {
      settle_cuts(-reach, reach, cuts_);
      for (std::size_t n = 1; n < cuts_.size(); ++n) {
        const bool is_short = cuts_[n] - cuts_[n - 1] < 1 && depth < 26;
        add_panels(is_short ? half_rule<10>() : gauss, cuts_[n - 1], cuts_[n]);
      }
    }
    while (nodes.size() % Vec::size != 0) add(0, 0);
    for (std::size_t n = 0; n < nodes.size(); n += Vec::size) {
      const Vec x = Vec::load(&nodes[n]);
      const Vec bell = exponential(larger(Vec::all(-0.5) * x * x, Vec::all(-700)));
      (Vec::load(&weights[n]) * bell * Vec::all(1 / std::sqrt(2 * pi<Real>()))).store(&weights[n]);
    }
  }

 private:
  using Vec = Lanes<Real>;
  /// The positive nodes of a rule on [−1, 1], with their weights.
  using Half = std::vector<std::pair<Real, Real>>;

  template <int Nodes>
  static const Half& half_rule() {
    static const Half rule = [] {
      using Gauss = boost::math::quadrature::gauss<Real, Nodes>;
      Half pairs;
      for (int n = 0; n < Nodes / 2; ++n) pairs.emplace_back(Gauss::abscissa()[n], Gauss::weights()[n]);
      return pairs;
    }();
    return rule;
  }

  void add(Real node, Real weight) {
    nodes.push_back(node);
    weights.push_back(weight);
  }

  void add_panels(const Half& rule, Real left, Real right) {
    const auto count = static_cast<int>((right - left) / 3) + 1;
    const Real half = (right - left) / (2 * count);
    for (int panel = 0; panel < count; ++panel) {
      for (const int side : {-1, 1}) {
        for (const auto& [node, weight] : rule) add(left + half * (2 * panel + 1 + side * node), half * weight);
      }
    }
  }

  std::vector<Real> cuts_;
};

}  // namespace popgrad::detail
