#include "popgrad/landscape/landscape.hpp"
#include "popgrad/landscape/network_landscape.hpp"
#include "support/catch.hpp"
#include "support/networks.hpp"

namespace {

/// The error of the tiled product against the sums over pairs in long doubles, in the units of the Hessian's bound:
/// ε S / (smallest student norm), for each unit of the direction's largest entry.
template <class Scalar>
double plain_product_error(const Eigen::MatrixXd& students, const Eigen::MatrixXd& teachers) {
  using Wide = popgrad::Matrix<long double>;
  const popgrad::Matrix<Scalar>& own = students.cast<Scalar>();
  const popgrad::Matrix<Scalar>& other = teachers.cast<Scalar>();
  const popgrad::Matrix<Scalar> direction = support::gaussian(students.rows(), students.cols(), 9).cast<Scalar>();
  const Wide expected =
      popgrad::hessian_times(Wide(own.template cast<long double>()), Wide(other.template cast<long double>()),
                             Wide(direction.template cast<long double>()));
  const popgrad::Matrix<Scalar> found = popgrad::Landscape<Scalar>(other).hessian_times(own, direction);
  CHECK(found == popgrad::hessian_times(own, other, direction));
  const Eigen::VectorXd norms = students.colwise().stableNorm();
  const double unit =
      (norms.sum() + teachers.colwise().stableNorm().sum()) / norms.minCoeff() * direction.cwiseAbs().maxCoeff();
  return support::distance(found.template cast<double>(), expected.cast<double>()) / unit /
         std::numeric_limits<Scalar>::epsilon();
}

}  // namespace

TEMPLATE_TEST_CASE("The tiled Hessian product keeps its digits at every angle, width and scale", "", double, float) {
  for (const Eigen::Index d : {2, 7, 1500}) {
    const Eigen::VectorXd e = support::gaussian(d, 1, 1).normalized();
    Eigen::VectorXd n = support::gaussian(d, 1, 2);
    n = (n - e * e.dot(n)).normalized();
    std::vector<double> angles(support::edge_angles.begin(), support::edge_angles.end());
    angles.insert(angles.end(), {3e-15, 0.249, 0.252});
    for (const double angle : angles) {
      CAPTURE(d, angle);
      Eigen::MatrixXd students(d, 2);
      students << 0.7 * e, 1.3 * (std::cos(angle) * e + std::sin(angle) * n);
      CHECK(plain_product_error<TestType>(students, 0.9 * students.rowwise().reverse()) < 8);
    }
  }
  for (const auto& [d, students, teachers] : {std::tuple{1, 3, 2}, {5, 1, 0}, {20, 25, 7}, {3, 160, 30}}) {
    CAPTURE(d, students, teachers);
    CHECK(plain_product_error<TestType>(support::gaussian(d, students, 3), support::gaussian(d, teachers, 4)) < 8);
  }
  const double range = std::numeric_limits<TestType>::max();
  for (const double scale :
       {std::pow(range, -0.9), std::pow(range, -0.4), std::pow(range, 0.4), std::pow(range, 0.9)}) {
    CAPTURE(scale);
    CHECK(plain_product_error<TestType>(scale * support::gaussian(4, 3, 5), scale * support::gaussian(4, 3, 6)) < 8);
  }
}

TEST_CASE("Without biases the tiled Hessian product is that of the dense Hessian in long doubles") {
  const support::Activation sigma = GENERATE(
      from_range(support::activations_of(popgrad::Relu{}, popgrad::LeakyRelu{}, popgrad::Abs{}, popgrad::Erf{})));
  CAPTURE(sigma.any.name);
  for (const double norm : {1e-6, 1.0, 5.0, 100.0}) {
    for (const bool trains_top : {false, true}) {
      CAPTURE(norm, trains_top);
      support::Network teacher = support::random_network(5, 6, 1);
      support::Network student = support::random_network(5, 14, 2);
      student.weights.col(0) = teacher.weights.col(0);
      student.weights.col(1) = 1e-7 * student.weights.col(1) - teacher.weights.col(1);
      student.top(2) = 0;
      for (support::Network* network : {&student, &teacher}) {
        network->weights *= norm;
        network->biases.setZero();
      }
      const popgrad::Trained trained{true, trains_top, false};
      const popgrad::NetworkLandscape landscape(teacher, sigma.any, trained, student);
      const popgrad::NetworkLandscape wide(support::converted<long double>(teacher), sigma.wide, trained,
                                           support::converted<long double>(student));
      const Eigen::MatrixXd point = landscape.parameters(student);
      const Eigen::MatrixXd direction = support::gaussian(point.rows(), point.cols(), 3);
      const Eigen::VectorXd expected = wide.hessian(point.cast<long double>()).cast<double>() * direction.reshaped();
      // A smooth activation's Hessian has the absolute error ε |w|, and shrinks as its neurons saturate.
      const double saturation = sigma.any.name == "Erf" ? 4 * support::eps * norm : 0;
      CHECK(support::distance(landscape.hessian_times(point, direction).reshaped(), expected) <
            1e-12 * expected.cwiseAbs().maxCoeff() + saturation);
    }
  }
}
