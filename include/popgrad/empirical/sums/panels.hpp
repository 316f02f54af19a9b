/// Tables with a column for each sample and the samples in the lanes, and the two products that all sums are made of.
#pragma once

#include "popgrad/simd/lanes.hpp"

namespace popgrad::detail {

/// A panel holds three vectors of samples, row after row. Both products keep 4 × 3 vectors of sums in registers, which
/// leaves AVX2 the four that it needs for their factors.
inline constexpr int panel_vectors = 3;
inline constexpr int tile_rows = 4;

template <class Scalar>
inline constexpr Index samples_in_panel = Index{panel_vectors} * Lanes<Scalar>::size;

/// A view of some rows of consecutive panels. `Entry` is const if it only reads.
template <class Entry>
struct SampleRows {
  using Scalar = std::remove_const_t<Entry>;
  static constexpr Index width = samples_in_panel<Scalar>;

  Entry* data;
  Index rows;
  Index count;
  Index stride = rows * width;

  Entry* at(Index panel, Index row) const { return data + panel * stride + row * width; }
  Entry& operator()(Index row, Index sample) const { return at(sample / width, row)[sample % width]; }

  SampleRows middle_rows(Index first, Index size) const { return {at(0, first), size, count, stride}; }
  SampleRows middle_panels(Index first, Index size) const { return {at(first, 0), rows, size, stride}; }

  operator SampleRows<const Scalar>() const { return {data, rows, count, stride}; }
};

/// One of the vectors in each row of a panel.
struct Spot {
  Index panel;
  Index vector;

  template <class Entry, class Vec = Lanes<std::remove_const_t<Entry>>>
  POPGRAD_INLINE Vec get(const SampleRows<Entry>& from, Index row = 0) const {
    return Vec::load(from.at(panel, row) + vector * Vec::size);
  }

  template <class Scalar>
  POPGRAD_INLINE void set(const SampleRows<Scalar>& to, Index row, const Lanes<Scalar>& value) const {
    value.store(to.at(panel, row) + vector * Lanes<Scalar>::size);
  }
};

/// The body should hold its SampleRows by value, since a vector's store could change any that it refers to.
template <class Body>
POPGRAD_FLATTEN POPGRAD_INLINE void for_each_spot(Index panels, const Body& body) {
  for (Index panel = 0; panel < panels; ++panel) {
    POPGRAD_UNROLL
    for (Index v = 0; v < panel_vectors; ++v) body(Spot{panel, v});
  }
}

/// A sum over spots. It has a part for each vector of a panel, so that no addition waits for the one before.
template <class Vec>
class SpotSum {
 public:
  POPGRAD_INLINE void add(Spot at, const Vec& term) { parts_[at.vector] = parts_[at.vector] + term; }
  POPGRAD_INLINE auto total() const { return (parts_[0] + parts_[1] + parts_[2]).sum(); }

 private:
  Vec parts_[panel_vectors]{Vec::all(0), Vec::all(0), Vec::all(0)};
};

/// Calls body(size, first) for whole tiles of `Size`, and for one of what remains. The size is a constant of its type.
template <int Size, class Body>
POPGRAD_INLINE void for_each_tile(Index first, Index end, const Body& body) {
  for (; first + Size <= end; first += Size) body(std::integral_constant<int, Size>(), first);
  if constexpr (Size > 1) for_each_tile<Size - 1>(first, end, body);
}

template <int Rows, class Scalar>
void combine_tile(const Scalar* factors, const Scalar* offsets, const Scalar* from, Index depth, Scalar* to) {
  using Vec = Lanes<Scalar>;
  Vec sums[Rows][panel_vectors];
  POPGRAD_UNROLL
  for (int n = 0; n < Rows * panel_vectors; ++n)
    sums[n / panel_vectors][n % panel_vectors] = Vec::all(offsets[n / panel_vectors]);
  for (Index j = 0; j < depth; ++j, from += samples_in_panel<Scalar>) {
    Vec row[panel_vectors];
    POPGRAD_UNROLL
    for (int v = 0; v < panel_vectors; ++v) row[v] = Vec::load_once(from + v * Vec::size);
    POPGRAD_UNROLL
    for (int k = 0; k < Rows; ++k) {
      const Vec factor = Vec::all(factors[k * depth + j]);
      POPGRAD_UNROLL
      for (int v = 0; v < panel_vectors; ++v) sums[k][v] = multiply_add(factor, row[v], sums[k][v]);
    }
  }
  POPGRAD_UNROLL
  for (int n = 0; n < Rows * panel_vectors; ++n) sums[n / panel_vectors][n % panel_vectors].store(to + n * Vec::size);
}

/// to = Fᵀ from + offsets, where F has the shape from.rows × to.rows. Every entry is summed in the same order.
template <class Scalar>
void combine_rows(const Scalar* factors, const Scalar* offsets, SampleRows<const Scalar> from, SampleRows<Scalar> to) {
  for (Index panel = 0; panel < from.count; ++panel) {
    for_each_tile<tile_rows>(0, to.rows, [&](auto rows, Index k) {
      combine_tile<rows()>(factors + k * from.rows, offsets + k, from.at(panel, 0), from.rows, to.at(panel, k));
    });
  }
}

template <int Rows, int Columns, class Scalar>
void add_product_tile(const SampleRows<const Scalar>& left, const SampleRows<const Scalar>& right, Scalar* to,
                      Index stride) {
  using Vec = Lanes<Scalar>;
  Vec sums[Columns][Rows];
  POPGRAD_UNROLL
  for (int n = 0; n < Rows * Columns; ++n) sums[n / Rows][n % Rows] = Vec::all(Scalar(0));
  for (Index panel = 0; panel < left.count; ++panel) {
    const Scalar* const first = left.at(panel, 0);
    const Scalar* const second = right.at(panel, 0);
    POPGRAD_UNROLL
    for (int v = 0; v < panel_vectors; ++v) {
      Vec column[Columns];
      POPGRAD_UNROLL
      for (int k = 0; k < Columns; ++k) column[k] = Vec::load_once(second + (k * panel_vectors + v) * Vec::size);
      POPGRAD_UNROLL
      for (int j = 0; j < Rows; ++j) {
        const Vec row = Vec::load_once(first + (j * panel_vectors + v) * Vec::size);
        POPGRAD_UNROLL
        for (int k = 0; k < Columns; ++k) sums[k][j] = multiply_add(row, column[k], sums[k][j]);
      }
    }
  }
  POPGRAD_UNROLL
  for (int k = 0; k < Columns; ++k) {
    if constexpr (Rows == 4 && Vec::size == 4) {
      Vec::transpose(sums[k]);
      (Vec::load(to + k * stride) + ((sums[k][0] + sums[k][1]) + (sums[k][2] + sums[k][3]))).store(to + k * stride);
    } else {
      POPGRAD_UNROLL
      for (int j = 0; j < Rows; ++j) to[k * stride + j] += sums[k][j].sum();
    }
  }
}

/// Adds left · rightᵀ, a sum over the samples, to the matrix at `to` whose columns are `stride` apart.
template <class Scalar>
void add_products(SampleRows<const Scalar> left, SampleRows<const Scalar> right, Scalar* to, Index stride) {
  for_each_tile<tile_rows>(0, left.rows, [&](auto rows, Index j) {
    for_each_tile<panel_vectors>(0, right.rows, [&](auto columns, Index k) {
      add_product_tile<decltype(rows)::value, columns()>(left.middle_rows(j, rows), right.middle_rows(k, columns),
                                                         to + k * stride + j, stride);
    });
  });
}

/// The same for the columns from `first` to `end` of a square, in the tiles that reach its lower triangle.
template <class Scalar>
void add_lower_products(SampleRows<const Scalar> left, SampleRows<const Scalar> right, Index first, Index end,
                        Scalar* to, Index stride) {
  for (Index j = first; j < left.rows; j += tile_rows) {
    const Index rows = std::min<Index>(tile_rows, left.rows - j);
    const Index columns = (std::min)(end - first, round_up(j + rows - first, panel_vectors));
    add_products(left.middle_rows(j, rows), right.middle_rows(first, columns), to + first * stride + j, stride);
  }
}

/// Each row of `from`, times a factor for each sample.
template <class Scalar, class FactorAt>
POPGRAD_FLATTEN void scale_rows(SampleRows<const Scalar> from, SampleRows<Scalar> to, FactorAt factor_at) {
  for (Index panel = 0; panel < from.count; ++panel) {
    const Lanes<Scalar> factors[]{factor_at(Spot{panel, 0}), factor_at(Spot{panel, 1}), factor_at(Spot{panel, 2})};
    for (Index r = 0; r < from.rows; ++r) {
      POPGRAD_UNROLL
      for (Index v = 0; v < panel_vectors; ++v) Spot{panel, v}.set(to, r, factors[v] * Spot{panel, v}.get(from, r));
    }
  }
}

}  // namespace popgrad::detail
