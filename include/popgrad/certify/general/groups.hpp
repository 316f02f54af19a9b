/// Students that act as one, and the moves among them that keep the loss: step 8 of docs/certificates.md.
#pragma once

#include <numeric>

#include "popgrad/certify/dense/request.hpp"

namespace popgrad::detail {

/// The weights and the bias of student i are taken to be factors[i] times those of its group's leader.
template <class Scalar>
struct Groups {
  enum class Exchange {
    none,
    lengths,   ///< a ramp without decay: the students are parallel, and every top weight is held fixed
    balanced,  ///< a ramp with a decay of both layers: the top weights are |factor| times the leader's
    tops       ///< the students are equal or opposite, and at most the leader's top weight is free
  };

  Exchange exchange = Exchange::none;
  std::vector<Index> leaders;   ///< one student of each group, its longest
  std::vector<Index> group_of;  ///< for each student
  std::vector<Scalar> factors;  ///< at most 1 in size

  /// Joins the students whose first layers agree, up to such a factor, to less than the relative `tolerance`.
  Groups(const Request<Scalar>& request, const Matrix<Scalar>& point, const Scalar& tolerance)
      : exchange(exchange_of(request)), group_of(point.cols()), factors(point.cols(), Scalar(1)) {
    leaders.resize(point.cols());
    std::iota(leaders.begin(), leaders.end(), 0);
    group_of = leaders;
    if (exchange == Exchange::none || !request.has_one_output() || tolerance == 0) return;

    const Network<Scalar> network = request.network(request.tasks[0], point);
    const Polar<Scalar> u = polar(with_biases(network));
    const bool has_parity = request.student().activation.parity != Parity::none;
    if (!u.norms.allFinite()) return;
    std::vector<Index> order = std::exchange(leaders, {});
    std::sort(order.begin(), order.end(),
              [&](Index i, Index j) { return u.norms(i) == u.norms(j) ? i < j : u.norms(i) > u.norms(j); });
    for (const Index i : order) {
      const auto joins = [&](Index j) {
        const Scalar side = has_parity && u.directions.col(i).dot(u.directions.col(j)) < 0 ? -1 : 1;
        const Scalar ratio = u.norms(i) / u.norms(j);
        factors[i] = exchange == Exchange::tops ? side : side * ratio;
        return (u.directions.col(i) - u.directions.col(j) * side).norm() < tolerance &&
               (exchange == Exchange::tops ? 1 - ratio < tolerance : ratio > 0) &&
               (request.layout.biases > 0 || network.biases(i) == factors[i] * network.biases(j));
      };
      group_of[i] = std::find_if(leaders.begin(), leaders.end(), joins) - leaders.begin();
      if (group_of[i] < static_cast<Index>(leaders.size())) continue;
      leaders.push_back(i);
      factors[i] = Scalar(1);
    }
  }

  Index surplus() const { return static_cast<Index>(group_of.size() - leaders.size()); }

 private:
  static Exchange exchange_of(const Request<Scalar>& request) {
    const LayerDecay& decay = request.model().penalty.decay;
    if (request.model().basis || request.layout.weights == 0) return Exchange::none;
    const bool scales = request.student().activation.is_homogeneous() && request.can_scale();
    if (request.decays_first_layer()) return scales && decay.top > 0 ? Exchange::balanced : Exchange::none;
    if (decay.top > 0) return Exchange::none;
    return scales ? Exchange::lengths : Exchange::tops;
  }
};

}  // namespace popgrad::detail
