/// The list of a result's fields, for code that stores, sends or converts any result.
#pragma once

#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>
#include <type_traits>

#define POPGRAD_VISIT_FIELD(unused, record, field) visit(BOOST_PP_STRINGIZE(field), (record).field);

/// The last line of a struct, which names all its fields in their order.
#define POPGRAD_FIELDS(...)                                                                   \
  template <class Record, class Visit>                                                        \
  static void visit_fields(Record& record, Visit& visit) {                                    \
    BOOST_PP_SEQ_FOR_EACH(POPGRAD_VISIT_FIELD, record, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__)) \
  }                                                                                           \
  using ListsFields = void

namespace popgrad {

/// Whether `for_each_field` takes this type.
template <class Type, class = void>
inline constexpr bool has_fields = false;

template <class Type>
inline constexpr bool has_fields<Type, typename Type::ListsFields> = true;

/// Calls visit(name, field) for each field of a result, in their order.
template <class Record, class Visit>
void for_each_field(Record& record, Visit&& visit) {
  Record::visit_fields(record, visit);
}

}  // namespace popgrad
