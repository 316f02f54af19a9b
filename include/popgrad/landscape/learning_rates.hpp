/// A landscape whose layers learn at different rates.
#pragma once

#include "popgrad/landscape/model/wrapper.hpp"

namespace popgrad {
namespace detail {

template <class Scalar>
Model<Scalar> with_rates(Model<Scalar> model, const LayerRates& rates) {
  const char* function = "with_learning_rates";
  for_each_field(rates, [&](const char* name, double value) {
    check_option(value > 0 && is_finite(value), function, concatenate("rates.", name).c_str(), value,
                 "positive and finite; to freeze a layer, leave it out of Trained");
  });
  check_one_value_if_tied(function, "rates", model, rates,
                          ". Or scale each column of the basis by the root of its rate");
  model.rates = {model.rates.weights * rates.weights, model.rates.top * rates.top, model.rates.biases * rates.biases};
  model.wrappers += concatenate(", learning rates ", rates.weights, " ", rates.top, " ", rates.biases);
  return model;
}

}  // namespace detail

/// The same loss and derivatives. Descent, flow and SGD multiply each layer's step by its rate.
template <class Inner>
class LearningRates : public detail::Wrapper<LearningRates<Inner>, Inner> {
 public:
  using Scalar = typename Inner::Scalar;

  LearningRates(Inner inner, LayerRates rates)
      : LearningRates::Wrapper(std::move(inner), [&](const auto& model) { return detail::with_rates(model, rates); }),
        rates_(rates) {}

  LayerRates rates() const { return rates_; }

  template <class Same = Inner, class = std::enable_if_t<detail::has_in_span<Same>>>
  LearningRates in_span(const Matrix<Scalar>& basis) const {
    return {this->inner().in_span(basis), rates_};
  }

 private:
  LayerRates rates_;
};

/// A copy of any landscape, with a factor on each layer's step. Throws std::invalid_argument unless all are positive.
template <class Inner>
LearningRates<Inner> with_learning_rates(Inner landscape, LayerRates rates) {
  return {std::move(landscape), rates};
}

}  // namespace popgrad
