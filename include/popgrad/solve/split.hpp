/// Leaving a minimum by making two neurons of one (Fukumizu and Amari, 2000; Liu, Wu and Wang, 2019).
///
/// If the halves of neuron i move by ±u in their weights and bias, the loss changes by ½ uᵀBᵢu, to second order, where
/// Bᵢ = aᵢ E[e σ″(zᵢ) x xᵀ] is the part of the Hessian's diagonal block that is linear in the error e.
/// Under a penalty, halving alone changes the loss too, and may lower it where every Bᵢ is positive.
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
  Scalar eigenvalue{};       ///< the lowest of Bᵢ for that neuron, or else of all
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

/// For each neuron, the eigenvalue and the direction. With every neuron halved, the Hessian maps the move (u, −u) of a
/// neuron's halves to (Bᵢu, −Bᵢu) / 2c², for the split scale c, and to nothing in the others. So one product gives a
/// column of every Bᵢ.
template <class Scalar>
std::vector<Split<Scalar>> steepest_splits(const Problem<Scalar>& landscape, const Matrix<Scalar>& point) {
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

  std::vector<Split<Scalar>> splits(students);
  for (Index i = 0; i < students; ++i) {
    const Eigensystem<Scalar> modes = symmetric_eigensystem(blocks[i], "split");
    const Vector<Scalar> values = modes.values * Scalar(2 * traits.split_scale * traits.split_scale);
    Matrix<Scalar> direction = Matrix<Scalar>::Zero(rows, 1);
    for (Index s = 0; s < size; ++s) direction(row_of(s)) = modes.vectors(s, 0);
    splits[i].neuron = i;
    splits[i].eigenvalue = times_power_of_two(values, frame.rate_exponent())(0);
    splits[i].direction = frame.unrotated(direction);
  }
  return splits;
}

/// Sets the point and the loss of a split, and returns by how much that is below the loss of `before`, in its units,
/// or 0 if that is within rounding. The halves first move so far apart that each changes the output by S, and then
/// closer, to the least loss.
template <class Scalar>
Scalar move_apart(const Problem<Scalar>& landscape, const Frame<Scalar>& before, const Matrix<Scalar>& point,
                  Split<Scalar>& split) {
  using std::ldexp;
  const Frame<Scalar> frame(landscape, with_halves(landscape, point, split.neuron, 1), false);
  const Problem<Scalar>& problem = frame.problem();
  const Units<Scalar> units = problem.units(frame.start());
  const int exponent = 2 * (before.rescaling().output - frame.rescaling().output);
  const Scalar old_loss = ldexp(before.problem().loss(before.start()), exponent);
  Matrix<Scalar> apart = Matrix<Scalar>::Zero(point.rows(), point.cols() + 1);
  apart.col(split.neuron) = split.direction;
  apart.col(point.cols()) = -split.direction;
  apart = frame.lower(apart).cwiseProduct(units.typical_slopes);
  apart *= units.output / column_norms(apart)(split.neuron);

  Matrix<Scalar> best = frame.start();
  Scalar least = problem.loss(best);
  bool has_fallen = false;
  for (; Scalar(0) > split.eigenvalue && apart.squaredNorm() > *units.zero_loss; apart *= Scalar(0.8)) {
    const Matrix<Scalar> trial = moved(problem, frame.start(), apart, units.typical_slopes);
    const Scalar loss = problem.loss(trial);
    if (loss < least - (has_fallen ? Scalar(0) : *units.zero_loss)) {
      least = loss;
      best = trial;
      has_fallen = true;
    } else if (has_fallen) {
      break;
    }
  }
  split.point = frame.lift(best);
  split.loss = frame.user_loss(least);
  return least < old_loss - *units.zero_loss ? Scalar(ldexp(Scalar(old_loss - least), -exponent)) : Scalar(0);
}

template <class Scalar>
Split<Scalar> split(const Problem<Scalar>& landscape, Matrix<Scalar> point) {
  landscape.retract(point);
  const std::vector<Split<Scalar>> splits = steepest_splits(landscape, point);
  const Split<Scalar>& steepest = *std::min_element(
      splits.begin(), splits.end(), [](const auto& a, const auto& b) { return a.eigenvalue < b.eigenvalue; });
  const Frame<Scalar> before(landscape, point, false);
  Split<Scalar> result{point, before.user_loss(before.problem().loss(before.start())), -1, steepest.eigenvalue,
                       steepest.direction};
  Scalar most(0);
  for (Split<Scalar> each : splits) {
    if (each.neuron != steepest.neuron && landscape.model().penalty.is_zero()) continue;
    const Scalar gain = move_apart(landscape, before, point, each);
    if (!(gain > most)) continue;
    most = gain;
    result = std::move(each);
  }
  return result;
}

}  // namespace detail

/// Splits the neuron whose Bᵢ has the lowest eigenvalue along that direction, as far as lowers the loss most. Under a
/// penalty it does so for each neuron, and keeps the best. The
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
