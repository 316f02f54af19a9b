/// A landscape whose parameters are a linear function of fewer, as in a convolution.
#pragma once

#include <iomanip>

#include "popgrad/landscape/model/wrapper.hpp"

namespace popgrad {
namespace detail {

/// With a checksum, so that `merge` tells two bases apart.
template <class Scalar>
std::string description_of_basis(const Matrix<Scalar>& basis) {
  double checksum = 0;
  for (Index n = 0; n < basis.size(); ++n)
    checksum += static_cast<double>(basis(n)) * static_cast<double>(1 + n * 7919 % 104729);
  return concatenate(", tied by a ", basis.rows(), " x ", basis.cols(), " basis with the checksum ",
                     std::setprecision(10), checksum);
}

/// `rows` are those of the model's own points. 0 takes them from its traits.
template <class Scalar>
Model<Scalar> with_basis(Model<Scalar> model, const Matrix<Scalar>& basis, Index rows) {
  const char* function = "tied";
  const Problem<Scalar> inner(model);
  if (rows == 0) rows = inner.traits().rows;
  check_option(rows > 0, function, "rows", rows, "the rows of a point, which this landscape does not tell");
  check_option(basis.cols() > 0, function, "basis.cols()", basis.cols(), "at least 1");
  check_option(basis.rows() > 0 && basis.rows() % rows == 0, function, "basis.rows()", basis.rows(),
               concatenate("the entries of a point, so a multiple of its ", rows, " rows").c_str());
  check_finite(function, "basis", basis);
  if (model.constraint.exists() || !model.rates.is_unit()) {
    throw_invalid_argument(function, "the landscape has ",
                           model.constraint.exists() ? "a constraint" : "learning rates",
                           ", which a basis need not keep; tie it first, and wrap the result");
  }
  inner.check(function, Matrix<Scalar>::Ones(rows, basis.rows() / rows));
  model.penalty.tie(model.layout(rows), basis);
  if (!model.basis) model.inner_rows = rows;
  model.basis = std::make_shared<Matrix<Scalar>>(model.basis ? Matrix<Scalar>(*model.basis * basis) : basis);
  model.wrappers += description_of_basis(basis);
  return model;
}

}  // namespace detail

/// A point is one column θ, and the stacked columns of the inner landscape's point are B θ. The gradient is Bᵀg, and
/// the Hessian BᵀH B.
template <class Inner>
class Tied : public detail::Wrapper<Tied<Inner>, Inner> {
 public:
  using Scalar = typename Inner::Scalar;

  /// `rows` are those of the inner point. 0 takes them from its traits.
  Tied(Inner inner, Matrix<Scalar> basis, Index rows = 0)
      : Tied::Wrapper(std::move(inner), [&](const auto& model) { return detail::with_basis(model, basis, rows); }),
        basis_(std::make_shared<Matrix<Scalar>>(std::move(basis))),
        rows_(rows > 0 ? rows : detail::problem_of(this->inner()).traits().rows) {}

  const Matrix<Scalar>& basis() const { return *basis_; }

  /// The point of the inner landscape that θ stands for.
  template <class Derived>
  Matrix<Scalar> inner_point(const Eigen::MatrixBase<Derived>& parameters) const {
    return detail::untied("inner_point", "parameters", *basis_, rows_, detail::as_plain(parameters.derived()));
  }

 private:
  std::shared_ptr<const Matrix<Scalar>> basis_;
  Index rows_;
};

/// A copy of any landscape without a constraint, restricted to the points `basis` · θ. `basis` has a row for each entry
/// of a point, column after column. `rows` are those of a point, and are needed only if its traits do not tell.
template <class Inner, class Derived>
Tied<Inner> tied(Inner landscape, const Eigen::MatrixBase<Derived>& basis, Index rows = 0) {
  return {std::move(landscape), detail::to_matrix(basis), rows};
}

/// The basis that gives `patches` neurons one filter of `size` weights. Neuron i has it at the coordinates from
/// i · `stride` on, so patches overlap if `stride` < `size`. The inputs have (patches − 1) · stride + size dimensions.
template <class Scalar = double>
Matrix<Scalar> shared_filter(Index size, Index patches, Index stride) {
  const char* function = "shared_filter";
  detail::check_option(size >= 1, function, "size", size, "at least 1");
  detail::check_option(patches >= 1, function, "patches", patches, "at least 1");
  detail::check_option(stride >= 1, function, "stride", stride, "at least 1");
  const auto real = [](Index n) { return static_cast<double>(n); };
  const double entries = (real(patches - 1) * real(stride) + real(size)) * real(patches) * real(size);
  detail::check_option(entries <= 0x1p28, function, "the number of the basis's entries", entries, "at most 2^28");
  const Index d = (patches - 1) * stride + size;
  Matrix<Scalar> basis = Matrix<Scalar>::Zero(d * patches, size);
  for (Index i = 0; i < patches; ++i) basis.middleRows(i * d + i * stride, size).setIdentity();
  return basis;
}

}  // namespace popgrad
