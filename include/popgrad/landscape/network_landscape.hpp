/// The landscape of one teacher Network, over whichever of the student's parameters are trained.
#pragma once

#include "popgrad/landscape/engine/objective.hpp"
#include "popgrad/landscape/structure/network_traits.hpp"

namespace popgrad {

/// What the solvers take. A point is one matrix with a column for each student: its weights, then its top weight, then
/// its bias, as far as those are trained.
template <class ScalarType = double>
class NetworkLandscape {
 public:
  using Scalar = ScalarType;

  /// `student` supplies what is not trained, and so fixes the width if any of that is not empty. Without one, the top
  /// weights that are not trained are 1 and the biases 0, at any width.
  template <class Activation = Relu>
  explicit NetworkLandscape(const Network<ScalarType>& teacher, const Activation& activation = {}, Trained trained = {},
                            const Network<ScalarType>& student = {}, const NetworkOptions<ScalarType>& options = {})
      : objective_(std::make_shared<Objective>(constructor, teacher, activation, trained, options)),
        teacher_activation_(options.teacher_activation) {
    describe(teacher, student, options.output_bias);
  }

  const Network<Scalar>& teacher() const { return spec_->teacher; }

  /// The rows of a parameter matrix.
  Index rows() const { return objective_->coordinates().rows(); }

  /// The point of a student: its trained parts.
  Matrix<Scalar> parameters(const Network<Scalar>& student) const {
    objective_->check("parameters", student);
    Matrix<Scalar> point = objective_->coordinates().pack(student);
    check(*spec_, "parameters", point);
    return point;
  }

  /// The student at a point, with the optimal output bias if the options ask for it.
  template <class Derived>
  Network<Scalar> network(const Eigen::MatrixBase<Derived>& parameters) const {
    Network<Scalar> student = student_at("network", detail::view(parameters));
    student.output_bias = objective_->output_bias("network", student);
    return student;
  }

  template <class Derived>
  Scalar loss(const Eigen::MatrixBase<Derived>& parameters) const {
    return objective_->loss("loss", student_at("loss", detail::view(parameters)));
  }

  template <class Derived>
  Matrix<Scalar> gradient(const Eigen::MatrixBase<Derived>& parameters) const {
    Matrix<Scalar> result(parameters.rows(), parameters.cols());
    gradient(parameters, result);
    return result;
  }

  /// Into `result`, which is resized if need be.
  template <class Derived>
  void gradient(const Eigen::MatrixBase<Derived>& parameters, Matrix<Scalar>& result) const {
    const char* function = "gradient";
    const auto& entries = detail::view(parameters);
    const detail::MatrixView<Scalar>& point = entries;
    check_shape(*spec_, function, point);
    if (!tiled_gradient(function, point, result)) result = objective_->gradient(function, student_at(function, point));
  }

  /// Over the columns of `parameters`, stacked.
  template <class Derived>
  Matrix<Scalar> hessian(const Eigen::MatrixBase<Derived>& parameters) const {
    detail::check_hessian_size("hessian", parameters.rows(), parameters.cols());
    return objective_->hessian("hessian", student_at("hessian", detail::view(parameters)));
  }

  template <class DerivedP, class DerivedD>
  Matrix<Scalar> hessian_times(const Eigen::MatrixBase<DerivedP>& parameters,
                               const Eigen::MatrixBase<DerivedD>& direction) const {
    const char* function = "hessian_times";
    const auto& point = detail::view(parameters);
    const auto& along = detail::view(direction);
    check_shape(*spec_, function, point);
    detail::check_shape(function, "direction", direction, parameters.rows(), parameters.cols());
    if (auto product = tiled_hessian_times(point, along)) return std::move(*product);
    Network<Scalar> student = student_at(function, point);
    if (!detail::is_finite(along.sum())) detail::check_finite(function, "direction", along);
    return objective_->hessian_times(function, std::move(student), along);
  }

  LandscapeTraits<Scalar> traits() const {
    LandscapeTraits<Scalar> traits = detail::network_traits(spec_);
    traits.check = [spec = spec_](const char* function, const Matrix<Scalar>& point) { check(*spec, function, point); };
    return traits;
  }

  /// See traits.hpp. Throws std::invalid_argument unless the weights are trained and the covariance is a multiple of I.
  NetworkLandscape in_span(const Matrix<Scalar>& basis) const {
    return with_parts(detail::parts_in_span(*spec_, basis));
  }

 private:
  friend struct detail::Capabilities<NetworkLandscape>;
  using Objective = detail::NetworkObjective<Scalar>;
  using Spec = detail::NetworkSpec<Scalar>;
  static constexpr const char* constructor = "NetworkLandscape";

  NetworkLandscape with_parts(const detail::NetworkParts<Scalar>& parts) const {
    return NetworkLandscape(parts.teacher, objective_->activation(), spec_->coordinates.trained(), parts.fixed,
                            {parts.inputs(), spec_->output_bias, teacher_activation_});
  }

  static detail::ActivationShape<Scalar> shape_of(const detail::AnyActivation<Scalar>& sigma) {
    return {sigma.name,       sigma.homogeneous,  sigma.parity,        sigma.value,
            sigma.derivative, sigma.coefficients, sigma.basis_variance};
  }

  void describe(const Network<Scalar>& teacher, const Network<Scalar>& student, OutputBias output_bias) {
    std::optional<detail::ActivationShape<Scalar>> teacher_shape;
    if (objective_->has_two_activations()) teacher_shape = shape_of(objective_->teacher_activation());
    const detail::NetworkCoordinates<Scalar>& coordinates = objective_->coordinates();
    const auto loss_between = [objective = objective_](const Network<Scalar>& first, const Network<Scalar>& second) {
      return objective->loss_between("function_distance", first, second);
    };
    const auto loss_against_teacher = [objective = objective_](const Network<Scalar>& first,
                                                               const Network<Scalar>& second) {
      return objective->loss_between("loss", first, second, true);
    };
    spec_ =
        std::make_shared<Spec>(Spec{teacher, objective_->standard_teacher(), checked_fixed_parts(student), coordinates,
                                    output_bias, shape_of(objective_->activation()), objective_->has_loss_in_doubles(),
                                    loss_between, teacher_shape, loss_against_teacher});
    if (coordinates.is_white() && !coordinates.has_mean() && coordinates.trained().weights &&
        !coordinates.trained().biases) {
      tiles_ = objective_->tiles_for(spec_->fixed);
    }
  }

  Network<Scalar> checked_fixed_parts(Network<Scalar> student) const {
    const Trained trained = objective_->coordinates().trained();
    if (rows() == 0) {
      detail::throw_invalid_argument(constructor, "trained is all false; it must name weights, top or biases");
    }
    // Weights that are trained need not be given.
    if (trained.weights && student.weights.size() == 0) {
      student.weights.setZero(objective_->coordinates().dimension(),
                              (std::max)(student.top.size(), student.biases.size()));
    }
    objective_->check(constructor, student);
    if (trained.weights) student.weights.resize(0, 0);
    if (trained.top) student.top.resize(0);
    if (trained.biases) student.biases.resize(0);
    return student;
  }

  static void check_shape(const Spec& spec, const char* function, const detail::MatrixView<Scalar>& parameters) {
    const bool is_any_width = spec.width() == 0 && spec.coordinates.trained().weights;
    detail::check_shape(function, "parameters", parameters, spec.coordinates.rows(),
                        is_any_width ? parameters.cols() : spec.width());
  }

  static void check(const Spec& spec, const char* function, const detail::MatrixView<Scalar>& parameters) {
    check_shape(spec, function, parameters);
    if (!detail::is_finite(parameters.sum())) detail::check_finite(function, "parameters", parameters);
  }

  Network<Scalar> student_at(const char* function, const detail::MatrixView<Scalar>& parameters) const {
    check(*spec_, function, parameters);
    return spec_->coordinates.unpack(parameters, spec_->fixed);
  }

  /// The way to the tiles that copies and allocates nothing.
  bool tiled_gradient(const char* function, const detail::MatrixView<Scalar>& point, Matrix<Scalar>& result) const {
    if (tiles_ == nullptr || result.rows() != point.rows() || result.cols() != point.cols() ||
        result.data() == point.data())
      return false;
    return tiles_->gradient(function, point.topRows(teacher().weights.rows()), top_for_tiles(point), result);
  }

  std::optional<Matrix<Scalar>> tiled_hessian_times(const detail::MatrixView<Scalar>& point,
                                                    const detail::MatrixView<Scalar>& direction) const {
    if (tiles_ == nullptr) return std::nullopt;
    return tiles_->hessian_times(point.topRows(teacher().weights.rows()), top_for_tiles(point), direction);
  }

  const Scalar* top_for_tiles(const detail::MatrixView<Scalar>& point) const {
    const Index d = teacher().weights.rows();
    if (point.rows() == d) return spec_->fixed.top.size() > 0 ? spec_->fixed.top.data() : nullptr;
    thread_local Vector<Scalar> top;
    top = point.row(d).transpose();
    return top.data();
  }

  std::shared_ptr<const Objective> objective_;
  detail::OptionalActivation<Scalar> teacher_activation_;
  std::shared_ptr<const Spec> spec_;
  const detail::NetworkTiles<Scalar>* tiles_ = nullptr;  ///< owned by objective_
};

namespace detail {

template <class Scalar>
struct Capabilities<NetworkLandscape<Scalar>> {
  using Model = NetworkLandscape<Scalar>;

  static std::shared_ptr<const NetworkSpec<Scalar>> network(const Model& model) {
    return model.spec_->own_teacher_activation ? nullptr : model.spec_;
  }

  static SampledNetwork<Scalar> sampled(const Model& model) { return {model.spec_}; }

  static std::optional<Rescaled<Model>> rescaled(const Model& model, const Matrix<Scalar>& point) {
    const auto parts = rescaled_parts(*model.spec_, point);
    if (!parts) return std::nullopt;
    return Rescaled<Model>{model.with_parts(parts->landscape), parts->rescaling};
  }
};

}  // namespace detail
}  // namespace popgrad
