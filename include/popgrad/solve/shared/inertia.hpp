/// The signs of the Hessian's eigenvalues at a critical point, as far as they are known.
///
/// A gradient that is known to g places the point only to g/λ along a mode of the eigenvalue λ. Over that distance the
/// third derivative T changes λ by T g/λ. So the sign is known if λ² ≫ |T| g, however small λ is, and not otherwise:
/// beside an inflection λ² = 2 |T| g. T is not formed. The Hessian is taken again at both ends of that distance.
#pragma once

#include "popgrad/solve/shared/critical_point.hpp"
#include "popgrad/solve/shared/eigenpairs.hpp"
#include "popgrad/solve/shared/newton_move.hpp"

namespace popgrad::detail {

/// Directions that are flat by symmetry are in neither count.
struct Inertia {
  Index negative = 0;
  Index undecided = 0;
};

/// Neurons at a smaller angle count as parallel.
template <class Scalar>
Scalar parallel_angle() {
  using std::pow;
  return pow(epsilon<Scalar>(), Scalar(0.375));
}

template <class Scalar>
Index flat_count(const LandscapeTraits<Scalar>& traits, const Matrix<Scalar>& point) {
  if (!traits.flat_directions) return 0;
  const FlatDirections flat = traits.flat_directions(point, parallel_angle<Scalar>());
  return flat.isometric + flat.other;
}

template <class Scalar>
class SignTest {
 public:
  SignTest(const char* function, const Problem<Scalar>& problem, const FirstOrder<Scalar>& at)
      : problem_(problem), at_(at), curvature_(function, problem, at.point, at.units.typical_slopes) {}

  /// The number of flat directions.
  Index flat() {
    set_flat_aside();
    return curvature_.aside() + unlisted_;
  }

  /// From all the eigenvalues of the scaled Hessian, ascending.
  Inertia of_spectrum(const Vector<Scalar>& eigenvalues) {
    const Scalar bound = doubtful_size(at_.eigenvalue_error(eigenvalues));
    const Index negative = (eigenvalues.array() < -bound).count();
    const Index low = (eigenvalues.array() <= bound).count();
    if (low == negative) return {negative, 0};
    set_flat_aside();
    if (low - curvature_.aside() <= negative) return {negative, 0};
    return of_modes(eigenpairs_of_matrix(curvature_, low - curvature_.aside()));
  }

  /// From products, and so only of the lowest modes. A minimum shows if they converge, and reach beyond the flat ones.
  Inertia of_products() {
    set_flat_aside();
    if (curvature_.dimension() == 0) return {};
    const bool reaches = unlisted_ < (std::min)(curvature_.dimension(), most_mode_entries / at_.point.size());
    const Eigenpairs<Scalar> found = lowest_eigenpairs(curvature_, reaches ? unlisted_ + 1 : 1);
    Inertia inertia = of_modes(found);
    if (found.status != Status::converged || (!reaches && unlisted_ < curvature_.dimension())) ++inertia.undecided;
    return inertia;
  }

  /// Whether an eigenvalue is negative beyond any doubt, which spares the rest of the work.
  bool is_clear_saddle(const Vector<Scalar>& eigenvalues) const {
    return eigenvalues.size() > 0 && eigenvalues(0) < -doubtful_size(at_.eigenvalue_error(eigenvalues));
  }

 private:
  /// `error` holds for a third derivative of ordinary size. A larger eigenvalue than this bears ten million times that.
  static Scalar doubtful_size(const Scalar& error) {
    using std::pow;
    return error / (4 * pow(epsilon<Scalar>(), Scalar(0.25)));
  }

  /// A neuron that has all but vanished has a direction by rounding alone, and the symmetries that turn it have
  /// tangents along which the Hessian does not vanish. So only the null vectors in the tangents' span count.
  void set_flat_aside() {
    using std::sqrt;
    if (std::exchange(has_flat_, true)) return;
    const Index count = flat_count(problem_.traits(), at_.point);
    std::optional<Matrix<Scalar>> tangents;
    if (count > 0 && count <= max_hessian_size * max_hessian_size / at_.point.size())
      tangents = problem_.flat_tangents(at_.point, parallel_angle<Scalar>());
    unlisted_ = tangents ? 0 : count;
    if (!tangents) return;

    // An entry that the output does not depend on is a null vector in any unit.
    Matrix<Scalar> slopes = at_.units.typical_slopes;
    std::replace(slopes.data(), slopes.data() + slopes.size(), Scalar(0), largest_entry(slopes));
    Matrix<Scalar>& basis = *tangents;
    Matrix<Scalar> images = basis;
    Matrix<Scalar> direction = at_.point;
    Index used = 0;
    for (Index n = 0; n < count; ++n) {
      stacked(direction) = basis.col(n);
      direction = direction.cwiseProduct(slopes);
      curvature_.project(direction);
      if (!orthonormalise(basis.leftCols(used), direction)) continue;
      basis.col(used) = stacked(direction);
      direction = curvature_.times(direction);
      images.col(used++) = stacked(direction);
    }
    if (used == 0) return;
    const Eigensystem<Scalar> squares =
        symmetric_eigensystem<Scalar>(images.leftCols(used).transpose() * images.leftCols(used), curvature_.function());
    const Scalar slack = at_.eigenvalue_error(Scalar(2), Scalar(2)) + 8 * parallel_angle<Scalar>();
    Index null = 0;
    while (null < used && squares.values(null) <= slack * slack) ++null;
    curvature_.set_aside(basis.leftCols(used) * squares.vectors.leftCols(null));
  }

  static Scalar dot(const Matrix<Scalar>& first, const Matrix<Scalar>& second) {
    return first.cwiseProduct(second).sum();
  }

  Inertia of_modes(const Eigenpairs<Scalar>& modes) {
    using std::abs;
    const Scalar zero = at_.eigenvalue_error(modes.typical, modes.largest);
    const Scalar bound = doubtful_size(zero);
    // An activation that is integrated numerically gives the Hessian no more digits than the gradient's tolerance.
    const Scalar rounding =
        16 * epsilon<Scalar>() * (modes.largest + at_.units.curvature) + 2 * tolerance_or_default<Scalar>(std::nullopt);
    Vector<Scalar> sizes = modes.values.cwiseAbs();
    for (Index n = 0, least = 0; n < unlisted_ && sizes.minCoeff(&least) <= zero; ++n)
      sizes(least) = std::numeric_limits<Scalar>::infinity();

    Inertia inertia;
    std::vector<Index> doubtful;
    for (Index n = 0; n < sizes.size(); ++n) {
      if (modes.values(n) < -bound) ++inertia.negative;
      if (sizes(n) > bound) continue;
      if (sizes(n) > rounding + 2 * modes.residuals(n)) {
        doubtful.push_back(n);
      } else {
        ++inertia.undecided;
      }
    }
    if (doubtful.empty()) return inertia;

    const Matrix<Scalar>& slopes = at_.units.typical_slopes;
    const Matrix<Scalar> offset = uncertainty(modes, doubtful, bound);
    const char* function = curvature_.function();
    ScaledHessian<Scalar> ahead(function, problem_, moved<Scalar>(problem_, at_.point, offset, slopes), slopes);
    ScaledHessian<Scalar> behind(function, problem_, moved<Scalar>(problem_, at_.point, -offset, slopes), slopes);
    for (const Index n : doubtful) {
      const Matrix<Scalar> mode = modes.direction(n, at_.point.rows());
      const auto survives = [&](ScaledHessian<Scalar>& there) {
        return abs(dot(mode, there.times(mode)) - modes.values(n)) < sizes(n) / 2;
      };
      if (!survives(ahead) || !survives(behind)) {
        ++inertia.undecided;
      } else if (modes.values(n) < Scalar(0)) {
        ++inertia.negative;
      }
    }
    return inertia;
  }

  /// Four times Newton's step, with the gradient's rounding error added along the doubtful modes.
  Matrix<Scalar> uncertainty(const Eigenpairs<Scalar>& modes, const std::vector<Index>& doubtful,
                             const Scalar& bound) const {
    const Matrix<Scalar> gradient = over_slopes(at_.gradient, at_.units.typical_slopes);
    const Scalar noise = 2 * epsilon<Scalar>() * at_.units.output;
    Matrix<Scalar> step = newton_move(problem_, at_.point, at_.units.typical_slopes, gradient, Scalar(2 * bound));
    for (const Index n : doubtful) {
      const Matrix<Scalar> mode = modes.direction(n, at_.point.rows());
      const Scalar along = dot(mode, gradient);
      step += mode * Scalar((along < Scalar(0) ? Scalar(along - noise) : Scalar(along + noise)) / modes.values(n));
    }
    return step * std::min<Scalar>(Scalar(4), at_.units.output / (4 * step.norm()));
  }

  const Problem<Scalar>& problem_;
  const FirstOrder<Scalar>& at_;
  ScaledHessian<Scalar> curvature_;
  bool has_flat_ = false;
  Index unlisted_ = 0;  ///< flat directions whose tangents are not known
};

/// Whether a loss below zero is found on some lines through a point of zero loss: along the lowest mode, and along the
/// axes or, if those are many, along random directions.
template <class Scalar>
bool falls_below_zero(const Problem<Scalar>& problem, const FirstOrder<Scalar>& at) {
  constexpr Index most_lines = 8;
  const Matrix<Scalar>& slopes = at.units.typical_slopes;
  const auto falls_along = [&](const Matrix<Scalar>& direction) {
    for (Scalar length = 4 * at.units.output; length * length > *at.units.zero_loss; length *= Scalar(-0.8)) {
      const Matrix<Scalar> step = direction * Scalar(length / direction.norm());
      if (problem.loss(moved(problem, at.point, step, slopes)) < -1024 * *at.units.zero_loss) return true;
    }
    return false;
  };
  ScaledHessian<Scalar> curvature("classify", problem, at.point, slopes);
  if (curvature.dimension() == 0) return false;
  ModeOptions rough;
  rough.max_steps = 200;
  try {
    if (falls_along(lowest_eigenpairs(curvature, 1, rough).direction(0, at.point.rows()))) return true;
    std::mt19937_64 engine(1);
    for (Index n = 0; n < (std::min)(most_lines, at.point.size()); ++n) {
      Matrix<Scalar> direction = random_entries<Scalar>(at.point.rows(), at.point.cols(), engine);
      if (at.point.size() <= most_lines) direction.setZero()(n) = Scalar(1);
      if (falls_along(direction)) return true;
    }
  } catch (const std::domain_error&) {
    // A line has left the points that the landscape takes.
  }
  return false;
}

}  // namespace popgrad::detail
