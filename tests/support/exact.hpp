/// Exact algebra, by GiNaC: a scalar on which the library's formulas run symbolically, and a test for identities.
#pragma once

#include <ginac/ginac.h>

#include <cmath>
#include <functional>
#include <utility>
#include <vector>

namespace support {

/// A function of some symbols. No operation rounds.
class Exact {
 public:
  /// The rational number that a double is.
  explicit Exact(double number = 0) {
    int exponent = 0;
    const auto mantissa = static_cast<long>(std::ldexp(std::frexp(number, &exponent), 53));
    formula_ = GiNaC::numeric(mantissa) * GiNaC::numeric(2).power(exponent - 53);
  }

  static Exact of(const GiNaC::ex& formula) {
    Exact result;
    result.formula_ = formula;
    return result;
  }
  static Exact symbol(const char* name) { return of(GiNaC::symbol(name)); }

  const GiNaC::ex& formula() const { return formula_; }
  Exact at(const Exact& symbol, const Exact& value) const {
    return of(formula_.subs(symbol.formula_ == value.formula_));
  }
  Exact derivative(const Exact& symbol, int order = 1) const {
    return of(formula_.diff(GiNaC::ex_to<GiNaC::symbol>(symbol.formula_), static_cast<unsigned>(order)));
  }

  friend Exact operator-(const Exact& a) { return of(-a.formula_); }
  friend Exact operator+(const Exact& a, const Exact& b) { return of(a.formula_ + b.formula_); }
  friend Exact operator-(const Exact& a, const Exact& b) { return of(a.formula_ - b.formula_); }
  friend Exact operator*(const Exact& a, const Exact& b) { return of(a.formula_ * b.formula_); }
  friend Exact operator/(const Exact& a, const Exact& b) { return of(a.formula_ / b.formula_); }
  friend Exact sqrt(const Exact& a) { return of(GiNaC::sqrt(a.formula_)); }
  friend Exact sin(const Exact& a) { return of(GiNaC::sin(a.formula_)); }
  friend Exact cos(const Exact& a) { return of(GiNaC::cos(a.formula_)); }
  friend Exact atan(const Exact& a) { return of(GiNaC::atan(a.formula_)); }
  friend Exact atan2(const Exact& y, const Exact& x) { return of(GiNaC::atan2(y.formula_, x.formula_)); }

 private:
  GiNaC::ex formula_;
};

/// `formula` with `rewrite` applied to each of its operands.
inline GiNaC::ex map_operands(const GiNaC::ex& formula, const std::function<GiNaC::ex(const GiNaC::ex&)>& rewrite) {
  using Signature = const std::function<GiNaC::ex(const GiNaC::ex&)>&;
  GiNaC::pointer_to_map_function_1arg<Signature> mapper([](const GiNaC::ex& e, Signature f) { return f(e); }, rewrite);
  return formula.map(mapper);
}

inline GiNaC::exvector terms_of(const GiNaC::ex& sum) {
  return GiNaC::is_a<GiNaC::add>(sum) ? GiNaC::exvector(sum.begin(), sum.end()) : GiNaC::exvector{sum};
}

/// Writes formulas as quotients of polynomials. Each square root becomes a symbol whose square is its radicand, sines
/// and cosines become powers of symbols for exp(i·monomial), and any other function becomes a symbol of its own.
/// Relations between these symbols may be missed, so a true identity may go unproved, but no false one is accepted.
class PolynomialForm {
 public:
  struct Root {
    GiNaC::ex symbol;
    GiNaC::ex radicand;  ///< a polynomial in the variables
  };

  const std::vector<Root>& roots() const { return roots_; }

  /// The numerator and the denominator.
  std::pair<GiNaC::ex, GiNaC::ex> quotient(const GiNaC::ex& formula) {
    const GiNaC::ex both = rational(formula).numer_denom();
    return {reduced(both.op(0)), reduced(both.op(1))};
  }

  /// The same polynomial, expanded, and of degree at most 1 in each root.
  GiNaC::ex reduced(GiNaC::ex polynomial) const {
    polynomial = polynomial.expand();
    for (const Root& root : roots_) {
      GiNaC::ex sum = 0;
      for (int n = polynomial.degree(root.symbol); n >= 0; --n) {
        sum += polynomial.coeff(root.symbol, n) * GiNaC::pow(root.radicand, n / 2) * (n % 2 == 0 ? 1 : root.symbol);
      }
      polynomial = sum.expand();
    }
    return polynomial;
  }

 private:
  GiNaC::ex rational(const GiNaC::ex& formula) {
    using GiNaC::I;
    if (GiNaC::is_a<GiNaC::power>(formula) && !formula.op(1).info(GiNaC::info_flags::integer)) {
      const GiNaC::ex radicand = formula.op(0).expand();
      const bool is_simple = radicand.info(GiNaC::info_flags::integer_polynomial) && !radicand.is_zero() &&
                             (2 * formula.op(1)).info(GiNaC::info_flags::integer);
      return is_simple ? GiNaC::pow(square_root(radicand), 2 * formula.op(1)) : symbol_for(formula);
    }
    if (GiNaC::is_the_function<GiNaC::sin_SERIAL>(formula)) {
      return (phase(formula.op(0)) - phase(-formula.op(0))) / (2 * I);
    }
    if (GiNaC::is_the_function<GiNaC::cos_SERIAL>(formula)) return (phase(formula.op(0)) + phase(-formula.op(0))) / 2;
    if (GiNaC::is_a<GiNaC::function>(formula)) return symbol_for(formula);
    return map_operands(formula, [this](const GiNaC::ex& operand) { return rational(operand); });
  }

  /// Factors of 2 are taken out, so that √(2p) and √p share a symbol.
  GiNaC::ex square_root(const GiNaC::ex& radicand) {
    if (radicand.is_equal(1)) return 1;
    if (!radicand.is_equal(2) && radicand.integer_content().is_even()) {
      return square_root(2) * square_root((radicand / 2).expand());
    }
    for (const Root& root : roots_) {
      if (root.radicand.is_equal(radicand)) return root.symbol;
    }
    roots_.push_back({GiNaC::symbol(), radicand});
    return roots_.back().symbol;
  }

  /// exp(i·angle).
  GiNaC::ex phase(const GiNaC::ex& angle) {
    GiNaC::ex product = 1;
    for (const GiNaC::ex& term : terms_of(angle.expand())) {
      const GiNaC::ex quarter_turns = 2 * term / GiNaC::Pi;
      if (quarter_turns.info(GiNaC::info_flags::integer)) {
        product *= GiNaC::pow(GiNaC::I, quarter_turns);
        continue;
      }
      const GiNaC::ex last = GiNaC::is_a<GiNaC::mul>(term) ? term.op(term.nops() - 1) : term;
      const GiNaC::numeric times =
          last.info(GiNaC::info_flags::rational) ? GiNaC::ex_to<GiNaC::numeric>(last).numer() : 1;
      product *= GiNaC::pow(symbol_for(GiNaC::exp(GiNaC::I * term / times)), times);
    }
    return product;
  }

  GiNaC::ex symbol_for(const GiNaC::ex& formula) {
    const GiNaC::ex key = map_operands(formula, [](const GiNaC::ex& operand) { return operand.expand(); });
    return symbols_.emplace(key, GiNaC::symbol()).first->second;
  }

  std::vector<Root> roots_;
  GiNaC::exmap symbols_;
};

/// If true, then `f` is 0 wherever it is defined.
inline bool is_identically_zero(const Exact& f) { return PolynomialForm().quotient(f.formula()).first.is_zero(); }

}  // namespace support
