/// The k² × k² Hessian of a block point as a few small matrices, one for each irreducible representation of the groups'
/// permutations. docs/symmetry.md lists them with their bases.
///
/// The kernel gives the Hessian as multiples of the identity and terms x yᵀ, for each pair of neurons i and j. A term
/// adds (x·D_i)(y·D′_t) to the entry of two basis matrices D and D′, with t = i in a diagonal block and t = j
/// otherwise. The sum of that over a class of pairs is known in closed form, so the cost is free of k, and k may be
/// real.
#pragma once

#include "popgrad/symmetry/block_pairs.hpp"

namespace popgrad::detail {

/// Each eigenvalue of `matrix` is one of the Hessian, `copies` times.
template <class Real>
struct Sector {
  Matrix<Real> matrix;
  Real copies;
};

/// Exactly symmetric: the lower triangle is mirrored.
template <class Real>
Matrix<Real> principal_part(const Matrix<Real>& matrix, const std::vector<Index>& places) {
  const Matrix<Real> part = matrix(places, places);
  return part.template selfadjointView<Eigen::Lower>();
}

/// Sums the pairs' terms into the sectors.
template <class Real>
class SectorSums {
 public:
  /// Newton's method needs only the symmetric sector.
  SectorSums(const BlockBasis<Real>& basis, bool symmetric_only)
      : basis_(basis),
        m_(basis.groups()),
        symmetric_only_(symmetric_only),
        own_identity_(Vector<Real>::Constant(m_, Real(0.5))),
        mixed_identity_(Matrix<Real>::Zero(m_, m_)),
        symmetric_(Matrix<Real>::Zero(m_ * (m_ + 1), m_ * (m_ + 1))),
        standard_(m_, Matrix<Real>::Zero(2 * m_ + 1, 2 * m_ + 1)),
        own_across_(Matrix<Real>::Zero(m_, m_)),
        mixed_across_(Matrix<Real>::Zero(m_, m_)) {}

  /// Adds E[g x xᵀ] to the block (i, j) of `pair` if `mixed`, and else to (i, i). `n` is the pair's normal.
  void add(const BlockPair<Real>& pair, bool mixed, const HermiteMoments<Real>& g, const Vector<Real>& n) {
    pair_ = &pair;
    mixed_ = mixed;
    if (mixed) {
      mixed_identity_(pair.g, pair.h) += g.mean;
    } else {
      own_identity_(pair.g) += Real(pair.count) * g.mean;
    }
    add_product(pair.e, pair.e * g.ss + n * g.st);
    add_product(n, pair.e * g.st + n * g.tt);
  }

  /// The Hessian on the block-symmetric matrices, in the free coordinates of the basis.
  Matrix<Real> symmetric_sector() const {
    Matrix<Real> sum = symmetric_;
    for (Index g = 0; g < m_; ++g) {
      for (Index h = 0; h < m_; ++h) {
        const Real coupling = on_constants(g, h);
        for (Index l = 0; l < m_; ++l) sum(g * (m_ + 1) + l, h * (m_ + 1) + l) += coupling;
      }
      sum(g * (m_ + 1) + m_, g * (m_ + 1) + m_) += on_contrasts(g);
    }
    return principal_part(sum, basis_.free_places());
  }

  /// All sectors, the symmetric one first. At real sizes, a sector exists where its dimension is positive.
  std::vector<Sector<Real>> sectors() const {
    std::vector<Sector<Real>> all{{symmetric_sector(), Real(1)}};
    for (Index g = 0; g < m_; ++g) {
      if (basis_.size(g) == 1) continue;
      const Real n(basis_.size(g));
      all.push_back({standard_sector(g), n - Real(1)});
      const Real alone = on_contrasts(g) + own_across_(g, g);
      if (basis_.size(g) > 2) {
        all.push_back({Matrix<Real>::Constant(1, 1, alone - mixed_across_(g, g)), (n - 1) * (n - 2) / 2});
      }
      if (basis_.size(g) > 3) {
        all.push_back({Matrix<Real>::Constant(1, 1, alone + mixed_across_(g, g)), n * (n - 3) / 2});
      }
      for (Index h = 0; h < g; ++h) {
        if (basis_.size(h) == 1) continue;
        Matrix<Real> across = Matrix<Real>::Constant(2, 2, mixed_across_(g, h));
        across(0, 0) = on_contrasts(g) + own_across_(g, h);
        across(1, 1) = on_contrasts(h) + own_across_(h, g);
        all.push_back({across, (n - Real(1)) * Real(basis_.size(h) - 1)});
      }
    }
    return all;
  }

 private:
  /// The a and b with which x is a δ_i + b δ_j plus a vector that is constant on each group.
  std::array<Real, 2> peaks_of(const Vector<Real>& x) const {
    const auto peak = [&](Index place, Index g) { return Real(x(place) - basis_.over_root(x(g), g, pair_->taken(g))); };
    return {peak(m_, pair_->g), pair_->partner == Partner::own_teacher ? Real(0) : peak(m_ + 1, pair_->h)};
  }

  /// Adds x yᵀ.
  void add_product(const Vector<Real>& x, const Vector<Real>& y) {
    const Index g = pair_->g;
    const Index h = pair_->h;
    const Index target = mixed_ ? h : g;
    const Vector<Real> left = projections(basis_, *pair_, x, false);
    const Vector<Real> right = projections(basis_, *pair_, y, mixed_);
    add_outer(symmetric_, g * (m_ + 1), target * (m_ + 1), Real(basis_.size(g)) * Real(pair_->count),
              basis_products(basis_, left, g), basis_products(basis_, right, target));
    if (symmetric_only_) return;

    const std::array<Real, 2> left_peaks = peaks_of(x);
    const std::array<Real, 2> right_peaks = peaks_of(y);
    (mixed_ ? mixed_across_ : own_across_)(g, h) += left_peaks[1] * right_peaks[mixed_ ? 0 : 1];

    // For a unit vector u of sum 0 on one group, the sums over the class of u_i², u_j² and u_i u_j.
    const auto add_standard = [&](int p, int q, double sum) {
      const Index s = p == 0 ? g : h;
      if (basis_.size(s) == 1) return;
      add_outer(standard_[s], 0, 0, Real(sum), standard_factor(left, false, left_peaks[p], p == 1),
                standard_factor(right, mixed_, right_peaks[q], q == 1));
    };
    const bool has_j = pair_->partner != Partner::own_teacher;
    add_standard(0, 0, pair_->count);
    if (has_j) add_standard(1, 1, g == h ? basis_.size(g) - 1 : basis_.size(g));
    if (has_j && g == h) {
      add_standard(0, 1, -1);
      add_standard(1, 0, -1);
    }
  }

  static void add_outer(Matrix<Real>& sum, Index row, Index column, const Real& weight, const Vector<Real>& left,
                        const Vector<Real>& right) {
    for (Index q = 0; q < right.size(); ++q) {
      if (right(q) != Real(0)) sum.col(column + q).segment(row, left.size()) += left * Real(weight * right(q));
    }
  }

  /// The factor of u_i, or of u_j, in x·D_t, for each D of a standard sector: u 1̂_lᵀ, then 1̂_l uᵀ, then
  /// P diag(u) P/√(1 − 2/n). `peak` is a or b, for the same neuron, and `projected` are x's projections for t.
  Vector<Real> standard_factor(const Vector<Real>& projected, bool t_is_j, const Real& peak, bool of_j) const {
    const Index target = t_is_j ? pair_->h : pair_->g;
    const Index s = of_j ? pair_->h : pair_->g;
    Vector<Real> factor = Vector<Real>::Zero(2 * m_ + 1);
    factor(target) = peak / basis_.root(target);
    if (t_is_j == of_j) factor.tail(m_ + 1) = projected;
    if (target == s) {
      factor(2 * m_) = basis_.over_root((factor(2 * m_) - peak / Real(basis_.size(s))) * basis_.root(s), s, 2);
    }
    return factor;
  }

  /// The multiples of the identity act as D ↦ D C, for a block-symmetric k × k matrix C. This is 1̂_gᵀ C 1̂_h.
  Real on_constants(Index g, Index h) const {
    if (g == h) return own_identity_(g) + Real(basis_.size(g) - 1) * mixed_identity_(g, g);
    return basis_.root(g) * basis_.root(h) * mixed_identity_(g, h);
  }

  /// C's eigenvalue on the vectors of group g with sum 0.
  Real on_contrasts(Index g) const { return own_identity_(g) - mixed_identity_(g, g); }

  Matrix<Real> standard_sector(Index s) const {
    Matrix<Real> sum = standard_[s];
    std::vector<Index> places;
    for (Index p = 0; p < 2 * m_ + (basis_.size(s) > 2 ? 1 : 0); ++p) {
      places.push_back(p);
      if (p >= m_) sum(p, p) += on_contrasts(s);
      for (Index q = 0; p < m_ && q < m_; ++q) sum(p, q) += on_constants(p, q);
    }
    return principal_part(sum, places);
  }

  const BlockBasis<Real>& basis_;
  Index m_;
  bool symmetric_only_;
  const BlockPair<Real>* pair_ = nullptr;
  bool mixed_ = false;
  Vector<Real> own_identity_;    ///< C's diagonal
  Matrix<Real> mixed_identity_;  ///< C's other entries
  Matrix<Real> symmetric_;
  std::vector<Matrix<Real>> standard_;
  Matrix<Real> own_across_;    ///< Σ b(x) b(y), for the matrices whose rows and columns all have sum 0
  Matrix<Real> mixed_across_;  ///< Σ b(x) a(y), for the same
};

/// No student may be zero.
template <class Real>
SectorSums<Real> block_hessian(const BlockBasis<Real>& basis, const RealBlockPoint<Real>& point,
                               bool symmetric_only = false) {
  const Vector<Real> norms = basis.norms(point);
  SectorSums<Real> sums(basis, symmetric_only);
  Vector<Real> normal;
  for_each_block_pair(basis, point, norms, [&](const BlockPair<Real>& pair) {
    const Angle<Real> angle = angle_between(pair.e, pair.f);
    set_normal(pair.e, pair.f, angle, normal);
    // The moments are linear in the partner's norm, so a teacher's sign can come with it.
    const PairMoments<Real> moments = UnbiasedRelu::moments(norms(pair.g), pair.mass, angle, Need::hessian);
    sums.add(pair, false, moments.curvature, normal);
    if (pair.partner == Partner::student) sums.add(pair, true, moments.slopes, normal);
  });
  return sums;
}

}  // namespace popgrad::detail
