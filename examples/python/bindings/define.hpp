/// Puts a C++ function into the module: its arguments go through `take`, it runs without the GIL, and its result goes
/// through `give`. pybind11 sees only Python objects, so it compiles one dispatcher for many functions.
#pragma once

#include <functional>
#include <tuple>
#include <utility>

#include "convert.hpp"
#include "popgrad/core/team.hpp"

namespace popgrad::python {

using namespace py::literals;

/// A parameter list, as Python writes it.
struct Signature {
  std::vector<const char*> names;
  std::string text;

  void add(const py::kw_only& marker);
  void add(const py::arg& parameter);
  void add(const py::arg_v& parameter);

  /// The docstring of a function that is about to be defined, which `explain_wrong_calls` will know from now on.
  std::string announce(py::handle scope, const char* name, const char* doc, bool is_overloaded) const;
};

/// Gives every function a last overload, whose TypeError shows the call as it was made and as it must be.
void explain_wrong_calls();

/// That TypeError. `forms` are the right calls.
[[noreturn]] void refuse_call(const std::string& name, const std::string& forms, const py::args& arguments,
                              const py::kwargs& keywords);

/// As the first parameter of an overload, lets pybind11 choose it for an instance of T's dataclass only.
template <class T>
class Only : public py::object {
  static bool is_record(py::handle object) {
    return !py::isinstance<py::array>(object) && py::isinstance(object, python_class(name_of<T>()));
  }
  PYBIND11_OBJECT_DEFAULT(Only, object, is_record)
};

/// Overloaded for the arguments that may hold Python code. Threads would only queue for the GIL then, and Ctrl-C
/// would have to wait for each of them.
inline bool calls_python(const void* /*argument*/) { return false; }

/// function(arguments...), without the GIL.
template <class Function, class... Arguments>
auto compute(const Function& function, Arguments&... arguments) {
  std::optional<detail::OneThreadOnly> one;
  if ((calls_python(&arguments) || ...)) one.emplace();
  const WithoutGil released;
  return function(arguments...);
}

using Call = std::function<py::object(const py::handle* objects)>;

template <class Result, class... Parameters, std::size_t... I>
Call converting_call(const char* name, std::vector<const char*> names, Result (*function)(Parameters...),
                     std::index_sequence<I...> /*positions*/) {
  return [name, names = std::move(names), function](const py::handle* objects) {
    std::tuple<decltype(take<std::decay_t<Parameters>>({}))...> arguments{
        take<std::decay_t<Parameters>>({name, names[I], objects[I]})...};
    return give(compute(function, std::get<I>(arguments)...));
  };
}

template <class First, class... Rest>
struct Dispatcher {
  Call run;

  py::object operator()(const First& first, Rest... rest) const {
    const py::handle objects[] = {first, rest...};
    return run(objects);
  }
};

template <class>
using Handle = py::handle;

template <class Selector, class Scope, class Result, class First, class... Rest, class... Names>
void define_for(Scope& scope, const char* name, Result (*function)(First, Rest...), const char* doc,
                const Names&... names) {
  Signature signature;
  if constexpr (!std::is_same_v<Scope, py::module_>) signature.add("self"_a);
  (signature.add(names), ...);
  scope.def(name,
            Dispatcher<Selector, Handle<Rest>...>{
                converting_call(name, signature.names, function, std::index_sequence_for<First, Rest...>())},
            signature.announce(scope, name, doc, !std::is_same_v<Selector, py::handle>).c_str(), names...);
}

/// Defines a function of a module, or a method of a class, from a lambda. `names` are its py::arg and py::kw_only.
template <class Scope, class Lambda, class... Names>
void define(Scope& scope, const char* name, Lambda lambda, const char* doc, const Names&... names) {
  define_for<py::handle>(scope, name, +lambda, doc, names...);
}

/// Defines a function of a module that takes Python objects, and converts them itself.
template <class Function, class... Names>
void define_function(py::module_& module, const char* name, Function function, const char* doc, const Names&... names) {
  Signature signature;
  (signature.add(names), ...);
  module.def(name, function, signature.announce(module, name, doc, false).c_str(), names...);
}

/// Defines the overload whose first argument is a Record. It must come before the one that `define` makes.
template <class Record, class Lambda, class... Names>
void overload(py::module_& module, const char* name, Lambda lambda, const char* doc, const Names&... names) {
  define_for<Only<Record>>(module, name, +lambda, doc, names...);
}

/// A function of src/popgrad/_copies.py.
py::object copying(const char* name);

/// Defines a class, whose constructor is a function of Python objects. Its instances are pickled and copied as a call
/// of that constructor on the tuple that `arguments` returns. Those of a subclass also keep their class and attributes.
template <class Class, class Constructor, class Arguments, class... Names>
py::class_<Class> define_class(py::module_& module, const char* name, Constructor constructor, Arguments arguments,
                               const char* doc, const Names&... names) {
  Signature signature;
  (signature.add(names), ...);
  const std::string form = name + ("(" + signature.text + ")");
  py::class_<Class> type(module, name, (form + "\n\n" + doc).c_str());
  type.def(py::init(constructor), names...);
  type.def(py::init([name, form](const py::args& given, const py::kwargs& keywords) -> Class* {
    refuse_call(name, form, given, keywords);
  }));
  type.def("__reduce__", [arguments](py::handle self) {
    return call(copying("reduced"),
                py::make_tuple(self, py::type::of<Class>(), arguments(py::cast<const Class&>(self))));
  });
  return type;
}

/// "name(field=value, ...)", with large arrays cut short.
py::object describe(const char* name, const py::dict& fields);

}  // namespace popgrad::python
