/// The loss of a residual and its derivatives as sums over pairs of neurons, for any activation and any scalar.
///
/// With r = Σ c_p σ(u_p·x + b_p) + c₀ and x ~ N(0, I),
///
///   J = ½ E r²,    ∇_i J = E[r ∇_i r],    H_ij = E[∇_i r ∇_j rᵀ] + δ_ij E[r ∇_i² r].
///
/// Derivatives come as standard columns: a student's weights, then its top weight, then its bias. Under `UnbiasedRelu`
/// a column holds the weights alone, and no branch depends on a rounded value, so the scalar may be an interval.
#pragma once

#include <vector>

#include "popgrad/core/parallel.hpp"
#include "popgrad/kernel/relu.hpp"
#include "popgrad/landscape/engine/residual.hpp"

namespace popgrad::detail {

/// A standard column's parts along a pair's directions e and n, with its top weight and its bias.
template <class Scalar>
struct PairComponents {
  Scalar e;
  Scalar n;
  Scalar top;
  Scalar bias;
};

/// What one pair adds to a block of the Hessian: `inner.mean` times I in the weights, and a 4 × 4 matrix on the
/// PairComponents.
template <class Scalar>
struct HessianTerm {
  HermiteMoments<Scalar> inner;    ///< between the weights and biases of the two students
  HermiteMoments<Scalar> left{};   ///< between those of the row's student and the top weight of the column's
  HermiteMoments<Scalar> right{};  ///< the other way round
  Scalar tops = Scalar(0);         ///< between the top weights

  template <bool weights_only>
  PairComponents<Scalar> times(const PairComponents<Scalar>& x) const {
    PairComponents<Scalar> y{inner.ss * x.e + inner.st * x.n, inner.st * x.e + inner.tt * x.n, Scalar(0), Scalar(0)};
    if constexpr (!weights_only) {
      y.e += left.s * x.top + inner.s * x.bias;
      y.n += left.t * x.top + inner.t * x.bias;
      y.top = right.s * x.e + right.t * x.n + tops * x.top + right.mean * x.bias;
      y.bias = inner.s * x.e + inner.t * x.n + left.mean * x.top + inner.mean * x.bias;
    }
    return y;
  }
};

/// For each of a residual's first neurons, some of its partners.
using PartnerLists = std::vector<std::vector<Index>>;

/// `PairKernel` is `UnbiasedRelu` or a `ResidualKernel`.
template <class ScalarType, class PairKernel = UnbiasedRelu>
class PairSums {
 public:
  using Scalar = ScalarType;
  static constexpr bool weights_only = std::is_same_v<PairKernel, UnbiasedRelu>;

  /// `depth` is the highest derivative that the pre-activations are asked for. `function` is named in errors.
  explicit PairSums(const Residual<Scalar>& residual, PairKernel kernel = {}, const char* function = "",
                    Need depth = Need::hessian)
      : function_(function),
        kernel_(std::move(kernel)),
        depth_(depth),
        students_(residual.students),
        unit_(weights_only ? safe_unit(residual.neurons) : Scalar(1)),
        neurons_(polar(residual.neurons, unit_)),
        top_(residual.top),
        biases_(residual.biases),
        constant_(residual.constant) {}

  Index students() const { return students_; }
  Index neurons() const { return top_.size(); }
  Index dimension() const { return neurons_.directions.rows(); }

  /// c₀.
  const Scalar& constant() const { return constant_; }

  /// Sets c₀ so that E r = 0.
  void centre() { constant_ = -neurons_mean(); }

  /// From now on derivatives take only these pairs, and no constant. The lists must outlive the sums.
  void restrict_to(const PartnerLists& partners) {
    only_ = &partners;
    constant_ = Scalar(0);
  }

  /// What the pairs of `restrict_to` add to the loss. Two neurons that both have a list are in each other's.
  Scalar restricted_loss() const {
    const auto count = static_cast<Index>(only_->size());
    Vector<Scalar> rows = Vector<Scalar>::Zero(count);
    for_each(count, 0, [&](Index p) {
      visit_partners(p, Need::loss, [&](Index q, const Scalar& c, const PairMoments<Scalar>& m, const auto& /*n*/) {
        rows(p) += top_(p) * c * m.value / (q < count ? 2 : 1);
      });
    });
    return rows.sum();
  }

  /// E r, the derivative in the student's output bias.
  Scalar mean_error() const { return neurons_mean() + constant_; }

  /// Its absolute error is a few ε (Σ |c_p| rms σ(z_p))², so it may come out negative.
  Scalar loss() const {
    Vector<Scalar> rows(top_.size());
    for_each(top_.size(), 0, [&](Index p) {
      Vector<Scalar> unused;
      Scalar row = top_(p) * moments(p, p, Need::loss, unused).value / Scalar(2);
      for (Index q = 0; q < p; ++q) row += top_(q) * moments(p, q, Need::loss, unused).value;
      rows(p) = top_(p) * row;
    });
    Scalar total = rows.sum();
    if constexpr (!weights_only) {
      if (constant_ != 0) total += constant_ * (neurons_mean() + constant_ / 2);
    }
    return total * unit_ * unit_;
  }

  Matrix<Scalar> gradient() const {
    return against_slopes([&](Index i, const auto& visit) { visit_partners(i, Need::gradient, visit); });
  }

  /// ∇_i E r.
  Matrix<Scalar> mean_gradient() const {
    return against_slopes([&](Index i, const auto& visit) { visit_constant(i, Need::gradient, Scalar(1), visit); });
  }

  /// Calls body(i, e) for each student and its direction, on several threads if that pays at `cost` multiplications a
  /// pair.
  template <class Body>
  void for_each_student(Index cost, const Body& body) const {
    for_each(students_, cost, [&](Index i) { body(i, direction(i)); });
  }

  /// Calls add(j, term, n) for each term of the Hessian's blocks (i, j), at a fixed c₀. Only j = i has more than one.
  template <class Add>
  void visit_hessian(Index i, const Add& add) const {
    const Scalar& own = top_(i);
    visit_partners(i, Need::hessian, [&](Index q, const Scalar& c, const PairMoments<Scalar>& m, const auto& n) {
      HessianTerm<Scalar> term{m.curvature.times(own * c)};
      if constexpr (!weights_only) term.left = term.right = m.slope.times(c);
      add(i, term, n);
      if (q >= students_) return;
      term.inner = m.slopes.times(own * c);
      if constexpr (!weights_only) term = {term.inner, m.slope.times(own), m.other_slope.times(c), m.value};
      add(q, term, n);
    });
  }

  Matrix<Scalar> hessian_times(const MatrixView<Scalar>& moves) const {
    const Index d = dimension();
    Matrix<Scalar> product = Matrix<Scalar>::Zero(moves.rows(), moves.cols());
    for_each_student(10 * d, [&](Index i, const auto& e) {
      visit_hessian(i, [&](Index j, const HessianTerm<Scalar>& term, const Vector<Scalar>& n) {
        const auto move = moves.col(j).head(d);
        const PairComponents<Scalar> image =
            term.template times<weights_only>({e.dot(move), n.dot(move), weights_only ? Scalar(0) : moves(d, j),
                                               weights_only ? Scalar(0) : moves(d + 1, j)});
        product.col(i).head(d) += move * term.inner.mean + e * image.e + n * image.n;
        if constexpr (!weights_only) {
          product(d, i) += image.top;
          product(d + 1, i) += image.bias;
        }
      });
    });
    return product;
  }

 private:
  template <class Body>
  void for_each(Index count, Index cost, const Body& body) const {
    Index pairs = only_ != nullptr ? 0 : count * top_.size();
    for (Index i = 0; only_ != nullptr && i < count; ++i) pairs += static_cast<Index>((*only_)[i].size());
    parallel_for(count, worth_threads(pairs * (kernel_.cost + cost + 4 * dimension())), body);
  }

  auto direction(Index p) const { return neurons_.directions.col(p); }

  std::string name_of(Index p) const {
    return p < students_ ? concatenate("student neuron ", p) : concatenate("teacher neuron ", p - students_);
  }

  /// Unless only the loss is needed, it also sets the pair's direction n.
  PairMoments<Scalar> moments(Index p, Index q, Need need, Vector<Scalar>& normal) const {
    const Scalar& norm = neurons_.norms(p);
    const Scalar& other_norm = neurons_.norms(q);
    Angle<Scalar> angle{Scalar(0), Scalar(0), Scalar(1)};
    if (norm == Scalar(0) || other_norm == Scalar(0)) {
      angle = {Scalar(pi<Scalar>() / Scalar(2)), Scalar(1), Scalar(0)};
    } else if (p != q) {
      angle = angle_between<weights_only>(direction(p), direction(q));
    }
    if (need != Need::loss) set_normal(direction(p), direction(q), angle, normal);
    if constexpr (weights_only) {
      return kernel_.moments(norm, other_norm, angle, need);
    } else {
      try {
        return kernel_.moments(students_, p, q, {norm, biases_(p), other_norm, biases_(q), angle.cosine, angle.sine},
                               (std::min)(need, depth_));
      } catch (const QuadratureFailure& failure) {
        throw_domain_error(function_, "at ", name_of(p), " and ", name_of(q), ", ", failure.what());
      }
    }
  }

  /// Calls visit(q, c, moments, n) for the term `constant` of a residual, with q past all neurons.
  template <class Visit>
  void visit_constant(Index p, Need need, const Scalar& constant, const Visit& visit) const {
    try {
      visit(top_.size(), constant,
            kernel_.moments(students_, p, PairKernel::constant, against_bias(neurons_.norms(p), biases_(p)),
                            (std::min)(need, depth_)),
            Vector<Scalar>::Zero(dimension()).eval());
    } catch (const QuadratureFailure& failure) {
      throw_domain_error(function_, "at ", name_of(p), ", ", failure.what());
    }
  }

  /// Calls visit(q, c_q, moments, n) for each term of the residual.
  template <class Visit>
  void visit_partners(Index i, Need need, const Visit& visit) const {
    Vector<Scalar> normal;
    const Index count = only_ != nullptr ? static_cast<Index>((*only_)[i].size()) : top_.size();
    for (Index n = 0; n < count; ++n) {
      const Index q = only_ != nullptr ? (*only_)[i][n] : n;
      const PairMoments<Scalar> pair_moments = moments(i, q, need, normal);
      visit(q, top_(q), pair_moments, normal);
    }
    if constexpr (!weights_only) {
      if (constant_ != 0) visit_constant(i, need, constant_, visit);
    }
  }

  /// E[g ∇_i r] for each student, where terms(i, visit) visits the terms of g.
  template <class Terms>
  Matrix<Scalar> against_slopes(const Terms& terms) const {
    const Index d = dimension();
    Matrix<Scalar> result = Matrix<Scalar>::Zero(weights_only ? d : d + 2, students_);
    for_each(students_, 0, [&](Index i) {
      auto weights = result.col(i).head(d);
      Scalar along_self(0);
      terms(i, [&](Index /*q*/, const Scalar& c, const PairMoments<Scalar>& m, const Vector<Scalar>& n) {
        weights += n * Scalar(c * m.slope.t);
        along_self += c * m.slope.s;
        if constexpr (!weights_only) {
          result(d, i) += c * m.value;
          result(d + 1, i) += c * m.slope.mean;
        }
      });
      weights = (weights + direction(i) * along_self) * top_(i) * unit_;
      if constexpr (!weights_only) result(d + 1, i) *= top_(i);
    });
    return result;
  }

  Scalar neurons_mean() const {
    Scalar mean(0);
    for (Index p = 0; p < top_.size(); ++p) {
      visit_constant(p, Need::loss, top_(p),
                     [&](Index /*q*/, const Scalar& c, const auto& m, const auto& /*n*/) { mean += c * m.value; });
    }
    return mean;
  }

  const char* function_;
  PairKernel kernel_;
  Need depth_;
  Index students_;
  Scalar unit_;  ///< of the norms
  Polar<Scalar> neurons_;
  Vector<Scalar> top_;
  Vector<Scalar> biases_;
  Scalar constant_;
  const PartnerLists* only_ = nullptr;
};

/// Of a ReLU residual without biases.
template <class Scalar>
Scalar summed_loss(const Residual<Scalar>& residual) {
  return PairSums<Scalar>(residual).loss();
}

/// Eq 11. A zero student gets zero.
template <class Scalar>
Matrix<Scalar> summed_gradient(const Residual<Scalar>& residual) {
  return PairSums<Scalar>(residual).gradient();
}

}  // namespace popgrad::detail
