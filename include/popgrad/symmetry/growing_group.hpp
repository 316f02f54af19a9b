/// The equations of a critical block point whose one group has the real size n, as `Continuation` takes them.
#pragma once

#include "popgrad/symmetry/reduced.hpp"

namespace popgrad::detail {

/// The unknowns are the point's entries, and the parameter is 1/n, in which those of the known families are nearly
/// linear. A move of an entry counts as that of the k × k matrix.
template <class RealType>
class GrowingGroup {
 public:
  using Real = RealType;

  GrowingGroup(const std::vector<double>& sizes, Index group)
      : sizes_(sizes), group_(group), places_(BlockBasis<Real>(sizes).free_places()) {}

  Vector<Real> joined(const RealBlockPoint<Real>& point) const {
    const Index m = point.blocks.cols();
    Vector<Real> at(places_.size() + 1);
    for (std::size_t n = 0; n < places_.size(); ++n) {
      const Index row = places_[n] % (m + 1);
      const Index column = places_[n] / (m + 1);
      at(n) = row < m ? point.blocks(row, column) : point.within(column);
    }
    at(at.size() - 1) = Real(1) / Real(point.sizes[group_]);
    return at;
  }

  RealBlockPoint<Real> point(const Vector<Real>& at) const {
    const auto m = static_cast<Index>(sizes_.size());
    RealBlockPoint<Real> result{sizes_, Matrix<Real>::Zero(m, m), Vector<Real>::Zero(m)};
    result.sizes[group_] = static_cast<double>(Real(1) / at(at.size() - 1));
    for (std::size_t n = 0; n < places_.size(); ++n) {
      const Index row = places_[n] % (m + 1);
      const Index column = places_[n] / (m + 1);
      (row < m ? result.blocks(row, column) : result.within(column)) = at(n);
    }
    return result;
  }

  Vector<Real> recentre(const Vector<Real>& at) {
    const RealBlockPoint<Real> centre = point(at);
    const ReducedLandscape<Real> model(centre.sizes);
    size_ = model.units(model.column(centre)).output;
    scales_ = Vector<Real>::Constant(at.size(), Real(1));
    const Matrix<Real> map = coordinates(at);
    for (Index n = 0; n < map.cols(); ++n) scales_(n) = map.col(n).norm();
    scales_(map.cols()) = Real(centre.sizes[group_]);
    return scales_;
  }

  Vector<Real> residual(const Vector<Real>& at) const {
    const RealBlockPoint<Real> here = point(at);
    const ReducedLandscape<Real> model(here.sizes);
    Matrix<Real> gradient;
    model.gradient(model.column(here), gradient);
    return gradient;
  }

  Matrix<Real> jacobian(const Vector<Real>& at) const {
    const RealBlockPoint<Real> here = point(at);
    const ReducedLandscape<Real> model(here.sizes);
    return model.hessian(model.column(here)).lazyProduct(coordinates(at));
  }

  const Real& size() const { return size_; }
  static Real tolerance() { return block_tolerance<Real>(); }
  static bool covers(const Real& parameter) { return parameter > 0 && parameter <= Real(0.5); }
  static void retract(Vector<Real>& /*at*/) {}

 private:
  /// The linear map from the scaled entries to the coordinates of the basis.
  Matrix<Real> coordinates(const Vector<Real>& at) const {
    const Index count = at.size() - 1;
    const ReducedLandscape<Real> model(point(at).sizes);
    Matrix<Real> map(count, count);
    for (Index n = 0; n < count; ++n) {
      Vector<Real> unit = Vector<Real>::Zero(at.size());
      unit(n) = Real(1) / scales_(n);
      unit(count) = at(count);
      map.col(n) = model.column(point(unit));
    }
    return map;
  }

  std::vector<double> sizes_;
  Index group_;
  std::vector<Index> places_;
  Vector<Real> scales_;
  Real size_{1};
};

}  // namespace popgrad::detail
