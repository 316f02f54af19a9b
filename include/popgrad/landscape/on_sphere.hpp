/// A landscape whose first-layer weights keep the norm 1.
#pragma once

#include "popgrad/landscape/structure/sphere.hpp"
#include "popgrad/landscape/structure/wrapper.hpp"

namespace popgrad {

/// The loss at the point whose weights w are scaled to norm 1, with its Riemannian derivatives there. With P = I − w wᵀ
/// for each neuron, the gradient is P g and the Hessian P (H − (w·g) I) P. Top weights and biases are free.
template <class Inner>
class OnSphere : public detail::Wrapper<OnSphere<Inner>, Inner> {
  using Base = detail::Wrapper<OnSphere, Inner>;

 public:
  using Scalar = typename Inner::Scalar;

  explicit OnSphere(Inner inner) : OnSphere(std::move(inner), Scalar(1)) {}

  LandscapeTraits<Scalar> traits() const {
    LandscapeTraits<Scalar> traits = detail::traits_of(this->inner());
    traits.check = [own = traits.check, sphere = sphere_](const char* function, const Point& point) {
      own ? own(function, point) : detail::check_finite(function, "parameters", point);
      sphere.normals(function, point);
    };
    traits.retract = [sphere = sphere_](Point& point) { sphere.place(sphere.normals("on_sphere", point), point); };
    traits.sphere_radius = sphere_.radius;
    if (traits.flat_directions) {
      traits.flat_directions = [own = traits.flat_directions](const Point& point, const Scalar& tolerance) {
        return FlatDirections{own(point, tolerance).isometric, 0};
      };
    }
    // Students on the sphere can copy teachers that lie on it. Spare ones need a top weight of 0.
    const Vector<Scalar> norms = detail::column_norms(traits.teacher.weights);
    const Scalar rounding = 8 * detail::epsilon<Scalar>() * sphere_.radius;
    const bool holds_teacher = ((norms.array() - sphere_.radius).abs() <= rounding).all();
    if (!holds_teacher || !traits.reaches_zero_loss) {
      traits.reaches_zero_loss = nullptr;
    } else if (!traits.layers.top) {
      traits.reaches_zero_loss = [inner = this->shared_inner(), all = traits](Index students) {
        return students == all.teacher.weights.cols() && detail::has_zero_loss(*inner, all, detail::teacher_point(all));
      };
    }
    traits.split_scale = Scalar(traits.split_scale > 0 && traits.layers.top ? 1 : 0);
    traits.description += ", on the sphere";
    return traits;
  }

  template <class Same = Inner, class = std::enable_if_t<detail::has_in_span<Same>>>
  OnSphere in_span(const Matrix<Scalar>& basis) const {
    return {this->inner().in_span(basis), sphere_.radius};
  }

 private:
  friend Base;
  friend struct detail::Capabilities<OnSphere>;
  using Point = Matrix<Scalar>;

  struct Sphere {
    Trained layers;
    Scalar radius;  ///< 1, but in a solver's own units

    /// The directions of the weights.
    Point normals(const char* function, const Point& point) const {
      const Point weights = point.topRows(detail::weight_rows(layers, point.rows()));
      detail::check_finite(function, "parameters", weights);
      detail::check_no_zero_column(function, "weights", weights, "on_sphere cannot scale it to the norm 1");
      return detail::polar(weights).directions;
    }

    void place(const Point& normals, Point& point) const { point.topRows(normals.rows()) = normals * radius; }
  };

  /// A point that has been moved to the sphere.
  struct Placed {
    Point normals;
    Point point;
  };

  OnSphere(Inner inner, const Scalar& radius) : Base(std::move(inner)), sphere_{{}, radius} {
    const LandscapeTraits<Scalar> traits = detail::traits_of(this->inner());
    sphere_.layers = traits.layers;
    if (!traits.layers.weights) {
      detail::throw_invalid_argument("on_sphere", "the landscape has fixed weights; it must train them");
    }
    if (traits.retract && traits.sphere_radius == 0) {
      detail::throw_invalid_argument("on_sphere", "the landscape has a constraint of its own; it must have none");
    }
  }

  Placed placed(const char* function, const Point& point) const {
    Placed at{sphere_.normals(function, point), point};
    sphere_.place(at.normals, at.point);
    return at;
  }

  /// w·g / |w|² for each neuron: the Lagrange multipliers.
  Vector<Scalar> multipliers(const Placed& at) const {
    Point slope = at.point;
    this->inner().gradient(at.point, slope);
    Vector<Scalar> result(slope.cols());
    for (Index i = 0; i < slope.cols(); ++i) {
      result(i) = at.normals.col(i).dot(slope.col(i).head(at.normals.rows())) / sphere_.radius;
    }
    return result;
  }

  Scalar loss_at(const Point& point) const { return this->inner().loss(placed("loss", point).point); }

  void gradient_at(const Point& point, Point& result) const {
    const Placed at = placed("gradient", point);
    this->inner().gradient(at.point, result);
    detail::remove_normal_parts(at.normals, result);
  }

  Point product_at(const Point& point, Point direction) const {
    const Placed at = placed("hessian_times", point);
    const Index d = at.normals.rows();
    detail::remove_normal_parts(at.normals, direction);
    Point result = this->inner().hessian_times(at.point, direction);
    result.topRows(d) -= direction.topRows(d) * multipliers(at).asDiagonal();
    detail::remove_normal_parts(at.normals, result);
    return result;
  }

  Matrix<Scalar> hessian_at(const Point& point) const {
    const Placed at = placed("hessian", point);
    Matrix<Scalar> result = this->inner().hessian(at.point);
    const Vector<Scalar> along = multipliers(at);
    for (Index i = 0; i < point.cols(); ++i) {
      result.diagonal().segment(i * point.rows(), at.normals.rows()).array() -= along(i);
    }
    Point column = point;
    for (int side = 0; side < 2; ++side) {
      for (Index n = 0; n < result.cols(); ++n) {
        detail::stacked(column) = result.col(n);
        detail::remove_normal_parts(at.normals, column);
        result.col(n) = detail::stacked(column);
      }
      result.transposeInPlace();
    }
    detail::mirror_lower_triangle(result);
    return result;
  }

  Sphere sphere_;
};

/// A copy of any landscape, on which each neuron's weights have the norm 1. Every call first scales them to that, and
/// throws std::domain_error if they are zero.
template <class Model>
OnSphere<Model> on_sphere(Model landscape) {
  return OnSphere<Model>(std::move(landscape));
}

namespace detail {

template <class Inner>
struct Capabilities<OnSphere<Inner>> {
  using Model = OnSphere<Inner>;
  using Scalar = typename Inner::Scalar;

  static std::shared_ptr<const NetworkSpec<Scalar>> network(const Model& /*model*/) { return nullptr; }

  static SampledNetwork<Scalar> sampled(const Model& model) { return Capabilities<Inner>::sampled(model.inner()); }

  static std::optional<Rescaled<Model>> rescaled(const Model& model, const Matrix<Scalar>& point) {
    using std::ldexp;
    std::optional<Rescaled<Inner>> inner = Capabilities<Inner>::rescaled(model.inner(), point);
    if (!inner) return std::nullopt;
    const Scalar radius = ldexp(model.sphere_.radius, -inner->rescaling.rows[0]);
    return Rescaled<Model>{{std::move(inner->landscape), radius}, inner->rescaling};
  }
};

}  // namespace detail
}  // namespace popgrad
