/// The linear system of a step of Newton's method.
#pragma once

#include <Eigen/LU>

#include "popgrad/solve/shared/scaled_hessian.hpp"

namespace popgrad::detail {

/// Solves (H + shift I) x = target to four digits by conjugate residuals, for which H may be indefinite. It stops after
/// 1000 products.
template <class Scalar>
Matrix<Scalar> solve_by_products(ScaledHessian<Scalar> hessian, const Scalar& shift, const Matrix<Scalar>& target) {
  Matrix<Scalar> x = Matrix<Scalar>::Zero(target.rows(), target.cols());
  Matrix<Scalar> residual = target;
  Matrix<Scalar> direction = x;
  Matrix<Scalar> image = x;
  const Scalar allowed = Scalar(1e-4) * target.norm();
  Scalar last(1);
  for (int n = 0; n < 1000 && residual.norm() > allowed; ++n) {
    const Matrix<Scalar> product = hessian.times(residual) + residual * shift;
    const Scalar form = residual.cwiseProduct(product).sum();
    direction = residual + direction * Scalar(form / last);
    image = product + image * Scalar(form / last);
    const Scalar length = form / image.squaredNorm();
    if (form == Scalar(0) || !is_finite(length)) break;
    x += direction * length;
    residual -= image * length;
    last = form;
  }
  return x;
}

/// Solves (H + shift I) x = gradient, all scaled by the slopes: by LU, since H may be indefinite, and by products only
/// where H is too large to hold.
template <class Model, class Scalar>
Matrix<Scalar> newton_move(const Model& model, const Matrix<Scalar>& point, const Matrix<Scalar>& slopes,
                           const Matrix<Scalar>& gradient, const Scalar& shift) {
  if constexpr (std::is_same_v<Model, Problem<Scalar>>) {
    if (point.size() > max_hessian_size) {
      return solve_by_products(ScaledHessian<Scalar>("classify", model, point, slopes), shift, gradient);
    }
  }
  Matrix<Scalar> shifted = scaled_hessian(model.hessian(point), slopes);
  shifted.diagonal().array() += shift;
  Matrix<Scalar> move(point.rows(), point.cols());
  stacked(move) = Eigen::PartialPivLU<Eigen::Ref<Matrix<Scalar>>>(shifted).solve(stacked(gradient));
  return move;
}

}  // namespace popgrad::detail
