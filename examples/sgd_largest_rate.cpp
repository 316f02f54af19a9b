// What is the largest learning rate at which online SGD converges, for K ReLU students near K orthonormal teachers?
// Without the noise term the order-parameter equations are the gradient flow at the time rate · t, which converges at
// every rate. With it, a bisection finds the rate above which a small error grows.
// usage: sgd_largest_rate [FILE.csv]
#include <cstdio>
#include <fstream>
#include <popgrad/landscape/landscape.hpp>
#include <popgrad/sgd/sgd_limit.hpp>
#include <popgrad/solve/flow.hpp>

int main(int count, char** arguments) {
  std::ofstream csv;
  if (count > 1) csv.open(arguments[1]);
  csv << "width,largest_rate\n";
  std::printf("K  largest rate  at twice that: the limit, and the loss at t = 20 without the noise term\n");
  for (int width = 1; width <= 4; ++width) {
    const popgrad::Landscape<double> landscape(Eigen::MatrixXd::Identity(width + 1, width));
    Eigen::MatrixXd start = landscape.teachers();
    start.row(width).setConstant(1e-4);
    const auto limit = [&](double rate) {
      popgrad::SgdLimitOptions options;
      options.rate = rate;
      return popgrad::sgd_limit(landscape, start, {20, 40}, options);
    };

    double stable = 0;
    double unstable = 3;
    while (unstable - stable > 2e-3) {
      const double rate = (stable + unstable) / 2;
      const std::vector<double> loss = limit(rate).loss;
      (loss[1] < loss[0] || loss[1] < 1e-14 ? stable : unstable) = rate;
    }
    const double largest = (stable + unstable) / 2;
    const double noiseless = landscape.loss(popgrad::flow(landscape, start, {2 * largest * 20}).last_point);
    std::printf("%d  %12.2f  %24s  %.1e\n", width, largest, to_string(limit(2 * largest).status), noiseless);
    csv << width << ',' << largest << '\n';
  }
  return count > 1 && !csv.flush() ? (std::perror(arguments[1]), 1) : 0;
}
