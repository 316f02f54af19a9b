/// Vectorised sums over pairs for kernels that depend on more than the cosine. Each lane holds one student.
///
/// A strip pairs one panel of students with every neuron q. Products fill it with the cosines f_i·f_q, the kernel
/// replaces those by weights, and further products form Σ_q weight_iq f_q. Memory is O(K + M + d) a thread.
#pragma once

#include "popgrad/core/parallel.hpp"
#include "popgrad/simd/dual.hpp"
#include "popgrad/simd/tile_neurons.hpp"

namespace popgrad::detail {

/// A vector's worth of students against all students, or against all teachers. Partner q lies at q · stride.
template <class Vec>
struct StripColumn {
  using Scalar = typename Vec::Scalar;
  static constexpr Index stride = panel_width<Vec>;

  /// f_i·f_q on entry, and on return the weight of row q of the partners' `weighted()`.
  Scalar* cosines;
  /// Only with moves v: v_i·f_q + f_i·v_q on entry, and on return the weight of a student's v_q.
  Scalar* changes;
};

/// What a student adds of its own f_i and v_i. These come last, so that equal students get equal sums to the last bit.
template <class Vec>
struct OwnWeights {
  Vec direction;
  Vec move;
};

template <class Vec>
class Strips {
 public:
  using Scalar = typename Vec::Scalar;

  /// Students and moves are packed with masses of 1. `moves` may be null. Teachers do not move.
  Strips(const TileNeurons<Vec>& students, const TileNeurons<Vec>& teachers, const TileNeurons<Vec>* moves)
      : students_(students), teachers_(teachers), moves_(moves), d_(students.dimension()) {}

  /// Calls kernel(first, with_students, with_teachers) for each vector of students, which returns their OwnWeights. It
  /// takes several threads if that pays at `pair_cost` multiplications a pair. Writes student i's sum to result + i ·
  /// result_stride, unless that is null.
  template <class Kernel>
  void sum(Index pair_cost, const Kernel& kernel, Scalar* result, Index result_stride) const {
    const Index count = students_.count();
    const Index pairs = count * (count + teachers_.count());
    Scalar* const square = count <= most_in_square ? filled_square() : nullptr;
    parallel_for((count + width - 1) / width, worth_threads((d_ + pair_cost) * pairs), [&](Index panel) {
      const Index first = panel * width;
      const Index present = std::min(width, count - first);
      const Strip strip = filled_strip(first, present, square);
      Scalar own[2][width];
      for (Index i = 0; i < present; i += Vec::size) {
        const OwnWeights<Vec> found =
            kernel(first + i, StripColumn<Vec>{strip.students.cosines + i, strip.students.changes + i},
                   StripColumn<Vec>{strip.teachers.cosines + i, strip.teachers.changes + i});
        found.direction.store(own[0] + i);
        found.move.store(own[1] + i);
      }
      if (result != nullptr) combine(strip, own, first, present, result, result_stride);
    });
  }

 private:
  static constexpr Index width = panel_width<Vec>;
  static constexpr Index most_in_square = 144;

  struct Strip {
    StripColumn<Vec> students;
    StripColumn<Vec> teachers;
    Panels<Vec> sums;
  };

  static Panels<Vec> as_panels(Scalar* entries) { return {entries, width, width}; }

  static Scalar* at_least(AlignedBuffer<Scalar>& buffer, Index size) {
    if (buffer.size() < static_cast<std::size_t>(size)) buffer.resize(size);
    return buffer.data();
  }

  static Index strip_size(const TileNeurons<Vec>& partners) { return round_up(partners.count(), padding<Vec>) * width; }
  Index square_size() const { return round_up(students_.count(), width) / width * strip_size(students_); }

  /// Inner products of `partners`, from `first_row` on, with the panel of `neurons` at `first`. Summing in slices keeps
  /// the rounding error of a long one small.
  void fill(const TileNeurons<Vec>& partners, Index first_row, const TileNeurons<Vec>& neurons, Index first,
            Scalar* strip, bool add) const {
    constexpr Index slice = 256;
    // The students' rows may be copied to columns, and are padded as those are.
    const Index rows = round_up(partners.count(), &partners == &students_ ? padding<Vec> : block_rows) - first_row;
    for (Index k = 0; rows > 0 && k < d_; k += slice) {
      multiply<Left::transposed>({rows, std::min(width, neurons.count() - first), std::min(slice, d_ - k)},
                                 partners.directions().from(k, first_row), neurons.directions().from(k, first),
                                 as_panels(strip + first_row * width), add || k > 0);
    }
  }

  /// The students' part of all strips at once, cosines and then changes. Both are symmetric, which saves products.
  Scalar* filled_square() const {
    thread_local AlignedBuffer<Scalar> entries;
    Scalar* const data = at_least(entries, 2 * square_size());
    const Panels<Vec> cosines{data, strip_size(students_), width};
    const Panels<Vec> changes{data + square_size(), strip_size(students_), width};
    const Index count = students_.count();
    for (Index first = 0; first < count; first += width) {
      fill(students_, first, students_, first, cosines.at(0, first), false);
      if (moves_ != nullptr) fill(students_, 0, *moves_, first, changes.at(0, first), false);
    }
    for (Index column = 0; column < count; column += Vec::size) {
      for (Index row = 0; row < column / width * width; row += Vec::size) {
        copy_transposed<Vec>(cosines.at(column, row), width, cosines.at(row, column), width);
      }
      for (Index row = 0; moves_ != nullptr && row <= column; row += Vec::size) {
        Scalar mirrored[Vec::size * Vec::size];
        Scalar* const upper = changes.at(row, column);
        copy_transposed<Vec>(changes.at(column, row), width, mirrored, Vec::size);
        for (Index n = 0; n < Vec::size; ++n) {
          (Vec::load(upper + n * width) + Vec::load(mirrored + n * Vec::size)).store(upper + n * width);
        }
        copy_transposed<Vec>(upper, width, changes.at(column, row), width);
      }
    }
    return data;
  }

  Strip filled_strip(Index first, Index present, Scalar* square) const {
    thread_local AlignedBuffer<Scalar> entries;
    const Index own = strip_size(students_);
    const Index both = own + strip_size(teachers_);
    const Index sum_stride = round_up(d_, padding<Vec>);
    Scalar* const data = at_least(entries, 2 * both + round_up(present, block_rows) * sum_stride);
    Strip strip{{data, data + both}, {data + own, data + both + own}, {data + 2 * both, width, sum_stride}};
    if (square != nullptr) {
      strip.students.cosines = square + first / width * own;
      strip.students.changes = strip.students.cosines + square_size();
    } else {
      fill(students_, 0, students_, first, strip.students.cosines, false);
      if (moves_ != nullptr) {
        fill(students_, 0, *moves_, first, strip.students.changes, false);
        fill(*moves_, 0, students_, first, strip.students.changes, true);
      }
    }
    fill(teachers_, 0, students_, first, strip.teachers.cosines, false);
    if (moves_ != nullptr) fill(teachers_, 0, *moves_, first, strip.teachers.changes, false);
    return strip;
  }

  void combine(const Strip& strip, const Scalar (&own)[2][width], Index first, Index present, Scalar* result,
               Index result_stride) const {
    const auto weigh = [&](Scalar* weights, const TileNeurons<Vec>& neurons, bool add) {
      if (neurons.count() == 0) return;
      multiply<Left::transposed>({present, d_, neurons.count()}, as_panels(weights).read_only(), neurons.weighted(),
                                 strip.sums, add);
    };
    weigh(strip.students.cosines, students_, false);
    weigh(strip.teachers.cosines, teachers_, true);
    if (moves_ != nullptr) weigh(strip.students.changes, *moves_, true);
    const Index panel_stride = students_.weighted().panel_stride;
    for (Index i = 0; i < present; ++i) {
      const Scalar* const sum = strip.sums.at(i, 0);
      const Scalar* const direction = students_.weighted().at(first + i, 0);
      const Scalar* const move = moves_ != nullptr ? moves_->weighted().at(first + i, 0) : direction;
      const Scalar along = own[0][i];
      const Scalar across = moves_ != nullptr ? own[1][i] : 0;
      Scalar* const out = result + (first + i) * result_stride;
      for_each_in_row<Vec>(
          d_, panel_stride,
          [=](Index k, Index offset) {
            const Vec part = multiply_add(Vec::all(along), Vec::load(direction + offset), Vec::load(sum + k));
            multiply_add(Vec::all(across), Vec::load(move + offset), part).store(out + k);
          },
          [=](Index k, Index offset) { out[k] = sum[k] + along * direction[offset] + across * move[offset]; });
    }
  }

  const TileNeurons<Vec>& students_;
  const TileNeurons<Vec>& teachers_;
  const TileNeurons<Vec>* moves_;
  Index d_;
};

}  // namespace popgrad::detail
