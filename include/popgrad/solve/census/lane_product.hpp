/// Products of matrices whose entries are vectors, lane by lane.
#pragma once

#include "popgrad/simd/lanes.hpp"

namespace popgrad::detail {

template <class Vec>
class LaneProduct {
 public:
  using Scalar = typename Vec::Scalar;

  /// A matrix of vectors, row by row.
  struct Grid {
    Scalar* data;
    Index width;

    Scalar* at(Index row, Index column) const { return data + (row * width + column) * Vec::size; }
  };

  /// Sets the first `rows` rows of out to a aᵀ, on and above the diagonal.
  static void gram(Grid a, Grid out, Index rows) { multiply<true, most_rows>(a, a, out, 0, rows); }

  /// Adds a b to the first `rows` rows of out.
  static void add_product(Grid a, Grid b, Grid out, Index rows) { multiply<false, most_rows>(a, b, out, 0, rows); }

 private:
  /// A block's sums, a row of the right factor and an entry of the left one fill 16 registers.
  static constexpr int most_rows = 4;
  static constexpr int most_columns = 3;

  template <bool is_gram, int Rows, int Columns>
  static POPGRAD_INLINE void multiply_block(Grid a, Grid b, Grid out, Index row, Index column) {
    const Grid block{out.at(row, column), out.width};
    Vec sums[Rows][Columns];
    POPGRAD_UNROLL
    for (int n = 0; n < Rows * Columns; ++n) {
      sums[n / Columns][n % Columns] = is_gram ? Vec::all(0) : Vec::load(block.at(n / Columns, n % Columns));
    }
    Grid left{a.at(row, 0), a.width};
    Grid right{is_gram ? b.at(column, 0) : b.at(0, column), b.width};
    for (const Scalar* const end = left.at(1, 0); left.data != end; left.data += Vec::size) {
      Vec factors[Columns];
      POPGRAD_UNROLL
      for (int c = 0; c < Columns; ++c) factors[c] = Vec::load_once(is_gram ? right.at(c, 0) : right.at(0, c));
      POPGRAD_UNROLL
      for (int r = 0; r < Rows; ++r) {
        const Vec entry = Vec::load_once(left.at(r, 0));
        POPGRAD_UNROLL
        for (int c = 0; c < Columns; ++c) sums[r][c] = multiply_add(entry, factors[c], sums[r][c]);
      }
      right.data = is_gram ? right.at(0, 1) : right.at(1, 0);
    }
    POPGRAD_UNROLL
    for (int n = 0; n < Rows * Columns; ++n) sums[n / Columns][n % Columns].store(block.at(n / Columns, n % Columns));
  }

  /// Takes the widest blocks first, but leaves no single column that two narrower blocks would avoid.
  template <bool is_gram, int Rows, int Columns>
  static POPGRAD_INLINE void multiply_rows(Grid a, Grid b, Grid out, Index row, Index column) {
    for (; out.width - column >= Columns && (Columns <= 2 || out.width - column != Columns + 1); column += Columns) {
      multiply_block<is_gram, Rows, Columns>(a, b, out, row, column);
    }
    if constexpr (Columns > 1) multiply_rows<is_gram, Rows, Columns - 1>(a, b, out, row, column);
  }

  template <bool is_gram, int Rows>
  static EIGEN_DONT_INLINE void multiply(Grid a, Grid b, Grid out, Index row, Index end) {
    for (; end - row >= Rows; row += Rows)
      multiply_rows<is_gram, Rows, most_columns>(a, b, out, row, is_gram ? row : 0);
    if constexpr (Rows > 1) multiply<is_gram, Rows / 2>(a, b, out, row, end);
  }
};

}  // namespace popgrad::detail
