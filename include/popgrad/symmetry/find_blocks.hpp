/// Finds the block symmetry of a dense point, whatever the order of its rows and columns.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "popgrad/core/fields.hpp"
#include "popgrad/symmetry/block_point.hpp"
#include "popgrad/symmetry/line_comparison.hpp"

namespace popgrad {

/// `to_dense(point)(a, i)` is `students(rows[a], columns[i])`, to within `deviation`. Neither reordering changes the
/// loss or the spectrum, because the teacher is the identity.
template <class Scalar>
struct BlockForm {
  BlockPoint<Scalar> point;  ///< each value is the mean of the entries that it stands for
  std::vector<Index> rows;
  std::vector<Index> columns;
  Scalar deviation{};

  POPGRAD_FIELDS(point, rows, columns, deviation);
};

namespace detail {

/// Neuron `columns[t]` of a group owns the coordinate `rows[t]`.
struct Group {
  std::vector<Index> rows;
  std::vector<Index> columns;
};

/// Two neurons are in one group if exchanging them and their own coordinates leaves the matrix as it is.
template <class Scalar>
class GroupFinder {
 public:
  GroupFinder(const MatrixView<Scalar>& students, const Scalar& tolerance)
      : w_(students),
        columns_(students, tolerance),
        rows_(students.transpose(), tolerance),
        row_taken_(students.rows()),
        column_taken_(students.cols()) {
    for (Index i = 0; i < w_.cols(); ++i) {
      if (!column_taken_[i]) group_distinct_neurons(i);
    }
    group_equal_neurons();
    std::sort(groups_.begin(), groups_.end(),
              [](const Group& a, const Group& b) { return a.columns.front() < b.columns.front(); });
  }

  const std::vector<Group>& groups() const { return groups_; }

 private:
  using Two = std::array<Index, 2>;
  using Classes = std::vector<std::vector<Index>>;

  Scalar size_at(Index row, Index column) const {
    using std::abs;
    return abs(w_(row, column));
  }

  /// The two rows whose exchange undoes that of the columns i < j.
  std::optional<Two> exchanged_rows(Index i, Index j) const {
    if (!columns_.extremes_agree(i, j)) return std::nullopt;
    const std::vector<Index> rows = columns_.differences(i, j, 3);
    if (rows.size() != 2 || row_taken_[rows[0]] || row_taken_[rows[1]]) return std::nullopt;
    if (!columns_.agree(w_(rows[0], i), w_(rows[1], j)) || !columns_.agree(w_(rows[1], i), w_(rows[0], j)))
      return std::nullopt;
    if (rows_.differences(rows[0], rows[1], 3) != std::vector<Index>{i, j}) return std::nullopt;
    return Two{rows[0], rows[1]};
  }

  void add(Group& group, Index row, Index column) {
    group.rows.push_back(row);
    group.columns.push_back(column);
    row_taken_[row] = true;
    column_taken_[column] = true;
  }

  /// Column i owns the row that all its exchanges share. In a group of two, either would do; it takes the larger entry.
  void group_distinct_neurons(Index i) {
    std::vector<std::pair<Index, Two>> partners;
    for (Index j = i + 1; j < w_.cols(); ++j) {
      if (const auto rows = column_taken_[j] ? std::nullopt : exchanged_rows(i, j)) partners.emplace_back(j, *rows);
    }
    if (partners.empty()) return;
    const Two first = partners.front().second;
    const Two last = partners.back().second;
    const bool owns_first =
        first == last ? size_at(first[0], i) >= size_at(first[1], i) : first[0] == last[0] || first[0] == last[1];
    const Index own = first[owns_first ? 0 : 1];
    Group& group = groups_.emplace_back();
    add(group, own, i);
    for (const auto& [j, rows] : partners) {
      const Index other = rows[0] == own ? rows[1] : rows[0];
      if ((rows[0] == own || rows[1] == own) && !row_taken_[other]) add(group, other, j);
    }
  }

  Classes equal_lines(const std::vector<bool>& taken, const LineComparison<Scalar>& lines) const {
    Classes classes;
    for (Index t = 0; t < w_.cols(); ++t) {
      if (taken[t]) continue;
      const auto home = std::find_if(classes.begin(), classes.end(), [&](const std::vector<Index>& members) {
        return lines.extremes_agree(members.front(), t) && lines.differences(members.front(), t, 1).empty();
      });
      (home == classes.end() ? classes.emplace_back() : *home).push_back(t);
    }
    return classes;
  }

  /// Any equal neurons form a group with any equal rows, and so does any one neuron with any one row. The largest
  /// classes are matched first, and among those of one size, the row with the largest entry.
  void group_equal_neurons() {
    Classes columns = equal_lines(column_taken_, columns_);
    Classes rows = equal_lines(row_taken_, rows_);
    while (!columns.empty()) {
      const auto neurons = std::max_element(columns.begin(), columns.end(),
                                            [](const auto& a, const auto& b) { return a.size() < b.size(); });
      const auto merit = [&](const std::vector<Index>& members) {
        return std::make_pair((std::min)(members.size(), neurons->size()), size_at(members.front(), neurons->front()));
      };
      const auto coordinates =
          std::max_element(rows.begin(), rows.end(), [&](const auto& a, const auto& b) { return merit(a) < merit(b); });
      const auto size = static_cast<Index>(merit(*coordinates).first);
      Group& group = groups_.emplace_back();
      for (Index t = 0; t < size; ++t) add(group, (*coordinates)[t], (*neurons)[t]);
      neurons->erase(neurons->begin(), neurons->begin() + size);
      coordinates->erase(coordinates->begin(), coordinates->begin() + size);
      if (neurons->empty()) columns.erase(neurons);
      if (coordinates->empty()) rows.erase(coordinates);
    }
  }

  const MatrixView<Scalar>& w_;
  LineComparison<Scalar> columns_;
  LineComparison<Scalar> rows_;
  std::vector<bool> row_taken_;
  std::vector<bool> column_taken_;
  std::vector<Group> groups_;
};

/// A running mean, which is exact if all values are equal, with their range.
template <class Scalar>
struct Spread {
  Scalar mean{0};
  Scalar least{0};
  Scalar most{0};
  Index count = 0;

  void add(const Scalar& value) {
    least = count == 0 ? value : (std::min)(least, value);
    most = count == 0 ? value : (std::max)(most, value);
    mean += (value - mean) / static_cast<Scalar>(++count);
  }

  Scalar deviation() const { return (std::max)(Scalar(most - mean), Scalar(mean - least)); }
};

template <class Scalar>
BlockForm<Scalar> block_form(const MatrixView<Scalar>& students, const Scalar& tolerance) {
  const GroupFinder<Scalar> finder(students, tolerance);
  const std::vector<Group>& groups = finder.groups();
  const auto m = static_cast<Index>(groups.size());
  BlockForm<Scalar> form{{{}, Matrix<Scalar>(m, m), Vector<Scalar>(m)}, {}, {}, Scalar(0)};
  for (Index g = 0; g < m; ++g) {
    const Group& group = groups[g];
    form.point.sizes.push_back(static_cast<Index>(group.rows.size()));
    form.rows.insert(form.rows.end(), group.rows.begin(), group.rows.end());
    form.columns.insert(form.columns.end(), group.columns.begin(), group.columns.end());
    for (Index l = 0; l < m; ++l) {
      Spread<Scalar> block;
      Spread<Scalar> within;
      for (std::size_t t = 0; t < group.columns.size(); ++t) {
        for (const Index row : groups[l].rows) {
          (l == g && row != group.rows[t] ? within : block).add(students(row, group.columns[t]));
        }
      }
      form.point.blocks(l, g) = block.mean;
      if (l == g) form.point.within(g) = within.mean;
      form.deviation = (std::max)({form.deviation, block.deviation(), within.deviation()});
    }
  }
  return form;
}

}  // namespace detail

/// The block form of k × k students with the largest groups, where entries within `tolerance` count as equal. A point
/// with no symmetry has k groups of one. Groups come in the order of their first columns. It takes O(k² log k) time.
template <class Derived>
BlockForm<typename Derived::Scalar> find_blocks(const Eigen::MatrixBase<Derived>& students, double tolerance = 1e-6) {
  using Scalar = typename Derived::Scalar;
  detail::check_nonnegative_option("find_blocks", "tolerance", tolerance);
  detail::check_option(students.rows() > 0, "find_blocks", "students.rows()", students.rows(), "at least 1");
  detail::check_shape("find_blocks", "students", students, students.rows(), students.rows());
  const auto w = detail::view(students);
  detail::check_finite("find_blocks", "students", w);
  return detail::block_form<Scalar>(w, static_cast<Scalar>(tolerance));
}

}  // namespace popgrad
