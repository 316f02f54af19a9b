/// The objective of any student on any Gaussian task.
#pragma once

#include "popgrad/landscape/engine/task_loss.hpp"
#include "popgrad/landscape/model/task_objective.hpp"
#include "popgrad/landscape/structure/quadratic_classes.hpp"
#include "popgrad/landscape/structure/quadratic_moves.hpp"

namespace popgrad::detail {

template <class Scalar>
class NetworkObjective final : public TaskObjective<Scalar> {
 public:
  using Point = Matrix<Scalar>;
  using View = MatrixView<Scalar>;
  using TaskObjective<Scalar>::student;
  using TaskObjective<Scalar>::task;

  NetworkObjective(Student<Scalar> its_student, Task<Scalar> its_task)
      : TaskObjective<Scalar>(std::move(its_student), std::move(its_task)), sums_("NetworkLandscape", student, task) {
    if (is_unbiased(student, task)) tiles_ = sums_.tiles_for(student.fixed);
  }

  /// Of the arguments of NetworkLandscape.
  static std::shared_ptr<const NetworkObjective> checked(const Network<Scalar>& teacher,
                                                         const AnyActivation<Scalar>& activation, Trained trained,
                                                         const Network<Scalar>& fixed,
                                                         const NetworkOptions<Scalar>& options);

  Point parameters(const Network<Scalar>& network) const;
  Network<Scalar> network(const View& point) const;
  void gradient_at(const View& point, Point& result) const;
  Point product_at(const View& point, const View& direction) const;

  Scalar loss(const Point& point) const override { return sums_.loss("loss", checked_at("loss", point)); }
  void gradient(const Point& point, Point& result) const override { gradient_at(point, result); }
  Matrix<Scalar> hessian(const Point& point) const override {
    return sums_.hessian("hessian", checked_at("hessian", point));
  }
  Point hessian_times(const Point& point, const Point& along) const override { return product_at(point, along); }

  LandscapeTraits<Scalar> traits() const override;
  std::vector<Symmetry<Scalar>> symmetries(const Point& point, const Scalar& tolerance, Freedom freedom) const override;

  Scalar loss_between(const Network<Scalar>& first, const Network<Scalar>& second, bool is_teacher) const override {
    const char* function = is_teacher ? "loss" : "function_distance";
    const Task<Scalar> other{second, {}, is_teacher ? task.own_activation : std::nullopt};
    return TaskLoss<Scalar>(function, student, other).summed_loss(function, first);
  }

  typename Objective<Scalar>::Shared with(Student<Scalar> other_student, Task<Scalar> other_task) const override {
    return std::make_shared<NetworkObjective>(std::move(other_student), std::move(other_task));
  }

 private:
  Network<Scalar> checked_at(const char* function, const View& point) const {
    student.check(function, "parameters", point);
    return student.at(point);
  }

  const Scalar* top_for_tiles(const View& point) const {
    if (student.layout.heads == 0) return student.fixed.top.size() > 0 ? student.fixed.top.data() : nullptr;
    thread_local Vector<Scalar> top;
    top = point.row(student.layout.top_row()).transpose();
    return top.data();
  }

  TaskLoss<Scalar> sums_;
  const NetworkTiles<Scalar>* tiles_ = nullptr;  ///< the way to them that copies and allocates nothing
};

// The members below are not inline, so that a program which links popgrad::compiled compiles none of the sums.

template <class Scalar>
std::shared_ptr<const NetworkObjective<Scalar>> NetworkObjective<Scalar>::checked(
    const Network<Scalar>& teacher, const AnyActivation<Scalar>& activation, Trained trained,
    const Network<Scalar>& fixed, const NetworkOptions<Scalar>& options) {
  const char* function = "NetworkLandscape";
  const Task<Scalar> data = checked_task(function, teacher, activation, options);
  return std::make_shared<NetworkObjective>(
      checked_student(function, data.dimension(), activation, trained, fixed, options.output_bias), data);
}

template <class Scalar>
LandscapeTraits<Scalar> NetworkObjective<Scalar>::traits() const {
  LandscapeTraits<Scalar> traits = TaskObjective<Scalar>::traits();
  traits.canonical_form = [this, alive = this->shared_from_this()](const Point& point, const Scalar& tolerance) {
    return finest_form(student, task, point, tolerance);
  };
  return traits;
}

template <class Scalar>
std::vector<Symmetry<Scalar>> NetworkObjective<Scalar>::symmetries(const Point& point, const Scalar& tolerance,
                                                                   Freedom freedom) const {
  return finest_symmetries(student, task, point, tolerance, freedom);
}

template <class Scalar>
Matrix<Scalar> NetworkObjective<Scalar>::parameters(const Network<Scalar>& network) const {
  sums_.check("parameters", network);
  Point point = student.layout.pack(network);
  student.check("parameters", "parameters", point);
  return point;
}

template <class Scalar>
Network<Scalar> NetworkObjective<Scalar>::network(const View& point) const {
  Network<Scalar> result = checked_at("network", point);
  result.output_bias = sums_.output_bias("network", result);
  return result;
}

template <class Scalar>
void NetworkObjective<Scalar>::gradient_at(const View& point, Point& result) const {
  const char* function = "gradient";
  student.check_shape_of(function, "parameters", point);
  const bool has_room = result.rows() == point.rows() && result.cols() == point.cols() && result.data() != point.data();
  if (tiles_ && has_room && tiles_->gradient(function, point.topRows(task.dimension()), top_for_tiles(point), result))
    return;
  result = sums_.gradient(function, checked_at(function, point));
}

template <class Scalar>
Matrix<Scalar> NetworkObjective<Scalar>::product_at(const View& point, const View& direction) const {
  const char* function = "hessian_times";
  student.check_shape_of(function, "parameters", point);
  check_shape(function, "direction", direction, point.rows(), point.cols());
  if (tiles_) {
    if (auto product = tiles_->hessian_times(point.topRows(task.dimension()), top_for_tiles(point), direction))
      return std::move(*product);
  }
  Network<Scalar> at = checked_at(function, point);
  if (!is_finite(direction.sum())) check_finite(function, "direction", direction);
  return sums_.hessian_times(function, std::move(at), direction);
}

}  // namespace popgrad::detail
