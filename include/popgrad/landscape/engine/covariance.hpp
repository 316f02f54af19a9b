/// Checks and factors a covariance that carries the rounding errors of the way it was computed.
#pragma once

#include <algorithm>
#include <iomanip>

#include "popgrad/landscape/engine/covariance_root.hpp"

namespace popgrad::detail {

/// Whether the entries were computed in floats: each is a float, and at least half of those that are not zero look
/// rounded, with more than 10 significant bits. Whole numbers below 2²⁴ are exact in floats, and do not.
template <class Plain, class Scalar = typename Plain::Scalar>
bool has_float_digits(const Plain& matrix) {
  Index rounded = 0;
  Index nonzero = 0;
  for (Index p = 0; p < matrix.size(); ++p) {
    const auto entry = static_cast<float>(matrix(p));
    if (Scalar(entry) != matrix(p)) return false;
    int exponent = 0;
    const float leading = std::ldexp(std::frexp(entry, &exponent), 10);
    if (leading != std::floor(leading) && (entry != std::floor(entry) || exponent > 24)) ++rounded;
    if (entry != 0) ++nonzero;
  }
  return 2 * rounded >= nonzero;
}

/// A variance from E x² − μ², or from a product of matrices, has this absolute error however small it is, as a share of
/// the largest entry of the covariance.
template <class Scalar>
Scalar variance_noise(const Scalar& largest, const Vector<Scalar>& mean, Index i, bool in_floats) {
  const Scalar eps = in_floats ? Scalar(epsilon<float>()) : epsilon<Scalar>();
  const Scalar moment = largest + (mean.size() > 0 ? Scalar(mean(i) * mean(i)) : Scalar(0));
  return std::min<Scalar>(16 * eps * moment / largest, Scalar(1e-3));
}

/// A variance that is negative only by rounding is 0.
template <class Scalar>
CovarianceRoot<Scalar> root_of_variances(const char* function, const Vector<Scalar>& mean,
                                         const Vector<Scalar>& variances) {
  check_finite(function, "variances", variances);
  const Scalar largest = std::max<Scalar>(largest_entry(variances), (std::numeric_limits<Scalar>::min)());
  Index i = 0;
  if (variances.minCoeff() < 0) {
    const bool in_floats = has_float_digits(variances);
    while (i < variances.size() && variances(i) / largest >= -variance_noise(largest, mean, i, in_floats)) ++i;
    if (i < variances.size())
      throw_domain_error(function, "variances(", i, ") is ", variances(i), "; it must not be negative");
  }
  return CovarianceRoot<Scalar>::diagonal(variances.cwiseMax(Scalar(0)).cwiseSqrt());
}

/// Judges and factors a covariance in units u in which its entries have errors of one size: Σᵢⱼ is known to `error` uᵢ
/// uⱼ.
///
/// Any covariance may have passed through floats or seven printed digits, which gives 1e-6. One that was computed in
/// floats, perhaps by an inverse, is trusted to half their digits.
template <class Scalar>
class CovarianceFactoring {
 public:
  CovarianceFactoring(const char* function, const Vector<Scalar>& mean, const Matrix<Scalar>& covariance)
      : function_(function),
        covariance_(covariance),
        in_floats_(has_float_digits(covariance)),
        deviations_(covariance.rows()),
        units_(covariance.rows()) {
    using std::sqrt;
    const Scalar largest = std::max<Scalar>(covariance.cwiseAbs().maxCoeff(), (std::numeric_limits<Scalar>::min)());
    for (Index i = 0; i < units_.size(); ++i) {
      const Scalar noise = variance_noise(largest, mean, i, in_floats_);
      const Scalar variance = std::max<Scalar>(covariance(i, i), Scalar(0));
      units_(i) = sqrt(largest) * sqrt(Scalar(variance / largest + noise / error(1)));
      deviations_(i) = variance > 0 ? Scalar(sqrt(variance)) : units_(i);
    }
  }

  /// L with L Lᵀ = (Σ + Σᵀ)/2, and a column for each eigenvalue above rounding, but at least one.
  CovarianceRoot<Scalar> root() const {
    if (covariance_.isDiagonal(Scalar(0))) return diagonal_root();
    Matrix<Scalar> dense = factor();
    for (Index i = 0; i < dense.rows(); ++i) {
      if (!(covariance_(i, i) > 0)) dense.row(i).setZero();
    }
    return CovarianceRoot<Scalar>(std::move(dense));
  }

 private:
  /// The columns come in the order in which the eigensolver would sort the correlations, which are 1 but for rounding.
  /// The numbers of a seeded run of SGD depend on that order, and a stored factor on that rounding.
  CovarianceRoot<Scalar> diagonal_root() const {
    using std::sqrt;
    const Index d = units_.size();
    std::vector<std::pair<Scalar, Index>> order;
    for (Index i = 0; i < d; ++i) {
      if (covariance_(i, i) / units_(i) / units_(i) < -error(d)) refuse(covariance_.diagonal().minCoeff());
      order.emplace_back(covariance_(i, i) / deviations_(i) / deviations_(i), i);
    }
    Vector<Scalar> entries(d);
    for (const auto& [correlation, i] : order) entries(i) = deviations_(i) * sqrt(std::max(correlation, Scalar(0)));
    std::vector<Index> axes;
    for (auto next = order.begin(); next != order.end(); ++next) {
      std::iter_swap(next, std::min_element(next, order.end(), [](auto& a, auto& b) { return a.first < b.first; }));
      if (next->first > 0) axes.push_back(next->second);
    }
    return {std::move(entries), std::move(axes)};
  }

  [[noreturn]] void refuse(const Scalar& eigenvalue) const {
    throw_domain_error(function_, "covariance has the eigenvalue ", eigenvalue, "; it must be positive semidefinite");
  }

  Matrix<Scalar> factor() const {
    check_symmetry();
    const Scalar least = -error(units_.size());
    // The correlations come first, so that a coordinate in tiny units is not taken for rounding. They are meaningless
    // where a variance is itself only rounding, so it is the other units that decide a refusal.
    if (const auto system = in_units(deviations_); system.values(0) >= least) return factor(system, deviations_);
    const Eigensystem<Scalar> system = in_units(units_);
    if (system.values(0) >= least) return factor(system, units_);
    // Both are at least the smallest eigenvalue, and the second is negative even where rounding hides that in the
    // first.
    const Scalar plain = in_units(Vector<Scalar>::Ones(units_.size())).values(0);
    const Scalar quotient = system.values(0) / system.vectors.col(0).cwiseQuotient(units_).squaredNorm();
    refuse(std::min(plain, quotient));
  }

  /// The error of an entry, for d = 1, and of an eigenvalue of d × d such entries.
  Scalar error(Index d) const {
    using std::sqrt;
    return 8 * float_epsilon_ * sqrt(Scalar(d)) + (in_floats_ ? Scalar(sqrt(float_epsilon_)) : Scalar(0));
  }

  void check_symmetry() const {
    using std::abs;
    for (Index i = 0; i < units_.size(); ++i) {
      for (Index j = 0; j < i; ++j) {
        if (abs(covariance_(i, j) - covariance_(j, i)) / units_(i) <= error(1) * units_(j)) continue;
        throw_domain_error(function_, std::setprecision(10), "covariance(", i, ", ", j, ") is ", covariance_(i, j),
                           " and covariance(", j, ", ", i, ") is ", covariance_(j, i),
                           "; covariance must be symmetric");
      }
    }
  }

  Eigensystem<Scalar> in_units(const Vector<Scalar>& units) const {
    const Matrix<Scalar> scaled = (covariance_.array().colwise() / units.array()).rowwise() / units.array().transpose();
    Eigensystem<Scalar> system = eigensystem<Scalar>((scaled + scaled.transpose()) / 2, Eigen::ComputeEigenvectors);
    if (!system.converged) system.values.setConstant(std::numeric_limits<Scalar>::quiet_NaN());
    return system;
  }

  /// An eigenvalue is rounding if it is within the solver's error, or that of floats, or if a negative one is as large.
  /// Of a few null eigenvalues the negative ones may all be small by chance, so within the error of floats they count
  /// for more.
  Matrix<Scalar> factor(const Eigensystem<Scalar>& system, const Vector<Scalar>& units) const {
    using std::sqrt;
    const Index d = units.size();
    const Scalar of_floats = 2 * float_epsilon_ * sqrt(Scalar(d));
    const Scalar rounding =
        std::max<Scalar>({4 * Scalar(d) * epsilon<Scalar>() * system.values(d - 1), -4 * system.values(0),
                          in_floats_ ? of_floats : std::min<Scalar>(of_floats, -64 * system.values(0))});
    const Index rank = (system.values.array() > rounding).count();
    if (rank == 0) return Matrix<Scalar>::Zero(d, 1);
    return units.asDiagonal() * system.vectors.rightCols(rank) * system.values.tail(rank).cwiseSqrt().asDiagonal();
  }

  const Scalar float_epsilon_ = Scalar(epsilon<float>());
  const char* function_;
  const Matrix<Scalar>& covariance_;
  bool in_floats_;
  Vector<Scalar> deviations_;  ///< the units of the correlations
  Vector<Scalar> units_;       ///< the same, raised to where the absolute error of a variance is `error`
};

}  // namespace popgrad::detail
