/// Certificates for block points, at a cost free of k.
#pragma once

#include "popgrad/certify/certificate.hpp"
#include "popgrad/symmetry/reduced.hpp"

namespace popgrad {
namespace detail {

template <class Real>
Evidence<Real> block_evidence(const RealBlockPoint<Real>& anchor, const RealBlockPoint<Real>& center) {
  using Bounds = Interval<Real>;
  const RealBlockPoint<Bounds> point = cast_point<Bounds>(anchor);
  const BlockBasis<Bounds> basis(point.sizes);
  Evidence<Real> evidence;
  evidence.loss = block_loss(basis, point);
  evidence.gradient_norm = block_gradient(basis, point).norm();

  const std::vector<Sector<Bounds>> sectors = block_hessian(basis, point).sectors();
  const EigenvalueBounds<Real> symmetric = enclose_eigenvalues(sectors.front().matrix);
  evidence.gap = symmetric.gap;
  evidence.smallest_eigenvalue = symmetric.smallest;
  for (std::size_t s = 1; s < sectors.size(); ++s) {
    evidence.smallest_eigenvalue =
        lesser(evidence.smallest_eigenvalue, enclose_eigenvalues(sectors[s].matrix).smallest);
  }

  RealBlockPoint<Bounds> difference = cast_point<Bounds>(center);
  difference.blocks -= point.blocks;
  difference.within -= point.within;
  const Vector<Bounds> norms = basis.norms(point);
  const Vector<Bounds> offsets = basis.norms(difference);
  evidence.shortest = norms(0);
  for (Index g = 0; g < basis.groups(); ++g) {
    evidence.shortest = lesser(evidence.shortest, norms(g));
    evidence.total += basis.size(g) * (norms(g) + 1);
    evidence.students += basis.size(g);
    evidence.offset = hull(evidence.offset, offsets(g));
  }
  return evidence;
}

}  // namespace detail

/// Proves what kind of critical point lies at or near `point`, among all k × k students for the identity teacher, and
/// not only among the symmetric ones.
template <class Scalar>
Certificate<BlockPoint<Scalar>> certify(const BlockPoint<Scalar>& point, const CertifyOptions& options = {}) {
  using Real = detail::Wide<Scalar>;
  detail::check_certifiable(options);
  detail::check_group_count("certify", point);
  detail::check_block_point("certify", point);
  if (const Index zero = detail::first_zero_group(point); zero >= 0) {
    return detail::undecided(point, "the neurons of group ", zero, " are zero, where the loss has no derivative");
  }
  const auto found = detail::polish_blocks(detail::cast_point<Real>(point), options.polish_radius);
  if (!found.is_critical && options.polish_radius > 0) return detail::no_critical_point(point, options);
  const BlockPoint<Scalar> center = detail::cast_point<Scalar, Index>(found.point);
  return detail::conclude(center, detail::block_evidence(found.point, detail::cast_point<Real>(center)));
}

}  // namespace popgrad
