/// Bounds on the loss and the smallest eigenvalue along the family, for ranges of whole widths.
#pragma once

#include <popgrad/certify/interval.hpp>

#include "branch.hpp"
#include "hessian.hpp"

namespace every_width {

struct Enclosure {
  Bounds scaled_loss;  ///< kJ
  Bounds smallest_eigenvalue;

  bool is_spurious_minimum() const { return scaled_loss > 0 && smallest_eigenvalue > 0; }
};

/// Holds for every whole k from `first` to `last`, which may be infinite. Both are whole, and at least 5.
/// Throws std::runtime_error, as `certify` does, if the processor flushes subnormal numbers.
inline Enclosure enclose(const Branch& branch, double first, double last) {
  popgrad::check_subnormals("enclose");
  const Bounds h = hull(h_of(last), h_of(first));
  const double middle = std::floor(1 + 1 / (h.midpoint() * h.midpoint()));
  // Beyond 2⁵³ doubles skip whole numbers.
  const bool can_split = first < last && middle < 0x1p52;
  constexpr double widest_range = 1e-3;
  constexpr double widest_bounds = 0.004;
  if (!can_split || h.width() < widest_range) {
    const Member<Bounds> member(h, branch.unknowns(h));
    const Enclosure found{member.scaled_loss(), ScaledHessian(member).smallest_eigenvalue()};
    if (!can_split || std::max(found.scaled_loss.width(), found.smallest_eigenvalue.width()) < widest_bounds) {
      return found;
    }
  }
  const double split = std::clamp(middle, first, last - 1);
  const Enclosure narrow = enclose(branch, first, split);
  const Enclosure wide = enclose(branch, split + 1, last);
  return {hull(narrow.scaled_loss, wide.scaled_loss), hull(narrow.smallest_eigenvalue, wide.smallest_eigenvalue)};
}

}  // namespace every_width
