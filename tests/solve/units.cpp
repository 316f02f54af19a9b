#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/solve/census.hpp>
#include <popgrad/solve/flow.hpp>

#include "support/catch.hpp"
#include "support/networks.hpp"
#include "support/quadratic.hpp"

using Eigen::MatrixXd;
using popgrad::Kind;
using popgrad::Status;
using support::distance;
using support::gaussian;

namespace {

enum class Change { top_weights, inputs, neurons, both_layers };

/// What the solvers say of one problem, with points in its original units.
struct Findings {
  std::vector<int> names;  ///< kinds, statuses and counts
  MatrixXd points;
};

/// Three students on four teachers, with one part of the problem 2^exponent times as large.
template <class Scalar, class Activation>
Findings findings(Change change, int exponent, unsigned seed) {
  using Points = popgrad::Matrix<Scalar>;
  const bool is_relu = std::is_same_v<Activation, popgrad::Relu>;
  const double factor = std::ldexp(1.0, exponent);
  const bool trains_top = change == Change::both_layers;
  const double top = change == Change::top_weights || trains_top ? factor : 1;
  const double input = change == Change::inputs ? factor : 1;
  const double unit = change == Change::neurons || trains_top ? factor : (is_relu ? 1 : 1 / input);
  // The curvature grows like the square of the output over the parameters.
  const double time = 1 / (top * top * input * input);

  const MatrixXd teachers = MatrixXd::Identity(4, 4) + gaussian(4, 4, seed) / 8;
  const popgrad::Network<Scalar> teacher{(unit * teachers).cast<Scalar>(),
                                         popgrad::Vector<Scalar>::Constant(4, Scalar(top))};
  const popgrad::Network<Scalar> student{{}, popgrad::Vector<Scalar>::Constant(3, Scalar(top))};
  const popgrad::GaussianInputs<Scalar> inputs(
      {}, change == Change::inputs ? Points(Points::Identity(4, 4) * Scalar(input * input)) : Points());
  const popgrad::NetworkLandscape<Scalar> landscape(teacher, Activation{}, {true, trains_top, false}, student,
                                                    {inputs});

  popgrad::CensusOptions options;
  options.runs = 4;
  options.shortcuts = false;
  options.descent.step = time / 2;
  options.descent.max_steps = 20000;
  options.start = [&](Eigen::Index run, std::mt19937_64& /*engine*/) -> MatrixXd {
    MatrixXd start = MatrixXd::Ones(landscape.rows(), 3);
    start.topRows(4) = teachers.leftCols(3) + gaussian(4, 3, seed + 1 + static_cast<unsigned>(run)) / 4;
    return unit * start;
  };
  const Points start = popgrad::census_start(landscape, options, 0);
  const auto run = popgrad::descend(landscape, start, options.descent);
  const auto end = popgrad::classify(landscape, run.point);
  const auto path = popgrad::flow(landscape, start, {3 * time, 1e30 * time});
  Findings found{{static_cast<int>(run.status), static_cast<int>(end.kind), static_cast<int>(path.status),
                  static_cast<int>(popgrad::classify(landscape, start).kind)},
                 MatrixXd(start.rows(), 12)};
  for (const auto& each : popgrad::census(landscape, options).classes) {
    found.names.insert(found.names.end(), {static_cast<int>(each.count), static_cast<int>(each.kind)});
  }
  Points points(start.rows(), 12);
  points << run.point, end.point, path.points.at(0), path.last_point;
  found.points = points.template cast<double>() / unit;
  return found;
}

template <class Scalar, class Activation>
void check_invariance(std::initializer_list<Change> changes) {
  std::mt19937_64 engine(3);
  for (const Change change : changes) {
    const auto seed = static_cast<unsigned>(engine() % 1000);
    const Findings wanted = findings<Scalar, Activation>(change, 0, seed);
    CHECK(wanted.names[0] == static_cast<int>(Status::converged));
    CHECK(wanted.names[1] == static_cast<int>(Kind::local_minimum));
    CHECK(wanted.names[2] == static_cast<int>(Status::completed));
    for (const int exponent :
         {-60, -1 - static_cast<int>(engine() % 40), -5, 7, 1 + static_cast<int>(engine() % 40), 60}) {
      CAPTURE(change, exponent);
      const Findings found = findings<Scalar, Activation>(change, exponent, seed);
      CHECK(found.names == wanted.names);
      CHECK(distance(found.points, wanted.points) <= std::sqrt(std::numeric_limits<Scalar>::epsilon()));
    }
  }
}

popgrad::NetworkLandscape<double> with_top_weights(const MatrixXd& teachers, double top) {
  const Eigen::VectorXd tops = Eigen::VectorXd::Constant(teachers.cols(), top);
  return popgrad::NetworkLandscape<double>({teachers, tops}, popgrad::Relu{}, {}, {{}, tops});
}

}  // namespace

TEMPLATE_TEST_CASE("Rescaling top weights, inputs or ReLU neurons changes no kind, class, status or path", "", double,
                   float) {
  check_invariance<TestType, popgrad::Relu>(
      {Change::top_weights, Change::inputs, Change::neurons, Change::both_layers});
  check_invariance<TestType, popgrad::Erf>({Change::top_weights, Change::inputs});
}

TEST_CASE("Top weights of any size keep a global minimum global and a spurious one spurious") {
  for (const double top : {1e-150, 1e-6, 3.0, 1e6, 1e150}) {
    CAPTURE(top);
    CHECK(popgrad::classify(with_top_weights(MatrixXd::Ones(1, 1), top), MatrixXd{{1.00001}}).kind ==
          Kind::global_minimum);
    CHECK(popgrad::classify(with_top_weights(MatrixXd::Identity(6, 6), top), support::safran_shamir_point()).kind ==
          Kind::spurious_minimum);
  }
}

TEST_CASE("Rescaling each ReLU neuron against its top weight keeps a spurious minimum") {
  const popgrad::NetworkLandscape<double> landscape({MatrixXd::Identity(6, 6)}, popgrad::Relu{}, {true, true, false});
  const Eigen::RowVectorXd tops{{1e-12, 1, 1e9, 3, 1e-5, 1e12}};
  MatrixXd point(7, 6);
  point << support::safran_shamir_point() * tops.cwiseInverse().asDiagonal(), tops;
  const auto found = popgrad::classify(landscape, point);
  CHECK(found.kind == Kind::spurious_minimum);
  CHECK_THAT(found.loss, support::WithinAbs(0.025080581002463, 1e-13));
}

TEST_CASE("A large output bias that cancels, or students that do, make no point global") {
  const support::Network teacher{MatrixXd::Ones(1, 1), {}, {}, 1e7};
  const popgrad::Relu relu;
  const MatrixXd twice{{2.0}};
  CHECK(popgrad::classify(popgrad::NetworkLandscape<double>(teacher, relu, {}, {}, {{}, popgrad::OutputBias::optimal}),
                          twice)
            .kind == Kind::not_critical);
  CHECK(popgrad::classify(popgrad::NetworkLandscape<double>(teacher, relu, {}, {{}, {}, {}, 1e7}), twice).kind ==
        Kind::not_critical);
  const popgrad::NetworkLandscape<double> both({MatrixXd::Ones(1, 1)}, relu, {true, true, false});
  const Kind cancelling = popgrad::classify(both, MatrixXd{{1, 1}, {1e9, -1e9}}).kind;
  CHECK((cancelling == Kind::degenerate || cancelling == Kind::not_critical || cancelling == Kind::saddle));
}

TEST_CASE("Both layers leave a tiny start on time, by the flow and by descent") {
  const popgrad::NetworkLandscape<double> landscape({MatrixXd::Identity(2, 1)}, popgrad::Relu{}, {true, true, false});
  for (const double size : {1e-14, 1e-30, 1e-140}) {
    // With w = a, their product follows the logistic equation, and is ½ at this time.
    const Eigen::Vector3d start(size, 0, size);
    const MatrixXd end = popgrad::flow(landscape, start, {std::log(1 / size / size - 1)}).last_point;
    CHECK_THAT(end(0) * end(2), support::WithinAbs(0.5, 1e-8));
    CHECK(popgrad::descend(landscape, start).loss < 1e-18);
  }
}

TEST_CASE("A user's landscape needs no traits for its loss to have any unit, or to be negative") {
  struct Scaled : support::Quadratic {
    double factor;
    double shift;
    double loss(const MatrixXd& x) const { return factor * (Quadratic::loss(x) + shift); }
    void gradient(const MatrixXd& x, MatrixXd& result) const {
      Quadratic::gradient(x, result);
      result *= factor;
    }
    MatrixXd hessian(const MatrixXd& x) const { return factor * Quadratic::hessian(x); }
  };
  for (const double factor : {1e-30, 1.0, 1e30}) {
    for (const double shift : {0.0, -2.0}) {
      const Scaled landscape{{Eigen::Vector2d(1, 2)}, factor, shift};
      popgrad::DescentOptions options;
      options.step = 0.1 / factor;
      const auto run = popgrad::descend(landscape, Eigen::Vector2d(1, 1), options);
      CHECK(run.status == Status::converged);
      CHECK(run.point.norm() < 1e-10);
      CHECK(popgrad::classify(landscape, run.point).kind == Kind::local_minimum);
      CHECK(popgrad::classify(landscape, Eigen::Vector2d(std::sqrt(2.0), 0)).kind == Kind::not_critical);
    }
  }
}
