/// The matrix product inside a tile. It works on operands that are packed once for the whole gradient, which is why it
/// is faster than a general product, and it allocates nothing.
#pragma once

#include <algorithm>

#include "popgrad/simd/lanes.hpp"

namespace popgrad::detail {

/// A block of 4 rows by 3 vectors keeps 12 sums in the 16 registers of AVX2. Narrower vectors have no fused
/// multiply-add to count on, and need spare registers.
inline constexpr Index block_rows = 4;

template <class Vec>
constexpr Index panel_width = Vec::size >= 4 ? 3 * Vec::size : 4;

/// A multiple of both the vector's size and a block's rows.
template <class Vec>
constexpr Index padding = std::max<Index>(Vec::size, block_rows);

/// A matrix whose columns come in panels: entry (row, column) lies at
/// data[column / panel_width * panel_stride + row * row_stride + column % panel_width].
/// With panel_stride = panel_width that is a plain row-major matrix.
template <class Vec, class Entry = typename Vec::Scalar>
struct Panels {
  Entry* data;
  Index panel_stride;
  Index row_stride;

  Entry* at(Index row, Index column) const {
    const auto panel = static_cast<Index>(static_cast<std::size_t>(column) / panel_width<Vec>);
    return data + panel * (panel_stride - panel_width<Vec>)+row * row_stride + column;
  }

  /// What lies from a row and the start of a panel onwards.
  Panels from(Index row, Index column) const { return {at(row, column), panel_stride, row_stride}; }

  Panels<Vec, const Entry> read_only() const { return {data, panel_stride, row_stride}; }
};

template <class Vec>
using ConstPanels = Panels<Vec, const typename Vec::Scalar>;

/// Whether the left operand of a product is used as it lies, which needs it plain, or transposed.
enum class Left { plain, transposed };

struct ProductShape {
  Index rows;
  Index columns;
  Index depth;
};

/// One block of a product, summed in registers. Entry (r, t) of its left operand is a[r * a_row + t * a_depth].
template <int Rows, int Vectors, class Vec, class Scalar>
POPGRAD_INLINE void multiply_block(Index depth, const Scalar* a, Index a_row, Index a_depth, const Scalar* b,
                                   Index b_stride, Scalar* out, Index out_stride, bool add) {
  Vec sums[Rows][Vectors];
  POPGRAD_UNROLL
  for (int i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = Vec::all(0);
  for (Index t = 0; t < depth; ++t, a += a_depth, b += b_stride) {
    Vec loaded[Vectors];
    POPGRAD_UNROLL
    for (int v = 0; v < Vectors; ++v) loaded[v] = Vec::load_once(b + v * Vec::size);
    POPGRAD_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const Vec factor = Vec::all(a[r * a_row]);
      POPGRAD_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[r][v] = multiply_add(factor, loaded[v], sums[r][v]);
    }
  }
  POPGRAD_UNROLL
  for (int i = 0; i < Rows * Vectors; ++i) {
    Scalar* const place = out + i / Vectors * out_stride + i % Vectors * Vec::size;
    const Vec sum = sums[i / Vectors][i % Vectors];
    (add ? Vec::load(place) + sum : sum).store(place);
  }
}

/// One panel of a product: `Vectors` vectors of columns, for all rows.
template <int Vectors, Left left, class Vec, class Scalar = typename Vec::Scalar>
void multiply_panel(Index rows, Index depth, const ConstPanels<Vec>& a, const Scalar* b, Index b_stride, Scalar* out,
                    Index out_stride, bool add) {
  const Index a_row = left == Left::plain ? a.row_stride : 1;
  const Index a_depth = left == Left::plain ? 1 : a.row_stride;
  const auto factors = [&](Index row) { return left == Left::plain ? a.data + row * a_row : a.at(0, row); };
  Index row = 0;
  // AVX-512 has registers for two blocks at once, which halves the loads of b.
  if constexpr (sizeof(Vec) == 64) {
    for (; row + 2 * block_rows <= rows; row += 2 * block_rows) {
      multiply_block<2 * block_rows, Vectors, Vec>(depth, factors(row), a_row, a_depth, b, b_stride,
                                                   out + row * out_stride, out_stride, add);
    }
  } else if constexpr (Vectors == 1 && Vec::size >= 4) {
    // One block's four sums would leave the processor waiting for each of them.
    for (; row + 3 * block_rows <= rows; row += 3 * block_rows) {
      multiply_block<3 * block_rows, 1, Vec>(depth, factors(row), a_row, a_depth, b, b_stride, out + row * out_stride,
                                             out_stride, add);
    }
  }
  for (; row < rows; row += block_rows) {
    multiply_block<block_rows, Vectors, Vec>(depth, factors(row), a_row, a_depth, b, b_stride, out + row * out_stride,
                                             out_stride, add);
  }
}

/// out = a b or aᵀ b, or `add`s that to it. The operands are padded to whole blocks of rows and vectors of columns.
template <Left left, class Vec>
POPGRAD_INLINE void multiply(const ProductShape& shape, const ConstPanels<Vec>& a, const ConstPanels<Vec>& b,
                             const Panels<Vec>& out, bool add) {
  const auto* lanes = b.data;
  auto* place = out.data;
  for (Index rest = shape.columns; rest > 0; rest -= panel_width<Vec>) {
    const auto panel = rest <= Vec::size       ? multiply_panel<1, left, Vec>
                       : rest <= 2 * Vec::size ? multiply_panel<2, left, Vec>
                                               : multiply_panel<panel_width<Vec> / Vec::size, left, Vec>;
    panel(shape.rows, shape.depth, a, lanes, b.row_stride, place, out.row_stride, add);
    if (rest <= panel_width<Vec>) break;
    lanes += b.panel_stride;
    place += out.panel_stride;
  }
}

/// The same product of plain operands by Eigen, which hands it to the BLAS.
template <Left left, class Vec>
void multiply_by_blas(const ProductShape& shape, const ConstPanels<Vec>& a, const ConstPanels<Vec>& b,
                      const Panels<Vec>& out, bool add) {
  using Plain = Matrix<typename Vec::Scalar>;
  using Operand = Eigen::Map<const Plain, 0, Eigen::OuterStride<>>;
  // Eigen reads each row-major operand as its transpose.
  Eigen::Map<Plain, 0, Eigen::OuterStride<>> result(out.data, shape.columns, shape.rows, out.row_stride);
  const Operand right(b.data, shape.columns, shape.depth, b.row_stride);
  if (!add) result.setZero();
  if constexpr (left == Left::plain) {
    result.noalias() += right * Operand(a.data, shape.depth, shape.rows, a.row_stride);
  } else {
    result.noalias() += right * Operand(a.data, shape.rows, shape.depth, a.row_stride).transpose();
  }
}

#ifdef EIGEN_USE_BLAS
inline constexpr bool has_blas = true;
#else
inline constexpr bool has_blas = false;
#endif

/// Below this dimension the BLAS spends more on packing than it gains.
constexpr bool uses_blas(Index dimension) { return has_blas && dimension > 200; }

}  // namespace popgrad::detail
