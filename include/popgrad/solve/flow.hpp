/// The gradient flow W′ = −∇J, with error control.
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <vector>

#include "popgrad/core/fields.hpp"
#include "popgrad/core/integrator.hpp"
#include "popgrad/landscape/landscape.hpp"
#include "popgrad/solve/shared/frame.hpp"
#include "popgrad/solve/shared/polish.hpp"
#include "popgrad/solve/status.hpp"

namespace popgrad {

struct FlowOptions {
  /// The error allowed in one step, relative to each neuron's norm. By default 3e-13 in doubles, and in keeping with
  /// the precision otherwise.
  std::optional<double> tolerance;
  /// Rejected steps count too.
  Index max_steps = 1'000'000;
  /// Called after every step, with the time reached and the last time asked for.
  ProgressCallback progress;
};

template <class Scalar>
struct Flow {
  std::vector<Matrix<Scalar>> points;  ///< one for each of the times; fewer if the flow ended early
  Matrix<Scalar> last_point;           ///< where it ended
  double last_time = 0;
  Index steps = 0;
  Index neuron = -1;  ///< under Status::zero_neuron, the column that reached zero
  Status status = Status::completed;

  POPGRAD_FIELDS(points, last_point, last_time, steps, neuron, status);
};

namespace detail {

/// θ′ = −R ∇J, where the diagonal R has a rate for each row.
template <class Scalar>
class GradientField final : public VectorField<Scalar> {
 public:
  GradientField(const Problem<Scalar>& problem, const Matrix<Scalar>& start, const Vector<Scalar>& rates)
      : problem_(problem),
        rates_(rates.replicate(1, start.cols())),
        has_hessian_(start.size() <= largest_implicit_size) {}

  void velocity(const Matrix<Scalar>& point, Matrix<Scalar>& result) override {
    problem_.gradient(point, result);
    result = -result.cwiseProduct(rates_);
  }

  /// A neuron's direction matters however short it is. So the size of an entry is the move that changes the output by
  /// as much as that neuron adds to it, |D θ|.
  void measure(const Matrix<Scalar>& point, Matrix<Scalar>& sizes, Matrix<Scalar>& noise) override {
    const Units<Scalar> units = problem_.units(point);
    noise = units.slopes.cwiseProduct(rates_) * Scalar(epsilon<Scalar>() * units.output);
    sizes = point.cwiseAbs();
    const Vector<Scalar> terms = column_norms<Scalar>(point.cwiseProduct(units.slopes));
    for (Index i = 0; i < point.cols(); ++i) {
      for (Index r = 0; r < point.rows(); ++r) {
        if (units.slopes(r, i) > Scalar(0)) sizes(r, i) = terms(i) / units.slopes(r, i);
      }
    }
  }

  bool retract(Matrix<Scalar>& point) override { return problem_.retract(point); }

  /// Equal students stay equal, so a flow can end at a saddle.
  std::optional<Scalar> escape_time(const Matrix<Scalar>& point) override {
    using std::log, std::pow;
    if (!linearise(point)) return std::nullopt;
    const Matrix<Scalar> slopes = problem_.units(point).typical_slopes;
    // A point of zero gradient, to rounding, lies within about ε^⅓ of a degenerate one.
    const Scalar zero = pow(epsilon<Scalar>(), Scalar(0.35));
    const Vector<Scalar> eigenvalues = symmetric_eigenvalues(scaled_hessian(hessian_, slopes), "flow");
    const Index negative = (eigenvalues.array() < -zero).count();
    if (negative == 0) return Scalar(0);
    Scalar least_unit = (std::numeric_limits<Scalar>::max)();
    for (Index n = 0; n < slopes.size(); ++n) {
      if (slopes(n) > Scalar(0)) least_unit = std::min<Scalar>(least_unit, rates_(n) * slopes(n) * slopes(n));
    }
    return log((std::numeric_limits<Scalar>::min)()) / (eigenvalues(negative - 1) * least_unit);
  }

  double implicit_cost() const override {
    if (!has_hessian_) return std::numeric_limits<double>::infinity();
    const auto size = static_cast<double>(rates_.size());
    const double gradient_cost = 8 * size * static_cast<double>(rates_.cols()) + 2000;
    return 16 + 3 * static_cast<double>(rates_.rows()) + size * size * size / (4 * gradient_cost);
  }

  /// A landscape says by std::domain_error that it has no Hessian, as under a user's activation with a kink.
  bool linearise(const Matrix<Scalar>& point) override {
    if (!has_hessian_ || !is_smooth_at(problem_, point)) return false;
    try {
      hessian_ = problem_.hessian(point);
    } catch (const std::domain_error&) {
      has_hessian_ = false;
    }
    return has_hessian_;
  }

  /// shift · I + R H = R (shift · R⁻¹ + H), whose second factor is symmetric.
  bool factorise(const Scalar& shift) override {
    factor_ = hessian_;
    for (Index n = 0; n < rates_.size(); ++n) factor_(n, n) += shift / rates_(n);
    return cholesky_.compute(factor_).info() == Eigen::Success;
  }

  void solve(Matrix<Scalar>& v) override {
    Vector<Scalar> stacked = v.cwiseQuotient(rates_).reshaped();
    cholesky_.solveInPlace(stacked);
    v = stacked.reshaped(v.rows(), v.cols());
  }

 private:
  /// Beyond this many parameters the Hessian and its factor would take over 400 MB.
  static constexpr Index largest_implicit_size = 4096;

  const Problem<Scalar>& problem_;
  Matrix<Scalar> rates_;
  bool has_hessian_;
  Matrix<Scalar> hessian_;
  Matrix<Scalar> factor_;
  Eigen::LLT<Matrix<Scalar>> cholesky_;
};

/// A neuron that has come within rounding of a kink, or -1. The steps shrink with its norm, so it never arrives.
/// `farthest` keeps the largest distance that each has had.
template <class Scalar>
Index vanished_neuron(const Vector<Scalar>& distances, Vector<Scalar>& farthest) {
  for (Index i = 0; i < distances.size(); ++i) {
    if (distances(i) <= Scalar(4096) * epsilon<Scalar>() * farthest(i) && is_finite(distances(i))) return i;
    farthest(i) = (std::max)(farthest(i), distances(i));
  }
  return -1;
}

template <class Scalar>
Flow<Scalar> flow(const Problem<Scalar>& landscape, const Matrix<Scalar>& given, const std::vector<double>& times,
                  const FlowOptions& options) {
  using Time = typename Integrator<Scalar>::Time;
  const Frame<Scalar> frame(landscape, given);
  const Problem<Scalar>& problem = frame.problem();
  Matrix<Scalar> start = frame.start();
  problem.retract(start);
  GradientField<Scalar> field(problem, start, frame.rates());
  const Scalar fastest = largest_entry(frame.rates().asDiagonal() * problem.units(start).typical_slopes.cwiseAbs2());
  const Scalar first_step = Scalar(1e-3) / (fastest > Scalar(0) && is_finite(fastest) ? fastest : Scalar(1));
  Integrator<Scalar> integrator(field, start, tolerance_or_default<Scalar>(options.tolerance, 0.8), first_step);
  Vector<Scalar> farthest = problem.kink_distances(start);

  Flow<Scalar> result;
  result.status = [&] {
    for (const double time : times) {
      const Time goal(std::ldexp(time, frame.rate_exponent()));
      while (integrator.time() < goal) {
        result.neuron = vanished_neuron(problem.kink_distances(integrator.point()), farthest);
        if (result.neuron >= 0) return Status::zero_neuron;
        if (integrator.has_reached(goal)) break;
        if (integrator.is_unresolved()) return Status::unresolved;
        if (result.steps == options.max_steps) return Status::step_limit;
        ++result.steps;
        integrator.step_towards(goal);
        result.last_time = std::ldexp(static_cast<double>(integrator.time()), -frame.rate_exponent());
        if (!may_go_on(options.progress, result.last_time, times.back())) return Status::stopped;
      }
      result.last_time = time;
      result.points.push_back(frame.lift(integrator.point()));
    }
    return Status::completed;
  }();
  result.last_point = frame.lift(integrator.point());
  return result;
}

}  // namespace detail

/// Follows W′ = −∇J from `students` at time 0, and returns the points at `times`, which ascend.
template <class Model, class Derived>
Flow<typename Model::Scalar> flow(const Model& landscape, const Eigen::MatrixBase<Derived>& students,
                                  const std::vector<double>& times, const FlowOptions& options = {}) {
  detail::check_times("flow", times);
  detail::check_positive_option("flow", "tolerance", options.tolerance.value_or(1));
  detail::check_option(options.max_steps >= 0, "flow", "max_steps", options.max_steps, "at least 0");
  const detail::ProblemOf<Model> problem(landscape);
  const Matrix<typename Model::Scalar> start = detail::to_matrix(students);
  problem.check("flow", start);
  return detail::flow(problem, start, times, options);
}

}  // namespace popgrad
