/// The state that the threads of a census share.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "popgrad/solve/census/classes.hpp"
#include "popgrad/solve/census/options.hpp"

namespace popgrad::detail {

/// Runs start in order and every one that starts is finished, so those finished are always the first so many.
template <class Scalar>
class CensusLedger {
 public:
  /// `options.students` and `options.class_tolerance` are set.
  CensusLedger(const Problem<Scalar>& landscape, const AnyMethod<Scalar>& method, const CensusOptions& options,
               const Matrix<Scalar>& first_start)
      : landscape_(landscape),
        method_(method),
        options_(options),
        table_(landscape, first_start, *options.class_tolerance) {}

  bool take(Index& run, Matrix<Scalar>& start) {
    std::unique_lock<std::mutex> lock(mutex_);
    if (reporter_.is_stopped() || started_ == options_.runs) return false;
    run = options_.first_run + started_++;
    under_way_.insert(run);
    if (options_.keep_ends) ends_.emplace_back();
    if (!options_.start) lock.unlock();
    start = draw_start("census", landscape_, options_, run);
    return true;
  }

  void descend_plainly(Index run, const Matrix<Scalar>& start) {
    DescentOptions descent = options_.descent;
    descent.progress = [this](const Progress& progress) {
      return (method_.takes_step && static_cast<Index>(progress.done) % 8 != 0) || is_wanted();
    };
    const Descent<Scalar> end = descend(landscape_, start, method_, descent, true);
    // A census stops at zero loss, and `descend` goes on until the gradient vanishes.
    const bool is_cut_short = end.status == Status::reached_target && options_.keep_ends && !options_.shortcuts &&
                              !(descent.loss_target > 0 && end.loss < Scalar(descent.loss_target));
    finish(run, end, is_cut_short ? descend(landscape_, start, method_, descent, false) : end);
  }

  void finish(Index run, const Descent<Scalar>& end) { finish(run, end, end); }

  /// `end` is counted, and `kept` goes among the ends.
  void finish(Index run, const Descent<Scalar>& end, const Descent<Scalar>& kept) {
    std::optional<typename ClassTable<Scalar>::Key> key;
    if (end.status == Status::converged) key = table_.key_of(end.point);
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      under_way_.erase(run);
      if (options_.keep_ends) ends_[run - options_.first_run] = {kept.point, kept.loss, kept.status, kept.reason};
      if (end.status == Status::reached_target) {
        count_at_target(run, end);
        place(run, at_target);
      } else if (!key) {
        ++unfinished_;
        if (end.status == Status::unbounded) ++unbounded_;
        if (!end.reason.empty() && run < reason_.first) reason_ = {run, end.reason};
      } else if (const Index known = table_.count_in(*key, 1); known >= 0) {
        place(run, known);
      } else {
        waiting_.emplace(run, Waiting{end.point, std::move(*key), table_.classes().size()});
      }
      enter_waiting();
    }
    ++finished_;
    report();
  }

  void report() { reporter_.report_news(static_cast<double>(finished_)); }

  /// Asked during a run: whether anyone still waits for it.
  bool is_wanted() {
    report();
    return !is_abandoned_;
  }

  void abandon() {
    reporter_.stop();
    is_abandoned_ = true;
  }

  /// The census, with representatives that are not yet classified. It takes the ends with it.
  Census<Scalar> result() {
    Census<Scalar> census;
    census.unfinished = unfinished_;
    census.classes = table_.classes();
    census.unbounded = unbounded_;
    census.ends = std::move(ends_);
    for (RunEnd<Scalar>& end : census.ends) {
      if (end.class_index == at_target) end.class_index = static_cast<Index>(census.classes.size());
    }
    if (target_.count > 0) census.classes.push_back(target_);
    census.status = finished_ == options_.runs ? Status::completed : Status::stopped;
    census.seed = options_.seed;
    census.first_run = options_.first_run;
    census.runs = finished_;
    census.class_tolerance = *options_.class_tolerance;
    census.teacher = landscape_.traits().teacher;
    const DescentOptions& descent = options_.descent;
    census.plan = {options_.students,
                   method_.takes_step ? descent.step : 0,
                   descent.loss_target,
                   static_cast<double>(tolerance_or_default<Scalar>(descent.gradient_tolerance)),
                   descent.max_steps,
                   options_.shortcuts,
                   static_cast<bool>(options_.start),
                   landscape_.traits().description,
                   method_.description};
    census.reason = reason_.second;
    return census;
  }

  /// Of the ends below `loss_target`, the one of least ‖∇J‖² / J: the likeliest to be near a minimum of positive loss.
  const std::optional<Matrix<Scalar>>& flattest_below_target() const { return flattest_; }

 private:
  /// An end that matches none of the first `compared` classes. It may match that of an earlier run that is under way.
  struct Waiting {
    Matrix<Scalar> point;
    typename ClassTable<Scalar>::Key key;
    std::size_t compared;
  };

  /// The index of the class that reached the target, until the others are known.
  static constexpr Index at_target = -2;

  void place(Index run, Index class_index) {
    if (options_.keep_ends) ends_[run - options_.first_run].class_index = class_index;
  }

  void count_at_target(Index run, const Descent<Scalar>& end) {
    using std::sqrt;
    if (target_.count++ == 0 || run < target_.run) {
      target_.run = run;
      target_.representative = end.point;
    }
    if (options_.descent.loss_target == 0 || !(end.loss > Scalar(0))) return;
    const std::pair<Scalar, Index> flatness(end.gradient_norm / sqrt(end.loss), run);
    if (flattest_ && !(flatness < least_flatness_)) return;
    least_flatness_ = flatness;
    flattest_ = end.point;
  }

  /// New classes enter the table in the order of their runs, whichever thread is quicker.
  void enter_waiting() {
    while (!waiting_.empty() && (under_way_.empty() || waiting_.begin()->first < *under_way_.begin())) {
      auto& [run, end] = *waiting_.begin();
      place(run, table_.add({1, Scalar(0), Kind::not_critical, Scalar(0), std::move(end.point), run},
                            std::move(end.key), end.compared));
      waiting_.erase(waiting_.begin());
    }
  }

  const Problem<Scalar>& landscape_;
  const AnyMethod<Scalar>& method_;
  const CensusOptions& options_;
  Reporter reporter_{options_.progress, static_cast<double>(options_.runs)};
  std::mutex mutex_;
  std::atomic<bool> is_abandoned_{false};
  std::atomic<Index> finished_{0};
  Index started_ = 0;
  Index unfinished_ = 0;
  Index unbounded_ = 0;
  std::vector<RunEnd<Scalar>> ends_;
  std::set<Index> under_way_;
  std::pair<Index, std::string> reason_{(std::numeric_limits<Index>::max)(), ""};  ///< of the first run that has one
  std::map<Index, Waiting> waiting_;
  ClassTable<Scalar> table_;
  EndClass<Scalar> target_{0, Scalar(0), Kind::global_minimum, Scalar(0), {}, 0};
  std::optional<Matrix<Scalar>> flattest_;
  std::pair<Scalar, Index> least_flatness_;
};

}  // namespace popgrad::detail
