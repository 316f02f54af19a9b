/// The schedule and the shares as functions of time, cut into stretches on which an integrator can follow them.
///
/// A step sees a change of a monotone function at its ends, but it can pass over a pulse, and it crawls at a jump. So
/// the functions are sampled ahead of the integrator, and a stretch ends wherever one of them jumps or turns.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "popgrad/sgd/averages/error_averages.hpp"

namespace popgrad::detail {

struct Stretch {
  double start = 0;
  double end = 0;
  double last = 0;  ///< the latest time whose controls count, which is just before `end` at a jump
  bool is_constant = true;
};

template <class Real>
class Timetable {
 public:
  using Controls = std::function<Vector<Real>(double time)>;

  /// `controls` is called only before the last of the ascending `times`, which is positive.
  Timetable(Controls controls, const std::vector<double>& times)
      : controls_(std::move(controls)),
        times_(times),
        final_(std::nextafter(times.back(), 0.0)),
        peaks_(controls_(0)) {}

  /// The stretch that begins where the last one ended.
  Stretch next() {
    Stretch stretch{now_};
    Sample here = sample(now_);
    const Vector<Real> first = here.values;
    Vector<Real> slopes = Vector<Real>::Zero(first.size());
    Vector<Real> directions = slopes;
    Vector<Real> anchors = first;  // where each control last moved visibly
    Real surprise = 0;
    int still_cells = 0;
    const auto end_at = [&](double last, double end) {
      stretch.last = last;
      now_ = stretch.end = end;
      return stretch;
    };
    while (here.time < final_) {
      allow_interrupt();
      Sample there = sample(after(here.time));
      // A smooth function misses its secant by about as much as it did on the cell before.
      const Real earlier = std::exchange(surprise, miss(here, there, slopes));
      const double beyond = surprise > 4 * earlier + visible ? stop_at_jump(here, there, slopes) : 0;

      const Vector<Real> change = there.values - here.values;
      Vector<Real> moves = there.values - anchors;
      moves = (moves.array().abs() > visible * peaks_.array()).select(moves, 0);
      still_cells = change.isZero(0) ? still_cells + 1 : 0;
      const bool has_left = ((there.values - first).array().abs() > Real(1e-13) * first.array()).any();
      if (here.time > stretch.start) {
        const bool turns = (moves.array().sign() * directions.array() < 0).any();
        if (turns) note_event(here.time);
        if (turns || (stretch.is_constant ? has_left : still_cells == 64)) return end_at(here.time, here.time);
      }
      stretch.is_constant = stretch.is_constant && !has_left;
      if (beyond > 0) {
        note_event(beyond);
        return end_at(there.time, beyond);
      }
      directions = (moves.array() != 0).select(moves.array().sign(), directions);
      anchors = (moves.array() != 0).select(there.values, anchors);
      slopes = change / (there.time - here.time);
      here = std::move(there);
    }
    return end_at(final_, times_.back());
  }

 private:
  /// A jump or a turn below this share of a control's peak may be the rounding of floats, and is left to the
  /// integrator.
  static constexpr Real visible = 1e-6;

  struct Sample {
    double time;
    Vector<Real> values;
  };

  Sample sample(double time) {
    Sample found{time, controls_(time)};
    peaks_ = peaks_.cwiseMax(found.values);
    return found;
  }

  /// Samples are at most 1/16384 of the whole apart, and 1/256 of the time so far. They include the times asked for and
  /// three between each two. After jumps or turns that were close together, they stay closer than those for a while.
  double after(double time) const {
    const auto goal = std::upper_bound(times_.begin(), times_.end(), time);
    const double before = goal == times_.begin() ? 0 : *(goal - 1);
    const double spacing = std::min({final_ / 16384, std::max(time, 1e-3) / 256, (*goal - before) / 4,
                                     std::max(std::min(gaps_[0], gaps_[1]) / 4, (time - event_) / 256)});
    return std::min({std::max(time + spacing, std::nextafter(time, *goal)), *goal, final_});
  }

  void note_event(double time) {
    gaps_ = {std::max(time - event_, 1e-9 * time), gaps_[0]};
    event_ = time;
  }

  /// How far the controls are from going on with these slopes, as a share of their peaks.
  Real miss(const Sample& from, const Sample& to, const Vector<Real>& slopes) const {
    return ((to.values - from.values - (to.time - from.time) * slopes).array().abs() /
            peaks_.array().max((std::numeric_limits<Real>::min)()))
        .maxCoeff();
  }

  /// Moves `to` back to the last double before the first jump, and returns the next double, or 0 if there is no jump.
  double stop_at_jump(const Sample& from, Sample& to, const Vector<Real>& slopes) {
    double beyond = 0;
    while (miss(from, to, slopes) > visible) {
      Sample low = from;
      Sample high = to;
      for (double time = low.time / 2 + high.time / 2; low.time < time && time < high.time;
           time = low.time / 2 + high.time / 2) {
        Sample middle = sample(time);
        (miss(low, middle, slopes) >= miss(middle, high, slopes) ? high : low) = std::move(middle);
      }
      if (miss(low, high, slopes) <= std::max(visible, miss(from, to, slopes) / 4096)) break;
      to = std::move(low);
      beyond = high.time;
    }
    return beyond;
  }

  Controls controls_;
  const std::vector<double>& times_;
  double final_;
  Vector<Real> peaks_;  ///< the largest value of each control so far
  double now_ = 0;
  double event_ = 0;                            ///< the time of the last jump or turn
  std::array<double, 2> gaps_{final_, final_};  ///< between the last three
};

}  // namespace popgrad::detail
