// How fast does online SGD learn when the inputs' variances fall like k^−a? After n steps it has learned the directions
// with k^a below n. If the teacher has the same weight in each, the others leave a loss in proportion to n^(1/a − 1).
// usage: sgd_power_law [FILE.csv]
#include <cstdio>
#include <fstream>
#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/sgd/sgd_limit.hpp>

int main(int count, char** arguments) {
  std::ofstream csv;
  if (count > 1) csv.open(arguments[1]);
  csv << "power,steps,loss\n";

  const int d = 1000;
  const std::vector<double> times{0.001, 0.01, 0.1, 1, 10};
  popgrad::SgdLimitOptions options;
  options.rate = 0.2 * d;
  std::printf("a  slope of the loss from 1000 to 10000 steps  1/a - 1\n");
  for (const int power : {2, 3, 4}) {
    const Eigen::VectorXd variances = Eigen::ArrayXd::LinSpaced(d, 1, d).pow(-power);
    const Eigen::MatrixXd teacher = Eigen::VectorXd::Constant(d, 1 / std::sqrt(variances.sum()));
    const popgrad::NetworkLandscape<double> landscape({teacher}, popgrad::Erf{}, {}, {}, {{{}, {}, variances}});
    const std::vector<double> loss = popgrad::sgd_limit(landscape, Eigen::MatrixXd::Zero(d, 1), times, options).loss;
    std::printf("%d  %42.2f  %7.2f\n", power, std::log10(loss[4] / loss[3]), 1.0 / power - 1);
    for (std::size_t n = 0; n < times.size(); ++n) csv << power << ',' << times[n] * d << ',' << loss[n] << '\n';
  }
  return count > 1 && !csv.flush() ? (std::perror(arguments[1]), 1) : 0;
}
