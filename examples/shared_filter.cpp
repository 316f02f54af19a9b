// Does descent learn a convolution?
// Eight ReLU neurons share one filter of two weights. Brutzkus and Globerson (2017) prove that descent finds the
// teacher's filter if the patches do not overlap, and that it can fail from a quarter of all starts if they do.
#include <iostream>
#include <popgrad/landscape/tied.hpp>
#include <popgrad/solve/census.hpp>

int main() {
  const int patches = 8;
  const Eigen::Vector2d teacher(-1, 1);
  for (const int stride : {2, 1}) {
    const Eigen::MatrixXd basis = popgrad::shared_filter(teacher.size(), patches, stride);
    const popgrad::Landscape<double> untied((basis * teacher).reshaped(Eigen::AutoSize, patches));
    const auto landscape = popgrad::tied(untied, basis);

    popgrad::CensusOptions options;
    options.runs = 400;
    options.descent.step = 0.05;
    std::cout << (stride < teacher.size() ? "With overlap:\n" : "Without overlap:\n");
    for (const auto& end : popgrad::census(landscape, options).classes) {
      std::cout << "  " << end.count << " of " << options.runs << " runs end at (" << end.representative(0) << ", "
                << end.representative(1) << "), a " << end.kind << '\n';
    }
  }
}
