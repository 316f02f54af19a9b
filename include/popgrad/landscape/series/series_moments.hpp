/// One pair's moments from the two neurons' Hermite series, for the dense Hessian.
#pragma once

#include <optional>

#include "popgrad/kernel/pair/pair_kernel.hpp"
#include "popgrad/landscape/series/expanded_network.hpp"

namespace popgrad::detail {

/// The coefficients of σ and four derivatives: that of σ⁽ᵏ⁾ is c_{n+k} √((n + k)!/n!)/ℓᵏ. The network must outlive
/// them.
template <class Vec>
struct DerivativeSeries {
  static constexpr Index orders = 5;

  const ExpandedNetwork<Vec>& network;
  Index chunks;
  Matrix<double> terms;  ///< a column for each neuron

  explicit DerivativeSeries(const ExpandedNetwork<Vec>& expanded)
      : network(expanded),
        chunks(expanded.series().chunks()),
        terms(orders * (chunks * chunk_terms + 1), expanded.count()) {
    const double* const roots = square_roots();
    for (Index p = 0; p < network.count(); ++p) {
      const double shrink = 1 / network.lengths()[p];
      const double* const coefficients = network.series().data() + network.series().place(p);
      double* out = &terms(0, p);
      for (Index n = 0; n <= chunks * chunk_terms; ++n) {
        double factor = 1;
        POPGRAD_UNROLL
        for (Index k = 0; k < orders; ++k) {
          *out++ = factor * coefficients[(n + k) * Vec::size];
          factor *= roots[n + k + 1] * shrink;
        }
      }
    }
  }

  const double* of(Index p) const { return &terms(0, p); }
  double tail(Index p, Index chunk) const { return network.series().tails(chunk)[p]; }
};

template <class Vec>
class SeriesMoments {
 public:
  SeriesMoments(const ExpandedNetwork<Vec>& students, const DerivativeSeries<Vec>& teachers, double tolerance)
      : students_(students), teachers_(teachers), tolerance_(tolerance) {}

  /// Of student i and partner q, where teachers follow the students, or of any neuron and the constant 1. Nothing if
  /// their series is too short.
  template <class Scalar>
  std::optional<PairMoments<Scalar>> operator()(Index i, Index q, const NeuronPair<Scalar>& pair) const {
    const Index count = students_.network.count();
    if (q == ResidualKernel<Scalar>::constant) {
      const double* const means = i < count ? students_.of(i) : teachers_.of(i - count);
      return smooth_moments(pair, Need::hessian,
                            [&](int a, int b) { return static_cast<Scalar>(b == 0 ? means[a] : 0); });
    }
    const DerivativeSeries<Vec>& side = q < count ? students_ : teachers_;
    const Index p = q < count ? q : q - count;
    const double cosine =
        pair.cosine * (pair.norm / students_.network.lengths()[i]) * (pair.other_norm / side.network.lengths()[p]);

    const double decay = decay_per_chunk(cosine * cosine);
    Index chunks = 1;
    for (double power = decay; power * students_.tail(i, chunks) * side.tail(p, chunks) > tolerance_; power *= decay) {
      if (++chunks > std::min(students_.chunks, side.chunks)) return std::nullopt;
    }

    // smooth_moments reads the entries with i + j ≤ 4 and j < 4.
    constexpr Index orders = DerivativeSeries<Vec>::orders;
    Eigen::Matrix<double, 4, orders> transposed = Eigen::Matrix<double, 4, orders>::Zero();
    const double* own = students_.of(i);
    const double* other = side.of(p);
    Eigen::Array4d power = Eigen::Array4d::Ones();
    for (Index n = 0; n <= chunks * chunk_terms; ++n, own += orders, other += orders, power *= cosine) {
      const Eigen::Vector4d scaled = Eigen::Map<const Eigen::Array4d>(other) * power;
      POPGRAD_UNROLL
      for (Index a = 0; a < orders; ++a) transposed.col(a) += scaled * own[a];
    }
    return smooth_moments(pair, Need::hessian, [&](int a, int b) { return static_cast<Scalar>(transposed(b, a)); });
  }

 private:
  DerivativeSeries<Vec> students_;
  const DerivativeSeries<Vec>& teachers_;
  double tolerance_;
};

}  // namespace popgrad::detail
