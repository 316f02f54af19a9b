#include "popgrad/kernel/polynomial.hpp"
#include "popgrad/landscape/network_landscape.hpp"
#include "popgrad/solve/census.hpp"
#include "popgrad/solve/flow.hpp"
#include "support/catch.hpp"
#include "support/networks.hpp"

namespace {

constexpr popgrad::Trained both_layers{true, true, false};
constexpr popgrad::Trained everything{true, true, true};

Eigen::Index zero_eigenvalues(const popgrad::Classification<double>& found) {
  return (found.eigenvalues.array().abs() < 1e-8).count();
}

popgrad::Classification<double> end_of_descent(const popgrad::NetworkLandscape<double>& landscape,
                                               const support::Network& student) {
  const auto end = popgrad::descend(landscape, landscape.parameters(student));
  REQUIRE(end.status == popgrad::Status::converged);
  return popgrad::classify(landscape, end.point);
}

}  // namespace

TEST_CASE("Descent on all parameters finds a teacher from nearby, and classify calls that global") {
  const support::Activation sigma =
      GENERATE(from_range(support::activations_of(popgrad::Relu{}, popgrad::Abs{}, popgrad::Erf{}, popgrad::Gelu{})));
  CAPTURE(sigma.any.name);
  const support::Network teacher{2 * Eigen::MatrixXd::Identity(3, 2), Eigen::Vector2d(1, -1.5),
                                 Eigen::Vector2d(0.3, -0.5)};
  const auto student = support::unstacked<double>(support::stacked(teacher) + 0.1 * support::gaussian(5, 2, 1));
  const popgrad::NetworkLandscape landscape(teacher, sigma.any, everything);
  const auto found = end_of_descent(landscape, student);
  CHECK(found.kind == popgrad::Kind::global_minimum);
  const Eigen::Vector3d x(0.4, 0.9, -1);
  CHECK_THAT(support::output(landscape.network(found.point), sigma.plain, x),
             support::WithinAbs(support::output(teacher, sigma.plain, x), 1e-8));
}

TEST_CASE("Training only the top weights is least squares, also at a zero neuron") {
  const support::Network teacher{Eigen::MatrixXd::Identity(3, 2), Eigen::Vector2d(2, -0.5), Eigen::Vector2d(0.3, -0.5)};
  support::Network student{Eigen::MatrixXd::Zero(3, 3), {}, Eigen::VectorXd::Zero(3)};
  student.weights.leftCols(2) = teacher.weights;
  student.biases.head(2) = teacher.biases;
  const auto found =
      end_of_descent(popgrad::NetworkLandscape(teacher, popgrad::Relu{}, {false, true, false}, student), student);
  CHECK(found.kind == popgrad::Kind::global_minimum);
  CHECK(support::distance(found.point.leftCols(2), teacher.top.transpose()) < 1e-8);
}

TEST_CASE("Rescaling a ReLU neuron against its top weight is a flat direction, not a degeneracy") {
  const support::Network teacher{Eigen::MatrixXd::Identity(6, 6)};
  const popgrad::NetworkLandscape landscape(teacher, popgrad::Relu{}, both_layers);
  const auto found = popgrad::classify(landscape, landscape.parameters({support::safran_shamir_point()}));
  CHECK(found.kind == popgrad::Kind::spurious_minimum);
  CHECK(zero_eigenvalues(found) == 6);
  CHECK_THAT(found.loss, support::WithinAbs(0.025080581002463, 1e-13));
}

TEST_CASE("With biases too, ReLU has one flat direction a neuron, and Erf has none") {
  const support::Network teacher{Eigen::Matrix2d::Identity(), {}, Eigen::Vector2d(0.3, -0.2)};
  const support::Network student{Eigen::Vector2d(1, 0.8)};
  const auto relu = end_of_descent(popgrad::NetworkLandscape(teacher, popgrad::Relu{}, everything), student);
  CHECK(relu.kind == popgrad::Kind::local_minimum);
  CHECK(zero_eigenvalues(relu) == 1);
  const auto erf = end_of_descent(popgrad::NetworkLandscape(teacher, popgrad::Erf{}, everything), student);
  CHECK(erf.kind == popgrad::Kind::local_minimum);
  CHECK(zero_eigenvalues(erf) == 0);
}

TEST_CASE("Weights that a singular covariance hides are flat directions") {
  const support::Network teacher{Eigen::MatrixXd::Identity(4, 2)};
  const support::Network student{Eigen::Vector4d(1, 0.8, 0.1, 0.2)};
  const Eigen::MatrixXd covariance = Eigen::Vector4d(1, 2, 0, 0).asDiagonal();
  // A mean outside the covariance's range makes one of the hidden weights a bias.
  for (const auto& [mean, flat] : {std::pair{Eigen::Vector4d(0.2, 0, 0, 0), 2}, {Eigen::Vector4d(0, 0, 1, 0), 1}}) {
    const auto found =
        end_of_descent(popgrad::NetworkLandscape(teacher, popgrad::Relu{}, {}, {}, {{mean, covariance}}), student);
    CHECK(found.kind == popgrad::Kind::local_minimum);
    CHECK(zero_eigenvalues(found) == flat);
  }
}

TEST_CASE("A dead ReLU neuron is degenerate, a zero one is nonsmooth, and a zero Erf network is a saddle") {
  const support::Network teacher{Eigen::Vector2d(1, 0)};
  const popgrad::NetworkLandscape relu(teacher, popgrad::Relu{}, everything);
  CHECK(popgrad::classify(relu, Eigen::Vector4d(0, 0, 1, -30)).kind == popgrad::Kind::degenerate);
  for (const double bias : {-8.0, -12.0, -30.0}) {
    CAPTURE(bias);
    CHECK(popgrad::classify(relu, Eigen::Vector4d(0.6, 0.8, 1, bias)).kind == popgrad::Kind::degenerate);
  }
  CHECK(popgrad::classify(relu, Eigen::Vector4d(0, 0, 1, 0)).kind == popgrad::Kind::nonsmooth);
  const popgrad::NetworkLandscape erf(teacher, popgrad::Erf{}, everything);
  CHECK(popgrad::classify(erf, Eigen::Vector4d::Zero()).kind == popgrad::Kind::saddle);
}

TEST_CASE("Zero loss counts as attainable only if what is fixed lets the student copy the teacher") {
  const auto attainable = [](const popgrad::NetworkLandscape<double>& landscape, Eigen::Index students) {
    return landscape.traits().reaches_zero_loss(students);
  };
  const support::Network teacher{Eigen::Matrix2d::Identity(), Eigen::Vector2d(2, -1)};
  const support::Network mixed{{}, Eigen::Vector2d(-3, 1)};
  const support::Network positive{{}, Eigen::Vector2d(1, 2)};
  CHECK(attainable(popgrad::NetworkLandscape(teacher, popgrad::Relu{}, {}, mixed), 2));
  CHECK_FALSE(attainable(popgrad::NetworkLandscape(teacher, popgrad::Relu{}, {}, positive), 2));
  CHECK(attainable(popgrad::NetworkLandscape(teacher, popgrad::Erf{}, {}, positive), 2));
  CHECK_FALSE(attainable(popgrad::NetworkLandscape(teacher, popgrad::Erf{}, {}, mixed), 2));
  CHECK(attainable(popgrad::NetworkLandscape(teacher, popgrad::Gelu{}, both_layers), 3));
  CHECK_FALSE(attainable(popgrad::NetworkLandscape(teacher, popgrad::Gelu{}, both_layers), 1));

  const support::Network plain{Eigen::Matrix2d::Identity()};
  CHECK(attainable(popgrad::NetworkLandscape(plain, popgrad::Gelu{}), 3));
  CHECK_FALSE(attainable(popgrad::NetworkLandscape(plain, popgrad::Softplus{}), 3));
  // σ(−z) = 1 − σ(z), and only an optimal output bias makes up for the 1.
  CHECK_FALSE(attainable(popgrad::NetworkLandscape(teacher, popgrad::Sigmoid{}, {}, positive), 2));
  CHECK(attainable(
      popgrad::NetworkLandscape(teacher, popgrad::Sigmoid{}, {}, positive, {{}, popgrad::OutputBias::optimal}), 2));
  const support::Network biased{Eigen::Matrix2d::Identity(), {}, Eigen::Vector2d(1, 0)};
  CHECK_FALSE(attainable(popgrad::NetworkLandscape(biased, popgrad::Relu{}, both_layers), 2));
  CHECK(attainable(popgrad::NetworkLandscape(biased, popgrad::Relu{}, everything), 2));
}

TEST_CASE("The flow conserves each ReLU neuron's squared weights and bias less its squared top weight") {
  const support::Network student = support::random_network(3, 4, 3);
  const support::Network teacher = support::random_network(3, 2, 4);
  const auto drift = [&](const auto& activation) {
    const popgrad::NetworkLandscape landscape(teacher, activation, everything);
    const auto balance = [&](const Eigen::MatrixXd& point) -> Eigen::MatrixXd {
      return point.colwise().squaredNorm() - 2 * point.row(3).cwiseAbs2();
    };
    const Eigen::MatrixXd start = landscape.parameters(student);
    const auto path = popgrad::flow(landscape, start, {0.5, 5, 50});
    REQUIRE(path.points.size() == 3);
    CHECK(landscape.loss(path.points[2]) < landscape.loss(start) / 10);
    double largest = 0;
    for (const auto& point : path.points)
      largest = std::max(largest, support::distance(balance(point), balance(start)));
    return largest;
  };
  CHECK(drift(popgrad::Relu{}) < 1e-9);
  CHECK(drift(popgrad::LeakyRelu{0.2}) < 1e-9);
  CHECK(drift(popgrad::Gelu{}) > 1e-3);
}

TEST_CASE("The flow of a lone top weight is the exponential of linear regression") {
  const support::Network teacher{Eigen::MatrixXd::Identity(2, 1), Eigen::VectorXd::Constant(1, 3)};
  const popgrad::NetworkLandscape landscape(teacher, popgrad::Erf{}, {false, true, false}, teacher);
  // E erf(z/√2)² = 1/3, since erf(z/√2) is uniform on (−1, 1).
  CHECK_THAT(popgrad::flow(landscape, Eigen::MatrixXd::Zero(1, 1), {2}).points[0](0),
             support::WithinAbs(3 - 3 * std::exp(-2.0 / 3), 1e-10));
}

TEST_CASE("A census of a plain network finds what the plain landscape's does") {
  const Eigen::MatrixXd teachers = Eigen::MatrixXd::Identity(8, 8);
  popgrad::CensusOptions options;
  options.runs = 60;
  options.shortcuts = false;
  options.descent.loss_target = 1e-3;
  const auto plain = popgrad::census(popgrad::Landscape<double>(teachers), options);
  const auto general = popgrad::census(popgrad::NetworkLandscape<double>({teachers}), options);
  CHECK(plain.spurious > 0);
  CHECK(general.spurious == plain.spurious);
  REQUIRE(general.classes.size() == plain.classes.size());
  for (std::size_t n = 0; n < plain.classes.size(); ++n) {
    CHECK(general.classes[n].count == plain.classes[n].count);
    CHECK(general.classes[n].kind == plain.classes[n].kind);
  }
}

TEST_CASE("A census puts ends that differ by a neuron's rescaling or sign in one class") {
  // One student has one best fit, however the start shares out its scale and whichever sign it settles on.
  const support::Network teacher{Eigen::Matrix2d::Identity(), Eigen::Vector2d(1, 0.8), Eigen::Vector2d(0.1, 0)};
  popgrad::CensusOptions options;
  options.students = 1;
  options.runs = 8;
  const auto check = [&](const auto& activation, double side) {
    options.start = [side](Eigen::Index run, std::mt19937_64& /*engine*/) -> Eigen::MatrixXd {
      const double sign = run % 2 == 0 ? 1 : -1;
      const double length = 1 + 0.2 * static_cast<double>(run);
      return Eigen::Vector4d(side == 0 ? length : sign * length, side == 0 ? 0.3 : 0.3 * sign, side < 0 ? sign : 1, 0);
    };
    const auto result = popgrad::census(popgrad::NetworkLandscape(teacher, activation, everything), options);
    REQUIRE(result.classes.size() == 1);
    CHECK(result.classes[0].count == 8);
    CHECK(result.classes[0].kind == popgrad::Kind::local_minimum);
  };
  check(popgrad::Relu{}, 0);
  check(popgrad::Abs{}, 1);
  check(popgrad::Erf{}, -1);
}

TEST_CASE("A census keeps apart ends of equal loss whose top weights differ") {
  // A lone student copies one teacher neuron or the other, and the two have opposite signs.
  const support::Network teacher{Eigen::Matrix2d::Identity(), Eigen::Vector2d(1, -1)};
  popgrad::CensusOptions options;
  options.runs = 2;
  options.start = [](Eigen::Index run, std::mt19937_64& /*engine*/) -> Eigen::MatrixXd {
    return run == 0 ? Eigen::Vector3d(1, 0.1, 1) : Eigen::Vector3d(0.1, 1, -1);
  };
  const auto result = popgrad::census(popgrad::NetworkLandscape(teacher, popgrad::Abs{}, both_layers), options);
  REQUIRE(result.classes.size() == 2);
  CHECK_THAT(result.classes[0].loss, support::WithinRel(result.classes[1].loss, 1e-12));
}

TEST_CASE("A polynomial's parity follows from its coefficients, and joins the classes of w and −w") {
  const support::Network teacher{Eigen::MatrixXd::Identity(2, 1)};
  const auto students_in_form = [&](const popgrad::Hermite& activation, double other_top) {
    const popgrad::NetworkLandscape landscape(teacher, activation, both_layers);
    return landscape.traits()
        .canonical_form(Eigen::Matrix<double, 3, 2>{{0.6, -0.6}, {0.8, -0.8}, {1, other_top}}, 1e-6)
        .students;
  };
  CHECK(students_in_form({0, 1, 0, 1}, 1) == 0);
  CHECK(students_in_form({1, 0, 0, 0, 1, 0}, -1) == 0);
  CHECK(students_in_form({0, 0, 1, 1}, 1) == 2);
  CHECK(students_in_form({0, 0, 1, 1}, -1) == 2);
  CHECK(popgrad::NetworkLandscape(teacher, popgrad::Polynomial{0, 0.5}).traits().description ==
        "Polynomial(0, 0.5), training weights");
}

TEST_CASE("Students that cannot copy a teacher's own activation end in a local minimum, in any dimension and unit") {
  // For ReLU on |z|, the best student keeps one side: J = ½ E relu(−z)² = ¼.
  popgrad::NetworkOptions<double> options;
  options.teacher_activation = popgrad::Abs{};
  for (const double unit : {1.0, 0x1p-200}) {
    const popgrad::NetworkLandscape landscape(support::Network{unit * Eigen::MatrixXd::Identity(40, 1)},
                                              popgrad::Relu{}, {}, {}, options);
    CHECK(landscape.traits().description == "Relu, a teacher with Abs of slope -1, training weights");
    const auto found = popgrad::classify(landscape, (unit * Eigen::VectorXd::Unit(40, 0)).eval());
    CHECK_THAT(found.loss, support::WithinRel(unit * unit / 4, 1e-12));
    CHECK_FALSE(landscape.traits().reaches_zero_loss(1));
  }

  options.teacher_activation = popgrad::Hermite{0, 2, 0, 1};
  const popgrad::NetworkLandscape linear(support::Network{Eigen::MatrixXd::Identity(40, 1)}, popgrad::Polynomial{0, 1},
                                         {}, {}, options);
  popgrad::CensusOptions plan;
  plan.runs = 4;
  const auto census = popgrad::census(linear, plan);
  REQUIRE(census.classes.size() == 1);
  CHECK(census.classes[0].kind == popgrad::Kind::local_minimum);
  CHECK_THAT(census.classes[0].loss, support::WithinRel(3.0, 1e-12));  // ½ E He₃²
}
