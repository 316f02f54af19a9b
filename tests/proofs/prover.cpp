// The prover itself: its derivatives are right, and it rejects what is false.
#include <boost/math/differentiation/autodiff.hpp>

#include "support/branch_and_bound.hpp"
#include "support/catch.hpp"

namespace {

using support::Proof;
using support::prove_positive;
using Jet4 = support::Jet<4>;

/// `value` in the type of `like`.
template <class Number>
Number constant(const Number& /*like*/, double value) {
  return Number(value);
}

/// Uses every operation of a jet.
template <class X, class Y, class Arctangent>
auto medley(const X& x, const Y& y, const Arctangent& arctangent) {
  return sin(x * y) / sqrt(x + y * y) - cos(x - y) * arctangent(y, x);
}

Jet4 medley_jet(const support::Bounds& x, const support::Bounds& y) {
  Jet4 u(x);
  Jet4 v(y);
  u(1, 0) = v(0, 1) = support::Bounds(1.0);
  return medley(u, v, [](const Jet4& a, const Jet4& b) { return atan2(a, b); });
}

}  // namespace

TEST_CASE("A jet encloses the Taylor coefficients that Boost's autodiff finds") {
  constexpr std::array<double, 5> factorial{1, 1, 2, 6, 24};
  const Jet4 box = medley_jet({0.5, 0.75}, {0.25, 0.5});
  for (const double x : {0.5, 0.625, 0.75}) {
    for (const double y : {0.25, 0.375, 0.5}) {
      const auto [u, v] = boost::math::differentiation::make_ftuple<double, 4, 4>(x, y);
      const auto expected = medley(u, v, [](const auto& a, const auto& b) { return atan(a / b); });
      const Jet4 point = medley_jet(support::Bounds(x), support::Bounds(y));
      for (std::size_t i = 0; i <= 4; ++i) {
        for (std::size_t j = 0; i + j <= 4; ++j) {
          const double coefficient = expected.derivative(i, j) / (factorial[i] * factorial[j]);
          const support::Bounds& thin = point(static_cast<int>(i), static_cast<int>(j));
          CHECK_THAT(thin.lower(), support::WithinAbs(coefficient, 1e-11));
          CHECK_THAT(thin.upper(), support::WithinAbs(coefficient, 1e-11));
          CHECK(box(static_cast<int>(i), static_cast<int>(j)).contains(coefficient));
        }
      }
    }
  }
}

TEST_CASE("The prover finds a negative dip that a grid would miss") {
  const auto bowl = [](double floor) {
    return [floor](auto u, auto v) {
      const auto a = u - constant(u, 0.3141);
      const auto b = v - constant(u, 0.7182);
      return sin(a * a + b * b) + constant(u, floor);
    };
  };
  CHECK(prove_positive<4>(bowl(1e-9)) == Proof::proved);
  CHECK(prove_positive<4>(bowl(-1e-9)) != Proof::proved);
  CHECK(prove_positive<4>(bowl(0)) == Proof::undecided);
  CHECK(prove_positive<4>(bowl(-0.01)) == Proof::refuted);
}

TEST_CASE("The prover divides out a zero on an edge, and only a true one") {
  const auto cubic = [](auto u) { return u - sin(u); };
  CHECK(prove_positive<4>(cubic, {{3, 0}}) == Proof::proved);
  CHECK(prove_positive<4>(cubic) == Proof::undecided);
  CHECK(prove_positive<4>(cubic, {{4, 0}}) == Proof::not_a_zero);
  CHECK(prove_positive<4>([](auto u) { return u - constant(u, 1e-12); }, {{1, 0}}) == Proof::not_a_zero);

  // Each is negative only within 1e-12 of an edge.
  CHECK(prove_positive<4>([](auto u) { return u * (u - constant(u, 1e-12)); }, {{1, 0}}) == Proof::undecided);
  const auto far_edge = [](auto, auto v) { return (constant(v, 1) - v) * (constant(v, 1 - 1e-12) - v); };
  CHECK(prove_positive<4>(far_edge, {{}, {0, 1}}) == Proof::undecided);
}

TEST_CASE("The prover tells a positive form in a corner from an indefinite one") {
  const auto form = [](double mixed) {
    return [mixed](auto u, auto v) {
      // The cubic term hides a negative cone from all but the corner.
      return u * (u * u + constant(u, mixed) * u * v + v * v + constant(u, 1e9) * (u * u * u + v * v * v));
    };
  };
  const support::Zeros zeros = support::Zeros{{1, 0}}.in_corner(0, 0, 2);
  CHECK(prove_positive<4>(form(-1), zeros) == Proof::proved);
  CHECK(prove_positive<4>(form(-2.1), zeros) != Proof::proved);

  const auto plane = [](double slope) { return [slope](auto u, auto v) { return u + constant(u, slope) * v; }; };
  CHECK(prove_positive<4>(plane(1e-12), support::Zeros{}.in_corner(0, 0, 1)) == Proof::proved);
  CHECK(prove_positive<4>(plane(-1e-12), support::Zeros{}.in_corner(0, 0, 1)) != Proof::proved);
}

TEST_CASE("The prover proves nothing across a cut, a pole or the end of a root's domain") {
  const auto cut = [](auto u) { return atan2(u - constant(u, 0.1), constant(u, -10)); };
  const auto root = [](auto u) { return sqrt(u - constant(u, 0.1)) + constant(u, 1); };
  const auto hidden_pole = [](auto u) { return sin(constant(u, 1) / (u - constant(u, 0.1))) + constant(u, 2); };
  const auto hidden_root = [&](auto u) { return constant(u, 0) * root(u) + constant(u, 1); };
  CHECK(prove_positive<4>(cut) != Proof::proved);
  CHECK(prove_positive<4>(root) == Proof::undecided);
  CHECK(prove_positive<4>(hidden_pole) == Proof::undecided);
  CHECK(prove_positive<4>(hidden_root) == Proof::undecided);
  CHECK(prove_positive<4>([&](auto u) { return cut(u + constant(u, 0.2)) * root(u + constant(u, 0.2)); }) ==
        Proof::proved);
}

TEST_CASE("The prover rejects a zero that holds only at some points of an edge, or only to rounding") {
  const auto ripple = [](auto u, auto v) {
    const auto wave = sin(constant(u, 16) * popgrad::detail::pi<decltype(u)>() * v);
    return u - constant(u, 0.4) * wave * wave;
  };
  CHECK(prove_positive<4>(ripple, {{1, 0}}) == Proof::not_a_zero);
  const auto offset = [](auto u) { return (u + constant(u, 0.1)) - constant(u, 0.1) - constant(u, 1e-30); };
  CHECK(prove_positive<4>(offset, {{1, 0}}) == Proof::not_a_zero);
}
