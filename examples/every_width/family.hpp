/// The gradient and the loss on the family of Safran and Shamir's Example 1, written so that no power of h cancels.
/// docs/every_width.md derives each formula.
///
/// There are k = n + 1 neurons, and h = 1/√n. Each of the first n students, w, has a at its own coordinate, b at the
/// others of the first n, and c at the last. The last student, v, has d at the first n coordinates and e at the last.
#pragma once

#include "graded.hpp"

namespace every_width {

/// Of two neurons at the angle π/2 − α.
template <class Number>
struct Overlap {
  Graded<Number> cosine;  ///< sin α
  Graded<Number> sag;     ///< cos α − 1
  Graded<Number> alpha;

  explicit Overlap(const Graded<Number>& s = 0)
      : cosine(s), sag(-s * s / (1 + sqrt(1 - s * s))), alpha(s * sqrt(1 - s * s) + segment(s)) {}

  /// q = (π − θ) cos θ + sin θ − (π/2) cos θ − 1.
  Graded<Number> remainder() const { return cosine * alpha + sag; }
};

/// The unknowns are (a − 1)/h⁴, b/h⁴, (nc + e − 1)/h², d/h² and (e + 1)/h². The formulas need a > 0, d > 0 and e < 0.
template <class Number>
struct Member {
  using Real = Graded<Number>;

  Real right = Real(Number(atan2(Bounds(1), Bounds(0))));  ///< π/2
  Real h, n;
  Real a_excess, e_excess;  ///< a − 1 and e + 1
  Real a, b, c, d, e;
  Real row, last_row;  ///< the entries of Σ students − Σ teachers
  Real w_norm, v_norm;
  Real w_excess, v_excess;  ///< |w| − 1 and |v| − 1

  /// Between two students, or a student and another's teacher: t is one of the first n, and k the last.
  Overlap<Number> ww, wv, wt, wk, vt;
  /// Here α is the angle between a student and the line of its own teacher.
  Overlap<Number> w_own, v_own;

  Member(const Bounds& range, const Five<Number>& unknowns) : h(Number(Bounds(1)), 1, range), n(1 / (h * h)) {
    a_excess = Real(unknowns(0), 4, range);
    b = Real(unknowns(1), 4, range);
    last_row = Real(unknowns(2), 2, range);
    d = Real(unknowns(3), 2, range);
    e_excess = Real(unknowns(4), 2, range);
    a = 1 + a_excess;
    e = e_excess - 1;
    c = (2 + last_row - e_excess) / n;
    row = a_excess + (n - 1) * b + d;

    const Real w_across = (n - 1) * b * b + c * c;
    const Real w_square_excess = a_excess * (2 + a_excess) + w_across;
    const Real v_square_excess = e_excess * (e_excess - 2) + n * d * d;
    w_norm = sqrt(1 + w_square_excess);
    v_norm = sqrt(1 + v_square_excess);
    w_excess = w_square_excess / (1 + w_norm);
    v_excess = v_square_excess / (1 + v_norm);

    ww = Overlap<Number>((b * (2 * a + (n - 2) * b) + c * c) / (1 + w_square_excess));
    wv = Overlap<Number>((d * (a + (n - 1) * b) + c * e) / (w_norm * v_norm));
    wt = Overlap<Number>(b / w_norm);
    wk = Overlap<Number>(c / w_norm);
    vt = Overlap<Number>(d / v_norm);
    w_own = Overlap<Number>(sqrt(w_across) / w_norm);
    v_own = Overlap<Number>(d / (h * v_norm));
  }

  /// Σ ±|u| sin θ over all other neurons u, with − for teachers, as seen from w.
  Real w_sines() const {
    return (n - 1) * (w_excess + w_norm * ww.sag - wt.sag) + v_excess + v_norm * wv.sag - wk.sag - w_own.cosine;
  }

  /// The same from v, without and with its own teacher.
  Real v_other_sines() const { return n * (w_excess + w_norm * wv.sag - vt.sag); }
  Real v_sines() const { return v_other_sines() - v_own.cosine; }

  /// 2π/h² times the entries of ∇J at the places of a, b, c, d and e.
  Five<Number> equations() const {
    const Real stretch = w_sines() / w_norm;
    const Real at_a = right * (row + a_excess) + w_own.alpha + (n - 1) * ww.alpha * b + wv.alpha * d + stretch * a;
    const Real at_b = right * (row + b) + ww.alpha * (a + (n - 2) * b) - wt.alpha + wv.alpha * d + stretch * b;
    const Real at_c = right * (last_row + c) + (n - 1) * ww.alpha * c + wv.alpha * e - wk.alpha + stretch * c;
    const Real at_d = right * (row + d) + wv.alpha * (a + (n - 1) * b) - vt.alpha + v_sines() * d / v_norm;
    const Real at_e =
        right * (last_row + e_excess) - segment(v_own.cosine) + n * wv.alpha * c + v_other_sines() * e / v_norm;
    Five<Number> result;
    result << at_a.over_power(2), at_b.over_power(2), at_c.over_power(2), at_d.over_power(2), at_e.over_power(2);
    return result;
  }

  /// kJ.
  Number scaled_loss() const {
    // Σ ±|u||u′| q over a student and its own teacher.
    const auto own = [&](const Real& norm, const Real& excess, const Overlap<Number>& angle) {
      const Real& sine = angle.cosine;
      return (right - 1) * excess * excess +
             2 * norm * (segment(sine) * (1 + angle.sag) - right * angle.sag - sine * sine * sine);
    };
    const Real lengths = n * w_excess + v_excess;
    const Real sum = right * (n * row * row + last_row * last_row) + lengths * lengths +
                     n * (n - 1) * w_norm * (w_norm * ww.remainder() - 2 * wt.remainder()) +
                     2 * n * (w_norm * (v_norm * wv.remainder() - wk.remainder()) - v_norm * vt.remainder()) +
                     n * own(w_norm, w_excess, w_own) + own(v_norm, v_excess, v_own);
    return ((n + 1) * sum / (8 * right)).over_power(0);
  }
};

}  // namespace every_width
