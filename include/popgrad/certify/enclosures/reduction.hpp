/// The coordinates of the weights in which a model is enclosed: the user's, or under isotropic inputs those of the
/// neurons' span. See step 7 of docs/certificates.md.
#pragma once

#include "popgrad/certify/dense/request.hpp"
#include "popgrad/certify/dense/span.hpp"

namespace popgrad::detail {

template <class Scalar>
class Reduction {
 public:
  using Bounds = Interval<Wide<Scalar>>;

  /// The user's coordinates, for weights with so many rows.
  explicit Reduction(Index rows) : students_(0), rows_(rows) {}

  /// `weights` are those of the students that the span must hold; they have no rows if they are not trained.
  Reduction(const Request<Scalar>& request, const Matrix<Scalar>& weights)
      : students_(weights.cols()), rows_(weights.rows()), columns_(weights) {
    if (rows_ == 0 || request.model().basis) return;
    for (const WeightedTask<Scalar>& each : request.tasks) {
      const Task<Scalar>& task = each.objective->task;
      const CovarianceRoot<Scalar>& root = task.inputs.root();
      const bool is_level = root.is_identity() || (root.deviations().array() == root.deviations()(0)).all();
      if (!root.is_diagonal() || !is_level) return;
      const Vector<Scalar> top = or_constant(task.teacher.top, task.teacher.weights.cols(), 1);
      for (Index q = 0; q < top.size(); ++q) {
        if (top(q) != 0) add(task.teacher.weights.col(q));
      }
      add(task.inputs.mean());
    }
    basis_ =
        SpanBasis<Scalar>::if_smaller({columns_, {}, students_}, request.student().activation.is_homogeneous() ? 0 : 1);
    if (!basis_) return;
    coordinates_ = basis_->coordinates();
    // With a spare row for each student, a rotation that fixes the teachers takes any point into these rows.
    rows_ = orbit_dimension() > 0 ? basis_->rows() : (std::min)(rows_, basis_->rows() + request.students() - 1);
  }

  Index rows() const { return rows_; }
  Index orbit_dimension() const { return basis_ ? basis_->orbit_dimension() : 0; }
  bool is_free(Index row, Index student) const { return !basis_ || basis_->is_free(row, student); }

  /// The exact coordinate of the anchor that stands for one of the students given.
  Bounds coordinate(Index row, Index student) const {
    if (!basis_) return columns_(row, student);
    return row < coordinates_.rows() ? coordinates_(row, student) : Bounds();
  }

  /// `weights` has the coordinates of the students given.
  bool keeps_rank(const Matrix<Bounds>& weights, const Bounds& reach) const {
    return !basis_ || basis_->keeps_rank(weights, reach);
  }

  /// A point whose weights lie in the span, in the user's coordinates.
  Matrix<Bounds> lift(const Matrix<Bounds>& point) const {
    if (!basis_) return point;
    Matrix<Bounds> lifted(columns_.rows() + point.rows() - rows_, point.cols());
    lifted.topRows(columns_.rows()) = basis_->lift(point, point.cols());
    lifted.bottomRows(point.rows() - rows_) = point.bottomRows(point.rows() - rows_);
    return lifted;
  }

  /// The coordinates of teachers or of a mean. A teacher whose top weight is 0 may get any.
  template <class Real>
  Matrix<Interval<Real>> of(const Matrix<Scalar>& vectors) const {
    if (!basis_ || vectors.rows() == 0) return vectors.template cast<Interval<Real>>();
    Matrix<Interval<Real>> result = Matrix<Interval<Real>>::Zero(rows_, vectors.cols());
    for (Index q = 0; q < vectors.cols(); ++q) {
      const Index place = find(vectors.col(q));
      for (Index r = 0; r < rows_ && place < columns_.cols(); ++r) result(r, q) = Interval<Real>(coordinate(r, place));
    }
    return result;
  }

  CovarianceRoot<Scalar> root_of(const GaussianInputs<Scalar>& inputs) const {
    if (!basis_ || inputs.root().is_identity()) return inputs.root();
    return CovarianceRoot<Scalar>::diagonal(inputs.root().deviations().head(rows_));
  }

 private:
  Index find(const Vector<Scalar>& vector) const {
    Index place = students_;
    while (place < columns_.cols() && columns_.col(place) != vector) ++place;
    return place;
  }

  void add(const Vector<Scalar>& vector) {
    if (largest_entry(vector) == 0 || find(vector) < columns_.cols()) return;
    columns_.conservativeResize(Eigen::NoChange, columns_.cols() + 1);
    columns_.rightCols(1) = vector;
  }

  Index students_;
  Index rows_;
  Matrix<Scalar> columns_;  ///< the students, and then the distinct vectors that rotations must fix
  std::optional<SpanBasis<Scalar>> basis_;
  Matrix<Bounds> coordinates_;
};

}  // namespace popgrad::detail
