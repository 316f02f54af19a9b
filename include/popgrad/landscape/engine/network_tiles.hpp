/// The vectorised path of networks without biases, on standard inputs: ramps by ReLU's tile, and Erf by its own.
#pragma once

#include <memory>
#include <optional>

#include "popgrad/kernel/erf.hpp"
#include "popgrad/landscape/loss.hpp"
#include "popgrad/landscape/network.hpp"
#include "popgrad/simd/erf_lanes.hpp"

namespace popgrad::detail {

/// Keeps a teacher packed. A null `top` stands for top weights of 1.
template <class Scalar>
class NetworkTiles {
 public:
  virtual ~NetworkTiles() = default;

  /// Writes the gradient in the weights to the top rows of `result`, and that in the top weights to the next row if
  /// there is one. Returns false, with `result` untouched, for students that need another path.
  virtual bool gradient(const char* function, const MatrixView<Scalar>& weights, const Scalar* top,
                        MatrixSlot<Scalar> result) const = 0;

  /// The Hessian times `moves`, which have the rows of such a gradient. Nothing for students that need another path.
  virtual std::optional<Matrix<Scalar>> hessian_times(const MatrixView<Scalar>& weights, const Scalar* top,
                                                      const MatrixView<Scalar>& moves) const = 0;

  /// Writes the gradient in the biases, which are zero, to the last row of `result`, and returns the mean error.
  virtual Scalar bias_gradient(const Network<Scalar>& student, Matrix<Scalar>& result) const = 0;

  /// The loss, if this path has a more accurate one.
  virtual std::optional<Scalar> loss(const Network<Scalar>& /*student*/) const { return std::nullopt; }
};

/// The ramp with the slope ℓ below zero is relu(z) − ℓ relu(−z), and also (1 − ℓ) relu(z) + ℓz.
template <class Scalar>
class RampTiles final : public NetworkTiles<Scalar> {
 public:
  RampTiles(const char* function, const Network<Scalar>& teacher, const BlurredRamp& ramp)
      : teacher_(teacher),
        teacher_sum_(teacher.weights * teacher.top),
        leak_(ramp.leak),
        slope_at_kink_(ramp.slope_at_zero) {
    tiled_.set_teachers(function, teacher_.weights, teacher_top());
  }

  bool gradient(const char* function, const MatrixView<Scalar>& weights, const Scalar* top,
                MatrixSlot<Scalar> result) const override {
    const Index d = weights.rows();
    const auto own = TopWeights<Scalar>::of_students(top);
    const bool with_top = result.rows() > d;
    // By homogeneity a ∂J/∂a = w·∂J/∂w, which tells nothing where a is zero.
    for (Index i = 0; with_top && i < weights.cols(); ++i) {
      if (!std::isnormal(own(i) * own(i))) return false;
    }
    tiled_(function, weights, own, teacher_.weights, teacher_top(), result);
    if (leak_ != 0) add_leak(weights, own, result);
    for (Index i = 0; with_top && i < weights.cols(); ++i)
      result(d, i) = weights.col(i).dot(result.col(i).head(d)) / own(i);
    return true;
  }

  std::optional<Matrix<Scalar>> hessian_times(const MatrixView<Scalar>& weights, const Scalar* top,
                                              const MatrixView<Scalar>& moves) const override {
    return tiled_.hessian_times(weights, TopWeights<Scalar>::of_students(top), moves, leak_);
  }

  /// ∂J/∂b_i = a_i E[r σ′(z_i)] = a_i (1 − ℓ)(1 + ℓ)/2 · φ(0) (Σ c_p |u_p| + e_i·Σ c_p u_p).
  Scalar bias_gradient(const Network<Scalar>& student, Matrix<Scalar>& result) const override {
    const Polar<Scalar> u = polar(student.weights);
    const Vector<Scalar> linear = linear_part(student.weights, TopWeights<Scalar>::of_students(student.top.data()));
    const Scalar factor = (1 - leak_) * normal_density(Scalar(0));
    const Scalar mass = student.top.dot(u.norms) - teacher_.top.dot(polar(teacher_.weights).norms);
    for (Index i = 0; i < u.norms.size(); ++i) {
      const Scalar pull =
          u.norms(i) > 0 ? (1 + leak_) * (mass + u.directions.col(i).dot(linear)) / 2 : slope_at_kink_ * mass;
      result(result.rows() - 1, i) = student.top(i) * factor * pull;
    }
    return factor * mass;
  }

  std::optional<Scalar> loss(const Network<Scalar>& student) const override {
    const Index copies = leak_ == 0 ? 1 : 2;
    const Index students = copies * student.top.size();
    const Index count = students + copies * teacher_.top.size();
    Residual<Scalar> residual{Matrix<Scalar>(student.weights.rows(), count), Vector<Scalar>(count), students};
    Index first = 0;
    for (const Network<Scalar>* network : {&student, &teacher_}) {
      const Index size = network->top.size();
      const Scalar sign = network == &student ? 1 : -1;
      for (Index copy = 0; copy < copies; ++copy, first += size) {
        residual.neurons.middleCols(first, size) = network->weights * Scalar(copy == 0 ? 1 : -1);
        residual.top.segment(first, size) = network->top * (copy == 0 ? sign : -sign * leak_);
      }
    }
    return residual_loss(std::move(residual));
  }

 private:
  TopWeights<Scalar> teacher_top() const { return TopWeights<Scalar>::of_teachers(teacher_.top.data()); }

  /// Σ c_p u_p.
  const Vector<Scalar>& linear_part(const MatrixView<Scalar>& weights, const TopWeights<Scalar>& top) const {
    thread_local Vector<Scalar> sum;
    sum = -teacher_sum_;
    for (Index i = 0; i < weights.cols(); ++i) sum += weights.col(i) * top(i);
    return sum;
  }

  /// J = (1 − ℓ)² J_relu + ℓ/2 |Σ c_p u_p|². A zero student has the slope of its kink on every input.
  void add_leak(const MatrixView<Scalar>& weights, const TopWeights<Scalar>& top, MatrixSlot<Scalar>& result) const {
    const Vector<Scalar>& linear = linear_part(weights, top);
    for (Index i = 0; i < weights.cols(); ++i) {
      const Scalar share = first_zero_column(weights.col(i)) == 0 ? slope_at_kink_ * (1 + leak_) / 2 : leak_;
      auto column = result.col(i).head(weights.rows());
      column = column * ((1 - leak_) * (1 - leak_)) + linear * (share * top(i));
    }
  }

  Network<Scalar> teacher_;
  Vector<Scalar> teacher_sum_;
  Scalar leak_;
  Scalar slope_at_kink_;
  TiledGradient<Scalar> tiled_;
};

template <class Scalar>
class ErfTiles final : public NetworkTiles<Scalar> {
 public:
  explicit ErfTiles(const Network<Scalar>& teacher)
      : is_usable_(pack(teacher.weights, TopWeights<Scalar>::of_teachers(teacher.top.data()), teachers_)) {}

  bool gradient(const char* /*function*/, const MatrixView<Scalar>& weights, const Scalar* top,
                MatrixSlot<Scalar> result) const override {
    thread_local Workspace workspace;
    Workspace& work = workspace;
    const Index d = weights.rows();
    const auto own = TopWeights<Scalar>::of_students(top);
    if (!is_usable_ || weights.cols() == 0 || !pack(weights, own, work.students)) return false;
    const Scalar factor = 2 / pi<Scalar>();
    const auto shrink = [&](Index i) { return work.students.scaling(i).shrink; };
    const auto factor_of = [&](Index i) { return factor * own(i) * shrink(i); };
    if (result.rows() == d) {
      work.slopes.compute(work.students, teachers_);
      work.slopes.write(work.students, weights, result, factor_of);
      return true;
    }
    // With the arcsines for `self`, the tile writes g + s f where g − (f·g) f is wanted.
    work.values.compute(work.students, teachers_);
    work.values.write(work.students, weights, result, factor_of);
    for (Index i = 0; i < weights.cols(); ++i) {
      const auto f = weights.col(i) * shrink(i);
      auto column = result.col(i).head(d);
      const Scalar arcsines = work.values.along_self(i);
      column -= f * (f.dot(column) + factor_of(i) * arcsines * shrink(i) * shrink(i));
      result(d, i) = factor * arcsines;
    }
    return true;
  }

  /// Its error grows like ε |u|³, so long neurons take the series.
  std::optional<Matrix<Scalar>> hessian_times(const MatrixView<Scalar>& weights, const Scalar* top,
                                              const MatrixView<Scalar>& moves) const override {
    if (!is_usable_) return std::nullopt;
    return tiled_hessian_times(ErfCurvature(), weights, TopWeights<Scalar>::of_students(top), teachers_, moves,
                               Scalar(64));
  }

  /// The residual is odd in x, and its derivative in a bias even.
  Scalar bias_gradient(const Network<Scalar>& /*student*/, Matrix<Scalar>& result) const override {
    result.row(result.rows() - 1).setZero();
    return 0;
  }

 private:
  using Vec = Lanes<Scalar>;

  struct Workspace {
    TileNeurons<Vec> students;
    TileSums<ErfSlopeLanes, Vec> slopes;
    TileSums<ErfValueLanes, Vec> values;
  };

  /// The cosines cost the gradient about ε |u| of accuracy. Returns false for norms at which that matters, and for NaN.
  static bool pack(const MatrixView<Scalar>& weights, const TopWeights<Scalar>& top, TileNeurons<Vec>& packed) {
    const Scalar largest_square = 1 / std::sqrt(epsilon<Scalar>());
    bool is_usable = true;
    packed.assign(weights, [&](Index p, Scalar squared_norm) {
      is_usable = is_usable && squared_norm < largest_square && is_finite(top(p));
      return TileScaling<Scalar>{1, 1 / Eigen::numext::sqrt(1 + squared_norm), top(p)};
    });
    return is_usable;
  }

  TileNeurons<Vec> teachers_;
  bool is_usable_;
};

/// Of a standardised teacher without biases. Null if the activation has no tiles.
template <class Scalar>
std::unique_ptr<const NetworkTiles<Scalar>> tiles_of(const char* function, const ActivationForm& activation,
                                                     const Network<Scalar>& teacher) {
  if (activation.is_erf()) return std::make_unique<ErfTiles<Scalar>>(teacher);
  if (!activation.is_homogeneous()) return nullptr;
  return std::make_unique<RampTiles<Scalar>>(function, teacher, activation.ramp);
}

}  // namespace popgrad::detail
