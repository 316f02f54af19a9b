/// How far a point has moved, with each neuron judged in its own units.
#pragma once

#include <algorithm>

#include "popgrad/landscape/model/task_objective.hpp"
#include "popgrad/solve/shared/scaled.hpp"

namespace popgrad::detail {

/// The rows of `layer_norms`.
inline constexpr Index of_weights = 0;
inline constexpr Index of_top = 1;
inline constexpr Index of_bias = 2;

inline Index layer_of_row(const Layout& layout, Index row) {
  return row < layout.top_row() ? of_weights : row < layout.bias_row() ? of_top : of_bias;
}

/// For each neuron, the norms of its weights, its top weights and its bias.
template <class Scalar>
Matrix<Scalar> layer_norms(const Layout& layout, const Matrix<Scalar>& point) {
  using std::sqrt;
  Matrix<Scalar> norms = Matrix<Scalar>::Zero(3, point.cols());
  for (Index i = 0; i < point.cols(); ++i) {
    for (Index r = 0; r < point.rows(); ++r) norms(layer_of_row(layout, r), i) += point(r, i) * point(r, i);
  }
  for (Index n = 0; n < norms.size(); ++n) norms(n) = sqrt(norms(n));
  return norms;
}

/// One norm over all neurons would let the short ones roam beside a long one. So the first layer of each neuron, and
/// its top weight, is each measured against its own length ‖D θ‖, or against `least_length()` if it is shorter.
template <class Scalar>
class Neighbourhood {
 public:
  Neighbourhood(const Problem<Scalar>& problem, const Matrix<Scalar>& center)
      : model_(problem.model()), center_(model_.inner_point("tied", center)) {
    const auto& units = model_.objective_traits.units;
    if (!model_.basis) {
      slopes_ = problem.units(center).typical_slopes;
    } else {
      slopes_ = completed(units ? units(center_) : Units<Scalar>(), center_.rows(), center_.cols()).typical_slopes;
    }
    lengths_ = lengths(center_);
    least_length_ = weakest_teacher();
    if (!(least_length_ > Scalar(0)) && center.size() > 0) least_length_ = ordinary_student(problem, center);
  }

  /// The size of the least neuron that matters, in the unit of the output. A shorter one may vanish.
  const Scalar& least_length() const { return least_length_; }

  /// The largest share of its length by which a neuron has moved from the center.
  Scalar share(const Matrix<Scalar>& point) const {
    const Matrix<Scalar> moves = lengths(model_.inner_point("tied", point) - center_);
    Scalar largest(0);
    for (Index n = 0; n < moves.size(); ++n) {
      const Scalar length = (std::max)(lengths_(n), least_length_);
      if (!(moves(n) <= largest * length)) largest = moves(n) / length;
    }
    return largest;
  }

 private:
  Matrix<Scalar> lengths(const Matrix<Scalar>& move) const {
    using std::hypot;
    Matrix<Scalar> norms =
        layer_norms<Scalar>(Layout::of_rows(model_.objective_traits.layers, move.rows(), model_.objective_traits.heads),
                            move.cwiseProduct(slopes_));
    for (Index i = 0; i < norms.cols(); ++i)
      norms(of_weights, i) = hypot(norms(of_weights, i), std::exchange(norms(of_bias, i), Scalar(0)));
    return norms;
  }

  /// 0 if no teacher is known.
  Scalar weakest_teacher() const {
    using std::abs, std::sqrt;
    Scalar weakest(0);
    for (const WeightedTask<Scalar>& each : model_.objective->tasks()) {
      const Task<Scalar>& task = each.objective->task;
      const Vector<Scalar> values =
          neuron_sizes(task.activation(each.objective->student), task.standard_teacher).values;
      for (Index q = 0; q < values.size(); ++q) {
        const Scalar term = sqrt(each.weight) * abs(task.standard_teacher.top(q)) * values(q);
        if (term > Scalar(0) && (weakest == Scalar(0) || term < weakest)) weakest = term;
      }
    }
    return weakest;
  }

  /// The median length, unless most students vanish. Then the error √(2J) stands for it, and without Units the size 1
  /// of a parameter.
  Scalar ordinary_student(const Problem<Scalar>& problem, const Matrix<Scalar>& center) const {
    using std::abs, std::sqrt;
    Vector<Scalar> all = column_norms(lengths_);
    Scalar* const median = all.data() + (all.size() - 1) / 2;
    std::nth_element(all.data(), median, all.data() + all.size());
    const Scalar other = problem.traits().units ? Scalar(sqrt(2 * abs(problem.loss(center)))) : largest_entry(slopes_);
    return std::min<Scalar>(all.mean(), (std::max)(*median, other));
  }

  const Model<Scalar>& model_;
  Matrix<Scalar> center_;  ///< untied, as are the next two
  Matrix<Scalar> slopes_;
  Matrix<Scalar> lengths_;
  Scalar least_length_;
};

}  // namespace popgrad::detail
