/// A method of second order.
#pragma once

#include "popgrad/solve/methods/method.hpp"
#include "popgrad/solve/methods/trust_step.hpp"
#include "popgrad/solve/shared/channel.hpp"
#include "popgrad/solve/shared/critical_point.hpp"
#include "popgrad/solve/shared/diagnosis.hpp"
#include "popgrad/solve/shared/eigenpairs.hpp"

namespace popgrad {

/// Minimises the quadratic model of J within a radius, which follows how well the model predicted the last step. It
/// needs no step size, and leaves a saddle along a direction of negative curvature.
struct TrustRegion {};

namespace detail {

template <>
inline constexpr bool is_method<TrustRegion> = true;

/// Works on D θ, for the typical slopes D at each point, so a radius has the unit of the output.
template <class Scalar>
class Steps<TrustRegion, Scalar> final : public Stepper<Scalar> {
 public:
  static constexpr bool commutes_with_rotations = true;
  static constexpr bool takes_step = false;
  static std::string described(const char* /*function*/, TrustRegion /*method*/) { return "TrustRegion"; }

  Steps(TrustRegion /*method*/, const Frame<Scalar>& frame, double /*step*/)
      : frame_(frame),
        problem_(frame.problem()),
        radius_(problem_.units(frame.start()).output / Scalar(4 * std::max<Index>(1, frame.start().cols()))),
        is_dense_(frame.start().size() <= 64) {}

  Move<Scalar> step(Matrix<Scalar>& point, const Matrix<Scalar>& unscaled, const Scalar& /*norm*/) override {
    if (++steps_ == next_look_) {
      next_look_ *= 2;
      channel_ = ChannelSearch<Scalar>(problem_, point, this->pulse).reason(false);
      if (!channel_.empty()) return {Scalar(0), Status::unbounded};
      if (is_escaping(point)) return {Scalar(0), Status::unresolved};
    }
    const Units<Scalar> units = problem_.units(point);
    const Matrix<Scalar>& slopes = units.typical_slopes;
    const Matrix<Scalar> gradient = over_slopes(unscaled, slopes);
    const bool is_smooth = is_smooth_at(problem_, point);
    ScaledHessian<Scalar> curvature("descend", problem_, point, slopes, this->pulse);
    while (radius_ > epsilon<Scalar>() * units.output && gradient.norm() > epsilon<Scalar>() * units.output / 16) {
      // At a kink there is no Hessian, and the model is linear.
      const Matrix<Scalar> step =
          is_smooth ? model_step(curvature, gradient, units) : gradient * Scalar(-radius_ / gradient.norm());
      const Matrix<Scalar> change = is_smooth ? curvature.times(step) : Matrix<Scalar>(step * Scalar(0));
      const Scalar predicted = -gradient.cwiseProduct(step).sum() - step.cwiseProduct(change).sum() / 2;
      const Scalar length = step.norm();
      Matrix<Scalar> trial = moved<Scalar>(problem_, point, step, slopes);

      std::optional<Scalar> loss;
      Scalar decrease(0);
      if (predicted > loss_noise(units)) {
        if (!loss_) loss_ = problem_.loss(point);
        loss = problem_.loss(trial);
        decrease = *loss_ - *loss;
      } else {
        // Simpson's rule on the gradient keeps the digits that a difference of losses would lose.
        const Matrix<Scalar> middle =
            scaled_gradient(problem_, moved<Scalar>(problem_, point, step / Scalar(2), slopes), slopes);
        decrease =
            -(gradient + middle * Scalar(4) + scaled_gradient(problem_, trial, slopes)).cwiseProduct(step).sum() / 6;
      }
      const Scalar agreement = predicted > Scalar(0) ? Scalar(decrease / predicted) : Scalar(0);
      if (agreement > Scalar(0.75)) radius_ = std::min<Scalar>(std::max<Scalar>(radius_, 2 * length), units.output);
      if (!(agreement > Scalar(0.25))) radius_ = std::min<Scalar>(radius_, length) / 3;
      if (agreement > Scalar(0.01)) return accept(point, trial, loss);
    }
    const Vector<Scalar> distances = problem_.kink_distances(point);
    const bool is_at_kink = distances.size() > 0 && distances.minCoeff(&neuron_) <= root_epsilon() * units.length;
    return {Scalar(0), is_at_kink ? Status::zero_neuron : Status::unresolved};
  }

  /// Near a manifold of minima, the Hessian has negative eigenvalues of the size of the gradient. Those are no way out.
  Move<Scalar> leave(Matrix<Scalar>& point) override {
    const Move<Scalar> none{Scalar(0), Status::converged};
    const FirstOrder<Scalar> at(problem_, point);
    if ((at.is_global() && is_never_negative(problem_)) || !is_smooth_at(problem_, point)) return none;
    ScaledHessian<Scalar> curvature("descend", problem_, point, at.units.typical_slopes, this->pulse);
    const Scalar zero = root_epsilon() + 8 * at.relative_gradient;
    if (is_dense_ || point.size() <= 512) {
      if (ShiftedFactor<Scalar>().compute(curvature.matrix(), zero)) return none;
    } else {
      const std::optional<Matrix<Scalar>> way = negative_direction(curvature, zero);
      if (!way) return none;
      const Scalar bend = -way->cwiseProduct(curvature.times(*way)).sum();
      if (const auto move = step_along(point, at, *way, bend)) return *move;
    }
    ModeOptions options;
    options.tolerance = static_cast<double>(root_epsilon());
    options.max_steps = 1000;
    const Eigenpairs<Scalar> lowest = lowest_eigenpairs(curvature, 1, options);
    if (!(-lowest.values(0) > zero)) return none;
    return step_along(point, at, lowest.direction(0, point.rows()), -lowest.values(0)).value_or(none);
  }

  std::string diagnosis(Status status, const Matrix<Scalar>& end, Index /*count*/) const override {
    return status == Status::unbounded ? channel_ : why_ended(frame_, status, end, neuron_);
  }

 private:
  static Scalar root_epsilon() {
    using std::sqrt;
    return sqrt(epsilon<Scalar>());
  }

  static Scalar loss_noise(const Units<Scalar>& units) { return 256 * epsilon<Scalar>() * units.output * units.output; }

  /// The longest step along a unit direction of the curvature −`bend` that lowers the loss as that predicts.
  std::optional<Move<Scalar>> step_along(Matrix<Scalar>& point, const FirstOrder<Scalar>& at,
                                         const Matrix<Scalar>& mode, const Scalar& bend) {
    const Scalar noise = 4 * *at.units.zero_loss;
    for (radius_ = at.units.output / Scalar(point.cols()); bend * radius_ * radius_ > 8 * noise; radius_ /= 2) {
      for (const Scalar& length : {radius_, Scalar(-radius_)}) {
        Matrix<Scalar> trial = moved<Scalar>(problem_, point, mode * length, at.units.typical_slopes);
        const Scalar loss = problem_.loss(trial);
        if (at.loss - loss > bend * length * length / 8) return accept(point, trial, loss);
      }
    }
    return std::nullopt;
  }

  /// Whether, in the last half of 256, 512, ... steps, a neuron far longer than ordinary has grown by a fifth while the
  /// loss fell by less than a thousandth. Its gradient would take millions of steps to meet the tolerance.
  bool is_escaping(const Matrix<Scalar>& point) {
    using std::abs;
    const Scalar loss = problem_.loss(point);
    const Scalar fall = std::exchange(loss_then_, loss) - loss;
    const Vector<Scalar> norms = std::exchange(norms_then_, column_norms(point));
    const Index neuron = outgrown_neuron(frame_, point);
    return neuron >= 0 && norms.size() > 0 && norms_then_(neuron) > Scalar(1.2) * norms(neuron) &&
           1000 * fall < abs(loss);
  }

  /// By products, until those of one step cost more than a factorisation would.
  Matrix<Scalar> model_step(ScaledHessian<Scalar>& curvature, const Matrix<Scalar>& gradient,
                            const Units<Scalar>& units) {
    using std::sqrt;
    const Scalar relative = gradient.norm() / units.output;
    if (!is_dense_) {
      const Index size = curvature.size();
      const bool may_factorise = size <= largest_factored_size;
      const Index products = may_factorise ? curvature.rows() * (1 + size / 400) : 2000;
      Matrix<Scalar> step;
      const Scalar share = std::min<Scalar>(Scalar(0.1), sqrt(relative));
      if (truncated_step(curvature, gradient, radius_, share, products, step) || !may_factorise) return step;
      is_dense_ = true;
    }
    return exact_(curvature.matrix(), gradient, radius_, relative / 100 + 64 * epsilon<Scalar>(), this->pulse);
  }

  Move<Scalar> accept(Matrix<Scalar>& point, Matrix<Scalar>& trial, const std::optional<Scalar>& loss) {
    loss_ = loss;
    point.swap(trial);
    return {(point - trial).norm()};
  }

  const Frame<Scalar>& frame_;
  const Problem<Scalar>& problem_;
  Scalar radius_;
  bool is_dense_;
  std::optional<Scalar> loss_;  ///< at the present point, if it has been computed
  ExactStep<Scalar> exact_;
  Index neuron_ = -1;
  Index steps_ = 0;
  Index next_look_ = 128;
  Scalar loss_then_{0};
  Vector<Scalar> norms_then_;
  std::string channel_;
};

/// The kinks of a training set join the model if its Hessian can be factorised.
template <class Scalar>
std::unique_ptr<Stepper<Scalar>> stepper_of(const TrustRegion& method, const Frame<Scalar>& frame, double step) {
  const KinkRules<Scalar>* const kinks = frame.problem().kinks();
  if (kinks && frame.start().size() <= largest_factored_size) return kinks->trust_region(frame);
  return std::make_unique<Steps<TrustRegion, Scalar>>(method, frame, step);
}

}  // namespace detail
}  // namespace popgrad
