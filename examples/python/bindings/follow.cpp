#include "landscapes.hpp"
#include "popgrad/compiled/following.hpp"
#include "progress.hpp"

namespace popgrad::python {
namespace {

/// The argument `make_landscape`.
class LandscapeMaker {
 public:
  explicit LandscapeMaker(const Argument& argument) : function_(argument.object) {
    if (PyCallable_Check(function_.ptr()) == 0)
      argument.refuse("a function that takes a number and returns a landscape");
  }

  /// A ValueError is the landscape's refusal of the parameter, which `follow` must be able to tell from other errors.
  AnyLandscape operator()(double parameter) const {
    const WithGil held;
    try {
      return AnyLandscape({"follow", "the result of make_landscape", call(function_, py::make_tuple(parameter))});
    } catch (const py::error_already_set& error) {
      if (!error.matches(PyExc_ValueError)) throw;
      throw std::invalid_argument(py::str(error.value()));
    }
  }

 private:
  py::handle function_;
};

}  // namespace

void bind_follow(py::module_& module) {
  const FollowOptions<double> usual;
  define(
      module, "follow",
      [](const LandscapeMaker& make_landscape, const Array& point, double start, double stop,
         const std::optional<Matrix<double>>& direction, const std::optional<double>& back_to, double longest_step,
         Index max_steps, Watch& progress) {
        Branch<double> result =
            follow(make_landscape, point, start, stop,
                   {direction.value_or(Matrix<double>()), back_to, longest_step, max_steps, progress.callback()});
        if (result.status == Status::completed) progress.finish(std::abs(stop - start), std::abs(stop - start));
        return result;
      },
      "Follows the critical point near `point`, of the landscape `make_landscape(start)`, until the parameter is "
      "`stop`.\n"
      "It passes round folds, and reports them and the branch points. Returns a Branch.\n\n"
      "direction: leaves a branch point along it, as along one of an event's `directions`.\n"
      "back_to: where a branch that turns back ends; by default as far from `start` as `stop` is, on the other side.\n"
      "longest_step: as a share of the range of the parameter, and of the size of the network.\n"
      "progress: as in `descend`, counting the distance of the parameter from `start`.",
      "make_landscape"_a, "point"_a, "start"_a, "stop"_a, "direction"_a = py::none(), py::kw_only(),
      "back_to"_a = py::none(), "longest_step"_a = usual.longest_step, "max_steps"_a = usual.max_steps,
      "progress"_a = py::none());
}

}  // namespace popgrad::python
