/// The error's mean and mean square, given the pre-activations of two students.
///
/// Those fix two coordinates x of the input. Then z_p = μ_p(x) + s_p ξ_p for standard ξ_p with correlations ρ_pq, and
/// by Mehler's formula Cov(σ(z_p), σ(z_q)) = Σ_{n≥1} ρⁿ c_n(μ_p) c_n(μ_q). Each neuron's coefficients are functions of
/// one variable, and are tabulated. Parseval's identity bounds what the series leaves out, and where that matters the
/// pair is integrated over ξ_p instead.
#pragma once

#include <optional>

#include "popgrad/kernel/pair/ramp.hpp"
#include "popgrad/sgd/averages/error_averages.hpp"
#include "popgrad/sgd/averages/neuron_table.hpp"
#include "popgrad/sgd/overlaps.hpp"

namespace popgrad::detail {

/// A law with a table for each of its neurons.
template <class Real>
struct TabulatedLaw {
  const ErrorLaw<Real>& law;
  const AnyActivation<Real>& student;
  const AnyActivation<Real>& teacher;
  Vector<Real> norms = column_norms(law.neurons);
  std::vector<NeuronTable<Real>> tables;
  Real reach = 0;      ///< the radius of the ball to which the inputs are cut
  Real scale = 0;      ///< the sum of the sizes of the error's terms
  Real roughness = 0;  ///< the rounding of a user's activation, if it exceeds that of the tables

  TabulatedLaw(const ErrorLaw<Real>& of, const AnyActivation<Real>& own, const AnyActivation<Real>& other)
      : law(of), student(own), teacher(other), scale(std::abs(of.constant)) {
    std::vector<Extent<Real>> extents;
    for (Index p = 0; p < norms.size(); ++p) {
      reach = std::max(reach, extents.emplace_back(activation(p), law.means(p), norms(p)).reach);
    }
    for (Index p = 0; p < norms.size(); ++p) {
      const NeuronTable<Real>& table = tables.emplace_back(activation(p), law.means(p), norms(p), extents[p], reach);
      scale += std::abs(law.top(p)) * table.value_scale();
      roughness = std::max(roughness, table.sharp().pieces.roughness());
    }
  }

  const AnyActivation<Real>& activation(Index p) const { return p < law.students ? student : teacher; }

  /// E[e − constant].
  Real mean_output() const {
    Real sum = 0;
    for (Index p = 0; p < norms.size(); ++p) {
      Real rows[NeuronTable<Real>::first_coefficient];
      tables[p].set_moments(law.means(p), norms(p), 0, rows);
      sum += law.top(p) * rows[NeuronTable<Real>::mean_row];
    }
    return sum;
  }
};

template <class Real>
class ConditionalError {
 public:
  /// x₀ is along student i, and x₁ in its plane with student k. The two may be the same.
  ConditionalError(const TabulatedLaw<Real>& all, Real constant, Index i, Index k, bool needs_square)
      : all_(all), law_(all.law), constant_(constant), students_{i, k}, count_(law_.top.size()), tails_(count_) {
    std::vector<Index> order{i};
    if (k != i) order.push_back(k);
    for (Index p = 0; p < count_; ++p) {
      if (p != i && p != k) order.push_back(p);
    }
    Matrix<Real> neurons(law_.neurons.rows(), count_);
    for (Index n = 0; n < count_; ++n) neurons.col(n) = law_.neurons.col(order[n]);
    const Matrix<Real> triangle = padded(triangular_coordinates(neurons), count_ + 2);
    neurons.resizeLike(triangle);
    for (Index n = 0; n < count_; ++n) neurons.col(order[n]) = triangle.col(n);
    loadings_ = neurons.topRows(2);
    const Polar<Real> rest = polar(Matrix<Real>(neurons.bottomRows(count_)));
    blurs_ = rest.norms;
    for (Index p = 0; p < count_; ++p) {
      if (blurs_(p) <= 64 * epsilon<Real>() * all_.norms(p)) blurs_(p) = 0;
    }
    if (needs_square) set_pairs(rest.directions);

    for (Index p = 0; p < count_; ++p) {
      const NeuronTable<Real>& table = all_.tables[p];
      tables_.push_back(blurs_(p) > 0 ? table.blurred(known(p), blurs_(p), coefficients_).pieces
                                      : table.sharp().pieces);
    }
    rows_.setZero(powers_.size() > 0 ? powers_.rows() : Table::sharp_width, count_);
  }

  /// μ_p = mean + loadings(0, p) x₀ + loadings(1, p) x₁.
  const Matrix<Real>& loadings() const { return loadings_; }
  Real blur(Index p) const { return blurs_(p); }

  /// The conditional means at the x last set: of σ(z_p), σ′(z_p), e and e².
  Real value(Index p) const { return rows_(Table::mean_row, p); }
  Real slope(Index p) const { return rows_(Table::slope_row, p); }
  Real error() const { return error_; }
  Real square() const { return square_; }

  /// `density` is exp(−|x|²/2). The square needs its digits in proportion to that, and to the two students' σ′².
  void set(Real x0, Real x1, Real density) {
    const auto centre = [&](Index p) { return law_.means(p) + loadings_(0, p) * x0 + loadings_(1, p) * x1; };
    error_ = constant_;
    square_ = 0;
    for (Index p = 0; p < count_; ++p) {
      Real* const rows = &rows_(0, p);
      const Real top = law_.top(p);
      tables_[p].at(centre(p), rows);
      error_ += top * rows[Table::mean_row];
      square_ += top * top * rows[Table::variance_row];
      if (!pairs_.empty() && blurs_(p) > 0) tails_[p] = std::abs(rows[Table::variance_row] - series(0, p, p));
    }
    square_ += error_ * error_;
    for (Pair& pair : pairs_) square_ += pair.factor * (pair.covariance = series(pair.column, pair.p, pair.q));

    const auto steepness = [&](Index i) { return std::abs(slope(i)) / all_.tables[i].slope_scale(); };
    const Real steepest = std::fmax(steepness(students_[0]), steepness(students_[1]));
    const Real allowed = (Real(1e-10) * std::abs(square_) + Real(table_tolerance / 4) * all_.scale * all_.scale) /
                         (density * steepest * steepest);
    for (Pair& pair : pairs_) {
      if (!(pair.doubt * std::sqrt(tails_[pair.p]) * std::sqrt(tails_[pair.q]) > allowed)) continue;
      const Real product = mean_product(pair, centre(pair.p), centre(pair.q), allowed / std::abs(pair.factor));
      square_ += pair.factor * (product - value(pair.p) * value(pair.q) - pair.covariance);
    }
  }

 private:
  using Table = NeuronTable<Real>;
  using Vec = Lanes<Real>;
  static constexpr Index most_coefficients = 29;

  struct Pair {
    Index p;
    Index q;
    Index column;  ///< of `powers_`
    Angle<Real> angle;
    Real factor;     ///< 2 top(p) top(q)
    Real doubt = 0;  ///< |factor| times the first power of |ρ| that is left out
    Real covariance = 0;
    std::optional<SmoothTable<Real>> other{};  ///< of neuron q, blurred by what ξ_p leaves unknown
  };

  /// The deviation of μ_p.
  Real known(Index p) const { return std::hypot(loadings_(0, p), loadings_(1, p)); }

  /// Entry n is the norm of what n coefficients leave out, over the neuron's scale, at its mean or at a bend. It only
  /// chooses the length of the series, whose error is then bounded at each node.
  Vector<Real> typical_tails(Index p) const {
    const Table& table = all_.tables[p];
    Vector<Real> tails = Vector<Real>::Zero(most_coefficients);
    std::vector<Bend<Real>> places = table.bends();
    places.push_back({law_.means(p), 0});
    for (const Bend<Real>& bend : places) {
      if (std::abs(bend.place - law_.means(p)) > all_.reach * all_.norms(p)) continue;
      Real rows[Table::first_coefficient + most_coefficients];
      table.set_moments(bend.place, blurs_(p), most_coefficients, rows);
      Real left = rows[Table::variance_row];
      for (Index n = 0; n < most_coefficients && left > 0; ++n) {
        tails(n) = std::max(tails(n), std::sqrt(left) / table.value_scale());
        left -= rows[Table::first_coefficient + n] * rows[Table::first_coefficient + n];
      }
    }
    return tails;
  }

  void set_pairs(const Matrix<Real>& directions) {
    Matrix<Real> tails(most_coefficients, count_);
    for (Index p = 0; p < count_; ++p) {
      if (blurs_(p) == 0) continue;
      tails.col(p) = typical_tails(p);
      for (Index q = 0; q < p; ++q) {
        const Real factor = 2 * law_.top(p) * law_.top(q);
        if (factor == 0 || blurs_(p) == 0 || blurs_(q) == 0) continue;
        const auto column = static_cast<Index>(pairs_.size()) + 1;
        pairs_.push_back({p, q, column, angle_between(directions.col(p), directions.col(q)), factor});
        const Real cosine = std::abs(pairs_.back().angle.cosine);
        while (coefficients_ < most_coefficients &&
               std::pow(cosine, coefficients_ + 1) * tails(coefficients_, p) * tails(coefficients_, q) > 1e-14) {
          ++coefficients_;
        }
      }
    }
    powers_.setZero(round_up(Table::first_coefficient + coefficients_, Vec::size),
                    static_cast<Index>(pairs_.size()) + 1);
    powers_.col(0).segment(Table::first_coefficient, coefficients_).setOnes();
    for (Pair& pair : pairs_) {
      Real power = pair.angle.cosine;
      for (Index n = 0; n < coefficients_; ++n, power *= pair.angle.cosine) {
        powers_(Table::first_coefficient + n, pair.column) = power;
      }
      pair.doubt = std::abs(pair.factor * power);
    }
  }

  Real series(Index column, Index p, Index q) const {
    const Real* const powers = &powers_(0, column);
    const Real* const own = &rows_(0, p);
    const Real* const other = &rows_(0, q);
    Vec sum = Vec::all(0);
    for (Index n = 0; n < powers_.rows(); n += Vec::size) {
      sum = multiply_add(Vec::load(own + n) * Vec::load(other + n), Vec::load(powers + n), sum);
    }
    return sum.sum();
  }

  /// E[σ(z_p) σ(z_q)] given x, to the error `allowed`.
  Real mean_product(Pair& pair, Real centre, Real other_centre, Real allowed) {
    const NeuronPair<Real> both{blurs_(pair.p),    centre,         blurs_(pair.q), other_centre,
                                pair.angle.cosine, pair.angle.sine};
    const AnyActivation<Real>& sigma = all_.activation(pair.p);
    if (sigma.is_homogeneous() && &sigma == &all_.activation(pair.q)) return ramp_pair(both, sigma.ramp.leak).value();

    if (!pair.other)
      pair.other = all_.tables[pair.q].blurred(std::hypot(known(pair.q), both.along()), both.across(), 0);
    const SmoothTable<Real>& own = all_.tables[pair.p].sharp();
    const Real size = all_.tables[pair.p].value_scale() * all_.tables[pair.q].value_scale();
    const Real depth = std::clamp<Real>(std::log(size / allowed), 8, rule_.full_depth);
    // Bounded activations have the reach 7.5, and what they add to it is for their growth.
    rule_.set(std::sqrt(2 * depth) + all_.reach - 7, depth,
              {{own, centre, both.norm}, {*pair.other, other_centre, both.along()}});
    Real sum = 0;
    for (std::size_t n = 0; n < rule_.nodes.size(); ++n) {
      Real first[Table::sharp_width];
      Real second[Table::sharp_width];
      own.pieces.at(centre + both.norm * rule_.nodes[n], first);
      pair.other->pieces.at(other_centre + both.along() * rule_.nodes[n], second);
      sum += rule_.weights[n] * first[Table::mean_row] * second[Table::mean_row];
    }
    return sum;
  }

  const TabulatedLaw<Real>& all_;
  const ErrorLaw<Real>& law_;
  Real constant_;
  std::array<Index, 2> students_;
  Index count_;
  Matrix<Real> loadings_;
  Vector<Real> blurs_;  ///< s_p
  Index coefficients_ = 0;
  std::vector<Piecewise<Real>> tables_;
  std::vector<Pair> pairs_;
  Matrix<Real> powers_;      ///< ρⁿ beside a table's rows: for ρ = 1, and then for each pair
  Matrix<Real> rows_;        ///< of each neuron's table, at x
  std::vector<Real> tails_;  ///< Σ c_n² beyond the last coefficient
  NormalRule<Real> rule_;
  Real error_ = 0;
  Real square_ = 0;
};

}  // namespace popgrad::detail
