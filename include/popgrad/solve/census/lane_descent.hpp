/// The fast way through a census of ReLU or Erf without biases: runs share the lanes of a vector, and momentum shortens
/// their tails.
#pragma once

#include <array>

#include "popgrad/solve/census/lane_steps.hpp"
#include "popgrad/solve/descend.hpp"

namespace popgrad::detail {

/// Whether lanes suit a problem. They square their entries unscaled, look at a run only every few steps, and lose to
/// the tile once a vector's worth of runs outgrows the cache, or to a frame once d exceeds the span.
template <class Scalar>
bool suits_lanes(const Problem<Scalar>& landscape, Index students, const DescentOptions& options) {
  const TaskObjective<Scalar>* const plain = landscape.plain_task();
  if (!plain || !is_unbiased(plain->student, plain->task) || !landscape.model().rates.is_unit()) return false;
  const ActivationForm& activation = plain->student.activation;
  if (!activation.is_relu() && !activation.is_erf()) return false;
  const Network<Scalar>& teacher = plain->task.standard_teacher;
  const Vector<Scalar>& top = plain->student.fixed.top;
  const Index d = teacher.weights.rows();
  const Index count = students + teacher.weights.cols();
  const auto is_ordinary = [](Scalar size, Scalar most) { return size > Scalar(0x1p-20) && size < most; };
  // Under Erf, 1 − c² loses ε |u|².
  const Scalar longest = activation.is_relu() ? Scalar(0x1p20) : Scalar(0x1p5);
  return (d + students) * count <= 16384 && d <= 4 * count && options.max_steps >= 1000 &&
         is_ordinary(largest_entry(teacher.weights), longest) &&
         is_ordinary(largest_entry(teacher.top), Scalar(0x1p20)) &&
         (top.size() == 0 || is_ordinary(largest_entry(top), Scalar(0x1p20)));
}

/// `Runs` hands out starts by `take(run, start)`, and is told of ends by `finish(run, descent)`. A run that lanes
/// cannot carry, as when it overflows or has a zero student, goes back to it by `descend_plainly(run, start)`. It ends
/// all runs by returning false from `is_wanted()`.
template <class Scalar, class Runs, class Vec = Lanes<Scalar>>
class LaneDescent {
 public:
  LaneDescent(const Problem<Scalar>& landscape, Index students, const DescentOptions& options, Runs& runs)
      : landscape_(landscape),
        options_(options),
        runs_(runs),
        plain_(*landscape.plain_task()),
        steps_(plain_.student, plain_.task, students, static_cast<Scalar>(options.step)) {
    const Network<Scalar>& teacher = plain_.task.standard_teacher;
    const Vector<Scalar> sizes = column_norms(teacher.weights).cwiseProduct(teacher.top).cwiseAbs();
    weakest_teacher_ = sizes.minCoeff() * teacher.top.cwiseAbs().minCoeff();
  }

  void run() {
    for (int lane = 0; lane < Vec::size; ++lane) refill(lane);
    while (runs_.is_wanted() &&
           std::any_of(lanes_.begin(), lanes_.end(), [](const Lane& lane) { return lane.run >= 0; })) {
      std::array<Scalar, Vec::size> squared_pushes{};
      steps_.advance(burst, squared_pushes.data());
      for (int lane = 0; lane < Vec::size; ++lane) {
        if (lanes_[lane].run >= 0 && has_ended(lane, std::sqrt(squared_pushes[lane]) / Scalar(options_.step)))
          refill(lane);
      }
    }
  }

 private:
  static constexpr int burst = 25;

  /// Once its gradient is small beside every neuron's a² |u|, a run is close to a critical point and far from a kink.
  /// Momentum hastens the decay of the stable directions there. An unstable one grows faster but keeps its sign, so the
  /// run leaves a saddle on the same side, and plain steps take over again as it does. Thresholds ten times higher
  /// change about 1 end in 2000.
  Scalar momentum_at(int index, Scalar gradient_norm) const {
    const Scalar weakest = std::min(weakest_teacher_, steps_.weakest_pull(index));
    if (gradient_norm < Scalar(1e-4) * weakest) return Scalar(0.9);
    return gradient_norm < Scalar(1e-3) * weakest ? Scalar(0.75) : 0;
  }

  struct Lane {
    Index run = -1;
    Matrix<Scalar> start;
    std::optional<StoppingRule<Scalar>> rule;
    Scalar momentum = 0;
  };

  void refill(int index) {
    Lane& lane = lanes_[index];
    lane = Lane{};
    for (Index run = 0; runs_.take(run, lane.start);) {
      // Plain descent keeps equal students equal to the last bit, and lanes do not.
      const auto distinct =
          features(plain_.student.activation, plain_.task.standard(plain_.student, lane.start), 16 * epsilon<Scalar>());
      if (static_cast<Index>(distinct.size()) < lane.start.cols()) {
        runs_.descend_plainly(run, lane.start);
        continue;
      }
      lane.run = run;
      lane.rule.emplace(landscape_, stopping_limits(options_, Scalar(options_.loss_target), true), lane.start);
      steps_.set_point(index, lane.start);
      steps_.set_momentum(index, 0);
      return;
    }
  }

  /// `gradient_norm` is read off the last steps, where it can round away. It only tells the rule when to ask for the
  /// gradient itself.
  bool has_ended(int index, Scalar gradient_norm) {
    Lane& lane = lanes_[index];
    const auto point = [&]() -> const Matrix<Scalar>& {
      steps_.get_point(index, point_);
      return point_;
    };
    const auto gradient = [&]() -> const Matrix<Scalar>& {
      landscape_.gradient(point(), gradient_);
      return gradient_;
    };
    const Scalar distance = burst * Scalar(options_.step) / (1 - lane.momentum) * gradient_norm;
    if (!is_finite(gradient_norm) || !lane.rule->count(burst, distance, distance * gradient_norm, point)) {
      runs_.descend_plainly(lane.run, lane.start);
      return true;
    }
    lane.momentum = momentum_at(index, gradient_norm);
    steps_.set_momentum(index, lane.momentum);
    const std::optional<Status> status = lane.rule->status(gradient_norm, point, gradient, burst);
    if (!status) return false;

    Descent<Scalar> end{point(), lane.rule->last_loss(), gradient_norm, lane.rule->steps(), *status};
    if (*status == Status::step_limit) {
      const Frame<Scalar> frame(landscape_, lane.start, false);
      end.reason = Steps<GradientDescent, Scalar>({}, frame, options_.step)
                       .diagnosis(*status, frame.lower(end.point), end.steps);
    }
    if (*status != Status::reached_target || !(options_.loss_target > 0 && end.loss < Scalar(options_.loss_target)))
      check_for_channel(landscape_, end.point, end.steps, end.status, end.reason);
    runs_.finish(lane.run, end);
    return true;
  }

  const Problem<Scalar>& landscape_;
  const DescentOptions& options_;
  Runs& runs_;
  const TaskObjective<Scalar>& plain_;
  LaneSteps<Vec> steps_;
  Scalar weakest_teacher_;
  std::array<Lane, Vec::size> lanes_;
  Matrix<Scalar> point_;
  Matrix<Scalar> gradient_;
};

}  // namespace popgrad::detail
