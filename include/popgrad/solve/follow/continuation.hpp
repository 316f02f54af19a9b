/// Pseudo-arclength continuation (Keller, 1977) of the solutions z = (θ, s) of n equations g(θ, s) = 0.
///
/// A step predicts along the tangent, and Newton's method corrects within a hyperplane: its matrix B is the Jacobian,
/// bordered by ∂g/∂s and the hyperplane's normal, and is regular at a fold. Symmetry leaves B singular, so the Jacobian
/// is shifted by a small μ, and x − μ B⁻¹x then removes the null space from a solution x. No symmetry need be known.
#pragma once

#include <Eigen/LU>
#include <optional>

#include "popgrad/core/scalar.hpp"
#include "popgrad/core/types.hpp"

namespace popgrad::detail {

template <class Real>
struct CurvePoint {
  Vector<Real> at;       ///< θ, then s
  Vector<Real> tangent;  ///< of any length
  Real null_share{};     ///< of the tangent before it was removed; near 1 if no curve crosses the hyperplane here

  const Real& parameter() const { return at(at.size() - 1); }
  const Real& rate() const { return tangent(tangent.size() - 1); }
};

/// `Equations` has a type `Real`, and these members:
///
///   recentre(z)   chooses units near z, and returns the factors that make a move of z a pure number
///   residual(z)   g, in those units
///   jacobian(z)   its derivative in θ times those factors
///   size()        the size of the residual's terms, and tolerance() the share of that which counts as zero
///   covers(s)     whether they exist at this parameter
///   retract(z)    moves z onto the constraint
template <class Equations>
class Continuation {
 public:
  using Real = typename Equations::Real;
  using Node = CurvePoint<Real>;

  /// The limits are those of a step's arclength.
  Continuation(Equations& equations, const Vector<Real>& start, const Real& shortest, const Real& longest)
      : equations_(equations), scales_(equations.recentre(start)), shortest_(shortest), step_(longest) {}

  /// In the units of the last step.
  Real dot(const Vector<Real>& a, const Vector<Real>& b) const {
    return a.cwiseProduct(scales_).dot(b.cwiseProduct(scales_));
  }

  Real length(const Vector<Real>& move) const { return move.cwiseProduct(scales_).norm(); }

  Vector<Real> along_parameter() const { return Vector<Real>::Unit(scales_.size(), last()) / scales_(last()); }

  /// The solution within `reach` of `at`, in the hyperplane through it with this normal. Its tangent faces `forward`.
  std::optional<Node> solve(Vector<Real> at, const Vector<Real>& normal, const Vector<Real>& forward,
                            const Real& reach) const {
    const Vector<Real> guess = at;
    const bool holds_parameter = normal.head(last()).isZero(0);
    Real least(0);
    bool has_settled = false;
    for (int futile = 0, count = 0;; ++count) {
      if (!(length(at - guess) <= reach + Real(std::sqrt(resolution()))) || !equations_.covers(at(last())))
        return std::nullopt;
      equations_.retract(at);
      Vector<Real> residual = Vector<Real>::Zero(at.size());
      residual.head(last()) = equations_.residual(at);
      const Real error = residual.norm() / equations_.size();
      if (has_settled || error <= 4 * epsilon<Real>()) break;
      futile = count == 0 || error < least / 2 ? 0 : futile + 1;
      if (futile == 0) least = error;
      if (futile == 3 || count == 40) {
        if (error <= equations_.tolerance()) break;
        return std::nullopt;
      }
      const Vector<Real> slope =
          holds_parameter ? Vector<Real>(Vector<Real>::Zero(last())) : parameter_slope(at, reach);
      const auto [move, removed] = solve_bordered(at, slope, normal, residual, error);
      at -= move.cwiseQuotient(scales_);
      if (holds_parameter) at(last()) = guess(last());
      has_settled = move.norm() + removed <= Real(std::pow(resolution(), 0.7));
    }
    const auto [tangent, removed] =
        solve_bordered(at, parameter_slope(at, reach), forward, Vector<Real>::Unit(at.size(), last()), Real(0));
    return Node{at, tangent.cwiseQuotient(scales_), removed / (removed + tangent.norm())};
  }

  /// The longest step from `from` that succeeds and that `accepts` takes. The parameter stays from `low` to `high`, and
  /// lands on either exactly. Nothing if even the shortest step fails.
  template <class Accepts>
  std::optional<Node> step(const Node& from, const Real& low, const Real& high, const Real& longest,
                           const Accepts& accepts) {
    scales_ = equations_.recentre(from.at);
    const Vector<Real> tangent = from.tangent / length(from.tangent);
    const Real& rate = tangent(last());
    const Real& bound = rate > 0 ? high : low;
    for (step_ = (std::min)(step_, longest); step_ >= shortest_;) {
      const bool lands = rate != 0 && (bound - from.parameter()) / rate <= Real(1.25) * step_;
      const Real distance = lands ? Real((bound - from.parameter()) / rate) : step_;
      Vector<Real> guess = from.at + tangent * distance;
      if (lands) guess(last()) = bound;
      std::optional<Node> next = solve(guess, lands ? along_parameter() : tangent, tangent, distance / 4);
      if (next && next->parameter() >= low && next->parameter() <= high && next->null_share < Real(0.5)) {
        const Real turn = length(next->tangent / length(next->tangent) - tangent);
        if (turn <= Real(0.3) && accepts(*next)) {
          if (turn < Real(0.12)) step_ = (std::max)(step_, Real(2 * distance));
          return next;
        }
      }
      step_ = (std::min)(step_, distance) / 3;
    }
    return std::nullopt;
  }

 private:
  /// The parameter is a double, whatever θ is.
  static double resolution() { return (std::max)(static_cast<double>(epsilon<Real>()), epsilon<double>()); }

  Index last() const { return scales_.size() - 1; }

  /// By differences, which stay where the equations exist. Near a branch point their error is divided by a small
  /// eigenvalue, so their step follows the length that is being resolved, down to where rounding is as large.
  Vector<Real> parameter_slope(const Vector<Real>& at, const Real& reach) const {
    const double share =
        std::clamp(static_cast<double>(reach) / 16, std::cbrt(resolution()), std::pow(resolution(), 0.25));
    const Real change = Real(share) / scales_(last());
    Vector<Real> above = at;
    Vector<Real> below = at;
    if (equations_.covers(at(last()) + change)) above(last()) += change;
    if (equations_.covers(at(last()) - change)) below(last()) -= change;
    return (equations_.residual(above) - equations_.residual(below)) / length(above - below);
  }

  /// The solution with no part in the null space, and the length of that part.
  std::pair<Vector<Real>, Real> solve_bordered(const Vector<Real>& at, const Vector<Real>& slope,
                                               const Vector<Real>& normal, const Vector<Real>& right,
                                               const Real& error) const {
    using std::sqrt;
    const Index n = last();
    const Real shift = error + sqrt(epsilon<Real>()) / 10;
    Matrix<Real> bordered = Matrix<Real>::Zero(n + 1, n + 1);
    bordered.topLeftCorner(n, n) = equations_.jacobian(at);
    bordered.diagonal().array() += shift;
    bordered.col(n).head(n) = slope;
    bordered.row(n) = normal.cwiseProduct(scales_).transpose() / length(normal);
    const Eigen::PartialPivLU<Eigen::Ref<Matrix<Real>>> factor(bordered);
    const Vector<Real> solution = factor.solve(right);
    Vector<Real> shifted = solution * shift;
    shifted(n) = 0;
    const Vector<Real> null_part = factor.solve(shifted);
    return {solution - null_part, null_part.norm()};
  }

  Equations& equations_;
  Vector<Real> scales_;
  Real shortest_;
  Real step_;
};

}  // namespace popgrad::detail
