/// Sorts the ends of a census into classes.
#pragma once

#include <map>

#include "popgrad/core/parallel.hpp"
#include "popgrad/solve/census/fingerprint.hpp"
#include "popgrad/solve/census/result.hpp"

namespace popgrad::detail {

/// Whether a class is that of the runs which reached `loss_target` or zero loss.
inline bool is_target_class(Kind kind) { return kind == Kind::global_minimum || kind == Kind::below_target; }

/// Classes, each of which keeps the record of its first run.
template <class Scalar>
class ClassTable {
 public:
  /// What is compared of an end, in working units.
  struct Key {
    Matrix<Scalar> point;
    Scalar loss;
    Scalar penalty;
    Scalar zero_loss;
    Scalar error;  ///< by how much the loss may differ from that of the critical point
    Fingerprint<Scalar> fingerprint;
  };

  /// Any point near the ends sets the units.
  ClassTable(const Problem<Scalar>& landscape, const Matrix<Scalar>& sample, double tolerance)
      : frame_(landscape, sample, false), tolerance_(tolerance) {}

  /// Safe to call beside the other methods. Where the loss is convex, a neuron that has less than its own length to go
  /// can lower it by at most that length times its gradient.
  Key key_of(const Matrix<Scalar>& end) const {
    using std::abs;
    const Problem<Scalar>& problem = frame_.problem();
    const Matrix<Scalar> point = frame_.lower(end);
    const Units<Scalar> units = problem.units(point);
    const Scalar loss = problem.loss(point);
    Matrix<Scalar> gradient = point;
    problem.gradient(point, gradient);
    const Scalar to_go = column_norms(over_slopes(gradient, units.typical_slopes))
                             .dot(column_norms<Scalar>(point.cwiseProduct(units.typical_slopes)));
    const auto& form = problem.traits().canonical_form;
    return {point,
            loss,
            problem.penalty(point),
            *units.zero_loss,
            *units.zero_loss + 4 * epsilon<Scalar>() * abs(loss) + to_go,
            {form ? form(point, tolerance_)
                  : CanonicalForm<Scalar>{Matrix<Scalar>::Zero(1, point.cols()), point, point.cols()},
             tolerance_}};
  }

  /// Counts runs in the first class that matches, among those from `first` on. Returns its index, or −1.
  Index count_in(const Key& key, Index runs, std::size_t first = 0) {
    for (std::size_t i = first; i < keys_.size(); ++i) {
      const Key& other = keys_[i];
      if (!is_same_loss(key, other) || (!key.fingerprint.matches(other.fingerprint) && !is_same_function(key, other)))
        continue;
      classes_[i].count += runs;
      return static_cast<Index>(i);
    }
    return -1;
  }

  /// Ends must come in the order of their runs, since agreement to a tolerance is not transitive. Returns the index of
  /// the class.
  Index add(EndClass<Scalar> arrival, Key key, std::size_t first = 0) {
    if (const Index known = count_in(key, arrival.count, first); known >= 0) return known;
    classes_.push_back(std::move(arrival));
    keys_.push_back(std::move(key));
    return static_cast<Index>(classes_.size()) - 1;
  }

  const std::vector<EndClass<Scalar>>& classes() const { return classes_; }

  /// The runs of the class of least loss, and of any whose loss cannot be told from that.
  Index runs_at_least_loss() const {
    const auto least =
        std::min_element(keys_.begin(), keys_.end(), [](const Key& a, const Key& b) { return a.loss < b.loss; });
    Index runs = 0;
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      if (keys_[i].loss - least->loss <= keys_[i].error + least->error) runs += classes_[i].count;
    }
    return runs;
  }

 private:
  /// One function has several penalties, as its neurons share the work. A small one could hide beside the loss.
  bool is_same_loss(const Key& a, const Key& b) const {
    using std::abs;
    const auto agree = [&](const Scalar& x, const Scalar& y) {
      return abs(x - y) <= tolerance_ * (abs(x) + abs(y)) + a.error + b.error;
    };
    return agree(a.loss, b.loss) && agree(a.penalty, b.penalty);
  }

  /// Whether the outputs differ by less than the tolerance times their error, √(2J). Linearly dependent neurons can
  /// compute one function in many ways, which no comparison of neurons sees.
  bool is_same_function(const Key& a, const Key& b) const {
    using std::abs, std::sqrt;
    const auto& distance = frame_.problem().traits().function_distance;
    const Scalar loss = abs(a.loss);
    const Scalar rounding = (std::max)(a.zero_loss, b.zero_loss);
    return distance && distance(a.point, b.point) <= sqrt(2 * (tolerance_ * tolerance_ * loss + rounding));
  }

  Frame<Scalar> frame_;
  Scalar tolerance_;
  std::vector<EndClass<Scalar>> classes_;
  std::vector<Key> keys_;
};

/// Joins the classes of a census that are one, sorts them, and counts their runs. The ends follow their classes.
template <class Scalar>
void consolidate(const Problem<Scalar>& landscape, Census<Scalar>& census) {
  const char* const not_critical = "runs met gradient_tolerance where no critical point is near; lower it";
  census.global = census.lowest = census.spurious = 0;
  if (census.classes.empty()) return;
  const std::vector<EndClass<Scalar>> arrivals = std::move(census.classes);
  std::multimap<Index, std::size_t> by_run;
  for (std::size_t n = 0; n < arrivals.size(); ++n) by_run.emplace(arrivals[n].run, n);

  const Matrix<Scalar>& sample = arrivals[by_run.begin()->second].representative;
  ClassTable<Scalar> table(landscape, sample, census.class_tolerance);
  std::optional<EndClass<Scalar>> target;
  // A class is known by its first run.
  std::vector<Index> joined(arrivals.size(), -1);
  for (const auto& [run, n] : by_run) {
    allow_interrupt();
    const EndClass<Scalar>& each = arrivals[n];
    if (is_target_class(each.kind)) {
      if (!target) target = each;
      if (each.kind == Kind::below_target) target->kind = each.kind;
      target->count = census.global += each.count;
      joined[n] = target->run;
    } else if (each.kind == Kind::not_critical) {
      census.unfinished += each.count;
      if (census.reason.empty()) census.reason = not_critical;
    } else {
      census.spurious += each.count;
      const Index index = table.add(each, table.key_of(each.representative));
      joined[n] = table.classes()[index].run;
    }
  }
  const auto& reaches_zero_loss = landscape.traits().reaches_zero_loss;
  if (!target && !(reaches_zero_loss && reaches_zero_loss(sample.cols()))) census.lowest = table.runs_at_least_loss();
  census.spurious -= census.lowest;

  std::multimap<Scalar, const EndClass<Scalar>*> by_loss;
  if (target) by_loss.emplace(target->loss, &*target);
  for (const EndClass<Scalar>& each : table.classes()) by_loss.emplace(each.loss, &each);
  census.classes.clear();
  std::map<Index, Index> places{{-1, -1}};
  for (const auto& [loss, each] : by_loss) {
    places[each->run] = static_cast<Index>(census.classes.size());
    census.classes.push_back(*each);
  }
  for (RunEnd<Scalar>& end : census.ends) {
    if (end.class_index < 0) continue;
    end.class_index = places[joined[end.class_index]];
    if (end.class_index < 0) end.reason = not_critical;
  }
}

}  // namespace popgrad::detail
