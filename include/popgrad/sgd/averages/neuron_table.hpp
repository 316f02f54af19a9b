/// One neuron's activation as a table, and its moments when only a part of its pre-activation is known.
#pragma once

#include "popgrad/sgd/averages/normal_rule.hpp"

namespace popgrad::detail {

/// Where a function turns: over a `width` of its own, which is 0 at a kink, and under a Gaussian `blur`.
template <class Real>
struct Bend {
  Real place;
  Real width;
  Real blur = 0;

  Real spread() const { return std::hypot(width, blur); }

  /// The same in x, if its variable is shift + slope · x.
  Bend along(Real shift, Real slope) const {
    return {(place - shift) / slope, width / std::abs(slope), blur / std::abs(slope)};
  }

  /// Adds cuts that close in on it, if it is too narrow for a rule on a normal variable of this deviation to find.
  void add_cuts(Real deviation, std::vector<Real>& cuts) const {
    if (!(spread() < deviation / 4)) return;
    cuts.push_back(place);
    for (const Real distance : {8 * spread(), 8 * spread() + 32 * width}) {
      if (distance < 2 * deviation) cuts.insert(cuts.end(), {place - distance, place + distance});
    }
  }
};

/// The sizes of σ(z) and σ′(z) for z ~ N(mean, norm²), and how many deviations hold all but 1e-12 of their fourth
/// moments. A size is the largest value, weighted by the fourth root of the density.
template <class Real>
struct Extent {
  Real value = 0;
  Real slope = 0;
  Real reach = 0;

  Extent(const AnyActivation<Real>& sigma, Real mean, Real norm) {
    for (const Index last : {Index{20}, Index{32}, Index{64}}) {
      const Points<Real> z = mean + norm / 2 * Points<Real>::LinSpaced(2 * last + 1, Real(-last), Real(last));
      const Points<Real> values = sigma.at(0, z);
      const Points<Real> slopes = sigma.at(1, z);
      Real largest = 0;
      Real steepest = 0;
      for (Index n = 0; n <= last; ++n) {
        for (const Index k : {last - n, last + n}) {
          largest = std::max(largest, std::abs(values(k)));
          steepest = std::max(steepest, std::abs(slopes(k)));
          // The slope of a long neuron may lie between the points.
          if (norm > 1) steepest = std::max(steepest, std::abs(values(k) - values(last)) / norm / Real(n + 1));
        }
        reach = Real(n) / 2;
        const Real weight = std::exp(-reach * reach / 8);
        value = std::max(value, weight * largest);
        slope = std::max(slope, weight * steepest);
        if (weight < Real(1e-3) && 1000 * weight * largest <= value && 1000 * weight * steepest <= slope) return;
      }
    }
    throw QuadratureFailure("the activation grows too quickly to be integrated");
  }
};

/// Its tables have these rows, of σ(z + blur · ξ) as a function of z.
template <class Real>
class NeuronTable {
 public:
  /// After the variance come the coefficients of the orthonormal Hermite polynomials h₁(ξ), h₂(ξ), …
  enum Row : Index { mean_row, slope_row, variance_row, first_coefficient };

  /// For z ~ N(mean, norm²), in integrals whose variables go to ±`reach`.
  NeuronTable(const AnyActivation<Real>& sigma, Real mean, Real norm, const Extent<Real>& extent, Real reach)
      : mean_(mean),
        reach_(reach + Real(0.5)),
        value_(extent.value + std::abs(mean) * extent.slope / 8),
        slope_(extent.slope),
        bends_(bends_of(sigma)),
        sharp_(tabulate(sigma, norm)) {}

  Real value_scale() const { return value_; }
  Real slope_scale() const { return slope_; }
  const std::vector<Bend<Real>>& bends() const { return bends_; }

  /// With no blur.
  const SmoothTable<Real>& sharp() const { return sharp_; }

  /// The table for z ~ N(mean, deviation²), with so many coefficients.
  SmoothTable<Real> blurred(Real deviation, Real blur, Index coefficients) const {
    Vector<Real> scales = Vector<Real>::Constant(first_coefficient + coefficients, value_);
    scales(slope_row) = slope_;
    scales(variance_row) *= value_;
    const Vector<Real> roundings = scales * (Real(1e-12) + 16 * sharp_.pieces.roughness());
    const auto sample = [&](const Points<Real>& z) {
      Matrix<Real> values(scales.size(), z.size());
      for (Index n = 0; n < z.size(); ++n) set_moments(z(n), blur, coefficients, &values(0, n));
      return values;
    };
    return {Piecewise<Real>(sample, cuts(deviation, blur, reach_), {mean_, deviation, scales, roundings}),
            std::min(sharp_.bandwidth, 10 / blur)};
  }

  /// The rows at one z.
  void set_moments(Real z, Real blur, Index coefficients, Real* rows) const {
    // A Hermite polynomial may grow like exp(ξ²/4).
    rule_.set(coefficients > 0 ? Real(1.5) * reach_ : reach_, rule_.full_depth, {{sharp_, z, blur}});
    const std::size_t count = rule_.nodes.size();
    terms_.resize(2 * count);
    Real* const term = terms_.data();
    Real* const earlier = term + count;
    // Differences from one value keep the digits of a small variance.
    Real centre[sharp_width];
    sharp_.pieces.at(z, centre);
    Real shift = 0;
    Real slope = 0;
    for (std::size_t n = 0; n < count; ++n) {
      Real here[sharp_width];
      sharp_.pieces.at(z + blur * rule_.nodes[n], here);
      term[n] = here[mean_row] - centre[mean_row];
      shift += rule_.weights[n] * term[n];
      slope += rule_.weights[n] * here[slope_row];
    }
    Real variance = 0;
    for (std::size_t n = 0; n < count; ++n) {
      variance += rule_.weights[n] * (term[n] - shift) * (term[n] - shift);
      term[n] = rule_.weights[n] * (term[n] - shift);
      earlier[n] = 0;
    }
    rows[mean_row] = centre[mean_row] + shift;
    rows[slope_row] = slope;
    rows[variance_row] = variance;
    // He_{k+1} = ξ He_k − k He_{k−1}, and h_k = He_k / √k!.
    Real factorial = 1;
    for (Index k = 0; k < coefficients; ++k) {
      Vec sum = Vec::all(0);
      for (std::size_t n = 0; n < count; n += Vec::size) {
        const Vec last = Vec::load(term + n);
        const Vec next = Vec::load(&rule_.nodes[n]) * last - Vec::all(Real(k)) * Vec::load(earlier + n);
        last.store(earlier + n);
        next.store(term + n);
        sum = sum + next;
      }
      factorial *= Real(k + 1);
      rows[first_coefficient + k] = sum.sum() / std::sqrt(factorial);
    }
  }

  /// Of a table with no coefficients.
  static constexpr Index sharp_width = round_up(first_coefficient, Lanes<Real>::size);

 private:
  using Vec = Lanes<Real>;

  static std::vector<Bend<Real>> bends_of(const ActivationForm& sigma) {
    std::vector<Bend<Real>> bends;
    for (const double kink : sigma.kinks) bends.push_back({kink, 0});
    if (!sigma.is_homogeneous() && !sigma.is_polynomial()) bends.push_back({0, sigma.is_own() ? 1 : sigma.ramp.scale});
    return bends;
  }

  std::vector<Real> cuts(Real deviation, Real blur, Real reach) const {
    std::vector<Real> all{mean_ - 3 * deviation, mean_, mean_ + 3 * deviation};
    for (const Bend<Real>& bend : bends_) Bend<Real>{bend.place, bend.width, blur}.add_cuts(deviation, all);
    settle_cuts(mean_ - reach * deviation, mean_ + reach * deviation, all);
    return all;
  }

  /// The spectrum of logistic noise falls like exp(−π · scale · frequency), and that of normal noise faster. A user's
  /// activation may have as few digits as a float, of its size at ±1.
  SmoothTable<Real> tabulate(const AnyActivation<Real>& sigma, Real norm) const {
    Vector<Real> scales(first_coefficient);
    scales << value_, slope_, 0;
    Vector<Real> roundings = Real(1e-12) * scales;
    for (int order = 0; order < 2 && sigma.is_own(); ++order) {
      const Real size = sigma.at(order, Points<Real>::LinSpaced(2, -1, 1)).abs().maxCoeff();
      roundings(order) = Real(1e-6) * std::max(scales(order), size);
    }
    const auto sample = [&](const Points<Real>& z) {
      Matrix<Real> values = Matrix<Real>::Zero(first_coefficient, z.size());
      for (int order = 0; order < 2; ++order) values.row(order) = sigma.at(order, z);
      return values;
    };
    const bool is_analytic = sigma.family == ActivationForm::Family::blurred_ramp;
    return {Piecewise<Real>(sample, cuts(norm, 0, Real(1.5) * reach_), {mean_, norm, scales, roundings}),
            is_analytic ? 12 / sigma.ramp.scale : std::numeric_limits<Real>::infinity()};
  }

  Real mean_;
  Real reach_;
  Real value_;  ///< with the rounding of z
  Real slope_;
  std::vector<Bend<Real>> bends_;
  SmoothTable<Real> sharp_;
  mutable NormalRule<Real> rule_;
  mutable std::vector<Real> terms_;
};

}  // namespace popgrad::detail
