/// Parallel students of plain ReLU, which act as one: step 8 of docs/certificates.md.
#pragma once

#include <algorithm>
#include <vector>

#include "popgrad/landscape/engine/residual.hpp"

namespace popgrad::detail {

/// Student i is taken to be shares[i] times the merged student number groups[i]. A share is in [0, 1].
template <class Scalar>
struct Merging {
  std::vector<Index> groups;
  std::vector<Scalar> shares;
  Residual<Scalar> network;  ///< merged; its students' top weights are left at 0

  /// Merges the students whose directions differ by less than `tolerance`.
  Merging(const Residual<Scalar>& whole, const Scalar& tolerance) {
    const Polar<Scalar> u = polar(whole.neurons, safe_unit(whole.neurons));
    std::vector<Index> firsts;
    std::vector<Scalar> totals;
    for (Index i = 0; i < whole.students; ++i) {
      const auto is_alike = [&](Index j) { return (u.directions.col(j) - u.directions.col(i)).norm() < tolerance; };
      groups.push_back(std::find_if(firsts.begin(), firsts.end(), is_alike) - firsts.begin());
      if (groups[i] == static_cast<Index>(firsts.size())) firsts.push_back(i);
      totals.resize(firsts.size());
      totals[groups[i]] += u.norms(i);
    }
    network.students = static_cast<Index>(firsts.size());
    const Index teachers = whole.top.size() - whole.students;
    network.neurons = Matrix<Scalar>::Zero(whole.neurons.rows(), network.students + teachers);
    network.top = Vector<Scalar>::Zero(network.students + teachers);
    network.neurons.rightCols(teachers) = whole.neurons.rightCols(teachers);
    network.top.tail(teachers) = whole.top.tail(teachers);
    for (Index i = 0; i < whole.students; ++i) {
      network.neurons.col(groups[i]) += whole.neurons.col(i);
      shares.push_back(u.norms(i) < totals[groups[i]] ? u.norms(i) / totals[groups[i]] : 1);
    }
  }

  Index surplus() const { return static_cast<Index>(groups.size()) - network.students; }
};

}  // namespace popgrad::detail
