/// One panel of a quadrature: Boost.Math's Gauss–Kronrod pair, and a sample beside each end.
///
/// The pair alone is blind to a kink between its outermost node and the end, and agrees by chance on some others. So a
/// second estimate of the error compares the samples at the ends with the polynomial through the rest.
#pragma once

#include <boost/math/quadrature/gauss_kronrod.hpp>

#include "popgrad/kernel/activation.hpp"
#include "popgrad/kernel/pair/moments.hpp"

namespace popgrad::detail {

/// 9e-13 in doubles. It bounds the error of the Gauss rule; the Kronrod rule, whose result is kept, is far better.
template <class Scalar>
Scalar quadrature_tolerance() {
  return (std::is_same_v<Scalar, float> ? 64 : 4096) * epsilon<Scalar>();
}

inline constexpr Index panel_nodes = 63;

/// On [−1, 1].
template <class Scalar>
struct PanelRule {
  Vector<Scalar> nodes = Vector<Scalar>::Zero(panel_nodes);
  Vector<Scalar> weights = nodes;
  Vector<Scalar> less_gauss = nodes;  ///< the Kronrod rule less the Gauss rule
  Vector<Scalar> ends = nodes;        ///< the samples at the ends less the polynomial there, times the gap

  static const PanelRule& get() {
    static const PanelRule rule;
    return rule;
  }

  Scalar gap() const { return 1 + nodes(1); }

 private:
  PanelRule() {
    using Kronrod = boost::math::quadrature::gauss_kronrod<Scalar, 61>;
    using Gauss = boost::math::quadrature::gauss<Scalar, 30>;
    constexpr int middle = 31;
    for (int k = -30; k <= 30; ++k) {
      const int n = std::abs(k);
      nodes(middle + k) = (k < 0 ? -1 : 1) * Kronrod::abscissa()[n];
      weights(middle + k) = Kronrod::weights()[n];
      less_gauss(middle + k) = weights(middle + k) - (n % 2 == 1 ? Scalar(Gauss::weights()[n / 2]) : Scalar(0));
    }
    ends(0) = ends(panel_nodes - 1) = gap();
    for (Index n = 1; n < panel_nodes - 1; ++n) {
      Scalar lagrange = gap();
      for (Index m = 1; m < panel_nodes - 1; ++m) {
        if (m != n) lagrange *= (1 - nodes(m)) / (nodes(n) - nodes(m));
      }
      ends(n) -= lagrange;
      ends(panel_nodes - 1 - n) -= lagrange;
    }
  }
};

template <class Scalar>
struct Panel {
  /// The columns of `sums`. The mass is the integral of the absolute value, and the last two are the sizes of the
  /// samples at the ends.
  enum Column : Index { integral, mass, error, at_left, at_right };

  Scalar left;
  Scalar right;
  Eigen::Array<Scalar, Eigen::Dynamic, 5> sums{};  ///< a row for each function

  /// The ends are sampled just inside, since a function may jump there.
  void write_nodes(Scalar* nodes) const {
    const PanelRule<Scalar>& rule = PanelRule<Scalar>::get();
    const Scalar half = (right - left) / 2;
    for (Index n = 1; n < panel_nodes - 1; ++n) nodes[n] = left + half * (1 + rule.nodes(n));
    const Scalar inset = (std::min)(quadrature_tolerance<Scalar>(), Scalar(half * rule.gap() / 2));
    nodes[0] = left + inset;
    nodes[panel_nodes - 1] = right - inset;
  }

  /// Its samples are the rows from `first` on.
  void sum(const Matrix<Scalar>& samples, Index first) {
    using std::abs;
    const PanelRule<Scalar>& rule = PanelRule<Scalar>::get();
    const Scalar half = (right - left) / 2;
    sums.resize(samples.cols(), 5);
    for (Index n = 0; n < samples.cols(); ++n) {
      const Eigen::Map<const Vector<Scalar>> column(&samples(first, n), panel_nodes);
      sums(n, integral) = half * column.dot(rule.weights);
      sums(n, mass) = half * column.cwiseAbs().dot(rule.weights);
      sums(n, error) = half * (abs(column.dot(rule.less_gauss)) + abs(column.dot(rule.ends)));
      sums(n, at_left) = abs(column(0));
      sums(n, at_right) = abs(column(panel_nodes - 1));
      if (!is_finite(sums(n, mass))) throw QuadratureFailure("the activation or a derivative of it is not finite");
    }
  }
};

}  // namespace popgrad::detail
