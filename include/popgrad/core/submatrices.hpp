/// Copies into and out of a matrix. As in entries.hpp, there is one loop for each scalar behind them.
#pragma once

#include <algorithm>

#include "popgrad/core/types.hpp"

namespace popgrad::detail {

/// Copies so many rows and columns. A stride is the distance between two columns.
template <class Scalar>
EIGEN_DONT_INLINE void copy_block(const Scalar* source, Index source_stride, Scalar* target, Index target_stride,
                                  Index rows, Index columns) {
  for (Index j = 0; j < columns; ++j) std::copy_n(source + j * source_stride, rows, target + j * target_stride);
}

/// Writes `source` into `target`, with its first entry at (row, column).
template <class Source, class Plain>
void paste(const Source& source, Plain& target, Index row, Index column = 0) {
  static_assert(is_viewable<Source> && is_viewable<Plain>);
  eigen_assert(row + source.rows() <= target.rows() && column + source.cols() <= target.cols());
  if (source.size() == 0) return;
  copy_block(source.data(), source.outerStride(), &target(row, column), target.rows(), source.rows(), source.cols());
}

/// A copy of the block with so many rows and columns, from (row, column) on. That of a vector is a vector.
template <class Source, class Scalar = typename Source::Scalar>
auto block_of(const Source& source, Index row, Index column, Index rows, Index columns) {
  static_assert(is_viewable<Source>);
  eigen_assert(row + rows <= source.rows() && column + columns <= source.cols());
  Eigen::Matrix<Scalar, Eigen::Dynamic, Source::ColsAtCompileTime> block(rows, columns);
  if (block.size() == 0) return block;
  copy_block(source.data() + row + column * source.outerStride(), source.outerStride(), block.data(), rows, rows,
             columns);
  return block;
}

template <class Source>
auto rows_of(const Source& source, Index first, Index count) {
  return block_of(source, first, 0, count, source.cols());
}

template <class Source>
auto columns_of(const Source& source, Index first, Index count) {
  return block_of(source, 0, first, source.rows(), count);
}

template <class Scalar>
Matrix<Scalar> as_column(const Vector<Scalar>& vector) {
  Matrix<Scalar> column(vector.size(), 1);
  paste(vector, column, 0);
  return column;
}

template <class Scalar>
Matrix<Scalar> transposed(const Matrix<Scalar>& matrix) {
  return matrix.transpose();
}

/// One row, as a vector.
template <class Source>
Vector<typename Source::Scalar> row_of(const Source& source, Index row) {
  Vector<typename Source::Scalar> entries(source.cols());
  for (Index j = 0; j < source.cols(); ++j) entries(j) = source(row, j);
  return entries;
}

template <class Scalar>
Matrix<Scalar> side_by_side(const Matrix<Scalar>& left, const Matrix<Scalar>& right) {
  Matrix<Scalar> both(left.rows(), left.cols() + right.cols());
  paste(left, both, 0, 0);
  paste(right, both, 0, left.cols());
  return both;
}

}  // namespace popgrad::detail
