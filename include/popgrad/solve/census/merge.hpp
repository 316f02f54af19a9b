/// Joins the shards of one census, and refuses those of different experiments.
#pragma once

#include <iomanip>
#include <string_view>

#include "popgrad/solve/census/classes.hpp"

namespace popgrad {
namespace detail {

/// Shards may come from builds that round differently, so numbers are compared to this share of their units.
template <class Scalar>
Scalar shard_tolerance() {
  using std::pow;
  return pow(epsilon<Scalar>(), Scalar(0.7));
}

inline bool is_same_option(double a, double b) { return std::abs(a - b) <= shard_tolerance<double>() * std::abs(a); }

template <class Scalar>
bool is_same_network(const Network<Scalar>& a, const Network<Scalar>& b) {
  const auto same = [](const Matrix<Scalar>& x, const Matrix<Scalar>& y) {
    if (x.rows() != y.rows() || x.cols() != y.cols()) return false;
    return (column_norms<Scalar>(x - y).array() <= column_norms(x).array() * shard_tolerance<Scalar>()).all();
  };
  const auto column = [](const Scalar& value) { return Matrix<Scalar>::Constant(1, 1, value); };
  const Index count = a.weights.cols();
  return same(a.weights, b.weights) && same(or_constant(a.top, count, 1), or_constant(b.top, count, 1)) &&
         same(or_constant(a.biases, count, 0), or_constant(b.biases, count, 0)) &&
         same(column(a.output_bias), column(b.output_bias));
}

/// Each digest has been compared with the landscape's.
inline void check_same_plan(const CensusPlan& first, CensusPlan second) {
  if (without_digest(second.landscape) == without_digest(first.landscape)) second.landscape = first.landscape;
  const auto text = [](const auto& value) { return concatenate(std::setprecision(15), std::boolalpha, value); };
  for_each_field(first, [&](const char* name, const auto& wanted) {
    for_each_field(second, [&](const std::string_view other_name, const auto& value) {
      if constexpr (std::is_same_v<decltype(wanted), decltype(value)>) {
        if (other_name != name || value == wanted) return;
        if constexpr (std::is_same_v<decltype(value), const double&>) {
          if (is_same_option(wanted, value)) return;
        }
        throw_invalid_argument("merge", "second.plan.", name, " is ", text(value), "; it must be ", text(wanted),
                               ", as in the first shard");
      }
    });
  });
}

/// The loss and the gradient's norm at a point, in the user's units, and how far another build's may be from them.
template <class Scalar>
struct Reading {
  Scalar loss;
  Scalar gradient_norm;
  Scalar zero_loss;
  Scalar loss_error;
  Scalar gradient_error;
  bool is_zero;

  Reading(const Problem<Scalar>& landscape, const Matrix<Scalar>& point) {
    const Frame<Scalar> frame(landscape, point, false);
    const FirstOrder<Scalar> at(frame.problem(), frame.start());
    const Scalar error = shard_tolerance<Scalar>() * at.units.output;
    loss = frame.user_loss(at.loss);
    gradient_norm = frame.user_gradient_norm(at.gradient);
    zero_loss = frame.user_loss(*at.units.zero_loss);
    loss_error = frame.user_loss(error * at.units.output);
    gradient_error = frame.user_gradient_norm(at.units.slopes * error);
    is_zero = is_zero_loss(at.loss, at.units);
  }
};

/// No description holds all of a landscape: a covariance, the fixed parts of a student, a user's own code. Its values
/// at the shard's probe and representatives depend on all that the runs did.
template <class Scalar>
void check_same_values(const char* name, const Problem<Scalar>& landscape, const Census<Scalar>& shard) {
  using std::abs;
  for (const EndClass<Scalar>& each : shard.classes) {
    landscape.check("merge", each.representative);
    const Reading<Scalar> here(landscape, each.representative);
    const Scalar allowed = std::min<Scalar>(Scalar(shard.class_tolerance) * abs(here.loss), here.loss_error);
    if (abs(here.loss - each.loss) > allowed + 4 * here.zero_loss) {
      throw_invalid_argument("merge", std::setprecision(15), name, " has a class of loss ", each.loss,
                             " whose representative has the loss ", here.loss,
                             "; it must come from the landscape given");
    }
  }
  if (shard.probe.size() == 0) return;
  landscape.check("merge", shard.probe);
  const Reading<Scalar> here(landscape, shard.probe);
  if (abs(here.loss - shard.probe_loss) > here.loss_error ||
      abs(here.gradient_norm - shard.probe_gradient_norm) > here.gradient_error) {
    throw_invalid_argument("merge", std::setprecision(15), name, ".probe had the loss ", shard.probe_loss,
                           " and the gradient norm ", shard.probe_gradient_norm, ", and has ", here.loss, " and ",
                           here.gradient_norm, "; it must come from the landscape given, with the same inputs, ",
                           "activations and fixed parameters");
  }
}

template <class Scalar>
void check_shard(const char* name, const Problem<Scalar>& landscape, const Census<Scalar>& shard, bool needs_ends) {
  if (shard.plan.students > 0 && !is_same_network(shard.teacher, landscape.traits().teacher)) {
    throw_invalid_argument("merge", name, ".teacher differs from the landscape's; shards must share a teacher");
  }
  const std::string& description = landscape.traits().description;
  if (shard.plan.students > 0 && shard.plan.landscape != description &&
      shard.plan.landscape != without_digest(description)) {
    throw_invalid_argument("merge", name, ".plan.landscape is \"", shard.plan.landscape, "\"; it must be \"",
                           description, "\", as the landscape given");
  }
  if (needs_ends && static_cast<Index>(shard.ends.size()) != shard.runs) {
    throw_invalid_argument("merge", name, " has ", shard.ends.size(), " ends for ", shard.runs,
                           " runs; both shards must have keep_ends, or the ends of both must be empty");
  }
  for (const RunEnd<Scalar>& end : shard.ends) {
    check_option(end.class_index < static_cast<Index>(shard.classes.size()), "merge", "the class_index of an end",
                 end.class_index, "below the number of its shard's classes");
  }
  check_same_values(name, landscape, shard);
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
    check_option(is_same_option(first.class_tolerance, second.class_tolerance), "merge", "second.class_tolerance",
                 second.class_tolerance, "that of the first shard");
  }
  const bool has_ends = !first.ends.empty() || !second.ends.empty();
  check_shard("first", landscape, first, has_ends);
  check_shard("second", landscape, second, has_ends);

  Census<Scalar> both = is_reversed ? second : first;
  const Census<Scalar>& later = is_reversed ? first : second;
  both.runs += later.runs;
  both.unfinished += later.unfinished;
  both.unbounded += later.unbounded;
  both.status = later.status;
  if (both.reason.empty()) both.reason = later.reason;
  if (both.plan.students == 0) {
    both.plan = later.plan;
    both.teacher = later.teacher;
  }
  if (both.probe.size() == 0) {
    both.probe = later.probe;
    both.probe_loss = later.probe_loss;
    both.probe_gradient_norm = later.probe_gradient_norm;
  }
  for (RunEnd<Scalar> end : later.ends) {
    if (end.class_index >= 0) end.class_index += static_cast<Index>(both.classes.size());
    both.ends.push_back(std::move(end));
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
/// seed, plan or `keep_ends`, or that come from another landscape.
template <class Model, class Scalar>
Census<Scalar> merge(const Model& landscape, const Census<Scalar>& first, const Census<Scalar>& second) {
  return detail::merge_shards<Scalar>(detail::problem_of(landscape), first, second);
}

}  // namespace popgrad
