/// Lengths, directions and angles that keep their digits at any scale and near 0 and π.
#pragma once

#include <cmath>

#include "popgrad/core/entries.hpp"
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

template <bool with_theta, class Scalar>
Angle<Scalar> angle_between(const Scalar* e, const Scalar* f, Index size) {
  if constexpr (std::is_floating_point_v<Scalar>) {
    return angle_from_chords<Scalar, with_theta>(norm_of_combination<Scalar>(1, f, -1, e, size),
                                                 norm_of_combination<Scalar>(1, f, 1, e, size));
  } else {
    // A product with 1 would widen an interval.
    return angle_from_chords<Scalar, with_theta>(
        norm_by_entries<Scalar>(size, [&](Index k) -> Scalar { return f[k] - e[k]; }),
        norm_by_entries<Scalar>(size, [&](Index k) -> Scalar { return f[k] + e[k]; }));
  }
}

/// The angle between two unit vectors. Unless `with_theta`, only its sine and cosine are set.
template <bool with_theta = true, class E, class F>
Angle<typename E::Scalar> angle_between(const E& e, const F& f) {
  eigen_assert(e.size() == f.size());
  return angle_between<with_theta>(contiguous(e).data(), contiguous(f).data(), e.size());
}

/// Sets n, the unit vector at right angles to e towards f. Rounding turns it by about ε / sin θ, and at θ = 0 or π it
/// is arbitrary, but formulas multiply it by sin θ.
template <class Scalar>
void set_normal(const Scalar* e, const Scalar* f, Index size, const Angle<Scalar>& angle, Vector<Scalar>& normal) {
  normal.resize(size);
  for (Index k = 0; k < size; ++k) normal(k) = f[k] - angle.cosine * e[k];
  const Scalar length = norm_of(normal);
  for (Index k = 0; k < size; ++k) normal(k) = UnitEntry<Scalar>::of(normal(k), length);
}

/// Neurons as directions and norms. A zero neuron has direction zero.
template <class Scalar>
struct Polar {
  Matrix<Scalar> directions;
  Vector<Scalar> norms;
};

template <class Scalar>
Polar<Scalar> polar_of(Matrix<Scalar> neurons, const Scalar& unit) {
  const Index d = neurons.rows();
  Vector<Scalar> norms(neurons.cols());
  for (Index p = 0; p < neurons.cols(); ++p) {
    Scalar* const column = neurons.data() + p * d;
    Scalar peak(1);
    if constexpr (std::is_floating_point_v<Scalar>) {
      // A power of two, so that dividing by it is exact.
      const Scalar largest = largest_entry(column, d);
      if (largest > 0) peak = std::ldexp(Scalar(1), std::ilogb(largest));
      Eigen::Map<Vector<Scalar>>(column, d) /= peak;
    }
    const Scalar norm = norm_of(column, d);
    for (Index k = 0; k < d; ++k) column[k] = UnitEntry<Scalar>::of(column[k], norm);
    norms(p) = peak / unit * norm;
  }
  return {std::move(neurons), std::move(norms)};
}

/// Splits each column into direction and norm, the norm in multiples of `unit`. No square overflows or underflows.
template <class Derived, class Scalar = typename Derived::Scalar>
Polar<Scalar> polar(const Eigen::MatrixBase<Derived>& neurons, const Scalar& unit = Scalar(1)) {
  return polar_of<Scalar>(neurons.derived(), unit);
}

/// The norms of `polar`, more quickly.
template <class Scalar>
Vector<Scalar> column_norms(const Matrix<Scalar>& neurons) {
  Vector<Scalar> norms(neurons.cols());
  for (Index p = 0; p < neurons.cols(); ++p) {
    norms(p) = norm_of(neurons.col(p));
    if (!(norms(p) > Scalar(0x1p-40) && norms(p) < Scalar(0x1p40))) return polar(neurons).norms;
  }
  return norms;
}

}  // namespace popgrad::detail
