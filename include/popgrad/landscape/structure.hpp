/// What the solvers may know of a landscape beyond its loss, gradient and Hessian.
///
/// A solver takes any type with a `Scalar` and the methods `loss(P)`, `gradient(P, G)` and `hessian(P)` of one
/// parameter matrix. A landscape that knows more of itself specialises `Structure`, and inherits the rest.
#pragma once

#include <Eigen/QR>
#include <limits>
#include <vector>

#include "popgrad/core/checks.hpp"
#include "popgrad/core/linear_algebra.hpp"

namespace popgrad::detail {

/// A point, with its symmetries taken out as far as that can be done one neuron at a time. Two points are one class if
/// an orthogonal map and a reordering of students and of teachers carry the neurons and labels of one to the other.
template <class Scalar>
struct Outline {
  Matrix<Scalar> neurons;  ///< students, then teachers
  Matrix<Scalar> labels;   ///< a column for each neuron, of what does not rotate, such as its bias; may have no rows
  Index students = 0;
};

template <class Scalar>
Scalar sum_of_norms(const Matrix<Scalar>& neurons) {
  if constexpr (std::is_floating_point_v<Scalar>) {
    const Scalar plain = neurons.colwise().norm().sum();
    if (plain > Scalar(0x1p-40) && plain < Scalar(0x1p40)) return plain;
  }
  return polar(neurons).norms.sum();
}

/// What is true of any smooth landscape.
template <class Model>
struct DefaultStructure {
  using Scalar = typename Model::Scalar;

  /// Refuses a parameter matrix that the landscape cannot take, in the name of the solver.
  static void check(const char* function, const Model& /*model*/, const Matrix<Scalar>& point) {
    check_finite(function, "students", point);
  }

  /// S: the gradient's rounding error is about ε S.
  static Scalar scale(const Model& /*model*/, const Matrix<Scalar>& point) { return Scalar(1) + sum_of_norms(point); }

  /// The largest loss that is zero to rounding, at the scale S.
  static Scalar zero_loss(const Scalar& scale) { return Scalar(16) * epsilon<Scalar>() * scale * scale; }

  /// How far each neuron is from a place where the loss has no derivative in it; empty if there is no such place.
  static Vector<Scalar> kink_distances(const Model& /*model*/, const Matrix<Scalar>& /*point*/) { return {}; }

  /// How many of the Hessian's eigenvalues are zero by symmetry at a critical point. Angles below `tolerance` are 0.
  static Index flat_dimension(const Model& /*model*/, const Matrix<Scalar>& /*point*/, const Scalar& /*tolerance*/) {
    return 0;
  }

  static bool zero_loss_attainable(const Model& /*model*/, Index /*students*/) { return false; }

  static Outline<Scalar> outline(const Model& /*model*/, const Matrix<Scalar>& point, const Scalar& /*tolerance*/) {
    return {Matrix<Scalar>::Zero(1, point.cols()), point, point.cols()};
  }

  /// The rows of a parameter matrix, or 0 if unknown: a census then needs a start function.
  static Index rows(const Model& /*model*/) { return 0; }

  /// How many students a census takes unless told, or 0 if unknown.
  static Index natural_width(const Model& /*model*/) { return 0; }

  /// The d of a census's N(0, 1/d) starts, or 0 for the number of rows.
  static Index input_dimension(const Model& /*model*/) { return 0; }
};

template <class Model>
struct Structure : DefaultStructure<Model> {};

/// Sums the neurons whose directions lie within `tolerance` of each other, and drops those that are zero.
template <class Scalar>
Matrix<Scalar> merge_parallel(const Matrix<Scalar>& neurons, const Scalar& tolerance) {
  const Polar<Scalar> u = polar(neurons);
  Matrix<Scalar> merged = Matrix<Scalar>::Zero(neurons.rows(), neurons.cols());
  std::vector<Index> leaders;
  for (Index p = 0; p < neurons.cols(); ++p) {
    if (u.norms(p) == Scalar(0)) continue;
    std::size_t group = 0;
    while (group < leaders.size() && (u.directions.col(leaders[group]) - u.directions.col(p)).norm() > tolerance) {
      ++group;
    }
    if (group == leaders.size()) leaders.push_back(p);
    merged.col(static_cast<Index>(group)) += neurons.col(p);
  }
  return merged.leftCols(static_cast<Index>(leaders.size()));
}

}  // namespace popgrad::detail
