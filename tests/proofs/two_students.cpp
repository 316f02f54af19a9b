// The proofs of examples/two_neurons, and its formulas against the library's, which share no code with them.
#include <Eigen/Eigenvalues>
#include <popgrad/landscape/gradient.hpp>
#include <popgrad/landscape/hessian.hpp>
#include <popgrad/landscape/loss.hpp>
#include <random>

#include "support/catch.hpp"
#include "two_neurons/theorem.hpp"

namespace {

using two_neurons::Bounds;
using two_neurons::half_angle;
using two_neurons::mirror_plane;
using two_neurons::Sloped;
using two_neurons::teachers_plane;

/// Columns at the given angles from the first axis, towards the axis `second`.
Eigen::MatrixXd at_angles(int d, int second, const std::vector<double>& angles) {
  Eigen::MatrixXd columns = Eigen::MatrixXd::Zero(d, static_cast<Eigen::Index>(angles.size()));
  for (Eigen::Index j = 0; j < columns.cols(); ++j) {
    columns(0, j) = std::cos(angles[static_cast<std::size_t>(j)]);
    columns(second, j) = std::sin(angles[static_cast<std::size_t>(j)]);
  }
  return columns;
}

/// The students at the middle of a box, with the norms that solve the radial equations.
Eigen::MatrixXd students_in(two_neurons::Plane plane, const two_neurons::Box& box) {
  const two_neurons::Equations at(plane, box);
  const Bounds& pi = two_neurons::half_turn();
  const double m = box[0].midpoint();
  const double delta = box[1].midpoint();
  Eigen::MatrixXd students = at_angles(3, plane == mirror_plane ? 2 : 1, {delta + m, delta - m});
  students.col(0) *= ((pi * at.t_u - at.h * at.t_v) / (square(pi) - square(at.h))).midpoint();
  students.col(1) *= ((pi * at.t_v - at.h * at.t_u) / (square(pi) - square(at.h))).midpoint();
  return students;
}

Eigen::ArrayXd curvatures(const Eigen::MatrixXd& students, const Eigen::MatrixXd& teachers) {
  return Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(popgrad::hessian(students, teachers)).eigenvalues();
}

/// The two teachers, and a third of norm 3 on their bisector.
two_neurons::Potential three_teachers(const Sloped& s, const Sloped& gamma) {
  const two_neurons::Potential two = teachers_plane(s, gamma);
  const two_neurons::Potential third = two_neurons::kernel(s);
  return {two.height + Sloped{3} * third.height, two.pull + Sloped{3} * third.pull};
}

/// Checks that a search for `three_teachers` gave up at a spurious minimum that is not symmetric.
void check_halts_at_a_minimum(const two_neurons::Search& search) {
  REQUIRE(search.open);
  const double gamma = search.open->at(2).midpoint();
  const Eigen::MatrixXd teachers = at_angles(2, 1, {gamma, -gamma, 0, 0, 0});
  const Eigen::MatrixXd students = students_in(three_teachers, *search.open).topRows(2);
  CHECK(search.open->at(1) > 0.1);
  CHECK(popgrad::gradient(students, teachers).norm() < 1e-5);
  CHECK(curvatures(students, teachers).minCoeff() > 1e-3);
  CHECK(popgrad::loss(students, teachers) > 0.01);
}

}  // namespace

TEST_CASE("No spurious minimum for two neurons", "[proof]") {
  CHECK(two_neurons::search_minima(teachers_plane, half_angle(90)).is_proof());
}

TEST_CASE("The search for minima of two neurons halts where a spurious minimum exists", "[proof]") {
  SECTION("with a third teacher") {
    check_halts_at_a_minimum(two_neurons::search_minima(three_teachers, half_angle(150)));
  }
  SECTION("with the students confined to a mirror plane") {
    const two_neurons::Search search = two_neurons::search_minima(mirror_plane, half_angle(90));
    REQUIRE(search.open);
    CHECK(abs(search.open->at(0) - two_neurons::symmetric_zero(mirror_plane, half_angle(90))) < 1e-5);
  }
}

TEST_CASE("Every critical point of two neurons", "[proof]") {
  const std::vector<two_neurons::CriticalClass> list = two_neurons::critical_points(half_angle(90));
  // What Newton's method finds from random starts, to six decimals.
  const std::array<double, 5> losses{0, 0.073613, 0.086179, 0.088512, 0.656822};
  REQUIRE(list.size() == losses.size());
  for (std::size_t k = 0; k < list.size(); ++k) {
    CAPTURE(list[k].name);
    CHECK(abs(list[k].loss - losses[k]) < 5e-7);
    CHECK(list[k].loss.width() < 1e-12);
    for (const int d : {3, 1000}) CHECK(list[k].index.at(d) == std::array{0, 1, d - 1, d - 1, 2 * d - 2}[k]);
  }
}

TEST_CASE("The search for critical points of two neurons halts at a class that the list leaves out", "[proof]") {
  const Bounds gamma = half_angle(90);
  for (const two_neurons::Plane plane : {teachers_plane, mirror_plane}) {
    const two_neurons::Search search = two_neurons::search_critical_points(plane, gamma, two_neurons::Listed::nothing);
    REQUIRE(search.open);
    const Eigen::MatrixXd teachers = at_angles(3, 1, {gamma.midpoint(), -gamma.midpoint()});
    CHECK(popgrad::gradient(students_in(plane, *search.open), teachers).norm() < 1e-5);
  }
  check_halts_at_a_minimum(two_neurons::search_critical_points(three_teachers, half_angle(150)));
}

TEST_CASE("The proofs for two neurons refuse angles that they do not cover") {
  CHECK(two_neurons::is_narrow(half_angle(127.52)));
  CHECK_REFUSED(two_neurons::critical_points(half_angle(127.53)), std::runtime_error, "too far apart");
  CHECK_REFUSED(two_neurons::critical_points(half_angle(0)), std::domain_error, "strictly between");
  CHECK_REFUSED(two_neurons::search_minima(teachers_plane, half_angle(180)), std::domain_error, "strictly between");
}

TEST_CASE("Each listed class of two neurons has the library's gradient, loss and signs of eigenvalues") {
  for (const double degrees : {40.0, 90.0, 125.0}) {
    const double gamma = half_angle(degrees).midpoint();
    for (const two_neurons::CriticalClass& found : two_neurons::critical_points(half_angle(degrees))) {
      for (int d = found.least_dimension; d <= 6; ++d) {
        CAPTURE(degrees, found.name, d);
        const Eigen::MatrixXd teachers = at_angles(d, 1, {gamma, -gamma});
        Eigen::MatrixXd students = Eigen::MatrixXd::Zero(d, 2);
        for (int i = 0; i < std::min(d, 3); ++i) {
          for (const unsigned j : {0U, 1U}) students(i, j) = found.students[j][static_cast<std::size_t>(i)].midpoint();
        }
        CHECK(popgrad::gradient(students, teachers).norm() < 1e-12);
        CHECK(abs(found.loss - popgrad::loss(students, teachers)) < 1e-12);
        const Eigen::ArrayXd eigenvalues = curvatures(students, teachers);
        CHECK((eigenvalues < -1e-9).count() == found.index.at(d));
        CHECK((eigenvalues.abs() <= 1e-9).count() == found.nullity.at(d));
      }
    }
  }
}

TEST_CASE("The two equations of two neurons are the library's gradient, and their slopes enclose their differences") {
  std::mt19937 random(24);
  const auto up_to = [&](double end) { return end * std::ldexp(static_cast<double>(random()), -32); };
  const Bounds& pi = two_neurons::half_turn();
  int compared = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const two_neurons::Plane plane = trial % 2 == 0 ? teachers_plane : mirror_plane;
    const two_neurons::Box point{0.05 + up_to(1.4), up_to(3), 0.05 + up_to(1.4)};
    const two_neurons::Equations at(plane, point);
    // The longer steps cross parallel and opposite pairs.
    for (const double step : {1e-5, 0.1}) {
      for (std::size_t axis = 0; axis < point.size(); ++axis) {
        two_neurons::Box box = point;
        box[axis] += step;
        const two_neurons::Equations moved(plane, box);
        box[axis] = hull(box[axis], point[axis]);
        const two_neurons::Equations whole(plane, box);
        CHECK(((moved.sum.value - at.sum.value) / step - whole.sum.slope[axis]).contains(0));
        CHECK(((moved.difference.value - at.difference.value) / step - whole.difference.slope[axis]).contains(0));
      }
    }
    if (two_neurons::needs_a_negative_norm(at)) continue;
    ++compared;
    const Eigen::MatrixXd students = students_in(plane, point);
    const Eigen::MatrixXd teachers = at_angles(3, 1, {point[2].midpoint(), -point[2].midpoint()});
    const Eigen::MatrixXd gradient = 2 * pi.midpoint() * popgrad::gradient(students, teachers);
    const double m = point[0].midpoint();
    const double turned = (point[1] + pi / 2).midpoint();
    const Eigen::MatrixXd tangents = at_angles(3, plane == mirror_plane ? 2 : 1, {turned + m, turned - m});
    const Bounds even = at.sum.value / (pi + at.h);
    const Bounds odd = at.difference.value / (pi - at.h);
    CHECK((gradient.col(0) - (odd + even).midpoint() / 2 * tangents.col(0)).norm() < 1e-10);
    CHECK((gradient.col(1) - (odd - even).midpoint() / 2 * tangents.col(1)).norm() < 1e-10);
  }
  CHECK(compared > 100);
}

TEST_CASE("The rules for nearly parallel and nearly opposite students hold only where the equation has their sign") {
  const Bounds right = two_neurons::half_turn() / 2;
  const Bounds gamma = half_angle(90);
  for (const two_neurons::Plane plane : {teachers_plane, mirror_plane}) {
    const auto sum_at = [&](const Bounds& m, const Bounds& delta) {
      return two_neurons::Equations(plane, {m, delta, gamma}).sum.value;
    };
    for (const double reach : {0.01, 0.03, 0.1, 0.3, 0.9, 1.5}) {
      CAPTURE(reach);
      const Bounds near(0.0, reach);
      const two_neurons::Box first{near, near, gamma};
      const two_neurons::Box last{right - near, right - near, gamma};
      const bool parallel = two_neurons::is_too_parallel(plane, first, {plane, first});
      const bool opposite = two_neurons::is_too_opposite(plane, last, {plane, last});
      if (reach == 0.01) CHECK((parallel && opposite));
      for (const double share : {1e-4, 0.3, 1.0}) {
        const double a = share * reach;
        if (parallel) CHECK((sum_at(a, 0) < 0 && sum_at(a, reach) < 0));
        if (opposite) CHECK((sum_at(right - a, right - a) > 0 && sum_at(right - a, right - reach) > 0));
      }
    }
  }
}

TEST_CASE("A search over a range of angles between two teachers keeps the zero of each angle") {
  for (const double gamma : {0.31, 0.77, 1.19}) {
    const auto misses_the_teachers = [&](const two_neurons::Box& box, const two_neurons::Equations&) {
      return !(box[0].contains(gamma) && box[1].contains(0) && box[2].contains(gamma));
    };
    CHECK_FALSE(two_neurons::cover(teachers_plane, Bounds(0, 3), Bounds(0.3, 1.2), misses_the_teachers).is_proof());
  }
}

TEST_CASE("The rules for the zeros of two neurons accept just the slopes that they state") {
  const Bounds gamma = half_angle(90);
  const two_neurons::Box teachers{gamma, 0, gamma};
  two_neurons::Equations at(teachers_plane, teachers);
  CHECK(two_neurons::has_only_the_teachers(teachers_plane, teachers, at));
  CHECK_FALSE(two_neurons::has_only_the_teachers(mirror_plane, teachers, at));
  // E₊ falls near m = 0, so slopes that rise on a box there say nothing of the way to the teachers.
  CHECK_FALSE(two_neurons::has_only_the_teachers(teachers_plane, {0.01, 0, gamma}, at));

  // The entries of ∂G/∂(u, v), from which E± = (π ± H)(G_u ± G_v) has its slopes in m and δ.
  const Bounds& pi = two_neurons::half_turn();
  for (const int uu : {-3, 1, 7}) {
    for (const int vv : {-2, 1, 5}) {
      for (const int uv : {-4, 0, 2}) {
        for (const int vu : {-3, 0, 6}) {
          CAPTURE(uu, vv, uv, vu);
          const int sum_m = uu + uv + vu + vv;
          const int difference_delta = uu - uv - vu + vv;
          at.sum.slope = {(pi + at.h) * sum_m, (pi + at.h) * (uu - uv + vu - vv), 0};
          at.difference.slope = {(pi - at.h) * (uu + uv - vu - vv), (pi - at.h) * difference_delta, 0};
          CHECK(two_neurons::curves_down(at) == (uu < 0 || vv < 0 || uu * vv < uv * vu));
          CHECK(two_neurons::has_only_symmetric_zeros(teachers, at) == (sum_m > 0 && difference_delta > 0));
        }
      }
    }
  }
}

TEST_CASE("No spurious minimum for two neurons whose teachers are 2 to 179.9 degrees apart", "[proof][long]") {
  CHECK(two_neurons::search_minima(teachers_plane, half_angle(hull(Bounds(2), Bounds(1799) / 10))).is_proof());
}

// The range passes the last angle that `is_narrow`, so the list holds right up to that angle.
TEST_CASE("Every critical point of two neurons whose teachers are 5 to 127.52 degrees apart", "[proof][long]") {
  CHECK(two_neurons::list_is_complete(half_angle(Bounds(5, 128))));
}
