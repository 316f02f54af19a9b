#include "define.hpp"
#include "popgrad/core/parallel.hpp"

namespace popgrad::python {

void bind_symmetry(py::module_& module);
void bind_networks(py::module_& module);
void bind_landscape(py::module_& module);
void bind_wrappers(py::module_& module);
void bind_mixtures(py::module_& module);
void bind_empirical(py::module_& module);
void bind_theory(py::module_& module);
void bind_solve(py::module_& module);
void bind_explore(py::module_& module);
void bind_check(py::module_& module);
void bind_follow(py::module_& module);
void bind_autodiff(py::module_& module);
void bind_sgd(py::module_& module);
void bind_certify(py::module_& module);

PYBIND11_MODULE(_core, module) {
  // `define` writes the signatures; pybind11's own would call every parameter an object.
  py::options options;
  options.disable_function_signatures();
  module.doc() = "The compiled part of popgrad. Import popgrad itself.";
  detail::check_interrupt = check_signals;

  // The dataclasses convert their arguments as the calls do.
  module.def("_matrix", [](const char* function, const char* name, py::handle object) {
    return give(take<Matrix<double>>({function, name, object}));
  });
  module.def("_vector", [](const char* function, const char* name, py::handle object) {
    return give(take<Vector<double>>({function, name, object}));
  });
  module.def("_real", [](const char* function, const char* name, py::handle object) {
    return take_real({function, name, object});
  });
  module.def("_sizes", [](const char* function, const char* name, py::handle object) {
    return give(take<std::vector<Index>>({function, name, object}));
  });

  // The overloads for block points and networks come before those for arrays.
  bind_symmetry(module);
  bind_networks(module);
  bind_landscape(module);
  bind_wrappers(module);
  bind_mixtures(module);
  bind_empirical(module);
  bind_theory(module);
  bind_solve(module);
  bind_explore(module);
  bind_check(module);
  bind_follow(module);
  bind_autodiff(module);
  bind_sgd(module);
  bind_certify(module);
  explain_wrong_calls();
}

}  // namespace popgrad::python
