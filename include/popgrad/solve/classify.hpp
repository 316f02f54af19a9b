/// What kind of point is this? The answer rests on floating point; `certify` proves it.
#pragma once

#include "popgrad/core/fields.hpp"
#include "popgrad/landscape/landscape.hpp"
#include "popgrad/solve/modes.hpp"
#include "popgrad/solve/shared/inertia.hpp"
#include "popgrad/solve/shared/kink_rules.hpp"
#include "popgrad/solve/shared/polish.hpp"
#include "popgrad/solve/shared/stopping.hpp"
#include "popgrad/solve/shared/zero_neurons.hpp"

namespace popgrad {

enum class Kind {
  global_minimum,    ///< zero loss, to rounding
  spurious_minimum,  ///< a minimum of positive loss, where zero loss is known to be attainable
  local_minimum,     ///< a minimum of positive loss, which may be the best there is
  saddle,            ///< a critical point with a negative eigenvalue
  degenerate,        ///< no negative eigenvalue, and one that no symmetry explains is not seen to be positive
  nonsmooth,         ///< a student is zero, so there is no Hessian, and the point is not seen to be a minimum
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
  /// Newton's method may move the point, and each neuron, by this share of its norm. 0 takes the point as it is.
  double polish_radius = 0.01;
  /// As in DescentOptions.
  std::optional<double> gradient_tolerance;
  /// An eigenvalue below this in size counts as zero. By default each is judged by its own error, which follows
  /// from the gradient and the third derivative.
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
  Scalar moved{};           ///< the largest share of its length by which a neuron moved from the point given

  POPGRAD_FIELDS(point, loss, gradient_norm, eigenvalues, kind, is_partial, moved);
};

namespace detail {

template <class Scalar>
Kind kind_of_minimum(const LandscapeTraits<Scalar>& traits, Index students) {
  return traits.reaches_zero_loss && traits.reaches_zero_loss(students) ? Kind::spurious_minimum : Kind::local_minimum;
}

/// The kind of a smooth critical point that is not known to be global.
template <class Scalar>
Kind kind_by_curvature(const Problem<Scalar>& problem, const FirstOrder<Scalar>& at, const Inertia& inertia) {
  using std::abs;
  if (inertia.negative > 0) return Kind::saddle;
  // Rounding hides the loss, unless that is truly zero and others are negative.
  const bool is_hidden = abs(at.loss) <= *at.units.zero_loss && (is_never_negative(problem) || !at.is_global());
  return inertia.undecided > 0 || is_hidden ? Kind::degenerate : kind_of_minimum(problem.traits(), at.point.cols());
}

/// Where the user says that eigenvalues up to `zero` in size are zero. They ascend.
template <class Scalar>
Inertia inertia_within(const Vector<Scalar>& eigenvalues, const Scalar& zero, Index flat) {
  const Index negative = (eigenvalues.array() < -zero).count();
  return {negative, std::max<Index>(0, (eigenvalues.array() <= zero).count() - negative - flat)};
}

/// How many eigenvalues are listed of a Hessian that is too large to hold.
inline constexpr Index listed_modes = 4;

/// The same from products. A minimum shows only if the modes converge, and reach beyond the flat ones.
template <class Scalar>
Inertia inertia_within(const Frame<Scalar>& frame, const Matrix<Scalar>& point, const Scalar& zero, Index flat) {
  const Index count = flat < (std::min)(point.size(), most_mode_entries / point.size()) ? flat + 1 : 1;
  ScaledHessian<Scalar> curvature("classify", frame.problem(), point, frame.user_slopes(point.cols()));
  const Eigenpairs<Scalar> found = lowest_eigenpairs(curvature, count);
  const bool is_seen = found.status == Status::converged && found.values(count - 1) > zero;
  return {inertia_within(found.values, zero, flat).negative, is_seen ? 0 : 1};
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
                                const ClassifyOptions& options);

/// The minimum, if there is one, at which the neurons within `at.kink_error()` of zero are zero. The others must be at
/// a minimum of their own, and no zero one may have a way out.
template <class Scalar>
std::optional<Classification<Scalar>> minimum_with_zeros(const Problem<Scalar>& landscape, const Frame<Scalar>& frame,
                                                         const FirstOrder<Scalar>& at, const ClassifyOptions& options) {
  if (!may_hold_zero_neurons(landscape)) return std::nullopt;
  const Vector<Scalar> distances = frame.problem().kink_distances(at.point);
  std::vector<Index> live;
  std::vector<Index> zeros;
  for (Index i = 0; i < distances.size(); ++i) (distances(i) <= at.kink_error() ? zeros : live).push_back(i);
  if (zeros.empty()) return std::nullopt;

  Classification<Scalar> found{Matrix<Scalar>(), Scalar(0), Scalar(0), Vector<Scalar>(), Kind::local_minimum};
  if (!live.empty()) found = classify(landscape_of(landscape, live), columns_of(frame.lift(at.point), live), options);
  const bool is_global = found.kind == Kind::global_minimum;
  if (!is_global && found.kind != Kind::local_minimum && found.kind != Kind::spurious_minimum) return std::nullopt;
  Matrix<Scalar> point = Matrix<Scalar>::Zero(at.point.rows() + frame.hidden_rows(), at.point.cols());
  for (std::size_t n = 0; n < live.size(); ++n) point.col(live[n]) = found.point.col(static_cast<Index>(n));
  const Scalar share = Neighbourhood<Scalar>(frame.problem(), frame.start()).share(frame.lower(point));
  if (share > Scalar((std::max)(options.polish_radius, ClassifyOptions().polish_radius))) return std::nullopt;
  if (!is_global && has_way_out(landscape, point, live, zeros)) return std::nullopt;
  const Kind kind = is_global ? found.kind : kind_of_minimum(landscape.traits(), point.cols());
  const Scalar loss = frame.user_loss(frame.problem().loss(frame.lower(point)));
  return {{std::move(point), loss, found.gradient_norm, Vector<Scalar>(), kind, false, share}};
}

template <class Scalar>
Classification<Scalar> classify(const Problem<Scalar>& landscape, const Matrix<Scalar>& given,
                                const ClassifyOptions& options) {
  using std::abs;
  const Frame<Scalar> frame(landscape, given);
  const Problem<Scalar>& problem = frame.problem();
  const Scalar length = scaled_length(problem, frame.start());
  const Scalar strict = tolerance_or_default<Scalar>(std::nullopt);
  const Scalar tolerance = tolerance_or_default<Scalar>(options.gradient_tolerance);
  const Neighbourhood<Scalar> around(problem, frame.start());
  if (problem.kinks() && given.size() <= max_hessian_size) {
    const auto within = [&](double share) {
      return problem.kinks()->critical_point(frame, Scalar(share) * length, tolerance, options.eigenvalue_tolerance);
    };
    KinkPoint<Scalar> at = within(options.polish_radius);
    if (around.share(at.point) > Scalar(options.polish_radius)) at = within(0);
    return {frame.lift(at.point),
            frame.user_loss(at.loss),
            frame.user_gradient_norm(at.gradient),
            at.eigenvalues,
            at.kind,
            false,
            around.share(at.point)};
  }
  // Beside a very long neuron, the whole error of a short one is within the rounding of the loss.
  const auto has_zero_loss = [&](const FirstOrder<Scalar>& at) {
    const Scalar small = around.least_length() / 32;
    return at.is_global() && (at.relative_gradient <= strict || abs(at.loss) <= small * small);
  };

  Polished<Scalar> polished = polish(problem, frame.start(), Scalar(Scalar(options.polish_radius) * length));
  FirstOrder<Scalar> found(problem, polished.point);
  bool is_critical = has_zero_loss(found) || found.relative_gradient <= tolerance;
  // The kind is read where Newton's method ends, also if a loose tolerance or a small radius would stop short of that.
  FirstOrder<Scalar> limit = found;
  if (is_critical && !has_zero_loss(found) && polished.is_at_boundary) {
    polished = polish(problem, found.point, Scalar(Scalar(ClassifyOptions().polish_radius) * length));
    limit = FirstOrder<Scalar>(problem, polished.point);
    is_critical = !has_zero_loss(limit) && (limit.relative_gradient <= strict || !polished.is_at_boundary);
  }
  if (!is_critical) found = FirstOrder<Scalar>(problem, frame.start());

  Classification<Scalar> result{frame.lift(found.point), frame.user_loss(found.loss),
                                frame.user_gradient_norm(found.gradient), Vector<Scalar>(), Kind::nonsmooth};
  result.moved = around.share(found.point);
  bool is_global = is_critical && has_zero_loss(found);
  // A descent that draws a neuron to zero stops a little short of it. At zero loss a tiny neuron does no harm.
  const Scalar vanished = is_critical && !is_global ? limit.kink_error() : Scalar(0);
  const bool is_at_kink = (problem.kink_distances(is_critical ? limit.point : found.point).array() <= vanished).any();
  if (is_at_kink || !is_critical) {
    if (auto minimum = minimum_with_zeros(landscape, frame, is_critical ? limit : found, options)) return *minimum;
  }
  if (is_at_kink && is_global && is_never_negative(problem)) result.kind = Kind::global_minimum;
  if (is_at_kink) return result;

  is_global = is_global && (is_never_negative(problem) || !falls_below_zero(problem, found));
  SignTest<Scalar> signs("classify", problem, limit);
  result.kind = is_global ? Kind::global_minimum : Kind::not_critical;
  std::optional<Scalar> zero;
  if (options.eigenvalue_tolerance) zero = Scalar(std::ldexp(*options.eigenvalue_tolerance, -frame.rate_exponent()));
  result.is_partial = found.point.size() > max_hessian_size;
  if (result.is_partial) {
    const Modes<Scalar> modes = lowest_modes("classify", landscape, result.point, listed_modes, {});
    if (modes.status == Status::converged) result.eigenvalues = modes.eigenvalues;
    if (!is_critical || is_global) return result;
    const Inertia inertia = zero ? inertia_within(frame, limit.point, *zero, signs.flat()) : signs.of_products();
    result.kind = kind_by_curvature(problem, limit, inertia);
    return result;
  }

  const Matrix<Scalar> hessian = problem.hessian(found.point);
  const Matrix<Scalar> in_user_units = scaled_hessian(hessian, frame.user_slopes(given.cols()));
  const Vector<Scalar> eigenvalues = tangent_eigenvalues("classify", problem, in_user_units, given.cols());
  result.eigenvalues = times_power_of_two(with_hidden_rows(frame, eigenvalues, in_user_units), frame.rate_exponent());
  if (!is_critical || is_global) return result;
  if (zero) {
    result.kind = kind_by_curvature(problem, limit, inertia_within(eigenvalues, *zero, signs.flat()));
    return result;
  }
  // The signs of the eigenvalues do not depend on the units, but their errors are alike only in the Hessian's own.
  const Matrix<Scalar> scaled =
      scaled_hessian(limit.point == found.point ? hessian : problem.hessian(limit.point), limit.units.typical_slopes);
  const Vector<Scalar> own =
      scaled == in_user_units ? eigenvalues : tangent_eigenvalues("classify", problem, scaled, given.cols());
  result.kind = signs.is_clear_saddle(own) ? Kind::saddle : kind_by_curvature(problem, limit, signs.of_spectrum(own));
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
