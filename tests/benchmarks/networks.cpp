// usage: networks JOB ACTIVATION D K ROWS < NUMBERS
// Reads a teacher, a student and a direction, each (D + 2) × K by columns: weights, top weight, bias. The first ROWS
// rows are trained. Prints the microseconds of the JOB, which is gradient, hessian_times or hessian, and then the
// gradient. The ACTIVATION "plain" is the plain Landscape.
#include <iostream>
#include <popgrad/landscape/landscape.hpp>
#include <string>

#include "benchmarks/networks.hpp"
#include "benchmarks/timing.hpp"

namespace {

template <class Model>
void report(const std::string& job, const Model& landscape, const Eigen::MatrixXd& point,
            const Eigen::MatrixXd& direction) {
  if (job == "gradient") {
    std::cout << benchmarks::gradient_microseconds(landscape, point);
  } else {
    Eigen::MatrixXd result;
    std::cout << benchmarks::best_microseconds(
        [&] { result = job == "hessian" ? landscape.hessian(point) : landscape.hessian_times(point, direction); });
  }
  std::cout.precision(17);
  std::cout << '\n' << landscape.gradient(point).reshaped() << '\n';
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 6) return 2;
  const std::string job = arguments[1];
  const std::string activation = arguments[2];
  const int d = std::stoi(arguments[3]);
  const int k = std::stoi(arguments[4]);
  const int rows = std::stoi(arguments[5]);
  const Eigen::MatrixXd teacher = benchmarks::read_matrix(d + 2, k);
  const Eigen::MatrixXd student = benchmarks::read_matrix(d + 2, k);
  const Eigen::MatrixXd direction = benchmarks::read_matrix(d + 2, k);
  if (activation == "plain") {
    report(job, popgrad::Landscape<double>(teacher.topRows(d)), student.topRows(d), direction.topRows(d));
  } else {
    report(job, benchmarks::landscape_of(activation, teacher, student, rows), student.topRows(rows),
           direction.topRows(rows));
  }
}
