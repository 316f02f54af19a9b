/// Students that can be exchanged without changing the state. The equations keep that symmetry, and it holds them on
/// the symmetric plateau. Rounding errors would break it, and then decide when they leave.
#pragma once

#include "popgrad/sgd/limit/equations.hpp"

namespace popgrad::detail {

template <class Real>
class SymmetricStudents {
 public:
  SymmetricStudents(const LimitEquations<Real>& equations, const Matrix<Real>& start)
      : equations_(equations), students_(equations.students), alike_(Matrix<Real>::Identity(students_, students_)) {
    std::vector<Index> firsts;
    for (Index i = 0; i < students_; ++i) {
      const auto first = std::find_if(firsts.begin(), firsts.end(), [&](Index j) { return keeps(start, i, j); });
      if (first == firsts.end()) {
        firsts.push_back(i);
        continue;
      }
      alike_(i, *first) = 1;
      alike_(i, i) = 0;
    }
    alike_ = alike_ * alike_.transpose();
  }

  /// Replaces the state by its mean over the exchanges. Returns false if there are none.
  bool restore(Matrix<Real>& y) const {
    if (alike_.isIdentity()) return false;
    const Matrix<Real> mean = alike_.array().rowwise() / alike_.colwise().sum().array();
    const Matrix<Real> pairs = alike_ * (Matrix<Real>::Ones(students_, students_) * alike_ - alike_);
    y.topRows(equations_.first_cell) *= mean;
    y.middleRows(equations_.first_top, equations_.clock_row - equations_.first_top) *= mean;
    for (Index c = 0; c < equations_.spectrum.cells(); ++c) {
      Matrix<Real> cell = y.middleRows(equations_.cell_row(c), students_);
      const Vector<Real> diagonal = mean * cell.diagonal();
      cell.diagonal().setZero();
      cell = (alike_ * cell * alike_).cwiseQuotient(pairs.cwiseMax(1));
      cell.diagonal() = diagonal;
      y.middleRows(equations_.cell_row(c), students_) = cell;
    }
    return true;
  }

 private:
  /// Whether exchanging two students changes each entry only by its rounding.
  bool keeps(const Matrix<Real>& y, Index i, Index j) const {
    const auto agree = [](const auto& a, const auto& b, const auto& sizes) {
      return ((a - b).array().abs() <= 16 * epsilon<Real>() * sizes.array().abs()).all();
    };
    const auto agree_in = [&](const auto& rows) { return agree(rows.col(i), rows.col(j), rows.col(i)); };
    const Index first_top = equations_.first_top;
    if (!agree_in(y.topRows(equations_.first_cell)) || !agree_in(y.bottomRows(y.rows() - first_top))) return false;
    const Vector<Real> norms = equations_.summed_cells(y, equations_.on_diagonal).diagonal().cwiseAbs().cwiseSqrt();
    for (Index c = 0; c < equations_.spectrum.cells(); ++c) {
      const Matrix<Real> cell = y.middleRows(equations_.cell_row(c), students_);
      Matrix<Real> exchanged = cell;
      exchanged.col(i).swap(exchanged.col(j));
      exchanged.row(i).swap(exchanged.row(j));
      if (!agree(cell, exchanged, norms * norms.transpose())) return false;
    }
    return true;
  }

  const LimitEquations<Real>& equations_;
  Index students_;
  Matrix<Real> alike_;  ///< 1 for each pair of students of one class
};

}  // namespace popgrad::detail
