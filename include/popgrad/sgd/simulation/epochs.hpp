/// SGD on a training set. Each epoch passes over it once, in an order of its own.
#pragma once

#include <numeric>

#include "popgrad/landscape/model/sample_source.hpp"
#include "popgrad/sgd/random.hpp"
#include "popgrad/sgd/simulation/records.hpp"
#include "popgrad/sgd/simulation/sgd_team.hpp"

namespace popgrad::detail {

/// The batches of one run. Each takes the next steps of Fisher and Yates's shuffle, and the last of an epoch is as long
/// as what remains.
class Shuffle {
 public:
  Shuffle(Index size, std::uint64_t seed, Index run)
      : order_(static_cast<std::size_t>(size)), random_(Stream::Purpose::samples, seed, run) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  /// The samples' numbers, and how many they are.
  std::pair<const Index*, Index> next(Index batch) {
    const auto size = static_cast<Index>(order_.size());
    const Index first = used_ % size;
    used_ = first + (std::min)(batch, size - first);
    for (Index n = first; n < used_; ++n)
      std::swap(order_[n], order_[n + static_cast<Index>(random_.uniform() * static_cast<double>(size - n))]);
    return {&order_[first], used_ - first};
  }

 private:
  using Stream = RandomStream<double>;

  std::vector<Index> order_;
  Stream random_;
  Index used_ = 0;
};

/// A step is one of descent on the model whose data are the batch, so it takes any
/// wrapper.
template <class Scalar>
class Epochs : SgdTeam {
 public:
  using Point = Matrix<Scalar>;

  Epochs(const Problem<Scalar>& problem, Point start, const std::vector<Index>& steps, const SgdOptions& options,
         RecordTable& table)
      : SgdTeam(steps, options, problem.model().objective->samples()->student().output_bias),
        problem_(problem),
        source_(*problem.model().objective->samples()),
        start_(std::move(start)),
        table_(table) {
    const char* function = "sgd";
    const char* demand = "left out on a training set, whose samples are given";
    check_option(options_.label_noise == 0, function, "label_noise", options_.label_noise, demand);
    check_option(options_.dimension == 0, function, "dimension", options_.dimension, demand);
    check_option(!options_.shares, function, "shares", "set", demand);
    problem.check(function, start_);
    problem.retract(start_);
    options_.threads = static_cast<int>(std::clamp<Index>(options_.runs, 1, options_.threads));
    const Network<double> first = network_at(start_);
    check_memory(first.weights.rows(), first.weights.cols());
    missing_ = missing_record(first.weights.rows(), first.weights.cols());
    table.allocate(static_cast<std::size_t>(options_.runs), steps.size(), missing_);
    set_largest_loss(static_cast<double>(problem.units(start_).output));
  }

  Status run() {
    return share_runs(1, [&](Index first, int /*count*/) { take(first); });
  }

 private:
  Network<double> network_at(const Point& point) const {
    return cast<double>(standardised(source_.student().at(problem_.model().inner_point("sgd", point)), {}));
  }

  void check_memory(Index dimension, Index width) const {
    const auto real = [](auto count) { return static_cast<double>(count); };
    const double record =
        real(width) * real(2 + (options_.keep_overlaps ? width : 0) + (options_.keep_weights ? dimension : 0)) + 3;
    const double numbers = real(options_.runs) * real(steps_.size() + 1) * (record + table_.overhead());
    if (numbers <= 0x1p29) return;
    throw_invalid_argument("sgd", options_.runs, " x ", steps_.size(), " records of ", width, " students need ",
                           numbers * 0x1p-27, " GiB; they must need at most 4, so record less");
  }

  RunRecord missing_record(Index dimension, Index width) const {
    const double missing = std::numeric_limits<double>::quiet_NaN();
    const auto filled = [&](Index rows, Index columns) { return Matrix<double>::Constant(rows, columns, missing); };
    const Index overlaps = options_.keep_overlaps ? width : 0;
    return {missing,
            filled(overlaps, overlaps),
            filled(overlaps, 0),
            filled(width, 1),
            filled(width, 1),
            filled(options_.keep_weights ? dimension : 0, options_.keep_weights ? width : 0),
            filled(1, 1),
            options_.test ? std::optional(missing) : std::nullopt};
  }

  RunRecord record(const Point& point) {
    RunRecord result = missing_;
    const Scalar loss = problem_.loss(point);
    if (!is_finite(loss)) return result;
    const Network<double> network = network_at(point);
    result.loss = static_cast<double>(loss);
    result.task_losses(0) = static_cast<double>(loss - problem_.penalty(point));
    result.top = network.top;
    result.biases = network.biases;
    if (options_.keep_overlaps) result.q = gram_of(network.weights);
    if (options_.keep_weights) result.weights = network.weights;
    if (!options_.test) return result;
    const std::lock_guard<std::mutex> lock(callback_mutex_);
    result.test_loss = options_.test(point.template cast<double>());
    return result;
  }

  Scalar step_at(Index n) {
    if (!options_.schedule) return Scalar(options_.step);
    const std::lock_guard<std::mutex> lock(callback_mutex_);
    return Scalar(options_.step * checked_factor(n));
  }

  void take(Index run) {
    Shuffle shuffle(source_.size(), options_.seed, options_.first_run + run);
    Model<Scalar> model = problem_.model();
    const Vector<Scalar> rates = problem_.layout(start_).template by_row<Scalar>(model.rates);
    Point point = start_;
    Point gradient = start_;
    Index now = 0;
    for (std::size_t time = 0; time < steps_.size() && !has_thrown_; ++time) {
      for (; now < steps_[time] && !reporter_.is_stopped() && point.allFinite(); ++now) {
        if (options_.batch < source_.size()) {
          const auto [samples, count] = shuffle.next(options_.batch);
          model.objective = source_.batch(samples, count);
        }
        model.gradient(point, gradient);
        point -= rates.asDiagonal() * gradient * step_at(now);
        if (point.allFinite()) problem_.retract(point);
        ++steps_done_;
        report(false);
      }
      const RunRecord seen = now == steps_[time] && point.allFinite() ? record(point) : missing_;
      judge(time, seen.loss);
      table_.write(static_cast<std::size_t>(run), time, seen);
      report(false);
    }
  }

  const Problem<Scalar>& problem_;
  const SampleSource<Scalar>& source_;
  Point start_;
  RecordTable& table_;
  RunRecord missing_{};
};

}  // namespace popgrad::detail
