/// The part of popgrad::compiled with the other methods of descent, and modes, splits and barriers.
#pragma once

#include "popgrad/compiled/solvers.hpp"
#include "popgrad/solve/barrier.hpp"
#include "popgrad/solve/check_landscape.hpp"
#include "popgrad/solve/methods.hpp"
#include "popgrad/solve/modes.hpp"
#include "popgrad/solve/newton.hpp"
#include "popgrad/solve/split.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define POPGRAD_EXPLORING_INSTANCES(PREFIX)                                                                     \
  namespace popgrad::detail {                                                                                   \
  PREFIX template AnyMethod<double> any_method(const char*, const Momentum&);                                   \
  PREFIX template AnyMethod<double> any_method(const char*, const Adam&);                                       \
  PREFIX template AnyMethod<double> any_method(const char*, const GradientFlow&);                               \
  PREFIX template AnyMethod<double> any_method(const char*, const TrustRegion&);                                \
  PREFIX template Modes<double> lowest_modes(const char*, const Problem<double>&, const Matrix<double>&, Index, \
                                             const ModeOptions&);                                               \
  PREFIX template Newton<double> newton(const Problem<double>&, const Matrix<double>&, const NewtonOptions&);   \
  PREFIX template LandscapeCheck check_landscape(const Problem<double>&, Matrix<double>, const CheckOptions&);  \
  PREFIX template Split<double> split(const Problem<double>&, Matrix<double>);                                  \
  PREFIX template Barrier<double> barrier(const Problem<double>&, const Matrix<double>&, Matrix<double>,        \
                                          const BarrierOptions&);                                               \
  }
// NOLINTEND(bugprone-macro-parentheses)

POPGRAD_EXPLORING_INSTANCES(extern)
