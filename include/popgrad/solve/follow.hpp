/// Follows a critical point as one parameter of its landscape changes.
#pragma once

#include "popgrad/solve/follow/follower.hpp"

namespace popgrad {
namespace detail {

template <class Scalar>
Branch<Scalar> follow(const std::function<Problem<Scalar>(double)>& make, const Matrix<Scalar>& point, double start,
                      double stop, const FollowOptions<Scalar>& options) {
  const char* function = "follow";
  check_option(is_finite(start), function, "start", start, "finite");
  check_option(is_finite(stop - start) && Scalar(stop) != Scalar(start), function, "stop", stop,
               "finite, and differ from start");
  const double back_to = options.back_to.value_or(start);
  check_option(is_finite(back_to) && (back_to - start) / (stop - start) <= 0, function, "back_to", back_to,
               "start, or a finite parameter on its far side from stop");
  check_option(options.longest_step >= 1e-5 && options.longest_step <= 0.25, function, "longest_step",
               options.longest_step, "from 1e-5 to 0.25");
  check_option(options.max_steps >= 0, function, "max_steps", options.max_steps, "at least 0");
  check_option(point.size() > 0, function, "point.size()", point.size(), "at least 1");
  if (options.direction.size() > 0) {
    check_shape(function, "direction", options.direction, point.rows(), point.cols());
    check_finite(function, "direction", options.direction);
    if (options.direction.isZero(0)) throw_invalid_argument(function, "direction is zero; it must have a length");
  }
  return Follower<Scalar>(make, point, start, stop, options).run();
}

}  // namespace detail

/// Follows the critical point near `point`, of the landscape `make_landscape(start)`, until the parameter is `stop`. It
/// passes round folds, and reports them and the branch points. A step takes O((dK)³) time.
template <class Make, class Derived, class Model = std::decay_t<std::invoke_result_t<const Make&, double>>>
Branch<typename Model::Scalar> follow(const Make& make_landscape, const Eigen::MatrixBase<Derived>& point, double start,
                                      double stop, const FollowOptions<typename Model::Scalar>& options = {}) {
  detail::check_hessian_size("follow", point.rows(), point.cols());
  const auto make = [&](double parameter) {
    return detail::problem_sharing(std::make_shared<const Model>(make_landscape(parameter)));
  };
  return detail::follow<typename Model::Scalar>(make, detail::to_matrix(point), start, stop, options);
}

}  // namespace popgrad
