/// The averages for ramps without biases: σ(z) = z σ′(z), with σ′(z) = α + β sign z.
///
/// Each is a sum of second moments under a product of two or four signs s_r = sign(u_r·x), for unit vectors u_r.
/// Integrating by parts twice (Tallis, 1961) gives
///
///     E[x xᵀ Π s] = E[Π s] I + Σ_{r<s} E[the other signs | u_r·x = u_s·x = 0] B_rs,
///
/// where B_rs = (2/π) sin θ (m mᵀ − t tᵀ), with the bisector m and the chord t of the pair. Nothing divides by sin θ.
#pragma once

#include "popgrad/kernel/activation.hpp"
#include "popgrad/sgd/averages/error_averages.hpp"
#include "popgrad/sgd/averages/four_signs.hpp"

namespace popgrad::detail {

template <class Real>
class RampAverages {
 public:
  RampAverages(const ErrorLaw<Real>& law, const BlurredRamp& student, const BlurredRamp& teacher)
      : law_(law),
        count_(law.top.size()),
        unit_(polar(law.neurons)),
        amplitudes_(law.top.cwiseProduct(unit_.norms)),
        alpha_(count_),
        beta_(count_),
        cosines_(count_, count_),
        sines_(count_, count_),
        signs_(count_, count_),
        along_bisector_(count_, count_),
        along_chord_(count_, count_) {
    for (Index p = 0; p < count_; ++p) {
      const BlurredRamp& ramp = p < law.students ? student : teacher;
      const bool is_zero = unit_.norms(p) == 0;
      alpha_(p) = is_zero ? ramp.slope_at_zero : (1 + ramp.leak) / 2;
      beta_(p) = is_zero ? 0 : (1 - ramp.leak) / 2;
      if (is_zero) unit_.directions(0, p) = 1;
      for (Index q = 0; q <= p; ++q) set_pair(p, q);
    }
  }

  /// `slope` is left at zero: only biases need it.
  ErrorAverages<Real> operator()() const {
    ErrorAverages<Real> averages(law_);
    for (Index i = 0; i < law_.students; ++i) {
      for (Index p = 0; p < count_; ++p) {
        averages.slopes(i, p) = alpha_(i) * alpha_(p) + beta_(i) * beta_(p) * signs_(i, p);
        const Real kink = 2 / pi<Real>() * beta_(i) * beta_(p) * sines_(i, p);
        averages.value(i) += unit_.norms(i) * amplitudes_(p) * (averages.slopes(i, p) * cosines_(i, p) + kink);
        if (kink != 0) averages.curvature(i) += amplitudes_(p) * kink / unit_.norms(i);
      }
      allow_interrupt();
      for (Index k = 0; k <= i; ++k) {
        for (Index p = 0; p < count_; ++p) {
          for (Index q = 0; q <= p; ++q) {
            averages.squares(i, k) += (q < p ? 2 : 1) * amplitudes_(p) * amplitudes_(q) * elementary_part(i, k, p, q);
          }
        }
      }
    }
    Eigen::Matrix<Real, Eigen::Dynamic, 4> scratch(unit_.directions.rows(), 4);
    for (Index b = 1; b < law_.students; ++b) {
      for (Index a = 0; a < b; ++a) {
        allow_interrupt();
        for (Index c = b + 1; c < count_; ++c) {
          for (Index d = c + 1; d < count_; ++d) add_four_signs({a, b, c, d}, scratch, averages.squares);
        }
      }
    }
    return averages;
  }

 private:
  void set_pair(Index p, Index q) {
    const auto set = [&](Matrix<Real>& matrix, Real value) { matrix(p, q) = matrix(q, p) = value; };
    const Real difference = (unit_.directions.col(p) - unit_.directions.col(q)).norm();
    const Real sum = (unit_.directions.col(p) + unit_.directions.col(q)).norm();
    const bool spans_plane = std::min(difference, sum) > epsilon<Real>();
    set(cosines_, (sum - difference) * (sum + difference) / 4);
    set(sines_, difference * sum / 2);
    set(signs_, mean_of_two_signs(difference, sum));
    set(along_bisector_, spans_plane ? difference / sum / pi<Real>() : 0);
    set(along_chord_, spans_plane ? sum / difference / pi<Real>() : 0);
  }

  /// u_pᵀ B_rs u_q. A short chord c enters as (c·u_p)(c·u_q)/|c|, so an error ε in each product stays of order ε.
  Real boundary(Index r, Index s, Index p, Index q) const {
    const Real rp = cosines_(r, p);
    const Real sp = cosines_(s, p);
    const Real rq = cosines_(r, q);
    const Real sq = cosines_(s, q);
    return along_bisector_(r, s) * (sp + rp) * (sq + rq) - along_chord_(r, s) * (sp - rp) * (sq - rq);
  }

  /// E[σ′ᵢ σ′ₖ σ′_p σ′_q (u_p·x)(u_q·x)], but for the term with the signs of four different neurons. Terms with an odd
  /// number of signs are odd in x.
  Real elementary_part(Index i, Index k, Index p, Index q) const {
    const auto two_signs = [&](Index r, Index s) { return signs_(r, s) * cosines_(p, q) + boundary(r, s, p, q); };
    Real sum = alpha_(i) * alpha_(k) * alpha_(p) * alpha_(q) * cosines_(p, q);
    bool has_repeat = false;
    const auto add = [&](Index r, Index s, Index a, Index b) {
      // Where a = b their signs cancel, and the term of four signs is one of two.
      const bool is_first_repeat = a == b && !has_repeat;
      has_repeat = has_repeat || a == b;
      sum +=
          beta_(r) * beta_(s) * (alpha_(a) * alpha_(b) + (is_first_repeat ? beta_(a) * beta_(b) : 0)) * two_signs(r, s);
    };
    add(i, k, p, q);
    add(i, p, k, q);
    add(i, q, k, p);
    add(k, p, i, q);
    add(k, q, i, p);
    add(p, q, i, k);
    return sum;
  }

  /// Adds the terms with the signs of these four neurons, for each two of them that are students.
  void add_four_signs(const std::array<Index, 4>& neurons, Eigen::Matrix<Real, Eigen::Dynamic, 4>& scratch,
                      Matrix<Real>& squares) const {
    const Real weight = 2 * beta_(neurons[0]) * beta_(neurons[1]) * beta_(neurons[2]) * beta_(neurons[3]);
    if (weight == 0) return;
    for (int j = 0; j < 4; ++j) scratch.col(j) = unit_.directions.col(neurons[j]);
    std::array<int, 4> order{0, 1, 2, 3};
    const FourByFour<Real> triangle = four_coordinates(scratch, order, true);
    const FourByFour<Real> conditional = conditional_signs(triangle);
    const Real all_four = mean_of_four_signs(triangle);
    const auto at = [&](int j) { return neurons[order[j]]; };
    for (const auto& [i, k, p, q] : splits_of_four) {
      if (std::max(at(i), at(k)) >= law_.students) continue;
      Real moment = all_four * cosines_(at(p), at(q));
      for (const auto& [r, s, a, b] : splits_of_four)
        moment += conditional(a, b) * boundary(at(r), at(s), at(p), at(q));
      squares(std::max(at(i), at(k)), std::min(at(i), at(k))) +=
          weight * amplitudes_(at(p)) * amplitudes_(at(q)) * moment;
    }
  }

  const ErrorLaw<Real>& law_;
  Index count_;
  Polar<Real> unit_;
  Vector<Real> amplitudes_;  ///< top weight times norm
  Vector<Real> alpha_;
  Vector<Real> beta_;
  Matrix<Real> cosines_;
  Matrix<Real> sines_;
  Matrix<Real> signs_;           ///< E[s_r s_s]
  Matrix<Real> along_bisector_;  ///< tan(θ/2)/π, the factor of (u_r + u_s)(u_r + u_s)ᵀ in B_rs
  Matrix<Real> along_chord_;     ///< cot(θ/2)/π
};

}  // namespace popgrad::detail
