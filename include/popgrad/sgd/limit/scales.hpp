/// The units in which the limit's order parameters and their velocities are judged.
#pragma once

#include "popgrad/sgd/limit/equations.hpp"

namespace popgrad::detail {

template <class Real>
class LimitScales {
 public:
  explicit LimitScales(LimitEquations<Real>& equations)
      : equations_(equations),
        spectrum_(equations.spectrum),
        model_(equations.model),
        students_(equations.students),
        largest_(Matrix<Real>::Zero(2, students_)),
        row_metric_(spectrum_.row_variances.rowwise().mean()),
        cell_metric_(spectrum_.cell_variances.rowwise().mean()),
        variance_(cell_metric_.cwiseProduct(equations.on_diagonal).dot(spectrum_.cell_shares)) {
    if (variance_ > 0) {
      row_metric_ /= variance_;
      cell_metric_ /= variance_;
    } else {
      row_metric_.setOnes();
      cell_metric_ = equations.on_diagonal;
    }
    row_gains_ = (spectrum_.row_variances.cwiseSqrt() + spectrum_.means.cwiseAbs()).rowwise().maxCoeff();
    cell_gains_ =
        spectrum_.cell_variances.cwiseAbs().rowwise().maxCoeff().cwiseProduct(spectrum_.cell_shares).cwiseSqrt();
  }

  /// S, the sum of the sizes of the error's terms, on the task where it is largest, at the point last measured.
  Real output() const { return output_scale_; }

  /// Whether a student's weights and top weights have both shrunk by 1e-60.
  bool has_vanished(const Matrix<Real>& y, Index i, Real norm) const {
    return norm <= Real(1e-60) * largest_(0, i) && top_sizes(y)(i) <= Real(1e-60) * largest_(1, i);
  }

  /// The students' norms, with each coordinate weighted by its variance over the mean one.
  struct SeenNorms {
    Vector<Real> whole;
    Vector<Real> outside;  ///< in the cells, as far as rounding resolves them
  };

  SeenNorms seen_norms(const Matrix<Real>& y) const {
    SeenNorms norms{Vector<Real>(students_), equations_.summed_cells(y, cell_metric_).diagonal().cwiseAbs()};
    for (Index i = 0; i < students_; ++i) {
      norms.whole(i) = std::sqrt(y.col(i).head(spectrum_.rows()).cwiseAbs2().dot(row_metric_) + norms.outside(i));
      norms.outside(i) = std::sqrt(norms.outside(i)) + std::sqrt(epsilon<Real>()) * norms.whole(i);
    }
    return norms;
  }

  /// As for a VectorField, but `noise` is the size of the terms of the velocity.
  /// An error in P counts by the error in the weights that it stands for. Each level may have its share of the error.
  void measure(const Matrix<Real>& y, const LimitControls<Real>& now, Matrix<Real>& sizes, Matrix<Real>& noise) {
    const LimitEquations<Real>& state = equations_;
    const Vector<Real> lengths = state.norms(y);
    const auto [norms, outside] = seen_norms(y);
    const Vector<Real> tops = top_sizes(y);
    const Matrix<Real> pulls = measure_tasks(y, now.weights);
    const Real rate = state.layout.weights > 0 ? now.rate * model_.rates.weights : 0;
    const Vector<Real> kicks = rate * pulls.col(0);
    const Vector<Real> decays = rate * model_.penalty.decay.weights * lengths;
    // A neuron that has shrunk a millionfold matters only for when it may return, and needs fewer digits.
    const Vector<Real> slack =
        (Real(1e-6) * largest_.row(0).transpose().array() / lengths.array().max((std::numeric_limits<Real>::min)()))
            .max(Real(1))
            .min(Real(1e4));
    sizes.setZero(y.rows(), students_);
    noise.setZero(y.rows(), students_);
    for (Index i = 0; i < students_; ++i) {
      for (Index row = 0; row < state.first_cell; ++row) {
        sizes(row, i) = slack(i) * std::max(std::sqrt(spectrum_.row_shares(row)) * norms(i), std::abs(y(row, i)));
        noise(row, i) = row_gains_(row) * kicks(i) + decays(i);
      }
      for (Index row = state.first_cell; row < state.first_top; ++row) {
        const Index c = (row - state.first_cell) / students_;
        const Index k = row - state.cell_row(c);
        const Real gain = cell_gains_(c);
        const Real share = spectrum_.cell_shares(c) * (outside(k) * norms(i) + norms(k) * outside(i));
        sizes(row, i) = std::max(slack(i), slack(k)) * std::max(share, std::abs(y(row, i)));
        noise(row, i) = outside(k) * (gain * kicks(i) + decays(i)) + (gain * kicks(k) + decays(k)) * outside(i) +
                        gain * gain * kicks(k) * kicks(i);
      }
      // A top weight may pass through zero, so it has at least its neuron's share of the largest.
      const Real share = lengths(i) > 0 ? lengths(i) / lengths.maxCoeff() : 0;
      for (Index row = state.first_top; row < state.bias_row; ++row) {
        sizes(row, i) = slack(i) * std::max(tops(i), share * tops.maxCoeff());
        if (state.layout.heads > 0) noise(row, i) = now.rate * model_.rates.top * pulls(i, 1);
      }
      sizes(state.bias_row, i) = deviations_(i) + std::abs(y(state.bias_row, i));
      if (state.layout.biases > 0) noise(state.bias_row, i) = now.rate * model_.rates.biases * pulls(i, 0);
    }
    largest_.row(0) = largest_.row(0).cwiseMax(lengths.transpose());
    largest_.row(1) = largest_.row(1).cwiseMax(tops.transpose());
  }

 private:
  Vector<Real> top_sizes(const Matrix<Real>& y) const {
    return y.middleRows(equations_.first_top, equations_.bias_row - equations_.first_top)
        .cwiseAbs()
        .colwise()
        .maxCoeff();
  }

  /// Returns for each student the sizes of the terms of E[δᵢ] and of E[σ(zᵢ) e], summed over the tasks. The size of a
  /// function is the largest at a few points within two standard deviations.
  Matrix<Real> measure_tasks(const Matrix<Real>& y, const Vector<Real>& weights) {
    equations_.set_laws(y, weights);
    Matrix<Real> pulls = Matrix<Real>::Zero(students_, 2);
    deviations_.setZero(students_);
    output_scale_ = 0;
    for (Index m = 0; m < equations_.tasks(); ++m) {
      if (weights(m) == 0) continue;
      const auto& part = equations_.errors.parts[m];
      const ErrorLaw<Real>& law = part.law;
      Matrix<Real> own = Matrix<Real>::Zero(law.top.size(), 2);
      Real output = std::abs(law.constant) + equations_.label_noise;
      for (Index p = 0; p < law.top.size(); ++p) {
        const AnyActivation<Real>& sigma =
            p < students_ ? part.student().activation : part.task().activation(part.student());
        const Real deviation = std::sqrt(std::max<Real>(law.covariance(p, p), 0));
        for (const Real distance : {-1.9, 0.3, 1.6}) {
          const Real z = law.means(p) + distance * deviation;
          own(p, 1) = std::max(own(p, 1), std::abs(sigma.value(z)));
          if (p < students_) own(p, 0) = std::max(own(p, 0), std::abs(law.top(p) * sigma.derivative(z)));
        }
        if (p < students_) deviations_(p) = std::max(deviations_(p), deviation);
        output += std::abs(law.top(p)) * own(p, 1);
      }
      pulls += weights(m) * output * own.topRows(students_);
      if (!(output <= output_scale_)) output_scale_ = output;
    }
    return pulls;
  }

  LimitEquations<Real>& equations_;
  const Spectrum<Real>& spectrum_;
  const SampledModel<Real>& model_;
  Index students_;
  Matrix<Real> largest_;  ///< the largest norm, above the largest top weight, that each student has had
  Vector<Real> row_metric_;
  Vector<Real> cell_metric_;
  Real variance_;           ///< the mean over the coordinates and the tasks
  Vector<Real> row_gains_;  ///< the size of the input in each row, and in each cell
  Vector<Real> cell_gains_;
  Vector<Real> deviations_;  ///< of the students' pre-activations
  Real output_scale_ = 0;
};

}  // namespace popgrad::detail
