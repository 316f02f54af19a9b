/// Orthonormal coordinates for the span of the neurons, which make a certificate's cost free of the spare dimensions
/// and take out the rotations that fix the teachers: step 7 of docs/certificates.md.
#pragma once

#include <optional>
#include <vector>

#include "popgrad/certify/dense/enclosure.hpp"
#include "popgrad/core/linear_algebra.hpp"

namespace popgrad::detail {

/// The basis is the exact result of Gram–Schmidt on some teachers, which span them all, and then on some students, the
/// leaders. It is never formed: the Cholesky factor of the Gram matrix encloses the neurons' coordinates in it.
template <class Scalar>
class SpanBasis {
 public:
  using Real = Wide<Scalar>;
  using Bounds = Interval<Real>;

  /// The user's own coordinates.
  explicit SpanBasis(const Residual<Scalar>& network)
      : neurons_(as_wide_bounds(network.neurons)), students_(network.students), span_rows_(neurons_.rows()) {}

  /// Empty if the teachers' rank cannot be proved. A student leads if it is further from the span so far than 1e-6 of
  /// its norm, or of `least_norm`.
  static std::optional<SpanBasis> of_span(const Residual<Scalar>& network, int least_norm) {
    SpanBasis basis(network);
    const Index d = network.neurons.rows();
    const Index count = network.neurons.cols();
    const Index teachers = count - network.students;
    const Index support = (network.neurons.rightCols(teachers).array() != 0).rowwise().any().count();
    for (Index p = 0; p < count; ++p) basis.squares_.push_back(column_product(basis.neurons_, p, p));
    basis.rests_ = basis.squares_;

    while (basis.rank() < (std::min)(teachers, support)) {
      if (!basis.add_farthest(network.students, count, 0x1p-150, 0)) return std::nullopt;
    }
    basis.teacher_rows_ = basis.rank();
    while (basis.rank() < d && basis.add_farthest(0, network.students, 1e-12, least_norm)) continue;
    basis.span_rows_ = basis.rank();
    basis.is_own_ = false;
    return basis;
  }

  /// The same, but also empty unless the teachers leave two dimensions. Only then do rotations and spare ones matter.
  static std::optional<SpanBasis> if_smaller(const Residual<Scalar>& network, int least_norm) {
    const Matrix<Scalar> teachers = network.neurons.rightCols(network.neurons.cols() - network.students);
    return rank_of(teachers, Scalar(1e-10)) + 2 <= teachers.rows() ? of_span(network, least_norm) : std::nullopt;
  }

  /// Those of the span, and one that stands for all the spare dimensions, if there are any.
  Index rows() const { return (std::min)(neurons_.rows(), span_rows_ + 1); }

  /// The teachers' coordinates are enclosed. The students' are single numbers near theirs, and 0 where `is_free` is
  /// not.
  Matrix<Bounds> coordinates() const {
    if (is_own_) return neurons_;
    Matrix<Bounds> result = Matrix<Bounds>::Zero(rows(), neurons_.cols());
    for (Index p = 0; p < result.cols(); ++p) {
      for (Index k = 0; k < (p < students_ ? span_rows_ : teacher_rows_); ++k) {
        if (is_free(k, p)) result(k, p) = p < students_ ? Bounds(factor_[k][p].midpoint()) : factor_[k][p];
      }
    }
    return result;
  }

  /// False for the spare row, and for the rows after the one that a neuron added to the basis.
  bool is_free(Index row, Index neuron) const {
    const auto own_row = std::find(pivots_.begin(), pivots_.end(), neuron);
    return row < span_rows_ && (own_row == pivots_.end() || row <= own_row - pivots_.begin());
  }

  /// Of the rotations that fix the teachers, within `rows()` dimensions.
  Index orbit_dimension() const {
    Index dimension = 0;
    for (Index k = teacher_rows_; k < rank(); ++k) dimension += rows() - 1 - k;
    return dimension;
  }

  /// Whether the leaders stay independent of each other and the teachers, if their free coordinates move by `reach`.
  bool keeps_rank(const Matrix<Bounds>& coordinates, const Bounds& reach) const {
    for (Index k = teacher_rows_; k < rank(); ++k) {
      if (!(abs(coordinates(k, pivots_[k])) > reach)) return false;
    }
    return true;
  }

  /// The first `count` columns in the user's coordinates. Their spare row must be 0.
  Matrix<Bounds> lift(const Matrix<Bounds>& coordinates, Index count) const {
    if (is_own_) return coordinates.leftCols(count);
    Matrix<Bounds> lifted = Matrix<Bounds>::Zero(neurons_.rows(), count);
    std::vector<Bounds> shares(rank());
    for (Index i = 0; i < count; ++i) {
      // Back substitution writes the student as a combination of the pivots.
      for (Index k = rank() - 1; k >= 0; --k) {
        shares[k] = coordinates(k, i);
        for (Index l = k + 1; l < rank(); ++l) shares[k] -= factor_[k][pivots_[l]] * shares[l];
        shares[k] /= factor_[k][pivots_[k]];
        lifted.col(i) += neurons_.col(pivots_[k]) * shares[k];
      }
    }
    return lifted;
  }

 private:
  Index rank() const { return static_cast<Index>(pivots_.size()); }

  /// Adds the neuron of a range whose squared distance from the span is the largest share of its squared norm, if that
  /// share exceeds `least_share`.
  bool add_farthest(Index first, Index end, double least_share, int least_norm) {
    Index best = end;
    Real largest(least_share);
    for (Index p = first; p < end; ++p) {
      const Real share = (rests_[p] / greater(squares_[p], Bounds(least_norm * least_norm))).lower();
      if (!(share > largest)) continue;
      best = p;
      largest = share;
    }
    if (best == end) return false;
    const Bounds length = sqrt(rests_[best]);
    std::vector<Bounds> row(neurons_.cols());
    for (Index p = 0; p < neurons_.cols(); ++p) {
      if (std::find(pivots_.begin(), pivots_.end(), p) != pivots_.end()) continue;
      Bounds product = column_product(neurons_, best, p);
      for (const std::vector<Bounds>& earlier : factor_) product -= earlier[best] * earlier[p];
      row[p] = p == best ? length : product / length;
      rests_[p] = p == best ? Bounds() : rests_[p] - square(row[p]);
    }
    factor_.push_back(std::move(row));
    pivots_.push_back(best);
    return true;
  }

  Matrix<Bounds> neurons_;
  Index students_;
  Index span_rows_;
  Index teacher_rows_ = 0;
  bool is_own_ = true;
  std::vector<Index> pivots_;                ///< the neuron behind each vector of the basis
  std::vector<std::vector<Bounds>> factor_;  ///< by row, then by neuron
  std::vector<Bounds> squares_;              ///< of the neurons' norms
  std::vector<Bounds> rests_;                ///< of their distances from the span so far
};

}  // namespace popgrad::detail
