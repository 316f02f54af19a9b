// The exact algebra itself: it accepts identities and inequalities that are known, and rejects their near misses.
#include "popgrad/core/scalar.hpp"
#include "support/catch.hpp"
#include "support/exact_signs.hpp"

TEST_CASE("Exact algebra tells an identity from a near miss") {
  using support::Exact, support::is_identically_zero;
  const Exact a = Exact::symbol("a");
  const Exact b = Exact::symbol("b");
  const Exact one(1);
  const auto pi = popgrad::detail::pi<Exact>();
  CHECK(is_identically_zero(sin(a + b) - sin(a) * cos(b) - cos(a) * sin(b)));
  CHECK(is_identically_zero(cos(pi - Exact(2) * a * b) + one - Exact(2) * sin(a * b) * sin(a * b)));
  CHECK(is_identically_zero(one / (sqrt(a + one) - sqrt(a)) - sqrt(a + one) - sqrt(a)));
  CHECK(is_identically_zero(sqrt(Exact(8) * a + Exact(4)) - Exact(2) * sqrt(Exact(2) * a + one)));
  CHECK_FALSE(is_identically_zero(sin(a + b) - sin(a) * cos(b) + cos(a) * sin(b)));
  CHECK_FALSE(is_identically_zero(sin(a / Exact(2)) - sin(a)));
  CHECK_FALSE(is_identically_zero(sqrt(a * a) - a));
  CHECK_FALSE(is_identically_zero(pi - Exact(popgrad::detail::pi<double>())));
  CHECK_FALSE(is_identically_zero(Exact(0.1) * Exact(10) - one));
}

TEST_CASE("Each rule for signs accepts a truth and rejects a falsehood") {
  using support::Exact, support::Unproved;
  const Exact t = Exact::symbol("t");
  const Exact m = Exact::symbol("m");
  const Exact one(1);
  support::Signs signs(t, {m});

  CHECK(signs.is_positive(sqrt(one + t) - one - t / Exact(4)));
  CHECK_THROWS_AS(signs.algebraic(sqrt(one + t) - one - t / Exact(2)), Unproved);
  CHECK_THROWS_AS(signs.algebraic(Exact(1e300) - m), Unproved);
  CHECK_THROWS_AS(signs.algebraic(t - Exact(1e-300)), Unproved);
  CHECK_THROWS_AS(signs.algebraic(Exact::symbol("undeclared")), Unproved);
  CHECK_THROWS_AS(signs.algebraic(sin(Exact(4) * t)), Unproved);
  CHECK_FALSE(signs.is_positive(m * t));

  CHECK(signs.shows_positive(signs.monotone(t - atan(t), 0), t - atan(t)));
  CHECK_THROWS_AS(signs.monotone(atan(t) - t, 0), Unproved);
  CHECK_THROWS_AS(signs.monotone(t - atan(t) - Exact(1e-300), 0), Unproved);
  // Each is 0 at t = 0 and has a positive derivative, but jumps.
  CHECK_THROWS_AS(signs.monotone(one / (Exact(0.5) - t) - Exact(2), 0), Unproved);
  CHECK_THROWS_AS(signs.monotone(atan2(one - Exact(2) * t, -one) - atan2(one, -one), 0), Unproved);

  const support::Fact upper_half = signs.algebraic(t - Exact(0.5), {0.5, 1});
  CHECK(signs.shows_positive(upper_half, t - Exact(0.5), {0.5, 1}));
  CHECK_FALSE(signs.shows_positive(upper_half * signs.algebraic(one), t - Exact(0.5)));
  CHECK_THROWS_AS(signs.equal(t - one, upper_half), Unproved);
}
