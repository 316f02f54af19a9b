/// Certificates for any students of any teacher, under ReLU or erf without biases.
#pragma once

#include <optional>

#include "popgrad/certify/dense/orbit.hpp"
#include "popgrad/landscape/landscape.hpp"
#include "popgrad/solve/shared/frame.hpp"
#include "popgrad/solve/shared/polish.hpp"

namespace popgrad {
namespace detail {

/// `start` is the critical point that Newton's method suggests, if it found one.
template <class Scalar>
Certificate<Matrix<Scalar>> certify_near(const DenseProblem<Scalar>& problem,
                                         const std::optional<Matrix<Scalar>>& start) {
  Certificate<Matrix<Scalar>> result = no_critical_point(problem.given(), problem.options());
  if (start) {
    const Residual<Scalar> network = problem.network_at(*start);
    const Merging<Scalar> apart(network, problem.form(), Scalar(0));
    result = OrbitProof<Scalar>(problem, network, apart).run();
    if (result.verdict != Verdict::undecided) return result;
    if (const Merging<Scalar> merged(network, problem.form(), Scalar(1e-6));
        merged.surplus() > 0 && all_finite(merged.network.neurons)) {
      result = OrbitProof<Scalar>(problem, network, merged).run();
      if (result.verdict != Verdict::undecided) return result;
      result.reason.insert(0, "students are parallel, or nearly so; ");
    }
  }
  return certify_shared_teachers(problem).value_or(result);
}

/// Teachers that add nothing to the function are left out, since they must not count towards the span.
template <class Scalar>
Residual<Scalar> signed_neurons(const Network<Scalar>& student, const Network<Scalar>& teacher) {
  const Index students = student.weights.cols();
  const Vector<Scalar> teacher_top = or_constant(teacher.top, teacher.weights.cols(), 1);
  Residual<Scalar> network = plain_residual<Scalar>(student.weights, teacher.weights);
  paste(or_constant(student.top, students, 1), network.top, 0);
  Index count = students;
  for (Index q = 0; q < teacher_top.size(); ++q) {
    if (teacher_top(q) == 0 || largest_entry(teacher.weights.col(q)) == 0) continue;
    paste(teacher.weights.col(q), network.neurons, 0, count);
    network.top(count++) = -teacher_top(q);
  }
  return {columns_of(network.neurons, 0, count), rows_of(network.top, 0, count), students};
}

/// Throws std::invalid_argument for a network that has no certificates.
template <class Scalar>
NetworkForm certified_form(const NetworkSpec<Scalar>& spec) {
  const auto require = [](bool holds, const char* otherwise) {
    if (!holds) throw_invalid_argument("certify", "landscape ", otherwise);
  };
  const NetworkForm form{spec.activation.name == "Erf", spec.coordinates.trained().top};
  require(form.is_erf || (spec.activation.homogeneous && spec.activation.leak() == 0),
          "has another activation than Relu or Erf, which are those that have certificates");
  require(spec.coordinates.is_white() && !spec.coordinates.has_mean(),
          "has inputs with a mean or a covariance; certificates need standard ones");
  require(spec.coordinates.trained().weights, "has fixed weights; certificates need trained ones");
  require(!spec.coordinates.trained().biases && is_all(spec.fixed.biases, 0) && is_all(spec.teacher.biases, 0),
          "has biases; certificates need them all fixed at 0");
  require(spec.output_bias == OutputBias::fixed && spec.fixed.output_bias == spec.teacher.output_bias,
          "has an output bias that is optimal or not the teacher's; certificates need the teacher's");
  return form;
}

template <class Scalar>
Certificate<Matrix<Scalar>> certify_dense(const Problem<Scalar>& landscape, const NetworkSpec<Scalar>& spec,
                                          const MatrixView<Scalar>& point, const CertifyOptions& options) {
  const NetworkForm form = certified_form(spec);
  check_certifiable(options);
  check_option(point.cols() > 0, "certify", "students.cols()", point.cols(), "at least 1");
  if (Frame<Scalar>::rows(landscape, point.rows(), point.cols()) > max_certify_size / point.cols()) {
    throw_invalid_argument("certify", "students is ", point.rows(), " x ", point.cols(), "; it may have at most ",
                           max_certify_size, " entries, not counting the dimensions beyond K + M + 1. ",
                           "A symmetric point may have any size: see find_blocks");
  }
  const Matrix<Scalar> given = rows_of(point, 0, point.rows());
  landscape.traits().check("certify", given);
  const auto zero_student = [&](const Matrix<Scalar>& at) {
    return form.is_erf ? -1 : first_zero_column(rows_of(at, 0, spec.coordinates.dimension()));
  };
  if (const Index zero = zero_student(given); zero >= 0) {
    return undecided(given, "student ", zero, " is zero, where the loss has no derivative");
  }

  const Frame<Scalar> frame(landscape, given);
  const Polished<Scalar> found =
      polish(frame.problem(), frame.start(), options.polish_radius * scaled_length(frame.problem(), frame.start()));
  std::optional<Matrix<Scalar>> start = options.polish_radius > 0 ? frame.lift(found.point) : given;
  if (!(found.gradient_norm <= 1e-8 * frame.problem().units(found.point).output) || !all_finite(*start) ||
      zero_student(*start) >= 0) {
    start.reset();
  }
  return certify_near(DenseProblem<Scalar>(form, signed_neurons(spec.student(given), spec.teacher), given, options),
                      start);
}

}  // namespace detail

/// Proves what kind of critical point lies at or near `students`. With n = K · min(d, K + M + 1) it takes O(n³) time.
/// Throws std::invalid_argument if n exceeds `max_certify_size`, or if the landscape has no certificates.
template <class Model, class Derived>
Certificate<Matrix<typename Derived::Scalar>> certify([[maybe_unused]] const Model& landscape,
                                                      [[maybe_unused]] const Eigen::MatrixBase<Derived>& students,
                                                      [[maybe_unused]] const CertifyOptions& options = {}) {
  if constexpr (std::is_same_v<typename Model::Scalar, double>) {
    using Scalar = typename detail::SharedScalar<Derived, Matrix<double>>::Type;
    if (const auto network = detail::Capabilities<Model>::network(landscape)) {
      return detail::certify_dense<Scalar>(detail::ProblemOf<Model>(landscape), *network, detail::view(students),
                                           options);
    }
  }
  detail::throw_invalid_argument(
      "certify", "landscape has no certificates; they cover Landscape<double> and ",
      "NetworkLandscape<double> with one activation and nothing added to the loss, and BlockPoint");
}

}  // namespace popgrad
