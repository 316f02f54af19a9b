/// What the library's wrappers of a landscape share.
#pragma once

#include "popgrad/landscape/structure/spec.hpp"
#include "popgrad/landscape/traits.hpp"

namespace popgrad::detail {

template <class Scalar>
const Matrix<Scalar>& as_plain(const Matrix<Scalar>& matrix) {
  return matrix;
}

template <class Derived>
Matrix<typename Derived::Scalar> as_plain(const Eigen::MatrixBase<Derived>& expression) {
  return to_matrix(expression);
}

/// The public methods of a wrapper, which take any Eigen expression. `Self` defines them for plain matrices, as
/// `loss_at`, `gradient_at`, `hessian_at` and `product_at`.
template <class Self, class Inner>
class Wrapper {
 public:
  using Scalar = typename Inner::Scalar;

  const Inner& inner() const { return *inner_; }

  template <class Derived>
  Scalar loss(const Eigen::MatrixBase<Derived>& parameters) const {
    return self().loss_at(as_plain(parameters.derived()));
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
    if (&point == &result) return self().gradient_at(Matrix<Scalar>(point), result);
    result.resize(point.rows(), point.cols());
    self().gradient_at(point, result);
  }

  template <class Derived, class Same = Inner, class = std::enable_if_t<has_hessian<Same>>>
  Matrix<Scalar> hessian(const Eigen::MatrixBase<Derived>& parameters) const {
    return self().hessian_at(as_plain(parameters.derived()));
  }

  template <class DerivedP, class DerivedD, class Same = Inner, class = std::enable_if_t<has_hessian_times<Same>>>
  Matrix<Scalar> hessian_times(const Eigen::MatrixBase<DerivedP>& parameters,
                               const Eigen::MatrixBase<DerivedD>& direction) const {
    check_shape("hessian_times", "direction", direction, parameters.rows(), parameters.cols());
    return self().product_at(as_plain(parameters.derived()), as_plain(direction.derived()));
  }

 protected:
  explicit Wrapper(Inner inner) : inner_(std::make_shared<const Inner>(std::move(inner))) {}

  /// For traits, which may outlive the wrapper.
  const std::shared_ptr<const Inner>& shared_inner() const { return inner_; }

 private:
  const Self& self() const { return static_cast<const Self&>(*this); }

  std::shared_ptr<const Inner> inner_;
};

/// Makes a matrix that is symmetric but for rounding exactly so.
template <class Scalar>
void mirror_lower_triangle(Matrix<Scalar>& matrix) {
  for (Index j = 0; j < matrix.cols(); ++j) {
    for (Index i = 0; i < j; ++i) matrix(i, j) = matrix(j, i);
  }
}

/// The point of a student that is a copy of the teacher in all that is trained.
template <class Scalar>
Matrix<Scalar> teacher_point(const LandscapeTraits<Scalar>& traits) {
  return NetworkCoordinates<Scalar>(traits.teacher.weights.rows(), traits.layers, {}).pack(traits.teacher);
}

/// False if the traits cannot tell.
template <class Model, class Scalar>
bool has_zero_loss(const Model& landscape, const LandscapeTraits<Scalar>& traits, const Matrix<Scalar>& point) {
  if (!traits.units || !traits.reaches_zero_loss || !traits.reaches_zero_loss(point.cols())) return false;
  return is_zero_loss(landscape.loss(point), completed(traits.units(point), point.rows(), point.cols()));
}

}  // namespace popgrad::detail
