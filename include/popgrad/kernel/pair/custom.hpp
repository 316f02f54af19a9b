/// Any activation with the members `value`, `derivative` and `second_derivative`, by quadrature over s and t.
#pragma once

#include <type_traits>
#include <vector>

#include "popgrad/kernel/pair/gaussian_integral.hpp"
#include "popgrad/kernel/pair/moments.hpp"

namespace popgrad::detail {

template <class Activation, class Scalar, class = void>
inline constexpr bool is_activation = false;

template <class Activation, class Scalar>
inline constexpr bool
    is_activation<Activation, Scalar,
                  std::void_t<decltype(std::declval<const Activation&>().value(std::declval<Scalar>())),
                              decltype(std::declval<const Activation&>().derivative(std::declval<Scalar>())),
                              decltype(std::declval<const Activation&>().second_derivative(std::declval<Scalar>()))>> =
        true;

/// 9e-13 in doubles. It bounds the error of the Gauss rule; the Kronrod rule, whose result is kept, is far better.
template <class Scalar>
Scalar quadrature_tolerance() {
  return (std::is_same_v<Scalar, float> ? 64 : 4096) * epsilon<Scalar>();
}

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

/// Row i, column k: a mean of σ⁽ⁱ⁾ times the k-th Hermite polynomial.
template <class Scalar>
using HermiteTable = Eigen::Array<Scalar, 3, 3>;

/// σ and its derivatives at z, up to the `last`.
template <class Activation, class Scalar>
Eigen::Array<Scalar, 3, 1> derivatives_at(const Activation& activation, const Scalar& z, int last) {
  return {Scalar(activation.value(z)), last > 0 ? Scalar(activation.derivative(z)) : Scalar(0),
          last > 1 ? Scalar(activation.second_derivative(z)) : Scalar(0)};
}

/// The table of the pre-activation bias + slope · x.
template <class Activation, class Scalar>
HermiteTable<Scalar> line_moments(const Activation& activation, const Scalar& bias, const Scalar& slope, int last) {
  if (slope == 0) {
    HermiteTable<Scalar> table = HermiteTable<Scalar>::Zero();
    table.col(0) = derivatives_at(activation, bias, last);
    return table;
  }
  std::vector<Scalar> breaks;
  add_breaks(bias, slope, breaks);
  const auto integrand = [&](const Scalar& x) {
    const Eigen::Array<Scalar, 3, 1> sigma = derivatives_at(activation, Scalar(bias + slope * x), last);
    HermiteTable<Scalar> table;
    table << sigma, sigma * x, sigma * Scalar(x * x - 1);
    return table;
  };
  return gaussian_integral<HermiteTable<Scalar>>(integrand, std::move(breaks), quadrature_tolerance<Scalar>());
}

/// Integration by parts gives E[σ⁽ⁱ⁾ He_{k+1}] = |u| E[σ⁽ⁱ⁺¹⁾ He_k]. It fails if a derivative is mistyped, or if the
/// function before it jumps; either would make the result silently wrong.
template <class Activation, class Scalar>
void check_derivatives(const Activation& activation, const NeuronPair<Scalar>& pair, int last) {
  using std::abs, std::sqrt;
  const HermiteTable<Scalar> table = line_moments(activation, pair.bias, pair.norm, last);
  const Scalar allowed = sqrt(epsilon<Scalar>()) * (1 + pair.norm) * (1 + table.abs().maxCoeff());
  for (int i = 0; i < last; ++i) {
    for (int k = 0; k < 2; ++k) {
      if (abs(table(i, k + 1) - pair.norm * table(i + 1, k)) <= allowed) continue;
      throw QuadratureFailure(i == 0 ? "activation.derivative does not integrate to activation.value"
                                     : "activation.second_derivative does not integrate to activation.derivative");
    }
  }
}

/// The moments of a pair, by an integral over t inside one over s. A `constant` table replaces the inner integral.
template <class Activation, class Scalar>
PairMoments<Scalar> integrate_moments(const Activation& activation, const NeuronPair<Scalar>& pair, Need need,
                                      const HermiteTable<Scalar>* constant = nullptr) {
  using std::abs;
  using Values = Eigen::Array<Scalar, 6, 5>;  // a row for each Hermite moment, a column for each member of the result
  const int last = static_cast<int>(need);
  if (last > 0) check_derivatives(activation, pair, last);

  const auto integrand = [&](const Scalar& s) {
    const Eigen::Array<Scalar, 3, 1> own = derivatives_at(activation, Scalar(pair.bias + pair.norm * s), last);
    const HermiteTable<Scalar> other = constant != nullptr
                                           ? *constant
                                           : line_moments(activation, Scalar(pair.other_bias + pair.along() * s),
                                                          pair.across(), need == Need::hessian ? 1 : 0);
    Values values = Values::Zero();
    const auto fill = [&](int column, int i, int j) {
      values.col(column) << other(j, 0), other(j, 0) * s, other(j, 1), other(j, 0) * (s * s - 1), other(j, 1) * s,
          other(j, 2);
      values.col(column) *= own(i);
    };
    values(0, 0) = own(0) * other(0, 0);
    fill(1, 1, 0);
    fill(2, 0, 1);
    fill(3, 1, 1);
    fill(4, 2, 0);
    return values;
  };
  std::vector<Scalar> breaks;
  add_breaks(pair.bias, pair.norm, breaks);
  add_breaks(pair.other_bias, pair.along(), breaks);
  // For nearly parallel neurons, the integral over t rounds off a kink at 0 within this narrow range of s.
  if (8 * pair.across() < abs(pair.along())) {
    for (const int side : {-8, 8}) breaks.push_back((side * pair.across() - pair.other_bias) / pair.along());
  }
  const Values m = gaussian_integral<Values>(integrand, std::move(breaks), quadrature_tolerance<Scalar>());
  const auto column = [&](int c) -> HermiteMoments<Scalar> {
    return {m(0, c), m(1, c), m(2, c), m(3, c), m(4, c), m(5, c)};
  };
  return {m(0, 0), column(1), column(2), column(3), column(4)};
}

template <class Activation>
struct Kernel : KernelDefaults {
  static constexpr bool integrated = true;
  static constexpr Index cost = 5'000'000;

  template <class Scalar>
  static PairMoments<Scalar> moments(const Activation& activation, const NeuronPair<Scalar>& pair, Need need) {
    return integrate_moments(activation, pair, need);
  }
};

}  // namespace popgrad::detail
