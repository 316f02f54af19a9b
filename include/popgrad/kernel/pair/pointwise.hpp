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

/// The same, and the x of each kink.
template <class Scalar>
void add_breaks(const ActivationForm& sigma, const Scalar& bias, const Scalar& slope, std::vector<Scalar>& breaks) {
  add_breaks(bias, slope, breaks);
  if (slope == 0) return;
  for (const double kink : sigma.kinks) breaks.push_back((Scalar(kink) - bias) / slope);
}

/// Calls visit(x, mass) for each term mass · δ(X − x) of φ(X) σ″(bias + norm · X).
template <class Scalar, class Visit>
void for_each_jump(const ActivationForm& sigma, const Scalar& bias, const Scalar& norm, const Visit& visit) {
  using std::abs;
  for (std::size_t k = 0; k < sigma.kinks.size(); ++k) {
    const Scalar gap = Scalar(sigma.kinks[k]) - bias;
    if (sigma.jumps[k] == 0 || !(abs(gap) < norm * normal_horizon<Scalar>())) continue;
    const Scalar x = gap / norm;
    visit(x, Scalar(Scalar(sigma.jumps[k]) * normal_density(x) / norm));
  }
}

/// Row k, column i: a mean of σ⁽ⁱ⁾ times the k-th Hermite polynomial.
template <class Scalar>
using HermiteTable = Eigen::Array<Scalar, 3, 3>;

template <class Scalar>
HermiteTable<Scalar> as_table(const Points<Scalar>& first_columns) {
  HermiteTable<Scalar> table = HermiteTable<Scalar>::Zero();
  std::copy(first_columns.begin(), first_columns.end(), table.data());
  return table;
}

/// The entries of `line_moments`, for a slope that is not 0.
template <class Scalar>
std::vector<Bisection<Scalar>> line_integrals(const AnyActivation<Scalar>& sigma, const Points<Scalar>& biases,
                                              const Scalar& slope, int last) {
  std::vector<Bisection<Scalar>> integrals;
  integrals.reserve(biases.size());
  for (const Scalar& bias : biases) {
    std::vector<Scalar> breaks;
    add_breaks(sigma, bias, slope, breaks);
    integrals.emplace_back(std::move(breaks), Scalar(sigma.size), 3);
  }
  const auto integrand = [&](const Points<Scalar>& x, const Points<Scalar>& density, const Index* owners) {
    Points<Scalar> z(x.size());
    for (Index n = 0; n < x.size(); ++n) z(n) = x(n) * slope + biases(owners[n / panel_nodes]);
    Matrix<Scalar> samples(x.size(), 3 * (last + 1));
    for (Index i = 0; i <= last; ++i) {
      const Points<Scalar> values = sigma.at(static_cast<int>(i), z);
      for (Index n = 0; n < x.size(); ++n) {
        const Scalar weighted = values(n) * density(n);
        samples(n, 3 * i) = weighted;
        samples(n, 3 * i + 1) = weighted * x(n);
        samples(n, 3 * i + 2) = weighted * (x(n) * x(n) - 1);
      }
    }
    return samples;
  };
  integrate_all<Scalar>(integrand, integrals);
  return integrals;
}

/// The table of each pre-activation bias + slope · x, up to the derivative `last`, without the jumps' part in σ″.
template <class Scalar>
std::vector<HermiteTable<Scalar>> line_moments(const AnyActivation<Scalar>& sigma, const Points<Scalar>& biases,
                                               const Scalar& slope, int last) {
  std::vector<HermiteTable<Scalar>> tables;
  if (slope != 0) {
    for (const auto& each : line_integrals(sigma, biases, slope, last)) tables.push_back(as_table(each.integral()));
    return tables;
  }
  tables.resize(biases.size(), HermiteTable<Scalar>::Zero());
  for (int i = 0; i <= last; ++i) {
    const Points<Scalar> values = sigma.at(i, biases);
    for (Index n = 0; n < biases.size(); ++n) tables[n](0, i) = values(n);
  }
  return tables;
}

/// The table of one neuron, with its jumps. Integration by parts gives E[σ⁽ⁱ⁾ He_{k+1}] = |u| E[σ⁽ⁱ⁺¹⁾ He_k]. That
/// fails if a derivative is mistyped, or if the function before it has an unknown jump; either would make the result
/// silently wrong. A jump of σ′ may lie far out, so σ″ is held to the tolerance of the quadrature.
template <class Scalar>
HermiteTable<Scalar> checked_line_moments(const AnyActivation<Scalar>& sigma, const Scalar& bias, const Scalar& norm,
                                          int last) {
  using std::abs, std::sqrt;
  const Points<Scalar> biases = Points<Scalar>::Constant(1, bias);
  if (norm == 0) return line_moments(sigma, biases, norm, last)[0];
  const Bisection<Scalar> line = line_integrals(sigma, biases, norm, last)[0];
  HermiteTable<Scalar> table = as_table(line.integral());
  HermiteTable<Scalar> sizes = as_table(line.mass()) + Scalar(sigma.size);
  if (last == 2) {
    for_each_jump(sigma, bias, norm, [&](const Scalar& x, const Scalar& mass) {
      table.col(2) += Eigen::Array<Scalar, 3, 1>(mass, mass * x, mass * (x * x - 1));
      sizes.col(2) += abs(mass) * (1 + abs(x));
    });
  }
  for (int i = 0; i < last; ++i) {
    const Scalar tolerance = i == 0 ? Scalar(sqrt(epsilon<Scalar>())) : Scalar(16 * quadrature_tolerance<Scalar>());
    for (int k = 0; k < 2; ++k) {
      // The last term is the rounding of z.
      const Scalar allowed =
          tolerance * (sizes(k + 1, i) + norm * sizes(k, i + 1)) + 16 * epsilon<Scalar>() * abs(bias) * sizes(k, i + 1);
      if (abs(table(k + 1, i) - norm * table(k, i + 1)) <= allowed) continue;
      throw QuadratureFailure(i == 0 ? "activation.derivative does not integrate to activation.value"
                                     : "activation.second_derivative does not integrate to activation.derivative; "
                                       "if that jumps, list the place in activation.kinks");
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
  add_breaks(sigma, bias, norm, breaks);
  const Scalar size(sigma.size);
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
    column(terms) = column(0) * values / size;
    return samples;
  };
  Points<Scalar> means = gaussian_integral<Scalar>(integrand, std::move(breaks), size);
  means(terms) *= size;
  return means;
}

}  // namespace popgrad::detail
