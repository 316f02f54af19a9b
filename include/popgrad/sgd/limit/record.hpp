/// What the limit reports of one state.
#pragma once

#include "popgrad/sgd/limit/equations.hpp"

namespace popgrad::detail {

template <class Real>
struct LimitRecord {
  Real loss;
  Matrix<Real> q;
  Matrix<Real> r;
  Vector<Real> top;  ///< head after head
  Vector<Real> biases;
  Vector<Real> task_losses;
};

/// Refuses a call whose records would take more than 4 GiB. Their matrices take about 20 numbers of bookkeeping.
template <class Real>
void check_record_memory(const char* function, const SampledModel<Real>& model, Index students, std::size_t times) {
  Index rows = students + model.heads() + 1;
  for (const WeightedTask<Real>& each : model.tasks) rows += each.objective->task.teacher.weights.cols();
  const double record =
      static_cast<double>(students) * static_cast<double>(rows) + static_cast<double>(model.tasks.size());
  const double numbers = static_cast<double>(times) * (record + 20);
  if (numbers <= 0x1p29) return;
  throw_invalid_argument(function, times, " records of ", students, " students need ", numbers * 0x1p-27,
                         " GiB; they must need at most 4, so record less");
}

template <class Real>
class LimitObserver {
 public:
  explicit LimitObserver(LimitEquations<Real>& equations) : equations_(equations) {
    for (const auto& part : equations.errors.parts) {
      objectives_.push_back(part.of.objective);
      if (!equations.errors.shares_bias()) continue;
      Student<Real> student = part.student();
      student.output_bias = OutputBias::fixed;
      objectives_.back() = part.of.objective->with(std::move(student), part.task());
    }
  }

  /// For a time that was not reached.
  LimitRecord<Real> missing() const {
    const Real none = std::numeric_limits<Real>::quiet_NaN();
    const Index count = equations_.students;
    const Vector<Real> each = Vector<Real>::Constant(count, none);
    return {none,
            each.replicate(1, count),
            each.replicate(1, equations_.spectrum.teachers.cols()),
            Vector<Real>::Constant(count * (equations_.bias_row - equations_.first_top), none),
            each,
            Vector<Real>::Constant(equations_.tasks(), none)};
  }

  /// The losses are NaN if anything has overflowed.
  LimitRecord<Real> at(const Matrix<Real>& y) {
    const LimitEquations<Real>& state = equations_;
    const Index count = state.students;
    Matrix<Real> weights = padded<Real>(y.topRows(state.first_cell), state.first_cell + count);
    weights.bottomRows(count) = semidefinite_factor(state.summed_cells(y, state.on_diagonal));
    const Matrix<Real> heads = y.middleRows(state.first_top, state.bias_row - state.first_top).transpose();
    LimitRecord<Real> seen = missing();
    seen.q = gram_of(weights);
    seen.r = y.topRows(state.first_cell).transpose().lazyProduct(state.spectrum.teachers);
    seen.top = stacked(heads);
    seen.biases = y.row(state.bias_row);
    if (!y.allFinite() || !seen.q.allFinite()) return seen;

    const Layout layout{state.layout.weights > 0 ? weights.rows() : 0, state.layout.heads, state.layout.biases};
    Matrix<Real> point = layout.pack(Network<Real>{weights, {}, seen.biases});
    point.middleRows(layout.top_row(), layout.heads) = y.middleRows(state.first_top, layout.heads);
    seen.loss = state.model.penalty.value(layout, point);
    equations_.set_laws(y, {});
    for (Index m = 0; m < state.tasks(); ++m) {
      seen.task_losses(m) = task_loss(m);
      seen.loss += state.errors.parts[m].of.weight * seen.task_losses(m);
    }
    return seen;
  }

 private:
  Real task_loss(Index m) const {
    const ErrorLaw<Real>& law = equations_.errors.parts[m].law;
    const auto network = [&](Index first, Index count, Real sign, Real output_bias) -> Network<Real> {
      return {law.neurons.middleCols(first, count), sign * law.top.segment(first, count),
              law.means.segment(first, count), output_bias};
    };
    return objectives_[m]->as_task()->loss_between(network(0, law.students, 1, law.constant),
                                                   network(law.students, law.top.size() - law.students, -1, 0), true);
  }

  LimitEquations<Real>& equations_;
  std::vector<typename Objective<Real>::Shared> objectives_;  ///< each task's, with a shared output bias fixed
};

}  // namespace popgrad::detail
