#include <popgrad/solve/census.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"

using Eigen::MatrixXd;
using support::gaussian;

namespace {

bool one_class(const MatrixXd& teachers, const MatrixXd& a, const MatrixXd& b) {
  const popgrad::Landscape<double> landscape(teachers);
  const auto fingerprint = [&](const MatrixXd& point) {
    return popgrad::detail::Fingerprint<double>(landscape.traits().canonical_form(point, 1e-4), 1e-4);
  };
  return fingerprint(a).matches(fingerprint(b));
}

/// Student i lies between the teachers i and next[i].
MatrixXd cycles(const std::vector<int>& next) {
  MatrixXd students = MatrixXd::Identity(6, 6);
  for (int i = 0; i < 6; ++i) students(next[i], i) = 0.5;
  return students;
}

}  // namespace

TEST_CASE("Points are one class under each symmetry, and under no other change") {
  const MatrixXd teachers = MatrixXd::Identity(5, 3);
  const MatrixXd students = gaussian(5, 4, 1);
  CHECK(one_class(teachers, students, students.rowwise().reverse()));
  CHECK(one_class(teachers, students, students + 1e-6 * gaussian(5, 4, 2)));
  CHECK_FALSE(one_class(teachers, students, students + 1e-3 * gaussian(5, 4, 2)));

  MatrixXd swapped = students;
  swapped.row(0).swap(swapped.row(2));
  CHECK(one_class(teachers, students, swapped));
  MatrixXd unequal = teachers;
  unequal(0, 0) += 1e-10;
  CHECK(one_class(unequal, students, swapped));
  unequal(0, 0) += 1e-3;
  CHECK_FALSE(one_class(unequal, students, swapped));

  const Eigen::Matrix2d turn = (Eigen::Matrix2d() << 0.6, -0.8, 0.8, 0.6).finished();
  MatrixXd turned = students;
  turned.bottomRows(2) = turn * students.bottomRows(2);
  CHECK(one_class(teachers, students, turned));
  turned.topRows(2) = turn * students.topRows(2);
  CHECK_FALSE(one_class(teachers, students, turned));

  const auto split = [&](int i, double share) {
    MatrixXd wider(5, 5);
    wider << students, share * students.col(i);
    wider.col(i) *= 1 - share;
    return wider;
  };
  CHECK(one_class(teachers, split(0, 0.2), split(0, 0.7)));
  CHECK(one_class(teachers, split(0, 0.2), split(3, 0.5)));
}

TEST_CASE("Equal loss, and equal angles at every neuron, do not make a class") {
  const MatrixXd teachers = MatrixXd::Identity(6, 6);
  const MatrixXd hexagon = cycles({1, 2, 3, 4, 5, 0});
  const MatrixXd triangles = cycles({1, 2, 0, 4, 5, 3});
  CHECK_THAT(popgrad::loss(hexagon, teachers), support::WithinRel(popgrad::loss(triangles, teachers), 1e-13));
  CHECK_FALSE(one_class(teachers, hexagon, triangles));
  CHECK(one_class(teachers, hexagon, cycles({3, 0, 1, 5, 2, 4})));
}
