/// One student and one teacher: the Lyapunov function of Theorem 5, and the random start of Theorem 6.
#pragma once

#include <boost/math/special_functions/beta.hpp>

#include "popgrad/theory/arguments.hpp"

namespace popgrad {
namespace detail {

/// The three different entries of Eq 50.
template <class Scalar>
struct LyapunovForm {
  Scalar teacher;
  Scalar mixed;
  Scalar student;
};

template <class Scalar>
LyapunovForm<Scalar> lyapunov_form(const Angle<Scalar>& angle) {
  const Scalar rest = pi<Scalar>() - angle.theta;
  return {Scalar(angle.sine * angle.cosine + rest),
          Scalar(-((pi<Scalar>() + rest) * angle.cosine + angle.sine) / Scalar(2)), pi<Scalar>()};
}

template <class Scalar>
Scalar lyapunov_rate(const Vector<Scalar>& student, const Vector<Scalar>& teacher) {
  check_same_dimension("lyapunov_rate", "student", student.size(), "teacher", teacher.size());
  const Vector<Scalar> e = checked_direction("lyapunov_rate", "student", student);
  const Polar<Scalar> v = polar(teacher);
  const Angle<Scalar> angle = angle_between(e, v.directions.col(0));
  // Eq 48 keeps its relative accuracy beside the teacher, where the quadratic form of Eq 49 cancels.
  const Vector<Scalar> error = student - teacher;
  const Vector<Scalar> bend = teacher * angle.theta - e * Scalar(v.norms(0) * angle.sine);
  return -error.dot(error / Scalar(2) + bend / Scalar(2 * pi<Scalar>()));
}

/// √(2π/(d + 1)), the radius of Eq 55 for ε = 1.
template <class Scalar>
Scalar basin_scale(const char* function, Index dimension) {
  using std::sqrt;
  check_option(dimension >= 1, function, "dimension", dimension, "at least 1");
  return Scalar(sqrt(2 * pi<Scalar>() / (Scalar(dimension) + 1)));
}

/// t⁻ᵈ I_x(m, m) for x = t²/4 ≤ 1/4, where the first factor overflows and the second underflows. The series
/// I_x(m, m) = xᵐ (1 − x)ᵐ ₂F₁(2m, 1; m + 1; x) / (m B(m, m)) lets the powers of t cancel beforehand,
/// and 4ᵐ B(m, m) = 2 B(m, ½). Its terms are positive, and each is less than half the one before.
template <class Scalar>
Scalar scaled_basin_cap(const Scalar& t, const Scalar& m) {
  using std::exp;
  using std::sqrt;
  const Scalar x = t * t / 4;
  Scalar sum(0);
  Scalar term(1);
  for (int n = 0; term > epsilon<Scalar>() * sum; ++n) {
    sum += term;
    term *= x * (2 * m + n) / (m + 1 + n);
  }
  const Scalar inverse_beta = 1 / (sqrt(pi<Scalar>()) * boost::math::tgamma_delta_ratio(m, Scalar(0.5)));
  return t * sum * inverse_beta / (2 * m) * exp(m * boost::math::log1p(Scalar(-x)));
}

/// The intersection of the two balls is a cap of the ball of starts plus a cap of the basin.
template <class Scalar>
Scalar basin_probability(const Scalar& t, Index dimension) {
  using std::pow;
  check_option(dimension >= 1, "basin_probability", "dimension", dimension, "at least 1");
  check_positive_number("basin_probability", "radius_over_teacher_norm", t);
  const Scalar d(dimension);
  if (t >= 2) return Scalar(pow(t, -d));
  const Scalar m = (d + 1) / 2;
  const Scalar x = t * t / 4;
  // This is I_{(2−t)/4}(m, m), without the rounding of 2 − t, which d would magnify.
  const Scalar start_cap = boost::math::ibetac(Scalar(0.5), m, x) / 2;
  return start_cap + (t <= 1 ? scaled_basin_cap(t, m) : Scalar(pow(t, -d) * boost::math::ibeta(m, m, x)));
}

}  // namespace detail

/// M(θ) of Eq 50, for θ in [0, π]. It is positive definite for θ in (0, π/2].
template <class Number>
Eigen::Matrix<detail::RealOf<Number>, 2, 2> lyapunov_matrix(const Number& theta) {
  using Scalar = detail::RealOf<Number>;
  detail::check_angle("lyapunov_matrix", "theta", Scalar(theta));
  const auto form = detail::lyapunov_form(detail::angle_of(Scalar(theta)));
  Eigen::Matrix<Scalar, 2, 2> result;
  result << form.teacher, form.mixed, form.mixed, form.student;
  return result;
}

/// The rate of V = ½ |w − w*|² along the flow: −yᵀ M(θ) y / 2π with y = (|w*|, |w|) (Eq 49, corrected).
/// Throws std::domain_error at a zero student.
template <class DerivedW, class DerivedV>
typename DerivedW::Scalar lyapunov_rate(const Eigen::MatrixBase<DerivedW>& student,
                                        const Eigen::MatrixBase<DerivedV>& teacher) {
  using Scalar = typename detail::SharedScalar<DerivedW, DerivedV>::Type;
  return detail::lyapunov_rate<Scalar>(detail::checked_vector("lyapunov_rate", "student", student),
                                       detail::checked_vector("lyapunov_rate", "teacher", teacher));
}

/// The largest r/|w*| for which Theorem 6 promises the chance (1 − ε)/2: Eq 55. Needs ε in (0, 1].
template <class Number>
detail::RealOf<Number> basin_radius(const Number& epsilon, Index dimension) {
  using Scalar = detail::RealOf<Number>;
  detail::check_domain(epsilon > 0 && epsilon <= 1, "basin_radius", "epsilon", epsilon, "in (0, 1]");
  return Scalar(epsilon) * detail::basin_scale<Scalar>("basin_radius", dimension);
}

/// The chance (1 − ε)/2 that Theorem 6 promises at this radius, or 0 where it promises nothing.
template <class Number>
detail::RealOf<Number> basin_probability_bound(const Number& radius_over_teacher_norm, Index dimension) {
  using Scalar = detail::RealOf<Number>;
  const Scalar t(radius_over_teacher_norm);
  detail::check_positive_number("basin_probability_bound", "radius_over_teacher_norm", t);
  const Scalar epsilon = t / detail::basin_scale<Scalar>("basin_probability_bound", dimension);
  return epsilon < 1 ? Scalar((1 - epsilon) / 2) : Scalar(0);
}

/// The exact chance that a start uniform in the ball of radius r lies in Theorem 5's region |w − w*| < |w*|.
template <class Number>
detail::RealOf<Number> basin_probability(const Number& radius_over_teacher_norm, Index dimension) {
  return detail::basin_probability(detail::RealOf<Number>(radius_over_teacher_norm), dimension);
}

}  // namespace popgrad
