/// The gradient of the expected loss. This header needs nothing of Boost, and is the quickest to compile.
#pragma once

#include "popgrad/landscape/engine/pair_sums.hpp"
#include "popgrad/landscape/engine/tiled_gradient.hpp"

namespace popgrad {

/// +∇J, of the shape of `students`: Eq 11. A zero student gets a zero column.
/// It takes O(dK(K + M)) time and O(d(K + M)) memory. In a loop, a `Landscape` saves preparing the teachers each time.
template <class DerivedW, class DerivedV>
Matrix<typename DerivedW::Scalar> gradient(const Eigen::MatrixBase<DerivedW>& students,
                                           const Eigen::MatrixBase<DerivedV>& teachers) {
  using Scalar = typename detail::SharedScalar<DerivedW, DerivedV>::Type;
  detail::check_same_dimension("gradient", "students", students.rows(), "teachers", teachers.rows());
  const auto w = detail::view(students);
  const auto v = detail::view(teachers);
  if constexpr (detail::is_vectorised<Scalar>) {
    using Top = detail::TopWeights<Scalar>;
    detail::TiledGradient<Scalar> tiled;
    tiled.set_teachers("gradient", v, Top::of_teachers());
    Matrix<Scalar> result(w.rows(), w.cols());
    tiled("gradient", w, Top::of_students(), v, Top::of_teachers(), result);
    return result;
  } else {
    detail::check_neurons<Scalar>("gradient", w, v);
    return detail::summed_gradient(detail::plain_residual<Scalar>(w, v));
  }
}

}  // namespace popgrad
