/// Does a valley of the loss lead to infinity?
///
/// Some entries of the point are pinned at x times their values, and φ(x) is the least loss over the others, by
/// continuation from x = 1. The valley is a channel if φ falls until rounding hides that, and does not rise while x
/// doubles again. A manifold of minima is level too, but φ reaches its level at a finite x, and not by degrees.
#pragma once

#include "popgrad/solve/shared/newton_move.hpp"

namespace popgrad::detail {

template <class Scalar>
class Valley {
 public:
  using Point = Matrix<Scalar>;

  /// `pins` index the stacked point.
  Valley(const Problem<Scalar>& problem, std::vector<Index> pins, Pulse pulse)
      : problem_(problem), pins_(std::move(pins)), pulse_(std::move(pulse)) {}

  /// A point far along the channel that starts at `start`, if there is one.
  std::optional<Point> far_point(const Point& start) const {
    Station here = relaxed(start, Scalar(1));
    Station before = here;
    Station last_fall = here;
    Scalar level = here.loss + here.noise;
    Scalar stride = shortest_stride();
    for (int n = 0; here.x < 2 * last_fall.x; ++n) {
      if (n == most_stations)
        return last_fall.x * epsilon<Scalar>() > Scalar(1) ? std::optional(here.point) : std::nullopt;
      Station next = after(before, here, 1 + stride);
      if (!(next.loss - next.noise <= level)) {
        // A long stride may have left the valley.
        if (stride <= shortest_stride()) return std::nullopt;
        stride /= 2;
        continue;
      }
      before = std::exchange(here, std::move(next));
      level = std::min<Scalar>(level, here.loss + here.noise);
      if (here.loss + 2 * here.noise < last_fall.loss) last_fall = here;
      stride = std::min<Scalar>(2 * stride, Scalar(0.25));
      if (has_finite_fit(problem_, here.point, here.loss)) return std::nullopt;
    }
    return rises_by_degrees(last_fall, level) ? std::optional(here.point) : std::nullopt;
  }

  /// Whether the loss is zero, and finite weights are known to reach that.
  static bool has_finite_fit(const Problem<Scalar>& problem, const Point& point, const Scalar& loss) {
    const auto& reaches = problem.traits().reaches_zero_loss;
    return reaches && is_zero_loss(loss, problem.units(point)) && reaches(point.cols());
  }

  /// Solves (H + shift I) x = gradient. Products are the cheaper way long before the matrix is too large to hold.
  static Point damped_step(const Problem<Scalar>& problem, const Point& point, const Point& slopes,
                           const Point& gradient, const Scalar& shift, const Pulse& pulse) {
    pulse();
    if (point.size() <= largest_dense_size) return newton_move(problem, point, slopes, gradient, shift);
    return solve_by_products(ScaledHessian<Scalar>("descend", problem, point, slopes, pulse), shift, gradient);
  }

  static constexpr Index largest_dense_size = 1024;

 private:
  static constexpr int most_stations = 256;
  static Scalar shortest_stride() { return Scalar(1) / 32; }

  struct Station {
    Point point;
    Scalar x;
    Scalar loss;
    Scalar noise;  ///< the rounding error of the loss
  };

  /// Newton's method on the entries that are not pinned, damped so that each step lowers the loss.
  Station relaxed(Point point, const Scalar& x) const {
    using std::abs;
    problem_.retract(point);
    const Units<Scalar> units = problem_.units(point);
    // The typical slopes follow the longest neuron, and would freeze the others.
    Point slopes = units.slopes;
    for (const Index pin : pins_) slopes(pin) = Scalar(0);
    Scalar loss = problem_.loss(point);
    const Scalar noise = *units.zero_loss + 4 * epsilon<Scalar>() * abs(loss);
    Scalar damping(4);
    for (int n = 0; n < 32 && is_finite(loss) && is_smooth_at(problem_, point); ++n) {
      const Point gradient = scaled_gradient(problem_, point, slopes);
      if (!(gradient.norm() > epsilon<Scalar>() * units.output)) break;
      const Point step =
          damped_step(problem_, point, slopes, gradient, damping * gradient.norm() / units.output, pulse_);
      if (!(abs(step.cwiseProduct(gradient).sum()) > noise / 4) || !is_finite(step.norm())) break;
      Point trial = moved<Scalar>(problem_, point, -step, slopes);
      const Scalar next = step.norm() <= units.output ? problem_.loss(trial) : loss;
      damping = next < loss ? std::max<Scalar>(Scalar(4), damping / 4) : Scalar(damping * 8);
      if (!(next < loss)) continue;
      point.swap(trial);
      loss = next;
    }
    return {std::move(point), x, loss, noise};
  }

  /// The station at `factor` times the x of `here`. Each entry is predicted as a power of x.
  Station after(const Station& before, const Station& here, const Scalar& factor) const {
    using std::log, std::pow;
    const Scalar power = before.x == here.x ? Scalar(0) : Scalar(log(factor) / log(here.x / before.x));
    Point point = here.point;
    for (Index n = 0; n < point.size(); ++n) {
      const Scalar ratio = here.point(n) / before.point(n);
      if (ratio > Scalar(0.5) && ratio < Scalar(2)) point(n) *= pow(ratio, power);
    }
    for (const Index pin : pins_) point(pin) = here.point(pin) * factor;
    return relaxed(std::move(point), here.x * factor);
  }

  /// Whether, on the way back from `here`, φ comes out of its rounding error by less than the factor ε^−⅓ a stride.
  bool rises_by_degrees(Station here, const Scalar& level) const {
    using std::cbrt;
    const Scalar nearest = here.x / 16;
    for (Station before = here; here.x > nearest;) {
      Station next = after(before, here, 1 - 2 * shortest_stride());
      const Scalar rise = next.loss - level;
      if (!(rise <= 8 * next.noise)) return rise * cbrt(epsilon<Scalar>()) <= 8 * next.noise;
      before = std::exchange(here, std::move(next));
    }
    return false;
  }

  const Problem<Scalar>& problem_;
  std::vector<Index> pins_;
  Pulse pulse_;
};

}  // namespace popgrad::detail
