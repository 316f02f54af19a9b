/// What follows from solving the reduced equation M_r w̄ = M_r* w̄* (Eq 28): norms, the function L, and Theorem 3.
#pragma once

#include <Eigen/Cholesky>

#include "popgrad/core/fields.hpp"
#include "popgrad/theory/normal_equation.hpp"

namespace popgrad {

/// The only norms with which students of given directions can be critical.
template <class Scalar>
struct CriticalMagnitudes {
  Vector<Scalar> norms;     ///< w̄ = M_r⁻¹ M_r* w̄*
  bool positive = false;    ///< whether all are positive; if not, no critical point has these directions
  Matrix<Scalar> students;  ///< the directions times `norms`
  Scalar residual{};        ///< the largest entry of |M w̄ − M* w̄*|, which is 0 at a critical point
  Scalar condition{};       ///< of M_r in the 1-norm; the relative error of `norms` is about ε times this

  POPGRAD_FIELDS(norms, positive, students, residual, condition);
};

/// The answer of a test that can rule a critical point out, but never confirm one.
enum class Criticality { not_critical, cannot_tell };

template <class Scalar>
struct LTest {
  Criticality verdict = Criticality::cannot_tell;
  bool singular = false;  ///< M_r is singular or nearly so, and L is not defined
  Index i = -1;           ///< if not critical, L_ij has one sign for every teacher
  Index j = -1;
  Scalar value{};  ///< and this is the one of those values nearest to zero

  POPGRAD_FIELDS(verdict, singular, i, j, value);
};

namespace detail {

/// Beyond this condition number of M_r, less than a third of the digits would be correct.
template <class Scalar>
Scalar largest_condition() {
  using std::pow;
  return Scalar(pow(epsilon<Scalar>(), Scalar(-2) / 3));
}

/// Students' directions with M_r factorised. M_r is a Gram matrix, of the functions σ(e_k·x).
template <class Scalar>
class ReducedSystem {
 public:
  explicit ReducedSystem(const Matrix<Scalar>& directions)
      : directions_(directions), own_(directions, directions), factor_(own_.overlap) {
    if (factor_.info() != Eigen::Success) return;
    const Matrix<Scalar> inverse = solve(Matrix<Scalar>::Identity(directions.cols(), directions.cols()));
    condition_ = own_.overlap.colwise().sum().maxCoeff() * inverse.cwiseAbs().colwise().sum().maxCoeff();
  }

  const Scalar& condition() const { return condition_; }
  bool singular() const { return !(condition_ <= largest_condition<Scalar>()); }

  void check_invertible(const char* function) const {
    if (!singular()) return;
    throw_domain_error(function, "the reduced matrix of students is singular (its condition number is ", condition_,
                       " and must be at most ", largest_condition<Scalar>(),
                       "); parallel students, or three opposite pairs in a plane, make it so");
  }

  struct Fit {
    Vector<Scalar> norms;     ///< the solution of Eq 28
    Matrix<Scalar> mismatch;  ///< entry (i, j) is row (i, j) of M* w̄* − M w̄; for one unit teacher it is L_ij
  };

  Fit fit(const Matrix<Scalar>& teacher_directions, const Vector<Scalar>& teacher_norms) const {
    const AngleTable<Scalar> star(directions_, teacher_directions);
    const Vector<Scalar> norms = solve(star.overlap * teacher_norms);
    return {norms, star.projected(own_.cosine, teacher_norms) - own_.projected(own_.cosine, norms)};
  }

  Fit fit(const Vector<Scalar>& e_star) const { return fit(e_star, Vector<Scalar>::Ones(1)); }

  /// A generous first-order estimate of the rounding error in L. A change δ of M_r changes L_ij by
  /// normsᵀ δ M_r⁻¹ m_ij, and m_ijᵀ M_r⁻¹ m_ij ≤ π by Bessel's inequality, so |M_r⁻¹ m_ij| ≤ √condition.
  Scalar rounding(const Fit& fit) const {
    using std::sqrt;
    const Scalar terms(directions_.rows() + directions_.cols());
    return 16 * epsilon<Scalar>() * terms * (1 + fit.norms.cwiseAbs().sum()) * sqrt(condition_);
  }

 private:
  Matrix<Scalar> solve(const Matrix<Scalar>& right) const { return factor_.solve(right); }

  Matrix<Scalar> directions_;
  AngleTable<Scalar> own_;
  Eigen::LLT<Matrix<Scalar>> factor_;
  Scalar condition_ = std::numeric_limits<Scalar>::infinity();
};

template <class Scalar>
CriticalMagnitudes<Scalar> critical_magnitudes(const MatrixView<Scalar>& students, const MatrixView<Scalar>& teachers) {
  const Matrix<Scalar> e = checked_students("critical_magnitudes", students, teachers);
  const ReducedSystem<Scalar> system(e);
  system.check_invertible("critical_magnitudes");
  const auto unit = safe_unit<Scalar>(teachers);
  const Polar<Scalar> v = polar(teachers, unit);
  const auto fit = system.fit(v.directions, v.norms);
  const Vector<Scalar> norms = fit.norms * unit;
  return {norms, norms.minCoeff() > 0, e * norms.asDiagonal(), fit.mismatch.cwiseAbs().maxCoeff() * unit,
          system.condition()};
}

template <class Scalar>
Matrix<Scalar> l_matrix(const Vector<Scalar>& e_star, const MatrixView<Scalar>& students) {
  check_same_dimension("l_matrix", "e_star", e_star.size(), "students", students.rows());
  check_result_size("l_matrix", "students.cols()", students.cols(), students.cols(), students.cols());
  const Vector<Scalar> direction = checked_direction("l_matrix", "e_star", e_star);
  const ReducedSystem<Scalar> system(checked_directions("l_matrix", "students", students));
  system.check_invertible("l_matrix");
  return system.fit(direction).mismatch;
}

template <class Scalar>
LTest<Scalar> l_test(const MatrixView<Scalar>& students, const MatrixView<Scalar>& teachers) {
  using std::abs;
  const ReducedSystem<Scalar> system(checked_students("l_test", students, teachers));
  LTest<Scalar> result;
  result.singular = system.singular();
  if (result.singular) return result;

  // For each (i, j), the value nearest to zero so far, or zero once a sign has differed or was within rounding.
  Matrix<Scalar> nearest;
  const Matrix<Scalar> directions = polar(teachers).directions;
  for (Index k = 0; k < teachers.cols(); ++k) {
    if (first_zero_column(teachers.col(k)) == 0) continue;
    const auto fit = system.fit(directions.col(k));
    const Scalar rounding = system.rounding(fit);
    if (nearest.size() == 0) nearest = fit.mismatch;
    for (Index entry = 0; entry < nearest.size(); ++entry) {
      const Scalar& value = fit.mismatch(entry);
      if (abs(value) <= rounding || (value > 0) != (nearest(entry) > 0)) nearest(entry) = 0;
      if (abs(value) < abs(nearest(entry))) nearest(entry) = value;
    }
  }
  Index i = 0;
  Index j = 0;
  if (nearest.size() == 0 || nearest.cwiseAbs().maxCoeff(&i, &j) == 0) return result;
  return {Criticality::not_critical, false, i, j, nearest(i, j)};
}

}  // namespace detail

/// Solves Eq 28 for the norms that go with the directions of `students`; their own lengths are ignored.
/// Throws std::domain_error at a zero student or a singular M_r.
template <class DerivedW, class DerivedV>
CriticalMagnitudes<typename DerivedW::Scalar> critical_magnitudes(const Eigen::MatrixBase<DerivedW>& students,
                                                                  const Eigen::MatrixBase<DerivedV>& teachers) {
  using Scalar = typename detail::SharedScalar<DerivedW, DerivedV>::Type;
  return detail::critical_magnitudes<Scalar>(detail::view(students), detail::view(teachers));
}

/// K × K, with entry (i, j) = L_ij(e*, {e_l}) of Eq 32. Only directions count.
/// Throws std::domain_error at a zero vector or a singular M_r.
template <class DerivedE, class DerivedW>
Matrix<typename DerivedW::Scalar> l_matrix(const Eigen::MatrixBase<DerivedE>& e_star,
                                           const Eigen::MatrixBase<DerivedW>& students) {
  using Scalar = typename detail::SharedScalar<DerivedE, DerivedW>::Type;
  return detail::l_matrix<Scalar>(detail::checked_vector("l_matrix", "e_star", e_star), detail::view(students));
}

/// Theorem 3: if some L_ij has one sign for every teacher, no choice of norms makes these directions critical.
/// A value within rounding of zero has no sign. Zero teachers are left out; a zero student throws std::domain_error.
template <class DerivedW, class DerivedV>
LTest<typename DerivedW::Scalar> l_test(const Eigen::MatrixBase<DerivedW>& students,
                                        const Eigen::MatrixBase<DerivedV>& teachers) {
  using Scalar = typename detail::SharedScalar<DerivedW, DerivedV>::Type;
  return detail::l_test<Scalar>(detail::view(students), detail::view(teachers));
}

}  // namespace popgrad
