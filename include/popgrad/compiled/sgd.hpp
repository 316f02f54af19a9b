/// The part of popgrad::compiled with online SGD, its noise and its limit.
#pragma once

#include "popgrad/compiled/landscapes.hpp"
#include "popgrad/sgd/gradient_noise.hpp"
#include "popgrad/sgd/sgd.hpp"
#include "popgrad/sgd/sgd_limit.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define POPGRAD_SGD_INSTANCES(PREFIX)                                                                    \
  namespace popgrad::detail {                                                                            \
  PREFIX template Matrix<double> gradient_noise(const Problem<double>&, Matrix<double>, double);         \
  PREFIX template Status simulate_sgd(const Problem<double>&, Matrix<double>, const std::vector<Index>&, \
                                      const SgdOptions&, RecordTable&);                                  \
  PREFIX template SgdLimit sgd_limit(const Problem<double>&, Matrix<double>, const std::vector<double>&, \
                                     const SgdLimitOptions&);                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)

POPGRAD_SGD_INSTANCES(extern)
