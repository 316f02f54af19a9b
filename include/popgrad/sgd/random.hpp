/// The random numbers of one run. They are the same with every standard library.
#pragma once

#include <boost/random/mersenne_twister.hpp>
#include <boost/random/normal_distribution.hpp>
#include <boost/random/uniform_01.hpp>
#include <cmath>

#include "popgrad/solve/shared/runs.hpp"

namespace popgrad::detail {

template <class Real>
class RandomStream {
 public:
  /// Streams of different purposes are independent, even with the same seed and run.
  enum class Purpose : std::uint64_t { start, samples, training_set };

  RandomStream(Purpose purpose, std::uint64_t seed, Index run)
      : engine_(seed_of_run(seed, run, static_cast<std::uint64_t>(purpose))) {}

  Real normal() { return boost::random::normal_distribution<Real>()(engine_); }

  /// In [0, 1).
  Real uniform() { return boost::random::uniform_01<Real>()(engine_); }

  /// By Marsaglia and Tsang's method for the gamma law (2000), which seldom needs a logarithm. Boost's takes a tangent,
  /// a logarithm and an exponential for each try, and would be a quarter of a step of SGD.
  Real chi_squared(Index degrees) {
    if (degrees == 1) return std::pow(normal(), 2);
    const Real shape = Real(degrees) / 2 - Real(1) / 3;
    const Real spread = 1 / std::sqrt(9 * shape);
    for (;;) {
      const Real x = normal();
      const Real root = 1 + spread * x;
      if (root <= 0) continue;
      const Real cube = root * root * root;
      const Real u = uniform();
      if (u < 1 - Real(0.0331) * (x * x) * (x * x) || std::log(u) < x * x / 2 + shape * (1 - cube + std::log(cube))) {
        return 2 * shape * cube;
      }
    }
  }

  /// Entry (row, column), on or above the diagonal, of the triangle R in the QR factorisation of a standard normal
  /// matrix with `rows` rows (Bartlett, 1933).
  Real bartlett(Index rows, Index row, Index column) {
    return row == column ? std::sqrt(chi_squared(rows - row)) : normal();
  }

 private:
  boost::random::mt19937_64 engine_;
};

}  // namespace popgrad::detail
