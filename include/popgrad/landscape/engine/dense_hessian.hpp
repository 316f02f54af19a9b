/// Assembles the terms of the sums over pairs into a dense Hessian.
#pragma once

#include "popgrad/landscape/engine/pair_sums.hpp"

namespace popgrad::detail {

/// Parameter columns that are the standard weights themselves. `NetworkCoordinates` has the same members.
struct WeightCoordinates {
  Index dimension;

  Index rows() const { return dimension; }

  template <class Scalar>
  const Vector<Scalar>& pull_back_weights(const Vector<Scalar>& weights) const {
    return weights;
  }

  template <class Scalar>
  static PairComponents<Scalar> components(Index k, const Vector<Scalar>& e, const Vector<Scalar>& n) {
    return {e(k), n(k), Scalar(0), Scalar(0)};
  }

  template <class Scalar>
  static void add_to_column(Index k, const Scalar& identity, const PairComponents<Scalar>& /*image*/, Scalar* column) {
    column[k] += identity;
  }
};

/// The Hessian over the students' parameter columns, stacked. It is exactly symmetric.
template <class Sums, class Coordinates, class Scalar = typename Sums::Scalar>
Matrix<Scalar> dense_hessian(const Sums& sums, const Coordinates& coordinates) {
  const Index rows = coordinates.rows();
  const Index size = rows * sums.students();
  Matrix<Scalar> hessian = Matrix<Scalar>::Constant(size, size, Scalar(0));
  // It fills the lower triangle, so block (i, j) belongs to the thread of i.
  sums.visit_hessian(rows * rows, [&](Index i, Index j, const HessianTerm<Scalar>& term, const auto& standard_e,
                                      const auto& standard_n) {
    if (j > i) return;
    const Vector<Scalar>& e = coordinates.pull_back_weights(standard_e);
    const Vector<Scalar>& n = coordinates.pull_back_weights(standard_n);
    for (Index k = 0; k < rows; ++k) {
      const auto image = term.template times<Sums::weights_only>(coordinates.components(k, e, n));
      Scalar* const column = &hessian(i * rows, j * rows + k);
      const Index first = j == i ? k : 0;
      Eigen::Map<Vector<Scalar>>(column + first, rows - first) +=
          e.tail(rows - first) * image.e + n.tail(rows - first) * image.n;
      coordinates.add_to_column(k, term.inner.mean, image, column);
    }
  });
  for (Index column = 0; column < size; ++column) {
    for (Index row = 0; row < column; ++row) hessian(row, column) = hessian(column, row);
  }
  return hessian;
}

/// Of a ReLU residual without biases. No student may be zero.
template <class Scalar>
Matrix<Scalar> summed_hessian(const Residual<Scalar>& residual) {
  return dense_hessian(PairSums<Scalar>(residual), WeightCoordinates{residual.neurons.rows()});
}

}  // namespace popgrad::detail
