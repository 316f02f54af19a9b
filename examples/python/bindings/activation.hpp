/// The argument `activation`: one of the library's, or any Python object with its three methods.
#pragma once

#include <algorithm>
#include <optional>

#include "convert.hpp"
#include "popgrad/kernel/abs.hpp"
#include "popgrad/kernel/erf.hpp"
#include "popgrad/kernel/gelu.hpp"
#include "popgrad/kernel/leaky_relu.hpp"
#include "popgrad/kernel/polynomial.hpp"
#include "popgrad/kernel/relu.hpp"
#include "popgrad/kernel/sigmoid.hpp"
#include "popgrad/kernel/silu.hpp"
#include "popgrad/kernel/softplus.hpp"
#include "popgrad/kernel/tanh.hpp"

namespace popgrad::python {

inline constexpr const char* activation_methods[] = {"value", "derivative", "second_derivative"};

/// The library copies, calls and destroys an activation on threads that do not hold the GIL.
class PythonActivation {
 public:
  explicit PythonActivation(const Argument& argument)
      : object_(argument.object),
        is_vectorized_(py::bool_(py::getattr(argument.object, "vectorized", py::bool_(false)))) {
    const py::object kinks = py::getattr(argument.object, "kinks", py::none());
    const std::string name = detail::concatenate(argument.name, ".kinks");
    const Vector<double> listed = take_vector({argument.function, name.c_str(), kinks});
    form_ = detail::own_form<double>([this](int order, const Eigen::ArrayXd& z) { return probe(order, z); },
                                     detail::epsilon<double>(), {listed.begin(), listed.end()});
  }

  const detail::ActivationForm& form() const { return form_; }

  double value(double z) const { return at(0, z); }
  double derivative(double z) const { return at(1, z); }
  double second_derivative(double z) const { return at(2, z); }

  Eigen::ArrayXd evaluate(int order, Eigen::ArrayXd points) const {
    // A builtin such as math.sin runs no bytecode, and so never looks for Ctrl-C itself.
    check_signals();
    const WithGil held;
    const char* const method = activation_methods[order];
    if (!is_vectorized_) {
      for (double& z : points) z = take_real({method, "the result", object_.call_method(method, z)});
      return points;
    }
    const py::object result = object_.call_method(method, give_array(points.matrix(), true));
    const Argument argument{method, "the result", result};
    // A constant, such as the second derivative of z², may come as one number.
    if (!py::hasattr(result, "__len__")) return points.setConstant(take_real(argument));
    const Vector<double> values = take_vector(argument);
    detail::check_shape(method, "the result", values, points.size(), 1);
    return values;
  }

 private:
  double at(int order, double z) const { return evaluate(order, Eigen::ArrayXd::Constant(1, z))(0); }

  /// The search for kinks goes where no neuron may, so an overflow there is no error. Any fault that matters is met
  /// again by the quadrature.
  Eigen::ArrayXd probe(int order, const Eigen::ArrayXd& points) const {
    const py::object values = call(
        py::module_::import("popgrad._activations").attr("_probe"),
        py::make_tuple(object_.get(), activation_methods[order], is_vectorized_, give_array(points.matrix(), true)));
    return take_vector({activation_methods[order], "the result", values});
  }

  SharedObject object_;
  bool is_vectorized_;
  detail::ActivationForm form_;
};

}  // namespace popgrad::python

template <>
struct popgrad::detail::OnArrays<popgrad::python::PythonActivation> {
  static Eigen::ArrayXd evaluate(const python::PythonActivation& activation, int order, Eigen::ArrayXd points) {
    return activation.evaluate(order, std::move(points));
  }
};

template <>
inline popgrad::detail::ActivationForm popgrad::detail::form_of(const python::PythonActivation& activation) {
  return activation.form();
}

namespace popgrad::python {

/// None stands for Relu.
class Activation {
 public:
  using Erased = detail::AnyActivation<double>;

  explicit Activation(const Argument& argument)
      : is_python_(!is_built_in(argument.object)), erased_(is_python_ ? own(argument) : built_in(argument)) {}

  const Erased& erased() const { return erased_; }

  friend bool calls_python(const Activation* activation) { return activation->is_python_; }

  /// The library's activation that the argument is, or derives from.
  static Erased built_in(const Argument& argument) {
    const auto is = [&](const char* name) { return py::isinstance(argument.object, python_class(name)); };
    if (is("LeakyRelu")) return take<LeakyRelu>(argument);
    if (is("Abs")) return Abs{};
    if (is("Erf")) return Erf{};
    if (is("Gelu")) return Gelu{};
    if (is("Tanh")) return Tanh{};
    if (is("Softplus")) return Softplus{};
    if (is("Sigmoid")) return Sigmoid{};
    if (is("Silu")) return Silu{};
    if (is("Polynomial")) return take<Polynomial>(argument);
    if (is("Hermite")) return take<Hermite>(argument);
    return Relu{};
  }

 private:
  /// A subclass that overrides a method is the user's own.
  static bool is_built_in(py::handle object) {
    if (object.is_none()) return true;
    const py::object relu = python_class("Relu");
    return std::all_of(std::begin(activation_methods), std::end(activation_methods), [&](const char* method) {
      return py::getattr(py::type::handle_of(object), method, py::none()).is(relu.attr(method));
    });
  }

  static Erased own(const Argument& argument) {
    for (const char* method : activation_methods) {
      if (py::hasattr(argument.object, method) && !is_built_in_class(argument.object)) continue;
      argument.refuse("an instance such as popgrad.Erf(), or have the methods value, derivative and second_derivative");
    }
    return PythonActivation(argument);
  }

  /// `popgrad.Erf` for `popgrad.Erf()`.
  static bool is_built_in_class(py::handle object) {
    return py::isinstance<py::type>(object) && py::getattr(object, "value").is(python_class("Relu").attr("value"));
  }

  bool is_python_;
  Erased erased_;
};

inline bool calls_python(const std::optional<Activation>* activation) {
  return activation->has_value() && calls_python(&**activation);
}

}  // namespace popgrad::python
