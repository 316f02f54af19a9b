/// The expected loss, which keeps its digits down to a global minimum.
#pragma once

#include "popgrad/core/wide.hpp"
#include "popgrad/landscape/engine/difference_loss.hpp"
#include "popgrad/landscape/engine/pair_sums.hpp"
#include "popgrad/landscape/engine/tiled_gradient.hpp"

namespace popgrad {
namespace detail {

/// Rescales a residual by powers of two, so that each neuron and the largest c_p |u_p| are of size about 1, and drops
/// the neurons that add nothing. Returns the exponent that was taken out.
template <class Scalar>
int normalise(Residual<Scalar>& residual) {
  std::vector<int> exponents;
  int largest = std::numeric_limits<int>::min();
  Index kept = 0;
  Index students = 0;
  for (Index p = 0; p < residual.top.size(); ++p) {
    const Scalar peak = largest_entry(residual.neurons.col(p));
    if (peak == 0 || residual.top(p) == 0) continue;
    exponents.push_back(std::ilogb(peak));
    largest = std::max(largest, exponents.back() + std::ilogb(residual.top(p)));
    residual.neurons.col(kept) = residual.neurons.col(p) / std::ldexp(Scalar(1), exponents.back());
    residual.top(kept++) = residual.top(p);
    students += p < residual.students ? 1 : 0;
  }
  residual.neurons.conservativeResize(Eigen::NoChange, kept);
  residual.top.conservativeResize(kept);
  residual.students = students;
  for (Index p = 0; p < kept; ++p) residual.top(p) = std::ldexp(residual.top(p), exponents[p] - largest);
  return kept > 0 ? largest : 0;
}

/// The loss to an absolute error of about ε S². J is homogeneous of degree 2, so it is ½ Σ u_p·∇_p J over all neurons,
/// and the tile can compute it.
template <class Scalar>
Scalar plain_loss(const Residual<Scalar>& residual) {
  if constexpr (is_vectorised<Scalar>) {
    Matrix<Scalar> gradient(residual.neurons.rows(), residual.neurons.cols());
    TiledGradient<Scalar>{}("loss", residual.neurons, TopWeights<Scalar>::of_students(residual.top.data()),
                            Matrix<Scalar>(gradient.rows(), 0), TopWeights<Scalar>::of_teachers(), gradient);
    return pairwise_dot(stacked(gradient), stacked(residual.neurons)) / 2;
  } else {
    return summed_loss(residual);
  }
}

/// The loss of a normalised residual by the cheapest of the forms whose rounding error is small enough.
template <class Scalar>
Scalar loss_with_digits(const Residual<Scalar>& residual) {
  const Scalar scale = residual.top.cwiseAbs().dot(column_norms(residual.neurons));
  const auto is_good = [scale](const Estimate<Scalar>& estimate) {
    constexpr Scalar relative = 1e-9 * std::numeric_limits<Scalar>::epsilon() / std::numeric_limits<double>::epsilon();
    return estimate.error <= relative * estimate.value + Scalar(1e-61) * scale * scale;
  };

  const Estimate<Scalar> plain{plain_loss(residual), 2 * epsilon<Scalar>() * scale * scale};
  if (is_good(plain)) return plain.value;
  DifferenceLoss<Scalar> difference(residual);
  if (const Estimate<Scalar> estimate = difference.estimate(); is_good(estimate)) return estimate.value;
  difference.refine(residual);
  if (const Estimate<Scalar> estimate = difference.estimate(); is_good(estimate)) return estimate.value;
  return static_cast<Scalar>(summed_loss(cast<Wide<Scalar>>(residual)));
}

/// The loss of a residual with any top weights. It is never negative.
template <class Scalar>
Scalar residual_loss(Residual<Scalar> residual) {  // NOLINT(performance-unnecessary-value-param): doubles rescale it
  if constexpr (std::is_same_v<Scalar, float>) {
    return static_cast<float>(residual_loss(cast<double>(residual)));
  } else if constexpr (std::is_floating_point_v<Scalar>) {
    const int exponent = normalise(residual);
    if (residual.top.size() == 0) return 0;
    return std::ldexp(std::max(Scalar(0), loss_with_digits(residual)), 2 * exponent);
  } else {
    const Scalar value = summed_loss(residual);
    return value < Scalar(0) ? Scalar(0) : value;
  }
}

}  // namespace detail

/// J = ½ E (Σ σ(wᵢ·x) − Σ σ(vⱼ·x))² for x ~ N(0, I), where the columns of `students` are the wᵢ and those of `teachers`
/// the vⱼ. In doubles its error is below 1e-9 J + 1e-60 S², with S the sum of all neurons' norms.
template <class DerivedW, class DerivedV>
typename DerivedW::Scalar loss(const Eigen::MatrixBase<DerivedW>& students,
                               const Eigen::MatrixBase<DerivedV>& teachers) {
  using Scalar = typename detail::SharedScalar<DerivedW, DerivedV>::Type;
  const auto w = detail::view(students);
  const auto v = detail::view(teachers);
  detail::check_neurons<Scalar>("loss", w, v);
  return detail::residual_loss(detail::plain_residual<Scalar>(w, v));
}

}  // namespace popgrad
