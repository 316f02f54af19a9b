/// Whether two points are the same up to symmetry.
///
/// Norms and the distances between directions fix a set of neurons up to an orthogonal map. So two points are one class
/// exactly when the graphs of those distances are isomorphic, students going to students and teachers to teachers.
#pragma once

#include <algorithm>
#include <vector>

#include "popgrad/core/angles.hpp"
#include "popgrad/landscape/traits.hpp"

namespace popgrad::detail {

template <class Scalar>
class Fingerprint {
 public:
  /// Neurons are compared to the relative `tolerance`: teachers too, which are often symmetric only to some digits.
  Fingerprint(const CanonicalForm<Scalar>& form, const Scalar& tolerance)
      : labels_(form.labels), students_(form.students), tolerance_(tolerance) {
    Polar<Scalar> u = polar(form.neurons);
    norms_ = u.norms;
    const Index count = norms_.size();
    // The direction of a student shorter than this is compared in proportion to its norm.
    short_ = count > 0 ? Scalar(tolerance * norms_.maxCoeff()) : Scalar(0);
    for (Index i = 0; i < students_; ++i) {
      if (norms_(i) < short_) u.directions.col(i) *= Scalar(norms_(i) / short_);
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
    const Scalar norm = std::max({norms_(p), other.norms_(q), is_student ? short_ : Scalar(0)});
    if (abs(norms_(p) - other.norms_(q)) > tolerance_ * norm) return false;
    for (Index k = 0; k < labels_.rows(); ++k) {
      const Scalar size = Scalar(1) + abs(labels_(k, p));
      if (abs(labels_(k, p) - other.labels_(k, q)) > tolerance_ * size) return false;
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
        for (Index s = 0; s < count && !is_placed[r]; ++s) {
          if (narrowed(s, r)) narrowed(s, r) = s != q && abs(chords_(r, p) - other.chords_(s, q)) <= tolerance_;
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
  Scalar short_;
};

}  // namespace popgrad::detail
