/// The argument `activation`: one of the library's, or any Python object with its three methods.
#pragma once

#include <memory>
#include <variant>

#include "convert.hpp"
#include "popgrad/kernel/abs.hpp"
#include "popgrad/kernel/erf.hpp"
#include "popgrad/kernel/gelu.hpp"
#include "popgrad/kernel/leaky_relu.hpp"
#include "popgrad/kernel/pair/biased_relu.hpp"
#include "popgrad/kernel/softplus.hpp"
#include "popgrad/kernel/tanh.hpp"

namespace popgrad::python {

POPGRAD_RECORD("LeakyRelu", LeakyRelu, slope);

/// The library copies, calls and destroys an activation on threads that do not hold the GIL.
class PythonActivation {
 public:
  explicit PythonActivation(py::handle object)
      : object_(object.inc_ref().ptr(), [](PyObject* owned) {
          const py::gil_scoped_acquire held;
          Py_DECREF(owned);
        }) {}

  double value(double z) const { return call("value", z); }
  double derivative(double z) const { return call("derivative", z); }
  double second_derivative(double z) const { return call("second_derivative", z); }

 private:
  double call(const char* method, double z) const {
    const py::gil_scoped_acquire held;
    return take_real({method, "the result", py::handle(object_.get()).attr(method)(z)});
  }

  std::shared_ptr<PyObject> object_;
};

class Activation {
 public:
  explicit Activation(const Argument& argument) : choice_(choose(argument)) {}

  template <class Use>
  auto visit(const Use& use) const {
    return std::visit(use, choice_);
  }

 private:
  using Choice = std::variant<Relu, LeakyRelu, Abs, Erf, Gelu, Tanh, Softplus, PythonActivation>;

  static Choice choose(const Argument& argument) {
    const py::handle object = argument.object;
    const auto is = [&](const char* name) { return py::isinstance(object, python_class(name)); };
    if (object.is_none() || is("Relu")) return Relu{};
    if (is("LeakyRelu")) return take<LeakyRelu>(argument);
    if (is("Abs")) return Abs{};
    if (is("Erf")) return Erf{};
    if (is("Gelu")) return Gelu{};
    if (is("Tanh")) return Tanh{};
    if (is("Softplus")) return Softplus{};
    for (const char* method : {"value", "derivative", "second_derivative"}) {
      if (py::hasattr(object, method)) continue;
      argument.refuse("an instance such as popgrad.Erf(), or have the methods value, derivative and second_derivative");
    }
    return PythonActivation(object);
  }

  Choice choice_;
};

}  // namespace popgrad::python
