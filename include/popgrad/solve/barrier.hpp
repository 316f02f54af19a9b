/// How high must the loss rise on the way from one minimum to another?
#pragma once

#include <cstdint>

#include "popgrad/solve/barrier/matching.hpp"
#include "popgrad/solve/barrier/path_search.hpp"
#include "popgrad/solve/barrier/scalings.hpp"

namespace popgrad {

struct BarrierOptions {
  /// The number of points on the path, with its ends. It is doubled, at most twice, if a top is not resolved.
  Index points = 41;
  /// So many paths are relaxed, from bent lines to a few matchings of the end, and the lowest is kept.
  Index attempts = 8;
  std::uint64_t seed = 0;
  /// Called often, with the number of attempts finished.
  ProgressCallback progress{};
  /// If false, each neuron goes to the same column of the end, so the ends may differ by a permutation alone.
  bool match_neurons = true;
};

namespace detail {

template <class Scalar>
std::vector<Matrix<Scalar>> nearest_copies(const Problem<Scalar>& landscape, const Scalings<Scalar>& scalings,
                                           const Matrix<Scalar>& start, const Matrix<Scalar>& end, Index count,
                                           std::mt19937_64& engine) {
  const Frame<Scalar> frame(landscape, scalings.balanced(start), false);
  const Problem<Scalar>& problem = frame.problem();
  const NeuronSymmetries<Scalar> symmetries(problem, frame.start(), engine);
  const Matrix<Scalar> slopes = problem.units(frame.start()).typical_slopes;
  std::vector<Matrix<Scalar>> copies;
  for (const Matching<Scalar>& each :
       symmetries.matchings(frame.lower(scalings.balanced(end)), frame.start(), slopes, count))
    copies.push_back(each.copy_of(end));
  return copies;
}

/// Goes on from the last point of a path, which is `end` rescaled by `factors`, to `end` itself, at a constant loss.
template <class Scalar>
void add_rescaling(const Scalings<Scalar>& scalings, const Matrix<Scalar>& end, const Vector<Scalar>& factors,
                   Index points, Barrier<Scalar>& way) {
  if (factors.minCoeff() == Scalar(1) && factors.maxCoeff() == Scalar(1)) return;
  for (Index n = points - 2; n >= 0; --n) {
    way.path.push_back(scalings.scaled(end, factors.array().pow(Scalar(n) / Scalar(points - 1))));
    way.losses.push_back(way.losses.back());
  }
}

/// The straight line keeps every symmetry that the ends share, and would relax to a saddle of higher index. So each
/// neuron's line gets a random bend, of a quarter of its length.
template <class Scalar>
String<Scalar> bent_line(const Frame<Scalar>& frame, const Matrix<Scalar>& goal, Index points,
                         std::mt19937_64& engine) {
  const Problem<Scalar>& problem = frame.problem();
  Matrix<Scalar> slopes = problem.units(frame.start()).typical_slopes.cwiseMax(problem.units(goal).typical_slopes);
  const Vector<Scalar> lengths = column_norms<Scalar>((goal - frame.start()).cwiseProduct(slopes));
  const Matrix<Scalar> bend =
      polar(random_entries<Scalar>(goal.rows(), goal.cols(), engine)).directions * (lengths / Scalar(4)).asDiagonal();
  return {problem, std::move(slopes), frame.start(), goal, bend, points};
}

template <class Scalar>
Barrier<Scalar> barrier(const Problem<Scalar>& landscape, const Matrix<Scalar>& start, Matrix<Scalar> end,
                        const BarrierOptions& options) {
  std::mt19937_64 engine(options.seed);
  landscape.retract(end);
  const Scalings<Scalar> scalings(landscape, start);
  const std::vector<Matrix<Scalar>> ends =
      options.match_neurons ? nearest_copies(landscape, scalings, start, end, (options.attempts + 1) / 2, engine)
                            : std::vector<Matrix<Scalar>>{end};
  const Frame<Scalar> frame(landscape, start, true, end);

  // The height of a path without its saddle is that of a few points on it, and may be a little too low. Of two paths
  // over the same saddle, that with fewer others is kept.
  const auto rank = [](const Barrier<Scalar>& each) {
    return each.height *
           Scalar(each.status == Status::converged ? 1 + 1e-6 * static_cast<double>(each.saddles.size()) : 1.05);
  };
  const Scalar rounding = *frame.problem().units(frame.start()).zero_loss;
  Barrier<Scalar> best;
  for (Index attempt = 0; attempt < options.attempts && best.status != Status::stopped; ++attempt) {
    const Matrix<Scalar>& copy = ends[attempt % ends.size()];
    const Matrix<Scalar> goal = frame.lower(scalings.scaled(copy, scalings.factors_towards(copy, start)));
    PathSearch<Scalar> search(frame, bent_line(frame, goal, options.points, engine));
    const bool has_rival = attempt > 0 && best.status == Status::converged;
    const Barrier<Scalar> found =
        search.run(has_rival ? Scalar(2 * best.height) : std::numeric_limits<Scalar>::infinity(), [&] {
          return may_go_on(options.progress, static_cast<double>(attempt), static_cast<double>(options.attempts));
        });
    if (attempt == 0 || rank(found) < rank(best)) {
      best = found;
      end = copy;
    }
    if (found.status != Status::stopped && best.height <= rounding) break;
    if (found.status != Status::stopped) continue;
    best.status = found.status;
    best.reason = found.reason;
  }

  best.saddle = frame.lift(best.saddle);
  best.height = frame.user_loss(best.height);
  for (Matrix<Scalar>& point : best.path) point = frame.lift(point);
  for (Matrix<Scalar>& point : best.saddles) point = frame.lift(point);
  for (Scalar& loss : best.losses) loss = frame.user_loss(loss);
  const Vector<Scalar> factors = scalings.factors_towards(end, start);
  best.path.back() = scalings.scaled(end, factors);
  add_rescaling(scalings, end, factors, options.points, best);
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
  const auto problem = detail::problem_of(landscape);
  detail::check_hessian_size(function, detail::Frame<Scalar>::rows(problem, start.rows(), 2 * start.cols()),
                             start.cols());
  const Matrix<Scalar> first = detail::to_matrix(start);
  Matrix<Scalar> last = detail::to_matrix(end);
  problem.check(function, first);
  problem.check(function, last);
  return detail::barrier<Scalar>(problem, first, std::move(last), options);
}

}  // namespace popgrad
