/// The rules for the kinks of a training set.
#pragma once

#include "popgrad/empirical/kinks/kink_steps.hpp"
#include "popgrad/solve/classify.hpp"
#include "popgrad/solve/shared/kink_rules.hpp"
#include "popgrad/solve/shared/shifted_factor.hpp"

namespace popgrad::detail {

/// Every problem that they are given has an EmpiricalObjective.
template <class Scalar>
class SampleRules final : public KinkRules<Scalar> {
 public:
  using Point = Matrix<Scalar>;

  bool is_on_kink(const Problem<Scalar>& problem, const Point& point) const override {
    return Subgradients<Scalar>(problem, point, Point::Ones(point.rows(), point.cols())).is_on_kink();
  }

  Point sliding_gradient(const Problem<Scalar>& problem, const Point& point, const Point& rates,
                         const Scalar& band) const override {
    return in_band(problem, point, rates, band).least_gradient();
  }

  bool centre_in_band(const Problem<Scalar>& problem, Point& point, const Point& rates,
                      const Scalar& band) const override {
    const Subgradients<Scalar> at = in_band(problem, point, rates, band);
    const auto is_off_centre = [&](Index kink) { return at.angle(kink) > band / 16; };
    if (std::none_of(at.held().begin(), at.held().end(), is_off_centre)) return false;
    point = at.moved_onto(Vector<Scalar>::Zero(point.size()), at.held());
    return true;
  }

  std::unique_ptr<Stepper<Scalar>> trust_region(const Frame<Scalar>& frame) const override {
    const Scalar output = frame.problem().units(frame.start()).output;
    return std::make_unique<KinkSteps<Scalar>>(frame, output / Scalar(4 * std::max<Index>(1, frame.start().cols())));
  }

  /// Descent finds the minima on kinks, and Newton's method the saddles between them. The nearer point counts.
  KinkPoint<Scalar> critical_point(const Frame<Scalar>& frame, const Scalar& radius, const Scalar& tolerance,
                                   const std::optional<double>& zero) const override {
    const Problem<Scalar>& problem = frame.problem();
    const auto is_critical = [&](const Point& point) {
      const KinkedFirstOrder<Scalar> at(problem, point);
      return at.is_global() || at.relative_gradient <= tolerance;
    };
    const Point slopes = problem.units(frame.start()).typical_slopes;
    std::optional<Point> nearest;
    for (const Point& each :
         {descended(frame, slopes, radius, tolerance), polish(problem, frame.start(), radius).point}) {
      const auto distance = [&](const Point& point) { return scaled_distance(point, frame.start(), slopes); };
      // A search that has not moved has found nothing, if the other one has.
      const bool is_nearer = !nearest || (distance(each) > 0 && distance(each) < distance(*nearest) / 2);
      if (is_nearer && is_critical(each)) nearest = each;
    }
    return described(frame, nearest.value_or(frame.start()), nearest.has_value(), tolerance, zero);
  }

  std::optional<std::string> why_unfinished(const Problem<Scalar>& problem, const Point& end,
                                            const Vector<Scalar>& steps, double gain) const override {
    if (!(largest_curvature(problem, end, steps) < Scalar(1.99))) return std::nullopt;
    // A step turns a neuron by about this angle, so the kinks that it hops across lie within a few of them.
    const Point slopes = problem.units(end).typical_slopes;
    const Vector<Scalar> norms = column_norms<Scalar>(end.cwiseProduct(slopes));
    const Point metric = steps.cwiseSqrt().cwiseInverse().replicate(1, end.cols());
    constexpr int count = 16;
    Point point = end;
    Point gradient = end;
    Scalar angle(0);
    Scalar mean(0);
    for (int n = 0; n < count; ++n) {
      problem.gradient(point, gradient);
      const Point move = steps.asDiagonal() * gradient;
      const Vector<Scalar> lengths = column_norms<Scalar>(move.cwiseProduct(slopes));
      angle = (std::max)(angle, largest_entry(over_slopes<Scalar>(lengths, norms)));
      mean += scaled_norm(gradient, metric) / count;
      point -= move;
      problem.retract(point);
    }
    const Subgradients<Scalar> at(problem, point, metric, 2 * Scalar(gain) * angle + rounding_angle<Scalar>());
    if (at.held().empty() || at.least().norm() > mean / 2) return std::string();
    return std::string(
        "the steps are circling a kink, where a neuron switches on a sample and the gradient jumps. No step is small "
        "enough to settle there; TrustRegion ends on kinks exactly");
  }

 private:
  static Subgradients<Scalar> in_band(const Problem<Scalar>& problem, const Point& point, const Point& rates,
                                      const Scalar& band) {
    return {problem, point, rates.cwiseSqrt().cwiseInverse(), (std::max)(band, rounding_angle<Scalar>())};
  }

  /// Of step · H, by the power method.
  static Scalar largest_curvature(const Problem<Scalar>& problem, const Point& point, const Vector<Scalar>& steps) {
    std::mt19937_64 engine(1);
    const Vector<Scalar> roots = steps.cwiseSqrt();
    Point direction = random_entries<Scalar>(point.rows(), point.cols(), engine);
    for (int n = 0; n < 64 && direction.norm() > 0; ++n)
      direction = roots.asDiagonal() * problem.hessian_times(point, roots.asDiagonal() * direction / direction.norm());
    return direction.norm();
  }

  /// The point of least subgradient that descent passes within the radius.
  static Point descended(const Frame<Scalar>& frame, const Point& slopes, const Scalar& radius,
                         const Scalar& tolerance) {
    const Problem<Scalar>& problem = frame.problem();
    Point point = frame.start();
    if (!(radius > 0) || point.size() > largest_factored_size) return point;
    const Scalar output = problem.units(point).output;
    KinkSteps<Scalar> steps(frame, radius / 4);
    Point best = point;
    Point gradient = point;
    Scalar least = std::numeric_limits<Scalar>::infinity();
    for (int n = 0; n < 200 && scaled_distance(point, frame.start(), slopes) <= radius; ++n) {
      steps.gradient(problem, point, gradient);
      const Scalar relative = scaled_norm(gradient, slopes) / output;
      if (least <= tolerance && !(relative < least) && least <= tolerance_or_default<Scalar>(std::nullopt)) break;
      if (relative < least) best = point;
      least = (std::min)(least, relative);
      if (least <= epsilon<Scalar>() || steps.step(point, gradient, relative).end) break;
    }
    return best;
  }

  static KinkPoint<Scalar> described(const Frame<Scalar>& frame, const Point& point, bool is_critical,
                                     const Scalar& tolerance, const std::optional<double>& zero) {
    const Problem<Scalar>& problem = frame.problem();
    const KinkedFirstOrder<Scalar> at(problem, point);
    const Subgradients<Scalar>& kinks = at.subgradients;
    KinkPoint<Scalar> result{point, at.loss, at.gradient, {}, -1, Kind::nonsmooth};
    const bool is_global = is_critical && at.is_global();
    const Scalar strict = tolerance_or_default<Scalar>(std::nullopt);
    const Scalar vanished = is_critical && !is_global ? Scalar(4 * strict * at.units.length) : Scalar(0);
    if ((problem.kink_distances(point).array() <= vanished).any()) return result;

    const Matrix<Scalar> hessian = kinks.hessian();
    const auto eigenvalues = [&](const Point& slopes) {
      return tangent_eigenvalues("classify", problem, AlongKinks<Scalar>(kinks, hessian, slopes).hessian, point.cols());
    };
    result.eigenvalues = times_power_of_two(eigenvalues(frame.user_slopes(point.cols())), frame.rate_exponent());
    result.kind = is_global ? Kind::global_minimum : Kind::not_critical;
    if (is_global) result.index = 0;
    if (!is_critical || is_global) return result;

    const Vector<Scalar> judged = zero ? result.eigenvalues : eigenvalues(at.units.typical_slopes);
    const Scalar error = zero ? Scalar(*zero) : at.eigenvalue_error(judged);
    const Scalar slight = (std::max)(tolerance, strict) * at.units.output;
    const Index flat = (judged.array() <= error).count();
    result.index = (judged.array() < -error).count();
    if (result.index > 0) {
      result.kind = Kind::saddle;
    } else if (!kinks.is_decisive(slight)) {
      result.kind = Kind::nonsmooth;
    } else if (is_convex_in_products<Scalar>(problem, at)) {
      result.kind = Kind::local_minimum;
    } else {
      const bool is_seen = kinks.is_strict(slight) && (flat == 0 || flat <= flat_count(problem.traits(), point));
      result.kind = is_seen ? Kind::local_minimum : Kind::degenerate;
    }
    return result;
  }
};

}  // namespace popgrad::detail
