/// A landscape with an L2 penalty on its parameters.
#pragma once

#include "popgrad/landscape/structure/wrapper.hpp"

namespace popgrad {

/// The landscape J + ½ Σ λ θ² over the entries θ of a point, where λ is the decay of θ's layer.
template <class Inner>
class WeightDecay : public detail::Wrapper<WeightDecay<Inner>, Inner> {
  using Base = detail::Wrapper<WeightDecay, Inner>;

 public:
  using Scalar = typename Inner::Scalar;

  WeightDecay(Inner inner, LayerDecay decay) : Base(std::move(inner)), rates_{checked(decay), {}, Scalar(0)} {
    const LandscapeTraits<Scalar> traits = detail::traits_of(this->inner());
    rates_.layers = traits.layers;
    rates_.sphere_radius = traits.sphere_radius;
    if (traits.retract && traits.sphere_radius == 0 && !rates_.is_zero()) {
      detail::throw_invalid_argument("with_weight_decay", "the landscape has a constraint of its own, whose curvature ",
                                     "is not known; add the decay first, and constrain the result");
    }
  }

  LayerDecay decay() const { return rates_.decay; }

  LandscapeTraits<Scalar> traits() const {
    LandscapeTraits<Scalar> traits = detail::traits_of(this->inner());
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
    return {this->inner().in_span(basis), rates_.decay};
  }

 private:
  friend Base;
  friend struct detail::Capabilities<WeightDecay>;

  /// λ for each row of a point.
  struct Rates {
    LayerDecay decay;
    Trained layers;
    Scalar sphere_radius;

    bool is_zero() const {
      return !((layers.weights && decay.weights > 0) || (layers.top && decay.top > 0) ||
               (layers.biases && decay.biases > 0));
    }

    /// On a sphere the penalty on the weights is a constant.
    Scalar of(Index row, Index rows) const {
      const LayerDecay varying{sphere_radius > 0 ? 0 : decay.weights, decay.top, decay.biases};
      return Scalar(detail::of_row(varying, layers, row, rows));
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

  Scalar loss_at(const Matrix<Scalar>& point) const {
    const Scalar own = this->inner().loss(point);
    const Scalar on_sphere = rates_.sphere_radius * rates_.sphere_radius * Scalar(point.cols());
    return own + (rates_.twice_penalty(point) + Scalar(rates_.decay.weights) * on_sphere) / 2;
  }

  void gradient_at(const Matrix<Scalar>& point, Matrix<Scalar>& result) const {
    this->inner().gradient(point, result);
    rates_.add_times(point, result);
  }

  Matrix<Scalar> hessian_at(const Matrix<Scalar>& point) const {
    Matrix<Scalar> result = this->inner().hessian(point);
    for (Index n = 0; n < result.rows(); ++n) result(n, n) += rates_.of(n % point.rows(), point.rows());
    return result;
  }

  Matrix<Scalar> product_at(const Matrix<Scalar>& point, const Matrix<Scalar>& direction) const {
    Matrix<Scalar> result = this->inner().hessian_times(point, direction);
    rates_.add_times(direction, result);
    return result;
  }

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
    return model.rates_.is_zero() ? Capabilities<Inner>::network(model.inner()) : nullptr;
  }

  static SampledNetwork<Scalar> sampled(const Model& model) {
    const auto [spec, own] = Capabilities<Inner>::sampled(model.inner());
    const LayerDecay more = model.decay();
    return {spec, {own.weights + more.weights, own.top + more.top, own.biases + more.biases}};
  }

  static std::optional<Rescaled<Model>> rescaled(const Model& model, const Matrix<Scalar>& point) {
    std::optional<Rescaled<Inner>> inner = Capabilities<Inner>::rescaled(model.inner(), point);
    if (!inner) return std::nullopt;
    const Rescaling& by = inner->rescaling;
    const LayerDecay& decay = model.rates_.decay;
    const Trained layers = model.rates_.layers;
    const auto of = [&](double rate, bool is_trained, Index row) {
      return is_trained ? std::ldexp(rate, 2 * (by.rows[row] - by.output)) : 0;
    };
    const Index last = static_cast<Index>(by.rows.size()) - 1;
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
