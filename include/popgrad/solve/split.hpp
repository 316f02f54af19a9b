/// Leaving a minimum by making two neurons of one (Fukumizu and Amari, 2000; Liu, Wu and Wang, 2019).
///
/// If the halves of neuron i move by ±u in their weights and bias, the loss changes by ½ uᵀBᵢu, to second order, where
/// Bᵢ = aᵢ E[e σ″(zᵢ) x xᵀ] is the part of the Hessian's diagonal block that is linear in the error e.
#pragma once

#include "popgrad/core/fields.hpp"
#include "popgrad/landscape/landscape.hpp"
#include "popgrad/solve/shared/frame.hpp"
#include "popgrad/solve/shared/scaled_hessian.hpp"

namespace popgrad {

template <class Scalar>
struct Split {
  Matrix<Scalar> point;  ///< with the second half of `neuron` as a last column; if no split helps, the point given
  Scalar loss{};
  Index neuron = -1;         ///< −1 if no split lowers the loss
  Scalar eigenvalue{};       ///< the lowest of all the Bᵢ
  Vector<Scalar> direction;  ///< its u, of length 1, with an entry for each row of the point

  POPGRAD_FIELDS(point, loss, neuron, eigenvalue, direction);
};

namespace detail {

/// The same function, with the neurons from `first` to `first + count` halved, and their other halves after the rest.
template <class Scalar>
Matrix<Scalar> with_halves(const Problem<Scalar>& problem, Matrix<Scalar> point, Index first, Index count) {
  const Scalar& scale = problem.traits().split_scale;
  const Layout layout = problem.layout(point);
  Matrix<Scalar> halves = point.middleCols(first, count) * scale;
  halves.middleRows(layout.top_row(), layout.heads) /= 2 * scale * scale;
  point.middleCols(first, count) = halves;
  point.conservativeResize(Eigen::NoChange, point.cols() + count);
  point.rightCols(count) = halves;
  return point;
}

/// Sets the neuron, the eigenvalue and the direction. With every neuron halved, the Hessian maps the move (u, −u) of a
/// neuron's halves to (Bᵢu, −Bᵢu) / 2c², for the split scale c, and to nothing in the others. So one product gives a
/// column of every Bᵢ.
template <class Scalar>
Split<Scalar> steepest_split(const Problem<Scalar>& landscape, const Matrix<Scalar>& point) {
  const LandscapeTraits<Scalar>& traits = landscape.traits();
  const Index students = point.cols();
  const Frame<Scalar> frame(landscape, with_halves(landscape, point, 0, students));
  if (!is_smooth_at(frame.problem(), frame.start()))
    throw_domain_error("split", "a neuron is zero; the loss has no second derivative there");
  ScaledHessian<Scalar> curvature("split", frame.problem(), frame.start(), frame.user_slopes(2 * students));
  const Index rows = curvature.rows();
  const Layout layout = landscape.layout(frame.start());
  const Index size = layout.weights + layout.biases;
  const auto row_of = [&](Index r) { return r < layout.weights ? r : layout.bias_row(); };

  std::vector<Matrix<Scalar>> blocks(students, Matrix<Scalar>(size, size));
  for (Index r = 0; r < size; ++r) {
    Matrix<Scalar> apart = Matrix<Scalar>::Zero(rows, 2 * students);
    apart.row(row_of(r)).head(students).setConstant(Scalar(1));
    apart.row(row_of(r)).tail(students).setConstant(Scalar(-1));
    const Matrix<Scalar> image = curvature.times(apart);
    for (Index i = 0; i < students; ++i) {
      for (Index s = 0; s < size; ++s) blocks[i](s, r) = image(row_of(s), i);
    }
  }

  Split<Scalar> best;
  Vector<Scalar> lowest(students);
  for (Index i = 0; i < students; ++i) lowest(i) = symmetric_eigenvalues(blocks[i], "split")(0);
  lowest *= 2 * traits.split_scale * traits.split_scale;
  best.eigenvalue = times_power_of_two(lowest, frame.rate_exponent()).minCoeff(&best.neuron);
  const Matrix<Scalar> modes = symmetric_eigensystem(blocks[best.neuron], "split").vectors;
  Matrix<Scalar> direction = Matrix<Scalar>::Zero(rows, 1);
  for (Index s = 0; s < size; ++s) direction(row_of(s)) = modes(s, 0);
  best.direction = frame.unrotated(direction);
  return best;
}

template <class Scalar>
Split<Scalar> split(const Problem<Scalar>& landscape, Matrix<Scalar> point) {
  using std::ldexp;
  landscape.retract(point);
  Split<Scalar> result = steepest_split(landscape, point);
  const Index neuron = std::exchange(result.neuron, -1);
  const Frame<Scalar> before(landscape, point, false);
  const Scalar old_loss = before.problem().loss(before.start());
  result.point = point;
  result.loss = before.user_loss(old_loss);
  if (!(result.eigenvalue < Scalar(0))) return result;

  // The halves first move so far apart that each changes the output by S, and then closer, to the least loss.
  const Frame<Scalar> frame(landscape, with_halves(landscape, point, neuron, 1), false);
  const Problem<Scalar>& problem = frame.problem();
  const Units<Scalar> units = problem.units(frame.start());
  Matrix<Scalar> apart = Matrix<Scalar>::Zero(point.rows(), point.cols() + 1);
  apart.col(neuron) = result.direction;
  apart.col(point.cols()) = -result.direction;
  apart = frame.lower(apart).cwiseProduct(units.typical_slopes);
  apart *= units.output / column_norms(apart)(neuron);
  Scalar least = ldexp(old_loss, 2 * (before.rescaling().output - frame.rescaling().output)) - *units.zero_loss;
  for (; apart.squaredNorm() > *units.zero_loss; apart *= Scalar(0.8)) {
    const Matrix<Scalar> trial = moved(problem, frame.start(), apart, units.typical_slopes);
    const Scalar loss = problem.loss(trial);
    if (loss < least) {
      least = loss;
      result.point = frame.lift(trial);
      result.loss = frame.user_loss(loss);
      result.neuron = neuron;
    } else if (result.neuron >= 0) {
      break;
    }
  }
  return result;
}

}  // namespace detail

/// Splits the neuron whose Bᵢ has the lowest eigenvalue along that direction, as far as lowers the loss most. The
/// landscape must take any number of students, and a neuron must have halves: its top weight is trained, or the
/// activation is homogeneous. Throws std::invalid_argument otherwise, and std::domain_error at a zero neuron.
template <class Model, class Derived>
Split<typename Model::Scalar> split(const Model& landscape, const Eigen::MatrixBase<Derived>& point) {
  using Scalar = typename Model::Scalar;
  const auto problem = detail::problem_of(landscape);
  if (!(problem.traits().split_scale > Scalar(0))) {
    detail::throw_invalid_argument("split", "two neurons of this landscape cannot do what one does; it must take any ",
                                   "number of students and train their weights, and also their top weights unless the ",
                                   "activation is homogeneous and the norms are free");
  }
  detail::check_option(point.cols() > 0, "split", "point.cols()", point.cols(), "at least 1");
  const auto rows = static_cast<double>(detail::Frame<Scalar>::rows(problem, point.rows(), 2 * point.cols()));
  const double entries = rows * rows * static_cast<double>(point.cols());
  detail::check_option(entries <= 0x1p28, "split", "the number of entries in the neurons' blocks of the Hessian",
                       entries, "at most 2^28");
  Matrix<Scalar> given = detail::to_matrix(point);
  problem.check("split", given);
  return detail::split<Scalar>(problem, std::move(given));
}

}  // namespace popgrad
