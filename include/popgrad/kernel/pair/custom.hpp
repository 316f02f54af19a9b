/// A pair of neurons under any two activations, by quadrature over s and t.
#pragma once

#include "popgrad/kernel/pair/broken_line.hpp"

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
  if (last > 0 && sigma.is_own()) checked_line_moments(sigma, pair.bias, pair.norm, last);
  // An angle that is only rounding error would leave z′ no digits to integrate over.
  const Scalar across = pair.sine < 16 * epsilon<Scalar>() ? Scalar(0) : pair.across();
  const auto line =
      across > 0 ? BrokenLine<Scalar>::along(other_sigma, pair.other_bias, pair.other_norm) : std::nullopt;
  const auto other_given = [&](const Points<Scalar>& s) {
    const Points<Scalar> means = s * pair.along() + pair.other_bias;
    return line ? line->moments(means, across) : line_moments(other_sigma, means, across, last / 2);
  };

  // The columns are six for each HermiteMoments of the result, and then the value.
  const auto integrand = [&](const Points<Scalar>& s, const Points<Scalar>& density) {
    Points<Scalar> own[3];
    for (int i = 0; i < 3; ++i) {
      own[i] = i <= last ? sigma.at(i, s * pair.norm + pair.bias) : Points<Scalar>::Zero(s.size()).eval();
      own[i] *= density;
    }
    Matrix<Scalar> samples(s.size(), 25);
    const std::vector<HermiteTable<Scalar>> others = other_given(s);
    for (Index n = 0; n < s.size(); ++n) {
      const HermiteTable<Scalar>& other = others[n];
      const auto six = [&](int i, int j) { return moments_given(s(n), own[i](n), other, j); };
      samples.row(n) << six(1, 0), six(0, 1), six(1, 1), six(2, 0), own[0](n) * other(0, 0);
    }
    return samples;
  };
  std::vector<Scalar> breaks;
  add_breaks(sigma, pair.bias, pair.norm, breaks);
  add_breaks(other_sigma, pair.other_bias, pair.along(), breaks);
  // For nearly parallel neurons, the integral over t rounds off each kink within this narrow range of s.
  if (8 * across < abs(pair.along())) {
    for (const double kink : other_sigma.kinks) {
      for (const int side : {-8, 8}) breaks.push_back((Scalar(kink) - pair.other_bias + side * across) / pair.along());
    }
  }
  Points<Scalar> m = gaussian_integral<Scalar>(integrand, std::move(breaks), Scalar(sigma.size * other_sigma.size), 6);
  if (need == Need::hessian) {
    for_each_jump(sigma, pair.bias, pair.norm, [&](const Scalar& s, const Scalar& mass) {
      m.template segment<6>(18) +=
          moments_given(s, mass, other_given(Points<Scalar>::Constant(1, s))[0], 0).transpose().array();
    });
  }
  const auto six = [&](int c) -> HermiteMoments<Scalar> {
    return {m(c), m(c + 1), m(c + 2), m(c + 3), m(c + 4), m(c + 5)};
  };
  return {m(24), six(0), six(6), six(12), six(18)};
}

}  // namespace popgrad::detail
