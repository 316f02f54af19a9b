/// The gradient and the Hessian's eigenvalues near a critical point, beside their errors.
#pragma once

#include <algorithm>

#include "popgrad/solve/shared/frame.hpp"
#include "popgrad/solve/shared/scaled_hessian.hpp"

namespace popgrad::detail {

/// The loss and gradient at a working point, beside their rounding errors.
template <class Scalar>
struct FirstOrder {
  Matrix<Scalar> point;
  Units<Scalar> units;
  Scalar loss;
  Matrix<Scalar> gradient;
  Scalar relative_gradient;  ///< ‖G / D‖ / S

  FirstOrder(const Problem<Scalar>& problem, const Matrix<Scalar>& at)
      : point(at), units(problem.units(at)), loss(problem.loss(at)), gradient(at) {
    problem.gradient(at, gradient);
    const Scalar norm = scaled_norm(gradient, units.typical_slopes);
    relative_gradient = norm == Scalar(0) ? norm : Scalar(norm / units.output);
  }

  /// A loss that is never negative has ‖G / D‖² ≤ 2J for each entry. One that only passes through zero does not.
  bool is_global() const {
    const Scalar norm = relative_gradient * units.output;
    return is_zero_loss(loss, units) && norm * norm <= Scalar(8 * point.size()) * *units.zero_loss;
  }

  /// A neuron that is nearer to its kink may be on it: a descent that draws it there stops short by g/λ, for a
  /// gradient g and a curvature λ that is taken to be at least ε^¼.
  Scalar kink_error() const {
    using std::pow;
    const Scalar tolerance = tolerance_or_default<Scalar>(std::nullopt);
    const Scalar short_by = (std::min)(relative_gradient, tolerance) / pow(epsilon<Scalar>(), Scalar(0.25));
    return std::max<Scalar>(4 * tolerance, short_by) * units.length;
  }

  /// The error of an eigenvalue of the scaled Hessian, if the third derivative is ordinary. A gradient g places a
  /// degenerate point, and so its zero eigenvalue, only to about √g of a typical curvature, and g is known only to ε.
  Scalar eigenvalue_error(const Scalar& typical, const Scalar& largest) const {
    using std::abs, std::sqrt;
    const Scalar eps = epsilon<Scalar>();
    const Scalar excess = std::max<Scalar>(Scalar(0), relative_gradient - 8 * eps);
    return (2 * sqrt(eps) + 8 * sqrt(excess)) * std::max<Scalar>(Scalar(2), abs(typical)) +
           eps * (64 * largest + 2 * units.curvature);
  }

  /// From all the eigenvalues, ascending.
  Scalar eigenvalue_error(const Vector<Scalar>& eigenvalues) const {
    if (eigenvalues.size() == 0) return Scalar(0);
    return eigenvalue_error(eigenvalues(eigenvalues.size() / 2), largest_entry(eigenvalues));
  }
};

/// The eigenvalues of a Hessian at a point with so many columns, ascending. Those of the directions that leave a sphere
/// are zero, so as many of least size are left out.
template <class Scalar>
Vector<Scalar> tangent_eigenvalues(const char* function, const Problem<Scalar>& problem, const Matrix<Scalar>& hessian,
                                   Index columns) {
  Vector<Scalar> all = symmetric_eigenvalues(hessian, function);
  const Index normals = problem.normal_directions(columns);
  const Index kept = all.size() - normals;
  Index first = 0;
  while (first < kept && all(first) + all(first + normals) < Scalar(0)) ++first;
  for (Index n = first; n < kept; ++n) all(n) = all(n + normals);
  return all.head(kept);
}

/// Adds the eigenvalues of the rows that the frame left out, each of which has the K × K Hessian of the spare row.
template <class Scalar>
Vector<Scalar> with_hidden_rows(const Frame<Scalar>& frame, const Vector<Scalar>& eigenvalues,
                                const Matrix<Scalar>& hessian) {
  if (frame.hidden_rows() == 0) return eigenvalues;
  const auto spare = Eigen::seqN(frame.spare_row(), frame.start().cols(), frame.start().rows());
  const Matrix<Scalar> repeated =
      symmetric_eigenvalues<Scalar>(hessian(spare, spare), "classify").transpose().replicate(frame.hidden_rows(), 1);
  const auto hidden = stacked(repeated);
  Vector<Scalar> all(eigenvalues.size() + hidden.size());
  std::merge(eigenvalues.begin(), eigenvalues.end(), hidden.begin(), hidden.end(), all.begin());
  return all;
}

}  // namespace popgrad::detail
