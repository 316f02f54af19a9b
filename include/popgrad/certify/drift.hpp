/// How far the Hessian of plain ReLU can change near a point: step 1 of docs/certificates.md.
#pragma once

#include "popgrad/certify/interval_functions.hpp"

namespace popgrad::detail {

/// The sizes at an anchor on which the bound depends. One that is not set is unknown, and proves nothing.
template <class Real>
struct Drift {
  using Bounds = Interval<Real>;

  Bounds students = Bounds::whole();  ///< K
  Bounds shortest = Bounds::whole();  ///< a, the least norm of a student's weights
  Bounds top = Bounds::whole();       ///< A, the greatest size of a student's top weight
  Bounds total = Bounds::whole();     ///< S = Σ |c| |u| over students and teachers

  /// δ(r) ≥ ‖H(W) − H(anchor)‖ for all W whose students are each within r of the anchor's.
  Bounds operator()(const Bounds& r) const {
    if (!(r < shortest)) return {Real(0), infinity<Real>()};
    return 4 * top * (total + students * top * r) * r / square(shortest - r);
  }
};

}  // namespace popgrad::detail
