/// The plan of a census: its options, and the start of each run.
#pragma once

#include "popgrad/solve/classify.hpp"
#include "popgrad/solve/descend.hpp"
#include "popgrad/solve/shared/runs.hpp"

namespace popgrad {

struct CensusOptions {
  /// 0 means as many as `start` returns, or else as many as there are teachers.
  Index students = 0;
  Index runs = 1000;
  /// Run r depends only on `seed` and r, so a census can be cut in shards, or continued, by this.
  Index first_run = 0;
  std::uint64_t seed = 0;
  /// 0 means one for each core that the process may use.
  int threads = 0;
  /// For each run. Its own `progress` and `record_steps` must be empty.
  DescentOptions descent;
  /// The start of a run, drawn from an engine that is seeded for that run. It is never called twice at once.
  /// By default the entries are independent N(0, 1/d).
  std::function<Matrix<double>(Index run, std::mt19937_64& engine)> start;
  /// Ends are one class if their norms and directions agree to this. By default 30 √gradient_tolerance: 1e-4 in
  /// doubles.
  std::optional<double> class_tolerance;
  /// Under GradientDescent, for ReLU and Erf, lets runs share vectors and finish with momentum. If false, each run is
  /// one call of `descend`.
  bool shortcuts = true;
  /// Called with the number of runs finished, as that grows and otherwise ten times a second. If it returns false, no
  /// further run starts and those under way are finished. If it throws, they are abandoned.
  ProgressCallback progress;
  /// Fills `Census::ends`, whose points may have at most 2²⁹ entries in all. The rest of the result stays the same.
  bool keep_ends = false;
};

namespace detail {

template <class Scalar>
Index census_width(const char* function, const Problem<Scalar>& landscape, const CensusOptions& options) {
  check_option(options.students >= 0, function, "students", options.students, "at least 0");
  const Index width = options.students > 0 ? options.students : landscape.traits().students;
  check_option(width > 0, function, "students", options.students, "at least 1 for this landscape");
  if (landscape.traits().rows == 0) throw_invalid_argument(function, "start is empty; this landscape needs one");
  return width;
}

template <class Scalar>
Matrix<Scalar> draw_start(const char* function, const Problem<Scalar>& landscape, const CensusOptions& options,
                          Index run) {
  const LandscapeTraits<Scalar>& traits = landscape.traits();
  std::mt19937_64 engine(seed_of_run(options.seed, run));
  if (options.start) {
    Matrix<Scalar> start = options.start(run, engine).template cast<Scalar>();
    check_shape(function, "start", start, start.rows(), options.students > 0 ? options.students : start.cols());
    landscape.check(function, start);
    return start;
  }
  Matrix<Scalar> start(traits.rows, census_width(function, landscape, options));
  const Index d = traits.dimension > 0 ? traits.dimension : start.rows();
  std::normal_distribution<double> normal(0, 1 / std::sqrt(static_cast<double>(d)));
  for (Index n = 0; n < start.size(); ++n) start(n) = Scalar(normal(engine));
  return start;
}

/// Checks the options and settles their defaults. Sets `first` to the start of the first run.
template <class Scalar>
CensusOptions settled(const Problem<Scalar>& landscape, CensusOptions options, Matrix<Scalar>& first) {
  check_options("census", options.descent);
  if (options.descent.progress) throw_invalid_argument("census", "descent.progress is set; use progress instead");
  if (!options.descent.record_steps.empty()) {
    throw_invalid_argument("census", "descent.record_steps is set; to record a run, descend from its census_start");
  }
  check_option(options.students >= 0, "census", "students", options.students, "at least 0");
  settle_runs("census", options);
  check_positive_option("census", "class_tolerance", options.class_tolerance.value_or(1));

  Index rows = landscape.traits().rows;
  if (options.start) {
    first = draw_start("census", landscape, options, options.first_run);
    rows = first.rows();
    options.students = first.cols();
  } else {
    options.students = census_width("census", landscape, options);
  }
  check_classifiable("census", landscape, rows, options.students);
  const double entries = static_cast<double>(options.runs) * static_cast<double>(rows * options.students + 8);
  check_option(!options.keep_ends || entries <= 0x1p29, "census", "runs", options.runs,
               "so small that the ends that are kept have at most 2^29 entries");
  if (!options.start) first = draw_start("census", landscape, options, options.first_run);
  const auto resolution = static_cast<double>(
      std::max(tolerance_or_default<Scalar>(options.descent.gradient_tolerance), epsilon<Scalar>()));
  if (!options.class_tolerance) options.class_tolerance = std::min(0.02, 30 * std::sqrt(resolution));
  return options;
}

}  // namespace detail

/// The start of one run of a census, to replay it with `descend` or `flow`.
template <class Model>
Matrix<typename Model::Scalar> census_start(const Model& landscape, const CensusOptions& options, Index run) {
  detail::check_option(run >= 0, "census_start", "run", run, "at least 0");
  return detail::draw_start("census_start", detail::problem_of(landscape), options, run);
}

}  // namespace popgrad
