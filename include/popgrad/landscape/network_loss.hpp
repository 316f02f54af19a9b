/// The loss of a student Network against a teacher, and its derivatives in all the student's neurons' parameters.
///
/// Every call throws std::invalid_argument for shapes that do not fit, and std::domain_error for a value that is not
/// finite or a user's activation that cannot be integrated.
#pragma once

#include "popgrad/landscape/engine/objective.hpp"

namespace popgrad {

/// J = ½ E (student(x) − teacher(x))². It is never negative.
template <class Scalar, class Activation = Relu>
Scalar loss(const Network<Scalar>& student, const Network<Scalar>& teacher, const Activation& activation = {},
            const NetworkOptions<Scalar>& options = {}) {
  const detail::NetworkObjective<Scalar> objective("loss", teacher, activation, {}, options);
  return objective.loss("loss", student);
}

/// +∇J, with each derivative in its parameter's place. `top` and `biases` are filled in even where the student's are
/// empty, and `output_bias` is the mean error.
template <class Scalar, class Activation = Relu>
Network<Scalar> gradient(const Network<Scalar>& student, const Network<Scalar>& teacher,
                         const Activation& activation = {}, const NetworkOptions<Scalar>& options = {}) {
  const char* function = "gradient";
  const detail::NetworkObjective<Scalar> objective(function, teacher, activation, detail::all_trained, options);
  Network<Scalar> result;
  const Matrix<Scalar> columns = objective.gradient(function, student, &result.output_bias);
  return objective.coordinates().unpack(columns, result);
}

/// The (d + 2)K × (d + 2)K Hessian, neuron by neuron: the weights, the top weight, the bias.
/// Under an activation with a kink it throws std::domain_error at a student whose weights and bias are all zero.
template <class Scalar, class Activation = Relu>
Matrix<Scalar> hessian(const Network<Scalar>& student, const Network<Scalar>& teacher,
                       const Activation& activation = {}, const NetworkOptions<Scalar>& options = {}) {
  const detail::NetworkObjective<Scalar> objective("hessian", teacher, activation, detail::all_trained, options);
  return objective.hessian("hessian", student);
}

/// That Hessian times `direction`, without forming it. Empty top weights or biases of `direction` are zero.
/// The output bias is no neuron's parameter: that of `direction` is not read, and that of the result is zero.
template <class Scalar, class Activation = Relu>
Network<Scalar> hessian_times(const Network<Scalar>& student, const Network<Scalar>& teacher,
                              const Network<Scalar>& direction, const Activation& activation = {},
                              const NetworkOptions<Scalar>& options = {}) {
  const char* function = "hessian_times";
  const detail::NetworkObjective<Scalar> objective(function, teacher, activation, detail::all_trained, options);
  objective.check(function, student);
  detail::check_shape(function, "direction.weights", direction.weights, student.weights.rows(), student.weights.cols());
  detail::check_network(function, "direction", direction);
  const auto& coordinates = objective.coordinates();
  return coordinates.unpack(objective.hessian_times(function, student, coordinates.pack(direction, 0)));
}

/// The student's output bias of least loss. It ignores `options.output_bias`.
template <class Scalar, class Activation = Relu>
Scalar optimal_output_bias(const Network<Scalar>& student, const Network<Scalar>& teacher,
                           const Activation& activation = {}, const NetworkOptions<Scalar>& options = {}) {
  const char* function = "optimal_output_bias";
  const detail::NetworkObjective<Scalar> objective(function, teacher, activation, {},
                                                   {options.inputs, OutputBias::optimal, options.teacher_activation});
  return objective.output_bias(function, student);
}

}  // namespace popgrad
