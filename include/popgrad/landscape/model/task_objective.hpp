/// The objective of a student on one Gaussian task. All its traits are derived from those two.
#pragma once

#include "popgrad/landscape/structure/symmetries.hpp"
#include "popgrad/landscape/structure/transforms.hpp"
#include "popgrad/landscape/structure/zero_loss.hpp"

namespace popgrad::detail {

/// The traits that hold on any data.
template <class Scalar>
LandscapeTraits<Scalar> student_traits(const Student<Scalar>& student, Index dimension) {
  using std::sqrt;
  LandscapeTraits<Scalar> traits;
  traits.layers = student.layout.trained();
  // Under a homogeneous activation, c = √½ keeps the norm of each layer.
  const bool homogeneous = student.activation.is_homogeneous();
  if (student.width() == 0 && traits.layers.weights && (homogeneous || traits.layers.top)) {
    traits.split_scale = !homogeneous ? Scalar(1) : traits.layers.top ? Scalar(sqrt(Scalar(0.5))) : Scalar(0.5);
  }
  traits.rows = student.layout.rows();
  traits.students = student.width();
  traits.dimension = dimension;
  return traits;
}

inline std::string training_description(const Layout& layout) {
  const Trained trained = layout.trained();
  return concatenate(", training", trained.weights ? " weights" : "", trained.top ? " top" : "",
                     trained.biases ? " biases" : "");
}

/// A derived class adds the sums that evaluate it.
template <class Scalar>
class TaskObjective : public Objective<Scalar> {
 public:
  using Point = Matrix<Scalar>;
  using Shared = typename Objective<Scalar>::Shared;

  const Student<Scalar> student;
  const Task<Scalar> task;

  TaskObjective(Student<Scalar> its_student, Task<Scalar> its_task)
      : student(std::move(its_student)), task(std::move(its_task)) {}

  /// The loss on standard inputs of a student against another, or against a network with the teacher's activation.
  virtual Scalar loss_between(const Network<Scalar>& first, const Network<Scalar>& second,
                              bool second_is_teacher) const = 0;

  /// The same kind of objective, in other coordinates.
  virtual Shared with(Student<Scalar> other_student, Task<Scalar> other_task) const = 0;

  virtual void check(const char* function, const Point& point) const { student.check(function, "parameters", point); }

  LandscapeTraits<Scalar> traits() const override {
    using std::sqrt;
    const auto self = std::static_pointer_cast<const TaskObjective>(this->shared_from_this());
    LandscapeTraits<Scalar> traits = student_traits(student, task.dimension());
    traits.check = [self](const char* function, const Point& point) { self->check(function, point); };
    traits.units = [self, units = TaskUnits<Scalar>(student, task)](const Point& point) { return units(point); };
    traits.kink_distances = [self](const Point& point) { return kink_distances(self->student, self->standard(point)); };
    traits.canonical_form = [self](const Point& point, const Scalar& tolerance) {
      const AnyActivation<Scalar>& other = self->task.activation(self->student);
      return canonical_form(self->student.activation, self->standard(point), other,
                            merged(other, self->task.standard_teacher, tolerance), tolerance);
    };
    traits.function_distance = [self](const Point& first, const Point& second) {
      return Scalar(sqrt(2 * self->loss_between(self->standard(first), self->standard(second), false)));
    };
    traits.reaches_zero_loss = [self](Index width) { return reaches_zero_loss(self->student, self->task, width); };
    if (student.layout.weights > 0) traits.span = task.span();
    if (traits.students == 0) traits.students = task.teacher.weights.cols();
    traits.teacher = task.teacher;
    traits.description = description();
    return traits;
  }

  std::vector<Symmetry<Scalar>> symmetries(const Point& point, const Scalar& tolerance,
                                           Freedom freedom) const override {
    return task_symmetries(student, task, point, tolerance, freedom);
  }

  Shared in_span(const Matrix<Scalar>& basis) const override {
    if (student.layout.weights == 0 || task.span().rows() == 0) {
      throw_invalid_argument("in_span", "the landscape has no span; it must train the weights, on isotropic inputs");
    }
    Student<Scalar> smaller = student;
    smaller.layout.weights = basis.cols();
    return with(std::move(smaller), task_in_span(task, basis));
  }

  std::optional<Rescaled<Shared>> rescaled([[maybe_unused]] const Point& point) const override {
    if constexpr (std::is_floating_point_v<Scalar>) {
      if (const std::optional<SafeUnits> units = safe_units(student, task, point)) {
        return {{with(units->of(student, point.cols()), units->of(task)), units->rescaling(student.layout)}};
      }
    }
    return std::nullopt;
  }

  const TaskObjective* as_task() const override { return this; }

  std::vector<WeightedTask<Scalar>> tasks() const override {
    return {{Scalar(1), 0, std::static_pointer_cast<const TaskObjective>(this->shared_from_this())}};
  }

  std::string description() const {
    std::string text = student.activation.description();
    if (task.own_activation) text += ", a teacher with " + task.own_activation->description();
    text += training_description(student.layout);
    if (task.inputs.mean().size() > 0) text += ", inputs with a mean";
    if (!task.inputs.root().is_identity()) text += ", inputs with a covariance";
    if (!is_standard(task.inputs)) text += task.inputs.origin().digest.text();
    if (student.output_bias == OutputBias::optimal) text += ", optimal output bias";
    return text;
  }

 private:
  Network<Scalar> standard(const Point& point) const { return task.standard(student, point); }
};

}  // namespace popgrad::detail
