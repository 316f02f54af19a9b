/// Follows a critical block point as one of its groups grows or shrinks through real sizes.
#pragma once

#include <boost/math/tools/toms748_solve.hpp>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "popgrad/core/fields.hpp"
#include "popgrad/core/linear_algebra.hpp"
#include "popgrad/solve/follow/continuation.hpp"
#include "popgrad/symmetry/growing_group.hpp"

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

/// The curve of `follow`, from one size of the group to the next. It ends where that size would turn.
template <class Real>
class FamilyPath {
 public:
  /// `start` is critical, and the sizes then go towards `goal`.
  FamilyPath(const RealBlockPoint<Real>& start, Index group, double goal, double max_ratio)
      : equations_(start.sizes, group),
        path_(equations_, equations_.joined(start), Real(1e-5), longest()),
        max_ratio_(max_ratio) {
    const Vector<Real> at = equations_.joined(start);
    const Vector<Real> forward = path_.along_parameter() * Real(goal > start.sizes[group] ? -1 : 1);
    previous_ = current_ = examined(path_.solve(at, forward, forward, Real(1)).value_or(CurvePoint<Real>{at, forward}));
  }

  double size() const { return size_of(current_); }
  const Real& smallest_eigenvalue() const { return current_.smallest_eigenvalue; }
  RealBlockPoint<Real> point() const { return equations_.point(current_.at); }

  /// False if even a tiny step finds no critical point.
  bool step_towards(double goal) {
    const Real bound = Real(1) / Real(std::clamp(goal, size() / max_ratio_, size() * max_ratio_));
    Node next;
    const auto accepts = [&](const CurvePoint<Real>& point) {
      if ((point.rate() > 0) != (current_.rate() > 0)) return false;
      next = examined(point);
      // Across a change of inertia only a short step can be trusted not to have changed branch.
      return next.symmetric_negatives == current_.symmetric_negatives || std::abs(size_of(next) / size() - 1) < 1e-3;
    };
    const Real& from = current_.parameter();
    if (!path_.step(current_, (std::min)(from, bound), (std::max)(from, bound), longest(), accepts)) return false;
    previous_ = std::exchange(current_, std::move(next));
    return true;
  }

  /// Where the smallest eigenvalue changed its sign in the last step, as a size of the group.
  std::optional<FamilyTurn> last_turn() const {
    const Node& low = size_of(previous_) < size() ? previous_ : current_;
    const Node& high = size_of(previous_) < size() ? current_ : previous_;
    if ((excess(low) > 0) == (excess(high) > 0)) return std::nullopt;
    // Newton's method fails between two such points only where the Hessian is singular, which is the root.
    const auto excess_at = [&](double n) {
      const Vector<Real> chord = high.at - low.at;
      const Real share = (Real(1) / Real(n) - low.parameter()) / (high.parameter() - low.parameter());
      const auto found = path_.solve(low.at + chord * share, path_.along_parameter(), chord, path_.length(chord));
      return found ? excess(examined(*found)) : 0.0;
    };
    boost::uintmax_t evaluations = 100;
    const auto bracket =
        boost::math::tools::toms748_solve(excess_at, size_of(low), size_of(high), excess(low), excess(high),
                                          boost::math::tools::eps_tolerance<double>(40), evaluations);
    return FamilyTurn{(bracket.first + bracket.second) / 2, excess(high) > 0};
  }

 private:
  struct Node : CurvePoint<Real> {
    Real smallest_eigenvalue{};
    Index symmetric_negatives = 0;  ///< of the symmetric sector; changes at a fold or a bifurcation
  };

  /// Only `max_ratio` limits a step.
  static Real longest() { return Real(1e12); }

  static double size_of(const Node& node) { return static_cast<double>(Real(1) / node.parameter()); }

  /// The smallest eigenvalue less a bound on its error, so that one that is zero by symmetry keeps its sign.
  static double excess(const Node& node) { return static_cast<double>(node.smallest_eigenvalue) - 1e-18; }

  Node examined(const CurvePoint<Real>& found) const {
    const RealBlockPoint<Real> point = equations_.point(found.at);
    const std::vector<Sector<Real>> sectors = block_hessian(BlockBasis<Real>(point.sizes), point).sectors();
    const Vector<Real> symmetric = symmetric_eigenvalues(sectors.front().matrix);
    Node node{found, symmetric(0), (symmetric.array() < Real(0)).count()};
    for (std::size_t s = 1; s < sectors.size(); ++s)
      node.smallest_eigenvalue = (std::min)(node.smallest_eigenvalue, symmetric_eigenvalues(sectors[s].matrix)(0));
    return node;
  }

  GrowingGroup<Real> equations_;
  Continuation<GrowingGroup<Real>> path_;
  double max_ratio_;
  Node previous_;
  Node current_;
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
    if (width == end) return family.status;
    detail::FamilyPath<Real> path(first.point, group, *std::prev(end) - others, options.max_ratio);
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
      const detail::RealBlockPoint<Real> exact = detail::polish_blocks(path.point(), 1e-9).point;
      const auto point = detail::cast_point<Scalar>(exact);
      reached[*width] = {*width,
                         point.sizes,
                         point.blocks,
                         point.within,
                         detail::rounded_loss<Scalar>(exact),
                         static_cast<Scalar>(path.smallest_eigenvalue())};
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
