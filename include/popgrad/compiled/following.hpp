/// The part of popgrad::compiled with `follow`.
#pragma once

#include "popgrad/compiled/exploring.hpp"
#include "popgrad/solve/follow.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define POPGRAD_FOLLOWING_INSTANCES(PREFIX)                                                                           \
  namespace popgrad::detail {                                                                                         \
  PREFIX template Branch<double> follow(const std::function<Problem<double>(double)>&, const Matrix<double>&, double, \
                                        double, const FollowOptions<double>&);                                        \
  }
// NOLINTEND(bugprone-macro-parentheses)

POPGRAD_FOLLOWING_INSTANCES(extern)
