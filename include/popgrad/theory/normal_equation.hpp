/// The equation of critical points (Eq 14), and the matrices that make it linear in the norms (Eq 24).
#pragma once

#include "popgrad/core/fields.hpp"
#include "popgrad/kernel/relu.hpp"
#include "popgrad/theory/arguments.hpp"

namespace popgrad {

/// Eq 14–16, transposed so that a column is a neuron: E diag(a) + W Bᵀ = E diag(a*) + V B*ᵀ.
template <class Scalar>
struct NormalEquation {
  Vector<Scalar> a;         ///< a_i = Σ_k |w_k| sin θ_i^k
  Vector<Scalar> a_star;    ///< the same sum over the teachers
  Matrix<Scalar> b;         ///< K × K, with entries π − θ_i^k
  Matrix<Scalar> b_star;    ///< K × M, the same for student i and teacher k
  Matrix<Scalar> residual;  ///< d × K, the left side minus the right, which is 2π ∇J

  POPGRAD_FIELDS(a, a_star, b, b_star, residual);
};

namespace detail {

/// Functions of the angle between direction i of one set (the row) and direction k of another (the column).
template <class Scalar>
struct AngleTable {
  Matrix<Scalar> theta;
  Matrix<Scalar> cosine;
  Matrix<Scalar> other;    ///< π − θ
  Matrix<Scalar> self;     ///< sin θ
  Matrix<Scalar> overlap;  ///< h(θ)

  AngleTable(const Matrix<Scalar>& rows, const Matrix<Scalar>& columns) {
    for (Matrix<Scalar>* table : {&theta, &cosine, &other, &self, &overlap}) table->resize(rows.cols(), columns.cols());
    for (Index k = 0; k < columns.cols(); ++k) {
      for (Index i = 0; i < rows.cols(); ++i) {
        const Angle<Scalar> angle = angle_between(rows.col(i), columns.col(k));
        const Pull<Scalar> pull = relu_pull(angle);
        theta(i, k) = angle.theta;
        cosine(i, k) = angle.cosine;
        other(i, k) = pull.other;
        self(i, k) = pull.self;
        overlap(i, k) = relu_overlap(angle);
      }
    }
  }

  /// Eq 22 and 23: entry (i, j) is Σ_k norms_k m_{ij,k}, over the columns from `first` on.
  /// `between_rows` is cos Θ, the cosines among the directions of the rows.
  Matrix<Scalar> projected(const Matrix<Scalar>& between_rows, const Vector<Scalar>& norms, Index first = 0) const {
    const Index count = norms.size();
    const Matrix<Scalar> weighted = other.middleCols(first, count) * norms.asDiagonal();
    const Vector<Scalar> along_self = self.middleCols(first, count) * norms;
    Matrix<Scalar> result = along_self.asDiagonal() * between_rows;
    result.noalias() += weighted * cosine.middleCols(first, count).transpose();
    return result;
  }
};

template <class Scalar>
AngleTable<Scalar> checked_angles(const char* function, const char* row_name, const MatrixView<Scalar>& rows,
                                  const char* column_name, const MatrixView<Scalar>& columns) {
  check_same_dimension(function, row_name, rows.rows(), column_name, columns.rows());
  check_result_size(function, "the number of neurons", std::max(rows.cols(), columns.cols()), rows.cols(),
                    columns.cols());
  const Matrix<Scalar> directions = checked_directions(function, row_name, rows);
  return {directions, checked_directions(function, column_name, columns)};
}

/// The checks of a call that takes students with directions, and teachers that may be zero.
template <class Scalar>
Matrix<Scalar> checked_students(const char* function, const MatrixView<Scalar>& students,
                                const MatrixView<Scalar>& teachers) {
  check_result_size(function, "students.cols()", students.cols(), students.cols(),
                    std::max(students.cols(), teachers.cols()));
  check_neurons(function, students, teachers);
  return checked_directions(function, "students", students);
}

template <class Scalar>
Matrix<Scalar> m_matrix(const char* function, const MatrixView<Scalar>& students, const char* name,
                        const MatrixView<Scalar>& neurons) {
  const Index count = students.cols();
  check_result_size(function, "students.cols()", count, count, count, std::max<Index>(neurons.cols(), 1));
  const AngleTable<Scalar> table = checked_angles(function, "students", students, name, neurons);
  const Matrix<Scalar> cosines = checked_angles(function, "students", students, "students", students).cosine;
  Matrix<Scalar> result(count * count, neurons.cols());
  for (Index k = 0; k < neurons.cols(); ++k) {
    Eigen::Map<Matrix<Scalar>>(result.col(k).data(), count, count) =
        table.projected(cosines, Vector<Scalar>::Ones(1), k).transpose();
  }
  return result;
}

template <class Scalar>
NormalEquation<Scalar> normal_equation(const MatrixView<Scalar>& students, const MatrixView<Scalar>& teachers) {
  const Matrix<Scalar> e = checked_students("normal_equation", students, teachers);
  const Polar<Scalar> v = polar(teachers);
  const AngleTable<Scalar> own(e, e);
  const AngleTable<Scalar> star(e, v.directions);
  NormalEquation<Scalar> result{own.self * polar(students).norms, star.self * v.norms, own.other, star.other, {}};
  result.residual = e * (result.a - result.a_star).asDiagonal();
  result.residual.noalias() += students * result.b.transpose();
  result.residual.noalias() -= teachers * result.b_star.transpose();
  return result;
}

}  // namespace detail

/// Entry (i, j) is the angle between column i of `rows` and column j of `columns`, accurate at 0 and π too.
/// The paper's Θ is angle_matrix(W, W), and its Θ* is angle_matrix(V, W). Throws std::domain_error at a zero column.
template <class DerivedA, class DerivedB>
Matrix<typename DerivedA::Scalar> angle_matrix(const Eigen::MatrixBase<DerivedA>& rows,
                                               const Eigen::MatrixBase<DerivedB>& columns) {
  using Scalar = typename detail::SharedScalar<DerivedA, DerivedB>::Type;
  return detail::checked_angles<Scalar>("angle_matrix", "rows", detail::view(rows), "columns", detail::view(columns))
      .theta;
}

/// The terms of Eq 14 and its residual. A zero student throws std::domain_error. A zero teacher adds nothing, and its
/// column of `b_star` is π/2.
template <class DerivedW, class DerivedV>
NormalEquation<typename DerivedW::Scalar> normal_equation(const Eigen::MatrixBase<DerivedW>& students,
                                                          const Eigen::MatrixBase<DerivedV>& teachers) {
  using Scalar = typename detail::SharedScalar<DerivedW, DerivedV>::Type;
  return detail::normal_equation<Scalar>(detail::view(students), detail::view(teachers));
}

/// M, K² × K: row i·K + j and column k hold (π − θ_i^k) cos θ_j^k + sin θ_i^k cos θ_j^i (Eq 25, corrected).
/// Only directions count. Throws std::domain_error at a zero student.
template <class Derived>
Matrix<typename Derived::Scalar> m_matrix(const Eigen::MatrixBase<Derived>& students) {
  const auto w = detail::view(students);
  return detail::m_matrix<typename Derived::Scalar>("m_matrix", w, "students", w);
}

/// M*, K² × M: as M, with teacher k in place of student k (Eq 26). Row i·K + j of M w̄ − M* w̄* is 2π e_j·∇_i J.
template <class DerivedW, class DerivedV>
Matrix<typename DerivedW::Scalar> m_star_matrix(const Eigen::MatrixBase<DerivedW>& students,
                                                const Eigen::MatrixBase<DerivedV>& teachers) {
  using Scalar = typename detail::SharedScalar<DerivedW, DerivedV>::Type;
  return detail::m_matrix<Scalar>("m_star_matrix", detail::view(students), "teachers", detail::view(teachers));
}

/// M_r = h(Θ), K × K: the rows (i, i) of M (Eq 28).
template <class Derived>
Matrix<typename Derived::Scalar> reduced_m_matrix(const Eigen::MatrixBase<Derived>& students) {
  const auto w = detail::view(students);
  return detail::checked_angles<typename Derived::Scalar>("reduced_m_matrix", "students", w, "students", w).overlap;
}

/// M_r* = h(Θ*ᵀ), K × M: the rows (i, i) of M* (Eq 28).
template <class DerivedW, class DerivedV>
Matrix<typename DerivedW::Scalar> reduced_m_star_matrix(const Eigen::MatrixBase<DerivedW>& students,
                                                        const Eigen::MatrixBase<DerivedV>& teachers) {
  using Scalar = typename detail::SharedScalar<DerivedW, DerivedV>::Type;
  return detail::checked_angles<Scalar>("reduced_m_star_matrix", "students", detail::view(students), "teachers",
                                        detail::view(teachers))
      .overlap;
}

}  // namespace popgrad
