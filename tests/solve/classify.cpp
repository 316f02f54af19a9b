#include <popgrad/solve/classify.hpp>
#include <popgrad/solve/descend.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/quadratic.hpp"

using Eigen::MatrixXd;
using popgrad::Kind;
using support::distance;
using support::gaussian;

namespace {

/// The same neurons in d dimensions, turned by a fixed rotation.
MatrixXd embedded(const MatrixXd& neurons, Eigen::Index d) {
  MatrixXd padded = MatrixXd::Zero(d, neurons.cols());
  padded.topRows(neurons.rows()) = neurons;
  const Eigen::VectorXd mirror = gaussian(d, 1, 77).normalized();
  return padded - 2 * mirror * (mirror.transpose() * padded);
}

MatrixXd with_split_student(const MatrixXd& students, Eigen::Index i, double share) {
  MatrixXd wider(students.rows(), students.cols() + 1);
  wider << students, share * students.col(i);
  wider.col(i) *= 1 - share;
  return wider;
}

popgrad::Classification<double> classified(const MatrixXd& students, const MatrixXd& teachers) {
  return popgrad::classify(popgrad::Landscape<double>(teachers), students);
}

}  // namespace

TEST_CASE("Safran and Shamir's point is a spurious minimum, typed to any number of digits and at any scale") {
  for (const double digits : {1e3, 1e6}) {
    for (const double scale : {1.0, 1e-200, 1e200}) {
      const MatrixXd typed = (support::safran_shamir_point() * digits).array().round() / digits;
      const auto found = classified(scale * typed, scale * MatrixXd::Identity(6, 6));
      CHECK(found.kind == Kind::spurious_minimum);
      CHECK_THAT(found.eigenvalues(0), support::WithinAbs(0.0047003547036, 1e-12));
      if (scale == 1) CHECK_THAT(found.loss, support::WithinAbs(0.025080581002463, 1e-14));
    }
  }
}

TEST_CASE("The teacher is a global minimum whose smallest eigenvalue is tenfold at k = 5") {
  const auto found = classified(MatrixXd::Identity(5, 5) + 1e-3 * gaussian(5, 5, 1), MatrixXd::Identity(5, 5));
  CHECK(found.kind == Kind::global_minimum);
  CHECK(((found.eigenvalues.array() - (0.25 - 0.5 / support::pi)).abs() < 1e-12).count() == 10);
}

TEST_CASE("A teacher split between two students is a global minimum, although it is degenerate") {
  const MatrixXd teachers = gaussian(4, 3, 1);
  CHECK(classified(with_split_student(teachers, 1, 0.3), teachers).kind == Kind::global_minimum);
  CHECK(classified(with_split_student(teachers, 1, 0.3) + 1e-3 * gaussian(4, 4, 2), teachers).kind ==
        Kind::global_minimum);
}

TEST_CASE("Theorem 7's saddle has d positive, K - 1 zero and (K - 1)(d - 1) negative eigenvalues in any dimension") {
  const int k = 4;
  const double x = (std::sqrt(k - 1.0) - std::acos(1 / std::sqrt(k)) + support::pi) / (support::pi * k);
  for (const int d : {4, 6, 40}) {
    const auto found = classified(embedded(MatrixXd::Constant(k, k, x), d), embedded(MatrixXd::Identity(k, k), d));
    CHECK(found.kind == Kind::saddle);
    CHECK((found.eigenvalues.array() > 1e-9).count() == d);
    CHECK((found.eigenvalues.array() < -1e-9).count() == (k - 1) * (d - 1));
  }
}

TEST_CASE("The spectrum found in the span of the neurons is that of the whole Hessian") {
  const MatrixXd students = gaussian(11, 3, 1);
  const MatrixXd teachers = gaussian(11, 2, 2);
  const auto found = classified(students, teachers);
  CHECK(found.kind == Kind::not_critical);
  CHECK(distance(found.point, students) == 0);
  CHECK(distance(found.eigenvalues, popgrad::detail::symmetric_eigenvalues(popgrad::hessian(students, teachers))) <
        1e-13);
}

TEST_CASE("One student between two teachers is a local minimum, also in 100000 dimensions") {
  const MatrixXd teachers = embedded(MatrixXd::Identity(2, 2), 100000);
  const popgrad::Landscape<double> landscape(teachers);
  const auto found = popgrad::classify(landscape, popgrad::descend(landscape, gaussian(100000, 1, 1) / 300).point);
  CHECK(found.kind == Kind::local_minimum);
  CHECK(found.eigenvalues.size() == 100000);
  // Its length is 2 h(π/4)/π, along the bisector.
  const double length = 2 * (0.75 * support::pi + 1) * std::sqrt(0.5) / support::pi;
  CHECK(distance(found.point, length * teachers.rowwise().sum().normalized()) < 1e-12);
}

TEST_CASE("Eigenvalues that are zero by symmetry change no verdict") {
  SECTION("rotations that fix the teachers") {
    // A student at right angles to the teachers ±v is critical at length 2/π, and gains by leaning either way.
    MatrixXd opposite(1, 2);
    opposite << 1, -1;
    const auto circle = classified(embedded(Eigen::Vector2d(0, 2 / support::pi), 3), embedded(opposite, 3));
    CHECK(circle.kind == Kind::saddle);
    CHECK(popgrad::detail::orbit_dimension<double>(circle.point, embedded(opposite, 3), 1e-6) == 1);
    CHECK((circle.eigenvalues.array().abs() < 1e-9).count() == 1);
  }
  SECTION("parallel students") {
    // In one dimension two positive students serve the positive teacher, and nothing can reach the negative one.
    const auto line = classified(Eigen::RowVector2d(0.3, 0.7), Eigen::RowVector2d(1, -1));
    CHECK(line.kind == Kind::spurious_minimum);
    CHECK_THAT(line.eigenvalues(0), support::WithinAbs(0, 1e-15));
  }
}

TEST_CASE("A spurious minimum with a student split in two is a saddle") {
  // Safran, Yehudai and Shamir (2021) show this of the minima that descent finds.
  const MatrixXd teachers = MatrixXd::Identity(6, 6);
  const MatrixXd minimum = classified(support::safran_shamir_point(), teachers).point;
  for (const double share : {0.5, 1e-4})
    CHECK(classified(with_split_student(minimum, 0, share), teachers).kind == Kind::saddle);
}

TEST_CASE("A zero eigenvalue that no symmetry explains is degenerate, and a small one is not") {
  const Eigen::Vector2d near(1e-3, 1e-3);
  popgrad::ClassifyOptions options;
  options.polish_radius = 10;
  const auto kind = [&](double curvature) {
    return popgrad::classify(support::Quadratic{Eigen::Vector2d(1, curvature), 0}, near, options).kind;
  };
  CHECK(kind(0) == Kind::degenerate);
  CHECK(kind(1e-2) == Kind::local_minimum);
  CHECK(kind(-1e-2) == Kind::saddle);
}

TEST_CASE("A saddle is found among 2050 curvatures of both signs and four orders of magnitude", "[long]") {
  constexpr int n = 2050;
  Eigen::VectorXd curvatures(n);
  for (int i = 0; i < n; ++i) curvatures(i) = (i % 2 == 0 ? 1 : -1) * std::pow(1e-4, static_cast<double>(i) / n);
  popgrad::ClassifyOptions options;
  options.polish_radius = 10;
  const auto found = popgrad::classify(support::Quadratic{curvatures}, Eigen::VectorXd::Constant(n, 1e-5), options);
  CHECK(found.kind == Kind::saddle);
  CHECK(found.point.norm() < 1e-9);
}

TEST_CASE("A student that is zero, or that descent has drawn to zero, is nonsmooth") {
  MatrixXd students = MatrixXd::Identity(3, 3);
  students.col(2).setZero();
  CHECK(classified(students, MatrixXd::Identity(3, 3)).kind == Kind::nonsmooth);

  const popgrad::Landscape<double> landscape(Eigen::RowVectorXd::Ones(1));
  const auto run = popgrad::descend(landscape, -Eigen::RowVectorXd::Ones(1));
  CHECK(popgrad::classify(landscape, run.point).kind == Kind::nonsmooth);
}

TEST_CASE("Polishing keeps within its radius") {
  const MatrixXd teachers = MatrixXd::Identity(3, 3);
  CHECK(classified(1.009 * teachers, teachers).kind == Kind::global_minimum);
  const auto far = classified(1.011 * teachers, teachers);
  CHECK(far.kind == Kind::not_critical);
  CHECK(distance(far.point, 1.011 * teachers) == 0);
}

TEST_CASE("Classification refuses bad options, and a point with too many entries") {
  const popgrad::Landscape<double> landscape(MatrixXd::Identity(200, 200));
  popgrad::ClassifyOptions options;
  options.polish_radius = -1;
  CHECK_REFUSED(popgrad::classify(landscape, gaussian(200, 1, 1), options), std::invalid_argument,
                "classify: polish_radius is -1");
  const popgrad::Landscape<double> huge(MatrixXd::Identity(3000, 3000));
  CHECK_REFUSED(popgrad::classify(huge, huge.teachers()), std::invalid_argument, "classify: students is 3000 x 3000");
}
