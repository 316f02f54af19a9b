#include <variant>

#include "landscapes.hpp"
#include "popgrad/compiled/exploring.hpp"
#include "progress.hpp"

namespace popgrad::python {

namespace {

using Tolerance = std::optional<double>;

/// The argument `start` of a census. It gets a NumPy generator in place of the run's C++ engine, seeded from that.
struct Start {
  decltype(CensusOptions::start) draw;

  explicit Start(const Argument& argument) {
    if (argument.object.is_none()) return;
    if (PyCallable_Check(argument.object.ptr()) == 0) argument.refuse("a function of (run, generator), or None");
    const py::object numpy_random = py::module_::import("numpy.random");
    draw = [argument, generators = SharedObject(numpy_random)](Index run, std::mt19937_64& engine) {
      const WithGil held;
      const py::object generator = generators.call_method("default_rng", engine());
      return take<Matrix<double>>(
          {argument.function, "the result of start", call(argument.object, py::make_tuple(run, generator))});
    };
  }
};

/// The argument `method`: None, or an instance of a method's dataclass.
struct Method {
  std::variant<GradientDescent, Momentum, Adam, GradientFlow, TrustRegion> chosen;

  explicit Method(const Argument& argument) {
    if (argument.object.is_none() || takes<GradientDescent>(argument) || takes<Momentum>(argument) ||
        takes<Adam>(argument) || takes<GradientFlow>(argument) || takes<TrustRegion>(argument)) {
      return;
    }
    argument.refuse("popgrad.GradientDescent(), Momentum(), Adam(), GradientFlow() or TrustRegion()");
  }

 private:
  template <class Each>
  bool takes(const Argument& argument) {
    if (!py::isinstance(argument.object, python_class(name_of<Each>()))) return false;
    chosen = Each{};
    if constexpr (has_fields<Each>) chosen = take<Each>(argument);
    return true;
  }
};

DescentOptions descent_options(double step, double loss_target, const Tolerance& gradient_tolerance, Index max_steps) {
  DescentOptions options;
  options.step = step;
  options.loss_target = loss_target;
  options.gradient_tolerance = gradient_tolerance;
  options.max_steps = max_steps;
  return options;
}

CensusOptions start_options(Index students, std::uint64_t seed, const Start& start) {
  CensusOptions options;
  options.students = students;
  options.seed = seed;
  options.start = start.draw;
  return options;
}

void bind_census(py::module_& module) {
  const CensusOptions usual;
  define(
      module, "census",
      [](const AnyLandscape& landscape, Index students, Index runs, Index first_run, std::uint64_t seed, int threads,
         double step, double loss_target, const Tolerance& gradient_tolerance, Index max_steps, const Start& start,
         const Tolerance& class_tolerance, bool shortcuts, Watch& progress, const Method& method, bool keep_ends) {
        CensusOptions options = start_options(students, seed, start);
        options.runs = runs;
        options.first_run = first_run;
        const PythonParts python = landscape.python_parts();
        options.threads = threads == 0 && (python.activation || python.methods) ? 1 : threads;
        options.descent = descent_options(step, loss_target, gradient_tolerance, max_steps);
        options.class_tolerance = class_tolerance;
        options.shortcuts = shortcuts;
        options.keep_ends = keep_ends;
        options.progress = progress.callback();
        Census<double> result =
            std::visit([&](const auto& each) { return census(landscape, each, options); }, method.chosen);
        progress.finish(result.runs, runs);
        return result;
      },
      "Runs descent from `runs` seeded starts, and sorts the ends into classes. Returns a Census.\n\n"
      "students: the width; 0 for that of `start`, or else the teacher's.\n"
      "first_run: run r depends only on `seed` and r, so this cuts a census in shards for `merge`.\n"
      "threads: 0 for one on each available core, or just one for a landscape that calls Python. The result does not\n"
      "    depend on it.\n"
      "method, step, loss_target, gradient_tolerance, max_steps: for each run, as in `descend`. The shares depend on\n"
      "    the method.\n"
      "start: start(run, generator) returns a run's start, drawn from its own numpy.random.Generator. By default the\n"
      "    entries are independent N(0, 1/d).\n"
      "class_tolerance: ends are one class if their norms and directions agree to this; by default 1e-4.\n"
      "shortcuts: if False, each run is one call of `descend`.\n"
      "keep_ends: fills `ends` with a RunEnd for each run, the unfinished ones included.\n"
      "progress: as in `descend`, counting runs.",
      "landscape"_a, py::kw_only(), "students"_a = usual.students, "runs"_a = usual.runs,
      "first_run"_a = usual.first_run, "seed"_a = usual.seed, "threads"_a = usual.threads,
      "step"_a = usual.descent.step, "loss_target"_a = usual.descent.loss_target, "gradient_tolerance"_a = py::none(),
      "max_steps"_a = usual.descent.max_steps, "start"_a = py::none(), "class_tolerance"_a = py::none(),
      "shortcuts"_a = usual.shortcuts, "progress"_a = py::none(), "method"_a = py::none(),
      "keep_ends"_a = usual.keep_ends);
  define(
      module, "census_start",
      [](const AnyLandscape& landscape, Index run, Index students, std::uint64_t seed, const Start& start) {
        return census_start(landscape, start_options(students, seed, start), run);
      },
      "The start of one run of a census, to replay it with `descend` or `flow`.", "landscape"_a, "run"_a, py::kw_only(),
      "students"_a = usual.students, "seed"_a = usual.seed, "start"_a = py::none());
  define(
      module, "merge",
      [](const AnyLandscape& landscape, const Census<double>& first, const Census<double>& second) {
        return merge(landscape, first, second);
      },
      "Joins two adjacent shards of one census into what one call would have returned. Raises ValueError if\n"
      "their plans differ, or if one comes from another landscape.",
      "landscape"_a, "first"_a, "second"_a);
  module.def("_share", [](py::handle runs, py::handle unfinished, py::handle count) {
    Census<double> counted;
    counted.runs = take<Index>({"share", "runs", runs});
    counted.unfinished = take<Index>({"share", "unfinished", unfinished});
    return give(counted.share(take<Index>({"share", "count", count})));
  });
}

}  // namespace

void bind_solve(py::module_& module) {
  const DescentOptions usual;
  define(
      module, "descend",
      [](const AnyLandscape& landscape, const Array& students, double step, double loss_target,
         const Tolerance& gradient_tolerance, Index max_steps, Watch& progress, const Method& method,
         const std::vector<Index>& record_steps) {
        DescentOptions options = descent_options(step, loss_target, gradient_tolerance, max_steps);
        options.progress = progress.callback();
        options.record_steps = record_steps;
        Descent<double> result =
            std::visit([&](const auto& each) { return descend(landscape, students, each, options); }, method.chosen);
        progress.finish(result.steps, max_steps);
        return result;
      },
      "Descends from `students`, by default as W ← W − step · ∇J. Returns a Descent, whose status says why it "
      "stopped.\n\n"
      "method: GradientDescent(), Momentum() or Adam(); or GradientFlow() or TrustRegion(), which ignore `step`.\n"
      "step: for plain ReLU, keep it below 4/K.\n"
      "loss_target: stop as soon as the loss is below this.\n"
      "gradient_tolerance: converged below this times the gradient's unit, which for plain ReLU is the sum of all\n"
      "    neurons' norms; by default 1.1e-11.\n"
      "record_steps: the loss and the point are recorded after each of these numbers of steps, which ascend from 0.\n"
      "progress: a tqdm bar, or a function of (done, total) that may return False to stop. It hears of the first\n"
      "    step, then ten times a second, and at the end.",
      "landscape"_a, "students"_a, py::kw_only(), "step"_a = usual.step, "loss_target"_a = usual.loss_target,
      "gradient_tolerance"_a = py::none(), "max_steps"_a = usual.max_steps, "progress"_a = py::none(),
      "method"_a = py::none(), "record_steps"_a = py::tuple());
  define(
      module, "flow",
      [](const AnyLandscape& landscape, const Array& students, const std::vector<double>& times,
         const Tolerance& tolerance, Index max_steps, Watch& progress) {
        FlowOptions options;
        options.tolerance = tolerance;
        options.max_steps = max_steps;
        options.progress = progress.callback();
        Flow<double> result = flow(landscape, students, times, options);
        progress.finish(result.last_time, times.empty() ? 0 : times.back());
        return result;
      },
      "Follows W′ = −∇J from `students` at time 0. Returns a Flow, with the points and losses at the ascending "
      "`times`.\n\n"
      "tolerance: the error allowed in one step, relative to each neuron's norm; by default 3e-13.\n"
      "max_steps: from one of the times to the next.\n"
      "progress: as in `descend`, counting time.",
      "landscape"_a, "students"_a, "times"_a, py::kw_only(), "tolerance"_a = py::none(),
      "max_steps"_a = FlowOptions().max_steps, "progress"_a = py::none());
  define(
      module, "classify",
      [](const AnyLandscape& landscape, const Array& students, double polish_radius,
         const Tolerance& gradient_tolerance, const Tolerance& eigenvalue_tolerance) {
        ClassifyOptions options;
        options.polish_radius = polish_radius;
        options.gradient_tolerance = gradient_tolerance;
        options.eigenvalue_tolerance = eigenvalue_tolerance;
        return classify(landscape, students, options);
      },
      "Polishes `students` by Newton's method and names the kind of point. Returns a Classification.\n"
      "The answer rests on floating point; `certify` proves it.\n\n"
      "polish_radius: how far each neuron may move, as a share of its norm; 0 takes it as it is.\n"
      "gradient_tolerance: as in `descend`.\n"
      "eigenvalue_tolerance: an eigenvalue below this in size counts as zero; by default each is judged by its\n"
      "    own error, which follows from the gradient and the third derivative.",
      "landscape"_a, "students"_a, py::kw_only(), "polish_radius"_a = ClassifyOptions().polish_radius,
      "gradient_tolerance"_a = py::none(), "eigenvalue_tolerance"_a = py::none());
  bind_census(module);
}

}  // namespace popgrad::python
