/// Means of products of the signs s_r = sign(u_r·x), for four unit vectors u_r and x ~ N(0, I).
///
/// Nearly parallel and nearly coplanar vectors are the usual case late in training. So everything is computed from
/// coordinates, never from cosines, and is exact to rounding for some vectors within a few ε of the given ones.
#pragma once

#include <algorithm>
#include <array>
#include <boost/math/quadrature/gauss.hpp>
#include <cmath>

#include "popgrad/core/angles.hpp"
#include "popgrad/simd/relu_lanes.hpp"

namespace popgrad::detail {

template <class Real>
using FourByFour = Eigen::Matrix<Real, 4, 4>;

/// Each pair out of four, followed by the other two.
inline constexpr std::array<int, 4> splits_of_four[] = {{0, 1, 2, 3}, {0, 2, 1, 3}, {0, 3, 1, 2},
                                                        {1, 2, 0, 3}, {1, 3, 0, 2}, {2, 3, 0, 1}};

/// The triangle R of a QR factorisation, by modified Gram–Schmidt, which overwrites the columns. Column j of R holds
/// the coordinates of column order[j]. With `pivots`, no entry exceeds the diagonal one of its row. The diagonal is
/// kept above ε, which puts the vectors in general position.
template <class Columns, class Real = typename Columns::Scalar>
FourByFour<Real> four_coordinates(Columns& columns, std::array<int, 4>& order, bool pivots) {
  FourByFour<Real> triangle = FourByFour<Real>::Zero();
  for (int j = 0; j < 4; ++j) {
    Real square = columns.col(order[j]).squaredNorm();
    for (int k = j + 1; pivots && j > 0 && k < 4; ++k) {
      const Real other = columns.col(order[k]).squaredNorm();
      if (other <= square) continue;
      square = other;
      std::swap(order[j], order[k]);
      triangle.col(j).swap(triangle.col(k));
    }
    triangle(j, j) = std::max(std::sqrt(square), epsilon<Real>());
    if (triangle(j, j) == epsilon<Real>()) continue;
    auto axis = columns.col(order[j]);
    axis *= 1 / triangle(j, j);
    for (int k = j + 1; k < 4; ++k) {
      triangle(j, k) = axis.dot(columns.col(order[k]));
      columns.col(order[k]) -= triangle(j, k) * axis;
    }
  }
  return triangle;
}

/// E[s_r s_s] = 1 − 2θ/π, from the chords |u_s − u_r| and |u_s + u_r|.
template <class Real>
Real mean_of_two_signs(Real difference, Real sum) {
  return 4 / pi<Real>() * std::atan((sum - difference) / (sum + difference));
}

/// Entry (a, b) is E[s_a s_b | the other two pre-activations are 0], for a pivoted triangle. The angle in it is the
/// supplement of that between rows a and b of the inverse. For coplanar vectors it depends on rounding, but pivoting
/// makes the computed inverse that of one nearby triangle, so that a sum which is continuous comes out right.
template <class Real>
FourByFour<Real> conditional_signs(const FourByFour<Real>& triangle) {
  const Eigen::Matrix<Real, 4, 1> inverse_diagonal = triangle.diagonal().cwiseInverse();
  FourByFour<Real> normals = FourByFour<Real>::Identity();
  for (int a = 3; a >= 0; --a) {
    for (int b = a + 1; b < 4; ++b) normals.col(a) -= triangle(a, b) * inverse_diagonal(a) * normals.col(b);
  }
  for (int a = 0; a < 4; ++a) normals.col(a) = normals.col(a).cwiseProduct(inverse_diagonal).normalized();
  FourByFour<Real> signs = FourByFour<Real>::Identity();
  for (int a = 0; a < 4; ++a) {
    for (int b = 0; b < a; ++b) {
      signs(a, b) = signs(b, a) =
          mean_of_two_signs((normals.col(a) + normals.col(b)).norm(), (normals.col(a) - normals.col(b)).norm());
    }
  }
  return signs;
}

/// E[s₀ s₁ s₂ s₃], which gives the volume of a spherical tetrahedron, as one integral of a bounded function.
///
/// s₀ s₁ is −1 where the part of x in the plane of u₀ and u₁ points into a wedge of their angle θ. Given that part's
/// direction e, the mean of s₂ s₃ over its length and over the rest of x is
///
///     1 − 2γ/π + (2/π) Σ (h/r) atan((h′ n − h n′ cos γ) / (r n′ sin γ)),      h = u·e,  r = √(h² + n²),
///
/// where n and n′ are the lengths of u₂ and u₃ outside the plane and γ is their angle there. The sum is over u = u₂,
/// u′ = u₃ and the reverse.
template <class Real>
class FourSigns {
 public:
  /// From an unpivoted triangle whose first two vectors are the closest pair, at an angle of at most π/2. The zeros of
  /// r then lie far from the wedge.
  explicit FourSigns(const FourByFour<Real>& u)
      : lengths_{u(2, 2), std::sqrt(u(2, 3) * u(2, 3) + u(3, 3) * u(3, 3))},
        cosine_(u(2, 3) / lengths_[1]),
        sine_(u(3, 3) / lengths_[1]),
        reach_(u(1, 1) / (1 + u(0, 1))),
        last_two_(mean_of_two_signs((u.col(3) - u.col(2)).norm(), (u.col(3) + u.col(2)).norm())) {
    // The wedge is e ∝ chord + t · bisector, for |t| ≤ reach = tan(θ/2).
    const Real half_cosine = 1 / std::sqrt(1 + reach_ * reach_);
    for (int r = 0; r < 2; ++r) {
      heights_[r] = half_cosine * (u(1, r + 2) - reach_ * u(0, r + 2));
      rises_[r] = half_cosine * (u(0, r + 2) + reach_ * u(1, r + 2));
    }
    // Both arctangents have their branch points where |start + t · direction|² = 0, at t = centre ± i · width.
    using Four = Eigen::Matrix<Real, 4, 1>;
    const Real area = u(2, 2) * u(3, 3);
    const Four start(heights_[1] * u(2, 2) - heights_[0] * u(2, 3), heights_[0] * u(3, 3), area, 0);
    const Four direction(rises_[1] * u(2, 2) - rises_[0] * u(2, 3), rises_[0] * u(3, 3), 0, area);
    centre_ = -start.dot(direction) / direction.squaredNorm();
    width_ = (start + centre_ * direction).norm() / direction.norm();
  }

  Real mean() const {
    const Real outside = std::atan2(cosine_, sine_) * 2 * std::atan(reach_);
    return last_two_ - 4 / (pi<Real>() * pi<Real>()) * (outside + integral(-reach_, reach_));
  }

 private:
  using Vec = Lanes<Real>;

  /// The sum over u, times dφ/dt for the angle φ of e.
  POPGRAD_INLINE Vec integrand(Vec t) const {
    const Vec stretch = multiply_add(t, t, Vec::all(1));
    const Vec h[] = {multiply_add(t, Vec::all(rises_[0]), Vec::all(heights_[0])),
                     multiply_add(t, Vec::all(rises_[1]), Vec::all(heights_[1]))};
    Vec sum = Vec::all(0);
    for (int u = 0; u < 2; ++u) {
      const Vec square = multiply_add(stretch, Vec::all(lengths_[u] * lengths_[u]), h[u] * h[u]);
      const Vec k =
          (h[1 - u] * Vec::all(lengths_[u] / lengths_[1 - u]) - h[u] * Vec::all(cosine_)) * Vec::all(1 / sine_);
      // atan(k/r) is π/2 less an angle whose 1 − |cos| is r²/(ρ (ρ + |k|)), where ρ² = k² + r².
      const Vec radius = sqrt(multiply_add(k, k, square));
      const Vec supplement = ReluTileKernel<Real>::pull(k, square / (radius * (radius + abs(k)))).other;
      sum = multiply_add(h[u] / sqrt(square), supplement - Vec::all(pi<Real>() / 2), sum);
    }
    return sum / stretch;
  }

  /// Boost's 15 nodes and their weights, in whole vectors.
  Real panel(Real left, Real right) const {
    static const Eigen::Matrix<Real, 16, 2> rule = [] {
      using Gauss = boost::math::quadrature::gauss<Real, 15>;
      Eigen::Matrix<Real, 16, 2> table;
      for (int n = 0; n < 8; ++n) {
        table(n + 8, 0) = -(table(n, 0) = Gauss::abscissa()[n]);
        table(n + 8, 1) = table(n, 1) = Gauss::weights()[n] / (n == 0 ? 2 : 1);
      }
      return table;
    }();
    const Real half = (right - left) / 2;
    Vec sum = Vec::all(0);
    for (int n = 0; n < 16; n += Vec::size) {
      const Vec t = multiply_add(Vec::load(&rule(n, 0)), Vec::all(half), Vec::all(left + half));
      sum = multiply_add(integrand(t), Vec::load(&rule(n, 1)), sum);
    }
    return half * sum.sum();
  }

  /// Gauss's rule, on panels that shrink towards the branch points. These lie outside the ellipse whose foci are a
  /// panel's ends and whose major axis is √2 panels long, so that n nodes leave an error of order (1 + √2)⁻²ⁿ. Branch
  /// points within rounding of the axis are a jump, and need only a break.
  Real integral(Real left, Real right) const {
    const auto distance = [&](Real t) { return std::sqrt((t - centre_) * (t - centre_) + width_ * width_); };
    const Real length = right - left;
    const Real to_left = distance(left);
    const Real to_right = distance(right);
    const Real rounding = 16 * epsilon<Real>();
    if (to_left + to_right < std::sqrt(Real(2)) * length && length > rounding) {
      if (left < centre_ && centre_ < right) return integral(left, centre_) + integral(centre_, right);
      if (std::min(to_left, to_right) > rounding) {
        const Real cut = to_left < to_right ? left + length / 5 : right - length / 5;
        return integral(left, cut) + integral(cut, right);
      }
    }
    return panel(left, right);
  }

  std::array<Real, 2> lengths_;    ///< n and n′
  Real cosine_;                    ///< cos γ
  Real sine_;                      ///< sin γ
  Real reach_;                     ///< tan(θ/2)
  Real last_two_;                  ///< E[s₂ s₃]
  std::array<Real, 2> heights_{};  ///< u·chord
  std::array<Real, 2> rises_{};    ///< u·bisector
  Real centre_ = 0;
  Real width_ = 0;
};

/// E[s₀ s₁ s₂ s₃] for the columns of `vectors`.
template <class Real>
Real mean_of_four_signs(FourByFour<Real> vectors) {
  std::array<int, 4> order{};
  Real shortest = 4;
  Real sign = 1;
  for (const auto& each : splits_of_four) {
    const Real side = vectors.col(each[0]).dot(vectors.col(each[1])) < 0 ? -1 : 1;
    const Real chord = (vectors.col(each[0]) - side * vectors.col(each[1])).squaredNorm();
    if (chord >= shortest) continue;
    shortest = chord;
    sign = side;
    order = each;
  }
  vectors.col(order[1]) *= sign;
  return sign * FourSigns<Real>(four_coordinates(vectors, order, false)).mean();
}

}  // namespace popgrad::detail
