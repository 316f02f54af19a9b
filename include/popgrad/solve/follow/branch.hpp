/// The options and the result of `follow`.
#pragma once

#include "popgrad/core/fields.hpp"
#include "popgrad/solve/status.hpp"

namespace popgrad {

template <class Scalar = double>
struct FollowOptions {
  /// Shaped like the point, which is then a branch point. The new branch leaves it along this direction.
  Matrix<Scalar> direction{};
  /// A branch that turns back ends at this parameter: `start`, or one on its far side from `stop`. By default it is as
  /// far from `start` as `stop` is.
  std::optional<double> back_to{};
  /// The longest step, as a share of the range of the parameter and of the size of the network.
  double longest_step = 0.02;
  Index max_steps = 10'000;
  /// Called before every step, with the distance of the parameter from `start`, and that of `stop`.
  ProgressCallback progress{};
};

enum class EventKind {
  fold,    ///< the parameter turns, and the index changes
  branch,  ///< another branch crosses this one
};

inline const char* to_string(EventKind kind) { return kind == EventKind::fold ? "fold" : "branch"; }

inline std::ostream& operator<<(std::ostream& stream, EventKind kind) { return stream << to_string(kind); }

template <class Scalar>
struct BranchEvent {
  double parameter = 0;
  Matrix<Scalar> point;
  Scalar loss{};
  std::vector<Matrix<Scalar>> directions;  ///< those that lose their curvature here; orthonormal, shaped like the point
  EventKind kind = EventKind::fold;

  POPGRAD_FIELDS(parameter, point, loss, directions, kind);
};

/// The lists have an entry for each step and for each event, in the order of the branch.
template <class Scalar>
struct Branch {
  std::vector<double> parameters;
  std::vector<Matrix<Scalar>> points;
  std::vector<Scalar> losses;
  std::vector<Index> indices;  ///< how many eigenvalues are negative beyond their error
  std::vector<BranchEvent<Scalar>> events;
  Status status = Status::lost;
  std::string reason;  ///< why it did not reach `stop`

  POPGRAD_FIELDS(parameters, points, losses, indices, events, status, reason);
};

}  // namespace popgrad
