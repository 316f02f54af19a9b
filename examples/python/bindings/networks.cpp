#include "activation.hpp"
#include "bound_landscapes.hpp"
#include "popgrad/landscape/network_loss.hpp"

namespace popgrad::python {

namespace {

using Net = Network<double>;

/// The covariance is kept as given, so that a pickled copy has the same factor to the last bit.
struct BoundInputs : GaussianInputs<double> {
  Matrix<double> covariance;
  Vector<double> given_variances;
};

using MaybeInputs = std::optional<BoundInputs>;

using MaybeActivation = std::optional<Activation>;

NetworkOptions<double> network_options(const MaybeInputs& inputs, OutputBias output_bias,
                                       const MaybeActivation& teacher_activation) {
  NetworkOptions<double> options{inputs.value_or(BoundInputs()), output_bias};
  if (teacher_activation) options.teacher_activation = teacher_activation->erased();
  return options;
}

void bind_inputs(py::module_& module) {
  auto type = define_class<BoundInputs>(
      module, "GaussianInputs",
      [](py::handle mean, py::handle covariance, py::handle variances) {
        const char* function = "GaussianInputs";
        const auto matrix =
            take<std::optional<Matrix<double>>>({function, "covariance", covariance}).value_or(Matrix<double>());
        const Vector<double> diagonal = take_vector({function, "variances", variances});
        return BoundInputs{{take_vector({function, "mean", mean}), matrix, diagonal}, matrix, diagonal};
      },
      [](const BoundInputs& self) {
        return py::make_tuple(give(self.mean()), give(self.covariance), give(self.given_variances));
      },
      "The inputs x ~ N(mean, covariance); by default 0 and I. The covariance may be singular.\n\n"
      "variances: in place of a covariance, its diagonal. Time and memory then grow in proportion to the dimension.",
      "mean"_a = py::none(), "covariance"_a = py::none(), "variances"_a = py::none());
  type.def_property_readonly(
      "variances",
      [](const BoundInputs& self) {
        return give(self.origin().has_variances ? self.given_variances : self.variances());
      },
      "The diagonal of the covariance; empty for I.");
  type.def_property_readonly(
      "mean", [](const BoundInputs& self) { return give(self.mean()); }, "Empty for 0.");
  type.def_property_readonly(
      "factor", [](const BoundInputs& self) { return give(self.factor()); },
      "L, with L @ L.T the covariance and a column for each unit of its rank; empty for I.");
  type.def("__repr__", [](const BoundInputs& self) {
    const py::dict fields("mean"_a = give(self.mean()));
    if (self.origin().has_variances) fields["variances"] = give(self.given_variances);
    if (!self.origin().has_variances) fields["covariance"] = give(self.covariance);
    return describe("GaussianInputs", fields);
  });
}

BoundNetworkLandscape make_landscape(py::handle teacher, py::handle activation, py::handle trained, py::handle student,
                                     py::handle inputs, py::handle output_bias, py::handle teacher_activation) {
  const char* function = "NetworkLandscape";
  const auto target = take<Net>({function, "teacher", teacher});
  const auto moving = take<std::optional<Trained>>({function, "trained", trained}).value_or(Trained());
  const auto fixed = take<std::optional<Net>>({function, "student", student}).value_or(Net());
  const auto own = take<Activation>({function, "activation", activation});
  // The library cannot see that two of a user's activations are one object.
  const auto other = teacher_activation.is(activation)
                         ? MaybeActivation()
                         : take<MaybeActivation>({function, "teacher_activation", teacher_activation});
  const auto options = network_options(take<MaybeInputs>({function, "inputs", inputs}),
                                       take<OutputBias>({function, "output_bias", output_bias}), other);
  const auto construct = [&](const Activation& sigma) {
    return NetworkLandscape<double>(target, sigma.erased(), moving, fixed, options);
  };
  return {compute(construct, own),
          {calls_python(&own) || calls_python(&other), false},
          py::make_tuple(give(target),
                         activation.is_none() ? python_class("Relu")() : py::reinterpret_borrow<py::object>(activation),
                         give(moving), give(fixed), inputs, give(options.output_bias), teacher_activation)};
}

void bind_network_landscape(py::module_& module) {
  using Bound = BoundNetworkLandscape;
  auto type = define_class<Bound>(
      module, "NetworkLandscape", &make_landscape, [](const Bound& self) { return self.arguments; },
      "The landscape of a teacher Network, which the solvers take. A point is one matrix with a column for each\n"
      "student: its weights, then its top weight, then its bias, as far as `trained` names those (by default the\n"
      "weights alone). `student` supplies what is not trained; without one, top weights are 1 and biases 0.\n"
      "The teacher has the student's activation, unless `teacher_activation` gives it its own.",
      "teacher"_a, "activation"_a = py::none(), "trained"_a = py::none(), "student"_a = py::none(),
      "inputs"_a = py::none(), "output_bias"_a = "fixed", "teacher_activation"_a = py::none());
  type.def_property_readonly(
      "teacher", [](const Bound& self) { return give(self.teacher()); }, "A copy of the teacher.");
  type.def_property_readonly(
      "rows", [](const Bound& self) { return self.rows(); }, "The rows of a parameter matrix.");
  type.def("__repr__", [](const Bound& self) {
    return describe("NetworkLandscape", py::dict("teacher"_a = self.arguments[0], "activation"_a = self.arguments[1],
                                                 "trained"_a = self.arguments[2]));
  });
  define(
      type, "parameters", [](const Bound& self, const Net& student) { return self.parameters(student); },
      "The point of a student Network: its trained parts.", "student"_a);
  define(
      type, "network", [](const Bound& self, const Array& parameters) { return self.network(parameters); },
      "The student at a point, with the optimal output bias if that was asked for.", "parameters"_a);
  define_derivatives(type, "parameters");
}

/// Defines `call(student, teacher, activation, options)` for networks.
template <class Call>
void overload_for_networks(py::module_& module, const char* name, const char* doc) {
  overload<Net>(
      module, name,
      [](const Net& student, const Net& teacher, const Activation& activation, const MaybeInputs& inputs,
         OutputBias output_bias, const MaybeActivation& teacher_activation) {
        return Call()(student, teacher, activation.erased(), network_options(inputs, output_bias, teacher_activation));
      },
      doc, "student"_a, "teacher"_a, "activation"_a = py::none(), py::kw_only(), "inputs"_a = py::none(),
      "output_bias"_a = "fixed", "teacher_activation"_a = py::none());
}

struct LossCall {
  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    return loss(arguments...);
  }
};

struct GradientCall {
  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    return gradient(arguments...);
  }
};

struct HessianCall {
  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    return hessian(arguments...);
  }
};

}  // namespace

void bind_networks(py::module_& module) {
  module.def("_activation_at", [](py::handle activation, int order, py::handle z) {
    const char* const method = activation_methods[std::clamp(order, 0, 2)];
    const Activation::Erased sigma = Activation::built_in({method, "self", activation});
    sigma.check(method, "self");
    return give_array(sigma.at(order, take_vector({method, "z", z})).matrix(), true);
  });
  bind_inputs(module);
  bind_network_landscape(module);
  overload_for_networks<LossCall>(
      module, "loss",
      "J = ½ E (student(x) − teacher(x))² for two Networks. The activation is Relu() and the inputs N(0, I) unless\n"
      "given. With output_bias='optimal' the student has the output bias of least loss. The teacher has the\n"
      "student's activation, unless `teacher_activation` gives it its own.");
  overload_for_networks<GradientCall>(
      module, "gradient",
      "+∇J as a Network, with each derivative in its parameter's place. `top` and `biases` are always filled in.");
  overload_for_networks<HessianCall>(
      module, "hessian",
      "The (d + 2)K × (d + 2)K Hessian of a Network, neuron by neuron: the weights, the top weight, the bias.");
  overload<Net>(
      module, "hessian_times",
      [](const Net& student, const Net& teacher, const Net& direction, const Activation& activation,
         const MaybeInputs& inputs, OutputBias output_bias, const MaybeActivation& teacher_activation) {
        return hessian_times(student, teacher, direction, activation.erased(),
                             network_options(inputs, output_bias, teacher_activation));
      },
      "The Hessian times the Network `direction`, whose empty parts are zero, as a Network.", "student"_a, "teacher"_a,
      "direction"_a, "activation"_a = py::none(), py::kw_only(), "inputs"_a = py::none(), "output_bias"_a = "fixed",
      "teacher_activation"_a = py::none());
  define(
      module, "optimal_output_bias",
      [](const Net& student, const Net& teacher, const Activation& activation, const MaybeInputs& inputs,
         const MaybeActivation& teacher_activation) {
        return optimal_output_bias(student, teacher, activation.erased(),
                                   network_options(inputs, OutputBias::optimal, teacher_activation));
      },
      "The student's output bias of least loss.", "student"_a, "teacher"_a, "activation"_a = py::none(), py::kw_only(),
      "inputs"_a = py::none(), "teacher_activation"_a = py::none());
}

}  // namespace popgrad::python
