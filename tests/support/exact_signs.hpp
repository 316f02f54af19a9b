/// Proves inequalities by exact algebra, for a variable t in (0, 1) and unbounded parameters that are at least 0.
///
/// A `Fact` can come only from the three rules below, so a proof that runs to its end is valid if they are.
/// docs/every_width.md gives the reason for each.
#pragma once

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>

#include "support/exact.hpp"

namespace support {

/// A step of a proof that does not follow.
struct Unproved : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An open range of t.
struct Range {
  double from = 0;
  double to = 1;
};

class Signs;

/// A function that is proved to be at least 0, or above 0 if `strict`, for all t in a range and all parameters.
class Fact {
 public:
  const Exact& value() const { return value_; }

  friend Fact operator+(const Fact& a, const Fact& b) {
    return {a.value_ + b.value_, a.strict_ || b.strict_, both(a, b)};
  }
  friend Fact operator*(const Fact& a, const Fact& b) {
    return {a.value_ * b.value_, a.strict_ && b.strict_, both(a, b)};
  }

 private:
  friend class Signs;
  Fact(Exact value, bool strict, Range range) : value_(std::move(value)), strict_(strict), range_(range) {}

  static Range both(const Fact& a, const Fact& b) {
    return {std::max(a.range_.from, b.range_.from), std::min(a.range_.to, b.range_.to)};
  }

  Exact value_;
  bool strict_;
  Range range_;
};

class Signs {
 public:
  Signs(Exact t, std::vector<Exact> parameters) : t_(std::move(t)), parameters_(std::move(parameters)) {}

  /// Rule 1: f ≥ 0, for an f that is built from t, the parameters and π by arithmetic and square roots.
  Fact algebraic(const Exact& f, Range range = {}) {
    require(0 <= range.from && range.from < range.to && range.to <= 1, "the range is not within (0, 1)");
    require_smooth(f.formula());
    const std::optional<Sign> found = sign(f.formula(), range);
    require(found && found->side >= 0, "no sign is found");
    return {f, found->strict, range};
  }

  /// Rule 2: f is 0 at the `end` 0 or 1 of t, and its derivative away from that end is a fact on all of (0, 1).
  Fact monotone(const Exact& f, int end, const Fact& slope) {
    require(vanishes_at(f, end), "the function is not 0 at the end");
    require(slope.range_.from == 0 && slope.range_.to == 1, "the slope is not known on all of (0, 1)");
    return {f, equal(slope_from(f, end), slope).strict_, {}};
  }
  Fact monotone(const Exact& f, int end) { return monotone(f, end, algebraic(slope_from(f, end))); }

  /// Rule 3: f equals a sum of products of facts.
  Fact equal(const Exact& f, const Fact& known) {
    require(is_identity(f, known.value_), "the two sides differ");
    return {f, known.strict_, known.range_};
  }

  /// Whether the fact says that f > 0 on all of `range`.
  bool shows_positive(const Fact& fact, const Exact& f, Range range = {}) {
    return equal(f, fact).strict_ && fact.range_.from <= range.from && range.to <= fact.range_.to;
  }

  bool is_positive(const Exact& f) { return algebraic(f).strict_; }

  /// Whether a = b for all t in [0, 1]: by algebra alone, or by equal derivatives and equal values at t = 0.
  bool is_identity(const Exact& a, const Exact& b) {
    const Exact f = a - b;
    require_smooth(f.formula());
    return is_identically_zero(f) || (vanishes_at(f, 0) && is_identically_zero(f.derivative(t_)));
  }

  bool vanishes_at(const Exact& f, int end) { return is_identically_zero(at_end(f, end)); }

  /// f at t = 0 or t = 1, with the angles 0, π/4 and π/2 written as such.
  Exact at_end(const Exact& f, int end) {
    require(end == 0 || end == 1, "the end is neither 0 nor 1");
    require_smooth(f.formula());
    return Exact::of(with_plain_angles(f.at(t_, Exact(end)).formula()));
  }

 private:
  using Formula = GiNaC::ex;

  /// side · value ≥ 0, or > 0 if strict. The side is 0 for the zero polynomial.
  struct Sign {
    int side;
    bool strict;
  };

  static void require(bool holds, const char* otherwise) {
    if (!holds) throw Unproved(otherwise);
  }

  Exact slope_from(const Exact& f, int end) const { return end == 0 ? f.derivative(t_) : -f.derivative(t_); }

  bool is_above_zero(const Formula& f) {
    const std::optional<Sign> found = sign(f, {});
    return found && found->side > 0 && found->strict;
  }

  bool is_above_zero_with_ends(const Formula& f) {
    return is_above_zero(f) && is_above_zero(f.subs(t_.formula() == 0)) && is_above_zero(f.subs(t_.formula() == 1));
  }

  /// Radicands and denominators are positive, and no atan2 meets its cut, for all t in [0, 1].
  void require_smooth(const Formula& f) {
    if (f.nops() == 0 || smooth_.count(f) > 0) return;
    for (const Formula& operand : f) require_smooth(operand);
    if (GiNaC::is_a<GiNaC::power>(f) && !f.op(1).info(GiNaC::info_flags::nonnegint)) {
      require(is_above_zero_with_ends(f.op(0)) ||
                  (f.op(1).info(GiNaC::info_flags::integer) && is_above_zero_with_ends(-f.op(0))),
              "a radicand or denominator may be 0");
    } else if (GiNaC::is_the_function<GiNaC::atan2_SERIAL>(f)) {
      require(is_above_zero_with_ends(f.op(1)) || is_above_zero_with_ends(f.op(0)), "an angle may meet its cut");
    }
    smooth_.insert(f);
  }

  Formula with_plain_angles(const Formula& f) {
    if (GiNaC::is_the_function<GiNaC::atan2_SERIAL>(f)) {
      const Formula& y = f.op(0);
      const Formula& x = f.op(1);
      if (is_identically_zero(Exact::of(y)) && is_above_zero(x)) return 0;
      if (is_identically_zero(Exact::of(x)) && is_above_zero(y)) return GiNaC::Pi / 2;
      if (is_identically_zero(Exact::of(y - x)) && is_above_zero(x)) return GiNaC::Pi / 4;
    }
    return map_operands(f, [this](const Formula& operand) { return with_plain_angles(operand); });
  }

  std::optional<Sign> sign(const Formula& f, Range range) const {
    PolynomialForm form;
    const auto [numerator, denominator] = form.quotient(f);
    const std::optional<Sign> above = sign_with_roots(form, numerator, range);
    const std::optional<Sign> below = sign_with_roots(form, denominator, range);
    if (!above || !below || !below->strict) return std::nullopt;
    return Sign{above->side * below->side, above->strict};
  }

  /// Tries to remove each root first, so that the result does not depend on the order in which GiNaC keeps terms.
  std::optional<Sign> sign_with_roots(const PolynomialForm& form, const Formula& p, Range range) const {
    std::optional<Sign> best;
    bool has_roots = false;
    for (const PolynomialForm::Root& root : form.roots()) {
      if (!p.has(root.symbol)) continue;
      has_roots = true;
      if (const std::optional<Sign> found = sign_without(root, form, p, range)) best = found;
      if (best && best->strict) break;
    }
    return has_roots ? best : polynomial_sign(p, range);
  }

  /// For a root R > 0, a + bR has the sign that a and b share, or else that of the term whose square is larger.
  std::optional<Sign> sign_without(const PolynomialForm::Root& root, const PolynomialForm& form, const Formula& p,
                                   Range range) const {
    const Formula a = p.coeff(root.symbol, 0);
    const Formula b = p.coeff(root.symbol, 1);
    const std::optional<Sign> second = sign_with_roots(form, b, range);
    if (a.is_zero()) return second;
    const std::optional<Sign> first = sign_with_roots(form, a, range);
    if (!first && !second) return std::nullopt;
    if (first && second && first->side == second->side) return Sign{first->side, first->strict || second->strict};
    const std::optional<Sign> excess = sign_with_roots(form, form.reduced(a * a - b * b * root.radicand), range);
    if (!excess) return std::nullopt;
    const std::optional<Sign>& larger = excess->side > 0 ? first : second;
    if (!larger) return std::nullopt;
    return Sign{larger->side, excess->strict};
  }

  /// Put t = (from + to · s)/(1 + s) and π = 3 + q, where s and q are positive. The polynomial has a sign if all its
  /// coefficients then share it, and has it strictly if one of its terms is free of the parameters.
  std::optional<Sign> polynomial_sign(const Formula& p, Range range) const {
    if (p.is_zero()) return Sign{0, false};
    const GiNaC::symbol s;
    const GiNaC::symbol q;
    const Formula slope = Exact(range.from).formula() + Exact(range.to).formula() * s;
    const int degree = p.degree(t_.formula());
    Formula cleared = 0;
    for (int n = 0; n <= degree; ++n) {
      cleared += p.coeff(t_.formula(), n) * GiNaC::pow(slope, n) * GiNaC::pow(1 + s, degree - n);
    }
    cleared = cleared.subs(GiNaC::Pi == 3 + q).expand();
    GiNaC::exmap ones{{s, 1}, {q, 1}};
    GiNaC::exmap zeros;
    for (const Exact& parameter : parameters_) {
      ones[parameter.formula()] = 1;
      zeros[parameter.formula()] = 0;
    }
    int side = 0;
    for (const Formula& term : terms_of(cleared)) {
      const Formula coefficient = term.subs(ones);
      if (!coefficient.info(GiNaC::info_flags::rational)) return std::nullopt;
      const int its_side = coefficient.info(GiNaC::info_flags::positive) ? 1 : -1;
      if (its_side == -side) return std::nullopt;
      side = its_side;
    }
    return Sign{side, !cleared.subs(zeros).is_zero()};
  }

  Exact t_;
  std::vector<Exact> parameters_;
  GiNaC::exset smooth_;
};

}  // namespace support
