/// A portable vector of floats or doubles: AVX-512, AVX2, SSE2, NEON or one scalar, as Eigen finds the target.
#pragma once

#include <array>
#include <vector>

#include "popgrad/core/types.hpp"

/// Before a loop of fixed length whose values must stay in registers, also at -O2.
#if defined(__GNUC__)
#define POPGRAD_UNROLL _Pragma("GCC unroll 32")
#else
#define POPGRAD_UNROLL
#endif

/// Before a loop in which no iteration reads what another writes, so that it is vectorised without tests for overlap.
#if defined(__GNUC__) && !defined(__clang__)
#define POPGRAD_INDEPENDENT _Pragma("GCC ivdep")
#else
#define POPGRAD_INDEPENDENT
#endif

/// Vector code is only fast once inlined, and only quick to compile for debugging if it is not.
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define POPGRAD_INLINE __attribute__((always_inline)) inline
#define POPGRAD_FLATTEN __attribute__((flatten))
#else
#define POPGRAD_INLINE inline
#define POPGRAD_FLATTEN
#endif

namespace popgrad::detail {

template <class Scalar>
constexpr bool is_vectorised = std::is_same_v<Scalar, float> || std::is_same_v<Scalar, double>;

template <class Scalar>
using AlignedBuffer = std::vector<Scalar, Eigen::aligned_allocator<Scalar>>;

/// One hardware vector, with arithmetic lane by lane.
template <class ScalarType>
struct Lanes {
  using Scalar = ScalarType;
  using Packet = typename Eigen::internal::packet_traits<Scalar>::type;
  static constexpr int size = Eigen::internal::packet_traits<Scalar>::size;

  Packet packet;

  static POPGRAD_INLINE Lanes all(Scalar value) { return {Eigen::internal::pset1<Packet>(value)}; }
  static POPGRAD_INLINE Lanes load(const Scalar* from) { return {Eigen::internal::ploadu<Packet>(from)}; }

  /// Loads a vector that is used several times. g++ would otherwise load it again for each use when it tunes for AMD.
  static POPGRAD_INLINE Lanes load_once(const Scalar* from) {
    Packet loaded = load(from).packet;
#if defined(__GNUC__) && defined(EIGEN_VECTORIZE_AVX)
    __asm__("" : "+v"(loaded));
#endif
    return {loaded};
  }

  /// Transposes a square of `size` vectors in place.
  POPGRAD_FLATTEN static POPGRAD_INLINE void transpose(Lanes (&square)[size]) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-attributes"  // the packet's may_alias, which the block does not need
    Eigen::internal::PacketBlock<Packet, size> block;
#pragma GCC diagnostic pop
    POPGRAD_UNROLL
    for (int i = 0; i < size; ++i) block.packet[i] = square[i].packet;
    Eigen::internal::ptranspose(block);
    POPGRAD_UNROLL
    for (int i = 0; i < size; ++i) square[i].packet = block.packet[i];
  }

  POPGRAD_INLINE void store(Scalar* to) const { Eigen::internal::pstoreu(to, packet); }
  POPGRAD_INLINE Scalar sum() const { return Eigen::internal::predux(packet); }

  friend POPGRAD_INLINE Lanes operator+(Lanes a, Lanes b) { return {Eigen::internal::padd(a.packet, b.packet)}; }
  friend POPGRAD_INLINE Lanes operator-(Lanes a, Lanes b) { return {Eigen::internal::psub(a.packet, b.packet)}; }
  friend POPGRAD_INLINE Lanes operator*(Lanes a, Lanes b) { return {Eigen::internal::pmul(a.packet, b.packet)}; }
  friend POPGRAD_INLINE Lanes operator/(Lanes a, Lanes b) { return {Eigen::internal::pdiv(a.packet, b.packet)}; }
  friend POPGRAD_INLINE Lanes larger(Lanes a, Lanes b) { return {Eigen::internal::pmax(a.packet, b.packet)}; }
  friend POPGRAD_INLINE Lanes inverse_sqrt(Lanes a) { return {Eigen::internal::prsqrt(a.packet)}; }
  friend POPGRAD_INLINE Lanes abs(Lanes a) { return {Eigen::internal::pabs(a.packet)}; }

  /// `then` where a < b, and `otherwise` elsewhere.
  friend POPGRAD_INLINE Lanes if_less(Lanes a, Lanes b, Lanes then, Lanes otherwise) {
#ifdef EIGEN_VECTORIZE_AVX512
    // Eigen 3.4 widens the comparison's mask to a vector, and then narrows it again.
    if constexpr (std::is_same_v<Scalar, double>) {
      return {_mm512_mask_blend_pd(_mm512_cmp_pd_mask(a.packet, b.packet, _CMP_LT_OQ), otherwise.packet, then.packet)};
    }
#endif
    return {Eigen::internal::pselect(Eigen::internal::pcmp_lt(a.packet, b.packet), then.packet, otherwise.packet)};
  }

  /// Whether a < b in any lane.
  friend POPGRAD_INLINE bool any_less(Lanes a, Lanes b) {
#if defined(EIGEN_VECTORIZE_AVX512)
    if constexpr (std::is_same_v<Scalar, double>) return _mm512_cmp_pd_mask(a.packet, b.packet, _CMP_LT_OQ) != 0;
#elif defined(EIGEN_VECTORIZE_AVX)
    if constexpr (std::is_same_v<Scalar, double>) {
      return _mm256_movemask_pd(Eigen::internal::pcmp_lt(a.packet, b.packet)) != 0;
    }
#endif
    return Eigen::internal::predux_max(if_less(a, b, all(1), all(0)).packet) > 0;
  }

  friend POPGRAD_INLINE Lanes sqrt(Lanes a) {
#ifdef EIGEN_VECTORIZE_AVX512
    // Eigen 3.4 takes Newton steps instead, which compete with the kernel's polynomial for the same units.
    if constexpr (std::is_same_v<Scalar, double>) return {_mm512_sqrt_pd(a.packet)};
#endif
    return {Eigen::internal::psqrt(a.packet)};
  }

  /// a b + c, fused where the target can.
  friend POPGRAD_INLINE Lanes multiply_add(Lanes a, Lanes b, Lanes c) {
    return {Eigen::internal::pmadd(a.packet, b.packet, c.packet)};
  }

  /// −a where b is negative, and a elsewhere.
  friend POPGRAD_INLINE Lanes times_sign(Lanes a, Lanes b) {
    return {Eigen::internal::pxor(a.packet, Eigen::internal::pxor(b.packet, abs(b).packet))};
  }
};

/// The polynomial with these coefficients, constant term first. It runs Horner's rule in t⁴ on four interleaved parts,
/// so that no operation waits long for the one before.
template <const auto& Coefficients, class Vec>
POPGRAD_INLINE Vec polynomial(const Vec& t) {
  constexpr int count = static_cast<int>(Coefficients.size());
  static_assert(count % 4 == 0);
  const Vec square = t * t;
  const Vec fourth = square * square;
  Vec parts[4];
  POPGRAD_UNROLL
  for (int n = count - 1; n >= 0; --n) {
    const Vec coefficient = Vec::all(static_cast<typename Vec::Scalar>(Coefficients[n]));
    parts[n % 4] = n >= count - 4 ? coefficient : multiply_add(parts[n % 4], fourth, coefficient);
  }
  return multiply_add(multiply_add(parts[3], t, parts[2]), square, multiply_add(parts[1], t, parts[0]));
}

inline constexpr std::array<double, 16> inverse_factorials = [] {
  std::array<double, 16> inverses{1};
  for (std::size_t n = 1; n < inverses.size(); ++n) inverses[n] = inverses[n - 1] / static_cast<double>(n);
  return inverses;
}();

/// eˣ, for |x| ≤ 700.
template <class Vec>
POPGRAD_FLATTEN POPGRAD_INLINE Vec exponential(const Vec& x) {
  static_assert(std::is_same_v<typename Vec::Scalar, double>);
#ifdef EIGEN_VECTORIZE_AVX512
  // Eigen 3.4 divides, and multiplies by 2ⁿ in twenty instructions. Here x = n ln 2 + r, with ln 2 in two parts.
  const Vec n{_mm512_roundscale_pd((x * Vec::all(1.4426950408889634)).packet, _MM_FROUND_TO_NEAREST_INT)};
  const Vec r = multiply_add(n, Vec::all(-2.3190468138462996e-17), multiply_add(n, Vec::all(-0.6931471805599453), x));
  return {_mm512_scalef_pd(polynomial<inverse_factorials>(r).packet, n.packet)};
#else
  return {Eigen::internal::pexp(x.packet)};
#endif
}

/// Writes the transpose of a square of Vec::size rows.
template <class Vec, class Scalar>
POPGRAD_INLINE void copy_transposed(const Scalar* from, Index from_stride, Scalar* to, Index to_stride) {
  Vec square[Vec::size];
  POPGRAD_UNROLL
  for (int i = 0; i < Vec::size; ++i) square[i] = Vec::load(from + i * from_stride);
  Vec::transpose(square);
  POPGRAD_UNROLL
  for (int i = 0; i < Vec::size; ++i) square[i].store(to + i * to_stride);
}

constexpr Index round_up(Index value, Index multiple) { return (value + multiple - 1) / multiple * multiple; }

}  // namespace popgrad::detail
