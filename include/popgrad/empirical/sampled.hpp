/// A training set, drawn from a population landscape.
#pragma once

#include "popgrad/empirical/empirical_landscape.hpp"
#include "popgrad/sgd/random.hpp"

namespace popgrad {

struct SampleOptions {
  /// The standard deviation of the Gaussian noise on each label.
  double label_noise = 0;
  std::uint64_t seed = 0;
};

namespace detail {

/// Draws one sample after another. Each takes its numbers from the stream in turn, whatever the label noise, and is
/// labelled in a block of the same size, so that it does not depend on how many follow.
template <class Scalar>
class SetSampler {
 public:
  SetSampler(std::vector<WeightedTask<Scalar>> tasks, const SampleOptions& options)
      : tasks_(std::move(tasks)),
        noise_(options.label_noise),
        random_(Stream::Purpose::training_set, options.seed, 0),
        table_(tasks_[0].objective->task.dimension() + 1, block) {}

  /// As TrainingSet asks for them.
  Scalar entry(Index sample, Index j) {
    if (sample % block == 0 && j == 0) draw_block();
    return table_(j, sample % block);
  }

 private:
  using Stream = RandomStream<double>;
  static constexpr Index block = 256;

  std::size_t draw_task() {
    if (tasks_.size() == 1) return 0;
    Scalar total(0);
    for (const WeightedTask<Scalar>& each : tasks_) total += each.weight;
    Scalar rest = total * Scalar(random_.uniform());
    std::size_t m = 0;
    for (; m + 1 < tasks_.size() && rest >= tasks_[m].weight; ++m) rest -= tasks_[m].weight;
    return m;
  }

  void draw_block() {
    const Index d = table_.rows() - 1;
    std::vector<std::vector<Index>> members(tasks_.size());
    for (Index s = 0; s < block; ++s) {
      members[draw_task()].push_back(s);
      for (Index j = 0; j <= d; ++j) table_(j, s) = Scalar(random_.normal());
    }
    for (std::size_t m = 0; m < tasks_.size(); ++m) {
      const TaskObjective<Scalar>& source = *tasks_[m].objective;
      const auto count = static_cast<Index>(members[m].size());
      if (count == 0) continue;
      Matrix<Scalar> columns(d + 1, count);
      for (Index n = 0; n < count; ++n) columns.col(n) = table_.col(members[m][n]);
      label(source.task, source.task.activation(source.student), columns);
      for (Index n = 0; n < count; ++n) table_.col(members[m][n]) = columns.col(n);
    }
  }

  /// Turns columns of d + 1 standard normals into inputs and labels.
  void label(const Task<Scalar>& task, const AnyActivation<Scalar>& activation, Matrix<Scalar>& columns) const {
    const Index d = task.dimension();
    const CovarianceRoot<Scalar>& root = task.inputs.root();
    Matrix<Scalar> x(d, columns.cols());
    root.times(columns.topRows(root.is_identity() ? d : root.cols()), x);
    if (task.inputs.mean().size() > 0) x.colwise() += task.inputs.mean();
    const Network<Scalar> teacher = standardised(task.teacher, {});
    Matrix<Scalar> z = teacher.weights.transpose() * x;
    z.colwise() += teacher.biases;
    if (z.size() > 0) stacked(z) = activation.at(0, stacked(z));
    columns.topRows(d) = x;
    for (Index n = 0; n < x.cols(); ++n) {
      Scalar& y = columns(d, n);
      y = teacher.top.dot(z.col(n)) + teacher.output_bias + noise_ * y;
      check_domain(is_finite(y), "sampled", "a label", y, "finite");
    }
  }

  std::vector<WeightedTask<Scalar>> tasks_;
  Scalar noise_;
  Stream random_;
  Matrix<Scalar> table_;  ///< a column for each sample of the block
};

template <class Scalar>
SharedSet<Scalar> sampled_objective(const Problem<Scalar>& problem, Index n, const SampleOptions& options) {
  const char* function = "sampled";
  check_option(n >= 1, function, "n", n, "at least 1");
  check_nonnegative_option(function, "label_noise", options.label_noise);
  const Model<Scalar>& model = problem.model();
  const std::vector<WeightedTask<Scalar>> tasks = model.objective->tasks();
  if (tasks.empty()) {
    throw_invalid_argument(function, "the landscape has no teacher to draw samples from; it must be a Landscape, a ",
                           "NetworkLandscape or a mixture");
  }
  if (!model.wrappers.empty()) {
    throw_invalid_argument(function, "the landscape is wrapped (", model.wrappers.substr(2),
                           "); sample the one inside, and wrap the result");
  }
  if (model.objective_traits.heads > 1) {
    throw_invalid_argument(function, "the mixture has ", model.objective_traits.heads,
                           " heads; it must have one, since a training set does not say which head a sample is for");
  }
  const TaskObjective<Scalar>& first = *tasks[0].objective;
  check_set_size(function, n, first.task.dimension());
  SetSampler<Scalar> sampler(tasks, options);
  const auto entry = [&](Index s, Index j) { return sampler.entry(s, j); };
  return objective_on(first.student, TrainingSet<Scalar>(n, first.task.dimension(), entry));
}

}  // namespace detail

/// The landscape of `n` independent samples, for the same student. Its mean loss is that of `landscape` plus half the
/// variance of the label noise. A larger `n` keeps the first samples. A mixture's tasks are drawn in proportion to
/// their weights. Throws std::invalid_argument for a wrapper, a mixture of several heads, or a landscape of your own.
template <class Model>
EmpiricalLandscape<typename Model::Scalar> sampled(const Model& landscape, Index n, const SampleOptions& options = {}) {
  return EmpiricalLandscape<typename Model::Scalar>(
      detail::sampled_objective(detail::problem_of(landscape), n, options));
}

}  // namespace popgrad
