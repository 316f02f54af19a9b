/// Two ways to take one step of y′ = f(y), each with an estimate of its error.
#pragma once

#include <boost/numeric/odeint/stepper/runge_kutta_dopri5.hpp>
#include <vector>

#include "popgrad/core/ode/vector_field.hpp"

namespace popgrad::detail {

template <class Scalar>
struct OdeState {
  Matrix<Scalar> point;
  Matrix<Scalar> velocity;
};

/// Dormand and Prince's explicit pair of orders 5 and 4.
template <class Scalar>
class ExplicitStepper {
 public:
  static constexpr int error_order = 5;

  void step(VectorField<Scalar>& field, const OdeState<Scalar>& from, const Scalar& length, OdeState<Scalar>& to,
            Matrix<Scalar>& error) {
    const auto copy = [](const Matrix<Scalar>& matrix, Entries& entries) {
      entries.assign(matrix.data(), matrix.data() + matrix.size());
    };
    const auto system = [&](const Entries& point, Entries& velocity, const Scalar& /*time*/) {
      std::copy(point.begin(), point.end(), to.point.data());
      // A stage that overflows spoils the error estimate, and so the step is rejected.
      if (to.point.allFinite()) {
        field.velocity(to.point, to.velocity);
      } else {
        to.velocity = to.point;
      }
      copy(to.velocity, velocity);
    };
    copy(from.point, point_);
    copy(from.velocity, velocity_);
    for (Entries* entries : {&next_point_, &next_velocity_, &error_}) entries->resize(point_.size());
    // The last stage is at the end of the step, which leaves that point and its velocity in `to`.
    stepper_.do_step(system, point_, velocity_, Scalar(0), next_point_, next_velocity_, length, error_);
    std::copy(error_.begin(), error_.end(), error.data());
  }

 private:
  using Entries = std::vector<Scalar>;

  boost::numeric::odeint::runge_kutta_dopri5<Entries, Scalar> stepper_;
  Entries point_, velocity_, next_point_, next_velocity_, error_;
};

inline constexpr int implicit_error_order = 6;

/// With 1, 2, 4, ... parts, extrapolation magnifies the rounding of f so many times. With 1, 2, 3, ... it would be 300.
inline constexpr int implicit_noise_gain = 8;

/// Linearly implicit Euler steps, extrapolated to order 6 (Deuflhard 1985), on a field that is linearised at `from`.
/// Its length is not bounded by the fastest rate of decay. Returns false if the field refuses so long a step.
/// Odeint's stiff steppers need uBLAS, which in Boost 1.74 does not compile as C++20.
template <class Scalar>
bool implicit_step(VectorField<Scalar>& field, const OdeState<Scalar>& from, const Scalar& length, OdeState<Scalar>& to,
                   Matrix<Scalar>& error) {
  std::vector<Matrix<Scalar>> moves;
  for (int level = 0; level < implicit_error_order; ++level) {
    const int parts = 1 << level;
    if (!field.factorise(Scalar(parts) / length)) return false;
    Matrix<Scalar> move = Matrix<Scalar>::Zero(from.point.rows(), from.point.cols());
    to.velocity = from.velocity;
    for (int part = 1; part <= parts; ++part) {
      field.solve(to.velocity);
      move += to.velocity;
      to.point = from.point + move;
      if (!to.point.allFinite()) return false;
      if (part < parts) field.velocity(to.point, to.velocity);
    }
    // Aitken and Neville's scheme, in place: the first entry ends as the one of highest order.
    moves.push_back(move);
    for (int j = level; j >= 1; --j) {
      moves[j - 1] = moves[j] + (moves[j] - moves[j - 1]) / Scalar((parts >> (j - 1)) - 1);
    }
  }
  error = moves[0] - moves[1];
  to.point = from.point + moves[0];
  if (!to.point.allFinite()) return false;
  field.velocity(to.point, to.velocity);
  return true;
}

}  // namespace popgrad::detail
