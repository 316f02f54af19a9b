// The derivatives of a landscape's `loss` as a function of any array, which are what autodiff needs.
//
// On a sphere, `loss` first scales each neuron's weights w = ρ u to the radius r, and the landscape's G and H are the
// Riemannian ones at u. The chain rule gives the gradient G/ρ, and the Hessian (H − (G uᵀ + u Gᵀ)/r²)/ρ² in those rows.
#include "landscapes.hpp"
#include "popgrad/solve/shared/scaled_hessian.hpp"

namespace popgrad::python {
namespace {

Matrix<double> derivative(const detail::Problem<double>& problem, const Matrix<double>& point,
                          std::optional<Matrix<double>> direction) {
  problem.check("loss", point);
  const double radius = problem.model().constraint.radius;
  const Index rows = radius > 0 ? problem.layout(point).weights : 0;
  const auto over_stretch = [&](Matrix<double> columns) {
    for (Index i = 0; rows > 0 && i < point.cols(); ++i)
      columns.col(i).head(rows) *= radius / point.col(i).head(rows).norm();
    return columns;
  };
  Matrix<double> gradient = point;
  if (!direction || rows > 0) problem.gradient(point, gradient);
  if (!direction) return over_stretch(gradient);

  const Matrix<double> move = over_stretch(*std::move(direction));
  const Matrix<double> ones = Matrix<double>::Ones(point.rows(), point.cols());
  Matrix<double> image = detail::ScaledHessian<double>("hessian_times", problem, point, ones).times(move);
  for (Index i = 0; rows > 0 && i < point.cols(); ++i) {
    const Vector<double> normal = point.col(i).head(rows).normalized();
    const Vector<double> slope = gradient.col(i).head(rows);
    const Vector<double> along = move.col(i).head(rows);
    image.col(i).head(rows) -= (slope * normal.dot(along) + normal * slope.dot(along)) / radius;
  }
  return over_stretch(image);
}

}  // namespace

void bind_autodiff(py::module_& module) {
  define(
      module, "_derivative",
      [](const AnyLandscape& landscape, const Array& point, const std::optional<Matrix<double>>& direction) {
        if (direction) detail::check_shape("hessian_times", "direction", *direction, point.rows(), point.cols());
        return Shaped{derivative(detail::problem_of(landscape), point, direction), point.is_flat()};
      },
      "The gradient of the loss, or with a direction the Hessian times that.", "landscape"_a, "point"_a, "direction"_a);
}

}  // namespace popgrad::python
