/// Progress and Ctrl-C for calls that run without the GIL.
#pragma once

#include <chrono>
#include <utility>

#include "convert.hpp"
#include "popgrad/solve/status.hpp"

namespace popgrad::python {

/// The argument `progress`: None, a function of (done, total), or a tqdm bar.
class Watch {
 public:
  explicit Watch(const Argument& argument)
      : listener_(argument.object), is_bar_(py::hasattr(listener_, "update") && py::hasattr(listener_, "total")) {
    if (!listener_.is_none() && !is_bar_ && PyCallable_Check(listener_.ptr()) == 0) {
      argument.refuse("a function of (done, total), a tqdm bar or None");
    }
  }

  /// For the library's options. A step may take under a microsecond, so this takes the GIL only ten times a second.
  /// Ctrl-C, or an exception in the user's function, leaves the library as a C++ exception.
  ProgressCallback callback() {
    return [this](const Progress& progress) {
      const Clock::time_point now = Clock::now();
      if (now < due_) return true;
      due_ = now + std::chrono::milliseconds(100);
      return report(progress);
    };
  }

  /// Tells the listener where the call ended, unless it knows.
  template <class Number>
  void finish(Number done, Number total) {
    const Progress progress{static_cast<double>(done), static_cast<double>(total)};
    if (!listener_.is_none() && progress.done != reported_) report(progress);
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// A bar would print a count of 3.0 with its point.
  static py::object number(double value) {
    const py::float_ real(value);
    if (value == std::floor(value)) return py::int_(real);
    return real;
  }

  bool report(const Progress& progress) {
    const WithGil held;
    raise_signals();
    const bool is_first = std::exchange(reported_, progress.done) < 0;
    if (listener_.is_none()) return true;
    if (is_bar_) {
      // A notebook's bar learns its length only from `reset`.
      if (is_first && py::hasattr(listener_, "reset"))
        call(listener_.attr("reset"), py::make_tuple(number(progress.total)));
      listener_.attr("total") = number(progress.total);
      call(listener_.attr("update"), py::make_tuple(number(progress.done) - listener_.attr("n")));
      return true;
    }
    const py::object answer = call(listener_, py::make_tuple(number(progress.done), number(progress.total)));
    return answer.is_none() || static_cast<bool>(py::bool_(answer));
  }

  py::handle listener_;
  bool is_bar_;
  Clock::time_point due_;
  double reported_ = -1;
};

}  // namespace popgrad::python
