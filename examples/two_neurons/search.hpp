/// The two searches of docs/two_neurons.md, by branch and bound. The rules (a) to (g) bear the letters of that page.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "equations.hpp"

namespace two_neurons {

struct Search {
  std::optional<Box> open{};  ///< a tiny box that no rule settles, at which the search gave up
  long boxes = 0;

  bool is_proof() const { return !open; }
};

/// S′ on a range of angles.
inline Bounds pull_slope(Plane plane, const Bounds& angles, const Bounds& gamma) {
  return plane(variable(angles, 0), Sloped{gamma}).pull.slope[0];
}

/// (a) E₊ or E₋ has no zero, by its natural enclosure and its mean value form.
inline bool has_no_zero(Plane plane, const Box& box, const Equations& whole) {
  const Box middle{box[0].midpoint(), box[1].midpoint(), box[2].midpoint()};
  const Equations center(plane, middle);
  const auto avoids_zero = [&](const Sloped& f, Bounds mean_value) {
    for (std::size_t axis = 0; axis < box.size(); ++axis) mean_value += f.slope[axis] * (box[axis] - middle[axis]);
    return !intersection(f.value, mean_value).contains(0);
  };
  return avoids_zero(whole.sum, center.sum.value) || avoids_zero(whole.difference, center.difference.value);
}

/// (b) E₊/θ < 0. The box must reach θ = 0, for then cos 2m covers cos([0, θ]).
inline bool is_too_parallel(Plane plane, const Box& box, const Equations& whole) {
  const auto& [m, delta, gamma] = box;
  if (m > 0) return false;
  return (half_turn() + whole.h) * pull_slope(plane, hull(delta - m, delta + m), gamma) <
         (half_turn() - 2 * m) * cos(2 * m) * (whole.t_u + whole.t_v);
}

/// (c) A norm would be negative.
inline bool needs_a_negative_norm(const Equations& whole) {
  return half_turn() * whole.t_u < whole.h * whole.t_v || half_turn() * whole.t_v < whole.h * whole.t_u;
}

/// (d) At a zero, the loss would curve down in some direction.
inline bool curves_down(const Equations& whole) {
  const Bounds sum_m = (half_turn() - whole.h) * whole.sum.slope[m_axis];
  const Bounds sum_delta = (half_turn() - whole.h) * whole.sum.slope[delta_axis];
  const Bounds difference_m = (half_turn() + whole.h) * whole.difference.slope[m_axis];
  const Bounds difference_delta = (half_turn() + whole.h) * whole.difference.slope[delta_axis];
  const Bounds trace = sum_m + difference_delta;
  const Bounds mixed = sum_delta + difference_m;
  return trace + mixed < 0 || trace - mixed < 0 ||
         whole.sum.slope[m_axis] * whole.difference.slope[delta_axis] <
             whole.sum.slope[delta_axis] * whole.difference.slope[m_axis];
}

/// (e) Each zero has δ = 0, and there E₊ rises with m.
inline bool has_only_symmetric_zeros(const Box& box, const Equations& whole) {
  return box[delta_axis].contains(0) && whole.difference.slope[delta_axis] > 0 && whole.sum.slope[m_axis] > 0;
}

/// (f) The only zero is m = γ, δ = 0. That it is one is known only for the teachers' plane.
inline bool has_only_the_teachers(Plane plane, const Box& box, const Equations& whole) {
  const auto& [m, delta, gamma] = box;
  return plane == teachers_plane && has_only_symmetric_zeros(box, whole) &&
         Equations(plane, {hull(m, gamma), 0, gamma}).sum.slope[m_axis] > 0;
}

/// (g) E₊/(π − θ) > 0 for v ≥ 0 and θ < π, where u reaches up to π.
inline bool is_too_opposite(Plane plane, const Box& box, const Equations& whole) {
  const auto& [m, delta, gamma] = box;
  if (m + delta < half_turn()) return false;
  return -half_turn() * pull_slope(plane, hull(m + delta, half_turn()), gamma) >
         abs(half_turn() - 2 * m) * abs(whole.t_u + whole.t_v);
}

/// Bisects 0 ≤ m ≤ π/2, `deltas` and `gammas` until rule (a), rule (b) or `settles` holds on every box.
/// Throws std::domain_error unless 0 < γ < π/2, and std::runtime_error if the processor flushes subnormal numbers.
template <class Rules>
Search cover(Plane plane, const Bounds& deltas, const Bounds& gammas, const Rules& settles) {
  popgrad::check_subnormals("cover");
  if (!(gammas > 0 && gammas < half_turn() / 2)) {
    throw std::domain_error("cover: half the angle between the teachers must lie strictly between 0 and pi/2");
  }
  Search result;
  std::vector<Box> pending{{hull(Bounds(0), half_turn() / 2), deltas, gammas}};
  while (!pending.empty()) {
    Box box = pending.back();
    pending.pop_back();
    ++result.boxes;
    const Equations whole(plane, box);
    if (settles(box, whole) || has_no_zero(plane, box, whole) || is_too_parallel(plane, box, whole)) continue;
    // The choice of the cut affects only the time.
    const std::array<double, 3> sizes{box[m_axis].width(), box[delta_axis].width(), box[gamma_axis].width()};
    const auto axis = static_cast<std::size_t>(std::max_element(sizes.begin(), sizes.end()) - sizes.begin());
    if (sizes[axis] < 0x1p-24) {
      result.open = box;
      break;
    }
    const Bounds range = box[axis];
    for (const double end : {range.lower(), range.upper()}) {
      box[axis] = hull(Bounds(end), Bounds(range.midpoint()));
      pending.push_back(box);
    }
  }
  return result;
}

/// Search 1. A proof shows, for each γ, that the teachers are the only local minimum within the plane among students
/// that are neither zero nor parallel.
inline Search search_minima(Plane plane, const Bounds& gammas) {
  return cover(plane, hull(Bounds(0), half_turn()), gammas, [&](const Box& box, const Equations& whole) {
    return needs_a_negative_norm(whole) || curves_down(whole) || has_only_the_teachers(plane, box, whole);
  });
}

/// What the list of critical points has in a plane, apart from parallel and opposite students.
enum class Listed { nothing, symmetric_pair };

/// Search 2. A proof shows, for each γ at which S ≥ 0 on [0, π], that every zero with 0 ≤ δ < m < π/2 has δ = 0,
/// ∂E₊/∂m > 0 and ∂E₋/∂δ > 0. If nothing is listed, it shows that there is no such zero.
inline Search search_critical_points(Plane plane, const Bounds& gammas, Listed listed = Listed::symmetric_pair) {
  return cover(plane, hull(Bounds(0), half_turn() / 2), gammas, [&](const Box& box, const Equations& whole) {
    return box[delta_axis] > box[m_axis] || is_too_opposite(plane, box, whole) ||
           (listed == Listed::symmetric_pair && has_only_symmetric_zeros(box, whole));
  });
}

}  // namespace two_neurons
