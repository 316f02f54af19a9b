/// The Gaussian means of one neuron, by quadrature of its activation.
#pragma once

#include <vector>

#include "popgrad/kernel/pair/gaussian_integral.hpp"

namespace popgrad::detail {

/// Adds the x at which bias + slope · x is 0, where activations bend, and points that close in on it geometrically.
/// Without them a steep neuron's bend could fall between two nodes.
template <class Scalar>
void add_breaks(const Scalar& bias, const Scalar& slope, std::vector<Scalar>& breaks) {
  using std::abs;
  if (!(abs(bias) < abs(slope) * normal_horizon<Scalar>())) return;
  const Scalar centre = -bias / slope;
  breaks.push_back(centre);
  for (Scalar reach = (std::max)(Scalar(16 / abs(slope)), epsilon<Scalar>()); reach < 4; reach *= 16) {
    breaks.insert(breaks.end(), {centre - reach, centre + reach});
  }
}

/// Row k, column i: a mean of σ⁽ⁱ⁾ times the k-th Hermite polynomial.
template <class Scalar>
using HermiteTable = Eigen::Array<Scalar, 3, 3>;

/// The table of the pre-activation bias + slope · x, up to the derivative `last`.
template <class Scalar>
HermiteTable<Scalar> line_moments(const AnyActivation<Scalar>& sigma, const Scalar& bias, const Scalar& slope,
                                  int last) {
  HermiteTable<Scalar> table = HermiteTable<Scalar>::Zero();
  if (slope == 0) {
    for (int i = 0; i <= last; ++i) table(0, i) = sigma.at(i, Points<Scalar>::Constant(1, bias))(0);
    return table;
  }
  std::vector<Scalar> breaks;
  add_breaks(bias, slope, breaks);
  const auto integrand = [&](const Points<Scalar>& x, const Points<Scalar>& density) {
    Matrix<Scalar> samples(x.size(), 3 * (last + 1));
    for (Index i = 0; i <= last; ++i) {
      const Points<Scalar> values = sigma.at(static_cast<int>(i), x * slope + bias);
      for (Index n = 0; n < x.size(); ++n) {
        const Scalar weighted = values(n) * density(n);
        samples(n, 3 * i) = weighted;
        samples(n, 3 * i + 1) = weighted * x(n);
        samples(n, 3 * i + 2) = weighted * (x(n) * x(n) - 1);
      }
    }
    return samples;
  };
  const Points<Scalar> means = gaussian_integral<Scalar>(integrand, std::move(breaks));
  std::copy(means.begin(), means.end(), table.data());
  return table;
}

/// Integration by parts gives E[σ⁽ⁱ⁾ He_{k+1}] = |u| E[σ⁽ⁱ⁺¹⁾ He_k]. It fails if a derivative is mistyped, or if the
/// function before it jumps; either would make the result silently wrong. Returns the table that it checked.
template <class Scalar>
HermiteTable<Scalar> checked_line_moments(const AnyActivation<Scalar>& sigma, const Scalar& bias, const Scalar& norm,
                                          int last) {
  using std::abs, std::sqrt;
  HermiteTable<Scalar> table = line_moments(sigma, bias, norm, last);
  const Scalar allowed = sqrt(epsilon<Scalar>()) * (1 + norm) * (1 + table.abs().maxCoeff());
  for (int i = 0; i < last; ++i) {
    for (int k = 0; k < 2; ++k) {
      if (abs(table(k + 1, i) - norm * table(k, i + 1)) <= allowed) continue;
      throw QuadratureFailure(i == 0 ? "activation.derivative does not integrate to activation.value"
                                     : "activation.second_derivative does not integrate to activation.derivative");
    }
  }
  return table;
}

/// The means of f = σ⁽ᵒʳᵈᵉʳ⁾(bias + norm · x) times the first `terms` orthonormal Hermite polynomials, and then E f².
template <class Scalar>
Points<Scalar> hermite_means(const AnyActivation<Scalar>& sigma, const Scalar& bias, const Scalar& norm, int order,
                             Index terms) {
  using std::sqrt;
  std::vector<Scalar> breaks;
  add_breaks(bias, norm, breaks);
  // The last polynomial has the frequency √terms, and the Gauss rule resolves about 48 radians.
  const Scalar width = 48 / sqrt(static_cast<Scalar>(terms));
  for (Scalar x = width / 2; x < normal_horizon<Scalar>() / 4; x += width) breaks.insert(breaks.end(), {-x, x});
  const Points<Scalar> roots = Points<Scalar>::LinSpaced(terms, 0, static_cast<Scalar>(terms - 1)).sqrt();
  const auto integrand = [&](const Points<Scalar>& x, const Points<Scalar>& density) {
    const Points<Scalar> values = sigma.at(order, x * norm + bias);
    Matrix<Scalar> samples(x.size(), terms + 1);
    const auto column = [&](Index n) { return samples.col(n).array(); };
    column(0) = values * density;
    column(1) = column(0) * x;
    for (Index n = 2; n < terms; ++n) column(n) = (column(n - 1) * x - column(n - 2) * roots(n - 1)) * (1 / roots(n));
    column(terms) = column(0) * values;
    return samples;
  };
  return gaussian_integral<Scalar>(integrand, std::move(breaks));
}

}  // namespace popgrad::detail
