/// The Gaussian averages that drive online SGD, as functions of the law of the pre-activations.
#pragma once

#include "popgrad/core/parallel.hpp"

namespace popgrad::detail {

/// The error e = Σ top(p) σ(z_p) + constant, for z ~ N(means, covariance). Students come first.
template <class Real>
struct ErrorLaw {
  Matrix<Real> covariance;
  Matrix<Real> neurons;  ///< a factor of the covariance, a column for each neuron; not all methods read it
  Vector<Real> means;
  Vector<Real> top;  ///< a student's top weight, or the negative of a teacher's
  Index students = 0;
  Real constant = 0;
  bool is_centred = false;  ///< whether the constant is instead the one that makes E[e] zero
};

/// Below, i and k are students and p is any neuron. By Stein's lemma they give the gradient too:
/// E[σ′(zᵢ) e x] = curvature(i) uᵢ + Σ_p slopes(i, p) top(p) u_p.
template <class Real>
struct ErrorAverages {
  Vector<Real> value;      ///< E[σ(zᵢ) e]
  Vector<Real> slope;      ///< E[σ′(zᵢ) e]
  Vector<Real> curvature;  ///< E[σ″(zᵢ) e]
  Matrix<Real> slopes;     ///< E[σ′(zᵢ) σ′(z_p)]
  Matrix<Real> squares;    ///< E[σ′(zᵢ) σ′(z_k) e²], for k ≤ i

  explicit ErrorAverages(const ErrorLaw<Real>& law)
      : value(Vector<Real>::Zero(law.students)),
        slope(value),
        curvature(value),
        slopes(law.students, law.top.size()),
        squares(Matrix<Real>::Zero(law.students, law.students)) {}
};

/// Cᵢₖ = E[δᵢ δₖ] = aᵢ aₖ E[σ′(zᵢ) σ′(z_k) (e² + ν²)], for label noise of deviation ν.
template <class Real>
Matrix<Real> noise_matrix(const ErrorLaw<Real>& law, const ErrorAverages<Real>& averages, Real label_noise) {
  Matrix<Real> noise(law.students, law.students);
  for (Index i = 0; i < law.students; ++i) {
    for (Index k = 0; k <= i; ++k) {
      const Real squares = averages.squares(i, k) + label_noise * label_noise * averages.slopes(i, k);
      noise(i, k) = noise(k, i) = law.top(i) * law.top(k) * squares;
    }
  }
  return noise;
}

}  // namespace popgrad::detail
