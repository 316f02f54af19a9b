#include "popgrad/symmetry/find_blocks.hpp"

#include <numeric>

#include "support/block_points.hpp"
#include "support/catch.hpp"

namespace {

Eigen::MatrixXd reordered(const Eigen::MatrixXd& matrix, const std::vector<Eigen::Index>& rows,
                          const std::vector<Eigen::Index>& columns) {
  return matrix(rows, columns);
}

/// Rows and columns each in an order of their own.
Eigen::MatrixXd shuffled(const Eigen::MatrixXd& matrix, unsigned seed) {
  std::mt19937 engine(seed);
  std::vector<Eigen::Index> rows(matrix.rows());
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<Eigen::Index> columns = rows;
  std::shuffle(rows.begin(), rows.end(), engine);
  std::shuffle(columns.begin(), columns.end(), engine);
  return reordered(matrix, rows, columns);
}

/// Checks that the form has the given sizes, in any order, and says truly how it fits.
void check_form(const Eigen::MatrixXd& students, const std::vector<Eigen::Index>& sizes, double noise) {
  const auto form = popgrad::find_blocks(students);
  std::vector<Eigen::Index> all(students.rows());
  std::iota(all.begin(), all.end(), 0);
  CAPTURE(sizes, form.point.sizes);
  CHECK(std::is_permutation(sizes.begin(), sizes.end(), form.point.sizes.begin(), form.point.sizes.end()));
  REQUIRE(std::is_permutation(all.begin(), all.end(), form.rows.begin(), form.rows.end()));
  REQUIRE(std::is_permutation(all.begin(), all.end(), form.columns.begin(), form.columns.end()));
  CHECK(support::distance(to_dense(form.point), reordered(students, form.rows, form.columns)) == form.deviation);
  CHECK(form.deviation <= 2 * noise);
}

/// A number that counts the subtractions by which entries are compared.
struct Counted {
  static inline long subtractions = 0;
  double value = 0;

  Counted() = default;
  explicit Counted(double number) : value(number) {}
  friend Counted operator-(Counted a, Counted b) {
    ++subtractions;
    return Counted(a.value - b.value);
  }
  friend bool operator<(Counted a, Counted b) { return a.value < b.value; }
  friend bool operator<=(Counted a, Counted b) { return a.value <= b.value; }
  friend bool operator>=(Counted a, Counted b) { return a.value >= b.value; }
  friend Counted abs(Counted a) { return Counted(std::abs(a.value)); }
};

}  // namespace

TEST_CASE("The groups of a point are found in any order of its rows and columns, and through noise") {
  unsigned seed = 0;
  for (const std::vector<Eigen::Index>& sizes :
       {std::vector<Eigen::Index>{1}, {2}, {3}, {1, 1, 1, 1}, {2, 2}, {5, 1}, {1, 2, 3}, {4, 1, 4, 2, 1}, {40, 60}}) {
    for (const double noise : {0.0, 0.0, 0.0, 1e-7}) {
      const Eigen::MatrixXd exact = to_dense(support::random_block_point(sizes, ++seed));
      const Eigen::MatrixXd wobble = support::gaussian(exact.rows(), exact.rows(), seed).array().sin();
      check_form(shuffled(exact + noise * wobble, seed), sizes, noise);
    }
  }
}

TEST_CASE("Equal neurons form a group, and so do groups that differ in nothing") {
  check_form(Eigen::MatrixXd::Constant(4, 4, 0.3), {4}, 0);
  check_form(shuffled(to_dense(support::identity_blocks({2, 3})), 1), {5}, 0);
  support::BlockPoint point = support::random_block_point({3, 4, 2, 1}, 2);
  point.within(1) = point.blocks(1, 1);
  point.within(2) = point.blocks(2, 2);
  check_form(shuffled(to_dense(point), 3), {3, 4, 2, 1}, 0);
}

TEST_CASE("Two neurons that are each other's exchange are no group if a third tells them apart") {
  check_form(Eigen::MatrixXd{{1, 2, 5}, {2, 1, 6}, {3, 3, 7}}, {1, 1, 1}, 0);
}

TEST_CASE("The matrix of Safran and Shamir gives back its block point") {
  const auto form = popgrad::find_blocks(support::safran_shamir_point());
  const support::BlockPoint expected = support::safran_shamir_blocks();
  CHECK(form.point.sizes == expected.sizes);
  CHECK(support::distance(form.point.blocks, expected.blocks) == 0);
  CHECK(support::distance(form.point.within, expected.within) == 0);
  CHECK(form.rows == std::vector<Eigen::Index>{0, 1, 2, 3, 4, 5});
}

TEST_CASE("Any tolerance gives a block form whose deviation is true") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    const Eigen::MatrixXd students = support::gaussian(5, 5, seed);
    const auto form = popgrad::find_blocks(students, 0.5 + seed / 100.0);
    REQUIRE(form.rows.size() == 5);
    CHECK(support::distance(to_dense(form.point), reordered(students, form.rows, form.columns)) == form.deviation);
  }
}

TEST_CASE("The differences of two columns are those that a scan finds, at any tolerance") {
  for (unsigned seed = 0; seed < 100; ++seed) {
    const Eigen::MatrixXd noise = support::gaussian(1 + seed % 23, 6, seed);
    const Eigen::MatrixXd lines = (noise.array().abs() > 1.5).select(noise, noise / 10);
    const double tolerance = seed % 5 / 8.0;
    const popgrad::detail::LineComparison<double> comparison(lines, tolerance);
    for (Eigen::Index j = 0; j < lines.cols(); ++j) {
      std::vector<Eigen::Index> scanned;
      for (Eigen::Index t = 0; t < lines.rows() && scanned.size() < 3; ++t) {
        if (std::abs(lines(t, 0) - lines(t, j)) > tolerance) scanned.push_back(t);
      }
      CHECK(comparison.differences(0, j, 3) == scanned);
    }
  }
}

TEST_CASE("The extremes of two columns agree if one is a permutation of the other, to within the tolerance") {
  const Eigen::MatrixXd lines{{1, 3.25, 1, 0}, {2, 0.75, 2, 2}, {3, 2, 4, 3}};
  const popgrad::detail::LineComparison<double> comparison(lines, 0.25);
  CHECK(comparison.extremes_agree(0, 1));
  CHECK_FALSE(comparison.extremes_agree(0, 2));
  CHECK_FALSE(comparison.extremes_agree(0, 3));
}

TEST_CASE("Without symmetry, twice the width takes about four times the subtractions, and not eight") {
  const auto subtractions = [](Eigen::Index k, int pattern) {
    popgrad::Matrix<Counted> students(k, k);
    const Eigen::MatrixXd noise = 1e-7 * support::gaussian(k, k, 1).array().sin();
    for (Eigen::Index i = 0; i < k; ++i) {
      for (Eigen::Index t = 0; t < k; ++t) {
        // A diagonal of distinct entries, a band, the diagonal on top of two constant blocks, and the diagonal under a
        // row that gives all columns the same extremes.
        const double diagonal = t == i ? static_cast<double>(i + 2) : 0;
        const std::array<double, 4> entries{diagonal, t == i || t == i + 1 ? 1.0 : 0,
                                            diagonal + (t % 2 == i % 2 ? 1 : 0), t == 0 ? 1000 : diagonal};
        students(t, i) = Counted(entries.at(pattern) + noise(t, i));
      }
    }
    Counted::subtractions = 0;
    const popgrad::detail::MatrixView<Counted> view = students;
    CHECK(popgrad::detail::GroupFinder<Counted>(view, Counted(1e-6)).groups().size() == static_cast<std::size_t>(k));
    return static_cast<double>(Counted::subtractions);
  };
  for (const int pattern : {0, 1, 2, 3}) CHECK(subtractions(128, pattern) < 4.5 * subtractions(64, pattern));
}

TEST_CASE("find_blocks refuses what is not a square of numbers") {
  CHECK_REFUSED(popgrad::find_blocks(Eigen::MatrixXd::Ones(3, 4)), std::invalid_argument, "students is 3 x 4");
  CHECK_REFUSED(popgrad::find_blocks(Eigen::MatrixXd()), std::invalid_argument, "students.rows() is 0");
  CHECK_REFUSED(popgrad::find_blocks(Eigen::MatrixXd::Ones(3, 3), -1), std::invalid_argument, "tolerance is -1");
  CHECK_REFUSED(popgrad::find_blocks(Eigen::MatrixXd::Constant(2, 2, HUGE_VAL)), std::domain_error, "is inf");
}
