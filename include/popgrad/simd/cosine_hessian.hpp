/// The Hessian times a direction for neurons without biases, whose overlap is m m′ κ(f·f′) with f = u/ℓ.
///
/// The gradient in u_i is (m_i/ℓ_i) Σ_q m_q [other(f_i·f_q) f_q + self(f_i·f_q) f_i], as in tile.hpp. This is its
/// derivative. A move du changes ℓ by the share t = f·v, and f by v − t f, where v = du/ℓ.
#pragma once

#include <optional>

#include "popgrad/simd/erf_lanes.hpp"
#include "popgrad/simd/strips.hpp"

namespace popgrad::detail {

template <class Vec>
struct MovingPull {
  Dual<Vec> other;  ///< κ′
  Dual<Vec> self;
  Vec value;  ///< κ
};

/// The ramp with the slope `leak` below zero: ℓ = |u|, m = a ℓ and κ = (1 − leak)² h(θ)/2π + leak cos θ.
template <class Scalar>
struct RampCurvature {
  static constexpr bool is_homogeneous = true;
  Scalar leak;

  /// `gap` is 1 − |cos θ|. The terms in 1/sin θ sum to a multiple of sin θ, so they are left out where that is
  /// rounding.
  template <class Vec>
  POPGRAD_INLINE MovingPull<Vec> pull(const Dual<Vec>& cosine, const Vec& gap, bool /*with_value*/) const {
    const Vec factor = Vec::all((1 - leak) * (1 - leak) / (2 * pi<Scalar>()));
    const auto [angle, sine] = ReluTileKernel<Scalar>::pull(cosine.value, gap);
    const Vec turn = if_less(Vec::all(8 * epsilon<Scalar>()), sine, factor * cosine.change / sine, Vec::all(0));
    const Vec other = multiply_add(factor, angle, Vec::all(leak));
    const Vec self = factor * sine;
    return {{other, turn}, {self, Vec::all(0) - cosine.value * turn}, multiply_add(cosine.value, other, self)};
  }
};

/// Erf: ℓ = √(1 + |u|²), m = a and κ = (2/π) asin c.
struct ErfCurvature {
  static constexpr bool is_homogeneous = false;

  template <class Vec>
  POPGRAD_INLINE MovingPull<Vec> pull(const Dual<Vec>& c, const Vec& /*gap*/, bool with_value) const {
    const Vec factor = Vec::all(2 / pi<typename Vec::Scalar>());
    const Vec slope = ErfSlopeLanes::pull(c.value).other;
    const Vec other = factor * slope;
    const Vec turn = other * slope * slope * c.change;
    return {{other, c.value * turn},
            {Vec::all(0) - c.value * other, Vec::all(0) - turn},
            with_value ? factor * arcsine(c.value) : Vec::all(0)};
  }
};

template <class Curvature, class Vec>
class CosineHessian {
 public:
  using Scalar = typename Vec::Scalar;

  /// Packs the students and their `moves`: d rows for the weights, and one more if the top weights move too.
  /// Returns false unless each student's ℓ² is at most `largest_square`, and no square has left the normal range.
  template <class Top>
  bool set(const MatrixView<Scalar>& students, const Top& top, const MatrixView<Scalar>& moves, Scalar largest_square) {
    const Index d = students.rows();
    with_top_ = moves.rows() > d;
    numbers_.setZero(round_up(students.cols(), Vec::size), columns);
    bool is_usable = true;
    students_.assign(students, [&](Index /*i*/, Scalar squared_norm) {
      const Scalar square = Curvature::is_homogeneous ? squared_norm : 1 + squared_norm;
      is_usable = is_usable && is_plain_square(square) && square <= largest_square;
      return TileScaling<Scalar>{1, 1 / Eigen::numext::sqrt(square), 1};
    });
    moves_.assign(moves.topRows(d), [&](Index i, Scalar squared_norm) {
      const auto move = moves.col(i).head(d);
      is_usable = is_usable && (is_plain_square(squared_norm) || largest_entry(move) == 0);
      const Scalar shrink = students_.scaling(i).shrink;
      const Scalar stretch = pairwise_dot(students.col(i), move) * shrink * shrink;
      const Scalar unit = Curvature::is_homogeneous ? 1 / shrink : 1;
      const Scalar unit_change = Curvature::is_homogeneous ? unit * stretch : 0;
      const Scalar top_change = with_top_ ? moves(d, i) : 0;
      const Scalar lever = Curvature::is_homogeneous ? 1 : shrink;
      numbers_.row(i) << stretch, unit, unit_change, top(i) * unit, top_change * unit + top(i) * unit_change,
          top(i) * lever, (Curvature::is_homogeneous ? top_change : top_change - top(i) * stretch) * lever;
      return TileScaling<Scalar>{1, shrink, 1};
    });
    return is_usable;
  }

  /// `teachers` are packed with their masses. `result` has the shape of the moves.
  void write(const Curvature& curvature, const TileNeurons<Vec>& teachers, Matrix<Scalar>& result) const {
    const auto kernel = [&](Index first, StripColumn<Vec> with_students, StripColumn<Vec> with_teachers) {
      Sums sums{zero(), zero()};
      add_partners<true>(curvature, first, students_, with_students, sums);
      add_partners<false>(curvature, first, teachers, with_teachers, sums);
      Scalar top[Vec::size];
      (load_at<Vec>(pair_of(units), first) * sums.value).change.store(top);
      for (Index i = first; with_top_ && i < std::min<Index>(first + Vec::size, students_.count()); ++i) {
        result(result.rows() - 1, i) = top[i - first];
      }
      const Dual<Vec> self = load_at<Vec>(pair_of(factors), first) * sums.self;
      return OwnWeights<Vec>{self.change - self.value * Vec::load(&numbers_(first, stretches)), self.value};
    };
    Strips<Vec>(students_, teachers, &moves_).sum(32, kernel, result.data(), result.rows());
  }

 private:
  static constexpr Index stride = StripColumn<Vec>::stride;

  /// The columns of `numbers_`: t, and then m/a, m and m/ℓ, each followed by its change.
  static constexpr Index stretches = 0, units = 1, masses = 3, factors = 5, columns = 7;

  struct Sums {
    Dual<Vec> self;
    Dual<Vec> value;
  };

  static Dual<Vec> zero() { return {Vec::all(0), Vec::all(0)}; }

  Dual<const Scalar*> pair_of(Index column) const { return {&numbers_(0, column), &numbers_(0, column + 1)}; }

  /// 1 − |cos θ| as half the squared chord to the nearer of ±f_q, which gives θ to a few ε however small it is.
  Vec gap_by_chord(Index first, const TileNeurons<Vec>& partners, Index q, const Vec& cosine) const {
    constexpr Index slice = 64;
    const ConstPanels<Vec> own = students_.directions().from(0, first);
    const ConstPanels<Vec> other = partners.directions().from(0, q);
    const Vec side = times_sign(Vec::all(-1), cosine);
    const Index d = partners.dimension();
    Vec total = Vec::all(0);
    for (Index start = 0; start < d; start += slice) {
      Vec sums[2] = {Vec::all(0), Vec::all(0)};
      for (Index k = start; k < std::min(d, start + slice); ++k) {
        const Vec chord =
            multiply_add(side, Vec::all(other.data[k * other.row_stride]), Vec::load(own.data + k * own.row_stride));
        sums[0] = std::exchange(sums[1], multiply_add(chord, chord, sums[0]));
      }
      total = total + (sums[0] + sums[1]);
    }
    return total * Vec::all(0.5);
  }

  template <bool are_students>
  void add_partners(const Curvature curvature, Index first, const TileNeurons<Vec>& partners,
                    const StripColumn<Vec> column, Sums& totals) const {
    const Scalar* const stretch = &numbers_(0, stretches);
    const Dual<const Scalar*> student_masses = pair_of(masses);
    const Vec own_stretch = Vec::load(stretch + first);
    const Dual<Vec> factor = load_at<Vec>(pair_of(factors), first);
    const bool with_top = with_top_;
    Sums sums = totals;
    for (Index q = 0, count = partners.count(); q < count; ++q) {
      Vec cosine = Vec::load(column.cosines + q * stride);
      Vec gap = Vec::all(1) - abs(cosine);
      if (Curvature::is_homogeneous && any_less(gap, Vec::all(0x1p-5))) {
        gap = if_less(gap, Vec::all(0x1p-5), gap_by_chord(first, partners, q, cosine), gap);
        cosine = times_sign(Vec::all(1) - gap, cosine);
      }
      const Vec both = are_students ? own_stretch + Vec::all(stretch[q]) : own_stretch;
      const Dual<Vec> moving{cosine, Vec::load(column.changes + q * stride) - cosine * both};
      const MovingPull<Vec> pull = curvature.pull(moving, gap, with_top);
      const auto add = [&](const auto& mass) {
        sums.self = multiply_add(mass, pull.self, sums.self);
        if (with_top) sums.value = multiply_add(mass, {pull.value, pull.other.value * moving.change}, sums.value);
      };
      if constexpr (are_students) {
        const Dual<Vec> mass = broadcast_at<Vec>(student_masses, q);
        const Dual<Vec> weight = mass * (factor * pull.other);
        add(mass);
        (weight.change - weight.value * Vec::all(stretch[q])).store(column.cosines + q * stride);
        weight.value.store(column.changes + q * stride);
      } else {
        add(Vec::all(partners.masses()[q]));
        (factor * pull.other).change.store(column.cosines + q * stride);
      }
    }
    totals = sums;
  }

  TileNeurons<Vec> students_;
  TileNeurons<Vec> moves_;
  Matrix<Scalar> numbers_;
  bool with_top_ = false;
};

/// The product, or nothing where `CosineHessian::set` declines or a sum overflows.
template <class Curvature, class Vec, class Top, class Scalar = typename Vec::Scalar>
std::optional<Matrix<Scalar>> tiled_hessian_times(const Curvature& curvature, const MatrixView<Scalar>& students,
                                                  const Top& top, const TileNeurons<Vec>& teachers,
                                                  const MatrixView<Scalar>& moves, Scalar largest_square) {
  thread_local CosineHessian<Curvature, Vec> hessian;
  if (students.cols() == 0 || !hessian.set(students, top, moves, largest_square)) return std::nullopt;
  Matrix<Scalar> product(moves.rows(), moves.cols());
  hessian.write(curvature, teachers, product);
  if (!is_finite(product.sum())) return std::nullopt;
  return product;
}

}  // namespace popgrad::detail
