/// The averages for polynomial activations, as finite sums.
///
/// For jointly Gaussian z, E Π f_p(z_p) = exp(Σ_{p<q} Γ_pq ∂_p ∂_q) Π E f_p(z_p), where ∂_p differentiates f_p (Price,
/// 1958). For polynomials the exponential's series ends. The result is a polynomial in Γ, which may be singular.
#pragma once

#include <algorithm>
#include <vector>

#include "popgrad/kernel/pair/appell_sum.hpp"
#include "popgrad/sgd/averages/error_averages.hpp"

namespace popgrad::detail {

template <class Real>
class PolynomialAverages {
 public:
  PolynomialAverages(const ErrorLaw<Real>& law, const AppellSum& student, const AppellSum& teacher)
      : law_(law),
        count_(law.top.size()),
        degree_(student.terms() - 1),
        size_(std::max<Index>({student.terms(), teacher.terms(), 3})),
        powers_(size_, count_ * count_),
        means_(Matrix<Real>::Zero(size_, count_)) {
    for (Index p = 0; p < count_; ++p) {
      const Real norm = std::sqrt(std::max<Real>(law.covariance(p, p), 0));
      const std::vector<Real> means = (p < law.students ? student : teacher).derivative_means(norm, law.means(p));
      std::copy(means.begin(), means.end(), &means_(0, p));
      for (Index q = 0; q < count_; ++q) {
        auto powers = powers_.col(p * count_ + q);
        powers(0) = 1;
        for (Index m = 1; m < size_; ++m) powers(m) = powers(m - 1) * law.covariance(p, q) / Real(m);
      }
    }
    for (Index p = 0; p < count_; ++p) {
      for (Index q = 0; q <= p; ++q) tables_.push_back(pair_table(p, q));
    }
  }

  ErrorAverages<Real> operator()() const {
    ErrorAverages<Real> averages(law_);
    const Real constant = law_.is_centred ? -means_.row(0).dot(law_.top) : law_.constant;
    for (Index i = 0; i < law_.students; ++i) {
      const auto with_error = [&](Index n) {
        Real sum = constant * means_(n, i);
        for (Index p = 0; p < count_; ++p) sum += law_.top(p) * entry(i, n, p, 0);
        return sum;
      };
      averages.value(i) = with_error(0);
      averages.slope(i) = with_error(1);
      averages.curvature(i) = with_error(2);
      for (Index p = 0; p < count_; ++p) averages.slopes(i, p) = entry(i, 1, p, 1);
      for (Index k = 0; k <= i; ++k) {
        Real sum = constant * constant * averages.slopes(i, k);
        for (Index p = 0; p < count_; ++p) {
          allow_interrupt();
          sum += 2 * constant * law_.top(p) * three(i, k, p);
          for (Index q = 0; q <= p; ++q) sum += (q < p ? 2 : 1) * law_.top(p) * law_.top(q) * four(i, k, p, q);
        }
        averages.squares(i, k) = sum;
      }
    }
    return averages;
  }

 private:
  /// Γ_pqᵐ / m!
  Real power(Index p, Index q, Index m) const { return powers_(m, p * count_ + q); }

  /// Entry (a, b) is E[σ⁽ᵃ⁾(z_p) σ⁽ᵇ⁾(z_q)].
  Matrix<Real> pair_table(Index p, Index q) const {
    Matrix<Real> table = Matrix<Real>::Zero(size_, size_);
    for (Index b = 0; b < size_; ++b) {
      for (Index a = 0; a < size_; ++a) {
        for (Index m = 0; m + std::max(a, b) < size_; ++m) {
          table(a, b) += power(p, q, m) * means_(a + m, p) * means_(b + m, q);
        }
      }
    }
    return table;
  }

  /// For q ≤ p.
  const Matrix<Real>& table(Index p, Index q) const { return tables_[p * (p + 1) / 2 + q]; }
  Real entry(Index p, Index a, Index q, Index b) const { return q <= p ? table(p, q)(a, b) : table(q, p)(b, a); }

  /// E[σ′(zᵢ) σ′(z_k) σ(z_p)].
  Real three(Index i, Index k, Index p) const {
    Real sum = 0;
    for (Index a = 0; a < degree_; ++a) {
      for (Index b = 0; b < degree_ && a + b < size_; ++b) {
        sum += power(i, p, a) * power(k, p, b) * table(i, k)(a + 1, b + 1) * means_(a + b, p);
      }
    }
    return sum;
  }

  /// E[σ′(zᵢ) σ′(z_k) σ(z_p) σ(z_q)]. The index ip is the power of Γᵢₚ, and so on.
  Real four(Index i, Index k, Index p, Index q) const {
    const Matrix<Real>& slopes = table(i, k);
    const Matrix<Real>& values = table(p, q);
    Real sum = 0;
    for (Index ip = 0; ip < degree_; ++ip) {
      for (Index iq = 0; ip + iq < degree_; ++iq) {
        Real inner = 0;
        for (Index kp = 0; kp < degree_ && ip + kp < size_; ++kp) {
          for (Index kq = 0; kp + kq < degree_ && iq + kq < size_; ++kq) {
            inner += power(k, p, kp) * power(k, q, kq) * slopes(ip + iq + 1, kp + kq + 1) * values(ip + kp, iq + kq);
          }
        }
        sum += power(i, p, ip) * power(i, q, iq) * inner;
      }
    }
    return sum;
  }

  const ErrorLaw<Real>& law_;
  Index count_;
  Index degree_;  ///< of the students' activation
  Index size_;    ///< how many derivatives are kept
  Matrix<Real> powers_;
  Matrix<Real> means_;  ///< entry (n, p) is E σ⁽ⁿ⁾(z_p)
  std::vector<Matrix<Real>> tables_;
};

}  // namespace popgrad::detail
