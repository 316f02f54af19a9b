/// Loops on OpenMP's threads, where the program is built with OpenMP.
#pragma once

#include <atomic>
#include <exception>

#if defined(_OPENMP) && !defined(_WIN32)
#include <omp.h>
#include <pthread.h>
#endif

#include "popgrad/core/types.hpp"

namespace popgrad::detail {

#if defined(_OPENMP) && !defined(_WIN32) && !defined(KMP_VERSION_MAJOR)
/// A forked child inherits GCC's record of a team but not its threads, and would wait for them for ever. So the team
/// is ended before each fork, and either process starts a new one when it needs it. LLVM's runtime does this itself.
inline const int fork_handler = pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif

/// If set, it is called before each iteration of a large loop, on that iteration's thread, and may throw to end the
/// loop. An interpreter sets it once, to look for Ctrl-C.
inline void (*check_interrupt)() = nullptr;

inline void allow_interrupt() {
  if (check_interrupt != nullptr) check_interrupt();
}

/// Whether so many multiplications repay the start of a team of threads.
constexpr bool worth_threads(Index multiplications) { return multiplications > 4'000'000; }

/// Calls body(0), ..., body(count − 1), in any order. Once one has thrown, no higher index is begun, and the caller
/// gets the exception of the lowest index that throws, as from a plain loop.
template <class Body>
void parallel_for(Index count, bool use_threads, const Body& body) {
  const auto iterate = [&](Index i) {
    if (use_threads) allow_interrupt();
    body(i);
  };
#ifdef _OPENMP
  if (use_threads && count > 1) {
    std::exception_ptr failure;
    std::atomic<Index> first_failed{count};
#pragma omp parallel for schedule(dynamic)
    for (Index i = 0; i < count; ++i) {
      if (i > first_failed) continue;
      try {
        iterate(i);
      } catch (...) {
#pragma omp critical(popgrad_failure)
        if (i < first_failed) {
          first_failed = i;
          failure = std::current_exception();
        }
      }
    }
    if (failure) std::rethrow_exception(failure);
    return;
  }
#endif
  for (Index i = 0; i < count; ++i) iterate(i);
}

}  // namespace popgrad::detail
