/// Certificates for any students of any teacher, under plain ReLU.
#pragma once

#include <optional>

#include "popgrad/certify/dense_enclosure.hpp"
#include "popgrad/landscape/landscape.hpp"
#include "popgrad/solve/shared/frame.hpp"
#include "popgrad/solve/shared/polish.hpp"

namespace popgrad {

/// The most entries, dK, that a dense point may have for `certify`.
inline constexpr Index max_certify_size = 2500;

namespace detail {

/// The teachers that are not zero, in the order of the students that are next to them, if they pair off.
template <class Scalar>
std::optional<Matrix<Scalar>> teachers_beside(const Matrix<Scalar>& students, const Matrix<Scalar>& teachers) {
  std::vector<Index> unpaired;
  for (Index q = 0; q < teachers.cols(); ++q) {
    if (first_zero_column(teachers.col(q)) != 0) unpaired.push_back(q);
  }
  if (static_cast<Index>(unpaired.size()) != students.cols()) return std::nullopt;
  const Scalar tolerance = Scalar(1e-9) * teachers.cwiseAbs().maxCoeff();
  Matrix<Scalar> paired = students;
  for (Index i = 0; i < students.cols(); ++i) {
    const auto distance = [&](Index q) { return (students.col(i) - teachers.col(q)).cwiseAbs().maxCoeff(); };
    const auto nearest =
        std::min_element(unpaired.begin(), unpaired.end(), [&](Index p, Index q) { return distance(p) < distance(q); });
    if (!(distance(*nearest) <= tolerance)) return std::nullopt;
    paired.col(i) = teachers.col(*nearest);
    unpaired.erase(nearest);
  }
  return paired;
}

/// Subtracts H⁻¹ ∇J, from a floating-point decomposition of H. With a wide gradient it gains ten digits or so.
template <class Scalar, class Real>
void take_newton_step(const EigenvalueBounds<Scalar>& hessian, const Matrix<Interval<Real>>& gradient,
                      Matrix<Real>& anchor) {
  const Real size = norm_of(gradient).upper();
  const Index n = gradient.size();
  Vector<Scalar> modes = Vector<Scalar>::Zero(n);
  for (Index p = 0; p < n; ++p)
    modes += hessian.vectors_by_row.col(p) * static_cast<Scalar>(gradient(p).midpoint() / size);
  for (Index p = 0; p < n; ++p) modes(p) /= hessian.values(p);
  for (Index p = 0; p < n; ++p) anchor(p) -= size * hessian.vectors_by_row.col(p).dot(modes);
}

/// The points within a share of the given point's norm from it, which an anchor may not leave. By default, all points.
template <class Real>
class SearchBall {
 public:
  SearchBall() = default;
  SearchBall(Matrix<Real> middle, double share) : middle_(std::move(middle)), radius_(share * norm_of(middle_)) {}

  bool contains(const Matrix<Real>& point) const {
    return norm_by_entries<Real>(middle_.size(), [&](Index p) { return point(p) - middle_(p); }) <= radius_;
  }

 private:
  Matrix<Real> middle_;
  Real radius_;
};

/// Tries doubles alone, and then anchors that are refined with wide gradients, as long as they stay in `ball`. The
/// steps need no error bound, since each attempt rests on the enclosures at its own anchor. With `min_moves` = 1 the
/// radius is about as small as doubles allow.
template <class Scalar>
Certificate<Matrix<Scalar>> certify_isolated(const Matrix<Scalar>& start, const Matrix<Scalar>& teachers,
                                             const SearchBall<Wide<Scalar>>& ball, int min_moves) {
  using Real = Wide<Scalar>;
  // At the teachers themselves the loss and gradient are exactly zero, which no rounded sum could show.
  const std::optional<Matrix<Scalar>> paired = teachers_beside(start, teachers);
  const bool is_exact = paired && ball.contains(convert_entries<Real>(*paired));
  Matrix<Real> anchor = convert_entries<Real>(is_exact ? *paired : start);

  constexpr int max_moves = 5;
  constexpr Index max_wide_size = 64;
  for (int moves = 0;; ++moves) {
    const DenseEnclosure<Scalar> enclosure(anchor, teachers);
    const Matrix<Scalar> center = convert_entries<Scalar>(anchor);
    const EigenvalueBounds<Scalar> hessian = enclosure.eigenvalues();
    Evidence<Real> evidence = enclosure.evidence(center, hessian);
    // Only an exact center can have a radius small enough for an eigenvalue that doubles cannot tell from 0.
    if (is_exact && !(hessian.gap > 0) && anchor.size() <= max_wide_size) {
      evidence = enclosure.evidence(center, enclosure.wide_eigenvalues());
    }
    if (is_exact || !(hessian.gap > 0)) return conclude(center, evidence);

    evidence.loss = enclosure.loss();
    Matrix<Interval<Real>> gradient;
    Certificate<Matrix<Scalar>> certificate;
    for (const bool wide : {false, true}) {
      if (!wide && moves > 0) continue;
      gradient = enclosure.gradient(wide);
      evidence.gradient_norm = norm_of(gradient);
      certificate = conclude(center, evidence);
      if (certificate.verdict != Verdict::undecided && moves >= min_moves) return certificate;
    }
    take_newton_step(hessian, gradient, anchor);
    if (moves == max_moves || !ball.contains(anchor) || !convert_entries<Scalar>(anchor).allFinite())
      return certificate;
  }
}

/// The loss depends on parallel students only through their sum, so their critical points are never isolated. But a
/// critical point of their `sums` stays one, with the same loss, when each sum is shared out again; and that can be a
/// saddle.
template <class Scalar>
std::optional<Certificate<Matrix<Scalar>>> certify_parallel(const Matrix<Scalar>& start, const Matrix<Scalar>& sums,
                                                            const Matrix<Scalar>& teachers,
                                                            const SearchBall<Wide<Scalar>>& ball) {
  using Real = Wide<Scalar>;
  using Bounds = Interval<Real>;
  // A minimum with nearly parallel students can have such a saddle beside it, which is not what was asked about.
  if (!sums.allFinite() ||
      !(DenseEnclosure<Scalar>(convert_entries<Real>(start), teachers).eigenvalues().smallest < 0)) {
    return std::nullopt;
  }
  const Certificate<Matrix<Scalar>> merged = certify_isolated(sums, teachers, {}, 1);
  if (merged.verdict == Verdict::undecided) return std::nullopt;

  const Polar<Scalar> u = polar(start, largest_entry(start));
  const Matrix<Scalar> directions = polar(sums).directions;
  std::vector<Index> home(start.cols());
  std::vector<Bounds> totals(sums.cols());
  for (Index i = 0; i < start.cols(); ++i) {
    const auto distance = [&](Index q) { return (directions.col(q) - u.directions.col(i)).norm(); };
    for (Index q = 1; q < sums.cols(); ++q) {
      if (distance(q) < distance(home[i])) home[i] = q;
    }
    totals[home[i]] += u.norms(i);
  }
  if (!std::all_of(totals.begin(), totals.end(), [](const Bounds& total) { return total > 0; })) return std::nullopt;

  Matrix<Scalar> center = start;
  Bounds rounding;
  for (Index i = 0; i < start.cols(); ++i) {
    const Bounds share = u.norms(i) / totals[home[i]];
    const auto part = [&](Index k) { return merged.center(k, home[i]) * share; };
    for (Index k = 0; k < center.rows(); ++k) center(k, i) = static_cast<Scalar>(part(k).midpoint());
    rounding = hull(rounding, norm_by_entries<Bounds>(center.rows(), [&](Index k) { return part(k) - center(k, i); }));
  }
  const Matrix<Real> anchor = convert_entries<Real>(center);
  if (!is_finite(merged.radius) || !ball.contains(anchor)) return std::nullopt;
  const DenseEnclosure<Scalar> enclosure(anchor, teachers);
  return judge(center, enclosure.evidence(center, enclosure.eigenvalues()), rounding + merged.radius, merged.loss);
}

template <class Scalar>
Certificate<Matrix<Scalar>> certify_dense(const Landscape<Scalar>& landscape, const Matrix<Scalar>& given,
                                          const CertifyOptions& options) {
  using Real = Wide<Scalar>;
  if (const Index zero = first_zero_column(given); zero >= 0) {
    return undecided(given, "student ", zero, " is zero, where the loss has no derivative");
  }
  const ProblemOf<Landscape<Scalar>> problem(landscape);
  const Frame<Scalar> frame(problem, given);
  const Polished<Scalar> found = polish(frame.problem(), frame.start(), options.polish_radius * frame.start().norm());
  const Matrix<Scalar> start = options.polish_radius > 0 ? frame.lift(found.point) : given;
  if (!(found.gradient_norm <= 1e-8 * frame.problem().units(found.point).output) || !start.allFinite() ||
      first_zero_column(start) >= 0) {
    return no_critical_point(given, options);
  }

  const SearchBall<Real> ball(convert_entries<Real>(given), options.polish_radius);
  Certificate<Matrix<Scalar>> certificate = certify_isolated(start, landscape.teachers(), ball, 0);
  if (certificate.verdict != Verdict::undecided) return certificate;
  const Matrix<Scalar> sums = parallel_sums(start, Scalar(1e-6));
  if (sums.cols() == start.cols()) return certificate;
  certificate.reason.insert(0, "students are parallel, or nearly so; ");
  return certify_parallel(start, sums, landscape.teachers(), ball).value_or(certificate);
}

[[noreturn]] inline void refuse_landscape() {
  throw_invalid_argument("certify",
                         "landscape has no certificates; they cover Landscape<double> and any landscape with ",
                         "its loss, which is ReLU with top weights 1 and no biases, and BlockPoint");
}

}  // namespace detail

/// Proves what kind of critical point lies at or near `students`, in O((dK)³) time. Throws std::invalid_argument if dK
/// exceeds `max_certify_size`, or if the loss is not that of a Landscape<double>.
template <class Model, class Derived>
Certificate<Matrix<typename Derived::Scalar>> certify([[maybe_unused]] const Model& landscape,
                                                      [[maybe_unused]] const Eigen::MatrixBase<Derived>& students,
                                                      [[maybe_unused]] const CertifyOptions& options = {}) {
  if constexpr (std::is_same_v<typename Model::Scalar, double>) {
    using Scalar = typename detail::SharedScalar<Derived, Matrix<double>>::Type;
    const auto network = detail::Capabilities<Model>::network(landscape);
    if (!network || !network->is_plain_relu()) detail::refuse_landscape();
    detail::check_certifiable(options);
    detail::check_option(students.cols() > 0, "certify", "students.cols()", students.cols(), "at least 1");
    if (students.rows() > max_certify_size / students.cols()) {
      detail::throw_invalid_argument("certify", "students is ", students.rows(), " x ", students.cols(),
                                     "; it may have at most ", max_certify_size,
                                     " entries. A symmetric point may have any size: see find_blocks");
    }
    const Matrix<Scalar> given = detail::to_matrix(students);
    detail::traits_of(landscape).check("certify", given);
    return detail::certify_dense(Landscape<Scalar>(network->teacher.weights), given, options);
  } else {
    detail::refuse_landscape();
  }
}

}  // namespace popgrad
