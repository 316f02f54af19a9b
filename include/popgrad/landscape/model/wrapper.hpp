/// What the library's wrappers of a landscape share. Each changes one choice of its model.
#pragma once

#include "popgrad/landscape/model/problem.hpp"

namespace popgrad::detail {

template <class Scalar>
const Matrix<Scalar>& as_plain(const Matrix<Scalar>& matrix) {
  return matrix;
}

template <class Derived>
Matrix<typename Derived::Scalar> as_plain(const Eigen::MatrixBase<Derived>& expression) {
  return to_matrix(expression);
}

/// The public methods of the wrapper `Self`, which take any Eigen expression.
template <class Self, class Inner>
class Wrapper {
 public:
  using Scalar = typename Inner::Scalar;

  const Inner& inner() const { return *inner_; }

  template <class Derived>
  Scalar loss(const Eigen::MatrixBase<Derived>& parameters) const {
    return problem_.loss(as_plain(parameters.derived()));
  }

  template <class Derived>
  Matrix<Scalar> gradient(const Eigen::MatrixBase<Derived>& parameters) const {
    Matrix<Scalar> result(parameters.rows(), parameters.cols());
    gradient(parameters, result);
    return result;
  }

  /// Into `result`, which is resized if need be, and may be `parameters`.
  template <class Derived>
  void gradient(const Eigen::MatrixBase<Derived>& parameters, Matrix<Scalar>& result) const {
    const Matrix<Scalar>& point = as_plain(parameters.derived());
    if (&point == &result) return problem_.gradient(Matrix<Scalar>(point), result);
    result.resize(point.rows(), point.cols());
    problem_.gradient(point, result);
  }

  template <class Derived, class Same = Inner, class = std::enable_if_t<has_hessian<Same>>>
  Matrix<Scalar> hessian(const Eigen::MatrixBase<Derived>& parameters) const {
    return problem_.hessian(as_plain(parameters.derived()));
  }

  template <class DerivedP, class DerivedD, class Same = Inner, class = std::enable_if_t<has_hessian_times<Same>>>
  Matrix<Scalar> hessian_times(const Eigen::MatrixBase<DerivedP>& parameters,
                               const Eigen::MatrixBase<DerivedD>& direction) const {
    check_shape("hessian_times", "direction", direction, parameters.rows(), parameters.cols());
    return problem_.hessian_times(as_plain(parameters.derived()), as_plain(direction.derived()));
  }

  LandscapeTraits<Scalar> traits() const { return problem_.traits(); }

  const Problem<Scalar>& problem(Exactly<Self> /*type*/) const { return problem_; }

 protected:
  /// `change` takes the model of `inner`, and returns the wrapper's.
  template <class Change>
  Wrapper(Inner inner, const Change& change)
      : inner_(std::make_shared<const Inner>(std::move(inner))), problem_(change(problem_sharing(inner_).model())) {}

 private:
  std::shared_ptr<const Inner> inner_;
  Problem<Scalar> problem_;
};

/// To a wrapper all of a tied θ is weights, so a value for another layer that θ stands for must be the same.
template <class Scalar, class PerLayer>
void check_one_value_if_tied(const char* function, const char* name, const Model<Scalar>& model, const PerLayer& values,
                             const char* advice) {
  const Trained layers = model.objective_traits.layers;
  const bool top_differs = layers.top && values.top != values.weights;
  if (!model.basis || !(top_differs || (layers.biases && values.biases != values.weights))) return;
  throw_invalid_argument(function, name, top_differs ? ".top is " : ".biases is ",
                         top_differs ? values.top : values.biases, " and ", name, ".weights is ", values.weights,
                         "; a tied point has no layers, so they must be equal", advice);
}

}  // namespace popgrad::detail
