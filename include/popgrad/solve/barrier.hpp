/// How high must the loss rise on the way from one minimum to another?
#pragma once

#include <cstdint>

#include "popgrad/solve/barrier/climb.hpp"
#include "popgrad/solve/barrier/matching.hpp"
#include "popgrad/solve/barrier/string.hpp"

namespace popgrad {

struct BarrierOptions {
  /// The number of points on the path, with its ends.
  Index points = 41;
  /// So many paths are relaxed, each from the straight line with a random bend, and the lowest is kept.
  Index attempts = 8;
  std::uint64_t seed = 0;
  /// Called often, with the number of attempts finished.
  ProgressCallback progress{};
};

template <class Scalar>
struct Barrier {
  Matrix<Scalar> saddle;  ///< the highest point of the path, which is a saddle of index 1 if the status is `converged`
  Scalar height{};        ///< its loss, less that of the start
  std::vector<Matrix<Scalar>> path;     ///< from the start to the copy of the end that is nearest to it
  std::vector<Scalar> losses;           ///< at each point of the path
  std::vector<Matrix<Scalar>> saddles;  ///< all of index 1 on the path, in its order
  Status status = Status::converged;    ///< or `zero_neuron`, `no_saddle` or `stopped`
  std::string reason;                   ///< for any other status than `converged`

  POPGRAD_FIELDS(saddle, height, path, losses, saddles, status, reason);
};

namespace detail {

/// One attempt: relaxes a string, fixes each of its tops at a saddle, and repeats that until no new top appears.
template <class Scalar>
class PathSearch {
 public:
  PathSearch(const Frame<Scalar>& frame, const Matrix<Scalar>& slopes, String<Scalar> string)
      : frame_(frame),
        problem_(frame.problem()),
        slopes_(slopes),
        string_(std::move(string)),
        rounding_(*problem_.units(frame.start()).zero_loss) {}

  /// In working coordinates.
  Barrier<Scalar> run(const std::function<bool()>& may_go_on) {
    for (int round = 0, futile = 0; round < 6 && futile < 2; ++round) {
      if (!relax(may_go_on)) return result(Status::stopped, "progress returned false");
      const std::vector<Index> tops = free_tops();
      if (tops.empty()) break;
      Index fixed = 0;
      for (const Index n : tops) fixed += fix_saddle(n) ? 1 : 0;
      futile = fixed > 0 ? 0 : futile + 1;
    }
    if (const Index neuron = crossing_neuron(); neuron >= 0)
      return result(Status::zero_neuron,
                    concatenate("neuron ", neuron, " passes through zero, where the loss has a kink"));
    if (!free_tops().empty()) return result(Status::no_saddle, "a top of the path polishes to no saddle of index 1");
    const Index top = highest();
    if (top == 0 || top == string_.size() - 1 || !beads()[top].is_fixed)
      return result(Status::no_saddle, "the path rises no higher than one of its ends");
    if (highest_between().second > beads()[top].loss + visible())
      return result(Status::no_saddle, "between its points the path rises above its saddles; it needs more points");
    return result(Status::converged, "");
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

  bool fix_saddle(Index n) {
    const Scalar spacing = string_.spacing(n);
    const Newton<Scalar> found = climb(frame_, beads()[n].point, slopes_, spacing);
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
  const Matrix<Scalar>& slopes_;
  String<Scalar> string_;
  Scalar rounding_;
};

template <class Scalar>
Matrix<Scalar> reordered(const Matrix<Scalar>& point, const std::vector<Index>& order, Matrix<Scalar> signs) {
  for (Index i = 0; i < point.cols(); ++i) signs.col(i) = signs.col(i).cwiseProduct(point.col(order[i]));
  return signs;
}

template <class Scalar>
Matrix<Scalar> nearest_copy(const Problem<Scalar>& landscape, const Matrix<Scalar>& start, const Matrix<Scalar>& end,
                            std::mt19937_64& engine) {
  const Frame<Scalar> frame(landscape, start, false);
  const Problem<Scalar>& problem = frame.problem();
  std::vector<Index> order;
  Matrix<Scalar> signs;
  NeuronSymmetries<Scalar>(problem, frame.start(), engine)
      .match(frame.lower(end), frame.start(), problem.units(frame.start()).typical_slopes, order, signs);
  return reordered(end, order, signs);
}

template <class Scalar>
Barrier<Scalar> barrier(const Problem<Scalar>& landscape, const Matrix<Scalar>& start, Matrix<Scalar> end,
                        const BarrierOptions& options) {
  std::mt19937_64 engine(options.seed);
  landscape.retract(end);
  end = nearest_copy(landscape, start, end, engine);
  const Frame<Scalar> frame(landscape, start, true, end);
  const Problem<Scalar>& problem = frame.problem();
  const Matrix<Scalar> goal = frame.lower(end);
  const Matrix<Scalar> slopes =
      problem.units(frame.start()).typical_slopes.cwiseMax(problem.units(goal).typical_slopes);
  const Vector<Scalar> moves = column_norms<Scalar>((goal - frame.start()).cwiseProduct(slopes));

  // The height of a path without its saddle is that of a few points on it, and may be a little too low.
  const auto rank = [](const Barrier<Scalar>& each) {
    return each.height * Scalar(each.status == Status::converged ? 1 : 1.05);
  };
  Barrier<Scalar> best;
  for (Index attempt = 0; attempt < options.attempts && best.status != Status::stopped; ++attempt) {
    // The straight line keeps every symmetry that the ends share, and would relax to a saddle of higher index.
    const Matrix<Scalar> bend =
        polar(random_entries<Scalar>(goal.rows(), goal.cols(), engine)).directions * (moves / Scalar(4)).asDiagonal();
    Barrier<Scalar> found =
        PathSearch<Scalar>(frame, slopes, {problem, slopes, frame.start(), goal, bend, options.points}).run([&] {
          return may_go_on(options.progress, static_cast<double>(attempt), static_cast<double>(options.attempts));
        });
    if (attempt == 0 || rank(found) < rank(best)) best = found;
    if (found.status != Status::stopped) continue;
    best.status = found.status;
    best.reason = found.reason;
  }

  best.saddle = frame.lift(best.saddle);
  best.height = frame.user_loss(best.height);
  for (Matrix<Scalar>& point : best.path) point = frame.lift(point);
  for (Matrix<Scalar>& point : best.saddles) point = frame.lift(point);
  for (Scalar& loss : best.losses) loss = frame.user_loss(loss);
  best.path.back() = end;
  return best;
}

}  // namespace detail

/// Matches the neurons of `end` to those of `start`, finds a path of least height between them, and polishes each of
/// its tops to a saddle of index 1. The search is local, so the height is an upper bound on that of the lowest path.
/// Throws std::invalid_argument if the Hessian, in the span of both ends, would exceed `max_hessian_size`.
template <class Model, class DerivedS, class DerivedE>
Barrier<typename Model::Scalar> barrier(const Model& landscape, const Eigen::MatrixBase<DerivedS>& start,
                                        const Eigen::MatrixBase<DerivedE>& end, const BarrierOptions& options = {}) {
  using Scalar = typename Model::Scalar;
  const char* function = "barrier";
  detail::check_option(options.points >= 5 && options.points <= 4096, function, "points", options.points,
                       "between 5 and 4096");
  detail::check_option(options.attempts >= 1, function, "attempts", options.attempts, "at least 1");
  detail::check_option(start.size() > 0, function, "start.size()", start.size(), "at least 1");
  detail::check_shape(function, "end", end, start.rows(), start.cols());
  const detail::ProblemOf<Model> problem(landscape);
  detail::check_hessian_size(function, detail::Frame<Scalar>::rows(problem, start.rows(), 2 * start.cols()),
                             start.cols());
  const Matrix<Scalar> first = detail::to_matrix(start);
  Matrix<Scalar> last = detail::to_matrix(end);
  problem.check(function, first);
  problem.check(function, last);
  return detail::barrier<Scalar>(problem, first, std::move(last), options);
}

}  // namespace popgrad
