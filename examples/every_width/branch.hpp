/// The family as one continuous curve of critical points, from Safran and Shamir's Example 1 to infinite width.
#pragma once

#include <Eigen/LU>
#include <optional>
#include <vector>

#include "family.hpp"

namespace every_width {

using Box = Five<Bounds>;

/// 1/√(k − 1), and 0 for an infinite k.
inline Bounds h_of(double k) { return std::isinf(k) ? Bounds() : 1 / sqrt(Bounds(k) - 1); }

inline Box center_of(const Box& box) {
  return box.unaryExpr([](const Bounds& x) { return Bounds(x.midpoint()); });
}

/// Krawczyk's operator z − Y F(z) + (I − Y F′(box))(box − z), with z the center and Y ≈ F′⁻¹. For each h, it holds
/// every zero in the box. If it lies in the box's interior, there is exactly one, and F′ is invertible on the box.
inline Box krawczyk(const Bounds& h, const Box& box) {
  const Box center = center_of(box);
  Five<Dual> unknowns;
  for (int p = 0; p < 5; ++p) unknowns(p) = Dual(box(p), Five<Bounds>::Unit(p));
  const Five<Dual> equations = Member<Dual>(h, unknowns).equations();
  Eigen::Matrix<Bounds, 5, 5> jacobian;
  for (int p = 0; p < 5; ++p) jacobian.row(p) = equations(p).gradient.transpose();
  const Eigen::Matrix<double, 5, 5> inverse =
      jacobian.unaryExpr([](const Bounds& x) { return x.midpoint(); }).inverse();
  if (!inverse.allFinite()) return Box::Constant(Bounds::whole());
  const Eigen::Matrix<Bounds, 5, 5> y = inverse.cast<Bounds>();
  const Eigen::Matrix<Bounds, 5, 5> contraction = Eigen::Matrix<Bounds, 5, 5>::Identity() - y.lazyProduct(jacobian);
  return center - y.lazyProduct(Member<Bounds>(h, center).equations()) + contraction.lazyProduct(box - center);
}

inline bool is_inside(const Box& inner, const Box& outer) {
  for (int p = 0; p < 5; ++p) {
    if (!(outer(p).lower() < inner(p).lower() && inner(p).upper() < outer(p).upper())) return false;
  }
  return true;
}

/// A smaller box with all the zeros of this one.
inline Box narrowed(const Bounds& h, Box box) {
  for (bool gains = true; gains;) {
    const Box image = krawczyk(h, box);
    gains = false;
    for (int p = 0; p < 5; ++p) {
      gains = gains || image(p).width() < 0.5 * box(p).width();
      box(p) = intersection(box(p), image(p));
    }
  }
  return box;
}

class Branch {
 public:
  /// Proves the curve for all real k from `least` on. Throws std::runtime_error if that fails.
  explicit Branch(double least = 6) {
    const double a = 0.986704, b = -0.050413, c = 0.308011, d = 0.224516, e = -0.601512, n = 5;
    Box end;
    end << (a - 1) * n * n, b * n * n, (n * c + e - 1) * n, d * n, (e + 1) * n;
    double top = h_of(std::min(least, 6.0)).upper();
    for (int step = 0; step < 10; ++step) end = center_of(krawczyk(top, end));

    for (double step = 1e-4; top > 0;) {
      const Bounds h(std::max(0.0, top - step), top);
      // The zero at the end of the last piece is in this one's box, so the two are the same curve.
      const std::optional<Box> box = isolate(h, end);
      if (box && is_inside(end, *box)) {
        pieces_.push_back({h, *box});
        top = h.lower();
        end = narrowed(top, *box);
        step *= 1.1;
      } else if ((step /= 2) < 1e-9) {
        throw std::runtime_error("Branch: no box isolates the critical point");
      }
    }
  }

  /// Encloses the unknowns along the curve for a range of h.
  Box unknowns(const Bounds& h) const {
    if (!(h <= pieces_.front().h.upper())) throw std::invalid_argument("Branch: h is beyond the curve's start");
    std::optional<Box> all;
    for (const Piece& piece : pieces_) {
      if (piece.h < h || h < piece.h) continue;
      const Box part = narrowed(intersection(h, piece.h), piece.box);
      all = all ? Box(all->binaryExpr(part, [](const Bounds& x, const Bounds& y) { return hull(x, y); })) : part;
    }
    return all.value();
  }

 private:
  /// For each h of the range, the box holds exactly one zero.
  struct Piece {
    Bounds h;
    Box box;
  };

  static std::optional<Box> isolate(const Bounds& h, const Box& guess) {
    Box image = krawczyk(h, center_of(guess));
    for (int attempt = 0; attempt < 2; ++attempt) {
      Box box;
      for (int p = 0; p < 5; ++p) {
        if (!(image(p).width() < 1)) return std::nullopt;
        box(p) = hull(image(p), guess(p)) + Bounds(-0.25, 0.25) * image(p).width();
      }
      const Member<Bounds> member(h, box);
      if (!(member.a.over_power(0) > 0 && box(3) > 0 && member.e.over_power(0) < 0)) return std::nullopt;
      image = krawczyk(h, box);
      if (is_inside(image, box)) return box;
    }
    return std::nullopt;
  }

  std::vector<Piece> pieces_;
};

}  // namespace every_width
