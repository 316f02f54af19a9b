#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/landscape/weight_decay.hpp>
#include <popgrad/solve/census.hpp>
#include <popgrad/solve/flow.hpp>

#include "support/catch.hpp"
#include "support/networks.hpp"

using Eigen::MatrixXd;
using popgrad::Kind;
using support::distance;
using support::gaussian;

namespace {

template <class Model>
std::vector<std::pair<Eigen::Index, Kind>> counts_and_kinds(const Model& landscape) {
  popgrad::CensusOptions options;
  options.runs = 40;
  std::vector<std::pair<Eigen::Index, Kind>> found;
  for (const auto& each : popgrad::census(landscape, options).classes) found.emplace_back(each.count, each.kind);
  return found;
}

/// A user's wrapper, which multiplies the loss by 4.
struct Quadrupled {
  using Scalar = double;
  popgrad::Landscape<double> inner;

  double loss(const MatrixXd& w) const { return 4 * inner.loss(w); }
  void gradient(const MatrixXd& w, MatrixXd& result) const { result = 4 * inner.gradient(w); }
  MatrixXd hessian(const MatrixXd& w) const { return 4 * inner.hessian(w); }
  popgrad::LandscapeTraits<double> traits() const { return inner.traits(); }
};

struct QuadrupledInSpan : Quadrupled {
  QuadrupledInSpan in_span(const MatrixXd& basis) const { return {{inner.in_span(basis)}}; }
};

/// J = 2 − (v·w)² on the unit sphere, with its Riemannian derivatives.
struct Rayleigh {
  using Scalar = double;
  Eigen::Vector3d v;

  double loss(const MatrixXd& w) const { return 2 - std::pow(v.dot(w.col(0)), 2); }
  void gradient(const MatrixXd& w, MatrixXd& result) const { result = -2 * v.dot(w.col(0)) * tangent(w) * v; }
  MatrixXd hessian(const MatrixXd& w) const {
    const MatrixXd bend = 2 * std::pow(v.dot(w.col(0)), 2) * MatrixXd::Identity(3, 3) - 2 * v * v.transpose();
    return tangent(w) * bend * tangent(w);
  }
  static popgrad::LandscapeTraits<double> traits() {
    popgrad::LandscapeTraits<double> traits;
    traits.retract = [](MatrixXd& w) { w.normalize(); };
    traits.flat_directions = [](const MatrixXd& /*w*/, double /*tolerance*/) { return popgrad::FlatDirections{0, 1}; };
    return traits;
  }
  static MatrixXd tangent(const MatrixXd& w) { return MatrixXd::Identity(3, 3) - w * w.transpose() / w.squaredNorm(); }
};

}  // namespace

TEST_CASE("Weight decay adds its penalty layer by layer, and wrappers nest") {
  const popgrad::NetworkLandscape plain(support::random_network(2, 2, 1), popgrad::Erf{}, {true, true, true});
  const auto decayed = popgrad::with_weight_decay(popgrad::with_weight_decay(plain, {0.1, 0.2, 0.4}), 1);
  const MatrixXd point = gaussian(4, 3, 2);
  const MatrixXd along = gaussian(4, 3, 3);
  const MatrixXd rates = Eigen::Vector4d(1.1, 1.1, 1.2, 1.4).replicate(1, 3);
  CHECK_THAT(decayed.loss(point) - plain.loss(point),
             support::WithinRel(rates.cwiseProduct(point.cwiseAbs2()).sum() / 2, 1e-14));
  CHECK(distance(decayed.gradient(point) - plain.gradient(point), rates.cwiseProduct(point)) < 1e-14);
  CHECK(distance(decayed.hessian(point) - plain.hessian(point), rates.reshaped().asDiagonal()) < 1e-14);
  CHECK(distance(decayed.hessian_times(point, along) - plain.hessian_times(point, along), rates.cwiseProduct(along)) <
        1e-14);
  MatrixXd in_place = point;
  decayed.gradient(in_place, in_place);
  CHECK(in_place == decayed.gradient(point));
  CHECK_REFUSED(popgrad::with_weight_decay(plain, -1), std::invalid_argument, "with_weight_decay: decay is -1");
  CHECK_REFUSED(popgrad::with_weight_decay(plain, {0, NAN, 0}), std::invalid_argument, "decay.top is nan");
}

TEST_CASE("A plain network, and a decay of 0, have the classes of the plain landscape") {
  const MatrixXd teachers = MatrixXd::Identity(10, 10);
  const popgrad::Landscape<double> plain(teachers);
  const auto wanted = counts_and_kinds(plain);
  CHECK(wanted.size() >= 2);
  CHECK(counts_and_kinds(popgrad::with_weight_decay(plain, 0)) == wanted);
  CHECK(counts_and_kinds(popgrad::NetworkLandscape<double>({teachers})) == wanted);
}

TEST_CASE("Under weight decay a ReLU neuron of two layers ends balanced, also in 10000 dimensions") {
  // Along the teacher J = (a w − 1)²/4 + (λ w² + κ a²)/2, so λ w² = κ a² and a w = 1 − 2 √(λκ).
  const popgrad::NetworkLandscape<double> plain({MatrixXd::Identity(10000, 1)}, popgrad::Relu{}, {true, true, false});
  const auto decayed = popgrad::with_weight_decay(plain, {0.01, 0.04, 0});
  MatrixXd start = gaussian(10001, 1, 1) / 100;
  start(0) = start(10000) = 1;
  const auto end = popgrad::classify(decayed, popgrad::descend(decayed, start).point);
  CHECK(end.kind == Kind::local_minimum);
  CHECK(end.eigenvalues.size() == 10001);
  CHECK_THAT(end.point(0), support::WithinAbs(std::sqrt(2 * 0.96), 1e-12));
  CHECK_THAT(end.point(10000), support::WithinAbs(std::sqrt(0.96 / 2), 1e-12));
}

TEST_CASE("Weight decay keeps the flat directions that keep the norms, and the kinks") {
  const popgrad::NetworkLandscape<double> plain({MatrixXd::Identity(2, 1)}, popgrad::Relu{}, {true, true, false});
  const auto decayed = popgrad::with_weight_decay(plain, 0.05);
  const MatrixXd shared{{0.3, std::sqrt(0.81)}, {0, 0}, {0.3, std::sqrt(0.81)}};
  const auto found = popgrad::classify(decayed, shared);
  CHECK(found.kind == Kind::local_minimum);
  CHECK((found.eigenvalues.array().abs() < 1e-9).count() == 1);
  CHECK(decayed.traits().flat_directions(shared, 1e-6).isometric == 1);
  CHECK(decayed.traits().flat_directions(shared, 1e-6).other == 0);

  // A student of the wrong sign dies.
  const auto run = popgrad::descend(decayed, MatrixXd{{1, 0.02}, {0, 0.01}, {1, -0.1}});
  CHECK(run.status == popgrad::Status::converged);
  CHECK(popgrad::classify(decayed, run.point).kind == Kind::local_minimum);
}

TEST_CASE("Every landscape with isotropic inputs takes in the span the steps of the whole space") {
  const int d = 12;
  const support::Network teacher = support::random_network(d, 2, 1);
  const popgrad::GaussianInputs<double> inputs =
      GENERATE(popgrad::GaussianInputs<double>(),
               popgrad::GaussianInputs<double>(gaussian(12, 1, 2) / 3, 2 * MatrixXd::Identity(12, 12)));
  const popgrad::NetworkLandscape<double> plain(teacher, popgrad::Gelu{}, {true, true, true}, {}, {inputs});
  const auto landscape = popgrad::with_weight_decay(plain, {0.1, 0.2, 0.3});
  REQUIRE(landscape.traits().span.rows() == d);
  MatrixXd point = support::stacked(support::random_network(d, 3, 3));

  const Eigen::SelfAdjointEigenSolver<MatrixXd> whole(landscape.hessian(point), Eigen::EigenvaluesOnly);
  CHECK(distance(popgrad::classify(landscape, point).eigenvalues, whole.eigenvalues()) < 1e-12);
  popgrad::DescentOptions options;
  options.max_steps = 10;
  const auto run = popgrad::descend(landscape, point, options);
  for (int n = 0; n < 10; ++n) point -= 0.1 * landscape.gradient(point);
  CHECK(distance(run.point, point) < 1e-13);
  CHECK_THAT(run.gradient_norm, support::WithinRel(landscape.gradient(point).norm(), 1e-12));
}

TEST_CASE("Inputs that are not isotropic have no span") {
  const MatrixXd covariance = MatrixXd::Identity(9, 9) + MatrixXd::Ones(9, 9);
  const popgrad::NetworkLandscape<double> landscape({gaussian(9, 1, 1)}, popgrad::Relu{}, {}, {}, {{{}, covariance}});
  CHECK(landscape.traits().span.rows() == 0);
  CHECK_REFUSED(landscape.in_span(MatrixXd::Identity(9, 3)), std::invalid_argument,
                "in_span: the landscape has no span");
}

TEST_CASE("A user's wrapper keeps the symmetries by its traits, and is never replaced by what it wraps") {
  const popgrad::Landscape<double> plain(MatrixXd::Identity(20, 6));
  MatrixXd point = MatrixXd::Zero(20, 6);
  point.topRows(6) = support::safran_shamir_point();
  for (const auto& found :
       {popgrad::classify(Quadrupled{plain}, point), popgrad::classify(QuadrupledInSpan{{plain}}, point)}) {
    CHECK(found.kind == Kind::spurious_minimum);
    CHECK_THAT(found.loss, support::WithinAbs(4 * 0.025080581002463, 1e-13));
  }
  const MatrixXd tall = MatrixXd::Identity(20000, 1);
  CHECK(popgrad::classify(QuadrupledInSpan{{popgrad::Landscape<double>(tall)}}, tall).eigenvalues.size() == 20000);
}

TEST_CASE("The solvers keep to a constraint that the traits give") {
  const Rayleigh sphere{Eigen::Vector3d::UnitX()};
  const Eigen::Vector3d start(0.1, std::sqrt(0.99), 0);
  // The overlap obeys m′ = 2 m (1 − m²).
  const MatrixXd later = popgrad::flow(sphere, start, {1}).last_point;
  CHECK_THAT(later(0), support::WithinAbs(1 / std::sqrt(1 + 99 * std::exp(-4.0)), 1e-10));
  const auto end = popgrad::classify(sphere, popgrad::descend(sphere, start).point);
  CHECK(end.kind == Kind::local_minimum);
  CHECK(distance(end.point, sphere.v) < 1e-14);
  CHECK(popgrad::classify(sphere, Eigen::Vector3d::UnitY()).kind == Kind::saddle);
}
