/// Lengths, directions and angles that keep their digits at any scale and near 0 and π.
#pragma once

#include <cmath>

#include "popgrad/core/scalar.hpp"
#include "popgrad/core/types.hpp"

namespace popgrad::detail {

/// A longer sum is split in halves. Equal terms round alike, so the error of one running sum can grow like its length.
inline constexpr Index longest_running_sum = 1024;

template <class Derived>
typename Derived::Scalar sum_by_halves(const Eigen::MatrixBase<Derived>& x, Index first, Index count) {
  if (count <= longest_running_sum) return x.segment(first, count).sum();
  return sum_by_halves(x, first, count / 2) + sum_by_halves(x, first + count / 2, count - count / 2);
}

/// The norm of the vector with the entries entry(0), …, entry(size − 1). For wide scalars and intervals, on which
/// Eigen's expressions gain no speed and cost compile time.
template <class Scalar, class Entry>
Scalar norm_by_entries(Index size, const Entry& entry) {
  using std::sqrt;
  Scalar sum(0);
  for (Index k = 0; k < size; ++k) sum += Eigen::numext::abs2<Scalar>(entry(k));
  return sqrt(sum);
}

/// The norm of a vector, to a few ε in any dimension.
template <class Derived, class Scalar = typename Derived::Scalar>
Scalar norm_of(const Eigen::MatrixBase<Derived>& x) {
  if constexpr (!std::is_floating_point_v<Scalar>) {
    return norm_by_entries<Scalar>(x.size(), [&](Index k) -> Scalar { return x(k % x.rows(), k / x.rows()); });
  } else if constexpr (Derived::SizeAtCompileTime == Eigen::Dynamic && Derived::IsVectorAtCompileTime) {
    return std::sqrt(sum_by_halves(x.cwiseAbs2(), 0, x.size()));
  } else {
    return x.norm();
  }
}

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
template <bool with_theta = true, class DerivedE, class DerivedF>
Angle<typename DerivedE::Scalar> angle_between(const Eigen::MatrixBase<DerivedE>& e,
                                               const Eigen::MatrixBase<DerivedF>& f) {
  using Scalar = typename DerivedE::Scalar;
  if constexpr (std::is_floating_point_v<Scalar>) {
    return angle_from_chords<Scalar, with_theta>(norm_of(f - e), norm_of(f + e));
  } else {
    return angle_from_chords<Scalar, with_theta>(
        norm_by_entries<Scalar>(e.size(), [&](Index k) -> Scalar { return f(k) - e(k); }),
        norm_by_entries<Scalar>(e.size(), [&](Index k) -> Scalar { return f(k) + e(k); }));
  }
}

/// Sets n, the unit vector at right angles to e towards f. Rounding turns it by about ε / sin θ, and at θ = 0 or π it
/// is arbitrary, but formulas multiply it by sin θ.
template <class DerivedE, class DerivedF, class Scalar>
void set_normal(const Eigen::MatrixBase<DerivedE>& e, const Eigen::MatrixBase<DerivedF>& f, const Angle<Scalar>& angle,
                Vector<Scalar>& normal) {
  normal.resize(e.size());
  for (Index k = 0; k < e.size(); ++k) normal(k) = f(k) - angle.cosine * e(k);
  const Scalar length = norm_of(normal);
  for (Index k = 0; k < e.size(); ++k) normal(k) = UnitEntry<Scalar>::of(normal(k), length);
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
  Polar<Scalar> result{neurons.derived(), Vector<Scalar>(neurons.cols())};
  for (Index p = 0; p < neurons.cols(); ++p) {
    auto column = result.directions.col(p);
    Scalar peak(1);
    if constexpr (std::is_floating_point_v<Scalar>) {
      // A power of two, so that dividing by it is exact.
      const Scalar largest = column.cwiseAbs().maxCoeff();
      if (largest > 0) peak = std::ldexp(Scalar(1), std::ilogb(largest));
      column /= peak;
    }
    const Scalar norm = norm_of(column);
    for (Index k = 0; k < column.size(); ++k) column(k) = UnitEntry<Scalar>::of(column(k), norm);
    result.norms(p) = peak / unit * norm;
  }
  return result;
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

/// The largest entry in size, or 0 if there is none.
template <class Derived, class Scalar = typename Derived::Scalar>
Scalar largest_entry(const Eigen::MatrixBase<Derived>& matrix) {
  return matrix.size() > 0 ? Scalar(matrix.cwiseAbs().maxCoeff()) : Scalar(0);
}

}  // namespace popgrad::detail
