/// What the solvers ask of a loss that is smooth only in pieces, as that of ReLU on a training set.
///
/// Its minima lie on the kinks between the pieces, where no gradient vanishes. An objective that has such kinks gives
/// these rules, so that a program without one compiles none of them. All points are in a frame's working coordinates.
#pragma once

#include <string>

#include "popgrad/solve/shared/frame.hpp"

namespace popgrad {
enum class Kind;

namespace detail {

template <class Scalar>
class Stepper;

/// A critical point, or the start if none was found.
template <class Scalar>
struct KinkPoint {
  Matrix<Scalar> point;
  Scalar loss;
  Matrix<Scalar> gradient;     ///< the least subgradient
  Vector<Scalar> eigenvalues;  ///< of the Hessian along the kinks, in the user's units
  Index index;                 ///< how many of them are negative beyond their error; −1 unless the point is critical
  Kind kind;
};

template <class Scalar>
class KinkRules {
 public:
  using Point = Matrix<Scalar>;

  virtual ~KinkRules() = default;

  virtual bool is_on_kink(const Problem<Scalar>& problem, const Point& point) const = 0;

  /// The subgradient G of least Σ rate · G², where a kink counts if its angle to the point is within `band`. The flow
  /// −rates · G crosses the kinks that it can, and slides along the others (Filippov, 1960).
  virtual Point sliding_gradient(const Problem<Scalar>& problem, const Point& point, const Point& rates,
                                 const Scalar& band) const = 0;

  /// TrustRegion, with the kinks in its model.
  virtual std::unique_ptr<Stepper<Scalar>> trust_region(const Frame<Scalar>& frame) const = 0;

  /// The critical point within `radius` of the frame's start, in the unit of `polish`. `tolerance` is that of the
  /// gradient, and `zero` that of the user's eigenvalues, if there is one.
  virtual KinkPoint<Scalar> critical_point(const Frame<Scalar>& frame, const Scalar& radius, const Scalar& tolerance,
                                           const std::optional<double>& zero) const = 0;

  /// Why a run of fixed `steps`, one for each row, is still at `end`. Its steady steps are `gain` times as long. There
  /// is no answer if the step is too large for the pieces themselves, and an empty one if no kink holds the run.
  virtual std::optional<std::string> why_unfinished(const Problem<Scalar>& problem, const Point& end,
                                                    const Vector<Scalar>& steps, double gain) const = 0;

  /// Moves the point onto the kinks that it slides along, if it is near the edge of their band. Returns whether it did.
  virtual bool centre_in_band(const Problem<Scalar>& problem, Point& point, const Point& rates,
                              const Scalar& band) const = 0;
};

}  // namespace detail
}  // namespace popgrad
