/// The step p of least g·p + ½ pᵀH p within a radius, approximately.
#pragma once

#include "popgrad/solve/shared/scaled_hessian.hpp"
#include "popgrad/solve/shared/shifted_factor.hpp"

namespace popgrad::detail {

/// The τ ≥ 0 for which ‖from + τ · direction‖ is the radius, from inside it.
template <class Scalar>
Scalar length_to_boundary(const Matrix<Scalar>& from, const Matrix<Scalar>& direction, const Scalar& radius) {
  using std::sqrt;
  const Scalar along = from.cwiseProduct(direction).sum();
  const Scalar room = std::max<Scalar>(Scalar(0), radius * radius - from.squaredNorm());
  const Scalar root = sqrt(along * along + direction.squaredNorm() * room);
  return along > Scalar(0) ? Scalar(room / (root + along)) : Scalar((root - along) / direction.squaredNorm());
}

/// Conjugate gradients, which stop at the boundary or where the residual has fallen by `share` (Steihaug, 1983).
/// Returns false if `products` did not suffice; the step then still lowers the model.
template <class Scalar>
bool truncated_step(ScaledHessian<Scalar>& curvature, const Matrix<Scalar>& gradient, const Scalar& radius,
                    const Scalar& share, Index products, Matrix<Scalar>& step) {
  step.setZero(gradient.rows(), gradient.cols());
  Matrix<Scalar> residual = -gradient;
  Matrix<Scalar> direction = residual;
  Scalar square = residual.squaredNorm();
  const Scalar enough = share * share * square;
  for (Index n = 0; n < products && square > enough; ++n) {
    const Matrix<Scalar> image = curvature.times(direction);
    const Scalar form = direction.cwiseProduct(image).sum();
    const Scalar longest = length_to_boundary(step, direction, radius);
    if (!(form * longest > square)) {
      step += direction * longest;
      return true;
    }
    step += direction * Scalar(square / form);
    residual -= image * Scalar(square / form);
    const Scalar last = std::exchange(square, residual.squaredNorm());
    direction = residual + direction * Scalar(square / last);
  }
  return square <= enough;
}

/// A unit direction whose curvature is below −`shift`, if conjugate gradients on (H + shift I) x = b meet one. Until
/// they do, the residual keeps all that b has along such eigenvectors. So once it is 1e-5 ‖b‖/√n, a random b has
/// missed one with a chance of about 1e-5.
template <class Scalar>
std::optional<Matrix<Scalar>> negative_direction(ScaledHessian<Scalar>& curvature, const Scalar& shift) {
  std::mt19937_64 engine(1);
  Matrix<Scalar> residual = random_entries<Scalar>(curvature.rows(), curvature.columns(), engine);
  curvature.project(residual);
  Matrix<Scalar> direction = residual;
  Scalar square = residual.squaredNorm();
  const Scalar enough = Scalar(1e-10) * square / Scalar(curvature.size());
  for (int n = 0; n < 3000 && square > enough; ++n) {
    const Matrix<Scalar> image = curvature.times(direction) + direction * shift;
    const Scalar form = direction.cwiseProduct(image).sum();
    if (!(form > Scalar(0))) return direction / direction.norm();
    residual -= image * Scalar(square / form);
    const Scalar last = std::exchange(square, residual.squaredNorm());
    direction = residual + direction * Scalar(square / last);
  }
  return std::nullopt;
}

/// p = −(H + λ I)⁻¹ g, with λ found by Newton's method on 1/‖p‖ (Moré and Sorensen, 1983). The radius is met only
/// roughly, so that the last step's λ often serves again.
template <class Scalar>
class ExactStep {
 public:
  /// λ is at least `least`, which is positive. So curvature of that size, as along a symmetry, is not followed.
  Matrix<Scalar> operator()(const Matrix<Scalar>& hessian, const Matrix<Scalar>& gradient, const Scalar& radius,
                            const Scalar& least, const Pulse& pulse) {
    using std::sqrt;
    Scalar lower(0);
    Scalar upper = gradient.norm() / radius + hessian.norm() + 2 * least;
    Matrix<Scalar> step = gradient * Scalar(-1 / upper);
    Scalar next = std::clamp(shift_, least, upper);
    for (int attempt = 0; attempt < 64; ++attempt) {
      pulse();
      shift_ = next;
      if (!factor_.compute(hessian, shift_)) {
        lower = shift_;
        next = std::min<Scalar>(shift_ * Scalar(attempt == 0 ? 4 : 16), sqrt(lower * upper));
        continue;
      }
      step = -factor_.solve(gradient);
      const Scalar length = step.norm();
      next = shift_ + length * length / step.cwiseProduct(factor_.solve(step)).sum() * (length - radius) / radius;
      if (length > Scalar(1.25) * radius) {
        lower = shift_;
        continue;
      }
      if (shift_ <= least || length >= radius / 2) break;
      upper = shift_;
      // If H has an eigenvalue near −λ whose direction g hardly meets, no λ gives a step that is long enough.
      const Scalar lowest = lowest_curvature(gradient) - shift_;
      if (lowest < -std::max<Scalar>(shift_ / 2, least)) {
        if (mode_.cwiseProduct(step).sum() < Scalar(0)) mode_ = -mode_;
        return step + mode_ * length_to_boundary(step, mode_, radius);
      }
      lower = std::max<Scalar>(lower, -lowest);
      if (upper <= 2 * lower) break;
      if (!(next > lower)) next = lower > least ? Scalar(sqrt(lower * upper)) : least;
      next = (std::max)(next, least);
    }
    return step;
  }

 private:
  /// An upper bound on the least eigenvalue of H + λ I, by inverse iteration.
  Scalar lowest_curvature(const Matrix<Scalar>& like) {
    mode_ = random_entries<Scalar>(like.rows(), like.cols(), engine_);
    Scalar quotient(0);
    for (int n = 0; n < 3; ++n) {
      const Matrix<Scalar> image = factor_.solve(mode_);
      quotient = image.cwiseProduct(mode_).sum() / image.squaredNorm();
      mode_ = image / image.norm();
    }
    return quotient;
  }

  ShiftedFactor<Scalar> factor_;
  Scalar shift_{0};
  Matrix<Scalar> mode_;
  std::mt19937_64 engine_{1};
};

}  // namespace popgrad::detail
