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

#ifdef __linux__
/// The processors on which a team that this thread starts may run. A cluster's scheduler or `taskset` may grant fewer
/// than the machine has. Under OMP_PROC_BIND, OpenMP confines the first thread to the first of its places, and a new
/// thread inherits that. A team then has all the places.
class Processors {
 public:
  Processors() : is_known_(sched_getaffinity(0, sizeof(Set), granted_) == 0) {
#if defined(_OPENMP) && _OPENMP >= 201511
    is_bound_ = is_known_ && omp_get_proc_bind() != omp_proc_bind_false;
    Set places{};
    for (int place = 0; is_bound_ && place < omp_get_num_places(); ++place) {
      std::vector<int> ids(static_cast<std::size_t>(omp_get_place_num_procs(place)));
      omp_get_place_proc_ids(place, ids.data());
      for (const int id : ids) CPU_SET_S(id, sizeof(Set), places);
      if (place == 0 && !CPU_EQUAL_S(sizeof(Set), places, granted_)) return;
      CPU_OR_S(sizeof(Set), granted_, granted_, places);
    }
#endif
  }

  /// 0 if it is not known.
  int count() const { return is_known_ ? CPU_COUNT_S(sizeof(Set), granted_) : 0; }

  /// Lets the thread that calls this run on all of them.
  void admit() const {
    if (is_bound_) sched_setaffinity(0, sizeof(Set), granted_);
  }

 private:
  using Set = cpu_set_t[8];  // Each has 1024 bits, and Linux supports 8192 processors.

  Set granted_{};
  bool is_known_;
  bool is_bound_ = false;
};
#else
struct Processors {
  int count() const { return 0; }
  void admit() const {}
};
#endif

inline int available_threads() {
  const int granted = Processors().count();
  return granted > 0 ? granted : static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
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
  const Processors processors;
  const auto join_in = [&] {
    as_member([&] {
      processors.admit();
      work();
    });
  };
  std::vector<std::future<void>> others;
  as_member([&] {
    for (Index i = 1; i < threads; ++i) others.push_back(std::async(std::launch::async, join_in));
    work();
    for (auto& other : others) {
      while (other.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) idle();
      other.get();
    }
  });
}

}  // namespace popgrad::detail
