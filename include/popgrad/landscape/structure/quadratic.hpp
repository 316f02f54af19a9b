/// Where the student's or the teacher's activation has degree at most 2, the loss reads of the teacher only its Hermite
/// components l·x and xᵀA x − tr A. Every rotation that keeps l and A is then a symmetry, though it moves the teacher's
/// neurons.
#pragma once

#include "popgrad/kernel/pair/pointwise.hpp"
#include "popgrad/kernel/probes.hpp"
#include "popgrad/landscape/model/task.hpp"

namespace popgrad::detail {

/// l and A = Σ bends(p) nₚ nₚᵀ of a standardised network, whose neurons have the directions nₚ.
template <class Scalar>
struct QuadraticPart {
  Matrix<Scalar> directions;
  Vector<Scalar> bends;
  Matrix<Scalar> linear;  ///< one column
  Scalar rounding{0};     ///< of l and A

  /// Components above `degree` are left out. An l whose terms cancel to `tolerance` is 0.
  QuadraticPart(const AnyActivation<Scalar>& sigma, const Network<Scalar>& standard, int degree,
                const Scalar& tolerance) {
    using std::abs;
    Polar<Scalar> u = polar(standard.weights);
    directions = std::move(u.directions);
    bends.setZero(u.norms.size());
    linear.setZero(directions.rows(), 1);
    const bool is_exact = low_degree(sigma) <= 2;
    const Scalar curvature = is_exact ? sigma.at(2, Points<Scalar>::Zero(1))(0) : Scalar(0);
    Scalar slopes(0);
    for (Index p = 0; p < bends.size(); ++p) {
      const Scalar& norm = u.norms(p);
      HermiteTable<Scalar> means = HermiteTable<Scalar>::Zero();
      if (is_exact) {
        means(1, 0) = sigma.derivative(standard.biases(p)) * norm;
        means(2, 0) = curvature * norm * norm;
      } else {
        means = checked_line_moments(sigma, standard.biases(p), norm, 0);
      }
      const Scalar slope = standard.top(p) * means(1, 0);
      linear += directions.col(p) * slope;
      if (degree == 2) bends(p) = standard.top(p) * means(2, 0) / 2;
      slopes += abs(slope);
      rounding += 256 * epsilon<Scalar>() * (abs(slope) + abs(bends(p)) + abs(standard.top(p) * means(0, 0)));
    }
    if (linear.norm() <= tolerance * slopes + rounding) linear.setZero();
  }

  /// A x.
  Matrix<Scalar> times(const Matrix<Scalar>& x) const {
    Matrix<Scalar> parts = directions.transpose() * x;
    for (Index p = 0; p < bends.size(); ++p) parts.row(p) *= bends(p);
    return directions * parts;
  }

  /// [[A, l], [lᵀ, 0]] in an orthonormal basis.
  Matrix<Scalar> bordered(const Matrix<Scalar>& basis) const {
    const Index n = basis.cols();
    const Matrix<Scalar> columns = basis.transpose() * side_by_side(times(basis), linear);
    Matrix<Scalar> matrix = Matrix<Scalar>::Zero(n + 1, n + 1);
    for (Index j = 0; j <= n; ++j) {
      for (Index i = 0; i < n; ++i) matrix(i, j) = matrix(j, i) = columns(i, j);
    }
    return matrix;
  }
};

/// The lower of the two activations' `low_degree`.
template <class Scalar>
int seen_degree(const Student<Scalar>& student, const Task<Scalar>& task) {
  return std::min(low_degree(student.activation), task.own_activation ? low_degree(*task.own_activation) : 3);
}

}  // namespace popgrad::detail
