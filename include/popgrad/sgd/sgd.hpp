/// Online SGD, simulated exactly in law at a cost for a step that is free of the dimension.
#pragma once

#include <mutex>

#include "popgrad/sgd/simulation/lane_runs.hpp"

namespace popgrad {

struct SgdOptions {
  /// The learning rate. It must be given; rate/dimension corresponds to `sgd_limit`'s rate.
  double step = 0;
  /// A step takes the mean gradient of so many fresh samples.
  Index batch = 1;
  /// The standard deviation of the Gaussian noise on each label.
  double label_noise = 0;
  /// Students and teachers get zero weights in further coordinates, up to this many. 0 means the landscape's own.
  Index dimension = 0;
  Index runs = 1;
  /// Run r depends only on `seed` and r, so runs can be cut in shards by this.
  Index first_run = 0;
  std::uint64_t seed = 0;
  /// 0 means one for each core.
  int threads = 0;
  /// Step n, counted from 0, has the learning rate step · schedule(n). It is never called twice at once.
  std::function<double(Index n)> schedule{};
  /// Whether to return the weights. Every coordinate is then drawn, so a step's cost grows with the dimension.
  bool keep_weights = false;
  /// Called with the steps of all runs together, at the start and about ten times a second.
  ProgressCallback progress{};
};

/// Each field is indexed by run, then by entry of `steps`. What a run did not reach is NaN.
struct SgdRuns {
  std::vector<std::vector<double>> loss;       ///< the landscape's own, so without the label noise
  std::vector<std::vector<Matrix<double>>> q;  ///< WᵀW
  std::vector<std::vector<Matrix<double>>> r;  ///< WᵀV
  std::vector<std::vector<Vector<double>>> top;
  std::vector<std::vector<Vector<double>>> biases;
  std::vector<std::vector<Matrix<double>>> weights;  ///< W; empty without `keep_weights`
  Status status = Status::completed;                 ///< or `stopped`, or `diverged` if any run overflowed

  POPGRAD_FIELDS(loss, q, r, top, biases, weights, status);
};

namespace detail {

/// Checks the options and settles their defaults.
template <class Real>
SgdOptions settled(const Model<Real>& model, Index students, const std::vector<Index>& steps, SgdOptions options) {
  const char* function = "sgd";
  check_ascending_steps(function, "steps", steps);
  check_positive_option(function, "step", options.step);
  check_option(options.batch >= 1, function, "batch", options.batch, "at least 1");
  check_nonnegative_option(function, "label_noise", options.label_noise);
  const Index own = model.objective_traits.dimension;
  if (options.dimension == 0) options.dimension = own;
  check_option(options.dimension >= own, function, "dimension", options.dimension,
               concatenate("at least that of the landscape, which is ", own).c_str());
  settle_runs(function, options);
  if (model.objective->as_task()->student.output_bias == OutputBias::optimal) {
    throw_invalid_argument(function, "output_bias is optimal, which no sample tells; it must be fixed");
  }
  constexpr Index lanes = Lanes<Real>::size;
  options.threads = static_cast<int>(
      std::clamp<Index>(options.runs / lanes + (options.runs % lanes > 0 ? 1 : 0), 1, options.threads));
  check_record_memory(function, model, students, options.runs, steps.size(),
                      options.keep_weights ? options.dimension : 0, 3 * lanes * options.threads);
  return options;
}

/// Shares the runs among threads, a vector of runs at a time.
template <class Real>
class SgdSimulation {
 public:
  SgdSimulation(const Model<Real>& model, const Matrix<Real>& point, const std::vector<Index>& steps,
                const SgdOptions& options)
      : steps_(steps),
        options_(settled(model, point.cols(), steps, options)),
        frame_(model, point, options_.dimension, options.keep_weights),
        reporter_(options_.progress,
                  static_cast<double>(options.runs) * static_cast<double>(steps.empty() ? 0 : steps.back())) {
    const auto fill = [&](auto& field, const auto& entry) {
      field.resize(static_cast<std::size_t>(options_.runs));
      for (auto& run : field) run.assign(steps.size(), entry);
    };
    const SgdRecord<Real> missing = frame_.missing_record();
    fill(result_.loss, missing.loss);
    fill(result_.q, missing.q);
    fill(result_.r, missing.r);
    fill(result_.top, missing.top);
    fill(result_.biases, missing.biases);
    if (options.keep_weights)
      fill(result_.weights, Matrix<Real>::Constant(options_.dimension, frame_.students(), missing.loss).eval());
  }

  SgdRuns run() {
    report(true);
    run_team(
        options_.threads,
        [&] {
          for (Index first = next_run_.fetch_add(lanes); first < options_.runs && !reporter_.is_stopped();
               first = next_run_.fetch_add(lanes)) {
            run_lanes(first, static_cast<int>((std::min<Index>)(lanes, options_.runs - first)));
          }
        },
        [&] { report(false); }, [&] { reporter_.stop(); });
    if (has_diverged_) result_.status = Status::diverged;
    if (reporter_.is_stopped()) result_.status = Status::stopped;
    report(true);
    return std::move(result_);
  }

 private:
  static constexpr int lanes = Lanes<Real>::size;

  void report(bool at_once) { reporter_.report(static_cast<double>(steps_done_), at_once); }

  /// The learning rates of the steps from `first` on.
  void schedule(Index first, std::vector<Real>& rates) {
    std::fill(rates.begin(), rates.end(), options_.step);
    if (!options_.schedule) return;
    const std::lock_guard<std::mutex> lock(schedule_mutex_);
    for (Real& rate : rates) {
      const double factor = options_.schedule(first);
      if (!(factor >= 0 && is_finite(factor)))
        check_nonnegative_option("sgd", concatenate("schedule(", first, ")").c_str(), factor);
      rate *= factor;
      ++first;
    }
  }

  /// Takes a step for each rate, unless the call is stopped.
  void take_steps(LaneRuns<Real>& runs, const std::vector<Real>& rates) {
    for (const Real rate : rates) {
      for (Index sample = 1; sample <= options_.batch; ++sample) {
        runs.add_sample();
        if (sample % 64 == 0) report(false);
        if (reporter_.is_stopped()) return;
      }
      runs.take_step(rate);
    }
  }

  void run_lanes(Index first, int count) {
    LaneRuns<Real> runs(frame_, options_.batch, options_.label_noise, options_.seed, options_.first_run + first, count);
    // Between two looks at the clock lie about a million multiplications, or one step.
    const double cost =
        static_cast<double>(options_.batch) *
        static_cast<double>(frame_.factor.size() + (frame_.start.inside.rows() + frame_.students() + 64) *
                                                       (frame_.students() + frame_.teachers.cols() + 1));
    const auto block = static_cast<Index>(1 + 1e6 / cost);
    std::vector<Real> rates;
    Index now = 0;
    for (std::size_t time = 0; time < steps_.size() && !reporter_.is_stopped(); ++time) {
      while (now < steps_[time]) {
        rates.resize(static_cast<std::size_t>((std::min)(block, steps_[time] - now)));
        schedule(now, rates);
        take_steps(runs, rates);
        if (reporter_.is_stopped()) return;
        now += static_cast<Index>(rates.size());
        steps_done_ += count * static_cast<Index>(rates.size());
        report(false);
        if (runs.is_any_finite()) continue;
        has_diverged_ = true;
        return;
      }
      for (int lane = 0; lane < count; ++lane) record(static_cast<std::size_t>(first + lane), time, runs.student(lane));
      report(false);
    }
  }

  void record(std::size_t run, std::size_t time, const FramedStudent<Real>& student) {
    const SgdRecord<Real> seen = frame_.record(student);
    if (!is_finite(seen.loss)) {
      has_diverged_ = true;
      return;
    }
    result_.loss[run][time] = seen.loss;
    result_.q[run][time] = seen.q;
    result_.r[run][time] = seen.r;
    result_.top[run][time] = seen.top;
    result_.biases[run][time] = seen.biases;
    if (options_.keep_weights) result_.weights[run][time] = student.inside;
  }

  const std::vector<Index>& steps_;
  SgdOptions options_;
  SgdFrame<Real> frame_;
  Reporter reporter_;
  SgdRuns result_;
  std::mutex schedule_mutex_;
  std::atomic<Index> next_run_{0};
  std::atomic<Index> steps_done_{0};
  std::atomic<bool> has_diverged_{false};
};

template <class Scalar>
SgdRuns simulate_sgd(const Problem<Scalar>& problem, Matrix<Scalar> point, const std::vector<Index>& steps,
                     const SgdOptions& options) {
  const auto model = sgd_model("sgd", problem, point);
  return SgdSimulation(model, point.template cast<double>().eval(), steps, options).run();
}

}  // namespace detail

/// Runs online SGD from `point`, with fresh Gaussian samples for every step, and records the runs after each number of
/// `steps`, which ascend. The results have exactly the law of a simulation that draws every coordinate.
template <class Model, class Derived>
SgdRuns sgd(const Model& landscape, const Eigen::MatrixBase<Derived>& point, const std::vector<Index>& steps,
            const SgdOptions& options) {
  return detail::simulate_sgd(detail::problem_of(landscape), detail::to_matrix(point), steps, options);
}

}  // namespace popgrad
