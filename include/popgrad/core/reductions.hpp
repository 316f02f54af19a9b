/// Eigen's reductions, where they need care: of no entries, and of very many.
#pragma once

#include <cmath>
#include <type_traits>

#include "popgrad/core/types.hpp"

namespace popgrad::detail {

/// The largest entry in size, or 0 if there is none.
template <class Derived, class Scalar = typename Derived::Scalar>
Scalar largest_entry(const Eigen::DenseBase<Derived>& entries) {
  return entries.size() > 0 ? Scalar(entries.derived().cwiseAbs().maxCoeff()) : Scalar(0);
}

/// A longer sum is split in halves. Equal terms round alike, so the error of one running sum can grow like its length.
inline constexpr Index longest_running_sum = 1024;

template <class Terms>
typename Terms::Scalar pairwise_sum(const Terms& terms, Index first, Index count) {
  if (count <= longest_running_sum) return terms.segment(first, count).sum();
  return pairwise_sum(terms, first, count / 2) + pairwise_sum(terms, first + count / 2, count - count / 2);
}

/// a·b for two stored vectors, to a few ε ‖a‖ ‖b‖ in any dimension.
template <class A, class B>
typename A::Scalar pairwise_dot(const A& a, const B& b) {
  using Column = Eigen::Map<const Vector<typename A::Scalar>>;
  static_assert(is_viewable<A> && is_viewable<B> && A::IsVectorAtCompileTime && B::IsVectorAtCompileTime);
  return pairwise_sum(Column(a.data(), a.size()).cwiseProduct(Column(b.data(), b.size())), 0, a.size());
}

/// The norm of a vector, to a few ε in any dimension. Wide scalars have digits to spare, and intervals bound their
/// error.
template <class Derived, class Scalar = typename Derived::Scalar>
Scalar pairwise_norm(const Eigen::MatrixBase<Derived>& vector) {
  if constexpr (!std::is_floating_point_v<Scalar>) {
    return vector.norm();
  } else if constexpr (is_viewable<Derived>) {
    return std::sqrt(pairwise_dot(vector.derived(), vector.derived()));
  } else {
    return std::sqrt(pairwise_sum(vector.cwiseAbs2(), 0, vector.size()));
  }
}

}  // namespace popgrad::detail
