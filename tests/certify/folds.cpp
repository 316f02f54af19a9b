// Where a critical point loses its stability, a verdict must be right or undecided.
#include <functional>
#include <popgrad/certify/dense.hpp>
#include <popgrad/kernel/erf.hpp>
#include <popgrad/landscape/network_landscape.hpp>

#include "support/certificates.hpp"
#include "support/precise_network.hpp"

namespace {

/// A critical point that has the verdict at the parameter `inside`, and is gone or of another kind at `outside`.
struct Fold {
  std::function<popgrad::Network<double>(double)> teacher;
  bool is_erf;
  Eigen::MatrixXd point;  ///< with a row of top weights if they are trained
  popgrad::Verdict verdict;
  std::size_t flat;
  double inside, outside;
};

/// Bisects to the last parameter that gets the verdict, and checks the certificates on the way in 224 bits.
void approach(Fold fold) {
  double least = HUGE_VAL;
  for (int step = 0; step < 50; ++step) {
    const double parameter = step == 0 ? fold.inside : (fold.inside + fold.outside) / 2;
    const popgrad::Network<double> teacher = fold.teacher(parameter);
    const popgrad::Trained trained{true, fold.point.rows() > teacher.weights.rows()};
    using Networks = popgrad::NetworkLandscape<double>;
    const auto proof =
        certify(fold.is_erf ? Networks(teacher, popgrad::Erf(), trained) : Networks(teacher, popgrad::Relu(), trained),
                fold.point, {2});
    CAPTURE(step, parameter, proof.verdict, proof.reason, proof.smallest_eigenvalue);
    REQUIRE((step > 0 || proof.verdict == fold.verdict));
    const double size = abs(proof.smallest_eigenvalue).upper();
    if (proof.verdict != popgrad::Verdict::undecided && (step == 0 || size < 1e-4)) {
      const auto precise = support::PreciseNetwork(teacher, fold.is_erf).critical_point_near(proof.center, fold.flat);
      const bool is_saddle = proof.verdict == popgrad::Verdict::saddle;
      const double eigenvalue = precise.eigenvalues[is_saddle ? 0 : fold.flat];
      CHECK(precise.gradient_norm < 1e-24);
      if (fold.flat == 0) CHECK(precise.move.colwise().norm().maxCoeff() <= proof.radius / 2);
      // Of a manifold the reference finds the point that is nearest in the Frobenius norm, and not column by column.
      CHECK(precise.move.norm() <= std::sqrt(static_cast<double>(fold.point.cols())) * proof.radius / 2);
      CHECK(proof.loss.contains(precise.loss));
      CHECK(proof.smallest_eigenvalue.contains(eigenvalue));
      CHECK(is_saddle == (eigenvalue < 0));
    }
    // Past the fold, Newton's method may reach another critical point.
    const bool is_same = proof.verdict == fold.verdict && (step == 0 || size < 2 * least);
    (is_same ? fold.inside : fold.outside) = parameter;
    if (!is_same) continue;
    fold.point = proof.center;
    least = size;
  }
  CHECK(least < 1e-5);
}

/// Two ReLU teachers in a plane that point nearly apart. One student can follow either, until the second is too short.
auto opposed_teachers(Eigen::Index d) {
  return [d](double length) {
    popgrad::Network<double> teacher{Eigen::MatrixXd::Zero(d, 2), Eigen::Vector2d(1, length)};
    teacher.weights.topRows(2) << 1, -0.96, 0, 0.28;
    return teacher;
  };
}

}  // namespace

TEST_CASE("Verdicts for ReLU are right or undecided up to a fold") {
  using popgrad::Verdict;
  approach({opposed_teachers(2), false, Eigen::MatrixXd{{-0.95}, {0.3}}, Verdict::strict_minimum, 0, 1, 0});
  approach(
      {opposed_teachers(4), false, Eigen::MatrixXd{{-0.95}, {0.3}, {0}, {0}, {1}}, Verdict::minimum_manifold, 1, 1, 0});
  approach({opposed_teachers(2), false, Eigen::MatrixXd{{-0.3}, {0.33}}, Verdict::saddle, 0, 0.45, 0.3});
}

TEST_CASE("Verdicts for parallel students are right or undecided where splitting them starts to pay") {
  const auto teacher = [](double top) {
    return popgrad::Network<double>{Eigen::MatrixXd{{0, 2}, {-1, 3}}, Eigen::Vector2d(top, 2)};
  };
  const Eigen::MatrixXd parallel{{2.1703, 1.6479}, {3.4511, 2.6203}};
  approach({teacher, false, parallel, popgrad::Verdict::minimum_manifold, 1, -2, 0.7});
  approach({teacher, false, parallel, popgrad::Verdict::saddle, 1, 0.7, -2});
}

TEST_CASE("Verdicts for erf are right or undecided up to a fold") {
  const auto teacher = [](double top) {
    return popgrad::Network<double>{Eigen::MatrixXd{{0.5, 4}}, Eigen::Vector2d(-4, top)};
  };
  approach({teacher, true, Eigen::MatrixXd{{0.18}}, popgrad::Verdict::strict_minimum, 0, 2, 2.25});
  approach({teacher, true, Eigen::MatrixXd{{1.08}}, popgrad::Verdict::saddle, 0, 2, 2.25});
}
