/// What the solvers may know of a landscape beyond its loss, gradient and Hessian.
///
/// A landscape is any type with a `Scalar` and the const methods `loss(P)`, `gradient(P, G)` and `hessian(P)` of one
/// parameter matrix, with a column for each neuron. Three more are optional:
///
///   hessian_times(P, D)  the Hessian times a direction. With it, no solver needs to hold a large Hessian.
///   traits()             its LandscapeTraits. A wrapper copies those of what it wraps, and changes what it must.
///   in_span(basis)       the same landscape, of the same type, for the weights basisᵀ w. The columns of `basis` are
///                        orthonormal or zero, and their span contains `traits().span`.
#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

#include "popgrad/landscape/network.hpp"

namespace popgrad {

/// The sizes at one point from which every tolerance follows. For J = ½ E r² they are those of r and its derivatives.
template <class Scalar = double>
struct Units {
  /// S, the sum of the sizes of the terms of r.
  Scalar output = Scalar(1);
  /// D, the size of ∂r/∂θ for each entry θ of the point, so that the rounding error of ∂J/∂θ is about ε S D. Empty for
  /// ones.
  Matrix<Scalar> slopes{};
  /// The same, but no smaller than if the neuron were of ordinary size. The Hessian's unit is Dᵢ Dⱼ. Empty for
  /// `slopes`.
  Matrix<Scalar> typical_slopes{};
  /// The rounding error of the Hessian, in its unit, is about ε times this.
  Scalar curvature = Scalar(1);
  /// The change of a kink distance that changes r by S.
  Scalar length = Scalar(0);
  /// The largest loss that is zero to rounding. By default 16 ε S².
  std::optional<Scalar> zero_loss{};
  /// False if students that have learned nothing could have so small a loss too.
  bool resolves_teacher = true;
};

/// How many independent directions keep the loss the same by symmetry.
struct FlatDirections {
  Index isometric = 0;  ///< those that also keep the norm of each layer, and so stay flat under weight decay
  Index other = 0;
};

/// A point, with the symmetries of single neurons taken out. Two points are one class if an orthogonal map and a
/// reordering of students and of teachers carry the neurons and labels of one to those of the other.
template <class Scalar = double>
struct CanonicalForm {
  Matrix<Scalar> neurons;  ///< students, then teachers
  Matrix<Scalar> labels;   ///< a column for each neuron, of what does not rotate, in units in which 1 is ordinary
  Index students = 0;
};

/// Each function may be empty. The defaults are true of any smooth landscape whose parameters are of size about 1.
template <class Scalar = double>
struct LandscapeTraits {
  using Point = Matrix<Scalar>;

  /// Throws, in the name of `function`, for a point that the landscape cannot take. By default it must be finite.
  std::function<void(const char* function, const Point&)> check;
  /// By default D² is the curvature, measured from two gradients, and S is D (1 + the sum of the columns' norms).
  std::function<Units<Scalar>(const Point&)> units;
  /// How far each neuron is from where the loss has no derivative in it. By default there is no such place.
  std::function<Vector<Scalar>(const Point&)> kink_distances;
  /// At a critical point, where angles below `tolerance` count as 0. By default there are none.
  std::function<FlatDirections(const Point&, const Scalar& tolerance)> flat_directions;
  /// By default the only symmetry is the order of the columns.
  std::function<CanonicalForm<Scalar>(const Point&, const Scalar& tolerance)> canonical_form;
  /// The root mean square difference of two points' outputs. By default it is unknown.
  std::function<Scalar(const Point&, const Point&)> function_distance;
  /// Whether so many students are known to have a point of zero loss. By default not.
  std::function<bool(Index students)> reaches_zero_loss;
  /// Under a constraint, moves a point that has taken a step back onto it. The gradient and Hessian must then be the
  /// Riemannian ones, and `flat_directions` must count the directions that leave the constraint, unless that is a
  /// sphere.
  std::function<void(Point&)> retract;
  /// If positive, the constraint is that the weights of each column have this norm.
  Scalar sphere_radius = Scalar(0);
  /// If c > 0, a neuron does the same as two copies of it with c times its weights and bias, and 1/(2c) times its top
  /// weight.
  Scalar split_scale = Scalar(0);
  /// The factors on each layer's step in descent, flow and SGD.
  LayerRates rates;

  /// If it has d > 0 rows, rotations of a point's first d rows that fix these columns keep the loss.
  Matrix<Scalar> span;
  /// What the rows of a point are.
  Trained layers;

  /// A census's default start has `rows` × `students` entries from N(0, 1/`dimension`). 0 means unknown, and for
  /// `dimension` the number of rows.
  Index rows = 0;
  Index students = 0;
  Index dimension = 0;

  /// A census records these two, and `merge` compares them.
  Network<Scalar> teacher;
  std::string description;

  /// How many rows of a point are top weights, if `layers.top`.
  Index heads = 1;
};

namespace detail {

template <class Model, class = void>
inline constexpr bool has_traits = false;

template <class Model>
inline constexpr bool has_traits<Model, std::void_t<decltype(std::declval<const Model&>().traits())>> =
    std::is_convertible_v<decltype(std::declval<const Model&>().traits()), LandscapeTraits<typename Model::Scalar>>;

template <class Model>
using PointArgument = const Matrix<typename Model::Scalar>&;

template <class Model, class = void>
inline constexpr bool has_hessian = false;

template <class Model>
inline constexpr bool has_hessian<
    Model, std::void_t<decltype(std::declval<const Model&>().hessian(std::declval<PointArgument<Model>>()))>> = true;

template <class Model, class = void>
inline constexpr bool has_hessian_times = false;

template <class Model>
inline constexpr bool
    has_hessian_times<Model, std::void_t<decltype(std::declval<const Model&>().hessian_times(
                                 std::declval<PointArgument<Model>>(), std::declval<PointArgument<Model>>()))>> = true;

/// Thrown where the type of a landscape is erased, so that only a call can tell that it lacks `hessian_times`.
struct NoProducts : std::domain_error {
  NoProducts() : std::domain_error("hessian_times: the landscape has no such method") {}
};

/// What a derived class inherits gives another type, and does not count.
template <class Model>
using InSpan = decltype(std::declval<const Model&>().in_span(std::declval<PointArgument<Model>>()));

template <class Model, class = void>
inline constexpr bool has_in_span = false;

template <class Model>
inline constexpr bool has_in_span<Model, std::void_t<InSpan<Model>>> = std::is_same_v<InSpan<Model>, Model>;

/// Fills in what is empty, for a point of this shape.
template <class Scalar>
Units<Scalar> completed(Units<Scalar> units, Index rows, Index columns) {
  if (units.slopes.size() == 0) units.slopes = Matrix<Scalar>::Constant(rows, columns, Scalar(1));
  if (units.typical_slopes.size() == 0) units.typical_slopes = units.slopes;
  check_shape("traits.units", "slopes", units.slopes, rows, columns);
  check_shape("traits.units", "typical_slopes", units.typical_slopes, rows, columns);
  if (!units.zero_loss) units.zero_loss = Scalar(16) * epsilon<Scalar>() * units.output * units.output;
  return units;
}

/// Whether a loss is zero to rounding, and that means something.
template <class Scalar>
bool is_zero_loss(const Scalar& loss, const Units<Scalar>& units) {
  using std::abs;
  return units.resolves_teacher && abs(loss) <= *units.zero_loss;
}

}  // namespace detail
}  // namespace popgrad
