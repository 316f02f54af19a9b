/// The loss of one student on several tasks, and its derivatives.
///
/// Tasks with the same inputs and head are pooled. With W = Σ wₘ and the mean teacher t = Σ wₘ tₘ / W,
///
///   Σ wₘ ½ E (f − tₘ)² = W ½ E (f − t)² + Σ wₘ ½ E (tₘ − t)²,
///
/// so they take one sum over the pairs of students, and a constant.
#pragma once

#include <deque>

#include "popgrad/landscape/engine/task_loss.hpp"
#include "popgrad/landscape/mixture/fit.hpp"

namespace popgrad::detail {

template <class Scalar>
bool is_same_law(const GaussianInputs<Scalar>& first, const GaussianInputs<Scalar>& second) {
  const Index d = (std::max)(first.mean().size(), second.mean().size());
  return or_constant(first.mean(), d, 0) == or_constant(second.mean(), d, 0) && first.root().is_same_as(second.root());
}

/// The columns that are not zero, without those that repeat an earlier one.
template <class Scalar>
Matrix<Scalar> distinct_columns(Matrix<Scalar> columns) {
  Index count = 0;
  for (Index p = 0; p < columns.cols(); ++p) {
    Index q = 0;
    while (q < count && columns.col(q) != columns.col(p)) ++q;
    if (q == count && !columns.col(p).isZero(0)) columns.col(count++) = columns.col(p);
  }
  return columns.leftCols(count);
}

/// The sum of two networks, whose top weights and biases are written out.
template <class Scalar>
Network<Scalar> joined(const Network<Scalar>& first, const Network<Scalar>& second) {
  const Index count = first.top.size() + second.top.size();
  Network<Scalar> both{side_by_side(first.weights, second.weights), Vector<Scalar>(count), Vector<Scalar>(count),
                       first.output_bias + second.output_bias};
  both.top << first.top, second.top;
  both.biases << first.biases, second.biases;
  return both;
}

/// Its student's output bias counts as fixed, since an optimal one belongs to the head and not to the pool.
template <class Scalar>
struct Pool {
  Scalar weight{0};
  Index head;
  Student<Scalar> student;
  Task<Scalar> task;
  TaskLoss<Scalar> sums;
  Scalar spread{0};  ///< Σ wₘ ½ E (tₘ − t)²

  explicit Pool(const WeightedTasks<Scalar>& members)
      : head(members[0].head),
        student(with_fixed_bias(members[0].objective->student)),
        task(mean_task(members)),
        sums("mixture", student, task) {
    for (const WeightedTask<Scalar>& each : members) weight += each.weight;
    if (members.size() == 1) return;
    // The identity above, for a constant f.
    const Network<Scalar> constant{Matrix<Scalar>::Zero(task.standard_teacher.weights.rows(), 1),
                                   Vector<Scalar>::Zero(1), Vector<Scalar>::Zero(1), task.teacher.output_bias};
    for (const WeightedTask<Scalar>& each : members) {
      const Task<Scalar> alone{each.objective->task.teacher, task.inputs, task.own_activation};
      spread += each.weight * TaskLoss<Scalar>("mixture", student, alone).summed_loss("mixture", constant);
    }
    spread = std::max<Scalar>(Scalar(0), spread - weight * sums.summed_loss("mixture", constant));
  }

  static bool may_join(const WeightedTask<Scalar>& one, const WeightedTask<Scalar>& other) {
    const Task<Scalar>& first = one.objective->task;
    const Task<Scalar>& second = other.objective->task;
    return one.head == other.head && is_same_law(first.inputs, second.inputs) &&
           first.own_activation.has_value() == second.own_activation.has_value() &&
           (!first.own_activation || first.own_activation->is_same_as(*second.own_activation));
  }

 private:
  static Student<Scalar> with_fixed_bias(Student<Scalar> own) {
    own.output_bias = OutputBias::fixed;
    return own;
  }

  static Task<Scalar> mean_task(const WeightedTasks<Scalar>& members) {
    const Task<Scalar>& first = members[0].objective->task;
    Scalar total(0);
    for (const WeightedTask<Scalar>& each : members) total += each.weight;
    Network<Scalar> teacher{Matrix<Scalar>(first.dimension(), 0)};
    for (const WeightedTask<Scalar>& each : members) {
      Network<Scalar> own = standardised(each.objective->task.teacher, {});
      own.top *= each.weight / total;
      own.output_bias *= each.weight / total;
      teacher = joined(teacher, own);
    }
    return {std::move(teacher), first.inputs, first.own_activation};
  }
};

/// The tasks of positive weight, in pools. Each method takes the name of the public call, for its errors.
template <class Scalar>
class Pools {
 public:
  using Point = Matrix<Scalar>;

  explicit Pools(const WeightedTasks<Scalar>& tasks)
      : layout_(tasks[0].objective->student.layout),
        is_centred_(tasks[0].objective->student.output_bias == OutputBias::optimal) {
    std::vector<WeightedTasks<Scalar>> groups;
    Index heads = 0;
    for (const WeightedTask<Scalar>& each : tasks) {
      heads = (std::max)(heads, each.head + 1);
      if (each.weight == 0) continue;
      const auto fits = [&](const WeightedTasks<Scalar>& group) { return Pool<Scalar>::may_join(group[0], each); };
      const auto group = std::find_if(groups.begin(), groups.end(), fits);
      (group == groups.end() ? groups.emplace_back() : *group).push_back(each);
    }
    if (layout_.heads > 0) layout_.heads = heads;
    head_weights_.setZero(heads);
    for (const WeightedTasks<Scalar>& group : groups) head_weights_(group[0].head) += pools_.emplace_back(group).weight;
  }

  auto begin() const { return pools_.begin(); }
  auto end() const { return pools_.end(); }
  const Layout& layout() const { return layout_; }
  bool is_centred() const { return is_centred_; }

  /// For each head, the sum of its tasks' weights.
  const Vector<Scalar>& head_weights() const { return head_weights_; }

  /// The student that each pool sees, with the optimal output bias if that is asked for.
  std::vector<Network<Scalar>> students(const char* function, const Point& point) const {
    std::vector<Network<Scalar>> seen;
    Vector<Scalar> mean_errors = Vector<Scalar>::Zero(head_weights_.size());
    for (const Pool<Scalar>& pool : pools_) {
      seen.push_back(pool.student.at(layout_.of_head(point, pool.head)));
      if (!is_centred_) continue;
      seen.back().output_bias = Scalar(0);
      mean_errors(pool.head) += share_of(pool) * pool.sums.mean_error(function, seen.back());
    }
    for (std::size_t n = 0; is_centred_ && n < seen.size(); ++n) seen[n].output_bias = -mean_errors(pools_[n].head);
    return seen;
  }

  Scalar loss(const Point& point) const {
    Scalar total(0);
    visit("loss", point, [&](const Pool<Scalar>& pool, Network<Scalar>&& student) {
      total += pool.weight * pool.sums.loss("loss", std::move(student)) + pool.spread;
    });
    return total;
  }

  /// The loss is stationary in an optimal output bias, which so adds no term.
  Point gradient(const Point& point) const {
    Point total = Point::Zero(point.rows(), point.cols());
    visit("gradient", point, [&](const Pool<Scalar>& pool, Network<Scalar>&& student) {
      add(pool, pool.weight, pool.sums.gradient("gradient", std::move(student)), total);
    });
    return total;
  }

  /// The optimal output bias of a head of weight W takes W ∇E r ∇E rᵀ off it, where r is that head's error.
  Matrix<Scalar> hessian(const Point& point) const {
    Matrix<Scalar> total = Matrix<Scalar>::Zero(point.size(), point.size());
    visit("hessian", point, [&](const Pool<Scalar>& pool, Network<Scalar>&& student) {
      const Matrix<Scalar> own = pool.sums.hessian("hessian", std::move(student));
      const Index rows = pool.student.layout.rows();
      std::vector<Index> places(own.rows());
      for (Index n = 0; n < own.rows(); ++n) places[n] = n / rows * point.rows() + layout_.row_of(n % rows, pool.head);
      for (Index j = 0; j < own.cols(); ++j) {
        for (Index i = 0; i < own.rows(); ++i) total(places[i], places[j]) += pool.weight * own(i, j);
      }
    });
    for (const Point& slope : mean_slopes("hessian", point))
      total -= stacked(slope).lazyProduct(stacked(slope).transpose());
    return total;
  }

  Point hessian_times(const Point& point, const Point& direction) const {
    const char* function = "hessian_times";
    Point total = Point::Zero(point.rows(), point.cols());
    visit(function, point, [&](const Pool<Scalar>& pool, Network<Scalar>&& student) {
      const Point move = layout_.of_head(direction, pool.head);
      add(pool, pool.weight, pool.sums.hessian_times(function, std::move(student), move), total);
    });
    for (const Point& slope : mean_slopes(function, point)) total -= slope * stacked(slope).dot(stacked(direction));
    return total;
  }

  /// The root of Σ wₘ E (f − g)², for the outputs f and g at two points.
  Scalar distance(const Point& first, const Point& second) const {
    using std::sqrt;
    const char* function = "function_distance";
    const std::vector<Network<Scalar>> others = students(function, second);
    auto next = others.begin();
    Scalar total(0);
    visit(function, first, [&](const Pool<Scalar>& pool, Network<Scalar>&& student) {
      const Task<Scalar> other{standardised(*next++, pool.task.inputs)};
      total += pool.weight * TaskLoss<Scalar>(function, pool.student, other)
                                 .summed_loss(function, standardised(std::move(student), pool.task.inputs));
    });
    return sqrt(2 * total);
  }

 private:
  Scalar share_of(const Pool<Scalar>& pool) const { return pool.weight / head_weights_(pool.head); }

  template <class Visit>
  void visit(const char* function, const Point& point, const Visit& body) const {
    std::vector<Network<Scalar>> seen = students(function, point);
    for (std::size_t n = 0; n < seen.size(); ++n) body(pools_[n], std::move(seen[n]));
  }

  void add(const Pool<Scalar>& pool, const Scalar& factor, const Point& own, Point& total) const {
    for (Index i = 0; i < own.cols(); ++i) {
      for (Index r = 0; r < own.rows(); ++r) total(layout_.row_of(r, pool.head), i) += factor * own(r, i);
    }
  }

  /// √W ∇E r for each head, if the output bias is optimal.
  std::vector<Point> mean_slopes(const char* function, const Point& point) const {
    using std::sqrt;
    if (!is_centred_) return {};
    std::vector<Point> slopes(head_weights_.size(), Point::Zero(point.rows(), point.cols()));
    for (const Pool<Scalar>& pool : pools_) {
      const Point own = pool.sums.mean_gradient(function, pool.student.at(layout_.of_head(point, pool.head)));
      add(pool, Scalar(pool.weight / sqrt(head_weights_(pool.head))), own, slopes[pool.head]);
    }
    return slopes;
  }

  Layout layout_;
  bool is_centred_;
  Vector<Scalar> head_weights_;
  std::deque<Pool<Scalar>> pools_;  ///< they refer to their own members, and so must not move
};

}  // namespace popgrad::detail
