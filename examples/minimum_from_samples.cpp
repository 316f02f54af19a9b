// How many samples does a spurious minimum need to survive, and how far does it move?
// Descends on training sets from the population's spurious minimum at k = 8. It has survived if the training loss stays
// positive, and descent on the population leads the end back to it.
// usage: minimum_from_samples [SETS [MOST_SAMPLES]]
#include <cstdio>
#include <popgrad/empirical/sampled.hpp>
#include <popgrad/solve/descend.hpp>
#include <popgrad/solve/methods.hpp>

int main(int count, char** arguments) {
  const int sets = count > 1 ? std::atoi(arguments[1]) : 60;
  const int most = count > 2 ? std::atoi(arguments[2]) : 25'600;
  const popgrad::Landscape<double> population(Eigen::MatrixXd::Identity(8, 8));
  Eigen::MatrixXd start = Eigen::MatrixXd::Identity(8, 8);
  start(7, 7) = -1;
  const Eigen::MatrixXd minimum = popgrad::descend(population, start).point;

  std::printf("samples   survived   mean distance   mean kinks\n");
  for (int n = 25; n <= most; n *= 4) {
    int survived = 0;
    double distance = 0;
    double kinks = 0;
    popgrad::SampleOptions draw;
    for (int set = 0; set < sets; ++set, ++draw.seed) {
      const auto sample = popgrad::sampled(population, n, draw);
      const auto end = popgrad::descend(sample, minimum, popgrad::TrustRegion{});
      const auto found = popgrad::classify(sample, end.point);
      const auto back = popgrad::descend(population, end.point, popgrad::TrustRegion{});
      if (found.kind != popgrad::Kind::local_minimum || !back.point.isApprox(minimum, 1e-6)) continue;
      ++survived;
      distance += (end.point - minimum).norm();
      kinks += static_cast<double>(minimum.size() - found.eigenvalues.size());  // each takes away one direction
    }
    std::printf("%7d   %2d of %2d", n, survived, sets);
    survived > 0 ? std::printf("   %13.3f   %10.1f\n", distance / survived, kinks / survived) : std::printf("\n");
  }
}
