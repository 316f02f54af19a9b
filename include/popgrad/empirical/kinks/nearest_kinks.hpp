/// The samples whose pre-activations are nearest to a kink of the activation.
#pragma once

#include <tuple>

#include "popgrad/empirical/model/empirical_objective.hpp"

namespace popgrad::detail {

/// Near a kink at c, σ is smooth but for half · |z − c|. So to first order the loss is smooth but for weight · |z − c|,
/// with the weight a e · half/n. The kink is convex if that is positive.
template <class Scalar>
struct SampleKink {
  Index sample;
  Index neuron;
  Scalar place;   ///< c
  Scalar offset;  ///< z − c
  Scalar size;    ///< a bound on the terms of that
  Scalar weight;
  Scalar middle;  ///< the mean of σ′ on the two sides
  Scalar half;    ///< half its jump

  /// Under ReLU, the angle between the neuron and the sample's hyperplane.
  Scalar angle() const { return Eigen::numext::abs(offset) / size; }

  friend bool operator<(const SampleKink& a, const SampleKink& b) {
    return std::make_tuple(a.angle(), a.sample, a.neuron) < std::make_tuple(b.angle(), b.sample, b.neuron);
  }
};

/// A point is on a kink if their angle is within this.
template <class Scalar>
Scalar rounding_angle() {
  return 64 * epsilon<Scalar>();
}

/// Whether the loss of this student on a training set has kinks.
template <class Scalar>
bool has_kinks(const Student<Scalar>& student) {
  const std::vector<double>& jumps = student.activation.jumps;
  return student.layout.moves_first_layer() && std::any_of(jumps.begin(), jumps.end(), [](double j) { return j != 0; });
}

/// The `count` kinks of least angle among those within `band`, ascending. A zero neuron has none at 0.
template <class Scalar>
std::vector<SampleKink<Scalar>> nearest_kinks(const EmpiricalObjective<Scalar>& objective, const Matrix<Scalar>& point,
                                              Scalar band, Index count) {
  using std::abs;
  using Block = typename SampleSums<Scalar>::Block;
  const Setting<Scalar>& setting = objective.setting();
  const AnyActivation<Scalar>& sigma = setting.student.activation;
  const SampleSums<Scalar> sums = objective.sums_at("gradient", point);
  const Vector<Scalar> norms = column_norms(with_biases(setting.stand_in.standard(setting.student, point)));
  std::vector<SampleKink<Scalar>> heap;

  const auto search = [&](const Block& block, Index neuron, SampleKink<Scalar> kink) {
    const Scalar largest = norms(neuron) * setting.longest + abs(kink.place);
    const Scalar share = sums.network().top(neuron) * kink.half / Scalar(objective.size());
    kink.neuron = neuron;
    for (Index panel = 0; largest > 0 && panel < block.spare.count; ++panel) {
      const Scalar* const z = block.spare.at(panel, neuron);
      for (Index lane = 0; lane < sums.width; ++lane) {
        if (abs(z[lane] - kink.place) > band * largest || block.ones.at(panel, 0)[lane] == 0) continue;
        kink.sample = block.first + panel * sums.width + lane;
        kink.offset = z[lane] - kink.place;
        kink.size = norms(neuron) * setting.length_of(objective.set(), kink.sample) + abs(kink.place);
        if (!(kink.angle() <= band)) continue;
        kink.weight = share * block.errors.at(panel, 0)[lane];
        heap.push_back(kink);
        std::push_heap(heap.begin(), heap.end());
        if (static_cast<Index>(heap.size()) <= count) continue;
        std::pop_heap(heap.begin(), heap.end());
        heap.pop_back();
        band = heap.front().angle();
      }
    }
  };

  std::vector<SampleKink<Scalar>> kinds;
  for (std::size_t k = 0; k < sigma.kinks.size(); ++k) {
    const Scalar place(sigma.kinks[k]);
    const Scalar half(sigma.jumps[k] / 2);
    const Scalar below = sigma.derivative(Scalar(place - 16 * rounding_angle<Scalar>() * (1 + abs(place))));
    if (half != 0) kinds.push_back({0, 0, place, Scalar(0), Scalar(0), Scalar(0), Scalar(below + half), half});
  }
  sums.for_each_block(0, point.cols(), [&](const Block& block) {
    sums.preactivate(sums.network(), block, block.spare);
    for (Index neuron = 0; neuron < point.cols(); ++neuron) {
      for (const SampleKink<Scalar>& kind : kinds) search(block, neuron, kind);
    }
  });
  std::sort_heap(heap.begin(), heap.end());
  return heap;
}

}  // namespace popgrad::detail
