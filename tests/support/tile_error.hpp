/// The vectorised gradient against the plain sum over pairs in long double, on shapes that reach every edge of a tile.
#pragma once

#include <popgrad/landscape/gradient.hpp>

#include "support/matrices.hpp"

namespace support {

/// The largest error of an entry, in units of ε S.
template <class Vec>
double worst_tile_error() {
  using Scalar = typename Vec::Scalar;
  using Plain = popgrad::Matrix<Scalar>;
  constexpr int shapes[][3] = {{1, 1, 1},    {1, 7, 1},     {1, 3, 0},     {2, 2, 2},    {3, 3, 4},
                               {32, 1, 1},   {3, 5, 0},     {4, 4, 7},     {5, 13, 3},   {9, 17, 33},
                               {12, 24, 12}, {17, 49, 5},   {50, 9, 51},   {3, 300, 9},  {6, 150, 290},
                               {270, 14, 6}, {201, 5, 540}, {202, 535, 2}, {4099, 26, 3}};
  double worst = 0;
  for (const auto& [d, k, m] : shapes) {
    Plain students = gaussian(d, k, 1).template cast<Scalar>();
    const Plain teachers = gaussian(d, m, 2).template cast<Scalar>();
    if (k > 4) {
      students.col(1) = 3 * students.col(0);
      students.col(k - 1) = -students.col(0);
      students.col(2).setZero();
    }
    popgrad::detail::TiledGradient<Scalar, Vec> tiled;
    using Top = popgrad::detail::TopWeights<Scalar>;
    tiled.set_teachers("test", teachers, Top::of_teachers());
    Plain gradient(d, k);
    tiled("test", students, Top::of_students(), teachers, Top::of_teachers(), gradient);
    const auto residual =
        popgrad::detail::cast<long double>(popgrad::detail::plain_residual<Scalar>(students, teachers));
    const Eigen::MatrixXd expected = popgrad::detail::summed_gradient(residual).template cast<double>();
    const auto scale = static_cast<double>(residual.neurons.colwise().norm().sum());
    const double error = distance(gradient.template cast<double>(), expected);
    worst = std::max(worst, error / (scale * std::numeric_limits<Scalar>::epsilon()));
  }
  return worst;
}

}  // namespace support
