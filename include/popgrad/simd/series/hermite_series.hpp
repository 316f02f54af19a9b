/// The Hermite series of a network's neurons, a neuron in each lane.
///
/// A neuron (u, b) has a length ℓ ≥ |u|, which is |u| unless that is tiny, and the coefficients
/// c_n = ℓⁿ E σ⁽ⁿ⁾(u·x + b)/√n!. By Mehler's formula a pair has E[σ σ′] = Σ c_n c′_n ρⁿ, where ρ = u·u′/ℓℓ′.
/// Since ∂c_n/∂b = √(n + 1) c_{n+1}/ℓ and ∂/∂|u|² = ½ ∂²/∂b², the one sequence also gives every derivative.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "popgrad/simd/lanes.hpp"

namespace popgrad::detail {

/// The terms after the constant one are summed in chunks of this many.
inline constexpr Index chunk_terms = 8;
inline constexpr Index most_chunks = 640;

/// Room for the coefficients of so many chunks, and for the later ones that derivatives need.
constexpr Index stored_terms(Index chunks) { return chunk_terms * (chunks + 1) + 2; }

/// The factor by which a chunk lowers rⁿ, from r².
template <class Number>
POPGRAD_INLINE Number decay_per_chunk(const Number& square) {
  static_assert(chunk_terms == 8);
  const Number fourth = square * square;
  return fourth * fourth;
}

/// √n.
inline const double* square_roots() {
  static const std::vector<double> roots = [] {
    std::vector<double> table(stored_terms(most_chunks) + 1);
    for (std::size_t n = 0; n < table.size(); ++n) table[n] = std::sqrt(static_cast<double>(n));
    return table;
  }();
  return roots.data();
}

/// What an expansion reads of the neurons. Each array is padded to whole vectors.
struct NeuronLaws {
  Index count;
  const double* lengths;
  const double* squared_norms;
  const double* biases;
};

/// How far to expand: until each tail, times the largest tail of any partner, is below the tolerance.
struct SeriesGoal {
  double tolerance;
  Index most_chunks;
  /// The partners' largest tail after each chunk, the last of which holds from there on. The neurons are always their
  /// own partners too.
  const std::vector<double>& partner_tails;
  /// As many as pay if most neurons are too long for `most_chunks`, so that parallel pairs leave the series anyway.
  Index chunks_if_long = most_chunks;

  double partner_tail(Index chunk) const {
    return partner_tails[std::min(static_cast<std::size_t>(chunk), partner_tails.size() - 1)];
  }
};

/// After j chunks, the rest of a pair's series is at most |ρ|^(8j) tail(p, j) tail(q, j), in units of the neurons'
/// size.
template <class Vec>
class HermiteSeries {
 public:
  /// Leaves the entries unset.
  void reshape(Index count, Index chunks) {
    padded_ = round_up(count, Vec::size);
    chunks_ = chunks;
    coefficients_.resize(std::max(coefficients_.size(), size()));
    tails_.resize(static_cast<std::size_t>(padded_ * (chunks + 1)));
  }

  void set_zero() {
    std::fill_n(coefficients_.begin(), size(), 0);
    std::fill(tails_.begin(), tails_.end(), 0);
  }

  Index chunks() const { return chunks_; }
  Index terms() const { return stored_terms(chunks_); }
  std::size_t size() const { return static_cast<std::size_t>(padded_ * terms()); }

  /// Where neuron p starts, in this array or in one of the same layout. Its terms lie Vec::size apart.
  Index place(Index p) const { return place(p, terms()); }

  static Index place(Index p, Index terms) {
    const auto lane = static_cast<Index>(static_cast<std::size_t>(p) % Vec::size);
    return (p - lane) * terms + lane;
  }

  double* data() { return coefficients_.data(); }
  const double* data() const { return coefficients_.data(); }
  double& operator()(Index p, Index n) { return coefficients_[place(p) + n * Vec::size]; }
  double operator()(Index p, Index n) const { return coefficients_[place(p) + n * Vec::size]; }

  /// Of all neurons.
  double* tails(Index chunk) { return tails_.data() + chunk * padded_; }
  const double* tails(Index chunk) const { return tails_.data() + chunk * padded_; }

  double largest_tail(Index chunk) const {
    return padded_ == 0 ? 0 : *std::max_element(tails(chunk), tails(chunk) + padded_);
  }

  /// Makes neuron p one whose weights are zero, from σ and its two derivatives at its bias.
  void set_constant(Index p, double length, double value, double slope, double bend) {
    for (Index n = 0; n < terms(); ++n) (*this)(p, n) = 0;
    for (Index chunk = 0; chunk <= chunks_; ++chunk) tails(chunk)[p] = 0;
    (*this)(p, 0) = value;
    (*this)(p, 1) = length * slope;
    (*this)(p, 2) = length * length * bend / std::sqrt(2.0);
  }

 private:
  Index padded_ = 0;
  Index chunks_ = 0;
  AlignedBuffer<double> coefficients_;
  AlignedBuffer<double> tails_;
};

}  // namespace popgrad::detail
