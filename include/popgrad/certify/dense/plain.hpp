/// Proves a critical point of plain ReLU with fixed top weights, and its kind, up to symmetries: steps 7 to 9 of
/// docs/certificates.md.
///
/// The symmetries are taken out by merging parallel students and by holding some coordinates fixed. What is left has an
/// isolated critical point. Its kind is then read from the Hessian in all the parameters.
#pragma once

#include "popgrad/certify/dense/merging.hpp"
#include "popgrad/certify/dense/request.hpp"
#include "popgrad/certify/dense/span.hpp"

namespace popgrad::detail {

template <class Scalar>
class OrbitProof {
 public:
  using Real = Wide<Scalar>;
  using Bounds = Interval<Real>;
  using Result = Certificate<Matrix<Scalar>>;

  /// `start` is nearly critical, and `merging` is of it. The request and the merging must outlive this.
  OrbitProof(const Request<Scalar>& request, const Residual<Scalar>& start, const Merging<Scalar>& merging)
      : request_(request),
        start_(start),
        merging_(merging),
        basis_(SpanBasis<Scalar>::if_smaller(merging.network, 0).value_or(SpanBasis<Scalar>(merging.network))) {
    anchor_ = {basis_.coordinates(), as_wide_bounds(merging.network.top), merging.network.students};
    for (Index i = 0; i < start.students; ++i) {
      const Bounds top = Real(start.top(i));
      anchor_.top(merging.groups[i]) += merging.shares[i] == 1 ? top : top * merging.shares[i];
    }
    for (Index p = 0; p < basis_.rows() * anchor_.students; ++p) {
      if (basis_.is_free(p % basis_.rows(), p / basis_.rows())) free_.push_back(p);
    }
  }

  /// `zero`, if not null, encloses a point of zero loss beside the start. That is then the critical point.
  Result run(const Matrix<Bounds>* zero) {
    if (size() > max_certify_size) return request_.too_large(size());
    return zero ? at_zero_loss(*zero) : by_refining();
  }

 private:
  Index size() const { return basis_.rows() * start_.students; }
  Index flat_dimension() const { return basis_.orbit_dimension() + merging_.surplus(); }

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
    return whole;
  }

  template <class Number>
  Curvature<Real> curvature(const DenseEnclosure<Scalar>& whole, const EigenvalueBounds<Number>& eigenvalues,
                            const Bounds& offset) const {
    return {Bounds(eigenvalues.smallest()), flat_dimension(), Bounds(eigenvalues.smallest(flat_dimension())),
            whole.drift(), offset};
  }

  Result at_zero_loss(const Matrix<Bounds>& zero) const {
    const Matrix<Bounds> lifted = basis_.lift(anchor_.neurons, anchor_.students);
    const auto center = request_.center_of(zero);
    if (flat_dimension() > 0) return undecided(center.point, "rotations move the point");
    const Bounds offset = farthest_column(lifted, as_wide_bounds(center.point));
    const DenseEnclosure<Scalar> enclosure(anchor_);
    Curvature<Real> at = curvature(enclosure, enclose_eigenvalues(enclosure.hessian()), offset);
    // Only an exact center can have a radius small enough for an eigenvalue that doubles cannot tell from 0.
    constexpr Index max_wide_size = 64;
    if (!(at.across > 0) && size() <= max_wide_size)
      at = curvature(enclosure, enclose_eigenvalues(enclosure.wide_hessian()), offset);
    return judge(center.point, Existence<Real>{farthest_column(lifted, zero), 0, {}}, at);
  }

  /// Tries doubles alone, and then anchors that are refined with wide gradients. The steps need no error bound, since
  /// each attempt rests on the enclosures at its own anchor.
  Result by_refining() {
    constexpr int max_moves = 5;
    for (int moves = 0;; ++moves) {
      const Residual<Bounds> whole = whole_anchor();
      const auto center = request_.center_of(basis_.lift(whole.neurons, whole.students));
      if (!center.is_near) return request_.too_far(center.rounded);

      const DenseEnclosure<Scalar> enclosure(anchor_);
      const EigenvalueBounds<Scalar> hessian = enclose_eigenvalues<Scalar>(enclosure.hessian()(free_, free_));
      if (!(hessian.gap > 0)) return undecided(center.point, no_gap);
      Evidence<Real> evidence{enclosure.loss(), Bounds::whole(), hessian.gap, enclosure.drift()};

      const DenseEnclosure<Scalar> all(whole);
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
        if (result.verdict == Verdict::saddle && !is_saddle_at_start(whole, at))
          return undecided(center.point, another_saddle);
        if (result.verdict != Verdict::undecided) return result;
      }
      const bool is_degenerate = !(at.smallest < 0) && at.across.contains(0);
      const auto step = is_degenerate || moves == max_moves ? std::nullopt : newton_step(hessian, gradient);
      if (!step) return result;
      for (std::size_t n = 0; n < free_.size(); ++n) {
        Bounds& entry = anchor_.neurons(free_[n]);
        entry = Real(entry.midpoint() + (*step)[n]);
      }
    }
  }

  /// Why a critical point in the free coordinates might not be one in all of them; empty if it is.
  std::string obstacle_within(const Bounds& reach) const {
    if (!basis_.keeps_rank(anchor_.neurons, reach))
      return "the students' rank outside the teachers' span is not proved";
    for (Index g = 0; merging_.surplus() > 0 && g < anchor_.students; ++g) {
      if (anchor_.top(g).contains(0)) return "the top weights of a group may cancel";
    }
    return {};
  }

  bool is_saddle_at_start(const Residual<Bounds>& whole, const Curvature<Real>& at) const {
    if (merging_.surplus() == 0) return true;
    const Matrix<Bounds> weights = as_wide_bounds<Scalar, Eigen::Dynamic>(start_.neurons.leftCols(whole.students));
    return at.smallest + at.drift(farthest_column(basis_.lift(whole.neurons, whole.students), weights)) < 0;
  }

  const Request<Scalar>& request_;
  Residual<Scalar> start_;
  const Merging<Scalar>& merging_;
  SpanBasis<Scalar> basis_;
  Residual<Bounds> anchor_;  ///< merged, in the coordinates of the basis
  std::vector<Index> free_;  ///< the anchor's weights that are not held fixed
};

/// Teachers that add nothing to the function are left out, since they must not count towards the span.
template <class Scalar>
Residual<Scalar> signed_neurons(const Network<Scalar>& student, const Network<Scalar>& teacher) {
  Residual<Scalar> network = plain_residual<Scalar>(student.weights, teacher.weights);
  network.top.head(network.students) = student.top;
  Index count = network.students;
  for (Index q = 0; q < teacher.top.size(); ++q) {
    if (teacher.top(q) == 0 || largest_entry(teacher.weights.col(q)) == 0) continue;
    network.neurons.col(count) = teacher.weights.col(q);
    network.top(count++) = -teacher.top(q);
  }
  return {network.neurons.leftCols(count), network.top.head(count), network.students};
}

/// The `Prover` of plain ReLU with fixed top weights.
template <class Scalar>
Certificate<Matrix<Scalar>> prove_plain(const Request<Scalar>& request, const Matrix<Scalar>& start,
                                        const Matrix<Interval<Wide<Scalar>>>* zero) {
  const WeightedTask<Scalar>& task = request.tasks[0];
  const Residual<Scalar> network = signed_neurons(request.network(task, start), task.objective->task.standard_teacher);
  const Merging<Scalar> apart(network, Scalar(0));
  const Certificate<Matrix<Scalar>> result = OrbitProof<Scalar>(request, network, apart).run(zero);
  if (result.verdict != Verdict::undecided || zero) return result;
  const Merging<Scalar> merged(network, Scalar(group_tolerance));
  if (merged.surplus() == 0 || !merged.network.neurons.allFinite()) return result;
  return OrbitProof<Scalar>(request, network, merged).run(nullptr);
}

}  // namespace popgrad::detail
