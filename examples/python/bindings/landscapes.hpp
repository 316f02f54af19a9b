/// The one type as which the solvers and wrappers take every landscape, so that each is compiled once.
#pragma once

#include "define.hpp"
#include "popgrad/compiled/landscapes.hpp"

namespace popgrad::python {

/// What of a landscape is written in Python.
struct PythonParts {
  bool activation = false;
  bool methods = false;
};

/// One of the package's landscapes, or any object with `loss`, `gradient` and `hessian`. It keeps the latter alive,
/// and may be copied and used without the GIL.
class AnyLandscape {
 public:
  using Scalar = double;
  using Point = Matrix<double>;

  explicit AnyLandscape(const Argument& argument);

  const detail::Problem<double>& problem(detail::Exactly<AnyLandscape> /*type*/) const { return *problem_; }

  /// The wrappers have these methods because their inner landscape does.
  Matrix<double> hessian(const Point& point) const { return problem_->hessian(point); }
  Point hessian_times(const Point& point, const Point& direction) const {
    return problem_->hessian_times(point, direction);
  }

  PythonParts python_parts() const { return python_parts_; }

  friend bool calls_python(const AnyLandscape* landscape) { return landscape->python_parts_.activation; }

 private:
  /// Returns false unless the object is of the class that is bound for this model.
  template <class Model>
  bool refer_to(py::handle object);

  std::optional<detail::Problem<double>> problem_;
  PythonParts python_parts_;
};

}  // namespace popgrad::python
