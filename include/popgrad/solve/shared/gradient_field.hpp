/// The gradient flow as a vector field, and one run of the integrator on it.
#pragma once

#include <algorithm>

#include "popgrad/core/integrator.hpp"
#include "popgrad/solve/shared/kink_rules.hpp"
#include "popgrad/solve/shared/scaled_hessian.hpp"
#include "popgrad/solve/shared/shifted_factor.hpp"

namespace popgrad::detail {

/// θ′ = −R ∇J, where the diagonal R has a rate for each row.
template <class Scalar>
class GradientField final : public VectorField<Scalar> {
 public:
  /// A step that hops across a kink is rejected until it is about `tolerance` long. So it ends within the band.
  GradientField(const Problem<Scalar>& problem, const Matrix<Scalar>& start, const Vector<Scalar>& rates,
                const Scalar& tolerance)
      : problem_(problem),
        rates_(rates.replicate(1, start.cols())),
        band_(64 * tolerance),
        has_hessian_(start.size() <= largest_factored_size && !problem.kinks()) {}

  /// On a kink, the subgradient that the flow follows.
  void gradient(const Matrix<Scalar>& point, Matrix<Scalar>& result) const {
    if (!problem_.kinks()) return problem_.gradient(point, result);
    result = problem_.kinks()->sliding_gradient(problem_, point, rates_, band_);
  }

  void velocity(const Matrix<Scalar>& point, Matrix<Scalar>& result) override {
    gradient(point, result);
    result = -result.cwiseProduct(rates_);
  }

  /// A neuron's direction matters however short it is. So the size of an entry is the move that changes the output by
  /// as much as that neuron adds to it, |D θ|.
  void measure(const Matrix<Scalar>& point, Matrix<Scalar>& sizes, Matrix<Scalar>& noise) override {
    const Units<Scalar> units = problem_.units(point);
    noise = units.slopes.cwiseProduct(rates_) * Scalar(epsilon<Scalar>() * units.output);
    sizes = point.cwiseAbs();
    const Vector<Scalar> terms = column_norms<Scalar>(point.cwiseProduct(units.slopes));
    for (Index i = 0; i < point.cols(); ++i) {
      for (Index r = 0; r < point.rows(); ++r) {
        if (units.slopes(r, i) > Scalar(0)) sizes(r, i) = terms(i) / units.slopes(r, i);
      }
    }
  }

  bool has_jumps() const override { return problem_.kinks() != nullptr; }

  bool retract(Matrix<Scalar>& point) override {
    const bool is_constrained = problem_.retract(point);
    return (problem_.kinks() && problem_.kinks()->centre_in_band(problem_, point, rates_, band_)) || is_constrained;
  }

  /// Equal students stay equal, so a flow can end at a saddle.
  std::optional<Scalar> escape_time(const Matrix<Scalar>& point) override {
    using std::log;
    if (!linearise(point)) return std::nullopt;
    const Matrix<Scalar> slopes = problem_.units(point).typical_slopes;
    const Vector<Scalar> eigenvalues = symmetric_eigenvalues(scaled_hessian(hessian_, slopes), "flow");
    const Index negative = (eigenvalues.array() < -zero_curvature()).count();
    if (negative == 0) return Scalar(0);
    Scalar least_unit = (std::numeric_limits<Scalar>::max)();
    for (Index n = 0; n < slopes.size(); ++n) {
      if (slopes(n) > Scalar(0)) least_unit = std::min<Scalar>(least_unit, rates_(n) * slopes(n) * slopes(n));
    }
    return log((std::numeric_limits<Scalar>::min)()) / (eigenvalues(negative - 1) * least_unit);
  }

  /// Whether the loss falls along a mode without curvature, within half the length of a neuron. A gradient of exactly 0
  /// is believed in the entries that are 0, and in all those of a user's landscape. In others, terms may have
  /// cancelled.
  bool is_on_plateau(const Matrix<Scalar>& point) override {
    using std::abs;
    const Units<Scalar> units = problem_.units(point);
    const Scalar loss = problem_.loss(point);
    if ((is_never_negative(problem_) && is_zero_loss(loss, units)) || !linearise(point)) return false;
    const Eigensystem<Scalar> modes = symmetric_eigensystem(scaled_hessian(hessian_, units.typical_slopes), "flow");
    const Scalar lower = loss - 64 * (*units.zero_loss + epsilon<Scalar>() * abs(loss));
    Matrix<Scalar> step = point;
    problem_.gradient(point, step);
    const bool is_still = largest_entry(step) == Scalar(0);
    if (is_still && !is_never_negative(problem_)) return false;
    for (Index n = 0; n < point.size() && modes.values(n) <= zero_curvature(); ++n) {
      if (modes.values(n) < -zero_curvature()) return false;
      stacked(step) = modes.vectors.col(n) * Scalar(units.output / Scalar(2 * point.cols() + 2));
      for (Index k = 0; k < point.size(); ++k) {
        if (is_still && point(k) == Scalar(0)) step(k) = Scalar(0);
      }
      for (int trial = 0; trial < 12; ++trial, step *= Scalar(-0.7)) {
        if (problem_.loss(moved(problem_, point, step, units.typical_slopes)) < lower) return true;
      }
    }
    return false;
  }

  double implicit_cost() const override {
    if (!has_hessian_) return std::numeric_limits<double>::infinity();
    const auto size = static_cast<double>(rates_.size());
    const double gradient_cost = 8 * size * static_cast<double>(rates_.cols()) + 2000;
    return 16 + 3 * static_cast<double>(rates_.rows()) + size * size * size / (4 * gradient_cost);
  }

  /// A landscape says by std::domain_error that it has no Hessian, as under a user's activation with a kink.
  bool linearise(const Matrix<Scalar>& point) override {
    if (!has_hessian_ || !is_smooth_at(problem_, point)) return false;
    try {
      hessian_ = problem_.hessian(point);
    } catch (const std::domain_error&) {
      has_hessian_ = false;
    }
    return has_hessian_;
  }

  /// shift · I + R H = R (shift · R⁻¹ + H), whose second factor is symmetric.
  bool factorise(const Scalar& shift) override { return factor_.compute(hessian_, shift / stacked(rates_).array()); }

  void solve(Matrix<Scalar>& v) override { v = factor_.solve(v.cwiseQuotient(rates_)); }

 private:
  /// A point of zero gradient, to rounding, lies within about ε^⅓ of a degenerate one.
  static Scalar zero_curvature() {
    using std::pow;
    return pow(epsilon<Scalar>(), Scalar(0.35));
  }

  const Problem<Scalar>& problem_;
  Matrix<Scalar> rates_;
  Scalar band_;
  bool has_hessian_;
  Matrix<Scalar> hessian_;
  ShiftedFactor<Scalar> factor_;
};

/// The flow from a frame's start, in its working time.
template <class Scalar>
class FlowRun {
 public:
  FlowRun(const Frame<Scalar>& frame, const Scalar& tolerance)
      : problem_(frame.problem()),
        field_(problem_, frame.start(), frame.rates(), tolerance),
        integrator_(field_, frame.start(), tolerance, first_step(frame)),
        farthest_(problem_.kink_distances(frame.start())) {}

  Integrator<Scalar>& integrator() { return integrator_; }
  const GradientField<Scalar>& field() const { return field_; }
  bool has_hessian() const { return is_finite(field_.implicit_cost()); }

  /// A neuron that has come within rounding of a kink, or -1. The steps shrink with its norm, so it never arrives.
  Index vanished_neuron() {
    const Vector<Scalar> distances = problem_.kink_distances(integrator_.point());
    for (Index i = 0; i < distances.size(); ++i) {
      if (distances(i) <= Scalar(4096) * epsilon<Scalar>() * farthest_(i) && is_finite(distances(i))) return i;
      farthest_(i) = (std::max)(farthest_(i), distances(i));
    }
    return -1;
  }

 private:
  static Scalar first_step(const Frame<Scalar>& frame) {
    const Matrix<Scalar> slopes = frame.problem().units(frame.start()).typical_slopes;
    const Scalar fastest = largest_entry(frame.rates().asDiagonal() * slopes.cwiseAbs2());
    return Scalar(1e-3) / (fastest > Scalar(0) && is_finite(fastest) ? fastest : Scalar(1));
  }

  const Problem<Scalar>& problem_;
  GradientField<Scalar> field_;
  Integrator<Scalar> integrator_;
  Vector<Scalar> farthest_;  ///< the largest distance from a kink that each neuron has had
};

}  // namespace popgrad::detail
