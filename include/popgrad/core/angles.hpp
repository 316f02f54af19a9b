/// Lengths, directions and angles that keep their digits at any scale and near 0 and π.
#pragma once

#include <cmath>

#include "popgrad/core/reductions.hpp"
#include "popgrad/core/scalar.hpp"

namespace popgrad::detail {

/// An angle θ in [0, π] with its sine and cosine, each to an absolute error of a few ε.
template <class Scalar>
struct Angle {
  Scalar theta;
  Scalar sine;
  Scalar cosine;
};

/// The angle between unit vectors e and f from the chords |f − e| = 2 sin(θ/2) and |f + e| = 2 cos(θ/2).
/// Unlike acos(e·f), it loses nothing when they are nearly parallel or opposite.
template <class Scalar, bool with_theta = true>
Angle<Scalar> angle_from_chords(const Scalar& difference, const Scalar& sum) {
  using std::atan2;
  return {with_theta ? Scalar(Scalar(2) * atan2(difference, sum)) : Scalar(0), Scalar(difference * sum / Scalar(2)),
          Scalar((sum - difference) * (sum + difference) / Scalar(4))};
}

/// The angle between two unit vectors. Unless `with_theta`, only its sine and cosine are set.
template <bool with_theta = true, class E, class F>
Angle<typename E::Scalar> angle_between(const E& e, const F& f) {
  return angle_from_chords<typename E::Scalar, with_theta>(pairwise_norm(f - e), pairwise_norm(f + e));
}

/// Divides a vector by its norm, and returns that. The zero vector stays.
template <class Column, class Scalar = typename Column::Scalar>
Scalar make_unit(Column& column) {
  const Scalar norm = pairwise_norm(column);
  for (Index k = 0; k < column.size(); ++k) column(k) = UnitEntry<Scalar>::of(column(k), norm);
  return norm;
}

/// Sets n, the unit vector at right angles to e towards f. Rounding turns it by about ε / sin θ, and at θ = 0 or π it
/// is arbitrary, but formulas multiply it by sin θ.
template <class Column, class Scalar>
void set_normal(const Column& e, const Column& f, const Angle<Scalar>& angle, Vector<Scalar>& normal) {
  normal = f - e * angle.cosine;
  make_unit(normal);
}

/// Neurons as directions and norms. A zero neuron has direction zero.
template <class Scalar>
struct Polar {
  Matrix<Scalar> directions;
  Vector<Scalar> norms;
};

/// Splits each column into direction and norm, the norm in multiples of `unit`. No square overflows or underflows.
template <class Derived, class Scalar = typename Derived::Scalar>
Polar<Scalar> polar(const Eigen::MatrixBase<Derived>& neurons, const Scalar& unit = Scalar(1)) {
  Polar<Scalar> u{neurons, Vector<Scalar>(neurons.cols())};
  for (Index p = 0; p < neurons.cols(); ++p) {
    auto column = u.directions.col(p);
    Scalar peak(1);
    if constexpr (std::is_floating_point_v<Scalar>) {
      // A power of two, so that dividing by it is exact.
      if (const Scalar largest = largest_entry(column); largest > 0) peak = std::ldexp(Scalar(1), std::ilogb(largest));
      column /= peak;
    }
    u.norms(p) = peak / unit * make_unit(column);
  }
  return u;
}

/// The norms of `polar`, more quickly.
template <class Scalar>
Vector<Scalar> column_norms(const Matrix<Scalar>& neurons) {
  Vector<Scalar> norms(neurons.cols());
  for (Index p = 0; p < neurons.cols(); ++p) {
    norms(p) = pairwise_norm(neurons.col(p));
    if (!(norms(p) > Scalar(0x1p-40) && norms(p) < Scalar(0x1p40))) return polar(neurons).norms;
  }
  return norms;
}

}  // namespace popgrad::detail
