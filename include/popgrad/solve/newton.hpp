/// Newton's method, to the nearest critical point of any index.
#pragma once

#include "popgrad/core/fields.hpp"
#include "popgrad/landscape/landscape.hpp"
#include "popgrad/solve/shared/inertia.hpp"
#include "popgrad/solve/shared/kink_rules.hpp"
#include "popgrad/solve/shared/polish.hpp"
#include "popgrad/solve/shared/shifted_factor.hpp"
#include "popgrad/solve/status.hpp"

namespace popgrad {

template <class Scalar>
struct Newton {
  Matrix<Scalar> point;  ///< the critical point, or else the point of least gradient
  Scalar loss{};
  Scalar gradient_norm{};
  Index index = -1;              ///< how many eigenvalues are negative beyond their error; −1 unless it converged
  Status status = Status::lost;  ///< `converged`, `lost` or `zero_neuron`
  Scalar moved{};                ///< the largest share of its length by which a neuron moved

  POPGRAD_FIELDS(point, loss, gradient_norm, index, status, moved);
};

namespace detail {

/// Lowers ‖∇J‖ by the steps −(H² + μ I)⁻¹ H g of Levenberg and Marquardt, within `radius` of the start and in the units
/// of `polish`. Where H is nearly singular these stay short, and Newton's own would jump to a point far away. H² has
/// only half the digits of H, so `polish` must finish the work.
template <class Scalar>
Matrix<Scalar> approach(const Problem<Scalar>& problem, const Matrix<Scalar>& start, const Scalar& radius) {
  using std::sqrt;
  const Units<Scalar> units = problem.units(start);
  const Matrix<Scalar>& slopes = units.typical_slopes;
  Matrix<Scalar> point = start;
  Matrix<Scalar> gradient = scaled_gradient(problem, point, slopes);
  Scalar damping = gradient.norm() / units.output;
  const Neighbourhood<Scalar> around(problem, start);
  const Scalar length = start.cwiseProduct(slopes).norm();
  ShiftedFactor<Scalar> factor;
  for (int n = 0; n < 200 && gradient.norm() > sqrt(epsilon<Scalar>()) * units.output && is_smooth_at(problem, point);
       ++n) {
    ScaledHessian<Scalar> curvature("newton", problem, point, slopes);
    const Matrix<Scalar> square = curvature.matrix() * curvature.matrix();
    const Matrix<Scalar> ascent = curvature.times(gradient);
    for (;; damping *= 4) {
      if (!(damping * epsilon<Scalar>() < Scalar(1) + square.norm())) return point;
      if (!factor.compute(square, damping)) continue;
      const Matrix<Scalar> trial = moved(problem, point, Matrix<Scalar>(-factor.solve(ascent)), slopes);
      if (!((trial - start).cwiseProduct(slopes).norm() <= radius) || around.share(trial) * length > radius) continue;
      const Matrix<Scalar> next = scaled_gradient(problem, trial, slopes);
      if (!(next.norm() < gradient.norm())) continue;
      point = trial;
      gradient = next;
      break;
    }
    damping /= 4;
  }
  return point;
}

/// Polishes a working point that is nearly critical, and counts its negative eigenvalues. The result is in working
/// coordinates.
template <class Scalar>
Newton<Scalar> polish_and_count(const Frame<Scalar>& frame, const Matrix<Scalar>& point, const Scalar& radius) {
  using std::cbrt;
  const Problem<Scalar>& problem = frame.problem();
  // Beside a branch point, a smaller shift lets rounding errors break the symmetry of the point.
  const FirstOrder<Scalar> at(problem, polish(problem, point, radius, Scalar(cbrt(epsilon<Scalar>()))).point);
  Newton<Scalar> result{at.point, at.loss, frame.user_gradient_norm(at.gradient)};
  const Scalar tolerance = tolerance_or_default<Scalar>(std::nullopt);
  if ((problem.kink_distances(at.point).array() <= at.kink_error()).any()) {
    result.status = Status::zero_neuron;
  } else if (at.relative_gradient <= tolerance) {
    const Matrix<Scalar> hessian = scaled_hessian(problem.hessian(at.point), at.units.typical_slopes);
    const Vector<Scalar> eigenvalues = tangent_eigenvalues("newton", problem, hessian, point.cols());
    result.index = SignTest<Scalar>("newton", problem, at).of_spectrum(eigenvalues).negative;
    if (result.index > 0 && frame.hidden_rows() > 0) {
      // The hidden rows repeat some of these eigenvalues, to rounding.
      const Scalar highest = Scalar(0.9) * eigenvalues(result.index - 1);
      result.index = (with_hidden_rows(frame, eigenvalues, hessian).array() < highest).count();
    }
    result.status = Status::converged;
  }
  return result;
}

template <class Scalar>
Newton<Scalar> newton(const Problem<Scalar>& landscape, const Matrix<Scalar>& given, const NewtonOptions& options) {
  const Frame<Scalar> frame(landscape, given);
  const Problem<Scalar>& problem = frame.problem();
  const Scalar length = scaled_length(problem, frame.start());
  const Scalar radius = Scalar(options.radius) * length;
  const Neighbourhood<Scalar> around(problem, frame.start());
  const Matrix<Scalar> nearer = approach(problem, frame.start(), radius);
  const Scalar used =
      std::max<Scalar>(scaled_distance(nearer, frame.start(), problem.units(frame.start()).typical_slopes),
                       around.share(nearer) * length);
  Newton<Scalar> result = polish_and_count(frame, nearer, Scalar(radius - used));
  if (result.status == Status::lost && problem.kinks()) {
    const KinkPoint<Scalar> at =
        problem.kinks()->critical_point(frame, radius, tolerance_or_default<Scalar>(std::nullopt), std::nullopt);
    if (at.index >= 0 && around.share(at.point) <= Scalar(options.radius))
      result = {at.point, at.loss, frame.user_gradient_norm(at.gradient), at.index, Status::converged};
  }
  result.moved = around.share(result.point);
  result.point = frame.lift(result.point);
  result.loss = frame.user_loss(result.loss);
  return result;
}

}  // namespace detail

/// The critical point near `point`, be it a minimum or a saddle. A step takes O((dK)³) time, where d is at most
/// K + M + 1 if the landscape has a span. Throws std::invalid_argument if that Hessian would exceed `max_hessian_size`.
template <class Model, class Derived>
Newton<typename Model::Scalar> newton(const Model& landscape, const Eigen::MatrixBase<Derived>& point,
                                      const NewtonOptions& options = {}) {
  using Scalar = typename Model::Scalar;
  detail::check_positive_option("newton", "radius", options.radius);
  const auto problem = detail::problem_of(landscape);
  detail::check_hessian_size("newton", detail::Frame<Scalar>::rows(problem, point.rows(), point.cols()), point.cols());
  const Matrix<Scalar> given = detail::to_matrix(point);
  problem.check("newton", given);
  return detail::newton<Scalar>(problem, given, options);
}

}  // namespace popgrad
