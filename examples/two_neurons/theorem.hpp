/// The list of critical points of two students for two teachers of norm 1, with the loss and the index of each class.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "search.hpp"

namespace two_neurons {

/// γ, for teachers that are this many degrees apart.
inline Bounds half_angle(const Bounds& degrees) { return degrees * half_turn() / 360; }

/// A number of eigenvalues of the Hessian, in dimension d.
struct Count {
  int fixed = 0;
  int per_dimension = 0;

  int at(int d) const { return fixed + per_dimension * d; }
};

/// Along the teachers' sum, along their difference, and along any one direction at right angles to both.
using Student = std::array<Bounds, 3>;

struct CriticalClass {
  std::string name{};
  std::array<Student, 2> students{};  ///< one member; parallel students may share their sum in any positive ratio
  Bounds loss{};
  Count index{};    ///< negative eigenvalues
  Count nullity{};  ///< zero eigenvalues, which is also the dimension of the class
  int least_dimension = 2;
};

/// Whether tan γ < π − γ, which holds up to 127.52 degrees between the teachers.
inline bool is_narrow(const Bounds& gamma) { return sin(gamma) < (half_turn() - gamma) * cos(gamma); }

/// 1 for a negative number and 0 for a positive one.
inline int count_negative(const Bounds& curvature) {
  if (curvature.contains(0)) throw std::runtime_error("critical_points: the sign of a curvature is not proved");
  return curvature < 0 ? 1 : 0;
}

/// J at a critical point, from the sum of r T(e) over the students.
inline Bounds critical_loss(const Bounds& gamma, const Bounds& explained) {
  return (2 * half_turn() + 2 * kernel(Sloped{2 * gamma}).height.value - explained) / (4 * half_turn());
}

/// A single student that is critical at the angle s = 0 or π from the bisector.
struct OnBisector {
  OnBisector(const Bounds& s, const Bounds& gamma) {
    const Bounds t = teachers_plane(Sloped{s}, Sloped{gamma}).height.value;
    const int elsewhere = count_negative(t - 2 * sin(gamma));
    position = cos(s) * t / half_turn();
    explained = square(t) / half_turn();
    index = {count_negative(t - 4 * sin(gamma)) - 2 * elsewhere, elsewhere};
  }

  Bounds position;
  Bounds explained;
  Count index;
};

/// Splitting the student adds a negative eigenvalue in each of the d − 1 directions across the bisector.
inline CriticalClass parallel_pair(const std::string& name, const OnBisector& one, const Bounds& gamma) {
  const Student half{one.position / 2, 0, 0};
  const Count index{one.index.fixed - 1, one.index.per_dimension + 1};
  return {name, {half, half}, critical_loss(gamma, one.explained), index, {1, 0}};
}

/// Opposite students do not interact, up to second order.
inline CriticalClass opposite_pair(const OnBisector& a, const OnBisector& b, const Bounds& gamma) {
  return {"opposite",
          {Student{a.position, 0, 0}, Student{b.position, 0, 0}},
          critical_loss(gamma, a.explained + b.explained),
          {a.index.fixed + b.index.fixed, a.index.per_dimension + b.index.per_dimension}};
}

/// The m of the symmetric pair, once search 2 has shown that E₊(m, 0) is negative before it and positive after it.
inline Bounds symmetric_zero(Plane plane, const Bounds& gamma) {
  const auto last_with_sign = [&](int sign, double known, double other) {
    for (int step = 0; step < 52; ++step) {
      const double middle = (known + other) / 2;
      (sign * Equations(plane, {middle, 0, gamma}).sum.value > 0 ? known : other) = middle;
    }
    return known;
  };
  const double end = (half_turn() / 2).upper();
  return {last_with_sign(-1, 0, end), last_with_sign(1, end, 0)};
}

/// The pair in a mirror plane. Search 2 has shown that it has no negative curvature within that plane.
inline CriticalClass lifted_pair(const Bounds& gamma) {
  const Bounds m = symmetric_zero(mirror_plane, gamma);
  const Equations at(mirror_plane, {m, 0, gamma});
  const Bounds r = at.t_u / (half_turn() + at.h);
  const Bounds tilt = 2 * square(sin(gamma)) / (r * sqrt(1 - square(cos(gamma) * cos(m))));
  return {"lifted",
          {Student{r * cos(m), 0, r * sin(m)}, Student{r * cos(m), 0, -r * sin(m)}},
          critical_loss(gamma, 2 * r * at.t_u),
          {count_negative(-tilt) + count_negative(2 * (half_turn() - 2 * m) - tilt), 0},
          {-3, 1},
          3};
}

/// Whether the list is proved complete for each γ of the range that `is_narrow`.
inline bool list_is_complete(const Bounds& gammas) {
  return search_critical_points(teachers_plane, gammas).is_proof() &&
         search_critical_points(mirror_plane, gammas).is_proof();
}

/// Every critical point, up to the order of the students and rotations that fix the teachers.
/// Throws std::runtime_error if any part of the proof fails.
inline std::vector<CriticalClass> critical_points(const Bounds& gamma) {
  if (!is_narrow(gamma)) throw std::runtime_error("critical_points: the teachers are too far apart for this list");
  if (!list_is_complete(gamma)) throw std::runtime_error("critical_points: a search left a box open");
  const OnBisector ahead(0, gamma);
  const OnBisector behind(half_turn(), gamma);
  return {{"teachers", {Student{cos(gamma), sin(gamma), 0}, Student{cos(gamma), -sin(gamma), 0}}},
          lifted_pair(gamma),
          opposite_pair(ahead, behind, gamma),
          parallel_pair("parallel", ahead, gamma),
          parallel_pair("parallel, reversed", behind, gamma)};
}

}  // namespace two_neurons
