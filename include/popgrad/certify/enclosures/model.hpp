/// Encloses the loss of a whole model, its gradient and its Hessian, on a box: the sum over the tasks, then the basis,
/// the penalty and the sphere, each by the chain rule.
#pragma once

#include "popgrad/certify/enclosures/task.hpp"

namespace popgrad::detail {

/// The hardware's longest IEEE type.
using Extended = std::conditional_t<std::numeric_limits<long double>::is_iec559, long double, double>;

/// On a sphere it encloses G = J(w/|w|) + stiffness/2 · Σ (|w| − 1)². The critical points of G are those of J on the
/// sphere. There its Hessian is the Riemannian one, with the eigenvalue `stiffness` for each normal.
template <class Real>
class ModelEnclosure {
 public:
  using Bounds = Interval<Real>;

  /// The request must outlive it.
  template <class Scalar>
  ModelEnclosure(const Request<Scalar>& request, const Reduction<Scalar>& reduction, const Scalar& stiffness)
      : inner_(request.layout),
        students_(request.students()),
        is_centred_(request.student().output_bias == OutputBias::optimal),
        decay_(request.model().penalty.decay),
        constant_(request.model().penalty.constant),
        root_(request.model().penalty.root),
        radius_(request.model().constraint.radius),
        stiffness_(stiffness) {
    const Model<Scalar>& model = request.model();
    if (model.basis) basis_ = SparseMap<Real>(*model.basis);
    if (!model.basis) inner_.weights = reduction.rows();
    outer_ = model.basis ? model.layout(model.basis->cols()) : inner_;
    for (const WeightedTask<Scalar>& each : request.tasks) tasks_.emplace_back(each, inner_, students_, reduction);
  }

  /// Sums of waves are carried to about so many bits.
  Enclosures<Real> on(const Matrix<Bounds>& box, Need need, int bits) const;

 private:
  static Enclosures<Real> zeros(Index size, Need need) {
    const Index square = need == Need::hessian ? size : 0;
    return {Bounds(), Matrix<Bounds>::Zero(size, 1), Matrix<Bounds>::Zero(square, square)};
  }

  Bounds length(const Matrix<Bounds>& box, Index i) const { return box.col(i).head(outer_.weights).norm(); }

  /// The optimal output bias of a head takes away its mean error M. It leaves the gradient as if it were fixed, and
  /// takes ∇M ∇Mᵀ from the Hessian, times the head's weight.
  Enclosures<Real> of_tasks(const Matrix<Bounds>& point, Need need, int bits) const {
    Enclosures<Real> sums = zeros(point.size(), need);
    std::vector<std::vector<EnclosedNeuron<Real>>> neurons;
    for (const TaskEnclosure<Real>& task : tasks_) neurons.push_back(task.neurons(point, need, bits));
    std::vector<bool> is_done(tasks_.size(), !is_centred_);
    for (std::size_t first = 0; first < tasks_.size(); ++first) {
      if (is_done[first]) continue;
      Enclosures<Real> error = zeros(point.size(), Need::gradient);
      Bounds weight;
      for (std::size_t m = first; m < tasks_.size(); ++m) {
        if (tasks_[m].head != tasks_[first].head) continue;
        tasks_[m].add_mean_error(neurons[m], error);
        weight += tasks_[m].weight;
        is_done[m] = true;
      }
      for (std::size_t m = first; m < tasks_.size(); ++m) {
        if (tasks_[m].head == tasks_[first].head) neurons[m].back().top -= error.loss / weight;
      }
      for (Index j = 0; j < sums.hessian.cols(); ++j) {
        for (Index i = j; i < sums.hessian.rows(); ++i)
          sums.hessian(i, j) -= error.gradient(i) * error.gradient(j) / weight;
      }
    }
    for (std::size_t m = 0; m < tasks_.size(); ++m) tasks_[m].add_pairs(neurons[m], need, bits, sums);
    for (Index j = 0; j < sums.hessian.cols(); ++j) {
      for (Index i = 0; i < j; ++i) sums.hessian(i, j) = sums.hessian(j, i);
    }
    return sums;
  }

  void add_penalty(const Matrix<Bounds>& point, Enclosures<Real>& sums) const {
    sums.loss += constant_ * point.cols();
    for (Index n = 0; n < point.size(); ++n) {
      const Bounds decay = outer_.of_row(decay_, n % point.rows());
      sums.loss += decay * square(point(n)) / 2;
      sums.gradient(n) += decay * point(n);
      if (sums.hessian.size() > 0) sums.hessian(n, n) += decay;
    }
    if (root_.is_identity()) return;
    const Matrix<Bounds> residual = root_.times(point);
    sums.loss += residual.squaredNorm() / 2;
    sums.gradient += root_.transpose_times(residual);
    if (sums.hessian.size() > 0)
      sums.hessian += root_.transpose_times(root_.times(Matrix<Bounds>::Identity(point.size(), point.size())));
  }

  /// With n = w/|w|, P = I − nnᵀ and D = P radius/|w|, the gradient g of student i becomes Dg. Its rows and columns of
  /// the Hessian are multiplied by D, and its block loses ((n·g) D + n (Dg)ᵀ + (Dg) nᵀ)/|w|.
  void put_on_sphere(const Matrix<Bounds>& box, Index i, Enclosures<Real>& sums) const {
    const Index d = outer_.weights;
    const Index first = i * box.rows();
    const Bounds norm = length(box, i);
    const Bounds ratio = radius_ / norm;
    const Vector<Bounds> normal = box.col(i).head(d) / norm;
    const auto project = [&](const auto& entry) {
      Bounds along;
      for (Index k = 0; k < d; ++k) along += normal(k) * entry(first + k);
      for (Index k = 0; k < d; ++k) entry(first + k) = (entry(first + k) - along * normal(k)) * ratio;
      return along;
    };
    const Bounds along = project([&](Index k) -> Bounds& { return sums.gradient(k); });
    for (Index j = 0; j < sums.hessian.cols(); ++j) project([&](Index k) -> Bounds& { return sums.hessian(k, j); });
    for (Index j = 0; j < sums.hessian.rows(); ++j) project([&](Index k) -> Bounds& { return sums.hessian(j, k); });
    for (Index l = 0; l < d && sums.hessian.size() > 0; ++l) {
      for (Index k = 0; k < d; ++k) {
        const Bounds normals = normal(k) * normal(l);
        const Bounds mixed = normal(k) * sums.gradient(first + l) + sums.gradient(first + k) * normal(l);
        sums.hessian(first + k, first + l) +=
            stiffness_ * normals - mixed / norm +
            ((k == l ? 1 : 0) - normals) * (stiffness_ * (1 - ratio) - along * ratio / norm);
      }
    }
    sums.loss += stiffness_ * square(norm - radius_) / 2;
    for (Index k = 0; k < d; ++k) sums.gradient(first + k) += stiffness_ * (norm - radius_) * normal(k);
  }

  Layout inner_;  ///< of the tasks' points
  Layout outer_;  ///< of the model's
  Index students_;
  bool is_centred_;
  std::vector<TaskEnclosure<Real>> tasks_;
  SparseMap<Real> basis_;
  LayerDecay decay_;
  Bounds constant_;
  SparseMap<Real> root_;  ///< of the penalty; the identity stands for none
  Bounds radius_;
  Bounds stiffness_;
};

template <class Real>
Enclosures<Real> ModelEnclosure<Real>::on(const Matrix<Bounds>& box, Need need, int bits) const {
  const bool is_sphere = radius_ > 0;
  Matrix<Bounds> placed = box;
  for (Index i = 0; is_sphere && i < box.cols(); ++i) placed.col(i).head(outer_.weights) *= radius_ / length(box, i);
  Matrix<Bounds> inner = basis_.times(placed);
  inner.resize(inner_.rows(), students_);

  Enclosures<Real> sums = of_tasks(inner, need, bits);
  if (!basis_.is_identity()) {
    sums.gradient = basis_.transpose_times(sums.gradient);
    if (need == Need::hessian) sums.hessian = basis_.transpose_times(basis_.transpose_times(sums.hessian).transpose());
  }
  add_penalty(placed, sums);
  for (Index i = 0; is_sphere && i < box.cols(); ++i) put_on_sphere(box, i, sums);
  if (need == Need::hessian) sums.loss = Bounds::whole();
  return sums;
}

}  // namespace popgrad::detail
