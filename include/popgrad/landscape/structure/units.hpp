/// The sizes of a network's residual and of its derivatives.
#pragma once

#include "popgrad/landscape/model/task.hpp"
#include "popgrad/landscape/traits.hpp"

namespace popgrad::detail {

/// For each neuron of a standardised network: the norm of its weights, and the sizes of σ(z) and σ′(z).
template <class Scalar>
struct NeuronSizes {
  Vector<Scalar> norms;
  Vector<Scalar> values;
  Vector<Scalar> slopes;
};

/// The root mean square of f(b + s x), to within a small factor: the largest |f| √φ at a few nodes. The nodes also
/// cover −b and the bend near 0, since the rounding errors of a saturated neuron are not those of its tails alone.
template <class Scalar>
Scalar size_on_line(const std::function<Scalar(const Scalar&)>& f, const Scalar& norm, const Scalar& bias) {
  using std::abs, std::exp;
  const auto at = [&](const Scalar& z) { return std::max<Scalar>(abs(f(z)), abs(f(Scalar(-z)))); };
  const Scalar reach = abs(bias) + norm;
  Scalar size = std::max<Scalar>(at(std::min<Scalar>(reach, Scalar(0.5))), at(reach));
  for (int x = 2; x <= 16; x *= 2) {
    const Scalar farther = at(Scalar(abs(bias) + x * norm)) * exp(Scalar(-x * x / 4.0));
    if (!(farther > size && is_finite(farther))) break;
    size = farther;
  }
  return size;
}

template <class Scalar>
NeuronSizes<Scalar> neuron_sizes(const AnyActivation<Scalar>& activation, const Network<Scalar>& standard) {
  using std::abs;
  const Vector<Scalar> norms = column_norms(standard.weights);
  NeuronSizes<Scalar> sizes{norms, norms, norms};
  const Scalar steepest =
      activation.is_homogeneous() ? std::max<Scalar>(Scalar(1), Scalar(std::abs(activation.ramp.leak))) : Scalar(0);
  for (Index p = 0; p < norms.size(); ++p) {
    const Scalar& bias = standard.biases(p);
    sizes.values(p) = activation.is_homogeneous() ? steepest * (norms(p) + abs(bias))
                                                  : size_on_line(activation.value, norms(p), bias);
    sizes.slopes(p) = activation.is_homogeneous() ? steepest : size_on_line(activation.derivative, norms(p), bias);
  }
  return sizes;
}

/// How far each student is from having no derivative; empty if none can be.
template <class Scalar>
Vector<Scalar> kink_distances(const Student<Scalar>& student, const Network<Scalar>& standard) {
  const ActivationForm& form = student.activation;
  Vector<Scalar> distances;
  for (std::size_t k = 0; k < form.kinks.size() && student.layout.moves_first_layer(); ++k) {
    if (form.jumps[k] == 0 && form.is_own()) continue;
    Matrix<Scalar> offsets = with_biases(standard);
    offsets.bottomRows(1).array() -= Scalar(form.kinks[k]);
    const Vector<Scalar> norms = column_norms(offsets);
    distances = distances.size() == 0 ? norms : Vector<Scalar>(distances.cwiseMin(norms));
  }
  return distances;
}

/// Whether a float's loss is computed in doubles. A user's activation may have only the digits of a float.
template <class Scalar>
bool has_loss_in_doubles(const Student<Scalar>& student, const Task<Scalar>& task) {
  return student.activation.in_doubles && task.activation(student).in_doubles;
}

/// Gives the Units at any point, with the teacher's share of the work done once.
template <class Scalar>
class TaskUnits {
 public:
  /// The student and the task must outlive it.
  TaskUnits(const Student<Scalar>& student, const Task<Scalar>& task)
      : student_(student), task_(task), teacher_(neuron_sizes(task.activation(student), task.standard_teacher)) {
    using std::abs, std::hypot;
    const Network<Scalar>& teacher = task.standard_teacher;
    const bool is_centred = student.output_bias == OutputBias::optimal;
    teacher_output_ = signal_ = is_centred ? Scalar(0) : Scalar(abs(teacher.output_bias - student.fixed.output_bias));
    for (Index q = 0; q < teacher.top.size(); ++q) {
      const Scalar variation = std::min<Scalar>(teacher_.values(q), teacher_.slopes(q) * teacher_.norms(q));
      teacher_output_ += abs(teacher.top(q)) * teacher_.values(q);
      signal_ += abs(teacher.top(q)) * (is_centred ? variation : teacher_.values(q));
    }
    inputs_.setOnes(student.layout.weights);
    if (inputs_.size() == 0) return;
    if (!task.inputs.root().is_identity()) inputs_ = task.inputs.root().deviations();
    for (Index k = 0; k < task.inputs.mean().size(); ++k) inputs_(k) = hypot(inputs_(k), task.inputs.mean()(k));
  }

  /// ∂r/∂w = a σ′(z) x, ∂r/∂a = σ(z) and ∂r/∂b = a σ′(z). `offset` is the size of a further constant term of r.
  Units<Scalar> operator()(const Matrix<Scalar>& point, const Scalar& offset = Scalar(0)) const {
    using std::abs, std::sqrt;
    const Network<Scalar> student = task_.standard(student_, point);
    const NeuronSizes<Scalar> own = neuron_sizes(student_.activation, student);
    const bool homogeneous = student_.activation.is_homogeneous();
    Scalar output = teacher_output_ + offset;
    for (Index i = 0; i < point.cols(); ++i) output += abs(student.top(i)) * own.values(i);
    const Scalar mean_term = output / Scalar(std::max<Index>(1, point.cols() + teacher_.values.size()));
    const Scalar largest_value = std::max(largest_entry(own.values), largest_entry(teacher_.values));
    const Scalar largest_slope = std::max(largest_entry(own.slopes), largest_entry(teacher_.slopes));

    Units<Scalar> units{output, point, point};
    for (Index i = 0; i < point.cols(); ++i) {
      const Scalar top = abs(student.top(i));
      fill_column(top * own.slopes(i), own.values(i), i, units.slopes);
      // A homogeneous neuron can be rescaled against its top weight, so only their product has an ordinary size.
      const Scalar& value = homogeneous ? own.values(i) : largest_value;
      const bool is_top_free = student_.layout.heads > 0 && value > 0;
      const Scalar slope = (is_top_free ? std::max<Scalar>(top, mean_term / value) : top) * largest_slope;
      fill_column(slope, value, i, units.typical_slopes);
      // E[r a σ″ x xᵀ] has terms of size S |a| / |w| at a kink. A smooth activation's are computed to about ε |w|.
      const Scalar bend = homogeneous ? Scalar(1 / own.values(i)) : std::max<Scalar>(Scalar(1), own.norms(i));
      const Scalar curvature = output * bend * (top * own.slopes(i) / slope) / slope;
      if (student_.layout.moves_first_layer() && curvature > units.curvature) units.curvature = curvature;
    }
    const Scalar largest_top = std::max(largest_entry(student.top), largest_entry(task_.standard_teacher.top));
    if (largest_top > 0) units.length = output / largest_top;

    // In floats 16 ε S² would pass for zero the spurious minima of 32 neurons. If the loss is computed in doubles, only
    // the point is uncertain: by √ε where it is degenerate, and there the loss is of third order.
    const bool is_finer = has_loss_in_doubles(student_, task_);
    const Scalar share = 16 * epsilon<Scalar>() * (is_finer ? Scalar(sqrt(epsilon<Scalar>())) : Scalar(1));
    units.zero_loss = share * output * output;
    units.resolves_teacher = signal_ == 0 || 30 * sqrt(share) * output <= signal_;
    return units;
  }

 private:
  void fill_column(const Scalar& slope, const Scalar& value, Index i, Matrix<Scalar>& slopes) const {
    const Layout& layout = student_.layout;
    slopes.col(i).head(layout.weights) = inputs_ * slope;
    if (layout.heads > 0) slopes(layout.top_row(), i) = value;
    if (layout.biases > 0) slopes(layout.bias_row(), i) = slope;
  }

  const Student<Scalar>& student_;
  const Task<Scalar>& task_;
  NeuronSizes<Scalar> teacher_;
  Scalar teacher_output_;
  Scalar signal_;          ///< the size of what there is to learn
  Vector<Scalar> inputs_;  ///< the root mean square of each coordinate of x
};

}  // namespace popgrad::detail
