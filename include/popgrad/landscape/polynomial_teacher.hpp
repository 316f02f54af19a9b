/// A teacher network for any polynomial target, such as z₁z₂z₃ or the staircase z₁ + z₁z₂ + z₁z₂z₃.
///
/// Heₙ(u·x) |v|ⁿ, for u = v/|v|, is a form of degree n in v whose coefficients are the products Π He_αᵢ(xᵢ). So a mixed
/// central difference in v gives one product exactly, and the target is a sum of polynomials along a few directions.
/// As He_D(z + b) = Σ C(D, k) bᵏ He_(D−k)(z), each of those is a sum of neurons He_D with different biases.
#pragma once

#include <map>
#include <numeric>

#include "popgrad/kernel/polynomial.hpp"
#include "popgrad/landscape/network.hpp"

namespace popgrad {

/// For the degrees (n₀, n₁, ...) of each term, the coefficient of Π He_nᵢ(xᵢ).
using PolynomialTerms = std::map<std::vector<Index>, double>;

template <class Scalar = double>
struct PolynomialTeacher {
  Network<Scalar> teacher;
  Hermite activation;
};

namespace detail {

/// Up to it the differences are exact in 64 bits.
inline constexpr Index highest_target_degree = 12;

/// A vector of coprime whole numbers, by its entries that are not zero. The first is positive.
using WholeDirection = std::map<Index, std::int64_t>;

inline std::int64_t binomial(Index n, Index k) { return k == 0 ? 1 : binomial(n - 1, k - 1) * n / k; }

/// The whole numbers c(v) for which 2ⁿ n! Π He_αᵢ(xᵢ) = Σ c(v) |v|ⁿ Heₙ(v·x/|v|), where n = Σ αᵢ > 0.
inline std::map<WholeDirection, std::int64_t> polarised(const std::vector<Index>& degrees, Index n) {
  std::vector<std::pair<WholeDirection, std::int64_t>> nodes{{{}, 1}};
  for (Index i = 0; i < static_cast<Index>(degrees.size()); ++i) {
    if (degrees[i] == 0) continue;
    for (const auto& [node, weight] : std::exchange(nodes, {})) {
      for (Index k = 0; k <= degrees[i]; ++k) {
        nodes.emplace_back(node, weight * binomial(degrees[i], k) * (k % 2 == 0 ? 1 : -1));
        if (degrees[i] != 2 * k) nodes.back().first[i] = degrees[i] - 2 * k;
      }
    }
  }
  std::map<WholeDirection, std::int64_t> sums;
  for (auto& [node, weight] : nodes) {
    if (node.empty()) continue;
    std::int64_t factor = 0;
    for (const auto& entry : node) factor = std::gcd(factor, entry.second);
    if (node.begin()->second < 0) factor = -factor;
    for (auto& entry : node) entry.second /= factor;
    for (Index power = 0; power < n; ++power) weight *= factor;
    sums[node] += weight;
  }
  return sums;
}

/// The target as a constant plus Σ p_v(v·x/|v|), with the Hermite coefficients of each p_v.
template <class Scalar>
struct RidgeSum {
  std::map<WholeDirection, Vector<Scalar>> ridges;
  Scalar constant{0};
  Index lowest = highest_target_degree;  ///< of the degrees that are not 0
  Index highest = 0;

  static Scalar length(const WholeDirection& direction) {
    using std::sqrt;
    std::int64_t square = 0;
    for (const auto& entry : direction) square += entry.second * entry.second;
    return sqrt(Scalar(square));
  }

  void add(const std::vector<Index>& degrees, const Scalar& coefficient) {
    const Index n = std::accumulate(degrees.begin(), degrees.end(), Index{0});
    if (n == 0) constant += coefficient;
    if (n == 0 || coefficient == 0) return;
    lowest = (std::min)(lowest, n);
    highest = (std::max)(highest, n);
    Scalar divisor(1);
    for (Index k = 1; k <= n; ++k) divisor *= Scalar(2 * k);
    for (const auto& [direction, weight] : polarised(degrees, n)) {
      Scalar term = Scalar(weight) / divisor * coefficient;
      for (Index k = 0; k < n; ++k) term *= length(direction);
      ridges.try_emplace(direction, Vector<Scalar>::Zero(highest_target_degree + 1)).first->second(n) += term;
    }
  }
};

inline void check_term(const char* function, const std::vector<Index>& degrees, double coefficient, Index dimension) {
  std::string name = "terms[(";
  Index total = 0;
  for (const Index each : degrees) {
    name += concatenate(name.back() == '(' ? "" : ", ", each);
    total += std::clamp<Index>(each, 0, highest_target_degree + 1);
  }
  name += ")]";
  if (std::any_of(degrees.begin(), degrees.end(), [](Index each) { return each < 0; }) ||
      total > highest_target_degree) {
    throw_invalid_argument(function, "the degrees of ", name, " must not be negative, and must add up to at most ",
                           highest_target_degree);
  }
  if (static_cast<Index>(degrees.size()) > dimension) {
    throw_invalid_argument(function, name, " has ", degrees.size(), " degrees; it must have at most `dimension`, ",
                           "which is ", dimension);
  }
  check_domain(is_finite(coefficient), function, name.c_str(), coefficient, "finite");
}

/// Row k holds C(D, k) bᵏ for each bias b, which is the coefficient of He_(D−k)(z) in He_D(z + b).
template <class Scalar>
Matrix<Scalar> shifted_coefficients(Index degree, const Vector<Scalar>& biases) {
  Matrix<Scalar> powers = Matrix<Scalar>::Ones(degree + 1, biases.size());
  for (Index k = 1; k <= degree; ++k)
    powers.row(k) = powers.row(k - 1).cwiseProduct(biases.transpose()) * Scalar(degree - k + 1) / Scalar(k);
  return powers;
}

template <class Scalar>
PolynomialTeacher<Scalar> teacher_of(const RidgeSum<Scalar>& sum, Index dimension) {
  using std::abs, std::sin, std::sqrt;
  const Index degree = sum.highest;
  const bool has_one_ridge = sum.ridges.size() == 1;
  std::vector<double> coefficients(degree + 1, 0.0);
  coefficients.back() = 1;

  // Chebyshev's nodes, over the range that makes the top weights cancel least. An odd number of them includes 0.
  const Index half = has_one_ridge || sum.lowest == degree ? 0 : degree / 2;
  Vector<Scalar> nodes = Vector<Scalar>::Zero(2 * half + 1);
  for (Index j = 1; j <= half; ++j) {
    nodes(half + j) = Scalar(1.5) * sqrt(Scalar(half)) * sin(pi<Scalar>() * Scalar(j) / Scalar(2 * half));
    nodes(half - j) = -nodes(half + j);
  }
  const Matrix<Scalar> powers = shifted_coefficients(degree, nodes);
  const double entries = static_cast<double>(dimension) * static_cast<double>(sum.ridges.size() * nodes.size());
  check_option(entries <= 0x1p28, "polynomial_teacher", "the number of the teacher's weights", entries, "at most 2^28");

  const Index most = static_cast<Index>(sum.ridges.size()) * nodes.size();
  Network<Scalar> teacher{Matrix<Scalar>::Zero(dimension, most), Vector<Scalar>(most), Vector<Scalar>(most),
                          sum.constant};
  Index count = 0;
  for (const auto& [direction, own] : sum.ridges) {
    Vector<Scalar> top = Vector<Scalar>::Ones(1);
    if (has_one_ridge) {
      for (Index k = 0; k <= degree; ++k) coefficients[k] = static_cast<double>(own(k));
    } else {
      top = least_squares<Scalar>(powers.topRows(nodes.size()), own.head(degree + 1).reverse().head(nodes.size()));
    }
    for (Index j = 0; j < nodes.size(); ++j) {
      if (abs(top(j)) <= 16 * epsilon<Scalar>() * largest_entry(top)) continue;
      for (const auto& [row, entry] : direction) teacher.weights(row, count) = Scalar(entry) / sum.length(direction);
      teacher.output_bias -= top(j) * powers(degree, j);
      teacher.top(count) = top(j);
      teacher.biases(count++) = nodes(j);
    }
  }
  teacher.weights.conservativeResize(dimension, count);
  teacher.top.conservativeResize(count);
  teacher.biases.conservativeResize(half > 0 ? count : 0);
  return {std::move(teacher), Hermite(std::move(coefficients))};
}

}  // namespace detail

/// A teacher and its activation whose output is Σ c Π He_nᵢ(xᵢ), over the `terms`, to rounding. Its neurons have the
/// norm 1. Throws std::invalid_argument for a term of a degree above 12, or with more degrees than `dimension`.
template <class Scalar = double>
PolynomialTeacher<Scalar> polynomial_teacher(const PolynomialTerms& terms, Index dimension) {
  const char* function = "polynomial_teacher";
  detail::check_option(dimension >= 1, function, "dimension", dimension, "at least 1");
  for (const auto& [degrees, coefficient] : terms) detail::check_term(function, degrees, coefficient, dimension);
  detail::RidgeSum<Scalar> sum;
  for (const auto& [degrees, coefficient] : terms) sum.add(degrees, Scalar(coefficient));
  return detail::teacher_of(sum, dimension);
}

}  // namespace popgrad
