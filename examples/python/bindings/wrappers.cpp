#include "bound_landscapes.hpp"

namespace popgrad::python {
namespace {

template <template <class> class Wrapper>
using Bound = WithArguments<Wrapper<AnyLandscape>>;

Bound<WeightDecay> make_weight_decay(py::handle landscape, py::handle decay) {
  const char* function = "with_weight_decay";
  const AnyLandscape inner({function, "landscape", landscape});
  const Argument rate{function, "decay", decay};
  const auto wrap = [&](auto taken) -> Bound<WeightDecay> {
    return {with_weight_decay(inner, taken), inner.python_parts(), py::make_tuple(landscape, give(taken))};
  };
  return py::isinstance(decay, python_class("LayerDecay")) ? wrap(take<LayerDecay>(rate)) : wrap(take_real(rate));
}

Bound<OnSphere> make_on_sphere(py::handle landscape) {
  const AnyLandscape inner({"on_sphere", "landscape", landscape});
  return {on_sphere(inner), inner.python_parts(), py::make_tuple(landscape)};
}

Bound<Tied> make_tied(py::handle landscape, py::handle basis, py::handle rows) {
  const AnyLandscape inner({"tied", "landscape", landscape});
  const auto map = take<Matrix<double>>({"tied", "basis", basis});
  const auto inner_rows = take<Index>({"tied", "rows", rows});
  return {tied(inner, map, inner_rows), inner.python_parts(), py::make_tuple(landscape, give(map), inner_rows)};
}

Bound<LearningRates> make_learning_rates(py::handle landscape, py::handle rates) {
  const char* function = "with_learning_rates";
  const AnyLandscape inner({function, "landscape", landscape});
  const auto taken = take<LayerRates>({function, "rates", rates});
  return {with_learning_rates(inner, taken), inner.python_parts(), py::make_tuple(landscape, give(taken))};
}

/// Defines a wrapper's class, and the function that makes it. `names` are the py::arg of both.
template <class Class, class... Handles, class... Names>
py::class_<Class> define_wrapper(py::module_& module, const char* name, const char* function, Class (*make)(Handles...),
                                 const char* doc, const Names&... names) {
  Signature signature;
  (signature.add(names), ...);
  auto type = define_class<Class>(
      module, name, make, [](const Class& self) { return self.arguments; },
      detail::concatenate("What `", function, "` returns.").c_str(), names...);
  type.def_property_readonly(
      "inner", [](const Class& self) -> py::object { return self.arguments[0]; }, "The landscape that it wraps.");
  type.def("__repr__", [name, fields = signature.names](const Class& self) {
    const py::dict arguments;
    for (std::size_t n = 0; n < fields.size(); ++n) arguments[fields[n]] = self.arguments[n];
    return describe(name, arguments);
  });
  type.def_static("__class_getitem__", [](py::handle inner) {
    return py::module_::import("types").attr("GenericAlias")(py::type::of<Class>(), inner);
  });
  define_derivatives(type, "parameters");
  module.def(function, make, signature.announce(module, function, doc, false).c_str(), names...);
  return type;
}

void bind_tied(py::module_& module) {
  auto type = define_wrapper(
      module, "Tied", "tied", &make_tied,
      "Any landscape without a constraint, restricted to the points whose ravel(order='F') is basis @ θ. A point of\n"
      "the result is θ.\n\n"
      "rows: those of a point of `landscape`; needed only if it is your own and has no traits.",
      "landscape"_a, "basis"_a, "rows"_a = 0);
  type.def_property_readonly(
      "basis", [](const Bound<Tied>& self) { return give(self.basis()); }, "A copy of the basis.");
  define(
      type, "inner_point", [](const Bound<Tied>& self, const Array& at) { return self.inner_point(at); },
      "The point of the inner landscape that θ stands for.", "parameters"_a);
  define(
      module, "shared_filter",
      [](Index size, Index patches, Index stride) { return shared_filter(size, patches, stride); },
      "The basis for `tied` that gives `patches` neurons one filter of `size` weights. Neuron i has it at the\n"
      "coordinates from i · stride on, of (patches − 1) · stride + size in all.",
      "size"_a, "patches"_a, "stride"_a);
}

}  // namespace

void bind_wrappers(py::module_& module) {
  define_wrapper(
      module, "WeightDecay", "with_weight_decay", &make_weight_decay,
      "The landscape J + decay/2 ‖point‖², of any landscape. `decay` is a number, or a LayerDecay with one for each\n"
      "layer. Kinks, classes and default starts stay those of `landscape`.",
      "landscape"_a, "decay"_a)
      .def_property_readonly(
          "decay", [](const Bound<WeightDecay>& self) { return give(self.decay()); },
          "The decay of each layer, as a LayerDecay.");
  define_wrapper(module, "OnSphere", "on_sphere", &make_on_sphere,
                 "Any landscape, with each neuron's weights kept at the norm 1. Every call first scales them to that.\n"
                 "The gradient and the Hessian are those along the sphere.",
                 "landscape"_a);
  define_wrapper(module, "LearningRates", "with_learning_rates", &make_learning_rates,
                 "The same loss, for which descent, flow and SGD multiply each layer's step by its entry in the\n"
                 "LayerRates `rates`.",
                 "landscape"_a, "rates"_a)
      .def_property_readonly(
          "rates", [](const Bound<LearningRates>& self) { return give(self.rates()); }, "The LayerRates.");
  bind_tied(module);
}

}  // namespace popgrad::python
