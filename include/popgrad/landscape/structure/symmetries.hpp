/// The moves that keep a network's loss. Those of the neurons hold on any data, and those of the data need a task.
#pragma once

#include "popgrad/core/linear_algebra.hpp"
#include "popgrad/landscape/model/objective.hpp"
#include "popgrad/landscape/structure/features.hpp"

namespace popgrad::detail {

/// The map from moves of a neuron's column in a point to those of its standard column, inverted.
template <class Scalar>
class StandardMoves {
 public:
  /// The map has a null space of the dimension `unseen`.
  StandardMoves(const NetworkCoordinates<Scalar>& coordinates, Index unseen) {
    const Index rows = coordinates.rows();
    const Matrix<Scalar> map = coordinates.push_forward(Matrix<Scalar>::Identity(rows, rows));
    const Matrix<Scalar> transpose = map.transpose();
    const Eigensystem<Scalar> square = symmetric_eigensystem<Scalar>(transpose * map, "flat_directions");
    unseen_ = square.vectors.leftCols(unseen);
    Matrix<Scalar> parts = square.vectors.transpose() * transpose;
    for (Index n = 0; n < rows; ++n) parts.row(n) *= n < unseen ? Scalar(0) : Scalar(1 / square.values(n));
    inverse_ = square.vectors * parts;
  }

  /// The moves of one column that change no standard column.
  const Matrix<Scalar>& unseen() const { return unseen_; }

  /// The shortest move of the point that gives these moves of the standard columns, stacked.
  Matrix<Scalar> operator()(const Matrix<Scalar>& moves) const {
    Matrix<Scalar> result = inverse_ * moves;
    result.resize(result.size(), 1);
    return result;
  }

 private:
  Matrix<Scalar> unseen_;
  Matrix<Scalar> inverse_;
};

/// The stacked moves of a point in which one of its neurons makes one of these moves.
template <class Scalar>
Matrix<Scalar> for_each_neuron(const Matrix<Scalar>& moves, Index width) {
  Matrix<Scalar> tangents = Matrix<Scalar>::Zero(moves.rows() * width, moves.cols() * width);
  for (Index i = 0; i < width; ++i)
    tangents.block(i * moves.rows(), i * moves.cols(), moves.rows(), moves.cols()) = moves;
  return tangents;
}

/// A move of one neuron that keeps its feature: its pre-activation grows by the share `scale`, and its top weight by
/// `top`. That adds `gain` to the feature's weight.
template <class Scalar>
struct FeatureMove {
  Index neuron;
  Scalar scale;
  Scalar top;
  Scalar gain;
};

/// The ways in which one feature's neurons can change its weight. Each mix of them that adds nothing keeps the loss.
/// `scales(i)` says whether the trained parameters can scale the pre-activation of neuron i.
template <class Scalar, class Scales>
std::vector<FeatureMove<Scalar>> feature_moves(const Student<Scalar>& student, const Feature<Scalar>& feature,
                                               const Vector<Scalar>& top, Freedom freedom, const Scales& scales) {
  const Trained trained = student.layout.trained();
  const bool is_scale_free = (!trained.weights || freedom.layers.weights) && (!trained.biases || freedom.layers.biases);
  // The rescalings of z and z² are among the moves of quadratic_moves.hpp.
  const int power = student.activation.scaling_power();
  const bool is_ramp = student.activation.is_homogeneous();
  std::vector<FeatureMove<Scalar>> moves;
  for (std::size_t n = 0; n < feature.neurons.size(); ++n) {
    const Index i = feature.neurons[n];
    const Scalar weight = top(i) * feature.multiples[n];
    if (trained.top && freedom.layers.top) moves.push_back({i, Scalar(0), Scalar(1), feature.multiples[n]});
    if (!(is_ramp || power > 2) || !freedom.norms || !scales(i)) continue;
    if (is_scale_free) moves.push_back({i, Scalar(1), Scalar(0), power * weight});
    // Under a decay of both layers, |w| and |a| are in one ratio for all. So Σ |a| |w| is a multiple of the penalty.
    if (is_ramp && !is_scale_free && trained.top && !freedom.layers.top)
      moves.push_back({i, Scalar(1), top(i), 2 * weight});
  }
  return moves;
}

/// As moves of the standard columns: each of `moves` but the one of most gain, with as much of that as cancels its own.
template <class Scalar>
std::vector<Matrix<Scalar>> exchanges(const std::vector<FeatureMove<Scalar>>& moves, const Network<Scalar>& standard) {
  using std::abs;
  const Index d = standard.weights.rows();
  const auto add = [&](const FeatureMove<Scalar>& move, const Scalar& amount, Matrix<Scalar>& columns) {
    columns.col(move.neuron).head(d) += standard.weights.col(move.neuron) * Scalar(amount * move.scale);
    columns(d, move.neuron) += amount * move.top;
    columns(d + 1, move.neuron) += amount * move.scale * standard.biases(move.neuron);
  };
  const auto& pivot = *std::max_element(moves.begin(), moves.end(),
                                        [](const auto& a, const auto& b) { return abs(a.gain) < abs(b.gain); });
  std::vector<Matrix<Scalar>> result;
  for (const FeatureMove<Scalar>& move : moves) {
    if (&move == &pivot) continue;
    Matrix<Scalar>& columns = result.emplace_back(Matrix<Scalar>::Zero(d + 2, standard.top.size()));
    add(move, Scalar(1), columns);
    if (pivot.gain != 0) add(pivot, -move.gain / pivot.gain, columns);
  }
  return result;
}

/// As moves of the standard columns: the rotations that fix the columns of `fixed`, and move the weights. Each turns a
/// direction that the weights reach outside that span towards a later one, in an orthonormal basis.
template <class Scalar>
std::vector<Matrix<Scalar>> rotations(const Matrix<Scalar>& weights, const Matrix<Scalar>& fixed, Index count,
                                      const Scalar& tolerance) {
  const Index d = weights.rows();
  const Index outside = d - rank_of(fixed, tolerance);
  const auto by_weight = [](const Matrix<Scalar>& columns) {
    return symmetric_eigensystem<Scalar>(columns * Matrix<Scalar>(columns.transpose()), "flat_directions").vectors;
  };
  Matrix<Scalar> basis = by_weight(polar(fixed).directions).leftCols(outside);
  basis = basis * by_weight(basis.transpose() * polar(weights).directions);
  const Matrix<Scalar> parts = basis.transpose() * weights;
  std::vector<Matrix<Scalar>> result;
  for (Index a = outside - 1; static_cast<Index>(result.size()) < count; --a) {
    for (Index b = 0; b < a; ++b) {
      Matrix<Scalar>& columns = result.emplace_back(Matrix<Scalar>::Zero(d + 2, weights.cols()));
      for (Index i = 0; i < weights.cols(); ++i)
        columns.col(i).head(d) = basis.col(a) * parts(b, i) - basis.col(b) * parts(a, i);
    }
  }
  return result;
}

/// Of a student on a Gaussian task: the moves that no input can see, the rotations that fix the teacher, and weight
/// passed between the lengths and top weights of one feature's neurons. The student and the task must outlive them.
template <class Scalar>
std::vector<Symmetry<Scalar>> task_symmetries(const Student<Scalar>& student, const Task<Scalar>& task,
                                              const Matrix<Scalar>& point, const Scalar& tolerance, Freedom freedom) {
  const Trained trained = student.layout.trained();
  // The loss is then quadratic, so every direction of zero curvature is flat.
  if (!student.layout.moves_first_layer()) return {{freedom.layers.top ? point.cols() : 0}};

  // With fixed biases, rotations must fix μ too. But if μ is not in the range of Σ, w·μ is a free bias.
  const CovarianceRoot<Scalar>& root = task.inputs.root();
  Vector<Scalar> mean = task.inputs.mean();
  bool is_bias_free = trained.biases;
  if (trained.weights && mean.size() > 0 && !root.is_identity()) {
    const Matrix<Scalar> solution = root.solve(mean);
    Matrix<Scalar> reached(mean.size(), 1);
    root.times(solution, reached);
    is_bias_free |= !((reached - mean).norm() <= tolerance * mean.norm());
    mean = solution;
  }
  const Index rank = root.is_identity() ? task.dimension() : root.rank();
  const Index unseen = trained.weights ? task.dimension() + student.layout.biases - rank - (is_bias_free ? 1 : 0) : 0;

  const auto standard = std::make_shared<const Network<Scalar>>(task.standard(student, point));
  const auto inverse = [&student, &task, unseen] {
    return StandardMoves<Scalar>({task.dimension(), student.layout, task.inputs}, unseen);
  };
  std::vector<Symmetry<Scalar>> found;
  const auto add = [&](Index count, const std::function<std::vector<Matrix<Scalar>>()>& standard_moves) {
    found.push_back({count, [=, size = point.size()] {
                       const StandardMoves<Scalar> pulled = inverse();
                       Matrix<Scalar> tangents(size, count);
                       Index n = 0;
                       for (const Matrix<Scalar>& each : standard_moves()) tangents.col(n++) = pulled(each);
                       return tangents;
                     }});
  };

  const bool may_move_bias = mean.size() == 0 || !trained.biases || freedom.layers.biases;
  const bool may_stretch = freedom.layers.weights && freedom.norms;
  if (unseen > 0 && may_stretch && may_move_bias) {
    found.push_back(
        {point.cols() * unseen, [=, width = point.cols()] { return for_each_neuron(inverse().unseen(), width); }});
  }
  if (trained.weights && (isotropic_deviation(task.inputs) > 0 || (may_stretch && may_move_bias))) {
    Matrix<Scalar> fixed = task.standard_teacher.weights;
    if (mean.size() > 0 && !(is_bias_free && may_move_bias)) {
      fixed.conservativeResize(Eigen::NoChange, fixed.cols() + 1);
      fixed.rightCols(1) = mean;
    }
    const Index count = orbit_dimension(standard->weights, fixed, tolerance);
    add(count, [=] { return rotations(standard->weights, fixed, count, tolerance); });
  }

  const auto scales = [&](Index i) {
    const Vector<Scalar>& biases = student.fixed.biases;
    return (trained.weights || largest_entry(standard->weights.col(i)) == 0) &&
           (is_bias_free || (trained.weights && (biases.size() == 0 || biases(i) == 0)));
  };
  for (const Feature<Scalar>& feature : features(student.activation, *standard, tolerance)) {
    const std::vector<FeatureMove<Scalar>> moves = feature_moves(student, feature, standard->top, freedom, scales);
    if (moves.size() > 1) add(static_cast<Index>(moves.size()) - 1, [=] { return exchanges(moves, *standard); });
  }
  return found;
}

}  // namespace popgrad::detail
