/// Proves a critical point of any model, and its kind, from enclosures on a box: step 11 of docs/certificates.md.
#pragma once

#include "popgrad/certify/dense/plain.hpp"
#include "popgrad/certify/enclosures/model.hpp"
#include "popgrad/certify/general/slice.hpp"

namespace popgrad::detail {

template <class Scalar>
class BoxProof {
 public:
  using Real = Wide<Scalar>;
  using Bounds = Interval<Real>;
  using Result = Certificate<Matrix<Scalar>>;
  using Narrow = std::conditional_t<std::is_same_v<Scalar, double>, Extended, Scalar>;

  /// `start` is nearly critical. The request must outlive this.
  BoxProof(const Request<Scalar>& request, const Matrix<Scalar>& start, const Scalar& tolerance)
      : request_(request), slice_(request, start, tolerance), stiffness_(stiffness_at(request, start)) {}

  bool has_groups() const { return slice_.groups.surplus() > 0; }
  bool has_rotations() const { return slice_.reduction.orbit_dimension() > 0; }

  /// Whether `run` found a negative eigenvalue at its first anchor.
  bool saw_way_down() const { return saw_way_down_; }

  /// `zero`, if not null, encloses a point of zero loss beside the start. That is then the critical point.
  Result run(const Matrix<Bounds>* zero) {
    check_extended_digits();
    if (const Index size = slice_.anchor().size(); size > max_certify_size) return request_.too_large(size);
    const ModelEnclosure<Narrow> model(request_, slice_.reduction, stiffness_);
    const Bounds unit = largest_entry(request_.given) > 0 ? largest_entry(request_.given) : Scalar(1);
    // The box must hold the critical point, whose distance is known only once the Hessian on the box is.
    Bounds guess = unit * 0x1p-47;
    Real gap(0);
    Result result;
    const Attempts planned = attempts();
    for (int moves = 0;; ++moves) {
      const Matrix<Bounds> anchor = slice_.anchor();
      const Matrix<Bounds> lifted = slice_.reduction.lift(anchor);
      const auto center = request_.center_of(lifted);
      if (!center.is_near) return request_.too_far(center.rounded);

      Enclosures<Real> at_anchor;
      if (!zero) at_anchor = gradient_at(model, anchor, moves > planned.narrow);
      const Vector<Bounds> gradient = zero ? Vector<Bounds>() : Vector<Bounds>(slice_.restricted(at_anchor.gradient));
      const Bounds slope = zero ? Bounds() : gradient.norm();
      const Bounds known = zero ? farthest_column(*zero, lifted) : Bounds();
      if (moves > 0) guess = unit * 0x1p-62 + (zero ? known : slope / gap);
      if (moves > 0 && !(guess < unit * 1e-6)) return result;
      const Real width = (5 * guess + 6 * center.offset).upper();
      const Matrix<Bounds> box = anchor.array() + plus_or_minus(Bounds(width));

      const Matrix<Interval<Scalar>> hessian =
          model.on(box.template cast<Interval<Narrow>>(), Need::hessian, 52).hessian.template cast<Interval<Scalar>>();
      const bool is_whole = zero || slice_.is_everything();
      const EigenvalueBounds<Scalar> free = enclose_eigenvalues<Scalar>(
          is_whole ? hessian : slice_.template restricted<Interval<Scalar>>(slice_.restricted(hessian).transpose()));
      if (free.ascending.empty()) return undecided(center.point, "the Hessian has no bound near the point");
      saw_way_down_ = saw_way_down_ || (moves == 0 && free.smallest() < 0);

      Existence<Real> found{known, 0, {}};
      if (!zero) found = existence(at_anchor.loss, slope, free.gap);
      if (found.failure.empty()) found.failure = slice_.obstacle(box, found.reach);
      result = found.failure.empty() ? judge(center, found, is_whole ? free : enclose_eigenvalues(hessian), width)
                                     : undecided(center.point, found.failure);

      gap = free.values.cwiseAbs().minCoeff();
      const bool is_singular = !zero && !(gap > 4 * epsilon<Scalar>() * largest_entry(free.values));
      const bool is_finest = moves > 0 && (zero || guess <= center.offset + unit * 0x1p-61);
      if (result.verdict != Verdict::undecided || is_singular || is_finest || moves == planned.last) return result;
      if (zero) continue;
      const std::optional<std::vector<Real>> step = newton_step(free, gradient);
      if (step) slice_.move_by(*step);
    }
  }

 private:
  /// Above the least curvature on the sphere, which `judge` checks.
  static Scalar stiffness_at(const Request<Scalar>& request, const Matrix<Scalar>& start) {
    if (!request.model().constraint.is_sphere()) return Scalar(0);
    const Units<Scalar> units = request.problem.units(start);
    const Scalar slope = largest_entry(units.typical_slopes);
    const Scalar stiffness = 16 * slope * (slope + units.output);
    return stiffness > 0 && is_finite(stiffness) ? stiffness : Scalar(1);
  }

  /// An x87 can be set to round long doubles to fewer digits than they have.
  static void check_extended_digits() {
    volatile Narrow sum = 1;
    sum = sum + epsilon<Narrow>();
    if (sum - 1 != epsilon<Narrow>())
      throw std::runtime_error(
          "certify: the processor rounds long doubles to fewer digits, which makes intervals unsound");
  }

  /// Anchors up to the number `narrow` have their gradient enclosed in the hardware's type, and the rest in the wide
  /// one.
  struct Attempts {
    int narrow;
    int last;
  };

  /// In the wide scalar, a pair's sum of waves takes as long as a whole certificate of closed forms.
  Attempts attempts() const {
    Index pairs = 0;
    for (const WeightedTask<Scalar>& each : request_.tasks) {
      const Student<Scalar>& student = each.objective->student;
      const Index neurons = request_.students() + each.objective->task.teacher.weights.cols();
      const auto is_logistic = [](const ActivationForm& form) {
        return form.ramp.noise == BlurredRamp::Noise::logistic;
      };
      if (is_logistic(student.activation) || is_logistic(each.objective->task.activation(student)))
        pairs += neurons * (neurons + 1) / 2;
    }
    return pairs == 0 ? Attempts{0, 4} : Attempts{1, pairs <= 21 ? 3 : 2};
  }

  Enclosures<Real> gradient_at(const ModelEnclosure<Narrow>& model, const Matrix<Bounds>& anchor, bool wide) const {
    if (wide) return ModelEnclosure<Real>(request_, slice_.reduction, stiffness_).on(anchor, Need::gradient, 72);
    const Enclosures<Narrow> found = model.on(anchor.template cast<Interval<Narrow>>(), Need::gradient, 60);
    return {Bounds(found.loss), found.gradient.template cast<Bounds>(), {}};
  }

  static bool is_narrow(const Bounds& x, double width) {
    return x.width() <= greater(abs(x), Bounds(1)).lower() * width;
  }

  /// Along y′ = −H(y)⁻¹ ∇J(anchor), the gradient falls linearly to 0 in unit time. `judge` checks that y stays in the
  /// box.
  static Existence<Real> existence(const Bounds& loss, const Bounds& slope, const Scalar& gap) {
    if (!(gap > 0)) return {Bounds::whole(), Bounds::whole(), no_gap};
    const Bounds reach = slope / gap;
    const Bounds there = greater(loss + plus_or_minus(slope * reach), Bounds());
    if (is_narrow(there, loss_width)) return {reach, there, {}};
    return {reach, there, concatenate("of the loss it is only known that it is in ", Interval<Scalar>(there))};
  }

  /// The eigenvalues hold on the box, which has all points within twice the radius of the center.
  Result judge(const typename Request<Scalar>::Center& center, const Existence<Real>& found,
               const EigenvalueBounds<Scalar>& whole, const Real& width) const {
    const Scalar radius = Interval<Scalar>((width - center.offset) / 2).lower();
    if (!(2 * (found.reach + center.offset) < radius)) {
      return undecided(center.point, "the gradient is too large to prove a critical point nearer than ",
                       Interval<Scalar>(found.reach).upper());
    }
    const bool is_saddle = whole.smallest() < 0;
    const Interval<Scalar> eigenvalue = whole.smallest(is_saddle ? 0 : slice_.flat());
    const bool is_tangent = stiffness_ == 0 || eigenvalue < stiffness_;
    if (!(is_saddle || eigenvalue > 0) || !is_tangent || !is_narrow(Bounds(eigenvalue), eigenvalue_width))
      return undecided(center.point, unknown_eigenvalue(eigenvalue, slice_.flat() > 0 && !is_saddle));
    const Verdict verdict = is_saddle           ? Verdict::saddle
                            : slice_.flat() > 0 ? Verdict::minimum_manifold
                                                : Verdict::strict_minimum;
    return {verdict, center.point, radius, Interval<Scalar>(found.loss), eigenvalue, {}};
  }

  const Request<Scalar>& request_;
  Slice<Scalar> slice_;
  Scalar stiffness_;
  bool saw_way_down_ = false;
};

/// The `Prover` of every model that has certificates.
template <class Scalar>
Certificate<Matrix<Scalar>> prove_any(const Request<Scalar>& request, const Matrix<Scalar>& start,
                                      const Matrix<Interval<Wide<Scalar>>>* zero) {
  if (request.is_plain_relu() && request.layout.heads == 0) return prove_plain(request, start, zero);
  BoxProof<Scalar> apart(request, start, Scalar(0));
  if (zero && apart.has_rotations()) return undecided(start, "rotations move the point");
  const Certificate<Matrix<Scalar>> result = apart.run(zero);
  if (result.verdict != Verdict::undecided || zero) return result;
  BoxProof<Scalar> merged(request, start, Scalar(group_tolerance));
  if (!merged.has_groups()) return result;
  const Certificate<Matrix<Scalar>> second = merged.run(nullptr);
  return second.verdict == Verdict::saddle && !apart.saw_way_down() ? undecided(start, another_saddle) : second;
}

}  // namespace popgrad::detail
