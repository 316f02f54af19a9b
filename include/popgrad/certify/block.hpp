/// Certificates for block points, at a cost free of k.
#pragma once

#include "popgrad/certify/verdict.hpp"
#include "popgrad/symmetry/reduced.hpp"

namespace popgrad {
namespace detail {

/// For a student of each group, its distance between two points.
template <class Bounds>
Vector<Bounds> group_distances(const BlockBasis<Bounds>& basis, RealBlockPoint<Bounds> first,
                               const RealBlockPoint<Bounds>& second) {
  first.blocks -= second.blocks;
  first.within -= second.within;
  return basis.norms(first);
}

/// The gradient at a symmetric point is symmetric, so the critical point is looked for among the symmetric matrices.
template <class Scalar, class Real>
Certificate<BlockPoint<Scalar>> certify_blocks(const BlockPoint<Scalar>& given, const RealBlockPoint<Real>& anchor,
                                               const CertifyOptions& options) {
  using Bounds = Interval<Real>;
  const auto exactly = [](const BlockPoint<Scalar>& each) { return cast_point<Bounds>(cast_point<Real>(each)); };
  const BlockPoint<Scalar> center = cast_point<Scalar, Index>(anchor);
  const RealBlockPoint<Bounds> point = cast_point<Bounds>(anchor);
  const BlockBasis<Bounds> basis(point.sizes);

  const Vector<Bounds> norms = basis.norms(point);
  const Vector<Bounds> offsets = group_distances(basis, exactly(center), point);
  const Vector<Bounds> moves = group_distances(basis, exactly(center), exactly(given));
  const Vector<Bounds> given_norms = basis.norms(exactly(given));
  Drift<Real> drift{0, norms(0), 1, 0};
  Bounds offset;
  Scalar moved(0);
  for (Index g = 0; g < basis.groups(); ++g) {
    drift.students += basis.size(g);
    drift.shortest = lesser(drift.shortest, norms(g));
    drift.total += basis.size(g) * (norms(g) + 1);
    offset = greater(offset, offsets(g));
    moved = (std::max)(moved, static_cast<Scalar>((moves(g) / given_norms(g)).midpoint()));
    if (moved > options.polish_radius)
      return no_critical_point(given, options, "; it would move group ", g, " by ", moved, " of its own");
  }

  const std::vector<Sector<Bounds>> sectors = block_hessian(basis, point).sectors();
  const EigenvalueBounds<Real> symmetric = enclose_eigenvalues(sectors.front().matrix);
  Bounds smallest = symmetric.smallest();
  for (std::size_t s = 1; s < sectors.size(); ++s) {
    smallest = lesser(smallest, enclose_eigenvalues(sectors[s].matrix).smallest());
  }
  const Evidence<Real> evidence{block_loss(basis, point), block_gradient(basis, point).norm(), symmetric.gap, drift};
  auto result = judge(center, prove_existence(evidence), Curvature<Real>{smallest, 0, smallest, drift, offset});
  result.moved = moved;
  return result;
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
  return detail::certify_blocks(point, found.point, options);
}

}  // namespace popgrad
