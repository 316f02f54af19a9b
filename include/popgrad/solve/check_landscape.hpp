/// Does a landscape keep its word? Its derivatives and traits are tested at one point, which is no proof.
#pragma once

#include "popgrad/solve/classify.hpp"
#include "popgrad/solve/shared/differences.hpp"
#include "popgrad/solve/split.hpp"

namespace popgrad {

struct CheckOptions {
  /// The derivatives are compared with differences along so many random directions.
  Index directions = 3;
  std::uint64_t seed = 0;
};

enum class Finding { holds, fails, untested };

inline const char* to_string(Finding finding) {
  constexpr const char* names[] = {"holds", "fails", "untested"};
  return names[static_cast<int>(finding)];
}

inline std::ostream& operator<<(std::ostream& stream, Finding finding) { return stream << to_string(finding); }

struct Claim {
  std::string name;
  Finding finding = Finding::untested;
  double error = 0;  ///< in the landscape's units, so that 1 is the size of its terms; NaN if untested
  double tolerance = 0;
  std::string reason;  ///< why it is untested

  POPGRAD_FIELDS(name, finding, error, tolerance, reason);
};

struct LandscapeCheck {
  bool passed = true;  ///< whether no claim fails
  std::vector<Claim> claims;

  POPGRAD_FIELDS(passed, claims);
};

inline std::ostream& operator<<(std::ostream& stream, const LandscapeCheck& check) {
  for (const Claim& claim : check.claims) {
    stream << claim.name << ": " << claim.finding << ", ";
    (claim.reason.empty() ? stream << "error " << claim.error : stream << "since " << claim.reason) << '\n';
  }
  return stream;
}

namespace detail {

template <class Scalar>
class Checker {
 public:
  using Point = Matrix<Scalar>;

  Checker(const Problem<Scalar>& problem, const Point& point, const CheckOptions& options)
      : problem_(problem), at_(problem, point), differences_(problem, at_, options.directions, options.seed) {
    check_domain(is_finite(at_.loss), "check_landscape", "the loss", at_.loss, "finite");
    check_domain(unit() > 0 && is_finite(unit()), "check_landscape", "the loss's unit", unit(), "positive and finite");
  }

  LandscapeCheck run() const {
    LandscapeCheck result;
    const auto test = [&](const char* name, bool is_claimed, Discrepancy<Scalar> (Checker::*measure)() const) {
      if (!is_claimed) return;
      try {
        const auto [error, tolerance] = (this->*measure)();
        const bool holds = error <= tolerance;
        result.passed = result.passed && holds;
        result.claims.push_back({name, holds ? Finding::holds : Finding::fails, static_cast<double>(error),
                                 static_cast<double>(tolerance), ""});
      } catch (const NoProducts&) {
        // The method is optional, so nothing is claimed.
      } catch (const Untestable& cause) {
        result.claims.push_back({name, Finding::untested, std::nan(""), std::nan(""), cause.what()});
      }
    };
    const LandscapeTraits<Scalar>& traits = problem_.traits();
    test("gradient", true, &Checker::gradient);
    test("hessian", true, &Checker::hessian);
    test("hessian_times", true, &Checker::hessian_times);
    test("retract", traits.retract != nullptr, &Checker::retract);
    test("tangent_gradient", traits.retract != nullptr, &Checker::tangent_gradient);
    test("flat_directions", flat_count(traits, at_.point) > 0, &Checker::flat_directions);
    test("split_function", traits.split_scale > 0, &Checker::split_function);
    test("split_loss", traits.split_scale > 0, &Checker::split_loss);
    test("in_span", traits.span.rows() > 0, &Checker::in_span);
    return result;
  }

 private:
  Scalar unit() const { return at_.units.output * at_.units.output; }
  const Point& slopes() const { return at_.units.typical_slopes; }

  void require_smooth() const {
    if (!is_smooth_at(problem_, at_.point)) throw Untestable("a neuron is at a kink, where there is no derivative");
    if (problem_.kinks() && problem_.kinks()->is_on_kink(problem_, at_.point))
      throw Untestable("a sample is on a neuron's kink, where there is no derivative");
  }

  Matrix<Scalar> dense_hessian() const {
    require_smooth();
    if (at_.point.size() > max_hessian_size) throw Untestable("the Hessian has more rows than max_hessian_size");
    try {
      Matrix<Scalar> matrix = problem_.hessian(at_.point);
      check_shape("check_landscape", "the Hessian", matrix, at_.point.size(), at_.point.size());
      return matrix;
    } catch (const std::domain_error& none) {
      throw Untestable(concatenate("there is no Hessian (", none.what(), ")"));
    }
  }

  Discrepancy<Scalar> gradient() const {
    require_smooth();
    return differences_.of_gradient();
  }

  Discrepancy<Scalar> hessian() const {
    const Matrix<Scalar> matrix = dense_hessian();
    return differences_.of_hessian([&](Point tangent) {
      stacked(tangent) = matrix * stacked(tangent);
      return tangent;
    });
  }

  Discrepancy<Scalar> hessian_times() const {
    require_smooth();
    return differences_.of_hessian([&](const Point& tangent) { return problem_.hessian_times(at_.point, tangent); });
  }

  /// A second retraction moves nothing, and the first one reaches the sphere, if that is the constraint.
  Discrepancy<Scalar> retract() const {
    using std::abs;
    const Point once = differences_.moved_by(at_.point.array().sin().matrix().cwiseProduct(at_.point) / 8);
    Point twice = once;
    problem_.retract(twice);
    Scalar error = scaled_distance(twice, once, slopes()) / at_.units.output;
    const Scalar& radius = problem_.traits().sphere_radius;
    const Index d = problem_.layout(once).weights;
    for (Index i = 0; radius > 0 && i < once.cols(); ++i) error += abs(once.col(i).head(d).norm() / radius - 1);
    return {error};
  }

  /// Differences along a constraint cannot see the part of a gradient that leaves it.
  Discrepancy<Scalar> tangent_gradient() const {
    const Scalar size = at_.gradient.cwiseProduct(slopes()).norm() / at_.units.output;
    if (size == 0) return {size};
    const Point normal = at_.gradient - differences_.along_constraint(at_.gradient / size) * size;
    return {scaled_norm(normal, slopes()) / at_.units.output};
  }

  /// A direction along which the loss is constant has no slope, and at a critical point no curvature.
  Discrepancy<Scalar> flat_directions() const {
    using std::pow;
    require_smooth();
    if (!problem_.layout(at_.point).moves_first_layer())
      throw Untestable("the loss is quadratic, so every direction without curvature is flat");
    const Scalar angle = pow(epsilon<Scalar>(), Scalar(0.375));
    std::optional<Matrix<Scalar>> tangents = problem_.flat_tangents(at_.point, angle);
    if (tangents) tangents = stacked(slopes()).asDiagonal() * *tangents;
    const Point slope = over_slopes(at_.gradient, slopes());
    if (at_.relative_gradient > root_epsilon<Scalar>()) {
      if (!tangents || !problem_.model().penalty.is_constant()) throw Untestable("the point is not critical");
      return {(polar(*tangents).directions.transpose() * stacked(slope)).norm() / at_.units.output, 4 * angle};
    }
    const Matrix<Scalar> hessian = scaled_hessian(dense_hessian(), slopes());
    Vector<Scalar> sizes = tangent_eigenvalues("check_landscape", problem_, hessian, at_.point.cols());
    const Scalar tolerance = at_.eigenvalue_error(sizes);
    if (tangents) {
      // The tangent t = A θ of a symmetry has H t = −Aᵀg, which matters where t is short.
      const Scalar slack = 16 * (slope.norm() + epsilon<Scalar>() * at_.units.output);
      const Vector<Scalar> excess = column_norms<Scalar>(hessian * *tangents).array() - slack;
      const Scalar error = excess.cwiseQuotient(column_norms(*tangents)).maxCoeff();
      return {std::max<Scalar>(error, 0), tolerance + 4 * angle * largest_entry(sizes)};
    }
    const Index count = flat_count(problem_.traits(), at_.point);
    if (count > sizes.size()) return {std::numeric_limits<Scalar>::infinity(), tolerance};
    sizes = sizes.cwiseAbs();
    std::sort(sizes.begin(), sizes.end());
    return {sizes(count - 1), tolerance};
  }

  Point halves() const { return with_halves(problem_, at_.point, 0, at_.point.cols()); }

  Discrepancy<Scalar> split_function() const {
    if (!problem_.traits().function_distance) throw Untestable("the traits have no function_distance");
    const Scalar distance = problem_.traits().function_distance(at_.point, halves());
    return {distance * distance / unit()};
  }

  Discrepancy<Scalar> split_loss() const {
    using std::abs;
    Point halved = halves();
    problem_.retract(halved);
    return {abs(problem_.loss(halved) - problem_.penalty(halved) - at_.loss + problem_.penalty(at_.point)) / unit()};
  }

  Discrepancy<Scalar> in_span() const {
    using std::abs;
    const Matrix<Scalar>& span = problem_.traits().span;
    const Index d = span.rows();
    const Index others = at_.point.rows() - d;
    const Matrix<Scalar> spanning = side_by_side<Scalar>(span, at_.point.topRows(d));
    const Matrix<Scalar> basis = orthonormal_basis<Scalar>(spanning.leftCols((std::min)(d, spanning.cols())));
    Point point(basis.cols() + others, at_.point.cols());
    point << basis.transpose().lazyProduct(at_.point.topRows(d)), at_.point.bottomRows(others);
    return {abs(problem_.in_span(basis).loss(point) - at_.loss) / unit()};
  }

  const Problem<Scalar>& problem_;
  FirstOrder<Scalar> at_;
  Differences<Scalar> differences_;
};

template <class Scalar>
LandscapeCheck check_landscape(const Problem<Scalar>& problem, Matrix<Scalar> point, const CheckOptions& options) {
  const char* function = "check_landscape";
  const Index count = options.directions;
  check_option(count >= 1 && count <= 64, function, "directions", count, "from 1 to 64");
  check_option(point.size() > 0, function, "point.size()", point.size(), "at least 1");
  problem.check(function, point);
  problem.retract(point);
  return Checker<Scalar>(problem, point, options).run();
}

}  // namespace detail

/// Tests each claim of a landscape at `point`, which is first moved onto the constraint. A false claim is a result,
/// and does not throw. Flat directions are tested in full only at a critical point.
template <class Model, class Derived>
LandscapeCheck check_landscape(const Model& landscape, const Eigen::MatrixBase<Derived>& point,
                               const CheckOptions& options = {}) {
  return detail::check_landscape<typename Model::Scalar>(detail::problem_of(landscape), point, options);
}

}  // namespace popgrad
