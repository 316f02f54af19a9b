/// What a census found, and how two of them join.
#pragma once

#include <cstdint>
#include <vector>

#include "popgrad/core/fields.hpp"
#include "popgrad/solve/census/fingerprint.hpp"
#include "popgrad/solve/classify.hpp"

namespace popgrad {

/// A share of runs with its 95% confidence interval, by Wilson's score.
struct Share {
  double estimate = 0;
  double lower = 0;
  double upper = 1;

  POPGRAD_FIELDS(estimate, lower, upper);
};

/// End points that differ only by a symmetry.
template <class Scalar>
struct EndClass {
  Index count = 0;
  Scalar loss{};
  Kind kind = Kind::not_critical;
  Scalar smallest_eigenvalue{};   ///< NaN where there is no Hessian
  Matrix<Scalar> representative;  ///< the end of `run`, polished
  Index run = 0;                  ///< the first run that ended here

  POPGRAD_FIELDS(count, loss, kind, smallest_eigenvalue, representative, run);
};

/// The runs first_run, ..., first_run + runs − 1 of one seed.
template <class Scalar>
struct Census {
  Index global = 0;      ///< runs that reached `loss_target` or zero loss
  Index spurious = 0;    ///< runs that converged elsewhere, saddles included
  Index unfinished = 0;  ///< runs that diverged or ran out of steps
  /// By ascending loss. All global runs are one class, of Kind::global_minimum. Unfinished runs have none.
  std::vector<EndClass<Scalar>> classes;
  Status status = Status::completed;  ///< or Status::stopped
  std::uint64_t seed = 0;
  Index first_run = 0;
  Index runs = 0;
  double class_tolerance = 0;

  /// Any count, such as `spurious` or a class's, as a share of the runs.
  Share share(Index count) const {
    detail::check_option(count >= 0 && count <= runs, "share", "count", count, "between 0 and the number of runs");
    if (runs == 0) return {};
    constexpr double z = 1.959963984540054;
    const auto n = static_cast<double>(runs);
    const double p = static_cast<double>(count) / n;
    const double centre = (p + z * z / (2 * n)) / (1 + z * z / n);
    const double half_width = z * std::sqrt(p * (1 - p) / n + z * z / (4 * n * n)) / (1 + z * z / n);
    return {p, count == 0 ? 0 : centre - half_width, count == runs ? 1 : centre + half_width};
  }

  POPGRAD_FIELDS(global, spurious, unfinished, classes, status, seed, first_run, runs, class_tolerance);
};

namespace detail {

template <class Model, class Scalar = typename Model::Scalar>
Fingerprint<Scalar> fingerprint(const Model& landscape, const Matrix<Scalar>& point, double tolerance) {
  return {Structure<Model>::outline(landscape, point, Scalar(tolerance)), Scalar(tolerance)};
}

/// Classes, each of which keeps the record of its first run, so that the order of arrival does not matter.
template <class Scalar>
class ClassTable {
 public:
  /// The global class has no fingerprint.
  void add(EndClass<Scalar> arrival, std::optional<Fingerprint<Scalar>> print) {
    for (std::size_t i = 0; i < classes_.size(); ++i) {
      if (print && prints_[i] ? !print->matches(*prints_[i]) : print || prints_[i]) continue;
      const Index count = classes_[i].count + arrival.count;
      if (arrival.run < classes_[i].run) classes_[i] = std::move(arrival);
      classes_[i].count = count;
      return;
    }
    classes_.push_back(std::move(arrival));
    prints_.push_back(std::move(print));
  }

  const std::vector<EndClass<Scalar>>& classes() const { return classes_; }

 private:
  std::vector<EndClass<Scalar>> classes_;
  std::vector<std::optional<Fingerprint<Scalar>>> prints_;
};

/// Joins the classes of a census that are one, sorts them, and counts their runs.
template <class Model, class Scalar>
void consolidate(const Model& landscape, Census<Scalar>& census) {
  std::sort(census.classes.begin(), census.classes.end(), [](const auto& a, const auto& b) { return a.run < b.run; });
  ClassTable<Scalar> table;
  census.global = census.spurious = 0;
  for (const EndClass<Scalar>& each : census.classes) {
    if (each.kind == Kind::global_minimum) {
      census.global += each.count;
      table.add(each, std::nullopt);
    } else {
      census.spurious += each.count;
      table.add(each, fingerprint(landscape, each.representative, census.class_tolerance));
    }
  }
  census.classes = table.classes();
  std::stable_sort(census.classes.begin(), census.classes.end(),
                   [](const auto& a, const auto& b) { return a.loss < b.loss; });
}

}  // namespace detail

/// Joins two shards of one census, the second of which starts where the first ends, or the reverse. The result is what
/// one call would have returned. Throws std::invalid_argument for shards that overlap, leave a gap or differ in seed.
template <class Model, class Scalar>
Census<Scalar> merge(const Model& landscape, const Census<Scalar>& first, const Census<Scalar>& second) {
  if (first.runs == 0 || second.runs == 0) return first.runs == 0 ? second : first;
  if (second.first_run + second.runs == first.first_run) return merge(landscape, second, first);
  if (first.first_run + first.runs != second.first_run) {
    detail::throw_invalid_argument("merge", "second.first_run is ", second.first_run, "; it must be ",
                                   first.first_run + first.runs, ", where the first shard ends");
  }
  detail::check_option(second.seed == first.seed, "merge", "second.seed", second.seed, "that of the first shard");
  Census<Scalar> both = first;
  both.runs += second.runs;
  both.unfinished += second.unfinished;
  both.status = second.status;
  both.classes.insert(both.classes.end(), second.classes.begin(), second.classes.end());
  for (const EndClass<Scalar>& each : both.classes) {
    detail::Structure<Model>::check("merge", landscape, each.representative);
    detail::check_shape("merge", "a representative", each.representative, each.representative.rows(),
                        both.classes[0].representative.cols());
  }
  detail::consolidate(landscape, both);
  return both;
}

}  // namespace popgrad
