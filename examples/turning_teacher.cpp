// What becomes of a spurious minimum as one teacher turns towards another?
// Eight ReLU students are stuck on eight orthonormal teachers. Their minimum meets a saddle at a fold and vanishes, and
// the branch leads back along that saddle, which is the pass out of the minimum.
#include <cstdio>
#include <iostream>
#include <popgrad/solve/descend.hpp>
#include <popgrad/solve/follow.hpp>

int main() {
  const int k = 8;
  const auto turned = [&](double angle) {
    Eigen::MatrixXd teachers = Eigen::MatrixXd::Identity(k, k);
    teachers(0, k - 1) = std::sin(angle);
    teachers(k - 1, k - 1) = std::cos(angle);
    return popgrad::Landscape<double>(teachers);
  };
  Eigen::MatrixXd start = Eigen::MatrixXd::Identity(k, k);
  start(k - 1, k - 1) = -1;

  popgrad::FollowOptions<double> options;
  options.back_to = 0;
  const auto branch = popgrad::follow(turned, popgrad::descend(turned(0), start).point, 0, 0.3, options);

  std::printf("   angle       loss  index\n");
  for (std::size_t n = 0; n < branch.points.size(); n += 8)
    std::printf("%8.5f  %9.7f  %5td\n", branch.parameters[n], branch.losses[n], branch.indices[n]);
  for (const auto& event : branch.events) std::printf("%s at the angle %.9f\n", to_string(event.kind), event.parameter);
  std::cout << branch.status << ": the pass lies " << branch.losses.back() - branch.losses.front()
            << " above the minimum\n";
}
