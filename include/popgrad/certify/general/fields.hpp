/// Vector fields along which the loss is constant, beyond the symmetries of step 8: step 13 of docs/certificates.md.
#pragma once

#include "popgrad/certify/dense/request.hpp"

namespace popgrad::detail {

/// Whether σ(z) = a + b z², so that the output depends only on Σ aᵢ uᵢ uᵢᵀ and Σ aᵢ.
inline bool is_even_quadratic(const ActivationForm& activation) {
  const std::vector<double>& coefficients = activation.polynomial.coefficients;
  return activation.parity == Parity::even && coefficients.size() >= 3 &&
         std::all_of(coefficients.begin() + 3, coefficients.end(), [](double each) { return each == 0; });
}

/// Each field at the points of a box, in the shape of a point. They need not be independent.
template <class Scalar, class Bounds>
std::vector<Matrix<Bounds>> symmetry_fields(const Request<Scalar>& request, const Matrix<Bounds>& box) {
  const Model<Scalar>& model = request.model();
  const Student<Scalar>& student = request.student();
  if (!request.can_scale()) return {};
  const Layout layout = model.basis ? request.layout : model.layout(box.rows());
  const auto is_top = [&](Index n) {
    return n % layout.rows() >= layout.top_row() && n % layout.rows() < layout.bias_row();
  };
  const int degree = student.activation.scaling_power();
  const bool scales = degree > 0 && layout.heads > 0 && model.penalty.is_constant();

  if (model.basis) {
    // All neurons are rescaled at once, if no entry of θ feeds both layers.
    Matrix<Bounds> field = box;
    for (Index j = 0; scales && j < box.rows(); ++j) {
      std::array<bool, 2> feeds{};
      for (Index n = 0; n < model.basis->rows(); ++n) feeds[is_top(n) ? 1 : 0] |= (*model.basis)(n, j) != 0;
      if (feeds[0] && feeds[1]) return {};
      if (feeds[1]) field(j) *= -degree;
    }
    return scales ? std::vector<Matrix<Bounds>>{field} : std::vector<Matrix<Bounds>>{};
  }

  std::vector<Matrix<Bounds>> fields;
  const bool mixes = is_even_quadratic(student.activation) && request.has_one_output();
  const Vector<Scalar> fixed_top = or_constant(student.fixed.top, box.cols(), 1);
  const auto top = [&](Index i) { return layout.heads > 0 ? box(layout.top_row(), i) : Bounds(fixed_top(i)); };
  for (Index i = 0; i < box.cols() && student.activation.is_polynomial(); ++i) {
    if (scales) {
      Matrix<Bounds>& field = fields.emplace_back(Matrix<Bounds>::Zero(box.rows(), box.cols()));
      for (Index r = 0; r < box.rows(); ++r) field(r, i) = is_top(r) ? -degree * box(r, i) : box(r, i);
    }
    for (Index j = 0; mixes && j < i; ++j) {
      if (request.decays_first_layer() && (layout.heads > 0 || fixed_top(i) != fixed_top(j))) continue;
      Matrix<Bounds>& field = fields.emplace_back(Matrix<Bounds>::Zero(box.rows(), box.cols()));
      for (Index r = 0; r < box.rows(); ++r) {
        if (is_top(r)) continue;
        field(r, i) = top(j) * box(r, j);
        field(r, j) = -top(i) * box(r, i);
      }
    }
  }
  return fields;
}

}  // namespace popgrad::detail
