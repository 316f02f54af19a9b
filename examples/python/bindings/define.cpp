#include "define.hpp"

#include <map>

namespace popgrad::python {
namespace {

void append(std::string& list, const std::string& item, const char* separator = ", ") {
  list.append(list.empty() ? "" : separator).append(item);
}

/// The right calls of each function, by its scope and name.
std::map<std::pair<PyObject*, std::string>, std::string> known_forms;

std::string type_name(py::handle object) { return py::str(py::type::handle_of(object).attr("__name__")); }

}  // namespace

void Signature::add(const py::kw_only& /*marker*/) { append(text, "*"); }

void Signature::add(const py::arg& parameter) {
  names.push_back(parameter.name);
  append(text, parameter.name);
}

void Signature::add(const py::arg_v& parameter) {
  add(static_cast<const py::arg&>(parameter));
  text += "=" + std::string(py::repr(parameter.value));
}

std::string Signature::announce(py::handle scope, const char* name, const char* doc, bool is_overloaded) const {
  const std::string form = name + ("(" + text + ")");
  std::string& forms = known_forms[{scope.ptr(), name}];
  // From the marker "--", Python gives `inspect.signature` its answer. An overloaded function has no single one.
  const char* marker = is_overloaded || !forms.empty() ? "\n\n" : "\n--\n\n";
  append(forms, form, " or ");
  return form + marker + doc + "\n";
}

void refuse_call(const std::string& name, const std::string& forms, const py::args& arguments,
                 const py::kwargs& keywords) {
  std::string given;
  for (const py::handle each : arguments) append(given, type_name(each));
  for (const auto& [keyword, value] : keywords) append(given, std::string(py::str(keyword)) + "=" + type_name(value));
  throw py::type_error(name + ": the call is " + name + "(" + given + "); it must be " + forms);
}

void explain_wrong_calls() {
  for (const auto& [place, forms] : std::exchange(known_forms, {})) {
    const py::handle scope = place.first;
    const char* name = place.second.c_str();
    const auto refuse = [name = place.second, forms = forms](const py::args& arguments, const py::kwargs& keywords) {
      refuse_call(name, forms, arguments, keywords);
    };
    // The constructor appends the overload to its sibling.
    const py::object function = scope.attr(name);
    if (py::isinstance<py::module_>(scope)) {
      const py::cpp_function last(refuse, py::name(name), py::scope(scope), py::sibling(function));
    } else {
      const py::cpp_function last(refuse, py::name(name), py::is_method(scope), py::sibling(function));
    }
  }
}

py::object copying(const char* name) { return py::module_::import("popgrad._copies").attr(name); }

py::object describe(const char* name, const py::dict& fields) {
  return call(py::module_::import("popgrad._record").attr("describe"), py::make_tuple(name), fields);
}

}  // namespace popgrad::python
