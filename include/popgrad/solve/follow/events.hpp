/// Finds the folds and branch points between two points of a branch.
///
/// Eigenvalues may cross zero together, and beside others that symmetry keeps at zero. The sum of all these is smooth
/// and changes its sign once. Newton's method fails at the root itself, so it narrows the bracket from both sides, and
/// the root is found on the cubic between the bracket's ends, whose error is the fourth power of its length.
#pragma once

#include "popgrad/solve/follow/critical_points.hpp"

namespace popgrad::detail {

template <class Scalar>
struct BranchNode : CurvePoint<Scalar> {
  Signature<Scalar> inertia;
};

template <class Scalar>
struct Crossing {
  Vector<Scalar> at;
  bool is_fold;
  Index index;             ///< the lesser of those on its two sides
  Matrix<Scalar> vectors;  ///< the null vectors that belong to it, in the units of the step
};

/// Another orthonormal basis of the same columns, each as near to an axis as it can be. Under a symmetry of
/// permutations the first then keeps a large subgroup, and so is the likeliest to start a branch.
template <class Scalar>
Matrix<Scalar> nearest_to_axes(Matrix<Scalar> vectors) {
  Matrix<Scalar> result = vectors;
  for (Index j = 0; j < result.cols(); ++j) {
    Index row = 0;
    vectors.rowwise().squaredNorm().maxCoeff(&row);
    const Vector<Scalar> mix = vectors.row(row).normalized();
    result.col(j) = vectors * mix;
    vectors -= result.col(j) * mix.transpose();
  }
  return result;
}

template <class Scalar>
class CrossingSearch {
 public:
  using Node = BranchNode<Scalar>;

  std::vector<Crossing<Scalar>> found;  ///< in the order of the branch

  CrossingSearch(const CriticalPoints<Scalar>& equations, const Continuation<CriticalPoints<Scalar>>& path)
      : equations_(equations), path_(path) {}

  /// The two have as many zero eigenvalues. Returns false if they do not lie on one smooth curve.
  bool between(const Node& first, const Node& second, int depth = 0) {
    if (first.inertia.negative == second.inertia.negative && !turns(first, second)) return true;
    if (depth == 24) return false;
    if (path_.length(second.at - first.at) > Scalar(4) * fourth_root_of_epsilon()) {
      const Scalar before = test(first, second, first.inertia, first.tangent);
      const Scalar share = before / (before - test(first, second, second.inertia, second.tangent));
      const Scalar middle = std::clamp(share, Scalar(0.125), Scalar(0.875));
      const std::optional<Node> below = probe(first, second, middle - Scalar(0.0625));
      const std::optional<Node> above = probe(first, second, middle + Scalar(0.0625));
      if (is_clear(below, first) && is_clear(above, first)) {
        return between(first, *below, depth + 1) && between(*below, *above, depth + 1) &&
               between(*above, second, depth + 1);
      }
    }
    return finish(first, second, depth);
  }

 private:
  static Scalar fourth_root_of_epsilon() {
    using std::sqrt;
    return sqrt(sqrt(epsilon<Scalar>()));
  }

  static bool turns(const Node& first, const Node& second) { return (first.rate() > 0) != (second.rate() > 0); }

  static Index crossing_count(const Node& first, const Node& second) {
    return std::abs(first.inertia.negative - second.inertia.negative);
  }

  static bool is_clear(const std::optional<Node>& node, const Node& other) {
    return node && node->inertia.zero == other.inertia.zero;
  }

  /// What changes its sign between the two. Where the branch turns and keeps its index, that is ds.
  Scalar test(const Node& first, const Node& second, const Signature<Scalar>& inertia,
              const Vector<Scalar>& tangent) const {
    const Index count = crossing_count(first, second);
    if (count == 0) return tangent(tangent.size() - 1) / path_.length(tangent);
    const Index lowest = (std::min)(first.inertia.negative, second.inertia.negative);
    return inertia.eigenvalues.segment(lowest, count + first.inertia.zero).sum();
  }

  /// Hermite's cubic, at the share t of the chord.
  CurvePoint<Scalar> cubic(const Node& first, const Node& second, const Scalar& t) const {
    const Vector<Scalar> chord = second.at - first.at;
    const auto bend = [&](const Node& end) -> Vector<Scalar> {
      return end.tangent * (path_.dot(chord, chord) / path_.dot(chord, end.tangent)) - chord;
    };
    const Vector<Scalar> a = bend(first);
    const Vector<Scalar> b = bend(second);
    CurvePoint<Scalar> point{first.at + chord * t + a * (t * (1 - t) * (1 - t)) - b * (t * t * (1 - t)),
                             chord + a * ((1 - t) * (1 - 3 * t)) - b * (t * (2 - 3 * t))};
    point.at(chord.size() - 1) = std::clamp(point.parameter(), equations_.low, equations_.high);
    equations_.retract(point.at);
    return point;
  }

  std::optional<Node> probe(const Node& first, const Node& second, const Scalar& share) const {
    const Vector<Scalar> chord = second.at - first.at;
    const auto solved = path_.solve(cubic(first, second, share).at, chord, chord, path_.length(chord) / 32);
    if (!solved) return std::nullopt;
    return Node{*solved, equations_.inertia(solved->at)};
  }

  /// The secant method on the cubic. Eigenvalues that do not vanish at one root are separated there.
  bool finish(const Node& first, const Node& second, int depth) {
    using std::abs, std::sqrt;
    const auto test_at = [&](const Scalar& share) {
      const CurvePoint<Scalar> point = cubic(first, second, share);
      return test(first, second, equations_.inertia(point.at), point.tangent);
    };
    Scalar last(0);
    Scalar root(1);
    Scalar last_value = test_at(last);
    for (int n = 0; n < 8 && abs(root - last) > sqrt(epsilon<Scalar>()); ++n) {
      const Scalar value = test_at(root);
      if (value == last_value) break;
      const Scalar next = root - value * (root - last) / (value - std::exchange(last_value, value));
      last = std::exchange(root, std::clamp(next, Scalar(0), Scalar(1)));
    }
    const Index count = crossing_count(first, second);
    const bool is_fold = count > 0 && turns(first, second);
    const std::optional<Node> corrected = is_fold ? probe(first, second, root) : std::nullopt;
    const CurvePoint<Scalar> point = corrected ? CurvePoint<Scalar>(*corrected) : cubic(first, second, root);
    const Scalar error = equations_.residual(point.at).norm() / equations_.size();
    if (!(error <= equations_.tolerance() + sqrt(epsilon<Scalar>()) / 64)) return false;

    if (count > 1 && equations_.inertia(point.at).zero == first.inertia.zero) {
      const std::optional<Node> middle = probe(first, second, root);
      return is_clear(middle, first) && between(first, *middle, depth + 1) && between(*middle, second, depth + 1);
    }
    const Index index = (std::min)(first.inertia.negative, second.inertia.negative);
    found.push_back({point.at, is_fold, index, null_vectors(first, second, point, index)});
    return true;
  }

  /// Those of the symmetries stay null along the branch, so the change of the Hessian tells the others from them.
  Matrix<Scalar> null_vectors(const Node& first, const Node& second, const CurvePoint<Scalar>& point,
                              Index index) const {
    const Index count = crossing_count(first, second);
    if (count == 0) {
      const Matrix<Scalar> along = equations_.point(point.tangent).cwiseProduct(equations_.slopes());
      return stacked(along).normalized();
    }
    const Matrix<Scalar> all = symmetric_eigensystem(equations_.jacobian(point.at), "follow")
                                   .vectors.middleCols(index, count + first.inertia.zero);
    Matrix<Scalar> fall = equations_.jacobian(second.at) - equations_.jacobian(first.at);
    if (second.inertia.negative < first.inertia.negative) fall = -fall;
    const Matrix<Scalar> form = all.transpose() * Matrix<Scalar>(fall * all);
    return nearest_to_axes<Scalar>(all * Matrix<Scalar>(symmetric_eigensystem(form, "follow").vectors.leftCols(count)));
  }

  const CriticalPoints<Scalar>& equations_;
  const Continuation<CriticalPoints<Scalar>>& path_;
};

}  // namespace popgrad::detail
