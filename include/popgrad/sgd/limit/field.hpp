/// The order-parameter equations of online SGD (Saad and Solla, 1995), as a vector field.
///
/// The students are A in the span of the teachers V, and have the Gram matrix P outside it, so Q = AᵀA + P and R = AᵀV.
/// The gradient is G = W β + V α for matrices β and α of Gaussian averages, which gives
///
///     A′ = −rate (A β + V α),        P′ = −rate (P β + βᵀ P) + rate² C.
///
/// Unlike Q − R T⁻¹ Rᵀ, P keeps its digits as it vanishes, and T may be singular. On the sphere, each student is
/// also scaled at the rate that keeps Qᵢᵢ constant.
#pragma once

#include "popgrad/sgd/gradient_noise.hpp"
#include "popgrad/sgd/limit/difference_jacobian.hpp"

namespace popgrad::detail {

/// B with BᵀB = `gram`, by Cholesky's method with pivots. A matrix that is slightly indefinite gives a nearby product:
/// no entry of B may take more than is left of its column's squared norm.
template <class Real>
Matrix<Real> semidefinite_factor(Matrix<Real> gram) {
  const Index size = gram.rows();
  Matrix<Real> factor = Matrix<Real>::Zero(size, size);
  for (Index row = 0, pivot = 0; row < size && gram.diagonal().maxCoeff(&pivot) > 0; ++row) {
    const Real root = std::sqrt(gram(pivot, pivot));
    for (Index i = 0; i < size; ++i) {
      const Real most = std::sqrt(std::max<Real>(gram(i, i), 0));
      factor(row, i) = std::clamp(gram(pivot, i) / root, -most, most);
    }
    gram -= factor.row(row).transpose().lazyProduct(factor.row(row));
    gram(pivot, pivot) = 0;
  }
  return factor;
}

/// The state has a column for each student, of A, P, its top weight and its bias.
template <class Real>
class OrderParameterField final : public VectorField<Real> {
 public:
  OrderParameterField(const SgdFrame<Real>& frame, Real rate, Real label_noise)
      : frame_(frame),
        model_(frame.model),
        trained_(model_.layers()),
        rate_(rate * model_.rates.weights),
        top_rate_(rate * model_.rates.top),
        bias_rate_(rate * model_.rates.biases),
        label_noise_(label_noise),
        students_(frame.students()),
        inside_(frame.start.inside.rows()),
        top_(inside_ + students_),
        bias_(top_ + 1),
        law_(error_law(frame.standard_student(frame.start), frame.standard_teacher(top_), frame.student.output_bias)),
        spanned_(side_by_side(frame.start.inside, frame.teachers)),
        largest_(Matrix<Real>::Zero(2, students_)) {}

  const ErrorLaw<Real>& law() const { return law_; }

  Matrix<Real> start() const {
    Matrix<Real> y = padded(frame_.start.inside, bias_ + 1);
    y.middleRows(inside_, students_) = gram_of(frame_.start.outside);
    y.row(top_) = frame_.start.top;
    y.row(bias_) = frame_.start.biases;
    return y;
  }

  FramedStudent<Real> student(const Matrix<Real>& y) const {
    return {y.topRows(inside_), semidefinite_factor<Real>(y.middleRows(inside_, students_)), y.row(top_), y.row(bias_)};
  }

  void velocity(const Matrix<Real>& y, Matrix<Real>& result) override {
    set_law(y);
    const ErrorAverages<Real> averages = error_averages(frame_, law_);
    const Real variance = frame_.deviation * frame_.deviation;
    // β above α.
    Matrix<Real> coupling = averages.slopes.transpose();
    result.setZero(y.rows(), students_);
    for (Index i = 0; i < students_; ++i) {
      const Real top = y(top_, i);
      coupling.col(i).array() *= variance * top * law_.top.array();
      coupling(i, i) += variance * top * averages.curvature(i) + model_.penalty.decay.weights;
      const Real mean_delta = top * averages.slope(i);
      result.col(i).head(frame_.mean.size()) = mean_delta * frame_.mean;
      if (trained_.top) result(top_, i) = averages.value(i) + model_.penalty.decay.top * top;
      if (trained_.biases) result(bias_, i) = mean_delta + model_.penalty.decay.biases * y(bias_, i);
    }
    result.topRows(inside_) += spanned_.lazyProduct(coupling);
    const Matrix<Real> half = y.middleRows(inside_, students_).lazyProduct(coupling.topRows(students_));
    result.middleRows(inside_, students_) =
        half + half.transpose() - rate_ * variance * noise_matrix(law_, averages, label_noise_);
    result.topRows(top_) *= -rate_;
    result.row(top_) *= -top_rate_;
    result.row(bias_) *= -bias_rate_;
    if (model_.constraint.is_sphere()) keep_norms(y, result);
  }

  /// An error in P counts by the error in the weights that it stands for.
  void measure(const Matrix<Real>& y, Matrix<Real>& sizes, Matrix<Real>& noise) override {
    set_law(y);
    const Scales scales = scales_at();
    const Real s = frame_.deviation;
    const Vector<Real> norms = norms_at(y);
    const Vector<Real> outside = outside_at(y, norms);
    const Vector<Real> kicks = rate_ * s * scales.output * scales.slopes;
    const Vector<Real> speeds = kicks + rate_ * model_.penalty.decay.weights * norms;
    // A neuron that has shrunk a millionfold matters only for when it may return, and needs fewer digits.
    const Vector<Real> slack =
        (Real(1e-6) * largest_.row(0).transpose().array() / norms.array().max((std::numeric_limits<Real>::min)()))
            .max(Real(1))
            .min(Real(1e4));
    sizes.resizeLike(y);
    noise.setZero(y.rows(), students_);
    for (Index i = 0; i < students_; ++i) {
      sizes.col(i).head(inside_).setConstant(slack(i) * norms(i));
      noise.col(i).head(inside_).setConstant(speeds(i));
      sizes.col(i).segment(inside_, students_) =
          (outside * norms(i) + norms * outside(i)).cwiseProduct(slack.cwiseMax(slack(i)));
      noise.col(i).segment(inside_, students_) = outside * speeds(i) + speeds * outside(i) + kicks * kicks(i);
      // A top weight may pass through zero, so it has at least its neuron's share of the largest.
      const Real share = norms(i) > 0 ? norms(i) / norms.maxCoeff() : 0;
      sizes(top_, i) = slack(i) * (std::max)(std::abs(y(top_, i)), share * y.row(top_).cwiseAbs().maxCoeff());
      sizes(bias_, i) = s * norms(i) + std::abs(y(bias_, i));
      if (trained_.top) noise(top_, i) = top_rate_ * scales.output * scales.values(i);
      if (trained_.biases) noise(bias_, i) = bias_rate_ * scales.output * scales.slopes(i);
    }
    noise *= epsilon<Real>();
    output_scale_ = scales.output;
    largest_.row(0) = largest_.row(0).cwiseMax(norms.transpose());
    largest_.row(1) = largest_.row(1).cwiseMax(y.row(top_).cwiseAbs());
  }

  /// As P falls, the same error in it stands for a larger one in the weights.
  void shrink(const Matrix<Real>& from, const Matrix<Real>& to, Matrix<Real>& sizes) const override {
    const Vector<Real> norms = norms_at(from);
    const Vector<Real> before = outside_at(from, norms);
    const Vector<Real> after = outside_at(to, norms);
    const auto share = [&](Index i) { return after(i) < before(i) ? after(i) / before(i) : 1; };
    for (Index i = 0; i < students_; ++i) {
      for (Index k = 0; k < students_; ++k) sizes(inside_ + k, i) *= (std::max)(share(i), share(k));
    }
  }

  /// Weight decay can shrink a neuron without end. Before its squared norm underflows, it becomes zero.
  bool retract(Matrix<Real>& y) override {
    const Vector<Real> norms = norms_at(y);
    if (model_.constraint.is_sphere()) {
      y.topRows(top_) *= norms.cwiseInverse().asDiagonal();
      y.middleRows(inside_, students_).array().colwise() /= norms.array();
      return true;
    }
    bool has_changed = false;
    for (Index i = 0; i < students_; ++i) {
      if (norms(i) == 0 || norms(i) > vanished * largest_(0, i) || std::abs(y(top_, i)) > vanished * largest_(1, i))
        continue;
      y.col(i).head(bias_).setZero();
      y.row(inside_ + i).setZero();
      has_changed = true;
    }
    return has_changed;
  }

  /// S, the sum of the sizes of the error's terms, at the point last measured.
  Real output_scale() const { return output_scale_; }

  /// A growth rate within the error of the differences counts as none.
  std::optional<Real> escape_time(const Matrix<Real>& y) override {
    if (jacobian_size() > largest_implicit_size || !linearise(y)) return std::nullopt;
    const Real growth = jacobian_.growth_rate();
    return growth <= 64 * std::sqrt(epsilon<Real>()) * jacobian_.fastest_rate()
               ? 0
               : -2 * std::log(epsilon<Real>()) / growth;
  }

  /// In explicit steps of six evaluations: 64 evaluations and one for each entry, then the Schur form and six factors.
  double implicit_cost() const override {
    if (jacobian_size() > largest_implicit_size) return std::numeric_limits<double>::infinity();
    const auto size = static_cast<double>(jacobian_size());
    const auto pairs = static_cast<double>(students_ * law_.top.size());
    return (64 + size + size * size * size / (pairs * pairs / 8 + 300)) / 6;
  }

  bool linearise(const Matrix<Real>& y) override {
    if (students_ == 0) return false;
    Matrix<Real> units;
    Matrix<Real> unused;
    measure(y, units, unused);
    const Vector<Real> norms = norms_at(y);
    units.middleRows(inside_, students_) = norms.lazyProduct(norms.transpose());
    // An entry that is zero has no size of its own.
    for (auto row : units.rowwise()) row = (row.array() > 0).select(row, row.maxCoeff() > 0 ? row.maxCoeff() : 1);
    return jacobian_.compute(*this, y, units, free_entries(y));
  }

  /// The way off a plateau may still be below the tolerance, so a step may let it grow by at most √e.
  bool factorise(const Real& shift) override {
    if (2 * jacobian_.growth_rate() > shift) return false;
    jacobian_.factorise(shift);
    return true;
  }

  void solve(Matrix<Real>& v) override { jacobian_.solve(v); }

 private:
  static constexpr Index largest_implicit_size = 2048;
  static constexpr Real vanished = 1e-60;

  struct Scales {
    Real output;
    Vector<Real> values;  ///< the size of σ(z_p)
    Vector<Real> slopes;  ///< the size of aᵢ σ′(zᵢ)
  };

  /// A step's error can leave Pᵢᵢ below 0. Its size must then count too, or no step would be short enough.
  Vector<Real> norms_at(const Matrix<Real>& y) const {
    Vector<Real> norms(students_);
    for (Index i = 0; i < students_; ++i) {
      norms(i) = std::sqrt(y.col(i).head(inside_).squaredNorm() + std::abs(y(inside_ + i, i)));
    }
    return norms;
  }

  /// The students' norms outside the teachers' span, as far as rounding resolves them.
  Vector<Real> outside_at(const Matrix<Real>& y, const Vector<Real>& norms) const {
    return y.middleRows(inside_, students_).diagonal().cwiseAbs().cwiseSqrt() + std::sqrt(epsilon<Real>()) * norms;
  }

  /// With μᵢ = ½ Qᵢᵢ′ / Qᵢᵢ, A′ loses A μ and P′ loses μ P + P μ.
  void keep_norms(const Matrix<Real>& y, Matrix<Real>& moves) const {
    Vector<Real> mu = norms_at(y).cwiseAbs2().cwiseInverse();
    for (Index i = 0; i < students_; ++i) {
      mu(i) *= y.col(i).head(inside_).dot(moves.col(i).head(inside_)) + moves(inside_ + i, i) / 2;
    }
    for (Index i = 0; i < students_; ++i) {
      moves.col(i).head(inside_) -= mu(i) * y.col(i).head(inside_);
      for (Index k = 0; k < students_; ++k) moves(inside_ + k, i) -= (mu(i) + mu(k)) * y(inside_ + k, i);
    }
  }

  /// At most.
  Index jacobian_size() const { return students_ * (inside_ + 2) + students_ * (students_ + 1) / 2; }

  /// A zero neuron that does not move is left out, so that rounding does not start it.
  std::vector<FreeEntry> free_entries(const Matrix<Real>& y) {
    Matrix<Real> moves;
    velocity(y, moves);
    const auto is_still = [&](Index i) { return y.col(i).head(top_).isZero(0) && moves.col(i).isZero(0); };
    const auto place = [&](Index row, Index column) { return column * (bias_ + 1) + row; };
    std::vector<FreeEntry> entries;
    for (Index i = 0; i < students_; ++i) {
      if (is_still(i)) continue;
      for (Index j = 0; j < inside_; ++j) entries.push_back({place(j, i), place(j, i)});
      for (Index k = 0; k <= i; ++k) {
        if (!is_still(k)) entries.push_back({place(inside_ + k, i), place(inside_ + i, k)});
      }
      if (trained_.top) entries.push_back({place(top_, i), place(top_, i)});
      if (trained_.biases) entries.push_back({place(bias_, i), place(bias_, i)});
    }
    return entries;
  }

  void set_law(const Matrix<Real>& y) {
    const auto outside = y.middleRows(inside_, students_);
    spanned_.leftCols(students_) = y.topRows(inside_);
    // The teachers' own block stays as it is.
    for (Index i = 0; i < students_; ++i) {
      for (Index p = i; p < spanned_.cols(); ++p) {
        Real sum = p < students_ ? outside(p, i) : 0;
        for (Index j = 0; j < inside_; ++j) sum += spanned_(j, p) * spanned_(j, i);
        law_.covariance(p, i) = law_.covariance(i, p) = frame_.deviation * frame_.deviation * sum;
      }
    }
    law_.top.head(students_) = y.row(top_);
    law_.means.head(students_) = y.row(bias_);
    if (frame_.mean.size() > 0) law_.means.head(students_) += y.topRows(inside_).transpose().lazyProduct(frame_.mean);
    if (!frame_.student.activation.is_homogeneous()) return;
    law_.neurons.topLeftCorner(inside_, students_) = frame_.deviation * y.topRows(inside_);
    law_.neurons.bottomLeftCorner(students_, students_) = frame_.deviation * semidefinite_factor<Real>(outside);
  }

  /// Each size is the largest at a few points within two standard deviations.
  Scales scales_at() const {
    Scales scales{std::abs(law_.constant) + label_noise_, Vector<Real>::Zero(law_.top.size()),
                  Vector<Real>::Zero(students_)};
    for (Index p = 0; p < law_.top.size(); ++p) {
      const AnyActivation<Real>& sigma = p < students_ ? frame_.student.activation : frame_.teacher_activation();
      const Real deviation = std::sqrt(std::max<Real>(law_.covariance(p, p), 0));
      for (const Real distance : {-1.9, 0.3, 1.6}) {
        const Real z = law_.means(p) + distance * deviation;
        scales.values(p) = (std::max)(scales.values(p), std::abs(sigma.value(z)));
        if (p < students_) scales.slopes(p) = (std::max)(scales.slopes(p), std::abs(law_.top(p) * sigma.derivative(z)));
      }
      scales.output += std::abs(law_.top(p)) * scales.values(p);
    }
    return scales;
  }

  const SgdFrame<Real>& frame_;
  const Model<Real>& model_;
  Trained trained_;
  Real rate_;  ///< of the weights
  Real top_rate_;
  Real bias_rate_;
  Real label_noise_;
  Index students_;
  Index inside_;  ///< the rows of A
  Index top_;     ///< the row of the top weights
  Index bias_;
  ErrorLaw<Real> law_;
  Matrix<Real> spanned_;  ///< A beside V
  Matrix<Real> largest_;  ///< the largest norm, above the largest top weight, that each student has had
  DifferenceJacobian<Real> jacobian_;
  Real output_scale_ = 0;
};

}  // namespace popgrad::detail
