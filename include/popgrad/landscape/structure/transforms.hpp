/// A network's landscape in other coordinates: in a subspace, or in other units.
#pragma once

#include <limits>

#include "popgrad/landscape/model/objective.hpp"
#include "popgrad/landscape/model/task.hpp"

namespace popgrad::detail {

/// basisᵀ neurons, entry by entry, so that equal neurons stay equal to the last bit.
template <class Scalar>
Matrix<Scalar> in_basis(const Matrix<Scalar>& basis, const Matrix<Scalar>& neurons) {
  check_shape("in_span", "basis", basis, neurons.rows(), basis.cols());
  Matrix<Scalar> result(basis.cols(), neurons.cols());
  for (Index p = 0; p < neurons.cols(); ++p) {
    for (Index k = 0; k < basis.cols(); ++k) result(k, p) = basis.col(k).dot(neurons.col(p));
  }
  return result;
}

/// Of a task with isotropic inputs.
template <class Scalar>
Task<Scalar> task_in_span(const Task<Scalar>& task, const Matrix<Scalar>& basis) {
  Network<Scalar> teacher = task.teacher;
  teacher.weights = in_basis(basis, teacher.weights);
  Vector<Scalar> mean;
  CovarianceRoot<Scalar> root;
  if (task.inputs.mean().size() > 0) mean = in_basis<Scalar>(basis, task.inputs.mean());
  if (!task.inputs.root().is_identity())
    root = CovarianceRoot<Scalar>::diagonal(Vector<Scalar>::Constant(basis.cols(), isotropic_deviation(task.inputs)));
  return {std::move(teacher), inputs_with_root(std::move(mean), std::move(root), task.inputs.origin()),
          task.own_activation};
}

/// Exact, unless the result overflows or underflows.
template <class Plain>
Plain times_power_of_two(Plain values, int exponent) {
  using std::ldexp;
  for (Index n = 0; exponent != 0 && n < values.size(); ++n) values(n) = ldexp(values(n), exponent);
  return values;
}

/// Exponents of two for a network's top weights, its pre-activations and its output.
struct NetworkExponents {
  int top;
  int preactivation;

  int output() const { return top + preactivation; }
};

/// Far enough below every exponent, and from the end of the range of an int.
inline constexpr int exponent_of_zero = -1'000'000;

template <class Plain>
int largest_exponent(const Plain& values) {
  return largest_entry(values) > 0 ? std::ilogb(largest_entry(values)) : exponent_of_zero;
}

/// Only a homogeneous activation lets the pre-activations be rescaled. An input has the exponent `input`.
template <class Scalar>
NetworkExponents exponents_of(const Network<Scalar>& network, bool homogeneous, int input) {
  const int preactivation = (std::max)(largest_exponent(network.weights) + input, largest_exponent(network.biases));
  return {network.top.size() > 0 ? largest_exponent(network.top) : 0, homogeneous ? preactivation : 0};
}

/// Units in which the inputs, the students' layers and the output are all of size about 1.
struct SafeUnits {
  int input;
  NetworkExponents own;
  NetworkExponents teacher;

  template <class Scalar>
  Student<Scalar> of(Student<Scalar> student, Index width) const {
    student.fixed = of(student.fixed, width, own);
    if (student.layout.heads > 0) student.fixed.top.resize(0);
    return student;
  }

  template <class Scalar>
  Task<Scalar> of(const Task<Scalar>& task) const {
    const auto scaled = [&](const auto& entries) { return times_power_of_two(entries, -input); };
    return {of(task.teacher, task.teacher.weights.cols(), teacher),
            inputs_with_root(scaled(task.inputs.mean()), task.inputs.root().template mapped<Scalar>(scaled),
                             task.inputs.origin()),
            task.own_activation};
  }

  Rescaling rescaling(const Layout& layout) const {
    Rescaling result{std::vector<int>(layout.weights, own.preactivation - input), own.output()};
    result.rows.resize(layout.bias_row(), own.top);
    result.rows.resize(layout.rows(), own.preactivation);
    return result;
  }

 private:
  /// The same function on inputs 2^−input times as large, with `by` taken out.
  template <class Scalar>
  Network<Scalar> of(const Network<Scalar>& network, Index neurons, NetworkExponents by) const {
    return {times_power_of_two(network.weights, input - by.preactivation),
            by.top == 0 ? network.top : times_power_of_two(or_constant(network.top, neurons, 1), -by.top),
            times_power_of_two(network.biases, -by.preactivation), std::ldexp(network.output_bias, -by.output())};
  }
};

/// Nothing if the landscape's own units are safe. The Hessian is of up to fourth degree in the sizes, and the
/// gradient's square of eighth.
template <class Scalar>
std::optional<SafeUnits> safe_units(const Student<Scalar>& student, const Task<Scalar>& task,
                                    const Matrix<Scalar>& point) {
  const GaussianInputs<Scalar>& inputs = task.inputs;
  const bool homogeneous = student.activation.is_homogeneous();
  const bool is_teacher_homogeneous = task.activation(student).is_homogeneous();
  const auto or_one = [](int exponent) { return exponent < exponent_of_zero / 2 ? 0 : exponent; };
  const int input =
      inputs.root().is_identity()
          ? 0
          : or_one((std::max)(largest_exponent(inputs.root().deviations()), largest_exponent(inputs.mean())));
  NetworkExponents own = exponents_of(student.at(point), homogeneous, input);
  NetworkExponents teacher = exponents_of(task.teacher, is_teacher_homogeneous, input);
  const int output = or_one((std::max)(own.output(), teacher.output()));

  // Students that are smaller than the teacher will grow, in the layers that are trained.
  own = {or_one(own.top), or_one(own.preactivation)};
  if (homogeneous && student.layout.moves_first_layer()) {
    own.preactivation += (output - own.output()) / (student.layout.heads > 0 ? 2 : 1);
  }
  own.top = output - own.preactivation;
  teacher.preactivation = is_teacher_homogeneous ? output - or_one(teacher.top) : 0;
  teacher.top = output - teacher.preactivation;

  const int farthest = (std::max)({std::abs(input), std::abs(own.top), std::abs(own.preactivation), std::abs(output)});
  if (farthest <= std::numeric_limits<Scalar>::max_exponent / 16) return std::nullopt;
  return SafeUnits{input, own, teacher};
}

}  // namespace popgrad::detail
