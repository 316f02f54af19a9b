/// Students that are unchanged when the members of a group are permuted, as neurons and as coordinates at once.
#pragma once

#include <vector>

#include "popgrad/core/checks.hpp"
#include "popgrad/core/fields.hpp"

namespace popgrad {

/// k students for the teacher I_k. Neurons and coordinates fall in the same m groups. A neuron of group j has
/// `blocks(j, j)` at its own coordinate, `within(j)` at its group's other coordinates, and `blocks(i, j)` at those of
/// group i. For a group of one, `within` has no effect. The calls take whole sizes; a continuation passes through real
/// ones.
template <class ScalarType = double, class Size = Index>
struct BlockPoint {
  using Scalar = ScalarType;

  std::vector<Size> sizes;  ///< m sizes, which add up to k
  Matrix<Scalar> blocks;    ///< m × m
  Vector<Scalar> within;    ///< m

  POPGRAD_FIELDS(sizes, blocks, within);
};

/// The largest k of a block point. Not far beyond it, a center in doubles is too coarse for a certificate.
inline constexpr Index max_block_width = 1'000'000'000'000;

/// The most groups that a block point may have wherever its Hessian is needed, at a cost of m⁶.
inline constexpr Index max_block_groups = 16;

namespace detail {

/// A block point whose sizes are real: each is 1, or at least 2.
template <class Real>
using RealBlockPoint = BlockPoint<Real, double>;

/// The same point with other types of entries and sizes. Real sizes must be whole to become an Index.
template <class To, class Size = double, class Point>
BlockPoint<To, Size> cast_point(const Point& point) {
  BlockPoint<To, Size> result{{}, point.blocks.template cast<To>(), point.within.template cast<To>()};
  for (const auto size : point.sizes) result.sizes.push_back(static_cast<Size>(size));
  return result;
}

/// Returns k.
template <class Scalar>
Index check_block_point(const char* function, const BlockPoint<Scalar>& point, Index max_width = max_block_width) {
  const auto groups = static_cast<Index>(point.sizes.size());
  check_option(groups > 0, function, "point.sizes.size()", groups, "at least 1");
  Index width = 0;
  for (Index g = 0; g < groups; ++g) {
    const Index size = point.sizes[g];
    if (size < 1) throw_invalid_argument(function, "point.sizes[", g, "] is ", size, "; it must be at least 1");
    if (size > max_width - width) {
      throw_invalid_argument(function, "point.sizes[", g, "] is ", size, "; the sizes must add up to at most ",
                             max_width);
    }
    width += size;
  }
  check_shape(function, "point.blocks", point.blocks, groups, groups);
  check_shape(function, "point.within", point.within, groups, 1);
  check_finite(function, "point.blocks", point.blocks);
  check_finite(function, "point.within", point.within);
  return width;
}

template <class Scalar>
void check_group_count(const char* function, const BlockPoint<Scalar>& point) {
  if (static_cast<Index>(point.sizes.size()) > max_block_groups) {
    throw_invalid_argument(function, "point.sizes.size() is ", point.sizes.size(), "; it must be at most ",
                           max_block_groups, ". With more groups, use to_dense");
  }
}

/// The first group whose neurons are zero, or -1.
template <class Scalar>
Index first_zero_group(const BlockPoint<Scalar>& point) {
  for (Index g = 0; g < point.blocks.cols(); ++g) {
    if (first_zero_column(point.blocks.col(g)) == 0 && (point.sizes[g] == 1 || point.within(g) == Scalar(0))) return g;
  }
  return -1;
}

/// Checks all that a Hessian needs.
template <class Scalar>
void check_smooth_block_point(const char* function, const BlockPoint<Scalar>& point,
                              Index max_width = max_block_width) {
  check_group_count(function, point);
  check_block_point(function, point, max_width);
  const Index zero = first_zero_group(point);
  if (zero >= 0) {
    throw_domain_error(function, "the neurons of group ", zero,
                       " are zero; the loss has no second derivative in a zero neuron");
  }
}

}  // namespace detail

/// The k × k students, group after group. Throws std::invalid_argument if k exceeds 16384, which is 2 GiB of doubles.
template <class Scalar>
Matrix<Scalar> to_dense(const BlockPoint<Scalar>& point) {
  const Index width = detail::check_block_point("to_dense", point, 16384);
  Matrix<Scalar> students(width, width);
  for (Index g = 0, column = 0; column < width; column += point.sizes[g++]) {
    for (Index l = 0, row = 0; row < width; row += point.sizes[l++]) {
      auto block = students.block(row, column, point.sizes[l], point.sizes[g]);
      block.setConstant(l == g ? point.within(g) : point.blocks(l, g));
      if (l == g) block.diagonal().setConstant(point.blocks(g, g));
    }
  }
  return students;
}

}  // namespace popgrad
