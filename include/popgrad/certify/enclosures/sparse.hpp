/// An exact linear map that acts on intervals, at the cost of its entries that are not zero.
#pragma once

#include <vector>

#include "popgrad/certify/interval_functions.hpp"
#include "popgrad/landscape/engine/covariance_root.hpp"

namespace popgrad::detail {

template <class Real>
class SparseMap {
 public:
  using Bounds = Interval<Real>;

  /// The identity, of any size.
  SparseMap() = default;

  template <class Scalar>
  explicit SparseMap(const Matrix<Scalar>& matrix) : rows_(matrix.rows()), columns_(matrix.cols()) {
    for (Index n = 0; n < matrix.size(); ++n) {
      if (matrix(n) != 0) entries_.push_back({n % rows_, n / rows_, matrix(n)});
    }
  }

  template <class Scalar>
  static SparseMap of(const CovarianceRoot<Scalar>& root) {
    if (!root.is_diagonal()) return SparseMap(root.matrix());
    SparseMap map;
    map.rows_ = root.rows();
    for (const Index axis : root.axes()) map.entries_.push_back({axis, map.columns_++, root.deviations()(axis)});
    return map;
  }

  bool is_identity() const { return rows_ == 0; }

  Matrix<Bounds> times(const Matrix<Bounds>& x) const { return applied(x, false); }
  Matrix<Bounds> transpose_times(const Matrix<Bounds>& x) const { return applied(x, true); }

 private:
  struct Entry {
    Index row;
    Index column;
    Bounds value;
  };

  Matrix<Bounds> applied(const Matrix<Bounds>& x, bool is_transposed) const {
    if (is_identity()) return x;
    Matrix<Bounds> result = Matrix<Bounds>::Zero(is_transposed ? columns_ : rows_, x.cols());
    for (Index j = 0; j < x.cols(); ++j) {
      for (const Entry& at : entries_)
        result(is_transposed ? at.column : at.row, j) += at.value * x(is_transposed ? at.row : at.column, j);
    }
    return result;
  }

  Index rows_ = 0;
  Index columns_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace popgrad::detail
