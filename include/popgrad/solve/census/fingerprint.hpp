/// Whether two points are the same up to symmetry.
///
/// Norms and the distances between directions fix a set of neurons up to an orthogonal map. So two points are one class
/// exactly when the graphs of those distances are isomorphic, students going to students and teachers to teachers.
#pragma once

#include <algorithm>
#include <vector>

#include "popgrad/landscape/structure.hpp"

namespace popgrad::detail {

template <class Scalar>
class Fingerprint {
 public:
  /// Students are compared to the relative `tolerance`. Teachers are given, not found, so they must agree to rounding.
  Fingerprint(const Outline<Scalar>& outline, const Scalar& tolerance)
      : labels_(outline.labels), students_(outline.students), tolerance_(tolerance) {
    using std::pow;
    teacher_tolerance_ = std::min<Scalar>(tolerance, pow(epsilon<Scalar>(), Scalar(0.7)));
    Polar<Scalar> u = polar(outline.neurons);
    norms_ = u.norms;
    const Index count = norms_.size();
    // A student that has all but vanished has no direction to speak of.
    faint_ = count > 0 ? Scalar(tolerance * norms_.maxCoeff()) : Scalar(0);
    for (Index i = 0; i < students_; ++i) {
      if (norms_(i) < faint_) u.directions.col(i) *= Scalar(norms_(i) / faint_);
    }
    chords_.setZero(count, count);
    for (Index p = 0; p < count; ++p) {
      for (Index q = 0; q < p; ++q) chords_(p, q) = chords_(q, p) = (u.directions.col(p) - u.directions.col(q)).norm();
    }
    sorted_chords_ = chords_;
    for (Index p = 0; p < count; ++p) std::sort(sorted_chords_.col(p).data(), sorted_chords_.col(p).data() + count);
  }

  bool matches(const Fingerprint& other) const {
    const Index count = norms_.size();
    if (count != other.norms_.size() || students_ != other.students_) return false;
    Candidates candidates(count, count);
    for (Index p = 0; p < count; ++p) {
      for (Index q = 0; q < count; ++q) candidates(q, p) = may_map(p, other, q);
      if (!candidates.col(p).any()) return false;
    }
    return complete(other, candidates, std::vector<bool>(static_cast<std::size_t>(count), false));
  }

 private:
  /// Entry (q, p) says that neuron p may still go to the other point's neuron q.
  using Candidates = Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic>;

  bool may_map(Index p, const Fingerprint& other, Index q) const {
    using std::abs;
    const bool is_student = p < students_;
    if (is_student != (q < students_)) return false;
    const Scalar& tolerance = is_student ? tolerance_ : teacher_tolerance_;
    const Scalar norm = std::max({norms_(p), other.norms_(q), is_student ? faint_ : Scalar(0)});
    if (abs(norms_(p) - other.norms_(q)) > tolerance * norm) return false;
    for (Index k = 0; k < labels_.rows(); ++k) {
      const Scalar size = Scalar(1) + abs(labels_(k, p));
      if (abs(labels_(k, p) - other.labels_(k, q)) > tolerance * size) return false;
    }
    return (sorted_chords_.col(p) - other.sorted_chords_.col(q)).cwiseAbs().maxCoeff() <= tolerance_;
  }

  /// Backtracking search, from the neuron with the fewest candidates.
  bool complete(const Fingerprint& other, const Candidates& candidates, std::vector<bool> is_placed) const {
    using std::abs;
    const Index count = norms_.size();
    Index p = -1;
    Index fewest = count + 1;
    for (Index r = 0; r < count; ++r) {
      const Index choices = is_placed[r] ? fewest : candidates.col(r).count();
      if (choices < fewest) {
        fewest = choices;
        p = r;
      }
    }
    if (p < 0) return true;
    is_placed[p] = true;
    for (Index q = 0; q < count; ++q) {
      if (!candidates(q, p)) continue;
      Candidates narrowed = candidates;
      for (Index r = 0; r < count; ++r) {
        const Scalar& tolerance = std::min(p, r) < students_ ? tolerance_ : teacher_tolerance_;
        for (Index s = 0; s < count && !is_placed[r]; ++s) {
          if (narrowed(s, r)) narrowed(s, r) = s != q && abs(chords_(r, p) - other.chords_(s, q)) <= tolerance;
        }
      }
      if (complete(other, narrowed, is_placed)) return true;
    }
    return false;
  }

  Vector<Scalar> norms_;
  Matrix<Scalar> labels_;
  Matrix<Scalar> chords_;
  Matrix<Scalar> sorted_chords_;
  Index students_;
  Scalar tolerance_;
  Scalar teacher_tolerance_;
  Scalar faint_;
};

}  // namespace popgrad::detail
