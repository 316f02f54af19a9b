#include "landscapes.hpp"
#include "popgrad/compiled/exploring.hpp"

namespace popgrad::python {

void bind_check(py::module_& module) {
  const CheckOptions usual;
  define(
      module, "check_landscape",
      [](const AnyLandscape& landscape, const Array& point, Index directions, std::uint64_t seed) {
        return check_landscape(landscape, point, {directions, seed});
      },
      "Tests a landscape's derivatives against differences, and each of its traits, at `point`. Returns a\n"
      "LandscapeCheck. A false claim is a result, and raises nothing. Flat directions are tested in full only at a\n"
      "critical point.\n\n"
      "directions: the number of random directions for the differences, from 1 to 64.",
      "landscape"_a, "point"_a, py::kw_only(), "directions"_a = usual.directions, "seed"_a = usual.seed);
}

}  // namespace popgrad::python
