#include "interpreter.hpp"

#include <chrono>
#include <thread>

namespace popgrad::python {
namespace {

[[noreturn]] void sleep_for_ever() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

/// Calls Python's C interface, which throws nothing: so if it does not return, Python is ending this thread.
template <class Function, class... Arguments>
[[gnu::noinline]] auto enter(Function function, Arguments... arguments) {
  struct Guard {
    bool has_returned = false;
    ~Guard() {
      if (!has_returned) sleep_for_ever();
    }
  } guard;
  const auto result = function(arguments...);
  guard.has_returned = true;
  return result;
}

bool is_python_thread() { return PyGILState_GetThisThreadState() != nullptr; }

}  // namespace

WithoutGil::~WithoutGil() {
  enter([&] {
    PyEval_RestoreThread(state_);
    return true;
  });
}

WithGil::WithGil() {
  if (Py_IsInitialized() == 0 && !is_python_thread()) sleep_for_ever();
  state_ = enter(PyGILState_Ensure);
}

py::object call(py::handle function, const py::tuple& arguments, py::handle keywords) {
  PyObject* const result = enter(PyObject_Call, function.ptr(), arguments.ptr(), keywords.ptr());
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

SharedObject::SharedObject(py::handle object)
    : object_(object.inc_ref().ptr(), [](PyObject* owned) {
        const WithGil held;
        Py_DECREF(owned);
      }) {}

void check_signals() {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point due;
  // The library's own threads get no signals, and their caller may hold the GIL while it waits for them.
  if (Clock::now() < due || !is_python_thread()) return;
  due = Clock::now() + std::chrono::milliseconds(100);
  const WithGil held;
  raise_signals();
}

}  // namespace popgrad::python
