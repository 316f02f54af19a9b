/// The order-parameter equations of online SGD (Saad and Solla, 1995), under a spectrum and on a mixture.
///
/// The students are A in the rows of the Spectrum, and have the Gram matrix P_c in its cell c. On white inputs there is
/// one cell, Q = AᵀA + P and R = AᵀV. A task's gradient is Σ (W β + V α) + μ E[δ]ᵀ for matrices β and α of Gaussian
/// averages. For a cell with the variance λ and the share f of the dimension, that gives
///
///     A′ = −rate (Σ (A β + V α) + μ E[δ]ᵀ),        P′ = −rate λ (P β + βᵀ P) + rate² λ f C / batch,
///
/// summed over the tasks with their weights. Unlike Q − R T⁻¹ Rᵀ, P keeps its digits as it vanishes, and T may be
/// singular. On the sphere, each student is also scaled at the rate that keeps Qᵢᵢ constant.
#pragma once

#include "popgrad/sgd/averages/task_errors.hpp"
#include "popgrad/sgd/limit/spectrum.hpp"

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

/// What may change with time.
template <class Real>
struct LimitControls {
  Real rate;
  Vector<Real> weights;  ///< of the tasks
};

/// The state has a column for each student: its rows A, its cells, its top weights, its bias, and a row for the time.
template <class Real>
class LimitEquations {
 public:
  const SampledModel<Real>& model;
  const Layout layout;  ///< of the user's point
  const Index students;
  const Real label_noise;
  TaskErrors<Real> errors;
  const Network<Real> first;  ///< the students at the start, with the first head
  const Spectrum<Real> spectrum;
  const Index first_cell = spectrum.rows();
  const Index first_top = first_cell + spectrum.cells() * students;
  const Index bias_row = first_top + std::max<Index>(layout.heads, 1);
  const Index clock_row = bias_row + 1;
  const Vector<Real> on_diagonal = diagonal_cells();  ///< 1 for the cells that add up to the Gram matrix

  LimitEquations(const SampledModel<Real>& of, const Matrix<Real>& point, Real noise, Index batch)
      : model(of),
        layout(model.layout()),
        students(point.cols()),
        label_noise(noise),
        errors("sgd_limit", model, students, {layout.heads > 0, layout.biases > 0, layout.weights > 0}),
        first(standardised(errors.parts[0].student().at(layout.of_head(point, 0)), {})),
        spectrum("sgd_limit", model.tasks, first.weights, layout.weights > 0),
        batch_(static_cast<Real>(batch)) {
    Index column = 0;
    for (const auto& part : errors.parts) {
      spanned_.push_back(side_by_side<Real>(spectrum.inside, spectrum.teachers.middleCols(column, part.teachers())));
      column += part.teachers();
    }
  }

  /// The first state, but with the top weights and biases of this point.
  Matrix<Real> start(const Matrix<Real>& point) const {
    Matrix<Real> y = padded(spectrum.inside, clock_row + 1);
    y.middleRows(first_cell, first_top - first_cell) = spectrum.outside;
    y.row(first_top) = first.top;
    y.row(bias_row) = first.biases;
    y.middleRows(first_top, layout.heads) = point.middleRows(layout.top_row(), layout.heads);
    y.middleRows(bias_row, layout.biases) = point.bottomRows(layout.biases);
    return y;
  }

  Index cell_row(Index cell) const { return first_cell + cell * students; }
  Index top_row(Index m) const { return first_top + (layout.heads > 0 ? errors.parts[m].of.head : 0); }
  Index tasks() const { return static_cast<Index>(errors.parts.size()); }

  /// Σ weights(c) P_c.
  template <class Weights>
  Matrix<Real> summed_cells(const Matrix<Real>& y, const Weights& weights) const {
    Matrix<Real> sum = Matrix<Real>::Zero(students, students);
    for (Index c = 0; c < spectrum.cells(); ++c) {
      for (Index i = 0; i < students; ++i) {
        for (Index k = 0; k <= i; ++k) sum(i, k) = sum(k, i) += weights(c) * y(cell_row(c) + k, i);
      }
    }
    return sum;
  }

  /// √Qᵢᵢ. A step's error can leave Pᵢᵢ below 0. Its size must then count too, or no step would be short enough.
  Vector<Real> norms(const Matrix<Real>& y) const {
    return (y.topRows(first_cell).colwise().squaredNorm().transpose() +
            summed_cells(y, on_diagonal).diagonal().cwiseAbs())
        .cwiseSqrt();
  }

  /// Multiplies each student's weights by its factor.
  void scale(Matrix<Real>& y, const Vector<Real>& factors) const {
    y.topRows(first_top).array().rowwise() *= factors.array().transpose();
    for (Index c = 0; c < spectrum.cells(); ++c)
      y.middleRows(cell_row(c), students).array().colwise() *= factors.array();
  }

  /// Of the tasks that have weight, or of all if there are no `weights`.
  void set_laws(const Matrix<Real>& y, const Vector<Real>& weights) {
    for (Index m = 0; m < tasks(); ++m) {
      if (weights.size() == 0 || weights(m) > 0) set_law(y, m, weights.size() == 0);
    }
    errors.centre();
  }

  void velocity(const Matrix<Real>& y, const LimitControls<Real>& now, Matrix<Real>& result) {
    result.setZero(y.rows(), students);
    if (now.rate == 0) return;
    set_laws(y, now.weights);
    const Real rate = now.rate * model.rates.weights;
    const LayerDecay& decay = model.penalty.decay;
    for (Index m = 0; m < tasks(); ++m) {
      if (now.weights(m) > 0) add_task(y, m, now.weights(m), rate, result);
    }
    if (decay.weights > 0) result.topRows(first_top) += decay.weights * y.topRows(first_top);
    if (decay.top > 0) result.middleRows(first_top, layout.heads) += decay.top * y.middleRows(first_top, layout.heads);
    if (decay.biases > 0) result.row(bias_row) += decay.biases * y.row(bias_row);
    result.topRows(first_top) *= -rate;
    result.middleRows(first_top, layout.heads) *= -now.rate * model.rates.top;
    result.row(bias_row) *= -now.rate * model.rates.biases;
    add_transposes(result);
    if (model.is_on_sphere) keep_norms(y, result);
  }

 private:
  Vector<Real> diagonal_cells() const {
    Vector<Real> marks(spectrum.cells());
    for (Index c = 0; c < marks.size(); ++c) marks(c) = spectrum.mirror(c) == c ? 1 : 0;
    return marks;
  }

  void set_law(const Matrix<Real>& y, Index m, bool needs_neurons) {
    ErrorLaw<Real>& law = errors.parts[m].law;
    spanned_[m].leftCols(students) = y.topRows(first_cell);
    Matrix<Real> seen = spectrum.whitened(m, spanned_[m]);
    const Matrix<Real> outside = summed_cells(y, spectrum.cell_variances.col(m));
    law.covariance = seen.transpose().lazyProduct(seen);
    law.covariance.topLeftCorner(students, students) += outside;
    law.top.head(students) = y.row(top_row(m));
    law.means.head(students) =
        y.row(bias_row).transpose() + y.topRows(first_cell).transpose().lazyProduct(spectrum.means.col(m));
    if (!needs_neurons && !errors.shares_bias() && !errors.parts[m].method.reads_neurons()) return;
    seen = padded(seen, seen.rows() + students);
    seen.bottomLeftCorner(students, students) = semidefinite_factor(outside);
    law.neurons = in_few_rows(seen);
  }

  /// Adds the task's gradient, and for each cell the half λ (P β − rate f C / 2 batch).
  void add_task(const Matrix<Real>& y, Index m, Real weight, Real rate, Matrix<Real>& sums) const {
    const ErrorLaw<Real>& law = errors.parts[m].law;
    const ErrorAverages<Real> averages = errors.parts[m].averages();
    // β above α.
    Matrix<Real> coupling = averages.slopes.transpose();
    for (Index i = 0; i < students; ++i) {
      const Real top = weight * law.top(i);
      coupling.col(i).array() *= top * law.top.array();
      coupling(i, i) += top * averages.curvature(i);
      if (layout.weights > 0) sums.col(i).head(first_cell) += top * averages.slope(i) * spectrum.means.col(m);
      if (layout.heads > 0) sums(top_row(m), i) += weight * averages.value(i);
      if (layout.biases > 0) sums(bias_row, i) += top * averages.slope(i);
    }
    if (layout.weights == 0) return;
    Matrix<Real> pull = spanned_[m].lazyProduct(coupling);
    spectrum.scale_rows(m, pull);
    sums.topRows(first_cell) += pull;

    pull = y.middleRows(first_cell, first_top - first_cell).lazyProduct(coupling.topRows(students));
    spectrum.scale_cells(m, pull);
    const Matrix<Real> noise = noise_matrix(law, averages, label_noise);
    const Real kick = rate * weight * errors.total_weight / (2 * batch_);
    for (Index c = 0; c < spectrum.cells(); ++c) {
      pull.middleRows(c * students, students) -= kick * spectrum.cell_variances(c, m) * spectrum.cell_shares(c) * noise;
    }
    sums.middleRows(first_cell, pull.rows()) += pull;
  }

  void add_transposes(Matrix<Real>& halves) const {
    for (Index c = 0; c < spectrum.cells(); ++c) {
      const Index other = spectrum.mirror(c);
      for (Index i = 0; i < students && other <= c; ++i) {
        for (Index k = 0; k < (other < c ? students : i + 1); ++k) {
          Real& own = halves(cell_row(c) + k, i);
          Real& mirrored = halves(cell_row(other) + i, k);
          const Real sum = own + mirrored;
          own = mirrored = sum;
        }
      }
    }
  }

  /// With μᵢ = ½ Qᵢᵢ′ / Qᵢᵢ, A′ loses A μ and P′ loses μ P + P μ.
  void keep_norms(const Matrix<Real>& y, Matrix<Real>& moves) const {
    Vector<Real> mu = summed_cells(moves, on_diagonal).diagonal() / 2;
    for (Index i = 0; i < students; ++i) mu(i) += y.col(i).head(first_cell).dot(moves.col(i).head(first_cell));
    mu.array() /= norms(y).array().square();
    for (Index i = 0; i < students; ++i) {
      for (Index row = 0; row < first_top; ++row) {
        moves(row, i) -= (mu(i) + (row < first_cell ? 0 : mu((row - first_cell) % students))) * y(row, i);
      }
    }
  }

  Real batch_;
  std::vector<Matrix<Real>> spanned_;  ///< for each task, A beside its teachers
};

}  // namespace popgrad::detail
