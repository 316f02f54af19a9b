/// What a certificate says. docs/certificates.md gives the statements in full.
#pragma once

#include <ostream>
#include <string>

#include "popgrad/certify/interval.hpp"
#include "popgrad/core/fields.hpp"

namespace popgrad {

/// The manifold of a minimum is the set along which symmetries move it.
enum class Verdict {
  strict_minimum,    ///< exactly one critical point lies within the radius, and its Hessian is positive definite
  saddle,            ///< a critical point lies within the radius, and its Hessian has a negative eigenvalue
  undecided,         ///< nothing is claimed
  minimum_manifold,  ///< a local minimum lies within the radius; near it, all points off its manifold have more loss
  global_minimum,    ///< a point of loss exactly 0 lies within the radius, and no more is proved
};

inline const char* to_string(Verdict verdict) {
  constexpr const char* names[] = {"strict minimum", "saddle", "undecided", "minimum manifold", "global minimum"};
  return names[static_cast<int>(verdict)];
}

inline std::ostream& operator<<(std::ostream& stream, Verdict verdict) { return stream << to_string(verdict); }

struct CertifyOptions {
  /// Newton's method may move each student by this share of its own size. 0 takes the point as it is.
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
  /// At most 1e-9 wide, times the loss if that exceeds 1.
  Interval<Scalar> loss = Interval<Scalar>::whole();
  /// At most 1e-6 wide, likewise. For `minimum_manifold` it is the smallest across the manifold, and for
  /// `global_minimum` it holds all numbers.
  Interval<Scalar> smallest_eigenvalue = Interval<Scalar>::whole();
  std::string reason;  ///< why it is undecided
  /// The farthest that a student of the center is from the one given, as a share of its own size.
  Scalar moved = Scalar(0);

  POPGRAD_FIELDS(verdict, center, radius, loss, smallest_eigenvalue, reason, moved);
};

}  // namespace popgrad
