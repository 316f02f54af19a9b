/// Adaptive quadrature of several functions at once against the standard normal density.
///
/// Boost's own driver takes one number and a tolerance relative to it, whereas these moments share their samples and
/// often vanish, so the bisection is done here.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "popgrad/kernel/pair/kronrod_panel.hpp"
#include "popgrad/kernel/pair/orthant.hpp"

namespace popgrad::detail {

/// One integral, which asks for panels until the estimated error of each entry is at most `quadrature_tolerance` times
/// the larger of E|f| and `size`. That is the size of the terms which may have cancelled in f.
template <class Scalar>
class Bisection {
 public:
  using Part = Panel<Scalar>;

  /// No panel reaches across one of the `breaks`. Each `group` of entries has one unit, and shares its largest E|f|.
  Bisection(std::vector<Scalar> breaks, const Scalar& size, Index group)
      : breaks_(std::move(breaks)), size_(size), group_(group) {
    std::sort(breaks_.begin(), breaks_.end());
    cover(-edge_, edge_);
  }

  /// Appends the panels that want samples. Once those are summed, call it again, until it appends none.
  void ask(std::vector<Part*>& wanted) {
    if (is_done_) return;
    if (summed_ == panels_.size()) refine();
    for (; summed_ < panels_.size(); ++summed_) wanted.push_back(&panels_[summed_]);
  }

  Points<Scalar> integral() const { return total_.col(Part::integral); }
  Points<Scalar> mass() const { return total_.col(Part::mass); }

 private:
  static Scalar stride() { return normal_horizon<Scalar>() / Scalar(4.8); }

  void cover(Scalar left, const Scalar& right) {
    for (const Scalar& point : breaks_) {
      if (left < point && point < right) panels_.push_back({std::exchange(left, point), point});
    }
    panels_.push_back({left, right});
  }

  void refine() {
    total_.setZero(panels_[0].sums.rows(), 5);
    Points<Scalar> outermost = total_.col(0);
    for (const Part& panel : panels_) {
      total_ += panel.sums;
      if (panel.left == -edge_) outermost += panel.sums.col(Part::at_left);
      if (panel.right == edge_) outermost += panel.sums.col(Part::at_right);
    }
    Points<Scalar> allowed = total_.col(Part::mass);
    for (Index first = 0; first < allowed.size(); first += group_) {
      auto entries = allowed.segment(first, (std::min)(group_, allowed.size() - first));
      entries.setConstant((std::max)(size_, entries.maxCoeff()) * quadrature_tolerance<Scalar>());
    }
    // An activation that grows quickly has its mass far out.
    if ((outermost > allowed).any()) {
      if (edge_ > Scalar(3.5) * stride()) throw QuadratureFailure("the activation grows too quickly to be integrated");
      const Scalar inner = std::exchange(edge_, Scalar(edge_ + stride()));
      cover(inner, edge_);
      return cover(-edge_, -inner);
    }
    is_done_ = (total_.col(Part::error) <= allowed).all();
    if (is_done_) return;
    if (panels_.size() >= 256 + breaks_.size()) {
      throw QuadratureFailure(
          "the quadrature cannot reach its tolerance, as the activation varies too quickly or has too few digits");
    }
    const auto worst = std::max_element(panels_.begin(), panels_.end(), [&](const Part& a, const Part& b) {
      return (a.sums.col(Part::error) / allowed).maxCoeff() < (b.sums.col(Part::error) / allowed).maxCoeff();
    });
    std::swap(*worst, panels_[--summed_]);
    const Scalar right = panels_.back().right;
    panels_.back().right = (panels_.back().left + right) / 2;
    panels_.push_back({panels_.back().right, right});
  }

  std::vector<Scalar> breaks_;
  Scalar size_;
  Index group_;
  Scalar edge_ = stride();
  std::vector<Part> panels_;
  std::size_t summed_ = 0;  ///< the panels from here on have no sums yet
  decltype(Part::sums) total_;
  bool is_done_ = false;
};

/// Takes the nodes of some panels, the density there, and for each panel the integral that it belongs to. Returns the
/// density times each function: a row for each node.
template <class Scalar>
using Integrands =
    std::function<Matrix<Scalar>(const Points<Scalar>& nodes, const Points<Scalar>& density, const Index* owners)>;

/// Finishes the integrals side by side, so that one call of an activation serves several.
template <class Scalar>
void integrate_all(const Integrands<Scalar>& f, std::vector<Bisection<Scalar>>& integrals) {
  const std::size_t batch = std::min<std::size_t>(integrals.size(), 32);
  for (;;) {
    std::vector<Panel<Scalar>*> panels;
    std::vector<Index> owners;
    for (std::size_t n = 0; n < integrals.size(); ++n) {
      integrals[n].ask(panels);
      owners.resize(panels.size(), static_cast<Index>(n));
    }
    if (panels.empty()) return;
    for (std::size_t first = 0; first < panels.size(); first += batch) {
      const auto count = static_cast<Index>(std::min(batch, panels.size() - first));
      Points<Scalar> nodes(count * panel_nodes);
      for (Index n = 0; n < count; ++n) panels[first + n]->write_nodes(&nodes(n * panel_nodes));
      const Points<Scalar> density = (nodes.square() * Scalar(-0.5)).exp() * normal_density(Scalar(0));
      const Matrix<Scalar> samples = f(nodes, density, &owners[first]);
      for (Index n = 0; n < count; ++n) panels[first + n]->sum(samples, n * panel_nodes);
    }
  }
}

/// Takes the nodes of a panel and the density there. Returns the density times each function: a row for each node.
template <class Scalar>
using Integrand = std::function<Matrix<Scalar>(const Points<Scalar>& nodes, const Points<Scalar>& density)>;

/// E f(x) for x ~ N(0, 1). See Bisection.
template <class Scalar>
Points<Scalar> gaussian_integral(const Integrand<Scalar>& f, std::vector<Scalar> breaks, const Scalar& size,
                                 Index group = 1) {
  std::vector<Bisection<Scalar>> one{{std::move(breaks), size, group}};
  integrate_all<Scalar>([&](const auto& nodes, const auto& density, const Index*) { return f(nodes, density); }, one);
  return one[0].integral();
}

}  // namespace popgrad::detail
