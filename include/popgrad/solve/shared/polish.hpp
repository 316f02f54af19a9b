/// Newton's method, to take a point that is nearly critical the rest of the way.
#pragma once

#include "popgrad/solve/shared/neighbourhood.hpp"
#include "popgrad/solve/shared/newton_move.hpp"

namespace popgrad {

struct NewtonOptions {
  /// How far the point may move, as a share of its norm ‖W‖, and each neuron as a share of its own.
  double radius = 1;
};

namespace detail {

template <class Scalar>
struct Polished {
  Matrix<Scalar> point;
  Scalar gradient_norm;         ///< in the unit of the output
  bool is_at_boundary = false;  ///< whether it is the radius that ended the search
};

/// The point of least gradient that Newton's method finds within `radius` of `start`. It goes to saddles as readily as
/// to minima. It works on D θ, where D are the typical slopes at the start, and `radius` is a length there.
/// No neuron of a Problem moves by a larger share of its length than the radius is of the point's.
/// `Model` has the members of a Problem that are called here.
///
/// Symmetry makes the Hessian singular, so it is shifted by |∇J|/S, which keeps the convergence quadratic on a
/// manifold of critical points, and by a little more so that rounding noise does not drive the point along it. That
/// addition starts at `caution` if this is larger, and falls while it slows the convergence.
template <class Model, class Scalar = typename Model::Scalar>
Polished<Scalar> polish(const Model& model, const Matrix<Scalar>& start, const Scalar& radius,
                        Scalar caution = Scalar(0)) {
  using std::sqrt;
  // A degenerate point is approached at one bit a step.
  constexpr int max_steps = (std::max)(60, std::numeric_limits<Scalar>::digits);
  constexpr int patience = 3;
  const Units<Scalar> units = model.units(start);
  const Matrix<Scalar>& slopes = units.typical_slopes;
  Matrix<Scalar> point = start;
  Matrix<Scalar> gradient(start.rows(), start.cols());
  model.gradient(point, gradient);
  gradient = over_slopes(gradient, slopes);
  Polished<Scalar> best{start, gradient.norm(), !(radius > Scalar(0))};
  const Scalar noise = epsilon<Scalar>() * units.output;
  std::function<bool(const Matrix<Scalar>&)> keeps_neurons = [](const Matrix<Scalar>& /*point*/) { return true; };
  if constexpr (std::is_same_v<Model, Problem<Scalar>>) {
    keeps_neurons = [around = Neighbourhood<Scalar>(model, start), length = Scalar(start.cwiseProduct(slopes).norm()),
                     &radius](const Matrix<Scalar>& next) { return !(around.share(next) * length > radius); };
  }

  for (int step = 0, futile = 0; step < max_steps && futile < patience && !best.is_at_boundary; ++step) {
    if (best.gradient_norm <= noise || !is_smooth_at(model, point)) break;
    const Scalar shift =
        gradient.norm() / units.output + std::max<Scalar>(caution, sqrt(epsilon<Scalar>()) / Scalar(10));
    Matrix<Scalar> move = over_slopes(newton_move(model, point, slopes, gradient, shift), slopes);

    const auto stays_near = [&] {
      return (point - move - start).cwiseProduct(slopes).norm() <= radius && keeps_neurons(point - move);
    };
    int halvings = 0;
    for (; halvings < 4 && !stays_near(); ++halvings) move /= Scalar(2);
    best.is_at_boundary = !stays_near();
    if (best.is_at_boundary) break;
    point -= move;
    model.retract(point);
    model.gradient(point, gradient);
    gradient = over_slopes(gradient, slopes);

    const Scalar norm = gradient.norm();
    if (norm > best.gradient_norm / Scalar(100)) caution /= Scalar(100);
    futile = norm < Scalar(0.9) * best.gradient_norm ? 0 : futile + 1;
    if (norm < best.gradient_norm) best = {point, norm};
    best.is_at_boundary = futile == patience && halvings > 0;
    if (best.gradient_norm <= Scalar(8) * noise) break;
  }
  return best;
}

/// The length of a point in the unit of `polish`'s radius.
template <class Scalar>
Scalar scaled_length(const Problem<Scalar>& problem, const Matrix<Scalar>& point) {
  return point.cwiseProduct(problem.units(point).typical_slopes).norm();
}

}  // namespace detail
}  // namespace popgrad
