/// The traits of any network's landscape.
#pragma once

#include "popgrad/landscape/structure/transforms.hpp"

namespace popgrad::detail {

template <class Scalar>
std::string description_of(const ActivationShape<Scalar>& activation) {
  const bool has_slope = activation.homogeneous && activation.leak() != 0;
  return has_slope ? concatenate(activation.name, " of slope ", activation.leak()) : activation.name;
}

template <class Scalar>
std::string description_of(const NetworkSpec<Scalar>& spec) {
  const Trained trained = spec.coordinates.trained();
  std::string text = description_of(spec.activation);
  if (spec.own_teacher_activation) text += ", a teacher with " + description_of(spec.teacher_activation());
  text += concatenate(", training", trained.weights ? " weights" : "", trained.top ? " top" : "",
                      trained.biases ? " biases" : "");
  if (spec.coordinates.has_mean()) text += ", inputs with a mean";
  if (!spec.coordinates.is_white()) text += ", inputs with a covariance";
  if (spec.output_bias == OutputBias::optimal) text += ", optimal output bias";
  return text;
}

/// All but `check`. They share the spec, and so outlive the landscape.
template <class Scalar>
LandscapeTraits<Scalar> network_traits(const std::shared_ptr<const NetworkSpec<Scalar>>& spec) {
  using std::sqrt;
  using Point = Matrix<Scalar>;
  LandscapeTraits<Scalar> traits;
  traits.units = NetworkUnits<Scalar>(spec);
  traits.kink_distances = [spec](const Point& point) {
    return kink_distances(spec->activation.homogeneous, spec->coordinates, spec->standard(point));
  };
  traits.flat_directions = [spec](const Point& point, const Scalar& tolerance) {
    return flat_directions(*spec, point, tolerance);
  };
  traits.canonical_form = [spec](const Point& point, const Scalar& tolerance) {
    return canonical_form(spec->activation, spec->standard(point), spec->teacher_activation(),
                          merged(spec->teacher_activation(), spec->standard_teacher, tolerance), tolerance);
  };
  traits.function_distance = [spec](const Point& first, const Point& second) {
    return Scalar(sqrt(2 * spec->loss_between(spec->standard(first), spec->standard(second))));
  };
  traits.reaches_zero_loss = [spec](Index students) { return reaches_zero_loss(*spec, students); };
  traits.span = fixed_by_rotations(*spec);
  traits.layers = spec->coordinates.trained();
  // Under a homogeneous activation, c = √½ keeps the norm of each layer.
  const bool homogeneous = spec->activation.homogeneous;
  if (spec->width() == 0 && traits.layers.weights && (homogeneous || traits.layers.top)) {
    traits.split_scale = !homogeneous ? Scalar(1) : traits.layers.top ? Scalar(sqrt(Scalar(0.5))) : Scalar(0.5);
  }
  traits.rows = spec->coordinates.rows();
  traits.students = spec->width() > 0 ? spec->width() : spec->teacher.weights.cols();
  traits.dimension = spec->coordinates.dimension();
  traits.teacher = spec->teacher;
  traits.description = description_of(*spec);
  return traits;
}

}  // namespace popgrad::detail
