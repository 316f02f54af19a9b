// When do two students specialise?
// Under a strong weight decay two erf students are equal, halfway between their two teachers. As the decay falls, that
// minimum becomes a saddle, and a new branch gives each student a teacher of its own.
#include <cstdio>
#include <popgrad/popgrad.hpp>

int main() {
  const popgrad::NetworkLandscape<double> erf({Eigen::MatrixXd::Identity(2, 2)}, popgrad::Erf());
  const auto decayed = [&](double decay) { return popgrad::with_weight_decay(erf, decay); };
  const Eigen::MatrixXd equal = popgrad::descend(decayed(0.1), Eigen::MatrixXd::Constant(2, 2, 0.3)).point;

  const auto together = popgrad::follow(decayed, equal, 0.1, 0);
  const auto& event = together.events.at(0);
  std::printf("a %s point at the decay %.9f\n", to_string(event.kind), event.parameter);

  popgrad::FollowOptions<double> options;
  options.direction = event.directions.at(0);
  const auto apart = popgrad::follow(decayed, event.point, event.parameter, 0, options);
  std::printf("without decay, equal students have the loss %.6f and the index %td\n", together.losses.back(),
              together.indices.back());
  std::printf("and specialised ones the loss %.6f and the index %td\n", apart.losses.back(), apart.indices.back());
}
