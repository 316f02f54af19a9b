// Instantiates a call from each part of the library, so that a compiler sees the templates' bodies.
// It comes after what a user may have included: Boost's own traits for Eigen, and two macros of windows.h.
#include <boost/multiprecision/eigen.hpp>
#define near
#define far
#include <popgrad/popgrad.hpp>

void call_everything(const Eigen::MatrixXd& students, const popgrad::BlockPoint<double>& point) {
  const popgrad::Landscape<double> landscape(students);
  landscape.hessian_times(students, students);
  popgrad::flow(landscape, students, {1});
  popgrad::census(landscape);
  popgrad::certify(landscape, students);
  popgrad::certify(point);
  popgrad::spectrum(point);
  popgrad::l_matrix(students.col(0), students);
  popgrad::symmetric_flow(1.0, 0.0, 2, {1});
  popgrad::basin_probability(0.5, 3);
  const popgrad::Network<double> network{students};
  popgrad::gradient(network, network, popgrad::Tanh{});
}
