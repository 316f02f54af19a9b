/// The two equations that are left for two students in a plane through the teachers' bisector, as derived in
/// docs/two_neurons.md. The teachers have norm 1, and lie at the angle γ on either side of the bisector.
#pragma once

#include "sloped.hpp"

namespace two_neurons {

inline const Bounds& half_turn() {
  static const Bounds pi = 4 * atan(Bounds(1));
  return pi;
}

/// A function of an angle, and minus its derivative in that angle.
struct Potential {
  Sloped height{};
  Sloped pull{};
};

/// H and P = −H′ for |x| ≤ 2π. With A = |π − |x||, H = A cos x + |sin x|, P = A sin x and P′ = A cos x − |sin x|. All
/// three are continuous, so the mean value theorem holds across parallel and opposite pairs.
inline Potential kernel(const Sloped& x) {
  const Bounds rest = abs(half_turn() - abs(x.value));
  const Bounds sine = sin(x.value);
  const Bounds even = rest * cos(x.value);
  return {chain(x, even + abs(sine), -rest * sine), chain(x, rest * sine, even - abs(sine))};
}

/// T and S = −T′ for a student at the angle s from the bisector, within one plane. T must be even in s.
using Plane = Potential (*)(const Sloped& s, const Sloped& gamma);

inline Potential teachers_plane(const Sloped& s, const Sloped& gamma) {
  const Potential near = kernel(s - gamma);
  const Potential far = kernel(s + gamma);
  return {near.height + far.height, near.pull + far.pull};
}

/// A plane at right angles to that of the teachers. Both are at the angle φ from the student, with
/// x = cos φ = cos γ cos s. As a function of x, H has the derivatives π − φ and 1/sin φ.
inline Potential mirror_plane(const Sloped& s, const Sloped& gamma) {
  const Bounds sin_s = sin(s.value);
  const Bounds cos_s = cos(s.value);
  const Bounds sin_gamma = sin(gamma.value);
  const Sloped cos_gamma = chain(gamma, cos(gamma.value), -sin_gamma);
  const Sloped x = cos_gamma * chain(s, cos_s, -sin_s);
  const Sloped across = cos_gamma * chain(s, sin_s, cos_s);
  const Bounds sin_phi = sqrt(square(sin_gamma) + square(across.value));
  const Bounds rest = atan2(sin_phi, -x.value);
  return {chain(x, 2 * (rest * x.value + sin_phi), 2 * rest), chain(x, 2 * rest, 2 / sin_phi) * across};
}

/// The students are at the angles u = m + δ and −v = δ − m from the bisector, so θ = 2m lies between them.
enum Axis : std::size_t { m_axis, delta_axis, gamma_axis };
using Box = std::array<Bounds, 3>;

struct Equations {
  Equations(Plane plane, const Box& box) {
    const Sloped m = variable(box[m_axis], m_axis);
    const Sloped delta = variable(box[delta_axis], delta_axis);
    const Sloped gamma = variable(box[gamma_axis], gamma_axis);
    const Potential mutual = kernel(m + m);
    const Potential first = plane(m + delta, gamma);
    const Potential second = plane(m - delta, gamma);
    const Sloped pi{half_turn()};
    h = mutual.height.value;
    t_u = first.height.value;
    t_v = second.height.value;
    sum = (pi + mutual.height) * (first.pull + second.pull) - mutual.pull * (first.height + second.height);
    difference = (pi - mutual.height) * (first.pull - second.pull) + mutual.pull * (first.height - second.height);
  }

  Bounds h;           ///< H(θ)
  Bounds t_u;         ///< T(u)
  Bounds t_v;         ///< T(v)
  Sloped sum;         ///< E₊
  Sloped difference;  ///< E₋
};

}  // namespace two_neurons
