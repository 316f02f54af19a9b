/// A landscape with an L2 penalty on its parameters.
#pragma once

#include "popgrad/core/fields.hpp"
#include "popgrad/landscape/structure/spec.hpp"
#include "popgrad/landscape/traits.hpp"

namespace popgrad {

/// A weight decay for each layer. That of a layer which is not trained has no effect.
struct LayerDecay {
  double weights = 0;
  double top = 0;
  double biases = 0;

  POPGRAD_FIELDS(weights, top, biases);
};

/// The landscape J + ½ Σ λ θ² over the entries θ of a point, where λ is the decay of θ's layer.
template <class Inner>
class WeightDecay {
 public:
  using Scalar = typename Inner::Scalar;

  WeightDecay(Inner inner, LayerDecay decay)
      : inner_(std::move(inner)), rates_{checked(decay), detail::traits_of(inner_).layers} {}

  const Inner& inner() const { return inner_; }
  LayerDecay decay() const { return rates_.decay; }

  template <class Derived>
  Scalar loss(const Eigen::MatrixBase<Derived>& parameters) const {
    const Matrix<Scalar>& point = plain(parameters.derived());
    const Scalar own = inner_.loss(point);
    return own + rates_.twice_penalty(point) / 2;
  }

  template <class Derived>
  Matrix<Scalar> gradient(const Eigen::MatrixBase<Derived>& parameters) const {
    Matrix<Scalar> result(parameters.rows(), parameters.cols());
    gradient(parameters, result);
    return result;
  }

  /// Into `result`, which is resized if need be, and may be `parameters`.
  template <class Derived>
  void gradient(const Eigen::MatrixBase<Derived>& parameters, Matrix<Scalar>& result) const {
    const Matrix<Scalar>& point = plain(parameters.derived());
    if (&point == &result) return gradient(Matrix<Scalar>(point), result);
    inner_.gradient(point, result);
    rates_.add_times(point, result);
  }

  template <class Derived>
  Matrix<Scalar> hessian(const Eigen::MatrixBase<Derived>& parameters) const {
    Matrix<Scalar> result = inner_.hessian(plain(parameters.derived()));
    const Index rows = parameters.rows();
    for (Index n = 0; n < result.rows(); ++n) result(n, n) += rates_.of(n % rows, rows);
    return result;
  }

  template <class DerivedP, class DerivedD>
  Matrix<Scalar> hessian_times(const Eigen::MatrixBase<DerivedP>& parameters,
                               const Eigen::MatrixBase<DerivedD>& direction) const {
    const Matrix<Scalar>& along = plain(direction.derived());
    Matrix<Scalar> result = inner_.hessian_times(plain(parameters.derived()), along);
    rates_.add_times(along, result);
    return result;
  }

  LandscapeTraits<Scalar> traits() const {
    LandscapeTraits<Scalar> traits = detail::traits_of(inner_);
    if (rates_.is_zero()) return traits;
    traits.reaches_zero_loss = nullptr;
    if (traits.flat_directions) {
      traits.flat_directions = [own = traits.flat_directions](const Matrix<Scalar>& point, const Scalar& tolerance) {
        return FlatDirections{own(point, tolerance).isometric, 0};
      };
    }
    if (traits.units) {
      traits.units = [own = traits.units, rates = rates_](const Matrix<Scalar>& point) {
        return rates.added_to(own(point), point);
      };
    }
    const LayerDecay& decay = rates_.decay;
    traits.description += detail::concatenate(", weight decay ", decay.weights, " ", decay.top, " ", decay.biases);
    return traits;
  }

  template <class Same = Inner, class = std::enable_if_t<detail::has_in_span<Same>>>
  WeightDecay in_span(const Matrix<Scalar>& basis) const {
    return {inner_.in_span(basis), rates_.decay};
  }

 private:
  friend struct detail::Capabilities<WeightDecay>;

  /// λ for each row of a point.
  struct Rates {
    LayerDecay decay;
    Trained layers;

    bool is_zero() const {
      return !((layers.weights && decay.weights > 0) || (layers.top && decay.top > 0) ||
               (layers.biases && decay.biases > 0));
    }

    Scalar of(Index row, Index rows) const {
      if (layers.biases && row == rows - 1) return Scalar(decay.biases);
      return Scalar(layers.top && row == rows - (layers.biases ? 2 : 1) ? decay.top : decay.weights);
    }

    void add_times(const Matrix<Scalar>& x, Matrix<Scalar>& sum) const {
      for (Index row = 0; row < x.rows(); ++row) sum.row(row) += x.row(row) * of(row, x.rows());
    }

    Scalar twice_penalty(const Matrix<Scalar>& point) const {
      Scalar sum(0);
      for (Index row = 0; row < point.rows(); ++row)
        sum += (point.row(row) * of(row, point.rows())).dot(point.row(row));
      return sum;
    }

    /// The penalty is a further residual √λ θ. It also sets the scale of a neuron, however small that is.
    Units<Scalar> added_to(Units<Scalar> units, const Matrix<Scalar>& point) const {
      using std::hypot, std::sqrt;
      units = detail::completed(std::move(units), point.rows(), point.cols());
      units.output = hypot(units.output, Scalar(sqrt(twice_penalty(point))));
      for (Index row = 0; row < point.rows(); ++row) {
        const Scalar root = sqrt(of(row, point.rows()));
        for (Index i = 0; i < point.cols() && root > 0; ++i) {
          units.typical_slopes(row, i) = units.slopes(row, i) = hypot(units.slopes(row, i), root);
        }
      }
      return units;
    }
  };

  static LayerDecay checked(LayerDecay decay) {
    for_each_field(decay, [](const char* name, double value) {
      detail::check_nonnegative_option("with_weight_decay", detail::concatenate("decay.", name).c_str(), value);
    });
    return decay;
  }

  static const Matrix<Scalar>& plain(const Matrix<Scalar>& matrix) { return matrix; }

  template <class Derived>
  static Matrix<Scalar> plain(const Eigen::MatrixBase<Derived>& expression) {
    return detail::to_matrix(expression);
  }

  Inner inner_;
  Rates rates_;
};

/// A copy of any landscape, with a decay for each layer. Throws std::invalid_argument if one is negative or not finite.
template <class Model>
WeightDecay<Model> with_weight_decay(Model landscape, LayerDecay decay) {
  return {std::move(landscape), decay};
}

/// J + decay/2 ‖point‖².
template <class Model>
WeightDecay<Model> with_weight_decay(Model landscape, double decay) {
  detail::check_nonnegative_option("with_weight_decay", "decay", decay);
  return {std::move(landscape), {decay, decay, decay}};
}

namespace detail {

template <class Inner>
struct Capabilities<WeightDecay<Inner>> {
  using Model = WeightDecay<Inner>;
  using Scalar = typename Inner::Scalar;

  static std::shared_ptr<const NetworkSpec<Scalar>> network(const Model& model) {
    return model.rates_.is_zero() ? Capabilities<Inner>::network(model.inner_) : nullptr;
  }

  static std::optional<Rescaled<Model>> rescaled(const Model& model, const Matrix<Scalar>& point) {
    std::optional<Rescaled<Inner>> inner = Capabilities<Inner>::rescaled(model.inner_, point);
    if (!inner) return std::nullopt;
    const Rescaling& by = inner->rescaling;
    const auto& [decay, layers] = model.rates_;
    const auto of = [&](double rate, bool is_trained, Index row) {
      return is_trained ? std::ldexp(rate, 2 * (by.rows(row) - by.output)) : 0;
    };
    const Index last = by.rows.size() - 1;
    const LayerDecay scaled{of(decay.weights, layers.weights, 0),
                            of(decay.top, layers.top, last - (layers.biases ? 1 : 0)),
                            of(decay.biases, layers.biases, last)};
    // The penalty then sets the units, and not the network.
    if (!is_finite(Scalar(scaled.weights + scaled.top + scaled.biases))) return std::nullopt;
    return Rescaled<Model>{{std::move(inner->landscape), scaled}, by};
  }
};

}  // namespace detail
}  // namespace popgrad
