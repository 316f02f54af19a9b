/// What certificates need beyond the sums for ReLU's weights: erf, and the rows of the top weights. These formulas use
/// only arithmetic, roots and atan2, so they run on intervals.
///
/// With k(u, v) = E[σ(u·x) σ(v·x)], J = ½ Σ c_p c_q k(u_p, u_q). The parameters are ordered as all weights, with the
/// columns stacked, and then all top weights.
#pragma once

#include "popgrad/certify/drift.hpp"
#include "popgrad/landscape/engine/dense_hessian.hpp"

namespace popgrad::detail {

template <class Number>
Number column_product(const Matrix<Number>& columns, Index p, Index q) {
  Number sum(0);
  for (Index k = 0; k < columns.rows(); ++k) sum += p == q ? square(columns(k, p)) : columns(k, p) * columns(k, q);
  return sum;
}

/// k(u, v) and its gradient in u.
template <class Number>
struct PairOverlap {
  Number value;
  Vector<Number> slope;
};

template <class Number>
PairOverlap<Number> relu_pair(const Polar<Number>& u, Index p, Index q) {
  const Angle<Number> angle = angle_between<true>(&u.directions(0, p), &u.directions(0, q), u.directions.rows());
  const Pull<Number> pull = relu_pull(angle);
  const Number factor = u.norms(q) / (2 * pi<Number>());
  PairOverlap<Number> pair{factor * u.norms(p) * relu_overlap(angle), Vector<Number>(u.directions.rows())};
  for (Index k = 0; k < pair.slope.size(); ++k) {
    pair.slope(k) = factor * (pull.other * u.directions(k, q) + pull.self * u.directions(k, p));
  }
  return pair;
}

/// For erf(z/√2), with P = 1 + |u|², Q = 1 + |v|², x = u·v and Δ = PQ − x²: k = (2/π) atan(x/√Δ). Its gradient in u is
/// κz, with κ = 2/(π√Δ) and z = v − xu/P.
template <class Number>
class ErfPair {
 public:
  ErfPair(const Matrix<Number>& neurons, Index p, Index q)
      : u_(&neurons(0, p)),
        x_(column_product(neurons, p, q)),
        p_(1 + column_product(neurons, p, p)),
        z_(neurons.rows()) {
    delta_ = p_ * (1 + column_product(neurons, q, q)) - square(x_);
    kappa_ = 2 / (pi<Number>() * sqrt(delta_));
    const Number along = x_ / p_;
    for (Index k = 0; k < z_.size(); ++k) z_(k) = neurons(k, q) - along * u_[k];
  }

  PairOverlap<Number> overlap() const {
    PairOverlap<Number> pair{2 * atan2(x_, sqrt(delta_)) / pi<Number>(), z_};
    for (Index k = 0; k < z_.size(); ++k) pair.slope(k) *= kappa_;
    return pair;
  }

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
      const Number with_u = factor * (of.uu * u_[l] + of.uz * z_(l));
      const Number with_z = factor * (of.uz * u_[l] + of.zz * z_(l));
      for (Index k = 0; k < d; ++k) hessian(i * d + k, j * d + l) += with_u * u_[k] + with_z * z_(k);
      hessian(i * d + l, j * d + l) += factor * of.identity;
    }
  }

  const Number* u_;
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
  Vector<Number> gradient(form.is_erf ? weights + residual.students : weights);
  if (!form.is_erf) {
    const Matrix<Number> columns = summed_gradient(residual);
    for (Index p = 0; p < weights; ++p) gradient(p) = columns(p);
    return gradient;
  }
  set_zero(gradient);
  for (Index i = 0; i < residual.students; ++i) {
    for (Index q = 0; q < residual.top.size(); ++q) {
      const PairOverlap<Number> pair = ErfPair<Number>(residual.neurons, i, q).overlap();
      const Number weight = residual.top(i) * residual.top(q);
      for (Index k = 0; k < d; ++k) gradient(i * d + k) += weight * pair.slope(k);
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
  Matrix<Number> hessian(size, size);
  set_zero(hessian);
  if (!form.is_erf) paste(summed_hessian(residual), hessian, 0, 0);
  const Polar<Number> u = polar(residual.neurons);
  for (Index i = 0; i < residual.students; ++i) {
    for (Index q = 0; q < residual.top.size(); ++q) {
      const auto add_top_rows = [&](const PairOverlap<Number>& pair) {
        for (Index k = 0; k < d; ++k) hessian(weights + i, i * d + k) += residual.top(q) * pair.slope(k);
        if (q >= residual.students) return;
        for (Index k = 0; k < d; ++k) hessian(weights + q, i * d + k) += residual.top(i) * pair.slope(k);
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
