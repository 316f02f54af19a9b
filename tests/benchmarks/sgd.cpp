// usage: sgd ACTIVATION D K M RATE LABEL_NOISE < NUMBERS
// Reads K students and then M teachers, by columns of D numbers. The ACTIVATION is Erf or Relu. Prints the microseconds
// of one step of one of 16 runs, at the dimensions D and 10⁹; those of a curve of the limit, at 101 times up to 2000
// and up to 10⁶; and then Q at the time 2000.
#include <popgrad/sgd/sgd.hpp>
#include <popgrad/sgd/sgd_limit.hpp>

#include "benchmarks/networks.hpp"
#include "benchmarks/timing.hpp"

int main(int count, char** arguments) {
  if (count != 7) return 2;
  const Eigen::Index d = std::stoi(arguments[2]);
  const Eigen::MatrixXd students = benchmarks::read_matrix(d, std::stoi(arguments[3]));
  const popgrad::Network<double> teacher{benchmarks::read_matrix(d, std::stoi(arguments[4]))};
  const auto landscape = arguments[1] == std::string("Erf") ? popgrad::NetworkLandscape(teacher, popgrad::Erf{})
                                                            : popgrad::NetworkLandscape(teacher, popgrad::Relu{});
  const popgrad::SgdLimitOptions in_the_limit{std::stod(arguments[5]), std::stod(arguments[6])};

  popgrad::SgdOptions options;
  options.label_noise = in_the_limit.label_noise;
  options.runs = 16;
  options.threads = 1;
  const Eigen::Index steps = 20'000;
  for (const Eigen::Index dimension : {d, Eigen::Index{1'000'000'000}}) {
    options.dimension = dimension;
    options.step = in_the_limit.rate / static_cast<double>(dimension);
    const double whole = benchmarks::best_microseconds([&] { popgrad::sgd(landscape, students, {steps}, options); });
    std::cout << whole / static_cast<double>(steps * options.runs) << '\n';
  }
  for (const double end : {2e3, 1e6}) {
    std::vector<double> times;
    for (int n = 100; n >= 0; --n) times.push_back(end * std::pow(0.9, n));
    popgrad::SgdLimit path;
    std::cout << benchmarks::best_microseconds([&] {
      path = popgrad::sgd_limit(landscape, students, times, in_the_limit);
    }) << '\n';
    if (path.status != popgrad::Status::completed) return 1;
  }
  std::cout.precision(17);
  std::cout << popgrad::sgd_limit(landscape, students, {2e3}, in_the_limit).q[0].reshaped() << '\n';
}
