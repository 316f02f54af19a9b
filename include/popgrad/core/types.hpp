/// The matrix types of the library. A column is a neuron, everywhere.
#pragma once

#include <Eigen/Core>

static_assert(EIGEN_VERSION_AT_LEAST(3, 4, 0), "popgrad needs Eigen 3.4 or later");

#ifdef EIGEN_DEFAULT_TO_ROW_MAJOR
#error "popgrad needs Eigen's default order, by columns. Drop EIGEN_DEFAULT_TO_ROW_MAJOR; row-major arguments are fine"
#endif
#if defined(min) || defined(max)
#error "popgrad does not compile with the macros min and max. Define NOMINMAX before including windows.h"
#endif

namespace popgrad {

using Index = Eigen::Index;

template <class Scalar>
using Matrix = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic>;

template <class Scalar>
using Vector = Eigen::Matrix<Scalar, Eigen::Dynamic, 1>;

namespace detail {

/// Public calls turn any expression into this view, so that the work behind them is compiled once for each scalar.
template <class Scalar>
using MatrixView = Eigen::Ref<const Matrix<Scalar>>;

/// A matrix's columns, one below the other: the order of a Hessian's rows.
template <class Scalar>
Eigen::Map<Vector<Scalar>> stacked(Matrix<Scalar>& matrix) {
  return {matrix.data(), matrix.size()};
}

template <class Scalar>
Eigen::Map<const Vector<Scalar>> stacked(const Matrix<Scalar>& matrix) {
  return {matrix.data(), matrix.size()};
}

/// Whether an expression's columns lie in memory as a MatrixView needs them.
template <class Derived>
constexpr bool is_viewable = (Derived::Flags & Eigen::DirectAccessBit) != 0 && !Derived::IsRowMajor
                             && Derived::InnerStrideAtCompileTime == 1;

/// An expression's value. One of fixed size is copied entry by entry, because g++ 12 warns falsely of vector loads past
/// its end.
template <class Derived>
Matrix<typename Derived::Scalar> to_matrix(const Eigen::MatrixBase<Derived>& expression) {
  if constexpr (Derived::SizeAtCompileTime == Eigen::Dynamic) {
    return expression;
  } else {
    const typename Derived::PlainObject value = expression;
    Matrix<typename Derived::Scalar> matrix(value.rows(), value.cols());
    for (Index column = 0; column < value.cols(); ++column) {
      for (Index row = 0; row < value.rows(); ++row) matrix(row, column) = value(row, column);
    }
    return matrix;
  }
}

/// Something that converts to a MatrixView at no cost: the expression itself if it can, and otherwise its value.
/// A row stays a row, of neurons in one dimension.
template <class Derived>
auto view(const Eigen::MatrixBase<Derived>& expression) {
  if constexpr (is_viewable<Derived>) {
    return MatrixView<typename Derived::Scalar>(expression);
  } else {
    return to_matrix(expression);
  }
}

}  // namespace detail
}  // namespace popgrad
