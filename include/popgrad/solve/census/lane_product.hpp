/// Products of matrices whose entries are vectors, lane by lane.
#pragma once

#include "popgrad/simd/lanes.hpp"

namespace popgrad::detail {

template <class Vec>
class LaneProduct {
 public:
  using Scalar = typename Vec::Scalar;

  /// A matrix of vectors.
  struct Grid {
    Scalar* data;
    Index row_stride;
    Index column_stride;

    Scalar* at(Index row, Index column) const { return data + (row * row_stride + column * column_stride) * Vec::size; }
  };

  /// With `add`, out += a b. Without, out = a b on and above the diagonal.
  template <bool add>
  static void multiply(const Grid& a, const Grid& b, const Grid& out, Index rows, Index columns, Index depth) {
    Index row = 0;
    for (; rows - row >= 4; row += 4) multiply_rows<add, 4>(a, b, out, row, add ? 0 : row, columns, depth);
    for (; rows - row >= 2; row += 2) multiply_rows<add, 2>(a, b, out, row, add ? 0 : row, columns, depth);
    if (row < rows) multiply_rows<add, 1>(a, b, out, row, add ? 0 : row, columns, depth);
  }

 private:
  /// One block of out = a b, lane by lane, or of out += a b.
  template <bool add, int Rows, int Columns>
  static void multiply_block(const Grid& a, const Grid& b, const Grid& out, Index row, Index column, Index depth) {
    Vec sums[Rows][Columns];
    POPGRAD_UNROLL
    for (int n = 0; n < Rows * Columns; ++n) {
      sums[n / Columns][n % Columns] = add ? Vec::load(out.at(row + n / Columns, column + n % Columns)) : Vec::all(0);
    }
    for (Index t = 0; t < depth; ++t) {
      Vec right[Columns];
      POPGRAD_UNROLL
      for (int c = 0; c < Columns; ++c) right[c] = Vec::load_once(b.at(t, column + c));
      POPGRAD_UNROLL
      for (int r = 0; r < Rows; ++r) {
        const Vec left = Vec::load_once(a.at(row + r, t));
        POPGRAD_UNROLL
        for (int c = 0; c < Columns; ++c) sums[r][c] = multiply_add(left, right[c], sums[r][c]);
      }
    }
    POPGRAD_UNROLL
    for (int n = 0; n < Rows * Columns; ++n)
      sums[n / Columns][n % Columns].store(out.at(row + n / Columns, column + n % Columns));
  }

  template <bool add, int Rows>
  static void multiply_rows(const Grid& a, const Grid& b, const Grid& out, Index row, Index column, Index end,
                            Index depth) {
    for (; end - column > 4 || end - column == 3; column += 3)
      multiply_block<add, Rows, 3>(a, b, out, row, column, depth);
    for (; end - column >= 2; column += 2) multiply_block<add, Rows, 2>(a, b, out, row, column, depth);
    if (column < end) multiply_block<add, Rows, 1>(a, b, out, row, column, depth);
  }
};

}  // namespace popgrad::detail
