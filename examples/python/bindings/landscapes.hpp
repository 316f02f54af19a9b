/// The one type as which the solvers and wrappers take every landscape, so that each is compiled once.
#pragma once

#include "define.hpp"
#include "popgrad/solve/shared/problem.hpp"

namespace popgrad::python {

/// What of a landscape is written in Python.
struct PythonParts {
  bool activation = false;
  bool methods = false;
};

/// One of the package's landscapes, or any object with `loss`, `gradient` and `hessian`. It keeps that object alive,
/// and may be copied and used without the GIL.
class AnyLandscape {
 public:
  using Scalar = double;
  using Point = Matrix<double>;
  using Spec = std::shared_ptr<const detail::NetworkSpec<double>>;

  explicit AnyLandscape(const Argument& argument);

  double loss(const Point& point) const { return problem_->loss(point); }
  void gradient(const Point& point, Point& result) const { problem_->gradient(point, result); }
  Matrix<double> hessian(const Point& point) const { return problem_->hessian(point); }
  Point hessian_times(const Point& point, const Point& direction) const {
    return problem_->hessian_times(point, direction);
  }
  LandscapeTraits<double> traits() const { return problem_->traits(); }
  AnyLandscape in_span(const Matrix<double>& basis) const { return {problem_->in_span(basis), python_parts_}; }

  PythonParts python_parts() const { return python_parts_; }

  friend bool calls_python(const AnyLandscape* landscape) { return landscape->python_parts_.activation; }

 private:
  friend struct detail::Capabilities<AnyLandscape>;

  AnyLandscape(std::shared_ptr<const detail::Problem<double>> problem, PythonParts parts)
      : problem_(std::move(problem)), python_parts_(parts) {}

  /// Returns false unless the object is of the class that is bound for this model.
  template <class Model>
  bool refer_to(py::handle object);

  std::shared_ptr<const detail::Problem<double>> problem_;
  PythonParts python_parts_;
};

}  // namespace popgrad::python

template <>
struct popgrad::detail::Capabilities<popgrad::python::AnyLandscape> {
  using Model = python::AnyLandscape;

  static Model::Spec network(const Model& model) { return model.problem_->network(); }
  static SampledNetwork<double> sampled(const Model& model) { return model.problem_->sampled(); }

  static std::optional<Rescaled<Model>> rescaled(const Model& model, const Matrix<double>& point) {
    auto found = model.problem_->rescaled(point);
    if (!found) return std::nullopt;
    return Rescaled<Model>{{std::move(found->landscape), model.python_parts_}, std::move(found->rescaling)};
  }
};
