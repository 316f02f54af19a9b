#include "bound_landscapes.hpp"

namespace popgrad::python {
namespace {

BoundWeightDecay make_weight_decay(py::handle landscape, py::handle decay) {
  const char* function = "with_weight_decay";
  const AnyLandscape inner({function, "landscape", landscape});
  const Argument rate{function, "decay", decay};
  const auto wrap = [&](auto taken) -> BoundWeightDecay {
    return {with_weight_decay(inner, taken), inner.python_parts(), py::make_tuple(landscape, give(taken))};
  };
  return py::isinstance(decay, python_class("LayerDecay")) ? wrap(take<LayerDecay>(rate)) : wrap(take_real(rate));
}

}  // namespace

void bind_wrappers(py::module_& module) {
  using Bound = BoundWeightDecay;
  auto type = define_class<Bound>(
      module, "WeightDecay", &make_weight_decay, [](const Bound& self) { return self.arguments; },
      "What `with_weight_decay` returns.", "landscape"_a, "decay"_a);
  type.def_property_readonly(
      "inner", [](const Bound& self) -> py::object { return self.arguments[0]; }, "The landscape without this decay.");
  type.def_property_readonly(
      "decay", [](const Bound& self) { return give(self.decay()); }, "The decay of each layer, as a LayerDecay.");
  type.def("__repr__", [](const Bound& self) {
    return describe("WeightDecay", py::dict("landscape"_a = self.arguments[0], "decay"_a = self.arguments[1]));
  });
  type.def_static("__class_getitem__", [](py::handle inner) {
    return py::module_::import("types").attr("GenericAlias")(py::type::of<Bound>(), inner);
  });
  define_derivatives(type, "parameters");

  Signature signature;
  signature.add("landscape"_a);
  signature.add("decay"_a);
  const char* doc =
      "The landscape J + decay/2 ‖point‖², of any landscape. `decay` is a number, or a LayerDecay with one for each\n"
      "layer. Kinks, classes and default starts stay those of `landscape`.";
  module.def("with_weight_decay", &make_weight_decay,
             signature.announce(module, "with_weight_decay", doc, false).c_str(), "landscape"_a, "decay"_a);
}

}  // namespace popgrad::python
