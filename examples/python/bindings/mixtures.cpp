#include "popgrad/compiled/mixtures.hpp"

#include "bound_landscapes.hpp"

namespace popgrad::python {
namespace {

using BoundMixture = WithArguments<Mixture<double>>;

BoundMixture make_mixture(py::handle landscapes, py::handle weights, py::handle heads) {
  const char* function = "mixture";
  const Argument given{function, "landscapes", landscapes};
  if (!py::isinstance<py::iterable>(landscapes)) given.refuse("a sequence of landscapes");
  const py::tuple kept(py::reinterpret_borrow<py::object>(landscapes));
  const auto parts = take<std::vector<AnyLandscape>>({function, "landscapes", kept});
  MixtureOptions options{
      take_numbers({function, "weights", weights}),
      take<std::optional<std::vector<Index>>>({function, "heads", heads}).value_or(std::vector<Index>())};
  PythonParts python_parts;
  for (const AnyLandscape& each : parts) python_parts.activation |= each.python_parts().activation;
  Mixture<double> mixed(parts, options);
  if (options.weights.empty()) options.weights.assign(parts.size(), 1 / static_cast<double>(parts.size()));
  options.heads.resize(parts.size());
  return {std::move(mixed), python_parts,
          py::make_tuple(kept, py::tuple(give(options.weights)), py::tuple(give(options.heads)))};
}

/// The argument `terms`: a mapping from tuples of degrees to coefficients.
struct Terms : PolynomialTerms {
  explicit Terms(const Argument& argument) {
    if (!py::hasattr(argument.object, "items")) argument.refuse("a dict from tuples of degrees to coefficients");
    for (const py::handle key : argument.object) {
      const std::string name = "terms[" + std::string(py::repr(key)) + "]";
      const py::object coefficient = argument.object[key];
      (*this)[take<std::vector<Index>>({argument.function, "the key of " + name, key})] +=
          take_real({argument.function, name, coefficient});
    }
  }
};

}  // namespace

void bind_mixtures(py::module_& module) {
  auto type = define_class<BoundMixture>(
      module, "Mixture", &make_mixture, [](const BoundMixture& self) { return self.arguments; },
      "What `mixture` returns.", "landscapes"_a, "weights"_a = py::none(), "heads"_a = py::none());
  constexpr const char* names[] = {"landscapes", "weights", "heads"};
  for (std::size_t n = 0; n < std::size(names); ++n) {
    type.def_property_readonly(
        names[n], [n](const BoundMixture& self) -> py::object { return self.arguments[n]; },
        "A tuple, as `mixture` took it.");
  }
  type.def_property_readonly(
      "rows", [](const BoundMixture& self) { return self.rows(); }, "The rows of a parameter matrix.");
  type.def("__repr__", [](const BoundMixture& self) {
    return describe("Mixture", py::dict("landscapes"_a = self.arguments[0], "weights"_a = self.arguments[1],
                                        "heads"_a = self.arguments[2]));
  });
  define(
      type, "network", [](const BoundMixture& self, const Array& at, Index head) { return self.network(at, head); },
      "The student at a point, with the top weights and the output bias of one head.", "parameters"_a, "head"_a = 0);
  define(
      type, "task_losses", [](const BoundMixture& self, const Array& at) { return self.task_losses(at); },
      "The loss of each task, without its weight.", "parameters"_a);
  define_derivatives(type, "parameters");

  define_function(
      module, "mixture", &make_mixture,
      "The landscape Σ weights[m] Jₘ of one student on several tasks, each a landscape with its own inputs and\n"
      "teacher. A teacher with no neurons is a constant label. A point's rows are weights, heads and biases.\n\n"
      "weights: by default equal, with the sum 1.\n"
      "heads: the row of top weights that each task reads; by default all read one.",
      "landscapes"_a, "weights"_a = py::none(), "heads"_a = py::none());
  define_function(
      module, "polynomial_teacher",
      [](py::handle terms, py::handle dimension) {
        const char* function = "polynomial_teacher";
        PolynomialTeacher<double> made =
            polynomial_teacher(Terms({function, "terms", terms}), take<Index>({function, "dimension", dimension}));
        return py::make_tuple(give(std::move(made.teacher)), give(std::move(made.activation)));
      },
      "A teacher Network and its activation, whose output is Σ c Π He_nᵢ(xᵢ). `terms` maps the degrees (n₀, n₁, ...)\n"
      "to c, so {(1,): 1, (1, 1): 1} is x₀ + x₀x₁. A term's degree is at most 12.",
      "terms"_a, "dimension"_a);
}

}  // namespace popgrad::python
