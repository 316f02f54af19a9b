/// The law of the error on each task of a model, and its averages.
#pragma once

#include "popgrad/sgd/averages/method.hpp"
#include "popgrad/sgd/problem.hpp"

namespace popgrad::detail {

/// The same neurons in no more coordinates than one beyond their number.
template <class Real>
Matrix<Real> in_few_rows(const Matrix<Real>& neurons) {
  return neurons.rows() > neurons.cols() + 1 && neurons.cols() > 0 ? triangular_coordinates(neurons) : neurons;
}

template <class Real>
class TaskErrors {
 public:
  struct Part {
    WeightedTask<Real> of;
    AveragingMethod<Real> method;
    /// It comes with the teacher's top weights and means. The caller sets the rest.
    ErrorLaw<Real> law;

    const Student<Real>& student() const { return of.objective->student; }
    const Task<Real>& task() const { return of.objective->task; }
    Index teachers() const { return task().teacher.weights.cols(); }
    ErrorAverages<Real> averages() const { return method(law); }
  };

  TaskErrors(const char* function, const SampledModel<Real>& model, Index students, Wanted wanted)
      : heads_(model.heads()) {
    const std::vector<WeightedTask<Real>>& tasks = model.tasks;
    const bool is_optimal = tasks[0].objective->student.output_bias == OutputBias::optimal;
    shares_bias_ = is_optimal && tasks.size() > 1;
    for (const WeightedTask<Real>& each : tasks) {
      const Student<Real>& student = each.objective->student;
      const Task<Real>& task = each.objective->task;
      const Network<Real>& teacher = task.standard_teacher;
      const Index teachers = teacher.top.size();
      ErrorLaw<Real> law;
      law.means = law.top = Vector<Real>::Zero(students + teachers);
      law.means.tail(teachers) = teacher.biases;
      law.top.tail(teachers) = -teacher.top;
      law.students = students;
      law.constant = student.fixed.output_bias - teacher.output_bias;
      law.is_centred = is_optimal && !shares_bias_;
      Wanted own = wanted;
      own.slope = wanted.slope || !task.inputs.mean().isZero(0);
      const AnyActivation<Real>& other = teachers > 0 ? task.activation(student) : student.activation;
      parts.push_back({each, {function, student.activation, other, own}, std::move(law)});
      total_weight += each.weight;
    }
  }

  std::vector<Part> parts;

  /// A sample comes from a task with the chance weight / total, and its loss counts `total_weight` times.
  Real total_weight = 0;

  /// Whether several tasks share an optimal output bias, so that each law depends on the others.
  bool shares_bias() const { return shares_bias_; }

  /// Sets the constants so that the mean error of each head is zero, if they share such a bias.
  void centre() {
    for (Index head = 0; shares_bias_ && head < heads_; ++head) {
      Real sum = 0;
      Real weight = 0;
      for (const Part& part : parts) {
        if (part.of.head != head || part.of.weight == 0) continue;
        sum += part.of.weight * (part.task().teacher.output_bias - part.method.mean_output(part.law));
        weight += part.of.weight;
      }
      for (Part& part : parts) {
        if (part.of.head == head && weight > 0) part.law.constant = sum / weight - part.task().teacher.output_bias;
      }
    }
  }

 private:
  Index heads_;
  bool shares_bias_ = false;
};

/// Its cost grows like the fourth power of the number of neurons.
template <class Real>
void check_noise_size(const char* function, const SampledModel<Real>& model, Index students) {
  for (const WeightedTask<Real>& each : model.tasks) {
    const Index neurons = students + each.objective->task.teacher.weights.cols();
    check_option(neurons <= 256, function, "the number of students and teachers", neurons,
                 "at most 256; sgd simulates more");
  }
}

/// The landscape's gradient refuses a user's activation whose derivative is not that of its value.
template <class Scalar>
void check_own_activation(const Problem<Scalar>& problem, const Matrix<Scalar>& point) {
  if (!problem.model().objective->tasks()[0].objective->student.activation.is_own()) return;
  Matrix<Scalar> gradient = point;
  problem.gradient(point, gradient);
}

}  // namespace popgrad::detail
