// Theorem 5 and Conjecture 1, enclosed on their whole domains, with the zeros on their edges found by exact algebra.
#include "popgrad/theory/one_neuron.hpp"
#include "popgrad/theory/two_neurons.hpp"
#include "support/branch_and_bound.hpp"
#include "support/catch.hpp"

namespace {

using popgrad::detail::angle_of;
using support::Proof;
using support::prove_positive;
using support::Zeros;

/// π, in the type of `like`.
template <class Number>
Number half_turn(const Number& /*like*/) {
  return popgrad::detail::pi<Number>();
}

/// det M(θ) for θ = u · π/`parts`.
auto lyapunov_determinant(double parts) {
  return [parts](auto u) {
    const auto form = popgrad::detail::lyapunov_form(angle_of(u * half_turn(u) / decltype(u)(parts)));
    return form.teacher * form.student - form.mixed * form.mixed;
  };
}

/// A positive multiple of L₁₂, for e* at the angles `first` and `second` from the students, above or below e₁.
template <class Number>
Number scaled_l12(const Number& theta, const Number& first, const Number& second, bool above) {
  const auto angle = angle_of(first);
  return popgrad::detail::planar_scaled_l12(angle_of(theta), angle, angle_of(second), above ? angle.sine : -angle.sine);
}

/// For φ from 0 to θ.
const auto inside = [](auto u, auto v) {
  const auto theta = half_turn(u) * u;
  return scaled_l12(theta, theta * v, theta * (decltype(u)(1) - v), true);
};

}  // namespace

// M₂₂ = π, so a positive determinant is enough. It is π² θ² + O(θ³) at 0.
TEST_CASE("Enclosed Theorem 5: M is positive definite for every angle above 0 and up to a right angle", "[proof]") {
  CHECK(prove_positive<8>(lyapunov_determinant(2), {{2, 0}}) == Proof::proved);
  CHECK(popgrad::detail::lyapunov_form(angle_of(support::Jet<8>(support::Bounds(0, 2)))).student(0, 0) > 0.0);
}

TEST_CASE("The prover rejects Theorem 5 for angles up to a half turn", "[proof]") {
  CHECK(prove_positive<8>(lyapunov_determinant(1), {{2, 0}}) == Proof::refuted);
}

// The lines of e₁ and e₂ cut the circle of e* into four arcs. On each, θ = πu, and v runs along the arc. L₂₁ is L₁₂
// in the mirror image. docs/paper.md gives the leading term behind each declared zero.
TEST_CASE("Enclosed Conjecture 1: in the plane L12 is positive on the whole inside of the cone", "[proof]") {
  CHECK(prove_positive<8>(inside, Zeros{{4, 0}, {1, 1}}.in_corner(1, 1, 1)) == Proof::proved);
}

TEST_CASE("Enclosed Conjecture 1: in the plane L12 is negative on the whole outside of the cone", "[proof]") {
  const auto beyond_second = [](auto u, auto v) {  // φ from θ to π
    const auto theta = half_turn(u) * u;
    const auto past = (half_turn(u) - theta) * v;
    return -scaled_l12(theta, theta + past, past, true);
  };
  const auto opposite = [](auto u, auto v) {  // φ from π to π + θ
    const auto theta = half_turn(u) * u;
    return -scaled_l12(theta, half_turn(u) - theta * v, half_turn(u) - theta * (decltype(u)(1) - v), false);
  };
  const auto before_first = [](auto u, auto v) {  // φ from π + θ to 2π
    const auto theta = half_turn(u) * u;
    const auto arc = half_turn(u) - theta;
    return -scaled_l12(theta, arc * (decltype(u)(1) - v), half_turn(u) - arc * v, false);
  };
  CHECK(prove_positive<8>(beyond_second, Zeros{{3, 2}, {1, 0}}.in_corner(0, 1, 1)) == Proof::proved);
  CHECK(prove_positive<8>(opposite, Zeros{{4, 0}}.in_corner(1, 0, 2).in_corner(1, 1, 1)) == Proof::proved);
  CHECK(prove_positive<8>(before_first, Zeros{{3, 1}, {0, 1}}.in_corner(0, 0, 1)) == Proof::proved);
}

TEST_CASE("The prover rejects Conjecture 1 with the unsigned sine of the printed Eq 45", "[proof]") {
  const auto printed = [](auto u, auto v) {  // θ from 1 to 2, and φ from −1 to −1/2
    const auto theta = decltype(u)(1) + u;
    const auto first = (decltype(u)(1) + v) / decltype(u)(2);
    return -scaled_l12(theta, first, theta + first, true);
  };
  CHECK(prove_positive<8>(printed) == Proof::refuted);
}

TEST_CASE("Exact algebra rejects a zero of Theorem 5 or Conjecture 1 whose order is one too high", "[proof]") {
  CHECK(prove_positive<8>(lyapunov_determinant(2), {{3, 0}}) == Proof::not_a_zero);
  CHECK(prove_positive<8>(inside, Zeros{{5, 0}, {1, 1}}.in_corner(1, 1, 1)) == Proof::not_a_zero);
  CHECK(prove_positive<8>(inside, Zeros{{4, 1}, {1, 1}}) == Proof::not_a_zero);
  CHECK(prove_positive<8>(inside, Zeros{{4, 0}, {2, 1}}.in_corner(1, 1, 1)) == Proof::not_a_zero);
  CHECK(prove_positive<8>(inside, Zeros{{4, 0}, {1, 1}}.in_corner(1, 1, 2)) == Proof::not_a_zero);
}
