/// TrustRegion on a loss with kinks.
///
/// A step minimises g·p + ½ pᵀ(H + λ I) p + Σ weight · |offset + normal·p| over the nearest convex kinks, as in
/// Fletcher's method for composite functions (1982). So it finds many kinks at once, ends on them exactly, and once it
/// has the right ones it is Newton's step along them. The concave kinks are left out, which only raises the model. The
/// shift λ stands for the radius.
#pragma once

#include <Eigen/Cholesky>
#include <numeric>

#include "popgrad/empirical/kinks/along_kinks.hpp"
#include "popgrad/solve/methods/method.hpp"
#include "popgrad/solve/shared/diagnosis.hpp"

namespace popgrad::detail {

template <class Scalar>
class KinkSteps final : public Stepper<Scalar> {
 public:
  using Point = Matrix<Scalar>;

  /// The first step is no longer than `radius`, in the unit of the output.
  KinkSteps(const Frame<Scalar>& frame, const Scalar& radius)
      : frame_(frame),
        problem_(frame.problem()),
        first_radius_(radius),
        ceiling_(problem_.units(frame.start()).typical_slopes),
        free_(Point::Ones(ceiling_.rows(), ceiling_.cols())),
        farthest_(problem_.kink_distances(frame.start())) {}

  void gradient(const Problem<Scalar>& /*problem*/, const Point& point, Point& result) override {
    result = look_at(point).least_gradient();
  }

  Move<Scalar> step(Point& point, const Point& /*gradient*/, const Scalar& /*norm*/) override {
    using std::sqrt;
    if (const std::optional<Scalar> distance = hold_vanished(point)) return {*distance};
    const Subgradients<Scalar>& at = look_at(point);
    const Scalar steepest = at.least().norm();
    const Scalar loss = problem_.loss(point);
    // The loss is a sum of squares, each of whose roots is known to ε S.
    const Scalar noise = 64 * epsilon<Scalar>() * output_ * (sqrt(2 * loss) + epsilon<Scalar>() * output_);
    if (shift_ == 0) shift_ = steepest / first_radius_;
    shift_ = std::max<Scalar>(shift_, steepest / output_ / 100 + 64 * epsilon<Scalar>());
    if (steepest < Scalar(0.9) * least_seen_) blind_steps_ = 0;
    least_seen_ = blind_steps_ == 0 ? steepest : (std::min)(least_seen_, steepest);
    const Matrix<Scalar> hessian = scaled_hessian(at.hessian(), at.slopes());

    for (; blind_steps_ < 16 && steepest > epsilon<Scalar>() * output_ * std::max<Scalar>(shift_, 1) / 16;
         shift_ *= 4) {
      if (!factorise(at, hessian)) continue;
      const BoxDual<Scalar> dual = at.dual(solve_lower(at.normals(true)), solve_lower(at.base()));
      Vector<Scalar> step = -dual.residual();
      cholesky_.matrixU().solveInPlace(step);
      if (!(step.norm() <= output_)) continue;
      const Scalar predicted = -at.first_order_change(step) - step.dot(hessian * step) / 2;
      Point trial = at.moved_onto(step, dual.held());
      if (!trial.allFinite()) continue;
      const Scalar decrease = loss - problem_.loss(trial);
      const bool is_blind = predicted <= noise;
      if (!(decrease > (is_blind ? Scalar(-noise) : Scalar(predicted / 100)))) continue;
      blind_steps_ = is_blind ? blind_steps_ + 1 : 0;
      const Scalar agreement = is_blind ? Scalar(1) : Scalar(decrease / predicted);
      shift_ *= Scalar(agreement > Scalar(0.95)   ? 0.1
                       : agreement > Scalar(0.6)  ? 0.3
                       : agreement > Scalar(0.25) ? 1
                                                  : 3);
      return accept(point, trial);
    }
    const Vector<Scalar> distances = problem_.kink_distances(point);
    const bool has_vanished =
        distances.size() > 0 && distances.minCoeff(&neuron_) <= sqrt(epsilon<Scalar>()) * problem_.units(point).length;
    return {Scalar(0), has_vanished ? Status::zero_neuron : Status::unresolved};
  }

  /// Along a direction of negative curvature that stays on the kinks.
  Move<Scalar> leave(Point& point) override {
    const Move<Scalar> none{Scalar(0), Status::converged};
    const KinkedFirstOrder<Scalar> at(problem_, point);
    if (at.is_global()) return none;
    // A zero top weight makes the gradient of a zero neuron vanish. Any other leaves it without one.
    const Vector<Scalar> distances = problem_.kink_distances(point);
    if (distances.size() > 0 && distances.minCoeff(&neuron_) == 0)
      return problem_.model().objective_traits.layers.top ? none : Move<Scalar>{Scalar(0), Status::zero_neuron};
    if (is_convex_in_products<Scalar>(problem_, at)) return none;
    const AlongKinks<Scalar> along(at.subgradients, at.subgradients.hessian(), at.units.typical_slopes);
    const Eigensystem<Scalar> modes = symmetric_eigensystem(along.hessian, "descend");
    if (modes.values.size() == 0 || modes.values(0) >= -at.eigenvalue_error(modes.values)) return none;
    const Scalar bend = -modes.values(0);
    Vector<Scalar> mode = modes.vectors.col(0);
    if (along.basis.size() > 0) mode = along.basis * mode;
    std::vector<Index> kinks(static_cast<std::size_t>(at.subgradients.normals().cols()));
    std::iota(kinks.begin(), kinks.end(), 0);
    const Scalar noise = 4 * *at.units.zero_loss;
    for (Scalar radius = at.units.output / Scalar(point.cols()); bend * radius * radius > 8 * noise; radius /= 2) {
      for (const Scalar& length : {radius, Scalar(-radius)}) {
        Point trial = at.subgradients.moved_onto(mode * length, kinks);
        if (at.loss - problem_.loss(trial) > bend * length * length / 8) return accept(point, trial);
      }
    }
    return none;
  }

  std::string diagnosis(Status status, const Point& end, Index /*count*/) const override {
    return why_ended(frame_, status, end, neuron_);
  }

 private:
  /// The typical slopes of a neuron that decays to zero grow without bound, and would hold it back. So they are kept
  /// below those of the start, unless the true slopes have risen that far.
  const Subgradients<Scalar>& look_at(const Point& point) {
    if (here_ && here_->point() == point) return *here_;
    const Units<Scalar> units = problem_.units(point);
    output_ = units.output;
    ceiling_ = ceiling_.cwiseMax(units.slopes);
    return here_.emplace(problem_, point, ceiling_.cwiseMin(units.typical_slopes).cwiseProduct(free_),
                         rounding_angle<Scalar>(), true);
  }

  /// All the kinks of a neuron meet at zero, far more than a model has. So one that has shrunk to rounding is put there
  /// and stays, and the others go on. Returns how far the point has moved, if a neuron has vanished.
  std::optional<Scalar> hold_vanished(Point& point) {
    using std::sqrt;
    if (problem_.model().basis || problem_.model().constraint.exists()) return std::nullopt;
    const Vector<Scalar> distances = problem_.kink_distances(point);
    const Layout layout = problem_.layout(point);
    farthest_ = farthest_.cwiseMax(distances);
    for (Index i = 0; i < distances.size(); ++i) {
      const Scalar least = sqrt(epsilon<Scalar>()) * farthest_(i);
      if (!(distances(i) < least) || !free_.col(i).isOnes()) continue;
      if (distances(i) > sqrt(epsilon<Scalar>()) * problem_.units(point).length) continue;
      free_.col(i).setZero();
      free_.col(i).segment(layout.top_row(), layout.heads).setOnes();
      Point trial = point.cwiseProduct(free_);
      here_.reset();
      shift_ = 0;
      blind_steps_ = 0;
      return accept(point, trial).distance;
    }
    return std::nullopt;
  }

  /// H need only be positive along the kinks that the point is on. Curvature across them changes no step that stays.
  bool factorise(const Subgradients<Scalar>& at, Matrix<Scalar> hessian) {
    hessian.diagonal().array() += shift_;
    if (cholesky_.compute(hessian).info() == Eigen::Success) return true;
    const Matrix<Scalar> across = at.normals().transpose();
    hessian.noalias() += across.transpose() * across;
    return across.size() > 0 && cholesky_.compute(hessian).info() == Eigen::Success;
  }

  Matrix<Scalar> solve_lower(Matrix<Scalar> columns) const {
    if (columns.size() > 0) cholesky_.matrixL().solveInPlace(columns);
    return columns;
  }

  static Move<Scalar> accept(Point& point, Point& trial) {
    point.swap(trial);
    return {(point - trial).norm()};
  }

  const Frame<Scalar>& frame_;
  const Problem<Scalar>& problem_;
  Scalar first_radius_;
  Point ceiling_;
  Point free_;               ///< 0 for the entries that are held, and 1 for the others
  Vector<Scalar> farthest_;  ///< from zero, that each neuron has been
  std::optional<Subgradients<Scalar>> here_;
  Eigen::LLT<Matrix<Scalar>> cholesky_;
  Scalar output_{0};
  Scalar shift_{0};
  Scalar least_seen_{0};   ///< the least subgradient during the blind steps
  Index blind_steps_ = 0;  ///< in a row, whose decrease rounding hides and that have not lowered the subgradient
  Index neuron_ = -1;
};

}  // namespace popgrad::detail
