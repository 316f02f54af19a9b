/// The landscape of a training set.
#pragma once

#include "popgrad/empirical/kinks/sample_rules.hpp"
#include "popgrad/landscape/model/wrapper.hpp"

namespace popgrad {
namespace detail {

template <class Scalar>
using SharedSet = std::shared_ptr<const EmpiricalObjective<Scalar>>;

template <class Scalar>
SharedSet<Scalar> objective_on(Student<Scalar> student, TrainingSet<Scalar> set) {
  static const SampleRules<Scalar> rules;
  const KinkRules<Scalar>* const if_kinked = has_kinks(student) ? &rules : nullptr;
  return std::make_shared<EmpiricalObjective<Scalar>>(std::move(student), std::move(set), if_kinked);
}

/// Of the arguments of EmpiricalLandscape.
template <class Scalar>
SharedSet<Scalar> checked_objective(const MatrixView<Scalar>& x, const MatrixView<Scalar>& y,
                                    const AnyActivation<Scalar>& activation, Trained trained,
                                    const Network<Scalar>& fixed, OutputBias output_bias) {
  const char* function = "EmpiricalLandscape";
  TrainingSet<Scalar> set = checked_set(function, x, y);
  if (!trained.weights || fixed.weights.size() > 0) {
    check_option(fixed.weights.rows() == x.cols(), function, "student.weights.rows()", fixed.weights.rows(),
                 concatenate("the number of inputs, ", x.cols(), " (a column is a neuron)").c_str());
  }
  return objective_on(checked_student(function, x.cols(), activation, trained, fixed, output_bias), std::move(set));
}

}  // namespace detail

/// J = ½ mean (student(x) − y)² over a training set. A point is that of a NetworkLandscape, and a copy shares the data.
/// On a sample that lies on a kink, its derivatives take σ′ as the activation does.
template <class ScalarType = double>
class EmpiricalLandscape {
 public:
  using Scalar = ScalarType;

  /// `x` is n × d, so a row is a sample, and `y` has a label for each. Both are copied, from any scalar. The other
  /// arguments are those of a NetworkLandscape. Throws std::invalid_argument for a wrong shape or an empty set, and
  /// std::domain_error for an entry that is not finite.
  template <class DerivedX, class DerivedY, class Activation = Relu>
  EmpiricalLandscape(const Eigen::MatrixBase<DerivedX>& x, const Eigen::MatrixBase<DerivedY>& y,
                     const Activation& activation = {}, Trained trained = {}, const Network<ScalarType>& student = {},
                     OutputBias output_bias = OutputBias::fixed)
      : objective_(detail::checked_objective<Scalar>(detail::view(x.template cast<Scalar>()),
                                                     detail::view(y.template cast<Scalar>()), activation, trained,
                                                     student, output_bias)) {}

  explicit EmpiricalLandscape(detail::SharedSet<ScalarType> objective) : objective_(std::move(objective)) {}

  /// Copies of the inputs and the labels.
  Matrix<Scalar> x() const { return objective_->set().columns(0, objective_->set().dimension()); }
  Vector<Scalar> y() const { return objective_->set().columns(objective_->set().dimension(), 1); }

  /// The rows of a parameter matrix.
  Index rows() const { return objective_->student().layout.rows(); }

  /// The point of a student: its trained parts.
  Matrix<Scalar> parameters(const Network<Scalar>& student) const { return objective_->parameters(student); }

  /// The student at a point, with the optimal output bias if that was asked for.
  template <class Derived>
  Network<Scalar> network(const Eigen::MatrixBase<Derived>& parameters) const {
    return objective_->network(detail::as_plain(parameters.derived()));
  }

  template <class Derived>
  Scalar loss(const Eigen::MatrixBase<Derived>& parameters) const {
    return objective_->loss(detail::as_plain(parameters.derived()));
  }

  template <class Derived>
  Matrix<Scalar> gradient(const Eigen::MatrixBase<Derived>& parameters) const {
    Matrix<Scalar> result;
    gradient(parameters, result);
    return result;
  }

  /// Into `result`, which is resized if need be.
  template <class Derived>
  void gradient(const Eigen::MatrixBase<Derived>& parameters, Matrix<Scalar>& result) const {
    objective_->gradient(detail::as_plain(parameters.derived()), result);
  }

  /// Over the columns of `parameters`, stacked.
  template <class Derived>
  Matrix<Scalar> hessian(const Eigen::MatrixBase<Derived>& parameters) const {
    return objective_->hessian(detail::as_plain(parameters.derived()));
  }

  template <class DerivedP, class DerivedD>
  Matrix<Scalar> hessian_times(const Eigen::MatrixBase<DerivedP>& parameters,
                               const Eigen::MatrixBase<DerivedD>& direction) const {
    return objective_->hessian_times(detail::as_plain(parameters.derived()), detail::as_plain(direction.derived()));
  }

  LandscapeTraits<Scalar> traits() const { return problem({}).traits(); }

  detail::Problem<Scalar> problem(detail::Exactly<EmpiricalLandscape> /*type*/) const {
    return detail::Problem<Scalar>({objective_});
  }

 private:
  detail::SharedSet<Scalar> objective_;
};

}  // namespace popgrad
