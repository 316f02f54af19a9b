/// The landscape of one teacher Network, over whichever of the student's parameters are trained.
#pragma once

#include "popgrad/landscape/model/network_objective.hpp"
#include "popgrad/landscape/model/problem.hpp"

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
      : objective_(Objective::checked(teacher, activation, trained, student, options)) {}

  const Network<Scalar>& teacher() const { return objective_->task.teacher; }

  /// The rows of a parameter matrix.
  Index rows() const { return objective_->student.layout.rows(); }

  /// The point of a student: its trained parts.
  Matrix<Scalar> parameters(const Network<Scalar>& student) const { return objective_->parameters(student); }

  /// The student at a point, with the optimal output bias if the options ask for it.
  template <class Derived>
  Network<Scalar> network(const Eigen::MatrixBase<Derived>& parameters) const {
    return objective_->network(detail::view(parameters));
  }

  template <class Derived>
  Scalar loss(const Eigen::MatrixBase<Derived>& parameters) const {
    return objective_->loss(detail::to_matrix(parameters));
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
    objective_->gradient_at(detail::view(parameters), result);
  }

  /// Over the columns of `parameters`, stacked.
  template <class Derived>
  Matrix<Scalar> hessian(const Eigen::MatrixBase<Derived>& parameters) const {
    detail::check_hessian_size("hessian", parameters.rows(), parameters.cols());
    return objective_->hessian(detail::to_matrix(parameters));
  }

  template <class DerivedP, class DerivedD>
  Matrix<Scalar> hessian_times(const Eigen::MatrixBase<DerivedP>& parameters,
                               const Eigen::MatrixBase<DerivedD>& direction) const {
    return objective_->product_at(detail::view(parameters), detail::view(direction));
  }

  LandscapeTraits<Scalar> traits() const { return problem({}).traits(); }

  /// See traits.hpp. Throws std::invalid_argument unless the weights are trained and the covariance is a multiple of I.
  NetworkLandscape in_span(const Matrix<Scalar>& basis) const {
    NetworkLandscape smaller = *this;
    smaller.objective_ = std::static_pointer_cast<const Objective>(objective_->in_span(basis));
    return smaller;
  }

  detail::Problem<Scalar> problem(detail::Exactly<NetworkLandscape> /*type*/) const {
    return detail::Problem<Scalar>({objective_});
  }

 private:
  using Objective = detail::NetworkObjective<Scalar>;

  std::shared_ptr<const Objective> objective_;
};

}  // namespace popgrad
