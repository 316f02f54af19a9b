/// Gradient descent with a fixed step.
#pragma once

#include "popgrad/core/fields.hpp"
#include "popgrad/solve/frame.hpp"
#include "popgrad/solve/status.hpp"

namespace popgrad {

struct DescentOptions {
  /// For plain ReLU the largest curvature is near K/4 at a minimum and K/2 where students align, so keep it below 4/K.
  double step = 0.1;
  /// Stop as soon as the loss is below this.
  double loss_target = 0;
  /// Converged when the gradient's norm is below this times S, the sum of all neurons' norms. By default 1.1e-11 in
  /// doubles, and in keeping with the precision otherwise.
  std::optional<double> gradient_tolerance;
  Index max_steps = 1'000'000;
  /// Called after every step.
  ProgressCallback progress;
};

template <class Scalar>
struct Descent {
  Matrix<Scalar> point;  ///< where it stopped; if it diverged, the start
  Scalar loss{};
  Scalar gradient_norm{};
  Index steps = 0;
  Status status = Status::step_limit;

  POPGRAD_FIELDS(point, loss, gradient_norm, steps, status);
};

namespace detail {

inline void check_options(const char* function, const DescentOptions& options) {
  check_positive_option(function, "step", options.step);
  check_nonnegative_option(function, "loss_target", options.loss_target);
  check_nonnegative_option(function, "gradient_tolerance", options.gradient_tolerance.value_or(0));
  check_option(options.max_steps >= 0, function, "max_steps", options.max_steps, "at least 0");
}

/// A descent has diverged once a step is this many times longer than S at its start.
inline constexpr double divergence_factor = 1e6;

/// Tells when the loss is worth computing. A step lowers it by about step · |∇J|², so it cannot be below the target
/// until twice the sum of those terms has used up the gap. Strongly negative curvature breaks that rule, hence the
/// limit on the steps between two looks.
template <class Scalar>
class TargetWatch {
 public:
  explicit TargetWatch(const Scalar& target) : target_(target) {}

  template <class Loss>
  bool is_reached(const Loss& loss) {
    if (target_ == Scalar(0) || (gap_ > Scalar(0) && unseen_steps_ < 1000)) return false;
    gap_ = loss() - target_;
    unseen_steps_ = 0;
    return gap_ < Scalar(0);
  }

  void count_steps(int steps, const Scalar& step, const Scalar& squared_gradient) {
    gap_ -= Scalar(2 * steps) * step * squared_gradient;
    unseen_steps_ += steps;
  }

 private:
  Scalar target_;
  Scalar gap_{0};
  Index unseen_steps_ = 0;
};

template <class Model, class Scalar = typename Model::Scalar>
Descent<Scalar> descend(const Model& landscape, const Matrix<Scalar>& start, const DescentOptions& options) {
  using std::sqrt;
  const Frame<Model> frame(landscape, start);
  const Model& model = frame.model();
  const Scalar step(options.step);
  const Scalar tolerance = tolerance_or_default<Scalar>(options.gradient_tolerance);
  const Scalar target = Scalar(options.loss_target) / frame.unit() / frame.unit();
  const Scalar first_scale = Structure<Model>::scale(model, frame.start());

  Descent<Scalar> result;
  Matrix<Scalar> point = frame.start();
  Matrix<Scalar> gradient(point.rows(), point.cols());
  TargetWatch<Scalar> watch(target);
  // S is a yardstick only, so it is measured anew just often enough to follow the point.
  Scalar scale = first_scale;
  Scalar moved(0);
  result.status = [&] {
    for (;; ++result.steps) {
      model.gradient(point, gradient);
      const Scalar squared = gradient.squaredNorm();
      if (watch.is_reached([&] { return model.loss(point); })) return Status::reached_target;
      if (sqrt(squared) <= tolerance * scale) return Status::converged;
      if (result.steps == options.max_steps) return Status::step_limit;
      if (result.steps > 0 &&
          !may_go_on(options.progress, static_cast<double>(result.steps), static_cast<double>(options.max_steps))) {
        return Status::stopped;
      }
      point -= gradient * step;
      watch.count_steps(1, step, squared);
      moved += step * sqrt(squared);
      if (!(moved < scale / Scalar(100))) {
        if (!(moved < Scalar(divergence_factor) * first_scale)) return Status::diverged;
        scale = Structure<Model>::scale(model, point);
        moved = Scalar(0);
      }
    }
  }();

  if (result.status == Status::diverged) {
    point = frame.start();
    model.gradient(point, gradient);
  }
  const Scalar loss = model.loss(point);
  if (result.status == Status::converged && loss < target) result.status = Status::reached_target;
  result.point = frame.lift(point);
  result.loss = loss * frame.unit() * frame.unit();
  result.gradient_norm = gradient.norm() * frame.unit();
  return result;
}

}  // namespace detail

/// Repeats W ← W − step · ∇J from `students`. Not converging is a status, and never gives NaN.
template <class Model, class Derived>
Descent<typename Model::Scalar> descend(const Model& landscape, const Eigen::MatrixBase<Derived>& students,
                                        const DescentOptions& options = {}) {
  detail::check_options("descend", options);
  const Matrix<typename Model::Scalar> start = detail::to_matrix(students);
  detail::Structure<Model>::check("descend", landscape, start);
  return detail::descend(landscape, start, options);
}

}  // namespace popgrad
