/// A landscape whose parameters are a linear function of fewer, as in a convolution.
#pragma once

#include <iomanip>

#include "popgrad/core/linear_algebra.hpp"
#include "popgrad/landscape/hessian.hpp"
#include "popgrad/landscape/structure/wrapper.hpp"

namespace popgrad {

/// A point is one column θ, and the stacked columns of the inner landscape's point are B θ. The gradient is Bᵀg, and
/// the Hessian BᵀH B.
template <class Inner>
class Tied : public detail::Wrapper<Tied<Inner>, Inner> {
  using Base = detail::Wrapper<Tied, Inner>;

 public:
  using Scalar = typename Inner::Scalar;

  /// `rows` are those of the inner point. 0 takes them from its traits.
  Tied(Inner inner, Matrix<Scalar> basis, Index rows = 0) : Base(std::move(inner)) {
    const char* function = "tied";
    const LandscapeTraits<Scalar> traits = detail::traits_of(this->inner());
    if (rows == 0) rows = traits.rows;
    detail::check_option(rows > 0, function, "rows", rows, "the rows of a point, which this landscape does not tell");
    detail::check_option(basis.cols() > 0, function, "basis.cols()", basis.cols(), "at least 1");
    detail::check_option(basis.rows() > 0 && basis.rows() % rows == 0, function, "basis.rows()", basis.rows(),
                         detail::concatenate("the entries of a point, so a multiple of its ", rows, " rows").c_str());
    detail::check_finite(function, "basis", basis);
    if (traits.retract || !traits.rates.is_unit()) {
      detail::throw_invalid_argument(function, "the landscape has ", traits.retract ? "a constraint" : "learning rates",
                                     ", which a basis need not keep; tie it first, and wrap the result");
    }
    if (traits.check) traits.check(function, Point::Ones(rows, basis.rows() / rows));
    map_ = {std::make_shared<const Matrix<Scalar>>(std::move(basis)), rows};
  }

  const Matrix<Scalar>& basis() const { return *map_.basis; }

  /// The point of the inner landscape that θ stands for.
  template <class Derived>
  Matrix<Scalar> inner_point(const Eigen::MatrixBase<Derived>& parameters) const {
    return map_("inner_point", detail::as_plain(parameters.derived()));
  }

  /// A symmetry of the inner landscape need not keep the span of B, so none is claimed.
  LandscapeTraits<Scalar> traits() const {
    const auto own = std::make_shared<const LandscapeTraits<Scalar>>(detail::traits_of(this->inner()));
    LandscapeTraits<Scalar> traits;
    traits.check = [map = map_](const char* function, const Point& point) { map(function, point); };
    if (own->units) {
      traits.units = [own, map = map_](const Point& point) {
        const Point inner = map("units", point);
        Units<Scalar> units = detail::completed(own->units(inner), inner.rows(), inner.cols());
        units.slopes = map.slopes(units.slopes);
        units.typical_slopes = map.slopes(units.typical_slopes);
        return units;
      };
      traits.canonical_form = [units = traits.units](const Point& point, const Scalar& /*tolerance*/) {
        const Units<Scalar> at = units(point);
        const Scalar unit = at.output > 0 ? at.output : Scalar(1);
        return CanonicalForm<Scalar>{Point::Zero(1, 1), point.cwiseProduct(at.typical_slopes) / unit, 1};
      };
    }
    if (own->kink_distances) {
      traits.kink_distances = [own, map = map_](const Point& point) { return own->kink_distances(map("tied", point)); };
    }
    if (own->function_distance) {
      traits.function_distance = [own, map = map_](const Point& first, const Point& second) {
        return own->function_distance(map("tied", first), map("tied", second));
      };
    }
    traits.reaches_zero_loss = [inner = this->shared_inner(), own, map = map_](Index /*students*/) {
      Point teacher = detail::teacher_point(*own);
      if (teacher.rows() != map.rows || teacher.size() != map.basis->rows()) return false;
      const Point nearest = detail::least_squares<Scalar>(*map.basis, detail::stacked(teacher));
      return detail::has_zero_loss(*inner, *own, map("tied", nearest));
    };
    traits.rows = basis().cols();
    traits.students = 1;
    traits.teacher = own->teacher;
    traits.description = own->description + description();
    return traits;
  }

 private:
  friend Base;
  friend struct detail::Capabilities<Tied>;
  using Point = Matrix<Scalar>;

  struct LinearMap {
    std::shared_ptr<const Matrix<Scalar>> basis;
    Index rows = 0;

    Point operator()(const char* function, const Point& theta, const char* name = "parameters") const {
      detail::check_shape(function, name, theta, basis->cols(), 1);
      detail::check_finite(function, name, theta);
      Point inner = Point::Zero(rows, basis->rows() / rows);
      for (Index j = 0; j < theta.rows(); ++j) detail::stacked(inner) += basis->col(j) * theta(j);
      return inner;
    }

    Point transposed(const Point& inner) const { return basis->transpose().lazyProduct(detail::stacked(inner)); }

    Point slopes(const Point& inner) const {
      return detail::column_norms<Scalar>(detail::stacked(inner).asDiagonal() * *basis);
    }
  };

  /// With a checksum, so that `merge` tells two bases apart.
  std::string description() const {
    double checksum = 0;
    for (Index n = 0; n < basis().size(); ++n) {
      checksum += static_cast<double>(basis()(n)) * static_cast<double>(1 + n * 7919 % 104729);
    }
    return detail::concatenate(", tied by a ", basis().rows(), " x ", basis().cols(), " basis with the checksum ",
                               std::setprecision(10), checksum);
  }

  Scalar loss_at(const Point& point) const { return this->inner().loss(map_("loss", point)); }

  void gradient_at(const Point& point, Point& result) const {
    const Point inner = map_("gradient", point);
    Point slope = inner;
    this->inner().gradient(inner, slope);
    result = map_.transposed(slope);
  }

  Point product_at(const Point& point, const Point& direction) const {
    const char* function = "hessian_times";
    return map_.transposed(this->inner().hessian_times(map_(function, point), map_(function, direction, "direction")));
  }

  /// H B, by products if there are any, since H may be far too large to hold.
  Matrix<Scalar> hessian_times_basis(const Point& inner) const {
    if constexpr (detail::has_hessian_times<Inner>) {
      try {
        Matrix<Scalar> images = basis();
        Point direction = inner;
        for (Index j = 0; j < images.cols(); ++j) {
          detail::stacked(direction) = images.col(j);
          const Point image = this->inner().hessian_times(inner, direction);
          images.col(j) = detail::stacked(image);
        }
        return images;
      } catch (const detail::NoProducts&) {
        // The Hessian itself must serve.
      }
    }
    return detail::matrix_product<Scalar>(this->inner().hessian(inner), basis());
  }

  Matrix<Scalar> hessian_at(const Point& point) const {
    detail::check_hessian_size("hessian", point.rows(), 1);
    const Matrix<Scalar> images = hessian_times_basis(map_("hessian", point));
    Matrix<Scalar> result = detail::matrix_product<Scalar>(basis().transpose(), images);
    detail::mirror_lower_triangle(result);
    return result;
  }

  LinearMap map_;
};

/// A copy of any landscape without a constraint, restricted to the points `basis` · θ. `basis` has a row for each entry
/// of a point, column after column. `rows` are those of a point, and are needed only if its traits do not tell.
template <class Model, class Derived>
Tied<Model> tied(Model landscape, const Eigen::MatrixBase<Derived>& basis, Index rows = 0) {
  return {std::move(landscape), detail::to_matrix(basis), rows};
}

/// The basis that gives `patches` neurons one filter of `size` weights. Neuron i has it at the coordinates from
/// i · `stride` on, so patches overlap if `stride` < `size`. The inputs have (patches − 1) · stride + size dimensions.
template <class Scalar = double>
Matrix<Scalar> shared_filter(Index size, Index patches, Index stride) {
  const char* function = "shared_filter";
  detail::check_option(size >= 1, function, "size", size, "at least 1");
  detail::check_option(patches >= 1, function, "patches", patches, "at least 1");
  detail::check_option(stride >= 1, function, "stride", stride, "at least 1");
  const auto real = [](Index n) { return static_cast<double>(n); };
  const double entries = (real(patches - 1) * real(stride) + real(size)) * real(patches) * real(size);
  detail::check_option(entries <= 0x1p28, function, "the number of the basis's entries", entries, "at most 2^28");
  const Index d = (patches - 1) * stride + size;
  Matrix<Scalar> basis = Matrix<Scalar>::Zero(d * patches, size);
  for (Index i = 0; i < patches; ++i) basis.middleRows(i * d + i * stride, size).setIdentity();
  return basis;
}

namespace detail {

template <class Inner>
struct Capabilities<Tied<Inner>> {
  using Model = Tied<Inner>;
  using Scalar = typename Inner::Scalar;

  static std::shared_ptr<const NetworkSpec<Scalar>> network(const Model& /*model*/) { return nullptr; }

  static SampledNetwork<Scalar> sampled(const Model& /*model*/) { return {}; }

  /// θ takes the unit of the inner point's first row.
  static std::optional<Rescaled<Model>> rescaled(const Model& model, const Matrix<Scalar>& point) {
    using std::ldexp;
    std::optional<Rescaled<Inner>> inner = Capabilities<Inner>::rescaled(model.inner(), model.inner_point(point));
    if (!inner) return std::nullopt;
    const std::vector<int>& units = inner->rescaling.rows;
    const auto rows = static_cast<Index>(units.size());
    Matrix<Scalar> basis = model.basis();
    for (Index n = 0; n < basis.size(); ++n) basis(n) = ldexp(basis(n), units[0] - units[n % rows]);
    return Rescaled<Model>{{std::move(inner->landscape), std::move(basis), rows},
                           {std::vector<int>(point.rows(), units[0]), inner->rescaling.output}};
  }
};

}  // namespace detail
}  // namespace popgrad
