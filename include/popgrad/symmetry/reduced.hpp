/// The loss, the gradient and Newton's method among the block points of given sizes, at a cost free of k.
#pragma once

#include "popgrad/core/fields.hpp"
#include "popgrad/core/wide.hpp"
#include "popgrad/solve/shared/polish.hpp"
#include "popgrad/solve/status.hpp"
#include "popgrad/symmetry/sectors.hpp"

namespace popgrad {

template <class Scalar>
struct BlockNewton {
  BlockPoint<Scalar> point;  ///< the critical point, rounded, or else the point of least gradient
  Scalar loss{};
  Status status = Status::lost;  ///< `converged` or `lost`

  POPGRAD_FIELDS(point, loss, status);
};

namespace detail {

/// The landscape of the block points of given sizes, over one column: the free coordinates of their basis.
template <class Real>
class ReducedLandscape {
 public:
  using Scalar = Real;

  explicit ReducedLandscape(const std::vector<double>& sizes) : basis_(sizes), places_(basis_.free_places()) {}

  const BlockBasis<Real>& basis() const { return basis_; }

  Matrix<Real> column(const RealBlockPoint<Real>& point) const { return stack(basis_.coordinates(point)); }

  RealBlockPoint<Real> point(const Matrix<Real>& column) const {
    Matrix<Real> y = Matrix<Real>::Zero(basis_.groups() + 1, basis_.groups());
    stacked(y)(places_) = column;
    return basis_.point(y);
  }

  void gradient(const Matrix<Real>& column, Matrix<Real>& result) const {
    result = stack(block_gradient(basis_, point(column)));
  }

  Matrix<Real> hessian(const Matrix<Real>& column) const {
    return block_hessian(basis_, point(column), true).symmetric_sector();
  }

  /// Each of k students sums terms of size S, and the coordinates collect them in the Euclidean norm.
  Units<Real> units(const Matrix<Real>& column) const {
    const Vector<Real> norms = kink_distances(column);
    double width = 0;
    Real sum(0);
    for (Index g = 0; g < norms.size(); ++g) {
      width += basis_.size(g);
      sum += Real(basis_.size(g)) * (norms(g) + 1);
    }
    return completed(Units<Real>{Real(16 * std::sqrt(width)) * sum}, column.rows(), 1);
  }

  Vector<Real> kink_distances(const Matrix<Real>& column) const { return basis_.norms(point(column)); }
  static bool retract(Matrix<Real>& /*column*/) { return false; }

 private:
  Matrix<Real> stack(const Matrix<Real>& y) const { return stacked(y)(places_); }

  BlockBasis<Real> basis_;
  std::vector<Index> places_;
};

template <class Real>
struct BlockPolished {
  RealBlockPoint<Real> point;
  bool is_critical = false;
};

/// The share of the gradient's terms that counts as zero.
template <class Real>
Real block_tolerance() {
  return ldexp(Real(1), -std::numeric_limits<Real>::digits * 3 / 4);
}

/// Newton's method, within `radius` of `start` in the Frobenius norm.
template <class Real>
BlockPolished<Real> polish_blocks(const ReducedLandscape<Real>& model, const RealBlockPoint<Real>& start,
                                  const Real& radius) {
  const Matrix<Real> column = model.column(start);
  const Polished<Real> found = polish(model, column, radius);
  const Real resolution = model.units(column).output * block_tolerance<Real>();
  return {found.point == column ? start : model.point(found.point),
          found.gradient_norm <= resolution && is_smooth_at(model, found.point)};
}

/// The same, within a share of the point's norm.
template <class Real>
BlockPolished<Real> polish_blocks(const RealBlockPoint<Real>& start, double share) {
  const ReducedLandscape<Real> model(start.sizes);
  return polish_blocks(model, start, Real(Real(share) * model.column(start).norm()));
}

template <class Scalar, class Real>
Scalar rounded_loss(const RealBlockPoint<Real>& point) {
  const Real value = block_loss(BlockBasis<Real>(point.sizes), point);
  return value > 0 ? static_cast<Scalar>(value) : Scalar(0);
}

}  // namespace detail

/// The loss of `to_dense(point)` for the identity teacher, in O(m³) time.
template <class Scalar>
Scalar loss(const BlockPoint<Scalar>& point) {
  detail::check_block_point("loss", point);
  return detail::rounded_loss<Scalar>(detail::cast_point<detail::Wide<Scalar>>(point));
}

/// The gradient of `to_dense(point)`, which has the same symmetry, in O(m³) time. These are entries of the k × k
/// gradient: the derivative in one number of the point is its entry times the number of places that it fills.
template <class Scalar>
BlockPoint<Scalar> gradient(const BlockPoint<Scalar>& point) {
  detail::check_block_point("gradient", point);
  const auto wide = detail::cast_point<detail::Wide<Scalar>>(point);
  const detail::BlockBasis<detail::Wide<Scalar>> basis(wide.sizes);
  return detail::cast_point<Scalar, Index>(basis.point(detail::block_gradient(basis, wide)));
}

/// Newton's method among the block points of the same sizes. What it finds is critical among all k × k matrices, and
/// may be a saddle. Throws std::domain_error at a zero student.
template <class Scalar>
BlockNewton<Scalar> newton(const BlockPoint<Scalar>& point, const NewtonOptions& options = {}) {
  detail::check_positive_option("newton", "radius", options.radius);
  detail::check_smooth_block_point("newton", point);
  const auto found = detail::polish_blocks(detail::cast_point<detail::Wide<Scalar>>(point), options.radius);
  return {detail::cast_point<Scalar, Index>(found.point), detail::rounded_loss<Scalar>(found.point),
          found.is_critical ? Status::converged : Status::lost};
}

}  // namespace popgrad
