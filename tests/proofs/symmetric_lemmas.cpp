// Lemmas 3 to 8 by exact algebra, on the library's own formulas, for every real K ≥ 2. docs/every_width.md writes out
// the same steps.
//
// K = 2 + m. The angles depend only on the slope t = y/x. Facts hold for 0 < t < 1; the edge t = 0 is checked apart.
#include "popgrad/theory/symmetric_lemmas.hpp"

#include "popgrad/kernel/relu.hpp"
#include "support/catch.hpp"
#include "support/exact_signs.hpp"

namespace {

using support::Exact;
using support::Fact;
using support::Unproved;
using Drift = popgrad::detail::SymmetricDrift<Exact>;

struct Plane {
  Exact t = Exact::symbol("t");
  Exact m = Exact::symbol("m");
  Exact slack = Exact::symbol("slack");  ///< at least 0, like m
  support::Signs signs{t, {m, slack}};

  Exact zero{0}, one{1}, two{2};
  Exact pi = popgrad::detail::pi<Exact>();
  Exact width = two + m;
  Exact others = one + m;
  popgrad::detail::SymmetricShape<Exact> shape =
      popgrad::detail::symmetric_shape<Exact>({one, t, one - t}, t, one - t, width);
  Exact theta = shape.own.theta;
  Exact phi = shape.mutual.theta;
  Exact phi_star = shape.other.theta;
  Exact norm = sqrt(one + others * t * t);  ///< of a student at x = 1
  Exact beta = popgrad::detail::symmetric_beta(shape);
  Exact beta2 = shape.spread;
  Exact omega = sqrt(two * norm * norm - (one - t) * (one - t)) / norm;  ///< √(2 − β₂²)
  Exact line = one / (one + others * t);                                 ///< the x at which ε = β₂/β
  Exact fault = zero;  ///< what a control adds to each part of the drift

  /// From here on the library's φ* − θ, which it computes in one piece, is that difference.
  Plane() {
    if (!signs.is_identity(shape.gap, phi_star - theta)) throw Unproved("the gap is not the difference");
    shape.gap = phi_star - theta;
  }

  Drift drift(const Exact& x) const {
    const Drift field = popgrad::detail::symmetric_drift<Exact>(shape, {x, x * t, x * (one - t)});
    return {field.x + fault, field.y + fault, field.epsilon + fault};
  }

  Fact known(const Exact& f, support::Range range = {}) { return signs.algebraic(f, range); }
  bool same(const Exact& a, const Exact& b) { return signs.is_identity(a, b); }
  bool same_on_axis(const Exact& a, const Exact& b) { return signs.vanishes_at(a - b, 0); }
  bool is_positive_from(int end, const Exact& f) { return signs.shows_positive(signs.monotone(f, end), f); }

  Fact phi_fact() { return signs.monotone(phi, 1); }
  Fact gap_fact() { return signs.monotone(phi_star - theta, 1); }
  Fact order_fact() { return signs.monotone(phi_star - phi, 0); }
  Fact acute_fact() { return signs.monotone(pi / two - phi, 0); }

  /// φ* − θ ≥ φ/√2, since θ′ − φ*′ ≥ K/(|w|² √(K − 1)) ≥ −φ′/√2.
  Fact wide_gap_fact() {
    const Exact between = width / (norm * norm * sqrt(others));
    return signs.monotone(shape.gap - phi / sqrt(two), 1,
                          known(-shape.gap.derivative(t) - between) + known(between + phi.derivative(t) / sqrt(two)));
  }

  /// −∂f₃/∂ε along a ray.
  Fact decline_fact() { return phi_fact() + known(others * shape.mutual.sine); }

  /// (cos, sin) solves the equation of a rotation by the angle, from the right start.
  bool is_angle(const popgrad::detail::Angle<Exact>& angle) {
    const Exact rate = angle.theta.derivative(t);
    const Exact start = signs.at_end(angle.theta, 0);
    return same_on_axis(angle.sine, sin(start)) && same_on_axis(angle.cosine, cos(start)) &&
           same(angle.sine.derivative(t), angle.cosine * rate) && same(angle.cosine.derivative(t), -angle.sine * rate);
  }

  /// f₃ > 0 on a range of rays, for every ε up to `margin`.
  bool f3_is_positive_up_to(const Exact& margin, support::Range range) {
    const Exact epsilon = margin / (one + slack);
    const Fact at_margin = wide_gap_fact() + known(one / sqrt(two) - margin, range) * phi_fact() +
                           known(beta2 * shape.own.sine) +
                           known(others * beta2) * known(shape.other.sine - margin * omega, range);
    const Exact f3 =
        shape.gap + beta2 * (others * shape.other.sine + shape.own.sine) - epsilon * decline_fact().value();
    const Exact x = Exact::symbol("x");
    return same(drift(x).epsilon, f3 + (epsilon - x * (one - t)) * decline_fact().value()) &&
           signs.shows_positive(at_margin + known(margin - epsilon, range) * decline_fact(), f3, range);
  }

  /// f₂ < 0 at x = 1: Eq 78–82.
  bool f2_is_negative() {
    const Exact alpha = one / norm;
    const Fact inwards = known(others * t) * (acute_fact() + known(pi / two - alpha * omega)) +
                         known(others * alpha) * known(omega - shape.other.sine) +
                         signs.monotone(theta - shape.own.sine, 0) + known(one - alpha) * known(shape.own.sine);
    return signs.shows_positive(inwards, -drift(one).x);
  }

  void check_edges_point_inwards() {
    const Exact x = Exact::symbol("x");
    CHECK(same_on_axis(drift(x).y, pi / two * (one - x)));
    CHECK(same_on_axis(drift(x).epsilon, (pi / two + others) * (one - x)));
    CHECK(f2_is_negative());

    // Where x ≤ 1, ε is at most 1 − t.
    CHECK(f3_is_positive_up_to(one / sqrt(two), {0, 0.375}));
    CHECK(f3_is_positive_up_to(one - t, {0.3125, 1}));
  }

  /// Eq 92.
  Fact f31_fact() {
    const auto terms = popgrad::detail::f3_terms(shape);
    return signs.equal(terms.f31, known(terms.epsilon) * (order_fact() + signs.monotone(terms.f33, 0)) +
                                      known(one - terms.epsilon) * gap_fact());
  }

  /// Eq 91.
  Fact f32_fact() {
    const Fact sines = known(beta - one) * known(shape.other.sine) + known(shape.other.sine - shape.mutual.sine);
    return signs.equal(popgrad::detail::f3_terms(shape).f32, known(others * beta2 / beta) * sines);
  }

  /// f₃ > 0 for every x up to `limit`, by Eq 89.
  bool f3_is_positive_below(const Exact& limit) {
    const Exact x = limit / (one + slack);
    return signs.shows_positive(f31_fact() + f32_fact() + known((line - x) * (one - t)) * decline_fact(),
                                drift(x).epsilon);
  }

  /// y f₃ − ε f₁ > 0 for every x from `limit` on: Eq 96, without its assumption that f₃ = 0.
  bool slope_falls_above(const Exact& limit) {
    const Exact x = limit * (one + slack);
    const Fact turning = known(one - t) * ((acute_fact() + known(pi / two)) * known(x / line - one) + order_fact()) +
                         known(t) * gap_fact();
    return signs.shows_positive(turning, t * drift(x).epsilon - (one - t) * drift(x).y);
  }

  void check_no_other_critical_point() {
    const Exact x = Exact::symbol("x");
    CHECK(same_on_axis(drift(x).y, pi / two * (one - x)));
    CHECK(same_on_axis(drift(one).x, zero));
    CHECK(f3_is_positive_below(line));
    CHECK(slope_falls_above(line));
  }

  /// Whether the drift is −2π (∂J/∂x / K, ∂J/∂y / `y_metric`), with J summed from Eq 27.
  bool is_gradient_flow(const Exact& y_metric) {
    using popgrad::detail::relu_overlap;
    const Exact x = Exact::symbol("x");
    const Exact length = x * norm;
    const Exact loss = width / (Exact(4) * pi) *
                       (length * length * (pi + others * relu_overlap(shape.mutual)) -
                        two * length * (relu_overlap(shape.own) + others * relu_overlap(shape.other)) + pi + others);
    // In the coordinates (x, t), x ∂/∂y is ∂/∂t, and x ∂/∂x at a fixed y is x ∂/∂x − t ∂/∂t.
    const Exact along_y = loss.derivative(t);
    const Exact along_x = x * loss.derivative(x) - t * along_y;
    return same(x * drift(x).x * width, -two * pi * along_x) && same(x * drift(x).y * y_metric, -two * pi * along_y);
  }
};

}  // namespace

TEST_CASE("Lemma 3 for every K", "[proof]") {
  Plane p;
  const auto& [width, own, other, mutual, spread, gap] = p.shape;
  // The library's angles are those of Eq 70.
  for (const auto& angle : {own, other, mutual}) CHECK(p.is_angle(angle));
  CHECK(p.same(own.cosine, p.one / p.norm));
  CHECK(p.same(other.cosine, p.t / p.norm));
  CHECK(p.same(mutual.cosine, (p.two * p.t + p.m * p.t * p.t) / (p.norm * p.norm)));

  CHECK(p.is_positive_from(1, p.phi));
  CHECK(p.is_positive_from(0, p.pi / p.two - p.phi_star));
  CHECK(p.is_positive_from(0, p.theta));
  CHECK(p.is_positive_from(1, atan2(sqrt(p.others), p.one) - p.theta));

  CHECK(p.same(mutual.cosine, p.one - spread * spread));
  CHECK(p.same(p.omega * p.omega, p.two - spread * spread));
  CHECK(p.same(mutual.sine, spread * p.omega));

  CHECK(p.is_positive_from(0, p.phi_star - p.phi));
  CHECK(p.is_positive_from(1, gap));
}

TEST_CASE("Lemma 4 for every K", "[proof]") { Plane().check_edges_point_inwards(); }

TEST_CASE("Lemma 5 for every K", "[proof]") {
  Plane p;
  CHECK(p.same(p.shape.other.cosine * p.width, p.beta - p.beta2));
  CHECK(p.same(p.shape.own.cosine * p.width, p.beta + p.others * p.beta2));
  CHECK(p.same(p.beta * p.beta, p.width - p.others * p.beta2 * p.beta2));
  CHECK(p.same(p.beta, p.shape.own.cosine + sqrt(p.others) * p.shape.own.sine));
  CHECK(p.is_positive_from(0, p.beta - p.one));
  CHECK(p.is_positive_from(1, sqrt(p.width) - p.beta));
  CHECK(p.is_positive_from(1, p.beta2));
  CHECK(p.is_positive_from(0, p.one - p.beta2));
  // So β determines the ray, and with it every angle.
  CHECK(p.signs.is_positive(p.beta.derivative(p.t)));
}

TEST_CASE("Lemma 6 for every K", "[proof]") {
  Plane p;
  const auto terms = popgrad::detail::f3_terms(p.shape);
  CHECK(p.same(terms.epsilon, p.line * (p.one - p.t)));
  CHECK(p.is_positive_from(0, terms.f33));
  CHECK(p.signs.shows_positive(p.f31_fact(), terms.f31));
  CHECK(p.signs.shows_positive(p.f32_fact(), terms.f32));
  CHECK(p.f3_is_positive_below(p.line));
  const Exact x = Exact::symbol("x");
  CHECK(p.same_on_axis(p.drift(x).epsilon, (p.pi / p.two + p.others) * (p.one - x)));
}

TEST_CASE("Lemma 7 for every K", "[proof]") {
  Plane p;
  const Exact x = Exact::symbol("x");
  CHECK(p.same(p.drift(x).epsilon, p.drift(x).x - p.drift(x).y));
  p.check_no_other_critical_point();
}

// A gradient flow that stays in a compact set with one critical point converges to that point.
TEST_CASE("Lemma 8 for every K", "[proof]") {
  Plane p;
  CHECK(p.is_gradient_flow(p.width * p.others));
  p.check_edges_point_inwards();
  p.check_no_other_critical_point();

  // It converges exponentially. At (1, 0), the derivatives in (x, t) are those in (x, y).
  const Exact x = Exact::symbol("x");
  const auto slope = [&](const Exact& f, const Exact& in) { return p.signs.at_end(f.derivative(in).at(x, p.one), 0); };
  const Drift drift = p.drift(x);
  CHECK(p.signs.is_positive(-slope(drift.x, x) - slope(drift.y, p.t)));
  CHECK(p.signs.is_positive(slope(drift.x, x) * slope(drift.y, p.t) - slope(drift.x, p.t) * slope(drift.y, x)));
}

TEST_CASE("Lemma 9 for every K", "[proof]") {
  Plane p;
  const Exact x = Exact::symbol("x");
  const Exact root = sqrt(p.others);
  const Exact saddle = (root - atan2(root, p.one) + p.pi) / (p.pi * p.width);
  CHECK(p.signs.vanishes_at(p.drift(x).x + p.pi * p.width * (x - saddle), 1));
  CHECK(p.signs.vanishes_at(p.drift(x).y - p.drift(x).x, 1));
}

TEST_CASE("Exact algebra rejects a false variant of each of Lemmas 3 to 9", "[proof]") {
  Plane p;
  const Exact x = Exact::symbol("x");
  CHECK_THROWS_AS(p.signs.monotone(p.phi - p.theta, 1), Unproved);
  CHECK_THROWS_AS(p.signs.monotone(p.phi - p.phi_star, 0), Unproved);
  CHECK_THROWS_AS(p.f3_is_positive_up_to(Exact(0.85), {0, 0.15}), Unproved);  // false at K = 50, (x, y) = (1, 0.15)
  CHECK_THROWS_AS(p.known(Exact(1e100) - p.beta), Unproved);                  // false only from K = 1e200 on
  CHECK_THROWS_AS(p.f3_is_positive_below(Exact(1 + 1e-9) * p.line), Unproved);
  CHECK_THROWS_AS(p.slope_falls_above(Exact(1 - 1e-9) * p.line), Unproved);
  CHECK_FALSE(p.is_gradient_flow(p.width));
  CHECK_FALSE(p.signs.vanishes_at(p.drift(x).x + p.pi * p.width * x - p.pi, 1));
}

TEST_CASE("The proofs of Lemmas 4, 6 and 7 reject a field that is wrong by 1e-9 t", "[proof]") {
  Plane p;
  p.fault = Exact(-1e-9) * p.t;
  CHECK_THROWS_AS(p.f2_is_negative(), Unproved);
  CHECK_FALSE(p.f3_is_positive_up_to(p.one / sqrt(p.two), {0, 0.375}));
  CHECK_FALSE(p.f3_is_positive_up_to(p.one - p.t, {0.3125, 1}));
  CHECK_THROWS_AS(p.f3_is_positive_below(p.line), Unproved);
  CHECK_THROWS_AS(p.slope_falls_above(p.line), Unproved);
}
