// In which order is a polynomial learned? Gradient flow climbs the staircase z₁ + z₁z₂ + z₁z₂z₃ one term at a time,
// since each term brings one new direction. Alone, z₁z₂z₃ needs three at once (Abbe, Boix-Adserà and Misiakiewicz,
// 2022). Each term that is not learned adds 1/2 to the loss.
#include <cstdio>
#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/landscape/polynomial_teacher.hpp>
#include <popgrad/sgd/overlaps.hpp>
#include <popgrad/solve/flow.hpp>

int main() {
  // Students with N(0, 1/d) weights at d = 1000, in the span of themselves and of the target's three directions.
  const Eigen::Index width = 16;
  const auto overlaps = popgrad::random_overlaps(width, Eigen::MatrixXd::Identity(3, 3), 1000);
  popgrad::Network<double> student{popgrad::weights_from_overlaps(overlaps).students, Eigen::VectorXd(width),
                                   Eigen::VectorXd::LinSpaced(width, -1, 1)};
  for (Eigen::Index i = 0; i < width; ++i) student.top(i) = i % 2 == 0 ? 0.01 : -0.01;

  const std::vector<double> times{1, 10, 50, 300};
  const auto learn = [&](const char* name, const popgrad::PolynomialTerms& terms) {
    const auto target = popgrad::polynomial_teacher(terms, student.weights.rows());
    const popgrad::NetworkLandscape<double> landscape(target.teacher, popgrad::Relu{}, {true, true, true}, {},
                                                      {{}, popgrad::OutputBias::optimal, target.activation});
    popgrad::FlowOptions options;
    options.tolerance = 1e-4;
    std::printf("%-22s", name);
    for (const auto& point : popgrad::flow(landscape, landscape.parameters(student), times, options).points)
      std::printf("%7.2f", landscape.loss(point));
    std::printf("\n");
  };
  std::printf("%-22s", "the loss at the time");
  for (const double time : times) std::printf("%7.0f", time);
  std::printf("\n");
  learn("z1 + z1 z2 + z1 z2 z3", {{{1}, 1.0}, {{1, 1}, 1.0}, {{1, 1, 1}, 1.0}});
  learn("z1 z2 z3", {{{1, 1, 1}, 1.0}});
}
