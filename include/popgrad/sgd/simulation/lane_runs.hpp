/// Steps of online SGD, with an independent run in each lane.
#pragma once

#include <vector>

#include "popgrad/sgd/simulation/lane_samples.hpp"
#include "popgrad/sgd/simulation/triangle.hpp"

namespace popgrad::detail {

/// No lane reads another.
template <class Real>
class LaneRuns final : public RunGroup<Real> {
 public:
  using Vec = Lanes<Real>;

  /// The runs from `first_run` on, of which there are `lanes`.
  LaneRuns(const SgdStudy<Real>& study, const Sampling& sampling, Index first_run, int lanes)
      : study_(study),
        trained_(study.trained),
        batch_(sampling.batch),
        students_(study.students()),
        rows_(study.start.inside.rows()),
        outside_(study.start.outside.rows()),
        deltas_(batch_ > 1 ? outside_.size() : 0),
        summed_(batch_ > 1 ? rows_ + outside_.size() : rows_),
        weights_(broadcast(study.start.inside.transpose())),
        top_(broadcast(study.start.top)),
        biases_(broadcast(study.start.biases)),
        weight_sums_(zeros(summed_ * students_)),
        top_sums_(zeros(study.start.top.size())),
        bias_sums_(zeros(students_)),
        normal_sums_(bias_sums_),
        delta_(bias_sums_),
        extra_(bias_sums_),
        z_(bias_sums_),
        values_(bias_sums_),
        samples_(study, sampling, first_run, lanes, rows_ + outside_.size()) {
    for (Index j = 0; j < outside_.size(); ++j) {
      for (Index i = j; i < students_; ++i) outside_.row(j)[i] = Vec::all(study.start.outside(j, i));
    }
  }

  void add_sample(const Real* bounds) override {
    samples_.next(bounds);
    const Vec* x = samples_.x();
    std::copy(biases_.begin(), biases_.end(), z_.begin());
    for (Index j = 0; j < rows_; ++j) add_multiple(x[j], weights_.data() + j * students_, z_.data());
    outside_.add_projections(x + rows_, z_.data());
    activate(study_.student().activation, z_.data(), students_, samples_.lanes(), values_.data(), delta_.data());
    for (const auto& choice : samples_.choices()) add_error(choice);
    for (Index i = 0; i < students_; ++i) bias_sums_[i] = bias_sums_[i] + delta_[i];
    if (!trained_.weights) return;
    for (Index i = 0; study_.is_on_sphere && i < students_; ++i)
      normal_sums_[i] = multiply_add(delta_[i], z_[i] - biases_[i], normal_sums_[i]);
    for (Index j = 0; j < summed_; ++j) add_multiple(x[j], delta_.data(), weight_sums_.data() + j * students_);
    if (deltas_.size() == 0) return;
    for (Vec& entry : delta_) entry = entry * samples_.deviation();
    deltas_.fold(delta_.data());
  }

  void take_step(Real step) override {
    if (trained_.top) descend(top_, top_sums_, step * study_.rates.top, study_.penalty.decay.top);
    if (trained_.biases) descend(biases_, bias_sums_, step * study_.rates.biases, study_.penalty.decay.biases);
    if (!trained_.weights) return;
    step *= study_.rates.weights;
    study_.is_on_sphere ? step_on_sphere(step) : step_weights(step);
  }

  bool is_any_finite() const override {
    Vec sum = Vec::all(0);
    for (const auto* part : {&weights_, &top_, &biases_}) {
      for (const Vec& entry : *part) sum = sum + abs(entry);
    }
    for (Index j = 0; j < outside_.size(); ++j) sum = sum + abs(outside_.row(j)[j]);
    for (int lane = 0; lane < samples_.lanes(); ++lane) {
      if (is_finite(in_lane(sum, lane))) return true;
    }
    return false;
  }

  FramedStudent<Real> student(int lane) const override {
    FramedStudent<Real> result = study_.start;
    for (Index i = 0; i < students_; ++i) {
      for (Index j = 0; j < rows_; ++j) result.inside(j, i) = in_lane(weights_[j * students_ + i], lane);
      for (Index j = 0; j < outside_.size(); ++j) result.outside(j, i) = in_lane(outside_.row(j)[i], lane);
      result.biases(i) = in_lane(biases_[i], lane);
    }
    for (Index n = 0; n < result.top.size(); ++n) result.top(n) = in_lane(top_[n], lane);
    return result;
  }

 private:
  using Stream = RandomStream<Real>;

  static std::vector<Vec> zeros(Index count) { return std::vector<Vec>(static_cast<std::size_t>(count), Vec::all(0)); }

  static std::vector<Vec> broadcast(const Matrix<Real>& entries) {
    std::vector<Vec> result = zeros(entries.size());
    for (Index n = 0; n < entries.size(); ++n) result[n] = Vec::all(entries(n));
    return result;
  }

  static Real in_lane(const Vec& vector, int lane) {
    Real entries[Vec::size];
    vector.store(entries);
    return entries[lane];
  }

  /// In the lanes that drew one task, turns σ′ into δ, and adds to the sums of that task's head.
  void add_error(const typename LaneSamples<Real>::Choice& choice) {
    const Vec* top = top_.data() + choice.task->head * students_;
    Vec* sums = top_sums_.data() + choice.task->head * students_;
    Vec error = Vec::all(choice.task->offset()) - samples_.noise();
    for (Index i = 0; i < students_; ++i) error = multiply_add(top[i], values_[i], error);
    error = samples_.less_teacher(*choice.task, error) * Vec::all(study_.total_weight);
    for (Index i = 0; i < students_; ++i) {
      delta_[i] = choice.pick(top[i] * delta_[i] * error, delta_[i]);
      sums[i] = choice.pick(multiply_add(values_[i], error, sums[i]), sums[i]);
    }
  }

  POPGRAD_INLINE void add_multiple(Vec factor, const Vec* row, Vec* sum) const {
    for (Index i = 0, end = students_; i < end; ++i) sum[i] = multiply_add(factor, row[i], sum[i]);
  }

  /// Also clears the sums that it uses.
  void descend(std::vector<Vec>& parameters, std::vector<Vec>& sums, Real step, Real decay) const {
    const Vec along_sum = Vec::all(-step / Real(batch_));
    const Vec along_self = Vec::all(-step * decay);
    for (std::size_t n = 0, end = parameters.size(); n < end; ++n) {
      parameters[n] = parameters[n] + multiply_add(along_sum, sums[n], along_self * parameters[n]);
      sums[n] = Vec::all(0);
    }
  }

  void step_weights(Real step) {
    descend(weights_, weight_sums_, step, study_.penalty.decay.weights);
    if (outside_.size() == 0) return;
    if (study_.penalty.decay.weights > 0) outside_.shrink(step * study_.penalty.decay.weights);
    if (batch_ > 1) return step_outside_by_batch(-step / Real(batch_));
    const Vec rest =
        samples_.draw([&](Stream& random) { return random.chi_squared(study_.outside_dimension - students_); });
    for (Vec& entry : delta_) entry = Vec::all(-step) * entry;
    outside_.add_rank_one(samples_.x() + rows_, samples_.deviation() * samples_.deviation() * rest, delta_.data(),
                          extra_.data());
  }

  /// w − step (g − (w·g) w) is a free step from (1 + step w·g) w. The result is scaled to the norm 1.
  void step_on_sphere(Real step) {
    for (Index i = 0; i < students_; ++i) {
      scale_weights(i, multiply_add(Vec::all(step / Real(batch_)), normal_sums_[i], Vec::all(1)));
      normal_sums_[i] = Vec::all(0);
    }
    step_weights(step);
    for (Index i = 0; i < students_; ++i) {
      Vec square = Vec::all(0);
      for (Index j = 0; j < rows_; ++j)
        square = multiply_add(weights_[j * students_ + i], weights_[j * students_ + i], square);
      for (Index j = 0; j < outside_.size(); ++j) square = multiply_add(outside_.row(j)[i], outside_.row(j)[i], square);
      scale_weights(i, Vec::all(1) / sqrt(square));
    }
  }

  void scale_weights(Index i, Vec factor) {
    for (Index j = 0; j < rows_; ++j) weights_[j * students_ + i] = weights_[j * students_ + i] * factor;
    if (outside_.size() > 0) outside_.scale_column(i, factor);
  }

  /// The batch's other n − K coordinates Ξ add the rows factor · Ξ Δ, where Δ has a row δᵀ for each sample, times its
  /// deviation. Up to a rotation, Ξ Δ has the law of a Bartlett triangle times the triangular factor of Δ.
  void step_outside_by_batch(Real factor) {
    Vec* moved = weight_sums_.data() + rows_ * students_;
    for (Index n = 0; n < students_ * students_; ++n)
      moved[n] = multiply_add(Vec::all(factor), moved[n], outside_.row(0)[n]);
    outside_.set_zero();
    const Index rest = study_.outside_dimension - students_;
    const Vec scale = Vec::all(factor);
    for (Index j = 0; j < students_; ++j) {
      outside_.fold(moved + j * students_);
      if (j >= rest) continue;
      std::fill(extra_.begin(), extra_.end(), Vec::all(0));
      for (Index k = j; k < students_; ++k) {
        add_multiple(scale * samples_.draw([&](Stream& random) { return random.bartlett(rest, j, k); }), deltas_.row(k),
                     extra_.data());
      }
      outside_.fold(extra_.data());
    }
    std::fill_n(moved, students_ * students_, Vec::all(0));
    deltas_.set_zero();
  }

  const SgdStudy<Real>& study_;
  Trained trained_;
  Index batch_;
  Index students_;
  Index rows_;  ///< the coordinates that are kept as they are
  LaneTriangle<Vec> outside_;
  LaneTriangle<Vec> deltas_;  ///< the triangular factor of the batch's δ's
  Index summed_;              ///< the rows of `weight_sums_`
  std::vector<Vec> weights_;  ///< row by row
  std::vector<Vec> top_;      ///< head by head
  std::vector<Vec> biases_;
  std::vector<Vec> weight_sums_;  ///< Σ x δᵀ over the batch so far
  std::vector<Vec> top_sums_;
  std::vector<Vec> bias_sums_;
  std::vector<Vec> normal_sums_;  ///< Σ δ w·x, on the sphere
  std::vector<Vec> delta_;
  std::vector<Vec> extra_;
  std::vector<Vec> z_;
  std::vector<Vec> values_;
  LaneSamples<Real> samples_;
};

}  // namespace popgrad::detail
