/// Students and teachers as one list of signed neurons, which is what the sums over pairs run over.
#pragma once

#include <algorithm>
#include <limits>

#include "popgrad/core/angles.hpp"
#include "popgrad/core/checks.hpp"

namespace popgrad::detail {

/// The residual Σ c_p σ(u_p·x + b_p) + c₀, students first.
template <class Scalar>
struct Residual {
  Matrix<Scalar> neurons;  ///< u_p
  Vector<Scalar> top;      ///< c_p: a student's top weight, or the negative of a teacher's
  Index students = 0;
  Vector<Scalar> biases{};      ///< b_p; empty for a ReLU residual without biases
  Scalar constant = Scalar(0);  ///< c₀: the student's output bias less the teacher's
};

/// The residual of two networks whose top weights are all 1.
template <class Scalar>
Residual<Scalar> plain_residual(const MatrixView<Scalar>& students, const MatrixView<Scalar>& teachers) {
  const Index count = students.cols() + teachers.cols();
  Residual<Scalar> residual{Matrix<Scalar>(students.rows(), count), Vector<Scalar>::Constant(count, Scalar(1)),
                            students.cols()};
  residual.neurons << students, teachers;
  residual.top.tail(teachers.cols()).setConstant(Scalar(-1));
  return residual;
}

template <class To, class From>
Residual<To> cast(const Residual<From>& residual) {
  return {residual.neurons.template cast<To>(), residual.top.template cast<To>(), residual.students,
          residual.biases.template cast<To>(), To(residual.constant)};
}

/// How far from the ends of its scalar's range a norm must stay for sums of norms to be safe.
template <class Scalar>
constexpr Scalar norm_headroom = Scalar(0x1p54);

/// A power of two to measure norms in, so that their sums neither overflow nor go subnormal. It is 1 except near the
/// ends of the scalar's range, because a larger shift could flush a tiny neuron beside a huge one.
template <class Scalar>
Scalar safe_unit(const Matrix<Scalar>& neurons) {
  if constexpr (std::is_floating_point_v<Scalar>) {
    constexpr Scalar headroom = norm_headroom<Scalar>;
    const Scalar largest = largest_entry(neurons);
    if (largest > std::numeric_limits<Scalar>::max() / headroom) return headroom;
    if (largest < std::numeric_limits<Scalar>::min() * headroom) return 1 / headroom;
  }
  return Scalar(1);
}

template <class Scalar>
void check_neurons(const char* function, const MatrixView<Scalar>& students, const MatrixView<Scalar>& teachers) {
  check_same_dimension(function, "students", students.rows(), "teachers", teachers.rows());
  check_finite(function, "students", students);
  check_finite(function, "teachers", teachers);
}

/// The scalar that two expressions share.
template <class DerivedA, class DerivedB>
struct SharedScalar {
  static_assert(std::is_same_v<typename DerivedA::Scalar, typename DerivedB::Scalar>,
                "popgrad: the arguments must have one scalar type; convert one with .cast<Scalar>()");
  using Type = typename DerivedA::Scalar;
};

}  // namespace popgrad::detail
