// Where does a scaling law come from?
// He₄ students learn 64 orthonormal teachers whose top weights fall like 1/p. Teacher p is learned in one sharp step,
// at a time that grows like p, and the steps add up to a loss that falls roughly like 1/t.
// usage: scaling_law [FILE.csv [STEPS]]
#include <cstdio>
#include <fstream>
#include <popgrad/kernel/polynomial.hpp>
#include <popgrad/landscape/network_landscape.hpp>
#include <random>

int main(int count, char** arguments) {
  const int d = 192, teachers = 64, students = 128;
  const int steps = count > 2 ? std::atoi(arguments[2]) : 4096;
  const popgrad::Network<double> teacher{Eigen::MatrixXd::Identity(d, teachers),
                                         Eigen::VectorXd::LinSpaced(teachers, 1, teachers).cwiseInverse()};
  const popgrad::Hermite activation{0, 0, 0, 0, 1 / std::sqrt(24.0)};  // He₄, with a mean square of 1
  popgrad::Trained trained;
  trained.top = true;
  const popgrad::NetworkLandscape landscape(teacher, activation, trained);

  std::mt19937_64 engine(1);
  std::normal_distribution<double> normal;
  Eigen::MatrixXd point = Eigen::MatrixXd::NullaryExpr(d + 1, students, [&] { return normal(engine); });
  auto weights = point.topRows(d);
  auto top = point.row(d).array();
  weights.colwise().normalize();
  top = 1e-4;

  std::ofstream csv;
  if (count > 1) csv.open(arguments[1]);
  csv << "step,loss,learned\n";
  std::printf("  step        loss   step x loss   teachers learned\n");
  Eigen::MatrixXd gradient;
  for (int step = 1; step <= steps; ++step) {
    // As if a neuron were |v|² He₄(v·x/|v|): its direction moves at a rate free of its top weight, which grows in
    // proportion to itself.
    landscape.gradient(point, gradient);
    for (int i = 0; i < students; ++i) {
      const auto slope = gradient.col(i).head(d);
      weights.col(i) -= 0.3 / top(i) * (slope - weights.col(i) * weights.col(i).dot(slope));
    }
    weights.colwise().normalize();
    top *= (-gradient.row(d).array()).exp();

    const bool is_printed = (step & (step - 1)) == 0;
    if (!is_printed && !csv.is_open()) continue;
    const Eigen::VectorXd fitted =
        weights.topRows(teachers).array().square().square().matrix() * point.row(d).transpose();
    const auto learned = (fitted.array() > teacher.top.array() / 2).count();
    const double loss = landscape.loss(point);
    csv << step << ',' << loss << ',' << learned << '\n';
    if (is_printed) std::printf("%6d  %10.3e  %12.2f  %17td\n", step, loss, step * loss, learned);
  }
  return count > 1 && !csv.flush() ? (std::perror(arguments[1]), 1) : 0;
}
