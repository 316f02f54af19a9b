/// Inputs and labels, packed once.
#pragma once

#include <algorithm>

#include "popgrad/core/checks.hpp"
#include "popgrad/empirical/sums/panels.hpp"

namespace popgrad::detail {

/// The rows of its panels are the inputs, then ones, then the labels. The last panel is filled up with copies of the
/// last sample, which have a zero in the row of ones.
template <class Scalar>
class TrainingSet {
 public:
  static constexpr Index width = samples_in_panel<Scalar>;

  /// entry(s, j) is input j of sample s, or its label for j = `dimension`. It is called sample by sample, in order.
  template <class Entry>
  TrainingSet(Index size, Index dimension, const Entry& entry)
      : size_(size), dimension_(dimension), entries_(round_up(size, width) * (dimension + 2)) {
    const SampleRows<Scalar> table{entries_.data(), dimension + 2, round_up(size, width) / width};
    for (Index s = 0; s < table.count * width; ++s) {
      const auto fill = [&](Index row, Index j) { table(row, s) = s < size ? entry(s, j) : table(row, size - 1); };
      for (Index j = 0; j < dimension; ++j) fill(j, j);
      fill(dimension + 1, dimension);
      table(dimension, s) = Scalar(s < size ? 1 : 0);
    }
  }

  Index size() const { return size_; }
  Index dimension() const { return dimension_; }

  SampleRows<const Scalar> panels() const { return {entries_.data(), dimension_ + 2, round_up(size_, width) / width}; }

  /// As in the constructor.
  const Scalar& entry(Index sample, Index j) const { return panels()(j < dimension_ ? j : j + 1, sample); }

  /// `count` columns of the n × (d + 1) table of inputs and labels.
  Matrix<Scalar> columns(Index first, Index count) const {
    Matrix<Scalar> result(size_, count);
    for (Index s = 0; s < size_; ++s) {
      for (Index j = 0; j < count; ++j) result(s, j) = entry(s, first + j);
    }
    return result;
  }

 private:
  Index size_;
  Index dimension_;
  Vector<Scalar> entries_;
};

/// The most numbers that a set may hold. In doubles that is 32 GiB.
inline constexpr double most_set_entries = 0x1p32;

inline void check_set_size(const char* function, Index size, Index dimension) {
  if (static_cast<double>(size) * static_cast<double>(dimension + 2) <= most_set_entries) return;
  throw_invalid_argument(function, "the set has ", size, " samples of dimension ", dimension,
                         "; n (d + 2) must be at most 2^32");
}

/// Of a user's data, in which a row is a sample.
template <class Scalar>
TrainingSet<Scalar> checked_set(const char* function, const MatrixView<Scalar>& x, const MatrixView<Scalar>& y) {
  const Index d = x.cols();
  if (x.size() == 0)
    throw_invalid_argument(function, "x is ", x.rows(), " x ", d, "; it must have a sample and an input at least");
  if (y.rows() != 1 && y.cols() != 1)
    throw_invalid_argument(function, "y is ", y.rows(), " x ", y.cols(), "; it must have one label for each sample");
  if (y.size() != x.rows()) {
    throw_invalid_argument(function, "x has ", x.rows(), " rows and y has ", y.size(), " labels; they must be as many",
                           y.size() == d ? ". A row of x is a sample, so transpose it" : ", since a row is a sample");
  }
  check_set_size(function, x.rows(), d);
  return {x.rows(), d, [&](Index s, Index j) {
            const Scalar& entry = j < d ? x(s, j) : y.cols() == 1 ? y(s, 0) : y(0, s);
            if (is_finite(entry)) return entry;
            throw_domain_error(function, j < d ? "x" : "y", " is ", entry, " in row ", s,
                               j < d ? concatenate(", column ", j) : "", "; it must be finite");
          }};
}

}  // namespace popgrad::detail
