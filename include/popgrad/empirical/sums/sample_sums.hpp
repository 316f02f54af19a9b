/// The loss of a network on a training set, with its derivatives.
///
/// With z = Wᵀx + b and the error e = a·σ(z) + c − y, the loss is the mean of e²/2 and its gradient that of e ∇e. The
/// Hessian is the mean of ∇e ∇eᵀ + e ∇²e, whose second term has a block for each neuron. A block of samples goes
/// through all stages while it is in cache.
///
/// The optimal c makes the mean error zero, which takes one more pass. It also takes its mean out of ∇e.
#pragma once

#include <utility>

#include "popgrad/core/parallel.hpp"
#include "popgrad/core/team.hpp"
#include "popgrad/empirical/sums/training_set.hpp"
#include "popgrad/landscape/model/task.hpp"
#include "popgrad/simd/activation_lanes.hpp"

namespace popgrad::detail {

/// The σ′ that a neuron is given on a sample which lies on its kink.
template <class Scalar>
struct ChosenSlope {
  Index sample;
  Index neuron;
  Scalar slope;
};

template <class Scalar>
class SampleSums {
 public:
  using Vec = Lanes<Scalar>;
  static constexpr Index width = samples_in_panel<Scalar>;

  /// Some samples, and what the network makes of them.
  struct Block {
    Index first;  ///< sample
    SampleRows<const Scalar> inputs;
    SampleRows<const Scalar> ones;
    SampleRows<const Scalar> labels;
    SampleRows<Scalar> values;  ///< σ(z), a row for each neuron
    SampleRows<Scalar> slopes;
    SampleRows<Scalar> bends;
    SampleRows<Scalar> errors;
    SampleRows<Scalar> spare;
  };

  /// The output bias of `network` is c, or if `student` has the optimal one a guess at it. All but the network must
  /// outlive the sums.
  SampleSums(const TrainingSet<Scalar>& set, const Student<Scalar>& student, Network<Scalar> network,
             const std::vector<ChosenSlope<Scalar>>* chosen = nullptr)
      : set_(set), student_(student), network_(standardised(std::move(network), {})), chosen_(chosen) {
    if (!is_centred()) return;
    shift_ = -mean(1, 1, 0, 0, 1, [](const Block& block, Matrix<Scalar>& sum) {
      add_products<Scalar>(block.errors, block.ones, sum.data(), 1);
    })(0);
  }

  const Network<Scalar>& network() const { return network_; }
  Scalar output_bias() const { return network_.output_bias + shift_; }

  Scalar loss() const {
    const auto add = [](const Block& block, Matrix<Scalar>& sum) {
      add_products<Scalar>(block.errors, block.errors, sum.data(), 1);
    };
    return mean(1, 1, 0, 0, 1, add)(0) / 2;
  }

  Matrix<Scalar> gradient() const;
  Matrix<Scalar> hessian_times(const Network<Scalar>& direction) const;
  Matrix<Scalar> hessian() const;  ///< in sample_hessian.hpp

  /// z, as the sums round it.
  void preactivate(const Network<Scalar>& network, const Block& block, SampleRows<Scalar> z) const {
    combine_rows<Scalar>(network.weights.data(), network.biases.data(), block.inputs, z);
  }

  /// Calls visit(block) in order, with the derivatives of σ up to `order`, and `spare` rows to work in.
  template <class Visit>
  void for_each_block(int order, Index spare, const Visit& visit, Index first = 0, Index end = -1) const {
    const Index d = set_.dimension();
    const Index count = neurons();
    if (end < 0) end = set_.panels().count;
    Vector<Scalar> room(((order + 1) * count + 1 + spare) * (std::min)(block_panels, end - first) * width);
    for (; first < end; first += block_panels) {
      const SampleRows<const Scalar> data = set_.panels().middle_panels(first, (std::min)(block_panels, end - first));
      Scalar* unused = room.data();
      const auto rows = [&](Index size) {
        return SampleRows<Scalar>{std::exchange(unused, unused + size * data.count * width), size, data.count};
      };
      const Block block{
          first * width, data.middle_rows(0, d),      data.middle_rows(d, 1),      data.middle_rows(d + 1, 1),
          rows(count),   rows(order > 0 ? count : 0), rows(order > 1 ? count : 0), rows(1),
          rows(spare)};
      forward(block);
      visit(block);
    }
  }

 private:
  bool is_centred() const { return student_.output_bias == OutputBias::optimal; }
  Index neurons() const { return network_.top.size(); }

  /// With fewer, adding up the lanes of a product would show. More would not stay in cache.
  static constexpr Index block_panels = 192 / width;

  void forward(const Block& block) const;

  /// The mean over the samples of what add(block, sum) adds to a matrix, at `cost` multiplications for each weight. The
  /// samples are cut in chunks by their number alone, and those sums are added in order, whatever the threads.
  template <class Add>
  Matrix<Scalar> mean(Index rows, Index columns, int order, Index spare, Index cost, const Add& add) const;

  /// Adds δ x, in the weights of each neuron. `sum` has the shape of a point.
  void add_weights(const Block& block, SampleRows<const Scalar> deltas, Matrix<Scalar>& sum) const {
    if (student_.layout.weights > 0) add_products(block.inputs, deltas, sum.data(), sum.rows());
  }

  void add_top_and_bias(Index neuron, const Scalar& top, const Scalar& bias, Matrix<Scalar>& sum) const {
    if (student_.layout.heads > 0) sum(student_.layout.top_row(), neuron) += top;
    if (student_.layout.biases > 0) sum(student_.layout.bias_row(), neuron) += bias;
  }

  void along(const Network<Scalar>& direction, const Block& block, const Scalar& mean_change) const;
  void add_hessian(const Block& block, bool use_threads, Matrix<Scalar>& sum) const;

  const TrainingSet<Scalar>& set_;
  const Student<Scalar>& student_;
  Network<Scalar> network_;
  const std::vector<ChosenSlope<Scalar>>* chosen_;
  Scalar shift_{0};  ///< what the optimal output bias adds to its guess
};

template <class Scalar>
void SampleSums<Scalar>::forward(const Block& block) const {
  const auto if_wanted = [](const SampleRows<Scalar>& rows) { return rows.rows > 0 ? rows.data : nullptr; };
  preactivate(network_, block, block.values);
  activate_samples(student_.activation, {block.values.count * block.values.stride, block.values.data,
                                         if_wanted(block.slopes), if_wanted(block.bends)});
  combine_rows<Scalar>(network_.top.data(), &shift_, block.values, block.errors);
  const Vec bias = Vec::all(network_.output_bias);
  for_each_spot(block.errors.count, [&](Spot at) {
    at.set(block.errors, 0, (at.get(block.errors) + (bias - at.get(block.labels))) * at.get(block.ones));
  });
  if (chosen_ == nullptr || block.slopes.rows == 0) return;
  for (const ChosenSlope<Scalar>& each : *chosen_) {
    const Index s = each.sample - block.first;
    if (s >= 0 && s < block.slopes.count * width) block.slopes(each.neuron, s) = each.slope;
  }
}

template <class Scalar>
template <class Add>
Matrix<Scalar> SampleSums<Scalar>::mean(Index rows, Index columns, int order, Index spare, Index cost,
                                        const Add& add) const {
  const Index panels = set_.panels().count;
  const Index block_cost = block_panels * width * (set_.dimension() + 16) * (neurons() + 1) * cost;
  // A sum that is too large to have for each thread is one chunk.
  const Index chunk = rows * columns > Index{1} << 20 ? panels : block_panels * (4 + 2'000'000 / block_cost);
  const auto sum_from = [&](Index first) {
    Matrix<Scalar> sum = Matrix<Scalar>::Zero(rows, columns);
    const auto visit = [&](const Block& block) { add(block, sum); };
    for_each_block(order, spare, visit, first, (std::min)(first + chunk, panels));
    return sum;
  };
  Matrix<Scalar> total;
  if (panels <= chunk) {
    total = sum_from(0);
  } else {
    total.setZero(rows, columns);
    std::vector<Matrix<Scalar>> sums(4 * static_cast<std::size_t>(available_threads()));
    for (Index first = 0; first < panels;) {
      const Index count = (std::min)(static_cast<Index>(sums.size()), (panels - first + chunk - 1) / chunk);
      parallel_for(count, true, [&](Index i) { sums[i] = sum_from(first + i * chunk); });
      for (Index i = 0; i < count; ++i, first += chunk) total += sums[i];
    }
  }
  total /= Scalar(set_.size());
  return total;
}

template <class Scalar>
Matrix<Scalar> SampleSums<Scalar>::gradient() const {
  return mean(student_.layout.rows(), neurons(), 1, 0, 2, [&](const Block& block, Matrix<Scalar>& sum) {
    for (Index i = 0; i < neurons(); ++i) {
      const Vec top = Vec::all(network_.top(i));
      SpotSum<Vec> in_top;
      SpotSum<Vec> in_bias;
      for_each_spot(block.errors.count, [&, block](Spot at) {
        const Vec error = at.get(block.errors);
        const Vec delta = top * error * at.get(block.slopes, i);
        in_top.add(at, error * at.get(block.values, i));
        in_bias.add(at, delta);
        at.set(block.slopes, i, delta);
      });
      add_top_and_bias(i, in_top.total(), in_bias.total(), sum);
    }
    add_weights(block, block.slopes, sum);
  });
}

/// Leaves ż in the spare rows, and after them ė = ȧ·σ + a·σ′ż less `mean_change`.
template <class Scalar>
void SampleSums<Scalar>::along(const Network<Scalar>& direction, const Block& block, const Scalar& mean_change) const {
  preactivate(direction, block, block.spare.middle_rows(0, neurons()));
  for_each_spot(block.errors.count, [&](Spot at) {
    Vec by_top = Vec::all(Scalar(-mean_change));
    Vec by_rest = Vec::all(Scalar(0));
    for (Index i = 0; i < neurons(); ++i) {
      by_top = multiply_add(Vec::all(direction.top(i)), at.get(block.values, i), by_top);
      by_rest = multiply_add(Vec::all(network_.top(i)), at.get(block.slopes, i) * at.get(block.spare, i), by_rest);
    }
    at.set(block.spare, neurons(), (by_top + by_rest) * at.get(block.ones));
  });
}

/// The derivative of `gradient`. Every part of `direction` is filled in.
template <class Scalar>
Matrix<Scalar> SampleSums<Scalar>::hessian_times(const Network<Scalar>& direction) const {
  const Index count = neurons();
  const auto add_change = [&](const Block& block, Matrix<Scalar>& sum) {
    along(direction, block, Scalar(0));
    add_products<Scalar>(block.spare.middle_rows(count, 1), block.ones, sum.data(), 1);
  };
  const Scalar mean_change = is_centred() ? mean(1, 1, 1, count + 1, 2, add_change)(0) : Scalar(0);
  const int order = student_.layout.moves_first_layer() ? 2 : 1;
  return mean(student_.layout.rows(), count, order, count + 1, 3, [&](const Block& block, Matrix<Scalar>& sum) {
    along(direction, block, mean_change);
    for (Index i = 0; i < count; ++i) {
      const Vec top = Vec::all(network_.top(i));
      const Vec top_change = Vec::all(direction.top(i));
      SpotSum<Vec> in_top;
      SpotSum<Vec> in_bias;
      for_each_spot(block.errors.count, [&, block](Spot at) {
        const Vec error = at.get(block.errors);
        const Vec change = at.get(block.spare, count);
        const Vec slope = at.get(block.slopes, i);
        const Vec moved = error * at.get(block.spare, i);
        Vec delta = slope * multiply_add(top, change, top_change * error);
        if (order == 2) delta = multiply_add(top * moved, at.get(block.bends, i), delta);
        in_top.add(at, multiply_add(change, at.get(block.values, i), slope * moved));
        in_bias.add(at, delta);
        at.set(block.slopes, i, delta);
      });
      add_top_and_bias(i, in_top.total(), in_bias.total(), sum);
    }
    add_weights(block, block.slopes, sum);
  });
}

}  // namespace popgrad::detail
