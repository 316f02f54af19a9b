/// Online SGD, simulated exactly in law at a cost for a step that is free of the dimension.
#pragma once

#include "popgrad/sgd/simulation/driver.hpp"

namespace popgrad {

/// Each record is indexed by run, then by entry of `steps`. What a run did not reach is NaN.
struct SgdRuns {
  std::vector<std::vector<double>> loss;         ///< the landscape's own, so without the label noise
  std::vector<std::vector<Matrix<double>>> q;    ///< WᵀW; empty without `keep_overlaps`
  std::vector<std::vector<Matrix<double>>> r;    ///< WᵀV, for the teachers of all tasks in turn; likewise
  std::vector<std::vector<Vector<double>>> top;  ///< those of each head in turn
  std::vector<std::vector<Vector<double>>> biases;
  std::vector<std::vector<Matrix<double>>> weights;        ///< W; empty without `keep_weights`
  Status status = Status::completed;                       ///< or `stopped`, or `diverged` if any run blew up
  std::vector<std::vector<Vector<double>>> task_losses{};  ///< of each task, without its weight or a penalty
  std::vector<std::vector<double>> test_loss{};            ///< empty without `test`
  std::vector<Index> steps{};                              ///< as given

  POPGRAD_FIELDS(loss, q, r, top, biases, weights, status, task_losses, test_loss, steps);
};

/// Runs online SGD from `point`, with fresh Gaussian samples for every step, and records the runs after each number of
/// `steps`, which ascend. The results have exactly the law of a simulation that draws every coordinate. On a
/// training set it passes over the samples in shuffled epochs instead.
template <class Model, class Derived>
SgdRuns sgd(const Model& landscape, const Eigen::MatrixBase<Derived>& point, const std::vector<Index>& steps,
            const SgdOptions& options) {
  detail::RecordLists<SgdRuns> lists;
  lists.result.status =
      detail::simulate_sgd(detail::problem_of(landscape), detail::to_matrix(point), steps, options, lists);
  lists.result.steps = steps;
  return std::move(lists.result);
}

}  // namespace popgrad
