/// A small network without biases in 224 bits: the textbook loss, and its derivatives by differences. It shares no
/// formula with the library.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "popgrad/core/eigensystem.hpp"
#include "popgrad/core/wide.hpp"
#include "popgrad/landscape/network.hpp"

namespace support {

class PreciseNetwork {
 public:
  using Real = popgrad::detail::Wide<double>;
  using Point = popgrad::Matrix<Real>;

  struct Critical {
    Eigen::MatrixXd move;  ///< from the start
    double gradient_norm;
    double loss;
    std::vector<double> eigenvalues;  ///< ascending
  };

  /// A point with one row more than the teacher has top weights; otherwise they are 1.
  PreciseNetwork(popgrad::Network<double> teacher, bool is_erf) : teacher_(std::move(teacher)), is_erf_(is_erf) {}

  /// Newton's method, which leaves out the `flat` eigenvalues that are least in size.
  Critical critical_point_near(const Eigen::MatrixXd& start, std::size_t flat) const {
    Point point(start.rows(), start.cols());
    for (Eigen::Index p = 0; p < start.size(); ++p) point(p) = start(p);
    const auto modes = popgrad::detail::eigensystem(hessian(point), Eigen::ComputeEigenvectors);
    std::vector<Eigen::Index> order(start.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](auto p, auto q) { return abs(modes.values(p)) < abs(modes.values(q)); });

    Critical found{start, 0, 0, {}};
    for (int step = 0; step < 8; ++step) {
      std::vector<Real> slope;
      found.gradient_norm = 0;
      for (Eigen::Index p = 0; p < point.size(); ++p) {
        slope.push_back((loss(moved(point, p, 1)) - loss(moved(point, p, -1))) / (2 * spacing));
        found.gradient_norm = std::hypot(found.gradient_norm, static_cast<double>(slope.back()));
      }
      for (std::size_t rank = flat; rank < order.size(); ++rank) {
        Real along = 0;
        for (Eigen::Index p = 0; p < point.size(); ++p) along += modes.vectors(p, order[rank]) * slope[p];
        along /= modes.values(order[rank]);
        for (Eigen::Index p = 0; p < point.size(); ++p) point(p) -= along * modes.vectors(p, order[rank]);
      }
    }
    for (Eigen::Index p = 0; p < start.size(); ++p) found.move(p) = static_cast<double>(point(p) - start(p));
    found.loss = static_cast<double>(loss(point));
    const auto last = popgrad::detail::eigensystem(hessian(point), Eigen::ComputeEigenvectors);
    for (Eigen::Index p = 0; p < point.size(); ++p) found.eigenvalues.push_back(static_cast<double>(last.values(p)));
    return found;
  }

 private:
  static constexpr double spacing = 0x1p-66;

  static Point moved(Point point, Eigen::Index p, int steps) {
    point(p) += steps * spacing;
    return point;
  }

  Real loss(const Point& point) const {
    const Eigen::Index d = teacher_.weights.rows();
    const Eigen::Index count = point.cols();
    const auto top = [&](Eigen::Index p) {
      return p >= count ? Real(-teacher_.top(p - count)) : point.rows() > d ? point(d, p) : Real(1);
    };
    const auto dot = [&](Eigen::Index p, Eigen::Index q) {
      const auto entry = [&](Eigen::Index k, Eigen::Index n) {
        return n < count ? point(k, n) : Real(teacher_.weights(k, n - count));
      };
      Real sum = 0;
      for (Eigen::Index k = 0; k < d; ++k) sum += entry(k, p) * entry(k, q);
      return sum;
    };
    const int blur = is_erf_ ? 1 : 0;
    Real sum = 0;
    for (Eigen::Index p = 0; p < count + teacher_.weights.cols(); ++p) {
      for (Eigen::Index q = 0; q <= p; ++q) {
        const Real along = dot(p, q);
        const Real across = sqrt(abs((dot(p, p) + blur) * (dot(q, q) + blur) - along * along));
        const Real overlap = is_erf_ ? 2 * atan2(along, across) : (atan2(across, -along) * along + across) / 2;
        sum += top(p) * top(q) * overlap / (p == q ? 2 : 1);
      }
    }
    return sum / pi_;
  }

  Point hessian(const Point& point) const {
    Point result(point.size(), point.size());
    for (Eigen::Index p = 0; p < point.size(); ++p) {
      for (Eigen::Index q = 0; q <= p; ++q) {
        const auto at = [&](int a, int b) { return loss(moved(moved(point, p, a), q, b)); };
        result(p, q) = result(q, p) = (at(1, 1) - at(1, -1) - at(-1, 1) + at(-1, -1)) / (4 * spacing * spacing);
      }
    }
    return result;
  }

  popgrad::Network<double> teacher_;
  bool is_erf_;
  Real pi_ = 4 * atan(Real(1));
};

}  // namespace support
