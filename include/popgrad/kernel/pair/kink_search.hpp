/// Finds where a user's activation is not smooth.
///
/// On a grid of step h, a fourth difference is of order h⁴ where σ is smooth, h² across a jump of σ″ and h across a
/// jump of σ′. So each peak of the differences is sampled again at h/8, for as long as it falls by less than 8^2.5. The
/// quadrature does not rely on the search: a kink that is missed costs it time, and has a Hessian refused.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "popgrad/core/scalar.hpp"
#include "popgrad/core/types.hpp"

namespace popgrad::detail {

template <class Scalar>
using Points = Eigen::Array<Scalar, Eigen::Dynamic, 1>;

/// σ, σ′ or σ″, for the order 0, 1 or 2.
template <class Scalar>
using Sampler = std::function<Points<Scalar>(int order, Points<Scalar>)>;

template <class Scalar>
class KinkSearch {
 public:
  /// `rounding` is the ε of the activation's own arithmetic. Values that are not finite are passed over.
  KinkSearch(Sampler<Scalar> at, Scalar rounding) : at_(std::move(at)), rounding_(rounding) {
    constexpr Index middle = reach * per_unit;
    const Scalar step = Scalar(1) / per_unit;
    const Points<Scalar> values = on_grid(0, -reach, step, 2 * middle + 1);
    overflows_ = !is_finite(values(0)) || !is_finite(values(2 * middle));
    const auto largest_near = [&](Index centre, Index radius) {
      Scalar largest = 0;
      for (Index n = std::max<Index>(0, centre - radius); n <= centre + radius && n < values.size(); ++n) {
        if (is_finite(values(n))) largest = std::max(largest, std::abs(values(n)));
      }
      return largest;
    };
    for (Index radius = 2 * per_unit; size_ == 0 && radius < 2 * middle; radius *= 2)
      size_ = largest_near(middle, radius);
    for (const Peak& peak : peaks(values, -reach, step)) {
      const Scalar size = std::max(size_, largest_near(peak.index + 2, per_unit));
      const Scalar noise = 64 * rounding_ * size;
      if (peak.height > std::max(noise, size / 1'000'000)) zoom(0, peak, step, noise);
    }
    if (zooms_ > most_zooms) found_.clear();
  }

  /// The largest |σ| near 0, or 1 if σ vanishes wherever it was sampled.
  Scalar size() const { return size_ > 0 ? size_ : 1; }

  /// Whether σ has no value at an end of the search.
  bool overflows() const { return overflows_; }

  /// Those listed and those found, ascending.
  std::vector<Scalar> kinks(std::vector<Scalar> listed) const {
    for (const Scalar& point : found_) {
      const auto is_same = [&](const Scalar& other) { return std::abs(other - point) < margin(point); };
      if (std::none_of(listed.begin(), listed.end(), is_same)) listed.push_back(point);
    }
    std::sort(listed.begin(), listed.end());
    listed.erase(std::unique(listed.begin(), listed.end()), listed.end());
    return listed;
  }

  /// With D(δ) = σ′(k + δ) − σ′(k − δ), the jump at k is 2D(δ) − D(2δ), up to δ²σ‴.
  std::vector<Scalar> jumps(const std::vector<Scalar>& kinks) const {
    std::vector<Scalar> result;
    for (const Scalar& kink : kinks) {
      Scalar delta = margin(kink);
      for (const Scalar& other : kinks) delta = other == kink ? delta : std::min(delta, std::abs(other - kink) / 4);
      const Points<Scalar> slopes = at_(1, Eigen::Array<Scalar, 4, 1>(-2, -1, 1, 2) * delta + kink);
      const Scalar jump = 2 * (slopes(2) - slopes(1)) - (slopes(3) - slopes(0));
      const Scalar noise = 64 * rounding_ * (slopes.abs().sum() + size());
      result.push_back(std::abs(jump) > noise ? jump : 0);
    }
    return result;
  }

 private:
  static constexpr int reach = 24;
  static constexpr Index per_unit = 32;
  /// Enough for 64 kinks. More peaks than that are rounding errors.
  static constexpr int most_zooms = 1024;

  /// A fourth difference that is larger than all which share a sample with it.
  struct Peak {
    Index index;  ///< of its first sample
    Scalar left;  ///< where that lies
    Scalar height;
  };

  /// Steps are powers of two, so the points are exact.
  Points<Scalar> on_grid(int order, Scalar left, Scalar step, Index count) const {
    Points<Scalar> z(count);
    for (Index n = 0; n < count; ++n) z(n) = left + static_cast<Scalar>(n) * step;
    return at_(order, std::move(z));
  }

  static std::vector<Peak> peaks(const Points<Scalar>& values, Scalar left, Scalar step) {
    std::vector<Scalar> heights;
    for (const Scalar* v = values.data(); v + 4 < values.data() + values.size(); ++v) {
      const Scalar height = std::abs(v[0] + v[4] - 4 * (v[1] + v[3]) + 6 * v[2]);
      heights.push_back(is_finite(height) ? height : 0);
    }
    std::vector<Peak> found;
    const auto count = static_cast<Index>(heights.size());
    for (Index n = 0; n < count; ++n) {
      const auto first = heights.begin();
      if (std::max_element(first + std::max<Index>(0, n - 3), first + std::min(count, n + 4)) != first + n) continue;
      found.push_back({n, left + static_cast<Scalar>(n) * step, heights[n]});
    }
    return found;
  }

  /// A peak that lasts until it sinks into the noise, at a step far below any smooth feature, is a kink. The values
  /// place a jump of σ″ only to √ε, so σ′ then takes over.
  void zoom(int order, const Peak& peak, Scalar step, Scalar noise) {
    bool lasts = false;
    if (step >= 512 * rounding_ && ++zooms_ <= most_zooms) {
      const Scalar left = peak.left - step / 2;
      const Points<Scalar> values = on_grid(order, left, step / 8, 41);
      noise = std::max(noise, 64 * rounding_ * std::abs(values(0)));
      for (const Peak& finer : peaks(values, left, step / 8)) {
        if (finer.height <= std::max(noise, peak.height / 181)) continue;
        lasts = true;
        zoom(order, finer, step / 8, noise);
      }
    }
    if (lasts || step >= 2 * std::cbrt(rounding_)) return;
    if (order == 0) return zoom(1, {peak.index, peak.left, 0}, step, noise);
    found_.push_back(shortest_decimal(peak.left + 2 * step, 2 * step));
  }

  /// People put their kinks at such numbers.
  static Scalar shortest_decimal(Scalar centre, Scalar radius) {
    for (Scalar power = 1;; power *= 10) {
      const Scalar rounded = std::round(centre * power) / power;
      if (std::abs(rounded - centre) <= radius) return rounded == 0 ? 0 : rounded;
    }
  }

  /// Well above the error in the place of a kink that was found, and small enough for its square to vanish.
  Scalar margin(Scalar kink) const { return std::pow(rounding_, Scalar(0.6)) * std::max<Scalar>(1, std::abs(kink)); }

  Sampler<Scalar> at_;
  Scalar rounding_;
  Scalar size_ = 0;
  bool overflows_ = false;
  int zooms_ = 0;
  std::vector<Scalar> found_;
};

}  // namespace popgrad::detail
