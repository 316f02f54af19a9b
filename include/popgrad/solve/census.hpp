/// Where does descent end, and how often? A census runs it from many starts and sorts the ends into classes.
#pragma once

#include <atomic>

#include "popgrad/core/team.hpp"
#include "popgrad/solve/census/lane_descent.hpp"
#include "popgrad/solve/census/ledger.hpp"

namespace popgrad {
namespace detail {

template <class Model, class Scalar = typename Model::Scalar>
void work_through(const Model& landscape, const CensusOptions& options, CensusLedger<Model>& ledger) {
  if constexpr (is_vectorised<Scalar> && std::is_same_v<Model, Landscape<Scalar>>) {
    if (options.shortcuts && suits_lanes(landscape, options.students, options.descent)) {
      return LaneDescent<Scalar, CensusLedger<Model>>(landscape, options.students, options.descent, ledger).run();
    }
  }
  Matrix<Scalar> start;
  for (Index run = 0; ledger.take(run, start);) ledger.descend_plainly(run, start);
}

/// Fills in a class from its representative. A run that stopped at the loss target may be far from zero loss, so the
/// global class is polished without bound, and taken as it is if that finds no global minimum.
template <class Model, class Scalar>
void describe(const Model& landscape, const CensusOptions& options, EndClass<Scalar>& each) {
  const bool is_global = each.kind == Kind::global_minimum;
  ClassifyOptions how;
  how.gradient_tolerance = options.descent.gradient_tolerance;
  if (is_global) how.polish_radius = 1;
  Classification<Scalar> found = classify(landscape, each.representative, how);
  if (is_global && found.kind != Kind::global_minimum) {
    how.polish_radius = 0;
    found = classify(landscape, each.representative, how);
  }
  if (!is_global) each.kind = found.kind;
  each.loss = found.loss;
  each.smallest_eigenvalue =
      found.eigenvalues.size() > 0 ? found.eigenvalues(0) : std::numeric_limits<Scalar>::quiet_NaN();
  each.representative = found.point;
}

}  // namespace detail

/// Runs descent from `options.runs` seeded starts, and classifies one end of each class. The result does not depend on
/// the number of threads, and memory grows with the classes, not with the runs.
template <class Model>
Census<typename Model::Scalar> census(const Model& landscape, const CensusOptions& options = {}) {
  const CensusOptions plan = detail::settled(landscape, options);
  detail::CensusLedger<Model> ledger(landscape, plan);
  detail::run_team(
      std::min<Index>(plan.threads, plan.runs), [&] { detail::work_through(landscape, plan, ledger); },
      [&] { ledger.report(); }, [&] { ledger.abandon(); });
  ledger.report();

  Census<typename Model::Scalar> result = ledger.result();
  const auto count = static_cast<Index>(result.classes.size());
  std::atomic<Index> next{0};
  detail::run_team(
      std::min<Index>(plan.threads, count),
      [&] {
        for (Index i = next++; i < count; i = next++) {
          detail::describe(landscape, plan, result.classes[i]);
          ledger.report();
        }
      },
      [&] { ledger.report(); }, [&] { next = count; });
  detail::consolidate(landscape, result);
  return result;
}

}  // namespace popgrad
