/// Leaving and entering the interpreter, from any thread and at any time of its life.
///
/// Before version 3.14, Python ends a thread that asks for the GIL during its exit by unwinding the thread's stack,
/// which aborts the process at the first destructor. Here such a thread sleeps until the process ends instead.
#pragma once

#include <pybind11/pybind11.h>

#include <memory>

namespace popgrad::python {

namespace py = pybind11;

/// Lets other threads run Python for as long as it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* state_;
};

/// Lets this thread run Python for as long as it lives.
class WithGil {
 public:
  WithGil();
  ~WithGil() { PyGILState_Release(state_); }
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;

 private:
  PyGILState_STATE state_;
};

/// function(*arguments, **keywords). Python code gives the GIL up and asks for it again, so call all of it by this.
py::object call(py::handle function, const py::tuple& arguments, py::handle keywords = {});

/// A reference to an object that threads may copy and destroy without the GIL.
class SharedObject {
 public:
  explicit SharedObject(py::handle object);

  py::handle get() const { return object_.get(); }

  template <class... Arguments>
  py::object call_method(const char* name, const Arguments&... arguments) const {
    return call(get().attr(name), py::make_tuple(arguments...));
  }

 private:
  std::shared_ptr<PyObject> object_;
};

/// Throws KeyboardInterrupt after a Ctrl-C. It needs the GIL, and is quick enough for each item of a list.
inline void raise_signals() {
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

/// The same, but it needs no GIL, and takes it at most ten times a second.
void check_signals();

}  // namespace popgrad::python
