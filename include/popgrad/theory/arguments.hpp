/// How the paper's calls take their numbers, vectors and sizes.
#pragma once

#include <type_traits>

#include "popgrad/landscape/engine/residual.hpp"

namespace popgrad {

/// The most entries that a matrix built by a call of theory/ may have. In doubles that is 2 GiB.
inline constexpr Index max_theory_entries = Index(1) << 28;

template <class Scalar>
using Vector2 = Eigen::Matrix<Scalar, 2, 1>;

namespace detail {

/// The scalar for a call on plain numbers: their common type, or double if all are integers.
template <class... Numbers>
using RealOf =
    std::conditional_t<std::is_integral_v<std::common_type_t<Numbers...>>, double, std::common_type_t<Numbers...>>;

/// Refuses a result whose entries number more than the limit. The count is the product of `extents`.
template <class... Extents>
void check_result_size(const char* function, const char* name, Index value, Extents... extents) {
  if ((static_cast<double>(extents) * ...) > static_cast<double>(max_theory_entries)) {
    throw_invalid_argument(function, name, " is ", value, "; the result may have at most ", max_theory_entries,
                           " entries");
  }
}

template <class Scalar>
void check_finite_number(const char* function, const char* name, const Scalar& value) {
  check_domain(is_finite(value), function, name, value, "finite");
}

template <class Scalar>
void check_positive_number(const char* function, const char* name, const Scalar& value) {
  check_domain(value > 0 && is_finite(value), function, name, value, "positive and finite");
}

template <class Scalar>
void check_angle(const char* function, const char* name, const Scalar& value) {
  check_domain(value >= 0 && value <= pi<Scalar>(), function, name, value, "in [0, pi]");
}

/// A finite row or column, as a column.
template <class Derived>
Vector<typename Derived::Scalar> checked_vector(const char* function, const char* name,
                                                const Eigen::MatrixBase<Derived>& expression) {
  using Scalar = typename Derived::Scalar;
  if (expression.size() == 0 || (expression.rows() != 1 && expression.cols() != 1)) {
    throw_invalid_argument(function, name, " is ", expression.rows(), " x ", expression.cols(),
                           "; it must be a vector with at least one entry");
  }
  const Matrix<Scalar> value = to_matrix(expression);
  check_finite(function, name, value);
  return Eigen::Map<const Vector<Scalar>>(value.data(), value.size());
}

template <class Scalar>
Vector<Scalar> checked_direction(const char* function, const char* name, const Vector<Scalar>& vector) {
  if (first_zero_column(vector) == 0) throw_domain_error(function, name, " is zero; it must have a direction");
  return polar(vector).directions;
}

/// The unit vectors of one or more neurons, all finite and none zero.
template <class Scalar>
Matrix<Scalar> checked_directions(const char* function, const char* name, const MatrixView<Scalar>& neurons) {
  if (neurons.size() == 0) {
    throw_invalid_argument(function, name, " is ", neurons.rows(), " x ", neurons.cols(), "; it must not be empty");
  }
  check_finite(function, name, neurons);
  check_no_zero_column(function, name, neurons, "it must have a direction");
  return polar(neurons).directions;
}

/// An angle given as a number.
template <class Scalar>
Angle<Scalar> angle_of(const Scalar& theta) {
  using std::cos;
  using std::sin;
  return {theta, Scalar(sin(theta)), Scalar(cos(theta))};
}

}  // namespace detail
}  // namespace popgrad
