/// The directions of least curvature at a point, also where the Hessian is too large to hold.
#pragma once

#include <vector>

#include "popgrad/core/fields.hpp"
#include "popgrad/landscape/landscape.hpp"
#include "popgrad/solve/shared/eigenpairs.hpp"
#include "popgrad/solve/shared/frame.hpp"

namespace popgrad {

template <class Scalar>
struct Modes {
  Vector<Scalar> eigenvalues;              ///< ascending, each as often as it occurs
  std::vector<Matrix<Scalar>> directions;  ///< orthonormal, and shaped like the point
  Vector<Scalar> residuals;                ///< ‖H u − λ u‖; the Hessian has an eigenvalue within this of each λ
  Status status = Status::converged;       ///< or `step_limit` or `stopped`, where the eigenvalues are upper bounds

  POPGRAD_FIELDS(eigenvalues, directions, residuals, status);
};

namespace detail {

template <class Scalar>
Modes<Scalar> lowest_modes(const char* function, const Problem<Scalar>& landscape, const Matrix<Scalar>& point,
                           Index count, const ModeOptions& options) {
  if (count == 0) return {};
  // A mode outside the span repeats in every direction there, so the frame needs `count` of them.
  const Frame<Scalar> frame(landscape, point, true,
                            Matrix<Scalar>::Zero(point.rows(), (std::min)(count, point.rows()) - 1));
  if (!is_smooth_at(frame.problem(), frame.start()))
    throw_domain_error(function, "a neuron is zero; the loss has no second derivative there");
  ScaledHessian<Scalar> curvature(function, frame.problem(), frame.start(), frame.user_slopes(point.cols()));
  const Eigenpairs<Scalar> found = lowest_eigenpairs(curvature, count, options);
  Modes<Scalar> modes{times_power_of_two(found.values, frame.rate_exponent()),
                      {},
                      times_power_of_two(found.residuals, frame.rate_exponent()),
                      found.status};
  for (Index n = 0; n < count; ++n) modes.directions.push_back(frame.unrotated(found.direction(n, curvature.rows())));
  return modes;
}

}  // namespace detail

/// The `count` lowest eigenvalues of the Hessian, with their directions. On a sphere these are the directions along it.
/// Throws std::domain_error at a zero neuron, and std::invalid_argument if the directions would have over 2²⁵ entries.
template <class Model, class Derived>
Modes<typename Model::Scalar> lowest_modes(const Model& landscape, const Eigen::MatrixBase<Derived>& point, Index count,
                                           const ModeOptions& options = {}) {
  const char* function = "lowest_modes";
  detail::check_positive_option(function, "tolerance", options.tolerance.value_or(1));
  detail::check_option(options.max_steps >= 0, function, "max_steps", options.max_steps, "at least 0");
  const auto problem = detail::problem_of(landscape);
  const Index dimension = point.size() - problem.normal_directions(point.cols());
  detail::check_option(count >= 0 && count <= dimension, function, "count", count,
                       detail::concatenate("between 0 and the number of directions, which is ", dimension).c_str());
  detail::check_option(
      count == 0 || point.size() <= detail::most_mode_entries / count, function, "count", count,
      detail::concatenate("so small that the directions, of ", point.size(), " entries each, have at most 2^25")
          .c_str());
  const Matrix<typename Model::Scalar> given = detail::to_matrix(point);
  problem.check(function, given);
  return detail::lowest_modes<typename Model::Scalar>(function, problem, given, count, options);
}

}  // namespace popgrad
