/// Stops the link of a program whose matrices are aligned differently from those of popgrad::compiled.
#pragma once

#include "popgrad/core/types.hpp"

namespace popgrad::detail {

/// Eigen allocates and frees a matrix according to its alignment, which follows -march, so a matrix cannot pass between
/// files that differ in it. The library defines this function for its own alignment, and any other fails to link.
template <int Alignment, int VectorBytes>
bool program_and_popgrad_compiled_must_share_march();

inline const bool shares_march =
    program_and_popgrad_compiled_must_share_march<EIGEN_MAX_ALIGN_BYTES, EIGEN_IDEAL_MAX_ALIGN_BYTES>();

}  // namespace popgrad::detail
