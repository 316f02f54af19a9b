#include <iomanip>

#include "landscapes.hpp"
#include "popgrad/compiled/enclosures.hpp"

namespace popgrad::python {

namespace {

CertifyOptions certify_options(double polish_radius) {
  CertifyOptions options;
  options.polish_radius = polish_radius;
  return options;
}

/// Python compares a float exactly with an int, a Fraction or a Decimal. NumPy would round to its own type.
bool contains_exactly(const Interval<double>& self, py::handle number) {
  detail::check_domain(detail::is_finite(take_real({"contains", "number", number})), "contains", "number",
                       py::str(number).cast<std::string>(), "finite");
  const auto exact = py::hasattr(number, "item") ? number.attr("item")() : py::reinterpret_borrow<py::object>(number);
  return exact >= py::float_(self.lower()) && exact <= py::float_(self.upper());
}

void bind_interval(py::module_& module) {
  using Bounds = Interval<double>;
  auto type = define_class<Bounds>(
      module, "Interval",
      [](py::handle lower, py::handle upper) {
        return Bounds(take_real({"Interval", "lower", lower}), take_real({"Interval", "upper", upper}));
      },
      [](const Bounds& self) { return py::make_tuple(self.lower(), self.upper()); },
      "The real numbers from `lower` to `upper`. It prints rounded outward.", "lower"_a, "upper"_a);
  type.def_property_readonly("lower", &Bounds::lower, "Minus infinity where no bound is known.");
  type.def_property_readonly("upper", &Bounds::upper, "Infinity where no bound is known.");
  type.def_property_readonly("width", &Bounds::width, "upper − lower, rounded up.");
  type.def_property_readonly("midpoint", &Bounds::midpoint, "A finite member, near the middle if there is one.");
  type.def("contains", contains_exactly,
           "Whether the number lies within it, as `number in interval` says too. It is not rounded first.", "number"_a);
  type.attr("__contains__") = type.attr("__dict__")["contains"];
  type.def(
      "__eq__", [](const Bounds& a, const Bounds& b) { return a.contains(b) && b.contains(a); }, py::is_operator());
  type.def("__hash__", [](const Bounds& self) { return py::hash(py::make_tuple(self.lower(), self.upper())); });
  type.def("__repr__", [](const Bounds& self) { return detail::concatenate(std::setprecision(15), self); });
}

}  // namespace

void bind_certify(py::module_& module) {
  using Point = BlockPoint<double>;
  module.attr("max_certify_size") = max_certify_size;
  bind_interval(module);
  const py::arg_v polish_radius = "polish_radius"_a = CertifyOptions().polish_radius;
  overload<Point>(
      module, "certify", [](const Point& point, double radius) { return certify(point, certify_options(radius)); },
      "Proves what kind of critical point lies at or near a BlockPoint, among all k × k students for the identity\n"
      "teacher, at a cost free of k. Returns a Certificate.",
      "point"_a, py::kw_only(), polish_radius);
  define(
      module, "certify",
      [](const AnyLandscape& landscape, const Array& students, double radius) {
        return certify(landscape, students, certify_options(radius));
      },
      "The same for any `students` of a landscape on Gaussian inputs, with built-in activations and any wrappers.\n"
      "With n parameters, which may not exceed max_certify_size, it takes O(n³) time.\n\n"
      "polish_radius: how far Newton's method may move each student, as a share of its own size; 0 takes the point\n"
      "as it is.",
      "landscape"_a, "students"_a, py::kw_only(), polish_radius);
}

}  // namespace popgrad::python
