/// Adaptive quadrature of several functions at once, to an absolute error that the caller sets for each.
#pragma once

#include <algorithm>
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <functional>
#include <vector>

#include "popgrad/core/scalar.hpp"
#include "popgrad/core/types.hpp"

namespace popgrad::detail {

/// Keeps the cuts strictly between `left` and `right`, in order and once each, and adds those two.
template <class Real>
void settle_cuts(Real left, Real right, std::vector<Real>& cuts) {
  cuts.erase(std::remove_if(cuts.begin(), cuts.end(), [&](Real cut) { return !(left < cut && cut < right); }),
             cuts.end());
  cuts.push_back(left);
  std::sort(cuts.begin(), cuts.end());
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
  cuts.push_back(right);
}

/// Boost's Gauss–Kronrod pairs, on panels that are halved until the two rules agree. Kronrod's result is kept, whose
/// error for an analytic function is about the power 3/2 of their difference. The variable's scale is 1, so a panel far
/// shorter than that has little weight, and takes the smaller pair.
template <class Real>
class AdaptiveRule {
 public:
  using Function = std::function<void(Real x, Real* values)>;

  /// On each panel, function n may err by `allowed(n)`, plus `relative` times the integral of its absolute value.
  AdaptiveRule(Vector<Real> allowed, Real relative)
      : allowed_(std::move(allowed)), relative_(relative), samples_(allowed_.size(), 31) {}

  /// From the first of the ascending `cuts` to the last.
  void integrate(const Function& f, const std::vector<Real>& cuts, Real* sums) {
    std::fill_n(sums, allowed_.size(), Real(0));
    halvings_ = 0;
    for (std::size_t n = 1; n < cuts.size(); ++n) add_panel(f, cuts[n - 1], cuts[n], sums);
  }

  /// Whether the last integral met its tolerance.
  bool has_converged() const { return halvings_ <= most_halvings; }

 private:
  static constexpr int most_halvings = 256;

  struct Node {
    Real place, weight, difference;
  };

  template <int Nodes>
  static const std::vector<Node>& nodes() {
    static const std::vector<Node> all = [] {
      using Kronrod = boost::math::quadrature::gauss_kronrod<Real, Nodes>;
      constexpr int middle = Nodes / 2;
      std::vector<Node> rule;
      for (int k = -middle; k <= middle; ++k) {
        const int n = std::abs(k);
        const Real gauss = (middle - n) % 2 == 1 ? boost::math::quadrature::gauss<Real, middle>::weights()[n / 2] : 0;
        rule.push_back(
            {(k < 0 ? -1 : 1) * Kronrod::abscissa()[n], Kronrod::weights()[n], Kronrod::weights()[n] - gauss});
      }
      return rule;
    }();
    return all;
  }

  void add_panel(const Function& f, Real left, Real right, Real* sums) {
    const Real half = (right - left) / 2;
    const std::vector<Node>& rule = half < Real(0.1) ? nodes<15>() : nodes<31>();
    const auto size = static_cast<Index>(rule.size());
    const Index count = allowed_.size();
    Real* const samples = samples_.data();
    for (Index k = 0; k < size; ++k) f(left + half * (1 + rule[k].place), samples + k * count);

    bool is_rough = false;
    for (Index n = 0; n < count; ++n) {
      Real sum = 0;
      Real mass = 0;
      Real error = 0;
      for (Index k = 0; k < size; ++k) {
        const Real sample = samples[k * count + n];
        sum += rule[k].weight * sample;
        mass += rule[k].weight * std::abs(sample);
        error += rule[k].difference * sample;
      }
      is_rough = is_rough || half * (std::abs(error) - relative_ * mass) > allowed_(n);
      samples[n] = half * sum;
    }
    if (is_rough && ++halvings_ <= most_halvings) {
      add_panel(f, left, left + half, sums);
      add_panel(f, left + half, right, sums);
    } else {
      for (Index n = 0; n < count; ++n) sums[n] += samples[n];
    }
  }

  Vector<Real> allowed_;
  Real relative_;
  Matrix<Real> samples_;
  int halvings_ = 0;
};

}  // namespace popgrad::detail
