/// Steps of online SGD, with an independent run in each lane.
#pragma once

#include <vector>

#include "popgrad/sgd/frame.hpp"
#include "popgrad/sgd/random.hpp"
#include "popgrad/sgd/simulation/triangle.hpp"
#include "popgrad/simd/series/normal_lanes.hpp"

namespace popgrad::detail {

/// Sets values[p] to σ(z[p]), and slopes[p] to σ′(z[p]) unless `slopes` is null. Only the first `lanes` lanes count.
template <class Vec, class Real>
void activate(const AnyActivation<Real>& activation, const Vec* z, Index count, int lanes, Vec* values, Vec* slopes) {
  const Vec zero = Vec::all(0);
  const bool is_erf = activation.is_erf();
  for (Index p = 0; p < count; ++p) {
    Vec slope = zero;
    if (is_erf) {
      const auto normal = NormalLanes<Vec>::at(z[p]);
      values[p] = Vec::all(2) * normal.centred_cdf();
      slope = Vec::all(2) * normal.density;
    } else if (activation.is_homogeneous()) {
      slope = if_less(zero, z[p], Vec::all(1),
                      if_less(z[p], zero, Vec::all(activation.ramp.leak), Vec::all(activation.ramp.slope_at_zero)));
      values[p] = slope * z[p];
    } else {
      Real entries[Vec::size];
      Real derivatives[Vec::size] = {};
      z[p].store(entries);
      for (int lane = 0; lane < lanes; ++lane) {
        if (!is_finite(entries[lane])) continue;
        if (slopes != nullptr) derivatives[lane] = activation.derivative(entries[lane]);
        entries[lane] = activation.value(entries[lane]);
      }
      values[p] = Vec::load(entries);
      slope = Vec::load(derivatives);
    }
    if (slopes != nullptr) slopes[p] = slope;
  }
}

/// A step is `add_sample` for each member of the batch, and then `take_step`. No lane reads another.
template <class Real>
class LaneRuns {
 public:
  using Vec = Lanes<Real>;

  /// The runs from `first_run` on, of which there are `lanes`.
  LaneRuns(const SgdFrame<Real>& frame, Index batch, Real label_noise, std::uint64_t seed, Index first_run, int lanes)
      : frame_(frame),
        model_(frame.model),
        trained_(model_.layers()),
        batch_(batch),
        label_noise_(label_noise),
        students_(frame.start.inside.cols()),
        rows_(frame.start.inside.rows()),
        outside_(frame.start.outside.rows()),
        deltas_(batch > 1 ? outside_.size() : 0),
        summed_(batch > 1 ? rows_ + outside_.size() : rows_),
        weights_(broadcast(frame.start.inside.transpose())),
        top_(broadcast(frame.start.top)),
        biases_(broadcast(frame.start.biases)),
        weight_sums_(zeros(summed_ * students_)),
        top_sums_(zeros(students_)),
        bias_sums_(top_sums_),
        normal_sums_(top_sums_),
        delta_(top_sums_),
        extra_(top_sums_),
        z_(zeros(students_ + frame.teachers.cols())),
        values_(z_),
        x_(zeros(rows_ + outside_.size())),
        draws_(Matrix<Real>::Ones(Vec::size, rows_ + outside_.size() + 1)) {
    for (Index j = 0; j < outside_.size(); ++j) {
      for (Index i = j; i < students_; ++i) outside_.row(j)[i] = Vec::all(frame.start.outside(j, i));
    }
    for (int lane = 0; lane < lanes; ++lane) streams_.emplace_back(Stream::Purpose::samples, seed, first_run + lane);
  }

  void add_sample() {
    const Vec noise = draw_input();
    set_pre_activations();
    const auto lanes = static_cast<int>(streams_.size());
    const Index teachers = frame_.teachers.cols();
    activate(frame_.student.activation, z_.data(), students_, lanes, values_.data(), delta_.data());
    activate<Vec>(frame_.teacher_activation(), z_.data() + students_, teachers, lanes, values_.data() + students_,
                  nullptr);

    Vec error = Vec::all(frame_.student.fixed.output_bias - frame_.teacher.output_bias) - noise;
    for (Index i = 0; i < students_; ++i) error = multiply_add(top_[i], values_[i], error);
    for (Index n = 0; n < teachers; ++n)
      error = multiply_add(Vec::all(-frame_.teacher.top(n)), values_[students_ + n], error);
    for (Index i = 0; i < students_; ++i) {
      delta_[i] = top_[i] * delta_[i] * error;
      top_sums_[i] = multiply_add(values_[i], error, top_sums_[i]);
      bias_sums_[i] = bias_sums_[i] + delta_[i];
    }
    if (!trained_.weights) return;
    for (Index i = 0; model_.constraint.is_sphere() && i < students_; ++i)
      normal_sums_[i] = multiply_add(delta_[i], z_[i] - biases_[i], normal_sums_[i]);
    for (Index j = 0; j < summed_; ++j) add_multiple(x_[j], delta_.data(), weight_sums_.data() + j * students_);
    if (batch_ > 1) deltas_.fold(delta_.data());
  }

  void take_step(Real step) {
    if (trained_.top) descend(top_, top_sums_, step * model_.rates.top, model_.penalty.decay.top);
    if (trained_.biases) descend(biases_, bias_sums_, step * model_.rates.biases, model_.penalty.decay.biases);
    if (!trained_.weights) return;
    step *= model_.rates.weights;
    model_.constraint.is_sphere() ? step_on_sphere(step) : step_weights(step);
  }

  /// Whether any run has not overflowed.
  bool is_any_finite() const {
    Vec sum = Vec::all(0);
    for (const auto* part : {&weights_, &top_, &biases_}) {
      for (const Vec& entry : *part) sum = sum + abs(entry);
    }
    for (Index j = 0; j < outside_.size(); ++j) sum = sum + abs(outside_.row(j)[j]);
    for (std::size_t lane = 0; lane < streams_.size(); ++lane) {
      if (is_finite(in_lane(sum, static_cast<int>(lane)))) return true;
    }
    return false;
  }

  FramedStudent<Real> student(int lane) const {
    FramedStudent<Real> result = frame_.start;
    for (Index i = 0; i < students_; ++i) {
      for (Index j = 0; j < rows_; ++j) result.inside(j, i) = in_lane(weights_[j * students_ + i], lane);
      for (Index j = 0; j < outside_.size(); ++j) result.outside(j, i) = in_lane(outside_.row(j)[i], lane);
      result.top(i) = in_lane(top_[i], lane);
      result.biases(i) = in_lane(biases_[i], lane);
    }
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

  /// One number from each run's stream. Idle lanes get 1.
  template <class Draw>
  Vec draw(const Draw& one) {
    Real entries[Vec::size];
    std::fill_n(entries, Vec::size, Real(1));
    for (std::size_t lane = 0; lane < streams_.size(); ++lane) entries[lane] = one(streams_[lane]);
    return Vec::load(entries);
  }

  /// Sets x, and returns the label's noise.
  Vec draw_input() {
    const Index size = rows_ + outside_.size();
    const Index count = label_noise_ > 0 ? size + 1 : size;
    for (std::size_t lane = 0; lane < streams_.size(); ++lane) {
      for (Index j = 0; j < count; ++j) draws_(static_cast<Index>(lane), j) = streams_[lane].normal();
    }
    const auto normal = [&](Index j) { return Vec::load(&draws_(0, j)); };
    const Matrix<Real>& factor = frame_.factor;
    const Vec deviation = Vec::all(frame_.deviation);
    for (Index j = 0; j < size; ++j) {
      x_[j] = Vec::all(j < frame_.mean.size() ? frame_.mean(j) : 0);
      if (j >= factor.rows()) x_[j] = multiply_add(deviation, normal(j), x_[j]);
    }
    for (Index k = 0; k < factor.cols(); ++k) {
      for (Index j = 0; j < factor.rows(); ++j) x_[j] = multiply_add(Vec::all(factor(j, k)), normal(k), x_[j]);
    }
    return Vec::all(label_noise_) * normal(size);
  }

  void set_pre_activations() {
    std::copy(biases_.begin(), biases_.end(), z_.begin());
    for (Index j = 0; j < rows_; ++j) add_multiple(x_[j], weights_.data() + j * students_, z_.data());
    outside_.add_projections(x_.data() + rows_, z_.data());
    const Matrix<Real>& teachers = frame_.teachers;
    for (Index n = 0; n < teachers.cols(); ++n) {
      Vec sum = Vec::all(frame_.teacher.biases(n));
      for (Index j = 0; j < teachers.rows(); ++j) sum = multiply_add(Vec::all(teachers(j, n)), x_[j], sum);
      z_[students_ + n] = sum;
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
    descend(weights_, weight_sums_, step, model_.penalty.decay.weights);
    if (outside_.size() == 0) return;
    if (model_.penalty.decay.weights > 0) outside_.shrink(step * model_.penalty.decay.weights);
    if (batch_ > 1) return step_outside_by_batch(-step / Real(batch_));
    const Vec rest = draw([&](Stream& random) { return random.chi_squared(frame_.outside_dimension - students_); });
    for (Vec& entry : delta_) entry = Vec::all(-step) * entry;
    outside_.add_rank_one(x_.data() + rows_, Vec::all(frame_.deviation * frame_.deviation) * rest, delta_.data(),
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

  /// The batch's other n − K coordinates Ξ add the rows factor · Ξ Δ, where Δ has a row δᵀ for each sample. Up to a
  /// rotation, Ξ Δ has the law of a Bartlett triangle times the triangular factor of Δ.
  void step_outside_by_batch(Real factor) {
    Vec* moved = weight_sums_.data() + rows_ * students_;
    for (Index n = 0; n < students_ * students_; ++n)
      moved[n] = multiply_add(Vec::all(factor), moved[n], outside_.row(0)[n]);
    outside_.set_zero();
    const Index rest = frame_.outside_dimension - students_;
    const Vec scale = Vec::all(factor * frame_.deviation);
    for (Index j = 0; j < students_; ++j) {
      outside_.fold(moved + j * students_);
      if (j >= rest) continue;
      std::fill(extra_.begin(), extra_.end(), Vec::all(0));
      for (Index k = j; k < students_; ++k) {
        add_multiple(scale * draw([&](Stream& random) { return random.bartlett(rest, j, k); }), deltas_.row(k),
                     extra_.data());
      }
      outside_.fold(extra_.data());
    }
    std::fill_n(moved, students_ * students_, Vec::all(0));
    deltas_.set_zero();
  }

  const SgdFrame<Real>& frame_;
  const Model<Real>& model_;
  Trained trained_;
  Index batch_;
  Real label_noise_;
  Index students_;
  Index rows_;  ///< the coordinates that are kept as they are
  LaneTriangle<Vec> outside_;
  LaneTriangle<Vec> deltas_;  ///< the triangular factor of the batch's δ's
  Index summed_;              ///< the rows of `weight_sums_`
  std::vector<Vec> weights_;  ///< row by row
  std::vector<Vec> top_;
  std::vector<Vec> biases_;
  std::vector<Vec> weight_sums_;  ///< Σ x δᵀ over the batch so far
  std::vector<Vec> top_sums_;
  std::vector<Vec> bias_sums_;
  std::vector<Vec> normal_sums_;  ///< Σ δ w·x, on the sphere
  std::vector<Vec> delta_;
  std::vector<Vec> extra_;
  std::vector<Vec> z_;
  std::vector<Vec> values_;
  std::vector<Vec> x_;
  Matrix<Real> draws_;  ///< a row for each lane
  std::vector<Stream> streams_;
};

}  // namespace popgrad::detail
