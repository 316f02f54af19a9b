/// What the runs of one call of `sgd` share, on any data: their options, their threads and their status.
#pragma once

#include <mutex>

#include "popgrad/landscape/network.hpp"
#include "popgrad/sgd/simulation/options.hpp"
#include "popgrad/solve/shared/runs.hpp"

namespace popgrad::detail {

class SgdTeam {
 protected:
  /// Checks the options that hold on any data.
  SgdTeam(const std::vector<Index>& steps, SgdOptions options, OutputBias output_bias)
      : steps_(steps),
        options_(std::move(options)),
        reporter_(options_.progress,
                  static_cast<double>(options_.runs) * static_cast<double>(steps.empty() ? 0 : steps.back())) {
    const char* function = "sgd";
    check_ascending_steps(function, "steps", steps);
    check_positive_option(function, "step", options_.step);
    check_option(options_.batch >= 1, function, "batch", options_.batch, "at least 1");
    check_nonnegative_option(function, "label_noise", options_.label_noise);
    settle_runs(function, options_);
    if (output_bias == OutputBias::optimal) {
      throw_invalid_argument(function, "output_bias is optimal, which no sample tells; it must be fixed");
    }
  }

  /// Calls run_group(first, count) for every `group` runs.
  Status share_runs(Index group, const std::function<void(Index first, int count)>& run_group) {
    report(true);
    std::atomic<Index> next_run{0};
    const auto work = [&] {
      while (!steps_.empty() && !has_thrown_) {
        const Index first = next_run.fetch_add(group);
        if (first >= options_.runs) return;
        run_group(first, static_cast<int>((std::min)(group, options_.runs - first)));
      }
    };
    const auto cancel = [&] {
      has_thrown_ = true;
      reporter_.stop();
    };
    run_team(
        options_.threads, work, [&] { report(false); }, cancel);
    const bool is_stopped = reporter_.is_stopped();
    report(true);
    return is_stopped ? Status::stopped : has_diverged_ ? Status::diverged : Status::completed;
  }

  void report(bool at_once) { reporter_.report(static_cast<double>(steps_done_), at_once); }

  /// The caller holds `callback_mutex_`.
  double checked_factor(Index step) const {
    const double factor = options_.schedule(step);
    if (!(factor >= 0 && is_finite(factor)))
      check_nonnegative_option("sgd", concatenate("schedule(", step, ")").c_str(), factor);
    return factor;
  }

  /// A run that ends above `largest_loss_` has blown up.
  void judge(std::size_t time, double loss) {
    if (time + 1 == steps_.size() && !(loss <= largest_loss_)) has_diverged_ = true;
  }

  /// `output` is the size of the terms of the error at the start.
  void set_largest_loss(double output) { largest_loss_ = output * output / std::sqrt(epsilon<double>()); }

  const std::vector<Index>& steps_;
  SgdOptions options_;
  Reporter reporter_;
  std::mutex callback_mutex_;
  std::atomic<Index> steps_done_{0};
  std::atomic<bool> has_thrown_{false};

 private:
  double largest_loss_ = 0;
  std::atomic<bool> has_diverged_{false};
};

}  // namespace popgrad::detail
