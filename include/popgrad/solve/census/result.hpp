/// What a census found.
#pragma once

#include <cstdint>
#include <vector>

#include "popgrad/core/fields.hpp"
#include "popgrad/solve/classify.hpp"

namespace popgrad {

/// A share of runs with its 95% confidence interval, by Wilson's score.
struct Share {
  double estimate = 0;
  double lower = 0;
  double upper = 1;

  POPGRAD_FIELDS(estimate, lower, upper);
};

/// End points that differ only by a symmetry.
template <class Scalar>
struct EndClass {
  Index count = 0;
  Scalar loss{};
  Kind kind = Kind::not_critical;
  Scalar smallest_eigenvalue{};   ///< NaN where there is no Hessian
  Matrix<Scalar> representative;  ///< the end of `run`, polished
  Index run = 0;                  ///< the first run that ended here

  POPGRAD_FIELDS(count, loss, kind, smallest_eigenvalue, representative, run);
};

/// Where one run of a census ended, unpolished.
template <class Scalar>
struct RunEnd {
  Matrix<Scalar> point;  ///< if it diverged, the start
  Scalar loss{};
  Status status = Status::step_limit;
  std::string reason{};    ///< why it is unfinished, if that is known
  Index class_index = -1;  ///< its place in `Census::classes`, or −1 if it is unfinished

  POPGRAD_FIELDS(point, loss, status, reason, class_index);
};

/// What decides where the runs of a census end, besides its teacher and its seed. See CensusOptions.
struct CensusPlan {
  Index students = 0;  ///< 0 if no plan was recorded
  double step = 0;     ///< 0 if the method takes none
  double loss_target = 0;
  double gradient_tolerance = 0;
  Index max_steps = 0;
  bool shortcuts = true;
  bool own_start = false;                  ///< whether a `start` function was given
  std::string landscape{};                 ///< the `description` of its traits
  std::string method = "GradientDescent";  ///< with its fields

  POPGRAD_FIELDS(students, step, loss_target, gradient_tolerance, max_steps, shortcuts, own_start, landscape, method);
};

/// The runs first_run, ..., first_run + runs − 1 of one seed. global + lowest + spurious + unfinished = runs.
template <class Scalar>
struct Census {
  Index global = 0;      ///< runs that reached `loss_target` or zero loss
  Index spurious = 0;    ///< runs that converged and are neither global nor lowest, saddles included
  Index unfinished = 0;  ///< runs that diverged, left for infinity, ran out of steps, or stopped at no critical point
  /// By ascending loss. The global runs are one class, of Kind::global_minimum or below_target. Unfinished runs have
  /// none.
  std::vector<EndClass<Scalar>> classes;
  Status status = Status::completed;  ///< or Status::stopped
  std::uint64_t seed = 0;
  Index first_run = 0;
  Index runs = 0;
  double class_tolerance = 0;
  Network<Scalar> teacher{};  ///< that of the landscape's traits
  CensusPlan plan{};
  std::string reason{};  ///< why runs are unfinished or a class is unclassified, if that is known
  /// Runs that ended at the least loss found, if none is global and zero loss is not known to be attainable.
  Index lowest = 0;
  Index unbounded = 0;                 ///< those of the unfinished runs whose weights leave for infinity
  std::vector<RunEnd<Scalar>> ends{};  ///< with `keep_ends`, entry n is that of run first_run + n
  /// The start of a run, with its loss and the norm of its gradient, by which `merge` knows the landscape.
  Matrix<Scalar> probe{};
  Scalar probe_loss{};
  Scalar probe_gradient_norm{};

  /// Any count, such as `spurious` or a class's, as a share of the runs. The upper end allows for all unfinished runs
  /// to join that count, and if no run has finished, the estimate of a count of 0 is NaN.
  Share share(Index count) const {
    detail::check_option(count >= 0 && count <= runs, "share", "count", count, "between 0 and the number of runs");
    if (unfinished >= runs && count == 0) return {std::numeric_limits<double>::quiet_NaN(), 0, 1};
    const auto n = static_cast<double>(runs);
    const auto wilson = [n](Index successes, double side) {
      constexpr double z = 1.959963984540054;
      const double p = static_cast<double>(successes) / n;
      return (p + z * z / (2 * n) + side * z * std::sqrt(p * (1 - p) / n + z * z / (4 * n * n))) / (1 + z * z / n);
    };
    return {static_cast<double>(count) / n, count == 0 ? 0 : wilson(count, -1),
            count + unfinished >= runs ? 1 : wilson(count + unfinished, 1)};
  }

  POPGRAD_FIELDS(global, spurious, unfinished, classes, status, seed, first_run, runs, class_tolerance, teacher, plan,
                 reason, lowest, unbounded, ends, probe, probe_loss, probe_gradient_norm);
};

}  // namespace popgrad
