/// A landscape whose layers learn at different rates.
#pragma once

#include "popgrad/landscape/structure/wrapper.hpp"

namespace popgrad {

/// The same loss and derivatives. Descent, flow and SGD multiply each layer's step by its rate.
template <class Inner>
class LearningRates : public detail::Wrapper<LearningRates<Inner>, Inner> {
  using Base = detail::Wrapper<LearningRates, Inner>;

 public:
  using Scalar = typename Inner::Scalar;

  LearningRates(Inner inner, LayerRates rates) : Base(std::move(inner)), rates_(rates) {
    for_each_field(rates, [](const char* name, double value) {
      detail::check_option(value > 0 && detail::is_finite(value), "with_learning_rates",
                           detail::concatenate("rates.", name).c_str(), value,
                           "positive and finite; to freeze a layer, leave it out of Trained");
    });
  }

  LayerRates rates() const { return rates_; }

  LandscapeTraits<Scalar> traits() const {
    LandscapeTraits<Scalar> traits = detail::traits_of(this->inner());
    const LayerRates own = traits.rates;
    traits.rates = {own.weights * rates_.weights, own.top * rates_.top, own.biases * rates_.biases};
    traits.description += detail::concatenate(", learning rates ", rates_.weights, " ", rates_.top, " ", rates_.biases);
    return traits;
  }

  template <class Same = Inner, class = std::enable_if_t<detail::has_in_span<Same>>>
  LearningRates in_span(const Matrix<Scalar>& basis) const {
    return {this->inner().in_span(basis), rates_};
  }

 private:
  friend Base;
  using Point = Matrix<Scalar>;

  Scalar loss_at(const Point& point) const { return this->inner().loss(point); }
  void gradient_at(const Point& point, Point& result) const { this->inner().gradient(point, result); }
  Matrix<Scalar> hessian_at(const Point& point) const { return this->inner().hessian(point); }
  Point product_at(const Point& point, const Point& along) const { return this->inner().hessian_times(point, along); }

  LayerRates rates_;
};

/// A copy of any landscape, with a factor on each layer's step. Throws std::invalid_argument unless all are positive.
template <class Model>
LearningRates<Model> with_learning_rates(Model landscape, LayerRates rates) {
  return {std::move(landscape), rates};
}

namespace detail {

template <class Inner>
struct Capabilities<LearningRates<Inner>> {
  using Model = LearningRates<Inner>;
  using Scalar = typename Inner::Scalar;

  static std::shared_ptr<const NetworkSpec<Scalar>> network(const Model& model) {
    return Capabilities<Inner>::network(model.inner());
  }

  static SampledNetwork<Scalar> sampled(const Model& model) { return Capabilities<Inner>::sampled(model.inner()); }

  static std::optional<Rescaled<Model>> rescaled(const Model& model, const Matrix<Scalar>& point) {
    std::optional<Rescaled<Inner>> inner = Capabilities<Inner>::rescaled(model.inner(), point);
    if (!inner) return std::nullopt;
    return Rescaled<Model>{{std::move(inner->landscape), model.rates()}, inner->rescaling};
  }
};

}  // namespace detail
}  // namespace popgrad
