/// A landscape with an L2 penalty on its parameters.
#pragma once

#include "popgrad/landscape/model/wrapper.hpp"

namespace popgrad {
namespace detail {

template <class Scalar>
Model<Scalar> with_decay(Model<Scalar> model, const LayerDecay& decay) {
  const char* function = "with_weight_decay";
  for_each_field(decay, [&](const char* name, double value) {
    check_nonnegative_option(function, concatenate("decay.", name).c_str(), value);
  });
  check_one_value_if_tied(function, "decay", model, decay, ". Or add the decay first, and tie the result");
  Penalty<Scalar> added;
  added.add(decay, model.layers());
  if (added.is_zero()) return model;
  if (model.constraint.exists() && !model.constraint.is_sphere()) {
    throw_invalid_argument(function, "the landscape has a constraint of its own, whose curvature is not known; ",
                           "add the decay first, and constrain the result");
  }
  model.penalty.add(decay, model.layers());
  if (model.constraint.is_sphere()) model.penalty.put_on_sphere(model.constraint.radius);
  model.wrappers += concatenate(", weight decay ", decay.weights, " ", decay.top, " ", decay.biases);
  return model;
}

}  // namespace detail

/// The landscape J + ½ Σ λ θ² over the entries θ of a point, where λ is the decay of θ's layer.
template <class Inner>
class WeightDecay : public detail::Wrapper<WeightDecay<Inner>, Inner> {
 public:
  using Scalar = typename Inner::Scalar;

  WeightDecay(Inner inner, LayerDecay decay)
      : WeightDecay::Wrapper(std::move(inner), [&](const auto& model) { return detail::with_decay(model, decay); }),
        decay_(decay) {}

  LayerDecay decay() const { return decay_; }

  template <class Same = Inner, class = std::enable_if_t<detail::has_in_span<Same>>>
  WeightDecay in_span(const Matrix<Scalar>& basis) const {
    return {this->inner().in_span(basis), decay_};
  }

 private:
  LayerDecay decay_;
};

/// A copy of any landscape, with a decay for each layer. Throws std::invalid_argument if one is negative or not finite.
template <class Inner>
WeightDecay<Inner> with_weight_decay(Inner landscape, LayerDecay decay) {
  return {std::move(landscape), decay};
}

/// J + decay/2 ‖point‖².
template <class Inner>
WeightDecay<Inner> with_weight_decay(Inner landscape, double decay) {
  detail::check_nonnegative_option("with_weight_decay", "decay", decay);
  return {std::move(landscape), {decay, decay, decay}};
}

}  // namespace popgrad
