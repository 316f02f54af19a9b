/// What kind of point is this? The answer rests on floating point; `certify` proves it.
#pragma once

#include <algorithm>

#include "popgrad/core/fields.hpp"
#include "popgrad/landscape/landscape.hpp"
#include "popgrad/solve/shared/frame.hpp"
#include "popgrad/solve/shared/polish.hpp"
#include "popgrad/solve/shared/stopping.hpp"

namespace popgrad {

enum class Kind {
  global_minimum,    ///< zero loss, to rounding
  spurious_minimum,  ///< a minimum of positive loss, where zero loss is known to be attainable
  local_minimum,     ///< a minimum of positive loss, which may be the best there is
  saddle,            ///< a critical point with a negative eigenvalue
  degenerate,        ///< no negative eigenvalue, and one that no symmetry explains is zero to within its error
  nonsmooth,         ///< a student is zero, so there is no Hessian
  not_critical,      ///< no critical point was found within the polishing radius
  below_target,      ///< of a census: runs that reached `loss_target`, and are not seen to go on to zero loss
};

inline const char* to_string(Kind kind) {
  constexpr const char* names[] = {"global minimum", "spurious minimum", "local minimum", "saddle",
                                   "degenerate",     "nonsmooth",        "not critical",  "below target"};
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
  Vector<Scalar> eigenvalues;  ///< all of the Hessian's, ascending; none at a zero student
  Kind kind = Kind::not_critical;

  POPGRAD_FIELDS(point, loss, gradient_norm, eigenvalues, kind);
};

namespace detail {

/// The eigenvalues in the user's coordinates. Each row that the frame left out has the K × K Hessian of the spare row.
template <class Scalar>
Vector<Scalar> user_eigenvalues(const Frame<Scalar>& frame, const Vector<Scalar>& eigenvalues,
                                const Matrix<Scalar>& hessian) {
  const Index rows = frame.start().rows();
  const Index students = frame.hidden_rows() > 0 ? frame.start().cols() : 0;
  Matrix<Scalar> spare(students, students);
  for (Index j = 0; j < students; ++j) {
    for (Index i = 0; i < students; ++i)
      spare(i, j) = hessian(i * rows + frame.spare_row(), j * rows + frame.spare_row());
  }
  const Vector<Scalar> repeated = symmetric_eigenvalues(spare, "classify");
  Vector<Scalar> all(eigenvalues.size() + frame.hidden_rows() * students);
  all.head(eigenvalues.size()) = eigenvalues;
  for (Index i = 0; i < students; ++i) {
    all.segment(eigenvalues.size() + i * frame.hidden_rows(), frame.hidden_rows()).setConstant(repeated(i));
  }
  std::inplace_merge(all.data(), all.data() + eigenvalues.size(), all.data() + all.size());
  return times_power_of_two(all, frame.rate_exponent());
}

/// The loss and gradient at a working point, beside their rounding errors.
template <class Scalar>
struct FirstOrder {
  Matrix<Scalar> point;
  Units<Scalar> units;
  Scalar loss;
  Matrix<Scalar> gradient;
  Scalar relative_gradient;  ///< ‖G / D‖ / S

  FirstOrder(const Problem<Scalar>& problem, const Matrix<Scalar>& at)
      : point(at), units(problem.units(at)), loss(problem.loss(at)), gradient(at) {
    problem.gradient(at, gradient);
    const Scalar norm = scaled_norm(gradient, units.typical_slopes);
    relative_gradient = norm == Scalar(0) ? norm : Scalar(norm / units.output);
  }

  /// A loss that is never negative has ‖G / D‖² ≤ 2J for each entry. One that only passes through zero does not.
  bool is_global() const {
    const Scalar norm = relative_gradient * units.output;
    return is_zero_loss(loss, units) && norm * norm <= Scalar(8 * point.size()) * *units.zero_loss;
  }

  /// The size below which an eigenvalue of the scaled Hessian is zero to within its error. A gradient g places a
  /// degenerate point, and so its zero eigenvalue, only to about √g of a typical curvature, and g is known only to ε.
  Scalar eigenvalue_error(const Vector<Scalar>& eigenvalues) const {
    using std::abs, std::sqrt;
    const Scalar eps = epsilon<Scalar>();
    const Scalar typical = std::max<Scalar>(Scalar(2), abs(eigenvalues(eigenvalues.size() / 2)));
    const Scalar excess = std::max<Scalar>(Scalar(0), relative_gradient - 8 * eps);
    return (2 * sqrt(eps) + 8 * sqrt(excess)) * typical + eps * (64 * largest_entry(eigenvalues) + 2 * units.curvature);
  }
};

/// The kind of a smooth critical point whose loss is not known to be zero. Eigenvalues up to `zero` in size are zero.
template <class Scalar>
Kind kind_by_curvature(const LandscapeTraits<Scalar>& traits, const FirstOrder<Scalar>& at,
                       const Vector<Scalar>& eigenvalues, const Scalar& zero) {
  using std::abs, std::pow;
  if (eigenvalues.size() > 0 && eigenvalues(0) < -zero) return Kind::saddle;
  if (abs(at.loss) <= *at.units.zero_loss) return Kind::degenerate;
  if (const Index zeros = (eigenvalues.array() <= zero).count(); zeros > 0) {
    if (!traits.flat_directions) return Kind::degenerate;
    const FlatDirections flat = traits.flat_directions(at.point, pow(epsilon<Scalar>(), Scalar(0.375)));
    if (zeros > flat.isometric + flat.other) return Kind::degenerate;
  }
  return traits.reaches_zero_loss && traits.reaches_zero_loss(at.point.cols()) ? Kind::spurious_minimum
                                                                               : Kind::local_minimum;
}

/// Refuses a problem whose Hessian, in working coordinates, is too large to hold.
template <class Scalar>
void check_classifiable(const char* function, const Problem<Scalar>& problem, Index rows, Index students) {
  check_hessian_size(function, Frame<Scalar>::rows(problem, rows, students), students);
}

template <class Scalar>
Classification<Scalar> classify(const Problem<Scalar>& landscape, const Matrix<Scalar>& given,
                                const ClassifyOptions& options) {
  const Frame<Scalar> frame(landscape, given);
  const Problem<Scalar>& problem = frame.problem();
  const Scalar length = scaled_length(problem, frame.start());
  const Scalar strict = tolerance_or_default<Scalar>(std::nullopt);
  const Scalar tolerance = tolerance_or_default<Scalar>(options.gradient_tolerance);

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

  const Matrix<Scalar> root_rates = frame.rates().cwiseSqrt().replicate(1, given.cols());
  const Matrix<Scalar> hessian = problem.hessian(found.point);
  const Matrix<Scalar> in_user_units = scaled_hessian<Scalar>(hessian, root_rates.cwiseInverse());
  const Vector<Scalar> eigenvalues = symmetric_eigenvalues(in_user_units, "classify");
  result.eigenvalues = user_eigenvalues(frame, eigenvalues, in_user_units);
  result.kind = is_global ? Kind::global_minimum : Kind::not_critical;
  if (!is_critical || is_global) return result;

  if (options.eigenvalue_tolerance) {
    const Scalar zero(std::ldexp(*options.eigenvalue_tolerance, -frame.rate_exponent()));
    result.kind = kind_by_curvature(problem.traits(), limit, eigenvalues, zero);
    return result;
  }
  // The signs of the eigenvalues do not depend on the units, but their errors are alike only in the Hessian's own.
  const Matrix<Scalar> scaled =
      scaled_hessian(limit.point == found.point ? hessian : problem.hessian(limit.point), limit.units.typical_slopes);
  const Vector<Scalar> own = scaled == in_user_units ? eigenvalues : symmetric_eigenvalues(scaled, "classify");
  result.kind =
      kind_by_curvature(problem.traits(), limit, own, own.size() > 0 ? limit.eigenvalue_error(own) : Scalar(0));
  return result;
}

}  // namespace detail

/// Polishes `students` by Newton's method and names the kind of point that it finds, in O((dK)³) time, where d is at
/// most K + M + 1 if the landscape has a span. Throws std::invalid_argument if that Hessian would exceed
/// `max_hessian_size`.
template <class Model, class Derived>
Classification<typename Model::Scalar> classify(const Model& landscape, const Eigen::MatrixBase<Derived>& students,
                                                const ClassifyOptions& options = {}) {
  detail::check_nonnegative_option("classify", "polish_radius", options.polish_radius);
  detail::check_nonnegative_option("classify", "gradient_tolerance", options.gradient_tolerance.value_or(0));
  detail::check_nonnegative_option("classify", "eigenvalue_tolerance", options.eigenvalue_tolerance.value_or(0));
  const detail::ProblemOf<Model> problem(landscape);
  detail::check_classifiable("classify", problem, students.rows(), students.cols());
  const Matrix<typename Model::Scalar> given = detail::to_matrix(students);
  problem.check("classify", given);
  return detail::classify(problem, given, options);
}

}  // namespace popgrad
