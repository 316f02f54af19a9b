/// What is measured once of a student on a training set: the sizes of its inputs and labels, and a digest.
#pragma once

#include "popgrad/core/digest.hpp"
#include "popgrad/core/lazy.hpp"
#include "popgrad/empirical/sums/training_set.hpp"
#include "popgrad/landscape/model/task_objective.hpp"

namespace popgrad::detail {

/// The root mean square of each input, and then of the labels less `centre`. No square overflows or underflows.
template <class Scalar>
Vector<Scalar> root_mean_squares(const TrainingSet<Scalar>& set, const Scalar& centre) {
  using std::abs;
  const Index d = set.dimension();
  const auto size = [&](Index s, Index j) { return Scalar(abs(set.entry(s, j) - (j == d ? centre : Scalar(0)))); };
  Vector<Scalar> peaks = Vector<Scalar>::Constant(d + 1, (std::numeric_limits<Scalar>::min)());
  Vector<Scalar> sums = Vector<Scalar>::Zero(d + 1);
  for (Index s = 0; s < set.size(); ++s) {
    for (Index j = 0; j <= d; ++j) peaks(j) = (std::max)(peaks(j), size(s, j));
  }
  for (Index s = 0; s < set.size(); ++s) {
    for (Index j = 0; j <= d; ++j) sums(j) += Eigen::numext::abs2(Scalar(size(s, j) / peaks(j)));
  }
  return (sums / Scalar(set.size())).cwiseSqrt().cwiseProduct(peaks);
}

/// The digest reads 24 bits of each number. Sets that two machines have drawn from one seed differ in the last of 53.
template <class Scalar>
std::string description_of(const Student<Scalar>& student, const TrainingSet<Scalar>& set) {
  Digest digest;
  for (Index s = 0; s < set.size(); ++s) {
    for (Index j = 0; j <= set.dimension(); ++j) {
      int exponent = 0;
      const auto leading = static_cast<float>(std::frexp(static_cast<double>(set.entry(s, j)), &exponent));
      digest.add(std::ldexp(static_cast<double>(leading), exponent));
    }
  }
  digest.add_entries(student.fixed.weights);
  digest.add_entries(student.fixed.top);
  digest.add_entries(student.fixed.biases);
  digest.add(static_cast<double>(student.fixed.output_bias));
  return concatenate(student.activation.description(), training_description(student.layout), ", ", set.size(),
                     " samples", digest.text(),
                     student.output_bias == OutputBias::optimal ? ", optimal output bias" : "");
}

template <class Scalar>
class Setting {
 public:
  /// If its output bias is optimal, `fixed.output_bias` is the mean label. The errors then keep their digits however
  /// large that is.
  const Student<Scalar> student;
  /// A Gaussian task with inputs and labels of the same sizes, from which the units follow. Its teacher is one neuron.
  const Task<Scalar> stand_in;
  const TaskUnits<Scalar> units{student, stand_in};
  const std::string description;
  /// The largest `length_of` a sample.
  const Scalar longest;

  Setting(Student<Scalar> given, const TrainingSet<Scalar>& set, std::string its_description)
      : student(centred(std::move(given), set)),
        stand_in(stand_in_for(student, set)),
        description(std::move(its_description)),
        longest(longest_of(set)) {}

  /// The root mean square of each input.
  const Vector<Scalar>& scales() const { return stand_in.inputs.root().deviations(); }

  /// The norm of a sample's inputs over their scales, with a 1 for the bias. By Cauchy and Schwarz, the terms of w·x +
  /// b are at most this times the norm of the standardised neuron.
  Scalar length_of(const TrainingSet<Scalar>& set, Index sample) const {
    using std::sqrt;
    Scalar sum(student.layout.biases > 0 || !student.fixed.biases.isZero(0) ? 1 : 0);
    for (const Index j : stand_in.inputs.root().axes()) {
      if (scales()(j) > 0) sum += Eigen::numext::abs2(Scalar(set.entry(sample, j) / scales()(j)));
    }
    return sqrt(sum);
  }

  /// A column for each move of one neuron's weights and bias that changes no pre-activation.
  const Matrix<Scalar>& unseen_moves(const TrainingSet<Scalar>& set) const {
    return unseen_.get([&] { return std::make_unique<Matrix<Scalar>>(null_space(set)); });
  }

 private:
  static Student<Scalar> centred(Student<Scalar> student, const TrainingSet<Scalar>& set) {
    if (student.output_bias == OutputBias::fixed) return student;
    Scalar& mean = student.fixed.output_bias = 0;
    for (Index s = 0; s < set.size(); ++s) mean += (set.entry(s, set.dimension()) - mean) / Scalar(s + 1);
    return student;
  }

  static Task<Scalar> stand_in_for(const Student<Scalar>& student, const TrainingSet<Scalar>& set) {
    const Index d = set.dimension();
    const Vector<Scalar> sizes = root_mean_squares(set, student.fixed.output_bias);
    Network<Scalar> teacher = standardised<Scalar>({Matrix<Scalar>::Identity(1, 1)}, {});
    const Scalar output = neuron_sizes(student.activation, teacher).values(0);
    Scalar norm(1);
    (student.activation.is_homogeneous() ? norm : teacher.top(0)) = output > 0 ? Scalar(sizes(d) / output) : sizes(d);
    Index widest = 0;
    const Scalar scale = sizes.head(d).maxCoeff(&widest);
    teacher.weights.setZero(d, 1);
    (scale > 0 ? teacher.weights(widest) : teacher.biases(0)) = scale > 0 ? Scalar(norm / scale) : norm;
    teacher.output_bias = student.fixed.output_bias;
    return {teacher, inputs_with_root<Scalar>({}, CovarianceRoot<Scalar>::diagonal(sizes.head(d)), {})};
  }

  Scalar longest_of(const TrainingSet<Scalar>& set) const {
    Scalar length(0);
    for (Index s = 0; !student.activation.kinks.empty() && s < set.size(); ++s)
      length = (std::max)(length, length_of(set, s));
    return length;
  }

  /// From the second moments of the scaled inputs, whose rounding errors are about ε √n each.
  Matrix<Scalar> null_space(const TrainingSet<Scalar>& set) const {
    using std::sqrt;
    const Layout& layout = student.layout;
    const Index size = layout.weights + layout.biases;
    const SampleRows<const Scalar> rows = set.panels().middle_rows(set.dimension() - layout.weights, size);
    Vector<Scalar> factors = Vector<Scalar>::Ones(size);
    for (Index j = 0; j < layout.weights; ++j) factors(j) = scales()(j) > 0 ? Scalar(1 / scales()(j)) : Scalar(1);
    Matrix<Scalar> moments = Matrix<Scalar>::Zero(size, size);
    Matrix<Scalar> scaled(set.width, size);
    const SampleRows<const Scalar> panel{scaled.data(), size, 1};
    for (Index p = 0; p < rows.count; ++p) {
      scaled = Eigen::Map<const Matrix<Scalar>>(rows.at(p, 0), set.width, size) * factors.asDiagonal();
      scaled.bottomRows(std::max<Index>(0, (p + 1) * set.width - set.size())).setZero();
      add_products(panel, panel, moments.data(), size);
    }
    const Eigensystem<Scalar> found = symmetric_eigensystem(moments, "flat_directions");
    const Scalar zero = epsilon<Scalar>() * (Scalar(size) + sqrt(Scalar(set.size()))) * largest_entry(found.values);
    const Matrix<Scalar> moves = factors.asDiagonal() * found.vectors.leftCols((found.values.array() <= zero).count());
    Matrix<Scalar> columns = Matrix<Scalar>::Zero(layout.rows(), moves.cols());
    columns.topRows(layout.weights) = moves.topRows(layout.weights);
    columns.bottomRows(layout.biases) = moves.bottomRows(layout.biases);
    return columns;
  }

  Lazy<Matrix<Scalar>> unseen_;
};

}  // namespace popgrad::detail
