#include "landscapes.hpp"
#include "popgrad/compiled/exploring.hpp"
#include "progress.hpp"

namespace popgrad::python {

void bind_explore(py::module_& module) {
  define(
      module, "lowest_modes",
      [](const AnyLandscape& landscape, const Array& point, Index count, const std::optional<double>& tolerance,
         Index max_steps, Watch& progress) {
        return lowest_modes(landscape, point, count, {tolerance, max_steps, progress.callback()});
      },
      "The `count` lowest eigenvalues of the Hessian, each as often as it occurs, with their directions. Returns "
      "Modes.\n"
      "A large Hessian is never formed.\n\n"
      "tolerance: a mode has converged when ‖H u − λ u‖ is below this times ‖H‖; by default 1.1e-11.\n"
      "progress: as in `descend`.",
      "landscape"_a, "point"_a, "count"_a, py::kw_only(), "tolerance"_a = py::none(),
      "max_steps"_a = ModeOptions().max_steps, "progress"_a = py::none());
  define(
      module, "newton",
      [](const AnyLandscape& landscape, const Array& point, double radius) {
        return newton(landscape, point, {radius});
      },
      "The critical point of any index that is nearest to `point`, with each neuron within `radius` times its\n"
      "norm. Returns a Newton.",
      "landscape"_a, "point"_a, py::kw_only(), "radius"_a = NewtonOptions().radius);
  define(
      module, "split", [](const AnyLandscape& landscape, const Array& point) { return split(landscape, point); },
      "Makes two neurons of the one whose splitting lowers the loss most steeply. Returns a Split, whose `neuron` is "
      "-1\n"
      "if no split lowers it. The top weights must be trained, or the activation homogeneous.",
      "landscape"_a, "point"_a);
  const BarrierOptions usual;
  define(
      module, "barrier",
      [](const AnyLandscape& landscape, const Array& start, const Array& end, Index points, Index attempts,
         std::uint64_t seed, bool match_neurons, Watch& progress) {
        Barrier<double> result =
            barrier(landscape, start, end, {points, attempts, seed, progress.callback(), match_neurons});
        if (result.status != Status::stopped) progress.finish(attempts, attempts);
        return result;
      },
      "Matches the neurons of `end` to those of `start`, finds a path of least height between them, and polishes each\n"
      "of its tops to a saddle of index 1. Returns a Barrier. The search is local, so a lower path may exist.\n\n"
      "points: the number of points on the path, with its ends; doubled, at most twice, if a top is not resolved.\n"
      "attempts: so many paths are relaxed, and the lowest is kept.\n"
      "match_neurons: if False, each neuron goes to the same column of `end`.\n"
      "progress: as in `descend`, counting attempts.",
      "landscape"_a, "start"_a, "end"_a, py::kw_only(), "points"_a = usual.points, "attempts"_a = usual.attempts,
      "seed"_a = usual.seed, "match_neurons"_a = usual.match_neurons, "progress"_a = py::none());
}

}  // namespace popgrad::python
