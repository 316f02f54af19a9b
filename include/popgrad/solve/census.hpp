/// Where does descent end, and how often? A census runs it from many starts and sorts the ends into classes.
#pragma once

#include <atomic>

#include "popgrad/core/team.hpp"
#include "popgrad/solve/census/lane_descent.hpp"
#include "popgrad/solve/census/ledger.hpp"
#include "popgrad/solve/census/merge.hpp"

namespace popgrad {
namespace detail {

template <class Scalar>
void work_through(const Problem<Scalar>& landscape, const AnyMethod<Scalar>& method, const CensusOptions& options,
                  CensusLedger<Scalar>& ledger) {
  if constexpr (is_vectorised<Scalar>) {
    if (options.shortcuts && method.description == CensusPlan().method &&
        suits_lanes(landscape, options.students, options.descent)) {
      return LaneDescent<Scalar, CensusLedger<Scalar>>(landscape, options.students, options.descent, ledger).run();
    }
  }
  Matrix<Scalar> start;
  for (Index run = 0; ledger.take(run, start);) ledger.descend_plainly(run, start);
}

/// The point of zero loss that Newton's method finds from an end, which may lie far from it if it met a loss target.
template <class Scalar>
std::optional<Matrix<Scalar>> zero_loss_from(const Problem<Scalar>& landscape, const Matrix<Scalar>& end) {
  const Frame<Scalar> frame(landscape, end);
  const Problem<Scalar>& problem = frame.problem();
  const Matrix<Scalar> polished = polish(problem, frame.start(), scaled_length(problem, frame.start())).point;
  if (FirstOrder<Scalar>(problem, polished).is_global()) return frame.lift(polished);
  if (is_zero_loss(problem.loss(frame.start()), problem.units(frame.start()))) return end;
  return std::nullopt;
}

/// Fills in a class from its representative.
template <class Scalar>
void describe(const Problem<Scalar>& landscape, const CensusOptions& options, const CensusLedger<Scalar>& ledger,
              EndClass<Scalar>& each) {
  ClassifyOptions how;
  how.gradient_tolerance = options.descent.gradient_tolerance;
  const bool is_target = is_target_class(each.kind);
  if (is_target) {
    const std::optional<Matrix<Scalar>> zero = zero_loss_from(landscape, each.representative);
    const std::optional<Matrix<Scalar>>& flattest = ledger.flattest_below_target();
    if (zero) each.representative = *zero;
    if (!zero || (flattest && !zero_loss_from(landscape, *flattest))) each.kind = Kind::below_target;
    how.polish_radius = 0;
  }
  const Classification<Scalar> found = classify(landscape, each.representative, how);
  if (!is_target) each.kind = found.kind;
  each.loss = found.loss;
  each.smallest_eigenvalue =
      found.eigenvalues.size() > 0 ? found.eigenvalues(0) : std::numeric_limits<Scalar>::quiet_NaN();
  each.representative = found.point;
}

/// The same from the loss alone, with no polishing.
template <class Scalar>
void describe_without_hessian(const Problem<Scalar>& landscape, const CensusLedger<Scalar>& ledger,
                              EndClass<Scalar>& each) {
  const Reading<Scalar> end(landscape, each.representative);
  const std::optional<Matrix<Scalar>>& flattest = ledger.flattest_below_target();
  const bool is_global = end.is_zero && (!flattest || Reading<Scalar>(landscape, *flattest).is_zero);
  each.kind = !is_target_class(each.kind) ? Kind::unclassified : is_global ? Kind::global_minimum : Kind::below_target;
  each.loss = end.loss;
  each.smallest_eigenvalue = std::numeric_limits<Scalar>::quiet_NaN();
}

template <class Scalar>
Census<Scalar> census(const Problem<Scalar>& landscape, const AnyMethod<Scalar>& method, const CensusOptions& options) {
  Matrix<Scalar> first_start;
  const CensusOptions plan = settled(landscape, options, first_start);
  const Reading<Scalar> probe(landscape, first_start);
  CensusLedger<Scalar> ledger(landscape, method, plan, first_start);
  run_team(
      std::min<Index>(plan.threads, plan.runs), [&] { work_through(landscape, method, plan, ledger); },
      [&] { ledger.report(); }, [&] { ledger.abandon(); });
  ledger.report();

  Census<Scalar> result = ledger.result();
  const auto count = static_cast<Index>(result.classes.size());
  result.probe = first_start;
  result.probe_loss = probe.loss;
  result.probe_gradient_norm = probe.gradient_norm;
  std::vector<std::string> failures(result.classes.size());
  std::atomic<Index> next{0};
  run_team(
      std::min<Index>(plan.threads, count),
      [&] {
        for (Index i = next++; i < count; i = next++) {
          try {
            describe(landscape, plan, ledger, result.classes[i]);
          } catch (const std::domain_error& none) {
            failures[i] = concatenate("there is no Hessian to classify the ends (", none.what(), ")");
            describe_without_hessian(landscape, ledger, result.classes[i]);
          }
          ledger.report();
        }
      },
      [&] { ledger.report(); }, [&] { next = count; });
  consolidate(landscape, result);
  for (const std::string& failure : failures) {
    if (result.reason.empty()) result.reason = failure;
  }
  return result;
}

}  // namespace detail

/// Runs a method from `options.runs` seeded starts, and classifies one end of each class. The result does not depend on
/// the number of threads. Without `keep_ends`, memory grows with the classes, and with the ends of new classes that
/// wait for an earlier run.
template <class Model, class Method, class = std::enable_if_t<detail::is_method<Method>>>
Census<typename Model::Scalar> census(const Model& landscape, const Method& method, const CensusOptions& options = {}) {
  using Scalar = typename Model::Scalar;
  return detail::census<Scalar>(detail::problem_of(landscape), detail::any_method<Scalar>("census", method), options);
}

/// The same by GradientDescent.
template <class Model>
Census<typename Model::Scalar> census(const Model& landscape, const CensusOptions& options = {}) {
  return census(landscape, GradientDescent{}, options);
}

}  // namespace popgrad
