/// A team of threads for long independent jobs. It needs no OpenMP.
#pragma once

#include <algorithm>
#include <chrono>
#include <future>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

#ifdef _OPENMP
#include <omp.h>
#endif

#include "popgrad/core/types.hpp"

namespace popgrad::detail {

/// The number of processors on which this thread may run. A cluster's scheduler or `taskset` may grant fewer than the
/// machine has.
inline int available_threads() {
#ifdef __linux__
  cpu_set_t granted[8];  // A set has 1024 bits, and Linux supports 8192 processors.
  if (sched_getaffinity(0, sizeof(granted), granted) == 0) return CPU_COUNT_S(sizeof(granted), granted);
#endif
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

/// Keeps OpenMP on this thread from starting threads of its own, for as long as it lives.
class OneThreadOnly {
 public:
#ifdef _OPENMP
  OneThreadOnly() { omp_set_num_threads(1); }
  ~OneThreadOnly() { omp_set_num_threads(before_); }
  OneThreadOnly(const OneThreadOnly&) = delete;
  OneThreadOnly& operator=(const OneThreadOnly&) = delete;

 private:
  int before_ = omp_get_max_threads();
#endif
};

/// Runs work() on the caller's thread and on `threads` − 1 others, none of which starts OpenMP threads of its own.
/// While the caller waits for the others it calls idle() now and then. If anything throws, cancel() is called, which
/// must make the rest return soon, and the exception then reaches the caller.
template <class Work, class Idle, class Cancel>
void run_team(Index threads, const Work& work, const Idle& idle, const Cancel& cancel) {
  const auto as_member = [&](const auto& job) {
    [[maybe_unused]] const OneThreadOnly one;
    try {
      job();
    } catch (...) {
      cancel();
      throw;
    }
  };
  std::vector<std::future<void>> others;
  as_member([&] {
    for (Index i = 1; i < threads; ++i) others.push_back(std::async(std::launch::async, [&] { as_member(work); }));
    work();
    for (auto& other : others) {
      while (other.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) idle();
      other.get();
    }
  });
}

}  // namespace popgrad::detail
