/// The student network, and the Gaussian task that it learns.
#pragma once

#include <optional>

#include "popgrad/kernel/probes.hpp"
#include "popgrad/landscape/engine/coordinates.hpp"

namespace popgrad::detail {

/// What turns a point into a network, on any data.
template <class Scalar>
struct Student {
  Layout layout;
  AnyActivation<Scalar> activation;
  Network<Scalar> fixed{};  ///< the parts that are not trained
  OutputBias output_bias = OutputBias::fixed;

  Network<Scalar> at(const MatrixView<Scalar>& point) const { return layout.unpack(point, fixed); }

  /// The number of neurons, or 0 if any will do.
  Index width() const { return (std::max)({fixed.weights.cols(), fixed.top.size(), fixed.biases.size()}); }

  void check_shape_of(const char* function, const char* name, const MatrixView<Scalar>& point) const {
    check_shape(function, name, point, layout.rows(), width() == 0 && layout.weights > 0 ? point.cols() : width());
  }

  void check(const char* function, const char* name, const MatrixView<Scalar>& point) const {
    check_shape_of(function, name, point);
    if (!is_finite(point.sum())) check_finite(function, name, point);
  }
};

/// A student whose layers are trained as `trained` says, on inputs of this dimension. `given` supplies the others.
template <class Scalar>
Student<Scalar> checked_student(const char* function, Index dimension, AnyActivation<Scalar> activation,
                                Trained trained, Network<Scalar> given, OutputBias output_bias) {
  activation.check(function, "activation");
  const Layout layout = Layout::of(trained, dimension);
  if (layout.rows() == 0) throw_invalid_argument(function, "trained is all false; it must name weights, top or biases");
  // Weights that are trained need not be given.
  if (trained.weights && given.weights.size() == 0)
    given.weights.setZero(dimension, (std::max)(given.top.size(), given.biases.size()));
  check_same_dimension(function, "student.weights", given.weights.rows(), "teacher.weights", dimension);
  check_network(function, "student", given);
  if (trained.weights) given.weights.resize(0, 0);
  if (trained.top) given.top.resize(0);
  if (trained.biases) given.biases.resize(0);
  if (activation.is_own()) activation.parity = measured_parity(activation);
  return {layout, std::move(activation), std::move(given), output_bias};
}

/// Gaussian inputs, labelled by a teacher network.
template <class Scalar>
struct Task {
  Network<Scalar> teacher;
  GaussianInputs<Scalar> inputs{};
  std::optional<AnyActivation<Scalar>> own_activation{};  ///< the teacher's, only if it may differ from the student's
  Network<Scalar> standard_teacher = standardised(teacher, inputs);

  Index dimension() const { return teacher.weights.rows(); }

  const AnyActivation<Scalar>& activation(const Student<Scalar>& student) const {
    return own_activation ? *own_activation : student.activation;
  }

  /// The student at a point, as a network on standard inputs.
  Network<Scalar> standard(const Student<Scalar>& student, const Matrix<Scalar>& point) const {
    return standardised(student.at(point), inputs);
  }

  /// The columns that rotations of the weights must fix to keep the loss. It has no rows if no rotation does.
  Matrix<Scalar> span() const {
    if (isotropic_deviation(inputs) == 0) return {};
    Matrix<Scalar> columns = teacher.weights;
    if (inputs.mean().size() == 0) return columns;
    columns.conservativeResize(Eigen::NoChange, columns.cols() + 1);
    columns.rightCols(1) = inputs.mean();
    return columns;
  }
};

/// The task of a public call's arguments.
template <class Scalar>
Task<Scalar> checked_task(const char* function, const Network<Scalar>& teacher,
                          const ActivationForm& student_activation, const NetworkOptions<Scalar>& options) {
  std::optional<AnyActivation<Scalar>> own = options.teacher_activation;
  if (own) own->check(function, "teacher_activation");
  if (own && own->is_same_as(student_activation)) own.reset();
  check_option(teacher.weights.rows() >= 1, function, "teacher.weights.rows()", teacher.weights.rows(), "at least 1");
  check_network(function, "teacher", teacher);
  check_inputs(function, options.inputs, teacher.weights.rows());
  if (own && own->is_own()) own->parity = measured_parity(*own);
  return {teacher, simplified(options.inputs), std::move(own)};
}

/// Whether the weights are trained, on standard inputs, with one activation and no bias of any kind.
template <class Scalar>
bool is_unbiased(const Student<Scalar>& student, const Task<Scalar>& task) {
  return student.layout.weights > 0 && student.layout.biases == 0 && is_standard(task.inputs) &&
         student.output_bias == OutputBias::fixed && student.fixed.output_bias == task.teacher.output_bias &&
         task.teacher.biases.isZero(0) && student.fixed.biases.isZero(0) && !task.own_activation;
}

}  // namespace popgrad::detail
