/// Students that reproduce the teachers. Their loss and gradient are exactly 0, which no rounded sum could show.
#pragma once

#include <optional>
#include <vector>

#include "popgrad/certify/dense/problem.hpp"

namespace popgrad::detail {

/// The column of each student's teacher, if they pair off to 1e-9. Top weights that are fixed must agree exactly.
template <class Scalar>
std::optional<std::vector<Index>> teachers_beside(const Residual<Scalar>& network, NetworkForm form) {
  using std::abs;
  const Index count = network.students;
  if (network.top.size() != 2 * count) return std::nullopt;
  std::vector<Index> paired(count);
  for (Index i = 0; i < count; ++i) paired[i] = count + i;
  const Scalar tolerance = Scalar(1e-9) * largest_entry(network.neurons.rightCols(count));
  for (Index i = 0; i < count; ++i) {
    const auto distance = [&](Index q) { return largest_entry(network.neurons.col(i) - network.neurons.col(q)); };
    std::iter_swap(paired.begin() + i, std::min_element(paired.begin() + i, paired.end(),
                                                        [&](Index p, Index q) { return distance(p) < distance(q); }));
    const Scalar top_tolerance = form.trains_top ? Scalar(1e-9) * abs(network.top(i)) : Scalar(0);
    if (!(distance(paired[i]) <= tolerance && abs(network.top(i) + network.top(paired[i])) <= top_tolerance)) {
      return std::nullopt;
    }
  }
  return paired;
}

/// Under ReLU, more students than teachers have the loss 0 if each lies along a teacher whose top weight has its sign,
/// and they share out the teachers' lengths. The Hessian is singular across that manifold too, so step 10 of
/// docs/certificates.md argues without it.
template <class Scalar>
std::optional<Certificate<Matrix<Scalar>>> certify_shared_teachers(const DenseProblem<Scalar>& problem) {
  using Bounds = Interval<Wide<Scalar>>;
  const Residual<Scalar> network = problem.network_at(problem.given());
  const Index students = network.students;
  const Index count = network.top.size();
  if (problem.form().is_erf || network.neurons.rows() < 2 || students <= count - students) return std::nullopt;

  const Polar<Scalar> u = polar(network.neurons, safe_unit(network.neurons));
  const Vector<Bounds> top = as_wide_bounds(network.top);
  std::vector<Index> home(students, count);
  std::vector<Bounds> totals(count);
  for (Index i = 0; i < students; ++i) {
    const auto distance = [&](Index q) { return (u.directions.col(q) - u.directions.col(i)).norm(); };
    for (Index q = students; q < count; ++q) {
      if (top(i) * top(q) < 0 && (home[i] == count || distance(q) < distance(home[i]))) home[i] = q;
    }
    if (home[i] == count || !(u.norms(i) > 0)) return std::nullopt;
    totals[home[i]] += top(i) * u.norms(i);
  }

  const Matrix<Bounds> neurons = as_wide_bounds(network.neurons);
  Matrix<Bounds> weights(neurons.rows(), students);
  for (Index i = 0; i < students; ++i) {
    const Bounds share = -top(home[i]) * u.norms(i) / totals[home[i]];
    weights.col(i) = neurons.col(home[i]) * share;
  }
  const auto center = problem.center_of(weights, top);
  if (!center.is_near) return std::nullopt;
  for (Index p = students; p < count; ++p) {
    if (totals[p].contains(0)) return std::nullopt;
    for (Index q = students; q < p; ++q) {
      const Bounds squares = column_product(neurons, p, p) * column_product(neurons, q, q);
      if (!(square(column_product(neurons, p, q)) < squares)) return std::nullopt;
    }
  }
  return Certificate<Matrix<Scalar>>{
      Verdict::minimum_manifold, center.point, Interval<Scalar>(2 * center.offset).upper(), 0, 0, {}};
}

}  // namespace popgrad::detail
