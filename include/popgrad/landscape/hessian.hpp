/// The Hessian of the expected loss, dense or as a product.
#pragma once

#include "popgrad/landscape/engine/dense_hessian.hpp"
#include "popgrad/landscape/engine/tiled_gradient.hpp"

namespace popgrad {

/// The most rows that a dense Hessian may have. In doubles that is 2 GiB.
inline constexpr Index max_hessian_size = 16384;

namespace detail {

inline void check_hessian_size(const char* function, Index rows, Index students) {
  if (students > 0 && rows > max_hessian_size / students) {
    throw_invalid_argument(function, "students is ", rows, " x ", students, "; a dense Hessian may have at most ",
                           max_hessian_size, " rows, one for each entry. Use hessian_times, which never forms it");
  }
}

template <class Scalar>
Residual<Scalar> smooth_residual(const char* function, const MatrixView<Scalar>& students,
                                 const MatrixView<Scalar>& teachers) {
  check_neurons(function, students, teachers);
  check_no_zero_column(function, "students", students, "the loss has no second derivative in a zero neuron");
  return plain_residual(students, teachers);
}

/// `tiles` hold the teachers, or are null. Whatever they decline is checked, and goes to the sums over pairs.
template <class Scalar>
Matrix<Scalar> plain_hessian_times(const MatrixView<Scalar>& students, const MatrixView<Scalar>& teachers,
                                   const MatrixView<Scalar>& direction,
                                   [[maybe_unused]] const TilesIfAny<Scalar>* tiles) {
  const char* function = "hessian_times";
  check_shape(function, "direction", direction, students.rows(), students.cols());
  check_same_dimension(function, "students", students.rows(), "teachers", teachers.rows());
  if constexpr (is_vectorised<Scalar>) {
    TiledGradient<Scalar> own;
    if (tiles == nullptr) own.set_teachers(function, teachers, TopWeights<Scalar>::of_teachers());
    auto product =
        (tiles != nullptr ? *tiles : own).hessian_times(students, TopWeights<Scalar>::of_students(), direction);
    if (product) return std::move(*product);
  }
  check_finite(function, "direction", direction);
  return PairSums<Scalar>(smooth_residual(function, students, teachers)).hessian_times(direction);
}

}  // namespace detail

/// The dK × dK Hessian of `loss` over the columns of `students`, stacked.
/// Throws std::domain_error at a zero student, and std::invalid_argument if dK exceeds `max_hessian_size`.
template <class DerivedW, class DerivedV>
Matrix<typename DerivedW::Scalar> hessian(const Eigen::MatrixBase<DerivedW>& students,
                                          const Eigen::MatrixBase<DerivedV>& teachers) {
  using Scalar = typename detail::SharedScalar<DerivedW, DerivedV>::Type;
  detail::check_hessian_size("hessian", students.rows(), students.cols());
  return detail::summed_hessian(
      detail::smooth_residual<Scalar>("hessian", detail::view(students), detail::view(teachers)));
}

/// The Hessian times a d × K `direction`, as a d × K matrix, in O(dK(K + M)) time and O(d(K + M)) memory.
/// Throws std::domain_error at a zero student.
template <class DerivedW, class DerivedV, class DerivedD>
Matrix<typename DerivedW::Scalar> hessian_times(const Eigen::MatrixBase<DerivedW>& students,
                                                const Eigen::MatrixBase<DerivedV>& teachers,
                                                const Eigen::MatrixBase<DerivedD>& direction) {
  using Scalar = typename detail::SharedScalar<DerivedW, DerivedV>::Type;
  return detail::plain_hessian_times<Scalar>(detail::view(students), detail::view(teachers), detail::view(direction),
                                             nullptr);
}

}  // namespace popgrad
