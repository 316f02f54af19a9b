#include "define.hpp"
#include "popgrad/compiled/certificates.hpp"
#include "popgrad/symmetry/find_blocks.hpp"
#include "progress.hpp"

namespace popgrad::python {

void bind_symmetry(py::module_& module) {
  using Point = BlockPoint<double>;
  module.attr("max_block_width") = max_block_width;
  module.attr("max_block_groups") = max_block_groups;
  module.attr("max_spectrum_width") = max_spectrum_width;

  overload<Point>(
      module, "loss", [](const Point& point) { return loss(point); },
      "The loss of a BlockPoint for the identity teacher, at a cost free of k.", "point"_a);
  overload<Point>(
      module, "gradient", [](const Point& point) { return gradient(point); },
      "The entries of a BlockPoint's k × k gradient, as a BlockPoint.", "point"_a);
  define(
      module, "to_dense", [](const Point& point) { return to_dense(point); },
      "The k × k students of a BlockPoint, group after group, for k up to 16384.", "point"_a);
  define(
      module, "find_blocks", [](const Array& students, double tolerance) { return find_blocks(students, tolerance); },
      "The BlockForm of k × k students with the largest groups, whatever the order of rows and columns. Entries\n"
      "within `tolerance` count as equal.",
      "students"_a, "tolerance"_a = 1e-6);
  define(
      module, "spectrum", [](const Point& point) { return spectrum(point); },
      "The distinct Eigenvalues of the k² × k² Hessian at a BlockPoint as it is, ascending.", "point"_a);
  overload<Point>(
      module, "newton",
      [](const Point& point, double radius) {
        NewtonOptions options;
        options.radius = radius;
        return newton(point, options);
      },
      "Newton's method among the block points of the same sizes, within `radius` times the point's norm.\n"
      "Returns a BlockNewton. What it finds is critical among all k × k matrices, and may be a saddle.",
      "point"_a, py::kw_only(), "radius"_a = NewtonOptions().radius);
  define(
      module, "follow_family",
      [](const Point& start, const std::vector<double>& widths, const std::optional<Index>& group, double max_ratio,
         Watch& progress) {
        FamilyOptions options;
        options.group = group;
        options.max_ratio = max_ratio;
        options.progress = progress.callback();
        Family<double> family = follow_family(start, widths, options);
        progress.finish(family.members.size(), widths.size());
        return family;
      },
      "Follows the critical point near the BlockPoint `start` to each of `widths`, whole or not. Returns a Family.\n\n"
      "group: the one whose size changes; by default the largest.\n"
      "max_ratio: one step changes that size by at most this factor.\n"
      "progress: as in `descend`, counting widths.",
      "start"_a, "widths"_a, py::kw_only(), "group"_a = py::none(), "max_ratio"_a = FamilyOptions().max_ratio,
      "progress"_a = py::none());
  module.def("_member_point", [](py::handle member) {
    return give(take<FamilyMember<double>>({"point", "self", member}).point());
  });
}

}  // namespace popgrad::python
