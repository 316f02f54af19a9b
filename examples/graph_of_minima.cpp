// How high is the barrier between two minima?
// A census finds the minima of ten ReLU students on ten teachers, and `barrier` a path from each to the teacher. Each
// saddle on those paths is an edge of the graph: it joins the two minima that descent reaches from its two sides.
#include <cstdio>
#include <iostream>
#include <map>
#include <popgrad/certify/dense.hpp>
#include <popgrad/solve/barrier.hpp>
#include <popgrad/solve/census.hpp>
#include <popgrad/solve/methods.hpp>
#include <popgrad/solve/modes.hpp>

int main() {
  const popgrad::Landscape<double> landscape(Eigen::MatrixXd::Identity(10, 10));
  popgrad::CensusOptions options;
  options.runs = 3000;
  options.descent.loss_target = 1e-8;

  // Copies of a saddle under the symmetries are told by their loss, to nine digits.
  std::map<long, Eigen::MatrixXd> saddles;
  for (const auto& end : popgrad::census(landscape, options).classes) {
    if (end.kind != popgrad::Kind::spurious_minimum) continue;
    const auto way = popgrad::barrier(landscape, end.representative, landscape.teachers());
    std::printf("minimum of loss %.6f: barrier %.6f, %s\n", end.loss, way.height, to_string(way.status));
    for (const auto& saddle : way.saddles) saddles[std::lround(1e9 * landscape.loss(saddle))] = saddle;
  }

  // Descent keeps a symmetry, and so can stop at another saddle. TrustRegion leaves that.
  const auto loss_below = [&](const Eigen::MatrixXd& point) {
    return popgrad::descend(landscape, popgrad::descend(landscape, point).point, popgrad::TrustRegion{}).loss;
  };
  std::printf("\nThe saddles are proved. Which minima they join rests on floating point.\n");
  for (const auto& [key, saddle] : saddles) {
    const Eigen::MatrixXd nudge = 1e-3 * popgrad::lowest_modes(landscape, saddle, 1).directions[0];
    const auto [lower, higher] = std::minmax({loss_below(saddle + nudge), loss_below(saddle - nudge)});
    const auto proof = popgrad::certify(landscape, saddle);
    std::printf("%.6f and %.6f are joined by a ", higher, lower);
    std::cout << proof.verdict << " with loss in " << proof.loss << '\n';
  }
}
