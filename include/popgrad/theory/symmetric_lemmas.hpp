/// The region and the functions of Lemmas 3–9, by which the paper proves Theorem 7.
#pragma once

#include "popgrad/core/fields.hpp"
#include "popgrad/theory/symmetric_field.hpp"

namespace popgrad {

/// 2π times three components of the flow. Each is the paper's function on its own edge of the triangle.
template <class Scalar>
struct EdgeFlows {
  Scalar f1;  ///< of y, for the edge y = 0: Eq 76
  Scalar f2;  ///< of x, for the edge x = 1: Eq 77
  Scalar f3;  ///< of x − y, for the edge x = y + ε: Eq 83

  POPGRAD_FIELDS(f1, f2, f3);
};

/// The coordinates of Lemma 5. The angles depend on β alone.
template <class Scalar>
struct BetaCoordinates {
  Scalar beta;     ///< α (x + (K − 1) y), in [1, √K)
  Scalar beta2;    ///< αε, in (0, 1]
  Scalar epsilon;  ///< x − y

  POPGRAD_FIELDS(beta, beta2, epsilon);
};

/// The terms of Lemma 6's proof, at ε′ = β₂/β, where x + (K − 1) y = 1.
template <class Scalar>
struct F3Terms {
  Scalar epsilon;  ///< ε′
  Scalar f31;      ///< Eq 90
  Scalar f32;      ///< Eq 91; f₃ = f₃₁ + f₃₂
  Scalar f33;      ///< Eq 93

  POPGRAD_FIELDS(epsilon, f31, f32, f33);
};

namespace detail {

template <class Scalar>
Scalar symmetric_beta(const SymmetricShape<Scalar>& shape) {
  return shape.own.cosine + (shape.width - Scalar(1)) * shape.other.cosine;
}

template <class Scalar>
F3Terms<Scalar> f3_terms(const SymmetricShape<Scalar>& shape) {
  const Scalar beta = symmetric_beta(shape);
  const Scalar epsilon = shape.spread / beta;
  return {epsilon, Scalar(shape.gap - epsilon * shape.mutual.theta + shape.spread * shape.own.sine),
          Scalar((shape.width - Scalar(1)) * (shape.spread * shape.other.sine - epsilon * shape.mutual.sine)),
          Scalar(beta * shape.own.sine - shape.own.theta)};
}

/// The point of Eq 85 with α = 1.
template <class Scalar>
SymmetricPoint<Scalar> unit_point_of_beta(const char* function, const Scalar& beta, Index width) {
  using std::sqrt;
  check_symmetric_width(function, width);
  const Scalar k(width);
  check_domain(beta >= 1 && beta * beta < k, function, "beta", beta, "at least 1 and less than sqrt(K)");
  const Scalar beta2 = sqrt((k - beta * beta) / (k - 1));
  // (β − β₂)/K, without the cancellation beside β = 1.
  const Scalar y = (beta - 1) * (beta + 1) / ((k - 1) * (beta + beta2));
  return {y + beta2, y, beta2};
}

}  // namespace detail

/// Whether (x, y) lies in the closed triangle y ≥ 0, x ≤ 1, x ≥ y + `margin` of Lemma 4. Needs `margin` in (0, 1].
template <class X, class Y, class Margin>
bool in_symmetric_region(const X& x, const Y& y, const Margin& margin) {
  using Scalar = detail::RealOf<X, Y, Margin>;
  detail::check_finite_number("in_symmetric_region", "x", Scalar(x));
  detail::check_finite_number("in_symmetric_region", "y", Scalar(y));
  detail::check_domain(margin > 0 && margin <= 1, "in_symmetric_region", "margin", margin, "in (0, 1]");
  return y >= 0 && x <= 1 && Scalar(x) - Scalar(y) >= Scalar(margin);
}

/// C₁/C₂ of Lemma 4's proof, which shows that the flow never leaves a triangle of a smaller margin.
template <class Scalar = double>
Scalar symmetric_margin(Index width) {
  using std::sqrt;
  detail::check_symmetric_width("symmetric_margin", width);
  const Scalar others(width - 1);
  return sqrt(others / (2 * Scalar(width))) / (1 + detail::pi<Scalar>() / (2 * others));
}

/// f₁, f₂ and f₃ at any point but the origin. f₃ keeps its relative accuracy as x − y goes to 0.
template <class X, class Y>
EdgeFlows<detail::RealOf<X, Y>> symmetric_edge_flows(const X& x, const Y& y, Index width) {
  const auto drift =
      detail::symmetric_drift(detail::checked_symmetric_point("symmetric_edge_flows", x, y, width), width);
  return {drift.y, drift.x, drift.epsilon};
}

/// Lemma 5, for x > y ≥ 0.
template <class X, class Y>
BetaCoordinates<detail::RealOf<X, Y>> symmetric_to_beta(const X& x, const Y& y, Index width) {
  using Scalar = detail::RealOf<X, Y>;
  const auto p = detail::checked_symmetric_point("symmetric_to_beta", x, y, width);
  detail::check_domain(p.y >= 0 && p.y < p.x, "symmetric_to_beta", "y", y, "at least 0 and less than x");
  const auto shape = detail::symmetric_shape(p, width);
  return {std::max(Scalar(1), detail::symmetric_beta(shape)), shape.spread, p.epsilon};
}

/// The (x, y) of Eq 85, for 1 ≤ β < √K and ε > 0.
template <class Beta, class Epsilon>
Vector2<detail::RealOf<Beta, Epsilon>> symmetric_from_beta(const Beta& beta, const Epsilon& epsilon, Index width) {
  using Scalar = detail::RealOf<Beta, Epsilon>;
  const auto unit = detail::unit_point_of_beta("symmetric_from_beta", Scalar(beta), width);
  detail::check_positive_number("symmetric_from_beta", "epsilon", Scalar(epsilon));
  const Scalar y = unit.y / unit.epsilon * Scalar(epsilon);
  return Vector2<Scalar>(Scalar(y + Scalar(epsilon)), y);
}

/// Eq 90–93, for 1 ≤ β < √K.
template <class Number>
F3Terms<detail::RealOf<Number>> symmetric_f3_terms(const Number& beta, Index width) {
  const auto unit = detail::unit_point_of_beta("symmetric_f3_terms", detail::RealOf<Number>(beta), width);
  return detail::f3_terms(detail::symmetric_shape(unit, width));
}

/// x(t) = x* + (x₀ − x*) e^{−Kt/2}, the flow from x = y = `start` > 0: Lemma 9, corrected.
template <class Start, class Time>
detail::RealOf<Start, Time> symmetric_diagonal_flow(const Start& start, Index width, const Time& time) {
  using Scalar = detail::RealOf<Start, Time>;
  using std::exp;
  using std::expm1;
  const Scalar t(time);
  detail::check_symmetric_width("symmetric_diagonal_flow", width);
  detail::check_positive_number("symmetric_diagonal_flow", "start", Scalar(start));
  detail::check_nonnegative_option("symmetric_diagonal_flow", "time", t);
  const Scalar exponent = -Scalar(width) * t / 2;
  return Scalar(start) * exp(exponent) - symmetric_saddle<Scalar>(width) * expm1(exponent);
}

}  // namespace popgrad
