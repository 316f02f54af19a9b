/// Rescaling a neuron of a homogeneous activation against its top weight, which keeps its function.
#pragma once

#include <algorithm>

#include "popgrad/solve/shared/frame.hpp"
#include "popgrad/solve/shared/neighbourhood.hpp"
#include "popgrad/solve/shared/scaled_hessian.hpp"

namespace popgrad::detail {

/// Finds the degree p for which (c w, c b, a/cᵖ) has the loss of (w, b, a), by trying it at a random point. There is
/// none under a penalty or on a sphere, and every factor is then 1.
template <class Scalar>
class Scalings {
 public:
  Scalings(const Problem<Scalar>& landscape, const Matrix<Scalar>& like) {
    using std::abs;
    const Frame<Scalar> frame(landscape, like, false);
    const Problem<Scalar>& problem = frame.problem();
    layout_ = problem.layout(like);
    if (layout_.heads == 0 || !layout_.moves_first_layer()) return;
    std::mt19937_64 engine(1);
    const Units<Scalar> units = problem.units(frame.start());
    const Matrix<Scalar> step =
        random_entries<Scalar>(like.rows(), like.cols(), engine) * Scalar(units.output / Scalar(like.size()));
    const Matrix<Scalar> probe = moved(problem, frame.start(), step, units.typical_slopes);
    const Scalar loss = problem.loss(probe);
    for (degree_ = 8; degree_ > 0; --degree_) {
      const Scalar change = problem.loss(scaled(probe, Vector<Scalar>::Constant(like.cols(), Scalar(2)))) - loss;
      if (abs(change) <= 64 * epsilon<Scalar>() * (units.output * units.output + abs(loss))) break;
    }
  }

  /// With the factor c for each neuron.
  Matrix<Scalar> scaled(Matrix<Scalar> point, const Vector<Scalar>& factors) const {
    using std::pow;
    for (Index i = 0; i < point.cols(); ++i) {
      const Scalar top = pow(factors(i), Scalar(-degree_));
      for (Index r = 0; r < point.rows(); ++r) point(r, i) *= layer_of_row(layout_, r) == of_top ? top : factors(i);
    }
    return point;
  }

  /// The same function, with |a| = |(w, b)|ᵖ in each neuron.
  Matrix<Scalar> balanced(const Matrix<Scalar>& point) const {
    using std::sqrt;
    const Matrix<Scalar> own = sizes(point);
    Vector<Scalar> factors = Vector<Scalar>::Ones(point.cols());
    for (Index i = 0; i < point.cols() && degree_ > 0; ++i) {
      if (own(0, i) > Scalar(0) && own(1, i) > Scalar(0)) factors(i) = sqrt(own(1, i)) / sqrt(own(0, i));
    }
    return scaled(point, factors);
  }

  /// One factor gives a neuron's first layer the norm that it has in `target`, and another its top weight. This is
  /// the nearest to 1 between those two, which are equal if the neurons add as much to the output.
  Vector<Scalar> factors_towards(const Matrix<Scalar>& point, const Matrix<Scalar>& target) const {
    const Matrix<Scalar> own = sizes(point);
    const Matrix<Scalar> wanted = sizes(target);
    Vector<Scalar> factors = Vector<Scalar>::Ones(point.cols());
    for (Index i = 0; i < point.cols() && degree_ > 0; ++i) {
      const Scalar first = wanted(0, i) / own(0, i);
      const Scalar second = own(1, i) / wanted(1, i);
      if (first * second > Scalar(0) && is_finite(Scalar(first * second)))
        factors(i) = std::clamp(Scalar(1), (std::min)(first, second), (std::max)(first, second));
    }
    return factors;
  }

 private:
  /// |(w, b)| above the p-th root of |a|.
  Matrix<Scalar> sizes(const Matrix<Scalar>& point) const {
    using std::hypot, std::pow;
    Matrix<Scalar> norms = layer_norms(layout_, point);
    for (Index i = 0; i < point.cols() && degree_ > 0; ++i) {
      norms(0, i) = hypot(norms(of_weights, i), norms(of_bias, i));
      norms(1, i) = pow(norms(of_top, i), Scalar(1) / Scalar(degree_));
    }
    return norms;
  }

  Layout layout_;
  int degree_ = 0;
};

}  // namespace popgrad::detail
