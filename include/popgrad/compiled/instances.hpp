/// The instances for doubles that the target popgrad::compiled holds. popgrad.hpp includes this file if that target is
/// linked, and a program then compiles none of them.
#pragma once

#include "popgrad/certify/block.hpp"
#include "popgrad/certify/dense.hpp"
#include "popgrad/landscape/network_landscape.hpp"
#include "popgrad/sgd/sgd.hpp"
#include "popgrad/sgd/sgd_limit.hpp"
#include "popgrad/solve/barrier.hpp"
#include "popgrad/solve/census.hpp"
#include "popgrad/solve/classify.hpp"
#include "popgrad/solve/descend.hpp"
#include "popgrad/solve/flow.hpp"
#include "popgrad/solve/methods.hpp"
#include "popgrad/solve/modes.hpp"
#include "popgrad/solve/split.hpp"
#include "popgrad/symmetry/family.hpp"
#include "popgrad/symmetry/spectrum.hpp"

// PREFIX is `extern` here, and nothing in the source file of each list.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define POPGRAD_SOLVER_INSTANCES(PREFIX)                                                                           \
  namespace popgrad::detail {                                                                                      \
  PREFIX template class Problem<double>;                                                                           \
  PREFIX template class NetworkObjective<double>;                                                                  \
  PREFIX template class TaskLoss<double>;                                                                          \
  PREFIX template class PlainObjective<double>;                                                                    \
  PREFIX template Eigensystem<double> eigensystem(Matrix<double>, Eigen::DecompositionOptions);                    \
  PREFIX template Matrix<double> matrix_product(const Matrix<double>&, const Matrix<double>&);                     \
  PREFIX template Matrix<double> orthonormal_basis(const Matrix<double>&);                                         \
  PREFIX template Index orbit_dimension(const Matrix<double>&, const Matrix<double>&, const double&);              \
  PREFIX template Matrix<double> summed_hessian(const Residual<double>&);                                          \
  PREFIX template Polished<double> polish(const Problem<double>&, const Matrix<double>&, const double&);           \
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

#define POPGRAD_EXPLORING_INSTANCES(PREFIX)                                                                     \
  namespace popgrad::detail {                                                                                   \
  PREFIX template AnyMethod<double> any_method(const char*, const Momentum&);                                   \
  PREFIX template AnyMethod<double> any_method(const char*, const Adam&);                                       \
  PREFIX template AnyMethod<double> any_method(const char*, const GradientFlow&);                               \
  PREFIX template AnyMethod<double> any_method(const char*, const TrustRegion&);                                \
  PREFIX template Modes<double> lowest_modes(const char*, const Problem<double>&, const Matrix<double>&, Index, \
                                             const ModeOptions&);                                               \
  PREFIX template Newton<double> newton(const Problem<double>&, const Matrix<double>&, const NewtonOptions&);   \
  PREFIX template Split<double> split(const Problem<double>&, Matrix<double>);                                  \
  PREFIX template Barrier<double> barrier(const Problem<double>&, const Matrix<double>&, Matrix<double>,        \
                                          const BarrierOptions&);                                               \
  }

#define POPGRAD_SGD_INSTANCES(PREFIX)                                                                     \
  namespace popgrad::detail {                                                                             \
  PREFIX template Matrix<double> gradient_noise(const Problem<double>&, Matrix<double>, double);          \
  PREFIX template SgdRuns simulate_sgd(const Problem<double>&, Matrix<double>, const std::vector<Index>&, \
                                       const SgdOptions&);                                                \
  PREFIX template SgdLimit sgd_limit(const Problem<double>&, Matrix<double>, const std::vector<double>&,  \
                                     const SgdLimitOptions&);                                             \
  }

#define POPGRAD_WIDE_INSTANCES(PREFIX)                                                                       \
  namespace popgrad {                                                                                        \
  PREFIX template double detail::residual_loss(detail::Residual<double>);                                    \
  PREFIX template double loss(const BlockPoint<double>&);                                                    \
  PREFIX template BlockPoint<double> gradient(const BlockPoint<double>&);                                    \
  PREFIX template std::vector<Eigenvalue<double>> spectrum(const BlockPoint<double>&);                       \
  PREFIX template BlockNewton<double> newton(const BlockPoint<double>&, const NewtonOptions&);               \
  PREFIX template Family<double> follow_family(const BlockPoint<double>&, const std::vector<double>&,        \
                                               const FamilyOptions&);                                        \
  PREFIX template Certificate<BlockPoint<double>> certify(const BlockPoint<double>&, const CertifyOptions&); \
  PREFIX template Certificate<Matrix<double>> detail::certify_dense(const detail::Problem<double>&,          \
                                                                    const detail::MatrixView<double>&,       \
                                                                    const CertifyOptions&);                  \
  PREFIX template std::ostream& operator<<(std::ostream&, const Interval<double>&);                          \
  }
// NOLINTEND(bugprone-macro-parentheses)

POPGRAD_SOLVER_INSTANCES(extern)
POPGRAD_EXPLORING_INSTANCES(extern)
POPGRAD_SGD_INSTANCES(extern)
POPGRAD_WIDE_INSTANCES(extern)

namespace popgrad::detail {

/// Eigen allocates and frees a matrix according to its alignment, which follows -march, so a matrix cannot pass between
/// files that differ in it. The library defines this function for its own alignment, and any other fails to link.
template <int Alignment, int VectorBytes>
bool program_and_popgrad_compiled_must_share_march();

inline const bool shares_march =
    program_and_popgrad_compiled_must_share_march<EIGEN_MAX_ALIGN_BYTES, EIGEN_IDEAL_MAX_ALIGN_BYTES>();

}  // namespace popgrad::detail
