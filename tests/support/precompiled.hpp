/// What every test program and example includes first, compiled once.
#pragma once

#include <Eigen/Dense>
#include <iomanip>
#include <iostream>
#include <popgrad/popgrad.hpp>

#include "support/catch.hpp"

// These take minutes to compile, so the two *_instances.cpp do it for all. PREFIX is `extern` or nothing.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define POPGRAD_SOLVERS_OF(PREFIX, Model)                                                                            \
  PREFIX template detail::Polished<double> detail::polish(const Model&, const Matrix<double>&, const double&);       \
  PREFIX template Descent<double> detail::descend(const Model&, const Matrix<double>&, const DescentOptions&, bool); \
  PREFIX template Classification<double> detail::classify(const Model&, const Matrix<double>&,                       \
                                                          const ClassifyOptions&);                                   \
  PREFIX template Flow<double> detail::flow(const Model&, const Matrix<double>&, const std::vector<double>&,         \
                                            const FlowOptions&);                                                     \
  PREFIX template Census<double> detail::census(const Model&, const CensusOptions&);

#define POPGRAD_SOLVER_INSTANCES(PREFIX)                                                                      \
  namespace popgrad {                                                                                         \
  PREFIX template Vector<double> detail::symmetric_eigenvalues(const Matrix<double>&, const char*);           \
  PREFIX template Index detail::orbit_dimension(const Matrix<double>&, const Matrix<double>&, const double&); \
  POPGRAD_SOLVERS_OF(PREFIX, detail::Problem<double>)                                                         \
  }

#define POPGRAD_MULTIPRECISION_INSTANCES(PREFIX)                                                                     \
  namespace popgrad {                                                                                                \
  PREFIX template double detail::residual_loss(detail::Residual<double>);                                            \
  PREFIX template std::vector<Eigenvalue<double>> spectrum(const BlockPoint<double>&);                               \
  PREFIX template BlockNewton<double> newton(const BlockPoint<double>&, const NewtonOptions&);                       \
  PREFIX template Family<double> follow_family(const BlockPoint<double>&, const std::vector<double>&,                \
                                               const FamilyOptions&);                                                \
  PREFIX template Certificate<BlockPoint<double>> certify(const BlockPoint<double>&, const CertifyOptions&);         \
  PREFIX template Certificate<Matrix<double>> detail::certify_dense(const Landscape<double>&, const Matrix<double>&, \
                                                                    const CertifyOptions&);                          \
  }
// NOLINTEND(bugprone-macro-parentheses)

POPGRAD_SOLVER_INSTANCES(extern)
POPGRAD_MULTIPRECISION_INSTANCES(extern)
