/// Several functions of one Gaussian variable, as polynomials on pieces that are halved until they fit.
#pragma once

#include "popgrad/kernel/activation.hpp"
#include "popgrad/kernel/pair/moments.hpp"
#include "popgrad/sgd/averages/adaptive_rule.hpp"
#include "popgrad/simd/lanes.hpp"

namespace popgrad::detail {

/// The error of a table, as a share of each function's scale.
inline constexpr double table_tolerance = 2e-14;

/// At t deviations from the mean, a function may err by `table_tolerance` · scale · exp(t²/4), which the density pays
/// for.
template <class Real>
struct TableAccuracy {
  Real mean;
  Real deviation;
  Vector<Real> scales;
  /// An error below these that halving does not reduce is the rounding of the function itself.
  Vector<Real> roundings;
};

template <class Real>
class Piecewise {
 public:
  /// Returns a row for each function, and a column for each point.
  using Sampler = std::function<Matrix<Real>(const Points<Real>&)>;

  /// From the first of the ascending `cuts` to the last, and constant beyond them.
  Piecewise(const Sampler& sample, const std::vector<Real>& cuts, const TableAccuracy<Real>& accuracy)
      : width_(round_up(accuracy.scales.size(), Vec::size)), cuts_{cuts.front()} {
    const Real unknown = std::numeric_limits<Real>::infinity();
    for (std::size_t n = 1; n < cuts.size(); ++n) add_piece(sample, cuts[n - 1], cuts[n], accuracy, unknown);
  }

  /// The number of functions, rounded up to whole vectors.
  Index width() const { return width_; }
  const std::vector<Real>& cuts() const { return cuts_; }

  /// The largest share of a scale that was put down to a function's own rounding.
  Real roughness() const { return roughness_; }

  /// Writes `width()` numbers. It is quickest near the last point, and so no two threads may share a table.
  void at(Real z, Real* values) const {
    z = std::clamp(z, cuts_.front(), cuts_.back());
    while (z < cuts_[piece_]) --piece_;
    while (z > cuts_[piece_ + 1]) ++piece_;
    const Vec t = Vec::all((z - cuts_[piece_]) * stretches_[piece_] - 1);
    const Vec square = t * t;
    const Real* power = &powers_[piece_ * static_cast<std::size_t>(terms * width_)];
    for (Index n = 0; n < width_; n += Vec::size, power += terms * Vec::size) {
      Vec even = Vec::load(power + (terms - 2) * Vec::size);
      Vec odd = Vec::load(power + (terms - 1) * Vec::size);
      POPGRAD_UNROLL
      for (Index j = terms - 4; j >= 0; j -= 2) {
        even = multiply_add(even, square, Vec::load(power + j * Vec::size));
        odd = multiply_add(odd, square, Vec::load(power + (j + 1) * Vec::size));
      }
      multiply_add(odd, t, even).store(values + n);
    }
  }

 private:
  using Vec = Lanes<Real>;
  static constexpr Index terms = 24;
  static constexpr std::size_t most_pieces = 2048;

  /// Chebyshev's points, and the maps from the values there to his series and from that to powers. Powers lose no
  /// digits, since a series that is accepted falls faster than the coefficients of T_k grow.
  struct Chebyshev {
    Points<Real> points{terms};
    Matrix<Real> to_series{terms, terms};
    Matrix<Real> to_powers = Matrix<Real>::Identity(terms, terms);

    Chebyshev() {
      const auto cosine = [](Index n) { return std::cos(pi<Real>() * Real(n % (4 * terms)) / (2 * terms)); };
      for (Index k = 0; k < terms; ++k) {
        points(k) = cosine(2 * k + 1);
        for (Index j = 0; j < terms; ++j) {
          to_series(j, k) = (k == 0 ? 1 : 2) * cosine(k * (2 * j + 1)) / terms;
          if (k >= 2) to_powers(k, j) = (j > 0 ? 2 * to_powers(k - 1, j - 1) : 0) - to_powers(k - 2, j);
        }
      }
    }
  };

  void add_piece(const Sampler& sample, Real left, Real right, const TableAccuracy<Real>& accuracy, Real outer_error) {
    static const Chebyshev chebyshev;
    const Real half = (right - left) / 2;
    Matrix<Real> values = sample(left + half * (1 + chebyshev.points));
    if (!values.allFinite()) throw QuadratureFailure("the activation or a derivative of it is not finite");
    const Vector<Real> middle = values.col(terms / 2);
    values.colwise() -= middle;
    Matrix<Real> series = values * chebyshev.to_series;
    series.col(0) += middle;

    const Real distance = std::max<Real>({left - accuracy.mean, accuracy.mean - right, 0});
    const Real slack = distance > 0 ? std::exp(std::pow(distance / accuracy.deviation, 2) / 4) : 1;
    Real error = 0;
    bool is_rounding = true;
    for (Index n = 0; n < series.rows() && half > 0; ++n) {
      const Real tail = series.row(n).tail(3).cwiseAbs().maxCoeff();
      // On a wide piece, the rounding of the large values in the tails must not reach the centre.
      const Real change = values.row(n).cwiseAbs().maxCoeff() * (std::abs(left + half) / half + 1);
      const Real rounding = half < accuracy.deviation ? 16 * epsilon<Real>() * (std::abs(middle(n)) + change) : 0;
      if (tail <= Real(table_tolerance) * accuracy.scales(n) * slack + rounding) continue;
      error = std::max(error, tail / slack / (accuracy.scales(n) + accuracy.roundings(n)));
      is_rounding = is_rounding && tail <= accuracy.roundings(n) * slack;
    }
    if (error > 0 && !(is_rounding && 3 * error > outer_error)) {
      if (cuts_.size() > most_pieces) throw QuadratureFailure("the activation varies too quickly to be integrated");
      add_piece(sample, left, left + half, accuracy, error);
      add_piece(sample, left + half, right, accuracy, error);
      return;
    }
    roughness_ = std::max(roughness_, error);
    cuts_.push_back(right);
    stretches_.push_back(half > 0 ? 1 / half : 0);
    const Matrix<Real> powers = series * chebyshev.to_powers;
    for (Index first = 0; first < width_; first += Vec::size) {
      for (Index j = 0; j < terms; ++j) {
        for (Index n = first; n < first + Vec::size; ++n) powers_.push_back(n < powers.rows() ? powers(n, j) : 0);
      }
    }
  }

  Index width_;
  std::vector<Real> cuts_;
  std::vector<Real> stretches_;  ///< 2 over the length of each piece
  std::vector<Real> powers_;     ///< by piece, vector of functions, and power
  Real roughness_ = 0;
  mutable std::size_t piece_ = 0;
};

}  // namespace popgrad::detail
