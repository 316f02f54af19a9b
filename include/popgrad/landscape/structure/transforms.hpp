/// A network's landscape in other coordinates: in a subspace, or in other units.
#pragma once

#include <limits>

#include "popgrad/landscape/structure/symmetries.hpp"

namespace popgrad::detail {

/// The arguments of a landscape that change with its coordinates.
template <class Scalar>
struct NetworkParts {
  Network<Scalar> teacher;
  Network<Scalar> fixed;
  Vector<Scalar> mean;
  Matrix<Scalar> factor;

  GaussianInputs<Scalar> inputs() const { return {mean, factor * factor.transpose()}; }
};

/// basisᵀ neurons, column by column, so that equal neurons stay equal to the last bit.
template <class Scalar>
Matrix<Scalar> in_basis(const Matrix<Scalar>& basis, const Matrix<Scalar>& neurons) {
  check_shape("in_span", "basis", basis, neurons.rows(), basis.cols());
  Matrix<Scalar> result(basis.cols(), neurons.cols());
  for (Index p = 0; p < neurons.cols(); ++p) {
    for (Index k = 0; k < basis.cols(); ++k) result(k, p) = inner_product(basis.col(k), neurons.col(p));
  }
  return result;
}

/// The columns that rotations of the weights must fix to keep the loss. It has no rows if no rotation does.
template <class Scalar>
Matrix<Scalar> fixed_by_rotations(const NetworkSpec<Scalar>& spec) {
  const GaussianInputs<Scalar>& inputs = spec.coordinates.inputs();
  if (!spec.coordinates.trained().weights || isotropic_deviation(inputs) == 0) return {};
  return spec.coordinates.has_mean() ? side_by_side(spec.teacher.weights, as_column(inputs.mean()))
                                     : spec.teacher.weights;
}

template <class Scalar>
NetworkParts<Scalar> parts_in_span(const NetworkSpec<Scalar>& spec, const Matrix<Scalar>& basis) {
  if (fixed_by_rotations(spec).rows() == 0) {
    throw_invalid_argument("in_span", "the landscape has no span; it must train the weights, on isotropic inputs");
  }
  const GaussianInputs<Scalar>& inputs = spec.coordinates.inputs();
  NetworkParts<Scalar> parts{spec.teacher, spec.fixed, {}, {}};
  parts.teacher.weights = in_basis(basis, spec.teacher.weights);
  if (spec.coordinates.has_mean()) parts.mean = in_basis<Scalar>(basis, inputs.mean());
  if (!spec.coordinates.is_white()) {
    parts.factor = Matrix<Scalar>::Identity(basis.cols(), basis.cols()) * isotropic_deviation(inputs);
  }
  return parts;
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

/// The same function on inputs 2^−input times as large, with `by` taken out.
template <class Scalar>
Network<Scalar> in_units(const Network<Scalar>& network, Index neurons, NetworkExponents by, int input) {
  return {times_power_of_two(network.weights, input - by.preactivation),
          by.top == 0 ? network.top : times_power_of_two(or_constant(network.top, neurons, 1), -by.top),
          times_power_of_two(network.biases, -by.preactivation), std::ldexp(network.output_bias, -by.output())};
}

/// Units in which the inputs, the students' layers and the output are all of size about 1, unless the landscape's own
/// are safe already. The Hessian is of up to fourth degree in these sizes, and the gradient's square of eighth.
template <class Scalar>
std::optional<Rescaled<NetworkParts<Scalar>>> rescaled_parts([[maybe_unused]] const NetworkSpec<Scalar>& spec,
                                                             [[maybe_unused]] const Matrix<Scalar>& point) {
  if constexpr (std::is_floating_point_v<Scalar>) {
    const NetworkCoordinates<Scalar>& coordinates = spec.coordinates;
    const GaussianInputs<Scalar>& inputs = coordinates.inputs();
    const bool homogeneous = spec.activation.homogeneous;
    const auto or_one = [](int exponent) { return exponent < exponent_of_zero / 2 ? 0 : exponent; };
    const int input = coordinates.is_white()
                          ? 0
                          : or_one((std::max)(largest_exponent(inputs.factor()), largest_exponent(inputs.mean())));
    NetworkExponents own = exponents_of(spec.student(point), homogeneous, input);
    NetworkExponents teacher = exponents_of(spec.teacher, spec.teacher_activation().homogeneous, input);
    const int output = or_one((std::max)(own.output(), teacher.output()));

    // Students that are smaller than the teacher will grow, in the layers that are trained.
    own = {or_one(own.top), or_one(own.preactivation)};
    if (homogeneous && coordinates.moves_first_layer()) {
      own.preactivation += (output - own.output()) / (coordinates.trained().top ? 2 : 1);
    }
    own.top = output - own.preactivation;
    teacher.preactivation = spec.teacher_activation().homogeneous ? output - or_one(teacher.top) : 0;
    teacher.top = output - teacher.preactivation;
    const int farthest =
        (std::max)({std::abs(input), std::abs(own.top), std::abs(own.preactivation), std::abs(output)});
    if (farthest <= std::numeric_limits<Scalar>::max_exponent / 16) return std::nullopt;

    Rescaled<NetworkParts<Scalar>> result{
        {in_units(spec.teacher, spec.teacher.weights.cols(), teacher, input),
         in_units(spec.fixed, point.cols(), own, input), times_power_of_two(inputs.mean(), -input),
         times_power_of_two(inputs.factor(), -input)},
        {std::vector<int>(coordinates.rows(), own.preactivation - input), output}};
    if (coordinates.trained().top) result.rescaling.rows[coordinates.top_row()] = own.top;
    if (coordinates.trained().biases) result.rescaling.rows[coordinates.bias_row()] = own.preactivation;
    return result;
  } else {
    return std::nullopt;
  }
}

}  // namespace popgrad::detail
