/// Canonical forms that are the same for all the points which the symmetries of a quadratic join.
#pragma once

#include "popgrad/landscape/structure/features.hpp"
#include "popgrad/landscape/structure/quadratic.hpp"

namespace popgrad::detail {

/// Of two quadratics, whose neurons mean nothing: the spectra of the student's A and of a mix of both, each also with
/// the border l. Where the two commute, as at a critical point without biases, those fix the pairs of their
/// eigenvalues.
template <class Scalar>
CanonicalForm<Scalar> spectral_form(const QuadraticPart<Scalar>& student, const QuadraticPart<Scalar>& teacher) {
  const Matrix<Scalar> neurons = side_by_side(student.directions, teacher.directions);
  const Index n = std::min(neurons.rows(), neurons.cols());
  Matrix<Scalar> basis = Matrix<Scalar>::Identity(neurons.rows(), n);
  if (n < neurons.rows()) basis = orthonormal_basis(neurons);
  Matrix<Scalar> mix = student.bordered(basis);
  const Matrix<Scalar> target = teacher.bordered(basis);
  const Scalar size = largest_entry(symmetric_eigenvalues(target, "census"));
  Matrix<Scalar> labels(4 * n + 2, 1);
  for (const Index first : {Index{0}, 2 * n + 1}) {
    labels.middleRows(first, n) = symmetric_eigenvalues<Scalar>(mix.topLeftCorner(n, n), "census");
    labels.middleRows(first + n, n + 1) = symmetric_eigenvalues(mix, "census");
    mix += target * Scalar(0.6180339887498949);
  }
  if (size > teacher.rounding) labels /= size;
  return {Matrix<Scalar>::Zero(1, 1), labels, 1};
}

/// `form`, with l and each student's w + A w / 2‖A‖ in place of the teacher's neurons. At a critical point A w lies in
/// the span of l and the students, so an orthogonal map that matches these keeps A there.
template <class Scalar>
CanonicalForm<Scalar> with_quadratic_teacher(const CanonicalForm<Scalar>& form, const QuadraticPart<Scalar>& teacher) {
  const Index count = form.students;
  const Matrix<Scalar> students = form.neurons.leftCols(count);
  const Scalar size = largest_entry(column_norms(teacher.times(teacher.directions)));
  Matrix<Scalar> images = students;
  if (size > teacher.rounding) images += teacher.times(students) * Scalar(1 / (2 * size));
  const Matrix<Scalar> linear = polar(teacher.linear).directions * largest_entry(column_norms(students));
  Matrix<Scalar> labels = Matrix<Scalar>::Zero(form.labels.rows() + 1, 2 * count + 1);
  labels.topLeftCorner(form.labels.rows(), count) = form.labels.leftCols(count);
  for (Index i = 0; i < count; ++i) labels(form.labels.rows(), i) = Scalar(1);
  return {side_by_side(side_by_side(students, images), linear), labels, 2 * count};
}

/// The canonical form of a student on a task, by all the symmetries that the two activations have.
template <class Scalar>
CanonicalForm<Scalar> finest_form(const Student<Scalar>& student, const Task<Scalar>& task, const Matrix<Scalar>& point,
                                  const Scalar& tolerance) {
  // An optimal output bias makes up for a constant, so a sigmoid is as good as odd.
  const auto as_seen = [&](AnyActivation<Scalar> sigma) {
    if (student.output_bias == OutputBias::optimal && sigma.parity == Parity::none)
      sigma.parity = measured_parity(sigma, sigma.value(Scalar(0)));
    return sigma;
  };
  const AnyActivation<Scalar> own = as_seen(student.activation);
  const AnyActivation<Scalar> other = task.own_activation ? as_seen(*task.own_activation) : own;
  const Network<Scalar> standard = task.standard(student, point);
  const auto by_neurons = [&] {
    return canonical_form(own, standard, other, merged(other, task.standard_teacher, tolerance), tolerance);
  };
  const int degree = seen_degree(student, task);
  if (degree > 2 || student.layout.weights == 0) return by_neurons();
  const QuadraticPart<Scalar> teacher(other, task.standard_teacher, degree, tolerance);
  if (low_degree(own) > 2) return with_quadratic_teacher(by_neurons(), teacher);
  return spectral_form(QuadraticPart<Scalar>(own, standard, 2, Scalar(0)), teacher);
}

}  // namespace popgrad::detail
