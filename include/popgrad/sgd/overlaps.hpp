/// The overlaps Q, R and T, or order parameters: from weights, back to weights, and of a random start.
#pragma once

#include "popgrad/core/fields.hpp"
#include "popgrad/core/linear_algebra.hpp"
#include "popgrad/landscape/engine/residual.hpp"
#include "popgrad/sgd/random.hpp"

namespace popgrad {

/// Of K students W and M teachers V.
template <class Scalar = double>
struct Overlaps {
  Matrix<Scalar> q;  ///< WᵀW, K × K
  Matrix<Scalar> r;  ///< WᵀV, K × M
  Matrix<Scalar> t;  ///< VᵀV, M × M

  POPGRAD_FIELDS(q, r, t);
};

/// A column is a neuron.
template <class Scalar = double>
struct Weights {
  Matrix<Scalar> students;
  Matrix<Scalar> teachers;

  POPGRAD_FIELDS(students, teachers);
};

namespace detail {

/// The most neurons whose overlaps are taken: 2 GiB of doubles.
inline constexpr Index most_overlapping_neurons = 16384;

/// Overlaps that were stored as floats, or printed with seven digits, are within this of true ones.
inline constexpr double overlap_rounding = 1e-6;

inline void check_overlap_count(const char* function, Index neurons) {
  check_option(neurons <= most_overlapping_neurons, function, "the number of neurons", neurons, "at most 16384");
}

/// The columns' coordinates in an orthonormal basis whose first j vectors span the first j columns: an upper triangle
/// with no negative entry on its diagonal, and with as many rows as the columns have, or as there are columns if fewer.
template <class Scalar>
Matrix<Scalar> triangular_coordinates(const Matrix<Scalar>& columns) {
  const Index rows = (std::min)(columns.rows(), columns.cols());
  if (rows == 0) return Matrix<Scalar>(0, columns.cols());
  const Polar<Scalar> unit = polar(columns);
  Matrix<Scalar> triangle = unit.directions.householderQr().matrixQR().topRows(rows);
  for (Index row = 0; row < rows; ++row) {
    triangle.row(row).head(row).setZero();
    if (triangle(row, row) < 0) triangle.row(row).tail(columns.cols() - row) *= Scalar(-1);
  }
  return triangle * unit.norms.asDiagonal();
}

template <class Scalar>
void check_gram_block(const char* function, const char* name, const Matrix<Scalar>& block, double tolerance) {
  using std::abs, std::sqrt;
  check_shape(function, name, block, block.rows(), block.rows());
  check_finite(function, name, block);
  for (Index i = 0; i < block.rows(); ++i) {
    if (block(i, i) < 0) {
      throw_domain_error(function, name, "(", i, ", ", i, ") is ", block(i, i),
                         "; a squared norm must not be negative");
    }
    for (Index j = 0; j < i; ++j) {
      if (abs(block(i, j) - block(j, i)) <= Scalar(tolerance) * sqrt(block(i, i)) * sqrt(block(j, j))) continue;
      throw_domain_error(function, name, "(", i, ", ", j, ") is ", block(i, j), " and ", name, "(", j, ", ", i, ") is ",
                         block(j, i), "; ", name, " must be symmetric");
    }
  }
}

/// Neurons with the given Gram matrix, in as many dimensions as its rank. It is judged by the cosines, so that a short
/// neuron counts as much as a long one. An error of `tolerance` in each moves an eigenvalue by at most n times that.
template <class Scalar>
Matrix<Scalar> gram_factor(const char* function, const char* name, const Matrix<Scalar>& gram, double tolerance) {
  const Index count = gram.rows();
  if (count == 0) return gram;
  const Vector<Scalar> norms = gram.diagonal().cwiseSqrt();
  Matrix<Scalar> cosines(count, count);
  for (Index p = 0; p < count; ++p) {
    for (Index q = 0; q < count; ++q) {
      const Scalar overlap = gram(p, q) / 2 + gram(q, p) / 2;
      cosines(p, q) = overlap == 0 ? overlap : Scalar(overlap / norms(p) / norms(q));
      if (!is_finite(cosines(p, q))) {
        throw_domain_error(function, "a neuron of norm 0 has the overlap ", overlap, " in ", name, "; it must be 0");
      }
    }
  }
  const Eigensystem<Scalar> found = eigensystem(cosines, Eigen::ComputeEigenvectors);
  const Vector<Scalar>& values = found.values;
  const Scalar rounding = 4 * epsilon<Scalar>() * (Scalar(count) + values(count - 1));
  if (values(0) < -(rounding + Scalar(count) * Scalar(tolerance))) {
    throw_domain_error(function, "the cosines of ", name, " have the eigenvalue ", values(0),
                       "; no weights have such overlaps, even after errors of ", tolerance, " in each");
  }
  const Index rank = (values.array() > rounding).count();
  return triangular_coordinates<Scalar>(values.tail(rank).cwiseSqrt().asDiagonal() *
                                        found.vectors.rightCols(rank).transpose() * norms.asDiagonal());
}

/// `matrix` with zero rows below it.
template <class Scalar>
Matrix<Scalar> padded(const Matrix<Scalar>& matrix, Index rows) {
  Matrix<Scalar> result = Matrix<Scalar>::Zero(rows, matrix.cols());
  result.topRows(matrix.rows()) = matrix;
  return result;
}

/// WᵀW, exactly symmetric.
template <class Scalar>
Matrix<Scalar> gram_of(const Matrix<Scalar>& neurons) {
  Matrix<Scalar> gram = neurons.transpose() * neurons;
  for (Index p = 1; p < gram.cols(); ++p) gram.col(p).head(p) = gram.row(p).head(p).transpose();
  return gram;
}

template <class Scalar>
Overlaps<Scalar> overlaps_of(const Matrix<Scalar>& students, const Matrix<Scalar>& teachers) {
  return {gram_of(students), students.transpose() * teachers, gram_of(teachers)};
}

template <class Scalar>
Overlaps<Scalar> random_overlaps(Index students, const Matrix<Scalar>& t, Index dimension, std::uint64_t seed) {
  const char* function = "random_overlaps";
  check_option(students >= 0 && students <= most_overlapping_neurons, function, "students", students,
               "between 0 and 16384");
  check_overlap_count(function, students + t.rows());
  check_gram_block(function, "t", t, overlap_rounding);
  const Matrix<Scalar> teachers = gram_factor(function, "t", t, overlap_rounding);
  const Index rank = teachers.rows();
  check_option(dimension >= (std::max<Index>)(rank, 1), function, "dimension", dimension,
               "at least 1, and at least the rank of t");

  RandomStream<double> random(RandomStream<double>::Purpose::start, seed, 0);
  Matrix<Scalar> weights = Matrix<Scalar>::Zero((std::min)(dimension, rank + students), students);
  for (Index row = 0; row < weights.rows(); ++row) {
    for (Index i = (std::max<Index>)(0, row - rank); i < students; ++i) {
      const double entry = row < rank ? random.normal() : random.bartlett(dimension - rank, row - rank, i);
      weights(row, i) = Scalar(entry / std::sqrt(static_cast<double>(dimension)));
    }
  }
  return {gram_of(weights), weights.topRows(rank).transpose() * teachers, t};
}

}  // namespace detail

/// Q, R and T of students and teachers in one space.
template <class DerivedW, class DerivedV, class Scalar = typename detail::SharedScalar<DerivedW, DerivedV>::Type>
Overlaps<Scalar> overlaps(const Eigen::MatrixBase<DerivedW>& students, const Eigen::MatrixBase<DerivedV>& teachers) {
  detail::check_overlap_count("overlaps", students.cols() + teachers.cols());
  const Weights<Scalar> weights{detail::to_matrix(students), detail::to_matrix(teachers)};
  detail::check_neurons<Scalar>("overlaps", weights.students, weights.teachers);
  return detail::overlaps_of(weights.students, weights.teachers);
}

/// Weights in K + M dimensions with the given overlaps, which may be singular. Teachers then students form an upper
/// triangle, so the teachers are I if T is. Overlaps that no weights have are taken to the nearest that some do, if
/// errors of `tolerance` in the cosines explain it; otherwise it throws std::domain_error.
template <class Scalar>
Weights<Scalar> weights_from_overlaps(const Overlaps<Scalar>& overlaps, double tolerance = detail::overlap_rounding) {
  const char* function = "weights_from_overlaps";
  const Index students = overlaps.q.rows();
  const Index teachers = overlaps.t.rows();
  detail::check_nonnegative_option(function, "tolerance", tolerance);
  detail::check_overlap_count(function, students + teachers);
  detail::check_gram_block(function, "q", overlaps.q, tolerance);
  detail::check_gram_block(function, "t", overlaps.t, tolerance);
  detail::check_shape(function, "r", overlaps.r, students, teachers);
  detail::check_finite(function, "r", overlaps.r);

  Matrix<Scalar> gram(students + teachers, students + teachers);
  gram.topLeftCorner(teachers, teachers) = overlaps.t;
  gram.topRightCorner(teachers, students) = overlaps.r.transpose();
  gram.bottomLeftCorner(students, teachers) = overlaps.r;
  gram.bottomRightCorner(students, students) = overlaps.q;
  const Matrix<Scalar> neurons =
      detail::padded(detail::gram_factor(function, "q, r and t", gram, tolerance), gram.rows());
  return {neurons.rightCols(students), neurons.leftCols(teachers)};
}

/// The overlaps of students with independent N(0, 1/dimension) weights, against teachers whose overlaps are `t`. Their
/// law is exact, and the cost is free of the dimension.
template <class Derived>
Overlaps<typename Derived::Scalar> random_overlaps(Index students, const Eigen::MatrixBase<Derived>& t, Index dimension,
                                                   std::uint64_t seed = 0) {
  detail::check_overlap_count("random_overlaps", (std::max)(t.rows(), t.cols()));
  return detail::random_overlaps(students, detail::to_matrix(t), dimension, seed);
}

}  // namespace popgrad
