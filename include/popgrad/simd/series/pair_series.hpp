/// Mehler's series for a vector of students against a set of partners. On Duals it gives the sums' derivatives too.
///
/// With the partners' masses m_qn = top_q c_qn, student i sees R_n = Σ_q m_qn ρ_iqⁿ. All pairs advance by one chunk at
/// a time, and a partner drops out once the bound on its tail is below the tolerance in every lane.
#pragma once

#include "popgrad/simd/series/hermite_series.hpp"
#include "popgrad/simd/strips.hpp"

namespace popgrad::detail {

/// The means of σ, ℓσ′ and ℓ²σ″ at a student's pre-activation, times a sum of partners.
template <class Number>
struct StudentMeans {
  Number value;
  Number slope;
  Number bend;
};

/// `Own` and `Masses` address coefficients in the layout of a HermiteSeries: each is a pointer, or a Dual of pointers.
template <class Vec, class Own>
class PairSeries {
 public:
  using Number = decltype(load_at<Vec>(std::declval<Own>(), 0));

  /// For the students from `first` on. `factor` multiplies the weights that `add` leaves in the strip.
  PairSeries(const HermiteSeries<Vec>& students, Own own, Index first, const Number& factor, double tolerance)
      : students_(students),
        own_(own),
        place_(students.place(first)),
        first_(first),
        factor_(factor),
        tolerance_(tolerance) {}

  const StudentMeans<Number>& means() const { return means_; }

  /// Adds a partner that is a constant.
  void add_constant(const Number& constant) { add_term(0, constant, means_); }

  /// Adds `count` partners, and leaves factor · Σ n c_n m_qn ρⁿ⁻¹ in the strip. A pair whose series is too short is
  /// left out, if |ρ| > safe_cosine, and reported by leave_out(lane, q).
  template <class Masses, class LeaveOut>
  void add(const HermiteSeries<Vec>& partners, Index count, const Masses masses, const StripColumn<Vec>& column,
           double safe_cosine, const LeaveOut& leave_out) {
    thread_local Storage storage;
    if (storage.active.size() < static_cast<std::size_t>(count)) {
      storage.pairs.resize(count);
      storage.active.resize(count);
    }
    const Index chunks = std::min(students_.chunks(), partners.chunks());
    const auto [cosines, weights] = views_of(column);
    Pair* const pairs = storage.pairs.data();
    Index* const active = storage.active.data();

    Number constants[2] = {zero(), zero()};
    for (Index q = 0, terms = partners.terms(); q < count; ++q) {
      Number cosine = load_at<Vec>(cosines, q * stride);
      Vec kept = Vec::all(1);
      if (any_less(Vec::all(safe_cosine), abs(value_of(cosine)))) {
        kept = converging(value_of(cosine), chunks, partners.tails(chunks)[q], q, leave_out);
      }
      const Index place = HermiteSeries<Vec>::place(q, terms);
      pairs[q].cosine = cosine;
      pairs[q].power = constant_as<Number>(kept);
      pairs[q].place = place;
      active[q] = q;
      store_at(weights, q * stride, zero());
      constants[0] = std::exchange(
          constants[1], multiply_add(broadcast_at<Vec>(masses, place), constant_as<Number>(kept), constants[0]));
    }
    add_constant(constants[0] + constants[1]);
    for (Index chunk = 0; chunk < chunks && count > 0; ++chunk) {
      add_chunk(chunk, masses, partners.tails(chunk + 1), pairs, active, count, weights);
      // In a loop of its own, so that no load above waits for the address of these stores.
      Index remaining = 0;
      for (Index n = 0; n < count; ++n) {
        const Index q = active[n];
        active[remaining] = q;
        remaining += pairs[q].is_active;
      }
      count = remaining;
    }
  }

 private:
  static constexpr Index stride = StripColumn<Vec>::stride;
  static constexpr bool moves = !std::is_same_v<Number, Vec>;

  struct Pair {
    Number cosine;
    Number power;  ///< ρ^(8j) after j chunks, and zero in a lane that has dropped out
    Index place;   ///< of the partner's masses
    Index is_active;
  };

  struct Storage {
    std::vector<Pair> pairs;
    std::vector<Index> active;
  };

  static POPGRAD_INLINE Number zero() { return constant_as<Number>(Vec::all(0)); }

  /// The change of weight · f_q is weight.change · f_q + weight.value · v_q, so the two parts change places.
  static auto views_of(const StripColumn<Vec>& column) {
    if constexpr (moves) {
      return std::pair{Dual<double*>{column.cosines, column.changes}, Dual<double*>{column.changes, column.cosines}};
    } else {
      return std::pair{column.cosines, column.cosines};
    }
  }

  POPGRAD_INLINE Number coefficient(Index n) const { return load_at<Vec>(own_, place_ + n * Vec::size); }

  POPGRAD_INLINE void add_term(Index n, const Number& sum, StudentMeans<Number>& means) const {
    const Number once = Vec::all(roots_[n + 1]) * sum;
    means.value = multiply_add(coefficient(n), sum, means.value);
    means.slope = multiply_add(coefficient(n + 1), once, means.slope);
    means.bend = multiply_add(coefficient(n + 2), Vec::all(roots_[n + 2]) * once, means.bend);
  }

  /// 1 in the lanes whose series converges within `chunks`, and 0 in the others.
  template <class LeaveOut>
  EIGEN_DONT_INLINE Vec converging(const Vec& cosine, Index chunks, double partner_tail, Index q,
                                   const LeaveOut& leave_out) const {
    Vec rest = Vec::load(students_.tails(chunks) + first_) * Vec::all(partner_tail);
    Vec power = cosine;
    for (Index exponent = chunks * chunk_terms; exponent > 0; exponent /= 2) {
      if (exponent % 2 == 1) rest = rest * power;
      power = power * power;
    }
    const Vec kept = if_less(Vec::all(tolerance_), rest, Vec::all(0), Vec::all(1));
    double lanes[Vec::size];
    kept.store(lanes);
    for (Index lane = 0; lane < Vec::size; ++lane) {
      if (lanes[lane] == 0) leave_out(lane, q);
    }
    return kept;
  }

  template <class Masses, class Weights>
  POPGRAD_INLINE void add_chunk(Index chunk, const Masses masses, const double* partner_tails, Pair* pairs,
                                const Index* active, Index count, const Weights weights) {
    const Index first = chunk * chunk_terms + 1;
    Number slopes[chunk_terms];
    Number sums[chunk_terms];
    POPGRAD_UNROLL
    for (int k = 0; k < chunk_terms; ++k) {
      slopes[k] = (Vec::all(static_cast<double>(first + k)) * factor_) * coefficient(first + k);
      sums[k] = zero();
    }
    const Vec tail = Vec::load(students_.tails(chunk + 1) + first_);
    const Vec tolerance = Vec::all(tolerance_);
    for (Index n = 0; n < count; ++n) {
      const Index q = active[n];
      Pair& pair = pairs[q];
      const Index place = pair.place + first * Vec::size;
      const Number cosine = pair.cosine;
      const Number square = cosine * cosine;
      // Two terms share each power, which saves products and halves the chains of dependent ones.
      Number power = pair.power;
      Number weight = load_at<Vec>(weights, q * stride);
      Number next_weight = zero();
      POPGRAD_UNROLL
      for (int k = 0; k < chunk_terms; k += 2) {
        const Number term = broadcast_at<Vec>(masses, place + k * Vec::size) * power;
        sums[k] = multiply_add(term, cosine, sums[k]);
        weight = multiply_add(term, slopes[k], weight);
        const Number next = broadcast_at<Vec>(masses, place + (k + 1) * Vec::size) * power;
        sums[k + 1] = multiply_add(next, square, sums[k + 1]);
        next_weight = multiply_add(next, slopes[k + 1], next_weight);
        power = power * square;
      }
      store_at(weights, q * stride, multiply_add(next_weight, cosine, weight));
      const Vec rest = value_of(power) * (tail * Vec::all(partner_tails[q]));
      pair.power = if_less(tolerance, rest, power, zero());
      pair.is_active = any_less(tolerance, rest) ? 1 : 0;
    }
    StudentMeans<Number> means{zero(), zero(), zero()};
    POPGRAD_UNROLL
    for (int k = 0; k < chunk_terms; ++k) add_term(first + k, sums[k], means);
    means_ = {means_.value + means.value, means_.slope + means.slope, means_.bend + means.bend};
  }

  const HermiteSeries<Vec>& students_;
  Own own_;
  Index place_;
  Index first_;
  Number factor_;
  double tolerance_;
  const double* roots_ = square_roots();
  StudentMeans<Number> means_{zero(), zero(), zero()};
};

}  // namespace popgrad::detail
