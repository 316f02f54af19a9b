/// Where a simulation puts its records.
#pragma once

#include "popgrad/sgd/simulation/study.hpp"

namespace popgrad::detail {

/// Each entry is written once. One thread writes all those of a run, in the order of time.
class RecordTable {
 public:
  virtual ~RecordTable() = default;

  /// The memory that a run or a record takes besides its numbers, in doubles.
  virtual double overhead() const = 0;
  /// Every record has the shapes of `missing`.
  virtual void allocate(std::size_t runs, std::size_t times, const RunRecord& missing) = 0;
  virtual void write(std::size_t run, std::size_t time, const RunRecord& record) = 0;
};

/// Fills the lists of an SgdRuns.
template <class Result>
class RecordLists final : public RecordTable {
 public:
  Result result;

  /// Six lists or matrices, each with a header and what the allocator adds.
  double overhead() const override { return 48; }

  void allocate(std::size_t runs, std::size_t times, const RunRecord& missing) override {
    for_each_list(missing, [&](auto& list, const auto& /*entry*/) { list.resize(runs); });
    times_ = times;
  }

  void write(std::size_t run, std::size_t /*time*/, const RunRecord& record) override {
    for_each_list(record, [&](auto& list, const auto& entry) {
      list[run].reserve(times_);
      list[run].push_back(entry);
    });
  }

 private:
  template <class Visit>
  void for_each_list(const RunRecord& record, const Visit& visit) {
    visit(result.loss, record.loss);
    if (record.q.size() + record.r.cols() > 0) visit(result.q, record.q);
    if (record.q.size() + record.r.cols() > 0) visit(result.r, record.r);
    visit(result.top, Vector<double>(stacked(record.top)));
    visit(result.biases, record.biases);
    if (record.weights.rows() > 0) visit(result.weights, record.weights);
    visit(result.task_losses, record.task_losses);
    if (record.test_loss) visit(result.test_loss, *record.test_loss);
  }

  std::size_t times_ = 0;
};

/// Refuses a call that would hold more than 4 GiB. Each of the `working_runs` has its weights, their sums over a batch
/// and a triangle for those, and each thread makes a few copies for a record.
template <class Real>
void check_sgd_memory(const SgdStudy<Real>& study, Index width, Index dimension, RecordedParts parts, Index runs,
                      std::size_t times, Index working_runs, int threads, double overhead) {
  const auto real = [](auto count) { return static_cast<double>(count); };
  const double overlaps = parts.overlaps ? real(width) + real(study.teachers) : 0;
  const double record = real(width) * (overlaps + real(study.heads + 1) + (parts.weights ? real(dimension) : 0)) +
                        real(study.tasks.size() + 1);
  const double student =
      real(width + 1) * (real(study.most_rows(width, dimension, parts.weights)) + real(study.heads + 4));
  const double numbers = real(runs) * (real(times) * (record + overhead) + overhead) + real(2 * threads + 1) * record +
                         real(3 * working_runs + 8 * Index{threads}) * student;
  if (numbers <= 0x1p29) return;
  throw_invalid_argument("sgd", runs, " x ", times, " records of ", width, " students",
                         parts.weights ? concatenate(" with keep_weights at the dimension ", dimension) : "", " need ",
                         numbers * 0x1p-27, " GiB; they must need at most 4, so record less",
                         2 * real(width) * overlaps > record ? ", turn off keep_overlaps" : "",
                         runs > 1 ? " or shard by first_run" : "");
}

}  // namespace popgrad::detail
