/// Neurons laid out for the two products of a tile.
#pragma once

#include <limits>
#include <utility>

#include "popgrad/core/angles.hpp"
#include "popgrad/simd/tile_product.hpp"

namespace popgrad::detail {

/// A zero-padded matrix in panels, or plain for the BLAS. Its storage only grows.
template <class Vec>
class PackedMatrix {
 public:
  /// If the shape is the same as before, the entries are kept.
  void reshape(Index rows, Index columns, bool plain) {
    if (rows == rows_ && columns == columns_ && plain == plain_) return;
    constexpr Index panel = panel_width<Vec>;
    const Index padded_rows = round_up(rows, block_rows);
    const Index padded_columns = round_up(columns, padding<Vec>);
    const Index row_stride = plain ? round_up(columns, panel) : std::min(panel, padded_columns);
    const Index panels = plain ? 1 : (columns + panel - 1) / panel;
    entries_.assign(static_cast<std::size_t>(panels * padded_rows * row_stride), 0);
    row_stride_ = row_stride;
    panel_stride_ = plain ? panel : padded_rows * row_stride;
    rows_ = rows;
    columns_ = columns;
    plain_ = plain;
  }

  Panels<Vec> panels() { return {entries_.data(), panel_stride_, row_stride_}; }
  ConstPanels<Vec> panels() const { return {entries_.data(), panel_stride_, row_stride_}; }

 private:
  AlignedBuffer<typename Vec::Scalar> entries_;
  Index rows_ = 0;
  Index columns_ = 0;
  Index panel_stride_ = 0;
  Index row_stride_ = 0;
  bool plain_ = false;
};

/// A neuron u enters a tile as its direction f = (u · lift) · shrink and a signed mass. The factor comes in two parts
/// because 1/|u| overflows for a subnormal neuron.
template <class Scalar>
struct TileScaling {
  Scalar lift;
  Scalar shrink;
  Scalar mass;
};

/// Whether a squared norm is finite and has kept all its digits. It is false for NaN and for zero.
template <class Scalar>
POPGRAD_INLINE bool is_plain_square(Scalar square) {
  using Limits = std::numeric_limits<Scalar>;
  return square > Limits::min() / Limits::epsilon() && square <= Limits::max();
}

/// Calls whole(k, offset) for each full vector of a row of `count` entries and single(k, offset) for each entry left,
/// where `offset` is the place of entry k in a row of panels.
template <class Vec, class Whole, class Single>
POPGRAD_INLINE void for_each_in_row(Index count, Index panel_stride, const Whole& whole, const Single& single) {
  Index k = 0;
  Index offset = 0;
  for (Index panel_end = panel_width<Vec>; k + Vec::size <= count;) {
    whole(k, offset);
    k += Vec::size;
    offset += Vec::size;
    if (k == panel_end) {
      panel_end += panel_width<Vec>;
      offset += panel_stride - panel_width<Vec>;
    }
  }
  // A bound that the compiler can see keeps it from vectorising these few.
  for (int left = 1; left < Vec::size && k < count; ++left, ++k, ++offset) single(k, offset);
}

template <class Vec>
class TileNeurons {
 public:
  using Scalar = typename Vec::Scalar;

  /// Packs the columns of `neurons`. `scaling_of(p, squared_norm)` gives the TileScaling of column p.
  template <class ScalingOf>
  void assign(const MatrixView<Scalar>& neurons, const ScalingOf& scaling_of) {
    if (neurons.rows() != dimension_ || neurons.cols() != count_) reshape(neurons.rows(), neurons.cols());
    const Scalar* const data = neurons.data();
    const Index stride = neurons.outerStride();
    for (Index p = 0; p < count_; ++p) {
      scalings_[p] = scaling_of(p, squared_norm(data + p * stride));
      masses_[p] = scalings_[p].mass;
    }
    for (Index first = 0; first < count_; first += Vec::size) pack(first, data, stride);
  }

  Index dimension() const { return dimension_; }
  Index count() const { return count_; }
  const TileScaling<Scalar>& scaling(Index p) const { return scalings_[p]; }
  const Scalar* masses() const { return masses_.data(); }

  /// d × count: column p is f_p.
  ConstPanels<Vec> directions() const { return directions_.panels(); }

  /// count × d: row p is mass_p f_p.
  ConstPanels<Vec> weighted() const { return weighted_.panels(); }

 private:
  void reshape(Index dimension, Index count) {
    dimension_ = count_ = 0;  // in case an allocation fails
    directions_.reshape(dimension, count, uses_blas(dimension));
    weighted_.reshape(count, dimension, uses_blas(dimension));
    masses_.assign(round_up(count, panel_width<Vec>), 0);
    scalings_.resize(count);
    dimension_ = dimension;
    count_ = count;
  }

  POPGRAD_INLINE Scalar squared_norm(const Scalar* neuron) const {
    if (dimension_ > longest_running_sum) {
      const Eigen::Map<const Vector<Scalar>> entries(neuron, dimension_);
      return pairwise_dot(entries, entries);
    }
    Vec sums[2] = {Vec::all(0), Vec::all(0)};
    Index k = 0;
    for (; k + Vec::size <= dimension_; k += Vec::size) {
      const Vec entries = Vec::load(neuron + k);
      sums[0] = std::exchange(sums[1], multiply_add(entries, entries, sums[0]));
    }
    Scalar rest = 0;
    for (int left = 1; left < Vec::size && k < dimension_; ++left, ++k) rest += neuron[k] * neuron[k];
    return (sums[0] + sums[1]).sum() + rest;
  }

  /// Packs a vector's worth of neurons, whose directions it transposes in registers.
  POPGRAD_INLINE void pack(Index first, const Scalar* data, Index stride) {
    const Index present = std::min<Index>(Vec::size, count_ - first);
    const TileScaling<Scalar>* const by = &scalings_[first];
    const Scalar* const neurons = data + first * stride;
    Scalar* const columns = directions_.panels().at(0, first);
    const Index column_step = directions_.panels().row_stride;
    Scalar* const rows = weighted_.panels().at(first, 0);
    const Index row_step = weighted_.panels().row_stride;
    for_each_in_row<Vec>(
        dimension_, weighted_.panels().panel_stride,
        [=](Index k, Index offset) {
          Vec square[Vec::size];
          POPGRAD_UNROLL
          for (int j = 0; j < Vec::size; ++j) {
            square[j] = Vec::all(0);
            if (j >= present) continue;
            square[j] = Vec::load(neurons + j * stride + k) * Vec::all(by[j].lift) * Vec::all(by[j].shrink);
            (square[j] * Vec::all(by[j].mass)).store(rows + j * row_step + offset);
          }
          Vec::transpose(square);
          POPGRAD_UNROLL
          for (int j = 0; j < Vec::size; ++j) square[j].store(columns + (k + j) * column_step);
        },
        [=](Index k, Index offset) {
          for (int j = 0; j < Vec::size && j < present; ++j) {
            const Scalar direction = neurons[j * stride + k] * by[j].lift * by[j].shrink;
            rows[j * row_step + offset] = direction * by[j].mass;
            columns[k * column_step + j] = direction;
          }
        });
  }

  Index dimension_ = 0;
  Index count_ = 0;
  PackedMatrix<Vec> directions_;
  PackedMatrix<Vec> weighted_;
  AlignedBuffer<Scalar> masses_;
  std::vector<TileScaling<Scalar>> scalings_;
};

}  // namespace popgrad::detail
