/// What a certificate says, and the step from enclosures at one point to a statement about a critical point near it.
/// docs/certificates.md gives the argument in full.
#pragma once

#include <ostream>
#include <stdexcept>
#include <string>

#include "popgrad/certify/eigenvalue_bounds.hpp"
#include "popgrad/certify/interval.hpp"
#include "popgrad/core/fields.hpp"

namespace popgrad {

enum class Verdict {
  strict_minimum,  ///< exactly one critical point lies within the radius, and its Hessian is positive definite
  saddle,          ///< a critical point lies within the radius, and its Hessian has a negative eigenvalue
  undecided,       ///< nothing is claimed
};

inline const char* to_string(Verdict verdict) {
  constexpr const char* names[] = {"strict minimum", "saddle", "undecided"};
  return names[static_cast<int>(verdict)];
}

inline std::ostream& operator<<(std::ostream& stream, Verdict verdict) { return stream << to_string(verdict); }

struct CertifyOptions {
  /// Newton's method may move the point by this share of its norm. 0 takes the point as it is.
  double polish_radius = 0.01;
};

/// A proved statement about a critical point. `Center` is a matrix or a BlockPoint. If the verdict is `undecided`, the
/// radius is infinite and the intervals hold all numbers.
template <class Center>
struct Certificate {
  using Scalar = typename Center::Scalar;

  Verdict verdict = Verdict::undecided;
  Center center;
  /// A point is within the radius if each of its students is that near to the center's. The verdict also holds for half
  /// and for twice this radius, so it may be rounded either way.
  Scalar radius = std::numeric_limits<Scalar>::infinity();
  /// At most 1e-9 wide. A loss above 1e6, where doubles lie too far apart for that, has 15 digits.
  Interval<Scalar> loss = Interval<Scalar>::whole();
  /// At most 1e-6 wide, or again 15 digits.
  Interval<Scalar> smallest_eigenvalue = Interval<Scalar>::whole();
  std::string reason;  ///< why it is undecided

  POPGRAD_FIELDS(verdict, center, radius, loss, smallest_eigenvalue, reason);
};

namespace detail {

/// Enclosures at one point, the anchor, which may have more digits than the center.
template <class Real>
struct Evidence {
  Interval<Real> loss;
  Interval<Real> gradient_norm;
  Interval<Real> smallest_eigenvalue;
  /// The Hessian has no eigenvalue smaller than this in size: at a block point, none on the block-symmetric matrices.
  Real gap;
  Interval<Real> shortest;  ///< a, the least norm of a student
  Interval<Real> total;     ///< S, the sum of the norms of students and teachers
  Interval<Real> students;  ///< K
  Interval<Real> offset;    ///< the farthest that a student of the center is from the anchor's

  /// Bounds ‖H(W) − H(anchor)‖ over all W whose students are each within r of the anchor's.
  Interval<Real> drift(const Interval<Real>& r) const {
    if (!(r < shortest)) return {Real(0), infinity<Real>()};
    return 4 * (total + students * r) * r / square(shortest - r);
  }
};

/// The widths that are asked of enclosures, below the promised ones because their ends are then rounded outward.
inline constexpr double loss_width = 1e-10;
inline constexpr double eigenvalue_width = 5e-7;

template <class Real>
bool is_tight(const Interval<Real>& x, double width) {
  return x.width() <= width || x.width() <= ldexp(abs(x).lower(), -54);
}

/// Checks the options, and that the processor does not flush tiny numbers to zero, which no macro can tell.
inline void check_certifiable(const CertifyOptions& options) {
  check_nonnegative_option("certify", "polish_radius", options.polish_radius);
  volatile double tiny = (std::numeric_limits<double>::min)();
  tiny = tiny / 2;
  if (tiny * 2 != (std::numeric_limits<double>::min)()) {
    throw std::runtime_error(
        "certify: the processor flushes subnormal numbers to zero, which makes intervals unsound; "
        "is the program, or a library that it loads, linked with -ffast-math?");
  }
}

template <class Center, class... Parts>
Certificate<Center> undecided(const Center& center, const Parts&... reason) {
  Certificate<Center> certificate;
  certificate.center = center;
  certificate.reason = concatenate(reason...);
  return certificate;
}

template <class Center>
Certificate<Center> no_critical_point(const Center& center, const CertifyOptions& options) {
  return undecided(center, "Newton's method found no critical point within polish_radius, ", options.polish_radius,
                   " of the point's norm");
}

/// The verdict on a critical point whose students are known to lie within `reach` of the anchor's.
template <class Center, class Real, class Scalar = typename Center::Scalar>
Certificate<Center> judge(const Center& center, const Evidence<Real>& at, const Interval<Real>& reach,
                          const Interval<Scalar>& loss) {
  using Bounds = Interval<Real>;
  using Rounded = Interval<Scalar>;
  const Bounds eigenvalue = at.smallest_eigenvalue + plus_or_minus(at.drift(reach));
  if (eigenvalue.contains(0) || !is_tight(eigenvalue, eigenvalue_width)) {
    return undecided(center, "of the smallest eigenvalue it is only known that it is in ", Rounded(eigenvalue));
  }
  // A center that is exactly critical needs no radius at all, and gets a small positive one for its uniqueness.
  Bounds needed = reach + at.offset;
  if (needed == 0) needed = lesser(at.shortest * 0x1p-54, at.gap * square(at.shortest) / (64 * at.total));
  const Scalar radius = Rounded(2 * needed).upper();
  if (eigenvalue < 0) return {Verdict::saddle, center, radius, loss, Rounded(eigenvalue), {}};

  // A strictly convex function has at most one critical point.
  if (is_finite(radius) && at.smallest_eigenvalue > at.drift(2 * Bounds(Rounded(radius)) + at.offset)) {
    return {Verdict::strict_minimum, center, radius, loss, Rounded(eigenvalue), {}};
  }
  return undecided(center, "the Hessian is not shown to be positive definite as far as the radius, ", radius,
                   "; its smallest eigenvalue is in ", Rounded(eigenvalue), " and the shortest student's norm in ",
                   Rounded(at.shortest));
}

/// With γ ≥ |∇J| and μ = gap, W ↦ W − H(anchor)⁻¹ ∇J(W) contracts the ball of radius ρ = 2γ/μ if the Hessian drifts by
/// at most μ/2 there. Its fixed point is critical, and its loss is within 3γρ of the anchor's.
template <class Center, class Real>
Certificate<Center> conclude(const Center& center, const Evidence<Real>& at) {
  using Bounds = Interval<Real>;
  using Rounded = Interval<typename Center::Scalar>;
  if (!(at.gap > 0)) {
    return undecided(center, "the Hessian may be singular, so the critical point may not be isolated; ",
                     "its smallest eigenvalue is in ", Rounded(at.smallest_eigenvalue));
  }
  const Bounds reach = 2 * at.gradient_norm / at.gap;
  if (!(2 * at.drift(reach) <= at.gap)) {
    return undecided(center, "the gradient is too large to prove a critical point; its norm is in ",
                     Rounded(at.gradient_norm), " and the shortest student's in ", Rounded(at.shortest));
  }
  const Bounds loss = intersection(at.loss + plus_or_minus(3 * at.gradient_norm * reach), {Real(0), infinity<Real>()});
  if (!is_tight(loss, loss_width)) {
    return undecided(center, "of the loss it is only known that it is in ", Rounded(loss));
  }
  return judge(center, at, reach, Rounded(loss));
}

}  // namespace detail
}  // namespace popgrad
