/// The moves that keep the loss of a mixture.
///
/// Write a neuron as u = (w, b). Task m sees it only through the quadratic form Σₘ, its mean pre-activation μₘ·w + b
/// and its covariance with the teachers. A linear map of all neurons keeps the loss if it keeps each of those. It then
/// keeps their sum M, so it is a rotation of M^½ u. That must turn within the common eigenspaces of the forms, and fix
/// the linear functions. A decay or a sphere adds the form |w|², and a decay of the biases the function b.
#pragma once

#include "popgrad/landscape/mixture/classes.hpp"

namespace popgrad::detail {

/// In more dimensions no rotation is looked for, and a minimum that has one is `degenerate`. Isotropic inputs are
/// solved in their span, which is far smaller.
inline constexpr Index most_rows_for_rotations = 2048;

/// The quadratic forms and linear functions of u that a symmetry must keep.
template <class Scalar>
class Invariants {
 public:
  Invariants(const Pools<Scalar>& pools, Freedom freedom) : layout_(pools.layout()), functions_(size(), 0) {
    const Index d = layout_.weights;
    const Matrix<Scalar> identity = Matrix<Scalar>::Identity(d, d);
    for (const Pool<Scalar>& pool : pools) {
      const CovarianceRoot<Scalar>& root = pool.task.inputs.root();
      Matrix<Scalar> covariance(d, d);
      root.times(root.transpose_times(identity), covariance);
      Matrix<Scalar> functions = Matrix<Scalar>::Zero(size(), pool.task.teacher.weights.cols() + 1);
      functions.col(0).setOnes().head(d) = or_constant(pool.task.inputs.mean(), d, 0);
      moment_ += functions.col(0) * functions.col(0).transpose();
      root.times(pool.task.standard_teacher.weights, functions.topRightCorner(d, functions.cols() - 1));
      functions_ = side_by_side(functions_, functions);
      add_form(covariance);
    }
    const Scalar variance = largest_entry(moment_.topLeftCorner(d, d));
    if (!freedom.layers.weights || !freedom.norms) add_form(identity * (variance > 0 ? variance : Scalar(1)));
    if (layout_.biases > 0 && !freedom.layers.biases) {
      functions_ = side_by_side<Scalar>(functions_, Vector<Scalar>::Unit(size(), d));
      moment_(d, d) *= 2;
    }
    whiten();
  }

  std::vector<Symmetry<Scalar>> symmetries(const Matrix<Scalar>& point, const Scalar& tolerance) const {
    const Index width = point.cols();
    std::vector<Symmetry<Scalar>> found;
    found.push_back({width * unseen_.cols(), [unseen = as_columns(unseen_), width] {
                       Matrix<Scalar> tangents = Matrix<Scalar>::Zero(unseen.rows() * width, unseen.cols() * width);
                       for (Index i = 0; i < width; ++i)
                         tangents.block(i * unseen.rows(), i * unseen.cols(), unseen.rows(), unseen.cols()) = unseen;
                       return tangents;
                     }});
    Matrix<Scalar> neurons(size(), width);
    neurons << point.topRows(layout_.weights), point.bottomRows(layout_.biases);
    const Matrix<Scalar> white = inverse_.transpose() * Matrix<Scalar>(moment_ * neurons);
    const Matrix<Scalar> fixed = inverse_.transpose() * functions_;
    for (const Matrix<Scalar>& space : eigenspaces()) {
      const Matrix<Scalar> moving = parts_in(space, white, tolerance);
      const Matrix<Scalar> still = parts_in(space, fixed, tolerance);
      const Index count = orbit_dimension(moving, still, tolerance);
      found.push_back({count, [=, back = as_columns(inverse_ * space)] {
                         Matrix<Scalar> tangents(back.rows() * width, count);
                         Index n = 0;
                         for (const Matrix<Scalar>& turn : rotations(moving, still, count, tolerance)) {
                           const Matrix<Scalar> move = back * Matrix<Scalar>(turn.topRows(back.cols()));
                           tangents.col(n++) = stacked(move);
                         }
                         return tangents;
                       }});
    }
    return found;
  }

 private:
  Index size() const { return layout_.weights + layout_.biases; }

  void add_form(const Matrix<Scalar>& of_weights) {
    forms_.push_back(Matrix<Scalar>::Zero(size(), size()));
    forms_.back().topLeftCorner(layout_.weights, layout_.weights) = of_weights;
    moment_ += forms_.back();
  }

  /// M is factored in units in which its diagonal is 1.
  void whiten() {
    using std::sqrt;
    Vector<Scalar> scales = moment_.diagonal();
    for (Scalar& each : scales) each = each > 0 ? Scalar(1 / sqrt(each)) : Scalar(1);
    const Eigensystem<Scalar> system =
        symmetric_eigensystem<Scalar>(scales.asDiagonal() * moment_ * scales.asDiagonal(), "flat_directions");
    const Scalar rounding = 16 * Scalar(size()) * epsilon<Scalar>() * largest_entry(system.values);
    const Index rank = (system.values.array() > rounding).count();
    const Matrix<Scalar> axes = scales.asDiagonal() * system.vectors;
    unseen_ = axes.leftCols(size() - rank);
    inverse_ = axes.rightCols(rank) * system.values.tail(rank).cwiseSqrt().cwiseInverse().asDiagonal();
    for (Matrix<Scalar>& form : forms_) form = inverse_.transpose() * Matrix<Scalar>(form * inverse_);
  }

  /// Orthonormal bases of the spaces, of two dimensions or more, on which every whitened form is a multiple of I. They
  /// are among the eigenspaces of a generic combination.
  std::vector<Matrix<Scalar>> eigenspaces() const {
    using std::sqrt;
    Matrix<Scalar> mix = Matrix<Scalar>::Zero(inverse_.cols(), inverse_.cols());
    for (std::size_t m = 0; m < forms_.size(); ++m) mix += forms_[m] * Scalar(2 + std::sin(static_cast<double>(m + 1)));
    const Eigensystem<Scalar> system = symmetric_eigensystem(mix, "flat_directions");
    const Scalar gap = sqrt(epsilon<Scalar>()) / 16;
    std::vector<Matrix<Scalar>> spaces;
    for (Index first = 0, end = 1; first < mix.rows(); first = end++) {
      while (end < mix.rows() && system.values(end) - system.values(first) <= gap * system.values(end)) ++end;
      const Matrix<Scalar> space = system.vectors.middleCols(first, end - first);
      const auto is_level = [&](const Matrix<Scalar>& form) {
        const Matrix<Scalar> image = form * space;
        return largest_entry(image - space * image.col(0).dot(space.col(0))) <= gap;
      };
      if (space.cols() > 1 && std::all_of(forms_.begin(), forms_.end(), is_level)) spaces.push_back(space);
    }
    return spaces;
  }

  /// The columns' coordinates in a space, or zero for one whose angle to the space's complement is below `tolerance`.
  static Matrix<Scalar> parts_in(const Matrix<Scalar>& space, const Matrix<Scalar>& columns, const Scalar& tolerance) {
    Matrix<Scalar> parts = space.transpose() * columns;
    for (Index p = 0; p < parts.cols(); ++p) {
      if (parts.col(p).norm() <= tolerance * columns.col(p).norm()) parts.col(p).setZero();
    }
    return parts;
  }

  /// Moves of u, with the rows of a point.
  Matrix<Scalar> as_columns(const Matrix<Scalar>& moves) const {
    Matrix<Scalar> columns = Matrix<Scalar>::Zero(layout_.rows(), moves.cols());
    columns.topRows(layout_.weights) = moves.topRows(layout_.weights);
    columns.bottomRows(layout_.biases) = moves.bottomRows(layout_.biases);
    return columns;
  }

  Layout layout_;
  std::vector<Matrix<Scalar>> forms_;
  Matrix<Scalar> functions_;
  Matrix<Scalar> moment_ = Matrix<Scalar>::Zero(size(), size());
  Matrix<Scalar> inverse_;  ///< M^−½, from whitened coordinates to u
  Matrix<Scalar> unseen_;   ///< the null space of M
};

/// The mixes of one feature's moves that change its weight in no head. A move changes one column of the point.
template <class Scalar>
class Exchanges {
 public:
  Exchanges(const Matrix<Scalar>& point, Index heads)
      : width_(point.cols()), moves_(point.rows(), 0), gains_(heads, 0) {}

  void add(Index neuron, const Vector<Scalar>& move, const Vector<Scalar>& gain) {
    const Scalar length = gain.norm() > 0 ? gain.norm() : Scalar(1);
    neurons_.push_back(neuron);
    moves_ = side_by_side<Scalar>(moves_, move / length);
    gains_ = side_by_side<Scalar>(gains_, gain / length);
  }

  Symmetry<Scalar> symmetry(const Scalar& tolerance) const {
    const Index count = gains_.cols() - rank_of(gains_, tolerance);
    return {count, [self = *this, count] {
              const Index rows = self.moves_.rows();
              const Matrix<Scalar> mixes =
                  symmetric_eigensystem<Scalar>(self.gains_.transpose() * self.gains_, "flat_directions").vectors;
              Matrix<Scalar> tangents = Matrix<Scalar>::Zero(rows * self.width_, count);
              for (Index n = 0; n < mixes.rows(); ++n)
                tangents.middleRows(self.neurons_[n] * rows, rows) += self.moves_.col(n) * mixes.row(n).head(count);
              return tangents;
            }};
  }

 private:
  Index width_;
  std::vector<Index> neurons_;
  Matrix<Scalar> moves_;
  Matrix<Scalar> gains_;
};

template <class Scalar>
std::vector<Symmetry<Scalar>> mixture_symmetries(const Pools<Scalar>& pools, const Matrix<Scalar>& point,
                                                 const Scalar& tolerance, Freedom freedom) {
  const Layout& layout = pools.layout();
  // The loss is then quadratic, so every direction of zero curvature is flat.
  if (!layout.moves_first_layer()) return {{freedom.layers.top ? point.size() : 0}};
  std::vector<Symmetry<Scalar>> found;
  if (layout.weights > 0 && layout.weights <= most_rows_for_rotations)
    found = Invariants<Scalar>(pools, freedom).symmetries(point, tolerance);

  const Student<Scalar>& student = pools.begin()->student;
  const StackedStudent<Scalar> stack(pools, point);
  const Index heads = stack.tops.rows();
  const auto scales = [&](Index i) {
    const Network<Scalar>& fixed = student.fixed;
    return (layout.weights > 0 || fixed.weights.col(i).isZero(0)) && (fixed.biases.size() == 0 || fixed.biases(i) == 0);
  };
  for (const Feature<Scalar>& feature : features(student.activation, stack.neurons, tolerance)) {
    Exchanges<Scalar> exchanges(point, heads);
    // Those of one head whose weights are 1, which stand for the same moves in every head.
    for (const FeatureMove<Scalar>& move : feature_moves(student, feature, stack.neurons.top, freedom, scales)) {
      Vector<Scalar> column = point.col(move.neuron);
      if (move.scale != 0) {
        column.segment(layout.top_row(), layout.heads) *= move.top;
        exchanges.add(move.neuron, column, stack.tops.col(move.neuron) * move.gain);
      }
      for (Index head = 0; move.scale == 0 && head < heads; ++head) {
        exchanges.add(move.neuron, Vector<Scalar>::Unit(layout.rows(), layout.top_row() + head),
                      Vector<Scalar>::Unit(heads, head) * (pools.head_weights()(head) > 0 ? move.gain : Scalar(0)));
      }
    }
    found.push_back(exchanges.symmetry(tolerance));
  }
  return found;
}

}  // namespace popgrad::detail
