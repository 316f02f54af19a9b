/// One run of online SGD that draws every coordinate, with the coordinates in the lanes. Under a diagonal covariance a
/// sample costs d normal numbers and d (2K + M) multiplications.
#pragma once

#include "popgrad/sgd/simulation/lane_normals.hpp"
#include "popgrad/sgd/simulation/study.hpp"

namespace popgrad::detail {

/// The study must keep every coordinate.
template <class Real>
class SpectralRun final : public RunGroup<Real> {
 public:
  SpectralRun(const SgdStudy<Real>& study, const Sampling& sampling, Index run)
      : study_(study),
        sampling_(sampling),
        random_(seed_of_run(sampling.seed, run, static_cast<std::uint64_t>(RandomStream<Real>::Purpose::samples))),
        now_(study.start),
        normals_(round_up(now_.inside.rows() + 1, random_.block)),
        x_(now_.inside.rows()),
        top_sums_(Vector<Real>::Zero(now_.top.size())),
        bias_sums_(Vector<Real>::Zero(study.students())),
        normal_sums_(bias_sums_) {
    if (sampling.batch > 1 && study.trained.weights) weight_sums_.setZero(x_.size(), study.students());
  }

  void add_sample(const Real* bounds) override {
    if (has_overflowed_) return;
    const std::size_t tasks = study_.tasks.size();
    const FramedTask<Real>& task = study_.tasks[tasks > 1 ? task_at(bounds, tasks, random_.uniform()) : 0];
    draw_input(task);
    const Network<Real>& teacher = task.teacher;
    z_.noalias() = now_.inside.transpose() * x_;
    z_ += now_.biases;
    teacher_z_.noalias() = teacher.weights.transpose() * x_.head(teacher.weights.rows());
    teacher_z_ += teacher.biases;
    has_overflowed_ = !z_.allFinite();
    if (has_overflowed_) return;

    const AnyActivation<Real>& activation = study_.student().activation;
    const Points<Real> values = activation.at(0, z_);
    const auto top = now_.top.segment(task.head * z_.size(), z_.size());
    Real error = task.offset() + top.dot(values.matrix()) - sampling_.label_noise * normals_(x_.size());
    if (teacher_z_.size() > 0) error -= teacher.top.dot(task.teacher_activation().at(0, teacher_z_).matrix());
    error *= study_.total_weight / Real(sampling_.batch);
    delta_ = activation.at(1, z_) * top.array() * error;
    top_sums_.segment(task.head * z_.size(), z_.size()) += values.matrix() * error;
    bias_sums_ += delta_;
    if (study_.is_on_sphere) normal_sums_ += delta_.cwiseProduct(z_ - now_.biases);
    if (weight_sums_.size() > 0) add_outer_product(Real(1), weight_sums_);
  }

  void take_step(Real step) override {
    if (has_overflowed_) return;
    const LayerDecay& decay = study_.penalty.decay;
    if (study_.trained.top) descend(now_.top, top_sums_, step * study_.rates.top, decay.top);
    if (study_.trained.biases) descend(now_.biases, bias_sums_, step * study_.rates.biases, decay.biases);
    if (!study_.trained.weights) return;
    step *= study_.rates.weights;
    Matrix<Real>& weights = now_.inside;
    // On the sphere, w − step (g − (w·g) w) is a free step from (1 + step w·g) w.
    for (Index i = 0; study_.is_on_sphere && i < weights.cols(); ++i)
      weights.col(i) *= 1 + step * std::exchange(normal_sums_(i), 0);
    if (weight_sums_.size() > 0) {
      descend(weights, weight_sums_, step, decay.weights);
    } else {
      if (decay.weights > 0) weights *= 1 - step * decay.weights;
      add_outer_product(-step, weights);
    }
    for (Index i = 0; study_.is_on_sphere && i < weights.cols(); ++i) weights.col(i) *= 1 / weights.col(i).norm();
  }

  bool is_any_finite() const override { return !has_overflowed_; }

  FramedStudent<Real> student(int /*lane*/) const override {
    FramedStudent<Real> result = now_;
    if (has_overflowed_) result.biases.setConstant(std::numeric_limits<Real>::quiet_NaN());
    return result;
  }

 private:
  void draw_input(const FramedTask<Real>& task) {
    random_.fill(normals_.data(), normals_.size());
    const CovarianceRoot<Real>& root = task.root;
    if (root.is_diagonal()) {
      x_.head(root.rows()) = root.deviations().cwiseProduct(normals_.head(root.rows()));
    } else {
      x_.head(root.rows()).noalias() = root.matrix() * normals_.head(root.cols());
    }
    x_.tail(x_.size() - root.rows()) = task.deviation * normals_.segment(root.rows(), x_.size() - root.rows());
    x_.head(task.mean.size()) += task.mean;
  }

  /// Adds factor · x δᵀ.
  void add_outer_product(Real factor, Matrix<Real>& sum) const {
    for (Index i = 0; i < sum.cols(); ++i) {
      if (delta_(i) != 0) sum.col(i) += (factor * delta_(i)) * x_;
    }
  }

  /// Also clears the sums that it uses.
  template <class Plain>
  static void descend(Plain& parameters, Plain& sums, Real step, Real decay) {
    parameters -= step * (sums + decay * parameters);
    sums.setZero();
  }

  const SgdStudy<Real>& study_;
  Sampling sampling_;
  LaneNormals<Lanes<Real>> random_;
  FramedStudent<Real> now_;
  Vector<Real> normals_;  ///< those of the input, and then that of the label's noise
  Vector<Real> x_;
  Vector<Real> z_;
  Vector<Real> teacher_z_;
  Vector<Real> delta_;
  Matrix<Real> weight_sums_;  ///< the mean of x δᵀ over the batch; empty for a batch of one
  Vector<Real> top_sums_;
  Vector<Real> bias_sums_;
  Vector<Real> normal_sums_;  ///< the mean of δ w·x, on the sphere
  bool has_overflowed_ = false;
};

}  // namespace popgrad::detail
