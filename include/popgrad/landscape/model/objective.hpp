/// The loss that the data give, before any penalty or constraint: that of a network, or of a user's own landscape.
#pragma once

#include <memory>

#include "popgrad/landscape/model/inherited.hpp"

namespace popgrad::detail {

template <class Scalar>
class TaskObjective;

template <class Scalar>
class SampleSource;

template <class Scalar>
class KinkRules;

/// What a move may change if it is to keep the loss, under a model's penalty and constraint.
struct Freedom {
  Trained layers{true, true, true};  ///< the layers whose sum of squares may change
  bool norms = true;                 ///< whether the norm of each neuron's weights may
};

/// One family of moves that keep the loss. The families of a point are independent.
template <class Scalar>
struct Symmetry {
  Index dimension;
  std::function<Matrix<Scalar>()> tangents{};  ///< a stacked column for each dimension; empty if they are not known
};

/// Other units, which are powers of two: row r of a point is 2^rows[r] times that in the new units, and the loss is
/// 4^output times the new one.
struct Rescaling {
  std::vector<int> rows;
  int output = 0;
};

template <class Type>
struct Rescaled {
  Type landscape;
  Rescaling rescaling;
};

/// One task of a mixture. Its objective takes the point `Layout::of_head` gives.
template <class Scalar>
struct WeightedTask {
  Scalar weight;
  Index head;
  std::shared_ptr<const TaskObjective<Scalar>> objective;
};

/// A new kind of data is a class that derives from this.
template <class Scalar>
class Objective : public std::enable_shared_from_this<Objective<Scalar>> {
 public:
  using Point = Matrix<Scalar>;
  using Shared = std::shared_ptr<const Objective>;

  virtual ~Objective() = default;

  virtual Scalar loss(const Point& point) const = 0;
  virtual void gradient(const Point& point, Point& result) const = 0;
  virtual Matrix<Scalar> hessian(const Point& point) const = 0;
  /// Throws NoProducts if there is no such method.
  virtual Point hessian_times(const Point& point, const Point& direction) const = 0;

  /// They keep the objective alive. `symmetries` replaces their `flat_directions`.
  virtual LandscapeTraits<Scalar> traits() const = 0;

  /// At a critical point, where angles below `tolerance` count as 0.
  virtual std::vector<Symmetry<Scalar>> symmetries(const Point& point, const Scalar& tolerance,
                                                   Freedom freedom) const = 0;

  /// Only if the traits have a span.
  virtual Shared in_span(const Matrix<Scalar>& basis) const = 0;

  /// The same in units in which nothing overflows or underflows near `point`, if its own will not do.
  virtual std::optional<Rescaled<Shared>> rescaled(const Point& /*point*/) const { return std::nullopt; }

  /// Null unless the data are one Gaussian task. Lanes, SGD and certificates replace the methods above by their own
  /// formulas for it, so a user's landscape never has one.
  virtual const TaskObjective<Scalar>* as_task() const { return nullptr; }

  /// The Gaussian tasks whose weighted sum this is: one for a single task, and none for any other data. The teacher of
  /// the traits has all their neurons, in this order. An optimal output bias is shared by the tasks of a head.
  virtual std::vector<WeightedTask<Scalar>> tasks() const { return {}; }

  /// A point that copies the teachers, if that is not simply the teacher of the traits. Otherwise it is empty.
  virtual Point teachers_copy() const { return {}; }

  /// Null unless the data are a training set.
  virtual const SampleSource<Scalar>* samples() const { return nullptr; }

  /// Null unless the loss has kinks between zero neurons too. They live as long as the program.
  virtual const KinkRules<Scalar>* kinks() const { return nullptr; }
};

/// A user's landscape, which says what it knows by its traits.
template <class Own, class Scalar = typename Own::Scalar>
class OwnObjective final : public Objective<Scalar> {
 public:
  using Point = Matrix<Scalar>;

  explicit OwnObjective(std::shared_ptr<const Own> own) : own_(std::move(own)) {
    if constexpr (has_traits<Own>) traits_ = own_->traits();
    if constexpr (Inherits<Own>::false_traits) traits_ = without_claims(traits_);
    if constexpr (!has_in_span<Own>) traits_.span.resize(0, 0);
  }

  Scalar loss(const Point& point) const override { return own_->loss(point); }

  void gradient(const Point& point, Point& result) const override {
    if (Inherits<Own>::false_gradient) refuse_inherited("gradient");
    own_->gradient(point, result);
  }

  Matrix<Scalar> hessian([[maybe_unused]] const Point& point) const override {
    if constexpr (Inherits<Own>::false_hessian) {
      refuse_inherited("hessian");
    } else if constexpr (has_hessian<Own>) {
      return own_->hessian(point);
    } else {
      throw_domain_error("hessian", "the landscape has no such method");
    }
  }

  Point hessian_times([[maybe_unused]] const Point& point, [[maybe_unused]] const Point& direction) const override {
    if constexpr (has_hessian_times<Own> && !Inherits<Own>::false_hessian_times) {
      return own_->hessian_times(point, direction);
    } else {
      throw NoProducts();
    }
  }

  LandscapeTraits<Scalar> traits() const override { return traits_; }

  std::vector<Symmetry<Scalar>> symmetries(const Point& point, const Scalar& tolerance,
                                           Freedom freedom) const override {
    if (!traits_.flat_directions) return {};
    const FlatDirections flat = traits_.flat_directions(point, tolerance);
    const bool is_free = freedom.layers.weights && freedom.layers.top && freedom.layers.biases && freedom.norms;
    return {{flat.isometric + (is_free ? flat.other : 0)}};
  }

  typename Objective<Scalar>::Shared in_span([[maybe_unused]] const Matrix<Scalar>& basis) const override {
    if constexpr (has_in_span<Own>) {
      return std::make_shared<OwnObjective>(std::make_shared<Own>(own_->in_span(basis)));
    } else {
      return nullptr;
    }
  }

 private:
  std::shared_ptr<const Own> own_;
  LandscapeTraits<Scalar> traits_;
};

}  // namespace popgrad::detail
