// How wide must a student be to learn XOR? Four Gaussian clusters lie at ±e₁, with the label 1, and at ±e₂, with the
// label −1 (Refinetti, Goldt, Krzakala and Zdeborová, 2021). Four ReLU neurons are enough, one for each cluster. But a
// random start often sends two of them to one cluster, and online SGD then never finds the cluster that is left.
#include <cstdio>
#include <popgrad/landscape/mixture.hpp>
#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/sgd/sgd.hpp>

int main() {
  const Eigen::Index dimension = 50;
  const std::uint64_t starts = 20;
  for (const Eigen::Index width : {4, 6, 12}) {
    // The start has only this many coordinates, and `sgd` supplies the others.
    const Eigen::Index rows = width + 2;
    std::vector<popgrad::NetworkLandscape<double>> clusters;
    for (const Eigen::Index axis : {0, 1}) {
      for (const double side : {1, -1}) {
        const popgrad::Network<double> label{Eigen::MatrixXd(rows, 0), {}, {}, axis == 0 ? 1.0 : -1.0};
        popgrad::NetworkOptions<double> cluster;
        cluster.inputs = {side * Eigen::VectorXd::Unit(rows, axis), {}, Eigen::VectorXd::Constant(rows, 0.05)};
        clusters.push_back(popgrad::NetworkLandscape<double>(label, popgrad::Relu{}, {true, true}, {}, cluster));
      }
    }
    const auto landscape = popgrad::mixture(clusters);

    popgrad::SgdOptions options;
    options.step = 0.05;
    options.dimension = dimension;
    int solved = 0;
    for (options.seed = 0; options.seed < starts; ++options.seed) {
      const auto overlaps = popgrad::random_overlaps(width, Eigen::MatrixXd::Identity(2, 2), dimension, options.seed);
      Eigen::MatrixXd start(rows + 1, width);
      start.topRows(rows) = popgrad::weights_from_overlaps(overlaps).students;
      for (Eigen::Index i = 0; i < width; ++i) start(rows, i) = i % 2 == 0 ? 0.1 : -0.1;
      // A cluster on which the output is 0 has the loss 1/2.
      if (popgrad::sgd(landscape, start, {2000}, options).task_losses[0][0].maxCoeff() < 0.25) ++solved;
    }
    std::printf("%2td students learn all four clusters from %2d of %d starts\n", width, solved,
                static_cast<int>(starts));
  }
}
