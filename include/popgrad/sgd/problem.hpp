/// Online SGD works in doubles, on a model of Gaussian tasks.
#pragma once

#include "popgrad/landscape/model/problem.hpp"
#include "popgrad/landscape/model/task_objective.hpp"

namespace popgrad::detail {

template <class To, class From>
Student<To> cast(const Student<From>& student) {
  return {student.layout, AnyActivation<To>(student.activation), cast<To>(student.fixed), student.output_bias};
}

template <class To, class From>
Task<To> cast(const Task<From>& task) {
  const auto converted = [](const Matrix<From>& entries) -> Matrix<To> { return entries.template cast<To>(); };
  return {cast<To>(task.teacher),
          inputs_with_root<To>(task.inputs.mean().template cast<To>(),
                               task.inputs.root().template mapped<To>(converted), task.inputs.origin()),
          task.own_activation ? std::optional(AnyActivation<To>(*task.own_activation)) : std::nullopt};
}

/// The objective of another scalar, with its own digits.
template <class Real, class Scalar>
class ConvertedTask final : public TaskObjective<Real> {
 public:
  using Point = Matrix<Real>;

  explicit ConvertedTask(std::shared_ptr<const Objective<Scalar>> own)
      : TaskObjective<Real>(cast<Real>(own->as_task()->student), cast<Real>(own->as_task()->task)),
        own_(std::move(own)) {}

  Real loss(const Point& point) const override { return static_cast<Real>(own_->loss(in_own(point))); }
  Point hessian(const Point& point) const override { return own_->hessian(in_own(point)).template cast<Real>(); }
  Point hessian_times(const Point& point, const Point& direction) const override {
    return own_->hessian_times(in_own(point), in_own(direction)).template cast<Real>();
  }

  void gradient(const Point& point, Point& result) const override {
    Matrix<Scalar> slope(point.rows(), point.cols());
    own_->gradient(in_own(point), slope);
    result = slope.template cast<Real>();
  }

  Real loss_between(const Network<Real>& first, const Network<Real>& second, bool is_teacher) const override {
    return static_cast<Real>(own_->as_task()->loss_between(cast<Scalar>(first), cast<Scalar>(second), is_teacher));
  }

  typename Objective<Real>::Shared with(Student<Real> other_student, Task<Real> other_task) const override {
    return std::make_shared<ConvertedTask>(
        own_->as_task()->with(cast<Scalar>(other_student), cast<Scalar>(other_task)));
  }

 private:
  static Matrix<Scalar> in_own(const Point& point) { return point.template cast<Scalar>(); }

  std::shared_ptr<const Objective<Scalar>> own_;
};

/// Checks the landscape and the point in the name of `function`, and moves the point onto the constraint.
template <class Scalar>
void check_sgd_start(const char* function, const Problem<Scalar>& problem, Matrix<Scalar>& point) {
  const Model<Scalar>& model = problem.model();
  if (model.objective->samples())
    throw_invalid_argument(function, "the landscape is a training set; it must be a population's");
  if (model.basis || model.objective->tasks().empty()) {
    throw_invalid_argument(function, "the landscape has no network to draw samples for; it must be a Landscape, a ",
                           "NetworkLandscape or a mixture, with no wrapper but with_weight_decay, ",
                           "with_learning_rates and on_sphere");
  }
  if (model.objective->as_task()) model.objective->as_task()->student.check(function, "point", point);
  problem.check(function, point);
  problem.retract(point);
}

/// The choices of a model that passes that check, in the scalar in which SGD works.
template <class Real>
struct SampledModel {
  std::vector<WeightedTask<Real>> tasks;
  Penalty<Real> penalty;
  LayerRates rates;
  bool is_on_sphere;

  template <class Scalar>
  explicit SampledModel(const Model<Scalar>& model)
      : penalty{model.penalty.decay, {}, static_cast<Real>(model.penalty.constant)},
        rates(model.rates),
        is_on_sphere(model.constraint.is_sphere()) {
    for (const WeightedTask<Scalar>& each : model.objective->tasks()) {
      if constexpr (std::is_same_v<Scalar, Real>) {
        tasks.push_back(each);
      } else {
        tasks.push_back(
            {static_cast<Real>(each.weight), each.head, std::make_shared<ConvertedTask<Real, Scalar>>(each.objective)});
      }
    }
  }

  const Student<Real>& student() const { return tasks[0].objective->student; }

  Index heads() const {
    Index count = 0;
    for (const WeightedTask<Real>& each : tasks) count = (std::max)(count, each.head + 1);
    return count;
  }

  Layout layout() const {
    return Layout::of(student().layout.trained(), tasks[0].objective->task.dimension(), heads());
  }
};

}  // namespace popgrad::detail
