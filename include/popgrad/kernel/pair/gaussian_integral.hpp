/// Adaptive quadrature of several functions at once against the standard normal density.
///
/// The rule is Boost.Math's Gauss–Kronrod pair. Boost's own driver takes one number and a tolerance relative to it,
/// whereas these moments share their samples and often vanish, so the bisection is done here.
#pragma once

#include <algorithm>
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <functional>
#include <utility>
#include <vector>

#include "popgrad/kernel/activation.hpp"
#include "popgrad/kernel/pair/moments.hpp"
#include "popgrad/kernel/pair/orthant.hpp"

namespace popgrad::detail {

/// 9e-13 in doubles. It bounds the error of the Gauss rule; the Kronrod rule, whose result is kept, is far better.
template <class Scalar>
Scalar quadrature_tolerance() {
  return (std::is_same_v<Scalar, float> ? 64 : 4096) * epsilon<Scalar>();
}

/// Takes the nodes of a panel and the density there. Returns the density times each function: a row for each node.
template <class Scalar>
using Integrand = std::function<Matrix<Scalar>(const Points<Scalar>& nodes, const Points<Scalar>& density)>;

template <class Scalar>
struct Panel {
  Scalar left;
  Scalar right;
  Points<Scalar> integral;
  Points<Scalar> mass;  ///< the integral of the absolute value
  Points<Scalar> error;
  Points<Scalar> first;  ///< the size of the leftmost sample
  Points<Scalar> last;
};

template <class Scalar>
Panel<Scalar> kronrod_panel(const Integrand<Scalar>& f, const Scalar& left, const Scalar& right) {
  using Kronrod = boost::math::quadrature::gauss_kronrod<Scalar, 61>;
  using Gauss = boost::math::quadrature::gauss<Scalar, 30>;
  constexpr int middle = 30;
  const Scalar half = (right - left) / 2;
  Points<Scalar> nodes(2 * middle + 1);
  Vector<Scalar> weights(nodes.size());
  Vector<Scalar> differences(nodes.size());
  for (int k = -middle; k <= middle; ++k) {
    const int n = std::abs(k);
    nodes(middle + k) = left + half * (1 + (k < 0 ? -1 : 1) * Kronrod::abscissa()[n]);
    weights(middle + k) = half * Kronrod::weights()[n];
    differences(middle + k) = weights(middle + k) - (n % 2 == 1 ? Scalar(half * Gauss::weights()[n / 2]) : Scalar(0));
  }
  const Matrix<Scalar> samples = f(nodes, nodes.unaryExpr(&normal_density<Scalar>));
  const Points<Scalar> zero = Points<Scalar>::Zero(samples.cols());
  Panel<Scalar> panel{left, right, zero, zero, zero, zero, zero};
  for (Index n = 0; n < samples.cols(); ++n) {
    using std::abs;
    panel.integral(n) = samples.col(n).dot(weights);
    panel.mass(n) = samples.col(n).cwiseAbs().dot(weights);
    panel.error(n) = abs(samples.col(n).dot(differences));
    panel.first(n) = abs(samples(0, n));
    panel.last(n) = abs(samples(2 * middle, n));
  }
  if (!panel.mass.allFinite()) throw QuadratureFailure("the activation or a derivative of it is not finite");
  return panel;
}

/// E f(x) for x ~ N(0, 1). No panel reaches across one of the `breaks`. The estimated error of each entry is at most
/// `quadrature_tolerance` times the larger of 1 and E|f|.
template <class Scalar>
Points<Scalar> gaussian_integral(const Integrand<Scalar>& f, std::vector<Scalar> breaks) {
  constexpr std::size_t most_panels = 256;
  std::sort(breaks.begin(), breaks.end());
  std::vector<Panel<Scalar>> panels;
  // Returns the sizes of the samples at the two ends.
  const auto cover = [&](Scalar left, const Scalar& right) {
    const std::size_t first = panels.size();
    breaks.push_back(right);
    for (const Scalar& point : breaks) {
      if (!(left < point && point <= right)) continue;
      panels.push_back(kronrod_panel(f, left, point));
      left = point;
    }
    breaks.pop_back();
    return std::pair{panels[first].first, panels.back().last};
  };
  const auto total = [&](Points<Scalar> Panel<Scalar>::*part) {
    Points<Scalar> sum = panels.front().*part;
    for (std::size_t n = 1; n < panels.size(); ++n) sum += panels[n].*part;
    return sum;
  };
  const auto allowance = [&]() -> Points<Scalar> {
    return total(&Panel<Scalar>::mass).max(Scalar(1)) * quadrature_tolerance<Scalar>();
  };

  // An activation that grows quickly has its mass far out.
  const Scalar stride = normal_horizon<Scalar>() / Scalar(4.8);
  auto [below, above] = cover(-stride, stride);
  for (Scalar edge = stride; !(below + above <= allowance()).all(); edge += stride) {
    if (edge > Scalar(3.5) * stride) throw QuadratureFailure("the activation grows too quickly to be integrated");
    above = cover(edge, edge + stride).second;
    below = cover(-edge - stride, -edge).first;
  }

  for (;;) {
    const Points<Scalar> allowed = allowance();
    if ((total(&Panel<Scalar>::error) <= allowed).all()) return total(&Panel<Scalar>::integral);
    if (panels.size() >= most_panels) {
      throw QuadratureFailure("the quadrature cannot reach its tolerance, as the activation varies too quickly");
    }
    const auto worst = std::max_element(panels.begin(), panels.end(), [&](const auto& a, const auto& b) {
      return (a.error / allowed).maxCoeff() < (b.error / allowed).maxCoeff();
    });
    const Scalar right = worst->right;
    const Scalar middle = (worst->left + right) / 2;
    *worst = kronrod_panel(f, Scalar(worst->left), middle);
    panels.push_back(kronrod_panel(f, middle, right));
  }
}

}  // namespace popgrad::detail
