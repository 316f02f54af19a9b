/// The dense Hessian on a training set: the mean of ∇e ∇eᵀ, and of e ∇²e in a block for each neuron.
#pragma once

#include "popgrad/empirical/sums/sample_sums.hpp"

namespace popgrad::detail {

/// Adds the Hessian's lower triangle, and ∇e in a further column. The spare rows hold ∇e, and then for one neuron at a
/// time u = ∂z/∂θ, a e σ″ u and e σ′. Those have the rows of a point, and u is 0 in that of the top weight.
template <class Scalar>
void SampleSums<Scalar>::add_hessian(const Block& block, bool use_threads, Matrix<Scalar>& sum) const {
  const Layout layout = student_.layout;
  const Index rows = layout.rows();
  const Index size = sum.rows();
  const SampleRows<Scalar> jacobian = block.spare.middle_rows(0, size);
  const SampleRows<Scalar> inputs = block.spare.middle_rows(size, rows);
  const SampleRows<Scalar> bent = block.spare.middle_rows(size + rows, rows + 1);
  for_each_spot(block.errors.count, [=](Spot at) {
    for (Index r = 0; r < layout.weights; ++r) at.set(inputs, r, at.get(block.inputs, r) * at.get(block.ones));
    if (layout.heads > 0) at.set(inputs, layout.top_row(), Vec::all(Scalar(0)));
    if (layout.biases > 0) at.set(inputs, layout.bias_row(), at.get(block.ones));
  });
  const bool has_bends = block.bends.rows > 0;
  Matrix<Scalar> own(rows, rows + 1);
  for (Index i = 0; i < neurons(); ++i) {
    const Vec top = Vec::all(network_.top(i));
    const SampleRows<Scalar> slopes = jacobian.middle_rows(i * rows, rows);
    scale_rows<Scalar>(inputs, slopes, [=](Spot at) { return top * at.get(block.slopes, i); });
    if (has_bends)
      scale_rows<Scalar>(inputs, bent, [=](Spot at) { return top * at.get(block.errors) * at.get(block.bends, i); });
    for_each_spot(layout.heads > 0 ? block.errors.count : 0, [=](Spot at) {
      at.set(slopes, layout.top_row(), at.get(block.values, i) * at.get(block.ones));
      at.set(bent, rows, at.get(block.errors) * at.get(block.slopes, i));
    });
    own.setZero();
    if (has_bends) add_lower_products<Scalar>(inputs, bent, 0, rows, own.data(), rows);
    if (layout.heads > 0) {
      add_products<Scalar>(inputs, bent.middle_rows(rows, 1), own.col(rows).data(), rows);
      own.col(layout.top_row()) = own.col(rows);
      own.row(layout.top_row()).head(rows) = own.col(layout.top_row()).transpose().eval();
    }
    sum.block(i * rows, i * rows, rows, rows) += own.leftCols(rows);
  }
  constexpr Index strip = 48;
  parallel_for(round_up(size, strip) / strip, use_threads, [&](Index n) {
    add_lower_products<Scalar>(jacobian, jacobian, n * strip, (std::min)(size, (n + 1) * strip), sum.data(), size);
  });
  if (is_centred()) add_products<Scalar>(jacobian, block.ones, &sum(0, size), size);
}

template <class Scalar>
Matrix<Scalar> SampleSums<Scalar>::hessian() const {
  const Index rows = student_.layout.rows();
  const Index size = rows * neurons();
  if (size == 0) return {};
  const bool has_bends = student_.layout.moves_first_layer() && !student_.activation.is_homogeneous();
  const auto add = [&](const Block& block, Matrix<Scalar>& sum) { add_hessian(block, size >= 1024, sum); };
  Matrix<Scalar> result = mean(size, size + 1, has_bends ? 2 : 1, size + 2 * rows + 1, 1 + size / 4, add);
  const Vector<Scalar> centre = result.col(size);
  result.conservativeResize(size, size);
  for (Index j = 0; j < size; ++j) {
    for (Index i = j; i < size; ++i) result(j, i) = result(i, j) -= centre(i) * centre(j);
  }
  return result;
}

}  // namespace popgrad::detail
