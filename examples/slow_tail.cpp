// How fast does an over-parameterised network converge?
// Xu and Du (2023) show that two students on one teacher converge like 1/t³, not exponentially. From this start the
// product t³J tends to π²/6.
// usage: slow_tail [FILE.csv]
#include <cstdio>
#include <fstream>
#include <popgrad/solve/flow.hpp>

int main(int count, char** arguments) {
  const popgrad::Landscape<double> landscape(Eigen::Vector2d(1, 0));
  Eigen::Matrix2d students;
  students << 0.5, 0.5, 0.1, -0.1;

  const std::vector<double> times{1, 1e1, 1e2, 1e3, 1e4, 1e5};
  const auto path = popgrad::flow(landscape, students, times);

  std::ofstream csv;
  if (count > 1) csv.open(arguments[1]);
  csv << "time,loss\n";
  std::printf("       t          loss    t^3 loss\n");
  for (std::size_t i = 0; i < path.points.size(); ++i) {
    const double loss = landscape.loss(path.points[i]);
    std::printf("%8.0f  %12.5e  %10.5f\n", times[i], loss, std::pow(times[i], 3) * loss);
    csv << times[i] << ',' << loss << '\n';
  }
  std::printf("The limit is pi^2/6 = %.5f. The flow %s in %td steps.\n", std::pow(std::acos(-1.0), 2) / 6,
              to_string(path.status), path.steps);
  return count > 1 && !csv.flush() ? (std::perror(arguments[1]), 1) : 0;
}
