/// The landscape of one teacher Network, over whichever of the student's parameters are trained.
#pragma once

#include "popgrad/landscape/engine/objective.hpp"
#include "popgrad/landscape/network_structure.hpp"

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
      : teacher_(teacher),
        objective_(constructor, teacher, activation, trained, options),
        fixed_(checked_fixed_parts(student)) {
    const bool is_standard = options.inputs.mean().size() == 0 && options.inputs.factor().size() == 0;
    if (is_standard && trained.weights && !trained.biases) tiles_ = objective_.tiles_for(fixed_);
  }

  const Network<Scalar>& teacher() const { return teacher_; }

  /// The rows of a parameter matrix.
  Index rows() const { return objective_.coordinates().rows(); }

  /// The point of a student: its trained parts.
  Matrix<Scalar> parameters(const Network<Scalar>& student) const {
    objective_.check("parameters", student);
    Matrix<Scalar> point = objective_.coordinates().pack(student);
    check("parameters", point);
    return point;
  }

  /// The student at a point, with the optimal output bias if the options ask for it.
  template <class Derived>
  Network<Scalar> network(const Eigen::MatrixBase<Derived>& parameters) const {
    Network<Scalar> student = student_at("network", detail::view(parameters));
    student.output_bias = objective_.output_bias("network", student);
    return student;
  }

  template <class Derived>
  Scalar loss(const Eigen::MatrixBase<Derived>& parameters) const {
    return objective_.loss("loss", student_at("loss", detail::view(parameters)));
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
    check_shape(function, point);
    if (!tiled_gradient(function, point, result)) result = objective_.gradient(function, student_at(function, point));
  }

  /// Over the columns of `parameters`, stacked.
  template <class Derived>
  Matrix<Scalar> hessian(const Eigen::MatrixBase<Derived>& parameters) const {
    detail::check_hessian_size("hessian", parameters.rows(), parameters.cols());
    return objective_.hessian("hessian", student_at("hessian", detail::view(parameters)));
  }

  template <class DerivedP, class DerivedD>
  Matrix<Scalar> hessian_times(const Eigen::MatrixBase<DerivedP>& parameters,
                               const Eigen::MatrixBase<DerivedD>& direction) const {
    const char* function = "hessian_times";
    const Network<Scalar> student = student_at(function, detail::view(parameters));
    detail::check_shape(function, "direction", direction, parameters.rows(), parameters.cols());
    const auto& along = detail::view(direction);
    detail::check_finite(function, "direction", along);
    return objective_.hessian_times(function, student, along);
  }

 private:
  friend struct detail::Structure<NetworkLandscape>;
  static constexpr const char* constructor = "NetworkLandscape";

  Network<Scalar> checked_fixed_parts(Network<Scalar> student) const {
    const Trained trained = objective_.coordinates().trained();
    if (rows() == 0) {
      detail::throw_invalid_argument(constructor, "trained is all false; it must name weights, top or biases");
    }
    // Weights that are trained need not be given.
    if (trained.weights && student.weights.size() == 0) {
      student.weights.setZero(teacher_.weights.rows(), (std::max)(student.top.size(), student.biases.size()));
    }
    objective_.check(constructor, student);
    if (trained.weights) student.weights.resize(0, 0);
    if (trained.top) student.top.resize(0);
    if (trained.biases) student.biases.resize(0);
    return student;
  }

  /// The number of students, or 0 if any will do.
  Index width() const { return (std::max)({fixed_.weights.cols(), fixed_.top.size(), fixed_.biases.size()}); }

  void check_shape(const char* function, const detail::MatrixView<Scalar>& parameters) const {
    const bool is_any_width = width() == 0 && objective_.coordinates().trained().weights;
    detail::check_shape(function, "parameters", parameters, rows(), is_any_width ? parameters.cols() : width());
  }

  void check(const char* function, const detail::MatrixView<Scalar>& parameters) const {
    check_shape(function, parameters);
    detail::check_finite(function, "parameters", parameters);
  }

  Network<Scalar> student_at(const char* function, const detail::MatrixView<Scalar>& parameters) const {
    check(function, parameters);
    return objective_.coordinates().unpack(parameters, fixed_);
  }

  /// The way to the tiles that copies and allocates nothing.
  bool tiled_gradient(const char* function, const detail::MatrixView<Scalar>& point, Matrix<Scalar>& result) const {
    if (tiles_ == nullptr || result.rows() != point.rows() || result.cols() != point.cols() ||
        result.data() == point.data())
      return false;
    const Index d = teacher_.weights.rows();
    if (point.rows() == d)
      return tiles_->gradient(function, point, fixed_.top.size() > 0 ? fixed_.top.data() : nullptr, result);
    thread_local Vector<Scalar> top;
    top = point.row(d).transpose();
    return tiles_->gradient(function, point.topRows(d), top.data(), result);
  }

  Network<Scalar> teacher_;
  detail::NetworkObjective<Scalar> objective_;
  Network<Scalar> fixed_;
  const detail::NetworkTiles<Scalar>* tiles_ = nullptr;  ///< owned by objective_ and all its copies
};

namespace detail {

template <class Scalar>
struct Structure<NetworkLandscape<Scalar>> : DefaultStructure<NetworkLandscape<Scalar>> {
  using Model = NetworkLandscape<Scalar>;

  static void check(const char* function, const Model& model, const Matrix<Scalar>& point) {
    model.check(function, point);
  }

  static Scalar scale(const Model& model, const Matrix<Scalar>& point) {
    const auto& activation = model.objective_.activation();
    return output_scale(activation, standard(model, point)) +
           output_scale(activation, model.objective_.standard_teacher());
  }

  static Vector<Scalar> kink_distances(const Model& model, const Matrix<Scalar>& point) {
    return model.objective_.kink_distances(standard(model, point));
  }

  static Index flat_dimension(const Model& model, const Matrix<Scalar>& point, const Scalar& tolerance) {
    return symmetry_dimension(model.objective_, student(model, point), tolerance);
  }

  static bool zero_loss_attainable(const Model& model, Index students) {
    return can_copy(model.objective_, student(model, Matrix<Scalar>::Zero(model.rows(), students)), model.teacher_);
  }

  static Outline<Scalar> outline(const Model& model, const Matrix<Scalar>& point, const Scalar& tolerance) {
    return network_outline(model.objective_.activation(), standard(model, point), model.objective_.standard_teacher(),
                           tolerance);
  }

  static Index rows(const Model& model) { return model.rows(); }
  static Index input_dimension(const Model& model) { return model.teacher_.weights.rows(); }
  static Index natural_width(const Model& model) {
    return model.width() > 0 ? model.width() : model.teacher_.weights.cols();
  }

 private:
  static Network<Scalar> student(const Model& model, const Matrix<Scalar>& point) {
    return model.objective_.coordinates().unpack(point, model.fixed_);
  }

  static Network<Scalar> standard(const Model& model, const Matrix<Scalar>& point) {
    return standardised(student(model, point), model.objective_.coordinates().inputs());
  }
};

}  // namespace detail
}  // namespace popgrad
