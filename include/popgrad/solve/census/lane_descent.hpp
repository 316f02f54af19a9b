/// The fast way through a census of plain ReLU: runs share the lanes of a vector, and momentum shortens their tails.
#pragma once

#include <array>

#include "popgrad/solve/census/lane_steps.hpp"
#include "popgrad/solve/descend.hpp"

namespace popgrad::detail {

/// Whether lanes suit a problem. They square their entries unscaled, look at a run only every few steps, and lose to
/// the tile once a vector's worth of runs outgrows the cache, or to a frame once d exceeds the span.
template <class Scalar>
bool suits_lanes(const Landscape<Scalar>& landscape, Index students, const DescentOptions& options) {
  const Index d = landscape.teachers().rows();
  const Index count = students + landscape.teachers().cols();
  const Scalar size = largest_entry(landscape.teachers());
  return (d + students) * count <= 16384 && d <= 4 * count && options.max_steps >= 1000 && size > Scalar(0x1p-20) &&
         size < Scalar(0x1p20);
}

/// `Runs` hands out starts by `take(run, start)`, and is told of ends by `finish(run, status, point)`. A run that lanes
/// cannot carry, as when it overflows or has a zero student, goes back to it by `descend_plainly(run, start)`.
/// It also gives `loss_target(start)`, and ends all runs by returning false from `is_wanted()`.
template <class Scalar, class Runs, class Vec = Lanes<Scalar>>
class LaneDescent {
 public:
  LaneDescent(const Landscape<Scalar>& landscape, Index students, const DescentOptions& options, Runs& runs)
      : landscape_(landscape),
        options_(options),
        runs_(runs),
        steps_(landscape.teachers(), students, static_cast<Scalar>(options.step)),
        tolerance_(tolerance_or_default<Scalar>(options.gradient_tolerance)),
        teacher_scale_(sum_of_norms(landscape.teachers())),
        shortest_teacher_(landscape.teachers().colwise().norm().minCoeff()) {}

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

  /// Once its gradient is small beside every neuron's norm, a run is close to a critical point and far from a kink.
  /// Momentum hastens the decay of the stable directions there. An unstable one grows faster but keeps its sign, so the
  /// run leaves a saddle on the same side, and plain steps take over again as it does. Thresholds ten times higher
  /// change about 1 end in 2000.
  Scalar momentum_at(int index, Scalar gradient_norm) const {
    const Scalar shortest = std::min(shortest_teacher_, steps_.norms(index).minCoeff());
    if (gradient_norm < Scalar(1e-4) * shortest) return Scalar(0.9);
    return gradient_norm < Scalar(1e-3) * shortest ? Scalar(0.75) : 0;
  }

  struct Lane {
    Index run = -1;
    Index steps = 0;
    Matrix<Scalar> start;
    TargetWatch<Scalar> watch{0};
    Scalar momentum = 0;
  };

  void refill(int index) {
    Lane& lane = lanes_[index];
    lane = Lane{};
    for (Index run = 0; runs_.take(run, lane.start);) {
      // Plain descent keeps equal students equal to the last bit, and lanes do not.
      if (merge_parallel(lane.start, Scalar(16) * epsilon<Scalar>()).cols() < lane.start.cols()) {
        runs_.descend_plainly(run, lane.start);
        continue;
      }
      lane.run = run;
      lane.watch = TargetWatch<Scalar>(runs_.loss_target(lane.start));
      steps_.set_point(index, lane.start);
      steps_.set_momentum(index, 0);
      return;
    }
  }

  bool has_ended(int index, Scalar gradient_norm) {
    Lane& lane = lanes_[index];
    if (!is_finite(gradient_norm)) {
      runs_.descend_plainly(lane.run, lane.start);
      return true;
    }
    lane.steps += burst;
    lane.watch.count_steps(burst, Scalar(options_.step) / (1 - lane.momentum), gradient_norm * gradient_norm);
    lane.momentum = momentum_at(index, gradient_norm);
    steps_.set_momentum(index, lane.momentum);

    const auto loss = [&] {
      steps_.get_point(index, point_);
      return landscape_.loss(point_);
    };
    const Scalar resolution = tolerance_ * (teacher_scale_ + steps_.norms(index).sum());
    const bool is_still = gradient_norm <= resolution;
    const bool is_reached = !is_still && lane.watch.is_reached(loss);
    if (!is_still && !is_reached && lane.steps + burst <= options_.max_steps) return false;

    steps_.get_point(index, point_);
    if (!is_still) {
      runs_.finish(lane.run, is_reached ? Status::reached_target : Status::step_limit, point_);
    } else if (landscape_.gradient(point_).norm() <= 2 * resolution) {
      runs_.finish(lane.run, Status::converged, point_);
    } else {
      // Lanes read the gradient off their steps, and these have rounded away.
      runs_.descend_plainly(lane.run, point_);
    }
    return true;
  }

  const Landscape<Scalar>& landscape_;
  const DescentOptions& options_;
  Runs& runs_;
  LaneSteps<Vec> steps_;
  Scalar tolerance_;
  Scalar teacher_scale_;
  Scalar shortest_teacher_;
  std::array<Lane, Vec::size> lanes_;
  Matrix<Scalar> point_;
};

}  // namespace popgrad::detail
