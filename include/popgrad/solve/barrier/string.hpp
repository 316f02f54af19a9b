/// The string method (E, Ren and Vanden-Eijnden, 2002): evenly spaced points slide down the part of the gradient that
/// is normal to their path, until it is a path of steepest descent from each of its tops.
#pragma once

#include <vector>

#include "popgrad/solve/shared/scaled_hessian.hpp"

namespace popgrad::detail {

/// Lengths are those of D θ, for fixed slopes D.
template <class Scalar>
class String {
 public:
  struct Bead {
    Matrix<Scalar> point;
    Scalar loss{};
    bool is_fixed = false;
    Matrix<Scalar> velocity{};
    Matrix<Scalar> force{};
    Scalar step{};
  };

  /// The straight line, plus `bend` times a parabola that is 1 in the middle.
  String(const Problem<Scalar>& problem, Matrix<Scalar> slopes, const Matrix<Scalar>& start, const Matrix<Scalar>& end,
         const Matrix<Scalar>& bend, Index count)
      : problem_(problem), slopes_(std::move(slopes)) {
    for (Index n = 0; n < count; ++n) {
      const Scalar t = Scalar(n) / Scalar(count - 1);
      const bool is_end = n == 0 || n == count - 1;
      Matrix<Scalar> point = start * Scalar(1 - t) + end * t;
      if (!is_end) point = moved<Scalar>(problem, point, bend * Scalar(4 * t * (1 - t)), slopes_);
      beads_.push_back(bead_at(point, is_end));
    }
  }

  const std::vector<Bead>& beads() const { return beads_; }
  const Matrix<Scalar>& slopes() const { return slopes_; }
  Index size() const { return static_cast<Index>(beads_.size()); }

  Scalar distance(const Matrix<Scalar>& from, const Matrix<Scalar>& to) const {
    return (to - from).cwiseProduct(slopes_).norm();
  }

  /// The mean distance from bead n to its neighbours.
  Scalar spacing(Index n) const {
    return (distance(beads_[n - 1].point, beads_[n].point) + distance(beads_[n].point, beads_[n + 1].point)) / 2;
  }

  /// The point at the share t of the way from bead n to the next.
  Matrix<Scalar> between(Index n, const Scalar& t) const {
    Matrix<Scalar> point = beads_[n].point * Scalar(1 - t) + beads_[n + 1].point * t;
    problem_.retract(point);
    return point;
  }

  void fix(Index n, const Matrix<Scalar>& point) {
    beads_[n].point = point;
    beads_[n].loss = problem_.loss(point);
    beads_[n].is_fixed = true;
  }

  /// Puts a new bead halfway along each link.
  void refine() {
    std::vector<Bead> finer{beads_.front()};
    for (Index n = 0; n + 1 < size(); ++n) {
      finer.push_back(bead_at(between(n, Scalar(0.5)), false));
      finer.push_back(beads_[n + 1]);
    }
    beads_.swap(finer);
  }

  /// Moves every free bead once. Returns the largest normal force, as a share of the largest gradient.
  Scalar relax() {
    Scalar normal(0);
    Scalar steepest(0);
    for (Index n = 1; n + 1 < size(); ++n) {
      if (beads_[n].is_fixed) continue;
      Matrix<Scalar> force = -scaled_gradient(problem_, beads_[n].point, slopes_);
      steepest = std::max<Scalar>(steepest, force.norm());
      const Matrix<Scalar> along = tangent(n);
      force -= along * along.cwiseProduct(force).sum();
      normal = std::max<Scalar>(normal, force.norm());
      accelerate(beads_[n], force, spacing(n) / 4);
    }
    for (Bead& bead : beads_) {
      if (!bead.is_fixed) bead.point = moved(problem_, bead.point, bead.velocity, slopes_);
    }
    for (Index first = 0, last = 1; last < size(); ++last) {
      if (beads_[last].is_fixed) spread(std::exchange(first, last), last);
    }
    return steepest > Scalar(0) ? Scalar(normal / steepest) : Scalar(0);
  }

  void update_losses() {
    for (Bead& bead : beads_) {
      if (!bead.is_fixed) bead.loss = problem_.loss(bead.point);
    }
  }

 private:
  Bead bead_at(const Matrix<Scalar>& point, bool is_fixed) const {
    const Matrix<Scalar> zero = Matrix<Scalar>::Zero(point.rows(), point.cols());
    return {point, problem_.loss(point), is_fixed, zero, zero, Scalar(1) / Scalar(point.cols() + 1)};
  }

  /// Towards the higher neighbour, without which the path would form kinks (Henkelman and Jónsson, 2000).
  Matrix<Scalar> tangent(Index n) const {
    const bool rises_behind = beads_[n - 1].loss > beads_[n].loss;
    const bool rises_ahead = beads_[n + 1].loss > beads_[n].loss;
    const Index from = rises_ahead && !rises_behind ? n : n - 1;
    const Index to = rises_behind && !rises_ahead ? n : n + 1;
    const Matrix<Scalar> chord = (beads_[to].point - beads_[from].point).cwiseProduct(slopes_);
    return chord.norm() > Scalar(0) ? Matrix<Scalar>(chord / chord.norm()) : chord;
  }

  /// Momentum, which is dropped when it leads uphill. The step grows until the force reverses.
  static void accelerate(Bead& bead, const Matrix<Scalar>& force, const Scalar& longest) {
    if (force.cwiseProduct(bead.velocity).sum() < Scalar(0)) bead.velocity.setZero();
    const bool is_held = bead.velocity.norm() >= Scalar(0.9) * longest;
    bead.step *= Scalar(force.cwiseProduct(bead.force).sum() < Scalar(0) ? 0.7 : is_held ? 1 : 1.02);
    bead.force = force;
    bead.velocity = bead.velocity * Scalar(0.9) + force * bead.step;
    if (bead.velocity.norm() > longest) bead.velocity *= longest / bead.velocity.norm();
  }

  /// Spaces the beads between two fixed ones evenly.
  void spread(Index first, Index last) {
    std::vector<Scalar> lengths{Scalar(0)};
    for (Index n = first; n < last; ++n)
      lengths.push_back(lengths.back() + distance(beads_[n].point, beads_[n + 1].point));
    if (!(lengths.back() > Scalar(0))) return;
    std::vector<Matrix<Scalar>> points;
    for (Index n = first + 1, link = 0; n < last; ++n) {
      const Scalar goal = lengths.back() * Scalar(n - first) / Scalar(last - first);
      while (lengths[link + 1] < goal) ++link;
      points.push_back(between(first + link, (goal - lengths[link]) / (lengths[link + 1] - lengths[link])));
    }
    for (Index n = first + 1; n < last; ++n) beads_[n].point.swap(points[n - first - 1]);
  }

  const Problem<Scalar>& problem_;
  Matrix<Scalar> slopes_;
  std::vector<Bead> beads_;
};

}  // namespace popgrad::detail
