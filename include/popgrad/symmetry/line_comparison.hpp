/// Finds where two rows or two columns of a matrix differ, without reading the entries in which they agree.
#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include "popgrad/core/types.hpp"

namespace popgrad::detail {

/// Compares the columns of a k × k matrix in O(log k) time for each difference, after O(k² log k) to set up.
///
/// The values of each row are cut into ranges no wider than the tolerance, and each range gets a random 64-bit key.
/// Where two columns have equal sums of keys over some rows, they agree in all of those, but for a chance of 2⁻⁶⁴.
template <class Scalar>
class LineComparison {
  /// The comparisons of one column with each of the others read mostly the same rows, so rows are contiguous.
  template <class Entry>
  using ByRows = Eigen::Matrix<Entry, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

 public:
  LineComparison(ByRows<Scalar> lines, const Scalar& tolerance)
      : lines_(std::move(lines)),
        tolerance_(tolerance),
        least_(lines_.row(0)),
        most_(least_),
        sums_(ByRows<std::uint64_t>::Zero(lines_.rows() + 1, lines_.cols())) {
    std::mt19937_64 keys;
    std::vector<std::pair<Scalar, Index>> sorted(lines_.cols());
    for (Index t = 0; t < lines_.rows(); ++t) {
      for (Index i = 0; i < lines_.cols(); ++i) sorted[i] = {lines_(t, i), i};
      std::sort(sorted.begin(), sorted.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
      Scalar range_start = sorted.front().first;
      std::uint64_t key = 0;
      for (const auto& [value, i] : sorted) {
        if (!agree(value, range_start)) {
          range_start = value;
          key = keys();
        }
        sums_(t + 1, i) = sums_(t, i) + key;
        least_(i) = (std::min)(least_(i), value);
        most_(i) = (std::max)(most_(i), value);
      }
    }
  }

  bool agree(const Scalar& a, const Scalar& b) const { return a - b <= tolerance_ && b - a <= tolerance_; }

  /// False rules out, in constant time, that the columns i and j agree after any permutation of the entries of one.
  bool extremes_agree(Index i, Index j) const { return agree(least_(i), least_(j)) && agree(most_(i), most_(j)); }

  /// The first places, at most `limit`, at which the columns i and j differ.
  std::vector<Index> differences(Index i, Index j, std::size_t limit) const {
    std::vector<Index> places;
    for (Index t = 0; t < lines_.rows() && places.size() < limit; t = next_unequal_key(i, j, t + 1)) {
      if (!agree(lines_(t, i), lines_(t, j))) places.push_back(t);
    }
    return places;
  }

 private:
  /// The first row from `first` on in which the two columns have different keys, or the number of rows.
  Index next_unequal_key(Index i, Index j, Index first) const {
    const auto gap = [&](Index rows) { return sums_(rows, i) - sums_(rows, j); };
    Index last = lines_.rows();
    if (first == last || gap(first + 1) != gap(first)) return first;
    const std::uint64_t before = gap(first);
    while (first < last) {
      const Index middle = (first + last) / 2;
      if (gap(middle + 1) == before) {
        first = middle + 1;
      } else {
        last = middle;
      }
    }
    return first;
  }

  ByRows<Scalar> lines_;
  Scalar tolerance_;
  Vector<Scalar> least_;
  Vector<Scalar> most_;
  ByRows<std::uint64_t> sums_;  ///< entry (t, i) adds the keys of column i over the first t rows
};

}  // namespace popgrad::detail
