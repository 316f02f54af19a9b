// A class that derives from a landscape inherits nothing that its own loss makes false.
#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/landscape/weight_decay.hpp>
#include <popgrad/solve/census.hpp>

#include "support/catch.hpp"

using Eigen::MatrixXd;
using popgrad::Kind;

namespace {

using Plain = popgrad::Landscape<double>;

/// J + ‖W‖²/20.
template <class Base>
struct Ridge : Base {
  explicit Ridge(Base base) : Base(std::move(base)) {}

  using Base::gradient;
  double loss(const MatrixXd& w) const { return Base::loss(w) + w.squaredNorm() / 20; }
  void gradient(const MatrixXd& w, MatrixXd& result) const { result = Base::gradient(w) + w / 10; }
};

struct CurvedRidge : Ridge<Plain> {
  using Ridge::Ridge;

  template <class Derived>
  MatrixXd hessian(const Eigen::MatrixBase<Derived>& w) const {
    return Plain::hessian(w) + MatrixXd::Identity(w.size(), w.size()) / 10;
  }
};

struct OnlyLoss : Plain {
  using Plain::Plain;
  double loss(const MatrixXd& w) const { return 2 * Plain::loss(w); }
};

struct Named : Plain {
  using Plain::Plain;
};

}  // namespace

TEST_CASE("A derived class that changes the loss inherits no derivative") {
  const MatrixXd axes = MatrixXd::Identity(2, 2);
  const Plain plain(axes);
  const char* const cause = "inherits that one's hessian";
  CHECK_REFUSED(popgrad::classify(Ridge(plain), axes), std::domain_error, cause);
  CHECK_REFUSED(popgrad::classify(Ridge(popgrad::NetworkLandscape<double>({axes})), axes), std::domain_error, cause);
  CHECK_REFUSED(popgrad::classify(Ridge(popgrad::with_weight_decay(plain, 0.1)), axes), std::domain_error, cause);
  CHECK_REFUSED(popgrad::descend(OnlyLoss(axes), axes), std::domain_error, "inherits that one's gradient");
  CHECK_THROWS_AS(popgrad::detail::problem_of(CurvedRidge(plain)).hessian_times(axes, axes),
                  popgrad::detail::NoProducts);
}

TEST_CASE("A derived class keeps the base's starts, and its claims only if it keeps the loss") {
  const MatrixXd axes = MatrixXd::Identity(2, 2);
  const Plain plain(axes);
  popgrad::CensusOptions options;
  options.runs = 3;
  const auto wanted = popgrad::census(popgrad::with_weight_decay(plain, 0.1), options).classes.at(0);
  const auto found = popgrad::census(CurvedRidge(plain), options).classes.at(0);
  CHECK(found.kind == Kind::local_minimum);
  CHECK_THAT(found.smallest_eigenvalue, support::WithinAbs(wanted.smallest_eigenvalue, 1e-12));

  const auto blind = popgrad::census(Ridge(plain), options);
  CHECK(blind.lowest == 3);
  CHECK(blind.classes.at(0).kind == Kind::unclassified);
  CHECK_THAT(blind.classes.at(0).loss, support::WithinAbs(wanted.loss, 1e-12));

  const Named named(axes);
  CHECK(popgrad::detail::problem_of(named).traits().reaches_zero_loss(2));
  CHECK(popgrad::detail::problem_of(named).hessian_times(axes, axes) == plain.hessian_times(axes, axes));
}
