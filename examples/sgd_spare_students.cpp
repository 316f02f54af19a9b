// Under label noise, what does each spare student cost?
// Two erf students start on two orthonormal teachers, and L more start near zero. To first order in the rate, SGD ends
// at the loss noise² · rate · (L + 2/√3)/2π (Goldt and others, 2019).
// usage: sgd_spare_students [FILE.csv]
#include <cstdio>
#include <fstream>
#include <popgrad/kernel/erf.hpp>
#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/sgd/sgd_limit.hpp>

int main(int count, char** arguments) {
  const popgrad::NetworkLandscape<double> landscape({Eigen::MatrixXd::Identity(2, 2)}, popgrad::Erf{});
  popgrad::SgdLimitOptions options;
  options.rate = 0.05;
  options.label_noise = 0.01;

  std::ofstream csv;
  if (count > 1) csv.open(arguments[1]);
  csv << "spare,loss,first_order\n";
  std::printf("spare  final loss  first order  ratio\n");
  for (int spare = 0; spare <= 5; ++spare) {
    const double loss = popgrad::sgd_limit(landscape, Eigen::MatrixXd::Identity(2, 2 + spare), {1e4}, options).loss[0];
    const double first_order =
        std::pow(options.label_noise, 2) * options.rate * (spare + 2 / std::sqrt(3.0)) / (2 * std::acos(-1.0));
    std::printf("%5d  %10.3e  %11.3e  %5.3f\n", spare, loss, first_order, loss / first_order);
    csv << spare << ',' << loss << ',' << first_order << '\n';
  }
  return count > 1 && !csv.flush() ? (std::perror(arguments[1]), 1) : 0;
}
