/// The geometry of points whose columns each have their weights on a sphere.
#pragma once

#include "popgrad/core/angles.hpp"
#include "popgrad/landscape/network.hpp"

namespace popgrad::detail {

/// The rows of weights in a point with so many rows.
inline Index weight_rows(Trained layers, Index rows) {
  return layers.weights ? std::max<Index>(0, rows - (layers.top ? 1 : 0) - (layers.biases ? 1 : 0)) : 0;
}

/// Takes from each column of `direction` its part along that column of `normals`. Those have length 1 or 0, and may
/// have fewer rows.
template <class Scalar>
void remove_normal_parts(const Matrix<Scalar>& normals, Matrix<Scalar>& direction) {
  for (Index i = 0; i < normals.cols(); ++i) {
    auto part = direction.col(i).head(normals.rows());
    part -= normals.col(i) * Scalar(normals.col(i).dot(part));
  }
}

}  // namespace popgrad::detail
