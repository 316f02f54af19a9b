/// Joins the shards of one census, and refuses those of different experiments.
#pragma once

#include <iomanip>

#include "popgrad/solve/census/classes.hpp"

namespace popgrad {
namespace detail {

template <class Scalar>
bool is_same_network(const Network<Scalar>& a, const Network<Scalar>& b) {
  const auto same = [](const auto& x, const auto& y) { return x.rows() == y.rows() && x.cols() == y.cols() && x == y; };
  const Index count = a.weights.cols();
  return same(a.weights, b.weights) && same(or_constant(a.top, count, 1), or_constant(b.top, count, 1)) &&
         same(or_constant(a.biases, count, 0), or_constant(b.biases, count, 0)) && a.output_bias == b.output_bias;
}

/// Each has been compared with the landscape.
inline void check_same_plan(const CensusPlan& first, CensusPlan second) {
  if (without_digest(second.landscape) == without_digest(first.landscape)) second.landscape = first.landscape;
  const auto text = [](const auto& value) { return concatenate(std::setprecision(15), std::boolalpha, value); };
  std::vector<std::string> wanted;
  for_each_field(first, [&](const char* /*name*/, const auto& value) { wanted.push_back(text(value)); });
  auto next = wanted.begin();
  for_each_field(second, [&](const char* name, const auto& value) {
    if (text(value) == *next++) return;
    throw_invalid_argument("merge", "second.plan.", name, " is ", text(value), "; it must be ", *(next - 1),
                           ", as in the first shard");
  });
}

/// The losses of its classes tell a shard of another landscape even if it has no plan.
template <class Scalar>
void check_shard(const char* name, const Problem<Scalar>& landscape, const Census<Scalar>& shard) {
  using std::abs;
  if (shard.plan.students > 0 && !is_same_network(shard.teacher, landscape.traits().teacher)) {
    throw_invalid_argument("merge", name, ".teacher differs from the landscape's; shards must share a teacher");
  }
  if (shard.plan.students > 0 && shard.plan.landscape != landscape.traits().description &&
      shard.plan.landscape != without_digest(landscape.traits().description)) {
    throw_invalid_argument("merge", name, ".plan.landscape is \"", shard.plan.landscape, "\"; it must be \"",
                           landscape.traits().description, "\", as the landscape given");
  }
  for (const EndClass<Scalar>& each : shard.classes) {
    landscape.check("merge", each.representative);
    const Frame<Scalar> frame(landscape, each.representative, false);
    const Scalar loss = frame.user_loss(frame.problem().loss(frame.start()));
    const Scalar rounding = frame.user_loss(*frame.problem().units(frame.start()).zero_loss);
    if (abs(loss - each.loss) > Scalar(shard.class_tolerance) * abs(loss) + 4 * rounding) {
      throw_invalid_argument("merge", name, " has a class of loss ", each.loss, " whose representative has the loss ",
                             loss, "; it must come from the landscape given");
    }
  }
}

template <class Scalar>
Census<Scalar> merge_shards(const Problem<Scalar>& landscape, const Census<Scalar>& first,
                            const Census<Scalar>& second) {
  if (first.runs == 0 || second.runs == 0) return first.runs == 0 ? second : first;
  const bool is_reversed = second.first_run + second.runs == first.first_run;
  if (!is_reversed && first.first_run + first.runs != second.first_run) {
    throw_invalid_argument("merge", "second.first_run is ", second.first_run, "; it must be ",
                           first.first_run + first.runs, ", where the first shard ends");
  }
  check_option(second.seed == first.seed, "merge", "second.seed", second.seed, "that of the first shard");
  if (first.plan.students > 0 && second.plan.students > 0) {
    check_same_plan(first.plan, second.plan);
    check_option(second.class_tolerance == first.class_tolerance, "merge", "second.class_tolerance",
                 second.class_tolerance, "that of the first shard");
  }
  check_shard("first", landscape, first);
  check_shard("second", landscape, second);

  Census<Scalar> both = is_reversed ? second : first;
  const Census<Scalar>& later = is_reversed ? first : second;
  both.runs += later.runs;
  both.unfinished += later.unfinished;
  both.status = later.status;
  if (both.reason.empty()) both.reason = later.reason;
  if (both.plan.students == 0) {
    both.plan = later.plan;
    both.teacher = later.teacher;
  }
  both.classes.insert(both.classes.end(), later.classes.begin(), later.classes.end());
  for (const EndClass<Scalar>& each : both.classes) {
    check_shape("merge", "a representative", each.representative, each.representative.rows(),
                both.plan.students > 0 ? both.plan.students : both.classes[0].representative.cols());
  }
  consolidate(landscape, both);
  return both;
}

}  // namespace detail

/// Joins two shards of one census, the second of which starts where the first ends, or the reverse. The result is what
/// one call would have returned. Throws std::invalid_argument for shards that overlap or leave a gap, that differ in
/// seed or plan, or that come from another landscape.
template <class Model, class Scalar>
Census<Scalar> merge(const Model& landscape, const Census<Scalar>& first, const Census<Scalar>& second) {
  return detail::merge_shards<Scalar>(detail::problem_of(landscape), first, second);
}

}  // namespace popgrad
