/// One attempt to find the lowest path between two points.
#pragma once

#include "popgrad/solve/barrier/climb.hpp"
#include "popgrad/solve/barrier/string.hpp"

namespace popgrad {

template <class Scalar>
struct Barrier {
  Matrix<Scalar> saddle;  ///< the highest point of the path, which is a saddle of index 1 if the status is `converged`
  Scalar height{};        ///< its loss, less that of the start
  std::vector<Matrix<Scalar>> path;     ///< from the start to the end, whose neurons are matched to the start's
  std::vector<Scalar> losses;           ///< at each point of the path
  std::vector<Matrix<Scalar>> saddles;  ///< all of index 1 on the path, in its order
  Status status = Status::converged;    ///< or `zero_neuron`, `no_saddle` or `stopped`
  std::string reason;                   ///< for any other status than `converged`

  POPGRAD_FIELDS(saddle, height, path, losses, saddles, status, reason);
};

namespace detail {

/// Relaxes a string, fixes each of its tops at a saddle, and repeats that until no new top appears. If a
/// top remains, it doubles the beads.
template <class Scalar>
class PathSearch {
 public:
  PathSearch(const Frame<Scalar>& frame, String<Scalar> string)
      : frame_(frame),
        problem_(frame.problem()),
        string_(std::move(string)),
        rounding_(*problem_.units(frame.start()).zero_loss) {}

  /// In working coordinates. It gives up a path that has relaxed and is still higher than `ceiling`.
  Barrier<Scalar> run(const Scalar& ceiling, const std::function<bool()>& may_go_on) {
    using std::sqrt;
    if (string_.distance(beads().front().point, beads().back().point) <= sqrt(rounding_))
      return result(Status::no_saddle, "the ends are one point, or become one when their neurons are matched");
    for (int round = 0, refinements = 0; round < 12; ++round) {
      if (!relax(may_go_on)) return result(Status::stopped, "progress returned false");
      if (beads()[highest()].loss - beads()[0].loss > ceiling)
        return result(Status::no_saddle, "another path is lower");
      bool has_new_saddle = false;
      for (const Index n : free_tops()) has_new_saddle |= fix_saddle(n);
      if (has_new_saddle) continue;
      if (flaw() == nullptr || crossing_neuron() >= 0 || ++refinements > 2) break;
      string_.refine();
    }
    if (const Index neuron = crossing_neuron(); neuron >= 0)
      return result(Status::zero_neuron,
                    concatenate("neuron ", neuron, " passes through zero, where the loss has a kink"));
    const char* reason = flaw();
    return reason == nullptr ? result(Status::converged, "") : result(Status::no_saddle, reason);
  }

 private:
  const auto& beads() const { return string_.beads(); }

  bool relax(const std::function<bool()>& may_go_on) {
    for (int round = 0; round < 100; ++round) {
      Scalar force(0);
      for (int n = 0; n < 10; ++n) force = string_.relax();
      string_.update_losses();
      if (!may_go_on()) return false;
      if (force < Scalar(3e-3)) break;
    }
    return true;
  }

  Index highest() const {
    Index top = 0;
    for (Index n = 1; n < string_.size(); ++n) top = beads()[n].loss > beads()[top].loss ? n : top;
    return top;
  }

  /// The highest of the points halfway between beads, with its loss.
  std::pair<Matrix<Scalar>, Scalar> highest_between() const {
    std::pair<Matrix<Scalar>, Scalar> top{beads()[0].point, beads()[0].loss};
    for (Index n = 0; n + 1 < string_.size(); ++n) {
      Matrix<Scalar> point = string_.between(n, Scalar(0.5));
      const Scalar loss = problem_.loss(point);
      if (loss > top.second) top = {std::move(point), loss};
    }
    return top;
  }

  /// The least rise of the loss that the beads resolve: a share of the path's height above its higher end.
  Scalar visible() const {
    const Scalar top = beads()[highest()].loss;
    return (top - (std::max)(beads().front().loss, beads().back().loss)) / 200 + rounding_;
  }

  /// The free beads from which the path falls visibly, on both sides, before it rises above them.
  std::vector<Index> free_tops() const {
    const Scalar drop = visible();
    const auto falls = [&](Index top, Index side) {
      for (Index n = top + side; n >= 0 && n < string_.size() && beads()[n].loss <= beads()[top].loss; n += side) {
        if (beads()[n].loss < beads()[top].loss - drop) return true;
      }
      return false;
    };
    std::vector<Index> tops;
    for (Index n = 1; n + 1 < string_.size(); ++n) {
      if (!beads()[n].is_fixed && falls(n, -1) && falls(n, 1)) tops.push_back(n);
    }
    return tops;
  }

  /// Null if every top of the path is a saddle.
  const char* flaw() const {
    if (!free_tops().empty()) return "a top of the path polishes to no saddle of index 1";
    const Index top = highest();
    if (top == 0 || top == string_.size() - 1 || !beads()[top].is_fixed)
      return "no point of the path is higher than both ends; more points might show a top";
    if (highest_between().second > beads()[top].loss + visible())
      return "between its points the path rises above its saddles; it needs more points";
    return nullptr;
  }

  bool fix_saddle(Index n) {
    const Scalar spacing = string_.spacing(n);
    const Newton<Scalar> found = climb(frame_, beads()[n].point, string_.slopes(), spacing);
    if (found.index != 1) return false;
    for (const auto& bead : beads()) {
      if (bead.is_fixed && string_.distance(bead.point, found.point) < spacing / 16) return false;
    }
    string_.fix(n, found.point);
    return true;
  }

  /// A neuron that comes twenty times nearer to its kink along one link than it is at that link's farther end, or -1.
  Index crossing_neuron() const {
    constexpr int samples = 32;
    for (Index n = 0; n + 1 < string_.size(); ++n) {
      const Vector<Scalar> first = problem_.kink_distances(beads()[n].point);
      const Vector<Scalar> second = problem_.kink_distances(beads()[n + 1].point);
      const bool is_outer = n == 0 || n + 2 == string_.size();
      for (int sample = 1; sample < samples && first.size() > 0; ++sample) {
        const Vector<Scalar> distances = problem_.kink_distances(string_.between(n, Scalar(sample) / Scalar(samples)));
        for (Index i = 0; i < distances.size(); ++i) {
          // An end may itself have a neuron at or near zero.
          const Scalar farther = is_outer ? (std::min)(first(i), second(i)) : (std::max)(first(i), second(i));
          if (20 * distances(i) < farther) return i;
        }
      }
    }
    return -1;
  }

  Barrier<Scalar> result(Status status, std::string reason) const {
    std::pair<Matrix<Scalar>, Scalar> top{beads()[highest()].point, beads()[highest()].loss};
    if (status != Status::converged) {
      if (auto between = highest_between(); between.second > top.second) top = std::move(between);
    }
    Barrier<Scalar> found{top.first, top.second - beads()[0].loss, {}, {}, {}, status, std::move(reason)};
    for (Index n = 0; n < string_.size(); ++n) {
      found.path.push_back(beads()[n].point);
      found.losses.push_back(beads()[n].loss);
      if (beads()[n].is_fixed && n > 0 && n + 1 < string_.size()) found.saddles.push_back(beads()[n].point);
    }
    return found;
  }

  const Frame<Scalar>& frame_;
  const Problem<Scalar>& problem_;
  String<Scalar> string_;
  Scalar rounding_;
};

}  // namespace detail
}  // namespace popgrad
