/// The moves that keep a quadratic: rotations within the eigenspaces of the teacher's, and mixings of the student's.
#pragma once

#include "popgrad/landscape/hessian.hpp"
#include "popgrad/landscape/structure/quadratic.hpp"
#include "popgrad/landscape/structure/symmetries.hpp"

namespace popgrad::detail {

/// For each repeated eigenvalue, the columns that a rotation within its eigenspace fixes: the other `vectors`, and
/// `kept`.
template <class Scalar>
std::vector<Matrix<Scalar>> fixed_by_eigenspace(const Vector<Scalar>& values, const Matrix<Scalar>& vectors,
                                                const Matrix<Scalar>& kept, const Scalar& tolerance,
                                                const Scalar& rounding) {
  using std::abs;
  std::vector<Matrix<Scalar>> result;
  std::vector<bool> is_placed(static_cast<std::size_t>(values.size()));
  for (Index i = 0; i < values.size(); ++i) {
    std::vector<Index> equal;
    for (Index j = i; j < values.size() && !is_placed[i]; ++j) {
      if (!is_placed[j] && abs(values(j) - values(i)) <= tolerance * abs(values(i)) + rounding) equal.push_back(j);
    }
    if (equal.size() < 2) continue;
    result.push_back(side_by_side(vectors, kept));
    for (const Index j : equal) {
      result.back().col(j).setZero();
      is_placed[j] = true;
    }
  }
  return result;
}

/// With σ(z) = c (z + s)² + k and the columns u = (w, b + s), a student is c U D Uᵀ + k tr D for D = diag(top).
/// δU = U D Ω keeps that for any skew Ω, and keeps ‖U‖ too if Ω commutes with D. So does δu = −u δa / 2a, but for k.
/// Hands each such move of the point to `add`.
template <class Scalar, class Add>
void add_mixings(const Student<Scalar>& student, const Matrix<Scalar>& point, const Scalar& tolerance, Freedom freedom,
                 const Add& add) {
  const Layout& layout = student.layout;
  const Index d = layout.weights;
  const Index width = point.cols();
  const Network<Scalar> network = standardised(student.at(point), {});
  const Scalar shift = student.activation.derivative(Scalar(0)) / student.activation.at(2, Points<Scalar>::Zero(1))(0);
  const bool moves_bias = layout.biases > 0 && (freedom.layers.biases || (!freedom.layers.weights && shift == 0));
  Matrix<Scalar> u = with_biases(network);
  for (Index i = 0; i < width; ++i) u(d, i) += shift;
  const auto as_move = [&](const Matrix<Scalar>& change) {
    Matrix<Scalar> move = Matrix<Scalar>::Zero(point.rows(), width);
    move.topRows(d) = change.topRows(d);
    if (moves_bias) move.row(layout.bias_row()) = change.row(d);
    return move;
  };

  Matrix<Scalar> weighted = u.transpose();
  for (Index i = 0; i < width; ++i) weighted.row(i) *= network.top(i);
  const Matrix<Scalar> kept = weighted.rightCols(1) * Scalar(moves_bias ? 0 : 1);
  const Vector<Scalar> values = network.top * Scalar(freedom.layers.weights ? 0 : 1);
  for (const Matrix<Scalar>& fixed :
       fixed_by_eigenspace<Scalar>(values, Matrix<Scalar>::Identity(width, width), kept, tolerance, Scalar(0))) {
    for (const Matrix<Scalar>& each :
         rotations(weighted, fixed, orbit_dimension(weighted, fixed, tolerance), tolerance))
      add(as_move(each.topRows(width).transpose()));
  }

  if (layout.heads == 0 || !freedom.layers.top || !freedom.layers.weights) return;
  const bool is_sum_free = student.output_bias == OutputBias::optimal || student.activation.value(Scalar(-shift)) == 0;
  Matrix<Scalar> last;
  for (Index i = 0; i < width; ++i) {
    if (network.top(i) == 0 || (!moves_bias && u(d, i) != 0)) continue;
    Matrix<Scalar> change = Matrix<Scalar>::Zero(d + 1, width);
    change.col(i) = u.col(i) * Scalar(-1 / (2 * network.top(i)));
    Matrix<Scalar> move = as_move(change);
    move(layout.top_row(), i) = Scalar(1);
    if (is_sum_free) add(move);
    if (!is_sum_free && last.size() > 0) add(move - last);
    last = move;
  }
}

/// `task_symmetries`, and as one more family what a quadratic adds to their span. That takes as long as the Hessian's
/// eigenvalues, so a point beyond `max_hessian_size` goes without.
template <class Scalar>
std::vector<Symmetry<Scalar>> finest_symmetries(const Student<Scalar>& student, const Task<Scalar>& task,
                                                Matrix<Scalar> point, const Scalar& tolerance, Freedom freedom) {
  using std::abs, std::sqrt;
  const int degree = seen_degree(student, task);
  if (degree > 2 || student.layout.weights == 0 || point.size() == 0 || point.size() > max_hessian_size)
    return task_symmetries(student, task, point, tolerance, freedom);

  // Ranks are those of directions, and what a descent leaves of a vanishing row or neuron has none.
  const Units<Scalar> units = TaskUnits<Scalar>(student, task)(point);
  const Matrix<Scalar>& slopes = units.typical_slopes;
  for (Index n = 0; n < point.size(); ++n) {
    if (slopes(n) > 0 && abs(point(n)) * slopes(n) < tolerance / 1024 * units.output) point(n) = Scalar(0);
  }

  std::vector<Vector<Scalar>> orthonormal;
  std::vector<Scalar> entries;
  const auto add = [&](const Matrix<Scalar>& move) {
    Vector<Scalar> rest = stacked(move);
    for (Index n = 0; n < rest.size(); ++n) rest(n) *= slopes(n) > 0 ? slopes(n) : largest_entry(slopes);
    const Scalar length = rest.norm();
    for (const Vector<Scalar>& each : orthonormal) rest -= each * Scalar(each.dot(rest));
    if (!(rest.norm() > sqrt(tolerance) * length)) return;
    orthonormal.emplace_back(rest * Scalar(1 / rest.norm()));
    entries.insert(entries.end(), move.data(), move.data() + move.size());
  };
  const auto add_those_of = [&](const Task<Scalar>& data) {
    std::vector<Symmetry<Scalar>> families = task_symmetries(student, data, point, tolerance, freedom);
    for (const Symmetry<Scalar>& family : families) {
      const Matrix<Scalar> tangents = family.dimension > 0 ? family.tangents() : Matrix<Scalar>();
      for (Index j = 0; j < tangents.cols(); ++j) add(tangents.col(j));
    }
    return families;
  };
  std::vector<Symmetry<Scalar>> found = add_those_of(task);
  entries.clear();

  const QuadraticPart<Scalar> teacher(task.activation(student), task.standard_teacher, degree, tolerance);
  const Index d = teacher.linear.rows();
  const Eigensystem<Scalar> axes =
      symmetric_eigensystem(teacher.times(Matrix<Scalar>::Identity(d, d)), "flat_directions");
  Task<Scalar> stand_in = task;
  for (Matrix<Scalar>& fixed :
       fixed_by_eigenspace(axes.values, axes.vectors, teacher.linear, tolerance, teacher.rounding)) {
    stand_in.standard_teacher.weights = std::move(fixed);
    add_those_of(stand_in);
  }
  if (low_degree(student.activation) == 2 && freedom.norms) add_mixings(student, point, tolerance, freedom, add);

  Matrix<Scalar> tangents(point.size(), static_cast<Index>(entries.size()) / point.size());
  std::copy(entries.begin(), entries.end(), tangents.data());
  found.push_back({tangents.cols(), [tangents] { return tangents; }});
  return found;
}

}  // namespace popgrad::detail
