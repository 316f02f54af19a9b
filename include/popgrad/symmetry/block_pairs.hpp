/// The loss and gradient of a block point as sums over classes of pairs, for any scalar and for real group sizes.
#pragma once

#include <algorithm>
#include <array>

#include "popgrad/kernel/relu.hpp"
#include "popgrad/symmetry/block_point.hpp"

namespace popgrad::detail {

/// The entry of a neuron of group g at a coordinate of group l that is not its own.
template <class Real>
const Real& entry_beside(const RealBlockPoint<Real>& point, Index l, Index g) {
  return l == g ? point.within(g) : point.blocks(l, g);
}

enum class Partner { student, teacher, own_teacher };

/// A student i of group g, and a partner j of group h, one of `count` that give equal terms. Both are constant on what
/// is left of each group without i and j, so m + 2 orthonormal coordinates hold them: those m rests, then i, then j.
template <class Real>
struct BlockPair {
  Index g = 0;
  Index h = 0;
  Partner partner = Partner::student;
  double count = 0;
  Real mass;       ///< the partner's norm, negative for a teacher
  Vector<Real> e;  ///< the student's direction
  Vector<Real> f;  ///< the partner's

  /// How many of i and j lie in group l. The own teacher has no j.
  int taken(Index l) const {
    return static_cast<int>(l == g) + static_cast<int>(l == h && partner != Partner::own_teacher);
  }
};

/// The roots of group sizes, and the orthonormal basis of the block-symmetric matrices that they give.
///
/// Let 1̂_l be the unit vector that is constant on group l, and P_g the projector on the vectors of group g with sum 0.
/// Coordinates form an (m + 1) × m matrix: entry (l, g) belongs to 1̂_l 1̂_gᵀ, and entry (m, g) to P_g/√(n_g − 1).
/// The latter is zero for a group of one.
template <class Real>
class BlockBasis {
 public:
  explicit BlockBasis(const std::vector<double>& sizes) : sizes_(sizes), m_(static_cast<Index>(sizes.size())) {
    using std::sqrt;
    for (const double size : sizes) {
      auto& roots = roots_.emplace_back();
      for (int taken = 0; taken < 3; ++taken) roots[taken] = sqrt(Real((std::max)(0.0, size - taken)));
    }
  }

  Index groups() const { return m_; }
  double size(Index g) const { return sizes_[g]; }

  /// √(n_g − taken), or 0 if nothing is left.
  const Real& root(Index g, int taken = 0) const { return roots_[g][taken]; }

  /// value/√(n_g − taken), or 0 if nothing is left.
  Real over_root(const Real& value, Index g, int taken = 0) const {
    return size(g) > taken ? Real(value / root(g, taken)) : Real(0);
  }

  /// The places, in the stacked coordinates, of those that exist.
  std::vector<Index> free_places() const {
    std::vector<Index> places;
    for (Index place = 0; place < m_ * (m_ + 1); ++place) {
      if (place % (m_ + 1) < m_ || size(place / (m_ + 1)) > 1) places.push_back(place);
    }
    return places;
  }

  Matrix<Real> coordinates(const RealBlockPoint<Real>& point) const {
    Matrix<Real> y(m_ + 1, m_);
    for (Index g = 0; g < m_; ++g) {
      for (Index l = 0; l < m_; ++l) y(l, g) = root(l) * root(g) * point.blocks(l, g);
      y(g, g) = point.blocks(g, g) + Real(size(g) - 1) * point.within(g);
      y(m_, g) = (point.blocks(g, g) - point.within(g)) * root(g, 1);
    }
    return y;
  }

  RealBlockPoint<Real> point(const Matrix<Real>& y) const {
    RealBlockPoint<Real> result{sizes_, Matrix<Real>(m_, m_), Vector<Real>(m_)};
    for (Index g = 0; g < m_; ++g) {
      for (Index l = 0; l < m_; ++l) result.blocks(l, g) = y(l, g) / (root(l) * root(g));
      result.within(g) = size(g) > 1 ? Real((y(g, g) - over_root(y(m_, g), g, 1)) / Real(size(g))) : Real(0);
      result.blocks(g, g) = (y(g, g) + y(m_, g) * root(g, 1)) / Real(size(g));
    }
    return result;
  }

  /// The norm of a neuron of each group.
  Vector<Real> norms(const RealBlockPoint<Real>& point) const {
    Vector<Real> result(m_);
    Vector<Real> neuron(m_ + 1);
    for (Index g = 0; g < m_; ++g) {
      for (Index l = 0; l < m_; ++l) neuron(l) = root(l, l == g ? 1 : 0) * entry_beside(point, l, g);
      neuron(m_) = point.blocks(g, g);
      result(g) = neuron.norm();
    }
    return result;
  }

 private:
  std::vector<double> sizes_;
  Index m_;
  std::vector<std::array<Real, 3>> roots_;
};

/// The projections of a vector x, given in a pair's coordinates, for one of the pair's two neurons, t.
/// `values(l)` is x·1̂_l, and `values(m)` is (P x)_t, by which x exceeds its mean over t's group at t.
template <class Real>
Vector<Real> projections(const BlockBasis<Real>& basis, const BlockPair<Real>& pair, const Vector<Real>& x,
                         bool from_j) {
  const Index m = basis.groups();
  Vector<Real> values(m + 1);
  for (Index l = 0; l < m; ++l) values(l) = x(l) * basis.root(l, pair.taken(l));
  values(pair.g) += x(m);
  values(pair.h) += x(m + 1);
  for (Index l = 0; l < m; ++l) values(l) /= basis.root(l);
  const Index group = from_j ? pair.h : pair.g;
  values(m) = x(from_j ? m + 1 : m) - values(group) / basis.root(group);
  return values;
}

/// x·D_t from the projections of x for a neuron t of `group`, for each basis matrix D of that group's column of
/// coordinates.
template <class Real>
Vector<Real> basis_products(const BlockBasis<Real>& basis, Vector<Real> projected, Index group) {
  for (Index l = 0; l < projected.size(); ++l)
    projected(l) = basis.over_root(projected(l), group, l < basis.groups() ? 0 : 1);
  return projected;
}

/// Calls visit(pair) for every class of pairs of a student and another neuron.
template <class Real, class Visit>
void for_each_block_pair(const BlockBasis<Real>& basis, const RealBlockPoint<Real>& point, const Vector<Real>& norms,
                         const Visit& visit) {
  const Index m = basis.groups();
  BlockPair<Real> pair;
  const auto direction = [&](Index group, bool is_j) {
    Vector<Real> x = Vector<Real>::Zero(m + 2);
    for (Index l = 0; l < m; ++l) x(l) = basis.root(l, pair.taken(l)) * entry_beside(point, l, group);
    x(is_j ? m + 1 : m) = point.blocks(group, group);
    if (pair.partner != Partner::own_teacher) x(is_j ? m : m + 1) = entry_beside(point, is_j ? pair.g : pair.h, group);
    for (Index l = 0; l < m + 2; ++l) x(l) = UnitEntry<Real>::of(x(l), norms(group));
    return x;
  };
  for (pair.g = 0; pair.g < m; ++pair.g) {
    for (pair.h = 0; pair.h < m; ++pair.h) {
      for (const Partner partner : {Partner::student, Partner::teacher, Partner::own_teacher}) {
        const double same = pair.g == pair.h ? 1 : 0;
        pair.partner = partner;
        pair.count = partner == Partner::own_teacher ? same : basis.size(pair.h) - same;
        if (pair.count == 0) continue;
        pair.mass = partner == Partner::student ? norms(pair.h) : Real(-1);
        pair.e = direction(pair.g, false);
        pair.f = partner == Partner::student ? direction(pair.h, true) : Vector<Real>::Zero(m + 2);
        if (partner != Partner::student) pair.f(partner == Partner::teacher ? m + 1 : m) = Real(1);
        visit(pair);
      }
    }
  }
}

/// J, with an absolute error of about ε k².
template <class Real>
Real block_loss(const BlockBasis<Real>& basis, const RealBlockPoint<Real>& point) {
  const Vector<Real> norms = basis.norms(point);
  Real width(0);
  Real total(0);
  for (Index g = 0; g < basis.groups(); ++g) {
    width += Real(basis.size(g));
    total += Real(basis.size(g)) * pi<Real>() * norms(g) * norms(g);
  }
  // The teachers among themselves: h(0) = π and h(π/2) = 1.
  total += width * (pi<Real>() + width - Real(1));
  for_each_block_pair(basis, point, norms, [&](const BlockPair<Real>& pair) {
    const Real pairs = Real(basis.size(pair.g)) * Real(pair.partner == Partner::student ? pair.count : 2 * pair.count);
    total += pairs * norms(pair.g) * pair.mass * relu_overlap(angle_between(pair.e, pair.f));
  });
  return total / (Real(4) * pi<Real>());
}

/// ∇J, which is block-symmetric too, in the coordinates of `basis`. Zero students get zero.
template <class Real>
Matrix<Real> block_gradient(const BlockBasis<Real>& basis, const RealBlockPoint<Real>& point) {
  const Vector<Real> norms = basis.norms(point);
  Matrix<Real> gradient = basis.coordinates(point) * pi<Real>();
  for_each_block_pair(basis, point, norms, [&](const BlockPair<Real>& pair) {
    if (norms(pair.g) == Real(0)) return;
    const Pull<Real> pull = relu_pull(angle_between(pair.e, pair.f));
    const Vector<Real> term = pair.f * pull.other + pair.e * pull.self;
    const Real weight = Real(basis.size(pair.g)) * Real(pair.count) * pair.mass;
    gradient.col(pair.g) += basis_products(basis, projections(basis, pair, term, false), pair.g) * weight;
  });
  return gradient / Real(Real(2) * pi<Real>());
}

}  // namespace popgrad::detail
