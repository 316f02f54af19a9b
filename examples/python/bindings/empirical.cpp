#include "popgrad/compiled/empirical.hpp"

#include "activation.hpp"
#include "bound_landscapes.hpp"

namespace popgrad::python {
namespace {

/// Its `arguments` are those after x and y, which only the landscape itself keeps.
using BoundSet = WithArguments<EmpiricalLandscape<double>>;

py::object or_relu(py::handle activation) {
  return activation.is_none() ? python_class("Relu")() : py::reinterpret_borrow<py::object>(activation);
}

BoundSet make_set(py::handle x, py::handle y, py::handle activation, py::handle trained, py::handle student,
                  py::handle output_bias) {
  const char* function = "EmpiricalLandscape";
  const Array inputs({function, "x", x});
  const Array labels({function, "y", y});
  const auto own = take<Activation>({function, "activation", activation});
  const auto moving = take<std::optional<Trained>>({function, "trained", trained}).value_or(Trained());
  const auto fixed = take<std::optional<Network<double>>>({function, "student", student}).value_or(Network<double>());
  const auto bias = take<OutputBias>({function, "output_bias", output_bias});
  const auto construct = [&](const Activation& sigma) {
    return EmpiricalLandscape<double>(inputs, labels, sigma.erased(), moving, fixed, bias);
  };
  return {compute(construct, own),
          {calls_python(&own), false},
          py::make_tuple(or_relu(activation), give(moving), give(fixed), give(bias))};
}

/// The arguments of an EmpiricalLandscape for the student of a population landscape.
py::tuple student_arguments(py::handle landscape) {
  if (py::isinstance<BoundNetworkLandscape>(landscape)) {
    const py::tuple& given = py::cast<const BoundNetworkLandscape&>(landscape).arguments;
    return py::make_tuple(given[1], given[2], given[3], given[5]);
  }
  if (py::isinstance(landscape, python_class("Mixture")))
    return student_arguments(py::tuple(landscape.attr("landscapes"))[0]);
  return py::make_tuple(or_relu(py::none()), give(Trained()), give(Network<double>()), give(OutputBias::fixed));
}

BoundSet make_sampled(py::handle landscape, py::handle n, py::handle label_noise, py::handle seed) {
  const char* function = "sampled";
  const AnyLandscape population({function, "landscape", landscape});
  const auto size = take<Index>({function, "n", n});
  const SampleOptions options{take_real({function, "label_noise", label_noise}),
                              take<std::uint64_t>({function, "seed", seed})};
  EmpiricalLandscape<double> drawn =
      compute([&](const AnyLandscape& of) { return sampled(of, size, options); }, population);
  return {std::move(drawn), population.python_parts(), student_arguments(landscape)};
}

}  // namespace

void bind_empirical(py::module_& module) {
  auto type = define_class<BoundSet>(
      module, "EmpiricalLandscape", &make_set,
      [](const BoundSet& self) { return py::tuple(py::make_tuple(give(self.x()), give(self.y())) + self.arguments); },
      "The landscape J = ½ mean (student(x) − y)² of a training set, which the solvers take. `x` is n × d, so a row "
      "is\n"
      "a sample, and `y` has a label for each. Both are copied. A point, and the other arguments, are those of a\n"
      "NetworkLandscape.",
      "x"_a, "y"_a, "activation"_a = py::none(), "trained"_a = py::none(), "student"_a = py::none(),
      "output_bias"_a = "fixed");
  type.def_property_readonly(
      "x", [](const BoundSet& self) { return give(self.x()); }, "A copy of the inputs, with a row for each sample.");
  type.def_property_readonly(
      "y", [](const BoundSet& self) { return give(self.y()); }, "A copy of the labels.");
  type.def_property_readonly(
      "rows", [](const BoundSet& self) { return self.rows(); }, "The rows of a parameter matrix.");
  type.def("__repr__", [](const BoundSet& self) {
    return describe("EmpiricalLandscape",
                    py::dict("x"_a = give(self.x()), "y"_a = give(self.y()), "activation"_a = self.arguments[0],
                             "trained"_a = self.arguments[1]));
  });
  define(
      type, "parameters", [](const BoundSet& self, const Network<double>& student) { return self.parameters(student); },
      "The point of a student Network: its trained parts.", "student"_a);
  define(
      type, "network", [](const BoundSet& self, const Array& parameters) { return self.network(parameters); },
      "The student at a point, with the optimal output bias if that was asked for.", "parameters"_a);
  define_derivatives(type, "parameters");

  define_function(module, "sampled", &make_sampled,
                  "The EmpiricalLandscape of `n` independent samples of a Landscape, a NetworkLandscape or a mixture "
                  "with one head,\n"
                  "for the same student. A larger `n` keeps the first samples.\n\n"
                  "label_noise: the standard deviation of the Gaussian noise on each label. It changes no input.",
                  "landscape"_a, "n"_a, "label_noise"_a = 0.0, "seed"_a = 0);
}

}  // namespace popgrad::python
