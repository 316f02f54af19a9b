/// What kind of point is this? The answer rests on floating point; `certify` proves it.
#pragma once

#include "popgrad/core/fields.hpp"
#include "popgrad/landscape/landscape.hpp"
#include "popgrad/solve/modes.hpp"
#include "popgrad/solve/shared/critical_point.hpp"
#include "popgrad/solve/shared/kink_rules.hpp"
#include "popgrad/solve/shared/polish.hpp"
#include "popgrad/solve/shared/stopping.hpp"

namespace popgrad {

enum class Kind {
  global_minimum,    ///< zero loss, to rounding
  spurious_minimum,  ///< a minimum of positive loss, where zero loss is known to be attainable
  local_minimum,     ///< a minimum of positive loss, which may be the best there is
  saddle,            ///< a critical point with a negative eigenvalue
  degenerate,        ///< no negative eigenvalue, and one that no symmetry explains is not seen to be positive
  nonsmooth,         ///< a student is zero, so there is no Hessian
  not_critical,      ///< no critical point was found within the polishing radius
  below_target,      ///< of a census: runs that reached `loss_target`, and are not seen to go on to zero loss
  unclassified,      ///< of a census: runs that converged on a landscape that gives no Hessian
};

inline const char* to_string(Kind kind) {
  constexpr const char* names[] = {"global minimum", "spurious minimum", "local minimum", "saddle",      "degenerate",
                                   "nonsmooth",      "not critical",     "below target",  "unclassified"};
  return names[static_cast<int>(kind)];
}

inline std::ostream& operator<<(std::ostream& stream, Kind kind) { return stream << to_string(kind); }

struct ClassifyOptions {
  /// Newton's method may move the point by this share of its norm. 0 takes the point as it is.
  double polish_radius = 0.01;
  /// As in DescentOptions.
  std::optional<double> gradient_tolerance;
  /// An eigenvalue below this in size counts as zero. By default that follows from its error: for plain ReLU in doubles
  /// it is about 6e-8, which is how well a degenerate point can be located.
  std::optional<double> eigenvalue_tolerance;
};

template <class Scalar>
struct Classification {
  Matrix<Scalar> point;  ///< the polished point, or the one given if it is not critical
  Scalar loss{};
  Scalar gradient_norm{};
  Vector<Scalar> eigenvalues;  ///< the Hessian's, ascending; none at a zero student
  Kind kind = Kind::not_critical;
  bool is_partial = false;  ///< whether only the lowest are listed, since the Hessian is too large to hold

  POPGRAD_FIELDS(point, loss, gradient_norm, eigenvalues, kind, is_partial);
};

namespace detail {

template <class Scalar>
Index flat_count(const LandscapeTraits<Scalar>& traits, const Matrix<Scalar>& point) {
  using std::pow;
  if (!traits.flat_directions) return 0;
  const FlatDirections flat = traits.flat_directions(point, pow(epsilon<Scalar>(), Scalar(0.375)));
  return flat.isometric + flat.other;
}

/// The kind of a smooth critical point whose loss is not known to be zero. Eigenvalues up to `zero` in size are zero.
template <class Scalar>
Kind kind_by_curvature(const LandscapeTraits<Scalar>& traits, const FirstOrder<Scalar>& at,
                       const Vector<Scalar>& eigenvalues, const Scalar& zero) {
  using std::abs;
  if (eigenvalues.size() > 0 && eigenvalues(0) < -zero) return Kind::saddle;
  if (abs(at.loss) <= *at.units.zero_loss) return Kind::degenerate;
  const Index zeros = (eigenvalues.array() <= zero).count();
  if (zeros > 0 && zeros > flat_count(traits, at.point)) return Kind::degenerate;
  return traits.reaches_zero_loss && traits.reaches_zero_loss(at.point.cols()) ? Kind::spurious_minimum
                                                                               : Kind::local_minimum;
}

/// How many eigenvalues are listed of a Hessian that is too large to hold.
inline constexpr Index listed_modes = 4;

/// The same from products. A minimum shows only if the modes converge, and reach beyond the flat ones.
template <class Scalar>
Kind kind_by_modes(const Frame<Scalar>& frame, const FirstOrder<Scalar>& at, const std::optional<Scalar>& tolerance) {
  const Problem<Scalar>& problem = frame.problem();
  const Index flat = flat_count(problem.traits(), at.point);
  const Index count = flat < (std::min)(Index{64}, most_mode_entries / at.point.size()) ? flat + 1 : 1;
  ScaledHessian<Scalar> curvature("classify", problem, at.point,
                                  tolerance ? frame.user_slopes(at.point.cols()) : at.units.typical_slopes);
  const Eigenpairs<Scalar> found = lowest_eigenpairs(curvature, count);
  const Scalar zero = tolerance ? *tolerance : at.eigenvalue_error(found.typical, found.largest);
  const Kind kind = kind_by_curvature(problem.traits(), at, found.values, zero);
  const bool is_seen = found.status == Status::converged && found.values(count - 1) > zero;
  return is_seen || kind == Kind::saddle ? kind : Kind::degenerate;
}

/// Refuses a point that is too large even for products.
template <class Scalar>
void check_classifiable(const char* function, const Problem<Scalar>& problem, Index rows, Index students) {
  if (students == 0 || rows <= most_mode_entries / listed_modes / students) return;
  if (Frame<Scalar>::rows(problem, rows, students) <= max_hessian_size / students) return;
  throw_invalid_argument(function, "students is ", rows, " x ", students, "; it must have at most 2^23 entries, or ",
                         "a Hessian of at most ", max_hessian_size, " rows");
}

template <class Scalar>
Classification<Scalar> classify(const Problem<Scalar>& landscape, const Matrix<Scalar>& given,
                                const ClassifyOptions& options) {
  const Frame<Scalar> frame(landscape, given);
  const Problem<Scalar>& problem = frame.problem();
  const Scalar length = scaled_length(problem, frame.start());
  const Scalar strict = tolerance_or_default<Scalar>(std::nullopt);
  const Scalar tolerance = tolerance_or_default<Scalar>(options.gradient_tolerance);
  if (problem.kinks() && given.size() <= max_hessian_size) {
    const KinkPoint<Scalar> at = problem.kinks()->critical_point(frame, Scalar(options.polish_radius) * length,
                                                                 tolerance, options.eigenvalue_tolerance);
    return {frame.lift(at.point), frame.user_loss(at.loss), frame.user_gradient_norm(at.gradient), at.eigenvalues,
            at.kind};
  }

  Polished<Scalar> polished = polish(problem, frame.start(), Scalar(Scalar(options.polish_radius) * length));
  FirstOrder<Scalar> found(problem, polished.point);
  bool is_critical = found.is_global() || found.relative_gradient <= tolerance;
  // The kind is read where Newton's method ends, also if a loose tolerance or a small radius would stop short of that.
  FirstOrder<Scalar> limit = found;
  if (is_critical && !found.is_global() && polished.is_at_boundary) {
    polished = polish(problem, found.point, Scalar(Scalar(ClassifyOptions().polish_radius) * length));
    limit = FirstOrder<Scalar>(problem, polished.point);
    is_critical = !limit.is_global() && (limit.relative_gradient <= strict || !polished.is_at_boundary);
  }
  if (!is_critical) found = FirstOrder<Scalar>(problem, frame.start());

  Classification<Scalar> result{frame.lift(found.point), frame.user_loss(found.loss),
                                frame.user_gradient_norm(found.gradient), Vector<Scalar>(), Kind::nonsmooth};
  // A descent that draws a neuron to zero stops a little short of it. At zero loss a tiny neuron does no harm.
  const bool is_global = is_critical && found.is_global();
  const Scalar vanished = is_critical && !is_global ? Scalar(4 * strict * limit.units.length) : Scalar(0);
  if ((problem.kink_distances(is_critical ? limit.point : found.point).array() <= vanished).any()) return result;

  result.kind = is_global ? Kind::global_minimum : Kind::not_critical;
  std::optional<Scalar> zero;
  if (options.eigenvalue_tolerance) zero = Scalar(std::ldexp(*options.eigenvalue_tolerance, -frame.rate_exponent()));
  result.is_partial = found.point.size() > max_hessian_size;
  if (result.is_partial) {
    const Modes<Scalar> modes = lowest_modes("classify", landscape, result.point, listed_modes, {});
    if (modes.status == Status::converged) result.eigenvalues = modes.eigenvalues;
    if (is_critical && !is_global) result.kind = kind_by_modes(frame, limit, zero);
    return result;
  }

  const Matrix<Scalar> hessian = problem.hessian(found.point);
  const Matrix<Scalar> in_user_units = scaled_hessian(hessian, frame.user_slopes(given.cols()));
  const Vector<Scalar> eigenvalues = tangent_eigenvalues("classify", problem, in_user_units, given.cols());
  result.eigenvalues = times_power_of_two(with_hidden_rows(frame, eigenvalues, in_user_units), frame.rate_exponent());
  if (!is_critical || is_global) return result;
  if (zero) {
    result.kind = kind_by_curvature(problem.traits(), limit, eigenvalues, *zero);
    return result;
  }
  // The signs of the eigenvalues do not depend on the units, but their errors are alike only in the Hessian's own.
  const Matrix<Scalar> scaled =
      scaled_hessian(limit.point == found.point ? hessian : problem.hessian(limit.point), limit.units.typical_slopes);
  const Vector<Scalar> own =
      scaled == in_user_units ? eigenvalues : tangent_eigenvalues("classify", problem, scaled, given.cols());
  result.kind = kind_by_curvature(problem.traits(), limit, own, limit.eigenvalue_error(own));
  return result;
}

}  // namespace detail

/// Polishes `students` by Newton's method and names the kind of point that it finds, in O((dK)³) time, where d is at
/// most K + M + 1 if the landscape has a span. A Hessian beyond `max_hessian_size` is used only through
/// `hessian_times`, and then a point of over 2²³ entries throws std::invalid_argument.
template <class Model, class Derived>
Classification<typename Model::Scalar> classify(const Model& landscape, const Eigen::MatrixBase<Derived>& students,
                                                const ClassifyOptions& options = {}) {
  detail::check_nonnegative_option("classify", "polish_radius", options.polish_radius);
  detail::check_nonnegative_option("classify", "gradient_tolerance", options.gradient_tolerance.value_or(0));
  detail::check_nonnegative_option("classify", "eigenvalue_tolerance", options.eigenvalue_tolerance.value_or(0));
  const auto problem = detail::problem_of(landscape);
  detail::check_classifiable("classify", problem, students.rows(), students.cols());
  const Matrix<typename Model::Scalar> given = detail::to_matrix(students);
  problem.check("classify", given);
  return detail::classify(problem, given, options);
}

}  // namespace popgrad
