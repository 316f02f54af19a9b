/// From the top of a path to a saddle of index 1, by following the lowest mode (Cerjan and Miller, 1981).
#pragma once

#include "popgrad/solve/newton.hpp"
#include "popgrad/solve/shared/eigenpairs.hpp"

namespace popgrad::detail {

/// Each step is Newton's for a minimum, with the gradient and the curvature reversed along the lowest mode. So a saddle
/// of index 1 attracts, and every other critical point repels. No step of D θ is longer than `reach`. The result is in
/// working coordinates.
template <class Scalar>
Newton<Scalar> climb(const Frame<Scalar>& frame, Matrix<Scalar> point, const Matrix<Scalar>& slopes,
                     const Scalar& reach) {
  using std::abs, std::sqrt;
  const Problem<Scalar>& problem = frame.problem();
  const Scalar output = problem.units(point).output;
  const Scalar root_epsilon = sqrt(epsilon<Scalar>());
  Matrix<Scalar> gradient = scaled_gradient(problem, point, slopes);
  Scalar radius = reach;
  ShiftedFactor<Scalar> factor;
  ModeOptions rough;
  rough.tolerance = 1e-4;
  rough.max_steps = 200;
  for (int n = 0; n < 200 && gradient.norm() > root_epsilon * output / 16 && is_smooth_at(problem, point); ++n) {
    ScaledHessian<Scalar> curvature("barrier", problem, point, slopes);
    const Eigenpairs<Scalar> lowest = lowest_eigenpairs(curvature, 1, rough);
    const Matrix<Scalar> mode = lowest.direction(0, point.rows());
    Matrix<Scalar> reversed = curvature.matrix();
    const Scalar lift = abs(lowest.values(0)) - lowest.values(0);
    reversed.noalias() += stacked(mode) * lift * stacked(mode).transpose();
    Scalar shift = gradient.norm() / output;
    while (!factor.compute(reversed, shift)) shift *= 2;
    Matrix<Scalar> step = factor.solve(mode * Scalar(2 * mode.cwiseProduct(gradient).sum()) - gradient);

    // Neither the loss nor the gradient need fall, so a step is judged by how well the Hessian predicts the next
    // gradient.
    for (;; radius = step.norm() / 2) {
      if (radius < root_epsilon * reach) return polish_and_count(frame, point, reach);
      if (step.norm() > radius) step *= radius / step.norm();
      const Matrix<Scalar> trial = moved(problem, point, step, slopes);
      const Matrix<Scalar> next = scaled_gradient(problem, trial, slopes);
      const Scalar miss = (next - gradient - curvature.times(step)).norm();
      if (!(miss <= std::max<Scalar>(gradient.norm(), lift * step.norm() / 8))) continue;
      point = trial;
      gradient = next;
      break;
    }
    radius = std::min<Scalar>(reach, 2 * radius);
  }
  return polish_and_count(frame, point, reach);
}

}  // namespace popgrad::detail
