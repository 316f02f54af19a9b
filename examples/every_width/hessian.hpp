/// A 17 × 17 matrix that has every eigenvalue of a member's k² × k² Hessian, and bounds on the smallest.
///
/// Single out two of the first n neurons, and call the other m = n − 2 the group G. The matrix is the Hessian on the
/// k × k matrices that permuting G leaves alone. Six orthonormal coordinates hold all that its sums need: 0 is the unit
/// vector that is constant on G without two of its members, 1 and 2 are those members, 3 and 4 are the two that were
/// singled out, and 5 is the last. Neurons are numbered like their own coordinates.
#pragma once

#include <Eigen/Eigenvalues>
#include <array>
#include <vector>

#include "family.hpp"

namespace every_width {

/// The basis is 1̂_l 1̂_gᵀ, at 4g + l, for the four groups G, {3}, {4} and {5}; and last the projector on G's vectors of
/// sum 0, over √(m − 1). The five that have entries in G's columns have curvatures of order k, so they are scaled by h.
class ScaledHessian {
 public:
  static constexpr int size = 17;
  using Matrix = Eigen::Matrix<Bounds, size, size>;
  using Vector = Eigen::Matrix<Bounds, size, 1>;

  explicit ScaledHessian(const Member<Bounds>& member) : member_(member), m_(member.n - 2) {
    for (int i = 1; i <= 5; ++i) {
      directions_[i] = direction(i);
      columns_[i] = columns(i);
    }
    for (const int i : {1, 3, 4, 5}) add_rows_of(i);
    for (int p = 0; p < size; ++p) metric_(p) = p < 4 || p == size - 1 ? (member.h * member.h).over_power(0) : 1;
  }

  const Matrix& matrix() const { return matrix_; }
  const Vector& metric() const { return metric_; }

  /// Encloses the smallest eigenvalue, the least quotient xᵀ matrix x / xᵀ metric x. Floating point only suggests it.
  Bounds smallest_eigenvalue() const {
    const auto middle = [](const Bounds& x) { return x.midpoint(); };
    const Eigen::MatrixXd metric = metric_.unaryExpr(middle).asDiagonal();
    const Eigen::MatrixXd shifted = Eigen::MatrixXd(matrix_.unaryExpr(middle)) + metric;
    const Eigen::GeneralizedSelfAdjointEigenSolver<Eigen::MatrixXd> solver(metric, shifted);
    if (solver.info() != Eigen::Success || !solver.eigenvectors().allFinite()) return Bounds::whole();
    const Vector x = solver.eigenvectors().col(size - 1).cast<Bounds>();
    const Bounds quotient = x.dot(matrix_.lazyProduct(x)) / x.dot(metric_.cwiseProduct(x));
    for (double slack = std::max(quotient.width(), 1e-14); slack < 1; slack *= 1.5) {
      const double lower = quotient.upper() - slack;
      if (exceeds(lower)) return {lower, quotient.upper()};
    }
    return Bounds::whole();
  }

 private:
  using Real = Graded<Bounds>;
  using Six = std::array<Real, 6>;

  /// A neuron's column of the basis matrix number `index`.
  struct Column {
    int index;
    Six entries;
  };

  static Real dot(const Six& x, const Six& y) {
    Real sum;
    for (int l = 0; l < 6; ++l) sum = sum + x[l] * y[l];
    return sum;
  }

  /// x + factor · y.
  static Six add(Six x, const Real& factor, const Six& y) {
    for (int l = 0; l < 6; ++l) x[l] = x[l] + factor * y[l];
    return x;
  }

  static Six axis(int l) {
    Six x;
    x[l] = 1;
    return x;
  }

  const Real& norm(int i) const { return i == 5 ? member_.v_norm : member_.w_norm; }

  Six direction(int i) const {
    Six x;
    x.fill(i == 5 ? member_.d : member_.b);
    x[0] = x[0] * sqrt(m_ - 2);
    x[5] = member_.c;
    x[i] = i == 5 ? member_.e : member_.a;
    return add({}, 1 / norm(i), x);
  }

  std::vector<Column> columns(int i) const {
    const Six constant = add({}, 1 / sqrt(m_), {sqrt(m_ - 2), 1, 1});
    const Real scale = i <= 2 ? member_.h / sqrt(m_) : 1;
    std::vector<Column> result;
    for (int l = 0; l < 4; ++l) {
      result.push_back({4 * std::max(i - 2, 0) + l, add({}, scale, l == 0 ? constant : axis(l + 2))});
    }
    if (i <= 2) result.push_back({size - 1, add({}, member_.h / sqrt(m_ - 1), add(axis(i), -1 / sqrt(m_), constant))});
    return result;
  }

  /// Adds (weight/2π) · form(D_i, D′_j) for all basis matrices D and D′.
  template <class Form>
  void add_block(int i, int j, const Real& weight, const Form& form) {
    const Real factor = weight / (4 * member_.right);
    for (const Column& left : columns_[i]) {
      for (const Column& right : columns_[j]) {
        if (left.index < right.index) continue;
        matrix_(left.index, right.index) += (factor * form(left.entries, right.entries)).over_power(0);
        matrix_(right.index, left.index) = matrix_(left.index, right.index);
      }
    }
  }

  /// With z = f − cos θ e and z′ = e − cos θ f for the directions e of student i and f of a neuron u:
  ///   2π H_ii = π I + [(Σ ±|u| sin θ)(I − e eᵀ) + Σ ±|u| z zᵀ / sin θ] / |w_i|,
  ///   2π H_ij = (π − θ) I + (z eᵀ + z′ fᵀ) / sin θ.
  void add_rows_of(int i) {
    const Six& e = directions_[i];
    const Real copies = i == 1 ? m_ : 1;
    const auto add_own = [&](const Real& weight, const Six& z) {
      add_block(i, i, copies * weight / norm(i), [&](const Six& x, const Six& y) { return dot(x, z) * dot(z, y); });
    };
    const Real sines = i == 5 ? member_.v_sines() : member_.w_sines();
    add_block(i, i, copies * (2 * member_.right + sines / norm(i)), dot);
    add_own(-sines, e);

    const Real& own_sine = (i == 5 ? member_.v_own : member_.w_own).cosine;
    Six to_own_teacher = add({}, -e[i], e);
    to_own_teacher[i] = own_sine * own_sine;
    add_own(-1 / own_sine, to_own_teacher);

    for (int j = 1; j <= 5; ++j) {
      if (j == i || (j == 2 && i != 1)) continue;
      const Real count = j == 1 ? m_ : j == 2 ? m_ - 1 : 1;
      add_own(-count / sqrt(1 - e[j] * e[j]), add(axis(j), -e[j], e));

      const Six& f = directions_[j];
      const Overlap<Bounds>& pair = i == 5 || j == 5 ? member_.wv : member_.ww;
      const Real sine = 1 + pair.sag;
      const Six z = add(f, -pair.cosine, e);
      const Six back = add(e, -pair.cosine, f);
      add_own(count * norm(j) / sine, z);
      add_block(i, j, copies * count, [&](const Six& x, const Six& y) {
        return (member_.right + pair.alpha) * dot(x, y) + (dot(x, z) * dot(e, y) + dot(x, back) * dot(f, y)) / sine;
      });
    }
  }

  /// Whether every pivot of matrix − bound · metric is positive.
  bool exceeds(double bound) const {
    Matrix rest = matrix_;
    rest.diagonal() -= metric_ * Bounds(bound);
    for (int p = 0; p < size; ++p) {
      if (!(rest(p, p) > 0)) return false;
      for (int j = p + 1; j < size; ++j) {
        const Bounds ratio = rest(j, p) / rest(p, p);
        for (int i = j; i < size; ++i) rest(i, j) -= rest(i, p) * ratio;
      }
    }
    return true;
  }

  Member<Bounds> member_;
  Real m_;
  std::array<Six, 6> directions_;
  std::array<std::vector<Column>, 6> columns_;
  Matrix matrix_ = Matrix::Zero();
  Vector metric_;  ///< the squared norms of the scaled basis
};

}  // namespace every_width
