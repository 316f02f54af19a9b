#include <boost/math/differentiation/autodiff.hpp>
#include <future>
#include <popgrad/landscape/landscape.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/precise_relu.hpp"

using Eigen::MatrixXd;
using support::distance;
using support::gaussian;

TEST_CASE("Any Eigen expression gives what its value gives") {
  const MatrixXd big = gaussian(7, 7, 1);
  const MatrixXd teachers = gaussian(3, 2, 2);
  const popgrad::Landscape landscape(teachers);
  const auto check = [&](const auto& students) {
    const MatrixXd value = popgrad::detail::to_matrix(students);
    CHECK(popgrad::loss(students, teachers.leftCols(2)) == popgrad::loss(value, teachers));
    CHECK(distance(popgrad::gradient(students, 1 * teachers), popgrad::gradient(value, teachers)) == 0);
    CHECK(distance(landscape.gradient(students), popgrad::gradient(value, teachers)) == 0);
    CHECK(distance(landscape.hessian(students), popgrad::hessian(value, teachers)) == 0);
    CHECK(distance(landscape.hessian_times(students, students), popgrad::hessian_times(value, teachers, value)) == 0);
  };
  check(big.block(1, 2, 3, 4));
  check(big.topRows(3) * big);
  check(Eigen::Matrix<double, 3, 2, Eigen::RowMajor>(big.topLeftCorner<3, 2>()));
  check(Eigen::Map<const MatrixXd, 0, Eigen::Stride<7, 2>>(big.data(), 3, 5));
  check(Eigen::Vector3d(1, -2, 3));
}

TEST_CASE("A row is neurons in one dimension") {
  // On x > 0 the residual is (2 − 1) x, and on x < 0 it is 3 |x|.
  const Eigen::RowVector2d students(2, -3);
  const Eigen::RowVectorXd teacher = Eigen::RowVectorXd::Ones(1);
  CHECK_THAT(popgrad::loss(students, teacher), support::WithinULP(2.5, 4));
  CHECK(distance(popgrad::Landscape<double>(teacher).gradient(students), Eigen::RowVector2d(0.5, -1.5)) < 1e-15);
}

TEST_CASE("The gradient goes into a matrix, a block, a row-major matrix or the students themselves") {
  const MatrixXd students = gaussian(5, 3, 1);
  const popgrad::Landscape<double> landscape(gaussian(5, 4, 2));
  const MatrixXd wanted = support::PreciseRelu(students, landscape.teachers()).gradient();
  MatrixXd resized(1, 9);
  landscape.gradient(students, resized);
  CHECK(distance(resized, wanted) < 1e-14);

  MatrixXd frame = MatrixXd::Zero(7, 5);
  landscape.gradient(students, frame.block(1, 1, 5, 3));
  CHECK(distance(frame.block(1, 1, 5, 3), wanted) < 1e-14);
  CHECK((frame.array() != 0).count() == 15);

  Eigen::Matrix<double, 5, 3, Eigen::RowMajor> by_rows;
  landscape.gradient(students, by_rows);
  CHECK(distance(by_rows, wanted) < 1e-14);

  MatrixXd in_place = students;
  landscape.gradient(in_place, in_place);
  CHECK(distance(in_place, wanted) < 1e-14);
  CHECK_REFUSED(landscape.gradient(students, frame.leftCols(3)), std::invalid_argument,
                "gradient: result is 7 x 3; it must be 5 x 3");
}

TEST_CASE("No students or no teachers is a network that outputs zero") {
  const MatrixXd none(2, 0);
  const Eigen::Vector2d neuron(3, 4);
  CHECK_THAT(popgrad::loss(none, neuron), support::WithinULP(6.25, 4));
  CHECK(popgrad::loss(none, none) == 0);
  CHECK(popgrad::gradient(none, neuron).cols() == 0);
  CHECK(popgrad::hessian(none, neuron).size() == 0);
  CHECK(distance(popgrad::gradient(neuron, none), neuron / 2) < 1e-15);
}

TEMPLATE_TEST_CASE("Each scalar keeps its own digits", "", float, long double, support::Digits100) {
  using std::abs;
  using Precise = support::Digits100;
  const MatrixXd students = gaussian(3, 3, 1).cast<float>().cast<double>();
  const MatrixXd teachers = gaussian(3, 2, 2).cast<float>().cast<double>();
  const support::PreciseRelu precise(students, teachers);
  const popgrad::Matrix<TestType> w = students.cast<TestType>();
  const popgrad::Landscape<TestType> landscape(teachers.cast<TestType>());
  const double scale = students.colwise().norm().sum() + teachers.colwise().norm().sum();
  const auto eps = static_cast<double>(std::numeric_limits<TestType>::epsilon());

  CHECK(static_cast<double>(abs(Precise(landscape.loss(w)) - precise.loss())) <= eps * scale * scale);
  const auto error = [](const TestType* got, const std::vector<Precise>& wanted) {
    Precise sum = 0;
    for (std::size_t n = 0; n < wanted.size(); ++n) sum += abs(Precise(got[n]) - wanted[n]);
    return static_cast<double>(sum);
  };
  CHECK(error(landscape.gradient(w).data(), precise.stacked_gradient()) <= 4 * eps * scale);
  // Differences of the gradient keep two thirds of its 100 digits.
  const double hessian_eps = std::max(eps, 1e-65);
  const popgrad::Matrix<TestType> hessian = landscape.hessian(w);
  for (Eigen::Index n = 0; n < w.size(); ++n) {
    const MatrixXd direction = Eigen::VectorXd::Unit(w.size(), n).reshaped(3, 3);
    const std::vector<Precise> column = precise.stacked_hessian_times(direction, 33);
    CHECK(error(&hessian(0, n), column) <= 4 * hessian_eps * scale);
    CHECK(error(landscape.hessian_times(w, direction.cast<TestType>()).data(), column) <= 4 * hessian_eps * scale);
  }
  // The gradient is homogeneous of degree 1 in all neurons, and each student's pull on it has degree 0 in its own
  // length.
  const popgrad::Landscape<TestType> alone(popgrad::Matrix<TestType>(3, 0));
  const popgrad::Matrix<TestType> euler = alone.hessian_times(w, w) - alone.gradient(w);
  CHECK(static_cast<double>(euler.cwiseAbs().maxCoeff()) <= 64 * eps * scale);
}

TEST_CASE("Autodiff of the pair's overlap gives its pull") {
  using Dual = boost::math::differentiation::autodiff_fvar<double, 1>;
  for (const double theta : {1e-3, 0.7, 2.4, 3.14}) {
    const Dual angle = boost::math::differentiation::make_fvar<double, 1>(theta);
    const auto pair = popgrad::detail::angle_from_chords<Dual>(2 * sin(angle / 2), 2 * cos(angle / 2));
    // Turning e away from f changes the overlap by the pull's component along that motion.
    const double pull = static_cast<double>(popgrad::detail::relu_pull(pair).other);
    CHECK_THAT(popgrad::detail::relu_overlap(pair).derivative(1), support::WithinAbs(-pull * std::sin(theta), 1e-14));
  }
}

TEST_CASE("Bad input is refused with the function, the argument and the value") {
  const MatrixXd good = MatrixXd::Identity(3, 3);
  const popgrad::Landscape<double> landscape(good);
  for (const double value : {std::numeric_limits<double>::quiet_NaN(), std::numeric_limits<double>::infinity()}) {
    MatrixXd bad = good;
    bad(1, 2) = value;
    const std::string is = std::isnan(value) ? "(1, 2) is nan; it must be finite" : "(1, 2) is inf; it must be finite";
    CHECK_REFUSED(popgrad::loss(bad, good), std::domain_error, "loss: students" + is);
    CHECK_REFUSED(popgrad::gradient(bad, good), std::domain_error, "gradient: students" + is);
    CHECK_REFUSED(popgrad::gradient(good, bad), std::domain_error, "gradient: teachers" + is);
    CHECK_REFUSED(popgrad::hessian(good, bad), std::domain_error, "hessian: teachers" + is);
    CHECK_REFUSED(popgrad::hessian_times(good, good, bad), std::domain_error, "hessian_times: direction" + is);
    CHECK_REFUSED(popgrad::Landscape<double>(bad), std::domain_error, "Landscape: teachers" + is);
    for (const MatrixXd& before : {gaussian(3, 3, 1), gaussian(2, 5, 1)}) {
      MatrixXd result = before;
      CHECK_THROWS_AS(landscape.gradient(bad, result), std::domain_error);
      CHECK(distance(result, before) == 0);
    }
  }
  const MatrixXd narrow = MatrixXd::Ones(2, 3);
  CHECK_REFUSED(landscape.loss(narrow), std::invalid_argument,
                "loss: students.rows() is 2; it must equal teachers.rows()");
  CHECK_REFUSED(landscape.gradient(narrow), std::invalid_argument, "gradient: students.rows() is 2");
  CHECK_REFUSED(landscape.hessian_times(good, narrow), std::invalid_argument, "direction is 2 x 3; it must be 3 x 3");
  CHECK_REFUSED(popgrad::gradient(MatrixXd(0, 2), MatrixXd(0, 2)), std::invalid_argument, "it must be at least 1");

  MatrixXd with_zero = good;
  with_zero.col(1).setZero();
  CHECK_REFUSED(landscape.hessian(with_zero), std::domain_error, "hessian: students.col(1) is zero");
  CHECK_REFUSED(landscape.hessian_times(with_zero, good), std::domain_error, "hessian_times: students.col(1) is zero");
}

TEST_CASE("A Hessian too large to hold is refused before its arguments are even evaluated") {
  const auto terabytes = MatrixXd::Ones(1000000, 1000000);
  CHECK_REFUSED(popgrad::hessian(terabytes, terabytes), std::invalid_argument, "Use hessian_times");
}

TEST_CASE("Where the Hessian is refused, its product with a direction matches differences of the gradient") {
  const MatrixXd students = gaussian(150, 120, 1);
  const MatrixXd direction = gaussian(150, 120, 2);
  const popgrad::Landscape<double> landscape(gaussian(150, 30, 3));
  REQUIRE(students.size() > popgrad::max_hessian_size);
  const double h = 1e-4;
  const MatrixXd slope =
      (landscape.gradient(students + h * direction) - landscape.gradient(students - h * direction)) / (2 * h);
  CHECK(distance(landscape.hessian_times(students, direction), slope) < 1e-6);
}

TEST_CASE("Threads that share a landscape get what one thread gets") {
  const popgrad::Landscape<double> landscape(gaussian(9, 14, 1));
  const auto work = [&](int students) {
    MatrixXd point = gaussian(9, students, 2);
    for (int step = 0; step < 300; ++step) point -= 0.01 * landscape.gradient(point);
    return point;
  };
  auto other = std::async(std::launch::async, work, 21);
  const MatrixXd mine = work(13);
  CHECK(distance(other.get(), work(21)) == 0);
  CHECK(distance(mine, work(13)) == 0);
}
