#include "popgrad/compiled/alignment.hpp"

namespace popgrad::detail {

template <int Alignment, int VectorBytes>
bool program_and_popgrad_compiled_must_share_march() {
  return true;
}

template bool program_and_popgrad_compiled_must_share_march<EIGEN_MAX_ALIGN_BYTES, EIGEN_IDEAL_MAX_ALIGN_BYTES>();

}  // namespace popgrad::detail
