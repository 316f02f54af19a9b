
#include "popgrad/compiled/sgd.hpp"
#include "landscapes.hpp"
#include "progress.hpp"
#include "record_arrays.hpp"

namespace popgrad::python {
namespace {

/// The arguments `schedule` and `shares`: None, or a function of the step's number or of the time.
template <class Result, class Time>
struct Control {
  std::function<Result(Time)> at;

  explicit Control(const Argument& argument) {
    if (argument.object.is_none()) return;
    if (PyCallable_Check(argument.object.ptr()) == 0) {
      argument.refuse(std::is_integral_v<Time> ? "a function of the step's number, or None"
                                               : "a function of the time, or None");
    }
    at = [argument, name = "the result of " + argument.name](Time time) {
      const WithGil held;
      const py::object result = call(argument.object, py::make_tuple(time));
      if constexpr (!std::is_arithmetic_v<Result>) {
        // NumPy would be slow to read a list, and would swallow a Ctrl-C that came meanwhile.
        if (py::isinstance<py::list>(result) || py::isinstance<py::tuple>(result)) {
          Result shares;
          for (const py::handle each : result) shares.push_back(take_real({argument.function, "a share", each}));
          return shares;
        }
      }
      return take<Result>({argument.function, name, result});
    };
  }
};

void bind_overlaps(py::module_& module) {
  define(
      module, "overlaps",
      [](const Matrix<double>& students, const Matrix<double>& teachers) { return overlaps(students, teachers); },
      "The Overlaps q = WᵀW, r = WᵀV and t = VᵀV of students W and teachers V.", "students"_a, "teachers"_a);
  define(
      module, "weights_from_overlaps",
      [](const Overlaps<double>& given, double tolerance) { return weights_from_overlaps(given, tolerance); },
      "Weights in K + M dimensions that have these Overlaps, which may be singular. The teachers are I if t is.\n\n"
      "tolerance: overlaps that no weights have are mended if errors of this size in the cosines explain it.",
      "overlaps"_a, py::kw_only(), "tolerance"_a = detail::overlap_rounding);
  define(
      module, "random_overlaps",
      [](Index students, const Matrix<double>& t, Index dimension, std::uint64_t seed) {
        return random_overlaps(students, t, dimension, seed);
      },
      "The Overlaps of so many students with N(0, 1/dimension) weights, against teachers whose overlaps are `t`.\n"
      "Their law is exact, and the cost is free of the dimension.",
      "students"_a, "t"_a, "dimension"_a, py::kw_only(), "seed"_a = 0);
}

}  // namespace

void bind_sgd(py::module_& module) {
  bind_overlaps(module);
  define(
      module, "gradient_noise",
      [](const AnyLandscape& landscape, const Matrix<double>& point, double label_noise) {
        return gradient_noise(landscape, point, label_noise);
      },
      "The K × K matrix E[δᵢ δₖ], where δᵢ x is one sample's gradient in the weights of student i.\n"
      "On a mixture the mean is also over the task from which the sample comes.\n\n"
      "label_noise: the standard deviation of the Gaussian noise on each label.",
      "landscape"_a, "point"_a, "label_noise"_a = 0.0);
  define(
      module, "sgd_limit",
      [](const AnyLandscape& landscape, const Matrix<double>& point, const std::vector<double>& times, double rate,
         double label_noise, double tolerance, Index max_steps, Watch& progress,
         const Control<double, double>& schedule, Index batch, const Control<std::vector<double>, double>& shares) {
        const SgdLimitOptions options{rate,        label_noise, tolerance, max_steps, progress.callback(),
                                      schedule.at, batch,       shares.at};
        SgdLimit result = sgd_limit(landscape, point, times, options);
        progress.finish(result.last_time, times.empty() ? 0 : times.back());
        return result;
      },
      "Online SGD with the step rate/d, after t · d steps for each t of the ascending `times`, as d → ∞.\n"
      "Returns an SgdLimit. Under a covariance that is no multiple of I, d is the landscape's own dimension.\n\n"
      "label_noise: the standard deviation of the Gaussian noise on each label.\n"
      "tolerance: the error allowed in one step of the integrator, relative to each neuron's norm.\n"
      "progress: as in `descend`, counting time.\n"
      "schedule: at the time t the rate is rate · schedule(t). It may jump.\n"
      "batch: a step takes the mean gradient of so many fresh samples.\n"
      "shares: shares(t) has a number for each task of a mixture, in proportion to its chance at the time t.",
      "landscape"_a, "point"_a, "times"_a, py::kw_only(), "rate"_a, "label_noise"_a = 0.0,
      "tolerance"_a = SgdLimitOptions().tolerance, "max_steps"_a = SgdLimitOptions().max_steps,
      "progress"_a = py::none(), "schedule"_a = py::none(), "batch"_a = 1, "shares"_a = py::none());
  define(
      module, "sgd",
      [](const AnyLandscape& landscape, const Matrix<double>& point, const std::vector<Index>& steps, double step,
         Index batch, double label_noise, std::optional<Index> dimension, Index runs, Index first_run,
         std::uint64_t seed, int threads, const Control<double, Index>& schedule, bool keep_weights, Watch& progress,
         const Control<std::vector<double>, Index>& shares, bool keep_overlaps,
         const std::optional<AnyLandscape>& test) {
        detail::check_option(dimension.value_or(1) > 0, "sgd", "dimension", dimension.value_or(1), "positive, or None");
        if (threads == 0 && calls_python(&landscape)) threads = 1;
        SgdOptions options{step,    batch,       label_noise,  dimension.value_or(0), runs,      first_run,    seed,
                           threads, schedule.at, keep_weights, progress.callback(),   shares.at, keep_overlaps};
        if (test)
          options.test = [problem = detail::problem_of(*test)](const Matrix<double>& at) { return problem.loss(at); };
        RecordArrays result;
        result.steps = steps;
        result.status = detail::simulate_sgd(detail::problem_of(landscape), point, steps, options, result);
        const double total = static_cast<double>(runs) * static_cast<double>(steps.empty() ? 0 : steps.back());
        if (result.status != Status::stopped) progress.finish(total, total);
        return result;
      },
      "Online SGD, exact in law at a cost that is free of the dimension. Returns SgdRuns, recorded after each of the\n"
      "ascending numbers of `steps`. On an EmpiricalLandscape it passes over the samples in shuffled epochs.\n\n"
      "step: the learning rate; rate/dimension corresponds to `sgd_limit`.\n"
      "batch: a step takes the mean gradient of so many samples.\n"
      "label_noise: the standard deviation of the Gaussian noise on each label.\n"
      "dimension: students and teachers get zero weights in further coordinates, up to this many.\n"
      "first_run: run r depends only on `seed` and r, so this cuts the runs in shards.\n"
      "threads: 0 for one on each core. The result does not depend on it.\n"
      "schedule: step n, counted from 0, has the learning rate step · schedule(n).\n"
      "keep_weights: returns the weights too. Every coordinate is then drawn.\n"
      "progress: as in `descend`, counting the steps of all runs.\n"
      "shares: step n draws the tasks of a mixture in proportion to shares(n), and by default to their weights.\n"
      "keep_overlaps: False leaves `q` and `r` empty, which saves K (K + M) numbers for each record.\n"
      "test: on a training set, a landscape whose loss at each record goes into `test_loss`.",
      "landscape"_a, "point"_a, "steps"_a, py::kw_only(), "step"_a, "batch"_a = 1, "label_noise"_a = 0.0,
      "dimension"_a = py::none(), "runs"_a = 1, "first_run"_a = 0, "seed"_a = 0, "threads"_a = 0,
      "schedule"_a = py::none(), "keep_weights"_a = false, "progress"_a = py::none(), "shares"_a = py::none(),
      "keep_overlaps"_a = true, "test"_a = py::none());
}

}  // namespace popgrad::python
