/// How far the Hessian can change near a point: step 1 of docs/certificates.md.
#pragma once

#include "popgrad/certify/interval_functions.hpp"

namespace popgrad::detail {

/// The networks that have certificates. None has biases.
struct NetworkForm {
  bool is_erf = false;  ///< or else ReLU
  bool trains_top = false;
};

/// The sizes at an anchor on which the bound depends. One that is not set is unknown, and proves nothing.
template <class Real>
struct Drift {
  using Bounds = Interval<Real>;

  NetworkForm form;
  Bounds students = Bounds::whole();  ///< K
  Bounds shortest = Bounds::whole();  ///< a, the least norm of a student's weights
  Bounds longest = Bounds::whole();   ///< L, the greatest
  Bounds top = Bounds::whole();       ///< A, the greatest size of a student's top weight
  Bounds total = Bounds::whole();     ///< S = Σ |c| |u| over students and teachers; for erf, Σ |c|

  /// δ(r) ≥ ‖H(W) − H(anchor)‖ for all W whose students are each within r of the anchor's. Under ReLU, W must have the
  /// anchor's top weights.
  Bounds operator()(const Bounds& r) const {
    if (form.is_erf) {
      const Bounds gain = form.trains_top ? top + r + 1 : top;
      const Bounds root = sqrt(students);
      return (6 * root * gain + 4 * (total + students * r)) * gain * root * r;
    }
    if (!(r < shortest)) return {Real(0), infinity<Real>()};
    const Bounds least = shortest - r;
    const Bounds mass = total + students * top * r;
    const Bounds of_weights = 4 * top * mass * r / square(least);
    if (!form.trains_top) return of_weights;
    const Bounds lengths = students * (longest + r);
    return of_weights + (lengths + 2 * (top * lengths + mass) / least) * r;
  }
};

}  // namespace popgrad::detail
