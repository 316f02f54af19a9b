/// The loss, gradient and Hessian of a ReLU residual as plain sums over pairs, for any scalar.
#pragma once

#include "popgrad/core/parallel.hpp"
#include "popgrad/kernel/relu.hpp"
#include "popgrad/landscape/engine/residual.hpp"

namespace popgrad::detail {

/// J = 1/4π Σ c_p c_q |u_p| |u_q| h(θ_pq). Its absolute error is about ε (Σ |c u|)², so it may come out negative.
template <class Scalar>
Scalar summed_loss(const Residual<Scalar>& residual) {
  const Polar<Scalar> u = polar(residual.neurons);
  const Vector<Scalar> mass = residual.top.cwiseProduct(u.norms);
  Scalar total(0);
  for (Index p = 0; p < mass.size(); ++p) {
    Scalar row = mass(p) * pi<Scalar>() / Scalar(2);
    for (Index q = 0; q < p; ++q) {
      row += mass(q) * relu_overlap(angle_between(u.directions.col(p), u.directions.col(q)));
    }
    total += mass(p) * row;
  }
  return total / (Scalar(2) * pi<Scalar>());
}

/// ∇_i J = c_i/2π Σ_q c_q [(π − θ_iq) u_q + |u_q| sin θ_iq e_i]: Eq 11. A zero student gets zero.
template <class Scalar>
Matrix<Scalar> summed_gradient(const Residual<Scalar>& residual) {
  const Scalar unit = safe_unit(residual.neurons);
  const Polar<Scalar> u = polar(residual.neurons, unit);
  Matrix<Scalar> gradient = Matrix<Scalar>::Zero(u.directions.rows(), residual.students);
  for (Index i = 0; i < residual.students; ++i) {
    const auto e = u.directions.col(i);
    if (first_zero_column(e) == 0) continue;
    Scalar along_self(0);
    gradient.col(i) = e * Scalar(residual.top(i) * u.norms(i) * pi<Scalar>());
    for (Index q = 0; q < u.norms.size(); ++q) {
      if (q == i) continue;
      const Pull<Scalar> pull = relu_pull(angle_between(e, u.directions.col(q)));
      const Scalar mass = residual.top(q) * u.norms(q);
      gradient.col(i) += u.directions.col(q) * Scalar(mass * pull.other);
      along_self += mass * pull.self;
    }
    gradient.col(i) += e * along_self;
    gradient.col(i) *= Scalar(residual.top(i) / (Scalar(2) * pi<Scalar>()) * unit);
  }
  return gradient;
}

/// Hands block row i of the Hessian to `row`, which has the members of a sink (see kernel/relu.hpp) and
/// `select(j)`, which names the block that the next terms belong to. Student i must not be zero.
///
///   H_ij = c_i c_j/2π [(π − θ) I + sin θ (m mᵀ − t tᵀ)]
///   H_ii = c_i²/2 I + c_i/(2π |u_i|) Σ_{q≠i} c_q |u_q| sin θ_iq (I − e_i e_iᵀ + n nᵀ)
template <class Scalar, class Row>
void visit_hessian_row(const Residual<Scalar>& residual, const Polar<Scalar>& u, Index i, Row& row) {
  const Vector<Scalar> e = u.directions.col(i);
  const Scalar factor = residual.top(i) / (Scalar(2) * pi<Scalar>());
  PairPlane<Scalar> plane;
  row.select(i);
  row.identity(Scalar(residual.top(i) * residual.top(i) / Scalar(2)));
  for (Index q = 0; q < u.norms.size(); ++q) {
    if (q == i) continue;
    plane.set(e, u.directions.col(q));
    // The ratio of the norms can overflow, which must not spoil a term that is exactly zero.
    if (!(plane.angle.sine == Scalar(0))) {
      row.select(i);
      add_relu_own_curvature(plane, e, Scalar(factor * residual.top(q) * u.norms(q) / u.norms(i)), row);
    }
    if (q < residual.students) {
      row.select(q);
      add_relu_mixed_curvature(plane, Scalar(factor * residual.top(q)), row);
    }
  }
}

/// Writes the lower triangle of a block row into a dense matrix.
template <class Scalar>
class DenseRow {
 public:
  DenseRow(Matrix<Scalar>& hessian, Index dimension, Index i) : hessian_(hessian), d_(dimension), i_(i) {}

  void select(Index j) { j_ = j; }

  void identity(const Scalar& weight) {
    if (j_ > i_) return;
    for (Index k = 0; k < d_; ++k) hessian_(i_ * d_ + k, j_ * d_ + k) += weight;
  }

  void outer(const Scalar& weight, const Vector<Scalar>& x) {
    if (j_ > i_) return;
    for (Index k = 0; k < d_; ++k) {
      const Index first = j_ == i_ ? k : 0;
      hessian_.col(j_ * d_ + k).segment(i_ * d_ + first, d_ - first) += x.tail(d_ - first) * Scalar(weight * x(k));
    }
  }

 private:
  Matrix<Scalar>& hessian_;
  Index d_;
  Index i_;
  Index j_ = 0;
};

/// Multiplies a block row by a direction as it goes.
template <class Scalar>
class ProductRow {
 public:
  ProductRow(Matrix<Scalar>& product, const MatrixView<Scalar>& direction, Index i)
      : product_(product), direction_(direction), i_(i) {}

  void select(Index j) { j_ = j; }
  void identity(const Scalar& weight) { product_.col(i_) += direction_.col(j_) * weight; }
  void outer(const Scalar& weight, const Vector<Scalar>& x) {
    product_.col(i_) += x * Scalar(weight * x.dot(direction_.col(j_)));
  }

 private:
  Matrix<Scalar>& product_;
  const MatrixView<Scalar>& direction_;
  Index i_;
  Index j_ = 0;
};

/// The Hessian in the students' weights, columns stacked. It is exactly symmetric.
template <class Scalar>
Matrix<Scalar> summed_hessian(const Residual<Scalar>& residual) {
  const Polar<Scalar> u = polar(residual.neurons, safe_unit(residual.neurons));
  const Index d = u.directions.rows();
  const Index size = d * residual.students;
  Matrix<Scalar> hessian = Matrix<Scalar>::Zero(size, size);
  parallel_for(residual.students, worth_threads(d * size * u.norms.size()), [&](Index i) {
    DenseRow<Scalar> row(hessian, d, i);
    visit_hessian_row(residual, u, i, row);
  });
  for (Index column = 0; column < size; ++column) {
    for (Index row = 0; row < column; ++row) hessian(row, column) = hessian(column, row);
  }
  return hessian;
}

template <class Scalar>
Matrix<Scalar> summed_hessian_times(const Residual<Scalar>& residual, const MatrixView<Scalar>& direction) {
  const Polar<Scalar> u = polar(residual.neurons, safe_unit(residual.neurons));
  Matrix<Scalar> product = Matrix<Scalar>::Zero(direction.rows(), direction.cols());
  parallel_for(residual.students, worth_threads(10 * direction.size() * u.norms.size()), [&](Index i) {
    ProductRow<Scalar> row(product, direction, i);
    visit_hessian_row(residual, u, i, row);
  });
  return product;
}

}  // namespace popgrad::detail
