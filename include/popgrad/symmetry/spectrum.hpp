/// All k² eigenvalues of the Hessian at a block point.
#pragma once

#include "popgrad/core/fields.hpp"
#include "popgrad/core/linear_algebra.hpp"
#include "popgrad/symmetry/reduced.hpp"

namespace popgrad {

template <class Scalar>
struct Eigenvalue {
  Scalar value{};
  Index multiplicity = 0;

  POPGRAD_FIELDS(value, multiplicity);
};

/// The largest k whose k² eigenvalues an Index can count.
inline constexpr Index max_spectrum_width = 3'037'000'499;

/// The distinct eigenvalues of the Hessian at `to_dense(point)`, ascending, with multiplicities that add up to k².
/// The point is taken as it is. Values that differ by no more than rounding are one.
/// Throws std::domain_error at a zero student.
template <class Scalar>
std::vector<Eigenvalue<Scalar>> spectrum(const BlockPoint<Scalar>& point) {
  using std::abs;
  using Real = detail::Wide<Scalar>;
  detail::check_smooth_block_point("spectrum", point, max_spectrum_width);
  const detail::RealBlockPoint<Real> wide = detail::cast_point<Real>(point);
  const detail::BlockBasis<Real> basis(wide.sizes);

  std::vector<Eigenvalue<Scalar>> all;
  for (const detail::Sector<Real>& sector : detail::block_hessian(basis, wide).sectors()) {
    const Vector<Real> values = detail::symmetric_eigenvalues(sector.matrix);
    for (Index p = 0; p < values.size(); ++p) {
      all.push_back({static_cast<Scalar>(values(p)), static_cast<Index>(sector.copies)});
    }
  }
  std::sort(all.begin(), all.end(), [](const auto& a, const auto& b) { return a.value < b.value; });

  std::vector<Eigenvalue<Scalar>> distinct;
  for (const Eigenvalue<Scalar>& next : all) {
    const Scalar rounding = 2 * detail::epsilon<Scalar>() * std::max<Scalar>(Scalar(1), abs(next.value));
    if (distinct.empty() || !(next.value - distinct.back().value <= rounding)) distinct.push_back({next.value, 0});
    distinct.back().multiplicity += next.multiplicity;
  }
  return distinct;
}

}  // namespace popgrad
