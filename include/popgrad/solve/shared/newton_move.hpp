/// The linear system of a step of Newton's method.
#pragma once

#include <functional>

#include "popgrad/solve/shared/scaled_hessian.hpp"

namespace popgrad::detail {

/// Solves (H + shift I) x = target by conjugate residuals, for which H may be indefinite, until the residual has fallen
/// by `share`. Without rounding, n unknowns take at most n products; it stops after about 2n, or 1000.
template <class Scalar>
Matrix<Scalar> solve_by_products(const std::function<Matrix<Scalar>(const Matrix<Scalar>&)>& times, const Scalar& shift,
                                 const Matrix<Scalar>& target, const Scalar& share) {
  Matrix<Scalar> x = Matrix<Scalar>::Zero(target.rows(), target.cols());
  Matrix<Scalar> residual = target;
  Matrix<Scalar> direction = x;
  Matrix<Scalar> image = x;
  const Scalar allowed = share * norm_of(target);
  const Index most_products = std::min<Index>(2 * target.size() + 10, 1000);
  Scalar last(1);
  for (Index n = 0; n < most_products && norm_of(residual) > allowed; ++n) {
    Matrix<Scalar> product = plus_multiple(times(residual), shift, residual);
    const Scalar form = inner_product(residual, product);
    direction = plus_multiple(residual, form / last, direction);
    image = plus_multiple(std::move(product), form / last, image);
    const Scalar length = form / inner_product(image, image);
    if (form == Scalar(0) || !is_finite(length)) break;
    add_multiple(x, length, direction);
    add_multiple(residual, -length, image);
    last = form;
  }
  return x;
}

/// Solves (H + shift I) x = gradient, all scaled by the slopes.
///
/// At a point that is not degenerate the eigenvalues cluster, and products reach half the digits about as soon as a
/// factorisation would. Where they do not reach four, an eigensystem of up to 2048 rows gives x.
template <class Scalar>
Matrix<Scalar> newton_move(const Problem<Scalar>& problem, const Matrix<Scalar>& point, const Matrix<Scalar>& slopes,
                           const Matrix<Scalar>& gradient, const Scalar& shift) {
  using std::sqrt;
  const Index size = point.size();
  const Scalar rough(1e-4);
  if (size > max_hessian_size) {
    ScaledHessian<Scalar> curvature("classify", problem, point, slopes);
    return solve_by_products<Scalar>([&](const Matrix<Scalar>& x) { return curvature.times(x); }, shift, gradient,
                                     rough);
  }
  Matrix<Scalar> hessian = scaled_hessian(problem.hessian(point), slopes);
  const auto times = [&](const Matrix<Scalar>& x) { return symmetric_times(hessian, x); };
  const Scalar share = std::min<Scalar>(sqrt(epsilon<Scalar>()), rough / 10);
  Matrix<Scalar> move = solve_by_products<Scalar>(times, shift, gradient, share);
  const Scalar missed = distance_between(plus_multiple(times(move), shift, move), gradient);
  if (missed <= rough * norm_of(gradient) || size > 2048 || !all_finite(hessian)) return move;

  const Eigensystem<Scalar> modes = eigensystem(std::move(hessian), Eigen::ComputeEigenvectors);
  if (!modes.converged) return move;
  set_zero(move);
  for (Index n = 0; n < size; ++n)
    add_multiple(move, inner_product(modes.vectors.col(n), gradient) / (modes.values(n) + shift), modes.vectors.col(n));
  return move;
}

}  // namespace popgrad::detail
