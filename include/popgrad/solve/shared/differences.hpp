/// A landscape's derivatives against central differences, along its constraint.
///
/// The tangents t have ‖D t‖ ≈ S, so a step of h t changes the output by h S, and tᵀg and tᵀH t have the unit S².
/// On the curve retract(θ + h t) the loss has the slope tᵀg, and uᵀg has the slope uᵀH t for any tangent u.
#pragma once

#include <limits>

#include "popgrad/solve/shared/critical_point.hpp"
#include "popgrad/solve/shared/kink_rules.hpp"

namespace popgrad::detail {

/// Thrown by a test that cannot decide at this point.
struct Untestable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class Scalar>
Scalar root_epsilon() {
  using std::sqrt;
  return sqrt(epsilon<Scalar>());
}

template <class Scalar>
struct Discrepancy {
  Scalar error;
  Scalar tolerance = root_epsilon<Scalar>();
};

template <class Scalar>
class Differences {
 public:
  using Point = Matrix<Scalar>;

  Differences(const Problem<Scalar>& problem, const FirstOrder<Scalar>& at, Index count, std::uint64_t seed)
      : problem_(problem), at_(at) {
    std::mt19937_64 engine(seed);
    while (static_cast<Index>(tangents_.size()) < count) {
      const Point entries = random_entries<Scalar>(at.point.rows(), at.point.cols(), engine).normalized();
      tangents_.push_back(along_constraint(over_slopes<Scalar>(entries * at.units.output, at.units.typical_slopes)));
    }
  }

  Discrepancy<Scalar> of_gradient() const {
    const auto slope = [&](const Point& tangent) { return Vector<Scalar>::Constant(1, dot(tangent, at_.gradient)); };
    const auto loss = [&](const Point& point) { return Vector<Scalar>::Constant(1, problem_.loss(point)); };
    return compared(slope, loss, Scalar(1));
  }

  Discrepancy<Scalar> of_hessian(const std::function<Point(const Point&)>& times) const {
    const auto slopes = [&](const Point& point) {
      Point gradient = point;
      problem_.gradient(point, gradient);
      return along_tangents(gradient);
    };
    return compared([&](const Point& tangent) { return along_tangents(times(tangent)); }, slopes, at_.units.curvature);
  }

  Point moved_by(const Point& move) const {
    Point point = at_.point + move;
    problem_.retract(point);
    return point;
  }

  /// The derivative of the retraction, which keeps a tangent as it is, to within ε^⅔.
  Point along_constraint(const Point& move) const {
    using std::cbrt;
    if (!problem_.traits().retract) return move;
    const Scalar length = at_.point.norm();
    Scalar step = cbrt(epsilon<Scalar>());
    if (length > 0 && length < move.norm()) step *= length / move.norm();
    return (moved_by(move * step) - moved_by(move * -step)) / (2 * step);
  }

 private:
  using Values = std::function<Vector<Scalar>(const Point&)>;

  static Scalar dot(const Point& tangent, const Point& slope) {
    check_shape("check_landscape", "a derivative", slope, tangent.rows(), tangent.cols());
    return tangent.cwiseProduct(slope).sum();
  }

  Vector<Scalar> along_tangents(const Point& slope) const {
    Vector<Scalar> result(tangents_.size());
    for (Index n = 0; n < result.size(); ++n) result(n) = dot(tangents_[n], slope);
    return result;
  }

  bool has_kink_within(const Scalar& angle) const {
    if (!problem_.kinks()) return false;
    const Point rates = Point::Ones(at_.point.rows(), at_.point.cols());
    const Point sliding = problem_.kinks()->sliding_gradient(problem_, at_.point, rates, angle);
    return scaled_distance(sliding, at_.gradient, over_slopes(rates, at_.units.typical_slopes)) >
           64 * epsilon<Scalar>() * at_.units.output;
  }

  /// A column for each tangent.
  Matrix<Scalar> table_of(const Values& column) const {
    Matrix<Scalar> table = column(tangents_[0]);
    table.conservativeResize(Eigen::NoChange, static_cast<Index>(tangents_.size()));
    for (Index n = 1; n < table.cols(); ++n) table.col(n) = column(tangents_[n]);
    return table;
  }

  /// `derivative(t)` should be that of `values` along t, and is of the size `size` · S².
  ///
  /// The error of a difference is ε/h from rounding, plus a multiple of h², or of h at parallel ReLU neurons. So the
  /// step shrinks until the claim is met, or until rounding exceeds the least change between two steps. That change is
  /// how well the differences know the derivative.
  Discrepancy<Scalar> compared(const Values& derivative, const Values& values, const Scalar& size) const {
    using std::sqrt;
    const Scalar tolerance = root_epsilon<Scalar>();
    const Scalar unit = size * at_.units.output * at_.units.output;
    const Matrix<Scalar> claimed = table_of(derivative) / unit;
    if (!claimed.allFinite()) return {claimed.norm()};

    Scalar step = sqrt(tolerance);
    for (const Scalar& kink : problem_.kink_distances(at_.point)) {
      if (kink < 4 * step * at_.units.length) step = kink / at_.units.length / 4;
    }
    const Scalar longest = step;
    const Scalar rounding = 4 * epsilon<Scalar>() / size;
    Scalar error = std::numeric_limits<Scalar>::infinity();
    Scalar spread(1);
    for (Matrix<Scalar> last; rounding < spread * step; step /= 4) {
      Matrix<Scalar> found = table_of([&](const Point& tangent) -> Vector<Scalar> {
        return (values(moved_by(tangent * step)) - values(moved_by(tangent * -step))) / unit / (2 * step);
      });
      error = std::min<Scalar>(error, (found - claimed).norm());
      if (error <= tolerance) return {error};
      if (last.size() > 0) spread = std::min<Scalar>(spread, (found - last).norm() + rounding / step);
      last = std::move(found);
    }
    // Beside a neuron that has all but vanished, the steps may be lost in the rounding of the point.
    spread += epsilon<Scalar>() / longest;
    if (spread > sqrt(tolerance)) throw Untestable("the differences do not settle as their step shrinks");
    if (has_kink_within(4 * longest)) throw Untestable("the differences cross a sample's kink");
    return {error, tolerance + 4 * spread};
  }

  const Problem<Scalar>& problem_;
  const FirstOrder<Scalar>& at_;
  std::vector<Point> tangents_;
};

}  // namespace popgrad::detail
