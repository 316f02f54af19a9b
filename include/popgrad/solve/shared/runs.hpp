/// What a census and SGD share: independent runs, each with its seed, on several threads.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <random>

#include "popgrad/core/team.hpp"
#include "popgrad/solve/status.hpp"

namespace popgrad::detail {

/// The seed of one run's engine. Each purpose has streams that are independent of the others'.
inline std::uint64_t seed_of_run(std::uint64_t seed, Index run, std::optional<std::uint64_t> purpose = std::nullopt) {
  const auto number = static_cast<std::uint64_t>(run);
  const std::array<std::uint64_t, 5> all{purpose.value_or(0), seed, seed >> 32U, number, number >> 32U};
  std::seed_seq mixer(all.begin() + (purpose ? 0 : 1), all.end());
  std::array<std::uint32_t, 2> words{};
  mixer.generate(words.begin(), words.end());
  return std::uint64_t{words[0]} << 32U | words[1];
}

/// Checks the fields `runs`, `first_run` and `threads`, and settles the last.
template <class Options>
void settle_runs(const char* function, Options& options) {
  check_option(options.runs >= 0, function, "runs", options.runs, "at least 0");
  check_option(options.first_run >= 0 && options.first_run <= (std::numeric_limits<Index>::max)() - options.runs,
               function, "first_run", options.first_run, "at least 0, and leave room for the runs");
  check_option(options.threads >= 0 && options.threads <= 4096, function, "threads", options.threads,
               "between 0 and 4096");
  if (options.threads == 0) options.threads = available_threads();
}

/// Tells a callback how far the threads are. Any thread may ask for that, and only the caller's does it.
class Reporter {
 public:
  /// The callback must outlive it.
  Reporter(const ProgressCallback& progress, double total) : progress_(progress), total_(total) {}

  /// After a tenth of a second of silence, or `at_once`.
  void report(double done, bool at_once = false) {
    if (!may_report() || (!at_once && Clock::now() - last_time_ < std::chrono::milliseconds(100))) return;
    last_time_ = Clock::now();
    last_done_ = done;
    if (!progress_(Progress{done, total_})) stop();
  }

  /// At once if `done` has changed.
  void report_news(double done) { report(done, may_report() && done != last_done_); }

  void stop() { is_stopped_ = true; }
  bool is_stopped() const { return is_stopped_.load(std::memory_order_relaxed); }

 private:
  using Clock = std::chrono::steady_clock;

  bool may_report() const { return progress_ && !is_stopped() && std::this_thread::get_id() == caller_; }

  const ProgressCallback& progress_;
  double total_;
  double last_done_ = 0;
  Clock::time_point last_time_ = Clock::now();
  std::thread::id caller_ = std::this_thread::get_id();
  std::atomic<bool> is_stopped_{false};
};

}  // namespace popgrad::detail
