/// Certificates for the points of any landscape on Gaussian inputs.
#pragma once

#include <optional>

#include "popgrad/certify/dense/causes.hpp"
#include "popgrad/certify/dense/zero_loss.hpp"
#include "popgrad/certify/general/proof.hpp"
#include "popgrad/landscape/landscape.hpp"
#include "popgrad/solve/shared/polish.hpp"

namespace popgrad {
namespace detail {

/// The tasks that have any weight. Throws std::invalid_argument for a landscape that has no certificates.
template <class Scalar>
std::vector<WeightedTask<Scalar>> certified_tasks(const Problem<Scalar>& landscape) {
  std::vector<WeightedTask<Scalar>> tasks;
  for (const WeightedTask<Scalar>& each : landscape.model().objective->tasks()) {
    const Student<Scalar>& student = each.objective->student;
    if (student.activation.is_own() || each.objective->task.activation(student).is_own()) {
      throw_invalid_argument("certify", "landscape has an activation of your own; a proof needs a built-in one, ",
                             "whose remainders are bounded");
    }
    if (each.weight > 0) tasks.push_back(each);
  }
  if (tasks.empty()) {
    throw_invalid_argument("certify", "landscape is a training set or a landscape of your own; a proof needs one of ",
                           "popgrad's own landscapes on Gaussian inputs");
  }
  return tasks;
}

template <class Scalar>
void check_certified_size(const Problem<Scalar>& landscape, Index rows, Index columns) {
  check_option(columns > 0, "certify", "students.cols()", columns, "at least 1");
  if (Frame<Scalar>::rows(landscape, rows, columns) > max_certify_size / columns) {
    throw_invalid_argument("certify", "students is ", rows, " x ", columns, "; it may have at most ", max_certify_size,
                           " entries, not counting the dimensions beyond K + M + 1 under isotropic inputs. ",
                           "A symmetric point may have any size: see find_blocks");
  }
  if (const auto& basis = landscape.model().basis; basis && basis->rows() > max_certify_size) {
    throw_invalid_argument("certify", "landscape ties ", basis->rows(), " parameters; they may be at most ",
                           max_certify_size);
  }
}

/// The verdict at a point of exactly zero loss, if there is one near. It is looked for only if one of `points`, which
/// are in the frame's coordinates, has a loss that is zero to rounding.
template <class Scalar>
std::optional<Certificate<Matrix<Scalar>>> certify_zero_loss(const Request<Scalar>& request, const Frame<Scalar>& frame,
                                                             const std::vector<Matrix<Scalar>>& points,
                                                             Prover<Scalar> prove) {
  const auto is_zero = [&](const Matrix<Scalar>& point) {
    return frame.problem().loss(point) <= *frame.problem().units(point).zero_loss;
  };
  if (!request.model().penalty.is_zero() || std::none_of(points.begin(), points.end(), is_zero)) return std::nullopt;
  std::vector<Matrix<Scalar>> starts;
  for (const Matrix<Scalar>& point : points) {
    if (Matrix<Scalar> start = frame.lift(point); start.allFinite()) starts.push_back(std::move(start));
  }
  const std::optional<ZeroLoss<Scalar>> zero = nearest_zero_loss(request, starts);
  if (!zero) return std::nullopt;
  const auto center = request.center_of(zero->point);
  const Scalar radius = Interval<Scalar>(2 * center.offset).upper();
  if (zero->shares_teachers) return {{Verdict::minimum_manifold, center.point, radius, 0, 0, {}}};
  if (first_at_kink(request, center.rounded) < 0) {
    Certificate<Matrix<Scalar>> result = prove(request, center.rounded, &zero->point);
    if (result.verdict != Verdict::undecided) return result;
  }
  return {{Verdict::global_minimum, center.point, radius, 0, Interval<Scalar>::whole(), {}}};
}

template <class Scalar>
Certificate<Matrix<Scalar>> certify_request(const Request<Scalar>& request, Prover<Scalar> prove) {
  const Frame<Scalar> frame(request.problem, request.given);
  const Problem<Scalar>& working = frame.problem();
  const Polished<Scalar> found =
      polish(working, frame.start(), request.options.polish_radius * scaled_length(working, frame.start()));
  std::vector<Matrix<Scalar>> points{found.point};
  if (found.point != frame.start()) points.push_back(frame.start());
  if (auto result = certify_zero_loss(request, frame, points, prove)) return *std::move(result);

  if (const Index zero = first_at_kink(request, request.given); zero >= 0)
    return undecided(request.given, "student ", zero, " is zero, where the loss has no derivative");
  const Matrix<Scalar> start = frame.lift(found.point);
  if (!request.is_near(start)) return request.too_far(start);
  const Units<Scalar> units = working.units(found.point);
  if (!(found.gradient_norm <= 1e-8 * units.output) || first_at_kink(request, start) >= 0) {
    const std::string remarks = remarks_on_students(request, start);
    if (Index farthest = 0; found.is_at_boundary && request.moves(start).maxCoeff(&farthest) > 0)
      return no_critical_point(request.given, request.options, "; ", remarks, "student ", farthest, " moves farthest");
    const Matrix<Scalar> gradient = scaled_gradient(working, found.point, units.typical_slopes);
    return no_critical_point(request.given, request.options, "; ", remarks, "the gradient is largest at ",
                             students_along(working.model(), gradient));
  }
  Certificate<Matrix<Scalar>> result = prove(request, start, nullptr);
  if (result.verdict != Verdict::undecided) return result;
  const std::string remarks = remarks_on_students(request, start);
  result.reason.insert(0, remarks.empty() ? remark_on_curvature(frame, found.point) : remarks);
  return result;
}

template <class Scalar>
Certificate<Matrix<Scalar>> certify_dense(const Problem<Scalar>& landscape, const MatrixView<Scalar>& point,
                                          const CertifyOptions& options, Prover<Scalar> prove) {
  std::vector<WeightedTask<Scalar>> tasks = certified_tasks(landscape);
  check_certifiable(options);
  check_certified_size(landscape, point.rows(), point.cols());
  Matrix<Scalar> given = point;
  landscape.check("certify", given);
  landscape.retract(given);
  const Request<Scalar> request(landscape, std::move(tasks), std::move(given), options);
  Certificate<Matrix<Scalar>> result = certify_request(request, prove);
  result.moved = request.moves(result.center).maxCoeff();
  return result;
}

}  // namespace detail

/// Proves what kind of critical point lies at or near `students`. With n parameters it takes O(n³) time; under
/// isotropic inputs, a student counts at most K + M + 1 weights.
/// Throws std::invalid_argument if n exceeds `max_certify_size`, or if the landscape has no certificates.
template <class Model, class Derived>
Certificate<Matrix<typename Derived::Scalar>> certify([[maybe_unused]] const Model& landscape,
                                                      [[maybe_unused]] const Eigen::MatrixBase<Derived>& students,
                                                      [[maybe_unused]] const CertifyOptions& options = {}) {
  if constexpr (std::is_same_v<typename Model::Scalar, double>) {
    using Scalar = typename detail::SharedScalar<Derived, Matrix<double>>::Type;
    detail::Prover<Scalar> prove = detail::prove_plain<Scalar>;
    // A program with only a Landscape compiles none of the general enclosures.
    if constexpr (!std::is_same_v<Model, Landscape<double>>) prove = detail::prove_any<Scalar>;
    return detail::certify_dense<Scalar>(detail::problem_of(landscape), detail::view(students), options, prove);
  } else {
    detail::throw_invalid_argument("certify", "landscape has another scalar than double; it must have that one");
  }
}

}  // namespace popgrad
