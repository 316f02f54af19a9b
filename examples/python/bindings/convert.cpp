#include "convert.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>

namespace popgrad::python {
namespace {

constexpr py::ssize_t entry_size = sizeof(double);

/// Up to this many entries a plain copy is quicker than NumPy's general one, and than handing memory over. It matters
/// because a small gradient takes under a microsecond.
constexpr Index small_size = 1024;

template <class Entries>
py::array copy_of(const Entries& entries, bool is_flat) {
  using Columns = py::array_t<double, py::array::f_style>;
  Columns array = is_flat ? Columns({entries.size()}, {entry_size})
                          : Columns({entries.rows(), entries.cols()}, {entry_size, entry_size * entries.rows()});
  Eigen::Map<Matrix<double>>(array.mutable_data(), entries.rows(), entries.cols()) = entries;
  return std::move(array);
}

/// Whether it is exactly an ndarray, and so has no mask.
bool is_plain_array(py::handle object) {
  PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<py::object> type;
  type.call_once_and_store_result([] { return py::module_::import("numpy").attr("ndarray"); });
  return py::type::handle_of(object).is(type.get_stored());
}

bool has_mask(py::handle object) {
  if (py::isinstance<py::list>(object) || py::isinstance<py::tuple>(object)) {
    // Rows and their entries are all that a matrix has.
    const auto is_masked = [](py::handle item) { return py::isinstance<py::array>(item) && has_mask(item); };
    return std::any_of(object.begin(), object.end(), [&](py::handle row) {
      return py::isinstance<py::list>(row) || py::isinstance<py::tuple>(row)
                 ? std::any_of(row.begin(), row.end(), is_masked)
                 : is_masked(row);
    });
  }
  return py::isinstance<py::array>(object) && !is_plain_array(object) && py::hasattr(object, "mask");
}

/// NumPy's casts read the entries under a mask as if they were data.
void refuse_mask(const Argument& argument) {
  if (!has_mask(argument.object)) return;
  detail::throw_invalid_argument(argument.function, argument.name,
                                 " is masked; it must have a number in every place, as from its method filled()");
}

std::string short_repr(py::handle object) {
  return py::cast<std::string>(call(py::module_::import("reprlib").attr("repr"), py::make_tuple(object)));
}

py::object call_numpy(const char* function, const py::tuple& arguments) {
  return call(py::module_::import("numpy").attr(function), arguments);
}

/// Types that other packages add to NumPy, such as bfloat16, are of the kind 'V'.
bool is_real(const py::dtype& type) {
  if (type.kind() != 'V') return std::string_view("biuf").find(type.kind()) != std::string_view::npos;
  return py::cast<bool>(call_numpy("can_cast", py::make_tuple(type, "float64")));
}

/// A table of nullable numbers, or of columns that differ in type, is an array of objects.
py::array numbers_of_objects(const Argument& argument, const py::array& objects) {
  const auto class_of = [](const char* module, const char* name) {
    return py::module_::import(module).attr(name).cast<py::object>();
  };
  const py::tuple reals =
      py::make_tuple(class_of("numbers", "Real"), class_of("decimal", "Decimal"), class_of("numpy", "bool_"));
  py::array_t<double> numbers(std::vector<py::ssize_t>(objects.shape(), objects.shape() + objects.ndim()));
  double* next = numbers.mutable_data();
  for (const py::handle item : py::object(objects.attr("flat"))) {
    raise_signals();
    if (!py::isinstance(item, reals)) {
      if (objects.ndim() == 0) argument.refuse("an array of real numbers");
      const py::ssize_t row = (next - numbers.data()) * objects.shape(0) / objects.size();
      argument.refuse(detail::concatenate("an array of real numbers, and has ", short_repr(item), " in row ", row));
    }
    *next++ = take_real({argument.function, "an entry of " + argument.name, item});
  }
  return std::move(numbers);
}

/// The argument as NumPy reads it. A cast would drop an imaginary part and parse a string, so those are refused.
py::array real_array(const Argument& argument) {
  const py::handle object = argument.object;
  const bool is_plain = is_plain_array(object);
  if (!is_plain) refuse_mask(argument);
  py::array array = is_plain ? py::reinterpret_borrow<py::array>(object) : py::array::ensure(object);
  // PyTorch hands NumPy no tensor that is in bfloat16, on a GPU or part of a graph.
  if (!array && py::hasattr(object, "tolist")) array = py::array::ensure(call(object.attr("tolist"), py::tuple()));
  if (array && array.dtype().kind() == 'O') return numbers_of_objects(argument, array);
  if (!array || !is_real(array.dtype())) argument.refuse("an array of real numbers");
  return array;
}

/// Whether its entries can be read through a pointer to double.
bool has_aligned_doubles(const py::array& array) {
  const auto is_whole = [](py::ssize_t bytes) { return bytes % entry_size == 0; };
  return py::isinstance<py::array_t<double>>(array) && is_whole(reinterpret_cast<std::intptr_t>(array.data())) &&
         std::all_of(array.strides(), array.strides() + array.ndim(), is_whole);
}

py::array packed_columns(const py::array& array) { return call(array.attr("astype"), py::make_tuple("float64", "F")); }

py::array viewable_columns(const Argument& argument) {
  py::array array = real_array(argument);
  if (array.ndim() != 1 && array.ndim() != 2) {
    detail::throw_invalid_argument(argument.function, argument.name, ".ndim is ", array.ndim(),
                                   "; it must be 2, or 1 for one column");
  }
  if (!has_aligned_doubles(array)) return packed_columns(array);
  if (array.strides(0) == entry_size && (array.ndim() == 1 || array.strides(1) >= array.shape(0) * entry_size)) {
    return array;
  }
  if (array.ndim() == 1 || array.size() > small_size || (array.flags() & py::array::c_style) == 0) {
    return packed_columns(array);
  }
  const Eigen::Map<const Matrix<double>> rows(static_cast<const double*>(array.data()), array.shape(1), array.shape(0));
  return copy_of(rows.transpose(), false);
}

/// NumPy leaves the stride of an axis of length 1 arbitrary.
Index column_stride(const py::array& columns) {
  return columns.size() > columns.shape(0) ? columns.strides(1) / entry_size : columns.shape(0);
}

Vector<double> entries_of(const py::array& array) {
  const py::array packed = packed_columns(array);
  return Eigen::Map<const Vector<double>>(static_cast<const double*>(packed.data()), packed.size());
}

/// The argument, which may have one row or one column.
py::array line_of(const Argument& argument) {
  py::array array = real_array(argument);
  if (array.ndim() > 2 || (array.ndim() == 2 && array.shape(0) != 1 && array.shape(1) != 1)) {
    detail::throw_invalid_argument(argument.function, argument.name, ".shape is ",
                                   std::string(py::repr(array.attr("shape"))),
                                   "; it must be 1-D, one row or one column");
  }
  return array;
}

}  // namespace

void Argument::refuse(const std::string& demand) const {
  detail::throw_invalid_argument(function, name, " is ", short_repr(object), "; it must be ", demand);
}

Array::Array(const Argument& argument) : Array(viewable_columns(argument)) {}

Array::Array(py::array columns)
    : Map(static_cast<const double*>(columns.data()), columns.shape(0), columns.ndim() == 2 ? columns.shape(1) : 1,
          Eigen::OuterStride<>(column_stride(columns))),
      is_flat_(columns.ndim() == 1),
      owner_(std::move(columns)) {}

py::object python_class(const char* name) {
  // Never released: a static's destructor would run after the interpreter has gone.
  PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<py::object> package;
  return package.call_once_and_store_result([] { return py::module_::import("popgrad"); }).get_stored().attr(name);
}

std::string unqualified(const std::string& type) {
  const std::string name = type.substr(0, type.find('<'));
  return name.substr(name.rfind(':') + 1);
}

const char* field_name(const char* name) { return std::string_view(name) == "global" ? "global_" : name; }

double take_real(const Argument& argument) {
  const py::handle object = argument.object;
  refuse_mask(argument);
  const bool is_builtin = py::isinstance<py::float_>(object) || py::isinstance<py::int_>(object);
  if (!is_builtin) {
    const py::array array = py::array::ensure(object);
    if (array && array.dtype().kind() != 'O' && !is_real(array.dtype())) argument.refuse("a real number");
  }
  try {
    return py::cast<double>(object);
  } catch (const py::cast_error&) {
    argument.refuse("a real number");
  }
}

py::object take_whole(const Argument& argument, const py::int_& lowest, const py::int_& highest) {
  refuse_mask(argument);
  PyObject* const given = argument.object.ptr();
  // A count is often written as 1e6.
  const bool is_whole_float = PyFloat_Check(given) && std::fmod(PyFloat_AsDouble(given), 1) == 0;
  auto whole = py::reinterpret_steal<py::object>(is_whole_float ? PyNumber_Long(given) : PyNumber_Index(given));
  if (!whole) {
    PyErr_Clear();
    argument.refuse("a whole number");
  }
  if (whole < lowest) argument.refuse("at least " + std::string(py::repr(lowest)));
  if (whole > highest) argument.refuse("at most " + std::string(py::repr(highest)));
  return whole;
}

bool take_truth(const Argument& argument) {
  refuse_mask(argument);
  const py::array array = py::array::ensure(argument.object);
  if (!array || array.ndim() != 0 || array.dtype().kind() != 'b') argument.refuse("True or False");
  return py::cast<bool>(argument.object);
}

std::vector<double> take_numbers(const Argument& argument) {
  if (argument.object.is_none()) return {};
  const bool is_table = py::hasattr(argument.object, "columns");
  const py::array array = is_table ? line_of(argument) : real_array(argument);
  if (array.ndim() > 1 && !is_table) {
    detail::throw_invalid_argument(argument.function, argument.name, ".ndim is ", array.ndim(), "; it must be 1");
  }
  const Vector<double> entries = entries_of(array);
  return {entries.begin(), entries.end()};
}

Vector<double> take_vector(const Argument& argument) {
  return argument.object.is_none() ? Vector<double>() : entries_of(line_of(argument));
}

std::vector<Index> take_counts(const Argument& argument) {
  if (!py::isinstance<py::iterable>(argument.object)) argument.refuse("a sequence");
  // A table iterates over the labels of its columns.
  const bool is_array = py::hasattr(argument.object, "__array__");
  const auto items =
      is_array ? py::object(line_of(argument).attr("flat")) : py::reinterpret_borrow<py::object>(argument.object);
  if (py::len_hint(items) > (std::size_t{1} << 29U)) argument.refuse("at most 2^29 long");
  std::vector<Index> counts;
  for (const py::handle item : items) {
    raise_signals();
    const py::object number = is_array ? item.attr("item")() : py::reinterpret_borrow<py::object>(item);
    counts.push_back(
        take<Index>({argument.function, argument.name + "[" + std::to_string(counts.size()) + "]", number}));
  }
  return counts;
}

int take_position(const Argument& argument, const char* enum_name) {
  const py::handle object = argument.object;
  int position = 0;
  std::string names;
  for (const py::handle member : py::tuple(python_class(enum_name))) {
    const py::str name = member.attr("value");
    if (object.is(member) || (py::isinstance<py::str>(object) && object.equal(name))) return position;
    names += (position++ == 0 ? "" : ", ") + std::string(name);
  }
  argument.refuse("one of " + names);
}

py::object give_array(Matrix<double> matrix, bool is_flat) {
  if (matrix.size() <= small_size) return copy_of(matrix, is_flat);
  const py::object array = py::cast(std::move(matrix));
  return is_flat ? array.attr("ravel")() : array;
}

void require_instance(const Argument& argument, py::handle type) {
  if (py::isinstance(argument.object, type)) return;
  argument.refuse("a popgrad." + py::cast<std::string>(type.attr("__name__")));
}

}  // namespace popgrad::python
