// Built with EIGEN_INITIALIZE_MATRICES_BY_NAN, so that an entry that is read before it is set spoils the result.
#include <popgrad/certify/dense.hpp>

#include "support/matrices.hpp"

int main() {
  const popgrad::Landscape<double> landscape(Eigen::MatrixXd::Identity(6, 6));
  const auto proof = popgrad::certify(landscape, support::safran_shamir_point());
  return proof.verdict == popgrad::Verdict::strict_minimum && abs(proof.loss - landscape.loss(proof.center)) < 1e-9 ? 0
                                                                                                                    : 1;
}
