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
  for (Index i = 0; i < normals.cols() && normals.rows() > 0; ++i) {
    const Scalar along = sum_of_products(&normals(0, i), &direction(0, i), normals.rows());
    add_multiple<Scalar>(&direction(0, i), -along, &normals(0, i), normals.rows());
  }
}

}  // namespace popgrad::detail
