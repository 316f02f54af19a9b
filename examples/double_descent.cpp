// What does the test loss do where a model first fits its training set?
// Fits top weights on random ReLU features to 100 noisy samples, with a tiny and with a moderate weight decay. The test
// loss is exact, so its peak is no artefact of a test set.
#include <cstdio>
#include <popgrad/empirical/sampled.hpp>
#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/landscape/weight_decay.hpp>
#include <popgrad/solve/descend.hpp>
#include <popgrad/solve/methods.hpp>
#include <random>

int main() {
  const int d = 10, n = 100;
  const popgrad::Network<double> teacher{Eigen::MatrixXd::Identity(d, 3)};
  std::mt19937_64 engine(1);
  std::normal_distribution<double> normal(0, 1 / std::sqrt(d));
  const Eigen::MatrixXd features = Eigen::MatrixXd::NullaryExpr(d, 400, [&] { return normal(engine); });
  popgrad::Trained trained;
  trained.weights = false;
  trained.top = true;
  popgrad::SampleOptions draw;
  draw.label_noise = 0.2;

  std::printf("features   training loss   test loss   test loss with decay\n");
  for (const int width : {10, 25, 50, 80, 100, 125, 200, 400}) {
    const popgrad::NetworkLandscape<double> population(teacher, popgrad::Relu{}, trained, {features.leftCols(width)});
    const auto sample = popgrad::sampled(population, n, draw);
    const auto fit = [&](double decay) {
      const Eigen::MatrixXd zero = Eigen::MatrixXd::Zero(1, width);
      return popgrad::descend(popgrad::with_weight_decay(sample, decay), zero, popgrad::TrustRegion{}).point;
    };
    const Eigen::MatrixXd plain = fit(1e-8);
    std::printf("%8d   %13.1e   %9.3f   %20.3f\n", width, sample.loss(plain), population.loss(plain),
                population.loss(fit(0.01)));
  }
}
