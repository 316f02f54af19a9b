/// The kinks near a point as hyperplanes in its scaled coordinates D θ, under any wrappers.
#pragma once

#include "popgrad/empirical/kinks/nearest_kinks.hpp"
#include "popgrad/solve/shared/scaled.hpp"

namespace popgrad::detail {

/// After a step p the loss is smooth but for weight · |offset + normal·p|. Equal or opposite samples, and tied neurons,
/// give one plane. Their weights add up, and only the sum tells whether it is convex.
template <class Scalar>
struct KinkPlane {
  Vector<Scalar> normal;  ///< of length 1
  Scalar offset;
  Scalar weight;
  Scalar stretch;  ///< how much the first member's z changes along the normal
  Scalar key;      ///< a number that planes share if their normals are equal or opposite
  std::vector<std::pair<SampleKink<Scalar>, int>> members;  ///< each with the sign of its z along the normal

  const SampleKink<Scalar>& first() const { return members.front().first; }
  Scalar angle() const { return first().angle(); }
  Scalar side() const { return Scalar(offset > 0 ? 1 : -1); }
};

template <class Scalar>
const EmpiricalObjective<Scalar>& objective_of(const Problem<Scalar>& problem) {
  return static_cast<const EmpiricalObjective<Scalar>&>(*problem.model().objective);
}

template <class Scalar>
class KinkPlanes {
 public:
  /// Those within `band`, and if `with_nearest` a few for each parameter beyond it. The point need not lie on the
  /// constraint.
  KinkPlanes(const Problem<Scalar>& problem, const Matrix<Scalar>& point, const Matrix<Scalar>& slopes,
             const Scalar& band, bool with_nearest)
      : model_(problem.model()), objective_(objective_of(problem)), slopes_(slopes) {
    if (model_.constraint.needs_projection())
      tangents_ = SphereTangents<Scalar>(point.topRows(problem.layout(point).weights));
    // About half are concave, and no more convex ones can hold a point than it has entries.
    const Index wanted = std::min<Index>(4 * point.size() + 64, (Index{1} << 25) / std::max<Index>(1, point.size()));
    const Matrix<Scalar> inner = model_.inner_point("tied", point);
    for (Index count = wanted;; count *= 4) {
      const auto found = nearest_kinks(objective_, inner, with_nearest ? Scalar(1) : band, count);
      auto next = found.begin();
      for (planes.clear(); next != found.end() && static_cast<Index>(planes.size()) < wanted; ++next) add(*next);
      const bool is_all = static_cast<Index>(found.size()) < count && next == found.end();
      is_complete = is_all || (next - 1)->angle() > band;
      if (is_all || 2 * static_cast<Index>(planes.size()) >= wanted) break;
    }
  }

  std::vector<KinkPlane<Scalar>> planes;  ///< by ascending angle
  bool is_complete = true;                ///< false if those within the band were too many to list

 private:
  /// The gradient of z in the model's own point.
  Matrix<Scalar> gradient_of(const SampleKink<Scalar>& kink) const {
    const Layout& layout = objective_.student().layout;
    Vector<Scalar> column = Vector<Scalar>::Zero(layout.rows());
    for (Index j = 0; j < layout.weights; ++j) column(j) = objective_.set().entry(kink.sample, j);
    column.tail(layout.biases).setOnes();
    if (model_.basis) return model_.basis->middleRows(kink.neuron * layout.rows(), layout.rows()).transpose() * column;
    Matrix<Scalar> gradient = Matrix<Scalar>::Zero(slopes_.rows(), slopes_.cols());
    gradient.col(kink.neuron) = column;
    return gradient;
  }

  void add(const SampleKink<Scalar>& kink) {
    using std::abs;
    const Scalar rounding = rounding_angle<Scalar>();
    Matrix<Scalar> gradient = gradient_of(kink);
    const Scalar whole = gradient.norm();
    tangents_.project(gradient);
    if (!(gradient.norm() > rounding * whole)) return;
    Vector<Scalar> normal = over_slopes(std::move(gradient), slopes_).reshaped();
    const Scalar stretch = normal.norm();
    if (!(stretch > 0)) return;
    normal /= stretch;
    const Scalar key = abs(normal.dot(Vector<Scalar>::LinSpaced(normal.size(), 1, 2))) / Scalar(normal.size());
    const Scalar offset = kink.offset / stretch;
    for (auto plane = planes.rbegin(); plane != planes.rend() && plane->angle() >= kink.angle() - rounding; ++plane) {
      if (abs(plane->key - key) > 2 * rounding) continue;
      const int sign = plane->normal.dot(normal) < 0 ? -1 : 1;
      if ((plane->normal - normal * Scalar(sign)).norm() > rounding) continue;
      if (abs(plane->offset - sign * offset) > 2 * rounding * kink.size / stretch) continue;
      plane->weight += kink.weight * stretch;
      plane->members.emplace_back(kink, sign);
      return;
    }
    planes.push_back({std::move(normal), offset, Scalar(kink.weight * stretch), stretch, key, {{kink, 1}}});
  }

  const Model<Scalar>& model_;
  const EmpiricalObjective<Scalar>& objective_;
  Matrix<Scalar> slopes_;
  SphereTangents<Scalar> tangents_;
};

}  // namespace popgrad::detail
