/// Sums, norms and updates of the entries of a matrix, a vector or a column.
///
/// Each of Eigen's expressions is a type of its own, which takes about a tenth of a second to compile. Behind these
/// calls there is one loop for each scalar, so the code that every program compiles uses them instead.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "popgrad/core/scalar.hpp"
#include "popgrad/core/types.hpp"

namespace popgrad::detail {

/// Whether the entries lie side by side in memory, in the order of the columns.
template <class Array>
constexpr bool is_contiguous = (Array::Flags & Eigen::DirectAccessBit) != 0 && Array::InnerStrideAtCompileTime == 1 &&
                               (Array::IsVectorAtCompileTime ||
                                (!Array::IsRowMajor && std::is_base_of_v<Eigen::PlainObjectBase<Array>, Array>));

/// The array itself if it is contiguous, and otherwise a copy.
template <class Array>
decltype(auto) contiguous(const Array& array) {
  if constexpr (is_contiguous<Array>) {
    return array;
  } else {
    return to_matrix(array);
  }
}

template <class Scalar>
using Entries = Eigen::Map<const Vector<Scalar>>;

/// A longer sum is split in halves. Equal terms round alike, so the error of one running sum can grow like its length.
inline constexpr Index longest_running_sum = 1024;

/// Adds up part(first, count) over short ranges that cover the given one.
template <class Part>
auto sum_by_halves(Index first, Index count, const Part& part) -> decltype(part(first, count)) {
  if (count <= longest_running_sum) return part(first, count);
  return sum_by_halves(first, count / 2, part) + sum_by_halves(first + count / 2, count - count / 2, part);
}

/// Σ aₖ bₖ.
template <class Scalar>
EIGEN_DONT_INLINE Scalar sum_of_products(const Scalar* a, const Scalar* b, Index size) {
  if constexpr (std::is_floating_point_v<Scalar>) {
    return sum_by_halves(0, size, [=](Index k, Index n) {
      return Entries<Scalar>(a + k, n).cwiseProduct(Entries<Scalar>(b + k, n)).sum();
    });
  } else {
    Scalar sum(0);
    for (Index k = 0; k < size; ++k) sum += a[k] * b[k];
    return sum;
  }
}

/// The norm of the vector with the entries entry(0), …, entry(size − 1). For wide scalars and intervals.
template <class Scalar, class Entry>
Scalar norm_by_entries(Index size, const Entry& entry) {
  using std::sqrt;
  Scalar sum(0);
  for (Index k = 0; k < size; ++k) sum += Eigen::numext::abs2<Scalar>(entry(k));
  return sqrt(sum);
}

/// ‖α a + β b‖.
template <class Scalar>
EIGEN_DONT_INLINE Scalar norm_of_combination(Scalar alpha, const Scalar* a, Scalar beta, const Scalar* b, Index size) {
  if constexpr (std::is_floating_point_v<Scalar>) {
    return std::sqrt(sum_by_halves(0, size, [=](Index k, Index n) {
      return (Entries<Scalar>(a + k, n) * alpha + Entries<Scalar>(b + k, n) * beta).cwiseAbs2().sum();
    }));
  } else {
    return norm_by_entries<Scalar>(size, [&](Index k) -> Scalar { return alpha * a[k] + beta * b[k]; });
  }
}

template <class Scalar>
Scalar norm_of(const Scalar* a, Index size) {
  if constexpr (std::is_floating_point_v<Scalar>) {
    return std::sqrt(sum_of_products(a, a, size));
  } else {
    return norm_by_entries<Scalar>(size, [&](Index k) -> const Scalar& { return a[k]; });
  }
}

template <class Scalar>
EIGEN_DONT_INLINE Scalar largest_entry(const Scalar* a, Index size) {
  return size > 0 ? Scalar(Entries<Scalar>(a, size).cwiseAbs().maxCoeff()) : Scalar(0);
}

template <class Scalar>
bool all_finite(const Scalar* a, Index size) {
  Index k = 0;
  while (k < size && is_finite(a[k])) ++k;
  return k == size;
}

template <class Scalar>
EIGEN_DONT_INLINE void add_multiple(Scalar* target, Scalar factor, const Scalar* source, Index size) {
  if constexpr (std::is_floating_point_v<Scalar>) {
    Eigen::Map<Vector<Scalar>>(target, size) += Entries<Scalar>(source, size) * factor;
  } else {
    for (Index k = 0; k < size; ++k) target[k] += factor * source[k];
  }
}

/// The sum of the products of the entries.
template <class Left, class Right>
typename Left::Scalar inner_product(const Left& left, const Right& right) {
  eigen_assert(left.size() == right.size());
  return sum_of_products(contiguous(left).data(), contiguous(right).data(), left.size());
}

/// The Euclidean norm of the entries, to a few ε in any dimension.
template <class Array>
typename Array::Scalar norm_of(const Array& array) {
  return norm_of(contiguous(array).data(), array.size());
}

/// ‖left − factor · right‖.
template <class Left, class Right, class Scalar = typename Left::Scalar>
Scalar distance_between(const Left& left, const Right& right, const typename Left::Scalar& factor = Scalar(1)) {
  eigen_assert(left.size() == right.size());
  return norm_of_combination<Scalar>(Scalar(1), contiguous(left).data(), -factor, contiguous(right).data(),
                                     left.size());
}

/// The largest entry in size, or 0 if there is none.
template <class Array>
typename Array::Scalar largest_entry(const Array& array) {
  return largest_entry(contiguous(array).data(), array.size());
}

template <class Array>
bool all_finite(const Array& array) {
  return all_finite(contiguous(array).data(), array.size());
}

/// target += factor · source.
template <class Target, class Source>
void add_multiple(Target&& target, const typename Source::Scalar& factor, const Source& source) {
  static_assert(is_contiguous<std::decay_t<Target>>);
  eigen_assert(target.size() == source.size());
  add_multiple(target.data(), factor, contiguous(source).data(), source.size());
}

template <class Plain>
void set_zero(Plain& array) {
  std::fill_n(array.data(), array.size(), typename Plain::Scalar(0));
}

/// base + factor · other.
template <class Plain>
Plain plus_multiple(Plain base, const typename Plain::Scalar& factor, const Plain& other) {
  add_multiple(base, factor, other);
  return base;
}

template <class Plain>
Plain entrywise_product(Plain left, const Plain& right) {
  eigen_assert(left.size() == right.size());
  for (Index n = 0; n < left.size(); ++n) left(n) *= right(n);
  return left;
}

/// The array of f(entry).
template <class To, class From, int Columns, class Function>
Eigen::Matrix<To, Eigen::Dynamic, Columns> map_entries(const Eigen::Matrix<From, Eigen::Dynamic, Columns>& array,
                                                       const Function& f) {
  Eigen::Matrix<To, Eigen::Dynamic, Columns> result(array.rows(), array.cols());
  for (Index p = 0; p < array.size(); ++p) result(p) = To(f(array(p)));
  return result;
}

template <class To, class From, int Columns>
Eigen::Matrix<To, Eigen::Dynamic, Columns> convert_entries(const Eigen::Matrix<From, Eigen::Dynamic, Columns>& array) {
  return map_entries<To>(array, [](const From& x) { return x; });
}

/// Of an array that is not empty.
template <class Plain>
Index index_of_largest(const Plain& array) {
  return std::max_element(array.data(), array.data() + array.size()) - array.data();
}

/// How many entries satisfy a predicate.
template <class Plain, class Predicate>
Index count_entries(const Plain& array, const Predicate& holds) {
  Index count = 0;
  for (Index n = 0; n < array.size(); ++n) count += holds(array(n)) ? 1 : 0;
  return count;
}

/// Whether every entry equals `value`.
template <class Plain>
bool is_all(const Plain& array, const typename Plain::Scalar& value) {
  return count_entries(array, [&](const auto& entry) { return entry == value; }) == array.size();
}

/// Whether two arrays of one shape are equal, entry by entry.
template <class Left, class Right>
bool are_equal(const Left& left, const Right& right) {
  static_assert(is_contiguous<Left> && is_contiguous<Right>);
  eigen_assert(left.size() == right.size());
  return std::equal(left.data(), left.data() + left.size(), right.data());
}

}  // namespace popgrad::detail
