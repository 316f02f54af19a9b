/// The one type as which the solvers and wrappers take every landscape, so that each is compiled once.
#pragma once

#include "define.hpp"
#include "popgrad/landscape/weight_decay.hpp"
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
  Point hessian_times(const Point& point, const Point& direction) const;
  LandscapeTraits<double> traits() const { return problem_->traits(); }
  AnyLandscape in_span(const Matrix<double>& basis) const { return {problem_->in_span(basis), python_parts_}; }

  PythonParts python_parts() const { return python_parts_; }

  template <class Solver>
  auto visit(const Solver& solver) const {
    return solver(*this);
  }

  friend bool calls_python(const AnyLandscape* landscape) { return landscape->python_parts_.activation; }

  /// The network under any number of weight decays, whose sum it adds to `decay`. SGD asks for it.
  friend Spec network_under(const AnyLandscape& landscape, LayerDecay& decay);

 private:
  friend struct detail::Capabilities<AnyLandscape>;

  AnyLandscape(std::shared_ptr<const detail::Problem<double>> problem, PythonParts parts)
      : problem_(std::move(problem)), python_parts_(parts) {}

  template <class Model>
  void refer_to(const Model& model, py::handle owner);

  std::shared_ptr<const detail::Problem<double>> problem_;
  PythonParts python_parts_;
  std::function<Point(const Point&, const Point&)> hessian_times_;  ///< empty if it takes the whole Hessian
  const WeightDecay<AnyLandscape>* decayed_ = nullptr;              ///< the landscape of problem_, if it is one
};

}  // namespace popgrad::python

template <>
struct popgrad::detail::Capabilities<popgrad::python::AnyLandscape> {
  using Model = python::AnyLandscape;

  static Model::Spec network(const Model& model) { return model.problem_->network(); }

  static std::optional<Rescaled<Model>> rescaled(const Model& model, const Matrix<double>& point) {
    auto found = model.problem_->rescaled(point);
    if (!found) return std::nullopt;
    return Rescaled<Model>{{std::move(found->landscape), model.python_parts_}, std::move(found->rescaling)};
  }
};
