/// Encloses the loss of one Gaussian task, its gradient and its Hessian, on a box of points.
///
/// With J = ½ Σ c_p c_q E[σ(z_p) σ(z_q)], a pre-activation is linear in its neuron's column, with the slope
/// x̃ = m + Λξ for standard ξ. So a derivative is a mean of g, g x̃ or g x̃ x̃ᵀ, for a product g of two activations.
#pragma once

#include "popgrad/certify/enclosures/pairs.hpp"
#include "popgrad/certify/enclosures/reduction.hpp"
#include "popgrad/certify/enclosures/sparse.hpp"

namespace popgrad::detail {

/// Enclosures over the stacked columns of a point. `Need::gradient` sets the first two, and `Need::hessian` the last
/// two.
template <class Real>
struct Enclosures {
  Interval<Real> loss;
  Matrix<Interval<Real>> gradient;  ///< one column
  Matrix<Interval<Real>> hessian;
};

template <class Real>
class TaskEnclosure {
 public:
  using Bounds = Interval<Real>;
  using Neuron = EnclosedNeuron<Real>;

  const Bounds weight;
  const Index head;

  /// Its points have `layout`, and their weights are in the coordinates of `reduction`. The task must outlive it.
  template <class Scalar>
  TaskEnclosure(const WeightedTask<Scalar>& of, Layout layout, Index students, const Reduction<Scalar>& reduction)
      : weight(of.weight),
        head(of.head),
        layout_(layout),
        own_(&of.objective->student.activation),
        theirs_(&of.objective->task.activation(of.objective->student)),
        factor_(SparseMap<Real>::of(reduction.root_of(of.objective->task.inputs))),
        mean_(reduction.template of<Real>(of.objective->task.inputs.mean())) {
    const Network<Scalar>& teacher = of.objective->task.teacher;
    const Network<Scalar>& fixed = of.objective->student.fixed;
    const auto filled = [](const Vector<Scalar>& values, Index size, int otherwise) -> Vector<Bounds> {
      return or_constant(values, size, otherwise).template cast<Bounds>();
    };
    const Index teachers = teacher.weights.cols();
    teacher_ = {reduction.template of<Real>(teacher.weights), filled(teacher.top, teachers, 1),
                filled(teacher.biases, teachers, 0), teacher.output_bias};
    fixed_ = {fixed.weights.template cast<Bounds>(), filled(fixed.top, students, 1), filled(fixed.biases, students, 0),
              fixed.output_bias};
    one_.family = ActivationForm::Family::polynomial;
    one_.polynomial.coefficients = {1};

    shift_.setZero(layout.rows());
    for (Index r = 0; r < layout.weights && mean_.size() > 0; ++r) shift_(r) = mean_(r);
    if (layout.biases > 0) shift_(layout.bias_row()) = 1;
    covariance_ = factor_.times(factor_.transpose_times(Matrix<Bounds>::Identity(layout.weights, layout.weights)));
  }

  /// The students, the teachers with their top weights negated, and last the constant 1 of the output biases.
  std::vector<Neuron> neurons(const Matrix<Bounds>& point, Need need, int bits) const {
    const Depth depth = depth_of(need, bits);
    std::vector<Neuron> all;
    const auto add = [&](const ActivationForm& form, const Matrix<Bounds>& weights, Bounds bias, const Bounds& top) {
      for (Index r = 0; r < mean_.size(); ++r) bias += mean_(r) * weights(r);
      all.emplace_back(form, factor_.transpose_times(weights), bias, top, depth);
    };
    for (Index i = 0; i < point.cols(); ++i) {
      add(*own_, (layout_.weights > 0 ? point : fixed_.weights).col(i).head(teacher_.weights.rows()),
          layout_.biases > 0 ? point(layout_.bias_row(), i) : fixed_.biases(i),
          layout_.heads > 0 ? point(top_row(), i) : fixed_.top(i));
    }
    Bounds constant = fixed_.output_bias - teacher_.output_bias;
    for (Index q = 0; q < teacher_.top.size(); ++q) {
      if (teacher_.top(q) == 0) continue;
      add(*theirs_, teacher_.weights.col(q), teacher_.biases(q), -teacher_.top(q));
      const Neuron& last = all.back();
      if (!(last.is_sharp() && last.variance == 0)) continue;
      constant += last.top * (last.tilt() * last.mean + last.bend() * abs(last.mean));
      all.pop_back();
    }
    add(one_, Matrix<Bounds>::Zero(teacher_.weights.rows(), 1), 0, constant);
    return all;
  }

  /// Adds its weight times the mean error and its gradient, as the loss and the gradient of `sums`.
  void add_mean_error(const std::vector<Neuron>& all, Enclosures<Real>& sums) const {
    for (const Neuron& each : all) sums.loss += weight * each.top * each.means[0];
    for (Index i = 0; i < students(); ++i) {
      const Neuron& z = all[i];
      const Vector<Bounds> slope = shift_ * z.means[1] + pushed(z.weights) * z.means[2];
      for (Index r = 0; r < rows(); ++r) sums.gradient(i * rows() + r) += weight * z.top * slope(r);
      if (layout_.heads > 0) sums.gradient(i * rows() + top_row()) += weight * z.means[0];
    }
  }

  /// Of the Hessian it adds only the lower triangle.
  void add_pairs(const std::vector<Neuron>& all, Need need, int bits, Enclosures<Real>& sums) const {
    const Depth depth = depth_of(need, bits);
    for (Index p = 0; p < (need == Need::hessian ? students() : static_cast<Index>(all.size())); ++p) {
      for (auto q = p; q < static_cast<Index>(all.size()); ++q) {
        const Neuron& z = all[p];
        const Neuron& other = all[q];
        if (q >= students() && other.top == 0) continue;
        const bool is_sharp = z.is_sharp() && other.is_sharp();
        const Bounds covariance = p == q ? z.variance : z.weights.dot(other.weights);
        const PairTable<Real> table =
            is_sharp ? PairTable<Real>{}
                     : pair_table(z, other, covariance, p < students() ? depth.order : 0, depth.bits);
        const FramedMoments<Real> moments = is_sharp ? sharp_moments(z, other) : table_moments(table, z, other);
        sums.loss += weight * z.top * other.top * moments.of.value / (p == q ? 2 : 1);
        if (p < students()) add_ordered(p, q, z.top, other.top, moments, sums);
        if (p == q || q >= students()) continue;
        add_ordered(q, p, other.top, z.top,
                    is_sharp ? sharp_moments(other, z) : table_moments(transposed(table), other, z), sums);
      }
    }
  }

 private:
  Index rows() const { return layout_.rows(); }
  Index students() const { return fixed_.top.size(); }
  Index top_row() const { return layout_.top_row() + head; }

  Depth depth_of(Need need, int bits) const {
    const int order = !layout_.moves_first_layer() ? 0 : need == Need::hessian ? 4 : 2;
    const auto degree = static_cast<int>((std::max)(own_->polynomial.terms(), theirs_->polynomial.terms())) - 1;
    return {order, order + (std::max)(2, degree), bits};
  }

  /// Λv.
  Vector<Bounds> pushed(const Vector<Bounds>& v) const {
    Vector<Bounds> result = Vector<Bounds>::Zero(rows());
    if (layout_.weights > 0) result.head(layout_.weights) = factor_.times(v);
    return result;
  }

  /// The derivatives in student i of its term with the neuron q.
  void add_ordered(Index i, Index q, const Bounds& top, const Bounds& other_top, const FramedMoments<Real>& moments,
                   Enclosures<Real>& sums) const {
    const PairMoments<Bounds> m = moments.of.times(weight);
    const Vector<Bounds> e = pushed(moments.e);
    const Vector<Bounds> n = pushed(moments.n);
    const Bounds tops = top * other_top;
    const auto slope = [&](const HermiteMoments<Bounds>& g, Index r) {
      return g.mean * shift_(r) + g.s * e(r) + g.t * n(r);
    };
    for (Index r = 0; r < rows(); ++r) sums.gradient(i * rows() + r) += tops * slope(m.slope, r);
    if (layout_.heads > 0) sums.gradient(i * rows() + top_row()) += other_top * m.value;
    if (sums.hessian.size() == 0) return;

    // E[g x̃ x̃ᵀ], for the block (i, j) with j ≤ i.
    const auto add_block = [&](const HermiteMoments<Bounds>& g, Index j) {
      for (Index l = 0; l < rows(); ++l) {
        const Bounds with_e = g.ss * e(l) + g.st * n(l) + g.s * shift_(l);
        const Bounds with_n = g.st * e(l) + g.tt * n(l) + g.t * shift_(l);
        const Bounds with_shift = slope(g, l);
        for (Index k = l; k < rows(); ++k) {
          Bounds entry = e(k) * with_e + n(k) * with_n + shift_(k) * with_shift;
          if (k < layout_.weights) entry += g.mean * covariance_(k, l);
          sums.hessian(i * rows() + k, j * rows() + l) += entry;
          if (j < i && k > l) sums.hessian(i * rows() + l, j * rows() + k) += entry;
        }
      }
    };
    add_block(m.curvature.times(tops), i);
    if (q <= i) add_block(m.slopes.times(tops), q);
    if (layout_.heads == 0) return;
    const auto add = [&](Index a, Index b, const Bounds& x) { sums.hessian((std::max)(a, b), (std::min)(a, b)) += x; };
    for (Index r = 0; r < rows(); ++r) {
      add(i * rows() + r, i * rows() + top_row(), other_top * slope(m.slope, r));
      if (q < students()) add(i * rows() + r, q * rows() + top_row(), top * slope(m.slope, r));
    }
    if (q <= i) add(i * rows() + top_row(), q * rows() + top_row(), m.value);
  }

  Layout layout_;
  const ActivationForm* own_;
  const ActivationForm* theirs_;
  ActivationForm one_;
  SparseMap<Real> factor_;  ///< L
  Matrix<Bounds> mean_;     ///< μ; empty for 0
  Network<Bounds> teacher_;
  Network<Bounds> fixed_;
  Vector<Bounds> shift_;       ///< m
  Matrix<Bounds> covariance_;  ///< the weights' part of ΛΛᵀ
};

}  // namespace popgrad::detail
