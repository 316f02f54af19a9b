/// The vectorised sum over pairs behind the gradient, for any kernel of the cosine:
///
///   sum_i = Σ_q mass_q [other(f_i·f_q) f_q + self(f_i·f_q) f_i],    q over students and teachers.
///
/// A tile of pairs takes one product for its cosines, the kernel while they are in cache, and a second product into the
/// sums. A tile of students against students serves both. Memory is O(d(K + M)) and one tile a thread.
#pragma once

#include "popgrad/core/parallel.hpp"
#include "popgrad/simd/tile_neurons.hpp"

namespace popgrad::detail {

/// `Kernel::pull(cosines)` returns the vectors `other` and `self`.
template <class Kernel, class Vec>
class TileSums {
 public:
  using Scalar = typename Vec::Scalar;

  /// The order of every sum is fixed, so the result does not depend on the number of threads.
  void compute(const TileNeurons<Vec>& students, const TileNeurons<Vec>& teachers) {
    const Index count = students.count();
    const Index d = students.dimension();
    along_others_.reshape(count, d, uses_blas(d));
    along_self_.resize(round_up(count, padding<Vec>));
    const Index edge = tile_edge(d);
    const Index tiles = count <= edge ? 1 : (count + edge - 1) / edge;
    const auto span = [edge](const TileNeurons<Vec>& neurons, Index first) {
      return Span{neurons, first, std::min(edge, neurons.count() - first)};
    };
    const bool use_threads = !uses_blas(d) && worth_threads((d + 16) * count * (count + teachers.count()));

    parallel_for(tiles, use_threads, [&](Index i) {
      const Span own = span(students, i * edge);
      add_tile<Tile::own>(own, own);
      for (Index first = 0; first < teachers.count(); first += edge)
        add_tile<Tile::teachers>(own, span(teachers, first));
    });
    // In one round the tiles (i, j) have i + j ≡ round, so no two write to the same students.
    for (Index round = 0; tiles > 1 && round < tiles; ++round) {
      parallel_for(tiles, use_threads, [&](Index i) {
        const Index j = (round + tiles - i) % tiles;
        if (i < j) add_tile<Tile::students>(span(students, i * edge), span(students, j * edge));
      });
    }
  }

  /// Writes factor_of(i) · sum_i to column i of `result`, which may be `neurons`: what `students` were packed from.
  template <class FactorOf>
  POPGRAD_INLINE void write(const TileNeurons<Vec>& students, const MatrixView<Scalar>& neurons,
                            Eigen::Ref<Matrix<Scalar>>& result, const FactorOf& factor_of) const {
    const ConstPanels<Vec> sums = along_others_.panels();
    const Index d = students.dimension();
    for (Index i = 0; i < students.count(); ++i) {
      const TileScaling<Scalar> by = students.scaling(i);
      const Scalar factor = factor_of(i);
      const Scalar self = along_self_[i];
      const Scalar* const others = sums.data + i * sums.row_stride;
      const Scalar* const neuron = neurons.data() + i * neurons.outerStride();
      Scalar* const out = result.data() + i * result.outerStride();
      for_each_in_row<Vec>(
          d, sums.panel_stride,
          [=](Index k, Index offset) {
            const Vec direction = Vec::load(neuron + k) * Vec::all(by.lift) * Vec::all(by.shrink);
            (multiply_add(direction, Vec::all(self), Vec::load(others + offset)) * Vec::all(factor)).store(out + k);
          },
          [=](Index k, Index offset) { out[k] = (neuron[k] * by.lift * by.shrink * self + others[offset]) * factor; });
    }
  }

  /// Σ_q mass_q self(f_i·f_q).
  Scalar along_self(Index i) const { return along_self_[i]; }

 private:
  /// What a span of students is paired with. Its own tile comes first, and starts its sums.
  enum class Tile { own, teachers, students };

  struct Span {
    const TileNeurons<Vec>& neurons;
    Index first;
    Index count;
  };

  /// Multiples of every panel width. A tile and a slice of directions fit the second-level cache.
  static constexpr Index tile_edge(Index dimension) { return uses_blas(dimension) ? 528 : 144; }
  static constexpr Index slice_depth = 256;

  template <Left left>
  static POPGRAD_INLINE void product(Index dimension, const ProductShape& shape, const ConstPanels<Vec>& a,
                                     const ConstPanels<Vec>& b, const Panels<Vec>& out, bool add) {
    if constexpr (has_blas) {
      if (uses_blas(dimension)) return multiply_by_blas<left>(shape, a, b, out, add);
    }
    multiply<left>(shape, a, b, out, add);
  }

  static Index tile_size(Index rows, Index stride) { return round_up(rows, padding<Vec>) * stride; }

  /// A tile, followed by the spare ones that `sum_halves` needs.
  static POPGRAD_INLINE Panels<Vec> scratch_tile(Index rows, Index columns, Index dimension) {
    thread_local AlignedBuffer<Scalar> entries;
    const Index stride = round_up(columns, padding<Vec>);
    Index size = tile_size(rows, stride);
    for (Index depth = dimension; depth > longest_running_sum; depth -= depth / 2) size += tile_size(rows, stride);
    if (entries.size() < static_cast<std::size_t>(size)) entries.resize(size);
    return {entries.data(), panel_width<Vec>, stride};
  }

  /// The terms `first` to `end` of each cosine. If `strip` is less than the tile's width, only those from each strip of
  /// columns downwards.
  static POPGRAD_INLINE void sum_terms(const Span& rows, const Span& columns, const Panels<Vec>& tile, Index strip,
                                       Index first, Index end) {
    const Index d = rows.neurons.dimension();
    // Rows that will be copied to columns are padded as those are, so that the kernel reads no entry of an old tile.
    const Index padded_rows = strip < tile.row_stride ? tile.row_stride : round_up(rows.count, block_rows);
    const Index depth = uses_blas(d) ? d : slice_depth;
    for (Index k = first; k < end; k += depth) {
      for (Index corner = 0; corner < columns.count; corner += strip) {
        const ProductShape shape{padded_rows - corner, std::min(strip, tile.row_stride - corner),
                                 std::min(depth, end - k)};
        product<Left::transposed>(d, shape, rows.neurons.directions().from(k, rows.first + corner),
                                  columns.neurons.directions().from(k, columns.first + corner),
                                  tile.from(corner, corner), k > first);
      }
    }
  }

  static void sum_halves(const Span& rows, const Span& columns, const Panels<Vec>& tile, Index strip, Index first,
                         Index end) {
    if (end - first <= longest_running_sum) return sum_terms(rows, columns, tile, strip, first, end);
    const Index size = tile_size(rows.count, tile.row_stride);
    const Panels<Vec> spare{tile.data + size, tile.panel_stride, tile.row_stride};
    std::fill_n(tile.data, size, Scalar(0));
    sum_halves(rows, columns, tile, strip, first, (first + end) / 2);
    std::fill_n(spare.data, size, Scalar(0));
    sum_halves(rows, columns, spare, strip, (first + end) / 2, end);
    for (Index n = 0; n < size; n += Vec::size)
      (Vec::load(tile.data + n) + Vec::load(spare.data + n)).store(tile.data + n);
  }

  /// Where rows and columns are the same neurons, the upper half is copied from the lower.
  static POPGRAD_INLINE void find_cosines(const Span& rows, const Span& columns, const Panels<Vec>& tile,
                                          bool is_symmetric) {
    const Index d = rows.neurons.dimension();
    const Index strip = is_symmetric && !uses_blas(d) ? panel_width<Vec> : tile.row_stride;
    if (d <= longest_running_sum) {
      sum_terms(rows, columns, tile, strip, 0, d);
    } else {
      sum_halves(rows, columns, tile, strip, 0, d);
    }
    for (Index column = strip; column < columns.count; column += Vec::size) {
      for (Index row = 0; row < column / panel_width<Vec> * panel_width<Vec>; row += Vec::size) {
        copy_transposed<Vec>(tile.data + column * tile.row_stride + row, tile.row_stride,
                             tile.data + row * tile.row_stride + column, tile.row_stride);
      }
    }
  }

  /// Replaces each cosine by `other`, and sums `self`. Padding has mass zero.
  template <Tile kind>
  POPGRAD_INLINE void apply_kernel(const Span& rows, const Span& columns, const Panels<Vec>& tile) {
    const Scalar* const column_masses = columns.neurons.masses() + columns.first;
    Scalar* const column_self = along_self_.data() + columns.first;
    const Index width = columns.count;
    for (Index row = 0; row < rows.count; ++row) {
      Scalar* const entries = tile.data + row * tile.row_stride;
      [[maybe_unused]] const Vec row_mass = Vec::all(rows.neurons.masses()[rows.first + row]);
      Vec sum = Vec::all(0);
      for (Index column = 0; column < width; column += Vec::size) {
        auto [other, self] = Kernel::pull(Vec::load(entries + column));
        other.store(entries + column);
        sum = multiply_add(self, Vec::load(column_masses + column), sum);
        if constexpr (kind == Tile::students) {
          multiply_add(self, row_mass, Vec::load(column_self + column)).store(column_self + column);
        }
      }
      along_self_[rows.first + row] = kind == Tile::own ? sum.sum() : along_self_[rows.first + row] + sum.sum();
    }
  }

  template <Tile kind>
  void add_tile(const Span& rows, const Span& columns) {
    const Index d = rows.neurons.dimension();
    const Panels<Vec> tile = scratch_tile(rows.count, columns.count, d);
    find_cosines(rows, columns, tile, kind == Tile::own);
    apply_kernel<kind>(rows, columns, tile);
    product<Left::plain>(d, {rows.count, d, columns.count}, tile.read_only(),
                         columns.neurons.weighted().from(columns.first, 0), along_others_.panels().from(rows.first, 0),
                         kind != Tile::own);
    if constexpr (kind == Tile::students) {
      product<Left::transposed>(d, {columns.count, d, rows.count}, tile.read_only(),
                                rows.neurons.weighted().from(rows.first, 0),
                                along_others_.panels().from(columns.first, 0), true);
    }
  }

  PackedMatrix<Vec> along_others_;
  AlignedBuffer<Scalar> along_self_;
};

}  // namespace popgrad::detail
