/// The coordinates of the limit, for tasks with any covariances Σ_m.
///
/// If the covariances have common axes, those on which all the variances agree form a level. A level keeps as rows the
/// coordinates that its part of the teachers and means spans, and has one cell: the students' K × K Gram matrix in its
/// other coordinates. So white inputs have one level, at any dimension.
///
/// Otherwise every coordinate is a row, which holds the mean of the weights. Each two coordinates a and b have a cell,
/// whose entry (k, i) is the covariance of w_ai and w_bk.
#pragma once

#include <numeric>

#include "popgrad/landscape/model/task_objective.hpp"
#include "popgrad/sgd/overlaps.hpp"

namespace popgrad::detail {

template <class Real>
class Spectrum {
 public:
  using Tasks = std::vector<WeightedTask<Real>>;

  Matrix<Real> teachers;  ///< of all tasks, side by side
  Matrix<Real> means;     ///< a column for each task
  Matrix<Real> inside;    ///< the rows of the students at the start
  Matrix<Real> outside;   ///< their cells, one above the other
  /// The entry of Σ_m that belongs to each row and to each cell, in a column for each task.
  Matrix<Real> row_variances;
  Matrix<Real> cell_variances;
  /// The share of the dimension that is in the level of each row and of each cell.
  Vector<Real> row_shares;
  Vector<Real> cell_shares;

  /// Weights that do not move need no cells. The tasks' objectives must outlive it.
  Spectrum(const char* function, const Tasks& tasks, const Matrix<Real>& weights, bool weights_move)
      : dimension_(weights.rows()), students_(weights.cols()), count_(static_cast<Index>(tasks.size())) {
    Matrix<Real> all = Matrix<Real>::Zero(dimension_, count_);
    for (Index m = 0; m < count_; ++m) {
      const Task<Real>& task = tasks[m].objective->task;
      roots_.push_back(&task.inputs.root());
      all.col(m).head(task.inputs.mean().size()) = task.inputs.mean();
      all = side_by_side(all, task.teacher.weights);
    }
    all = side_by_side(all, weights);
    has_levels_ = weights_move && set_levels(function, all);
    if (!has_levels_) set_coordinates(function, all, weights_move);
  }

  Index rows() const { return inside.rows(); }
  Index cells() const { return cell_shares.size(); }

  /// The cell that holds the transpose of this one. Those that are their own add up to the Gram matrix.
  Index mirror(Index cell) const { return has_levels_ ? cell : cell / dimension_ + cell % dimension_ * dimension_; }

  /// Lᵀ X for some L with L Lᵀ = Σ_m, where X has the rows.
  Matrix<Real> whitened(Index m, const Matrix<Real>& neurons) const {
    if (!has_levels_) return roots_[m]->transpose_times(neurons);
    return row_deviations_.col(m).asDiagonal() * neurons;
  }

  /// Multiplies by Σ_m.
  void scale_rows(Index m, Matrix<Real>& neurons) const {
    if (has_levels_) {
      neurons.array().colwise() *= row_variances.col(m).array();
    } else {
      neurons = covariance(m) * neurons;
    }
  }

  /// The same, on the coordinate that goes with a cell's column.
  void scale_cells(Index m, Matrix<Real>& stacked_cells) const {
    const Index length = has_levels_ ? cells() : dimension_;
    for (Index first = 0; first < stacked_cells.size(); first += length * students_) {
      Eigen::Map<Matrix<Real>> block(&stacked_cells(first), students_, length);
      if (has_levels_) {
        block.array().rowwise() *= cell_variances.col(m).array().transpose();
      } else {
        block = Matrix<Real>(block) * covariance(m);
      }
    }
  }

 private:
  Eigen::Map<const Matrix<Real>> covariance(Index m) const { return {&cell_variances(0, m), dimension_, dimension_}; }

  /// Xᵀ Σ_m X.
  Matrix<Real> gram(Index m, const Matrix<Real>& neurons) const { return gram_of(roots_[m]->transpose_times(neurons)); }

  void check_size(const char* function, Index rows, Index cells, const char* cause) const {
    const double numbers = static_cast<double>(students_) *
                           (static_cast<double>(rows) + static_cast<double>(cells) * static_cast<double>(students_));
    if (numbers <= 0x1p23) return;
    throw_invalid_argument(function, students_, " students have ", numbers, " order parameters under ", cause,
                           "; they must have at most 8388608. sgd simulates more");
  }

  void set_rows(const Matrix<Real>& all) {
    means = all.leftCols(count_);
    teachers = all.middleCols(count_, all.cols() - count_ - students_);
    inside = all.rightCols(students_);
  }

  void set_coordinates(const char* function, const Matrix<Real>& all, bool has_cells) {
    const Index count = has_cells ? dimension_ * dimension_ : 0;
    if (has_cells) check_size(function, dimension_, count, "covariances with no common axes, to rounding");
    set_rows(all);
    outside.setZero(count * students_, students_);
    row_variances.resize(dimension_, count_);
    cell_variances.resize(count, count_);
    for (Index m = 0; m < count_; ++m) {
      row_variances.col(m) = or_constant(roots_[m]->deviations(), dimension_, 1).cwiseAbs2();
      if (!has_cells) continue;
      const Matrix<Real> own = gram(m, Matrix<Real>::Identity(dimension_, dimension_));
      cell_variances.col(m) = stacked(own);
    }
    row_shares.setConstant(dimension_, 1 / static_cast<Real>(dimension_));
    cell_shares.setConstant(count, 1 / static_cast<Real>(dimension_));
  }

  /// Returns false if there are no common axes, or if they do not give the overlaps at the start. That happens where
  /// small variances are lost in the rounding of large ones.
  bool set_levels(const char* function, const Matrix<Real>& all) {
    Matrix<Real> variances(dimension_, count_);
    const auto is_diagonal = [](const auto* root) { return root->is_diagonal() || root->isotropic_deviation() > 0; };
    if (std::all_of(roots_.begin(), roots_.end(), is_diagonal)) {
      for (Index m = 0; m < count_; ++m) {
        const Real level = roots_[m]->isotropic_deviation();
        variances.col(m).setConstant(level * level);
        if (level == 0) variances.col(m) = roots_[m]->deviations().cwiseAbs2();
      }
      group(function, variances, all);
      return true;
    }
    // Common axes are those of a generic combination.
    Matrix<Real> mix = Matrix<Real>::Zero(dimension_, dimension_);
    for (Index m = 0; m < count_; ++m) {
      const Matrix<Real> own = gram(m, Matrix<Real>::Identity(dimension_, dimension_));
      if (own.trace() > 0) mix += (2 + std::sin(static_cast<Real>(m + 1))) / own.trace() * own;
    }
    const Matrix<Real> axes = symmetric_eigensystem(mix, function).vectors;
    const Matrix<Real> turned = axes.transpose() * all;
    for (Index m = 0; m < count_; ++m) {
      Matrix<Real> own = gram(m, axes);
      const Real rounding = 16 * std::sqrt(static_cast<Real>(dimension_)) * epsilon<Real>() * largest_entry(own);
      auto column = variances.col(m);
      column = own.diagonal();
      if (!is_near(own, column.asDiagonal(), rounding)) return false;
      for (Index j = 0; j < dimension_; ++j) {
        const Real previous = j > 0 ? column(j - 1) : 0;
        if (std::abs(column(j) - previous) <= rounding) column(j) = previous;
      }
      own = gram_of<Real>(column.cwiseSqrt().asDiagonal() * turned.rightCols(all.cols() - count_));
      const Real unseen = rounding * epsilon<Real>() * all.colwise().squaredNorm().maxCoeff();
      if (!is_near(own, gram(m, all.rightCols(own.cols())), unseen)) return false;
    }
    group(function, variances, turned);
    return true;
  }

  /// Whether the cosines of two Gram matrices agree.
  static bool is_near(const Matrix<Real>& first, const Matrix<Real>& second, Real rounding) {
    const Vector<Real> norms = first.diagonal().cwiseSqrt();
    return ((first - second).array().abs() <= Real(1e-10) * norms.lazyProduct(norms.transpose()).array() + rounding)
        .all();
  }

  /// `all` holds the means, the teachers and the students on the common axes.
  void group(const char* function, const Matrix<Real>& variances, const Matrix<Real>& all) {
    std::vector<Index> order(static_cast<std::size_t>(dimension_));
    std::iota(order.begin(), order.end(), 0);
    const auto is_before = [&](Index a, Index b) {
      Index m = 0;
      while (m < count_ && variances(a, m) == variances(b, m)) ++m;
      return m < count_ ? variances(a, m) < variances(b, m) : a < b;
    };
    std::sort(order.begin(), order.end(), is_before);
    std::vector<Index> starts{0};
    for (Index j = 1; j <= dimension_; ++j) {
      if (j == dimension_ || variances.row(order[j]) != variances.row(order[j - 1])) starts.push_back(j);
    }
    std::vector<Index> columns;
    for (Index p = 0; p < all.cols(); ++p) {
      if (p >= count_ || !all.col(p).isZero(0)) columns.push_back(p);
    }
    const auto width = static_cast<Index>(columns.size());
    const auto levels = static_cast<Index>(starts.size()) - 1;
    const auto kept = [&](Index level) { return std::min(starts[level + 1] - starts[level], width - students_); };
    Index count = 0;
    for (Index level = 0; level < levels; ++level) count += kept(level);
    check_size(function, count, levels, concatenate(levels, " different variances").c_str());

    Matrix<Real> found = Matrix<Real>::Zero(count, all.cols());
    outside.resize(levels * students_, students_);
    row_variances.resize(count, count_);
    cell_variances.resize(levels, count_);
    row_shares.resize(count);
    cell_shares.resize(levels);
    for (Index level = 0, row = 0; level < levels; row += kept(level++)) {
      Matrix<Real> part(starts[level + 1] - starts[level], width);
      for (Index p = 0; p < width; ++p) {
        for (Index j = 0; j < part.rows(); ++j) part(j, p) = all(order[starts[level] + j], columns[p]);
      }
      cell_shares(level) = static_cast<Real>(part.rows()) / static_cast<Real>(dimension_);
      cell_variances.row(level) = variances.row(order[starts[level]]);
      row_shares.segment(row, kept(level)).setConstant(cell_shares(level));
      row_variances.middleRows(row, kept(level)).rowwise() = cell_variances.row(level);
      part = triangular_coordinates(part);
      for (Index p = 0; p < width; ++p) found.col(columns[p]).segment(row, kept(level)) = part.col(p).head(kept(level));
      outside.middleRows(level * students_, students_) =
          gram_of<Real>(part.bottomRightCorner(part.rows() - kept(level), students_));
    }
    set_rows(found);
    row_deviations_ = row_variances.cwiseSqrt();
  }

  Index dimension_;
  Index students_;
  Index count_;  ///< of the tasks
  std::vector<const CovarianceRoot<Real>*> roots_;
  bool has_levels_ = false;
  Matrix<Real> row_deviations_;
};

}  // namespace popgrad::detail
