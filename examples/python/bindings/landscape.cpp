#include "bound_landscapes.hpp"

namespace popgrad::python {

void bind_landscape(py::module_& module) {
  module.attr("max_hessian_size") = max_hessian_size;

  define(
      module, "loss", [](const Array& students, const Array& teachers) { return loss(students, teachers); },
      "J = ½ E (Σ σ(wᵢ·x) − Σ σ(vⱼ·x))² for ReLU and x ~ N(0, I). The wᵢ are the columns of `students`, d × K,\n"
      "and the vⱼ those of `teachers`, d × M.",
      "students"_a, "teachers"_a);
  define(
      module, "gradient",
      [](const Array& students, const Array& teachers) {
        return Shaped{gradient(students, teachers), students.is_flat()};
      },
      "+∇J, in the shape of `students`. A zero student gets zero. In a loop, a Landscape is faster.", "students"_a,
      "teachers"_a);
  define(
      module, "hessian", [](const Array& students, const Array& teachers) { return hessian(students, teachers); },
      "The dK × dK Hessian, in the order of students.ravel(order='F'). Raises ValueError at a zero student, and if\n"
      "dK exceeds max_hessian_size.",
      "students"_a, "teachers"_a);
  define(
      module, "hessian_times",
      [](const Array& students, const Array& teachers, const Array& direction) {
        return Shaped{hessian_times(students, teachers, direction), direction.is_flat()};
      },
      "The Hessian times a d × K `direction`, in its shape, without forming the Hessian.", "students"_a, "teachers"_a,
      "direction"_a);

  py::class_<LandscapeTraits<double>>(module, "LandscapeTraits", py::dynamic_attr(),
                                      "A landscape's units, kinks, symmetries and default starts, from its method "
                                      "`traits`. They can only be passed on, and are pickled with that landscape.")
      .def("__reduce__", [](py::handle self) { return py::make_tuple(copying("traits_of"), self.attr("_origin")); });
  py::register_local_exception_translator(
      [](std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
        try {
          if (thrown) std::rethrow_exception(thrown);
        } catch (NoHessian& none) {
          none.cause.restore();
        }
      });

  using Plain = Landscape<double>;
  auto type = define_class<Plain>(
      module, "Landscape",
      [](py::handle teachers) {
        return Plain(take<Array>({"Landscape", "teachers", teachers}));
      },
      [](const Plain& self) { return py::make_tuple(give(self.teachers())); },
      "The ReLU loss and its derivatives for any number of students, against a copy of the d × M `teachers`.\n"
      "The solvers take it, and threads may share it.",
      "teachers"_a);
  type.def_property_readonly(
      "teachers", [](const Plain& self) { return give(self.teachers()); }, "A copy, d × M.");
  type.def("__repr__", [](const Plain& self) {
    return detail::concatenate("Landscape(teachers=<", self.teachers().rows(), " x ", self.teachers().cols(),
                               " array>)");
  });
  define_derivatives(type, "students");
}

}  // namespace popgrad::python
