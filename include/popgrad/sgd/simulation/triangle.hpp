/// The students' part in the n dimensions that nothing else singles out, with an independent run in each lane.
///
/// Rotations of those dimensions keep the law of the inputs. So the n × K weights may be turned after every step into
/// an upper triangle B of size K, and only the K coordinates ξ of an input that meet B need be drawn one by one.
#pragma once

#include <vector>

#include "popgrad/simd/lanes.hpp"

namespace popgrad::detail {

template <class Vec>
class LaneTriangle {
 public:
  using Real = typename Vec::Scalar;

  explicit LaneTriangle(Index size) : size_(size), entries_(static_cast<std::size_t>(size * size), Vec::all(0)) {}

  Index size() const { return size_; }
  Vec* row(Index j) { return entries_.data() + j * size_; }
  const Vec* row(Index j) const { return entries_.data() + j * size_; }
  void set_zero() { std::fill(entries_.begin(), entries_.end(), Vec::all(0)); }

  /// Adds Bᵀξ to z.
  void add_projections(const Vec* xi, Vec* z) const {
    for (Index i = 0; i < size_; ++i) {
      Vec sum = z[i];
      for (Index j = 0; j <= i; ++j) sum = multiply_add(row(j)[i], xi[j], sum);
      z[i] = sum;
    }
  }

  /// Takes `share` of itself off B.
  void shrink(Real share) {
    for (Vec& entry : entries_) entry = multiply_add(Vec::all(-share), entry, entry);
  }

  void scale_column(Index i, Vec factor) {
    for (Index j = 0; j <= i; ++j) row(j)[i] = row(j)[i] * factor;
  }

  /// Adds extra extraᵀ to BᵀB, by Givens rotations, and overwrites `extra`.
  void fold(Vec* extra) {
    // It makes the rotation of two zeros the identity, and its square does not underflow.
    const Vec tiny = Vec::all(Real(0x1p-500));
    for (Index j = 0; j < size_; ++j) {
      const Vec pivot = row(j)[j] + tiny;
      const Vec inverse = Vec::all(1) / sqrt(multiply_add(pivot, pivot, extra[j] * extra[j]));
      rotate(j, pivot * inverse, extra[j] * inverse, extra);
    }
  }

  /// Adds x moveᵀ to the weights, for an input x whose other n − K coordinates have the squared length `rest` > 0.
  /// Rotations turn x into the axis of one more row, keeping the triangle (as LINPACK's Cholesky downdate does). The
  /// step then changes that row alone.
  void add_rank_one(const Vec* xi, Vec rest, const Vec* move, Vec* extra) {
    std::fill_n(extra, size_, Vec::all(0));
    Vec length = sqrt(rest);
    for (Index j = size_ - 1; j >= 0; --j) {
      rest = multiply_add(xi[j], xi[j], rest);
      const Vec longer = sqrt(rest);
      const Vec inverse = Vec::all(1) / longer;
      rotate(j, length * inverse, (Vec::all(0) - xi[j]) * inverse, extra);
      length = longer;
    }
    for (Index i = 0; i < size_; ++i) extra[i] = multiply_add(length, move[i], extra[i]);
    fold(extra);
  }

 private:
  POPGRAD_INLINE void rotate(Index j, Vec cosine, Vec sine, Vec* extra) {
    Vec* own = row(j);
    const Vec minus_sine = Vec::all(0) - sine;
    for (Index i = j, end = size_; i < end; ++i) {
      const Vec before = own[i];
      own[i] = multiply_add(cosine, before, sine * extra[i]);
      extra[i] = multiply_add(minus_sine, before, cosine * extra[i]);
    }
  }

  Index size_;
  std::vector<Vec> entries_;
};

}  // namespace popgrad::detail
