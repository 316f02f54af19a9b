/// What kind of point is this? The answer rests on floating point; `certify` proves it.
#pragma once

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "popgrad/core/fields.hpp"
#include "popgrad/solve/frame.hpp"
#include "popgrad/solve/newton.hpp"
#include "popgrad/solve/status.hpp"

namespace popgrad {

enum class Kind {
  global_minimum,    ///< zero loss, to rounding
  spurious_minimum,  ///< a minimum of positive loss, where zero loss is known to be attainable
  local_minimum,     ///< a minimum of positive loss, which may be the best there is
  saddle,            ///< a critical point with a negative eigenvalue
  degenerate,        ///< no negative eigenvalue, and a zero one that no symmetry explains
  nonsmooth,         ///< a student is zero, so there is no Hessian
  not_critical,      ///< no critical point was found within the polishing radius
};

inline const char* to_string(Kind kind) {
  constexpr const char* names[] = {"global minimum", "spurious minimum", "local minimum", "saddle",
                                   "degenerate",     "nonsmooth",        "not critical"};
  return names[static_cast<int>(kind)];
}

inline std::ostream& operator<<(std::ostream& stream, Kind kind) { return stream << to_string(kind); }

struct ClassifyOptions {
  /// Newton's method may move the point by this share of its norm. 0 takes the point as it is.
  double polish_radius = 0.01;
  /// As in DescentOptions.
  std::optional<double> gradient_tolerance;
  /// An eigenvalue below this in size counts as zero. By default about 6e-8 in doubles, which is how well a degenerate
  /// point can be located.
  std::optional<double> eigenvalue_tolerance;
};

template <class Scalar>
struct Classification {
  Matrix<Scalar> point;  ///< the polished point, or the one given if it is not critical
  Scalar loss{};
  Scalar gradient_norm{};
  Vector<Scalar> eigenvalues;  ///< all of the Hessian's, ascending; none at a zero student
  Kind kind = Kind::not_critical;

  POPGRAD_FIELDS(point, loss, gradient_norm, eigenvalues, kind);
};

namespace detail {

/// Adds the eigenvalues of the rows that a frame left out. Each has the K × K Hessian of the frame's spare row.
template <class Scalar>
Vector<Scalar> with_hidden_rows(const Vector<Scalar>& eigenvalues, const Matrix<Scalar>& hessian, Index rows,
                                Index hidden_rows) {
  const Index students = hessian.rows() / rows;
  Matrix<Scalar> spare(students, students);
  for (Index j = 0; j < students; ++j) {
    for (Index i = 0; i < students; ++i) spare(i, j) = hessian((i + 1) * rows - 1, (j + 1) * rows - 1);
  }
  const Vector<Scalar> repeated = symmetric_eigenvalues(spare);
  Vector<Scalar> all(eigenvalues.size() + hidden_rows * students);
  all.head(eigenvalues.size()) = eigenvalues;
  for (Index i = 0; i < students; ++i) {
    all.segment(eigenvalues.size() + i * hidden_rows, hidden_rows).setConstant(repeated(i));
  }
  std::inplace_merge(all.data(), all.data() + eigenvalues.size(), all.data() + all.size());
  return all;
}

/// The kind of a smooth critical point of positive loss.
template <class Model, class Scalar = typename Model::Scalar>
Kind kind_by_curvature(const Model& model, const Matrix<Scalar>& point, const Vector<Scalar>& eigenvalues,
                       const ClassifyOptions& options) {
  using std::pow;
  using std::sqrt;
  using Known = Structure<Model>;
  if (eigenvalues.size() > 0) {
    // A gradient known to ε S places a degenerate point, and so its zero eigenvalue, only to √ε of a typical curvature.
    // The largest eigenvalue overstates that beside a kink, and understates it on the plateau of dead neurons.
    const Scalar largest = eigenvalues.cwiseAbs().maxCoeff();
    const Scalar length = sum_of_norms(point);
    const Scalar scale = Known::scale(model, point);
    const Scalar typical = std::max<Scalar>(length > Scalar(0) ? std::min<Scalar>(largest, scale / length) : largest,
                                            scale / std::max<Scalar>(length, Scalar(1)));
    const Scalar zero =
        options.eigenvalue_tolerance
            ? Scalar(*options.eigenvalue_tolerance)
            : Scalar(Scalar(2) * sqrt(epsilon<Scalar>()) * typical + Scalar(64) * epsilon<Scalar>() * largest);
    if (eigenvalues(0) < -zero) return Kind::saddle;
    const Index zeros = (eigenvalues.array() <= zero).count();
    if (zeros > 0 && zeros > Known::flat_dimension(model, point, Scalar(pow(epsilon<Scalar>(), Scalar(0.375))))) {
      return Kind::degenerate;
    }
  }
  return Known::zero_loss_attainable(model, point.cols()) ? Kind::spurious_minimum : Kind::local_minimum;
}

/// Refuses a problem whose Hessian, in working coordinates, is too large to hold.
template <class Model>
void check_classifiable(const char* function, const Model& landscape, Index rows, Index students) {
  check_hessian_size(function, Frame<Model>::rows(landscape, rows, students), students);
}

template <class Model, class Scalar = typename Model::Scalar>
Classification<Scalar> classify(const Model& landscape, const Matrix<Scalar>& given, const ClassifyOptions& options) {
  using Known = Structure<Model>;
  const Frame<Model> frame(landscape, given);
  const Model& model = frame.model();
  const Scalar scale = Known::scale(model, frame.start());
  const Scalar resolution = tolerance_or_default<Scalar>(options.gradient_tolerance) * scale;

  Polished<Scalar> found = polish(model, frame.start(), Scalar(Scalar(options.polish_radius) * frame.start().norm()));
  Scalar loss = model.loss(found.point);
  const bool is_global = loss <= Known::zero_loss(scale);
  const bool is_critical = found.gradient_norm <= resolution || is_global;
  if (!is_critical) {
    found = polish(model, frame.start(), Scalar(0));
    loss = model.loss(found.point);
  }

  Classification<Scalar> result{frame.lift(found.point), Scalar(loss * frame.unit() * frame.unit()),
                                Scalar(found.gradient_norm * frame.unit()), Vector<Scalar>(), Kind::nonsmooth};
  // A descent that draws a neuron to zero stops a little short of it. At zero loss a tiny neuron does no harm.
  const Scalar vanished =
      is_critical && !is_global ? Scalar(Scalar(4) * tolerance_or_default<Scalar>(std::nullopt) * scale) : Scalar(0);
  if ((Known::kink_distances(model, found.point).array() <= vanished).any()) return result;

  const Matrix<Scalar> hessian = model.hessian(found.point);
  result.eigenvalues = symmetric_eigenvalues(hessian);
  if (!is_critical) {
    result.kind = Kind::not_critical;
  } else if (is_global) {
    result.kind = Kind::global_minimum;
  } else {
    result.kind = kind_by_curvature(model, found.point, result.eigenvalues, options);
  }
  const Index rows = found.point.rows();
  if (rows < given.rows())
    result.eigenvalues = with_hidden_rows(result.eigenvalues, hessian, rows, given.rows() - rows);
  return result;
}

}  // namespace detail

/// Polishes `students` by Newton's method and names the kind of point that it finds, in O((dK)³) time with d at most
/// K + M + 1. Throws std::invalid_argument if that Hessian would exceed `max_hessian_size`.
template <class Model, class Derived>
Classification<typename Model::Scalar> classify(const Model& landscape, const Eigen::MatrixBase<Derived>& students,
                                                const ClassifyOptions& options = {}) {
  detail::check_nonnegative_option("classify", "polish_radius", options.polish_radius);
  detail::check_nonnegative_option("classify", "gradient_tolerance", options.gradient_tolerance.value_or(0));
  detail::check_nonnegative_option("classify", "eigenvalue_tolerance", options.eigenvalue_tolerance.value_or(0));
  detail::check_classifiable("classify", landscape, students.rows(), students.cols());
  const Matrix<typename Model::Scalar> given = detail::to_matrix(students);
  detail::Structure<Model>::check("classify", landscape, given);
  return detail::classify(landscape, given, options);
}

}  // namespace popgrad
