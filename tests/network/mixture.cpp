#include "popgrad/landscape/mixture.hpp"
#include "popgrad/landscape/network_landscape.hpp"
#include "popgrad/landscape/polynomial_teacher.hpp"
#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/monte_carlo.hpp"

TEST_CASE("The loss of a mixture of two labelled clusters is that of their samples") {
  using Task = popgrad::NetworkLandscape<double>;
  const Eigen::VectorXd centre{{1, -0.5}};
  const Eigen::VectorXd variances{{0.3, 2}};
  const auto cluster = [&](double label) {
    return Task({Eigen::MatrixXd(2, 0), {}, {}, label}, popgrad::Relu(), {true, true, false}, {},
                {{label * centre, {}, variances}});
  };
  const auto mixed = popgrad::mixture({cluster(1), cluster(-1)}, {{0.25, 0.75}, {1, 0}});
  const Eigen::MatrixXd point = support::gaussian(4, 3, 1);
  const support::Estimate sampled = support::gaussian_mean(2, 20000, 2, [&](const Eigen::VectorXd& normals) {
    const auto square = [&](double label, Eigen::Index row) {
      const Eigen::VectorXd x = label * centre + variances.cwiseSqrt().cwiseProduct(normals);
      return std::pow(point.row(row).dot((point.topRows(2).transpose() * x).cwiseMax(0)) - label, 2);
    };
    return Eigen::VectorXd::Constant(1, (0.25 * square(1, 3) + 0.75 * square(-1, 2)) / 2).eval();
  });
  CHECK(sampled.standard_errors_from(Eigen::VectorXd::Constant(1, mixed.loss(point))) <
        support::allowed_standard_errors);
}

TEST_CASE("The terms of a polynomial target are orthogonal, each with the mean square Π nᵢ!") {
  const auto target = popgrad::polynomial_teacher({{{1}, 1.0}, {{1, 1}, 2.0}, {{0, 3, 2}, 0.5}}, 4);
  popgrad::NetworkOptions<double> options;
  options.teacher_activation = target.activation;
  const popgrad::NetworkLandscape<double> landscape(target.teacher, popgrad::Relu(), {}, {}, options);
  CHECK_THAT(landscape.loss(Eigen::MatrixXd::Zero(4, 1)), support::WithinRel((1 + 4 + 0.25 * 12) / 2, 1e-12));
}
