/// The averages for any activations, by quadrature over the plane of each two students.
///
/// The error is summed at each node before it is squared. So the rule's error is relative to the loss, however small
/// that is, down to the rounding of the tables.
#pragma once

#include "popgrad/sgd/averages/conditional_error.hpp"

namespace popgrad::detail {

template <class Real>
class PlaneQuadrature {
 public:
  PlaneQuadrature(const TabulatedLaw<Real>& all, Real constant, Index i, Index k, bool needs_squares)
      : all_(all),
        law_(all.law),
        students_{i, k},
        count_(law_.top.size()),
        given_(all, constant, i, k, needs_squares),
        loadings_(given_.loadings()),
        needs_squares_(needs_squares) {
    for (int n = 0; n < 2; ++n) {
      const Real norm = all.norms(students_[n]);
      for (int axis = 0; axis < 2; ++axis) directions_[n][axis] = norm > 0 ? loadings_(axis, students_[n]) / norm : 0;
    }
    for (Index p = 0; p < count_; ++p) {
      for (const Bend<Real>& bend : all.tables[p].bends()) {
        lines_.push_back({loadings_(0, p), loadings_(1, p), {bend.place - law_.means(p), bend.width, given_.blur(p)}});
      }
    }
  }

  /// Sets all that concerns only these two students.
  void write_to(ErrorAverages<Real>& averages) {
    const Vector<Real> sums = integrate();
    for (int n = 0; n < 2; ++n) {
      const Index i = students_[n];
      const auto own = sums.segment(start(n), first_slope + count_);
      averages.value(i) = own(value);
      averages.slope(i) = own(slope);
      averages.squares(i, i) = own(square);
      averages.slopes.row(i) = own.tail(count_);
      // Stein's lemma gives E[σ″ e], with its kinks, from E[σ′ e ξ] for the standardised zᵢ.
      Real along = own(moment);
      for (Index p = 0; p < count_; ++p) {
        const Real overlap = directions_[n][0] * loadings_(0, p) + directions_[n][1] * loadings_(1, p);
        along -= overlap * law_.top(p) * averages.slopes(i, p);
      }
      averages.curvature(i) = all_.norms(i) > 0 ? along / all_.norms(i) : 0;
    }
    averages.squares(students_[0], students_[1]) = sums(0);
  }

 private:
  /// The integrands are σ′ᵢ σ′ₖ e², and then these for each of the two students.
  enum Entry : Index { value, slope, moment, square, first_slope };

  /// A bend in the plane: its variable is first · x₀ + second · x₁.
  struct Line {
    Real first;
    Real second;
    Bend<Real> bend;
  };

  Index start(int n) const { return 1 + n * (first_slope + count_); }

  void sample(Real x0, Real x1, Real* values) {
    const Real weight = std::exp(-(x0 * x0 + x1 * x1) / 2);
    given_.set(x0, x1, weight);
    const Real density = weight / (2 * pi<Real>());
    const Real mean_square = needs_squares_ ? given_.square() : 0;
    values[0] = density * given_.slope(students_[0]) * given_.slope(students_[1]) * mean_square;
    for (int n = 0; n < 2; ++n) {
      Real* const own = values + start(n);
      const Real weighted = density * given_.slope(students_[n]);
      own[value] = density * given_.value(students_[n]) * given_.error();
      own[slope] = weighted * given_.error();
      own[moment] = own[slope] * (directions_[n][0] * x0 + directions_[n][1] * x1);
      own[square] = weighted * given_.slope(students_[n]) * mean_square;
      for (Index p = 0; p < count_; ++p) own[first_slope + p] = weighted * given_.slope(p);
    }
  }

  /// What each integral would be if the error were as large as its terms, which sets its rounding.
  Vector<Real> sizes() const {
    const auto steepness = [&](Index p) { return all_.tables[p].slope_scale(); };
    Vector<Real> result(start(2));
    result(0) = steepness(students_[0]) * steepness(students_[1]) * all_.scale * all_.scale;
    for (int n = 0; n < 2; ++n) {
      const Real own = steepness(students_[n]);
      result(start(n) + value) = all_.tables[students_[n]].value_scale() * all_.scale;
      result(start(n) + slope) = result(start(n) + moment) = own * all_.scale;
      result(start(n) + square) = own * own * all_.scale * all_.scale;
      for (Index p = 0; p < count_; ++p) result(start(n) + first_slope + p) = own * steepness(p);
    }
    return result;
  }

  /// Roughly the integral of each absolute value, by two nodes on each panel near the origin.
  Vector<Real> masses() {
    const auto for_each_node = [](std::vector<Real> cuts, const auto& visit) {
      cuts.insert(cuts.end(), {-1, 1});
      settle_cuts<Real>(-3, 3, cuts);
      for (std::size_t n = 1; n < cuts.size(); ++n) {
        const Real length = cuts[n] - cuts[n - 1];
        for (const Real share : {0.21, 0.79}) visit(cuts[n - 1] + share * length, length / 2);
      }
    };
    Vector<Real> sum = Vector<Real>::Zero(start(2));
    Vector<Real> values(start(2));
    for_each_node(outer_cuts(), [&](Real x0, Real weight) {
      for_each_node(inner_cuts(x0), [&](Real x1, Real other_weight) {
        sample(x0, x1, values.data());
        sum += weight * other_weight * values.cwiseAbs();
      });
    });
    return sum;
  }

  /// Cuts ±`reach`, with one near the density's peak.
  static void settle(Real reach, std::vector<Real>& cuts) {
    if (reach > 4 && std::none_of(cuts.begin(), cuts.end(), [](Real cut) { return std::abs(cut) < 1; }))
      cuts.push_back(0);
    settle_cuts(-reach, reach, cuts);
  }

  Real half_chord(Real x0) const { return std::sqrt(std::max<Real>(all_.reach * all_.reach - x0 * x0, 0)); }

  std::vector<Real> inner_cuts(Real x0) const {
    std::vector<Real> cuts;
    for (const auto& [first, second, bend] : lines_) {
      if (second != 0) bend.along(first * x0, second).add_cuts(1, cuts);
    }
    settle(half_chord(x0), cuts);
    return cuts;
  }

  /// The integral over x₁ turns where a line is nearly parallel to that axis, and where two narrow lines cross.
  std::vector<Real> outer_cuts() const {
    std::vector<Real> cuts;
    for (auto line = lines_.begin(); line != lines_.end(); ++line) {
      const auto& [first, second, bend] = *line;
      if (first != 0)
        Bend<Real>{bend.place, bend.width, std::hypot(bend.blur, second)}.along(0, first).add_cuts(1, cuts);
      for (auto other = lines_.begin(); other != line && second != 0; ++other) {
        const Real area = first * other->second - other->first * second;
        const Real spread = std::hypot(bend.spread() * other->second, other->bend.spread() * second);
        if (other->second == 0 || !(50 * spread < std::abs(area))) continue;
        const Real x0 = (bend.place * other->second - other->bend.place * second) / area;
        if (std::hypot(x0, (bend.place - first * x0) / second) < all_.reach) cuts.push_back(x0);
      }
    }
    settle(all_.reach, cuts);
    return cuts;
  }

  /// The frequency along an axis beyond which the integrands have less than 1e-11 of their spectrum, or infinity. Under
  /// logistic noise that is set by the nearest pole, and under normal noise by the product of four Gaussians.
  Real bandwidth(int axis) const {
    Real logistic = 0;
    Real normal = 0;
    for (Index p = 0; p < count_; ++p) {
      const ActivationForm& sigma = all_.activation(p);
      if (sigma.is_polynomial()) continue;
      if (sigma.family != ActivationForm::Family::blurred_ramp) return std::numeric_limits<Real>::infinity();
      Real& largest = sigma.ramp.noise == BlurredRamp::Noise::logistic ? logistic : normal;
      largest = std::max(largest, std::abs(loadings_(axis, p)) / sigma.ramp.scale);
    }
    return std::hypot(all_.reach + 1, Real(13.5) * logistic + 16 * normal);
  }

  /// The trapezoidal rule, where it needs fewer nodes than the adaptive one would.
  Vector<Real> integrate() {
    const Real step = 2 * pi<Real>() / bandwidth(0);
    const Real other_step = 2 * pi<Real>() / bandwidth(1);
    if (!(pi<Real>() * all_.reach * all_.reach < 4e4 * step * other_step)) return integrate_adaptively();
    Vector<Real> sums = Vector<Real>::Zero(start(2));
    Vector<Real> line = sums;
    Vector<Real> values = sums;
    const auto rows = static_cast<int>(all_.reach / step);
    for (int row = -rows; row <= rows; ++row) {
      allow_interrupt();
      const auto columns = static_cast<int>(half_chord(row * step) / other_step);
      line.setZero();
      for (int column = -columns; column <= columns; ++column) {
        sample(row * step, column * other_step, values.data());
        line += values;
      }
      sums += step * other_step * line;
    }
    return sums;
  }

  Vector<Real> integrate_adaptively() {
    const Real tolerance = Real(2e-8) + 16 * all_.roughness;
    const Vector<Real> allowed = tolerance / 4 * masses() + (Real(4 * table_tolerance) + all_.roughness) * sizes();
    AdaptiveRule<Real> outer(allowed, tolerance);
    AdaptiveRule<Real> inner(allowed / 4, tolerance / 2);
    const auto check = [](const AdaptiveRule<Real>& rule) {
      if (!rule.has_converged()) throw QuadratureFailure("the activation varies too quickly to be integrated");
    };
    const auto along_line = [&](Real x0, Real* values) {
      allow_interrupt();
      inner.integrate([&](Real x1, Real* at_node) { sample(x0, x1, at_node); }, inner_cuts(x0), values);
      check(inner);
    };
    Vector<Real> sums(start(2));
    outer.integrate(along_line, outer_cuts(), sums.data());
    check(outer);
    return sums;
  }

  const TabulatedLaw<Real>& all_;
  const ErrorLaw<Real>& law_;
  std::array<Index, 2> students_;
  Index count_;
  ConditionalError<Real> given_;
  const Matrix<Real>& loadings_;
  bool needs_squares_;
  std::array<std::array<Real, 2>, 2> directions_{};  ///< of each of the two students, in the plane
  std::vector<Line> lines_;
};

/// Without the squares, each student needs only one plane.
template <class Real>
ErrorAverages<Real> quadrature_averages(const ErrorLaw<Real>& law, const AnyActivation<Real>& student,
                                        const AnyActivation<Real>& teacher, bool needs_squares) {
  ErrorAverages<Real> averages(law);
  const TabulatedLaw<Real> all(law, student, teacher);
  const Real constant = law.is_centred ? -all.mean_output() : law.constant;
  const auto add = [&](Index i, Index k) {
    PlaneQuadrature<Real>(all, constant, i, k, needs_squares).write_to(averages);
  };
  if (law.students == 1) add(0, 0);
  for (Index i = 1; i < law.students; ++i) {
    if (!needs_squares && i % 2 == 0 && i + 1 < law.students) continue;
    for (Index k = needs_squares ? 0 : i - 1; k < i; ++k) add(i, k);
  }
  return averages;
}

}  // namespace popgrad::detail
