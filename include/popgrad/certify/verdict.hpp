/// From enclosures at one point, the anchor, to a statement about a critical point near it: steps 2 to 4 of
/// docs/certificates.md. The anchor may have more digits than the center. What is not set is unknown, and proves
/// nothing.
#pragma once

#include <string>

#include "popgrad/certify/drift.hpp"
#include "popgrad/certify/eigenvalue_bounds.hpp"
#include "popgrad/certify/output.hpp"

namespace popgrad::detail {

/// At the anchor, in the coordinates that are left free to look for a critical point.
template <class Real>
struct Evidence {
  Interval<Real> loss = Interval<Real>::whole();
  Interval<Real> gradient_norm = Interval<Real>::whole();
  Real gap{0};  ///< no eigenvalue of the Hessian is smaller than this in size
  Drift<Real> drift;
};

/// Unless there is a `failure`, a critical point of this loss has each student within `reach` of the anchor's.
template <class Real>
struct Existence {
  Interval<Real> reach = Interval<Real>::whole();
  Interval<Real> loss = Interval<Real>::whole();
  std::string failure;
};

/// The whole Hessian at the anchor.
template <class Real>
struct Curvature {
  Interval<Real> smallest = Interval<Real>::whole();
  Index flat = 0;                                   ///< the dimension of the critical point's orbit under symmetries
  Interval<Real> across = Interval<Real>::whole();  ///< the eigenvalue that has `flat` others below it
  Drift<Real> drift;
  Interval<Real> offset = Interval<Real>::whole();  ///< the farthest that a student of the center is from the anchor's
};

/// The widths that are asked of enclosures, below the promised ones because their ends are then rounded outward.
inline constexpr double loss_width = 1e-10;
inline constexpr double eigenvalue_width = 5e-7;

/// Students that agree to this are merged, if the proof fails without.
inline constexpr double group_tolerance = 1e-6;

inline constexpr const char* no_gap = "an eigenvalue of the Hessian cannot be told from 0";

/// A minimum with nearly parallel students can have a saddle of parallel ones beside it, which was not asked about.
inline constexpr const char* another_saddle =
    "the saddle of the merged students may be another point than the one given";

template <class Scalar>
std::string unknown_eigenvalue(const Interval<Scalar>& bounds, bool is_across) {
  return concatenate("of the smallest eigenvalue", is_across ? " across the symmetries" : "",
                     " it is only known that it is in ", bounds);
}

template <class Real>
bool is_tight(const Interval<Real>& x, double width) {
  return x.width() <= width || x.width() <= ldexp(abs(x).lower(), -54);
}

inline void check_certifiable(const CertifyOptions& options) {
  check_nonnegative_option("certify", "polish_radius", options.polish_radius);
  check_subnormals("certify");
}

template <class Center, class... Parts>
Certificate<Center> undecided(const Center& center, const Parts&... reason) {
  Certificate<Center> certificate;
  certificate.center = center;
  certificate.reason = concatenate(reason...);
  return certificate;
}

template <class Center, class... Parts>
Certificate<Center> no_critical_point(const Center& center, const CertifyOptions& options, const Parts&... more) {
  return undecided(center, "Newton's method found no critical point within polish_radius, ", options.polish_radius,
                   " of each student's size", more...);
}

/// With γ ≥ |∇J| and μ = gap, W ↦ W − H(anchor)⁻¹ ∇J(W) contracts the ball of radius ρ = 2γ/μ if the Hessian drifts by
/// at most μ/2 there. Its fixed point is critical, and its loss is within 3γρ of the anchor's.
template <class Real>
Existence<Real> prove_existence(const Evidence<Real>& at) {
  using Bounds = Interval<Real>;
  using Rounded = Interval<double>;
  const auto failed = [](const auto&... reason) {
    return Existence<Real>{Bounds::whole(), Bounds::whole(), concatenate(reason...)};
  };
  if (!(at.gap > 0)) return failed(no_gap);
  const Bounds reach = 2 * at.gradient_norm / at.gap;
  if (!(2 * at.drift(reach) <= at.gap)) {
    return failed("the gradient is too large to prove a critical point; its norm is in ", Rounded(at.gradient_norm),
                  ", the shortest student's in ", Rounded(at.drift.shortest), ", and an eigenvalue may be as small as ",
                  at.gap);
  }
  const Bounds loss = intersection(at.loss + plus_or_minus(3 * at.gradient_norm * reach), {Real(0), infinity<Real>()});
  if (!is_tight(loss, loss_width)) return failed("of the loss it is only known that it is in ", Rounded(loss));
  return {reach, loss, {}};
}

/// What kind of critical point it is.
template <class Center, class Real, class Scalar = typename Center::Scalar>
Certificate<Center> judge(const Center& center, const Existence<Real>& found, const Curvature<Real>& at) {
  using Bounds = Interval<Real>;
  using Rounded = Interval<Scalar>;
  if (!found.failure.empty()) return undecided(center, found.failure);
  const Bounds change = plus_or_minus(at.drift(found.reach));
  const bool is_saddle = at.smallest + change < 0;
  const Bounds eigenvalue = (is_saddle ? at.smallest : at.across) + change;
  if (!(is_saddle || eigenvalue > 0) || !is_tight(eigenvalue, eigenvalue_width)) {
    return undecided(center, unknown_eigenvalue(Rounded(eigenvalue), at.flat > 0 && !is_saddle));
  }
  // A center that is exactly critical needs no radius at all, and gets a small positive one for its uniqueness.
  Bounds needed = found.reach + at.offset;
  if (needed == 0) {
    needed = at.drift.shortest * 0x1p-54;
    needed = lesser(needed, needed * abs(eigenvalue).lower() / (16 * at.drift(needed)));
  }
  const Scalar radius = Rounded(2 * needed).upper();
  if (!is_finite(radius)) return undecided(center, "the distance of the critical point has no bound");
  const auto proved = [&](Verdict verdict) {
    return Certificate<Center>{verdict, center, radius, Rounded(found.loss), Rounded(eigenvalue), {}};
  };
  if (is_saddle) return proved(Verdict::saddle);
  if (at.flat > 0) return proved(Verdict::minimum_manifold);

  // A strictly convex function has at most one critical point.
  if (at.smallest > at.drift(2 * Bounds(Rounded(radius)) + at.offset)) return proved(Verdict::strict_minimum);
  return undecided(center, "the Hessian is not shown to be positive definite as far as the radius, ", radius,
                   "; its smallest eigenvalue is in ", Rounded(eigenvalue), " and the shortest student's norm in ",
                   Rounded(at.drift.shortest));
}

}  // namespace popgrad::detail
