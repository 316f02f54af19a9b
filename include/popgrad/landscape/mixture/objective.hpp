/// The objective of one student on several Gaussian tasks, with its traits.
#pragma once

#include "popgrad/landscape/mixture/symmetries.hpp"
#include "popgrad/landscape/model/network_objective.hpp"

namespace popgrad::detail {

template <class Scalar>
class MixtureObjective final : public Objective<Scalar> {
 public:
  using Point = Matrix<Scalar>;
  using Shared = typename Objective<Scalar>::Shared;

  /// The tasks must fit together.
  explicit MixtureObjective(WeightedTasks<Scalar> tasks);

  const Layout& layout() const { return pools_.layout(); }

  Network<Scalar> network(const Point& point, Index head) const;
  Vector<Scalar> task_losses(const Point& point) const;

  Scalar loss(const Point& point) const override;
  void gradient(const Point& point, Point& result) const override;
  Matrix<Scalar> hessian(const Point& point) const override;
  Point hessian_times(const Point& point, const Point& direction) const override;
  LandscapeTraits<Scalar> traits() const override;
  std::vector<Symmetry<Scalar>> symmetries(const Point& point, const Scalar& tolerance, Freedom freedom) const override;
  Shared in_span(const Matrix<Scalar>& basis) const override;
  std::optional<Rescaled<Shared>> rescaled(const Point& point) const override;
  WeightedTasks<Scalar> tasks() const override { return tasks_; }
  Point teachers_copy() const override;

 private:
  /// That of the task which fixes the width, if any does.
  const TaskObjective<Scalar>& widest() const {
    const auto is_narrower = [](const WeightedTask<Scalar>& a, const WeightedTask<Scalar>& b) {
      return a.objective->student.width() < b.objective->student.width();
    };
    return *std::max_element(tasks_.begin(), tasks_.end(), is_narrower)->objective;
  }

  void check(const char* function, const Point& point) const {
    check_shape(function, "parameters", point, layout().rows(),
                width_ > 0 || layout().weights == 0 ? width_ : point.cols());
    if (!is_finite(point.sum())) check_finite(function, "parameters", point);
  }

  Units<Scalar> units(const Point& point) const;
  Vector<Scalar> least_kink_distances(const Point& point) const;
  bool has_zero_loss(Index width) const;
  Matrix<Scalar> span() const;
  std::string description() const;

  WeightedTasks<Scalar> tasks_;
  Pools<Scalar> pools_;
  Index width_;
  std::vector<TaskUnits<Scalar>> task_units_;
  Vector<Scalar> mean_labels_;  ///< for each head, the mean of its teachers' output biases
};

// The members below are not inline, so that a program which links popgrad::compiled compiles none of them.

template <class Scalar>
MixtureObjective<Scalar>::MixtureObjective(WeightedTasks<Scalar> tasks)
    : tasks_(std::move(tasks)),
      pools_(tasks_),
      width_(widest().student.width()),
      mean_labels_(Vector<Scalar>::Zero(pools_.head_weights().size())) {
  for (const WeightedTask<Scalar>& each : tasks_)
    task_units_.emplace_back(each.objective->student, each.objective->task);
  for (const Pool<Scalar>& pool : pools_)
    mean_labels_(pool.head) += pool.weight / pools_.head_weights()(pool.head) * pool.task.teacher.output_bias;
}

template <class Scalar>
Network<Scalar> MixtureObjective<Scalar>::network(const Point& point, Index head) const {
  check("network", point);
  const Index heads = pools_.head_weights().size();
  check_option(head >= 0 && head < heads, "network", "head", head, concatenate("from 0 to ", heads - 1).c_str());
  const auto has_head = [&](const auto& each) { return each.head == head; };
  const auto pool = std::find_if(pools_.begin(), pools_.end(), has_head);
  if (pool != pools_.end()) return pools_.students("network", point)[pool - pools_.begin()];
  return std::find_if(tasks_.begin(), tasks_.end(), has_head)->objective->student.at(layout().of_head(point, head));
}

template <class Scalar>
Vector<Scalar> MixtureObjective<Scalar>::task_losses(const Point& point) const {
  const char* function = "task_losses";
  check(function, point);
  std::vector<Network<Scalar>> students;
  for (Index head = 0; head < pools_.head_weights().size(); ++head) students.push_back(network(point, head));
  Vector<Scalar> losses(static_cast<Index>(tasks_.size()));
  for (Index m = 0; m < losses.size(); ++m) {
    Student<Scalar> student = tasks_[m].objective->student;
    student.output_bias = OutputBias::fixed;
    losses(m) = TaskLoss<Scalar>(function, student, tasks_[m].objective->task).loss(function, students[tasks_[m].head]);
  }
  return losses;
}

template <class Scalar>
Scalar MixtureObjective<Scalar>::loss(const Point& point) const {
  check("loss", point);
  return pools_.loss(point);
}

template <class Scalar>
void MixtureObjective<Scalar>::gradient(const Point& point, Point& result) const {
  check("gradient", point);
  result = pools_.gradient(point);
}

template <class Scalar>
Matrix<Scalar> MixtureObjective<Scalar>::hessian(const Point& point) const {
  check("hessian", point);
  check_hessian_size("hessian", point.rows(), point.cols());
  return pools_.hessian(point);
}

template <class Scalar>
Matrix<Scalar> MixtureObjective<Scalar>::hessian_times(const Point& point, const Point& direction) const {
  const char* function = "hessian_times";
  check(function, point);
  check_shape(function, "direction", direction, point.rows(), point.cols());
  if (!is_finite(direction.sum())) check_finite(function, "direction", direction);
  return pools_.hessian_times(point, direction);
}

template <class Scalar>
LandscapeTraits<Scalar> MixtureObjective<Scalar>::traits() const {
  const auto self = std::static_pointer_cast<const MixtureObjective>(this->shared_from_this());
  LandscapeTraits<Scalar> traits = student_traits(widest().student, widest().task.dimension());
  traits.check = [self](const char* function, const Point& point) { self->check(function, point); };
  traits.units = [self](const Point& point) { return self->units(point); };
  traits.kink_distances = [self](const Point& point) { return self->least_kink_distances(point); };
  traits.canonical_form = [self](const Point& point, const Scalar& tolerance) {
    return mixture_form(self->pools_, point, tolerance);
  };
  traits.function_distance = [self](const Point& a, const Point& b) { return self->pools_.distance(a, b); };
  traits.reaches_zero_loss = [self](Index width) { return self->has_zero_loss(width); };
  if (layout().weights > 0) traits.span = span();
  traits.rows = layout().rows();
  traits.heads = std::max<Index>(1, layout().heads);
  traits.teacher.weights.resize(traits.dimension, 0);
  for (const WeightedTask<Scalar>& each : tasks_)
    traits.teacher = joined(traits.teacher, standardised(each.objective->task.teacher, {}));
  traits.teacher.output_bias = Scalar(0);
  if (traits.students == 0) traits.students = distinct_columns(traits.teacher.weights).cols();
  traits.description = description();
  return traits;
}

template <class Scalar>
std::vector<Symmetry<Scalar>> MixtureObjective<Scalar>::symmetries(const Point& point, const Scalar& tolerance,
                                                                   Freedom freedom) const {
  return mixture_symmetries(pools_, point, tolerance, freedom);
}

template <class Scalar>
auto MixtureObjective<Scalar>::in_span(const Matrix<Scalar>& basis) const -> Shared {
  WeightedTasks<Scalar> smaller = tasks_;
  for (WeightedTask<Scalar>& each : smaller)
    each.objective = std::static_pointer_cast<const TaskObjective<Scalar>>(each.objective->in_span(basis));
  return std::make_shared<MixtureObjective>(std::move(smaller));
}

/// The task with the largest output sets the units.
template <class Scalar>
auto MixtureObjective<Scalar>::rescaled([[maybe_unused]] const Point& point) const -> std::optional<Rescaled<Shared>> {
  if constexpr (std::is_floating_point_v<Scalar>) {
    std::optional<SafeUnits> chosen;
    int largest = exponent_of_zero;
    for (const Pool<Scalar>& pool : pools_) {
      const std::optional<SafeUnits> own = safe_units(pool.student, pool.task, layout().of_head(point, pool.head));
      const int output = own ? own->own.output() : 0;
      if (output > largest) chosen = own;
      largest = (std::max)(largest, output);
    }
    if (!chosen) return std::nullopt;
    WeightedTasks<Scalar> scaled = tasks_;
    for (WeightedTask<Scalar>& each : scaled) {
      const TaskObjective<Scalar>& own = *each.objective;
      SafeUnits units = *chosen;
      if (!own.task.activation(own.student).is_homogeneous()) units.teacher = {largest, 0};
      each.objective =
          std::make_shared<NetworkObjective<Scalar>>(units.of(own.student, point.cols()), units.of(own.task));
    }
    return {{std::make_shared<MixtureObjective>(std::move(scaled)), chosen->rescaling(layout())}};
  } else {
    return std::nullopt;
  }
}

/// The residual is the list of the tasks' errors, each times the root of its weight.
template <class Scalar>
Units<Scalar> MixtureObjective<Scalar>::units(const Point& point) const {
  using std::abs, std::hypot, std::sqrt;
  const Point zero = Point::Zero(point.rows(), point.cols());
  Units<Scalar> total{Scalar(0), zero, zero};
  total.zero_loss = Scalar(0);
  for (std::size_t m = 0; m < tasks_.size(); ++m) {
    const WeightedTask<Scalar>& each = tasks_[m];
    if (each.weight == 0) continue;
    // An optimal output bias takes away only the mean of the head's labels.
    const Scalar offset = abs(each.objective->task.teacher.output_bias - mean_labels_(each.head));
    const Units<Scalar> own =
        task_units_[m](layout().of_head(point, each.head), pools_.is_centred() ? offset : Scalar(0));
    const Scalar root = sqrt(each.weight);
    for (Index n = 0; n < own.slopes.size(); ++n) {
      const Index at = n / own.slopes.rows() * point.rows() + layout().row_of(n % own.slopes.rows(), each.head);
      total.slopes(at) = hypot(total.slopes(at), Scalar(root * own.slopes(n)));
      total.typical_slopes(at) = hypot(total.typical_slopes(at), Scalar(root * own.typical_slopes(n)));
    }
    total.output = hypot(total.output, Scalar(root * own.output));
    total.curvature = (std::max)(total.curvature, own.curvature);
    total.length = hypot(total.length, Scalar(own.length * sqrt(each.weight / pools_.head_weights().sum())));
    *total.zero_loss += each.weight * *own.zero_loss;
    total.resolves_teacher = total.resolves_teacher && own.resolves_teacher;
  }
  return total;
}

template <class Scalar>
Vector<Scalar> MixtureObjective<Scalar>::least_kink_distances(const Point& point) const {
  Vector<Scalar> least;
  for (const Pool<Scalar>& pool : pools_) {
    const Vector<Scalar> own =
        kink_distances(pool.student, pool.task.standard(pool.student, layout().of_head(point, pool.head)));
    least = least.size() == 0 ? own : Vector<Scalar>(least.cwiseMin(own));
  }
  return least;
}

template <class Scalar>
bool MixtureObjective<Scalar>::has_zero_loss(Index width) const {
  const Index heads = pools_.head_weights().size();
  const auto copy = TeachersCopy<Scalar>::of(tasks_, heads);
  if (!copy || (heads > 1 && layout().heads == 0)) return false;
  const Student<Scalar>& student = widest().student;
  return can_copy(student, standardised(student.at(Point::Zero(student.layout.rows(), width)), {}), copy->neurons);
}

template <class Scalar>
Matrix<Scalar> MixtureObjective<Scalar>::teachers_copy() const {
  const auto copy = TeachersCopy<Scalar>::of(tasks_, pools_.head_weights().size());
  if (!copy) return {};
  Point point = layout().pack(copy->neurons);
  point.middleRows(layout().top_row(), layout().heads) = copy->tops.topRows(layout().heads);
  return point;
}

template <class Scalar>
Matrix<Scalar> MixtureObjective<Scalar>::span() const {
  Matrix<Scalar> columns(layout().weights, 0);
  for (const WeightedTask<Scalar>& each : tasks_) {
    const Matrix<Scalar> own = each.objective->task.span();
    if (own.rows() == 0) return {};
    columns = side_by_side(columns, own);
  }
  return distinct_columns(columns);
}

template <class Scalar>
std::string MixtureObjective<Scalar>::description() const {
  Digest digest;
  for (const WeightedTask<Scalar>& each : tasks_) {
    const TaskObjective<Scalar>& own = *each.objective;
    for (const Scalar& number : {each.weight, Scalar(each.head), Scalar(own.task.teacher.weights.cols()),
                                 own.task.teacher.output_bias, own.student.fixed.output_bias}) {
      digest.add(static_cast<double>(number));
    }
    digest.add_entries(own.student.fixed.top);
    for (const char letter : own.description()) digest.add(letter);
  }
  return concatenate("a mixture of ", tasks_.size(), " tasks", digest.text(), ", the first with ",
                     tasks_[0].objective->description());
}

}  // namespace popgrad::detail
