/// Takes the runs of online SGD through their steps, and records them.
#pragma once

#include <numeric>

#include "popgrad/sgd/simulation/epochs.hpp"
#include "popgrad/sgd/simulation/lane_runs.hpp"
#include "popgrad/sgd/simulation/records.hpp"
#include "popgrad/sgd/simulation/spectral_run.hpp"

namespace popgrad::detail {

/// Shares the runs among threads, a group at a time.
template <class Real>
class SgdSimulation : SgdTeam {
 public:
  /// `output` is the size of the terms of the error at the start.
  SgdSimulation(SgdStudy<Real> study, const Matrix<Real>& point, Real output, const std::vector<Index>& steps,
                const SgdOptions& options, RecordTable& table)
      : SgdTeam(steps, options, study.student().output_bias),
        study_(std::move(study)),
        parts_{options.keep_overlaps, options.keep_weights},
        table_(table) {
    check_option(!options.test, "sgd", "test", "set", "left out unless the landscape is a training set");
    if (options_.dimension == 0) options_.dimension = study_.own_dimension();
    const Index least = study_.least_dimension(point);
    check_option(options_.dimension >= least, "sgd", "dimension", options_.dimension,
                 concatenate("at least the ", least, " coordinates that the landscape and the point use").c_str());
    // One task with a `covariance` keeps the generator that its seeded runs have always had.
    const bool may_draw_in_lanes =
        study_.tasks.size() > 1 || study_.tasks[0].objective->task.inputs.origin().has_variances;
    const bool keeps_all = options.keep_weights || options_.dimension - study_.own_dimension() <= point.cols();
    is_spectral_ = !study_.is_isotropic && may_draw_in_lanes && keeps_all;
    group_ = is_spectral_ ? 1 : Lanes<Real>::size;
    options_.threads = static_cast<int>(
        std::clamp<Index>(options.runs / group_ + (options.runs % group_ > 0 ? 1 : 0), 1, options_.threads));
    check_sgd_memory(study_, point.cols(), options_.dimension, parts_, options.runs, steps.size(),
                     group_ * options_.threads, options_.threads, table.overhead());
    study_.place(point, options_.dimension, options.keep_weights);
    missing_ = study_.missing_record(parts_);
    table.allocate(static_cast<std::size_t>(options.runs), steps.size(), missing_);
    set_largest_loss(output + options.label_noise * std::sqrt(study_.total_weight));
  }

  Status run() {
    return share_runs(group_, [&](Index first, int count) { run_group(first, count); });
  }

 private:
  /// What the steps of one block are given.
  struct Controls {
    Vector<Real> rates;
    Matrix<Real> bounds;  ///< the running sums of the shares: a column for each step, or one for all
  };

  void set_controls(Index first, Index count, Controls& controls) {
    const auto tasks = static_cast<Index>(study_.tasks.size());
    controls.rates.setConstant(count, options_.step);
    controls.bounds.resize(tasks, options_.shares ? count : 1);
    for (Index m = 0; m < tasks; ++m) controls.bounds(m, 0) = study_.tasks[m].weight;
    if (options_.schedule || options_.shares) {
      const std::lock_guard<std::mutex> lock(callback_mutex_);
      for (Index n = 0; n < count && !reporter_.is_stopped(); ++n) {
        if (options_.schedule) controls.rates(n) *= checked_factor(first + n);
        if (options_.shares) set_shares(first + n, &controls.bounds(0, n));
        if (n % 64 == 63) report(false);
      }
    }
    for (Index n = 0; n < controls.bounds.cols() && !reporter_.is_stopped(); ++n) {
      Real* const bounds = &controls.bounds(0, n);
      std::partial_sum(bounds, bounds + tasks, bounds);
      for (Index m = 0; m < tasks; ++m) bounds[m] /= bounds[tasks - 1];
    }
  }

  void set_shares(Index step, Real* target) const {
    const std::vector<double> shares = options_.shares(step);
    if (shares.size() != study_.tasks.size()) {
      throw_invalid_argument("sgd", "shares(", step, ") has ", shares.size(), " entries; it must have one for each ",
                             "task, so ", study_.tasks.size());
    }
    double total = 0;
    for (std::size_t m = 0; m < shares.size(); ++m) {
      if (!(shares[m] >= 0 && is_finite(shares[m])))
        check_nonnegative_option("sgd", concatenate("shares(", step, ")[", m, "]").c_str(), shares[m]);
      total += target[m] = shares[m];
    }
    if (!(total > 0 && is_finite(total)))
      check_positive_option("sgd", concatenate("the sum of shares(", step, ")").c_str(), total);
  }

  /// Takes the steps from `now` to `end`. Returns false if the call is stopped, or every run has overflowed.
  bool advance(RunGroup<Real>& runs, int count, Index now, Index end) {
    // Between two looks at the clock lie about a million multiplications, or one step.
    const Index rows = study_.start.inside.rows() + study_.start.outside.rows();
    const CovarianceRoot<Real>& root = study_.tasks[0].root;
    const Index sample = (root.is_diagonal() ? 0 : root.rows() * root.cols()) +
                         static_cast<Index>(study_.tasks.size()) +
                         (rows + 64) * (study_.students() + study_.teachers + 1);
    const auto block = static_cast<Index>(1 + 1e6 / static_cast<double>(options_.batch) / static_cast<double>(sample));
    Controls controls;
    for (; now < end; now += controls.rates.size()) {
      set_controls(now, (std::min)(block, end - now), controls);
      for (Index n = 0; n < controls.rates.size(); ++n) {
        for (Index drawn = 1; drawn <= options_.batch; ++drawn) {
          if (reporter_.is_stopped()) return false;
          runs.add_sample(&controls.bounds(0, options_.shares ? n : 0));
          if (drawn % 64 == 0) report(false);
        }
        runs.take_step(controls.rates(n));
      }
      steps_done_ += count * controls.rates.size();
      report(false);
      if (!runs.is_any_finite()) return false;
    }
    return !reporter_.is_stopped();
  }

  void run_group(Index first, int count) {
    std::unique_ptr<RunGroup<Real>> runs;
    const Sampling sampling{options_.batch, options_.label_noise, options_.seed};
    const Index number = options_.first_run + first;
    if (!reporter_.is_stopped() && is_spectral_) runs = std::make_unique<SpectralRun<Real>>(study_, sampling, number);
    if (!reporter_.is_stopped() && !is_spectral_)
      runs = std::make_unique<LaneRuns<Real>>(study_, sampling, number, count);
    for (std::size_t time = 0; time < steps_.size() && !has_thrown_; ++time) {
      if (runs && !advance(*runs, count, time > 0 ? steps_[time - 1] : 0, steps_[time])) runs.reset();
      for (int lane = 0; lane < count; ++lane) {
        const RunRecord seen = runs ? study_.record(runs->student(lane), parts_) : missing_;
        judge(time, seen.loss);
        table_.write(static_cast<std::size_t>(first + lane), time, seen);
        report(false);
      }
    }
  }

  SgdStudy<Real> study_;
  RecordedParts parts_;
  RecordTable& table_;
  bool is_spectral_ = false;
  Index group_ = 1;  ///< the runs that step together
  RunRecord missing_{};
};

template <class Scalar>
Status simulate_sgd(const Problem<Scalar>& problem, Matrix<Scalar> point, const std::vector<Index>& steps,
                    const SgdOptions& options, RecordTable& table) {
  if (problem.model().objective->samples())
    return Epochs<Scalar>(problem, std::move(point), steps, options, table).run();
  check_sgd_start("sgd", problem, point);
  const auto output = static_cast<double>(problem.units(point).output);
  return SgdSimulation<double>(SgdStudy<double>(problem.model()), point.template cast<double>(), output, steps, options,
                               table)
      .run();
}

}  // namespace popgrad::detail
