/// Steps of descent for several runs at once, one in each lane of a vector: of ReLU or Erf networks without biases.
///
/// Both have the overlap m m′ κ(f·f′), with f = s u. ReLU has s = 1/|u| and m = a |u|, and Erf s = 1/√(1 + |u|²) and
/// m = a. With the lever l = m s, the gradient in u_i is l_i Σ_q [l_q other · u_q + m_q self · s_i u_i], as in
/// tile.hpp.
///
/// No operation mixes lanes, so a run's result does not depend on its lane or its neighbours. No lane is padding, each
/// pair of students is visited once, and teachers along the axes need no product.
#pragma once

#include <algorithm>

#include "popgrad/landscape/model/task.hpp"
#include "popgrad/simd/erf_lanes.hpp"
#include "popgrad/solve/census/lane_product.hpp"

namespace popgrad::detail {

template <class Vec>
class LaneSteps {
 public:
  using Scalar = typename Vec::Scalar;

  LaneSteps(const Student<Scalar>& student, const Task<Scalar>& task, Index students, Scalar step)
      : formula_(formula_for(student, task)),
        trains_top_(student.layout.heads > 0),
        d_(task.dimension()),
        students_(students),
        rate_(formula_ == Formula::erf ? 2 * step / pi<Scalar>() : step / (2 * pi<Scalar>())) {
    const Network<Scalar>& teacher = task.standard_teacher;
    const Matrix<Scalar>& weights = teacher.weights;
    const bool along_axes = weights.cols() <= d_ && weights.isDiagonal(0) && (weights.diagonal().array() > 0).all();
    axes_ = along_axes ? weights.cols() : 0;
    count_ = students + weights.cols() - axes_;
    now_.assign(size(count_ * d_ + students), 0);
    mixing_.assign(size(students * count_), 0);
    for (auto* each : {&shrinks_, &masses_, &levers_, &along_self_, &values_}) each->assign(size(count_), 0);
    momenta_.assign(size(1), 0);
    for (Index i = 0; i < students; ++i) {
      Vec::all(student.fixed.top.size() > 0 ? student.fixed.top(i) : 1).store(at(now_, top_place(i)));
    }
    for (Index j = 0, q = students; j < weights.cols(); ++j, ++q) {
      const Scalar norm = weights.col(j).norm();
      const Scalar shrink = formula_ == Formula::erf ? 1 / std::hypot(Scalar(1), norm) : (norm > 0 ? 1 / norm : 0);
      const Scalar mass = formula_ == Formula::erf ? -teacher.top(j) : -teacher.top(j) * norm;
      if (along_axes) {
        axis_teachers_.push_back({mass, formula_ == Formula::erf ? norm * shrink : 1});
        continue;
      }
      Vec::all(shrink).store(at(shrinks_, q));
      Vec::all(mass).store(at(masses_, q));
      Vec::all(mass * shrink).store(at(levers_, q));
      for (Index k = 0; k < d_; ++k) Vec::all(weights(k, j)).store(at(now_, q * d_ + k));
    }
    before_ = now_;
  }

  void set_point(int lane, const Matrix<Scalar>& point) {
    for (Index i = 0; i < students_; ++i) {
      for (Index k = 0; k < point.rows(); ++k)
        at(now_, place(k, i))[lane] = at(before_, place(k, i))[lane] = point(k, i);
    }
  }

  void get_point(int lane, Matrix<Scalar>& point) const {
    point.resize(trains_top_ ? d_ + 1 : d_, students_);
    for (Index i = 0; i < students_; ++i) {
      for (Index k = 0; k < point.rows(); ++k) point(k, i) = now_[size(place(k, i)) + lane];
    }
  }

  /// A step adds this share of the step before it.
  void set_momentum(int lane, Scalar momentum) { momenta_[lane] = momentum; }

  /// The least |m| times the least |l| of the students, one step ago: the size of the weakest term of the gradient.
  Scalar weakest_pull(int lane) const {
    const auto least = [&](const Buffer& buffer) {
      using Strided = Eigen::Map<const Vector<Scalar>, 0, Eigen::InnerStride<Vec::size>>;
      return Strided(buffer.data() + lane, students_).cwiseAbs().minCoeff();
    };
    return least(masses_) * least(levers_);
  }

  /// Takes `steps` steps, and writes the square of step · |∇J| at the last of them, for each lane.
  void advance(int steps, Scalar* squared_pushes) {
    for (int n = 1; n < steps; ++n) step();
    two_before_ = before_;
    step();
    const Vec momentum = Vec::load(momenta_.data());
    Vec sum = Vec::all(0);
    const auto add = [&](Index n) {
      const Vec push = get(now_, n) - get(before_, n) - momentum * (get(before_, n) - get(two_before_, n));
      sum = multiply_add(push, push, sum);
    };
    for (Index n = 0; n < students_ * d_; ++n) add(n);
    for (Index i = 0; i < students_; ++i) add(top_place(i));
    sum.store(squared_pushes);
  }

 private:
  using Buffer = AlignedBuffer<Scalar>;
  using Product = LaneProduct<Vec>;
  using Grid = typename Product::Grid;

  /// Plain ReLU has top weights of 1, and saves the products with them.
  enum class Formula { plain, relu, erf };

  static Formula formula_for(const Student<Scalar>& student, const Task<Scalar>& task) {
    if (student.activation.is_erf()) return Formula::erf;
    const bool has_tops = student.layout.heads > 0 || !student.fixed.top.isOnes(0) || !task.teacher.top.isOnes(0);
    return has_tops ? Formula::relu : Formula::plain;
  }

  struct AxisTeacher {
    Scalar mass;
    Scalar length;  ///< of f
  };

  /// Σ m_q self, and Σ m_q κ for the top weights.
  struct Sums {
    Vec self;
    Vec value;
  };

  static std::size_t size(Index vectors) { return static_cast<std::size_t>(vectors * Vec::size); }
  static Scalar* at(Buffer& buffer, Index n) { return buffer.data() + n * Vec::size; }
  static Vec get(const Buffer& buffer, Index n) { return Vec::load(buffer.data() + n * Vec::size); }

  /// A point's buffer holds the neurons, and then the students' top weights.
  Index top_place(Index i) const { return count_ * d_ + i; }
  Index place(Index row, Index i) const { return row < d_ ? i * d_ + row : top_place(i); }

  /// Returns `other`, and sets `self` and κ.
  template <Formula formula>
  static POPGRAD_INLINE Vec kernel(const Vec& cosine, bool with_value, Sums& terms) {
    if constexpr (formula == Formula::erf) {
      const Pull<Vec> pull = ErfSlopeLanes::pull(cosine);
      terms = {pull.self, with_value ? arcsine(cosine) : Vec::all(0)};
      return pull.other;
    } else {
      const Pull<Vec> pull = ReluTileKernel<Scalar>::pull(cosine);
      terms = {pull.self, multiply_add(cosine, pull.other, pull.self)};
      return pull.other;
    }
  }

  /// The next w_i is a combination of the neurons. Its coefficients go in row i of `mixing`, and the next point
  /// overwrites the one before.
  void step() {
    const Grid neurons{now_.data(), d_};
    const Grid mixing{mixing_.data(), count_};
    Product::gram(neurons, mixing, students_);
    switch (formula_) {
      case Formula::plain:
        find_coefficients<Formula::plain>(mixing);
        break;
      case Formula::relu:
        find_coefficients<Formula::relu>(mixing);
        break;
      case Formula::erf:
        find_coefficients<Formula::erf>(mixing);
        break;
    }
    Product::add_product(mixing, neurons, {before_.data(), d_}, students_);
    now_.swap(before_);
  }

  /// Turns the inner products in `mixing` into coefficients, and takes the top weights' step.
  template <Formula formula>
  void find_coefficients(const Grid mixing) {
    const Vec one = Vec::all(1);
    const bool with_value = formula != Formula::plain && trains_top_;
    for (Index i = 0; i < students_; ++i) {
      const Vec square = Vec::load(mixing.at(i, i));
      const Vec length = sqrt(formula == Formula::erf ? one + square : square);
      const Vec shrink = one / length;
      const Vec top = get(now_, top_place(i));
      const Vec mass = formula == Formula::erf ? top : top * length;
      shrink.store(at(shrinks_, i));
      mass.store(at(masses_, i));
      (formula == Formula::erf ? top * shrink : top).store(at(levers_, i));
      // A student's pair with itself. Under Erf its other + self is (1 − c)/√(1 − c²), where 1 − c = s².
      if constexpr (formula == Formula::erf) {
        const Vec cosine = square * shrink * shrink;
        (mass * shrink * inverse_sqrt(one + cosine)).store(at(along_self_, i));
        (with_value ? mass * arcsine(cosine) : Vec::all(0)).store(at(values_, i));
      } else {
        Vec::all(0).store(at(along_self_, i));
        (mass * Vec::all(pi<Scalar>())).store(at(values_, i));
      }
    }
    const Vec momentum = Vec::load(momenta_.data());
    for (Index i = 0; i < students_; ++i) {
      const Vec rate = Vec::all(-rate_) * get(levers_, i);
      Sums sums{get(along_self_, i), get(values_, i)};
      add_neurons<formula>(i, rate, with_value, mixing, sums);
      add_axes<formula>(i, rate, with_value, momentum, sums);
      const Vec itself = formula == Formula::erf ? Vec::all(0) : Vec::all(pi<Scalar>()) * get(levers_, i);
      multiply_add(rate, multiply_add(sums.self, get(shrinks_, i), itself), one + momentum).store(mixing.at(i, i));
      if (!with_value) continue;
      const Vec slope = formula == Formula::erf ? sums.value : sums.value / get(shrinks_, i);
      const Vec top = get(now_, top_place(i));
      (top + momentum * (top - get(before_, top_place(i))) - Vec::all(rate_) * slope).store(at(before_, top_place(i)));
    }
  }

  /// Of student i with the later neurons. `rate` is −step · l_i, with the kernel's constant.
  template <Formula formula>
  POPGRAD_INLINE void add_neurons(Index i, const Vec rate, bool with_value, const Grid mixing, Sums& sums) {
    const Vec mass = get(masses_, i);
    const Vec shrink = get(shrinks_, i);
    const Scalar* const masses = masses_.data();
    const Scalar* const shrinks = shrinks_.data();
    const Scalar* const levers = levers_.data();
    Scalar* const along_self = along_self_.data();
    Scalar* const values = values_.data();
    for (Index q = i + 1, students = students_, count = count_; q < count; ++q) {
      const Index n = q * Vec::size;
      Sums terms{};
      const Vec other =
          rate * kernel<formula>(Vec::load(mixing.at(i, q)) * (shrink * Vec::load(shrinks + n)), with_value, terms);
      sums.self = multiply_add(terms.self, Vec::load(masses + n), sums.self);
      if (with_value) sums.value = multiply_add(terms.value, Vec::load(masses + n), sums.value);
      const Vec coefficient = formula == Formula::plain && q < students ? other : other * Vec::load(levers + n);
      coefficient.store(mixing.at(i, q));
      if (q >= students) continue;
      coefficient.store(mixing.at(q, i));
      multiply_add(terms.self, mass, Vec::load(along_self + n)).store(along_self + n);
      if (with_value) multiply_add(terms.value, mass, Vec::load(values + n)).store(values + n);
    }
  }

  /// Starts the next w_i with the terms of the momentum and of the teachers along the axes.
  template <Formula formula>
  POPGRAD_INLINE void add_axes(Index i, const Vec rate, bool with_value, const Vec momentum, Sums& sums) {
    const Vec shrink = get(shrinks_, i);
    const Vec minus_momentum = Vec::all(0) - momentum;
    const Scalar* const now = at(now_, i * d_);
    const AxisTeacher* const teachers = axis_teachers_.data();
    Scalar* const next = at(before_, i * d_);
    for (Index k = 0, axes = axes_, d = d_; k < d; ++k) {
      Vec entry = minus_momentum * Vec::load(next + k * Vec::size);
      if (k < axes) {
        const Vec mass = Vec::all(teachers[k].mass);
        const Vec length = Vec::all(formula == Formula::erf ? teachers[k].length : 1);
        Sums terms{};
        const Vec other = kernel<formula>(Vec::load(now + k * Vec::size) * shrink * length, with_value, terms);
        entry = multiply_add(other, rate * mass * length, entry);
        sums.self = multiply_add(terms.self, mass, sums.self);
        if (with_value) sums.value = multiply_add(terms.value, mass, sums.value);
      }
      entry.store(next + k * Vec::size);
    }
  }

  Formula formula_;
  bool trains_top_;
  Index d_;
  Index students_;
  Index axes_ = 0;   ///< teachers that lie along the first axes: all or none
  Index count_ = 0;  ///< students and the other teachers
  Scalar rate_;
  std::vector<AxisTeacher> axis_teachers_;
  Buffer now_, before_, two_before_;
  Buffer mixing_;
  Buffer shrinks_, masses_, levers_;  ///< s, m and l, where a teacher's top weight is negated
  Buffer along_self_, values_, momenta_;
};

}  // namespace popgrad::detail
