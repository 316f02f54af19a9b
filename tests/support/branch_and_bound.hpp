/// Proves by intervals that an analytic function is positive on the unit interval or square, but for declared zeros.
///
/// Let a and b be the distances from two edges on which f vanishes to the orders m and n. By Taylor's theorem
/// f / (aᵐ bⁿ) is a mean of c = ∂ₐᵐ ∂ᵦⁿ f / (m! n!) over [0, a] × [0, b]. So on a box that touches those edges it is
/// enough that c > 0. Where c itself vanishes in a corner, to order 1 or 2, it is enough that its Lagrange remainder
/// of that order is a positive form. No sliver is left out.
///
/// No interval can prove that a number is exactly zero. So the same function is also run on symbols, and each
/// declared zero must be an identity of exact algebra.
#pragma once

#include <array>
#include <cmath>
#include <ostream>
#include <type_traits>
#include <vector>

#include "support/exact.hpp"
#include "support/taylor_jet.hpp"

namespace support {

/// Each array is indexed by the end, 0 or 1, of a variable's range.
struct Zeros {
  std::array<int, 2> u{};                      ///< the order on the edges u = 0 and u = 1
  std::array<int, 2> v{};                      ///< the same for v
  std::array<std::array<int, 2>, 2> corner{};  ///< the order, at most 2, that is left in the corner [u][v]

  Zeros in_corner(std::size_t u_end, std::size_t v_end, int order) const {
    Zeros result = *this;
    result.corner.at(u_end).at(v_end) = order;
    return result;
  }
};

enum class Proof { proved, refuted, undecided, not_a_zero };

inline std::ostream& operator<<(std::ostream& out, Proof proof) {
  constexpr std::array<const char*, 4> names{"proved", "refuted", "undecided", "not a zero"};
  return out << names.at(static_cast<std::size_t>(proof));
}

template <int Degree, class Function>
class Prover {
 public:
  Prover(Function f, const Zeros& zeros) : f_(f), zeros_(zeros) {}

  Proof run() const {
    if (!zeros_vanish()) return Proof::not_a_zero;
    std::vector<Box> open;
    split({0.5, 0.5, 0.5}, open);
    while (!open.empty()) {
      const Box box = open.back();
      open.pop_back();
      const Patch patch = expand(box);
      if (patch.center.analytic() && patch.center(0, 0) < 0.0) return Proof::refuted;
      if (patch.center.analytic() && patch.whole.analytic() && positive(box, patch)) continue;
      if (box.radius < 0x1p-20) return Proof::undecided;
      split(box, open);
    }
    return Proof::proved;
  }

 private:
  static constexpr bool has_v = !std::is_invocable_v<Function, Jet<Degree>>;

  /// All three numbers are dyadic, so the boxes tile the square exactly.
  struct Box {
    double u, v, radius;
  };

  struct Patch {
    Jet<Degree> center, whole;
    double radius;

    /// Coefficient (i, j) over the box, by its own Taylor expansion with the last degree as the remainder.
    Bounds coefficient(int i, int j) const {
      if (i + j > Degree) return Bounds::whole();
      Bounds total(0.0);
      for (int p = 0; i + j + p <= Degree; ++p) {
        for (int q = 0; i + j + p + q <= Degree; ++q) {
          const double reach = binomial(i + p, p) * binomial(j + q, q) * std::ldexp(1.0, (p + q) * std::ilogb(radius));
          const Bounds monomial(p + q == 0 ? reach : p % 2 == 0 && q % 2 == 0 ? 0 : -reach, reach);
          total = total + (i + j + p + q < Degree ? center : whole)(i + p, j + q) * monomial;
        }
      }
      return intersection(total, whole(i, j));
    }
  };

  static double binomial(int n, int k) { return k == 0 ? 1 : binomial(n - 1, k - 1) * n / k; }
  static std::size_t end(double position) { return position > 0.5 ? 1 : 0; }

  static void split(const Box& box, std::vector<Box>& open) {
    const double r = box.radius / 2;
    for (const double u : {box.u - r, box.u + r}) {
      open.push_back({u, has_v ? box.v - r : 0.5, r});
      if (has_v) open.push_back({u, box.v + r, r});
    }
  }

  /// The expansion in the distances from the nearer edges.
  Jet<Degree> jet(double u, double v, double radius) const {
    Jet<Degree> first(Bounds(u - radius, u + radius));
    first(1, 0) = Bounds(end(u) == 0 ? 1.0 : -1.0);
    Jet<Degree> second(Bounds(v - radius, v + radius));
    second(0, 1) = Bounds(end(v) == 0 ? 1.0 : -1.0);
    return value(first, second);
  }

  template <class Number>
  Number value(const Number& u, [[maybe_unused]] const Number& v) const {
    if constexpr (has_v) {
      return f_(u, v);
    } else {
      return f_(u);
    }
  }

  Patch expand(const Box& box) const { return {jet(box.u, box.v, 0), jet(box.u, box.v, box.radius), box.radius}; }

  bool positive(const Box& box, const Patch& patch) const {
    const auto touches = [&](double position) { return position == box.radius || position == 1 - box.radius; };
    const bool on_u = touches(box.u);
    const bool on_v = has_v && touches(box.v);
    const int m = on_u ? zeros_.u[end(box.u)] : 0;
    const int n = on_v ? zeros_.v[end(box.v)] : 0;
    const int order = on_u && on_v ? zeros_.corner[end(box.u)][end(box.v)] : 0;
    // The coefficient of aⁱ bʲ in c.
    const auto term = [&](int i, int j) {
      return patch.coefficient(m + i, n + j) * (binomial(m + i, i) * binomial(n + j, j));
    };
    if (order > 2 || !(term(order, 0) > 0.0 && term(0, order) > 0.0)) return false;
    return order < 2 || term(1, 1) > 0.0 || square(term(1, 1)) < 4.0 * term(2, 0) * term(0, 2);
  }

  bool zeros_vanish() const {
    const Exact u = Exact::symbol("u");
    const Exact v = Exact::symbol("v");
    const Exact f = value(u, v);
    // The derivative of the orders i and j is 0 at (u_value, v_value), of which one may stay a symbol.
    const auto vanishes = [&](int i, int j, const Exact& u_value, const Exact& v_value) {
      return is_identically_zero(f.derivative(u, i).derivative(v, j).at(u, u_value).at(v, v_value));
    };
    bool all = true;
    for (const unsigned side : {0U, 1U}) {
      for (int i = 0; i < zeros_.u[side]; ++i) all = all && vanishes(i, 0, Exact(side), v);
      for (int j = 0; j < zeros_.v[side]; ++j) all = all && vanishes(0, j, u, Exact(side));
      for (const unsigned other : {0U, 1U}) {
        for (int order = 0; order < zeros_.corner[side][other]; ++order) {
          for (int i = 0; i <= order; ++i) {
            all = all && vanishes(zeros_.u[side] + i, zeros_.v[other] + order - i, Exact(side), Exact(other));
          }
        }
      }
    }
    return all;
  }

  Function f_;
  Zeros zeros_;
};

/// `f` takes one or two numbers, of the type Jet<Degree> or Exact.
/// `proved` means f > 0 on all of [0, 1] or [0, 1]² but the declared zeros.
template <int Degree, class Function>
Proof prove_positive(Function f, const Zeros& zeros = {}) {
  return Prover<Degree, Function>(f, zeros).run();
}

}  // namespace support
