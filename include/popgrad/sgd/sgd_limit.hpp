/// Online SGD in the limit of infinite dimension, at a finite learning rate.
#pragma once

#include "popgrad/sgd/limit/field.hpp"
#include "popgrad/solve/flow.hpp"

namespace popgrad {

struct SgdLimitOptions {
  /// The learning rate times the dimension; a unit of time is as many steps as there are dimensions. It must be given.
  double rate = 0;
  /// The standard deviation of the Gaussian noise on each label.
  double label_noise = 0;
  /// The error allowed in one step of the integrator, relative to each neuron's norm.
  double tolerance = 1e-9;
  /// Rejected steps count too.
  Index max_steps = 1'000'000;
  /// Called after every step, with the time reached and the last time asked for.
  ProgressCallback progress{};
};

/// Each list has an entry for each of the times. Those after `last_time` are NaN.
struct SgdLimit {
  std::vector<double> loss;       ///< the landscape's own, so without the label noise
  std::vector<Matrix<double>> q;  ///< WᵀW
  std::vector<Matrix<double>> r;  ///< WᵀV
  std::vector<Vector<double>> top;
  std::vector<Vector<double>> biases;
  double last_time = 0;
  Index steps = 0;  ///< of the integrator
  Status status = Status::completed;

  POPGRAD_FIELDS(loss, q, r, top, biases, last_time, steps, status);
};

namespace detail {

/// Records the students at the first times, and NaN at the rest.
template <class Real>
class LimitRecorder {
 public:
  LimitRecorder(const SgdFrame<Real>& frame, std::size_t times) : frame_(frame), times_(times) {}

  void add(const FramedStudent<Real>& student) { append(frame_.record(student)); }

  SgdLimit finish(double last_time, Index steps, Status status) {
    while (result_.loss.size() < times_) append(frame_.missing_record());
    result_.last_time = last_time;
    result_.steps = steps;
    result_.status = status;
    return std::move(result_);
  }

 private:
  void append(SgdRecord<Real> record) {
    result_.loss.push_back(record.loss);
    result_.q.push_back(std::move(record.q));
    result_.r.push_back(std::move(record.r));
    result_.top.push_back(std::move(record.top));
    result_.biases.push_back(std::move(record.biases));
  }

  const SgdFrame<Real>& frame_;
  std::size_t times_;
  SgdLimit result_;
};

template <class Real>
SgdLimit order_parameter_limit(const Model<Real>& model, const Matrix<Real>& point, const std::vector<double>& times,
                               const SgdLimitOptions& options) {
  const char* function = "sgd_limit";
  check_noise_size(function, model, point.cols());
  if (model.objective_traits.span.rows() == 0) {
    throw_invalid_argument(function, "the inputs' covariance is no multiple of I, so the overlaps obey no closed ",
                           "equations; sgd simulates any covariance");
  }
  const SgdFrame<Real> frame(model, point, (std::numeric_limits<Index>::max)());
  OrderParameterField<Real> field(frame, options.rate, options.label_noise);
  check_has_noise_formula(function, frame, field.law(), model.layers().biases || !frame.mean.isZero(0));

  Matrix<Real> velocity;
  field.velocity(field.start(), velocity);
  const double rate = options.rate * (std::max)({model.rates.weights, model.rates.top, model.rates.biases});
  Integrator<Real> integrator(field, field.start(), options.tolerance, Real(1e-3) / (std::max)(rate, rate * rate));
  // Beyond this the teacher is lost in the rounding of the loss. A bounded activation's own size is no divergence.
  const Real saturated = frame.student.activation.is_erf() ? field.law().top.cwiseAbs().sum() : 0;
  const Real largest_scale = (field.output_scale() + saturated) / std::sqrt(epsilon<Real>());

  LimitRecorder<Real> recorder(frame, times.size());
  double now = 0;
  Index steps = 0;
  const Status status = [&] {
    for (const double time : times) {
      while (!integrator.has_reached(time)) {
        if (!velocity.allFinite() || !(field.output_scale() <= largest_scale)) return Status::diverged;
        if (integrator.is_unresolved()) return Status::unresolved;
        if (steps == options.max_steps) return Status::step_limit;
        ++steps;
        integrator.step_towards(time);
        now = integrator.time();
        if (!may_go_on(options.progress, now, times.back())) return Status::stopped;
      }
      now = time;
      recorder.add(field.student(integrator.point()));
    }
    return Status::completed;
  }();
  return recorder.finish(now, steps, status);
}

/// Without trained weights the noise vanishes in the limit, which is the gradient flow at the time rate · t.
template <class Real, class Scalar>
SgdLimit flow_limit(const Model<Real>& model, const Problem<Scalar>& problem, const Matrix<Scalar>& start,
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

  const SgdFrame<Real> frame(model, start.template cast<Real>(), model.objective_traits.dimension);
  LimitRecorder<Real> recorder(frame, times.size());
  FramedStudent<Real> student = frame.start;
  for (const Matrix<Scalar>& point : path.points) {
    const Network<Real> network = standardised(frame.student.at(point.template cast<Real>()), {});
    student.top = network.top;
    student.biases = network.biases;
    recorder.add(student);
  }
  return recorder.finish(path.status == Status::completed ? last : path.last_time / options.rate, path.steps,
                         path.status);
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
  const auto model = sgd_model(function, problem, point);
  check_record_memory(function, model, point.cols(), 1, times.size(), 0, 0);
  if (!model.layers().weights) return flow_limit(model, problem, point, times, options);
  return order_parameter_limit(model, point.template cast<double>().eval(), times, options);
}

}  // namespace detail

/// The overlaps of online SGD from `point` with the step rate/d, after t · d steps for each t of the ascending `times`,
/// as d → ∞. If the weights are trained, it takes what `gradient_noise` takes, on inputs whose covariance is a multiple
/// of I, and throws std::invalid_argument for anything else.
template <class Model, class Derived>
SgdLimit sgd_limit(const Model& landscape, const Eigen::MatrixBase<Derived>& point, const std::vector<double>& times,
                   const SgdLimitOptions& options) {
  return detail::sgd_limit(detail::problem_of(landscape), detail::to_matrix(point), times, options);
}

}  // namespace popgrad
