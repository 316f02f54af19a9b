/// The second order at a point where 0 is a subgradient.
#pragma once

#include "popgrad/empirical/kinks/subgradients.hpp"
#include "popgrad/solve/shared/critical_point.hpp"

namespace popgrad::detail {

/// The loss and the least subgradient at a point, beside their rounding errors.
template <class Scalar>
struct KinkedFirstOrder : FirstOrder<Scalar> {
  Subgradients<Scalar> subgradients;

  KinkedFirstOrder(const Problem<Scalar>& problem, const Matrix<Scalar>& at)
      : FirstOrder<Scalar>(problem, at), subgradients(problem, at, this->units.typical_slopes) {
    const Scalar norm = subgradients.least().norm();
    this->gradient = subgradients.least_gradient();
    this->relative_gradient = norm == Scalar(0) ? norm : Scalar(norm / this->units.output);
  }
};

/// The Hessian on the moves that stay on the convex kinks, in the coordinates `slopes` · θ.
template <class Scalar>
struct AlongKinks {
  Matrix<Scalar> basis;  ///< orthonormal columns; empty if the point is on no such kink
  Matrix<Scalar> hessian;

  AlongKinks(const Subgradients<Scalar>& at, const Matrix<Scalar>& whole, const Matrix<Scalar>& slopes)
      : hessian(scaled_hessian(whole, slopes)) {
    const Matrix<Scalar> factors = over_slopes(at.slopes(), slopes);
    const Matrix<Scalar> normals = stacked(factors).asDiagonal() * at.independent_normals();
    if (normals.cols() == 0) return;
    const Index left = normals.rows() - normals.cols();
    basis =
        orthonormal_basis(side_by_side<Scalar>(normals, Matrix<Scalar>::Zero(normals.rows(), left))).rightCols(left);
    hessian = basis.transpose() * Matrix<Scalar>(hessian * basis);
  }
};

/// Whether every point near this one is a minimum if no direction lowers its loss to first order.
///
/// Under a ramp the output is Σ ±ρ(uᵢ·(x, 1)) for u = |a| (w, b). The loss is convex in the output, and so it rises at
/// least by its first order in u, which is g·δu + Σ weight · |δz| ≥ 0. A decay is convex in u too: the least of it for
/// a given u is a norm. That needs free norms, a ≠ 0, and points that fill a linear space of u.
template <class Scalar>
bool is_convex_in_products(const Problem<Scalar>& problem, const FirstOrder<Scalar>& at) {
  using std::abs, std::sqrt;
  const Model<Scalar>& model = problem.model();
  const Student<Scalar>& student = objective_of(problem).student();
  const Layout& layout = student.layout;
  if (!student.activation.is_homogeneous() || model.constraint.exists()) return false;
  if (layout.heads == 0) return true;
  const bool can_scale = layout.weights > 0 && student.fixed.biases.isZero(0);
  if (model.basis || (model.penalty.has_decay() && !can_scale)) return false;
  const Vector<Scalar> terms =
      problem.kink_distances(at.point).cwiseProduct(at.point.row(layout.top_row()).transpose());
  return (terms.array().abs() > sqrt(epsilon<Scalar>()) * at.units.output).all();
}

}  // namespace popgrad::detail
