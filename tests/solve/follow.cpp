// The Python package's tests have the curves in closed form: loops, pitchforks, crossings and ends.
#include <popgrad/landscape/weight_decay.hpp>
#include <popgrad/solve/follow.hpp>

#include "support/catch.hpp"

using Eigen::MatrixXd;

/// w⁴/4 − w²/2 − s w, whose critical points form an S with folds at s = ±2/√27.
struct Tilted {
  using Scalar = double;
  double s;

  double loss(const MatrixXd& w) const { return std::pow(w(0), 4) / 4 - w(0) * w(0) / 2 - s * w(0); }
  void gradient(const MatrixXd& w, MatrixXd& result) const { result.setConstant(1, 1, std::pow(w(0), 3) - w(0) - s); }
  static MatrixXd hessian(const MatrixXd& w) { return MatrixXd::Constant(1, 1, 3 * w(0) * w(0) - 1); }
};

TEST_CASE("follow passes round both folds of a landscape of one's own") {
  const auto branch = popgrad::follow([](double s) { return Tilted{s}; }, MatrixXd::Constant(1, 1, -2), -6, 6);
  CHECK(branch.status == popgrad::Status::completed);
  REQUIRE(branch.events.size() == 2);
  CHECK(branch.events[0].kind == popgrad::EventKind::fold);
  CHECK_THAT(branch.events[0].parameter, support::WithinAbs(2 / std::sqrt(27), 1e-12));
  CHECK_THAT(branch.events[1].point(0), support::WithinAbs(1 / std::sqrt(3), 1e-9));
  CHECK_THAT(branch.points.back()(0), support::WithinAbs(2, 1e-13));
}

TEST_CASE("follow gives the ridge solution of one neuron, and refuses what makes no sense by name") {
  const popgrad::Landscape<double> one(MatrixXd::Identity(3, 1));
  const auto decayed = [&](double decay) { return popgrad::with_weight_decay(one, decay); };
  const auto branch = popgrad::follow(decayed, one.teachers(), 0, 2);
  for (std::size_t n = 0; n < branch.points.size(); ++n)
    CHECK_THAT(branch.points[n](0), support::WithinAbs(1 / (1 + 2 * branch.parameters[n]), 1e-13));
  CHECK(branch.parameters.back() == 2);
  CHECK_REFUSED(popgrad::follow(decayed, one.teachers(), 0, 2, {{}, 1}), std::invalid_argument, "follow: back_to is 1");
  CHECK_REFUSED(popgrad::follow(decayed, MatrixXd::Ones(2, 1), 0, 2), std::invalid_argument, "follow: students.rows()");
}
