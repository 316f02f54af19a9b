/// The coordinates that a solver works in.
#pragma once

#include "popgrad/landscape/structure/transforms.hpp"
#include "popgrad/solve/shared/scaled.hpp"

namespace popgrad::detail {

/// A landscape and a start in working coordinates, which differ from the user's in up to two ways.
///
/// Where the loss or its derivatives could overflow or underflow, each row gets a unit that is a power of two.
///
/// If rotations keep the loss, the gradient lies in the span of the students and of what the rotations must fix. In
/// an orthonormal basis of that, no step depends on d. One spare row, zero and the last of the weights, stands for all
/// directions left out.
template <class Scalar>
class Frame {
 public:
  /// The start is first moved onto the landscape's constraint. The span also holds the columns of `others`.
  Frame(const Problem<Scalar>& problem, const Matrix<Scalar>& start, bool may_rotate = true,
        const Matrix<Scalar>& others = {})
      : given_problem_(problem), given_(start), rescaling_{std::vector<int>(start.rows())} {
    problem.retract(given_);
    if (auto rescaled = problem.rescaled(given_)) {
      working_ = std::move(rescaled->landscape);
      rescaling_ = std::move(rescaled->rescaling);
    }
    start_ = lower(given_);
    if (may_rotate && rows(this->problem(), start.rows(), start.cols() + others.cols()) < start.rows())
      enter_span(others);
  }

  /// The rows of a point in working coordinates.
  static Index rows(const Problem<Scalar>& problem, Index rows, Index students) {
    const Matrix<Scalar>& span = problem.traits().span;
    return rows - std::max<Index>(0, (std::min)(span.rows(), rows) - span.cols() - students - 1);
  }

  const Problem<Scalar>& problem() const { return working_ ? *working_ : given_problem_; }
  const Matrix<Scalar>& start() const { return start_; }

  /// How many rows the spare one stands for besides itself, and where it is.
  Index hidden_rows() const { return given_.rows() - start_.rows(); }
  Index spare_row() const { return basis_.cols() - 1; }

  /// A point of the user's, which lies in the span, in working coordinates.
  Matrix<Scalar> lower(const Matrix<Scalar>& point) const {
    if (basis_.size() == 0) return scaled_rows(point, -1, 0);
    Matrix<Scalar> weights = in_basis(basis_, Matrix<Scalar>(point.topRows(basis_.rows())));
    weights.row(spare_row()).setZero();
    return scaled_rows(with_weights(point, basis_.rows(), weights), -1, 0);
  }

  /// A working direction in the user's coordinates, but for a factor on each row.
  Matrix<Scalar> unrotated(const Matrix<Scalar>& direction) const {
    if (basis_.size() == 0) return direction;
    return with_weights(direction, basis_.cols(), in_users_basis(direction));
  }

  /// A working point in the user's coordinates. A column that has not moved is the user's own.
  Matrix<Scalar> lift(const Matrix<Scalar>& point) const {
    Matrix<Scalar> lifted = unrotated(scaled_rows(point, 1, 0));
    for (Index i = 0; i < (std::min)(point.cols(), start_.cols()); ++i) {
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

  const Rescaling& rescaling() const { return rescaling_; }

  /// The user's flow is θ′ = −2^rate_exponent() · rates() ∇J here, row by row, with the layers' learning rates.
  int rate_exponent() const { return 2 * (rescaling_.output - smallest_unit()); }
  Vector<Scalar> rates() const {
    Vector<Scalar> result(start_.rows());
    const int smallest = smallest_unit();
    for (Index r = 0; r < result.size(); ++r)
      result(r) = shifted(learning_rate(r), 2 * (smallest - rescaling_.rows[r]));
    return result;
  }

  Scalar learning_rate(Index row) const {
    return Scalar(problem().layout(start_).of_row(problem().model().rates, row));
  }

  /// The U for which the user's Hessian is 2^rate_exponent() Hᵢⱼ / (Uᵢ Uⱼ), for a point with so many columns.
  Matrix<Scalar> user_slopes(Index columns) const {
    return scaled_rows(Matrix<Scalar>::Constant(start_.rows(), columns, Scalar(1)), 1, -smallest_unit());
  }

 private:
  static Scalar shifted(const Scalar& value, int exponent) {
    using std::ldexp;
    return exponent == 0 ? value : Scalar(ldexp(value, exponent));
  }

  int smallest_unit() const {
    const std::vector<int>& units = rescaling_.rows;
    return units.empty() ? 0 : *std::min_element(units.begin(), units.end());
  }

  /// Row r times 2^(sign · its unit + offset).
  Matrix<Scalar> scaled_rows(Matrix<Scalar> point, int sign, int offset) const {
    for (Index i = 0; i < point.cols(); ++i) {
      for (Index r = 0; r < point.rows(); ++r) point(r, i) = shifted(point(r, i), sign * rescaling_.rows[r] + offset);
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

  /// Column by column, so that equal neurons stay equal to the last bit.
  Matrix<Scalar> in_users_basis(const Matrix<Scalar>& point) const {
    Matrix<Scalar> weights = Matrix<Scalar>::Zero(basis_.rows(), point.cols());
    for (Index i = 0; i < point.cols(); ++i) {
      for (Index k = 0; k < basis_.cols(); ++k) weights.col(i) += basis_.col(k) * point(k, i);
    }
    return weights;
  }

  /// The spare row lifts to a direction outside the span, so that a solver may move along it.
  void enter_span(const Matrix<Scalar>& others) {
    const Matrix<Scalar>& fixed = problem().traits().span;
    const Index d = fixed.rows();
    Matrix<Scalar> spanning = Matrix<Scalar>::Zero(d, fixed.cols() + start_.cols() + others.cols() + 1);
    spanning.leftCols(fixed.cols()) = fixed;
    spanning.middleCols(fixed.cols(), start_.cols()) = start_.topRows(d);
    if (others.cols() > 0) spanning.middleCols(fixed.cols() + start_.cols(), others.cols()) = others.topRows(d);
    basis_ = orthonormal_basis(spanning);
    rescaling_.rows.erase(rescaling_.rows.begin(), rescaling_.rows.begin() + d - basis_.cols());
    start_ = lower(given_);
    Matrix<Scalar> within = basis_;
    within.col(spare_row()).setZero();
    working_ = problem().in_span(within);
  }

  const Problem<Scalar>& given_problem_;
  std::optional<Problem<Scalar>> working_;
  Matrix<Scalar> given_;
  Matrix<Scalar> start_;
  Matrix<Scalar> basis_;
  Rescaling rescaling_;  ///< of the working rows
};

}  // namespace popgrad::detail
