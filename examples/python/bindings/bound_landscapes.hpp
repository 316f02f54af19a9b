/// The classes of landscapes, and the methods that they share.
#pragma once

#include "landscapes.hpp"
#include "popgrad/landscape/landscape.hpp"
#include "popgrad/landscape/learning_rates.hpp"
#include "popgrad/landscape/network_landscape.hpp"
#include "popgrad/landscape/on_sphere.hpp"
#include "popgrad/landscape/tied.hpp"
#include "popgrad/landscape/weight_decay.hpp"

namespace popgrad::python {

/// How the library hears that a method `hessian` in Python has none to give. If it cannot do without, the caller gets
/// the cause.
struct NoHessian : std::domain_error {
  py::error_already_set cause;

  NoHessian(const std::string& message, py::error_already_set error)
      : std::domain_error(message), cause(std::move(error)) {}
};

/// A landscape that remembers its constructor's arguments, to be printed and pickled.
template <class Model>
struct WithArguments : Model {
  PythonParts python_parts;
  py::tuple arguments;

  friend bool calls_python(const WithArguments* landscape) { return landscape->python_parts.activation; }
};

using BoundNetworkLandscape = WithArguments<NetworkLandscape<double>>;

/// The methods of a landscape, whose argument is called `point`.
template <class Model>
void define_derivatives(py::class_<Model>& type, const char* point) {
  define(
      type, "loss", [](const Model& self, const Array& at) { return self.loss(at); }, "The loss J.", py::arg(point));
  define(
      type, "gradient",
      [](const Model& self, const Array& at) {
        return Shaped{self.gradient(at), at.is_flat()};
      },
      "+∇J, in the shape of the argument.", py::arg(point));
  define(
      type, "hessian", [](const Model& self, const Array& at) { return self.hessian(at); },
      "The Hessian over the argument's columns, stacked: the order of ravel(order='F').", py::arg(point));
  define(
      type, "hessian_times",
      [](const Model& self, const Array& at, const Array& direction) {
        return Shaped{self.hessian_times(at, direction), direction.is_flat()};
      },
      "The Hessian times `direction`, in its shape, without forming the Hessian.", py::arg(point), "direction"_a);
  Signature signature;
  signature.add("self"_a);
  const char* doc = "What the solvers know of it. A landscape of your own may return them from its method `traits`.";
  type.def(
      "traits",
      [](py::handle self) {
        py::object traits = give(take<Model>({"traits", "self", self}).traits());
        traits.attr("_origin") = py::make_tuple(py::type::of<Model>(), self);
        return traits;
      },
      signature.announce(type, "traits", doc, false).c_str());
}

}  // namespace popgrad::python
