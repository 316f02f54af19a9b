/// The landscape of one teacher.
#pragma once

#include "popgrad/landscape/gradient.hpp"
#include "popgrad/landscape/hessian.hpp"
#include "popgrad/landscape/loss.hpp"
#include "popgrad/landscape/model/problem.hpp"
#include "popgrad/landscape/model/task_objective.hpp"

namespace popgrad {

/// Keeps a copy of the teachers, and gives the loss and its derivatives for any number of students, as the functions of
/// the same names do. It is what the solvers take. Its methods are safe to call from several threads at once.
template <class ScalarType = double>
class Landscape {
 public:
  using Scalar = ScalarType;

  template <class Derived>
  explicit Landscape(const Eigen::MatrixBase<Derived>& teachers) : teachers_(detail::to_matrix(teachers)) {
    detail::check_option(teachers_.rows() > 0, "Landscape", "teachers.rows()", teachers_.rows(), "at least 1");
    if constexpr (detail::is_vectorised<Scalar>) {
      tiled_.set_teachers("Landscape", teachers_, Top::of_teachers());
    } else {
      detail::check_finite("Landscape", "teachers", teachers_);
    }
  }

  const Matrix<Scalar>& teachers() const { return teachers_; }

  template <class Derived>
  Scalar loss(const Eigen::MatrixBase<Derived>& students) const {
    return popgrad::loss(students, teachers_);
  }

  template <class Derived>
  Matrix<Scalar> gradient(const Eigen::MatrixBase<Derived>& students) const {
    Matrix<Scalar> result;
    gradient(students, result);
    return result;
  }

  /// Writes the gradient into `result`: a matrix, which is resized if need be, or a block or map of the right shape. It
  /// may be `students` itself. Floats and doubles allocate nothing once this thread has seen a problem as large.
  template <class Derived, class Result>
  void gradient(const Eigen::MatrixBase<Derived>& students, Result&& result) const {
    using Target = std::decay_t<Result>;
    detail::check_same_dimension("gradient", "students", students.rows(), "teachers", teachers_.rows());
    if (result.rows() != students.rows() || result.cols() != students.cols()) {
      if constexpr (std::is_base_of_v<Eigen::PlainObjectBase<Target>, Target> &&
                    Target::RowsAtCompileTime == Eigen::Dynamic && Target::ColsAtCompileTime == Eigen::Dynamic) {
        Target resized(students.rows(), students.cols());
        gradient(students, resized);
        return result.swap(resized);
      }
      detail::check_shape("gradient", "result", result, students.rows(), students.cols());
    }
    if constexpr (!detail::is_vectorised<Scalar>) {
      result = popgrad::gradient(students, teachers_);
    } else if constexpr (detail::is_viewable<Derived> && detail::is_viewable<Target>) {
      tiled_("gradient", students, Top::of_students(), teachers_, Top::of_teachers(), result);
    } else {
      auto copy = scratch(students.rows(), students.cols());
      copy = students;
      gradient(copy, copy);
      result = copy;
    }
  }

  template <class Derived>
  Matrix<Scalar> hessian(const Eigen::MatrixBase<Derived>& students) const {
    return popgrad::hessian(students, teachers_);
  }

  template <class DerivedW, class DerivedD>
  Matrix<Scalar> hessian_times(const Eigen::MatrixBase<DerivedW>& students,
                               const Eigen::MatrixBase<DerivedD>& direction) const {
    return detail::plain_hessian_times<Scalar>(detail::view(students), teachers_, detail::view(direction), &tiled_);
  }

  LandscapeTraits<Scalar> traits() const { return problem({}).traits(); }

  detail::Problem<Scalar> problem(detail::Exactly<Landscape> /*type*/) const;

  /// See traits.hpp.
  Landscape in_span(const Matrix<Scalar>& basis) const { return Landscape(detail::in_basis(basis, teachers_)); }

 private:
  using Top = detail::TopWeights<Scalar>;

  /// This thread's room for a copy of the students, which all types of expression share.
  static Eigen::Map<Matrix<Scalar>> scratch(Index rows, Index columns) {
    thread_local detail::AlignedBuffer<Scalar> entries;
    entries.resize(static_cast<std::size_t>(rows * columns));
    return {entries.data(), rows, columns};
  }

  Matrix<Scalar> teachers_;
  detail::TilesIfAny<Scalar> tiled_;
};

template <class Derived>
Landscape(const Eigen::MatrixBase<Derived>&) -> Landscape<typename Derived::Scalar>;

namespace detail {

/// Plain ReLU needs none of the sums for biases and other activations, and so compiles none.
template <class Scalar>
class PlainObjective final : public TaskObjective<Scalar> {
 public:
  using Point = Matrix<Scalar>;

  explicit PlainObjective(const Landscape<Scalar>& landscape)
      : TaskObjective<Scalar>({{landscape.teachers().rows()}, Relu()}, {{landscape.teachers()}}),
        landscape_(landscape) {}

  Scalar loss(const Point& point) const override { return landscape_.loss(point); }
  void gradient(const Point& point, Point& result) const override { landscape_.gradient(point, result); }
  Matrix<Scalar> hessian(const Point& point) const override { return landscape_.hessian(point); }
  Point hessian_times(const Point& point, const Point& along) const override {
    return landscape_.hessian_times(point, along);
  }

  void check(const char* function, const Point& point) const override {
    check_neurons<Scalar>(function, point, landscape_.teachers());
  }

  Scalar loss_between(const Network<Scalar>& first, const Network<Scalar>& second, bool /*is_teacher*/) const override {
    return popgrad::loss(first.weights, second.weights);
  }

  /// With top weights of 1, only the weights change their unit.
  typename Objective<Scalar>::Shared with(Student<Scalar> /*student*/, Task<Scalar> other) const override {
    return std::make_shared<PlainObjective>(Landscape<Scalar>(other.teacher.weights));
  }

 private:
  Landscape<Scalar> landscape_;
};

}  // namespace detail

template <class Scalar>
detail::Problem<Scalar> Landscape<Scalar>::problem(detail::Exactly<Landscape> /*type*/) const {
  return detail::Problem<Scalar>({std::make_shared<detail::PlainObjective<Scalar>>(*this)});
}

}  // namespace popgrad
