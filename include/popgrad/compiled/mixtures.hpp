/// The part of popgrad::compiled with mixtures of tasks and polynomial targets.
#pragma once

#include "popgrad/compiled/landscapes.hpp"
#include "popgrad/landscape/mixture.hpp"
#include "popgrad/landscape/polynomial_teacher.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define POPGRAD_MIXTURE_INSTANCES(PREFIX)                                                                          \
  namespace popgrad {                                                                                              \
  PREFIX template class detail::MixtureObjective<double>;                                                          \
  PREFIX template detail::WeightedTasks<double> detail::checked_tasks(const std::vector<detail::Problem<double>>&, \
                                                                      std::vector<double>, std::vector<Index>);    \
  PREFIX template PolynomialTeacher<double> polynomial_teacher<double>(const PolynomialTerms&, Index);             \
  }
// NOLINTEND(bugprone-macro-parentheses)

POPGRAD_MIXTURE_INSTANCES(extern)
