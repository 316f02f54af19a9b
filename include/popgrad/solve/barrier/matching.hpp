/// The copies of a point, under the symmetries of its neurons, that lie nearest to another.
#pragma once

#include <algorithm>
#include <vector>

#include "popgrad/solve/shared/scaled_hessian.hpp"

namespace popgrad::detail {

/// For each column of a square matrix, its row in the assignment of least cost: the Hungarian method, by shortest
/// augmenting paths, in O(n³).
template <class Scalar>
std::vector<Index> cheapest_assignment(const Matrix<Scalar>& costs) {
  const Index n = costs.rows();
  Vector<Scalar> row_prices = Vector<Scalar>::Zero(n);
  Vector<Scalar> column_prices = Vector<Scalar>::Zero(n + 1);
  std::vector<Index> row_of(n + 1, -1);
  for (Index row = 0; row < n; ++row) {
    // Column n holds the new row until a path has made room for it.
    row_of[n] = row;
    Vector<Scalar> slack = Vector<Scalar>::Constant(n + 1, std::numeric_limits<Scalar>::infinity());
    std::vector<Index> before(n + 1, n);
    std::vector<bool> is_reached(n + 1, false);
    Index column = n;
    while (row_of[column] >= 0) {
      is_reached[column] = true;
      Index nearest = -1;
      for (Index j = 0; j < n; ++j) {
        if (is_reached[j]) continue;
        const Scalar reduced = costs(row_of[column], j) - row_prices(row_of[column]) - column_prices(j);
        if (reduced < slack(j)) {
          slack(j) = reduced;
          before[j] = column;
        }
        if (nearest < 0 || slack(j) < slack(nearest)) nearest = j;
      }
      const Scalar rise = slack(nearest);
      for (Index j = 0; j <= n; ++j) {
        if (is_reached[j]) row_prices(row_of[j]) += rise;
        (is_reached[j] ? column_prices(j) : slack(j)) -= rise;
      }
      column = nearest;
    }
    for (; column != n; column = before[column]) row_of[column] = row_of[before[column]];
  }
  row_of.pop_back();
  return row_of;
}

/// Column i of the copy is column order[i] of a point, times column i of `signs`.
template <class Scalar>
struct Matching {
  std::vector<Index> order;
  Matrix<Scalar> signs;

  Matrix<Scalar> copy_of(const Matrix<Scalar>& point) const {
    Matrix<Scalar> copy = signs;
    for (Index i = 0; i < point.cols(); ++i) copy.col(i) = signs.col(i).cwiseProduct(point.col(order[i]));
    return copy;
  }
};

/// Finds which swaps of two neurons, and which changes of a neuron's signs, keep the loss. It tries them at a random
/// point, so that it serves any landscape: fixed top weights that differ, for one, rule some swaps out.
template <class Scalar>
class NeuronSymmetries {
 public:
  NeuronSymmetries(const Problem<Scalar>& problem, const Matrix<Scalar>& like, std::mt19937_64& engine)
      : problem_(problem), groups_(like.cols()) {
    const Units<Scalar> units = problem.units(like);
    const Scalar reach = units.output / Scalar(like.size());
    probe_ = moved<Scalar>(problem, like, random_entries<Scalar>(like.rows(), like.cols(), engine) * reach,
                           units.typical_slopes);
    loss_ = problem.loss(probe_);
    rounding_ = 64 * epsilon<Scalar>() * units.output * units.output;
    for (Index i = 0; i < like.cols(); ++i) {
      groups_[i] = 0;
      while (groups_[i] < i && !(groups_[groups_[i]] == groups_[i] && may_swap(groups_[i], i))) ++groups_[i];
    }
  }

  /// The nearest copy of `point` to `target`, and then up to `count` − 1 others. Each of those is the nearest in which
  /// one of the neurons that move most has another partner, since passing its role to a neighbour is often the lower
  /// way.
  std::vector<Matching<Scalar>> matchings(const Matrix<Scalar>& point, const Matrix<Scalar>& target,
                                          const Matrix<Scalar>& slopes, Index count) const {
    const Index students = point.cols();
    std::vector<Matrix<Scalar>> patterns;
    for (Index i = 0; i < students; ++i) patterns.push_back(groups_[i] == i ? sign_patterns(i) : patterns[groups_[i]]);
    const auto distances = [&](Index from, Index to) {
      const Matrix<Scalar> copies = point.col(from).asDiagonal() * patterns[to];
      return column_norms<Scalar>(slopes.col(to).asDiagonal() * (copies.colwise() - target.col(to)));
    };
    Matrix<Scalar> costs(students, students);
    for (Index j = 0; j < students; ++j) {
      for (Index i = 0; i < students; ++i) costs(i, j) = distances(i, j).cwiseAbs2().minCoeff();
    }
    const Scalar discouraged = 2 * costs.sum() + (std::numeric_limits<Scalar>::min)();
    for (Index j = 0; j < students; ++j) {
      for (Index i = 0; i < students; ++i) costs(i, j) += groups_[i] == groups_[j] ? Scalar(0) : 2 * discouraged;
    }

    std::vector<Matching<Scalar>> found;
    const auto add_cheapest = [&](const Matrix<Scalar>& prices) {
      Matching<Scalar> next{cheapest_assignment(prices), point};
      for (Index j = 0; j < students; ++j) {
        Index best = 0;
        distances(next.order[j], j).minCoeff(&best);
        next.signs.col(j) = patterns[j].col(best);
      }
      const auto is_same = [&](const Matching<Scalar>& each) { return each.order == next.order; };
      if (std::none_of(found.begin(), found.end(), is_same)) found.push_back(std::move(next));
    };
    add_cheapest(costs);
    Vector<Scalar> moves(students);
    for (Index j = 0; j < students; ++j) moves(j) = costs(found[0].order[j], j);
    const Scalar long_move = moves.maxCoeff() / 4;
    for (Index n = 1, j = 0; n < count && moves.maxCoeff(&j) > long_move; ++n) {
      Matrix<Scalar> prices = costs;
      prices(found[0].order[j], j) += discouraged;
      add_cheapest(prices);
      moves(j) = Scalar(0);
    }
    return found;
  }

 private:
  bool keeps_loss(const Matrix<Scalar>& changed) const {
    using std::abs;
    return abs(problem_.loss(changed) - loss_) <= rounding_;
  }

  /// With one neuron, a reflection of the teacher would keep the loss too, and yet give another minimum.
  bool keeps_function(const Matrix<Scalar>& changed) const {
    if (!problem_.traits().function_distance) return false;
    const Scalar distance = problem_.traits().function_distance(probe_, changed);
    return distance * distance <= rounding_;
  }

  bool may_swap(Index i, Index j) const {
    Matrix<Scalar> swapped = probe_;
    swapped.col(i).swap(swapped.col(j));
    return keeps_loss(swapped);
  }

  /// A column for each: no change, −(w, b) as under an even activation, and −(w, b, a) as under an odd one.
  Matrix<Scalar> sign_patterns(Index i) const {
    const Layout layout = problem_.layout(probe_);
    Matrix<Scalar> patterns = Matrix<Scalar>::Ones(probe_.rows(), 1);
    for (int top = -1; top <= (layout.heads > 0 ? 1 : -1); top += 2) {
      Matrix<Scalar> signs = -Matrix<Scalar>::Ones(probe_.rows(), 1);
      signs.middleRows(layout.top_row(), layout.heads).setConstant(Scalar(top));
      Matrix<Scalar> changed = probe_;
      changed.col(i) = changed.col(i).cwiseProduct(signs);
      if (!keeps_function(changed) || !keeps_loss(changed)) continue;
      patterns.conservativeResize(Eigen::NoChange, patterns.cols() + 1);
      patterns.rightCols(1) = signs;
    }
    return patterns;
  }

  const Problem<Scalar>& problem_;
  std::vector<Index> groups_;  ///< for each neuron, the first that it may swap with
  Matrix<Scalar> probe_;
  Scalar loss_;
  Scalar rounding_;
};

}  // namespace popgrad::detail
