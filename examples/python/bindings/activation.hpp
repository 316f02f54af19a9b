/// The argument `activation`: one of the library's, or any Python object with its three methods.
#pragma once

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

/// The library copies, calls and destroys an activation on threads that do not hold the GIL.
class PythonActivation {
 public:
  explicit PythonActivation(py::handle object) : object_(object) {}

  double value(double z) const { return evaluate("value", z); }
  double derivative(double z) const { return evaluate("derivative", z); }
  double second_derivative(double z) const { return evaluate("second_derivative", z); }

 private:
  double evaluate(const char* method, double z) const {
    const WithGil held;
    return take_real({method, "the result", object_.call_method(method, z)});
  }

  SharedObject object_;
};

class Activation {
 public:
  explicit Activation(const Argument& argument) : choice_(choose(argument)) {}

  template <class Use>
  auto visit(const Use& use) const {
    return std::visit(use, choice_);
  }

  friend bool calls_python(const Activation* activation) {
    return std::holds_alternative<PythonActivation>(activation->choice_);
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
