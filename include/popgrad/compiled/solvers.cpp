// The part of popgrad::compiled with the landscapes and the solvers.
#include "popgrad/compiled/instances.hpp"

POPGRAD_SOLVER_INSTANCES()

namespace popgrad::detail {

template <int Alignment, int VectorBytes>
bool program_and_popgrad_compiled_must_share_march() {
  return true;
}

template bool program_and_popgrad_compiled_must_share_march<EIGEN_MAX_ALIGN_BYTES, EIGEN_IDEAL_MAX_ALIGN_BYTES>();

}  // namespace popgrad::detail
