#include "popgrad/sgd/gradient_noise.hpp"

#include <boost/math/quadrature/gauss.hpp>

#include "popgrad/landscape/landscape.hpp"
#include "support/catch.hpp"
#include "support/monte_carlo.hpp"
#include "support/sgd.hpp"

namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::Lesson;

template <class Activation>
MatrixXd noise_of(const Lesson& lesson, const Activation& activation, double label_noise,
                  const popgrad::NetworkOptions<double>& options = {}) {
  const popgrad::NetworkLandscape<double> landscape(lesson.teacher, activation, {}, lesson.student, options);
  return popgrad::gradient_noise(landscape, lesson.student.weights, label_noise);
}

/// The trapezoidal rule in the plane, which for an entire integrand converges faster than any power.
MatrixXd noise_on_a_grid(const Lesson& lesson, double label_noise) {
  const double spacing = 0.125;
  MatrixXd sum = MatrixXd::Zero(lesson.student.top.size(), lesson.student.top.size());
  for (int i = -88; i <= 88; ++i) {
    for (int j = -88; j <= 88; ++j) {
      const VectorXd x = spacing * Eigen::Vector2d(i, j);
      sum += lesson.noise(x, label_noise) * (support::bell(x(0)) * support::bell(x(1)) * spacing * spacing);
    }
  }
  return sum;
}

/// For ramps in the plane: between two kinks the integrand is a quadratic form, and E|x|² is 2.
MatrixXd noise_over_arcs(const Lesson& lesson, double label_noise) {
  std::vector<double> kinks{0, support::pi * 2};
  for (const MatrixXd& weights : {lesson.student.weights, lesson.teacher.weights}) {
    for (const auto& neuron : weights.colwise()) {
      for (const double side : {-1, 1}) kinks.push_back(support::pi + std::atan2(side * neuron(0), -side * neuron(1)));
    }
  }
  std::sort(kinks.begin(), kinks.end());
  const Eigen::Index students = lesson.student.top.size();
  MatrixXd sum = MatrixXd::Zero(students, students);
  for (std::size_t arc = 1; arc < kinks.size(); ++arc) {
    for (Eigen::Index n = 0; n < sum.size(); ++n) {
      const auto entry = [&](double angle) {
        return lesson.noise(std::sqrt(2.0) * Eigen::Vector2d(std::cos(angle), std::sin(angle)), label_noise)(n);
      };
      sum(n) += boost::math::quadrature::gauss<double, 15>::integrate(entry, kinks[arc - 1], kinks[arc]);
    }
  }
  return sum / (2 * support::pi);
}

double relative_distance(const MatrixXd& found, const MatrixXd& expected) {
  return support::distance(found, expected) / expected.cwiseAbs().maxCoeff();
}

}  // namespace

TEMPLATE_TEST_CASE("the gradient noise of ramps agrees with sampling", "", SUPPORT_KINKED_ACTIVATIONS) {
  const Lesson lesson{support::without_biases(support::random_network(6, 4, 1)),
                      support::without_biases(support::random_network(6, 3, 2)), support::pointwise(TestType{})};
  const auto sampled = support::gaussian_mean(6, 200'000, 3, [&](const VectorXd& x) { return lesson.noise(x, 0.5); });
  CHECK_AGREES(sampled, noise_of(lesson, TestType{}, 0.5));
  CHECK_DISAGREES(sampled, noise_of(lesson, TestType{}, 0));
}

TEST_CASE("the gradient noise of erf agrees with sampling, on inputs with a mean and a covariance") {
  const Lesson lesson{support::random_network(5, 3, 4), support::random_network(5, 2, 5),
                      support::pointwise(popgrad::Erf{})};
  const VectorXd mean = support::gaussian(5, 1, 6);
  const MatrixXd factor = support::gaussian(5, 4, 7) / 2;
  const auto sampled =
      support::gaussian_mean(4, 100'000, 8, [&](const VectorXd& x) { return lesson.noise(mean + factor * x, 0.3); });
  CHECK_AGREES(sampled, noise_of(lesson, popgrad::Erf{}, 0.3, {{mean, factor * factor.transpose()}}));
  CHECK_DISAGREES(sampled, noise_of(lesson, popgrad::Erf{}, 0.3));
}

TEST_CASE("the gradient noise of erf agrees with quadrature, with and without biases") {
  Lesson lesson{support::random_network(2, 5, 9), support::random_network(2, 3, 10),
                support::pointwise(popgrad::Erf{})};
  lesson.student.weights.col(0) = lesson.teacher.weights.col(0);
  lesson.student.weights.col(1) = -lesson.teacher.weights.col(0);
  lesson.student.weights.col(2).setZero();
  lesson.student.output_bias = 0.4;
  if (GENERATE(false, true)) {
    lesson.student.biases.setZero();
    lesson.teacher.biases.setZero();
  }
  CHECK(relative_distance(noise_of(lesson, popgrad::Erf{}, 0.2), noise_on_a_grid(lesson, 0.2)) < 1e-13);

  const popgrad::NetworkOptions<double> optimal{{}, popgrad::OutputBias::optimal};
  const MatrixXd centred = noise_of(lesson, popgrad::Erf{}, 0.2, optimal);
  lesson.student = popgrad::NetworkLandscape<double>(lesson.teacher, popgrad::Erf{}, {}, lesson.student, optimal)
                       .network(lesson.student.weights);
  CHECK(relative_distance(centred, noise_on_a_grid(lesson, 0.2)) < 1e-13);
}

TEST_CASE("the gradient noise of polynomials agrees with quadrature, also under a teacher of another degree") {
  Lesson lesson{support::random_network(2, 3, 21), support::random_network(2, 2, 22), support::cubic};
  lesson.student.output_bias = 0.4;
  const popgrad::Hermite cubic{0.1, 0.5, -0.3, 0.2};
  CHECK(relative_distance(noise_of(lesson, cubic, 0.2), noise_on_a_grid(lesson, 0.2)) < 1e-12);

  popgrad::NetworkOptions<double> options;
  options.teacher_activation = cubic;
  lesson.activation = support::square;
  CHECK(relative_distance(noise_of(lesson, popgrad::Polynomial{0, 0, 1}, 0.2, options), noise_on_a_grid(lesson, 0.2)) <
        1e-12);
}

TEST_CASE("the gradient noise of erf keeps its digits for tiny weights") {
  const Lesson lesson{support::committee(1e-7 * support::gaussian(2, 3, 19)),
                      support::committee(1e-7 * support::gaussian(2, 2, 20)), support::pointwise(popgrad::Erf{})};
  CHECK(relative_distance(noise_of(lesson, popgrad::Erf{}, 0), noise_on_a_grid(lesson, 0)) < 1e-13);
}

TEMPLATE_TEST_CASE("the gradient noise of ramps keeps its digits for aligned, opposite and coplanar neurons", "",
                   SUPPORT_KINKED_ACTIVATIONS) {
  const MatrixXd turn = MatrixXd(support::gaussian(7, 7, 11).householderQr().householderQ()).leftCols(2);
  for (const double angle : support::edge_angles) {
    const auto at = [](double direction) { return Eigen::Vector2d(std::cos(direction), std::sin(direction)); };
    Lesson lesson{support::without_biases(support::random_network(2, 5, 12)),
                  support::without_biases(support::random_network(2, 3, 13)), support::pointwise(TestType{})};
    lesson.teacher.weights.leftCols(2) << at(0.3), 2 * at(1.4);
    lesson.student.weights << at(0.3 + angle), 0.5 * at(0.3 - 2 * angle), at(1.4 + angle), at(0.3), 0 * at(0);
    const MatrixXd expected = noise_over_arcs(lesson, 0.1);
    CAPTURE(angle);
    CHECK(relative_distance(noise_of(lesson, TestType{}, 0.1), expected) < 1e-13);
    lesson.student.weights = turn * lesson.student.weights;
    lesson.teacher.weights = turn * lesson.teacher.weights;
    CHECK(relative_distance(noise_of(lesson, TestType{}, 0.1), expected) < 1e-13);
  }
}

TEST_CASE("the gradient noise of ramps with biases is that of quadrature, for aligned, opposite and coplanar neurons") {
  struct OwnRamp : popgrad::LeakyRelu {
    std::vector<double> kinks{0};
  };
  Lesson lesson{support::random_network(3, 2, 23), support::random_network(3, 2, 24), {}};
  lesson.student.output_bias = 0.4;
  for (const double distance : {1.0, 1e-3, 1e-9, 0.0}) {
    for (const double side : {1, -2}) {
      lesson.student.weights =
          side * lesson.teacher.weights.col(0).replicate(1, 2) + distance * support::gaussian(3, 2, 25);
      lesson.student.biases =
          VectorXd::Constant(2, side * lesson.teacher.biases(0)) + distance * support::gaussian(2, 1, 26);
      CAPTURE(distance, side);
      CHECK(relative_distance(noise_of(lesson, popgrad::LeakyRelu{0.3}, 0.1), noise_of(lesson, OwnRamp{{0.3}}, 0.1)) <
            1e-8);
    }
  }
}

TEST_CASE("the gradient noise of ReLU does not depend on the order or the frame of nearly dependent neurons") {
  const MatrixXd turn = support::gaussian(6, 6, 14).householderQr().householderQ();
  for (unsigned seed = 0; seed < 64; ++seed) {
    const Eigen::Index rank = 1 + seed % 4;
    MatrixXd neurons = support::gaussian(6, rank, seed) * support::gaussian(rank, 6, seed + 100);
    neurons += std::pow(10.0, -static_cast<int>(seed / 4)) * support::gaussian(6, 6, seed + 200);
    const MatrixXd other = turn * neurons;
    const MatrixXd expected = popgrad::gradient_noise(popgrad::Landscape(neurons.rightCols(2)), neurons.leftCols(4));
    const MatrixXd found =
        popgrad::gradient_noise(popgrad::Landscape(other.rightCols(2)), other.leftCols(4).rowwise().reverse());
    CAPTURE(seed);
    CHECK(support::distance(found.reverse(), expected) < 1e-14 * neurons.squaredNorm());
  }
}

TEST_CASE("the gradient noise is the same in floats, under weight decay and at any scale") {
  const Eigen::MatrixXf teachers = support::gaussian(5, 2, 15).cast<float>();
  const Eigen::MatrixXf students = support::gaussian(5, 3, 16).cast<float>();
  const popgrad::Landscape<double> landscape(teachers.cast<double>());
  const MatrixXd expected = popgrad::gradient_noise(landscape, students.cast<double>());
  CHECK(popgrad::gradient_noise(popgrad::Landscape(teachers), students) == expected);
  CHECK(popgrad::gradient_noise(popgrad::with_weight_decay(landscape, 0.1), students.cast<double>()) == expected);
  for (const double scale : {1e-100, 1e100}) {
    const MatrixXd scaled =
        popgrad::gradient_noise(popgrad::Landscape(scale * landscape.teachers()), scale * students.cast<double>());
    CHECK(relative_distance(scaled / scale / scale, expected) < 1e-14);
  }
  CHECK(popgrad::gradient_noise(landscape, MatrixXd(5, 0)).size() == 0);
}

TEST_CASE("gradient_noise refuses bad arguments by name") {
  const Lesson lesson{support::random_network(3, 2, 17), support::random_network(3, 2, 18), {}};
  CHECK_REFUSED(noise_of(lesson, popgrad::Erf{}, -1), std::invalid_argument, "label_noise is -1");
  const popgrad::Landscape<double> landscape(MatrixXd::Identity(2, 2));
  CHECK_REFUSED(popgrad::gradient_noise(landscape, MatrixXd::Ones(3, 1)), std::invalid_argument, "gradient_noise: ");
  CHECK_REFUSED(popgrad::gradient_noise(landscape, MatrixXd::Constant(2, 1, NAN)), std::domain_error, "finite");
  CHECK_REFUSED(popgrad::gradient_noise(landscape, MatrixXd::Ones(2, 255)), std::invalid_argument, "at most 256");
  CHECK_REFUSED(popgrad::gradient_noise(landscape, MatrixXd::Constant(2, 1, 1e200)), std::domain_error, "overflows");
}
