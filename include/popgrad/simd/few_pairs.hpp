/// The sums of tile.hpp for a handful of neurons, whose padding and packing would cost more than their pairs.
#pragma once

#include "popgrad/simd/tile_neurons.hpp"

namespace popgrad::detail {

/// It allocates nothing. The products are plain loops, and all cosines go through the kernel as one list.
template <class Kernel, class Vec>
class FewPairs {
 public:
  using Scalar = typename Vec::Scalar;

  static bool suits(Index dimension, Index students, Index teachers) {
    return students > 0 && students + teachers <= most_neurons &&
           dimension * students * (students + teachers) <= most_products;
  }

  /// Writes factor_of(i) · sum_i to column i of `result`, which may be `students`. `scale(i, squared_norm)` gives
  /// the scaling of student i, with a lift of 1. If it gives nothing this returns false, with `result` untouched.
  template <class Scale, class FactorOf>
  POPGRAD_INLINE static bool write(const MatrixView<Scalar>& students, const TileNeurons<Vec>& teachers,
                                   Eigen::Ref<Matrix<Scalar>>& result, const Scale& scale, const FactorOf& factor_of) {
    const Index d = students.rows();
    const Index own = students.cols();
    const Index count = own + teachers.count();
    Scalar directions[most_products];
    Scalar masses[most_neurons];
    for (Index i = 0; i < own; ++i) {
      const Scalar* const neuron = students.data() + i * students.outerStride();
      const auto by = scale(i, dot(neuron, 1, neuron, d));
      if (!by) return false;
      masses[i] = by->mass;
      for (Index k = 0; k < d; ++k) directions[i * d + k] = neuron[k] * by->shrink;
    }
    for (Index q = own; q < count; ++q) {
      masses[q] = teachers.masses()[q - own];
      for (Index k = 0; k < d; ++k) directions[q * d + k] = *teachers.directions().at(k, q - own);
    }

    Scalar other[most_products + Vec::size];
    Scalar self[most_products + Vec::size];
    Vec::all(0).store(other + (own * count - 1) / Vec::size * Vec::size);
    for (Index i = 0; i < own; ++i) {
      for (Index q = 0; q < count; ++q) other[i * count + q] = dot(directions + i * d, 1, directions + q * d, d);
    }
    for (Index n = 0; n < own * count; n += Vec::size) {
      const auto pull = Kernel::pull(Vec::load(other + n));
      pull.other.store(other + n);
      pull.self.store(self + n);
    }

    for (Index i = 0; i < own; ++i) {
      Scalar* const weights = other + i * count;
      for (Index q = 0; q < count; ++q) weights[q] *= masses[q];
      const Scalar along_self = dot(self + i * count, 1, masses, count);
      for (Index k = 0; k < d; ++k)
        result(k, i) = (dot(directions + k, d, weights, count) + along_self * directions[i * d + k]) * factor_of(i);
    }
    return true;
  }

 private:
  static constexpr Index most_neurons = 8;
  static constexpr Index most_products = 64;

  POPGRAD_INLINE static Scalar dot(const Scalar* a, Index a_stride, const Scalar* b, Index size) {
    Scalar sum = 0;
    for (Index n = 0; n < size; ++n) sum += a[n * a_stride] * b[n];
    return sum;
  }
};

}  // namespace popgrad::detail
