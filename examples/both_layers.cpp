// When both layers are trained, how many spare neurons does descent need to find the teacher?
// usage: both_layers [FILE.csv]
#include <cstdio>
#include <fstream>
#include <popgrad/landscape/network_landscape.hpp>
#include <popgrad/solve/census.hpp>

int main(int count, char** arguments) {
  std::ofstream csv;
  if (count > 1) csv.open(arguments[1]);
  csv << "students,global,spurious,unfinished\n";

  const popgrad::Network<double> teacher{Eigen::Matrix4d::Identity(), Eigen::Vector4d(1, 1, -1, -1)};
  popgrad::Trained trained;
  trained.top = true;
  const popgrad::NetworkLandscape landscape(teacher, popgrad::Relu{}, trained);

  popgrad::CensusOptions options;
  options.runs = 100;
  options.descent.loss_target = 1e-4;
  options.descent.max_steps = 20'000;

  std::printf("4 teachers; of 100 runs, those that\nstudents  reach loss 1e-4  stop above it  are unfinished\n");
  for (const int students : {3, 4, 5, 6, 8, 16}) {
    options.students = students;
    const auto result = popgrad::census(landscape, options);
    const auto global = static_cast<int>(result.global);
    const auto spurious = static_cast<int>(result.lowest + result.spurious);
    const auto unfinished = static_cast<int>(result.unfinished);
    std::printf("%8d %16d %14d %15d\n", students, global, spurious, unfinished);
    csv << students << ',' << global << ',' << spurious << ',' << unfinished << '\n';
  }
}
