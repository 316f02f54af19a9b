/// Online SGD in the limit of infinite dimension, at a finite learning rate.
#pragma once

#include "popgrad/sgd/gradient_noise.hpp"
#include "popgrad/sgd/limit/field.hpp"
#include "popgrad/sgd/limit/record.hpp"
#include "popgrad/sgd/limit/timetable.hpp"
#include "popgrad/solve/flow.hpp"

namespace popgrad {

struct SgdLimitOptions {
  /// The learning rate times the dimension; a unit of time is as many steps as there are dimensions. It must be given.
  double rate = 0;
  /// The standard deviation of the Gaussian noise on each label.
  double label_noise = 0;
  /// The error allowed in one step of the integrator, relative to each neuron's norm.
  double tolerance = 1e-9;
  /// From one of the times to the next. Rejected steps count too.
  Index max_steps = 1'000'000;
  /// Called after every step, with the time reached and the last time asked for.
  ProgressCallback progress{};
  /// At the time t the rate is rate · schedule(t). It may jump, and is called in no particular order.
  std::function<double(double t)> schedule{};
  /// A step takes the mean gradient of so many fresh samples.
  Index batch = 1;
  /// For each task of a mixture, a number in proportion to the chance that a sample at the time t is one of its own.
  /// By default these are the mixture's weights.
  std::function<std::vector<double>(double t)> shares{};
};

/// Each list has an entry for each of the times. Those after `last_time` are NaN.
struct SgdLimit {
  std::vector<double> loss;         ///< the landscape's own, so without the label noise
  std::vector<Matrix<double>> q;    ///< WᵀW
  std::vector<Matrix<double>> r;    ///< WᵀV, with the teachers of all tasks side by side
  std::vector<Vector<double>> top;  ///< head after head
  std::vector<Vector<double>> biases;
  double last_time = 0;
  Index steps = 0;  ///< of the integrator
  Status status = Status::completed;
  std::vector<Vector<double>> task_losses{};  ///< without their weights, and without weight decay
  std::vector<double> times{};                ///< as given

  POPGRAD_FIELDS(loss, q, r, top, biases, last_time, steps, status, task_losses, times);
};

namespace detail {

template <class Real>
class LimitRun {
 public:
  LimitRun(const SampledModel<Real>& model, const Matrix<Real>& point, const std::vector<double>& times,
           const SgdLimitOptions& options)
      : times_(times),
        options_(options),
        equations_(model, point, options.label_noise, options.batch),
        observer_(equations_),
        state_(equations_.start(point)) {}

  SgdLimit integrate() {
    OrderParameterField<Real> field(equations_, state_);
    while (!is_done() && times_[result_.loss.size()] == 0) append(observer_.at(state_));
    if (is_done()) return finish(0, 0, Status::completed);
    largest_scale_ = largest_scale(field);
    std::optional<Timetable<Real>> timetable;
    if (options_.schedule || options_.shares) timetable.emplace([&](double time) { return given_at(time); }, times_);
    Status status = Status::completed;
    while (status == Status::completed && !is_done()) {
      status = follow(field, timetable ? timetable->next() : Stretch{0, times_.back(), times_.back()});
    }
    return finish(now_, steps_, status);
  }

  /// Records a point of the landscape whose weights are those of the start.
  void add(const Matrix<Real>& point) { append(observer_.at(equations_.start(point))); }

  SgdLimit finish(double last_time, Index steps, Status status) {
    while (!is_done()) append(observer_.missing());
    result_.last_time = last_time;
    result_.steps = steps;
    result_.status = status;
    result_.times = times_;
    return std::move(result_);
  }

 private:
  static constexpr const char* function = "sgd_limit";

  bool is_done() const { return result_.loss.size() == times_.size(); }

  void append(LimitRecord<Real> record) {
    result_.loss.push_back(record.loss);
    result_.q.push_back(std::move(record.q));
    result_.r.push_back(std::move(record.r));
    result_.top.push_back(std::move(record.top));
    result_.biases.push_back(std::move(record.biases));
    result_.task_losses.push_back(std::move(record.task_losses));
    steps_at_record_ = steps_;
  }

  /// The schedule's factor, and then each task's weight.
  Vector<Real> given_at(double time) const {
    const auto check = [&](double value, const char* name, const auto&... entry) {
      if (value >= 0 && is_finite(value)) return;
      check_nonnegative_option(function, concatenate(name, "(", time, ")", entry...).c_str(), value);
    };
    const Index tasks = equations_.tasks();
    Vector<Real> values(1 + tasks);
    values(0) = options_.schedule ? options_.schedule(time) : 1;
    check(values(0), "schedule");
    for (Index m = 0; m < tasks; ++m) values(1 + m) = equations_.errors.parts[m].of.weight;
    if (!options_.shares) return values;
    const std::vector<double> shares = options_.shares(time);
    if (static_cast<Index>(shares.size()) != tasks) {
      throw_invalid_argument(function, "shares(", time, ") has ", shares.size(), " entries; it must have ", tasks,
                             ", one for each task");
    }
    for (Index m = 0; m < tasks; ++m) check(values(1 + m) = shares[m], "shares", "[", m, "]");
    const Real largest = values.tail(tasks).maxCoeff();
    if (largest == 0) throw_invalid_argument(function, "shares(", time, ") are all 0; one must be positive");
    values.tail(tasks) /= largest;
    values.tail(tasks) *= equations_.errors.total_weight / values.tail(tasks).sum();
    return values;
  }

  LimitControls<Real> controls_at(double time) const {
    const Vector<Real> values = given_at(time);
    return {options_.rate * values(0), values.tail(equations_.tasks())};
  }

  /// Beyond this the teacher is lost in the rounding of the loss. A bounded activation's own size is no divergence.
  Real largest_scale(OrderParameterField<Real>& field) const {
    Matrix<Real> sizes;
    Matrix<Real> noise;
    field.begin({0, Vector<Real>::Ones(equations_.tasks())}, {}, 0);
    field.measure(state_, sizes, noise);
    Real scale = field.output_scale();
    for (const auto& part : equations_.errors.parts) {
      const ActivationForm& sigma = part.student().activation;
      if (sigma.is_own() || sigma.ramp.shape == BlurredRamp::Shape::step) scale += part.law.top.cwiseAbs().sum();
    }
    return scale / std::sqrt(epsilon<Real>());
  }

  /// Goes to the end of a stretch, and records the times on the way.
  Status follow(OrderParameterField<Real>& field, const Stretch& stretch) {
    typename OrderParameterField<Real>::Course course;
    if (!stretch.is_constant) {
      course = [this, stretch](Real time) {
        return controls_at(std::clamp(stretch.start + time, stretch.start, stretch.last));
      };
    }
    const LimitControls<Real> controls = controls_at(stretch.start);
    const LayerRates& rates = equations_.model.rates;
    const Real rate = std::max(controls.rate, options_.rate) * std::max({rates.weights, rates.top, rates.biases});
    field.begin(controls, std::move(course), stretch.end - stretch.start);
    state_.row(equations_.clock_row).setZero();
    Integrator<Real> integrator(field, state_, options_.tolerance,
                                Real(steps_ == 0 ? 1e-3 : 0.03) / std::max(rate, rate * rate));
    if (!field.is_finite()) return Status::diverged;

    while (!is_done()) {
      const double next = times_[result_.loss.size()];
      const double goal = std::min(next, stretch.end);
      while (!integrator.has_reached(goal - stretch.start)) {
        if (!(field.output_scale() <= largest_scale_)) return Status::diverged;
        if (integrator.is_unresolved()) return Status::unresolved;
        if (steps_ - steps_at_record_ == options_.max_steps) return Status::step_limit;
        ++steps_;
        integrator.step_towards(goal - stretch.start);
        now_ = stretch.start + integrator.time();
        if (!may_go_on(options_.progress, now_, times_.back())) return Status::stopped;
      }
      now_ = goal;
      state_ = integrator.point();
      if (next > stretch.end) break;
      append(observer_.at(state_));
    }
    return Status::completed;
  }

  const std::vector<double>& times_;
  const SgdLimitOptions& options_;
  LimitEquations<Real> equations_;
  LimitObserver<Real> observer_;
  Matrix<Real> state_;
  SgdLimit result_;
  double now_ = 0;
  Index steps_ = 0;
  Index steps_at_record_ = 0;
  Real largest_scale_ = 0;
};

/// Without trained weights the noise vanishes in the limit, which is the gradient flow at the time rate · t.
template <class Real, class Scalar>
SgdLimit flow_limit(LimitRun<Real>& run, const Problem<Scalar>& problem, const Matrix<Scalar>& start,
                    std::vector<double> times, const SgdLimitOptions& options) {
  FlowOptions how;
  how.tolerance = options.tolerance;
  how.max_steps = options.max_steps;
  how.progress = [&](const Progress& progress) {
    return may_go_on(options.progress, progress.done / options.rate, progress.total / options.rate);
  };
  const double last = times.empty() ? 0 : times.back();
  for (double& time : times) time *= options.rate;
  check_times("sgd_limit", times);
  const Flow<Scalar> path = flow(problem, start, times, how);
  for (const Matrix<Scalar>& point : path.points) run.add(point.template cast<Real>());
  return run.finish(path.status == Status::completed ? last : path.last_time / options.rate, path.steps, path.status);
}

template <class Scalar>
SgdLimit sgd_limit(const Problem<Scalar>& problem, Matrix<Scalar> point, const std::vector<double>& times,
                   const SgdLimitOptions& options) {
  const char* function = "sgd_limit";
  check_times(function, times);
  check_positive_option(function, "rate", options.rate);
  check_nonnegative_option(function, "label_noise", options.label_noise);
  check_positive_option(function, "tolerance", options.tolerance);
  check_option(options.max_steps >= 0, function, "max_steps", options.max_steps, "at least 0");
  check_option(options.batch >= 1, function, "batch", options.batch, "at least 1");
  check_sgd_start(function, problem, point);
  const SampledModel<double> model(problem.model());
  check_record_memory(function, model, point.cols(), times.size());
  if (options.shares && model.student().output_bias == OutputBias::optimal) {
    throw_invalid_argument(function, "output_bias is optimal for the mixture's weights, and not for other shares; ",
                           "with shares it must be fixed");
  }
  const bool is_flow = model.layout().weights == 0 && !options.schedule && !options.shares;
  if (!is_flow) {
    check_noise_size(function, model, point.cols());
    check_own_activation(problem, point);
  }
  LimitRun<double> run(model, point.template cast<double>(), times, options);
  return is_flow ? flow_limit(run, problem, point, times, options) : run.integrate();
}

}  // namespace detail

/// The overlaps of online SGD from `point` with the step rate/d, after t · d steps for each t of the ascending `times`,
/// as d → ∞. Under a covariance that is no multiple of I, d is the landscape's own dimension, and terms of the order of
/// the largest variance over the sum of all are left out.
template <class Model, class Derived>
SgdLimit sgd_limit(const Model& landscape, const Eigen::MatrixBase<Derived>& point, const std::vector<double>& times,
                   const SgdLimitOptions& options) {
  return detail::sgd_limit(detail::problem_of(landscape), detail::to_matrix(point), times, options);
}

}  // namespace popgrad
