/// The plane of Theorem 7: the teachers are the K axes, and each student has x on its own axis and y on the others.
/// Nothing here but the matrix itself costs more at large K.
#pragma once

#include "popgrad/core/fields.hpp"
#include "popgrad/theory/arguments.hpp"

namespace popgrad {

/// Eq 70.
template <class Scalar>
struct SymmetricAngles {
  Scalar alpha;     ///< 1 / |w|
  Scalar theta;     ///< between a student and its own teacher
  Scalar phi;       ///< between two students
  Scalar phi_star;  ///< between a student and another's teacher

  POPGRAD_FIELDS(alpha, theta, phi, phi_star);
};

template <class Scalar>
struct SymmetricCoordinates {
  Scalar x;
  Scalar y;
  Scalar distance;  ///< from the matrix given to that of (x, y), in the Frobenius norm

  POPGRAD_FIELDS(x, y, distance);
};

namespace detail {

/// A point with its ε = x − y, which beside the diagonal may be known better than that difference is.
template <class Scalar>
struct SymmetricPoint {
  Scalar x;
  Scalar y;
  Scalar epsilon;
};

/// All that depends only on the direction of (x, y).
template <class Scalar>
struct SymmetricShape {
  Scalar width;          ///< K
  Angle<Scalar> own;     ///< θ; its cosine is αx
  Angle<Scalar> other;   ///< φ*; its cosine is αy
  Angle<Scalar> mutual;  ///< φ
  Scalar spread;         ///< αε, the β₂ of Lemma 5
  Scalar gap;            ///< φ* − θ, to full relative accuracy
};

/// The caller passes |y| and |ε|, so that where their signs are known the formula is analytic.
template <class Scalar>
SymmetricShape<Scalar> symmetric_shape(const SymmetricPoint<Scalar>& p, const Scalar& abs_y, const Scalar& abs_epsilon,
                                       const Scalar& width) {
  using std::atan2;
  using std::sqrt;
  const Scalar two(2);
  const Scalar rest = (width - two) * p.y * p.y;
  const Scalar norm = sqrt(p.x * p.x + p.y * p.y + rest);
  const auto angle = [&](const Scalar& across, const Scalar& along) {
    return Angle<Scalar>{Scalar(atan2(across, along)), Scalar(across / norm), Scalar(along / norm)};
  };
  const Angle<Scalar> own = angle(sqrt(width - Scalar(1)) * abs_y, p.x);
  const Angle<Scalar> other = angle(sqrt(p.x * p.x + rest), p.y);
  const Angle<Scalar> mutual = angle_from_chords<Scalar>(sqrt(two) * abs_epsilon / norm,
                                                         sqrt(two * ((p.x + p.y) * (p.x + p.y) + two * rest)) / norm);
  const Scalar spread = p.epsilon / norm;
  // tan((φ* − θ)/2) = (cos θ − cos φ*) / (sin θ + sin φ*)
  return {width, own, other, mutual, spread, Scalar(two * atan2(spread, Scalar(own.sine + other.sine)))};
}

/// The same for any point but the origin, at any scale.
template <class Scalar>
SymmetricShape<Scalar> symmetric_shape(const SymmetricPoint<Scalar>& p, Index width) {
  using std::abs;
  const Scalar scale = std::max<Scalar>(abs(p.x), abs(p.y));
  const SymmetricPoint<Scalar> scaled{p.x / scale, p.y / scale, p.epsilon / scale};
  return symmetric_shape<Scalar>(scaled, abs(scaled.y), abs(scaled.epsilon), Scalar(width));
}

/// 2π times the velocity of x, y and ε: the paper's f₂, f₁ and f₃.
template <class Scalar>
struct SymmetricDrift {
  Scalar x;
  Scalar y;
  Scalar epsilon;
};

/// Eq 69, and Eq 83 for the difference of its rows, which keeps its digits beside the diagonal.
template <class Scalar>
SymmetricDrift<Scalar> symmetric_drift(const SymmetricShape<Scalar>& shape, const SymmetricPoint<Scalar>& p) {
  const Scalar one(1);
  const Scalar others = shape.width - one;
  const Scalar& phi = shape.mutual.theta;
  const Scalar shared = (pi<Scalar>() - phi) * (p.x - one + others * p.y);
  const Scalar pull = others * shape.other.sine + shape.own.sine;
  const Scalar push = others * shape.mutual.sine;
  return {Scalar(pull * shape.own.cosine - push * p.x - shared - shape.own.theta - phi * (p.x - one)),
          Scalar(pull * shape.other.cosine - push * p.y - shared - (shape.other.theta - phi) - phi * p.y),
          Scalar(shape.gap + pull * shape.spread - (phi + push) * p.epsilon)};
}

template <class Scalar>
SymmetricDrift<Scalar> symmetric_drift(const SymmetricPoint<Scalar>& p, Index width) {
  return symmetric_drift(symmetric_shape(p, width), p);
}

inline void check_symmetric_width(const char* function, Index width) {
  check_option(width >= 2, function, "K", width, "at least 2");
}

template <class X, class Y, class Scalar = RealOf<X, Y>>
SymmetricPoint<Scalar> checked_symmetric_point(const char* function, const X& x, const Y& y, Index width) {
  const SymmetricPoint<Scalar> p{Scalar(x), Scalar(y), Scalar(Scalar(x) - Scalar(y))};
  check_symmetric_width(function, width);
  check_finite_number(function, "x", p.x);
  check_finite_number(function, "y", p.y);
  if (p.x == 0 && p.y == 0) throw_domain_error(function, "(x, y) is (0, 0); the students must have directions");
  // No term of the field exceeds this.
  if (!is_finite(Scalar(8 * Scalar(width) * std::max<Scalar>({p.x, -p.x, p.y, -p.y})))) {
    throw_domain_error(function, "(x, y) is (", x, ", ", y, "); 8 K times it must not overflow");
  }
  return p;
}

}  // namespace detail

/// The K × K students of (x, y). For orthonormal teachers V other than the axes, the students are V times this.
template <class X, class Y>
Matrix<detail::RealOf<X, Y>> symmetric_weights(const X& x, const Y& y, Index width) {
  using Scalar = detail::RealOf<X, Y>;
  detail::check_symmetric_width("symmetric_weights", width);
  detail::check_result_size("symmetric_weights", "K", width, width, width);
  detail::check_finite_number("symmetric_weights", "x", Scalar(x));
  detail::check_finite_number("symmetric_weights", "y", Scalar(y));
  Matrix<Scalar> students = Matrix<Scalar>::Constant(width, width, Scalar(y));
  students.diagonal().setConstant(Scalar(x));
  return students;
}

/// The (x, y) nearest to K × K students, and how far from symmetric they are.
template <class Derived>
SymmetricCoordinates<typename Derived::Scalar> symmetric_coordinates(const Eigen::MatrixBase<Derived>& students) {
  using Scalar = typename Derived::Scalar;
  const Index width = students.cols();
  detail::check_option(width >= 2, "symmetric_coordinates", "students.cols()", width, "at least 2");
  detail::check_shape("symmetric_coordinates", "students", students, width, width);
  Matrix<Scalar> rest = detail::to_matrix(students);
  detail::check_finite("symmetric_coordinates", "students", rest);
  // Averaging the differences from a first guess returns a symmetric matrix's own entries exactly.
  Scalar x = rest(0, 0);
  Scalar y = rest(1, 0);
  const auto remove = [&](const Scalar& on, const Scalar& off) {
    const Vector<Scalar> diagonal = rest.diagonal().array() - on;
    rest.array() -= off;
    rest.diagonal() = diagonal;
  };
  remove(x, y);
  const Scalar on = rest.trace() / Scalar(width);
  const Scalar off = (rest.sum() - rest.trace()) / Scalar(width * (width - 1));
  remove(on, off);
  x += on;
  y += off;
  return {x, y, detail::polar(detail::polar(rest).norms).norms(0)};
}

/// Eq 70, accurate at 0 and π too. Throws std::domain_error at the origin.
template <class X, class Y>
SymmetricAngles<detail::RealOf<X, Y>> symmetric_angles(const X& x, const Y& y, Index width) {
  using std::abs;
  const auto p = detail::checked_symmetric_point("symmetric_angles", x, y, width);
  const auto shape = detail::symmetric_shape(p, width);
  return {abs(p.x) > abs(p.y) ? shape.own.cosine / p.x : shape.other.cosine / p.y, shape.own.theta, shape.mutual.theta,
          shape.other.theta};
}

/// (∇ₓJ, ∇ᵧJ) of Eq 69: the diagonal and off-diagonal entries of `gradient`. The flow is its negative. It is not a
/// gradient in the plane, since ∂J/∂x = K ∇ₓJ and ∂J/∂y = K (K − 1) ∇ᵧJ. Throws std::domain_error at the origin.
template <class X, class Y>
Vector2<detail::RealOf<X, Y>> symmetric_gradient(const X& x, const Y& y, Index width) {
  using Scalar = detail::RealOf<X, Y>;
  const auto drift = detail::symmetric_drift(detail::checked_symmetric_point("symmetric_gradient", x, y, width), width);
  return Vector2<Scalar>(drift.x, drift.y) / Scalar(-2 * detail::pi<Scalar>());
}

/// The saddle x = y = (√(K − 1) − arccos(1/√K) + π) / πK of Theorem 7.
template <class Scalar = double>
Scalar symmetric_saddle(Index width) {
  using std::atan;
  using std::sqrt;
  static_assert(!std::is_integral_v<Scalar>, "popgrad: the scalar must not be an integer type");
  detail::check_symmetric_width("symmetric_saddle", width);
  const Scalar root = sqrt(Scalar(width - 1));
  return (root - atan(root) + detail::pi<Scalar>()) / (detail::pi<Scalar>() * Scalar(width));
}

}  // namespace popgrad
