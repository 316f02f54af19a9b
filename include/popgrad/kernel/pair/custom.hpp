/// A pair of neurons under any two activations, by quadrature over s and t.
#pragma once

#include "popgrad/kernel/pair/moments.hpp"
#include "popgrad/kernel/pair/pointwise.hpp"

namespace popgrad::detail {

/// E[g(s, t)] times the Hermite polynomials of HermiteMoments, for g = own · σ⁽ʲ⁾(z′), given s.
template <class Scalar>
Eigen::Matrix<Scalar, 1, 6> moments_given(const Scalar& s, const Scalar& own, const HermiteTable<Scalar>& other,
                                          int j) {
  const Scalar mean = own * other(0, j);
  const Scalar t = own * other(1, j);
  return {mean, Scalar(mean * s), t, Scalar(mean * (s * s - 1)), Scalar(t * s), Scalar(own * other(2, j))};
}

/// The moments of a pair, by an integral over t inside one over s.
template <class Scalar>
PairMoments<Scalar> integrate_moments(const AnyActivation<Scalar>& sigma, const AnyActivation<Scalar>& other_sigma,
                                      const NeuronPair<Scalar>& pair, Need need) {
  using std::abs;
  const int last = static_cast<int>(need);
  if (last > 0 && sigma.kink() == 0) checked_line_moments(sigma, pair.bias, pair.norm, last);
  const auto other_given = [&](const Scalar& s) {
    return line_moments(other_sigma, Scalar(pair.other_bias + pair.along() * s), pair.across(), last / 2);
  };

  // The columns are the value, and then six for each further member of the result.
  const auto integrand = [&](const Points<Scalar>& s, const Points<Scalar>& density) {
    Points<Scalar> own[3];
    for (int i = 0; i < 3; ++i) {
      own[i] = i <= last ? sigma.at(i, s * pair.norm + pair.bias) : Points<Scalar>::Zero(s.size()).eval();
      own[i] *= density;
    }
    Matrix<Scalar> samples(s.size(), 25);
    for (Index n = 0; n < s.size(); ++n) {
      const HermiteTable<Scalar> other = other_given(s(n));
      const auto six = [&](int i, int j) { return moments_given(s(n), own[i](n), other, j); };
      samples.row(n) << own[0](n) * other(0, 0), six(1, 0), six(0, 1), six(1, 1), six(2, 0);
    }
    return samples;
  };
  std::vector<Scalar> breaks;
  add_breaks(pair.bias, pair.norm, breaks);
  add_breaks(pair.other_bias, pair.along(), breaks);
  // For nearly parallel neurons, the integral over t rounds off a kink at 0 within this narrow range of s.
  if (8 * pair.across() < abs(pair.along())) {
    for (const int side : {-8, 8}) breaks.push_back((side * pair.across() - pair.other_bias) / pair.along());
  }
  Points<Scalar> m = gaussian_integral<Scalar>(integrand, std::move(breaks));
  // A kink adds kink · δ(z) to σ″.
  if (need == Need::hessian && sigma.kink() != 0 && abs(pair.bias) < pair.norm * normal_horizon<Scalar>()) {
    const Scalar s = -pair.bias / pair.norm;
    m.template tail<6>() +=
        moments_given(s, Scalar(sigma.kink() * normal_density(s) / pair.norm), other_given(s), 0).transpose().array();
  }
  const auto six = [&](int c) -> HermiteMoments<Scalar> {
    return {m(c), m(c + 1), m(c + 2), m(c + 3), m(c + 4), m(c + 5)};
  };
  return {m(0), six(1), six(7), six(13), six(19)};
}

}  // namespace popgrad::detail
