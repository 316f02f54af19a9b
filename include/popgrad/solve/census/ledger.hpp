/// The books that a census keeps while it runs.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "popgrad/solve/census/options.hpp"
#include "popgrad/solve/census/result.hpp"

namespace popgrad::detail {

/// What the threads of a census share. Runs start in order and every one that starts is finished, so those finished are
/// always the first so many.
template <class Model, class Scalar = typename Model::Scalar>
class CensusLedger {
 public:
  /// `options.students` and `options.class_tolerance` are set.
  CensusLedger(const Model& landscape, const CensusOptions& options) : landscape_(landscape), options_(options) {}

  bool take(Index& run, Matrix<Scalar>& start) {
    std::unique_lock<std::mutex> lock(mutex_);
    if (is_stopped_ || started_ == options_.runs) return false;
    run = options_.first_run + started_++;
    under_way_.insert(run);
    if (!options_.start) lock.unlock();
    start = draw_start("census", landscape_, options_, run);
    return true;
  }

  /// Zero loss ends a run too, long before the gradient of a slow tail would.
  Scalar loss_target(const Matrix<Scalar>& start) const {
    const Scalar scale = Structure<Model>::scale(landscape_, Matrix<Scalar>::Zero(start.rows(), start.cols()));
    const Scalar zero = Structure<Model>::zero_loss(scale);
    return is_finite(zero) ? std::max(Scalar(options_.descent.loss_target), zero)
                           : Scalar(options_.descent.loss_target);
  }

  void descend_plainly(Index run, const Matrix<Scalar>& start) {
    DescentOptions descent = options_.descent;
    descent.loss_target = static_cast<double>(loss_target(start));
    descent.progress = [this](const Progress& progress) {
      return static_cast<Index>(progress.done) % 8 != 0 || is_wanted();
    };
    const Descent<Scalar> end = descend(landscape_, start, descent);
    finish(run, end.status, end.point);
  }

  void finish(Index run, Status status, const Matrix<Scalar>& point) {
    const bool is_global = status == Status::reached_target || (status != Status::diverged && has_low_loss(point));
    std::optional<Fingerprint<Scalar>> print;
    if (!is_global && status == Status::converged) print = fingerprint(landscape_, point, *options_.class_tolerance);
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      under_way_.erase(run);
      if (is_global) {
        ends_.add({1, Scalar(0), Kind::global_minimum, Scalar(0), point, run}, std::nullopt);
      } else if (print) {
        waiting_.emplace(run, std::pair(point, std::move(*print)));
      } else {
        ++unfinished_;
      }
      enter_waiting();
    }
    ++finished_;
    report();
  }

  /// Tells the callback how far the census is, if this is the caller's thread and there is news or a long silence.
  void report() {
    if (!options_.progress || is_stopped_ || std::this_thread::get_id() != caller_) return;
    const Index finished = finished_;
    const auto now = std::chrono::steady_clock::now();
    if (finished == reported_ && now - last_report_ < std::chrono::milliseconds(100)) return;
    reported_ = finished;
    last_report_ = now;
    if (!may_go_on(options_.progress, static_cast<double>(finished), static_cast<double>(options_.runs)))
      is_stopped_ = true;
  }

  /// Asked during a run: whether anyone still waits for it.
  bool is_wanted() {
    report();
    return !is_abandoned_;
  }

  void abandon() { is_stopped_ = is_abandoned_ = true; }

  /// The census, with representatives that are not yet classified.
  Census<Scalar> result() const {
    const Status status = finished_ == options_.runs ? Status::completed : Status::stopped;
    return {0,
            0,
            unfinished_,
            ends_.classes(),
            status,
            options_.seed,
            options_.first_run,
            finished_,
            *options_.class_tolerance};
  }

 private:
  /// Agreement to a tolerance is not transitive, so ends enter the table in the order of their runs, whichever thread
  /// is quicker.
  void enter_waiting() {
    while (!waiting_.empty() && (under_way_.empty() || waiting_.begin()->first < *under_way_.begin())) {
      auto& [run, end] = *waiting_.begin();
      ends_.add({1, Scalar(0), Kind::not_critical, Scalar(0), std::move(end.first), run}, std::move(end.second));
      waiting_.erase(waiting_.begin());
    }
  }

  bool has_low_loss(const Matrix<Scalar>& point) const {
    const Frame<Model> frame(landscape_, point);
    const Scalar loss = frame.model().loss(frame.start());
    return loss < Scalar(options_.descent.loss_target) / frame.unit() / frame.unit() ||
           loss <= Structure<Model>::zero_loss(Structure<Model>::scale(frame.model(), frame.start()));
  }

  const Model& landscape_;
  const CensusOptions& options_;
  const std::thread::id caller_ = std::this_thread::get_id();
  std::mutex mutex_;
  std::atomic<bool> is_stopped_{false};
  std::atomic<bool> is_abandoned_{false};
  std::atomic<Index> finished_{0};
  Index started_ = 0;
  Index reported_ = 0;
  std::chrono::steady_clock::time_point last_report_ = std::chrono::steady_clock::now();
  Index unfinished_ = 0;
  std::set<Index> under_way_;
  std::map<Index, std::pair<Matrix<Scalar>, Fingerprint<Scalar>>> waiting_;
  ClassTable<Scalar> ends_;
};

}  // namespace popgrad::detail
