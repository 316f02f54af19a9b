/// Channels to infinity: whether a run has ended in one, and which neurons leave, and how.
#pragma once

#include <array>
#include <string>

#include "popgrad/solve/shared/neighbourhood.hpp"
#include "popgrad/solve/shared/valley.hpp"
#include "popgrad/solve/status.hpp"

namespace popgrad::detail {

/// Chooses the entries along which a valley is followed: those that are large, and that which grows fastest.
template <class Scalar>
class ChannelSearch {
 public:
  using Point = Matrix<Scalar>;

  ChannelSearch(const Problem<Scalar>& problem, const Point& point, Pulse pulse)
      : problem_(problem), point_(point), pulse_(std::move(pulse)), layout_(problem.layout(point)) {}

  /// Which neurons leave and how, or empty. Unless it `is_thorough`, a point of ordinary size costs no Hessian.
  std::string reason(bool is_thorough) {
    if (point_.size() == 0 || has_no_channel()) return {};
    Point excess = excesses();
    if (!is_thorough && !(largest_entry(excess) > Scalar(2))) return {};
    if (Valley<Scalar>::has_finite_fit(problem_, point_, problem_.loss(point_))) return {};
    try {
      // Without products, a large Hessian would cost far more than the run.
      if (point_.size() > Valley<Scalar>::largest_dense_size) problem_.hessian_times(point_, point_);
      Index part = is_thorough ? fastest_part(excess) : -1;
      for (int n = 0; n < 4; ++n, part = -1) {
        if (part < 0 && !(stacked(excess).maxCoeff(&part) > Scalar(2))) break;
        excess(part) = Scalar(0);
        const std::vector<Index> pins = pins_of(part % 3, part / 3);
        if (const auto outer = Valley<Scalar>(problem_, pins, pulse_).far_point(point_))
          return described(*outer, pins[0]);
      }
    } catch (const std::domain_error&) {
      // The landscape has no Hessian, or does not take the points farther out.
    }
    return {};
  }

 private:
  /// The loss of ReLU neurons of one sign grows with each of them, and a user's constraint may not allow a pin. On a
  /// training set, each pattern of active ramps gives a convex quadratic on a polyhedron, which attains its infimum.
  bool has_no_channel() const {
    const Model<Scalar>& model = problem_.model();
    if (model.constraint.own || !layout_.moves_first_layer()) return true;
    if (problem_.kinks() && problem_.kink_distances(point_).size() > 0) return true;
    const TaskObjective<Scalar>* const known = model.objective->as_task();
    if (!known || !known->student.activation.is_relu()) return false;
    const Vector<Scalar>& top = known->student.fixed.top;
    const bool has_one_sign = top.size() == 0 || top.minCoeff() > Scalar(0) || top.maxCoeff() < Scalar(0);
    return has_one_sign && is_unbiased(known->student, known->task) && known->student.layout.heads == 0;
  }

  /// Whether only the product of a neuron's two layers matters.
  bool is_homogeneous() const {
    const Model<Scalar>& model = problem_.model();
    const TaskObjective<Scalar>* const known = model.objective->as_task();
    return (known ? known->student.activation.is_homogeneous() : problem_.kink_distances(point_).size() > 0) &&
           !model.basis && model.penalty.is_constant() && !model.constraint.exists();
  }

  /// The size of a layer in a student that does its share of the teacher's work, and 1 without a teacher.
  Scalar ordinary(Index layer) const {
    const Network<Scalar>& teacher = problem_.traits().teacher;
    if (layer == of_bias) return std::max<Scalar>(largest_entry(teacher.biases), Scalar(1));
    const Scalar size = layer == of_weights ? largest_entry(column_norms(teacher.weights))
                                            : std::max<Scalar>(largest_entry(teacher.top),
                                                               teacher.top.cwiseAbs().sum() / Scalar(point_.cols()));
    return size > Scalar(0) ? size : Scalar(1);
  }

  /// The `layer_norms` over their ordinary sizes, and 0 for those that cannot leave.
  Point excesses() const {
    const Model<Scalar>& model = problem_.model();
    if (is_homogeneous()) {
      const Units<Scalar> units = problem_.units(point_);
      Point terms = layer_norms<Scalar>(layout_, point_.cwiseProduct(units.slopes));
      for (Index i = 0; i < terms.cols(); ++i) {
        terms(of_weights, i) += std::exchange(terms(of_bias, i), Scalar(0));
        terms(of_top, i) = Scalar(0);
      }
      const Index sharing = std::clamp<Index>(problem_.traits().teacher.weights.cols(), 1, point_.cols());
      return terms * Scalar(Scalar(sharing) / std::max<Scalar>(units.output - terms.sum(), units.output / 1024));
    }
    const LayerDecay& decay = model.penalty.decay;
    const std::array<bool, 3> is_held{decay.weights > 0 || model.constraint.is_sphere(), decay.top > 0,
                                      decay.biases > 0};
    Point norms = layer_norms(layout_, point_);
    for (Index layer = 0; layer < 3; ++layer)
      norms.row(layer) *= is_held[layer] ? Scalar(0) : Scalar(1 / ordinary(layer));
    return norms;
  }

  /// The entry of `excess` that a step of Newton's method raises by the largest share, or −1. Short ones count less.
  Index fastest_part(const Point& excess) const {
    const Units<Scalar> units = problem_.units(point_);
    const Point& slopes = units.typical_slopes;
    const Point gradient = scaled_gradient(problem_, point_, slopes);
    const Scalar relative = gradient.norm() / units.output;
    // A run with a larger gradient has yet to reach a valley.
    if (!(relative > Scalar(0) && 64 * relative < Scalar(1)) || !is_smooth_at(problem_, point_)) return -1;
    const Point step = Valley<Scalar>::damped_step(problem_, point_, slopes, gradient, 4 * relative, pulse_);
    const Point now = layer_norms(layout_, point_);
    const Point then = layer_norms<Scalar>(layout_, point_ - over_slopes(step, slopes));
    Index fastest = -1;
    Scalar most(0);
    for (Index n = 0; n < now.size(); ++n) {
      const Scalar growth = (then(n) / now(n) - 1) * std::min<Scalar>(excess(n), Scalar(1));
      if (!(excess(n) > Scalar(0) && growth > most)) continue;
      most = growth;
      fastest = n;
    }
    return fastest;
  }

  /// The largest entry of a neuron's layer. Rescaling would undo a single pin in a homogeneous neuron.
  std::vector<Index> pins_of(Index layer, Index neuron) const {
    const auto largest = [&](bool is_top, bool in_any) {
      using std::abs;
      Index best = -1;
      for (Index r = 0, n = neuron * point_.rows(); r < point_.rows(); ++r, ++n) {
        const Index own = layer_of_row(layout_, r);
        const bool counts = in_any ? (own == of_top) == is_top : own == layer;
        if (counts && (best < 0 || abs(point_(n)) > abs(point_(best)))) best = n;
      }
      return best;
    };
    std::vector<Index> pins{largest(false, is_homogeneous())};
    if (is_homogeneous() && layout_.heads > 0) pins.push_back(largest(true, true));
    return pins;
  }

  /// The distance between two neurons' first layers, up to the sign, as a share of the first's norm.
  Scalar gap(const Point& point, Index i, Index j) const {
    Point pair(point.rows(), 2);
    pair.col(0) = point.col(i);
    pair.col(1) = point.col(j);
    for (Index r = layout_.top_row(); r < layout_.bias_row(); ++r) pair(r, 0) = pair(r, 1) = Scalar(0);
    if (is_homogeneous()) pair = polar(pair).directions;
    const Point first = pair.col(0);
    const Point second = pair.col(1);
    return std::min<Scalar>((first - second).norm(), (first + second).norm()) / first.norm();
  }

  /// A layer leaves, or vanishes, if it has changed by at least the fourth root of the pinned entry's growth.
  std::string described(const Point& outer, Index pin) const {
    using std::sqrt;
    const auto limit = [](const Scalar& value) { return value > Scalar(0) ? "+infinity" : "-infinity"; };
    std::string text = "weights are leaving for infinity as the loss falls:";
    if (problem_.model().basis || !problem_.traits().units)
      return concatenate(text, " entry (", pin % outer.rows(), ", ", pin / outer.rows(), ") goes to ",
                         limit(outer(pin)));

    const Scalar factor = sqrt(sqrt(outer(pin) / point_(pin)));
    const Point near_norms = layer_norms(layout_, point_);
    const Point far_norms = layer_norms(layout_, outer);
    std::vector<Index> leaving;
    for (Index i = 0; i < outer.cols(); ++i) {
      const auto grows = [&](Index layer) {
        return far_norms(layer, i) > factor * near_norms(layer, i) &&
               (4 * far_norms(layer, i) > ordinary(layer) || i == pin / outer.rows());
      };
      const auto shrinks = [&](Index layer) { return factor * far_norms(layer, i) < near_norms(layer, i); };
      std::string how;
      if (grows(of_weights)) how += ", the weights grow";
      if (grows(of_top) && layout_.heads > 1) how += ", the top weights grow";
      if (grows(of_top) && layout_.heads == 1)
        how += concatenate(", the top weight goes to ", limit(outer(layout_.top_row(), i)));
      if (grows(of_bias)) how += concatenate(", the bias goes to ", limit(outer(layout_.bias_row(), i)));
      if (how.empty()) continue;
      if (shrinks(of_weights)) how += ", the weights shrink";
      if (shrinks(of_top)) how += ", the top weight shrinks";
      text += concatenate(leaving.empty() ? "" : ";", " in neuron ", i, how.substr(1));
      leaving.push_back(i);
    }
    for (const Index i : leaving) {
      for (const Index j : leaving) {
        if (i < j && factor * gap(outer, i, j) < gap(point_, i, j) && 4 * gap(outer, i, j) < Scalar(1))
          text += concatenate("; neurons ", i, " and ", j, " merge");
      }
    }
    return text;
  }

  const Problem<Scalar>& problem_;
  const Point& point_;
  Pulse pulse_;
  Layout layout_;
};

/// Makes the status `unbounded`, and gives the reason, if a run of so many steps has ended in a channel. Its gradient
/// may well be below any tolerance there, and its loss zero to rounding. A short run that is cut off is left alone.
template <class Scalar>
void check_for_channel(const Problem<Scalar>& problem, const Matrix<Scalar>& end, Index steps, Status& status,
                       std::string& reason, const Pulse& pulse = {}) {
  const bool is_cut_off = status == Status::step_limit && steps >= 100;
  if (!is_cut_off && status != Status::converged && status != Status::reached_target && status != Status::unresolved)
    return;
  const bool is_thorough =
      status == Status::unresolved || (is_cut_off && steps >= 100 * std::max<Index>(10, end.size()));
  std::string found = ChannelSearch<Scalar>(problem, end, pulse).reason(is_thorough);
  if (found.empty()) return;
  status = Status::unbounded;
  reason = std::move(found);
}

}  // namespace popgrad::detail
