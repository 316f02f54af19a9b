#include <cstdio>
#include <popgrad/landscape/landscape.hpp>

#include "support/catch.hpp"
#include "support/matrices.hpp"
#include "support/precise_relu.hpp"

namespace {

using Eigen::MatrixXd;
using support::distance;
using support::eps;
using support::gaussian;

double sum_of_norms(const MatrixXd& students, const MatrixXd& teachers) {
  return students.colwise().stableNorm().sum() + teachers.colwise().stableNorm().sum();
}

/// One row of the table in docs/accuracy.md: the largest errors over a family of cases, in the units of the promises.
class AccuracyRow {
 public:
  void add_loss(const MatrixXd& students, const MatrixXd& teachers) {
    const support::Digits100 scale = sum_of_norms(students, teachers);
    if (scale > 1e150 || scale < 1e-120) return;
    const double got = popgrad::loss(students, teachers);
    REQUIRE(got >= 0);
    const support::Digits100 wanted = support::PreciseRelu(students, teachers).loss();
    const support::Digits100 error = abs(got - wanted);
    loss_ = std::max(loss_, static_cast<double>(error / (eps * scale * scale)));
    relative_loss_ = std::max(relative_loss_, static_cast<double>(error / (wanted + 1e-51 * scale * scale)));
  }

  void add(const MatrixXd& students, const MatrixXd& teachers) {
    add_loss(students, teachers);
    const support::PreciseRelu precise(students, teachers);
    const double scale = sum_of_norms(students, teachers);
    gradient_ = std::max(gradient_, distance(popgrad::gradient(students, teachers), precise.gradient()) / scale / eps);
    const double shortest = students.colwise().stableNorm().minCoeff();
    if (shortest > 0) add_hessian(students, teachers, precise, eps * (scale / shortest));
  }

  /// The bounds are about four times what was measured, and well inside the promises.
  void check(const char* family, double loss, double relative_loss, double gradient, double hessian) const {
    std::printf("| %s | %.2f | %.0e | %.2f | %.2f |\n", family, loss_, relative_loss_, gradient_, hessian_);
    CAPTURE(family);
    CHECK(loss_ <= loss);
    CHECK(relative_loss_ <= relative_loss);
    CHECK(gradient_ <= gradient);
    CHECK(hessian_ <= hessian);
  }

 private:
  /// A small Hessian is compared whole. Of a large one, three columns are, and its product with a random direction.
  void add_hessian(const MatrixXd& students, const MatrixXd& teachers, const support::PreciseRelu& precise,
                   double unit) {
    const Eigen::Index size = students.size();
    const MatrixXd hessian = popgrad::hessian(students, teachers);
    MatrixXd direction = gaussian(students.rows(), students.cols(), 9);
    direction /= direction.cwiseAbs().sum();
    Eigen::VectorXd product = Eigen::VectorXd::Zero(size);
    for (Eigen::Index n = 0; n < size; n += size <= 12 ? 1 : (size - 1) / 2) {
      const Eigen::VectorXd column = precise.hessian_column(n);
      hessian_ = std::max(hessian_, distance(hessian.col(n), column) / unit);
      product += column * direction(n);
    }
    if (size > 12) product = support::PreciseRelu::rounded(precise.stacked_hessian_times(direction));
    hessian_ = std::max({hessian_, distance(hessian * direction.reshaped(), product) / unit,
                         distance(popgrad::hessian_times(students, teachers, direction).reshaped(), product) / unit});
  }

  double loss_ = 0;
  double relative_loss_ = 0;
  double gradient_ = 0;
  double hessian_ = 0;
};

/// A vector of the given length at an angle to v.
Eigen::VectorXd turned(const Eigen::VectorXd& v, double angle, double length, unsigned seed) {
  const Eigen::VectorXd e = v.normalized();
  Eigen::VectorXd normal = gaussian(v.size(), 1, seed);
  normal = (normal - normal.dot(e) * e).normalized();
  return length * (std::cos(angle) * e + std::sin(angle) * normal);
}

/// Students that would match the teachers exactly, each of whom is split in `parts`, but for noise of the given size.
MatrixXd near_optimum(const MatrixXd& teachers, int parts, double noise, unsigned seed) {
  MatrixXd students(teachers.rows(), teachers.cols() * parts);
  for (Eigen::Index i = 0; i < students.cols(); ++i) {
    students.col(i) = teachers.col(i / parts) * (2.0 * static_cast<double>(i % parts + 1) / (parts * (parts + 1)));
  }
  return students + noise * gaussian(students.rows(), students.cols(), seed);
}

}  // namespace

TEST_CASE("Accuracy: the table of errors holds against 100 digits") {
  std::printf("| Cases | loss, ε S² | loss, relative | gradient, ε S | Hessian, ε S / smallest norm |\n");
  AccuracyRow row;
  for (const auto [d, k, m] :
       {std::array{1, 3, 2}, {2, 2, 2}, {3, 4, 1}, {6, 2, 5}, {20, 20, 20}, {3, 50, 30}, {700, 3, 3}}) {
    row.add(gaussian(d, k, 1), gaussian(d, m, 2));
  }
  row.check("random, d from 1 to 700", 0.3, 2e-15, 0.9, 1.1);

  row = {};
  for (const double angle : support::edge_angles) {
    const MatrixXd teachers = gaussian(3, 2, 3);
    MatrixXd students = gaussian(3, 2, 4);
    students.col(1) = turned(students.col(0), angle, 0.6, 5);
    row.add(students, teachers);
    students.col(1) = turned(teachers.col(0), angle, 1.7, 6);
    row.add(students, teachers);
  }
  row.check("a pair at an angle from 0 to π", 0.3, 2e-15, 0.9, 1.1);

  row = {};
  const Eigen::Vector3d ones(1, 1, 1);
  row.add(ones, ones);
  row.add(ones.replicate(1, 2), -ones);
  row.add((MatrixXd(3, 2) << ones, -ones).finished(), 3 * ones);
  row.add((MatrixXd(3, 2) << ones, 0 * ones).finished(), gaussian(3, 2, 7));
  row.add(gaussian(3, 2, 7), (MatrixXd(3, 2) << ones, 0 * ones).finished());
  row.add(gaussian(3, 2, 7), MatrixXd(3, 0));
  row.add(MatrixXd::Ones(1500, 2), MatrixXd::Constant(1500, 1, 0.3));
  row.check("equal, opposite and zero neurons", 4, 8e-15, 2, 1.1);

  row = {};
  for (const double scale : {1e-300, 1e-200, 1e-100, 1e100, 1e200, 1e306}) {
    MatrixXd students = gaussian(3, 2, 8);
    const MatrixXd teachers = gaussian(3, 2, 9);
    row.add(scale * students, scale * teachers);
    row.add(scale * students, teachers);
    row.add(students, scale * teachers);
    students.col(0) *= scale;
    row.add(students, teachers);
  }
  row.check("entries from 1e-300 to 1e306", 0.6, 2e-15, 1.6, 1.7);

  row = {};
  unsigned seed = 10;
  for (const double noise : {1e-1, 1e-3, 1e-5, 1e-7, 1e-10, 1e-13, 1e-16, 1e-20, 1e-28, 0.0}) {
    MatrixXd close_teachers = gaussian(3, 3, ++seed);
    close_teachers.col(1) = turned(close_teachers.col(0), 1e-5, 2, seed);
    close_teachers.col(2) = turned(close_teachers.col(0), support::pi - 1e-9, 0.5, seed);
    for (const MatrixXd& teachers : {gaussian(4, 3, seed), MatrixXd(MatrixXd::Identity(3, 3)), close_teachers}) {
      for (const int parts : {1, 2, 3}) row.add_loss(near_optimum(teachers, parts, noise, ++seed), teachers);
    }
    // Teachers that sum to zero are matched by their negatives too.
    MatrixXd balanced(2, 3);
    balanced << 1, -0.25, -0.75, 0, 2, -2;
    row.add(near_optimum(-balanced, 1, noise, ++seed), balanced);
    // Two students astride one teacher, where the loss is of third order.
    MatrixXd astride(2, 2);
    astride << 0.5, 0.5, noise, -noise;
    row.add(astride, Eigen::Vector2d(1, 0));
  }
  row.check("from 0.1 to 0 away from a global minimum", 0.25, 1e-10, 0.5, 1);
}

TEST_CASE("Accuracy holds in a million dimensions, where equal entries make rounding errors add up") {
  // Each row of a small problem, repeated n times and divided by √n, is the same problem.
  const int n = 1 << 18;
  const MatrixXd students = gaussian(4, 2, 1);
  const MatrixXd teachers = (MatrixXd(4, 2) << -0.7 * students.col(0), gaussian(4, 1, 2)).finished();
  const auto spread = [](const MatrixXd& small) -> MatrixXd { return small.replicate(n, 1) / 512; };
  const support::PreciseRelu precise(students, teachers);
  const double scale = sum_of_norms(students, teachers);
  CHECK_THAT(popgrad::loss(spread(students), spread(teachers)),
             support::WithinAbs(static_cast<double>(precise.loss()), 16 * eps * scale * scale));
  CHECK(distance(popgrad::gradient(spread(students), spread(teachers)), spread(precise.gradient())) <=
        64 * eps * scale / 512);
}

TEST_CASE("The difference form of the loss stays within its own error bound, and that bound is of use") {
  for (unsigned seed = 0; seed < 180; ++seed) {
    MatrixXd teachers = gaussian(2 + seed % 5, 2 + seed % 4, seed);
    // Lines on either side of the angle below which the quadratic part is not summed apart.
    if (seed >= 90)
      teachers.col(1) = turned(teachers.col(0), std::pow(3.0, -1.0 - seed % 8), seed % 7 < 3 ? -2 : 1, seed + 200);
    const double noise = std::pow(10.0, -static_cast<double>(seed % 15));
    const MatrixXd students = near_optimum(teachers, 1 + static_cast<int>(seed / 30 % 3), noise, seed + 100);
    const auto residual = popgrad::detail::plain_residual<double>(students, teachers);
    const auto wanted = static_cast<double>(support::PreciseRelu(students, teachers).loss());
    popgrad::detail::DifferenceLoss<double> difference(residual);
    const auto estimate = difference.estimate();
    difference.refine(residual);
    const auto refined = difference.estimate();
    CAPTURE(seed);
    CHECK(std::abs(estimate.value - wanted) <= estimate.error);
    CHECK(std::abs(refined.value - wanted) <= refined.error);
    if (seed < 90) CHECK(estimate.error <= 1e-10 * wanted);
  }
}

TEST_CASE("Where students share each teacher and the loss is of third order, the difference form still serves") {
  for (const MatrixXd& teachers : {MatrixXd(MatrixXd::Identity(8, 8)), gaussian(5, 8, 1)}) {
    for (int digits = 2; digits <= 18; ++digits) {
      const MatrixXd apart = std::pow(10.0, -digits) * gaussian(teachers.rows(), 8, digits);
      MatrixXd students(teachers.rows(), 16);
      students << 0.25 * teachers + apart, 0.75 * teachers - apart;
      const auto residual = popgrad::detail::plain_residual<double>(students, teachers);
      const auto wanted = static_cast<double>(support::PreciseRelu(students, teachers).loss());
      popgrad::detail::DifferenceLoss<double> difference(residual);
      if (digits > 7) difference.refine(residual);
      const auto estimate = difference.estimate();
      CAPTURE(digits, wanted);
      CHECK(std::abs(estimate.value - wanted) <= estimate.error);
      CHECK(estimate.error <= 1e-9 * wanted + 1e-60);
    }
  }
}

TEST_CASE("At the very ends of the range the results are right or infinite, and never NaN") {
  const double huge = std::numeric_limits<double>::max();
  const MatrixXd students = gaussian(4, 3, 1) / 4;
  const MatrixXd teachers = students + gaussian(4, 3, 2) / 100;
  CHECK(distance(popgrad::gradient(huge * students, huge * teachers) / huge, popgrad::gradient(students, teachers)) <
        1e-14);
  CHECK(distance(popgrad::hessian(huge * students, huge * teachers), popgrad::hessian(students, teachers)) < 1e-13);
  CHECK(std::isinf(popgrad::loss(huge * students, huge * teachers)));
  CHECK(popgrad::loss(huge * students, huge * students) == 0);

  // A subnormal student still has a direction.
  const Eigen::Vector2d faint(0, 5e-324);
  const Eigen::Vector2d teacher(1, 0);
  CHECK(distance(popgrad::gradient(faint, teacher), Eigen::Vector2d(-0.25, -0.5 / support::pi)) < 4 * eps);
  CHECK(distance(popgrad::hessian(faint, faint), MatrixXd::Identity(2, 2) / 2) < eps);
}
