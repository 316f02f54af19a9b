/// What the solvers share: why one stopped, how it reports progress, and their default tolerance.
#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <ostream>
#include <vector>

#include "popgrad/core/checks.hpp"

namespace popgrad {

/// Why a solver stopped.
enum class Status {
  converged,       ///< the gradient fell below its tolerance
  reached_target,  ///< the loss fell below `loss_target`
  completed,       ///< a flow reached its last time, or a census its last run
  step_limit,      ///< `max_steps` were taken
  diverged,        ///< the point grew without bound; for a descent, the step is too large
  zero_neuron,     ///< a neuron reached zero, where the flow has no derivative to follow
  stopped,         ///< the progress callback returned false
  lost,            ///< no critical point is near, as beyond the fold of a family
  unresolved,      ///< the point moves too slowly to be told from the rounding error of the gradient
  no_saddle,       ///< a path between two points has no top, or none that polishes to a saddle of index 1
  unbounded,       ///< the loss keeps falling as some weights leave for infinity
  turned_back,     ///< a branch passed a fold, and ended on the side that it came from
  closed_loop,     ///< a branch returned to its start
};

inline const char* to_string(Status status) {
  constexpr const char* names[] = {"converged",   "reached target", "completed",  "step limit", "diverged",
                                   "zero neuron", "stopped",        "lost",       "unresolved", "no saddle",
                                   "unbounded",   "turned back",    "closed loop"};
  return names[static_cast<int>(status)];
}

inline std::ostream& operator<<(std::ostream& stream, Status status) { return stream << to_string(status); }

/// How far a long call has come: in steps for a descent, in time for a flow and in runs for a census.
struct Progress {
  double done = 0;
  double total = 0;
};

/// Called on the caller's thread. It returns true to go on, and false to stop.
using ProgressCallback = std::function<bool(const Progress&)>;

namespace detail {

inline bool may_go_on(const ProgressCallback& progress, double done, double total) {
  return !progress || progress(Progress{done, total});
}

inline void check_ascending_steps(const char* function, const char* name, const std::vector<Index>& steps) {
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Index earliest = i > 0 ? steps[i - 1] : 0;
    if (steps[i] >= earliest) continue;
    throw_invalid_argument(function, name, "[", i, "] is ", steps[i], "; it must be at least ", earliest,
                           ", since steps ascend from 0");
  }
}

/// The tolerance given, or else a power of ε: ε^0.7 is 1.1e-11 in doubles. Floats have too few digits to spare so many.
template <class Scalar>
Scalar tolerance_or_default(const std::optional<double>& tolerance, double power = 0.7) {
  using std::pow;
  if (tolerance) return Scalar(*tolerance);
  if (std::is_same_v<Scalar, float>) return Scalar(8) * epsilon<Scalar>();
  return pow(epsilon<Scalar>(), Scalar(power));
}

}  // namespace detail
}  // namespace popgrad
