/// What `certify` is asked about a dense point, and how far from that point its answer may be centered.
#pragma once

#include "popgrad/certify/dense/enclosure.hpp"
#include "popgrad/landscape/model/problem.hpp"
#include "popgrad/landscape/model/task_objective.hpp"

namespace popgrad {

/// The most parameters that `certify` works on at once.
inline constexpr Index max_certify_size = 2500;

namespace detail {

/// The greatest distance between two columns of the same number.
template <class Bounds>
Bounds farthest_column(const Matrix<Bounds>& first, const Matrix<Bounds>& second) {
  const Matrix<Bounds> difference = first - second;
  Bounds farthest;
  for (Index i = 0; i < difference.cols(); ++i) farthest = greater(farthest, sqrt(column_product(difference, i, i)));
  return farthest;
}

template <class Scalar>
class Request {
 public:
  using Bounds = Interval<Wide<Scalar>>;
  using Result = Certificate<Matrix<Scalar>>;

  /// A point to report for an anchor.
  struct Center {
    Matrix<Scalar> point;    ///< `rounded`, or the point given if that may not move
    Matrix<Scalar> rounded;  ///< the anchor
    Bounds offset;           ///< the farthest that a column of `point` is from the anchor's
    bool is_near;            ///< whether the anchor is within the polish radius of the point given
  };

  /// The size of a neuron's standard weights with its bias, and that of its top weight.
  struct Sizes {
    Scalar first;
    Scalar top;
  };

  const Problem<Scalar>& problem;
  const std::vector<WeightedTask<Scalar>> tasks;  ///< each has a positive weight, and all have one student
  const Matrix<Scalar> given;                     ///< on the constraint
  const CertifyOptions options;
  const Layout layout;  ///< of the tasks' point, which under a basis is not the model's

  Request(const Problem<Scalar>& of, std::vector<WeightedTask<Scalar>> its_tasks, Matrix<Scalar> point,
          const CertifyOptions& its_options)
      : problem(of),
        tasks(std::move(its_tasks)),
        given(std::move(point)),
        options(its_options),
        layout(Layout::of_rows(model().objective_traits.layers, model().basis ? model().inner_rows : given.rows(),
                               model().objective_traits.heads)) {
    for (const WeightedTask<Scalar>& each : tasks) {
      const Network<Scalar>& teacher = each.objective->task.standard_teacher;
      const Vector<Scalar> norms = column_norms(with_biases(teacher));
      for (Index q = 0; q < norms.size(); ++q) {
        const Sizes own{norms(q), std::abs(teacher.top(q))};
        if (own.first == 0 || own.top == 0) continue;
        if (!least_ || own.first * own.top < least_->first * least_->top) least_ = own;
      }
    }
  }

  const Model<Scalar>& model() const { return problem.model(); }
  const Student<Scalar>& student() const { return tasks[0].objective->student; }
  Index students() const { return model().basis ? model().basis->rows() / layout.rows() : given.cols(); }

  bool has_one_output() const {
    return layout.heads <= 1 &&
           std::all_of(tasks.begin(), tasks.end(), [&](const auto& each) { return each.head == tasks[0].head; });
  }

  /// Whether the parameters can scale each pre-activation.
  bool can_scale() const {
    return layout.weights > 0 && student().fixed.biases.isZero(0) && !model().constraint.exists();
  }

  bool decays_first_layer() const { return model().penalty.decay.weights > 0 || model().penalty.decay.biases > 0; }

  /// Whether it is ReLU on standard inputs, without biases or wrappers.
  bool is_plain_relu() const {
    const TaskObjective<Scalar>* const plain = problem.plain_task();
    return plain && plain->student.activation.is_relu() && is_unbiased(plain->student, plain->task);
  }

  /// The student of one task at a point, with its top weights and biases written out.
  Network<Scalar> network(const WeightedTask<Scalar>& task, const Matrix<Scalar>& point) const {
    return standardised(task.objective->student.at(layout.of_head(model().inner_point("certify", point), task.head)),
                        {});
  }

  /// The same on standard inputs.
  Network<Scalar> standard(const WeightedTask<Scalar>& task, const Matrix<Scalar>& point) const {
    return standardised(network(task, point), task.objective->task.inputs);
  }

  /// The units of a neuron of these sizes. Each is the size itself, unless that makes the neuron fainter than 1% of
  /// the faintest teacher. It is then raised until it does not, but no higher than that teacher's own.
  Sizes units(const Sizes& own) const {
    const Sizes least = least_.value_or(Sizes{1, 1});
    const auto raised = [](const Scalar& size, const Scalar& ordinary, const Scalar& other_share) {
      return (std::max)(size, ordinary / std::max<Scalar>(1, 100 * other_share));
    };
    return {raised(own.first, least.first, own.top / least.top), raised(own.top, least.top, own.first / least.first)};
  }

  /// How far each student of a point is from the one given, as a share of its own units.
  Vector<Scalar> moves(const Matrix<Scalar>& point) const {
    using std::abs;
    Vector<Scalar> shares = Vector<Scalar>::Zero(students());
    for (const WeightedTask<Scalar>& each : tasks) {
      const Network<Scalar> before = standard(each, given);
      const Network<Scalar> after = standard(each, point);
      const Vector<Scalar> norms = column_norms(with_biases(before));
      const Vector<Scalar> distances = column_norms<Scalar>(with_biases(after) - with_biases(before));
      for (Index i = 0; i < shares.size(); ++i) {
        const Sizes unit = units({norms(i), abs(before.top(i))});
        for (const Scalar share : {distances(i) / unit.first, abs(after.top(i) - before.top(i)) / unit.top}) {
          if (!(share <= shares(i))) shares(i) = is_finite(share) ? share : infinity<Scalar>();
        }
      }
    }
    return shares;
  }

  /// Changing coordinates and sharing out a neuron move even an exact point by its rounding.
  bool is_near(const Matrix<Scalar>& point) const {
    return point.allFinite() && moves(point).maxCoeff() <= (std::max)(options.polish_radius, 0x1p-46);
  }

  Center center_of(const Matrix<Bounds>& anchor) const {
    Matrix<Scalar> rounded = given;
    for (Index n = 0; n < given.size(); ++n) rounded(n) = static_cast<Scalar>(anchor(n).midpoint());
    if (!is_near(rounded)) return {given, rounded, Bounds::whole(), false};
    const Matrix<Scalar>& point = options.polish_radius > 0 ? rounded : given;
    return {point, rounded, farthest_column(anchor, as_wide_bounds(point)), true};
  }

  /// `point` is where Newton's method went.
  Result too_far(const Matrix<Scalar>& point) const {
    if (!point.allFinite()) return no_critical_point(given, options);
    Index farthest = 0;
    const Scalar share = moves(point).maxCoeff(&farthest);
    return no_critical_point(given, options, "; it would move student ", farthest, " by ", share, " of its own");
  }

  Result too_large(Index size) const {
    return undecided(given, "the span of the teachers cannot be proved, and without it the Hessian has ", size,
                     " rows");
  }

 private:
  std::optional<Sizes> least_;  ///< of the teacher whose product of them is least
};

/// Gives a verdict that rests on the Hessian, for a critical point near `start`. `zero`, if not null, encloses a point
/// of zero loss that `start` rounds.
template <class Scalar>
using Prover = Certificate<Matrix<Scalar>> (*)(const Request<Scalar>& request, const Matrix<Scalar>& start,
                                               const Matrix<Interval<Wide<Scalar>>>* zero);

}  // namespace detail
}  // namespace popgrad
