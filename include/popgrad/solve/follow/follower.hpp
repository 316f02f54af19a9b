/// One run of `follow`: where it starts, how long its steps are, and when it ends.
#pragma once

#include "popgrad/solve/follow/branch.hpp"
#include "popgrad/solve/follow/events.hpp"
#include "popgrad/solve/newton.hpp"

namespace popgrad::detail {

template <class Scalar>
class Follower {
 public:
  using Equations = CriticalPoints<Scalar>;
  using Node = BranchNode<Scalar>;

  Follower(const typename Equations::Make& make, const Matrix<Scalar>& point, double start, double stop,
           const FollowOptions<Scalar>& options)
      : options_(options),
        start_(Scalar(start)),
        stop_(Scalar(stop)),
        back_to_(Scalar(options.back_to.value_or(2 * start - stop))),
        given_(Equations::joined(point, start_)),
        equations_(make, point.rows(), start, stop),
        path_(equations_, given_, Scalar(std::sqrt(static_cast<double>(epsilon<Scalar>())) / 16), longest() / 4) {}

  Branch<Scalar> run() {
    try {
      if (begin()) {
        while (goes_on() && take_step()) {
        }
      }
    } catch (const std::logic_error& refusal) {
      // Nothing was promised of the landscape beyond the start.
      if (!is_beyond_start_) throw;
      end(Status::turned_back, "the branch turns back, to where ", refusal.what());
    }
    return std::move(branch_);
  }

 private:
  Scalar longest() const { return Scalar(options_.longest_step); }

  template <class... Words>
  bool end(Status status, const Words&... words) {
    branch_.status = status;
    branch_.reason = concatenate(words...);
    return false;
  }

  /// Lets the parameter pass the start, if the landscape exists there.
  bool extend_beyond_start() {
    if (back_to_ == start_) return false;
    try {
      equations_.problem(Equations::joined(equations_.point(given_), start_ + (back_to_ - start_) / 1024));
    } catch (const std::logic_error&) {
      return false;
    }
    (back_to_ < start_ ? equations_.low : equations_.high) = back_to_;
    return true;
  }

  /// The critical point near the given one, at this parameter.
  std::optional<Vector<Scalar>> critical_point_at(const Scalar& parameter, double radius) const {
    const Matrix<Scalar> point = equations_.point(given_);
    const Newton<Scalar> found = newton(equations_.problem(Equations::joined(point, parameter)), point, {radius});
    if (found.status != Status::converged) return std::nullopt;
    return Equations::joined(found.point, parameter);
  }

  bool begin() {
    using std::sqrt;
    Vector<Scalar> first = given_;
    equations_.retract(first);
    const bool leaves = options_.direction.size() > 0;
    // Newton's method would move a branch point along its null vectors.
    if (!leaves || equations_.residual(first).norm() > sqrt(epsilon<Scalar>()) / 16 * equations_.size()) {
      const auto polished = critical_point_at(start_, 0.1);
      if (!polished) return end(Status::lost, "no smooth critical point is near the start");
      first = *polished;
    }
    if (const Problem<Scalar>& at = equations_.problem(first);
        at.kinks() && at.kinks()->is_on_kink(at, equations_.point(first)))
      return end(Status::lost, "the start lies on a sample's kink, and only smooth critical points are followed");
    const Vector<Scalar> forward = path_.along_parameter() * Scalar(stop_ > start_ ? 1 : -1);
    std::optional<CurvePoint<Scalar>> next;
    if (leaves) {
      record(first, equations_.inertia(first).negative);
      next = first_on_new_branch(first, forward);
      if (!next) return end(Status::lost, "no branch leaves the start along the direction");
    } else {
      next = path_.solve(first, forward, forward, longest());
      // The start is a fold, or has a symmetry that the other parameters lack, such as rescaling without weight decay.
      if (!next || !(next->null_share < Scalar(0.5))) {
        const auto beside = critical_point_at(start_ + (stop_ - start_) / 256, 1);
        next = beside ? path_.solve(*beside, forward, forward, longest()) : std::nullopt;
      }
      if (!next) return end(Status::lost, "no branch leaves the start towards stop");
    }
    origin_ = previous_ = current_ = regular_ = {*next, equations_.inertia(next->at)};
    const Units<Scalar> units = equations_.problem(current_.at).units(equations_.point(current_.at));
    ordinary_norm_ = std::max<Scalar>(norm(current_), units.output / largest_entry(equations_.slopes()));
    record(current_.at, current_.inertia.negative);
    return true;
  }

  /// The hyperplane across the direction misses the old branch. Where it meets two, that towards `stop` comes first.
  std::optional<CurvePoint<Scalar>> first_on_new_branch(const Vector<Scalar>& from, const Vector<Scalar>& forward) {
    extend_beyond_start();
    Vector<Scalar> across = Equations::joined(options_.direction / largest_entry(options_.direction), Scalar(0));
    across /= path_.length(across);
    // The new branch may leave at a small angle to the old, and is then far along it at a short distance.
    for (Scalar distance = longest() / 4; distance > longest() / 4096; distance /= 8) {
      for (const double lead : {0.25, 2.0, -2.0}) {
        const Vector<Scalar> guess = from + (across + forward * Scalar(lead)) * distance;
        if (auto found = path_.solve(guess, across, across, 2 * longest())) return found;
      }
    }
    return std::nullopt;
  }

  Scalar norm(const Node& node) const { return equations_.point(node.at).norm(); }

  /// The least distance of a neuron from its kink, as a share of the network's size, and that neuron.
  std::pair<Scalar, Index> nearest_kink(const Node& node) const {
    const Problem<Scalar>& problem = equations_.problem(node.at);
    const Vector<Scalar> distances = problem.kink_distances(equations_.point(node.at));
    if (distances.size() == 0) return {Scalar(1), -1};
    Index neuron = 0;
    const Scalar least = distances.minCoeff(&neuron);
    const Scalar length = problem.units(equations_.point(node.at)).length;
    return {length > 0 ? Scalar(least / length) : least, neuron};
  }

  /// Ends a branch whose neuron is within `margin` of zero, or whose weights have grown by its inverse.
  bool is_regular(const Scalar& margin) {
    using std::abs;
    const auto [distance, neuron] = nearest_kink(current_);
    if (distance < margin / 8 && distance < nearest_kink(previous_).first)
      return end(Status::zero_neuron, "neuron ", neuron, " shrinks to zero at the parameter ", current_.parameter());
    const Scalar pace = abs(path_.dot(current_.tangent, path_.along_parameter())) / path_.length(current_.tangent);
    if (norm(current_) * margin < ordinary_norm_ || norm(current_) <= norm(previous_) || pace > margin) return true;
    Index longest_neuron = 0;
    column_norms(equations_.point(current_.at)).maxCoeff(&longest_neuron);
    return end(Status::unbounded, "neuron ", longest_neuron, " leaves for infinity near the parameter ",
               current_.parameter());
  }

  /// Up to the drift along flat directions, if the landscape can tell.
  bool is_back_at_origin() const {
    using std::sqrt;
    if (branch_.events.empty() || current_.parameter() != origin_.parameter()) return false;
    if ((current_.rate() > 0) != (origin_.rate() > 0)) return false;
    const Scalar slack = sqrt(sqrt(epsilon<Scalar>()));
    if (path_.length(current_.at - origin_.at) <= slack) return true;
    const Problem<Scalar>& problem = equations_.problem(current_.at);
    const Matrix<Scalar> point = equations_.point(current_.at);
    return current_.inertia.zero > 0 && problem.traits().function_distance &&
           problem.traits().function_distance(point, equations_.point(origin_.at)) <=
               slack * problem.units(point).output;
  }

  bool goes_on() {
    using std::abs;
    const Scalar& parameter = current_.parameter();
    if (parameter == stop_) return end(Status::completed);
    if (is_back_at_origin()) return end(Status::closed_loop, "the branch returns to its start");
    const bool is_going_back = (current_.rate() > 0) != (stop_ > start_);
    if (is_going_back && (parameter == back_to_ || (parameter == start_ && !extend_beyond_start())))
      return end(Status::turned_back, "the branch turns back, and reaches the parameter ", parameter);
    is_beyond_start_ = (parameter - start_) / (stop_ - start_) < 0 || (is_going_back && parameter == start_);
    if (!is_regular(Scalar(1e-4))) return false;
    if (steps_++ == options_.max_steps) return end(Status::step_limit, "max_steps were taken");
    const auto range = static_cast<double>(abs(stop_ - start_));
    const double done = is_beyond_start_ ? 0 : static_cast<double>(abs(parameter - start_));
    return may_go_on(options_.progress, done, range) || end(Status::stopped, "the callback stopped it");
  }

  /// A step goes at most half of the way to a kink. Where an eigenvalue falls towards zero it goes little further than
  /// that, so that it does not pass two events at once.
  Scalar allowed_step() const {
    const Scalar last = path_.length(current_.at - previous_.at);
    const auto way_to_zero = [&](const Scalar& before, const Scalar& now) {
      return now < before ? Scalar(last * now / (before - now)) : Scalar(2 * longest());
    };
    const Scalar to_event = way_to_zero(previous_.inertia.gap(), current_.inertia.gap());
    const Scalar to_kink = way_to_zero(nearest_kink(previous_).first, nearest_kink(current_).first);
    return (std::min)({longest(), std::max<Scalar>(Scalar(1.5) * to_event, longest() / 16), Scalar(to_kink / 2)});
  }

  bool take_step() {
    Scalar low = equations_.low;
    Scalar high = equations_.high;
    for (const Scalar& mark : {start_, origin_.parameter()}) {
      if (mark < current_.parameter()) low = (std::max)(low, mark);
      if (mark > current_.parameter()) high = (std::min)(high, mark);
    }
    Node next;
    CrossingSearch<Scalar> search(equations_, path_);
    const auto accepts = [&](const CurvePoint<Scalar>& point) {
      next = {point, equations_.inertia(point.at)};
      search.found.clear();
      return next.inertia.zero != regular_.inertia.zero || search.between(regular_, next);
    };
    if (!path_.step(current_, low, high, allowed_step(), accepts)) {
      if (!is_regular(Scalar(0.125))) return false;
      return end(Status::lost, "no smooth curve of critical points goes on from the parameter ", current_.parameter(),
                 equations_.problem(current_.at).kinks() ? ", as where a neuron switches on a sample" : "");
    }
    for (const Crossing<Scalar>& each : search.found) record(each);
    record(next.at, next.inertia.negative);
    // A step that happens to end on an event cannot bracket it. Two in a row are a new flat direction.
    if (next.inertia.zero <= regular_.inertia.zero || current_.inertia.zero > regular_.inertia.zero) regular_ = next;
    previous_ = std::exchange(current_, std::move(next));
    return true;
  }

  void record(const Vector<Scalar>& at, Index index) {
    branch_.parameters.push_back(static_cast<double>(at(at.size() - 1)));
    branch_.points.push_back(equations_.point(at));
    branch_.losses.push_back(equations_.problem(at).loss(branch_.points.back()));
    branch_.indices.push_back(index);
  }

  void record(const Crossing<Scalar>& crossing) {
    record(crossing.at, crossing.index);
    BranchEvent<Scalar> event{branch_.parameters.back(),
                              branch_.points.back(),
                              branch_.losses.back(),
                              {},
                              crossing.is_fold ? EventKind::fold : EventKind::branch};
    const Matrix<Scalar> unscaled = stacked(equations_.slopes()).cwiseInverse().asDiagonal() * crossing.vectors;
    const Matrix<Scalar> directions = orthonormal_basis(unscaled);
    for (Index j = 0; j < directions.cols(); ++j)
      event.directions.push_back(directions.col(j).reshaped(event.point.rows(), event.point.cols()));
    branch_.events.push_back(std::move(event));
  }

  const FollowOptions<Scalar>& options_;
  Scalar start_;
  Scalar stop_;
  Scalar back_to_;
  Vector<Scalar> given_;
  Equations equations_;
  Continuation<Equations> path_;
  Node origin_;  ///< the first regular point
  Node previous_;
  Node current_;
  Node regular_;  ///< the last point whose only zero eigenvalues are the flat ones
  Scalar ordinary_norm_{0};
  Index steps_ = 0;
  bool is_beyond_start_ = false;
  Branch<Scalar> branch_;
};

}  // namespace popgrad::detail
