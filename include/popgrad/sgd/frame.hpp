/// The students in the coordinates of a simulation: a few that are kept as they are, and the rest up to a rotation.
#pragma once

#include "popgrad/core/linear_algebra.hpp"
#include "popgrad/sgd/overlaps.hpp"
#include "popgrad/sgd/problem.hpp"

namespace popgrad::detail {

template <class Real>
struct FramedStudent {
  Matrix<Real> inside;   ///< the weights in the coordinates that are kept
  Matrix<Real> outside;  ///< any B whose BᵀB is the Gram matrix of the rest; it may have no rows
  Vector<Real> top;
  Vector<Real> biases;

  bool is_finite() const { return inside.allFinite() && outside.allFinite() && top.allFinite() && biases.allFinite(); }

  Matrix<Real> weights() const {
    Matrix<Real> all = padded(inside, inside.rows() + outside.rows());
    all.bottomRows(outside.rows()) = outside;
    return all;
  }

  /// The outside part becomes a square triangle, or joins the kept coordinates if it has no more dimensions than that.
  /// Returns the dimensions that it then has.
  Index set_dimension(Index dimension) {
    if (dimension - inside.rows() > inside.cols()) {
      outside = padded(outside, inside.cols());
    } else {
      inside = padded(weights(), dimension);
      outside.resize(0, inside.cols());
    }
    return dimension - inside.rows();
  }
};

}  // namespace popgrad::detail
