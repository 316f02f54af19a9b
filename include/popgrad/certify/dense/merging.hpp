/// Students that act as one: step 8 of docs/certificates.md.
#pragma once

#include <algorithm>
#include <vector>

#include "popgrad/certify/drift.hpp"
#include "popgrad/landscape/engine/residual.hpp"

namespace popgrad::detail {

/// Student i is taken to be shares[i] times the merged student number groups[i]. A share is in [0, 1] under ReLU. Under
/// erf it is 1 or −1, and 1 for the first of a group. Either way σ(share · z) = share · σ(z).
template <class Scalar>
struct Merging {
  std::vector<Index> groups;
  std::vector<Scalar> shares;
  std::vector<Index> firsts;  ///< the first student of each group
  Residual<Scalar> network;   ///< merged; its students' top weights are left at 0

  /// Merges the students that are parallel, or under erf equal or opposite, to less than the relative `tolerance`.
  Merging(const Residual<Scalar>& whole, NetworkForm form, const Scalar& tolerance) {
    const Polar<Scalar> u = polar(whole.neurons, safe_unit(whole.neurons));
    const auto sign = [&](Index i, Index j) {
      return Scalar(u.directions.col(i).dot(u.directions.col(j)) < 0 ? -1 : 1);
    };
    std::vector<Scalar> totals;
    for (Index i = 0; i < whole.students; ++i) {
      const auto is_alike = [&](Index j) {
        if (!form.is_erf) return (u.directions.col(j) - u.directions.col(i)).norm() < tolerance;
        return (whole.neurons.col(j) - whole.neurons.col(i) * sign(i, j)).norm() <
               tolerance * whole.neurons.col(j).norm();
      };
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
      const Index group = groups[i];
      if (!form.is_erf || i == firsts[group]) network.neurons.col(group) += whole.neurons.col(i);
      shares.push_back(form.is_erf                  ? sign(i, firsts[group])
                       : u.norms(i) < totals[group] ? u.norms(i) / totals[group]
                                                    : 1);
    }
  }

  Index surplus() const { return static_cast<Index>(groups.size()) - network.students; }
};

}  // namespace popgrad::detail
