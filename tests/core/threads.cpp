#include <atomic>
#include <chrono>
#include <stdexcept>
#include <thread>

#ifdef __linux__
#include <sys/wait.h>
#include <unistd.h>
#endif

#include "popgrad/core/parallel.hpp"
#include "popgrad/core/team.hpp"
#include "support/catch.hpp"

namespace {

using popgrad::Index;
using popgrad::detail::parallel_for;

/// Runs a test on a thread of its own, which has a team of four on any machine and whose affinity may be changed.
template <class Test>
void on_new_thread(const Test& test) {
  std::async(std::launch::async, [&] {
#ifdef _OPENMP
    omp_set_num_threads(4);
#endif
    test();
  }).get();
}

void sleep_milliseconds(Index count) { std::this_thread::sleep_for(std::chrono::milliseconds(count)); }

}  // namespace

TEST_CASE("A parallel loop rethrows the exception of the lowest index, whichever is thrown first") {
  for (const bool lowest_is_slowest : {false, true}) {
    const auto body = [&](Index i) {
      if (i < 2) return;
      sleep_milliseconds((i == 2) == lowest_is_slowest ? 40 : 10);
      throw std::runtime_error(std::to_string(i));
    };
    CHECK_THROWS_WITH(on_new_thread([&] { parallel_for(8, true, body); }), "2");
  }
}

TEST_CASE("An exception ends a parallel loop") {
  std::atomic<Index> begun{0};
  const auto body = [&](Index i) {
    ++begun;
    if (i == 0) throw std::runtime_error("first");
    sleep_milliseconds(10);
  };
  CHECK_THROWS_WITH(on_new_thread([&] { parallel_for(2000, true, body); }), "first");
  CHECK(begun < 1000);
}

TEST_CASE("An interrupt ends a large loop, and a small one does not look for it") {
  std::atomic<Index> begun{0};
  popgrad::detail::check_interrupt = [] { throw std::runtime_error("interrupted"); };
  CHECK_THROWS_WITH(parallel_for(100, true, [&](Index) { ++begun; }), "interrupted");
  CHECK_NOTHROW(parallel_for(3, false, [&](Index) { ++begun; }));
  popgrad::detail::check_interrupt = nullptr;
  CHECK(begun == 3);
}

#ifdef __linux__
TEST_CASE("Parent and child both run parallel loops after a fork") {
  const auto sums_up = [] {
    std::atomic<Index> sum{0};
    parallel_for(101, true, [&](Index i) { sum += i; });
    return sum == 5050;
  };
  int status = -1;
  bool parent_sums_up = false;
  on_new_thread([&] {
    sums_up();
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(sums_up() ? 0 : 1);
    }
    waitpid(child, &status, 0);
    parent_sums_up = sums_up();
  });
  CHECK(status == 0);
  CHECK(parent_sums_up);
}

TEST_CASE("A thread that is bound to one processor has one available") {
  int available = 0;
  on_new_thread([&] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof(one), &one) == 0) available = popgrad::detail::available_threads();
  });
  CHECK(available == 1);
}
#endif
