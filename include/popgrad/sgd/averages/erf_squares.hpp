/// The costly part of erf's averages where all means are zero, with a pair of students in each lane. It is a second
/// copy of TiltedLaw's formula, and tested against the same quadrature.
#pragma once

#include <vector>

#include "popgrad/sgd/averages/error_averages.hpp"
#include "popgrad/sgd/averages/lane_pair.hpp"
#include "popgrad/simd/erf_lanes.hpp"

namespace popgrad::detail {

/// Σ weights[n] asin cosines[n], of an even number of terms. Each arcsine has an error of a few ε, or if `are_small`
/// of a few ε times itself, which takes longer.
template <class Vec, class Real>
Vec arcsine_sum(const std::vector<Real>& weights, const std::vector<Vec>& cosines, bool are_small) {
  Vec sum = Vec::all(0);
  if (are_small) {
    for (std::size_t n = 0; n < cosines.size(); ++n) {
      sum = multiply_add(Vec::all(weights[n]), ErfValueLanes::pull(cosines[n]).self, sum);
    }
    return sum;
  }
  using Pair = LanePair<Vec>;
  Pair sums = Pair::all(0);
  for (std::size_t n = 0; n < cosines.size(); n += 2) {
    const Pair supplement = ReluTileKernel<Real>::pull(Pair{cosines[n], cosines[n + 1]}).other;
    sums = multiply_add(Pair{Vec::all(weights[n]), Vec::all(weights[n + 1])}, supplement - Pair::all(pi<Real>() / 2),
                        sums);
  }
  return sums.first + sums.second;
}

/// Sets squares(i, k) to E[(e − constant)²] under the law that the students i and k tilt.
template <class Real>
void erf_squares_in_lanes(const ErrorLaw<Real>& law, Matrix<Real>& squares) {
  using Vec = Lanes<Real>;
  const Matrix<Real>& gram = law.covariance;
  const Index count = gram.rows();
  std::vector<Real> weights(static_cast<std::size_t>(round_up(count * (count + 1) / 2, 2)));
  Real output = 0;
  for (Index p = 0, n = 0; p < count; ++p) {
    for (Index q = 0; q <= p; ++q) weights[n++] = (q < p ? 4 : 2) / pi<Real>() * law.top(p) * law.top(q);
    output += std::abs(law.top(p)) * std::clamp<Real>(gram(p, p), 0, 1);
  }
  const bool are_small = output < law.top.cwiseAbs().sum() / 64;
  std::vector<Vec> cosines(weights.size(), Vec::all(0));

  // The tilted covariance is gram − f fᵀ − g gᵀ. A row of these holds the columns i and k of `gram` for one lane.
  Matrix<Real> of_i = Matrix<Real>::Zero(Vec::size, count + 2);
  Matrix<Real> of_k = of_i;
  struct Tilt {
    Vec f, g, inverse_spread;
  };
  std::vector<Tilt> tilts(static_cast<std::size_t>(count));
  for (Index i = 0, k = 0; i < law.students;) {
    allow_interrupt();
    Real* targets[Vec::size];
    int lanes = 0;
    for (; lanes < Vec::size && i < law.students; ++lanes) {
      for (Index p = 0; p < count; ++p) {
        of_i(lanes, p) = gram(p, i);
        of_k(lanes, p) = gram(p, k);
      }
      of_i(lanes, count) = gram(i, i);
      of_i(lanes, count + 1) = gram(k, i);
      of_k(lanes, count) = gram(k, k);
      targets[lanes] = &squares(i, k);
      k = k < i ? k + 1 : 0;
      if (k == 0) ++i;
    }
    const Vec one = Vec::all(1);
    const Vec f_scale = one / sqrt(one + Vec::load(&of_i(0, count)));
    const Vec shared = f_scale * Vec::load(&of_i(0, count + 1));
    const Vec g_scale = one / sqrt(one + Vec::load(&of_k(0, count)) - shared * shared);
    for (Index p = 0; p < count; ++p) {
      const Vec f = f_scale * Vec::load(&of_i(0, p));
      const Vec g = g_scale * (Vec::load(&of_k(0, p)) - shared * f);
      const Vec inverse = one / sqrt(Vec::all(1 + gram(p, p)) - multiply_add(f, f, g * g));
      tilts[p] = {f, g, inverse};
    }
    Vec* next = cosines.data();
    for (Index p = 0; p < count; ++p) {
      const Vec f = tilts[p].f;
      const Vec g = tilts[p].g;
      const Vec inverse = tilts[p].inverse_spread;
      const Real* column = &gram(0, p);
      for (const Tilt *other = tilts.data(), *last = other + p; other <= last; ++other) {
        const Vec tilted = Vec::all(*column++) - multiply_add(f, other->f, g * other->g);
        *next++ = tilted * (inverse * other->inverse_spread);
      }
    }
    Real sums[Vec::size];
    arcsine_sum(weights, cosines, are_small).store(sums);
    for (int lane = 0; lane < lanes; ++lane) *targets[lane] = sums[lane];
  }
}

}  // namespace popgrad::detail
