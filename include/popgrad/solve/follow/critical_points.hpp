/// The equations ∇J(θ, s) = 0 of a landscape that depends on a parameter, as `Continuation` takes them.
#pragma once

#include "popgrad/solve/follow/continuation.hpp"
#include "popgrad/solve/shared/critical_point.hpp"
#include "popgrad/solve/status.hpp"

namespace popgrad::detail {

/// The Hessian's eigenvalues at a critical point, ascending: `negative` below their error, then `zero` within it.
template <class Scalar>
struct Signature {
  Vector<Scalar> eigenvalues;
  Index negative = 0;
  Index zero = 0;

  /// The least size of the others, or 0 if there are none.
  Scalar gap() const {
    const Index next = negative + zero;
    const Scalar above = next < eigenvalues.size() ? eigenvalues(next) : Scalar(0);
    if (negative == 0) return above;
    return above > 0 ? std::min<Scalar>(above, -eigenvalues(negative - 1)) : Scalar(-eigenvalues(negative - 1));
  }
};

/// A move of θ counts as D δθ / L, where L = S/√K is about the length of D θ. One of s counts as its share of the
/// range.
template <class Scalar>
class CriticalPoints {
 public:
  using Real = Scalar;
  using Make = std::function<Problem<Scalar>(double)>;

  /// The landscape exists from `low` to `high`.
  Scalar low;
  Scalar high;

  CriticalPoints(const Make& make, Index rows, double start, double stop)
      : low(Scalar((std::min)(start, stop))),
        high(Scalar((std::max)(start, stop))),
        make_(make),
        rows_(rows),
        range_(high - low) {}

  static Vector<Scalar> joined(const Matrix<Scalar>& point, const Scalar& parameter) {
    Vector<Scalar> at(point.size() + 1);
    at << stacked(point), parameter;
    return at;
  }

  Matrix<Scalar> point(const Vector<Scalar>& at) const {
    return Eigen::Map<const Matrix<Scalar>>(at.data(), rows_, (at.size() - 1) / rows_);
  }

  /// It is valid until another is asked for.
  const Problem<Scalar>& problem(const Vector<Scalar>& at) const {
    const auto parameter = static_cast<double>(at(at.size() - 1));
    if (!made_ || parameter != made_for_) {
      Problem<Scalar> next = make_(parameter);
      next.check("follow", point(at));
      made_ = std::move(next);
      made_for_ = parameter;
    }
    return *made_;
  }

  const Matrix<Scalar>& slopes() const { return slopes_; }

  Vector<Scalar> recentre(const Vector<Scalar>& at) {
    using std::sqrt;
    const Units<Scalar> units = problem(at).units(point(at));
    const Scalar steepest = largest_entry(units.typical_slopes);
    slopes_ = (units.typical_slopes.array() > 0).select(units.typical_slopes, steepest > 0 ? steepest : Scalar(1));
    length_ = units.output / size();
    return joined(slopes_ / length_, 1 / range_);
  }

  Vector<Scalar> residual(const Vector<Scalar>& at) const {
    const Matrix<Scalar> gradient = scaled_gradient(problem(at), point(at), slopes_);
    return stacked(gradient) / length_;
  }

  /// NaN at a kink, so that the step fails.
  Matrix<Scalar> jacobian(const Vector<Scalar>& at) const {
    if (at.size() == hessian_at_.size() && at == hessian_at_) return scaled_hessian(hessian_, slopes_);
    const Problem<Scalar>& landscape = problem(at);
    if (!is_smooth_at(landscape, point(at)))
      return Matrix<Scalar>::Constant(slopes_.size(), slopes_.size(), std::numeric_limits<Scalar>::quiet_NaN());
    hessian_ = landscape.hessian(point(at));
    hessian_at_ = at;
    return scaled_hessian(hessian_, slopes_);
  }

  Scalar size() const {
    using std::sqrt;
    return sqrt(Scalar(slopes_.cols()));
  }

  static Scalar tolerance() { return tolerance_or_default<Scalar>(std::nullopt); }
  bool covers(const Scalar& parameter) const { return parameter >= low && parameter <= high; }

  void retract(Vector<Scalar>& at) const {
    Matrix<Scalar> placed = point(at);
    if (problem(at).retract(placed)) at.head(placed.size()) = stacked(placed);
  }

  /// The directions that leave a constraint are among the zeros.
  Signature<Scalar> inertia(const Vector<Scalar>& at) const {
    Signature<Scalar> found{symmetric_eigenvalues(jacobian(at), "follow")};
    const Scalar error = FirstOrder<Scalar>(problem(at), point(at)).eigenvalue_error(found.eigenvalues);
    found.negative = (found.eigenvalues.array() < -error).count();
    found.zero = (found.eigenvalues.array() <= error).count() - found.negative;
    return found;
  }

 private:
  const Make& make_;
  Index rows_;
  Scalar range_;
  Matrix<Scalar> slopes_;
  Scalar length_{1};
  mutable std::optional<Problem<Scalar>> made_;
  mutable double made_for_ = 0;
  mutable Matrix<Scalar> hessian_;
  mutable Vector<Scalar> hessian_at_;
};

}  // namespace popgrad::detail
