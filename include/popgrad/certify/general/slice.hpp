/// The points among which a critical point is looked for, once the symmetries are taken out: steps 7, 8, 12 and 13 of
/// docs/certificates.md. Each entry of such a point is held fixed, or is a multiple of one free coordinate.
#pragma once

#include "popgrad/certify/enclosures/reduction.hpp"
#include "popgrad/certify/general/fields.hpp"
#include "popgrad/certify/general/groups.hpp"

namespace popgrad::detail {

template <class Scalar>
class Slice {
 public:
  using Real = Wide<Scalar>;
  using Bounds = Interval<Real>;
  using Exchange = typename Groups<Scalar>::Exchange;

  const Groups<Scalar> groups;
  const Reduction<Scalar> reduction;

  /// Through `start`, but for the `tolerance` of its groups. The request must outlive it.
  Slice(const Request<Scalar>& request, const Matrix<Scalar>& start, const Scalar& tolerance)
      : groups(request, start, tolerance),
        reduction(request,
                  start.topRows(request.model().layout(start.rows()).weights)(Eigen::indexing::all, groups.leaders)),
        request_(request),
        layout_(request.model().layout(start.rows())) {
    const Index hidden = layout_.weights - reduction.rows();
    layout_.weights = reduction.rows();
    anchor_.resize(layout_.rows(), start.cols());
    is_held_.assign(anchor_.size(), false);
    for (Index i = 0; i < start.cols(); ++i) {
      for (Index r = 0; r < layout_.rows(); ++r) {
        const bool is_weight = r < layout_.weights;
        anchor_(r, i) = is_weight ? reduction.coordinate(r, groups.group_of[i]) : Bounds(start(r + hidden, i));
        is_held_[entry(r, i)] = is_weight && !reduction.is_free(r, groups.group_of[i]);
      }
    }
    flat_ = reduction.orbit_dimension();
    if (groups.exchange != Exchange::tops || layout_.heads > 0) flat_ += groups.surplus();
    if (groups.exchange == Exchange::lengths && layout_.heads > 0) hold_top_weights();
    if (!hold_unseen_rows() && flat_ == 0 && groups.surplus() == 0) hold_across_fields();
    for (const Index i : groups.leaders) {
      for (Index r = 0; r < layout_.rows(); ++r) link_row(r, i);
    }
  }

  /// The dimension of the manifold along which the symmetries move a critical point of the slice.
  Index flat() const { return flat_; }

  /// The point at the free coordinates, in the coordinates of the reduction.
  Matrix<Bounds> anchor() const {
    Matrix<Bounds> point = anchor_;
    for (const Link& link : links_) point(link.entry) = scaled(Bounds(free_[link.free]), link.factor);
    return point;
  }

  void move_by(const std::vector<Real>& step) {
    for (std::size_t n = 0; n < free_.size(); ++n) free_[n] += step[n];
  }

  /// Takes the rows of a derivative in all the entries to those in the free coordinates.
  template <class Number>
  Matrix<Number> restricted(const Matrix<Number>& whole) const {
    Matrix<Number> result = Matrix<Number>::Zero(static_cast<Index>(free_.size()), whole.cols());
    for (Index j = 0; j < whole.cols(); ++j) {
      for (const Link& link : links_) result(link.free, j) += scaled(whole(link.entry, j), link.factor);
    }
    return result;
  }

  /// Whether the Hessian in the free coordinates is the whole one, in some order.
  bool is_everything() const { return static_cast<Index>(free_.size()) == anchor_.size(); }

  /// Why a critical point of the slice in `box`, within `reach` of the anchor, might not be critical or have that
  /// manifold; empty if it is and has.
  std::string obstacle(const Matrix<Bounds>& box, const Bounds& reach) const {
    if (!reduction.keeps_rank(anchor()(Eigen::indexing::all, groups.leaders), reach))
      return "the students' rank outside the teachers' span is not proved";
    if (groups.exchange == Exchange::tops && groups.surplus() > 0) {
      const bool is_odd = request_.student().activation.parity == Parity::odd;
      const Vector<Scalar> fixed = or_constant(request_.student().fixed.top, box.cols(), 1);
      std::vector<Bounds> tops(groups.leaders.size());
      for (Index i = 0; i < box.cols(); ++i)
        tops[groups.group_of[i]] += (layout_.heads > 0 ? box(layout_.top_row(), i) : Bounds(fixed(i))) *
                                    (is_odd ? groups.factors[i] : Scalar(1));
      for (std::size_t g = 0; g < tops.size(); ++g) {
        if (tops[g].contains(0)) return concatenate("the top weights at student ", groups.leaders[g], " may cancel");
      }
    }
    return are_fields_transverse(box) ? "" : "the symmetries are not shown to be independent";
  }

 private:
  struct Link {
    Index entry;
    Index free;
    Scalar factor;
  };

  template <class Number>
  static Number scaled(const Number& x, const Scalar& factor) {
    return factor == 1 ? x : factor == -1 ? -x : x * factor;
  }

  Index entry(Index row, Index student) const { return student * layout_.rows() + row; }

  /// The largest of each student, which takes out its rescaling.
  void hold_top_weights() {
    for (Index i = 0; i < anchor_.cols(); ++i) {
      Index largest = layout_.top_row();
      for (Index r = largest; r < layout_.bias_row(); ++r)
        largest = abs(anchor_(r, i)) > abs(anchor_(largest, i)) ? r : largest;
      is_held_[entry(largest, i)] = true;
    }
    flat_ += anchor_.cols();
  }

  /// The indices of as many columns as a matrix has rank, or of `count`, that are far from dependent.
  static std::vector<Index> pivots(const Matrix<Scalar>& matrix, Index count = -1) {
    Eigen::ColPivHouseholderQR<Matrix<Scalar>> factor(matrix);
    const auto& order = factor.colsPermutation().indices();
    return {order.data(), order.data() + (count < 0 ? factor.setThreshold(1e-8).rank() : count)};
  }

  /// Under a singular covariance, a student acts only through fewer numbers than its first layer has rows.
  bool hold_unseen_rows() {
    const Model<Scalar>& model = request_.model();
    const GaussianInputs<Scalar>& inputs = request_.tasks[0].objective->task.inputs;
    const auto has_these_inputs = [&](const WeightedTask<Scalar>& each) {
      const GaussianInputs<Scalar>& other = each.objective->task.inputs;
      return other.root().is_same_as(inputs.root()) && other.mean().size() == inputs.mean().size() &&
             other.mean() == inputs.mean();
    };
    const Index rank = inputs.root().cols();
    const Index seen = rank + (layout_.biases > 0 || inputs.mean().size() > 0 ? 1 : 0);
    const Index rows = layout_.weights + layout_.biases;
    if (inputs.root().is_identity() || seen >= rows || layout_.weights != inputs.root().rows() || model.basis ||
        model.constraint.exists() || request_.decays_first_layer() ||
        !std::all_of(request_.tasks.begin(), request_.tasks.end(), has_these_inputs)) {
      return false;
    }
    Matrix<Scalar> map = Matrix<Scalar>::Zero(seen, rows);
    map.topLeftCorner(rank, layout_.weights) = inputs.factor().transpose();
    if (inputs.mean().size() > 0) map.row(rank).head(layout_.weights) = inputs.mean();
    if (layout_.biases > 0) map(rank, rows - 1) = 1;
    const std::vector<Index> kept = pivots(map, seen);
    for (Index r = 0; r < rows; ++r) {
      if (std::find(kept.begin(), kept.end(), r) != kept.end()) continue;
      for (Index i = 0; i < anchor_.cols(); ++i)
        is_held_[entry(r < layout_.weights ? r : layout_.bias_row(), i)] = true;
    }
    flat_ += (rows - seen) * anchor_.cols();
    return true;
  }

  /// Chooses fields that seem independent, and as many entries to hold.
  void hold_across_fields() {
    const std::vector<Matrix<Bounds>> fields = symmetry_fields(request_, anchor_);
    Matrix<Scalar> tangents(anchor_.size(), static_cast<Index>(fields.size()));
    for (Index n = 0; n < tangents.size(); ++n)
      tangents(n) = static_cast<Scalar>(fields[n / anchor_.size()](n % anchor_.size()).midpoint());
    if (!(largest_entry(tangents) > 0 && tangents.allFinite())) return;
    fields_ = pivots(tangents);
    flat_ = static_cast<Index>(fields_.size());
    across_fields_ = pivots(tangents(Eigen::indexing::all, fields_).transpose(), flat_);
    for (const Index n : across_fields_) is_held_[n] = true;
  }

  /// Whether the square matrix of the chosen fields at the held entries is regular throughout the box.
  bool are_fields_transverse(const Matrix<Bounds>& box) const {
    if (fields_.empty()) return true;
    const std::vector<Matrix<Bounds>> fields = symmetry_fields(request_, box);
    Matrix<Interval<Scalar>> held(flat_, flat_);
    for (Index n = 0; n < held.size(); ++n)
      held(n) = Interval<Scalar>(fields[fields_[n / flat_]](across_fields_[n % flat_]));
    Matrix<Interval<Scalar>> gram(flat_, flat_);
    for (Index n = 0; n < gram.size(); ++n) gram(n) = column_product(held, n / flat_, n % flat_);
    return enclose_eigenvalues(gram).smallest() > 0;
  }

  /// Ties a row of a leader, and of the others in its group, to a new free coordinate.
  void link_row(Index row, Index leader) {
    using std::abs;
    const bool is_top = row >= layout_.top_row() && row < layout_.bias_row();
    const bool is_free = !is_held_[entry(row, leader)];
    const Bounds value = anchor_(row, leader);
    if (is_free) free_.push_back(value.midpoint());
    for (Index i = 0; i < anchor_.cols(); ++i) {
      if (groups.group_of[i] != groups.group_of[leader]) continue;
      if (is_top && i != leader && groups.exchange != Exchange::balanced) continue;
      const Scalar factor = is_top ? abs(groups.factors[i]) : groups.factors[i];
      anchor_(row, i) = scaled(value, factor);
      if (is_free) links_.push_back({entry(row, i), static_cast<Index>(free_.size()) - 1, factor});
    }
  }

  const Request<Scalar>& request_;
  Layout layout_;
  Matrix<Bounds> anchor_;  ///< only its entries that are held are kept up to date
  std::vector<bool> is_held_;
  std::vector<Real> free_;
  std::vector<Link> links_;
  std::vector<Index> fields_;         ///< those of `symmetry_fields` that count
  std::vector<Index> across_fields_;  ///< the entries that are held for them
  Index flat_ = 0;
};

}  // namespace popgrad::detail
