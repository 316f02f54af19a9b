/// Steps of descent for several plain ReLU runs at once, one in each lane of a vector.
///
/// Lanes never meet, so a run's result does not depend on its lane or its neighbours. No lane is padding, each pair of
/// students is visited once, and teachers along the axes need no product.
#pragma once

#include <algorithm>

#include "popgrad/core/angles.hpp"
#include "popgrad/simd/relu_lanes.hpp"

namespace popgrad::detail {

template <class Vec>
class LaneSteps {
 public:
  using Scalar = typename Vec::Scalar;

  LaneSteps(const Matrix<Scalar>& teachers, Index students, Scalar step)
      : d_(teachers.rows()), students_(students), rate_(step / (2 * pi<Scalar>())) {
    const bool along_axes = teachers.cols() <= d_ && teachers.isDiagonal(0) && (teachers.diagonal().array() > 0).all();
    axis_masses_ = Vector<Scalar>::Zero(d_);
    if (along_axes) axis_masses_.head(teachers.cols()) = teachers.diagonal();
    axes_ = along_axes ? teachers.cols() : 0;
    count_ = students + teachers.cols() - axes_;
    for (auto* neurons : {&now_, &before_}) neurons->assign(size(count_ * d_), 0);
    mixing_.assign(size(students * count_), 0);
    for (auto* each : {&norms_, &inverse_norms_, &along_self_}) each->assign(size(count_), 0);
    momenta_.assign(size(1), 0);
    for (Index q = students; q < count_; ++q) {
      const Scalar norm = teachers.col(q - students).norm();
      Vec::all(-norm).store(at(norms_, q));
      Vec::all(norm > 0 ? 1 / norm : 0).store(at(inverse_norms_, q));
      for (Index k = 0; k < d_; ++k) {
        for (auto* neurons : {&now_, &before_}) Vec::all(teachers(k, q - students)).store(at(*neurons, q * d_ + k));
      }
    }
  }

  void set_point(int lane, const Matrix<Scalar>& point) {
    for (Index n = 0; n < point.size(); ++n) at(now_, n)[lane] = at(before_, n)[lane] = point(n);
  }

  void get_point(int lane, Matrix<Scalar>& point) const {
    point.resize(d_, students_);
    for (Index n = 0; n < point.size(); ++n) point(n) = now_[size(n) + lane];
  }

  /// A step adds this share of the step before it.
  void set_momentum(int lane, Scalar momentum) { momenta_[lane] = momentum; }

  /// The students' norms, one step ago.
  auto norms(int lane) const {
    return Eigen::Map<const Vector<Scalar>, 0, Eigen::InnerStride<Vec::size>>(norms_.data() + lane, students_);
  }

  /// Takes `steps` steps, and writes the square of step · |∇J| at the last of them, for each lane.
  void advance(int steps, Scalar* squared_pushes) {
    for (int n = 1; n < steps; ++n) step();
    two_before_ = before_;
    step();
    const Vec momentum = Vec::load(momenta_.data());
    Vec sum = Vec::all(0);
    for (Index n = 0; n < students_ * d_; ++n) {
      const Vec push = get(now_, n) - get(before_, n) - momentum * (get(before_, n) - get(two_before_, n));
      sum = multiply_add(push, push, sum);
    }
    sum.store(squared_pushes);
  }

 private:
  using Buffer = AlignedBuffer<Scalar>;

  /// A matrix of vectors.
  struct Grid {
    Scalar* data;
    Index row_stride;
    Index column_stride;

    Scalar* at(Index row, Index column) const { return data + (row * row_stride + column * column_stride) * Vec::size; }
  };

  static std::size_t size(Index vectors) { return static_cast<std::size_t>(vectors * Vec::size); }
  static Scalar* at(Buffer& buffer, Index n) { return buffer.data() + n * Vec::size; }
  static Vec get(const Buffer& buffer, Index n) { return Vec::load(buffer.data() + n * Vec::size); }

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

  /// With `add`, out += a b. Without, out = a b on and above the diagonal.
  template <bool add>
  void multiply(const Grid& a, const Grid& b, const Grid& out, Index columns, Index depth) const {
    Index row = 0;
    for (; students_ - row >= 4; row += 4) multiply_rows<add, 4>(a, b, out, row, add ? 0 : row, columns, depth);
    for (; students_ - row >= 2; row += 2) multiply_rows<add, 2>(a, b, out, row, add ? 0 : row, columns, depth);
    if (row < students_) multiply_rows<add, 1>(a, b, out, row, add ? 0 : row, columns, depth);
  }

  /// By Eq 11 the next w_i is a combination of the neurons. Its coefficients go in row i of `mixing`, and the next
  /// point overwrites the one before.
  void step() {
    const Grid neurons{now_.data(), d_, 1};
    const Grid mixing{mixing_.data(), count_, 1};
    multiply<false>(neurons, {now_.data(), 1, d_}, mixing, count_, d_);
    for (Index i = 0; i < students_; ++i) {
      const Vec norm = sqrt(Vec::load(mixing.at(i, i)));
      norm.store(at(norms_, i));
      (Vec::all(1) / norm).store(at(inverse_norms_, i));
      Vec::all(0).store(at(along_self_, i));
    }
    const Vec momentum = Vec::load(momenta_.data());
    for (Index i = 0; i < students_; ++i) {
      const Vec self = get(along_self_, i) + pull_of_neurons(i, mixing) - pull_of_axes(i, momentum);
      const Vec own = multiply_add(self, get(inverse_norms_, i), Vec::all(pi<Scalar>()));
      (Vec::all(1) + momentum - Vec::all(rate_) * own).store(mixing.at(i, i));
    }
    multiply<true>(mixing, neurons, {before_.data(), d_, 1}, d_, count_);
    now_.swap(before_);
  }

  /// Turns student i's inner products with the later neurons into coefficients. Returns Σ c_q |u_q| sin θ over them.
  POPGRAD_INLINE Vec pull_of_neurons(Index i, const Grid mixing) {
    const Vec norm = get(norms_, i);
    const Vec inverse_norm = get(inverse_norms_, i);
    const Vec rate = Vec::all(rate_);
    const Vec minus_rate = Vec::all(-rate_);
    const Scalar* const norms = norms_.data();
    const Scalar* const inverse_norms = inverse_norms_.data();
    Scalar* const along_self = along_self_.data();
    Vec sum = Vec::all(0);
    for (Index q = i + 1, students = students_, count = count_; q < count; ++q) {
      auto [other, self] = ReluTileKernel<Scalar>::pull(Vec::load(mixing.at(i, q)) *
                                                        (inverse_norm * Vec::load(inverse_norms + q * Vec::size)));
      sum = multiply_add(self, Vec::load(norms + q * Vec::size), sum);
      if (q < students) {
        (other * minus_rate).store(mixing.at(i, q));
        (other * minus_rate).store(mixing.at(q, i));
        multiply_add(self, norm, Vec::load(along_self + q * Vec::size)).store(along_self + q * Vec::size);
      } else {
        (other * rate).store(mixing.at(i, q));
      }
    }
    return sum;
  }

  /// Starts the next w_i with the terms of the momentum and of the teachers along the axes. Returns Σ |v| sin θ over
  /// them.
  POPGRAD_INLINE Vec pull_of_axes(Index i, Vec momentum) {
    const Vec inverse_norm = get(inverse_norms_, i);
    const Vec rate = Vec::all(rate_);
    const Vec minus_momentum = Vec::all(0) - momentum;
    const Scalar* const now = at(now_, i * d_);
    const Scalar* const masses = axis_masses_.data();
    Scalar* const next = at(before_, i * d_);
    Vec sum = Vec::all(0);
    for (Index k = 0, axes = axes_, d = d_; k < d; ++k) {
      Vec entry = minus_momentum * Vec::load(next + k * Vec::size);
      if (k < axes) {
        auto [other, self] = ReluTileKernel<Scalar>::pull(Vec::load(now + k * Vec::size) * inverse_norm);
        entry = multiply_add(other, rate * Vec::all(masses[k]), entry);
        sum = multiply_add(self, Vec::all(masses[k]), sum);
      }
      entry.store(next + k * Vec::size);
    }
    return sum;
  }

  Index d_;
  Index students_;
  Index axes_ = 0;   ///< teachers that lie along the first axes: all or none
  Index count_ = 0;  ///< students and the other teachers
  Scalar rate_;
  Vector<Scalar> axis_masses_;
  Buffer now_, before_, two_before_;
  Buffer mixing_;
  Buffer norms_;  ///< a teacher's is negative
  Buffer inverse_norms_, along_self_, momenta_;
};

}  // namespace popgrad::detail
