/// The part of popgrad::compiled with training sets and their kinks.
#pragma once

#include "popgrad/compiled/solvers.hpp"
#include "popgrad/empirical/sampled.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define POPGRAD_EMPIRICAL_INSTANCES(PREFIX)                                                                          \
  namespace popgrad::detail {                                                                                        \
  PREFIX template class EmpiricalObjective<double>;                                                                  \
  PREFIX template SharedSet<double> checked_objective(const MatrixView<double>&, const MatrixView<double>&,          \
                                                      const AnyActivation<double>&, Trained, const Network<double>&, \
                                                      OutputBias);                                                   \
  PREFIX template SharedSet<double> sampled_objective(const Problem<double>&, Index, const SampleOptions&);          \
  }
// NOLINTEND(bugprone-macro-parentheses)

POPGRAD_EMPIRICAL_INSTANCES(extern)
