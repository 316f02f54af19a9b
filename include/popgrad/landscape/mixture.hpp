/// One student on several tasks: Gaussian mixtures, several outputs, continual learning and replay.
#pragma once

#include "popgrad/landscape/mixture/objective.hpp"

namespace popgrad {

struct MixtureOptions {
  /// One for each task. By default they are equal, with the sum 1.
  std::vector<double> weights{};
  /// The row of top weights that each task reads. By default all read the one row 0.
  std::vector<Index> heads{};
};

/// The landscape Σ weightₘ Jₘ. A point has a column for each student: its weights, then its top weight in each head,
/// then its bias, as far as those are trained. An optimal output bias is one for each head.
template <class ScalarType = double>
class Mixture {
 public:
  using Scalar = ScalarType;

  /// See `mixture`.
  template <class Landscape>
  explicit Mixture(const std::vector<Landscape>& landscapes, const MixtureOptions& options = {}) {
    std::vector<detail::Problem<Scalar>> problems;
    problems.reserve(landscapes.size());
    for (const Landscape& each : landscapes) problems.push_back(detail::problem_of(each));
    objective_ = std::make_shared<Objective>(detail::checked_tasks(problems, options.weights, options.heads));
  }

  /// The rows of a parameter matrix.
  Index rows() const { return objective_->layout().rows(); }

  /// The student at a point, with the top weights and the output bias of one head.
  template <class Derived>
  Network<Scalar> network(const Eigen::MatrixBase<Derived>& parameters, Index head = 0) const {
    return objective_->network(detail::to_matrix(parameters), head);
  }

  /// Each Jₘ, without its weight.
  template <class Derived>
  Vector<Scalar> task_losses(const Eigen::MatrixBase<Derived>& parameters) const {
    return objective_->task_losses(detail::to_matrix(parameters));
  }

  template <class Derived>
  Scalar loss(const Eigen::MatrixBase<Derived>& parameters) const {
    return objective_->loss(detail::to_matrix(parameters));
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
    objective_->gradient(detail::to_matrix(parameters), result);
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
    return objective_->hessian_times(detail::to_matrix(parameters), detail::to_matrix(direction));
  }

  LandscapeTraits<Scalar> traits() const { return problem({}).traits(); }

  /// See traits.hpp. Throws std::invalid_argument unless the weights are trained and each covariance is a multiple of
  /// I.
  Mixture in_span(const Matrix<Scalar>& basis) const {
    Mixture smaller = *this;
    smaller.objective_ = std::static_pointer_cast<const Objective>(objective_->in_span(basis));
    return smaller;
  }

  detail::Problem<Scalar> problem(detail::Exactly<Mixture> /*type*/) const {
    return detail::Problem<Scalar>({objective_});
  }

 private:
  using Objective = detail::MixtureObjective<Scalar>;

  std::shared_ptr<const Objective> objective_;
};

/// Mixes Landscapes, NetworkLandscapes or mixtures. A teacher with no neurons is a constant label. Throws
/// std::invalid_argument unless all have one student and no wrapper, and no weight is negative.
template <class Landscape>
Mixture<typename Landscape::Scalar> mixture(const std::vector<Landscape>& landscapes,
                                            const MixtureOptions& options = {}) {
  return Mixture<typename Landscape::Scalar>(landscapes, options);
}

template <class Landscape>
Mixture<typename Landscape::Scalar> mixture(std::initializer_list<Landscape> landscapes,
                                            const MixtureOptions& options = {}) {
  return mixture(std::vector<Landscape>(landscapes), options);
}

}  // namespace popgrad
