/// Whether the loss can fall by a ReLU neuron that is zero, where it has no Hessian.
///
/// With the error e, a new neuron (t u, a) changes the loss by t a c(u) to first order, where c(u) = E[e σ(u·x)]. Under
/// the decays λ of its top weight and Λ of its first layer it also costs at least t |a| √(λ uᵀΛ u). There is no way out
/// if the sum is negative for no u. It is 0 at each live neuron, with which the new one may share its weight.
#pragma once

#include <array>

#include "popgrad/landscape/model/task_objective.hpp"
#include "popgrad/solve/shared/frame.hpp"
#include "popgrad/solve/shared/scaled_hessian.hpp"

namespace popgrad::detail {

/// Whether the argument above applies. A top weight that is free to take either sign at no cost always has a way out.
template <class Scalar>
bool may_hold_zero_neurons(const Problem<Scalar>& problem) {
  const Model<Scalar>& model = problem.model();
  const std::vector<WeightedTask<Scalar>> tasks = model.objective->tasks();
  if (tasks.empty() || model.basis || model.constraint.exists()) return false;
  const Student<Scalar>& student = tasks[0].objective->student;
  const Layout layout = model.layout(problem.traits().rows);
  // Only a single task can be restated for some of its fixed top weights.
  if (!student.activation.is_homogeneous() || layout.heads > 1 || (student.width() > 0 && !model.objective->as_task()))
    return false;
  const LayerDecay& decay = model.penalty.decay;
  return layout.weights > 0 && (layout.heads == 0 || (decay.top > 0 && decay.weights > 0));
}

template <class Scalar>
Matrix<Scalar> columns_of(const Matrix<Scalar>& point, const std::vector<Index>& neurons) {
  Matrix<Scalar> part(point.rows(), static_cast<Index>(neurons.size()));
  for (Index n = 0; n < part.cols(); ++n) part.col(n) = point.col(neurons[n]);
  return part;
}

/// The landscape of these neurons alone, if it `may_hold_zero_neurons`.
template <class Scalar>
Problem<Scalar> landscape_of(const Problem<Scalar>& problem, const std::vector<Index>& neurons) {
  if (!problem.model().objective->as_task()) return problem;
  Model<Scalar> model = problem.model();
  const TaskObjective<Scalar>& known = *model.objective->as_task();
  Student<Scalar> student = known.student;
  for (Vector<Scalar>* fixed : {&student.fixed.top, &student.fixed.biases}) {
    if (fixed->size() == 0) continue;
    const Vector<Scalar> all = *fixed;
    fixed->resize(static_cast<Index>(neurons.size()));
    for (Index n = 0; n < fixed->size(); ++n) (*fixed)(n) = all(neurons[n]);
  }
  model.objective = known.with(std::move(student), known.task);
  model.objective_traits = model.objective->traits();
  return Problem<Scalar>(std::move(model));
}

/// Looks for a direction u in which the last neuron of a point, which is zero, lowers the loss. It descends on the
/// sphere from beside each live neuron and teacher, from their opposites, and from random directions.
template <class Scalar>
class WayOut {
 public:
  using Point = Matrix<Scalar>;

  WayOut(const Problem<Scalar>& landscape, const Point& point)
      : frame_(landscape, point),
        model_(frame_.problem().model()),
        layout_(model_.layout(frame_.start().rows())),
        probe_(frame_.start()),
        gradient_(probe_),
        last_(probe_.cols() - 1) {}

  bool exists() {
    constexpr Index random_starts = 8;
    const Point teachers = layout_.pack(model_.objective_traits.teacher);
    std::mt19937_64 engine(1);
    for (int sign = 1; sign >= (layout_.heads > 0 ? -1 : 1); sign -= 2) {
      if (layout_.heads > 0) probe_(layout_.top_row(), last_) = Scalar(sign);
      probe_.col(last_).head(layout_.weights).setZero();
      const Units<Scalar> units = model_.objective_traits.units(probe_);
      output_ = units.output;
      slopes_ = units.slopes.col(last_);
      if (layout_.heads > 0) slopes_(layout_.top_row()) = Scalar(0);
      for (Index n = 0; n < last_ + teachers.cols() + random_starts; ++n) {
        Point guide = Point::Zero(probe_.rows(), 1);
        if (n < last_) guide = probe_.col(n);
        if (n >= last_ && n < last_ + teachers.cols()) guide = teachers.col(n - last_);
        const Point start =
            unit(guide.cwiseProduct(slopes_)) + unit(random_entries<Scalar>(guide.rows(), 1, engine)) / Scalar(8);
        if (falls_from(unit(start)) || falls_from(unit(-start))) return true;
      }
    }
    return false;
  }

 private:
  /// Of D u, with 0 for the top weight.
  Point unit(Point direction) const {
    for (Index r = 0; r < direction.size(); ++r) {
      if (!(slopes_(r) > Scalar(0))) direction(r) = Scalar(0);
    }
    if (direction.norm() > Scalar(0)) direction /= direction.norm();
    return direction;
  }

  /// The gradient of the sum in D u. The sum is homogeneous, so it is that times D u.
  Point slope_at(const Point& direction) {
    using std::sqrt;
    const Point u = over_slopes(direction, slopes_);
    Point decayed = Point::Zero(u.rows(), 1);
    model_.penalty.add_times(layout_, u, decayed);
    const Scalar cost = sqrt(Scalar(model_.penalty.decay.top) * decayed.cwiseProduct(u).sum());
    for (Index r = 0; r < u.size(); ++r) {
      if (slopes_(r) > Scalar(0)) probe_(r, last_) = u(r) * epsilon<Scalar>() * output_;
    }
    model_.objective->gradient(probe_, gradient_);
    Point slope = gradient_.col(last_);
    if (cost > Scalar(0)) slope += decayed * Scalar(Scalar(model_.penalty.decay.top) / cost);
    return over_slopes(slope, slopes_);
  }

  bool falls_from(Point direction) {
    using std::pow;
    const Scalar error = 4 * pow(epsilon<Scalar>(), Scalar(0.7)) * output_;
    Point slope = slope_at(direction);
    Scalar value = slope.cwiseProduct(direction).sum();
    Scalar angle(0.125);
    for (int n = 0; n < 200 && value >= -error; ++n) {
      const Point along = slope - direction * value;
      if (!(along.norm() * angle > error / 16)) break;
      const Point trial = unit(direction - along * Scalar(angle / along.norm()));
      const Point next = slope_at(trial);
      const bool is_lower = next.cwiseProduct(trial).sum() < value;
      angle = std::min<Scalar>(Scalar(0.5), angle * Scalar(is_lower ? 1.5 : 0.4));
      if (!is_lower) continue;
      direction = trial;
      slope = next;
      value = slope.cwiseProduct(direction).sum();
    }
    return value < -error;
  }

  Frame<Scalar> frame_;
  const Model<Scalar>& model_;
  Layout layout_;
  Point probe_;
  Point gradient_;
  Index last_;
  Point slopes_;
  Scalar output_{0};
};

/// Whether any of the `zeros` has a way out, beside the `live` neurons. Only the sign of a top weight matters.
template <class Scalar>
bool has_way_out(const Problem<Scalar>& landscape, const Matrix<Scalar>& point, std::vector<Index> live,
                 const std::vector<Index>& zeros) {
  const Vector<Scalar> top = landscape.model().objective->tasks()[0].objective->student.fixed.top;
  std::array<bool, 2> is_tested{};
  live.emplace_back();
  for (const Index i : zeros) {
    if (top.size() > 0 && top(i) == Scalar(0)) continue;
    if (std::exchange(is_tested[top.size() > 0 && top(i) < Scalar(0) ? 1 : 0], true)) continue;
    live.back() = i;
    const Problem<Scalar> part = landscape_of(landscape, live);
    if (WayOut<Scalar>(part, columns_of(point, live)).exists()) return true;
  }
  return false;
}

}  // namespace popgrad::detail
