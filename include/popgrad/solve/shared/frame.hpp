/// The coordinates that a solver works in.
#pragma once

#include "popgrad/landscape/structure/transforms.hpp"
#include "popgrad/solve/shared/problem.hpp"

namespace popgrad::detail {

/// A landscape and a start in working coordinates, which differ from the user's in up to two ways.
///
/// Where the loss or its derivatives could overflow or underflow, each row gets a unit that is a power of two.
///
/// If rotations keep the loss, the gradient lies in the span of the students and of what the rotations must fix. After
/// one QR no step depends on d. One spare row, zero and the last of the weights, stands for all directions left out.
template <class Scalar>
class Frame {
 public:
  Frame(const Problem<Scalar>& problem, const Matrix<Scalar>& start, bool may_rotate = true)
      : problem_(&problem), given_(start), rescaling_{Eigen::VectorXi::Zero(start.rows())} {
    if (auto rescaled = problem.rescaled(start)) {
      adopt(std::move(rescaled->landscape));
      rescaling_ = std::move(rescaled->rescaling);
    }
    start_ = in_working_units(start);
    if (may_rotate && rows(*problem_, start.rows(), start.cols()) < start.rows()) enter_span();
  }

  /// The rows of a point in working coordinates.
  static Index rows(const Problem<Scalar>& problem, Index rows, Index students) {
    const Matrix<Scalar>& span = problem.traits().span;
    return rows - std::max<Index>(0, (std::min)(span.rows(), rows) - span.cols() - students - 1);
  }

  const Problem<Scalar>& problem() const { return *problem_; }
  const Matrix<Scalar>& start() const { return start_; }

  /// How many rows the spare one stands for besides itself, and where it is.
  Index hidden_rows() const { return given_.rows() - start_.rows(); }
  Index spare_row() const { return basis_.cols() - 1; }

  /// A point of the user's, in a frame that has not rotated.
  Matrix<Scalar> in_working_units(const Matrix<Scalar>& point) const { return scaled_rows(point, -1, 0); }

  /// A working point in the user's coordinates. A column that has not moved is the user's own.
  Matrix<Scalar> lift(const Matrix<Scalar>& point) const {
    Matrix<Scalar> lifted = scaled_rows(point, 1, 0);
    if (hidden_rows() > 0)
      lifted = with_weights(lifted, basis_.cols(), matrix_product<Scalar>(basis_, lifted.topRows(basis_.cols())));
    for (Index i = 0; i < point.cols(); ++i) {
      if (point.col(i) == start_.col(i)) lifted.col(i) = given_.col(i);
    }
    return lifted;
  }

  Scalar user_loss(const Scalar& loss) const { return shifted(loss, 2 * rescaling_.output); }
  Scalar working_loss(double loss) const { return Scalar(std::ldexp(loss, -2 * rescaling_.output)); }

  Scalar user_gradient_norm(const Matrix<Scalar>& gradient) const {
    const Matrix<Scalar> entries = scaled_rows(gradient, -1, 2 * rescaling_.output);
    return entries.size() > 0 ? column_norms<Scalar>(column_norms(entries))(0) : Scalar(0);
  }

  /// The user's flow is θ′ = −2^rate_exponent() · rates() ∇J here, row by row, and the largest of the rates is 1.
  int rate_exponent() const { return 2 * (rescaling_.output - smallest_unit()); }
  Vector<Scalar> rates() const {
    Vector<Scalar> result(rescaling_.rows.size());
    for (Index r = 0; r < result.size(); ++r)
      result(r) = shifted(Scalar(1), 2 * (smallest_unit() - rescaling_.rows(r)));
    return result;
  }

 private:
  static Scalar shifted(const Scalar& value, int exponent) {
    using std::ldexp;
    return exponent == 0 ? value : Scalar(ldexp(value, exponent));
  }

  int smallest_unit() const { return rescaling_.rows.size() > 0 ? rescaling_.rows.minCoeff() : 0; }

  /// Row r times 2^(sign · its unit + offset).
  Matrix<Scalar> scaled_rows(Matrix<Scalar> point, int sign, int offset) const {
    for (Index i = 0; i < point.cols(); ++i) {
      for (Index r = 0; r < point.rows(); ++r) point(r, i) = shifted(point(r, i), sign * rescaling_.rows(r) + offset);
    }
    return point;
  }

  /// `point`, with `weights` in place of its first `replaced` rows.
  static Matrix<Scalar> with_weights(const Matrix<Scalar>& point, Index replaced, const Matrix<Scalar>& weights) {
    Matrix<Scalar> result(weights.rows() + point.rows() - replaced, point.cols());
    result.topRows(weights.rows()) = weights;
    result.bottomRows(point.rows() - replaced) = point.bottomRows(point.rows() - replaced);
    return result;
  }

  void adopt(std::unique_ptr<const Problem<Scalar>> problem) {
    working_ = std::move(problem);
    problem_ = working_.get();
  }

  void enter_span() {
    const Index d = problem_->traits().span.rows();
    const Matrix<Scalar> weights = start_.topRows(d);
    basis_ = orthonormal_basis(side_by_side(problem_->traits().span, weights));
    basis_ = side_by_side<Scalar>(basis_, Matrix<Scalar>::Zero(d, 1));
    start_ = with_weights(start_, d, in_basis(basis_, weights));
    rescaling_.rows = rescaling_.rows.tail(start_.rows()).eval();
    adopt(problem_->in_span(basis_));
  }

  const Problem<Scalar>* problem_;
  std::unique_ptr<const Problem<Scalar>> working_;
  Matrix<Scalar> given_;
  Matrix<Scalar> start_;
  Matrix<Scalar> basis_;
  Rescaling rescaling_;  ///< of the working rows
};

}  // namespace popgrad::detail
