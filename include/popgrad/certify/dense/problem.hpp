/// What `certify` is asked about a dense point, and where its answer may be centered.
#pragma once

#include "popgrad/certify/dense/enclosure.hpp"

namespace popgrad {

/// The most parameters that `certify` works on at once.
inline constexpr Index max_certify_size = 2500;

namespace detail {

template <class Scalar>
class DenseProblem {
 public:
  using Real = Wide<Scalar>;
  using Bounds = Interval<Real>;

  /// A point to report, and the farthest that one of its students is from an anchor's.
  struct Center {
    Matrix<Scalar> point;
    Bounds offset;
    bool is_near;  ///< whether the anchor is within the polish radius of the point given
  };

  /// Of `network`, the students' weights and their trained top weights are replaced by those of a point. No teacher
  /// may be zero, nor its top weight.
  DenseProblem(NetworkForm form, Residual<Scalar> network, Matrix<Scalar> given, const CertifyOptions& options)
      : form_(form), network_(std::move(network)), given_(std::move(given)), options_(options) {}

  NetworkForm form() const { return form_; }
  const Matrix<Scalar>& given() const { return given_; }
  const CertifyOptions& options() const { return options_; }

  Residual<Scalar> network_at(const Matrix<Scalar>& point) const {
    Residual<Scalar> network = network_;
    const Index d = network.neurons.rows();
    network.neurons.leftCols(point.cols()) = point.topRows(d);
    if (form_.trains_top) network.top.head(point.cols()) = point.row(d);
    return network;
  }

  /// The students with these weights and top weights, rounded; or the point given, if that may not move.
  Center center_of(const Matrix<Bounds>& weights, const Vector<Bounds>& top) const {
    Matrix<Bounds> anchor(given_.rows(), given_.cols());
    anchor.topRows(weights.rows()) = weights;
    if (form_.trains_top) anchor.row(weights.rows()) = top.head(anchor.cols());
    Center center{given_, Bounds(), false};
    for (Index p = 0; options_.polish_radius > 0 && p < given_.size(); ++p) {
      center.point(p) = static_cast<Scalar>(anchor(p).midpoint());
    }
    if (!center.point.allFinite()) return {given_, Bounds::whole(), false};
    const Matrix<Bounds> offsets = anchor - as_wide_bounds(center.point);
    for (Index i = 0; i < offsets.cols(); ++i) center.offset = greater(center.offset, offsets.col(i).norm());
    // Changing coordinates and sharing out a neuron move even an exact point by its rounding.
    const double share = (std::max)(options_.polish_radius, 0x1p-46);
    const Matrix<Bounds> given = as_wide_bounds(given_);
    center.is_near = (anchor - given).norm() <= share * given.norm();
    return center;
  }

 private:
  NetworkForm form_;
  Residual<Scalar> network_;
  Matrix<Scalar> given_;
  CertifyOptions options_;
};

}  // namespace detail
}  // namespace popgrad
