/// The options of `sgd`.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "popgrad/solve/status.hpp"

namespace popgrad {

struct SgdOptions {
  /// The learning rate. It must be given; rate/dimension corresponds to `sgd_limit`'s rate.
  double step = 0;
  /// A step takes the mean gradient of so many samples. They are fresh, unless the landscape is a training set.
  Index batch = 1;
  /// The standard deviation of the Gaussian noise on each label.
  double label_noise = 0;
  /// Students and teachers get zero weights in further coordinates, up to this many. 0 means the landscape's own.
  Index dimension = 0;
  Index runs = 1;
  /// Run r depends only on `seed` and r, so runs can be cut in shards by this.
  Index first_run = 0;
  std::uint64_t seed = 0;
  /// 0 means one for each core.
  int threads = 0;
  /// Step n, counted from 0, has the learning rate step · schedule(n). It is never called twice at once.
  std::function<double(Index n)> schedule{};
  /// Whether to return the weights. Every coordinate is then drawn, so a step's cost grows with the dimension.
  bool keep_weights = false;
  /// Called with the steps of all runs together, at the start and about ten times a second.
  ProgressCallback progress{};
  /// Step n draws the tasks of a mixture with chances in proportion to shares(n), and by default to their weights. It
  /// is never called twice at once.
  std::function<std::vector<double>(Index n)> shares{};
  /// Whether to return Q and R, which take K (K + M) numbers for each record.
  bool keep_overlaps = true;
  /// On a training set, its value at each recorded point goes into `test_loss`. It is never called twice at once.
  std::function<double(const Matrix<double>& point)> test{};
};

}  // namespace popgrad
