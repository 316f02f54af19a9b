/// Proves a critical point, and its kind, up to symmetries: steps 7 to 9 of docs/certificates.md.
///
/// The symmetries are taken out by merging parallel students and by holding some coordinates fixed. What is left has an
/// isolated critical point. Its kind is then read from the Hessian in all the parameters.
#pragma once

#include "popgrad/certify/dense/merging.hpp"
#include "popgrad/certify/dense/span.hpp"
#include "popgrad/certify/dense/zero_loss.hpp"
#include "popgrad/core/linear_algebra.hpp"

namespace popgrad::detail {

template <class Scalar>
class OrbitProof {
 public:
  using Real = Wide<Scalar>;
  using Bounds = Interval<Real>;
  using Result = Certificate<Matrix<Scalar>>;

  /// `start` is nearly critical, and `merging` is of it. The problem and the merging must outlive this.
  OrbitProof(const DenseProblem<Scalar>& problem, const Residual<Scalar>& start, const Merging<Scalar>& merging)
      : problem_(problem), form_(problem.form()), start_(start), merging_(merging), basis_(basis_for(merging.network)) {
    anchor_ = {basis_.coordinates(), as_wide_bounds(merging.network.top), merging.network.students};
    for (Index i = 0; i < start.students; ++i) {
      anchor_.top(merging.groups[i]) += scaled(Real(start.top(i)), merging.shares[i]);
    }
    const Index weights = basis_.rows() * anchor_.students;
    for (Index p = 0; p < weights + (moves_top() ? anchor_.students : 0); ++p) {
      if (p >= weights || basis_.is_free(p % basis_.rows(), p / basis_.rows())) free_.push_back(p);
    }
  }

  Result run() {
    if (size() > max_certify_size) {
      return undecided(problem_.given(), "the teachers' rank cannot be proved, and without it the Hessian has ", size(),
                       " rows");
    }
    if (const auto paired = merging_.surplus() == 0 ? teachers_beside(start_, form_) : std::nullopt) {
      if (std::optional<Result> exact = at_teachers(*paired)) return *exact;
    }
    return by_refining();
  }

 private:
  /// Rotations and spare dimensions matter only where the teachers leave at least two dimensions.
  SpanBasis<Scalar> basis_for(const Residual<Scalar>& network) const {
    const Matrix<Scalar> teachers = network.neurons.rightCols(network.top.size() - network.students);
    if (rank_of(teachers, Scalar(1e-10)) + 2 <= teachers.rows()) {
      if (auto basis = SpanBasis<Scalar>::of_span(network, form_.is_erf ? 1 : 0)) return *std::move(basis);
    }
    return SpanBasis<Scalar>(network);
  }

  static Bounds scaled(const Bounds& x, const Scalar& share) { return share == 1 ? x : x * share; }

  /// Under ReLU a trained top weight is held fixed, which takes out the neuron's rescaling.
  bool moves_top() const { return form_.is_erf && form_.trains_top; }

  Index size() const { return (basis_.rows() + (form_.trains_top ? 1 : 0)) * start_.students; }

  Index flat_dimension() const {
    const Index shares = form_.is_erf && !form_.trains_top ? 0 : merging_.surplus();
    const Index rescalings = form_.trains_top && !form_.is_erf ? start_.students : 0;
    return basis_.orbit_dimension() + shares + rescalings;
  }

  /// The anchor with its merged students shared out again.
  Residual<Bounds> whole_anchor() const {
    if (merging_.surplus() == 0) return anchor_;
    Residual<Bounds> whole{Matrix<Bounds>(basis_.rows(), start_.top.size()), as_wide_bounds(start_.top),
                           start_.students};
    for (Index p = 0; p < whole.top.size(); ++p) {
      const bool is_student = p < whole.students;
      whole.neurons.col(p) = anchor_.neurons.col(is_student ? merging_.groups[p] : p - merging_.surplus());
      if (is_student && merging_.shares[p] != 1) whole.neurons.col(p) *= Bounds(merging_.shares[p]);
    }
    // The first of a group takes what the others leave of a merged top weight that has moved.
    for (Index i = 0; moves_top() && i < whole.students; ++i) {
      const Index first = merging_.firsts[merging_.groups[i]];
      whole.top(first) =
          i == first ? anchor_.top(merging_.groups[i]) : whole.top(first) - whole.top(i) * merging_.shares[i];
    }
    return whole;
  }

  template <class Number>
  Curvature<Real> curvature(const DenseEnclosure<Scalar>& whole, const EigenvalueBounds<Number>& eigenvalues,
                            const Bounds& offset) const {
    return {Bounds(eigenvalues.smallest()), flat_dimension(), Bounds(eigenvalues.smallest(flat_dimension())),
            whole.drift(), offset};
  }

  /// With the teachers themselves as the anchor, if they are near enough.
  std::optional<Result> at_teachers(const std::vector<Index>& paired) const {
    Residual<Bounds> anchor = anchor_;
    Matrix<Scalar> weights(start_.neurons.rows(), start_.students);
    for (Index i = 0; i < start_.students; ++i) {
      weights.col(i) = start_.neurons.col(paired[i]);
      anchor.neurons.col(i) = anchor.neurons.col(paired[i]);
      anchor.top(i) = -anchor.top(paired[i]);
    }
    const auto center = problem_.center_of(as_wide_bounds(weights), anchor.top);
    if (!center.is_near || basis_.orbit_dimension() > 0) return std::nullopt;
    const DenseEnclosure<Scalar> enclosure(anchor, form_);
    Curvature<Real> at = curvature(enclosure, enclose_eigenvalues(enclosure.hessian()), center.offset);
    // Only an exact center can have a radius small enough for an eigenvalue that doubles cannot tell from 0.
    constexpr Index max_wide_size = 64;
    if (!(at.across > 0) && size() <= max_wide_size) {
      at = curvature(enclosure, enclose_eigenvalues(enclosure.wide_hessian()), center.offset);
    }
    return judge(center.point, Existence<Real>{0, 0, {}}, at);
  }

  /// Tries doubles alone, and then anchors that are refined with wide gradients. The steps need no error bound, since
  /// each attempt rests on the enclosures at its own anchor.
  Result by_refining() {
    constexpr int max_moves = 5;
    for (int moves = 0;; ++moves) {
      const Residual<Bounds> whole = whole_anchor();
      const auto center = problem_.center_of(basis_.lift(whole.neurons, whole.students), whole.top);
      if (!center.is_near) return no_critical_point(problem_.given(), problem_.options());

      const DenseEnclosure<Scalar> enclosure(anchor_, {form_.is_erf, moves_top()});
      const EigenvalueBounds<Scalar> hessian = enclose_eigenvalues<Scalar>(enclosure.hessian()(free_, free_));
      Evidence<Real> evidence{Bounds::whole(), Bounds::whole(), hessian.gap, enclosure.drift()};
      if (!(hessian.gap > 0)) return undecided(center.point, prove_existence(evidence).failure);
      evidence.loss = enclosure.loss();

      const DenseEnclosure<Scalar> all(whole, form_);
      const bool is_all_free = static_cast<Index>(free_.size()) == size();
      const Curvature<Real> at =
          curvature(all, is_all_free ? hessian : enclose_eigenvalues(all.hessian()), center.offset);
      Vector<Bounds> gradient;
      Result result;
      for (const bool wide : {false, true}) {
        if (!wide && moves > 0) continue;
        gradient = enclosure.gradient(wide)(free_);
        evidence.gradient_norm = gradient.norm();
        Existence<Real> found = prove_existence(evidence);
        if (found.failure.empty()) found.failure = obstacle_within(found.reach);
        result = judge(center.point, found, at);
        if (result.verdict == Verdict::saddle && !is_saddle_at_start(whole, at)) {
          return undecided(center.point, "the saddle of the merged students may be another point than the one given");
        }
        if (result.verdict != Verdict::undecided) return result;
      }
      const bool is_degenerate = !(at.smallest < 0) && at.across.contains(0);
      if (is_degenerate || moves == max_moves || !take_newton_step(hessian, gradient)) return result;
    }
  }

  /// Why a critical point in the free coordinates might not be one in all of them; empty if it is.
  std::string obstacle_within(const Bounds& reach) const {
    if (!basis_.keeps_rank(anchor_.neurons, reach))
      return "the students' rank outside the teachers' span is not proved";
    for (Index g = 0; merging_.surplus() > 0 && g < anchor_.students; ++g) {
      if (!(abs(anchor_.top(g)) > (moves_top() ? reach : Bounds()))) return "the top weights of a group may cancel";
    }
    return {};
  }

  /// A minimum with nearly parallel students can have a saddle of parallel ones beside it, which was not asked about.
  bool is_saddle_at_start(const Residual<Bounds>& whole, const Curvature<Real>& at) const {
    if (merging_.surplus() == 0) return true;
    const Matrix<Bounds> weights = as_wide_bounds<Scalar, Eigen::Dynamic>(start_.neurons.leftCols(whole.students));
    const Vector<Bounds> top_moves = whole.top - as_wide_bounds(start_.top);
    const Bounds distance = sqrt((basis_.lift(whole.neurons, whole.students) - weights).squaredNorm() +
                                 top_moves.head(whole.students).squaredNorm());
    return at.smallest + at.drift(distance) < 0;
  }

  /// Subtracts H⁻¹ ∇J, from a floating-point decomposition of H. With a wide gradient it gains ten digits or so.
  bool take_newton_step(const EigenvalueBounds<Scalar>& hessian, const Vector<Bounds>& gradient) {
    const Real length = gradient.norm().upper();
    if (!(length > 0 && is_finite(length))) return false;
    const Vector<Scalar> direction =
        gradient.unaryExpr([&](const Bounds& x) { return static_cast<Scalar>(x.midpoint() / length); });
    const Vector<Scalar> modes = (hessian.vectors_by_row * direction).cwiseQuotient(hessian.values);
    const Vector<Scalar> move = hessian.vectors_by_row.transpose() * modes;
    if (!move.allFinite()) return false;
    const Index weights = basis_.rows() * anchor_.students;
    for (Index p = 0; p < move.size(); ++p) {
      Bounds& entry = free_[p] < weights ? anchor_.neurons(free_[p]) : anchor_.top(free_[p] - weights);
      entry = Real(entry.midpoint() - length * move(p));
    }
    return true;
  }

  const DenseProblem<Scalar>& problem_;
  NetworkForm form_;
  Residual<Scalar> start_;
  const Merging<Scalar>& merging_;
  SpanBasis<Scalar> basis_;
  Residual<Bounds> anchor_;  ///< merged, in the coordinates of the basis
  std::vector<Index> free_;  ///< the anchor's parameters that are not held fixed
};

}  // namespace popgrad::detail
