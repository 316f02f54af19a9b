/// The `mixture_table` of a pair, with one of the second neuron's blurs in each lane. It serves the long and nearly
/// parallel neurons that leave the series. The names and recurrences are those of kernel/pair/blurred_ramp.hpp.
///
/// Given one pre-activation, the other is still normal, with the variance |v|² sin²θ or more. That adds to each blur,
/// so the wider the angle, the fewer blurs are needed.
#pragma once

#include <optional>

#include "popgrad/simd/series/blurred_lanes.hpp"

namespace popgrad::detail {

template <class Vec>
class MixtureLanes {
 public:
  /// The squares of the norms must not overflow.
  template <class Scalar>
  static DerivativeTable<Scalar> table(const BlurredRamp& sigma, const BlurredRamp& tau, const NeuronPair<Scalar>& pair,
                                       int order) {
    if (sigma.noise == BlurredRamp::Noise::normal && tau.noise == sigma.noise)
      return mixture_table(sigma, tau, pair, order);
    MixtureLanes lanes(sigma, tau, {pair.norm, pair.bias, pair.other_norm, pair.other_bias, pair.cosine, pair.sine},
                       order);
    return lanes.sum().template cast<Scalar>();
  }

 private:
  using Shape = BlurredRamp::Shape;
  using Part = typename BlurredLanes<Vec>::Part;
  static constexpr int width = DerivativeTable<double>::RowsAtCompileTime;

  /// Of two blurred pre-activations.
  struct Corner {
    Vec cosine;
    Vec sine;
    Vec cosecant;
    Distance<Vec> offset;
    Distance<Vec> other_offset;
  };

  MixtureLanes(const BlurredRamp& sigma, const BlurredRamp& tau, const NeuronPair<double>& pair, int order)
      : sigma_(sigma),
        tau_(tau),
        pair_(pair),
        order_(order),
        total_(order + depth_of(sigma.shape) + depth_of(tau.shape)) {
    for (int n = 0; n < width * width; ++n) entries_[n] = sums_[n] = Vec::all(0);
  }

  /// From the lightest blurs up, which keeps the rounding errors of the sums small.
  DerivativeTable<double> sum() {
    const double aside = pair_.norm * pair_.sine;
    const BlurredLanes<Vec> own(sigma_, rule_for(sigma_, aside * aside), pair_.norm, pair_.bias);
    std::optional<BlurredLanes<Vec>> others[least_variances.size() + 1];
    for (Index n = own.count() - 1; n >= 0; --n) {
      const double hidden = pair_.along() * own.noise(n);
      const std::size_t rule = rule_for(tau_, pair_.across() * pair_.across() + hidden * hidden);
      const auto& other =
          others[rule] ? *others[rule] : others[rule].emplace(tau_, rule, pair_.other_norm, pair_.other_bias);
      Index count = 0;
      while (count * Vec::size < other.count() &&
             own.weight(n) * other.weight(count * Vec::size) >= epsilon<double>() / 16) {
        ++count;
      }
      add_row(own.template part<true>(n), other, count);
    }
    DerivativeTable<double> result = DerivativeTable<double>::Zero();
    for (int i = 0; i <= order_; ++i) {
      for (int j = 0; i + j <= order_; ++j) result(i, j) = sums_[i * width + j].sum();
    }
    return result;
  }

  /// Short loops let the processor overlap the long chains of several vectors.
  void add_row(const Part& z, const BlurredLanes<Vec>& others, Index count) {
    Corner corners[RampMixture::most_nodes / Vec::size];
    for (Index n = 0; n < count; ++n) {
      const Part other = others.template part<false>(n * Vec::size);
      Corner& c = corners[n];
      const Vec aside = other.signal * Vec::all(pair_.sine);
      c.sine = sqrt(z.noise * z.noise + z.signal * z.signal * (other.noise * other.noise + aside * aside));
      c.cosine = z.signal * other.signal * Vec::all(pair_.cosine);
      c.cosecant = Vec::all(1) / c.sine;
      c.offset.value = (other.height.value - c.cosine * z.height.value) * c.cosecant;
      c.other_offset.value = c.sine * z.height.value - c.cosine * c.offset.value;
    }
    for (Index n = 0; n < count; ++n) {
      corners[n].offset = Distance<Vec>::at(corners[n].offset.value);
      corners[n].other_offset = Distance<Vec>::at(corners[n].other_offset.value);
    }
    for (Index n = count - 1; n >= 0; --n) {
      const Part other = others.template part<false>(n * Vec::size);
      fill_entries(z, other, corners[n]);
      add_shapes(z.variance, other.variance);
    }
  }

  POPGRAD_INLINE Vec& entry(int i, int j) { return entries_[i * width + j]; }

  /// The derivatives of the two blurred ramps, times their weights.
  POPGRAD_INLINE void fill_entries(const Part& z, const Part& other, const Corner& c) {
    const Vec weight = z.weight * other.weight;
    const Vec leak = Vec::all(sigma_.leak);
    const Vec other_leak = Vec::all(tau_.leak);
    const Vec jump = Vec::all(1 - sigma_.leak);
    const Vec other_jump = Vec::all(1 - tau_.leak);
    const Vec crossing = weight * jump * z.height.density;
    const Vec edge = crossing * multiply_add(other_jump, c.offset.cdf(), other_leak);
    const Vec other_edge = weight * other_jump * other.height.density * multiply_add(jump, c.other_offset.cdf(), leak);
    const Vec corner = crossing * other_jump * c.offset.density;
    entry(1, 1) = weight * (leak * multiply_add(other_jump, other.height.cdf(), other_leak) +
                            other_leak * jump * z.height.cdf()) +
                  jump * other_jump * weighted_orthant(weight, z.height, c.offset, other.height, c.other_offset);

    const Vec own = z.inverse * c.cosecant;
    const Vec across = other.inverse * c.cosecant;
    entry(2, 2) = corner * own * other.inverse;
    for (int j = 2; j + 2 <= total_ && j < width; ++j) {
      if (j > 2) entry(2, j) = across * (Vec::all(3 - j) * across * entry(2, j - 2) - c.offset.value * entry(2, j - 1));
      for (int i = 2; i + j < total_ && i + 1 < width; ++i) {
        entry(i + 1, j) = own * (Vec::all(j - 2) * c.cosine * across * entry(i, j - 1) -
                                 Vec::all(i - 2) * own * entry(i - 1, j) - c.other_offset.value * entry(i, j));
      }
    }
    fill_outer<width, 1>(tau_.shape, z, other, c, pair_.other_bias, edge, other_edge, corner);
    fill_outer<1, width>(sigma_.shape, other, z, c, pair_.bias, other_edge, edge, corner);
    entry(0, 0) = Vec::all(pair_.bias) * entry(1, 0) +
                  z.spread * (z.spread * entry(2, 0) + other.spread * c.cosine * entry(1, 1));
  }

  /// The columns 1 and 0, where entry (i, j) lies at i · down + j · right. A step has no use for column 0.
  template <int down, int right>
  POPGRAD_INLINE void fill_outer(Shape other_shape, const Part& z, const Part& other, const Corner& c,
                                 double other_bias, const Vec& edge, const Vec& other_edge, const Vec& corner) {
    const auto at = [&](int i, int j) -> Vec& { return entries_[i * down + j * right]; };
    const Vec along = other.spread * c.cosine;
    const int first = other_shape == Shape::step ? 1 : 0;
    at(2, 1) = edge * z.inverse;
    if (first == 0) {
      at(1, 0) = Vec::all(other_bias) * at(1, 1) + along * edge + other.spread * other_edge;
      at(2, 0) = ((Vec::all(other_bias) - along * z.height.value) * edge + other.spread * c.sine * corner) * z.inverse;
    }
    for (int j = 1; j >= first; --j) {
      for (int i = 2; i + j < total_ && i + 1 < width; ++i) {
        at(i + 1, j) =
            z.inverse * (Vec::all(2 - i) * z.inverse * at(i - 1, j) - z.height.value * at(i, j) - along * at(i, j + 1));
      }
    }
  }

  POPGRAD_INLINE void add_shapes(const Vec& variance, const Vec& other_variance) {
    const int down = sigma_.shape == Shape::step ? 1 : 0;
    const int right = tau_.shape == Shape::step ? 1 : 0;
    const auto in_row = [&](int i, int j) {
      return tau_.shape == Shape::gelu ? entry(i, j) - other_variance * entry(i, j + 2) : entry(i, j + right);
    };
    for (int i = 0; i <= order_; ++i) {
      for (int j = 0; i + j <= order_; ++j) {
        const Vec term = sigma_.shape == Shape::gelu ? in_row(i, j) - variance * in_row(i + 2, j) : in_row(i + down, j);
        sums_[i * width + j] = sums_[i * width + j] + term;
      }
    }
  }

  BlurredRamp sigma_;
  BlurredRamp tau_;
  NeuronPair<double> pair_;
  int order_;
  int total_;  ///< the largest i + j among the entries that the shapes read
  Vec entries_[width * width];
  Vec sums_[width * width];
};

}  // namespace popgrad::detail
