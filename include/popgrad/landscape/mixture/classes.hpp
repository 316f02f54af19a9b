/// What the neurons of a student compute on all the tasks of a mixture, whatever their order, scale and sign.
#pragma once

#include "popgrad/landscape/mixture/pools.hpp"

namespace popgrad::detail {

/// A student on all pools at once.
template <class Scalar>
struct StackedStudent {
  /// A neuron's weights are its standard weights and bias under each pool in turn, times the root of the pool's share.
  /// So the inner product of two neurons is the mean product of their pre-activations.
  Network<Scalar> neurons;
  Matrix<Scalar> tops;        ///< a row for each head, which is zero if no task of that head has any weight
  std::vector<Index> starts;  ///< the first row of each pool, and then the number of rows

  StackedStudent(const Pools<Scalar>& pools, const Matrix<Scalar>& point)
      : tops(Matrix<Scalar>::Zero(pools.head_weights().size(), point.cols())), starts{0} {
    for (const Pool<Scalar>& pool : pools)
      starts.push_back(starts.back() + pool.task.standard_teacher.weights.rows() + 1);
    neurons = {Matrix<Scalar>(starts.back(), point.cols()), Vector<Scalar>::Ones(point.cols()),
               Vector<Scalar>::Zero(point.cols())};
    auto start = starts.begin();
    for (const Pool<Scalar>& pool : pools) {
      const Network<Scalar> own = pool.task.standard(pool.student, pools.layout().of_head(point, pool.head));
      neurons.weights.middleRows(*start++, own.weights.rows() + 1) = with_biases(own) * root_share(pools, pool);
      tops.row(pool.head) = own.top.transpose();
    }
  }

  static Scalar root_share(const Pools<Scalar>& pools, const Pool<Scalar>& pool) {
    using std::sqrt;
    return sqrt(pool.weight / pools.head_weights().sum());
  }

  /// A feature's weight in each head.
  Vector<Scalar> weights_of(const Feature<Scalar>& feature) const {
    Vector<Scalar> sum = Vector<Scalar>::Zero(tops.rows());
    for (std::size_t n = 0; n < feature.neurons.size(); ++n) sum += tops.col(feature.neurons[n]) * feature.multiples[n];
    return sum;
  }
};

/// Neurons of a CanonicalForm, each with a weight in every head.
template <class Scalar>
struct WeightedShapes {
  std::vector<Vector<Scalar>> shapes;
  std::vector<Vector<Scalar>> weights;
  std::vector<Scalar> terms;  ///< the size of what each adds to the output
  std::vector<const ActivationForm*> activations;

  void add(const AnyActivation<Scalar>& activation, Vector<Scalar> shape, Vector<Scalar> weight) {
    const Network<Scalar> alone{shape, Vector<Scalar>::Ones(1), Vector<Scalar>::Zero(1)};
    terms.push_back(neuron_sizes(activation, alone).values(0) * weight.norm());
    shapes.push_back(std::move(shape));
    weights.push_back(std::move(weight));
    activations.push_back(&activation);
  }
};

/// As for one task, with the stacked neurons. A pool's teachers lie in its own rows. A last neuron for each pool is the
/// unit vector of its row of biases, labelled with its share, head and constant label. So a map between two points may
/// permute the pools that are alike, as the clusters of XOR with one label are.
template <class Scalar>
CanonicalForm<Scalar> mixture_form(const Pools<Scalar>& pools, const Matrix<Scalar>& point, const Scalar& tolerance) {
  using std::abs;
  const StackedStudent<Scalar> student(pools, point);
  const Index rows = student.starts.back();
  const Index heads = student.tops.rows();
  const AnyActivation<Scalar>& own = pools.begin()->student.activation;
  WeightedShapes<Scalar> found;
  for (const Feature<Scalar>& feature : features(own, student.neurons, tolerance))
    found.add(own, feature.shape.head(rows), student.weights_of(feature));
  const std::size_t students = found.shapes.size();

  Scalar largest_label(0);
  auto start = student.starts.begin();
  for (const Pool<Scalar>& pool : pools) {
    const AnyActivation<Scalar>& activation = pool.task.activation(pool.student);
    for (const Feature<Scalar>& feature : features(activation, pool.task.standard_teacher, tolerance)) {
      Vector<Scalar> shape = Vector<Scalar>::Zero(rows);
      shape.segment(*start, feature.shape.size()) = feature.shape * student.root_share(pools, pool);
      found.add(activation, std::move(shape), Vector<Scalar>::Unit(heads, pool.head) * feature.weight);
    }
    largest_label = std::max<Scalar>(largest_label, abs(pool.task.teacher.output_bias));
    ++start;
  }
  Scalar heaviest(0);
  Scalar largest_term = largest_label;
  for (std::size_t p = found.shapes.size() > students ? students : 0; p < found.shapes.size(); ++p) {
    heaviest = std::max<Scalar>(heaviest, found.weights[p].norm());
    largest_term = (std::max)(largest_term, found.terms[p]);
  }

  const auto most = static_cast<Index>(2 * found.shapes.size() + student.starts.size());
  CanonicalForm<Scalar> form{Matrix<Scalar>::Zero(rows, most), Matrix<Scalar>::Zero(heads + 2, most), 0};
  Index count = 0;
  for (std::size_t p = 0; p < found.shapes.size(); ++p) {
    if (found.terms[p] <= tolerance * largest_term) continue;
    const ActivationForm& activation = *found.activations[p];
    const Vector<Scalar> weight = found.weights[p] / (heaviest > 0 ? heaviest : Scalar(1));
    for (int side = 1; side >= (activation.parity == Parity::none ? 1 : -1); side -= 2) {
      form.neurons.col(count) = found.shapes[p] * Scalar(activation.is_homogeneous() ? side * weight.norm() : side);
      form.labels.col(count++).head(heads) = weight * Scalar(activation.parity == Parity::odd ? side : 1);
    }
    if (p < students) form.students = count;
  }
  auto end = student.starts.begin();
  for (const Pool<Scalar>& pool : pools) {
    form.neurons(*++end - 1, count) = Scalar(1);
    form.labels(pool.head, count) = student.root_share(pools, pool);
    form.labels(heads, count) = Scalar(1);
    form.labels(heads + 1, count++) = largest_label > 0 ? pool.task.teacher.output_bias / largest_label : Scalar(0);
  }
  return {form.neurons.leftCols(count), form.labels.leftCols(count), form.students};
}

/// The smallest student that copies every task's teacher, with its top weights for each head.
template <class Scalar>
struct TeachersCopy {
  Network<Scalar> neurons;
  Matrix<Scalar> tops;

  /// Nothing if the teachers of one head differ, or have another activation or output bias than the student.
  static std::optional<TeachersCopy> of(const WeightedTasks<Scalar>& tasks, Index heads) {
    const Student<Scalar>& student = tasks[0].objective->student;
    const Scalar rounding = 16 * epsilon<Scalar>();
    Network<Scalar> all{Matrix<Scalar>(tasks[0].objective->task.dimension(), 0)};
    std::vector<std::size_t> owners;
    for (std::size_t m = 0; m < tasks.size(); ++m) {
      const Task<Scalar>& task = tasks[m].objective->task;
      if (tasks[m].weight == 0) continue;
      if (task.own_activation && task.teacher.weights.cols() > 0) return std::nullopt;
      all = joined(all, standardised(task.teacher, {}));
      owners.resize(all.top.size(), m);
    }
    // Each feature is copied in the scale of its first neuron.
    const std::vector<Feature<Scalar>> found = features(student.activation, all, rounding);
    const auto count = static_cast<Index>(found.size());
    TeachersCopy copy{{Matrix<Scalar>(all.weights.rows(), count), Vector<Scalar>(count), Vector<Scalar>(count)},
                      Matrix<Scalar>::Zero(heads, count)};
    Matrix<Scalar> by_task = Matrix<Scalar>::Zero(static_cast<Index>(tasks.size()), count);
    for (Index p = 0; p < count; ++p) {
      const std::vector<Index>& members = found[p].neurons;
      copy.neurons.weights.col(p) = all.weights.col(members[0]);
      copy.neurons.biases(p) = all.biases(members[0]);
      for (std::size_t n = 0; n < members.size(); ++n)
        by_task(owners[members[n]], p) += all.top(members[n]) * found[p].multiples[n] / found[p].multiples[0];
    }
    std::map<Index, std::size_t> first_of_head;
    for (std::size_t m = 0; m < tasks.size(); ++m) {
      if (tasks[m].weight == 0) continue;
      const std::size_t first = first_of_head.emplace(tasks[m].head, m).first->second;
      const Student<Scalar>& own = tasks[m].objective->student;
      const Network<Scalar>& source =
          own.output_bias == OutputBias::fixed ? own.fixed : tasks[first].objective->task.teacher;
      if (source.output_bias != tasks[m].objective->task.teacher.output_bias) return std::nullopt;
      if (!by_task.row(m).isApprox(by_task.row(first), rounding)) return std::nullopt;
      copy.tops.row(tasks[m].head) = by_task.row(m);
    }
    // With trained top weights it matters only whether a neuron is needed.
    copy.neurons.top = heads == 1 ? Vector<Scalar>(copy.tops.transpose()) : column_norms(copy.tops);
    return copy;
  }
};

}  // namespace popgrad::detail
