#include <algorithm>
#include <array>

#include "bound_landscapes.hpp"

namespace popgrad::python {
namespace {

constexpr std::array<const char*, 3> landscape_methods{"loss", "gradient", "hessian"};

/// A landscape that is written in Python. Each method gets a copy of the point.
class PythonLandscape {
 public:
  using Scalar = double;

  explicit PythonLandscape(py::handle object) : object_(object) {
    const py::object traits = py::getattr(object, "traits", py::none());
    if (traits.is_none()) return;
    const py::object result = PyCallable_Check(traits.ptr()) != 0 ? call(traits, py::tuple()) : traits;
    traits_ = take<LandscapeTraits<double>>({"traits", "the result", result});
  }

  double loss(const Matrix<double>& point) const {
    const WithGil held;
    return take_real({"loss", "the result", object_.call_method("loss", give_array(point, false))});
  }

  void gradient(const Matrix<double>& point, Matrix<double>& result) const {
    result = evaluate("gradient", point, point.rows(), point.cols());
  }

  Matrix<double> hessian(const Matrix<double>& point) const {
    return evaluate("hessian", point, point.size(), point.size());
  }

  LandscapeTraits<double> traits() const { return traits_; }

 private:
  Matrix<double> evaluate(const char* method, const Matrix<double>& point, Index rows, Index columns) const {
    const WithGil held;
    const Array result({method, "the result", object_.call_method(method, give_array(point, false))});
    detail::check_shape(method, "the result", result, rows, columns);
    return result;
  }

  SharedObject object_;
  LandscapeTraits<double> traits_;
};

/// The C++ object, or null if it is of another class or of a subclass with a loss, gradient or Hessian of its own.
template <class Model>
const Model* compiled(py::handle object) {
  if (!py::isinstance<Model>(object)) return nullptr;
  const auto is_inherited = [&](const char* name) {
    const py::object method = object.attr(name);
    return py::getattr(method, "__self__", py::none()).is(object) && py::function(method).is_cpp_function();
  };
  const bool is_unchanged = py::type::handle_of(object).is(py::type::handle_of<Model>()) ||
                            std::all_of(landscape_methods.begin(), landscape_methods.end(), is_inherited);
  return is_unchanged ? py::cast<const Model*>(object) : nullptr;
}

}  // namespace

template <class Model>
void AnyLandscape::refer_to(const Model& model, py::handle owner) {
  const std::shared_ptr<const Model> kept(std::make_shared<SharedObject>(owner), &model);
  problem_ = std::make_shared<detail::ProblemOf<Model>>(kept);
  hessian_times_ = [&model](const Point& point, const Point& direction) {
    return model.hessian_times(point, direction);
  };
}

AnyLandscape::AnyLandscape(const Argument& argument) {
  const py::handle object = argument.object;
  const auto has = [&](const char* method) { return py::hasattr(object, method); };
  if (const auto* plain = compiled<Landscape<double>>(object)) {
    refer_to(*plain, object);
  } else if (const auto* general = compiled<BoundNetworkLandscape>(object)) {
    refer_to<NetworkLandscape<double>>(*general, object);
    python_parts_ = general->python_parts;
  } else if (const auto* decayed = compiled<BoundWeightDecay>(object)) {
    refer_to<WeightDecay<AnyLandscape>>(*decayed, object);
    python_parts_ = decayed->python_parts;
    decayed_ = decayed;
  } else if (!py::isinstance<py::type>(object) &&
             std::all_of(landscape_methods.begin(), landscape_methods.end(), has)) {
    problem_ = std::make_shared<detail::ProblemOf<PythonLandscape>>(std::make_shared<const PythonLandscape>(object));
    python_parts_.methods = true;
  } else {
    argument.refuse(
        "a popgrad.Landscape or a popgrad.NetworkLandscape, or another instance with the methods loss, gradient and "
        "hessian");
  }
}

AnyLandscape::Point AnyLandscape::hessian_times(const Point& point, const Point& direction) const {
  if (hessian_times_) return hessian_times_(point, direction);
  detail::check_shape("hessian_times", "direction", direction, point.rows(), point.cols());
  const Vector<double> stacked = hessian(point) * Eigen::Map<const Vector<double>>(direction.data(), direction.size());
  return Eigen::Map<const Point>(stacked.data(), point.rows(), point.cols());
}

AnyLandscape::Spec network_under(const AnyLandscape& landscape, LayerDecay& decay) {
  if (landscape.decayed_ == nullptr) return landscape.problem_->network();
  const LayerDecay own = landscape.decayed_->decay();
  decay = {decay.weights + own.weights, decay.top + own.top, decay.biases + own.biases};
  return network_under(landscape.decayed_->inner(), decay);
}

}  // namespace popgrad::python
