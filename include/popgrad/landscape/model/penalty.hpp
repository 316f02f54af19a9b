/// The penalty: a quadratic in the point.
#pragma once

#include "popgrad/landscape/model/layout.hpp"
#include "popgrad/landscape/model/objective.hpp"

namespace popgrad::detail {

/// ½ Σ λ θ² + ½ ‖R θ‖², and a constant for each neuron. λ is the decay of an entry's layer.
template <class Scalar>
struct Penalty {
  using Point = Matrix<Scalar>;

  LayerDecay decay{};     ///< 0 for a layer that is not trained, and for weights on a sphere
  Matrix<Scalar> root{};  ///< R: what a decay has become whose landscape was then tied
  Scalar constant{0};     ///< what a decay of weights on a sphere has become

  bool has_decay() const { return decay.weights > 0 || decay.top > 0 || decay.biases > 0; }
  bool is_constant() const { return !has_decay() && root.size() == 0; }
  bool is_zero() const { return is_constant() && constant == 0; }

  void add(const LayerDecay& more, Trained layers) {
    if (layers.weights) decay.weights += more.weights;
    if (layers.top) decay.top += more.top;
    if (layers.biases) decay.biases += more.biases;
  }

  void put_on_sphere(const Scalar& radius) {
    constant += Scalar(std::exchange(decay.weights, 0)) * radius * radius / 2;
  }

  /// The same as a function of θ, where the stacked point is `basis` · θ.
  void tie(const Layout& layout, const Matrix<Scalar>& basis) {
    const Matrix<Scalar> inner = std::move(root);
    const Index decayed = has_decay() ? basis.rows() : 0;
    root.resize(decayed + inner.rows(), basis.cols());
    const Vector<Scalar> roots = layout.by_row<Scalar>(std::exchange(decay, {})).cwiseSqrt();
    for (Index n = 0; n < decayed; ++n) root.row(n) = basis.row(n) * roots(n % layout.rows());
    if (inner.size() > 0) root.bottomRows(inner.rows()) = inner * basis;
  }

  /// Returns false if a decay overflows. It is then the penalty that sets the units, and not the network.
  bool rescale(const Layout& layout, const Rescaling& by) {
    using std::ldexp;
    const auto scaled = [&](double rate, Index row) {
      return rate > 0 ? std::ldexp(rate, 2 * (by.rows[row] - by.output)) : 0;
    };
    decay = {scaled(decay.weights, 0), scaled(decay.top, layout.top_row()), scaled(decay.biases, layout.bias_row())};
    for (Index n = 0; n < root.size(); ++n) root(n) = ldexp(root(n), by.rows[0] - by.output);
    constant = ldexp(constant, -2 * by.output);
    return is_finite(Scalar(Scalar(decay.weights + decay.top + decay.biases) + root.squaredNorm() + constant));
  }

  Scalar value(const Layout& layout, const Point& point) const {
    return varying_part(layout, point) + constant * Scalar(point.cols());
  }

  /// Adds its Hessian times x, which for the point itself is its gradient.
  void add_times(const Layout& layout, const Point& x, Point& sum) const {
    for (Index r = 0; has_decay() && r < x.rows(); ++r) sum.row(r) += x.row(r) * Scalar(layout.of_row(decay, r));
    if (root.size() > 0) sum += root.transpose() * Point(root * x);
  }

  void add_hessian(const Layout& layout, Matrix<Scalar>& hessian) const {
    for (Index n = 0; n < hessian.rows(); ++n) hessian(n, n) += Scalar(layout.of_row(decay, n % layout.rows()));
    if (root.size() > 0) hessian += root.transpose() * root;
  }

  /// The penalty is a further residual √λ θ. It also sets the scale of a neuron, however small that is.
  void add_to(Units<Scalar>& units, const Layout& layout, const Point& point) const {
    using std::hypot, std::sqrt;
    units.output = hypot(units.output, Scalar(sqrt(2 * varying_part(layout, point))));
    for (Index r = 0; r < point.rows(); ++r) {
      const Scalar slope = sqrt(Scalar(layout.of_row(decay, r)) + (root.size() > 0 ? root.col(r).squaredNorm() : 0));
      for (Index i = 0; i < point.cols() && slope > 0; ++i)
        units.typical_slopes(r, i) = units.slopes(r, i) = hypot(units.slopes(r, i), slope);
    }
  }

 private:
  Scalar varying_part(const Layout& layout, const Point& point) const {
    Point slope = Point::Zero(point.rows(), point.cols());
    add_times(layout, point, slope);
    return stacked(slope).dot(stacked(point)) / 2;
  }
};

}  // namespace popgrad::detail
