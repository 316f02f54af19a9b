/// Follows a critical block point as one of its groups grows or shrinks through real sizes.
#pragma once

#include <boost/math/tools/toms748_solve.hpp>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "popgrad/core/fields.hpp"
#include "popgrad/core/linear_algebra.hpp"
#include "popgrad/symmetry/reduced.hpp"

namespace popgrad {

struct FamilyOptions {
  /// The group whose size changes; by default the largest. The others keep theirs.
  std::optional<Index> group;
  /// One step changes its size by at most this factor. Two turns within one step go unseen.
  double max_ratio = 1.5;
  /// Called before every step, with the number of widths done.
  ProgressCallback progress;
};

/// A critical point of a family, at a real width.
template <class Scalar>
struct FamilyMember {
  double width = 0;
  std::vector<double> sizes;
  Matrix<Scalar> blocks;  ///< as in BlockPoint
  Vector<Scalar> within;
  Scalar loss{};
  Scalar smallest_eigenvalue{};

  /// Throws std::domain_error unless the width is whole.
  BlockPoint<Scalar> point() const {
    detail::check_domain(width == std::floor(width), "point", "width", width, "a whole number");
    return detail::cast_point<Scalar, Index>(*this);
  }

  POPGRAD_FIELDS(width, sizes, blocks, within, loss, smallest_eigenvalue);
};

/// A width at which the smallest eigenvalue changes its sign.
struct FamilyTurn {
  double width = 0;
  bool minimum_above = false;  ///< whether it is a saddle below and a minimum above, or the reverse

  POPGRAD_FIELDS(width, minimum_above);
};

template <class Scalar>
struct Family {
  std::vector<FamilyMember<Scalar>> members;  ///< one for each width that was reached, in the order asked
  std::vector<FamilyTurn> turns;              ///< ascending
  double lowest_width = 0;                    ///< the range over which it was followed
  double highest_width = 0;
  /// `completed`, `stopped`, or `lost`: the start is not near a critical point, or the family ends, as at a fold.
  Status status = Status::completed;

  POPGRAD_FIELDS(members, turns, lowest_width, highest_width, status);
};

namespace detail {

template <class Real>
struct ContinuationPoint {
  RealBlockPoint<Real> point;
  Real smallest_eigenvalue;
  Index symmetric_negatives = 0;  ///< of the symmetric sector; changes at a fold or a bifurcation
};

template <class Real>
ContinuationPoint<Real> continuation_point(const RealBlockPoint<Real>& point) {
  const BlockBasis<Real> basis(point.sizes);
  const std::vector<Sector<Real>> sectors = block_hessian(basis, point).sectors();
  const Vector<Real> symmetric = symmetric_eigenvalues(sectors.front().matrix);
  ContinuationPoint<Real> found{point, symmetric(0), (symmetric.array() < Real(0)).count()};
  for (std::size_t s = 1; s < sectors.size(); ++s) {
    found.smallest_eigenvalue = (std::min)(found.smallest_eigenvalue, symmetric_eigenvalues(sectors[s].matrix)(0));
  }
  return found;
}

/// A predictor and corrector in the size n of one group. It predicts along the secant in 1/n, in which the entries of
/// the known families are nearly linear.
template <class Real>
class Continuation {
 public:
  Continuation(const ContinuationPoint<Real>& start, Index group, double max_ratio)
      : previous_(start), current_(start), group_(group), longest_(std::log(max_ratio)), step_(longest_) {}

  const ContinuationPoint<Real>& current() const { return current_; }
  double size() const { return current_.point.sizes[group_]; }

  /// Takes one step towards `goal`, the longest that succeeds. False if even a tiny one finds no critical point.
  bool step_towards(double goal) {
    constexpr double shortest = 1e-7;
    // Across a change of inertia only a short step can be trusted not to have changed branch.
    constexpr double short_step = 1e-3;
    const double left = std::log(goal / size());
    while (true) {
      const double step = (std::min)(step_, std::abs(left));
      const auto next = correct(step < std::abs(left) ? size() * std::exp(std::copysign(step, left)) : goal);
      if (next && (step < short_step || next->symmetric_negatives == current_.symmetric_negatives)) {
        previous_ = std::exchange(current_, *next);
        step_ = (std::min)(longest_, 2 * step_);
        return true;
      }
      step_ = step / 4;
      if (step_ < shortest) return false;
    }
  }

  /// Where the smallest eigenvalue changed its sign in the last step, as a size of the group.
  std::optional<FamilyTurn> last_turn() const {
    const bool ascending = previous_.point.sizes[group_] < size();
    const ContinuationPoint<Real>& low = ascending ? previous_ : current_;
    const ContinuationPoint<Real>& high = ascending ? current_ : previous_;
    if ((excess(low) > 0) == (excess(high) > 0)) return std::nullopt;
    // Newton's method fails between two such points only where the Hessian is singular, which is the root.
    const auto excess_at = [&](double n) {
      const auto found = correct(n);
      return found ? excess(*found) : 0.0;
    };
    boost::uintmax_t evaluations = 100;
    const auto bracket =
        boost::math::tools::toms748_solve(excess_at, low.point.sizes[group_], high.point.sizes[group_], excess(low),
                                          excess(high), boost::math::tools::eps_tolerance<double>(40), evaluations);
    return FamilyTurn{(bracket.first + bracket.second) / 2, excess(high) > 0};
  }

 private:
  /// The smallest eigenvalue less a bound on its rounding, so that one that is zero by symmetry keeps its sign.
  static double excess(const ContinuationPoint<Real>& found) {
    return static_cast<double>(found.smallest_eigenvalue) - 1e-30;
  }

  /// The critical point at size n, if one lies much nearer to the prediction than a neuron is long.
  std::optional<ContinuationPoint<Real>> correct(double n) const {
    RealBlockPoint<Real> unmoved = current_.point;
    unmoved.sizes[group_] = n;
    RealBlockPoint<Real> guess = unmoved;
    const double before = previous_.point.sizes[group_];
    if (before != size()) {
      const Real along = Real(n - size()) / Real(size() - before) * Real(before) / Real(n);
      guess.blocks += (current_.point.blocks - previous_.point.blocks) * along;
      guess.within += (current_.point.within - previous_.point.within) * along;
    }
    const ReducedLandscape<Real> model(guess.sizes);
    const Real radius = Real(0.02) + (model.column(guess) - model.column(unmoved)).norm() / 10;
    const BlockPolished<Real> found = polish_blocks(model, guess, radius);
    if (!found.is_critical) return std::nullopt;
    return continuation_point(found.point);
  }

  ContinuationPoint<Real> previous_;
  ContinuationPoint<Real> current_;
  Index group_;
  double longest_;
  double step_;
};

/// Returns the group that changes.
template <class Scalar>
Index check_family(const BlockPoint<Scalar>& start, const std::vector<double>& widths, const FamilyOptions& options) {
  constexpr const char* function = "follow_family";
  check_smooth_block_point(function, start);
  check_option(options.max_ratio >= 1.001 && is_finite(options.max_ratio), function, "max_ratio", options.max_ratio,
               "finite and at least 1.001");
  const Index group =
      options.group.value_or(std::max_element(start.sizes.begin(), start.sizes.end()) - start.sizes.begin());
  check_option(group >= 0 && group < start.blocks.cols() && start.sizes[group] >= 2, function, "group", group,
               "the index of a group of at least 2");
  const Index least = std::accumulate(start.sizes.begin(), start.sizes.end(), Index{2}) - start.sizes[group];
  for (std::size_t t = 0; t < widths.size(); ++t) {
    if (!(widths[t] >= static_cast<double>(least) && widths[t] <= static_cast<double>(max_block_width))) {
      throw_invalid_argument(function, "widths[", t, "] is ", widths[t], "; it must be from ", least,
                             ", where the group has 2 members, to ", max_block_width);
    }
  }
  return group;
}

}  // namespace detail

/// Polishes `start` by at most 1% of its norm, and follows that critical point to each of `widths`, which may lie on
/// either side of its own and need not be whole. The cost grows with the logarithm of their range.
template <class Scalar>
Family<Scalar> follow_family(const BlockPoint<Scalar>& start, const std::vector<double>& widths,
                             const FamilyOptions& options = {}) {
  using Real = detail::Wide<Scalar>;
  const Index group = detail::check_family(start, widths, options);
  const auto origin = static_cast<double>(std::accumulate(start.sizes.begin(), start.sizes.end(), Index{0}));
  const double others = origin - static_cast<double>(start.sizes[group]);
  Family<Scalar> family{{}, {}, origin, origin, Status::lost};
  const auto first = detail::polish_blocks(detail::cast_point<Real>(start), 0.01);
  if (!first.is_critical) return family;
  family.status = Status::completed;

  std::map<double, FamilyMember<Scalar>> reached;
  const auto continue_through = [&](auto width, auto end) {
    detail::Continuation<Real> path(detail::continuation_point(first.point), group, options.max_ratio);
    for (; width != end; ++width) {
      while (path.size() != *width - others) {
        if (!detail::may_go_on(options.progress, static_cast<double>(reached.size()),
                               static_cast<double>(widths.size()))) {
          return Status::stopped;
        }
        if (!path.step_towards(*width - others)) return Status::lost;
        family.lowest_width = (std::min)(family.lowest_width, path.size() + others);
        family.highest_width = (std::max)(family.highest_width, path.size() + others);
        if (const auto turn = path.last_turn()) family.turns.push_back({turn->width + others, turn->minimum_above});
      }
      const auto point = detail::cast_point<Scalar>(path.current().point);
      reached[*width] = {*width,
                         point.sizes,
                         point.blocks,
                         point.within,
                         detail::rounded_loss<Scalar>(path.current().point),
                         static_cast<Scalar>(path.current().smallest_eigenvalue)};
    }
    return family.status;
  };
  std::vector<double> sorted = widths;
  std::sort(sorted.begin(), sorted.end());
  const auto above = std::lower_bound(sorted.begin(), sorted.end(), origin);
  family.status = continue_through(above, sorted.end());
  if (family.status != Status::stopped)
    family.status = continue_through(std::make_reverse_iterator(above), sorted.rend());

  std::sort(family.turns.begin(), family.turns.end(), [](const auto& a, const auto& b) { return a.width < b.width; });
  for (const double width : widths) {
    if (const auto member = reached.find(width); member != reached.end()) family.members.push_back(member->second);
  }
  return family;
}

}  // namespace popgrad
