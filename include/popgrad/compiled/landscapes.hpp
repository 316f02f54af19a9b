/// The part of popgrad::compiled with linear algebra and the landscapes, which the other parts call.
#pragma once

#include "popgrad/landscape/landscape.hpp"
#include "popgrad/landscape/network_landscape.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define POPGRAD_LANDSCAPE_INSTANCES(PREFIX)                                                                     \
  PREFIX template popgrad::detail::Problem<double> popgrad::Landscape<double>::problem(                         \
      popgrad::detail::Exactly<popgrad::Landscape<double>>) const;                                              \
  namespace popgrad::detail {                                                                                   \
  PREFIX template class Problem<double>;                                                                        \
  PREFIX template class NetworkObjective<double>;                                                               \
  PREFIX template class TaskLoss<double>;                                                                       \
  PREFIX template class PlainObjective<double>;                                                                 \
  PREFIX template Eigensystem<double> eigensystem(Matrix<double>, Eigen::DecompositionOptions);                 \
  PREFIX template Matrix<double> orthonormal_basis(const Matrix<double>&);                                      \
  PREFIX template Index rank_of(const Matrix<double>&, const double&);                                          \
  PREFIX template Vector<double> least_squares(const Matrix<double>&, const Vector<double>&);                   \
  PREFIX template std::vector<Symmetry<double>> task_symmetries(const Student<double>&, const Task<double>&,    \
                                                                const Matrix<double>&, const double&, Freedom); \
  PREFIX template Index orbit_dimension(const Matrix<double>&, const Matrix<double>&, const double&);           \
  PREFIX template Matrix<double> summed_hessian(const Residual<double>&);                                       \
  PREFIX template double residual_loss(Residual<double>);                                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)

POPGRAD_LANDSCAPE_INSTANCES(extern)
