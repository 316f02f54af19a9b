/// Progress from within a long step.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "popgrad/solve/status.hpp"

namespace popgrad::detail {

/// A long computation calls this often. It asks whether to go on after each tenth of a second of silence, and throws
/// `Stop` if not. Copies share their clock.
class Pulse {
 public:
  struct Stop : std::exception {};

  /// One that never asks.
  Pulse() = default;
  explicit Pulse(std::function<bool()> ask) : state_(std::make_shared<State>(State{std::move(ask), {}})) {}

  /// The caller has just asked. That reads no clock, since a step may take less time than doing so.
  void reset() const {
    if (state_) state_->due.reset();
  }

  void operator()() const {
    if (!state_) return;
    const Clock::time_point now = Clock::now();
    if (state_->due && now < *state_->due) return;
    if (state_->due && !state_->ask()) throw Stop();
    state_->due = now + std::chrono::milliseconds(100);
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct State {
    std::function<bool()> ask;
    std::optional<Clock::time_point> due;
  };

  std::shared_ptr<State> state_;
};

/// The status that `run` returns, or `stopped` if a pulse ends it.
template <class Run>
Status unless_stopped(const Run& run) {
  try {
    return run();
  } catch (const Pulse::Stop&) {
    return Status::stopped;
  }
}

}  // namespace popgrad::detail
