#include <algorithm>
#include <array>

#include "bound_landscapes.hpp"
#include "popgrad/compiled/empirical.hpp"
#include "popgrad/compiled/mixtures.hpp"

namespace popgrad::python {
namespace {

constexpr std::array<const char*, 3> landscape_methods{"loss", "gradient", "hessian"};

bool is_compiled(const py::object& method) {
  return PyCallable_Check(method.ptr()) != 0 && py::function(method).is_cpp_function();
}

/// Whether a method is one of the library's that the object has by inheritance or through `__getattr__`, although it
/// has replaced the loss or the gradient. The method then belongs to another loss.
bool is_false(py::handle object, const char* name) {
  const py::object method = py::getattr(object, name, py::none());
  if (!is_compiled(method) || (is_compiled(object.attr("loss")) && is_compiled(object.attr("gradient")))) return false;
  const py::object find = py::module_::import("inspect").attr("getattr_static");
  return py::getattr(method, "__self__", py::none()).is(object) ||
         call(find, py::make_tuple(object, name, py::none())).is_none();
}

/// A landscape that is written in Python. Each method gets a copy of the point.
class PythonLandscape {
 public:
  using Scalar = double;

  explicit PythonLandscape(py::handle object)
      : object_(object), has_gradient_(!is_false(object, "gradient")), has_hessian_(!is_false(object, "hessian")) {
    // A compiled one is inherited or forwarded, and so belongs to another loss.
    const py::object products = py::getattr(object, "hessian_times", py::none());
    has_products_ = PyCallable_Check(products.ptr()) != 0 && !is_compiled(products);
    const py::object traits = py::getattr(object, "traits", py::none());
    if (traits.is_none()) return;
    const py::object result = PyCallable_Check(traits.ptr()) != 0 ? call(traits, py::tuple()) : traits;
    traits_ = take<LandscapeTraits<double>>({"traits", "the result", result});
    if (is_false(object, "traits")) traits_ = detail::without_claims(traits_);
  }

  double loss(const Matrix<double>& point) const {
    const WithGil held;
    return take_real({"loss", "the result", object_.call_method("loss", give_array(point, false))});
  }

  void gradient(const Matrix<double>& point, Matrix<double>& result) const {
    if (!has_gradient_) detail::refuse_inherited("gradient");
    result = evaluate("gradient", point.rows(), point.cols(), point);
  }

  Matrix<double> hessian(const Matrix<double>& point) const {
    if (!has_hessian_) detail::refuse_inherited("hessian");
    const WithGil held;
    try {
      return evaluate("hessian", point.size(), point.size(), point);
    } catch (const py::error_already_set& error) {
      if (!error.matches(PyExc_NotImplementedError) && !error.matches(PyExc_ValueError)) throw;
      throw NoHessian("hessian: " + std::string(py::repr(error.value())), error);
    }
  }

  Matrix<double> hessian_times(const Matrix<double>& point, const Matrix<double>& direction) const {
    if (!has_products_) throw detail::NoProducts();
    return evaluate("hessian_times", point.rows(), point.cols(), point, direction);
  }

  LandscapeTraits<double> traits() const { return traits_; }

 private:
  template <class... Points>
  Matrix<double> evaluate(const char* method, Index rows, Index columns, const Points&... points) const {
    const WithGil held;
    const Array result({method, "the result", object_.call_method(method, give_array(points, false)...)});
    detail::check_shape(method, "the result", result, rows, columns);
    return result;
  }

  SharedObject object_;
  bool has_gradient_;
  bool has_hessian_;
  bool has_products_ = false;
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
bool AnyLandscape::refer_to(py::handle object) {
  constexpr bool is_plain = std::is_same_v<Model, Landscape<double>>;
  const auto* bound = compiled<std::conditional_t<is_plain, Model, WithArguments<Model>>>(object);
  if (bound == nullptr) return false;
  problem_ = detail::problem_of<Model>(*bound);
  if constexpr (!is_plain) python_parts_ = bound->python_parts;
  return true;
}

AnyLandscape::AnyLandscape(const Argument& argument) {
  const py::handle object = argument.object;
  if (refer_to<Landscape<double>>(object) || refer_to<NetworkLandscape<double>>(object) ||
      refer_to<Mixture<double>>(object) || refer_to<EmpiricalLandscape<double>>(object) ||
      refer_to<WeightDecay<AnyLandscape>>(object) || refer_to<OnSphere<AnyLandscape>>(object) ||
      refer_to<Tied<AnyLandscape>>(object) || refer_to<LearningRates<AnyLandscape>>(object)) {
    return;
  }
  const auto has = [&](const char* method) { return py::hasattr(object, method); };
  if (py::isinstance<py::type>(object) || !std::all_of(landscape_methods.begin(), landscape_methods.end(), has)) {
    argument.refuse(
        "a popgrad.Landscape or a popgrad.NetworkLandscape, or another instance with the methods loss, gradient and "
        "hessian");
  }
  problem_ = detail::problem_sharing(std::make_shared<const PythonLandscape>(object));
  python_parts_.methods = true;
}

}  // namespace popgrad::python
