/// A standardised network, packed for the strips and expanded in Hermite polynomials.
#pragma once

#include "popgrad/landscape/network.hpp"
#include "popgrad/landscape/series/expansion.hpp"
#include "popgrad/simd/dual.hpp"
#include "popgrad/simd/tile_neurons.hpp"

namespace popgrad::detail {

template <class Vec>
class ExpandedNetwork {
 public:
  /// Its top weights count times `sign`. Returns false if a norm is out of range, or σ cannot be expanded.
  template <class Scalar>
  bool assign(const Network<Scalar>& network, double sign, const Expansion<Vec>& expansion, Need need,
              const SeriesGoal& goal) {
    const Index count = network.top.size();
    const Index padded = round_up(count, Vec::size);
    for (auto* each : {&lengths_, &squared_norms_, &biases_, &top_}) each->resize(padded);
    bool is_usable = true;
    const MatrixView<double> weights = network.weights.template cast<double>();
    neurons_.assign(weights, [&](Index p, double square) {
      const bool has_length = square > 0x1p-300 || expansion.least_length > 0;
      is_usable = is_usable && square < 0x1p300 && (has_length || weights.col(p).isZero(0));
      squared_norms_[p] = square;
      lengths_[p] = has_length ? std::max(Eigen::numext::sqrt(square), expansion.least_length) : 1;
      biases_[p] = network.biases(p);
      top_[p] = sign * network.top(p);
      return TileScaling<double>{1, 1 / lengths_[p], 1};
    });
    if (!is_usable) return false;
    for (Index p = count; p < padded; ++p) {
      for (auto* each : {&lengths_, &squared_norms_, &biases_}) (*each)[p] = (*each)[count - 1];
      top_[p] = 0;
    }
    try {
      expansion.expand({count, lengths_.data(), squared_norms_.data(), biases_.data()}, need, goal, series_);
    } catch (const QuadratureFailure&) {
      return false;  // the sums over pairs name the neurons at fault
    }
    masses_.resize(std::max(masses_.size(), series_.size()));
    for_each_term(0, [&](Index first, Index /*n*/, Index place) {
      (Vec::load(&top_[first]) * Vec::load(series_.data() + place)).store(&masses_[place]);
    });
    return true;
  }

  /// Sets the derivative of everything along `moves`, which are standard columns. The lengths stay fixed.
  void set_moves(const MatrixView<double>& weights, const MatrixView<double>& moves) {
    const Index d = weights.rows();
    for (auto* each : {&top_changes_, &shifts_, &stretches_}) each->assign(top_.size(), 0);
    moves_.assign(moves.topRows(d), [&](Index p, double /*squared_norm*/) {
      const double shrink = neurons_.scaling(p).shrink;
      top_changes_[p] = moves(d, p);
      shifts_[p] = moves(d + 1, p) * shrink;
      stretches_[p] = weights.col(p).dot(moves.col(p).head(d)) * shrink * shrink;
      return TileScaling<double>{1, shrink, 1};
    });
    for (auto* each : {&changes_, &mass_changes_}) each->resize(std::max(each->size(), series_.size()));
    const double* const roots = square_roots();
    for_each_term(2, [&](Index first, Index n, Index place) {
      const double* const c = series_.data() + place;
      const Vec stretch = Vec::load(&stretches_[first]) * Vec::all(roots[n + 2]) * Vec::load(c + 2 * Vec::size);
      const Vec change =
          multiply_add(Vec::load(&shifts_[first]), Vec::load(c + Vec::size), stretch) * Vec::all(roots[n + 1]);
      change.store(&changes_[place]);
      multiply_add(Vec::load(&top_[first]), change, Vec::load(&top_changes_[first]) * Vec::load(c))
          .store(&mass_changes_[place]);
    });
  }

  Index count() const { return neurons_.count(); }
  const TileNeurons<Vec>& neurons() const { return neurons_; }
  const TileNeurons<Vec>& moves() const { return moves_; }
  const HermiteSeries<Vec>& series() const { return series_; }
  const double* lengths() const { return lengths_.data(); }

  /// Each of these is a pointer, or with `moving` a Dual of pointers.
  template <bool moving = false>
  auto top() const {
    return with_change<moving>(top_.data(), top_changes_.data());
  }

  template <bool moving = false>
  auto coefficients() const {
    return with_change<moving>(series_.data(), changes_.data());
  }

  /// The coefficients times the top weights.
  template <bool moving = false>
  auto masses() const {
    return with_change<moving>(masses_.data(), mass_changes_.data());
  }

  /// The mean of the network, less its output bias.
  double mean() const { return sum_of_first(masses_); }
  double mean_change() const { return sum_of_first(mass_changes_); }

 private:
  template <bool moving>
  static auto with_change(const double* values, [[maybe_unused]] const double* changes) {
    if constexpr (moving) {
      return Dual<const double*>{values, changes};
    } else {
      return values;
    }
  }

  /// Visits the terms that are summed, and `extra` more, for each vector of neurons.
  template <class Visit>
  POPGRAD_INLINE void for_each_term(Index extra, const Visit& visit) {
    const Index last = series_.chunks() * chunk_terms + extra;
    for (Index first = 0; first < count(); first += Vec::size) {
      for (Index n = 0, place = series_.place(first); n <= last; ++n, place += Vec::size) visit(first, n, place);
    }
  }

  double sum_of_first(const AlignedBuffer<double>& terms) const {
    double sum = 0;
    for (Index p = 0; p < count(); ++p) sum += terms[series_.place(p)];
    return sum;
  }

  TileNeurons<Vec> neurons_;
  AlignedBuffer<double> lengths_, squared_norms_, biases_, top_;
  HermiteSeries<Vec> series_;
  AlignedBuffer<double> masses_;

  TileNeurons<Vec> moves_;
  AlignedBuffer<double> top_changes_, shifts_, stretches_;
  AlignedBuffer<double> changes_, mass_changes_;
};

}  // namespace popgrad::detail
