/// The loss near a global minimum, in a form whose terms are as small as the loss itself.
///
/// Since σ(z) = z/2 + |z|/2, J = ⅛ |Σ c u|² + 1/4π Σ_pq n_p n_q g(cos θ_pq), with n = c |u| and the even function
/// g = (π/2 − θ) cos θ + sin θ. Group the neurons in clusters round lines z_a, write ±e_p = z_a + η_p, and expand g to
/// first order about z_a·z_b. A pair of clusters then gives
///
///   m_a m_b g + g′ (m_a z_a·μ_b + m_b μ_a·z_b + μ_a·μ_b) + Σ_pq n_p n_q R_pq,
///
/// where m_a = Σ n_p and μ_a = Σ n_p η_p are small, and the remainder R has a closed form. Nothing is dropped, and
/// every term is of second order in the distance to the minimum.
///
/// Where several students share a teacher the loss is of third order, and the R_pq cancel. So their quadratic part,
/// g″ Δ²/2, is summed through the moments too. The cosine changes by Δ = x + y + w, with x = z_a·η_q, y = η_p·z_b and
/// w = η_p·η_q, and
///
///   Σ_pq n_p n_q Δ² = m_a Σ n_q x² + m_b Σ n_p y² + 2 (z_a·μ_b)(μ_a·z_b) + Σ_pq n_p n_q w (2x + 2y + w).
#pragma once

#include <vector>

#include "popgrad/core/wide.hpp"
#include "popgrad/landscape/engine/overlap_remainders.hpp"
#include "popgrad/landscape/engine/residual.hpp"

namespace popgrad::detail {

template <class Scalar>
struct Estimate {
  Scalar value = 0;
  Scalar error = 0;  ///< a generous first-order bound on the rounding error

  void add(Scalar term, Scalar its_error) {
    value += term;
    error += its_error;
  }
};

/// Takes neurons that are not zero and have entries of size about 1.
template <class Scalar>
class DifferenceLoss {
 public:
  explicit DifferenceLoss(const Residual<Scalar>& residual)
      : u_(polar(residual.neurons)),
        masses_(residual.top.cwiseProduct(u_.norms)),
        offsets_(u_.directions.rows(), u_.directions.cols()),
        spreads_(masses_.size()),
        along_(masses_.size()),
        linear_(Vector<Scalar>::Zero(u_.directions.rows())) {
    form_clusters(residual.students);
    for (Cluster& cluster : clusters_) measure(residual, cluster);
  }

  /// Sums m, μ and Σ c u again in the wide scalar, in O(d) for each neuron. Each then has an error of ε times itself,
  /// where it had ε times the terms that cancel in it.
  void refine(const Residual<Scalar>& residual) {
    using Real = Wide<Scalar>;
    const Index d = linear_.size();
    std::vector<Real> linear(d);
    for (Cluster& cluster : clusters_) {
      std::vector<Real> aligned(d);  // Σ ±c u = m z + μ
      Real mass;
      Real length;
      for (const Index p : cluster.members) {
        const bool is_reversed = pairwise_dot(direction(p), residual.neurons.col(p)) < 0;
        const Real top = residual.top(p);
        Real square;
        for (Index k = 0; k < d; ++k) {
          if (residual.neurons(k, p) == 0) continue;
          const Real entry = residual.neurons(k, p);
          const Real term = top * entry;
          square += entry * entry;
          linear[k] += term;
          aligned[k] += is_reversed ? -term : term;
        }
        const Real norm = sqrt(square);
        if (p == cluster.members[0]) length = norm;
        mass += top * norm;
      }
      const Real share = mass / length;
      for (Index k = 0; k < d; ++k) {
        cluster.moment(k) = static_cast<Scalar>(aligned[k] - share * residual.neurons(k, cluster.members[0]));
      }
      cluster.mass = static_cast<Scalar>(mass);
      cluster.spread = pairwise_norm(cluster.moment);
    }
    for (Index k = 0; k < d; ++k) linear_(k) = static_cast<Scalar>(linear[k]);
    linear_terms_ = pairwise_norm(linear_);
  }

  Estimate<Scalar> estimate() {
    const Scalar eps = rounding();
    Estimate<Scalar> even;
    Scalar size = 0;
    Scalar uncertainty = 0;
    for (std::size_t a = 0; a < clusters_.size(); ++a) {
      Estimate<Scalar> row;
      for (std::size_t b = 0; b < a; ++b) add_pair_of_clusters(clusters_[a], clusters_[b], row);
      add_own_pairs(clusters_[a], row);
      even.add(2 * row.value, 2 * row.error);
      size += std::abs(clusters_[a].mass) + pairwise_norm(clusters_[a].moment);
      uncertainty += clusters_[a].uncertainty();
    }
    const auto product_error = [eps](Scalar value, Scalar doubt) { return (value + eps * doubt) * eps * doubt; };
    return {
        pairwise_dot(linear_, linear_) / 8 + even.value / (4 * pi<Scalar>()),
        (product_error(pairwise_norm(linear_), linear_terms_) + product_error(size, uncertainty) + eps * even.error) /
            4};
  }

 private:
  struct Cluster {
    std::vector<Index> members;  ///< the first is the anchor, whose direction is z
    Vector<Scalar> moment;       ///< μ
    Scalar mass = 0;             ///< m
    Scalar spread = 0;           ///< Σ |n_p| times the size of what η_p was computed from, or |μ| once refined

    /// The errors of m and μ, in units of `rounding`.
    Scalar uncertainty() const { return std::abs(mass) + spread; }
  };

  /// The relative error of one term. Sums over d entries round like a random walk.
  Scalar rounding() const { return epsilon<Scalar>() * (16 + std::sqrt(static_cast<Scalar>(linear_.size()))); }

  auto direction(Index p) const { return u_.directions.col(p); }

  /// Each line of teachers anchors a cluster, and so does a student that is far from all lines so far.
  void form_clusters(Index students) {
    for (Index p = masses_.size() - 1; p >= 0; --p) {
      Cluster* nearest = nullptr;
      Scalar best = p < students ? Scalar(0.9) : 1 - 64 * epsilon<Scalar>();
      for (Cluster& cluster : clusters_) {
        const Scalar cosine = std::abs(pairwise_dot(direction(p), direction(cluster.members[0])));
        if (cosine > best) {
          best = cosine;
          nearest = &cluster;
        }
      }
      (nearest != nullptr ? *nearest : clusters_.emplace_back()).members.push_back(p);
    }
  }

  /// Writes each member as u = λ v + δ, with v the anchor. A fused multiply-add gives δ to its own last digit, and all
  /// else follows from δ without cancellation.
  void measure(const Residual<Scalar>& residual, Cluster& cluster) {
    const Index anchor = cluster.members[0];
    const auto v = residual.neurons.col(anchor);
    const Scalar length = u_.norms(anchor);
    Wide<Scalar> signed_share = 0;
    Wide<Scalar> share = 0;
    Vector<Scalar> delta(v.size());
    cluster.moment.setZero(v.size());
    for (const Index p : cluster.members) {
      const Scalar top = residual.top(p);
      const Scalar lambda = pairwise_dot(residual.neurons.col(p), v) / pairwise_dot(v, v);
      for (Index k = 0; k < v.size(); ++k) delta(k) = std::fma(-lambda, v(k), residual.neurons(k, p));
      signed_share += Wide<Scalar>(top) * lambda;
      share += Wide<Scalar>(top) * std::abs(lambda);
      linear_ += delta * top;

      // |u| − |λ v|
      const Scalar excess = (2 * lambda * pairwise_dot(v, delta) + pairwise_dot(delta, delta)) /
                            (u_.norms(p) + std::abs(lambda) * length);
      const Scalar sign = std::copysign(Scalar(1), lambda);
      u_.directions.col(p) *= sign;
      offsets_.col(p) = (delta * sign - direction(anchor) * excess) / u_.norms(p);
      spreads_(p) = pairwise_norm(delta) / u_.norms(p);
      cluster.mass += top * excess;
      cluster.moment += offsets_.col(p) * masses_(p);
      cluster.spread += std::abs(masses_(p)) * spreads_(p);
    }
    cluster.mass += static_cast<Scalar>(share) * length;
    linear_ += v * static_cast<Scalar>(signed_share);
    linear_terms_ += std::abs(static_cast<Scalar>(signed_share)) * length + cluster.spread;
  }

  void add_pair_of_clusters(const Cluster& a, const Cluster& b, Estimate<Scalar>& sum) {
    const auto z_a = direction(a.members[0]);
    const auto z_b = direction(b.members[0]);
    const Angle<Scalar> base = angle_between(z_a, z_b);
    const Scalar derivative = pi<Scalar>() / 2 - base.theta;  // g′
    const Scalar across_a = pairwise_dot(z_b, a.moment);
    const Scalar across_b = pairwise_dot(z_a, b.moment);
    sum.value += a.mass * b.mass * (derivative * base.cosine + base.sine) +
                 derivative * (a.mass * across_b + b.mass * across_a + pairwise_dot(a.moment, b.moment));

    // g″, whose relative error is about ε g″. Between nearly parallel lines it is of no use, and 0 leaves it out.
    const Scalar curvature = base.sine > Scalar(1e-3) ? 1 / base.sine : 0;
    const auto add_quadratic = [&](Scalar term, Scalar error) {
      sum.add(curvature * term, curvature * (error + curvature * std::abs(term)));
    };
    add_quadratic(across_a * across_b, std::abs(across_a) * b.uncertainty() +
                                           (std::abs(across_b) + rounding() * b.uncertainty()) * a.uncertainty());
    // Sets x for the members of b, or y for those of a.
    const auto project = [&](const Cluster& own, const Cluster& other) {
      for (const Index p : own.members) {
        const Scalar x = along_(p) = spreads_(p) == 0 ? 0 : pairwise_dot(direction(other.members[0]), offsets_.col(p));
        add_quadratic(other.mass * masses_(p) * x * x / 2,
                      other.uncertainty() * std::abs(masses_(p)) * spreads_(p) * spreads_(p));
      }
    };
    project(a, b);
    project(b, a);

    for (const Index p : a.members) {
      for (const Index q : b.members) {
        const Scalar spread = spreads_(p) + spreads_(q);
        if (spread == 0) continue;
        const Scalar weight = masses_(p) * masses_(q);
        const Scalar w = spreads_(p) == 0 || spreads_(q) == 0 ? 0 : pairwise_dot(offsets_.col(p), offsets_.col(q));
        const Scalar change = along_(p) + along_(q) + w;
        add_quadratic(weight * w * (change - w / 2), std::abs(weight) * spreads_(p) * spreads_(q) * spread);
        if (curvature > 0 && std::abs(change) <= base.sine * base.sine / 32) {
          const Scalar size = curvature * change;
          sum.add(weight * second_order_remainder(base, change), std::abs(weight) * curvature * size * size * spread);
        } else {
          const Angle<Scalar> angle = angle_between(direction(p), direction(q));
          const Scalar tau = -2 * std::atan2(change, angle.sine + base.sine);
          sum.add(weight * first_order_remainder(angle, tau), std::abs(weight * tau) * spread);
          add_quadratic(-weight * change * change / 2, std::abs(weight * change) * spread);
        }
      }
    }
  }

  /// Half of a cluster's terms with itself. Here θ₀ = 0, and the chord η_p − η_q gives θ to its own last digit.
  void add_own_pairs(const Cluster& cluster, Estimate<Scalar>& sum) const {
    const Scalar length = pairwise_norm(cluster.moment + direction(cluster.members[0]) * cluster.mass);
    sum.value += pi<Scalar>() / 4 * length * length;
    for (const Index p : cluster.members) {
      for (const Index q : cluster.members) {
        if (q == p) break;
        const Angle<Scalar> angle = angle_from_chords<Scalar>(pairwise_norm(offsets_.col(p) - offsets_.col(q)),
                                                              pairwise_norm(direction(p) + direction(q)));
        const Scalar weight = masses_(p) * masses_(q);
        sum.add(weight * first_order_remainder(angle, angle.theta),
                std::abs(weight) * angle.theta * angle.theta * (spreads_(p) + spreads_(q)));
      }
    }
  }

  Polar<Scalar> u_;  ///< directions turned to face their anchors
  Vector<Scalar> masses_;
  Matrix<Scalar> offsets_;  ///< η
  Vector<Scalar> spreads_;
  Vector<Scalar> along_;   ///< x and y, for the pair of clusters at hand
  Vector<Scalar> linear_;  ///< Σ c u
  Scalar linear_terms_ = 0;
  std::vector<Cluster> clusters_;
};

}  // namespace popgrad::detail
