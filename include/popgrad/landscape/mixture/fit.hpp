/// Whether tasks have one student, and so can be mixed.
#pragma once

#include <map>

#include "popgrad/landscape/model/problem.hpp"
#include "popgrad/landscape/model/task_objective.hpp"

namespace popgrad::detail {

template <class Scalar>
using WeightedTasks = std::vector<WeightedTask<Scalar>>;

/// Two of a user's activations count as one if they agree at a few points.
template <class Scalar>
bool is_same_activation(const AnyActivation<Scalar>& first, const AnyActivation<Scalar>& second) {
  if (!first.is_own() || !second.is_own()) return first.is_same_as(second);
  const Points<Scalar> z = Points<Scalar>::LinSpaced(32, Scalar(-2.1), Scalar(2.3)).cube();
  return (first.at(0, z) == second.at(0, z)).all();
}

template <class Scalar>
bool has_same_output(const Student<Scalar>& first, const Student<Scalar>& second) {
  const Index width = (std::max)(first.width(), second.width());
  return or_constant(first.fixed.top, width, 1) == or_constant(second.fixed.top, width, 1) &&
         (first.output_bias == OutputBias::optimal || first.fixed.output_bias == second.fixed.output_bias);
}

/// In what the students of two tasks differ, or null.
template <class Scalar>
const char* misfit(const WeightedTask<Scalar>& one, const WeightedTask<Scalar>& other) {
  const Student<Scalar>& first = one.objective->student;
  const Student<Scalar>& second = other.objective->student;
  const Index width = (std::max)(first.width(), second.width());
  if (one.objective->task.dimension() != other.objective->task.dimension()) return "the dimension of their inputs";
  if (first.layout.weights != second.layout.weights || first.layout.heads != second.layout.heads ||
      first.layout.biases != second.layout.biases) {
    return "what is trained";
  }
  if (!is_same_activation(first.activation, second.activation)) return "the student's activation";
  if (first.output_bias != second.output_bias) return "the option output_bias";
  if (first.width() != second.width() && first.width() * second.width() > 0) return "the number of students";
  if (first.fixed.weights != second.fixed.weights) return "the student's fixed weights";
  if (or_constant(first.fixed.biases, width, 0) != or_constant(second.fixed.biases, width, 0))
    return "the student's fixed biases";
  if (one.head == other.head && !has_same_output(first, second))
    return "the student's fixed top weights or output bias, though they have one head";
  return nullptr;
}

/// `landscapes[n]` is the number of the argument that task n comes from.
template <class Scalar>
void check_fit(const char* function, const WeightedTasks<Scalar>& tasks, const std::vector<std::size_t>& landscapes) {
  std::map<Index, std::size_t> first_of_head;
  std::size_t widest = 0;
  bool do_heads_differ = false;
  for (std::size_t n = 0; n < tasks.size(); ++n) {
    const Student<Scalar>& student = tasks[n].objective->student;
    for (const std::size_t other : {widest, first_of_head.emplace(tasks[n].head, n).first->second}) {
      if (const char* cause = other == n ? nullptr : misfit(tasks[other], tasks[n])) {
        throw_invalid_argument(function, "landscapes[", landscapes[other], "] and landscapes[", landscapes[n],
                               "] differ in ", cause, "; all tasks must have one student");
      }
    }
    do_heads_differ = do_heads_differ || student.layout.heads > 0 || student.output_bias == OutputBias::optimal ||
                      !has_same_output(tasks[widest].objective->student, student);
    if (student.width() > tasks[widest].objective->student.width()) widest = n;
  }
  for (Index head = 0; head < static_cast<Index>(first_of_head.size()); ++head) {
    if (first_of_head.count(head) > 0) continue;
    throw_invalid_argument(function, "no task has the head ", head, "; heads must count from 0, with no gap");
  }
  if (first_of_head.size() > 1 && !do_heads_differ) {
    throw_invalid_argument(function, "the tasks have ", first_of_head.size(), " heads, but all have the same fixed ",
                           "top weights; train the top weights, or leave heads out");
  }
}

/// The tasks of a public call's arguments. Those of a mixture among them take its place.
template <class Scalar>
WeightedTasks<Scalar> checked_tasks(const std::vector<Problem<Scalar>>& landscapes, std::vector<double> weights,
                                    std::vector<Index> heads) {
  const char* function = "mixture";
  const std::size_t count = landscapes.size();
  check_option(count > 0, function, "landscapes.size()", count, "at least 1");
  if (weights.empty()) weights.assign(count, 1 / static_cast<double>(count));
  if (heads.empty()) heads.assign(count, 0);
  const std::string one_each = concatenate("that of landscapes, which is ", count);
  check_option(weights.size() == count, function, "weights.size()", weights.size(), one_each.c_str());
  check_option(heads.size() == count, function, "heads.size()", heads.size(), one_each.c_str());

  WeightedTasks<Scalar> tasks;
  std::vector<std::size_t> origins;
  Scalar total(0);
  for (std::size_t m = 0; m < count; ++m) {
    check_nonnegative_option(function, concatenate("weights[", m, "]").c_str(), weights[m]);
    check_option(heads[m] >= 0 && heads[m] < Index{1} << 30, function, concatenate("heads[", m, "]").c_str(), heads[m],
                 "the number of a row of top weights, counted from 0");
    const Model<Scalar>& model = landscapes[m].model();
    const WeightedTasks<Scalar> own = model.objective->tasks();
    if (own.empty()) {
      throw_invalid_argument(function, "landscapes[", m, "] is no Gaussian task; it must be a Landscape, a ",
                             "NetworkLandscape or a mixture");
    }
    if (!model.wrappers.empty()) {
      throw_invalid_argument(function, "landscapes[", m, "] has a wrapper; mix the tasks first, and wrap the result");
    }
    for (const WeightedTask<Scalar>& each : own) {
      tasks.push_back({each.weight * Scalar(weights[m]), each.head + heads[m], each.objective});
      origins.push_back(m);
      total += tasks.back().weight;
    }
  }
  check_positive_option(function, "the sum of the weights", total);
  check_fit(function, tasks, origins);
  return tasks;
}

}  // namespace popgrad::detail
