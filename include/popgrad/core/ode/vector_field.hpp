/// What the integrator asks of an equation y′ = f(y).
#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "popgrad/core/checks.hpp"

namespace popgrad::detail {

template <class Scalar>
class VectorField {
 public:
  virtual ~VectorField() = default;

  virtual void velocity(const Matrix<Scalar>& y, Matrix<Scalar>& result) = 0;

  /// For each entry: the size to which the error of a step is relative, and the rounding error of f. The entries of a
  /// row share a unit.
  virtual void measure(const Matrix<Scalar>& y, Matrix<Scalar>& sizes, Matrix<Scalar>& noise) = 0;

  /// Lowers the `sizes` that were measured at `from`, for entries that need more digits at `to`, a long step away.
  virtual void shrink(const Matrix<Scalar>& /*from*/, const Matrix<Scalar>& /*to*/, Matrix<Scalar>& /*sizes*/) const {}

  /// Whether f is continuous only in pieces.
  virtual bool has_jumps() const { return false; }

  /// Moves y back onto a constraint. Returns false if there is none.
  virtual bool retract(Matrix<Scalar>& /*y*/) { return false; }

  /// Where f is zero to rounding: the time in which the least move in any unstable direction would grow to be seen, or
  /// 0 if there is no such direction. Empty if that is unknown.
  virtual std::optional<Scalar> escape_time(const Matrix<Scalar>& /*y*/) { return std::nullopt; }

  /// Where f is zero to rounding and no direction is unstable to first order: whether one is to a higher order.
  virtual bool is_on_plateau(const Matrix<Scalar>& /*y*/) { return false; }

  /// The cost of a step with the Jacobian A = ∂f/∂y, in explicit steps. If it is finite, the next three must work.
  virtual double implicit_cost() const { return std::numeric_limits<double>::infinity(); }

  /// Takes A at y. Returns false if there is none.
  virtual bool linearise(const Matrix<Scalar>& /*y*/) { return false; }

  /// Factorises shift · I − A. Returns false if A has an eigenvalue above `shift`: so long a step would damp a
  /// direction that grows.
  virtual bool factorise(const Scalar& /*shift*/) { return false; }

  /// Multiplies by the inverse of that matrix.
  virtual void solve(Matrix<Scalar>& /*v*/) {}
};

inline void check_times(const char* function, const std::vector<double>& times) {
  for (std::size_t i = 0; i < times.size(); ++i) {
    const double earliest = i > 0 ? times[i - 1] : 0;
    if (times[i] >= earliest && is_finite(times[i])) continue;
    throw_invalid_argument(function, "times[", i, "] is ", times[i], "; it must be finite and at least ", earliest,
                           ", since times ascend from 0");
  }
}

}  // namespace popgrad::detail
