/// The samples of online SGD, with an independent run in each lane. Each lane draws its own task.
#pragma once

#include <vector>

#include "popgrad/sgd/random.hpp"
#include "popgrad/sgd/simulation/study.hpp"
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

template <class Real>
class LaneSamples {
 public:
  using Vec = Lanes<Real>;
  using Stream = RandomStream<Real>;

  /// A task, and the lanes that drew it.
  struct Choice {
    const FramedTask<Real>* task;
    Vec mask;  ///< 1 in those lanes, and 0 in the others

    Vec pick(const Vec& own, const Vec& others) const { return if_less(Vec::all(0), mask, own, others); }
  };

  /// The runs from `first_run` on, of which there are `lanes`. An input has `size` coordinates.
  LaneSamples(const SgdStudy<Real>& study, const Sampling& sampling, Index first_run, int lanes, Index size)
      : study_(study),
        label_noise_(sampling.label_noise),
        choices_{{study.tasks.data(), Vec::all(1)}},
        x_(static_cast<std::size_t>(size), Vec::all(0)),
        z_(static_cast<std::size_t>(study.teachers), Vec::all(0)),
        values_(z_),
        draws_(Matrix<Real>::Ones(Vec::size, size + 1)) {
    for (int lane = 0; lane < lanes; ++lane)
      streams_.emplace_back(Stream::Purpose::samples, sampling.seed, first_run + lane);
  }

  int lanes() const { return static_cast<int>(streams_.size()); }
  const std::vector<Choice>& choices() const { return choices_; }
  const Vec* x() const { return x_.data(); }
  Vec noise() const { return Vec::all(label_noise_) * normal(size()); }

  /// Of the coordinates that are not kept.
  const Vec& deviation() const { return deviation_; }

  /// One number from each run's stream. Idle lanes get 1.
  template <class Draw>
  Vec draw(const Draw& one) {
    Real entries[Vec::size];
    std::fill_n(entries, Vec::size, Real(1));
    for (std::size_t lane = 0; lane < streams_.size(); ++lane) entries[lane] = one(streams_[lane]);
    return Vec::load(entries);
  }

  /// Draws a task, an input and the label's noise.
  void next(const Real* bounds) {
    if (study_.tasks.size() > 1) choose(bounds);
    const Index count = label_noise_ > 0 ? size() + 1 : size();
    for (std::size_t lane = 0; lane < streams_.size(); ++lane) {
      for (Index j = 0; j < count; ++j) draws_(static_cast<Index>(lane), j) = streams_[lane].normal();
    }
    for (const Choice& choice : choices_) set_input(choice);
  }

  /// `output` less that of a task's teacher neurons.
  Vec less_teacher(const FramedTask<Real>& task, Vec output) {
    const Network<Real>& teacher = task.teacher;
    const Index count = teacher.top.size();
    for (Index n = 0; n < count; ++n) {
      Vec sum = Vec::all(teacher.biases(n));
      for (Index j = 0; j < teacher.weights.rows(); ++j)
        sum = multiply_add(Vec::all(teacher.weights(j, n)), x_[j], sum);
      z_[n] = sum;
    }
    activate<Vec>(task.teacher_activation(), z_.data(), count, lanes(), values_.data(), nullptr);
    for (Index n = 0; n < count; ++n) output = multiply_add(Vec::all(-teacher.top(n)), values_[n], output);
    return output;
  }

 private:
  Index size() const { return draws_.cols() - 1; }
  Vec normal(Index j) const { return Vec::load(&draws_(0, j)); }

  void choose(const Real* bounds) {
    choices_.clear();
    for (std::size_t lane = 0; lane < streams_.size(); ++lane) {
      const FramedTask<Real>* task = &study_.tasks[task_at(bounds, study_.tasks.size(), streams_[lane].uniform())];
      auto found =
          std::find_if(choices_.begin(), choices_.end(), [&](const Choice& each) { return each.task == task; });
      if (found == choices_.end()) found = choices_.insert(found, {task, Vec::all(0)});
      found->mask = found->mask + Vec::load(&unit_masks_(0, static_cast<Index>(lane)));
    }
  }

  void set_input(const Choice& choice) {
    const FramedTask<Real>& task = *choice.task;
    const CovarianceRoot<Real>& root = task.root;
    const Vec deviation = Vec::all(task.deviation);
    deviation_ = choice.pick(deviation, deviation_);
    for (Index j = 0, end = size(); j < end; ++j) {
      const Vec mean = Vec::all(j < task.mean.size() ? task.mean(j) : 0);
      x_[j] = choice.pick(j < root.rows() ? mean : multiply_add(deviation, normal(j), mean), x_[j]);
    }
    for (Index k = 0; k < root.cols(); ++k) {
      const Vec own = choice.pick(normal(k), Vec::all(0));
      if (root.is_diagonal()) {
        const Index j = root.axes()[k];
        x_[j] = multiply_add(Vec::all(root.deviations()(j)), own, x_[j]);
      } else {
        const Real* column = &root.matrix()(0, k);
        for (Index j = 0, end = root.rows(); j < end; ++j) x_[j] = multiply_add(Vec::all(column[j]), own, x_[j]);
      }
    }
  }

  const SgdStudy<Real>& study_;
  Real label_noise_;
  std::vector<Choice> choices_;
  Vec deviation_ = Vec::all(1);
  std::vector<Vec> x_;
  std::vector<Vec> z_;  ///< the teachers' pre-activations
  std::vector<Vec> values_;
  Matrix<Real> draws_;  ///< a row for each lane
  Matrix<Real> unit_masks_ = Matrix<Real>::Identity(Vec::size, Vec::size);
  std::vector<Stream> streams_;
};

}  // namespace popgrad::detail
