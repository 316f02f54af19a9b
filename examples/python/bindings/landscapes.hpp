/// The two kinds of landscape, and what they share.
#pragma once

#include <variant>

#include "define.hpp"
#include "popgrad/landscape/landscape.hpp"
#include "popgrad/landscape/network_landscape.hpp"

namespace popgrad::python {

/// A NetworkLandscape that remembers its constructor's arguments, to be printed and pickled.
struct BoundNetworkLandscape : NetworkLandscape<double> {
  bool has_python_activation;
  py::tuple arguments;
};

inline bool calls_python(const BoundNetworkLandscape* landscape) { return landscape->has_python_activation; }

/// The first argument of a solver.
class AnyLandscape {
 public:
  explicit AnyLandscape(const Argument& argument) {
    if (py::isinstance<Landscape<double>>(argument.object)) {
      landscape_ = py::cast<const Landscape<double>*>(argument.object);
    } else if (py::isinstance<BoundNetworkLandscape>(argument.object)) {
      const auto* bound = py::cast<const BoundNetworkLandscape*>(argument.object);
      landscape_ = bound;
      calls_python_ = calls_python(bound);
    } else {
      argument.refuse("a popgrad.Landscape or a popgrad.NetworkLandscape");
    }
  }

  template <class Solver>
  auto visit(const Solver& solver) const {
    return std::visit([&](const auto* landscape) { return solver(*landscape); }, landscape_);
  }

  friend bool calls_python(const AnyLandscape* landscape) { return landscape->calls_python_; }

 private:
  bool calls_python_ = false;
  std::variant<const Landscape<double>*, const NetworkLandscape<double>*> landscape_;
};

/// The four methods of a landscape, whose argument is called `point`.
template <class Model>
void define_derivatives(py::class_<Model>& type, const char* point) {
  define(
      type, "loss", [](const Model& self, const Array& at) { return self.loss(at); }, "The expected loss J.",
      py::arg(point));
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
}

}  // namespace popgrad::python
