/// The module popgrad._cpu, whose import fails if this CPU lacks an instruction set that popgrad._core is built for.
/// It is a module of its own, built for any CPU, because merely loading the other runs such instructions.
#include <Python.h>

// The build defines this as POPGRAD_NEED("avx") POPGRAD_NEED("fma") and so on.
#ifndef POPGRAD_NEEDS
#define POPGRAD_NEEDS
#endif

#define POPGRAD_NEED(set) \
  if (!__builtin_cpu_supports(set)) return set;

namespace {

const char* missing_instruction_set() {
  POPGRAD_NEEDS
  return nullptr;
}

}  // namespace

PyMODINIT_FUNC PyInit__cpu() {
  if (const char* missing = missing_instruction_set()) {
    return PyErr_Format(PyExc_ImportError,
                        "popgrad was built for a CPU with %s, which this one lacks; build it here, or for any CPU with "
                        "pip's option --config-settings=cmake.define.POPGRAD_NATIVE=OFF",
                        missing);
  }
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "_cpu", nullptr, 0, nullptr, nullptr, nullptr, nullptr, nullptr};
  return PyModule_Create(&definition);
}
