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
        merged.surplus() > 0 && merged.network.neurons.allFinite()) {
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
  network.top.head(students) = or_constant(student.top, students, 1);
  Index count = students;
  for (Index q = 0; q < teacher_top.size(); ++q) {
    if (teacher_top(q) == 0 || largest_entry(teacher.weights.col(q)) == 0) continue;
    network.neurons.col(count) = teacher.weights.col(q);
    network.top(count++) = -teacher_top(q);
  }
  return {network.neurons.leftCols(count), network.top.head(count), students};
}

inline constexpr const char* no_certificates =
    "has no certificates; they cover Landscape<double> and NetworkLandscape<double> with one activation and nothing "
    "added to the loss, and BlockPoint";

/// Throws std::invalid_argument for a landscape that has no certificates.
template <class Scalar>
const TaskObjective<Scalar>& certified_task(const Problem<Scalar>& landscape) {
  const auto require = [](bool holds, const char* otherwise) {
    if (!holds) throw_invalid_argument("certify", "landscape ", otherwise);
  };
  const TaskObjective<Scalar>* const plain = landscape.plain_task();
  require(plain && !plain->task.own_activation, no_certificates);
  const Student<Scalar>& student = plain->student;
  const Task<Scalar>& task = plain->task;
  require(student.activation.is_erf() || student.activation.is_relu(),
          "has another activation than Relu or Erf, which are those that have certificates");
  require(is_standard(task.inputs), "has inputs with a mean or a covariance; certificates need standard ones");
  require(student.layout.weights > 0, "has fixed weights; certificates need trained ones");
  require(student.layout.biases == 0 && student.fixed.biases.isZero(0) && task.teacher.biases.isZero(0),
          "has biases; certificates need them all fixed at 0");
  require(is_unbiased(student, task),
          "has an output bias that is optimal or not the teacher's; certificates need the teacher's");
  return *plain;
}

template <class Scalar>
Certificate<Matrix<Scalar>> certify_dense(const Problem<Scalar>& landscape, const MatrixView<Scalar>& point,
                                          const CertifyOptions& options) {
  const TaskObjective<Scalar>& plain = certified_task(landscape);
  const NetworkForm form{plain.student.activation.is_erf(), plain.student.layout.heads > 0};
  check_certifiable(options);
  check_option(point.cols() > 0, "certify", "students.cols()", point.cols(), "at least 1");
  if (Frame<Scalar>::rows(landscape, point.rows(), point.cols()) > max_certify_size / point.cols()) {
    throw_invalid_argument("certify", "students is ", point.rows(), " x ", point.cols(), "; it may have at most ",
                           max_certify_size, " entries, not counting the dimensions beyond K + M + 1. ",
                           "A symmetric point may have any size: see find_blocks");
  }
  const Matrix<Scalar> given = point;
  landscape.traits().check("certify", given);
  const auto zero_student = [&](const Matrix<Scalar>& at) {
    return form.is_erf ? -1 : first_zero_column(at.topRows(plain.task.dimension()));
  };
  if (const Index zero = zero_student(given); zero >= 0) {
    return undecided(given, "student ", zero, " is zero, where the loss has no derivative");
  }

  const Frame<Scalar> frame(landscape, given);
  const Polished<Scalar> found =
      polish(frame.problem(), frame.start(), options.polish_radius * scaled_length(frame.problem(), frame.start()));
  std::optional<Matrix<Scalar>> start = options.polish_radius > 0 ? frame.lift(found.point) : given;
  if (!(found.gradient_norm <= 1e-8 * frame.problem().units(found.point).output) || !start->allFinite() ||
      zero_student(*start) >= 0) {
    start.reset();
  }
  return certify_near(
      DenseProblem<Scalar>(form, signed_neurons(plain.student.at(given), plain.task.teacher), given, options), start);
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
    return detail::certify_dense<Scalar>(detail::problem_of(landscape), detail::view(students), options);
  } else {
    detail::throw_invalid_argument("certify", "landscape ", detail::no_certificates);
  }
}

}  // namespace popgrad
