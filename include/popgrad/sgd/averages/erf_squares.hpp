/// The costly parts of erf's averages where all means are zero, with a student or a pair of them in each lane. They are
/// a second copy of TiltedLaw's formulas, and tested against the same quadrature.
#pragma once

#include <vector>

#include "popgrad/sgd/averages/error_averages.hpp"
#include "popgrad/simd/erf_lanes.hpp"

namespace popgrad::detail {

/// Sets slopes(i, p) to E[σ′(zᵢ) σ′(z_p)] = (2/π) det(I + Γ)^(−1/2), for the covariance Γ of the two.
template <class Real>
void erf_slopes_in_lanes(const ErrorLaw<Real>& law, Matrix<Real>& slopes) {
  using Vec = Lanes<Real>;
  const Matrix<Real>& gram = law.covariance;
  for (Index first = 0; first < law.students; first += Vec::size) {
    const Index present = std::min<Index>(Vec::size, law.students - first);
    Real entries[Vec::size] = {};
    for (Index lane = 0; lane < present; ++lane) entries[lane] = gram(first + lane, first + lane);
    const Vec scale = Vec::all(1) / sqrt(Vec::all(1) + Vec::load(entries));
    for (Index p = 0; p < gram.rows(); ++p) {
      if (first + Vec::size > gram.rows()) std::copy_n(&gram(first, p), present, entries);
      const Vec f = scale * Vec::load(first + Vec::size > gram.rows() ? entries : &gram(first, p));
      Real found[Vec::size];
      (Vec::all(2 / pi<Real>()) * scale / sqrt(Vec::all(1 + gram(p, p)) - f * f)).store(found);
      std::copy_n(found, present, &slopes(first, p));
    }
  }
}

/// Sets squares(i, k) to E[(e − constant)²] under the law that the students i and k tilt.
template <class Real>
void erf_squares_in_lanes(const ErrorLaw<Real>& law, Matrix<Real>& squares) {
  using Vec = Lanes<Real>;
  const Matrix<Real>& gram = law.covariance;
  const Index count = gram.rows();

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
    Vec sum = Vec::all(0);
    for (Index p = 0; p < count; ++p) {
      const Tilt own = tilts[p];
      const Real* const column = &gram(0, p);
      Vec row = Vec::all(0);
      for (Index q = 0; q <= p; ++q) {
        const Tilt& other = tilts[q];
        const Vec tilted = Vec::all(column[q]) - multiply_add(own.f, other.f, own.g * other.g);
        const Vec angle = arcsine(tilted * (own.inverse_spread * other.inverse_spread));
        row = multiply_add(Vec::all(q < p ? 2 * law.top(q) : law.top(q)), angle, row);
      }
      sum = multiply_add(Vec::all(law.top(p)), row, sum);
    }
    Real sums[Vec::size];
    (Vec::all(2 / pi<Real>()) * sum).store(sums);
    for (int lane = 0; lane < lanes; ++lane) *targets[lane] = sums[lane];
  }
}

}  // namespace popgrad::detail
