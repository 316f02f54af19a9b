/// The part of popgrad::compiled with descent, flow, classification and the census.
#pragma once

#include "popgrad/compiled/landscapes.hpp"
#include "popgrad/solve/census.hpp"
#include "popgrad/solve/classify.hpp"
#include "popgrad/solve/descend.hpp"
#include "popgrad/solve/flow.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define POPGRAD_SOLVER_INSTANCES(PREFIX)                                                                           \
  namespace popgrad::detail {                                                                                      \
  PREFIX template Polished<double> polish(const Problem<double>&, const Matrix<double>&, const double&, double);   \
  PREFIX template Matrix<double> newton_move(const Problem<double>&, const Matrix<double>&, const Matrix<double>&, \
                                             const Matrix<double>&, const double&);                                \
  PREFIX template Descent<double> descend(const Problem<double>&, const Matrix<double>&, const AnyMethod<double>&, \
                                          const DescentOptions&, bool);                                            \
  PREFIX template Classification<double> classify(const Problem<double>&, const Matrix<double>&,                   \
                                                  const ClassifyOptions&);                                         \
  PREFIX template Flow<double> flow(const Problem<double>&, const Matrix<double>&, const std::vector<double>&,     \
                                    const FlowOptions&);                                                           \
  PREFIX template Census<double> census(const Problem<double>&, const AnyMethod<double>&, const CensusOptions&);   \
  PREFIX template AnyMethod<double> any_method(const char*, const GradientDescent&);                               \
  PREFIX template Eigenpairs<double> lowest_eigenpairs(ScaledHessian<double>&, Index, const ModeOptions&);         \
  }
// NOLINTEND(bugprone-macro-parentheses)

POPGRAD_SOLVER_INSTANCES(extern)
