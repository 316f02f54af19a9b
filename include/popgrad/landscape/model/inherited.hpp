/// A class that derives from one of the library's landscapes and replaces its loss or gradient still has the base's
/// other members, which belong to the base's loss.
#pragma once

#include "popgrad/landscape/traits.hpp"

namespace popgrad::detail {

/// A library's landscape gives its problem by the member `problem(Exactly<its type>)`. A class that derives from it may
/// have changed the loss, and so cannot call that.
template <class Type>
struct Exactly {};

/// Of a base's traits, those that say what a point is. The rest are claims about the base's loss.
template <class Scalar>
LandscapeTraits<Scalar> without_claims(LandscapeTraits<Scalar> traits) {
  traits.units = nullptr;
  traits.flat_directions = nullptr;
  traits.canonical_form = nullptr;
  traits.function_distance = nullptr;
  traits.reaches_zero_loss = nullptr;
  traits.split_scale = Scalar(0);
  traits.span.resize(0, 0);
  return traits;
}

[[noreturn]] inline void refuse_inherited(const char* method) {
  throw_domain_error(method,
                     "the landscape replaces the loss or gradient of a popgrad landscape, and inherits that one's ",
                     method, "; it must define its own");
}

/// Which members a class has from the library's landscape `Base`. Only a member of that converts to a pointer to one.
template <class Type, class Base>
class Inherited {
  using Scalar = typename Type::Scalar;
  using Point = Matrix<Scalar>;
  using Any = const Eigen::MatrixBase<Point>&;

  template <class Pointer>
  static std::true_type is(Pointer);

// Beside a using-declaration of the base's templates, it is an overload for plain matrices that is called.
#define POPGRAD_INHERITS(member, Result, templated, plain)                                   \
  template <class T>                                                                         \
  static auto base_##member(int)->decltype(is<Result(Base::*) templated const>(&T::member)); \
  template <class T>                                                                         \
  static std::false_type base_##member(...);                                                 \
  template <class T>                                                                         \
  static auto own_##member(int)->decltype(is<Result(Type::*) plain const>(&T::member));      \
  template <class T>                                                                         \
  static std::false_type own_##member(...);                                                  \
  static constexpr bool has_base_##member =                                                  \
      decltype(base_##member<Type>(0))::value && !decltype(own_##member<Type>(0))::value

  // NOLINTBEGIN(bugprone-macro-parentheses)
  POPGRAD_INHERITS(loss, Scalar, (Any), (const Point&));
  POPGRAD_INHERITS(gradient, void, (Any, Point&), (const Point&, Point&));
  POPGRAD_INHERITS(hessian, Point, (Any), (const Point&));
  POPGRAD_INHERITS(hessian_times, Point, (Any, Any), (const Point&, const Point&));
  POPGRAD_INHERITS(traits, LandscapeTraits<Scalar>, (), (Exactly<Type>));
  // NOLINTEND(bugprone-macro-parentheses)
#undef POPGRAD_INHERITS

  static constexpr bool is_changed = !has_base_loss || !has_base_gradient;

 public:
  /// Whether each is the base's, and the loss is not.
  static constexpr bool false_gradient = is_changed && has_base_gradient;
  static constexpr bool false_hessian = is_changed && has_base_hessian;
  static constexpr bool false_hessian_times = is_changed && has_base_hessian_times;
  static constexpr bool false_traits = is_changed && has_base_traits;
};

template <class Result, class Owner, class Base>
Base base_with_problem(Result (Owner::*)(Exactly<Base>) const);

/// Nothing is false in a class that derives from none of the library's.
template <class Type, class = void>
struct Inherits {
  static constexpr bool false_gradient = false;
  static constexpr bool false_hessian = false;
  static constexpr bool false_hessian_times = false;
  static constexpr bool false_traits = false;
};

template <class Type>
struct Inherits<Type, std::void_t<decltype(base_with_problem(&Type::problem))>>
    : Inherited<Type, decltype(base_with_problem(&Type::problem))> {};

}  // namespace popgrad::detail
