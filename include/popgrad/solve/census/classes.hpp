/// Sorts the ends of a census into classes.
#pragma once

#include <map>

#include "popgrad/solve/census/fingerprint.hpp"
#include "popgrad/solve/census/result.hpp"

namespace popgrad::detail {

/// Whether a class is that of the runs which reached `loss_target` or zero loss.
inline bool is_lowest_class(Kind kind) { return kind == Kind::global_minimum || kind == Kind::below_target; }

/// Classes, each of which keeps the record of its first run.
template <class Scalar>
class ClassTable {
 public:
  /// What is compared of an end, in working units.
  struct Key {
    Matrix<Scalar> point;
    Scalar loss;
    Scalar zero_loss;
    Fingerprint<Scalar> fingerprint;
  };

  /// Any point near the ends sets the units.
  ClassTable(const Problem<Scalar>& landscape, const Matrix<Scalar>& sample, double tolerance)
      : frame_(landscape, sample, false), tolerance_(tolerance) {}

  /// Safe to call beside the other methods.
  Key key_of(const Matrix<Scalar>& end) const {
    const Problem<Scalar>& problem = frame_.problem();
    const Matrix<Scalar> point = frame_.lower(end);
    const auto& form = problem.traits().canonical_form;
    return {point,
            problem.loss(point),
            *problem.units(point).zero_loss,
            {form ? form(point, tolerance_)
                  : CanonicalForm<Scalar>{Matrix<Scalar>::Zero(1, point.cols()), point, point.cols()},
             tolerance_}};
  }

  /// Counts runs in the first class that matches, among those from `first` on. Returns false if there is none.
  bool count_in(const Key& key, Index runs, std::size_t first = 0) {
    for (std::size_t i = first; i < keys_.size(); ++i) {
      if (!key.fingerprint.matches(keys_[i].fingerprint) && !is_same_function(key, keys_[i])) continue;
      classes_[i].count += runs;
      return true;
    }
    return false;
  }

  /// Ends must come in the order of their runs, since agreement to a tolerance is not transitive.
  void add(EndClass<Scalar> arrival, Key key, std::size_t first = 0) {
    if (count_in(key, arrival.count, first)) return;
    classes_.push_back(std::move(arrival));
    keys_.push_back(std::move(key));
  }

  const std::vector<EndClass<Scalar>>& classes() const { return classes_; }

 private:
  /// Whether the outputs differ by less than the tolerance times their error, √(2J). Linearly dependent neurons can
  /// compute one function in many ways, which no comparison of neurons sees.
  bool is_same_function(const Key& a, const Key& b) const {
    using std::abs, std::sqrt;
    const auto& distance = frame_.problem().traits().function_distance;
    const Scalar loss = abs(a.loss);
    const Scalar rounding = (std::max)(a.zero_loss, b.zero_loss);
    return distance && abs(a.loss - b.loss) <= 2 * tolerance_ * loss + rounding &&
           distance(a.point, b.point) <= sqrt(2 * (tolerance_ * tolerance_ * loss + rounding));
  }

  Frame<Scalar> frame_;
  Scalar tolerance_;
  std::vector<EndClass<Scalar>> classes_;
  std::vector<Key> keys_;
};

/// Joins the classes of a census that are one, sorts them, and counts their runs.
template <class Scalar>
void consolidate(const Problem<Scalar>& landscape, Census<Scalar>& census) {
  census.global = census.spurious = 0;
  if (census.classes.empty()) return;
  std::vector<EndClass<Scalar>> arrivals = std::move(census.classes);
  std::multimap<Index, EndClass<Scalar>*> by_run;
  for (EndClass<Scalar>& each : arrivals) by_run.emplace(each.run, &each);

  ClassTable<Scalar> table(landscape, by_run.begin()->second->representative, census.class_tolerance);
  std::optional<EndClass<Scalar>> lowest;
  for (const auto& [run, each] : by_run) {
    if (is_lowest_class(each->kind)) {
      if (!lowest) lowest = *each;
      if (each->kind == Kind::below_target) lowest->kind = each->kind;
      lowest->count = census.global += each->count;
    } else if (each->kind == Kind::not_critical) {
      census.unfinished += each->count;
      if (census.reason.empty())
        census.reason = "runs met gradient_tolerance where no critical point is near; lower it";
    } else {
      census.spurious += each->count;
      table.add(*each, table.key_of(each->representative));
    }
  }

  std::multimap<Scalar, const EndClass<Scalar>*> by_loss;
  if (lowest) by_loss.emplace(lowest->loss, &*lowest);
  for (const EndClass<Scalar>& each : table.classes()) by_loss.emplace(each.loss, &each);
  census.classes.clear();
  for (const auto& [loss, each] : by_loss) census.classes.push_back(*each);
}

}  // namespace popgrad::detail
