/// What defines a network's landscape. `Landscape` and `NetworkLandscape` derive all their traits from it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "popgrad/landscape/engine/coordinates.hpp"

namespace popgrad::detail {

/// What is known of an activation without its Gaussian integrals.
template <class Scalar>
struct ActivationShape {
  std::string name;
  bool homogeneous;
  Parity parity;
  std::function<Scalar(const Scalar&)> value;
  std::function<Scalar(const Scalar&)> derivative;
  std::vector<double> coefficients{};  ///< of a polynomial, as an AppellSum; otherwise empty
  int basis_variance = 0;

  /// The slope of a homogeneous activation below 0.
  Scalar leak() const { return -value(Scalar(-1)); }
};

template <class Scalar>
struct NetworkSpec {
  Network<Scalar> teacher;
  Network<Scalar> standard_teacher;
  Network<Scalar> fixed;  ///< the student's parts that are not trained
  NetworkCoordinates<Scalar> coordinates;
  OutputBias output_bias;
  ActivationShape<Scalar> activation;
  bool has_loss_in_doubles;  ///< for floats
  /// The loss of one standardised student against another.
  std::function<Scalar(const Network<Scalar>&, const Network<Scalar>&)> loss_between;
  std::optional<ActivationShape<Scalar>> own_teacher_activation{};  ///< only if it may differ from the student's
  /// With that, `loss_between` for a second network that has the teacher's activation.
  std::function<Scalar(const Network<Scalar>&, const Network<Scalar>&)> loss_against_teacher{};

  const ActivationShape<Scalar>& teacher_activation() const {
    return own_teacher_activation ? *own_teacher_activation : activation;
  }

  Network<Scalar> student(const Matrix<Scalar>& point) const { return coordinates.unpack(point, fixed); }
  Network<Scalar> standard(const Matrix<Scalar>& point) const {
    return standardised(student(point), coordinates.inputs());
  }

  /// The number of students, or 0 if any will do.
  Index width() const { return (std::max)({fixed.weights.cols(), fixed.top.size(), fixed.biases.size()}); }

  /// Whether the weights are trained, on standard inputs, with one activation and no bias of any kind.
  bool is_unbiased() const {
    return coordinates.trained().weights && !coordinates.trained().biases && coordinates.is_white() &&
           !coordinates.has_mean() && output_bias == OutputBias::fixed && fixed.output_bias == teacher.output_bias &&
           is_all(teacher.biases, 0) && is_all(fixed.biases, 0) && !own_teacher_activation;
  }

  /// Whether it is the landscape of `Landscape(teacher.weights)`.
  bool is_plain_relu() const {
    return is_unbiased() && activation.homogeneous && activation.leak() == 0 && !coordinates.trained().top &&
           is_all(teacher.top, 1) && is_all(fixed.top, 1);
  }
};

/// Other units, which are powers of two: row r of a point is 2^rows[r] times that in the new units, and the loss is
/// 4^output times the new one.
struct Rescaling {
  std::vector<int> rows;
  int output = 0;
};

template <class Model>
struct Rescaled {
  Model landscape;
  Rescaling rescaling;
};

/// The network that SGD draws samples for, or null, and the weight decay that is added to its loss.
template <class Scalar>
struct SampledNetwork {
  std::shared_ptr<const NetworkSpec<Scalar>> spec{};
  LayerDecay decay{};
};

/// What the library's own landscapes can do besides. It replaces their loss, so a user's wrapper must not inherit it,
/// and it is no part of the traits.
template <class Model>
struct Capabilities {
  using Scalar = typename Model::Scalar;

  /// The network whose loss this is, with one activation and nothing added, or null. Lanes and certificates work on
  /// that.
  static std::shared_ptr<const NetworkSpec<Scalar>> network(const Model& /*model*/) { return nullptr; }

  static SampledNetwork<Scalar> sampled(const Model& /*model*/) { return {}; }

  /// The landscape in units in which nothing overflows or underflows near `point`, if its own will not do.
  static std::optional<Rescaled<Model>> rescaled(const Model& /*model*/, const Matrix<Scalar>& /*point*/) {
    return std::nullopt;
  }
};

}  // namespace popgrad::detail
