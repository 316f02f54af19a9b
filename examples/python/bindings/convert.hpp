/// How values cross between Python and C++: `take` converts an argument, and `give` a result.
///
/// Both end in pybind11's casters. `take` adds what those lack: an error that names the argument, and the refusal of
/// what a cast would change silently. A struct with POPGRAD_FIELDS and an enum cross by value, as the dataclass or enum
/// of the same name in src/popgrad. An enum has its members in the same order there.
#pragma once

#include <pybind11/eigen/matrix.h>
#include <pybind11/stl.h>

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "interpreter.hpp"
#include "popgrad/core/checks.hpp"
#include "popgrad/core/fields.hpp"

namespace popgrad::python {

/// A Python object, with the names that an error about it needs.
struct Argument {
  const char* function;
  std::string name;
  py::handle object;

  /// Raises a ValueError in the library's words. `demand` completes "it must be".
  [[noreturn]] void refuse(const std::string& demand) const;
};

/// A 1-D or 2-D array of real numbers, as a matrix. Doubles whose columns lie in memory are read in place.
class Array : public Eigen::Map<const Matrix<double>, 0, Eigen::OuterStride<>> {
 public:
  explicit Array(const Argument& argument);

  /// Whether it was 1-D, and is now one column.
  bool is_flat() const { return is_flat_; }

 private:
  explicit Array(py::array columns);

  bool is_flat_;
  py::array owner_;
};

/// A result that is 1-D if an argument was.
struct Shaped {
  Matrix<double> matrix;
  bool is_flat;
};

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Parameters>
inline constexpr bool is_instance<Template<Parameters...>, Template> = true;

/// The class of this name in the package.
py::object python_class(const char* name);

/// "Census" for "popgrad::Census<double>".
std::string unqualified(const std::string& type);

/// The name of a struct or an enum, in both languages.
template <class T>
const char* name_of() {
  static const std::string name = unqualified(py::type_id<T>());
  return name.c_str();
}

/// A field's name in Python, where `global` is a keyword.
const char* field_name(const char* name);

double take_real(const Argument& argument);
py::object take_whole(const Argument& argument, const py::int_& lowest, const py::int_& highest);
bool take_truth(const Argument& argument);

/// A number, a 1-D array, or None for no entries.
std::vector<double> take_numbers(const Argument& argument);

/// The same, or a matrix of one row or one column.
Vector<double> take_vector(const Argument& argument);

/// Any sequence of whole numbers, or an array or table of one row or one column.
std::vector<Index> take_counts(const Argument& argument);

/// The position of an enum's member, which is given as such or by its name.
int take_position(const Argument& argument, const char* enum_name);

void require_instance(const Argument& argument, py::handle type);

/// A T, or a reference to it if T is a class that pybind11 binds.
template <class T>
decltype(auto) take(const Argument& argument) {
  if constexpr (std::is_same_v<T, bool>) {
    return take_truth(argument);
  } else if constexpr (std::is_integral_v<T>) {
    return py::cast<T>(take_whole(argument, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  } else if constexpr (std::is_same_v<T, double>) {
    return take_real(argument);
  } else if constexpr (std::is_same_v<T, std::string>) {
    if (!py::isinstance<py::str>(argument.object)) argument.refuse("a string");
    return py::cast<T>(argument.object);
  } else if constexpr (std::is_same_v<T, Matrix<double>>) {
    return T(Array(argument));
  } else if constexpr (std::is_same_v<T, Vector<double>>) {
    return take_vector(argument);
  } else if constexpr (std::is_same_v<T, std::vector<double>>) {
    return take_numbers(argument);
  } else if constexpr (std::is_same_v<T, std::vector<Index>>) {
    return take_counts(argument);
  } else if constexpr (is_instance<T, std::vector>) {
    if (!py::isinstance<py::iterable>(argument.object)) argument.refuse("a sequence");
    T list;
    for (const py::handle item : argument.object) {
      raise_signals();
      const std::string name = argument.name + "[" + std::to_string(list.size()) + "]";
      list.push_back(take<typename T::value_type>({argument.function, name, item}));
    }
    return list;
  } else if constexpr (is_instance<T, std::optional>) {
    return argument.object.is_none() ? T() : T(take<typename T::value_type>(argument));
  } else if constexpr (std::is_enum_v<T>) {
    return static_cast<T>(take_position(argument, name_of<T>()));
  } else if constexpr (has_fields<T>) {
    require_instance(argument, python_class(name_of<T>()));
    T record;
    for_each_field(record, [&](const char* name, auto& field) {
      const py::object value = argument.object.attr(field_name(name));
      field = take<std::decay_t<decltype(field)>>({argument.function, argument.name + "." + name, value});
    });
    return record;
  } else if constexpr (std::is_constructible_v<T, const Argument&>) {
    return T(argument);
  } else {
    require_instance(argument, py::type::of<T>());
    return py::cast<const T&>(argument.object);
  }
}

/// A large matrix's memory goes over to NumPy, with no copy.
py::object give_array(Matrix<double> matrix, bool is_flat);

template <class T>
py::object give(T value) {  // NOLINT(performance-unnecessary-value-param): its parts are moved
  if constexpr (std::is_same_v<T, Shaped>) {
    return give_array(std::move(value.matrix), value.is_flat);
  } else if constexpr (is_instance<T, std::vector>) {
    py::list list;
    for (auto& item : value) {
      raise_signals();
      list.append(give(std::move(item)));
    }
    return std::move(list);
  } else if constexpr (is_instance<T, std::optional>) {
    return value ? give(std::move(*value)) : py::none();
  } else if constexpr (std::is_enum_v<T>) {
    return py::tuple(python_class(name_of<T>()))[static_cast<std::size_t>(value)];
  } else if constexpr (has_fields<T>) {
    const py::dict fields;
    for_each_field(value, [&](const char* name, auto& field) { fields[field_name(name)] = give(std::move(field)); });
    return call(python_class(name_of<T>()), py::tuple(), fields);
  } else {
    return py::cast(std::move(value));
  }
}

}  // namespace popgrad::python
