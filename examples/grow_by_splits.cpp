// Can a stuck network be grown until it fits?
// One ReLU student learns twelve teachers. Whenever descent ends at a positive loss, the neuron whose splitting lowers
// the loss most steeply becomes two.
#include <cstdio>
#include <popgrad/solve/classify.hpp>
#include <popgrad/solve/descend.hpp>
#include <popgrad/solve/methods.hpp>
#include <popgrad/solve/split.hpp>

int main() {
  const int k = 12;
  const popgrad::Landscape<double> landscape(Eigen::MatrixXd::Identity(k, k));
  Eigen::MatrixXd students = Eigen::MatrixXd::Ones(k, 1);

  std::printf("width       loss  kind\n");
  while (students.cols() <= 2 * k) {
    const auto end = popgrad::classify(landscape, popgrad::descend(landscape, students, popgrad::TrustRegion{}).point);
    std::printf("%5td  %9.3e  %s", students.cols(), end.loss, to_string(end.kind));
    const auto wider = popgrad::split(landscape, end.point);
    if (wider.neuron < 0) break;
    std::printf("; neuron %td splits with the eigenvalue %.4f\n", wider.neuron, wider.eigenvalue);
    students = wider.point;
  }
  std::printf("; no split lowers the loss\n");
}
