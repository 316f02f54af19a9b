/// Normal numbers by the thousand: Box and Muller's transform in lanes, of four interleaved generators xoshiro256+
/// (Blackman and Vigna, 2021). The stream is the same, to rounding, at every width of vector.
#pragma once

#include <cstring>

#include "popgrad/core/scalar.hpp"
#include "popgrad/simd/lanes.hpp"
#include "popgrad/solve/shared/runs.hpp"

namespace popgrad::detail {

template <class Vec = Lanes<double>>
class LaneNormals {
 public:
  /// Numbers come in blocks of this many.
  static constexpr Index block = 16;

  explicit LaneNormals(std::uint64_t seed) {
    std::mt19937_64 seeder(seed);
    for (auto& word : state_) std::generate(word.begin(), word.end(), std::ref(seeder));
  }

  /// `count` is a multiple of `block`. The first half become radii and the second angles. Each stage is a loop of its
  /// own, since the processor overlaps the iterations only of a short one.
  POPGRAD_FLATTEN void fill(double* numbers, Index count) {
    State state = state_;
    for (Index n = 0; n < count; n += generators) next(state, numbers + n);
    state_ = state;
    const Index half = count / 2;
    for (Index n = 0; n < half; n += Vec::size) take_logarithms(numbers + n);
    for (Index n = 0; n < half; n += Vec::size) turn(numbers + n, numbers + half + n);
  }

  /// In [0, 1).
  double uniform() {
    if (used_ == spare_.size()) {
      next(state_, spare_.data());
      used_ = 0;
    }
    return spare_[used_++] - 1;
  }

 private:
  static constexpr int generators = 4;
  using State = std::array<std::array<std::uint64_t, generators>, 4>;
  static_assert(block % (2 * Vec::size) == 0);

  /// The Taylor coefficients of cos θ, or of sin θ / θ, in θ². Up to θ = π/4 the rest is 1e-15.
  template <int odd>
  static constexpr std::array<double, 8> taylor = [] {
    std::array<double, 8> terms{};
    for (std::size_t n = 0; n < terms.size(); ++n) terms[n] = (n % 2 == 0 ? 1 : -1) * inverse_factorials[2 * n + odd];
    return terms;
  }();

  static constexpr std::array<double, 8> twice_artanh{2, 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13, 2. / 15};
  static constexpr std::uint64_t one = 0x3ff0000000000000U;

  template <class To, class From>
  static POPGRAD_INLINE To bits_as(From from) {
    To to{};
    std::memcpy(&to, &from, sizeof to);
    return to;
  }

  /// One number in [1, 2) from each generator, whose upper 52 bits are its fraction.
  static POPGRAD_INLINE void next(State& state, double* numbers) {
    auto& [a, b, c, d] = state;
    POPGRAD_INDEPENDENT
    for (int n = 0; n < generators; ++n) {
      numbers[n] = bits_as<double>((a[n] + d[n]) >> 12U | one);
      const std::uint64_t shifted = b[n] << 17U;
      c[n] ^= a[n];
      d[n] ^= b[n];
      b[n] ^= c[n];
      a[n] ^= d[n];
      c[n] ^= shifted;
      d[n] = d[n] << 45U | d[n] >> 19U;
    }
  }

  /// From numbers in [1, 2), gives ln u for u = 2 − number, to 3e-14. With u = 2ᵉ m and m in [√½, √2), that is
  /// e ln 2 + 2 artanh((m − 1)/(m + 1)). Eigen's logarithm has more digits and special cases, and takes twice as long.
  static POPGRAD_INLINE void take_logarithms(double* numbers) {
    constexpr std::uint64_t root_half = 0x3fe6a09e667f3bcdU;
    std::array<double, Vec::size> exponents{};
    for (int n = 0; n < Vec::size; ++n) {
      const std::uint64_t bits = bits_as<std::uint64_t>(2 - numbers[n]) + (one - root_half);
      exponents[n] = bits_as<double>(bits >> 52U | 0x4330000000000000U) - (0x1p52 + 1023);
      numbers[n] = bits_as<double>((bits & 0xfffffffffffffU) + root_half);
    }
    const Vec ratio = (Vec::load(numbers) - Vec::all(1)) / (Vec::load(numbers) + Vec::all(1));
    const Vec rest = ratio * polynomial<twice_artanh>(ratio * ratio);
    multiply_add(Vec::load(exponents.data()), Vec::all(0.6931471805599453), rest).store(numbers);
  }

  /// From ln u and a number in [1, 2), gives r cos 4θ and r sin 4θ, for r² = −2 ln u and θ in [−π/4, π/4).
  static POPGRAD_INLINE void turn(double* first, double* second) {
    const Vec two = Vec::all(2);
    const Vec radius = sqrt(abs(two * Vec::load(first)));
    const Vec angle = (Vec::load(second) - Vec::all(1.5)) * Vec::all(pi<double>() / 2);
    const Vec cosine = polynomial<taylor<0>>(angle * angle);
    const Vec sine = polynomial<taylor<1>>(angle * angle) * angle;
    const Vec double_sine = two * sine * cosine;
    const Vec double_cosine = (cosine - sine) * (cosine + sine);
    (radius * (double_cosine - double_sine) * (double_cosine + double_sine)).store(first);
    (radius * two * double_sine * double_cosine).store(second);
  }

  State state_{};
  std::array<double, generators> spare_{};
  std::size_t used_ = generators;
};

}  // namespace popgrad::detail
