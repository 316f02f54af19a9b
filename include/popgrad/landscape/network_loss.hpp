/// The loss of a student Network against a teacher, and its derivatives in all the student's neurons' parameters.
///
/// Every call throws std::invalid_argument for shapes that do not fit, and std::domain_error for a value that is not
/// finite or a user's activation that cannot be integrated.
#pragma once

#include "popgrad/landscape/engine/task_loss.hpp"

namespace popgrad {
namespace detail {

/// The checked arguments of one of the calls below.
template <class Scalar>
struct NetworkCall {
  Task<Scalar> task;
  Student<Scalar> student;
  TaskLoss<Scalar> sums;

  NetworkCall(const char* function, const Network<Scalar>& teacher, const AnyActivation<Scalar>& activation,
              const NetworkOptions<Scalar>& options)
      : task(checked_task(function, teacher, activation, options)),
        student(checked_student<Scalar>(function, task.dimension(), activation, all_trained, {}, options.output_bias)),
        sums(function, student, task) {}
};

}  // namespace detail

/// J = ½ E (student(x) − teacher(x))². It is never negative.
template <class Scalar, class Activation = Relu>
Scalar loss(const Network<Scalar>& student, const Network<Scalar>& teacher, const Activation& activation = {},
            const NetworkOptions<Scalar>& options = {}) {
  return detail::NetworkCall<Scalar>("loss", teacher, activation, options).sums.loss("loss", student);
}

/// +∇J, with each derivative in its parameter's place. `top` and `biases` are filled in even where the student's are
/// empty, and `output_bias` is the mean error.
template <class Scalar, class Activation = Relu>
Network<Scalar> gradient(const Network<Scalar>& student, const Network<Scalar>& teacher,
                         const Activation& activation = {}, const NetworkOptions<Scalar>& options = {}) {
  const char* function = "gradient";
  const detail::NetworkCall<Scalar> call(function, teacher, activation, options);
  Network<Scalar> result;
  const Matrix<Scalar> columns = call.sums.gradient(function, student, &result.output_bias);
  return call.student.layout.template unpack<Scalar>(columns, result);
}

/// The (d + 2)K × (d + 2)K Hessian, neuron by neuron: the weights, the top weight, the bias.
/// Under an activation with a kink it throws std::domain_error at a student whose weights and bias are all zero.
template <class Scalar, class Activation = Relu>
Matrix<Scalar> hessian(const Network<Scalar>& student, const Network<Scalar>& teacher,
                       const Activation& activation = {}, const NetworkOptions<Scalar>& options = {}) {
  return detail::NetworkCall<Scalar>("hessian", teacher, activation, options).sums.hessian("hessian", student);
}

/// That Hessian times `direction`, without forming it. Empty top weights or biases of `direction` are zero.
/// The output bias is no neuron's parameter: that of `direction` is not read, and that of the result is zero.
template <class Scalar, class Activation = Relu>
Network<Scalar> hessian_times(const Network<Scalar>& student, const Network<Scalar>& teacher,
                              const Network<Scalar>& direction, const Activation& activation = {},
                              const NetworkOptions<Scalar>& options = {}) {
  const char* function = "hessian_times";
  const detail::NetworkCall<Scalar> call(function, teacher, activation, options);
  call.sums.check(function, student);
  detail::check_shape(function, "direction.weights", direction.weights, student.weights.rows(), student.weights.cols());
  detail::check_network(function, "direction", direction);
  const detail::Layout& layout = call.student.layout;
  return layout.unpack<Scalar>(call.sums.hessian_times(function, student, layout.pack(direction, 0)));
}

/// The student's output bias of least loss. It ignores `options.output_bias`.
template <class Scalar, class Activation = Relu>
Scalar optimal_output_bias(const Network<Scalar>& student, const Network<Scalar>& teacher,
                           const Activation& activation = {}, const NetworkOptions<Scalar>& options = {}) {
  const char* function = "optimal_output_bias";
  const detail::NetworkCall<Scalar> call(function, teacher, activation,
                                         {options.inputs, OutputBias::optimal, options.teacher_activation});
  return call.sums.output_bias(function, student);
}

}  // namespace popgrad
