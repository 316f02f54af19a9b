/// Two students: the closed forms of Eq 35–46, cones, and Theorem 4.
///
/// In the closed forms e₁ lies at the angle 0 of a plane, e₂ at θ, and the teacher's direction e* at φ.
#pragma once

#include "popgrad/core/fields.hpp"
#include "popgrad/theory/l_function.hpp"

namespace popgrad {

template <class Scalar>
struct PlanarL {
  Eigen::Matrix<Scalar, 4, 1> m_star;  ///< the column of M* that belongs to e*: Eq 37
  Scalar alpha;                        ///< (α, β) = (h(θ₁*), h(θ₂*)) M_r⁻¹: Eq 43
  Scalar beta;
  Scalar l12;  ///< Eq 45–46, with the signed sine
  Scalar l21;

  POPGRAD_FIELDS(m_star, alpha, beta, l12, l21);
};

/// Where a vector lies with respect to the cone {s a + t b : s, t ≥ 0}.
enum class ConeSide { inside, boundary, outside, off_plane };

namespace detail {

/// s(θ) = h(θ) − π cos θ. Cancelling the cosines beforehand keeps the sign of L in a narrow cone, where it is O(θ³).
template <class Scalar>
Scalar overlap_excess(const Angle<Scalar>& angle) {
  return angle.sine - angle.theta * angle.cosine;
}

/// Q β = π h(θ₂*) − h(θ) h(θ₁*), where `first` and `second` are those angles, in [0, π], from e* to e₁ and e₂, and
/// `across` is sin φ, with its sign. The mirror image gives Q α.
template <class Scalar>
Scalar planar_scaled_beta(const Angle<Scalar>& theta, const Angle<Scalar>& first, const Angle<Scalar>& second,
                          const Scalar& across) {
  return pi<Scalar>() *
             (pi<Scalar>() * theta.sine * across + overlap_excess(second) - theta.cosine * overlap_excess(first)) -
         overlap_excess(theta) * relu_overlap(first);
}

/// Q = det M_r = π² − h(θ)², which is Q β at e* = e₂.
template <class Scalar>
Scalar planar_determinant(const Angle<Scalar>& theta) {
  return planar_scaled_beta(theta, theta, {Scalar(0), Scalar(0), Scalar(1)}, theta.sine);
}

/// Q L₁₂ / sin θ, which has the sign of L₁₂ and no denominator.
template <class Scalar>
Scalar planar_scaled_l12(const Angle<Scalar>& theta, const Angle<Scalar>& first, const Angle<Scalar>& second,
                         const Scalar& across) {
  return planar_determinant(theta) * (pi<Scalar>() - first.theta) * across -
         (pi<Scalar>() - theta.theta) * theta.sine * planar_scaled_beta(theta, first, second, across);
}

/// The column of M or M* for a neuron at the angles `first` and `second` from e₁ and e₂: Eq 35 and 37.
template <class Scalar>
Eigen::Matrix<Scalar, 4, 1> planar_column(const Angle<Scalar>& theta, const Angle<Scalar>& first,
                                          const Angle<Scalar>& second) {
  const auto mixed = [&](const Angle<Scalar>& from, const Angle<Scalar>& onto) {
    const Pull<Scalar> pull = relu_pull(from);
    return Scalar(pull.other * onto.cosine + pull.self * theta.cosine);
  };
  return {relu_overlap(first), mixed(first, second), mixed(second, first), relu_overlap(second)};
}

template <class Scalar>
Angle<Scalar> unsigned_angle(const Scalar& sine, const Scalar& cosine) {
  using std::abs;
  using std::atan2;
  return {Scalar(atan2(abs(sine), cosine)), Scalar(abs(sine)), cosine};
}

template <class Scalar>
PlanarL<Scalar> planar_l(const Scalar& opening, const Scalar& position) {
  check_angle("planar_l", "theta", opening);
  check_finite_number("planar_l", "phi", position);
  const Angle<Scalar> theta = angle_of(opening);
  const Angle<Scalar> phi = angle_of(position);
  const Scalar determinant = planar_determinant(theta);
  const Scalar largest_eigenvalue = pi<Scalar>() + relu_overlap(theta);
  check_domain(largest_eigenvalue * largest_eigenvalue <= largest_condition<Scalar>() * determinant, "planar_l",
               "theta", opening, "larger, because the reduced matrix of parallel students is singular");

  const Scalar back = theta.sine * phi.cosine - theta.cosine * phi.sine;  // sin(θ − φ)
  const Angle<Scalar> first = unsigned_angle(phi.sine, phi.cosine);
  const Angle<Scalar> second = unsigned_angle(back, Scalar(theta.cosine * phi.cosine + theta.sine * phi.sine));
  return {planar_column(theta, first, second), planar_scaled_beta(theta, second, first, back) / determinant,
          planar_scaled_beta(theta, first, second, phi.sine) / determinant,
          planar_scaled_l12(theta, first, second, phi.sine) * theta.sine / determinant,
          planar_scaled_l12(theta, second, first, back) * theta.sine / determinant};
}

/// The cone of two unit vectors.
template <class Scalar>
class Cone {
 public:
  Cone(const Vector<Scalar>& a, const Vector<Scalar>& b)
      : a_(a), b_(b), from_a_(normal(a, b)), from_b_(normal(b, a)), angle_(angle_between(a, b)) {}

  const Scalar& opening() const { return angle_.theta; }

  /// Whether the edges are too nearly parallel or opposite to fix a plane.
  bool degenerate() const { return angle_.sine * angle_.sine <= epsilon<Scalar>(); }

  ConeSide side(const Vector<Scalar>& unit) const {
    using std::abs;
    using std::sqrt;
    const Scalar rounding = 16 * epsilon<Scalar>() * sqrt(Scalar(unit.size()));
    if ((unit - a_).norm() <= rounding || (unit - b_).norm() <= rounding) return ConeSide::boundary;
    const Scalar across = unit.dot(from_a_);
    const Scalar height = (unit - a_ * unit.dot(a_) - from_a_ * across).norm();
    // Rounding the edges tilts their plane by ε / sin θ.
    if (height > rounding * (1 + abs(across) / angle_.sine)) return ConeSide::off_plane;
    return across > 0 && unit.dot(from_b_) > 0 ? ConeSide::inside : ConeSide::outside;
  }

 private:
  /// At right angles to `edge`, towards `other`. The second projection removes what rounding left of the first.
  static Vector<Scalar> normal(const Vector<Scalar>& edge, Vector<Scalar> other) {
    for (int pass = 0; pass < 2; ++pass) other -= edge * other.dot(edge);
    return polar(other).directions;
  }

  Vector<Scalar> a_, b_, from_a_, from_b_;
  Angle<Scalar> angle_;
};

template <class Scalar>
ConeSide cone_side(const Vector<Scalar>& point, const MatrixView<Scalar>& edges) {
  check_shape("cone_side", "edges", edges, point.size(), 2);
  const Matrix<Scalar> e = checked_directions("cone_side", "edges", edges);
  const Cone<Scalar> cone(e.col(0), e.col(1));
  check_domain(!cone.degenerate(), "cone_side", "the angle between the edges", cone.opening(), "neither 0 nor pi");
  return cone.side(checked_direction("cone_side", "point", point));
}

template <class Scalar>
Criticality cone_test(const MatrixView<Scalar>& students, const MatrixView<Scalar>& teachers) {
  check_option(students.cols() == 2, "cone_test", "students.cols()", students.cols(), "2");
  const Matrix<Scalar> e = checked_students("cone_test", students, teachers);
  const Cone<Scalar> cone(e.col(0), e.col(1));
  if (cone.degenerate()) return Criticality::cannot_tell;
  const Matrix<Scalar> directions = polar(teachers).directions;
  bool inside = false;
  bool outside = false;
  for (Index k = 0; k < teachers.cols(); ++k) {
    if (first_zero_column(teachers.col(k)) == 0) continue;
    const ConeSide side = cone.side(directions.col(k));
    if (side == ConeSide::boundary || side == ConeSide::off_plane) return Criticality::cannot_tell;
    (side == ConeSide::inside ? inside : outside) = true;
  }
  return inside != outside ? Criticality::not_critical : Criticality::cannot_tell;
}

}  // namespace detail

/// M for two students at an angle θ in [0, π]: Eq 36, corrected. Its first and last rows are M_r.
template <class Number>
Eigen::Matrix<detail::RealOf<Number>, 4, 2> planar_m_matrix(const Number& theta) {
  using Scalar = detail::RealOf<Number>;
  detail::check_angle("planar_m_matrix", "theta", Scalar(theta));
  const auto opening = detail::angle_of(Scalar(theta));
  const auto zero = detail::angle_of(Scalar(0));
  Eigen::Matrix<Scalar, 4, 2> result;
  result.col(0) = detail::planar_column(opening, zero, opening);
  result.col(1) = detail::planar_column(opening, opening, zero);
  return result;
}

/// Eq 37–46 for θ in (0, π] and any φ. The error of L₁₂ and L₂₁ is below 16 ε, and inside the cone below 16 ε θ.
/// Throws std::domain_error where M_r is singular, which in doubles means θ below 1.3e-5.
template <class Theta, class Phi>
PlanarL<detail::RealOf<Theta, Phi>> planar_l(const Theta& theta, const Phi& phi) {
  using Scalar = detail::RealOf<Theta, Phi>;
  return detail::planar_l(Scalar(theta), Scalar(phi));
}

/// Where `point` lies with respect to the cone of the two columns of `edges`, in any dimension. `boundary` and lying
/// in the plane are judged to rounding. Throws std::domain_error at a zero vector, and at parallel or opposite edges.
template <class DerivedP, class DerivedE>
ConeSide cone_side(const Eigen::MatrixBase<DerivedP>& point, const Eigen::MatrixBase<DerivedE>& edges) {
  using Scalar = typename detail::SharedScalar<DerivedP, DerivedE>::Type;
  return detail::cone_side<Scalar>(detail::checked_vector("cone_side", "point", point), detail::view(edges));
}

/// Theorem 4 in its true form. Two students that are neither parallel nor opposite are not critical, whatever their
/// norms, if all teachers lie in their plane and either all strictly inside their cone or all strictly outside it.
template <class DerivedW, class DerivedV>
Criticality cone_test(const Eigen::MatrixBase<DerivedW>& students, const Eigen::MatrixBase<DerivedV>& teachers) {
  using Scalar = typename detail::SharedScalar<DerivedW, DerivedV>::Type;
  return detail::cone_test<Scalar>(detail::view(students), detail::view(teachers));
}

}  // namespace popgrad
