// Negative controls: each lie fails its own claim, and no other.
#include <functional>
#include <popgrad/landscape/on_sphere.hpp>
#include <popgrad/solve/check_landscape.hpp>
#include <popgrad/solve/newton.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/quadratic.hpp"

using Eigen::MatrixXd;
using Traits = popgrad::LandscapeTraits<double>;

/// Plain ReLU plus `decay`/2 ‖W‖². The factors make its gradient, or one entry of its second derivatives, wrong.
struct Liar {
  using Scalar = double;
  popgrad::Landscape<double> inner;
  std::function<void(Traits&)> edit = [](Traits& /*traits*/) {};
  double gradient_factor = 1;
  double hessian_factor = 1;
  double product_factor = 1;
  double decay = 0;

  double loss(const MatrixXd& w) const { return inner.loss(w) + decay / 2 * w.squaredNorm(); }
  void gradient(const MatrixXd& w, MatrixXd& result) const {
    result = (inner.gradient(w) + decay * w) * gradient_factor;
  }

  MatrixXd hessian(const MatrixXd& w) const {
    MatrixXd result = (inner.hessian(w) + decay * MatrixXd::Identity(w.size(), w.size())) * gradient_factor;
    result(1, 0) *= hessian_factor;
    return result;
  }

  MatrixXd hessian_times(const MatrixXd& w, const MatrixXd& direction) const {
    MatrixXd result = (inner.hessian_times(w, direction) + decay * direction) * gradient_factor;
    result(0) *= product_factor;
    return result;
  }

  Traits traits() const {
    Traits own = inner.traits();
    edit(own);
    return own;
  }

  Liar in_span(const MatrixXd& basis) const {
    Liar same = *this;
    same.inner = inner.in_span(basis);
    return same;
  }
};

/// The names of the claims with this finding.
std::string found(const popgrad::LandscapeCheck& check, popgrad::Finding finding) {
  std::string names;
  for (const popgrad::Claim& claim : check.claims) {
    if (claim.finding == finding) names += (names.empty() ? "" : " ") + claim.name;
  }
  return names;
}

template <class Model>
std::string failures(const Model& landscape, const MatrixXd& point) {
  const popgrad::LandscapeCheck check = popgrad::check_landscape(landscape, point);
  const std::string names = found(check, popgrad::Finding::fails);
  CHECK(check.passed == names.empty());
  return names;
}

TEST_CASE("check_landscape catches a derivative that is wrong by a thousandth, in any units") {
  for (const double scale : {1e-30, 1.0, 1e30}) {
    CAPTURE(scale);
    const Liar honest{popgrad::Landscape<double>(scale * support::gaussian(6, 2, 1))};
    const MatrixXd point = scale * support::gaussian(6, 3, 2);
    CHECK(found(popgrad::check_landscape(honest, point), popgrad::Finding::holds) ==
          "gradient hessian hessian_times split_function split_loss in_span");
    const auto with = [&](double Liar::*factor, double value) {
      Liar liar = honest;
      liar.*factor = value;
      return failures(liar, point);
    };
    CHECK(with(&Liar::gradient_factor, 1.001) == "gradient");
    CHECK(with(&Liar::hessian_factor, 1.001) == "hessian");
    CHECK(with(&Liar::product_factor, 1.001) == "hessian_times");
    CHECK(with(&Liar::product_factor, std::nan("")) == "hessian_times");
  }
}

TEST_CASE("check_landscape catches each false trait") {
  const popgrad::Landscape<double> plain(support::gaussian(6, 2, 1));
  const MatrixXd point = support::gaussian(6, 3, 2);
  CHECK(failures(Liar{plain, [](Traits& own) { own.split_scale = 1; }}, point) == "split_function split_loss");
  CHECK(failures(Liar{plain, [](Traits& own) { own.span.conservativeResize(6, 1); }}, point) == "in_span");

  // Two students share a teacher, and can pass weight to each other. With a decay that costs something.
  const MatrixXd shared = plain.teachers() * MatrixXd{{0.5, 0.5, 0}, {0, 0, 1}};
  const auto too_flat = [](Traits& own) {
    own.flat_directions = [](const MatrixXd& /*point*/, double /*tolerance*/) { return popgrad::FlatDirections{0, 7}; };
  };
  CHECK(failures(Liar{plain}, shared).empty());
  CHECK(failures(Liar{plain, too_flat}, shared) == "flat_directions");
  Liar decayed{plain};
  decayed.decay = 0.01;
  CHECK(failures(decayed, popgrad::newton(decayed, shared).point) == "flat_directions split_loss");
}

TEST_CASE("check_landscape catches a false constraint") {
  const popgrad::Landscape<double> plain(support::gaussian(4, 2, 1));
  const MatrixXd point = support::gaussian(4, 2, 2);
  const auto constrained = [&](const std::function<void(MatrixXd&)>& retract, double radius) {
    const auto edit = [&](Traits& own) {
      own = {};
      own.retract = retract;
      own.sphere_radius = radius;
    };
    return failures(Liar{plain, edit}, point);
  };
  // The derivatives are the Euclidean ones, and so belong only to a retraction that does nothing.
  CHECK(constrained([](MatrixXd& /*w*/) {}, 0).empty());
  CHECK(constrained([](MatrixXd& /*w*/) {}, 1) == "retract");
  CHECK(constrained([](MatrixXd& w) { w.colwise().normalize(); }, 1) == "tangent_gradient");
  CHECK_THAT(constrained([](MatrixXd& w) { w *= 0.9; }, 0), support::contains("retract"));
  CHECK(failures(popgrad::on_sphere(plain), point).empty());
}

TEST_CASE("check_landscape says what it cannot test, and lists only what is claimed") {
  const popgrad::Landscape<double> plain(support::gaussian(3, 2, 1));
  MatrixXd point = support::gaussian(3, 2, 2);
  for (const double shrink : {1e-3, 1e-6, 1e-9, 1e-12, 1e-100}) {
    CAPTURE(shrink);
    CHECK(failures(plain, point * Eigen::Vector2d(1, shrink).asDiagonal()).empty());
  }
  point.col(1).setZero();
  const popgrad::LandscapeCheck at_kink = popgrad::check_landscape(plain, point);
  CHECK(found(at_kink, popgrad::Finding::untested) == "gradient hessian hessian_times");
  CHECK_THAT(at_kink.claims[0].reason, support::contains("kink"));

  const support::Quadratic own{Eigen::Vector2d(1, -3), 0.5};
  const popgrad::LandscapeCheck bare = popgrad::check_landscape(own, Eigen::Vector2d(0.3, 2));
  CHECK(bare.claims.size() == 2);
  CHECK(found(bare, popgrad::Finding::holds) == "gradient hessian");
}

TEST_CASE("check_landscape follows its seed, and refuses what makes no sense by name") {
  const popgrad::Landscape<double> plain(support::gaussian(3, 2, 1));
  const MatrixXd point = support::gaussian(3, 2, 2);
  const auto error = [&](std::uint64_t seed) {
    return popgrad::check_landscape(plain, point, {3, seed}).claims[0].error;
  };
  CHECK(error(1) == error(1));
  CHECK(error(1) != error(2));
  CHECK_REFUSED(popgrad::check_landscape(plain, point, {0}), std::invalid_argument, "check_landscape: directions is 0");
  CHECK_REFUSED(popgrad::check_landscape(plain, MatrixXd(3, 0)), std::invalid_argument,
                "check_landscape: point.size() is 0");
  CHECK_REFUSED(popgrad::check_landscape(plain, point.topRows(2)), std::invalid_argument,
                "check_landscape: students.rows()");
  CHECK_REFUSED(popgrad::check_landscape(plain, point / 0.0), std::domain_error, "check_landscape: students(0, 0)");
  CHECK_REFUSED(popgrad::check_landscape(plain, point * 1e200), std::domain_error, "check_landscape: the loss");
}
