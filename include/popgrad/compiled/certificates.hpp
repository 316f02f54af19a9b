/// The part of popgrad::compiled with block points and certificates.
#pragma once

#include "popgrad/certify/block.hpp"
#include "popgrad/certify/dense.hpp"
#include "popgrad/compiled/solvers.hpp"
#include "popgrad/symmetry/family.hpp"
#include "popgrad/symmetry/spectrum.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define POPGRAD_CERTIFICATE_INSTANCES(PREFIX)                                                                       \
  namespace popgrad {                                                                                               \
  PREFIX template double loss(const BlockPoint<double>&);                                                           \
  PREFIX template BlockPoint<double> gradient(const BlockPoint<double>&);                                           \
  PREFIX template std::vector<Eigenvalue<double>> spectrum(const BlockPoint<double>&);                              \
  PREFIX template BlockNewton<double> newton(const BlockPoint<double>&, const NewtonOptions&);                      \
  PREFIX template Family<double> follow_family(const BlockPoint<double>&, const std::vector<double>&,               \
                                               const FamilyOptions&);                                               \
  PREFIX template Certificate<BlockPoint<double>> certify(const BlockPoint<double>&, const CertifyOptions&);        \
  PREFIX template Certificate<Matrix<double>> detail::certify_dense(const detail::Problem<double>&,                 \
                                                                    const detail::MatrixView<double>&,              \
                                                                    const CertifyOptions&, detail::Prover<double>); \
  PREFIX template Certificate<Matrix<double>> detail::prove_plain(const detail::Request<double>&,                   \
                                                                  const Matrix<double>&,                            \
                                                                  const Matrix<Interval<detail::Wide<double>>>*);   \
  PREFIX template detail::EigenvalueBounds<double> detail::enclose_eigenvalues(const Matrix<Interval<double>>&);    \
  PREFIX template std::ostream& operator<<(std::ostream&, const Interval<double>&);                                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

POPGRAD_CERTIFICATE_INSTANCES(extern)
