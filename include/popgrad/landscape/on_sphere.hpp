/// A landscape whose first-layer weights keep the norm 1.
#pragma once

#include "popgrad/landscape/model/wrapper.hpp"

namespace popgrad {
namespace detail {

template <class Scalar>
Model<Scalar> with_sphere(Model<Scalar> model) {
  if (!model.layers().weights)
    throw_invalid_argument("on_sphere", "the landscape has fixed weights; it must train them");
  if (model.constraint.exists() && !model.constraint.is_sphere()) {
    throw_invalid_argument("on_sphere", "the landscape has a constraint of its own; it must have none");
  }
  model.constraint = {Scalar(1)};
  model.penalty.put_on_sphere(Scalar(1));
  model.wrappers += ", on the sphere";
  return model;
}

}  // namespace detail

/// The loss at the point whose weights w are scaled to norm 1, with its Riemannian derivatives there. With P = I − w wᵀ
/// for each neuron, the gradient is P g and the Hessian P (H − (w·g) I) P. Top weights and biases are free.
template <class Inner>
class OnSphere : public detail::Wrapper<OnSphere<Inner>, Inner> {
 public:
  using Scalar = typename Inner::Scalar;

  explicit OnSphere(Inner inner) : OnSphere::Wrapper(std::move(inner), detail::with_sphere<Scalar>) {}

  template <class Same = Inner, class = std::enable_if_t<detail::has_in_span<Same>>>
  OnSphere in_span(const Matrix<Scalar>& basis) const {
    return OnSphere(this->inner().in_span(basis));
  }
};

/// A copy of any landscape, on which each neuron's weights have the norm 1. Every call first scales them to that, and
/// throws std::domain_error if they are zero.
template <class Inner>
OnSphere<Inner> on_sphere(Inner landscape) {
  return OnSphere<Inner>(std::move(landscape));
}

}  // namespace popgrad
