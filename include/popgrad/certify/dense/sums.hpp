/// What certificates need beyond the sums for ReLU's weights: erf, and the rows of the top weights. These formulas use
/// only arithmetic, roots and atan2, so they run on intervals.
///
/// With k(u, v) = E[σ(u·x) σ(v·x)], J = ½ Σ c_p c_q k(u_p, u_q). The parameters are ordered as all weights, with the
/// columns stacked, and then all top weights.
#pragma once

#include "popgrad/certify/drift.hpp"
#include "popgrad/landscape/engine/dense_hessian.hpp"

namespace popgrad::detail {

/// An interval's square is narrower than its product with itself.
template <class Number>
Number column_product(const Matrix<Number>& columns, Index p, Index q) {
  return p == q ? columns.col(p).squaredNorm() : columns.col(p).dot(columns.col(q));
}

/// k(u, v) and its gradient in u.
template <class Number>
struct PairOverlap {
  Number value;
  Vector<Number> gradient;
};

template <class Number>
PairOverlap<Number> relu_pair(const Polar<Number>& u, Index p, Index q) {
  const Angle<Number> angle = angle_between(u.directions.col(p), u.directions.col(q));
  const Pull<Number> pull = relu_pull(angle);
  const Number factor = u.norms(q) / (2 * pi<Number>());
  return {factor * u.norms(p) * relu_overlap(angle),
          (u.directions.col(q) * pull.other + u.directions.col(p) * pull.self) * factor};
}

/// For erf(z/√2), with P = 1 + |u|², Q = 1 + |v|², x = u·v and Δ = PQ − x²: k = (2/π) atan(x/√Δ). Its gradient in u is
/// κz, with κ = 2/(π√Δ) and z = v − xu/P.
template <class Number>
class ErfPair {
 public:
  ErfPair(const Matrix<Number>& neurons, Index p, Index q)
      : u_(neurons.col(p)), x_(column_product(neurons, p, q)), p_(1 + column_product(neurons, p, p)) {
    delta_ = p_ * (1 + column_product(neurons, q, q)) - square(x_);
    kappa_ = 2 / (pi<Number>() * sqrt(delta_));
    z_ = neurons.col(q) - u_ * (x_ / p_);
  }

  PairOverlap<Number> overlap() const { return {2 * atan2(x_, sqrt(delta_)) / pi<Number>(), z_ * kappa_}; }

  /// Adds weight · ∂²k/∂u² = weight · κ [−(x/P) I + x uuᵀ/P² − (uzᵀ + zuᵀ)/P + x zzᵀ/Δ] to the block (i, i).
  void add_own(const Number& weight, Matrix<Number>& hessian, Index i) const {
    add(weight, {-x_ / p_, x_ / square(p_), -1 / p_, x_ / delta_}, hessian, i, i);
  }

  /// Adds weight · ∂²k/∂u∂v = weight · κ [I − uuᵀ/P − P zzᵀ/Δ] to the block (i, j).
  void add_mixed(const Number& weight, Matrix<Number>& hessian, Index i, Index j) const {
    add(weight, {Number(1), -1 / p_, Number(0), -p_ / delta_}, hessian, i, j);
  }

 private:
  struct Coefficients {
    Number identity, uu, uz, zz;
  };

  void add(const Number& weight, const Coefficients& of, Matrix<Number>& hessian, Index i, Index j) const {
    const Index d = z_.size();
    const Number factor = weight * kappa_;
    for (Index l = 0; l < d; ++l) {
      const Number with_u = factor * (of.uu * u_(l) + of.uz * z_(l));
      const Number with_z = factor * (of.uz * u_(l) + of.zz * z_(l));
      hessian.col(j * d + l).segment(i * d, d) += u_ * with_u + z_ * with_z;
      hessian(i * d + l, j * d + l) += factor * of.identity;
    }
  }

  Vector<Number> u_;
  Number x_, p_, delta_, kappa_;
  Vector<Number> z_;
};

template <class Number>
Number enclosed_loss(const Residual<Number>& residual, NetworkForm form) {
  if (!form.is_erf) return summed_loss(residual);
  Number total(0);
  for (Index p = 0; p < residual.top.size(); ++p) {
    for (Index q = 0; q <= p; ++q) {
      const Number term = residual.top(p) * residual.top(q) * ErfPair<Number>(residual.neurons, p, q).overlap().value;
      total += p == q ? term / 2 : term;
    }
  }
  return total;
}

/// In the weights, and under erf in the top weights too.
template <class Number>
Vector<Number> enclosed_gradient(const Residual<Number>& residual, NetworkForm form) {
  const Index d = residual.neurons.rows();
  const Index weights = d * residual.students;
  if (!form.is_erf) return stacked(summed_gradient(residual));
  Vector<Number> gradient = Vector<Number>::Zero(weights + residual.students);
  for (Index i = 0; i < residual.students; ++i) {
    for (Index q = 0; q < residual.top.size(); ++q) {
      const PairOverlap<Number> pair = ErfPair<Number>(residual.neurons, i, q).overlap();
      gradient.segment(i * d, d) += pair.gradient * (residual.top(i) * residual.top(q));
      gradient(weights + i) += residual.top(q) * pair.value;
    }
  }
  return gradient;
}

/// The lower triangle. ∂²J/∂c_i∂c_j = k(u_i, u_j), and ∂²J/∂u_i∂c_j = c_i ∇k(u_i, u_j) + δ_ij Σ c_q ∇k(u_i, u_q).
template <class Number>
Matrix<Number> enclosed_hessian(const Residual<Number>& residual, NetworkForm form) {
  if (!form.is_erf && !form.trains_top) return summed_hessian(residual);
  const Index d = residual.neurons.rows();
  const Index weights = d * residual.students;
  const Index size = form.trains_top ? weights + residual.students : weights;
  Matrix<Number> hessian = Matrix<Number>::Zero(size, size);
  if (!form.is_erf) hessian.topLeftCorner(weights, weights) = summed_hessian(residual);
  const Polar<Number> u = polar(residual.neurons);
  for (Index i = 0; i < residual.students; ++i) {
    for (Index q = 0; q < residual.top.size(); ++q) {
      const auto add_top_rows = [&](const PairOverlap<Number>& pair) {
        hessian.row(weights + i).segment(i * d, d) += pair.gradient * residual.top(q);
        if (q >= residual.students) return;
        hessian.row(weights + q).segment(i * d, d) += pair.gradient * residual.top(i);
        hessian(weights + i, weights + q) = pair.value;
      };
      if (!form.is_erf) {
        add_top_rows(relu_pair(u, i, q));
        continue;
      }
      const ErfPair<Number> pair(residual.neurons, i, q);
      const Number weight = residual.top(i) * residual.top(q);
      pair.add_own(weight, hessian, i);
      if (q <= i) pair.add_mixed(weight, hessian, i, q);
      if (form.trains_top) add_top_rows(pair.overlap());
    }
  }
  return hessian;
}

}  // namespace popgrad::detail
