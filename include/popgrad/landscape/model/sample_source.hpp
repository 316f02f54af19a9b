/// What SGD asks of an objective whose data are a training set.
#pragma once

#include "popgrad/landscape/model/objective.hpp"
#include "popgrad/landscape/model/task.hpp"

namespace popgrad::detail {

template <class Scalar>
class SampleSource {
 public:
  virtual ~SampleSource() = default;

  virtual const Student<Scalar>& student() const = 0;
  virtual Index size() const = 0;

  /// The mean loss of `count` samples, with its derivatives. Its traits stay those of the whole set.
  virtual typename Objective<Scalar>::Shared batch(const Index* samples, Index count) const = 0;
};

}  // namespace popgrad::detail
