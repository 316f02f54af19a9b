/// The part of popgrad::compiled with the certificates of every landscape but plain ReLU.
#pragma once

#include "popgrad/compiled/certificates.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define POPGRAD_ENCLOSURE_INSTANCES(PREFIX)                                                                        \
  namespace popgrad::detail {                                                                                      \
  PREFIX template Enclosures<Extended> ModelEnclosure<Extended>::on(const Matrix<Interval<Extended>>&, Need,       \
                                                                    int) const;                                    \
  PREFIX template Enclosures<Wide<double>> ModelEnclosure<Wide<double>>::on(const Matrix<Interval<Wide<double>>>&, \
                                                                            Need, int) const;                      \
  PREFIX template Certificate<Matrix<double>> prove_any(const Request<double>&, const Matrix<double>&,             \
                                                        const Matrix<Interval<Wide<double>>>*);                    \
  }
// NOLINTEND(bugprone-macro-parentheses)

POPGRAD_ENCLOSURE_INSTANCES(extern)
