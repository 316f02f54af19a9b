/// Argument checks. Every message reads "function: argument is value; what it must be".
/// Shapes and options throw std::invalid_argument, and values throw std::domain_error.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

#include "popgrad/core/scalar.hpp"
#include "popgrad/core/types.hpp"

namespace popgrad::detail {

/// A reference to anything that a stream can write. Behind it, all messages share one function.
class MessagePart {
 public:
  MessagePart(const char* text) : value_(text), write_(write_text) {}

  template <class Value, std::enable_if_t<!std::is_array_v<Value>, int> = 0>
  MessagePart(const Value& value) : value_(&value), write_(write_value<Value>) {}

  void write(std::ostream& stream) const { write_(stream, value_); }

 private:
  static void write_text(std::ostream& stream, const void* text) { stream << static_cast<const char*>(text); }

  template <class Value>
  static void write_value(std::ostream& stream, const void* value) {
    stream << *static_cast<const Value*>(value);
  }

  const void* value_;
  void (*write_)(std::ostream&, const void*);
};

/// A manipulator such as std::boolalpha is a function, so a MessagePart refers to a temporary pointer to it.
template <class Part>
using PartReference = const std::conditional_t<std::is_function_v<Part>, Part*, Part>&;

inline std::string join_parts(std::initializer_list<MessagePart> parts) {
  std::ostringstream text;
  for (const MessagePart& part : parts) part.write(text);
  return text.str();
}

template <class Error>
[[noreturn]] EIGEN_DONT_INLINE void throw_message(std::initializer_list<MessagePart> parts) {
  throw Error(join_parts(parts));
}

template <class... Parts>
std::string concatenate(const Parts&... parts) {
  return join_parts({static_cast<PartReference<Parts>>(parts)...});
}

template <class... Parts>
[[noreturn]] void throw_invalid_argument(const char* function, const Parts&... parts) {
  throw_message<std::invalid_argument>({function, ": ", static_cast<PartReference<Parts>>(parts)...});
}

template <class... Parts>
[[noreturn]] void throw_domain_error(const char* function, const Parts&... parts) {
  throw_message<std::domain_error>({function, ": ", static_cast<PartReference<Parts>>(parts)...});
}

/// Checks an option or a size. `demand` completes the words "it must be".
template <class Value>
void check_option(bool holds, const char* function, const char* name, const Value& value, const char* demand) {
  if (!holds) throw_invalid_argument(function, name, " is ", value, "; it must be ", demand);
}

/// Checks that a number lies in a formula's domain. `demand` completes the words "it must be".
template <class Value>
void check_domain(bool holds, const char* function, const char* name, const Value& value, const char* demand) {
  if (!holds) throw_domain_error(function, name, " is ", value, "; it must be ", demand);
}

template <class Value>
void check_positive_option(const char* function, const char* name, const Value& value) {
  check_option(value > 0 && is_finite(value), function, name, value, "positive and finite");
}

template <class Value>
void check_nonnegative_option(const char* function, const char* name, const Value& value) {
  check_option(value >= 0 && is_finite(value), function, name, value, "finite and not negative");
}

template <class Derived>
void check_finite(const char* function, const char* name, const Eigen::MatrixBase<Derived>& matrix) {
  for (Index column = 0; column < matrix.cols(); ++column) {
    for (Index row = 0; row < matrix.rows(); ++row) {
      const typename Derived::Scalar& entry = matrix(row, column);
      if (!is_finite(entry)) {
        throw_domain_error(function, name, "(", row, ", ", column, ") is ", entry, "; it must be finite");
      }
    }
  }
}

/// Checks that two sets of neurons live in one space, of dimension at least 1.
inline void check_same_dimension(const char* function, const char* name, Index rows, const char* other_name,
                                 Index other_rows) {
  if (rows != other_rows) {
    throw_invalid_argument(function, name, ".rows() is ", rows, "; it must equal ", other_name, ".rows(), which is ",
                           other_rows, " (a column is a neuron)");
  }
  if (rows < 1) throw_invalid_argument(function, name, ".rows() is ", rows, "; it must be at least 1");
}

template <class Derived>
void check_shape(const char* function, const char* name, const Eigen::EigenBase<Derived>& matrix, Index rows,
                 Index columns) {
  if (matrix.rows() != rows || matrix.cols() != columns) {
    throw_invalid_argument(function, name, " is ", matrix.rows(), " x ", matrix.cols(), "; it must be ", rows, " x ",
                           columns);
  }
}

/// The first column that is zero, or -1.
template <class Derived>
Index first_zero_column(const Eigen::MatrixBase<Derived>& neurons) {
  for (Index i = 0; i < neurons.cols(); ++i) {
    Index k = 0;
    while (k < neurons.rows() && neurons(k, i) == typename Derived::Scalar(0)) ++k;
    if (k == neurons.rows()) return i;
  }
  return -1;
}

/// Checks that every column has a direction. `reason` says what needs one.
template <class Derived>
void check_no_zero_column(const char* function, const char* name, const Eigen::MatrixBase<Derived>& neurons,
                          const char* reason) {
  const Index zero = first_zero_column(neurons);
  if (zero >= 0) throw_domain_error(function, name, ".col(", zero, ") is zero; ", reason);
}

}  // namespace popgrad::detail
