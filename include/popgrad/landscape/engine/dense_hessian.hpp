/// Assembles the terms of the sums over pairs into a dense Hessian.
#pragma once

#include "popgrad/landscape/engine/pair_sums.hpp"
#include "popgrad/simd/tile_product.hpp"

namespace popgrad::detail {

/// Parameter columns that are the standard weights themselves. `NetworkCoordinates` has the same members.
struct WeightCoordinates {
  Index dimension;

  Index rows() const { return dimension; }

  template <class Scalar>
  void pull_back_weights(const Scalar* weights, Scalar* column) const {
    std::copy_n(weights, dimension, column);
  }

  template <class Scalar>
  void add_identity(const Scalar& factor, Scalar* block, Index stride) const {
    for (Index k = 0; k < dimension; ++k) block[k * stride + k] += factor;
  }
};

/// Visits the starts of pieces of one length that cover [first, end). The last may overlap what lies before it.
template <class Visit>
POPGRAD_INLINE void for_each_piece(Index first, Index end, Index length, const Visit& visit) {
  for (; first < end; first += length) visit((std::min)(first, end - length));
}

/// Writes left · rightᵀ from the first `depth` columns of each, or if `lower_only` at least its lower triangle.
template <class Scalar>
void write_outer_products(const Matrix<Scalar>& left, const Matrix<Scalar>& right, Index depth, bool lower_only,
                          Scalar* block, Index stride) {
  const Index size = left.rows();
  if constexpr (is_vectorised<Scalar>) {
    using Vec = Lanes<Scalar>;
    if (size >= padding<Vec>) {
      for_each_piece(0, size, block_rows, [&](Index column) {
        for_each_piece(lower_only ? column : 0, size, Vec::size, [&](Index row) {
          multiply_block<block_rows, 1, Vec>(depth, &right(column, 0), 1, size, &left(row, 0), size,
                                             block + column * stride + row, stride, false);
        });
      });
      return;
    }
  }
  for (Index column = 0; column < size; ++column) {
    for (Index row = lower_only ? column : 0; row < size; ++row) {
      Scalar sum = left(row, 0) * right(column, 0);
      for (Index t = 1; t < depth; ++t) sum += left(row, t) * right(column, t);
      block[column * stride + row] = sum;
    }
  }
}

/// Writes the transpose of a square block. A block that is its own mirror keeps its lower triangle.
template <class Scalar>
void write_mirror(const Scalar* block, Scalar* mirror, Index size, Index stride) {
  if constexpr (is_vectorised<Scalar>) {
    using Vec = Lanes<Scalar>;
    if (block != mirror && size >= Vec::size) {
      for_each_piece(0, size, Vec::size, [&](Index row) {
        for_each_piece(0, size, Vec::size, [&](Index column) {
          copy_transposed<Vec>(block + column * stride + row, stride, mirror + row * stride + column, stride);
        });
      });
      return;
    }
  }
  for (Index row = 0; row < size; ++row) {
    for (Index column = 0, end = block == mirror ? row : size; column < end; ++column) {
      mirror[row * stride + column] = block[column * stride + row];
    }
  }
}

/// A sum of HessianTerms with one direction e, as a multiple of the identity in the standard weights plus left ·
/// rightᵀ. The columns of `left` are e, the top weight and the bias unless `weights_only`, and then each term's n.
template <class Scalar, class Coordinates, bool weights_only>
class HessianBlock {
 public:
  HessianBlock(const Coordinates& coordinates, const Scalar* e, Index most_terms)
      : coordinates_(coordinates), left_(coordinates.rows(), shared + most_terms), right_(left_.rows(), left_.cols()) {
    coordinates.pull_back_weights(e, left_.data());
    if constexpr (!weights_only) coordinates.pull_back_top_and_bias(&left_(0, 1), &left_(0, 2));
    clear();
  }

  void add(const HessianTerm<Scalar> term, const Vector<Scalar>& n) {
    const Index rows = left_.rows();
    const Index own = depth_++ * rows;
    coordinates_.pull_back_weights(n.data(), left_.data() + own);
    const Scalar* const from = left_.data();
    Scalar* const to = right_.data();
    POPGRAD_INDEPENDENT
    for (Index k = 0; k < rows; ++k) {
      const PairComponents<Scalar> image =
          term.template times<weights_only>({from[k], from[own + k], weights_only ? Scalar(0) : from[rows + k],
                                             weights_only ? Scalar(0) : from[2 * rows + k]});
      to[k] += image.e;
      to[own + k] = image.n;
      if constexpr (!weights_only) {
        to[rows + k] += image.top;
        to[2 * rows + k] += image.bias;
      }
    }
    identity_ += term.inner.mean;
  }

  /// Writes the sum to block (i, j), where j ≤ i, and its transpose to block (j, i). A new sum starts.
  void move_to(Matrix<Scalar>& hessian, Index i, Index j) {
    const Index rows = left_.rows();
    const Index stride = hessian.rows();
    Scalar* const block = &hessian(i * rows, j * rows);
    write_outer_products(left_, right_, depth_, i == j, block, stride);
    coordinates_.add_identity(identity_, block, stride);
    write_mirror(block, &hessian(j * rows, i * rows), rows, stride);
    clear();
  }

 private:
  static constexpr Index shared = weights_only ? 1 : 3;

  void clear() {
    std::fill_n(right_.data(), shared * right_.rows(), Scalar(0));
    identity_ = Scalar(0);
    depth_ = shared;
  }

  const Coordinates& coordinates_;
  Matrix<Scalar> left_;
  Matrix<Scalar> right_;
  Scalar identity_ = Scalar(0);
  Index depth_ = shared;
};

/// The Hessian over the students' parameter columns, stacked. It is exactly symmetric.
template <class Sums, class Coordinates, class Scalar = typename Sums::Scalar>
Matrix<Scalar> dense_hessian(const Sums& sums, const Coordinates& coordinates) {
  const Index rows = coordinates.rows();
  Matrix<Scalar> hessian(rows * sums.students(), rows * sums.students());
  if (hessian.size() == 0) return hessian;
  sums.for_each_student(rows * rows, [&](Index i, const auto& e) {
    using Block = HessianBlock<Scalar, Coordinates, Sums::weights_only>;
    // One term for each neuron, one more for the student itself, and one for the constant.
    Block diagonal(coordinates, e.data(), sums.neurons() + 2);
    Block other(coordinates, e.data(), 1);
    sums.visit_hessian(i, [&](Index j, const HessianTerm<Scalar>& term, const Vector<Scalar>& n) {
      if (j > i) return;
      (j == i ? diagonal : other).add(term, n);
      if (j < i) other.move_to(hessian, i, j);
    });
    diagonal.move_to(hessian, i, i);
  });
  return hessian;
}

/// Of a ReLU residual without biases. No student may be zero.
template <class Scalar>
Matrix<Scalar> summed_hessian(const Residual<Scalar>& residual) {
  return dense_hessian(PairSums<Scalar>(residual), WeightCoordinates{residual.neurons.rows()});
}

}  // namespace popgrad::detail
