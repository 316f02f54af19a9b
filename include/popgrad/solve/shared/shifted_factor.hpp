/// Cholesky's factor of a Hessian plus a diagonal, for directions that are shaped like a point.
#pragma once

#include <Eigen/Cholesky>

#include "popgrad/core/types.hpp"

namespace popgrad::detail {

/// Beyond this many parameters the Hessian and its factor would take over 400 MB.
inline constexpr Index largest_factored_size = 4096;

template <class Scalar>
class ShiftedFactor {
 public:
  /// `shift` is a number, or an array of one for each row. Returns false if the sum is not positive definite.
  template <class Shift>
  bool compute(const Matrix<Scalar>& hessian, const Shift& shift) {
    shifted_ = hessian;
    shifted_.diagonal().array() += shift;
    return cholesky_.compute(shifted_).info() == Eigen::Success;
  }

  Matrix<Scalar> solve(Matrix<Scalar> direction) const {
    cholesky_.solveInPlace(stacked(direction));
    return direction;
  }

 private:
  Matrix<Scalar> shifted_;
  Eigen::LLT<Matrix<Scalar>> cholesky_;
};

}  // namespace popgrad::detail
