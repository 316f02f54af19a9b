/// Adaptive quadrature of several functions at once against the standard normal density.
///
/// The rule is Boost.Math's Gauss–Kronrod pair. Boost's own driver takes one number and a tolerance relative to it,
/// whereas these moments share their samples and often vanish, so the bisection is done here.
#pragma once

#include <algorithm>
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <vector>

#include "popgrad/kernel/pair/moments.hpp"
#include "popgrad/kernel/pair/orthant.hpp"

namespace popgrad::detail {

template <class Scalar, class Values>
struct Panel {
  Scalar left;
  Scalar right;
  Values integral = Values::Zero();
  Values mass = Values::Zero();  ///< the integral of the absolute value
  Values error = Values::Zero();
};

template <class Values, class Scalar, class Function>
Panel<Scalar, Values> kronrod_panel(const Function& f, const Scalar& left, const Scalar& right) {
  using Kronrod = boost::math::quadrature::gauss_kronrod<Scalar, 61>;
  using Gauss = boost::math::quadrature::gauss<Scalar, 30>;
  const auto& nodes = Kronrod::abscissa();
  const Scalar half = (right - left) / 2;
  Panel<Scalar, Values> panel{left, right};
  for (std::size_t n = 0; n < nodes.size(); ++n) {
    for (int side = n == 0 ? 1 : -1; side <= 1; side += 2) {
      const Scalar x = left + half * (1 + side * nodes[n]);
      const Values sample = f(x) * Scalar(half * normal_density(x));
      panel.integral += sample * Kronrod::weights()[n];
      panel.mass += sample.abs() * Kronrod::weights()[n];
      if (n % 2 == 1) panel.error += sample * Gauss::weights()[n / 2];
    }
  }
  if (!panel.mass.allFinite()) throw QuadratureFailure("the activation or a derivative of it is not finite");
  panel.error = (panel.error - panel.integral).abs();
  return panel;
}

/// E f(x) for x ~ N(0, 1), where f returns an Eigen array. No panel reaches across one of the `breaks`. The estimated
/// error of each entry is at most `tolerance` times the larger of 1 and E|f|.
template <class Values, class Scalar, class Function>
Values gaussian_integral(const Function& f, std::vector<Scalar> breaks, const Scalar& tolerance) {
  constexpr std::size_t most_panels = 256;
  std::sort(breaks.begin(), breaks.end());
  std::vector<Panel<Scalar, Values>> panels;
  const auto cover = [&](Scalar left, const Scalar& right) {
    breaks.push_back(right);
    for (const Scalar& point : breaks) {
      if (!(left < point && point <= right)) continue;
      panels.push_back(kronrod_panel<Values>(f, left, point));
      left = point;
    }
    breaks.pop_back();
  };
  const auto total = [&](Values Panel<Scalar, Values>::*part) {
    Values sum = Values::Zero();
    for (const auto& panel : panels) sum += panel.*part;
    return sum;
  };
  const auto allowance = [&]() -> Values { return total(&Panel<Scalar, Values>::mass).max(Scalar(1)) * tolerance; };

  // An activation that grows quickly has its mass far out.
  const Scalar stride = normal_horizon<Scalar>() / Scalar(4.8);
  cover(-stride, stride);
  for (Scalar edge = stride;; edge += stride) {
    if (((f(edge).abs() + f(-edge).abs()) * normal_density(edge) <= allowance()).all()) break;
    if (edge > Scalar(3.5) * stride) throw QuadratureFailure("the activation grows too quickly to be integrated");
    cover(edge, edge + stride);
    cover(-edge - stride, -edge);
  }

  for (;;) {
    const Values allowed = allowance();
    if ((total(&Panel<Scalar, Values>::error) <= allowed).all()) return total(&Panel<Scalar, Values>::integral);
    if (panels.size() >= most_panels) {
      throw QuadratureFailure("the quadrature cannot reach its tolerance, as the activation varies too quickly");
    }
    const auto worst = std::max_element(panels.begin(), panels.end(), [&](const auto& a, const auto& b) {
      return (a.error / allowed).maxCoeff() < (b.error / allowed).maxCoeff();
    });
    const Scalar right = worst->right;
    const Scalar middle = (worst->left + right) / 2;
    *worst = kronrod_panel<Values>(f, Scalar(worst->left), middle);
    panels.push_back(kronrod_panel<Values>(f, middle, right));
  }
}

}  // namespace popgrad::detail
