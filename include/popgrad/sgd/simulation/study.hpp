/// A landscape's tasks and a start, in the coordinates of a simulation: a few that are kept as they are, and the rest
/// up to a rotation. If every covariance is a multiple of I, only the span of the teachers and the means is kept.
#pragma once

#include "popgrad/sgd/frame.hpp"

namespace popgrad::detail {

/// `teacher`, `mean` and `root` concern the first of the kept coordinates.
template <class Real>
struct FramedTask {
  Real weight;
  Index head;
  std::shared_ptr<const TaskObjective<Real>> objective;
  Network<Real> teacher = standardised(objective->task.teacher, {});
  Vector<Real> mean = objective->task.inputs.mean();
  CovarianceRoot<Real> root{};  ///< left as the identity if the covariance is a multiple of I
  Real deviation = 1;           ///< where `root` does not reach

  const AnyActivation<Real>& teacher_activation() const { return objective->task.activation(objective->student); }

  /// The student's output bias less the teacher's.
  Real offset() const { return objective->student.fixed.output_bias - teacher.output_bias; }

  /// The network that does on standard inputs what this one does on the task's.
  Network<Real> standard(Network<Real> network) const {
    Matrix<Real>& weights = network.weights;
    if (mean.size() > 0) network.biases += weights.topRows(mean.size()).transpose().lazyProduct(mean);
    weights *= deviation;
    if (root.is_identity()) return network;
    weights.topRows(root.rows()) = padded(root.transpose_times(weights.topRows(root.rows())), root.rows());
    return network;
  }
};

/// What is reported of one run at one time.
struct RunRecord {
  double loss;
  Matrix<double> q;
  Matrix<double> r;
  Matrix<double> top;  ///< a column for each head
  Vector<double> biases;
  Matrix<double> weights;
  Vector<double> task_losses;
  std::optional<double> test_loss{};
};

struct RecordedParts {
  bool overlaps;
  bool weights;
};

template <class Real>
class SgdStudy {
 public:
  std::vector<FramedTask<Real>> tasks;
  Trained trained;
  Penalty<Real> penalty;
  LayerRates rates;
  bool is_on_sphere;
  Real total_weight = 0;  ///< the factor on a sample's gradient that makes its mean the landscape's
  Index heads = 0;
  Index teachers = 0;
  bool is_isotropic = true;
  FramedStudent<Real> start{};  ///< its top weights are those of each head in turn
  Index outside_dimension = 0;

  /// It takes the memory of the tasks, and none yet for the students.
  template <class Scalar>
  explicit SgdStudy(const Model<Scalar>& model) : SgdStudy(SampledModel<Real>(model)) {}

  explicit SgdStudy(const SampledModel<Real>& model)
      : trained(model.layout().trained()),
        penalty(model.penalty),
        rates(model.rates),
        is_on_sphere(model.is_on_sphere) {
    for (const WeightedTask<Real>& each : model.tasks) add(each);
  }

  const Student<Real>& student() const { return tasks[0].objective->student; }
  Index own_dimension() const { return tasks[0].objective->task.dimension(); }
  Index students() const { return start.biases.size(); }

  /// At least as many rows as the students' weights will have.
  Index most_rows(Index width, Index dimension, bool keeps_all) const {
    const Index kept = is_isotropic ? teachers + static_cast<Index>(tasks.size()) : own_dimension();
    return keeps_all ? dimension : (std::min)(dimension, kept + width);
  }

  /// Under white inputs, the last coordinates may be left out if no neuron and no mean has a part in them.
  Index least_dimension(const Matrix<Real>& point) const {
    const auto is_used = [&](Index j) {
      const auto is_in_task = [&](const FramedTask<Real>& task) {
        return !task.teacher.weights.row(j).isZero(0) || (task.mean.size() > 0 && task.mean(j) != 0);
      };
      return !(trained.weights ? point : student().fixed.weights).row(j).isZero(0) ||
             std::any_of(tasks.begin(), tasks.end(), is_in_task);
    };
    Index least = own_dimension();
    while (is_isotropic && least > 1 && !is_used(least - 1)) --least;
    return least;
  }

  /// Further coordinates, up to `dimension`, have zero weights.
  void place(const Matrix<Real>& point, Index dimension, bool keeps_all) {
    const Index width = point.cols();
    const Layout layout = Layout::of(trained, own_dimension(), heads);
    start.top.resize(heads * width);
    const Index rows = (std::min)(dimension, own_dimension());
    for (FramedTask<Real>& task : tasks) {
      task.teacher.weights.conservativeResize(rows, Eigen::NoChange);
      task.mean.conservativeResize((std::min)(rows, task.mean.size()));
      Network<Real> seen = standardised(task.objective->student.at(layout.of_head(point, task.head)), {});
      start.top.segment(task.head * width, width) = seen.top;
      start.biases = std::move(seen.biases);
      start.inside = seen.weights.topRows(rows);
    }
    start.outside.resize(0, width);
    if (keeps_all) start.inside = padded(start.inside, dimension);
    if (is_isotropic && !keeps_all) enter_span();
    outside_dimension = start.set_dimension(dimension);
  }

  /// The loss is NaN if anything has overflowed.
  RunRecord record(const FramedStudent<Real>& framed, RecordedParts parts) const {
    const Matrix<Real> weights = framed.weights();
    if (!framed.is_finite() || !is_finite(weights.squaredNorm())) return missing_record(parts);
    const Index width = students();
    RunRecord result{0, {}, {}, framed.top.reshaped(width, heads), framed.biases, {}, Vector<Real>(tasks.size())};
    if (parts.overlaps) result.q = gram_of(weights);
    if (parts.overlaps) result.r.resize(width, teachers);
    if (parts.weights) result.weights = framed.inside;
    Index column = 0;
    for (std::size_t m = 0; m < tasks.size(); ++m) {
      const FramedTask<Real>& task = tasks[m];
      Network<Real> teacher = task.teacher;
      teacher.weights = padded(teacher.weights, weights.rows());
      if (parts.overlaps) result.r.middleCols(column, teacher.top.size()) = weights.transpose() * teacher.weights;
      column += teacher.top.size();
      const Network<Real> own{weights, result.top.col(task.head), framed.biases,
                              task.objective->student.fixed.output_bias};
      const Real loss = task.objective->loss_between(task.standard(own), task.standard(std::move(teacher)), true);
      result.loss += task.weight * (result.task_losses(static_cast<Index>(m)) = loss);
    }
    const Layout layout = Layout::of(trained, weights.rows(), heads);
    Matrix<Real> point = layout.pack(Network<Real>{weights, {}, framed.biases});
    point.middleRows(layout.top_row(), layout.heads) = result.top.leftCols(layout.heads).transpose();
    result.loss += penalty.value(layout, point);
    return is_finite(result.loss) ? result : missing_record(parts);
  }

  /// For a time that was not reached.
  RunRecord missing_record(RecordedParts parts) const {
    const Real missing = std::numeric_limits<Real>::quiet_NaN();
    const auto filled = [&](bool is_kept, Index rows, Index columns) -> Matrix<Real> {
      return Matrix<Real>::Constant(is_kept ? rows : 0, is_kept ? columns : 0, missing);
    };
    return {missing,
            filled(parts.overlaps, students(), students()),
            filled(parts.overlaps, students(), teachers),
            filled(true, students(), heads),
            filled(true, students(), 1),
            filled(parts.weights, start.inside.rows(), students()),
            filled(true, static_cast<Index>(tasks.size()), 1)};
  }

 private:
  void add(const WeightedTask<Real>& source) {
    FramedTask<Real>& task = tasks.emplace_back(FramedTask<Real>{source.weight, source.head, source.objective});
    const GaussianInputs<Real>& inputs = source.objective->task.inputs;
    if (const Real deviation = isotropic_deviation(inputs); deviation > 0) {
      task.deviation = deviation;
    } else {
      task.root = inputs.root();
      is_isotropic = false;
    }
    total_weight += source.weight;
    heads = (std::max)(heads, source.head + 1);
    teachers += task.teacher.top.size();
  }

  void enter_span() {
    Matrix<Real> fixed(start.inside.rows(), 0);
    for (const FramedTask<Real>& task : tasks) {
      fixed = side_by_side(fixed, task.teacher.weights);
      if (task.mean.size() > 0) fixed = side_by_side<Real>(fixed, task.mean);
    }
    const Matrix<Real> all = triangular_coordinates(side_by_side(fixed, start.inside));
    const Index kept = (std::min)(fixed.rows(), fixed.cols());
    Index column = 0;
    for (FramedTask<Real>& task : tasks) {
      task.teacher.weights = all.block(0, column, kept, task.teacher.top.size());
      column += task.teacher.top.size();
      if (task.mean.size() > 0) task.mean = all.col(column++).head(kept);
    }
    start.inside = all.topRightCorner(kept, students());
    start.outside = all.bottomRightCorner(all.rows() - kept, students());
  }
};

/// What every sample of a call shares.
struct Sampling {
  Index batch;
  double label_noise;
  std::uint64_t seed;
};

/// The task of a uniform number in [0, 1). `bounds` are the running sums of the shares, which end at 1.
inline std::size_t task_at(const double* bounds, std::size_t tasks, double uniform) {
  return static_cast<std::size_t>(std::upper_bound(bounds, bounds + tasks - 1, uniform) - bounds);
}

/// A few runs that step together. A step is `add_sample` for each member of the batch, and then `take_step`.
template <class Real>
class RunGroup {
 public:
  virtual ~RunGroup() = default;

  /// `bounds` are as for `task_at`.
  virtual void add_sample(const Real* bounds) = 0;
  virtual void take_step(Real step) = 0;
  /// Whether any run has not overflowed.
  virtual bool is_any_finite() const = 0;
  virtual FramedStudent<Real> student(int lane) const = 0;
};

}  // namespace popgrad::detail
