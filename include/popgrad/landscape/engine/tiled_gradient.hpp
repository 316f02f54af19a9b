/// The ReLU gradient and Hessian product by tiles: the path of floats and doubles.
#pragma once

#include <optional>

#include "popgrad/landscape/engine/residual.hpp"
#include "popgrad/simd/cosine_hessian.hpp"
#include "popgrad/simd/few_pairs.hpp"
#include "popgrad/simd/relu_lanes.hpp"
#include "popgrad/simd/tile.hpp"

namespace popgrad::detail {

template <class Scalar>
using MatrixSlot = Eigen::Ref<Matrix<Scalar>>;

/// The c_p of one network's neurons in the residual: a student's top weight, or the negative of a teacher's.
template <class Scalar>
class TopWeights {
 public:
  /// Null stands for top weights of 1.
  static TopWeights of_students(const Scalar* top = nullptr) { return {1, top}; }
  static TopWeights of_teachers(const Scalar* top = nullptr) { return {-1, top}; }

  Scalar operator()(Index p) const { return each_ != nullptr ? sign_ * each_[p] : sign_; }

 private:
  TopWeights(Scalar sign, const Scalar* each) : sign_(sign), each_(each) {}

  Scalar sign_;
  const Scalar* each_;
};

/// Keeps ReLU teachers packed, and gives the gradient of any students against them.
template <class Scalar, class Vec = Lanes<Scalar>>
class TiledGradient {
 public:
  /// `top` are the teachers' c_q, which are negative in a plain network. They and `teachers` are read again by
  /// `operator()` only near overflow, so it takes them once more instead of keeping a copy.
  void set_teachers(const char* function, const MatrixView<Scalar>& teachers, const TopWeights<Scalar>& top) {
    is_huge_ = !pack(function, "teachers", teachers, top, 1, teachers_);
  }

  /// Allocates nothing once this thread has seen a problem as large. `result` may be `students`, and is untouched if
  /// they are refused.
  void operator()(const char* function, const MatrixView<Scalar>& students, const TopWeights<Scalar>& top,
                  const MatrixView<Scalar>& teachers, const TopWeights<Scalar>& teacher_top,
                  MatrixSlot<Scalar> result) const {
    using Few = FewPairs<ReluTileKernel<Scalar>, Vec>;
    if (!is_huge_ && Few::suits(students.rows(), students.cols(), teachers_.count()) &&
        Few::write(
            students, teachers_, result,
            [&](Index i, Scalar squared_norm) {
              return is_plain_square(squared_norm) ? std::optional(plain_scaling(squared_norm, top(i))) : std::nullopt;
            },
            [&](Index i) { return top(i) * (1 / (2 * pi<Scalar>())); })) {
      return;
    }
    thread_local Workspace workspace;
    Workspace& work = workspace;
    const TileNeurons<Vec>* packed_teachers = &teachers_;
    Scalar unit = 1;
    if (!pack(function, "students", students, top, unit, work.students) || is_huge_) {
      unit = norm_headroom<Scalar>;
      pack(function, "students", students, top, unit, work.students);
      pack(function, "teachers", teachers, teacher_top, unit, work.huge_teachers);
      packed_teachers = &work.huge_teachers;
    }
    if (students.cols() == 0) return;
    work.sums.compute(work.students, *packed_teachers);
    const Scalar factor = unit * (1 / (2 * pi<Scalar>()));
    work.sums.write(work.students, students, result,
                    [&](Index i) { return work.students.scaling(i).shrink == 0 ? 0 : factor * top(i); });
  }

  /// The Hessian times `moves`, for the ramp with the slope `leak` below zero. A last row of the moves beyond the
  /// weights is that of the top weights. Nothing for neurons that are zero, not finite, or near the ends of the range.
  std::optional<Matrix<Scalar>> hessian_times(const MatrixView<Scalar>& students, const TopWeights<Scalar>& top,
                                              const MatrixView<Scalar>& moves, Scalar leak = 0) const {
    if (is_huge_) return std::nullopt;
    return tiled_hessian_times(RampCurvature<Scalar>{leak}, students, top, teachers_, moves, Limits::max());
  }

 private:
  using Limits = std::numeric_limits<Scalar>;

  struct Workspace {
    TileNeurons<Vec> students;
    TileNeurons<Vec> huge_teachers;
    TileSums<ReluTileKernel<Scalar>, Vec> sums;
  };

  /// For a plain square. NaN, infinity and zero are none, so ordinary neurons need no other check.
  static POPGRAD_INLINE TileScaling<Scalar> plain_scaling(Scalar squared_norm, Scalar top) {
    const Scalar norm = Eigen::numext::sqrt(squared_norm);
    return {1, 1 / norm, top * norm};
  }

  /// Packs neurons with masses c_p |u_p| / unit. Returns false if a sum of them could overflow.
  static bool pack(const char* function, const char* name, const MatrixView<Scalar>& neurons,
                   const TopWeights<Scalar>& top, Scalar unit, TileNeurons<Vec>& packed) {
    bool is_safe = true;
    packed.assign(neurons, [&](Index p, Scalar squared_norm) {
      if (unit == 1 && is_plain_square(squared_norm)) return plain_scaling(squared_norm, top(p));
      return careful_scaling(function, name, neurons, p, top(p), unit, is_safe);
    });
    return is_safe;
  }

  EIGEN_DONT_INLINE static TileScaling<Scalar> careful_scaling(const char* function, const char* name,
                                                               const MatrixView<Scalar>& neurons, Index p, Scalar top,
                                                               Scalar unit, bool& is_safe) {
    if (!neurons.col(p).allFinite()) check_finite(function, name, neurons);
    const Scalar largest = largest_entry(neurons.col(p));
    if (largest == 0) return {0, 0, 0};
    if (largest > Limits::max() / norm_headroom<Scalar>) is_safe = false;
    const Scalar lift =
        std::ldexp(Scalar(1), -std::clamp(std::ilogb(largest), Limits::min_exponent, -Limits::min_exponent));
    const Scalar norm = pairwise_norm(neurons.col(p) * lift);
    return {lift, 1 / norm, top * (norm / unit / lift)};
  }

  TileNeurons<Vec> teachers_;
  bool is_huge_ = false;
};

struct NoTiles {};

template <class Scalar>
using TilesIfAny = std::conditional_t<is_vectorised<Scalar>, TiledGradient<Scalar>, NoTiles>;

}  // namespace popgrad::detail
